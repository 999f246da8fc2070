/* What a CRS's numbers measure. */
#ifndef SM_MODEL_CRS_UNITS_H
#define SM_MODEL_CRS_UNITS_H

#include "model/crs.h"

/* For a geographic CRS: exactly 1 for degrees, and 400 / 360 for grads. For any other it is 0. */
double sm_crs_units_per_degree(const sm_crs *crs);

/* For a projected CRS: the length of a unit of x and y. For any other it is 0. */
double sm_crs_metres_per_unit(const sm_crs *crs);

/* What turns Z into a height in metres: negative for a depth, and 1 if the CRS has no vertical axis. */
double sm_crs_metres_per_z(const sm_crs *crs);

/* In degrees from Greenwich: the longitude at the middle of a projection, or where longitudes are 0. */
double sm_crs_central_meridian(const sm_crs *crs);

#endif
