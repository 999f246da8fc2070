/* For an output that cannot hold every value: the rows with such a value are bad ones. */
#include "run/stages/stage.h"

static bool is_needed(const sm_stage *stage)
{
    return stage->target && stage->target->writer && stage->target->writer->reject_rows;
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread;
    return stage->target->writer->reject_rows(batch, error);
}

const sm_stage_ops sm_fit_stage = { .is_needed = is_needed, .apply = apply };
