/* The backend with our own projections, and EPSG's shifts that need no grid. It takes a job that needs no
 * real shift, and any job that it can do if PROJ is not to be had. */
#ifndef SM_RUN_TRANSFORM_BUILTIN_BACKEND_H
#define SM_RUN_TRANSFORM_BUILTIN_BACKEND_H

#include "run/transform/backend.h"

extern const sm_backend sm_builtin_backend;

/* Whether the CRS has degrees on WGS 84, or on a datum that EPSG takes as equal to it over its main area. */
sm_status sm_crs_passes_for_wgs84(sm_job *job, const sm_crs *crs, bool *passes, sm_error *error);

#endif
