/* --simplify. */
#include "model/geometry/simplify.h"

#include "model/rewrite.h"
#include "run/stages/stage.h"

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path, (void)error;
    double distance = stage->job->options.simplify;
    if (schema->crs.is_geographic && distance >= 1)
        sm_job_warn(
            stage->job,
            "--simplify %g is in degrees, the units of the output's CRS, and a degree is up to 111 km; "
            "for about %g m, pass --simplify %.1g",
            distance, distance, distance / 111000);
    return SM_OK;
}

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

const sm_stage_ops sm_simplify_stage = {
    .option = "simplify", .needs_geometry = true, .bind = bind, .apply = apply
};
