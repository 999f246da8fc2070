/* A box, from one CRS to another. */
#ifndef SM_RUN_TRANSFORM_BOX_H
#define SM_RUN_TRANSFORM_BOX_H

#include "base/bounds.h"
#include "model/crs.h"

/* Makes `box` the least one in `to` that holds all of it. Before and after, an xmin above xmax means that it
 * crosses the antimeridian, and a side may be infinite. If no part of it has a place in `to`, ymin ends up
 * above ymax. Unless the CRSs are equal this may take PROJ a tenth of a second, so keep the result. */
sm_status sm_transform_box(sm_job *job, const sm_crs *from, const sm_crs *to, sm_box *box, sm_error *error);

#endif
