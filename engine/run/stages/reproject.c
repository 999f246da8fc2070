/* --to-crs, which an output that holds only WGS 84 gets unasked. This keeps a transformer for each source CRS
 * and thread, and says what was done. The work itself is in run/transform. */
#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/number.h"
#include "model/crs/units.h"
#include "run/stages/stage.h"
#include "run/transform/builtin/builtin_backend.h"
#include "run/transform/far_rows.h"
#include "run/transform/geometries.h"

#define KEPT_SOURCES 32 /* A route takes PROJ up to a second to find, and up to a megabyte to keep. */

/* One thread's own. */
typedef struct {
    sm_router router;
    sm_transformer *transformers[KEPT_SOURCES];
    uint64_t far_record; /* This input's first that is far outside the target's area, or 0. */
    bool records_are_lines;
} workbench;

typedef struct {
    sm_stage base;
    sm_crs target, sources[KEPT_SOURCES];
    workbench *benches;
    size_t source_count, current;
    sm_buffer noted; /* The operations that are expected, as JSON objects. */
    size_t notes_start;

    /* Of the input that is being read. */
    char path[256];
    bool transforms, has_spherical_edges;
    double epoch, z_factor;
} reproject_stage;

static bool writes_wgs84(const sm_stage *stage)
{
    return stage->target && stage->target->holds_only_wgs84;
}

static sm_status start(reproject_stage *stage, sm_error *error)
{
    sm_job *job = stage->base.job;
    stage->noted = sm_buffer_on(&job->budget);
    stage->notes_start = stage->base.notes->size;
    if (!(stage->benches = sm_alloc_array(&job->budget, job->plan.threads, sizeof(workbench))))
        return sm_fail_memory(error);
    for (size_t i = 0; i < job->plan.threads; i++)
        stage->benches[i].router.job = job;
    const char *wanted = job->options.to_crs ? job->options.to_crs : "EPSG:4326";
    SM_TRY(sm_router_read_crs(&stage->benches->router, "--to-crs", wanted, &stage->target, error));
    bool fits_format = true;
    if (writes_wgs84(&stage->base))
        SM_TRY(sm_crs_passes_for_wgs84(job, &stage->target, &fits_format, error));
    if (!fits_format)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "%s holds only WGS 84, and not %s: leave out --to-crs, or choose another format",
                       stage->base.target->name,
                       SM_EXCERPT(sm_span_of(stage->target.name ? stage->target.name : wanted)));
    return SM_OK;
}

static void close_transformer(const reproject_stage *stage, sm_transformer **transformer)
{
    if (*transformer)
        sm_route_close(&(*transformer)->route);
    sm_free(&stage->base.job->budget, *transformer);
    *transformer = NULL;
}

static sm_status get_transformer(reproject_stage *stage, size_t thread, sm_transformer **found,
                                 sm_error *error)
{
    sm_job *job = stage->base.job;
    workbench *bench = &stage->benches[thread];
    sm_transformer **kept = &bench->transformers[stage->current];
    if (!*kept) {
        if (!(*kept = sm_alloc(&job->budget, sizeof **kept)))
            return sm_fail_memory(error);
        (*kept)->route = (sm_route){ .router = &bench->router,
                                     .source = &stage->sources[stage->current],
                                     .target = &stage->target,
                                     .transformation = job->options.transformation,
                                     .allows_ballpark = sm_job_has(job, SM_ALLOW_BALLPARK) };
        if (thread > 0) /* The first thread's was opened for the input's schema. */
            (*kept)->route.twin = &stage->benches->transformers[stage->current]->route;
        sm_status status = sm_transformer_open(*kept, error);
        if (status != SM_OK) {
            close_transformer(stage, kept);
            return status;
        }
    }
    *found = *kept;
    (*found)->route.epoch = stage->epoch;
    return SM_OK;
}

/* Rows are read ahead, so some that were transformed may lie past --limit. */
static bool is_written(const reproject_stage *stage, uint64_t record)
{
    return !stage->base.last_record || record <= stage->base.last_record;
}

static void report_operation(sm_job *job, sm_route *route, const sm_operation *operation)
{
    if (job->options.on_transformation)
        job->options.on_transformation(job->options.context, operation->name, operation->accuracy);
    if (operation->is_ballpark)
        sm_job_warn(job, "the shift is a ballpark one, and may be off by hundreds of metres: %s",
                    operation->name);
    if (operation->is_extended)
        sm_job_warn(job, "some rows lie where no shift is known, and take the datums as equal: %s",
                    operation->name);
    char grid[SM_GRID_ADVICE_SIZE];
    if (sm_route_advise_grid(route, operation, grid))
        sm_job_warn(job, "a more accurate transformation needs %s", grid);
}

static void report_source(const reproject_stage *stage, size_t source)
{
    sm_job *job = stage->base.job;
    const sm_transformer *first = stage->benches->transformers[source];
    for (size_t i = 0; first && i < first->route.count; i++) {
        for (size_t thread = 0; thread < job->plan.threads; thread++) {
            sm_transformer *own = stage->benches[thread].transformers[source];
            const sm_operation *operation = own && i < own->route.count ? &own->route.operations[i] : NULL;
            if (operation && operation->is_used && operation->name && is_written(stage, operation->used_by)) {
                report_operation(job, &own->route, operation);
                break;
            }
        }
    }
}

static void forget_source(reproject_stage *stage, size_t source)
{
    sm_job *job = stage->base.job;
    for (size_t thread = 0; thread < job->plan.threads; thread++)
        close_transformer(stage, &stage->benches[thread].transformers[source]);
    sm_crs_free(&job->budget, &stage->sources[source]);
}

static sm_status select_source(reproject_stage *stage, const sm_crs *crs, sm_error *error)
{
    for (stage->current = 0; stage->current < SM_MIN(stage->source_count, KEPT_SOURCES); stage->current++)
        if (sm_crs_equal(&stage->sources[stage->current], crs))
            return SM_OK;
    stage->current = stage->source_count++ % KEPT_SOURCES;
    report_source(stage, stage->current);
    forget_source(stage, stage->current);
    return sm_crs_copy(&stage->base.job->budget, crs, &stage->sources[stage->current], error);
}

static void note_operation(reproject_stage *stage, const sm_operation *operation)
{
    sm_buffer *noted = &stage->noted;
    size_t start = noted->size;
    if (!operation || !operation->name)
        return;
    sm_buffer_text(noted, ",{\"name\":");
    sm_json_append_string(noted, sm_span_of(operation->name));
    sm_buffer_text(noted, operation->accuracy < 0 ? ",\"accuracy_m\":null" : ",\"accuracy_m\":");
    if (operation->accuracy >= 0)
        sm_buffer_double(noted, operation->accuracy);
    sm_buffer_byte(noted, '}');
    if (!noted->failed && sm_memmem(noted->data, start, noted->data + start, noted->size - start))
        noted->size = start;
}

/* The output records its options before any row is read. So it gets the operations that are best across the
 * input's extent, or where that is no guide, all that may be chosen. */
static sm_status note_expected(reproject_stage *stage, sm_route *route, sm_error *error)
{
    const int steps = 4;
    const sm_box *box = stage->base.extent;
    sm_buffer *notes = stage->base.notes;
    bool lists_all = sm_box_is_empty(box) || route->is_source_geocentric;
    for (size_t i = 0; lists_all && i < route->count; i++)
        if (sm_route_allows(route, &route->operations[i]))
            note_operation(stage, &route->operations[i]);
    for (int across = 0; !lists_all && across <= steps; across++)
        for (int up = 0; up <= steps; up++)
            note_operation(
                stage, sm_route_find_operation(route, box->xmin + (box->xmax - box->xmin) * across / steps,
                                               box->ymin + (box->ymax - box->ymin) * up / steps, 0));
    SM_TRY(sm_buffer_status(&stage->noted, error));
    notes->size = stage->notes_start;
    if (stage->noted.size)
        sm_buffer_format(notes, ",\"transformations\":[%.*s]", (int)stage->noted.size - 1,
                         (const char *)stage->noted.data + 1);
    return sm_buffer_status(notes, error);
}

static void drop_what_no_longer_holds(const reproject_stage *stage, const sm_transformer *transformer,
                                      sm_schema *schema, const char *path)
{
    const sm_route *route = &transformer->route;
    bool keeps_datum = route->count == 1 && route->operations->accuracy == 0;
    if (schema->epoch != 0 && !keeps_datum) {
        sm_job_warn(stage->base.job, "%s: the coordinate epoch is dropped, as the datum changes", path);
        schema->epoch = 0;
    }
    if (schema->edges[0] && !stage->target.is_geographic) {
        sm_job_warn(stage->base.job, "%s: its %s edges become straight lines in the new CRS", path,
                    schema->edges);
        memset(schema->edges, 0, sizeof schema->edges);
    }
    if (sm_transformer_may_cut(transformer, stage->has_spherical_edges)) {
        sm_schema_allow_splits(schema, SM_WKB_LINESTRING);
        sm_schema_allow_splits(schema, SM_WKB_POLYGON);
    }
}

static sm_status bind_transformer(reproject_stage *stage, sm_schema *schema, const char *path,
                                  sm_error *error)
{
    sm_transformer *transformer;
    SM_TRY(select_source(stage, &schema->crs, error));
    SM_TRY(get_transformer(stage, 0, &transformer, error));
    SM_TRY(note_expected(stage, &transformer->route, error));
    if (transformer->route.needs_no_shift)
        sm_job_warn(stage->base.job, "--transformation has no effect on %s, whose datum does not change",
                    path);
    drop_what_no_longer_holds(stage, transformer, schema, path);
    if (transformer->route.converts_z && writes_wgs84(&stage->base))
        stage->z_factor = sm_crs_metres_per_z(&stage->target);
    stage->transforms = true;
    return SM_OK;
}

static void warn_of_far_rows(const reproject_stage *stage)
{
    const workbench *first = NULL;
    for (size_t thread = 0; stage->transforms && thread < stage->base.job->plan.threads; thread++) {
        const workbench *bench = &stage->benches[thread];
        if (bench->far_record && (!first || bench->far_record < first->far_record))
            first = bench;
    }
    if (first && is_written(stage, first->far_record))
        sm_job_warn(stage->base.job,
                    "%s: %s %" PRIu64 " is the first that lies over %d degrees outside the area of %s, where "
                    "that may distort badly; check the input's CRS and --to-crs",
                    stage->path, first->records_are_lines ? "line" : "record", first->far_record,
                    SM_FAR_DEGREES,
                    SM_EXCERPT(sm_span_of(stage->target.name ? stage->target.name : "the new CRS")));
}

/* Before the next input, whose records count from 1 again. */
static void end_input(reproject_stage *stage)
{
    warn_of_far_rows(stage);
    for (size_t thread = 0; stage->transforms && thread < stage->base.job->plan.threads; thread++) {
        workbench *bench = &stage->benches[thread];
        sm_transformer *transformer = bench->transformers[stage->current];
        bench->far_record = 0;
        for (size_t i = 0; transformer && i < transformer->route.count; i++)
            transformer->route.operations[i].used_by = 0;
    }
}

static sm_status bind(sm_stage *base, sm_schema *schema, const char *path, sm_error *error)
{
    reproject_stage *stage = (reproject_stage *)base;
    bool is_asked = base->job->options.to_crs != NULL;
    if (!stage->benches)
        SM_TRY(start(stage, error));
    end_input(stage);
    (void)snprintf(stage->path, sizeof stage->path, "%s", path);
    stage->transforms = false;
    stage->has_spherical_edges = schema->edges[0] != 0;
    stage->epoch = schema->epoch;
    stage->z_factor = writes_wgs84(base) ? sm_crs_metres_per_z(&schema->crs) : 1;
    if (!sm_crs_has_definition(&schema->crs))
        return !is_asked ? SM_OK
                         : sm_fail(error, SM_ERROR_DATA, NULL,
                                   "its CRS is unknown, so --to-crs cannot transform it; name it with %s",
                                   schema->crs.is_unrecognized ? "--crs" : "--default-crs");
    sm_status status =
        sm_crs_equal(&schema->crs, &stage->target) ? SM_OK : bind_transformer(stage, schema, path, error);
    /* Text that neither we nor PROJ can use is an unknown CRS, whose coordinates must speak for themselves.
     */
    if (!is_asked && !schema->crs.projjson && (status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED))
        return SM_OK;
    SM_TRY(status);
    sm_crs_free(&base->job->budget, &schema->crs);
    return sm_crs_copy(&base->job->budget, &stage->target, &schema->crs, error);
}

static void scale_z(sm_buffer *wkb, double factor)
{
    for (sm_wkb_runs run = sm_wkb_walk(sm_buffer_span(wkb)); sm_wkb_next_run(&run);) {
        for (const uint8_t *at = run.vertices; sm_wkb_has_z(run.code) && at < run.at; at += run.stride) {
            double z = sm_load_f64(at + 16) * factor;
            memcpy(wkb->data + (at - wkb->data) + 16, &z, sizeof z);
        }
    }
}

static sm_status transform(reproject_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    sm_transformer *transformer;
    SM_TRY(get_transformer(stage, thread, &transformer, error));
    if (transformer->route.changes_nothing) {
        transformer->route.operations->is_used = true;
        return SM_OK;
    }
    workbench *bench = &stage->benches[thread];
    if (!bench->far_record)
        bench->far_record = sm_find_far_row(&transformer->route, batch);
    bench->records_are_lines = batch->records_are_lines;
    return sm_transform_geometries(transformer, stage->has_spherical_edges, batch, error);
}

static sm_status apply(sm_stage *base, size_t thread, sm_batch *batch, sm_error *error)
{
    reproject_stage *stage = (reproject_stage *)base;
    if (stage->transforms)
        SM_TRY(transform(stage, thread, batch, error));
    if (stage->z_factor != 1 && batch->geometry.bytes.size)
        scale_z(&batch->geometry.bytes, stage->z_factor);
    return SM_OK;
}

static void report(const sm_stage *base)
{
    const reproject_stage *stage = (const reproject_stage *)base;
    for (size_t source = 0; source < SM_MIN(stage->source_count, KEPT_SOURCES); source++)
        report_source(stage, source);
    warn_of_far_rows(stage);
}

static void close_stage(sm_stage *base)
{
    reproject_stage *stage = (reproject_stage *)base;
    for (size_t source = 0; source < SM_MIN(stage->source_count, KEPT_SOURCES); source++)
        forget_source(stage, source);
    for (size_t thread = 0; stage->benches && thread < base->job->plan.threads; thread++)
        sm_router_close(&stage->benches[thread].router);
    sm_free(&base->job->budget, stage->benches);
    sm_crs_free(&base->job->budget, &stage->target);
    sm_buffer_free(&stage->noted);
}

const sm_stage_ops sm_reproject_stage = { .option = "to-crs",
                                          .is_needed = writes_wgs84,
                                          .stage_size = sizeof(reproject_stage),
                                          .needs_geometry = true,
                                          .bind = bind,
                                          .apply = apply,
                                          .report = report,
                                          .close = close_stage };
