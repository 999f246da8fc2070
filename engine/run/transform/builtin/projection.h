/* Works out the numbers with which the kernels run a CRS's projection. */
#ifndef SM_RUN_TRANSFORM_BUILTIN_PROJECTION_H
#define SM_RUN_TRANSFORM_BUILTIN_PROJECTION_H

#include "model/crs/definition.h"
#include "run/transform/builtin/kernels.h"

/* For a geographic or a projected CRS. False if its method is not built in, or not with these parameters. */
bool sm_projection_prepare(const sm_crs_component *crs, sm_projection *projection);

#endif
