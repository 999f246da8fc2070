/* --where: keeps the rows for which the condition is true. */
#include "run/stages/stage.h"

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread;
    return sm_filter_decide(stage->filter, batch, error);
}

const sm_stage_ops sm_where_stage = { .option = "where", .apply = apply };
