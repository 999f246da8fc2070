/* What is done to one piece to make it a batch: decoding, binding, the stages, and dropping rows. */
#ifndef SM_RUN_SOURCE_DECODE_H
#define SM_RUN_SOURCE_DECODE_H

#include "run/source/state.h"

/* A slot's task, for any thread. It leaves its result in the slot's `status` and `error`. */
void sm_source_decode(sm_task *task, size_t thread);

/* For the head of the queue: takes the steps, if any, that had to wait for the batches before it. */
sm_status sm_source_settle_in_order(sm_source *source, sm_source_slot *slot, sm_error *error);

/* The last step for a batch that is to be given out. The two above take it, unless the batch gains rows. */
sm_status sm_source_finish_batch(const sm_source *source, sm_batch *batch, sm_buffer *scratch,
                                 sm_error *error);

/* On the job's thread, in place of decoding: makes the slot's `rest` its next batch. */
sm_status sm_source_stage_rest(sm_source_slot *slot, sm_error *error);

#endif
