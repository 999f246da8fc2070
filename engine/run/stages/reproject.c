/* --to-crs. Each geometry takes the operation that is best at its first vertex, so that no shape is torn
 * between two. */
#include "run/stages/stage.h"

#ifdef SM_HAVE_PROJ

#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "run/stages/reproject_route.h"

#define CHUNK 256          /* Vertices in one call to PROJ. */
#define KEPT_SOURCES 32    /* A route takes PROJ up to a second to find, and up to a megabyte to keep. */
#define HALF_EQUATOR 2.0e7 /* In metres. Real edges are far shorter in feet too. */
#define GRID_NAME_SIZE 128

/* One thread's own. */
typedef struct {
    PJ_CONTEXT *context;
    sm_route routes[KEPT_SOURCES];
    uint64_t crossings;
} workbench;

typedef struct {
    sm_stage base;
    sm_proj proj;
    sm_crs target, sources[KEPT_SOURCES];
    workbench *benches;
    size_t source_count, current;
    bool is_same;    /* The input is in the target CRS already. */
    double epoch;    /* Of the input, or HUGE_VAL. */
    sm_buffer noted; /* The operations that are expected, as JSON objects. */
    size_t notes_start;
} reproject_stage;

static sm_status read_target(reproject_stage *stage, sm_error *error)
{
    sm_job *job = stage->base.job;
    sm_error ours;
    sm_status status = sm_crs_from_option(job, "--to-crs", job->options.to_crs, &stage->target, &ours);
    if (status == SM_OK)
        return SM_OK;
    sm_crs unread = stage->target;
    stage->target = (sm_crs){ 0 };
    sm_status retried =
        sm_proj_read_crs(&stage->proj, stage->benches->context, job,
                         unread.wkt ? unread.wkt : job->options.to_crs, &stage->target, error);
    sm_crs_free(&job->budget, &unread);
    if (retried != SM_OK || stage->target.projjson)
        return retried;
    *error = ours;
    return status;
}

static sm_status start(reproject_stage *stage, sm_error *error)
{
    sm_job *job = stage->base.job;
    stage->noted = sm_buffer_on(&job->budget);
    stage->notes_start = stage->base.notes->size;
    SM_TRY(sm_proj_load(&stage->proj, error));
    if (!(stage->benches = sm_alloc_array(&job->budget, job->plan.threads, sizeof(workbench))))
        return sm_fail_memory(error);
    for (size_t i = 0; i < job->plan.threads; i++)
        if (!(stage->benches[i].context = sm_proj_context(&stage->proj)))
            return sm_fail_memory(error);
    return read_target(stage, error);
}

static sm_status get_route(reproject_stage *stage, size_t thread, sm_route **found, sm_error *error)
{
    workbench *bench = &stage->benches[thread];
    sm_route *route = *found = &bench->routes[stage->current];
    if (route->proj)
        return SM_OK;
    *route = (sm_route){ .proj = &stage->proj, .context = bench->context };
    sm_status status = sm_route_open(route, &stage->base.job->budget, &stage->sources[stage->current],
                                     &stage->target, error);
    if (status != SM_OK)
        sm_route_close(route, &stage->base.job->budget);
    return status;
}

static void report_operation(const reproject_stage *stage, const sm_route *route,
                             const sm_operation *operation)
{
    sm_job *job = stage->base.job;
    const char *name = stage->proj.proj_get_name(operation->listed);
    char grid[GRID_NAME_SIZE];
    if (job->options.on_transformation)
        job->options.on_transformation(job->options.context, name, operation->accuracy);
    if (operation->is_ballpark)
        sm_job_warn(job, "the shift is a ballpark one, and may be off by hundreds of metres: %s", name);
    sm_route_name_missing_grid(route, operation, operation->used_at, grid, sizeof grid);
    if (grid[0])
        sm_job_warn(job,
                    "a more accurate transformation needs the grid %s, which is not in PROJ's data folder",
                    grid);
}

static void report_source(const reproject_stage *stage, size_t source)
{
    const sm_route *first = &stage->benches->routes[source];
    for (size_t i = 0; i < first->count; i++) {
        for (size_t thread = 0; thread < stage->base.job->plan.threads; thread++) {
            const sm_route *route = &stage->benches[thread].routes[source];
            if (i < route->count && route->operations[i].is_used) {
                report_operation(stage, route, &route->operations[i]);
                break;
            }
        }
    }
}

static void forget_source(reproject_stage *stage, size_t source)
{
    sm_job *job = stage->base.job;
    for (size_t thread = 0; thread < job->plan.threads; thread++)
        sm_route_close(&stage->benches[thread].routes[source], &job->budget);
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
    if (operation->is_ballpark && !sm_job_has(stage->base.job, SM_ALLOW_BALLPARK))
        return;
    sm_buffer_text(noted, ",{\"name\":");
    sm_json_append_string(noted, sm_span_of(stage->proj.proj_get_name(operation->listed)));
    sm_buffer_text(noted, operation->accuracy < 0 ? ",\"accuracy_m\":null" : ",\"accuracy_m\":");
    if (operation->accuracy >= 0)
        sm_buffer_double(noted, operation->accuracy);
    sm_buffer_byte(noted, '}');
    if (!noted->failed && sm_memmem(noted->data, start, noted->data + start, noted->size - start))
        noted->size = start;
}

/* The output records its options before any row is read. So it gets the operations that are best across the
 * input's extent, or where none is declared, all that may be chosen. */
static sm_status note_expected(reproject_stage *stage, const sm_route *route, sm_error *error)
{
    enum { STEPS = 4 };
    const sm_box *box = stage->base.extent;
    sm_buffer *notes = stage->base.notes;
    for (size_t i = 0; sm_box_is_empty(box) && i < route->count; i++)
        note_operation(stage, &route->operations[i]);
    for (int across = 0; !sm_box_is_empty(box) && across <= STEPS; across++)
        for (int up = 0; up <= STEPS; up++)
            note_operation(stage, sm_route_choose(route, box->xmin + (box->xmax - box->xmin) * across / STEPS,
                                                  box->ymin + (box->ymax - box->ymin) * up / STEPS));
    SM_TRY(sm_buffer_status(&stage->noted, error));
    notes->size = stage->notes_start;
    if (stage->noted.size)
        sm_buffer_format(notes, ",\"transformations\":[%.*s]", (int)stage->noted.size - 1,
                         (const char *)stage->noted.data + 1);
    return sm_buffer_status(notes, error);
}

static sm_status refuse_ballpark(const sm_route *route, sm_error *error)
{
    char grid[GRID_NAME_SIZE];
    for (size_t i = 0; i < route->count; i++)
        if (!route->operations[i].is_ballpark)
            return SM_OK;
    sm_route_name_missing_grid(route, route->operations, NULL, grid, sizeof grid);
    return sm_fail(
        error, SM_ERROR_DATA, NULL,
        "PROJ has only a ballpark shift between these datums, which may be off by hundreds of metres; "
        "%s%s, or pass --allow-ballpark",
        grid[0] ? "install the grid " : "name the input's CRS with --crs", grid);
}

static void drop_what_no_longer_holds(const reproject_stage *stage, const sm_route *route, sm_schema *schema,
                                      const char *path)
{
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
}

static sm_status bind(sm_stage *base, sm_schema *schema, const char *path, sm_error *error)
{
    reproject_stage *stage = (reproject_stage *)base;
    if (!stage->proj.library)
        SM_TRY(start(stage, error));
    if (!schema->crs.projjson && !schema->crs.wkt)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "its CRS is unknown, so --to-crs cannot transform it; name it with --crs");
    stage->is_same = sm_crs_equal(&schema->crs, &stage->target);
    stage->epoch = schema->epoch != 0 ? schema->epoch : HUGE_VAL;
    if (!stage->is_same) {
        sm_route *route;
        SM_TRY(select_source(stage, &schema->crs, error));
        SM_TRY(get_route(stage, 0, &route, error));
        if (!sm_job_has(base->job, SM_ALLOW_BALLPARK))
            SM_TRY(refuse_ballpark(route, error));
        SM_TRY(note_expected(stage, route, error));
        drop_what_no_longer_holds(stage, route, schema, path);
    }
    sm_crs_free(&base->job->budget, &schema->crs);
    return sm_crs_copy(&base->job->budget, &stage->target, &schema->crs, error);
}

/* One geometry's transformation. */
typedef struct {
    const reproject_stage *stage;
    const sm_route *route;
    sm_operation *operation;
    double source_half,
        target_half; /* How far apart two ends of an edge are when it goes round the back of the map. */
    double failed_at[2];
    bool crosses;
} shape_task;

static bool transform_run(shape_task *task, const sm_wkb_runs *run, uint8_t *vertices)
{
    PJ_COORD places[CHUNK];
    bool has_z = task->route->converts_z && sm_wkb_has_z(run->code);
    double last_x = NAN, last_moved_x = NAN;
    uint8_t *last = vertices + (run->count - 1) * run->stride;
    /* A ring's last vertex is copied from its first.  */
    bool is_closed = run->count > 3 && memcmp(vertices, last, run->stride) == 0;
    for (size_t first = 0, end = run->count - is_closed; first < end; first += CHUNK) {
        size_t count = SM_MIN(end - first, (size_t)CHUNK);
        uint8_t *vertex = vertices + first * run->stride;
        for (size_t i = 0; i < count; i++) {
            const uint8_t *from = vertex + i * run->stride;
            double z = has_z ? sm_load_f64(from + 16) : 0;
            places[i] = (PJ_COORD){ .v = { sm_load_f64(from), sm_load_f64(from + 8), isnan(z) ? 0 : z,
                                           task->stage->epoch } };
        }
        sm_route_transform(task->route, task->operation, places, count);
        for (size_t i = 0; i < count; i++, vertex += run->stride) {
            const double *moved = places[i].v;
            double x = sm_load_f64(vertex);
            if (!isfinite(moved[0] + moved[1] + moved[2])) {
                memcpy(task->failed_at, vertex, sizeof task->failed_at);
                return false;
            }
            task->crosses |=
                fabs(moved[0] - last_moved_x) > task->target_half && fabs(x - last_x) < task->source_half;
            last_x = x;
            last_moved_x = moved[0];
            memcpy(vertex, moved, 16);
            if (has_z && !isnan(sm_load_f64(vertex + 16)))
                memcpy(vertex + 16, &moved[2], 8);
        }
    }
    if (is_closed) {
        task->crosses |= fabs(sm_load_f64(vertices) - last_moved_x) > task->target_half &&
                         fabs(sm_load_f64(last) - last_x) < task->source_half;
        memcpy(last, vertices, run->stride);
    }
    return true;
}

static sm_status transform_row(shape_task *task, sm_batch *batch, size_t row, sm_error *error)
{
    uint8_t *bytes = batch->geometry.bytes.data;
    for (sm_wkb_runs run = sm_wkb_walk(sm_column_get(&batch->geometry, row)); sm_wkb_next_run(&run);) {
        if (!run.count)
            continue;
        double x = sm_load_f64(run.vertices), y = sm_load_f64(run.vertices + 8);
        if (run.count == 1 && isnan(x) && isnan(y)) /* An empty point. */
            continue;
        if (!task->operation)
            task->operation = sm_route_choose(task->route, x, y);
        sm_operation *operation = task->operation;
        if (operation->is_ballpark && !sm_job_has(batch->job, SM_ALLOW_BALLPARK))
            return sm_batch_reject(
                batch, row, error,
                "PROJ has only a ballpark shift at %.10g %.10g; check the CRS, or pass --allow-ballpark", x,
                y);
        if (!transform_run(task, &run, bytes + (run.vertices - bytes)))
            return sm_batch_reject(batch, row, error,
                                   "the point %.10g %.10g cannot be transformed to the CRS of --to-crs",
                                   task->failed_at[0], task->failed_at[1]);
        if (!operation->is_used) {
            operation->is_used = true;
            operation->used_at[0] = x;
            operation->used_at[1] = y;
        }
    }
    return SM_OK;
}

static sm_status apply(sm_stage *base, size_t thread, sm_batch *batch, sm_error *error)
{
    reproject_stage *stage = (reproject_stage *)base;
    sm_route *route;
    if (stage->is_same)
        return SM_OK;
    SM_TRY(get_route(stage, thread, &route, error));
    shape_task model = { .stage = stage,
                         .route = route,
                         .source_half = stage->sources[stage->current].is_geographic ? 180 : HALF_EQUATOR,
                         .target_half = stage->target.is_geographic ? 180 : HALF_EQUATOR };
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->fates[row] != SM_ROW_KEPT || !batch->geometry.valid[row])
            continue;
        shape_task task = model;
        SM_TRY(transform_row(&task, batch, row, error));
        if (task.crosses && batch->fates[row] == SM_ROW_KEPT)
            stage->benches[thread].crossings++;
    }
    return SM_OK;
}

static void report(const sm_stage *base)
{
    const reproject_stage *stage = (const reproject_stage *)base;
    uint64_t crossings = 0;
    for (size_t source = 0; source < SM_MIN(stage->source_count, KEPT_SOURCES); source++)
        report_source(stage, source);
    for (size_t thread = 0; stage->benches && thread < base->job->plan.threads; thread++)
        crossings += stage->benches[thread].crossings;
    if (crossings)
        sm_job_warn(base->job,
                    "shapes that now span the antimeridian, and will be drawn across the whole map: %" PRIu64,
                    crossings);
}

static void close_stage(sm_stage *base)
{
    reproject_stage *stage = (reproject_stage *)base;
    for (size_t source = 0; source < SM_MIN(stage->source_count, KEPT_SOURCES); source++)
        forget_source(stage, source);
    for (size_t thread = 0; stage->benches && thread < base->job->plan.threads; thread++)
        stage->proj.proj_context_destroy(stage->benches[thread].context);
    sm_free(&base->job->budget, stage->benches);
    sm_crs_free(&base->job->budget, &stage->target);
    sm_buffer_free(&stage->noted);
    sm_library_close(stage->proj.library);
}

const sm_stage_ops sm_reproject_stage = { .option = "to-crs",
                                          .stage_size = sizeof(reproject_stage),
                                          .needs_geometry = true,
                                          .moves_vertices = true,
                                          .bind = bind,
                                          .apply = apply,
                                          .report = report,
                                          .close = close_stage };

#else

static sm_status refuse(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)stage, (void)schema, (void)path;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "--to-crs needs PROJ, which this build lacks: use a build that is not static, made with "
                   "PROJ installed");
}

const sm_stage_ops sm_reproject_stage = { .option = "to-crs", .bind = refuse };

#endif
