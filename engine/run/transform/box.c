#include "run/transform/box.h"

#include <stdlib.h>

#include "run/transform/seam.h"

/* The box is sampled along this many lines each way, as its edges may have no place in the other CRS. */
#define LINES 9
#define SAMPLES (2 * LINES * SM_BLOCK_VERTICES)

typedef struct {
    sm_route route;
    sm_seam source, target;
    sm_box bounds;
    double xs[SAMPLES];
    size_t count;
    double longest_step; /* In x, between neighbours on one side of the seam. */
    bool crosses_seam;
} box_task;

static double between(double from, double to, size_t step, size_t steps)
{
    return step == steps ? to : from + (to - from) * (double)step / (double)steps;
}

static void sample_line(box_task *task, const sm_box *box, size_t line, bool runs_east)
{
    sm_vertex_block from = { .count = SM_BLOCK_VERTICES }, to;
    for (size_t i = 0; i < from.count; i++) {
        from.x[i] = runs_east ? between(box->xmin, box->xmax, i, from.count - 1)
                              : between(box->xmin, box->xmax, line, LINES - 1);
        from.y[i] = runs_east ? between(box->ymin, box->ymax, line, LINES - 1)
                              : between(box->ymin, box->ymax, i, from.count - 1);
    }
    sm_route_transform(&task->route, &from, &to);
    double last = NAN;
    for (size_t i = 0; i < to.count; i++) {
        double x = to.x[i], y = to.y[i];
        if (!isfinite(x + y))
            continue;
        if (task->target.per_degree != 0) /* A null shift leaves a longitude past 180 as it is. */
            x = remainder(x, 2 * task->target.half_width);
        double step = fabs(x - last);
        task->crosses_seam |= step > task->target.least_jump;
        if (step <= task->target.least_jump)
            task->longest_step = SM_MAX(task->longest_step, step);
        sm_box_extend(&task->bounds, &(sm_box){ .xmin = x, .ymin = y, .xmax = x, .ymax = y });
        task->xs[task->count++] = last = x;
    }
}

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* A box that crosses the seam ends at the widest gap between its samples, unless it goes all the way round.
 */
static void wrap(box_task *task)
{
    const sm_seam *seam = &task->target;
    double widest = 2 * task->longest_step;
    task->bounds.xmin = seam->per_degree != 0 ? -seam->half_width : -INFINITY;
    task->bounds.xmax = -task->bounds.xmin;
    qsort(task->xs, task->count, sizeof *task->xs, compare_doubles);
    for (size_t i = 1; i < task->count; i++) {
        if (task->xs[i] - task->xs[i - 1] > widest) {
            widest = task->xs[i] - task->xs[i - 1];
            task->bounds.xmin = task->xs[i];
            task->bounds.xmax = task->xs[i - 1];
        }
    }
}

static void add_pole(box_task *task, const sm_box *box, double latitude)
{
    double x = 0, y = latitude, z = 0;
    task->route.backend->from_degrees(&task->route, SM_SOURCE_CRS,
                                      (sm_vertices){ .x = &x, .y = &y, .z = &z, .count = 1 });
    if (!(x > box->xmin && x < box->xmax && y > box->ymin && y < box->ymax))
        return;
    double per_degree = task->target.per_degree != 0 ? task->target.per_degree : INFINITY;
    task->bounds.xmin = -180 * per_degree;
    task->bounds.xmax = 180 * per_degree;
    *(latitude > 0 ? &task->bounds.ymax : &task->bounds.ymin) = latitude * per_degree;
}

/* Gives the box finite sides, with its east beyond its west. */
static sm_box unwrap(const sm_seam *seam, sm_box box)
{
    const double far = 1e8; /* Past the end of any map, even in feet. */
    double x_limit = seam->per_degree != 0 ? 2 * seam->half_width : far;
    double y_limit = seam->per_degree != 0 ? seam->half_width / 2 : far;
    box = (sm_box){ .xmin = SM_MAX(box.xmin, -x_limit),
                    .ymin = SM_MAX(box.ymin, -y_limit),
                    .xmax = SM_MIN(box.xmax, x_limit),
                    .ymax = SM_MIN(box.ymax, y_limit) };
    if (box.xmin > box.xmax)
        box.xmax += 2 * fabs(seam->half_width);
    return box;
}

static sm_box find_bounds(box_task *task, sm_box given)
{
    task->source = sm_seam_find(&task->route, SM_SOURCE_CRS);
    task->target = sm_seam_find(&task->route, SM_TARGET_CRS);
    task->bounds = SM_EMPTY_BOX;
    task->route.allows_ballpark = true; /* A box often reaches past the area of every shift. */
    sm_box box = unwrap(&task->source, given);
    for (size_t line = 0; line < LINES; line++) {
        sample_line(task, &box, line, true);
        sample_line(task, &box, line, false);
    }
    if (task->crosses_seam)
        wrap(task);
    if (task->target.exists && !task->source.exists) {
        add_pole(task, &box, 90);
        add_pole(task, &box, -90);
    }
    return task->bounds;
}

sm_status sm_transform_box(sm_job *job, const sm_crs *from, const sm_crs *to, sm_box *box, sm_error *error)
{
    if (sm_crs_equal_in_plane(from, to))
        return SM_OK;
    sm_router router = { .job = job };
    box_task *task = sm_alloc(&job->budget, sizeof *task);
    if (!task)
        return sm_fail_memory(error);
    task->route = (sm_route){
        .router = &router, .source = from, .target = to, .allows_ballpark = sm_job_has(job, SM_ALLOW_BALLPARK)
    };
    sm_status status = sm_route_open(&task->route, error);
    if (status == SM_OK && !task->route.changes_nothing)
        *box = find_bounds(task, *box);
    sm_route_close(&task->route);
    sm_router_close(&router);
    sm_free(&job->budget, task);
    return status;
}
