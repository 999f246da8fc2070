#include "run/transform/route.h"

#include <assert.h>
#include <stdio.h>

#include "model/crs/units.h"
#include "run/transform/areas.h"
#include "run/transform/builtin/builtin_backend.h"
#include "run/transform/proj_backend.h"

sm_status sm_router_read_crs(sm_router *router, const char *option, const char *value, sm_crs *crs,
                             sm_error *error)
{
    sm_error ours;
    sm_status status = sm_crs_from_option(router->job, option, value, crs, &ours);
    if (status == SM_OK)
        return SM_OK;
    if (status == SM_ERROR_MEMORY) {
        *error = ours;
        return status;
    }
    sm_crs unread = *crs;
    *crs = (sm_crs){ 0 };
    sm_status retried = sm_proj_read_crs(router, unread.wkt ? unread.wkt : value, crs, error);
    sm_crs_free(&router->job->budget, &unread);
    if (retried == SM_ERROR_MEMORY || crs->projjson)
        return retried;
    *error = ours;
    return status;
}

void sm_router_close(sm_router *router)
{
    sm_proj_unload(router);
}

bool sm_route_allows(sm_route *route, sm_operation *operation)
{
    if (operation->is_ballpark && !operation->is_reviewed && route->backend->review_ballpark)
        route->backend->review_ballpark(route, operation);
    operation->is_reviewed = true;
    return !operation->is_ballpark || route->allows_ballpark;
}

bool sm_route_advise_grid(sm_route *route, const sm_operation *operation, char advice[SM_GRID_ADVICE_SIZE])
{
    const char *grid = route->backend->find_missing_grid(route, operation);
    if (!grid)
        return false;
    bool is_open_data = strstr(grid, ".tif") || strstr(grid, ".json"); /* PROJ publishes only these kinds. */
    (void)snprintf(advice, SM_GRID_ADVICE_SIZE, "the grid %.96s: %s%s%.96s", grid,
                   route->lacks_proj ? "use a build with PROJ, and " : "",
                   is_open_data ? "fetch it with projsync --file "
                                : "put its publisher's file in PROJ's data folder",
                   is_open_data ? grid : "");
    return true;
}

static sm_status refuse_ballpark(sm_route *route, sm_error *error)
{
    for (size_t i = 0; i < route->count; i++)
        if (sm_route_allows(route, &route->operations[i]))
            return SM_OK;
    char grid[SM_GRID_ADVICE_SIZE];
    bool needs_grid = sm_route_advise_grid(route, route->operations, grid);
    return sm_fail(
        error, SM_ERROR_DATA, NULL,
        "there is only a ballpark shift between these datums, which may be off by hundreds of metres; "
        "pass --allow-ballpark to take it, or %s%s%s",
        needs_grid ? "install " : "name the input's CRS with --crs", needs_grid ? grid : "",
        route->caveat ? route->caveat : "");
}

sm_status sm_route_open(sm_route *route, sm_error *error)
{
    /* The first leaves a job to the second only once PROJ is loaded. */
    static const sm_backend *const backends[] = {
        &sm_builtin_backend,
#ifdef SM_HAVE_PROJ
        &sm_proj_backend,
#endif
    };
    route->target_area = SM_WHOLE_WORLD;
    route->is_source_in_degrees =
        sm_crs_units_per_degree(route->source) == 1 && sm_crs_central_meridian(route->source) == 0;
    route->last_cell = SM_EMPTY_BOX;
    for (size_t i = 0; i < SM_COUNT(backends) && !route->count; i++) {
        route->backend = backends[i];
        SM_TRY(route->backend->open(route, error));
    }
    assert(route->count);
    if (route->count == 1) { /* As in PROJ, the only way is taken everywhere. */
        route->operations->areas[0].box = SM_EVERYWHERE;
        route->operations->area_count = 1;
    }
    return refuse_ballpark(route, error);
}

void sm_route_close(sm_route *route)
{
    if (route->backend) {
        route->backend->close(route);
        sm_free(&route->router->job->budget, route->operations);
    }
    *route = (sm_route){ 0 };
}

/* One block's transformation. */
typedef struct {
    sm_route *route;
    const sm_vertex_block *from;
    const double *place_x, *place_y; /* The vertices as the operations' areas have them. */
    sm_vertex_block *to;
    bool marks_use;
    const sm_operation *last_success;
} block_task;

static void transform_range(block_task *task, size_t first, size_t end, sm_operation **choice, sm_box *cell);

static bool has_failed(const sm_vertex_block *block, size_t i)
{
    return !isfinite(block->x[i] + block->y[i] + block->z[i]);
}

static void note_success(block_task *task, sm_operation *operation, size_t vertex)
{
    task->last_success = operation;
    if (!task->marks_use || operation->is_used)
        return;
    operation->is_used = true;
    operation->used_by = task->from->records[vertex];
    operation->used_at[0] = task->place_x[vertex];
    operation->used_at[1] = task->place_y[vertex];
}

/* Vertices that the operation fails on, as its grid lacks them or it cannot start, go to the next best. Each
 * level of the recursion excludes one more operation. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void run_operation(block_task *task, sm_operation *operation, size_t first, size_t end)
{
    sm_vertex_block *to = task->to;
    size_t count = end - first;
    if (!operation || !sm_route_allows(task->route, operation)) {
        for (size_t i = first; i < end; i++)
            to->x[i] = to->y[i] = to->z[i] = HUGE_VAL;
        return;
    }
    memcpy(to->x + first, task->from->x + first, count * sizeof *to->x);
    memcpy(to->y + first, task->from->y + first, count * sizeof *to->y);
    memcpy(to->z + first, task->from->z + first, count * sizeof *to->z);
    task->route->backend->run(
        task->route, operation,
        (sm_vertices){ .x = to->x + first, .y = to->y + first, .z = to->z + first, .count = count });
    for (size_t at = first; at < end;) {
        size_t start = at;
        bool failed = has_failed(to, at);
        while (at < end && has_failed(to, at) == failed)
            at++;
        if (!failed) {
            note_success(task, operation, start);
            continue;
        }
        sm_operation *next = NULL;
        sm_box cell = SM_EMPTY_BOX;
        operation->is_excluded = true;
        transform_range(task, start, at, &next, &cell);
        operation->is_excluded = false;
    }
}

/* `choice` is known to hold inside `cell`, so most vertices cost four comparisons. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void transform_range(block_task *task, size_t first, size_t end, sm_operation **choice, sm_box *cell)
{
    for (size_t at = first; at < end; at++) {
        double x = task->place_x[at], y = task->place_y[at];
        if (x > cell->xmin && x < cell->xmax && y > cell->ymin && y < cell->ymax)
            continue;
        sm_operation *chosen = sm_choose_operation(task->route->operations, task->route->count, x, y, cell);
        if (chosen != *choice && at > first) {
            run_operation(task, *choice, first, at);
            first = at;
        }
        *choice = chosen;
    }
    run_operation(task, *choice, first, end);
}

static const sm_operation *transform_block(block_task task)
{
    sm_route *route = task.route;
    const sm_vertex_block *from = task.from;
    sm_vertex_block places;
    task.place_x = from->x;
    task.place_y = from->y;
    if (route->count > 1 && route->is_source_geocentric) {
        places = *from;
        route->backend->to_degrees(route, SM_SOURCE_CRS, sm_block_vertices(&places));
        task.place_x = places.x;
        task.place_y = places.y;
    } else if (route->count > 1 && route->is_source_in_degrees) {
        for (size_t i = 0; i < from->count; i++)
            places.x[i] = fabs(from->x[i]) > 180 ? remainder(from->x[i], 360) : from->x[i];
        task.place_x = places.x;
    }
    task.to->count = from->count;
    if (from->count)
        transform_range(&task, 0, from->count, &route->last_choice, &route->last_cell);
    return task.last_success;
}

void sm_route_transform(sm_route *route, const sm_vertex_block *from, sm_vertex_block *to)
{
    transform_block((block_task){ .route = route, .from = from, .to = to, .marks_use = true });
}

const sm_operation *sm_route_find_operation(sm_route *route, double x, double y, double z)
{
    sm_vertex_block from = { .count = 1, .x = { x }, .y = { y }, .z = { z } }, to;
    return transform_block((block_task){ .route = route, .from = &from, .to = &to });
}

void sm_route_estimate(sm_route *route, sm_vertices vertices)
{
    sm_operation *operation = sm_fallback_operation(route->operations, route->count);
    route->backend->run(route, operation ? operation : route->operations, vertices);
}
