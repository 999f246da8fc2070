/* --limit. It is no stage, as it depends on all the batches before. */
#ifndef SM_RUN_LIMIT_H
#define SM_RUN_LIMIT_H

#include "run/stages/stage.h"

/* Before a batch is compacted: makes the rows after the first `room` kept ones as if they had not been read.
 * Fails for a bad row before those. */
sm_status sm_limit_rows(sm_batch *batch, uint64_t room, sm_stage *stages, sm_error *error);

#endif
