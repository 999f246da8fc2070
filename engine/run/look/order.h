/* Whether a file's rows are in spatial order, judged by the boxes of runs of them. */
#ifndef SM_RUN_LOOK_ORDER_H
#define SM_RUN_LOOK_ORDER_H

#include "run/inputs/inputs.h"

#define SM_SAMPLED_BOXES 128

/* With fewer runs than this, even sorted rows give boxes that overlap much. */
#define SM_TELLING_RUNS 16

typedef struct {
    sm_box boxes[SM_SAMPLED_BOXES];
    size_t count;
} sm_box_sample;

void sm_box_sample_add(sm_box_sample *sample,
                       const sm_box *box); /* Unless it is empty, or the sample full. */
bool sm_box_sample_is_scattered(const sm_box_sample *sample);

/* The same from the first of a file's `rows`. `probed_bytes` counts the geometry that is read, over all of a
 * dataset's files; once that is much, or if the rows cannot be read, `is_scattered` is left as it is. */
sm_status sm_probe_order(sm_job *job, const sm_source_request *geometry, uint64_t rows, const sm_box *extent,
                         uint64_t *probed_bytes, bool *is_scattered, sm_error *error);

#endif
