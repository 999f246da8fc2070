/* The backend for degrees that are the same in WGS 84, such as those of ETRS89. It needs no PROJ. */
#ifndef SM_RUN_TRANSFORM_NULL_SHIFT_H
#define SM_RUN_TRANSFORM_NULL_SHIFT_H

#include "run/transform/backend.h"

extern const sm_backend sm_null_shift_backend;

/* Whether the CRS has degrees on WGS 84, or on a datum that EPSG takes as equal to it over its main area. */
bool sm_crs_passes_for_wgs84(const sm_crs *crs);

#endif
