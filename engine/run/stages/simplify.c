/* --simplify. */
#include "model/geometry/simplify.h"

#include "run/stages/rewrite.h"
#include "run/stages/stage.h"

static sm_status simplify_row(void *simplifier, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                              sm_error *error)
{
    (void)batch, (void)row;
    return sm_simplify(simplifier, wkb, into, error);
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread;
    sm_simplifier simplifier = sm_simplifier_on(&stage->job->budget, stage->job->options.simplify);
    sm_status status = sm_rewrite_geometries(batch, simplify_row, &simplifier, error);
    sm_simplifier_free(&simplifier);
    return status;
}

const sm_stage_ops sm_simplify_stage = { .option = "simplify", .needs_geometry = true, .apply = apply };
