/* --make-valid: tests each geometry with GEOS, and repairs only those that are invalid. A polygon stays
 * polygonal, but may become a multipolygon. A geometry of which nothing is left becomes null. */
#include "model/geometry/parts.h"
#include "model/rewrite.h"
#include "run/stages/geos.h"
#include "run/stages/stage.h"

typedef struct {
    sm_stage base;
    sm_geos **geos; /* One for each thread. */
} repair_stage;

static sm_status bind(sm_stage *base, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path;
    repair_stage *stage = (repair_stage *)base;
    sm_job *job = base->job;
    sm_schema_allow_splits(schema, SM_WKB_LINESTRING);
    sm_schema_allow_splits(schema, SM_WKB_POLYGON);
    if (stage->geos)
        return SM_OK;
    if (!(stage->geos = (sm_geos **)sm_alloc_array(&job->budget, job->plan.threads, sizeof *stage->geos)))
        return sm_fail_memory(error);
    for (size_t thread = 0; thread < job->plan.threads; thread++)
        SM_TRY(sm_geos_open(&job->budget, &stage->geos[thread], error));
    return SM_OK;
}

static bool is_finite_point(sm_span wkb)
{
    return sm_wkb_kind(sm_wkb_code(wkb)) == SM_WKB_POINT &&
           isfinite(sm_load_f64(wkb.data + SM_WKB_HEADER) + sm_load_f64(wkb.data + SM_WKB_HEADER + 8));
}

static sm_status repair_row(void *geos, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                            sm_error *error)
{
    (void)row;
    if (is_finite_point(wkb)) {
        sm_buffer_append(into, wkb.data, wkb.size);
        return SM_OK;
    }
    bool is_repaired;
    SM_TRY(sm_geos_make_valid(geos, wkb, into, &is_repaired, error));
    batch->counts.repairs[SM_REPAIR_MADE_VALID] += is_repaired;
    return SM_OK;
}

static sm_status apply(sm_stage *base, size_t thread, sm_batch *batch, sm_error *error)
{
    return sm_rewrite_geometries(batch, repair_row, ((repair_stage *)base)->geos[thread], error);
}

static void close_stage(sm_stage *base)
{
    repair_stage *stage = (repair_stage *)base;
    for (size_t thread = 0; stage->geos && thread < base->job->plan.threads; thread++)
        sm_geos_close(stage->geos[thread]);
    sm_free(&base->job->budget, (void *)stage->geos);
}

const sm_stage_ops sm_make_valid_stage = { .option = "make-valid",
                                           .stage_size = sizeof(repair_stage),
                                           .needs_geometry = true,
                                           .bind = bind,
                                           .apply = apply,
                                           .close = close_stage };
