/* --intersects and --clip. The boundary is brought into each input's CRS, and an index of its edges settles
 * the rows. Only those that meet an edge are cut. */
#include "model/batch_split.h"
#include "model/geometry/cover.h"
#include "model/geometry/overlay.h"
#include "model/geometry/parts.h"
#include "model/rewrite.h"
#include "run/stages/geos.h"
#include "run/stages/make_valid_plane.h"
#include "run/stages/stage.h"

#define SMALL_POLYGON (32 * SM_KIB) /* The scratch memory that a larger one needed is not kept. */

extern const sm_stage_ops sm_clip_stage;

/* One thread's own. */
typedef struct {
    sm_geos *geos; /* NULL until a row needs repair. */
    sm_box seen;
} workbench;

typedef struct {
    sm_stage base;
    const sm_boundary *given;
    sm_crs crs;            /* That of the input. */
    sm_buffer transformed; /* Unless the boundary is in that CRS already. */
    sm_edge_index area;    /* As the input sees it. */
    size_t views;          /* How often that was made. */
    workbench *benches;
    sm_box declared; /* The extent of the inputs that declare one. */
} boundary_stage;

static sm_status start(boundary_stage *stage, sm_error *error)
{
    sm_job *job = stage->base.job;
    const sm_boundaries *both = stage->base.boundaries;
    stage->given = stage->base.ops == &sm_clip_stage ? &both->clip : &both->intersects;
    stage->transformed = sm_buffer_on(&job->budget);
    stage->area = sm_edge_index_on(&job->budget);
    stage->declared = SM_EMPTY_BOX;
    if (!(stage->benches = sm_alloc_array(&job->budget, job->plan.threads, sizeof *stage->benches)))
        return sm_fail_memory(error);
    for (size_t thread = 0; thread < job->plan.threads; thread++)
        stage->benches[thread].seen = SM_EMPTY_BOX;
    return SM_OK;
}

static sm_status make_view(boundary_stage *stage, const sm_crs *crs, const char *path, sm_error *error)
{
    sm_job *job = stage->base.job;
    const sm_boundary *given = stage->given;
    const char *option = stage->base.ops->option;
    sm_buffer_free(&stage->transformed);
    sm_crs_free(&job->budget, &stage->crs);
    SM_TRY(sm_crs_copy(&job->budget, crs, &stage->crs, error));
    if (sm_crs_has_definition(crs) != sm_crs_has_definition(&given->crs) && !given->is_typed_box)
        sm_job_warn(job, "of %s and the file of --%s, only one names a CRS, so both are taken to be in that",
                    path, option);
    bool must_move = sm_crs_has_definition(crs) && sm_crs_has_definition(&given->crs) &&
                     !sm_crs_equal_in_plane(crs, &given->crs);
    if (must_move)
        SM_TRY(sm_boundary_transform(job, option, given, crs, &stage->transformed, error));
    stage->views++;
    return sm_edge_index_build(
        &stage->area, sm_buffer_span(must_move ? &stage->transformed : &given->polygons), NULL, error);
}

static sm_status bind(sm_stage *base, sm_schema *schema, const char *path, sm_error *error)
{
    boundary_stage *stage = (boundary_stage *)base;
    if (!stage->benches)
        SM_TRY(start(stage, error));
    if (!stage->views || !sm_crs_equal(&stage->crs, &schema->crs))
        SM_TRY(make_view(stage, &schema->crs, path, error));
    if (schema->edges[0])
        sm_job_warn(base->job, "%s: --%s takes its %s edges as straight lines", path, base->ops->option,
                    schema->edges);
    sm_box_extend(&stage->declared, base->extent);
    if (!base->job->options.bbox) /* A row must meet both boxes, so either will do for the reader. */
        *base->region = (sm_region){ .first = stage->area.bounds, .second = SM_EMPTY_BOX };
    if (base->ops != &sm_clip_stage)
        return SM_OK;
    sm_schema_allow_splits(schema, SM_WKB_LINESTRING);
    sm_schema_allow_splits(schema, SM_WKB_POLYGON);
    return SM_OK;
}

static sm_cover cover_of_row(boundary_stage *stage, size_t thread, const sm_batch *batch, size_t row,
                             sm_span wkb)
{
    sm_box_extend(&stage->benches[thread].seen, &batch->boxes[row]);
    return sm_cover_of(&stage->area, wkb, &batch->boxes[row]);
}

static sm_status select_rows(sm_stage *base, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)error;
    for (size_t row = 0; row < batch->rows; row++)
        if (batch->fates[row] == SM_ROW_KEPT &&
            cover_of_row((boundary_stage *)base, thread, batch, row, sm_column_get(&batch->geometry, row)) ==
                SM_COVER_NONE)
            batch->fates[row] = SM_ROW_FILTERED;
    return SM_OK;
}

typedef struct {
    boundary_stage *stage;
    size_t thread;
    sm_overlay overlay;
    sm_buffer repaired;
    size_t growth;  /* Bytes that the rows have gained. */
    size_t end_row; /* Once that is too many, the first row that is left for another batch; else 0. */
} clipper;

static sm_status need_geos(const clipper *clipping, sm_geos **geos, sm_error *error)
{
    workbench *bench = &clipping->stage->benches[clipping->thread];
    sm_status status =
        bench->geos ? SM_OK : sm_geos_open(&clipping->stage->base.job->budget, &bench->geos, error);
    if (status != SM_OK) { /* This thread may be given another batch before the job stops. */
        sm_geos_close(bench->geos);
        bench->geos = NULL;
    }
    *geos = bench->geos;
    return status;
}

static sm_status clip_polygons(clipper *clipping, sm_span wkb, sm_buffer *into, sm_error *error)
{
    sm_overlay *overlay = &clipping->overlay;
    sm_overlay_outcome outcome;
    SM_TRY(sm_overlay_cut(overlay, &clipping->stage->area, wkb, &outcome, error));
    if (outcome == SM_OVERLAY_INVALID)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the polygon is invalid, so --clip cannot cut it; --make-valid repairs it first");
    sm_buffer cut = overlay->result;
    bool is_large = SM_MAX(wkb.size, cut.size) > SMALL_POLYGON;
    if (is_large) {
        overlay->result = sm_buffer_on(cut.budget);
        sm_overlay_free(overlay);
    }
    sm_status status = SM_OK;
    if (outcome == SM_OVERLAY_COVERED)
        sm_buffer_append(into, wkb.data, wkb.size);
    else if (cut.size)
        status = sm_plane_lift(sm_buffer_span(&cut), wkb, into, error);
    if (is_large)
        sm_buffer_free(&cut);
    return status;
}

static bool is_finite(sm_span wkb)
{
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);)
        for (const uint8_t *at = run.vertices; at < run.at; at += run.stride)
            if (!isfinite(sm_load_f64(at)) || !isfinite(sm_load_f64(at + 8)))
                return false;
    return true;
}

static sm_status clip_member(void *context, sm_span wkb, sm_buffer *into, sm_error *error)
{
    clipper *clipping = context;
    const sm_edge_index *area = &clipping->stage->area;
    uint32_t kind = sm_wkb_kind(sm_wkb_code(wkb));
    if (kind == SM_WKB_POINT || kind == SM_WKB_MULTIPOINT) {
        sm_clip_points(area, wkb, into);
        return SM_OK;
    }
    if (sm_wkb_is_empty(wkb))
        return SM_OK;
    if (sm_wkb_is_polygonal(kind))
        return clip_polygons(clipping, wkb, into, error);
    if (!is_finite(wkb))
        return sm_fail(
            error, SM_ERROR_DATA, NULL,
            "a coordinate is not finite, so --clip cannot cut the line; --make-valid drops such vertices");
    return sm_clip_lines(area, wkb, into, error);
}

static sm_status repair_and_clip(clipper *clipping, sm_batch *batch, sm_span wkb, sm_buffer *into,
                                 sm_error *error)
{
    sm_geos *geos;
    bool is_repaired;
    into->size = clipping->repaired.size = 0;
    SM_TRY(need_geos(clipping, &geos, error));
    SM_TRY(sm_geos_make_valid(geos, wkb, &clipping->repaired, &is_repaired, error));
    SM_TRY(sm_buffer_status(&clipping->repaired, error));
    if (clipping->repaired.size)
        SM_TRY(
            sm_wkb_change_members(sm_buffer_span(&clipping->repaired), clip_member, clipping, into, error));
    batch->counts.repairs[SM_REPAIR_MADE_VALID] += is_repaired && into->size;
    return SM_OK;
}

static sm_status clip_row(void *context, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                          sm_error *error)
{
    clipper *clipping = context;
    /* Each of many large polygons can be given a whole coast. */
    if (clipping->growth > batch->job->plan.piece_bytes && batch->rest) {
        clipping->end_row = clipping->end_row ? clipping->end_row : row;
        sm_buffer_append(into, wkb.data, wkb.size);
        return SM_OK;
    }
    sm_cover cover = cover_of_row(clipping->stage, clipping->thread, batch, row, wkb);
    sm_status status = SM_OK;
    if (cover == SM_COVER_ALL)
        sm_buffer_append(into, wkb.data, wkb.size);
    else if (cover == SM_COVER_SOME)
        status = sm_wkb_change_members(wkb, clip_member, clipping, into, error);
    if (status == SM_ERROR_DATA && sm_job_has(batch->job, SM_MAKE_VALID))
        status = repair_and_clip(clipping, batch, wkb, into, error);
    if (status == SM_OK && !into->size)
        batch->fates[row] = SM_ROW_FILTERED;
    clipping->growth += into->size - SM_MIN(into->size, wkb.size);
    return status;
}

static sm_status clip_rows(sm_stage *base, size_t thread, sm_batch *batch, sm_error *error)
{
    for (size_t row = 0; row < batch->rows; row++)
        if (batch->fates[row] == SM_ROW_KEPT && !batch->geometry.valid[row])
            batch->fates[row] = SM_ROW_FILTERED;
    clipper clipping = { .stage = (boundary_stage *)base,
                         .thread = thread,
                         .overlay = sm_overlay_on(&base->job->budget),
                         .repaired = sm_buffer_on(&base->job->budget) };
    sm_status status = sm_rewrite_geometries(batch, clip_row, &clipping, error);
    sm_overlay_free(&clipping.overlay);
    sm_buffer_free(&clipping.repaired);
    if (status == SM_OK && clipping.end_row)
        status = sm_batch_split(batch, clipping.end_row, batch->rest, error);
    return status;
}

static void report(const sm_stage *base)
{
    const boundary_stage *stage = (const boundary_stage *)base;
    if (stage->views != 1) /* The inputs have no geometry, or are in several CRSs. */
        return;
    sm_box extent = stage->declared;
    for (size_t thread = 0; thread < base->job->plan.threads; thread++)
        sm_box_extend(&extent, &stage->benches[thread].seen);
    if (!sm_box_is_empty(&extent) && !sm_box_intersects(&stage->area.bounds, &extent))
        sm_job_warn(base->job,
                    "the polygons of --%s miss the whole input, whose extent is %.10g,%.10g,%.10g,%.10g; "
                    "check the CRS of each",
                    base->ops->option, extent.xmin, extent.ymin, extent.xmax, extent.ymax);
}

static void close_stage(sm_stage *base)
{
    boundary_stage *stage = (boundary_stage *)base;
    for (size_t thread = 0; stage->benches && thread < base->job->plan.threads; thread++)
        sm_geos_close(stage->benches[thread].geos);
    sm_free(&base->job->budget, stage->benches);
    sm_edge_index_free(&stage->area);
    sm_buffer_free(&stage->transformed);
    sm_crs_free(&base->job->budget, &stage->crs);
}

#define BOUNDARY_STAGE(option_, apply_)                                                                      \
    {                                                                                                        \
        .option = (option_), .stage_size = sizeof(boundary_stage), .needs_geometry = true,                   \
        .needs_boxes = true, .bind = bind, .apply = (apply_), .report = report, .close = close_stage         \
    }

const sm_stage_ops sm_intersects_stage = BOUNDARY_STAGE("intersects", select_rows);
const sm_stage_ops sm_clip_stage = BOUNDARY_STAGE("clip", clip_rows);
