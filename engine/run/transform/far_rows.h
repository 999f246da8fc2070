/* Finds rows that lie far outside the area for which the target CRS is meant, where it distorts badly. */
#ifndef SM_RUN_TRANSFORM_FAR_ROWS_H
#define SM_RUN_TRANSFORM_FAR_ROWS_H

#include "model/batch.h"
#include "run/transform/route.h"

#define SM_FAR_DEGREES 10

/* Counts the kept rows that have no vertex within SM_FAR_DEGREES of that area. `batch` is in the source CRS.
 */
uint64_t sm_count_far_rows(sm_route *route, const sm_batch *batch);

#endif
