#include "run/transform/geometries.h"

#include "model/rewrite.h"
#include "run/transform/cut.h"

sm_status sm_transformer_open(sm_transformer *transformer, sm_error *error)
{
    SM_TRY(sm_route_open(&transformer->route, error));
    transformer->target = sm_seam_find(&transformer->route, SM_TARGET_CRS);
    transformer->source = sm_seam_find(&transformer->route, SM_SOURCE_CRS);
    return SM_OK;
}

bool sm_transformer_may_cut(const sm_transformer *transformer, bool has_spherical_edges)
{
    return transformer->target.exists && !transformer->route.changes_nothing &&
           !(has_spherical_edges && transformer->target.per_degree != 0);
}

/* As much of a point, a line or a ring as is in the block. */
typedef struct {
    uint8_t *vertices;
    size_t row, count, stride;
    bool has_z, starts_run;
    bool closes_ring; /* The vertex after it repeats the ring's first, and is copied from that. */
} stretch;

typedef struct {
    double from_x, from_y, from_z, x, y;
} moved_vertex;

/* Vertices are gathered from many rows into a block, transformed together, and put back. */
typedef struct {
    sm_transformer *transformer;
    sm_batch *batch;
    bool has_spherical_edges;
    double least_jump;             /* Of the target's seam; infinite if nothing is to be cut. */
    double near_seam;              /* How far from the source's centre its seam begins; likewise. */
    double south_pole, north_pole; /* The y at which a pole that was a point is a line; likewise. */
    sm_vertex_block from, to;
    stretch stretches[SM_BLOCK_VERTICES];
    size_t stretch_count;
    /* Of the run that is being put back. */
    size_t row;
    const uint8_t *run_start;
    moved_vertex first, last;

    sm_buffer crossings;
} batch_task;

static double longitude_of(const sm_seam *seam, double x, double y, double *latitude)
{
    double z = 0;
    sm_seam_to_degrees(seam, (sm_vertices){ .x = &x, .y = &y, .z = &z, .count = 1 });
    *latitude = y;
    return x;
}

/* A vertex at one edge of the source's map, or just past it, must not wrap round to the other edge. */
static void keep_side(const sm_transformer *transformer, moved_vertex *vertex)
{
    const sm_seam *source = &transformer->source, *target = &transformer->target;
    double was = 180 * (vertex->from_x - source->centre) / source->half_width, latitude, unused;
    if (fabs(was) > 180 + SM_SEAM_TOLERANCE)
        return;
    double is = longitude_of(target, vertex->x, vertex->y, &latitude);
    if (fabs(is) >= 180 - SM_SEAM_TOLERANCE && is * was < 0)
        sm_seam_from_degrees(target, is + copysign(360, was), latitude, &vertex->x, &unused);
}

static void add_crossing(batch_task *task, const uint8_t *end, int step)
{
    sm_span wkb = sm_column_get(&task->batch->geometry, task->row);
    sm_crossing crossing = { .row = task->row, .to = (size_t)(end - wkb.data), .step = step };
    sm_buffer_append(&task->crossings, &crossing, sizeof crossing);
}

/* An edge whose ends lie far apart either crosses the seam or really is that long. Its middle tells which. */
static void note_crossing(batch_task *task, const moved_vertex *a, const moved_vertex *b, const uint8_t *end)
{
    const sm_seam *source = &task->transformer->source, *target = &task->transformer->target;
    double unused, from = longitude_of(target, a->x, a->y, &unused),
                   to = longitude_of(target, b->x, b->y, &unused);
    if (!(fabs(to - from) > 180))
        return;
    double x = (a->from_x + b->from_x) / 2, y = (a->from_y + b->from_y) / 2, z = (a->from_z + b->from_z) / 2;
    if (task->has_spherical_edges && fabs(a->from_x - b->from_x) > source->least_jump)
        x += source->half_width;
    sm_route_estimate(&task->transformer->route, (sm_vertices){ .x = &x, .y = &y, .z = &z, .count = 1 });
    double middle = longitude_of(target, x, y, &unused);
    const double margin = 10; /* An edge along the seam may bulge a little past its ends. */
    if (middle > SM_MIN(from, to) + margin && middle < SM_MAX(from, to) - margin)
        return;
    add_crossing(task, end, from > to ? 1 : -1);
}

static inline void check_edge(batch_task *task, const moved_vertex *a, const moved_vertex *b,
                              const uint8_t *end)
{
    if (fabs(b->x - a->x) > task->least_jump)
        note_crossing(task, a, b, end);
    if (b->y <= task->south_pole || b->y >= task->north_pole)
        add_crossing(task, end, 0);
}

static sm_status reject(batch_task *task, size_t row, moved_vertex vertex, sm_error *error)
{
    sm_route *route = &task->transformer->route;
    bool allowed = route->allows_ballpark;
    route->allows_ballpark = true;
    bool needs_ballpark = sm_route_find_operation(route, vertex.from_x, vertex.from_y, vertex.from_z) != NULL;
    route->allows_ballpark = allowed;
    if (needs_ballpark)
        return sm_batch_reject(
            task->batch, row, error,
            "there is only a ballpark shift at %.10g %.10g; check the CRS, or pass --allow-ballpark%s",
            vertex.from_x, vertex.from_y, route->caveat ? route->caveat : "");
    return sm_batch_reject(task->batch, row, error,
                           "the point %.10g %.10g cannot be transformed to %s; check the input's CRS",
                           vertex.from_x, vertex.from_y,
                           SM_EXCERPT(sm_span_of(route->target->name ? route->target->name : "the new CRS")));
}

/* `index` is where the stretch starts in the block. */
static sm_status put_back(batch_task *task, const stretch *part, size_t index, sm_error *error)
{
    const sm_vertex_block *from = &task->from, *to = &task->to;
    const double centre = task->transformer->source.centre;
    moved_vertex last = task->last;
    uint8_t *at = part->vertices;
    task->row = part->row;
    for (size_t i = index; i < index + part->count; i++, at += part->stride) {
        moved_vertex vertex = {
            .from_x = from->x[i], .from_y = from->y[i], .from_z = from->z[i], .x = to->x[i], .y = to->y[i]
        };
        if (!isfinite(vertex.x))
            return reject(task, part->row, vertex, error);
        if (fabs(vertex.from_x - centre) >= task->near_seam)
            keep_side(task->transformer, &vertex);
        if (i == index && part->starts_run) {
            task->first = vertex;
            task->run_start = at;
        } else {
            check_edge(task, &last, &vertex, at);
        }
        last = vertex;
        memcpy(at, &vertex.x, 8);
        memcpy(at + 8, &vertex.y, 8);
        if (part->has_z && !isnan(sm_load_f64(at + 16)))
            memcpy(at + 16, &to->z[i], 8);
    }
    task->last = last;
    if (!part->closes_ring)
        return SM_OK;
    memcpy(at, task->run_start, part->stride);
    check_edge(task, &last, &task->first, at);
    return SM_OK;
}

static sm_status flush(batch_task *task, sm_error *error)
{
    sm_route_transform(&task->transformer->route, &task->from, &task->to);
    size_t index = 0;
    for (const stretch *part = task->stretches; part < task->stretches + task->stretch_count; part++) {
        if (task->batch->fates[part->row] == SM_ROW_KEPT)
            SM_TRY(put_back(task, part, index, error));
        index += part->count;
    }
    task->from.count = task->stretch_count = 0;
    return SM_OK;
}

static sm_status gather(batch_task *task, const sm_wkb_runs *run, size_t row, sm_error *error)
{
    sm_vertex_block *block = &task->from;
    uint8_t *bytes = task->batch->geometry.bytes.data, *at = bytes + (run->vertices - bytes);
    bool has_z = task->transformer->route.converts_z && sm_wkb_has_z(run->code);
    bool is_closed = run->count > 3 && memcmp(at, run->at - run->stride, run->stride) == 0;
    for (size_t done = 0, total = run->count - is_closed; done < total;) {
        size_t count = SM_MIN(total - done, SM_BLOCK_VERTICES - block->count);
        task->stretches[task->stretch_count++] =
            (stretch){ .vertices = at,
                       .row = row,
                       .count = count,
                       .stride = run->stride,
                       .has_z = has_z,
                       .starts_run = done == 0,
                       .closes_ring = is_closed && done + count == total };
        for (size_t i = block->count; i < block->count + count; i++, at += run->stride) {
            block->records[i] = task->batch->records[row];
            block->x[i] = sm_load_f64(at);
            block->y[i] = sm_load_f64(at + 8);
            block->z[i] = has_z && !isnan(sm_load_f64(at + 16)) ? sm_load_f64(at + 16) : 0;
        }
        block->count += count;
        done += count;
        if (block->count == SM_BLOCK_VERTICES)
            SM_TRY(flush(task, error));
    }
    return SM_OK;
}

static bool is_empty_point(const sm_wkb_runs *run)
{
    return run->count == 1 && isnan(sm_load_f64(run->vertices)) && isnan(sm_load_f64(run->vertices + 8));
}

static sm_status move_rows(batch_task *task, sm_error *error)
{
    const sm_batch *batch = task->batch;
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->fates[row] != SM_ROW_KEPT || !batch->geometry.valid[row])
            continue;
        for (sm_wkb_runs run = sm_wkb_walk(sm_column_get(&batch->geometry, row)); sm_wkb_next_run(&run);)
            if (run.count && !is_empty_point(&run))
                SM_TRY(gather(task, &run, row, error));
    }
    SM_TRY(flush(task, error));
    return sm_buffer_status(&task->crossings, error);
}

typedef struct {
    const sm_transformer *transformer;
    const sm_crossing *next, *end;
} row_cutter;

static sm_status cut_row(void *context, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                         sm_error *error)
{
    (void)error;
    row_cutter *cutter = context;
    while (cutter->next < cutter->end && cutter->next->row < row) /* That row was rejected. */
        cutter->next++;
    sm_path_reader reader = { .seam = &cutter->transformer->target,
                              .wkb = wkb.data,
                              .next = cutter->next,
                              .poles_are_points = cutter->transformer->source.poles_are_points };
    while (cutter->next < cutter->end && cutter->next->row == row)
        cutter->next++;
    reader.end = cutter->next;
    if (reader.next < reader.end)
        batch->counts.repairs[SM_REPAIR_SHAPE_CUT] += sm_cut(&reader, wkb, into);
    else
        sm_buffer_append(into, wkb.data, wkb.size);
    return SM_OK;
}

static sm_status cut_rows(const batch_task *task, sm_error *error)
{
    const sm_crossing *first = (const void *)task->crossings.data;
    row_cutter cutter = { .transformer = task->transformer,
                          .next = first,
                          .end = first + task->crossings.size / sizeof *first };
    return sm_rewrite_geometries(task->batch, cut_row, &cutter, error);
}

sm_status sm_transform_geometries(sm_transformer *transformer, bool has_spherical_edges, sm_batch *batch,
                                  sm_error *error)
{
    const sm_seam *source = &transformer->source, *target = &transformer->target;
    batch_task task = { .transformer = transformer,
                        .batch = batch,
                        .has_spherical_edges = has_spherical_edges,
                        .least_jump = INFINITY,
                        .near_seam = INFINITY,
                        .south_pole = -INFINITY,
                        .north_pole = INFINITY,
                        .crossings = sm_buffer_on(&batch->job->budget) };
    if (source->is_straight && target->exists)
        task.near_seam = fabs(source->half_width) * (1 - SM_SEAM_TOLERANCE / 180);
    if (sm_transformer_may_cut(transformer, has_spherical_edges)) {
        task.least_jump = target->least_jump;
        if (source->poles_are_points) {
            task.south_pole = target->south_pole;
            task.north_pole = target->north_pole;
        }
    }
    sm_status status = move_rows(&task, error);
    if (status == SM_OK && task.crossings.size)
        status = cut_rows(&task, error);
    sm_buffer_free(&task.crossings);
    batch->has_bounds = false;
    return status;
}
