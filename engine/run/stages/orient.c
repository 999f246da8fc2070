/* --orient ccw. */
#include "run/stages/stage.h"

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)stage, (void)thread, (void)error;
    sm_wkb_orient(batch->geometry.bytes.data, batch->geometry.bytes.size);
    return SM_OK;
}

const sm_stage_ops sm_orient_stage = { .option = "orient", .needs_geometry = true, .apply = apply };
