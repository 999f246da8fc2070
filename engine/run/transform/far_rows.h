/* Finds rows that lie far outside the area for which the target CRS is meant, where it distorts badly. */
#ifndef SM_RUN_TRANSFORM_FAR_ROWS_H
#define SM_RUN_TRANSFORM_FAR_ROWS_H

#include "model/batch.h"
#include "run/transform/route.h"

#define SM_FAR_DEGREES 10

/* The record of the first kept row that has no vertex within SM_FAR_DEGREES of that area, or 0. `batch` is in
 * the source CRS. */
uint64_t sm_find_far_row(sm_route *route, const sm_batch *batch);

#endif
