/* An edge is straight in the boundary's own CRS, and curved in another. So long ones are divided first.
 * And a boundary in degrees may reach where a projection fails, so its far side is cut off. */
#include "run/stages/boundary.h"

#include "model/geometry/parts.h"
#include "model/geometry/predicates.h"
#include "run/transform/geometries.h"

#define MOST_ADDED_VERTICES 50000
#define MARGIN_DEGREES 60 /* Of longitude, round the area that a projection is meant for. */
#define NEAR_POLE 89.9
#define EVERYWHERE ((sm_box){ .xmin = -INFINITY, .ymin = -INFINITY, .xmax = INFINITY, .ymax = INFINITY })

typedef struct {
    sm_transformer transformer;
    double step;
    sm_buffer ring, spare; /* Of sm_xy. */
    sm_batch batch;
    sm_buffer *into;
} boundary_mover;

/* About a kilometre, over which an edge bends by some centimetres, unless that makes too many. */
static double choose_step(const sm_boundary *boundary)
{
    double length = 0;
    for (sm_wkb_runs run = sm_wkb_walk(sm_buffer_span(&boundary->polygons)); sm_wkb_next_run(&run);) {
        for (size_t i = 1; i < run.count; i++) {
            sm_xy from = sm_xy_at(run.vertices + (i - 1) * run.stride),
                  to = sm_xy_at(run.vertices + i * run.stride);
            length += fabs(to.x - from.x) + fabs(to.y - from.y);
        }
    }
    return SM_MAX(length / MOST_ADDED_VERTICES, boundary->crs.is_geographic ? 0.01 : 1000);
}

/* Appends the vertices between the two. They are the same in both directions, so neighbours get no gaps. */
static void divide_edge(sm_xy from, sm_xy to, double step, sm_buffer *into)
{
    bool is_reversed = from.x > to.x || (from.x == to.x && from.y > to.y);
    sm_xy start = is_reversed ? to : from, end = is_reversed ? from : to;
    double steps = ceil(SM_MAX(fabs(end.x - start.x), fabs(end.y - start.y)) / step);
    size_t count = steps <= MOST_ADDED_VERTICES + 1 ? (size_t)steps : 0;
    for (size_t i = 1; i < count; i++) {
        double along = (double)(is_reversed ? count - i : i) / steps;
        sm_xy vertex = { .x = start.x + (end.x - start.x) * along, .y = start.y + (end.y - start.y) * along };
        sm_buffer_append(into, &vertex, sizeof vertex);
    }
}

/* Sutherland and Hodgman's step: keeps what has an x, or with `axis` 1 a y, of at most `limit`, or with
 * `sign` -1 at least that. */
static void cut_ring(boundary_mover *mover, size_t axis, double sign, double limit)
{
    const double(*vertices)[2] = (const void *)mover->ring.data;
    size_t count = mover->ring.size / sizeof *vertices;
    sm_buffer kept = mover->spare;
    kept.size = 0;
    for (size_t i = 0, before = count - 1; i < count; before = i++) {
        const double *from = vertices[before], *to = vertices[i];
        bool is_inside = sign * to[axis] <= sign * limit;
        if (is_inside != (sign * from[axis] <= sign * limit)) {
            double crossing[2], along = (limit - from[axis]) / (to[axis] - from[axis]);
            crossing[axis] = limit;
            crossing[!axis] = from[!axis] + along * (to[!axis] - from[!axis]);
            sm_buffer_append(&kept, crossing, sizeof crossing);
        }
        if (is_inside)
            sm_buffer_append(&kept, to, sizeof *vertices);
    }
    mover->spare = mover->ring;
    mover->ring = kept;
}

/* Appends what is left of the ring in the frame, with its edges divided. Returns whether any is. */
static bool put_ring(boundary_mover *mover, const sm_wkb_runs *run, const sm_box *frame, sm_buffer *into)
{
    mover->ring.size = 0;
    sm_buffer_append(&mover->ring, run->vertices, run->count * sizeof(sm_xy));
    cut_ring(mover, 0, -1, frame->xmin);
    cut_ring(mover, 1, -1, frame->ymin);
    cut_ring(mover, 0, 1, frame->xmax);
    cut_ring(mover, 1, 1, frame->ymax);
    const sm_xy *vertices = (const void *)mover->ring.data;
    size_t count = mover->ring.size / sizeof *vertices, start = into->size;
    if (count < 3)
        return false;
    sm_buffer_u32(into, 0);
    for (size_t i = 0; i < count; i++) {
        sm_buffer_append(into, &vertices[i], sizeof *vertices);
        divide_edge(vertices[i], vertices[(i + 1) % count], mover->step, into);
    }
    if (!sm_xy_equal(vertices[0], vertices[count - 1]))
        sm_buffer_append(into, vertices, sizeof *vertices);
    if (!into->failed)
        sm_store_u32(into->data + start, (uint32_t)((into->size - start) / sizeof *vertices));
    return true;
}

/* One polygon at a time, so that the boundary is not held a third time. */
static sm_status move_polygon(boundary_mover *mover, sm_span polygon, const sm_box *frame, sm_error *error)
{
    sm_batch *batch = &mover->batch;
    sm_buffer *wkb = &batch->geometry.bytes;
    sm_batch_clear(batch);
    SM_TRY(sm_batch_resize(batch, 1, error));
    batch->records[0] = 0;
    sm_wkb_begin(wkb, SM_WKB_POLYGON);
    uint32_t rings = 0;
    for (sm_wkb_runs run = sm_wkb_walk(polygon); sm_wkb_next_run(&run) && (rings || !run.ring);)
        rings += put_ring(mover, &run, frame, wkb);
    sm_wkb_set_count(wkb, 0, rings);
    sm_column_end_value(&batch->geometry, 0);
    if (mover->ring.failed || mover->spare.failed || wkb->failed)
        return sm_fail_memory(error);
    if (!rings)
        return SM_OK;
    SM_TRY(sm_transform_geometries(&mover->transformer, false, batch, error));
    if (batch->fates[0] != SM_ROW_KEPT)
        return sm_fail(error, SM_ERROR_DATA, NULL, "a vertex has no place there");
    sm_buffer_append(mover->into, wkb->data, wkb->size);
    return sm_buffer_status(mover->into, error);
}

/* All that the target CRS can be trusted to hold. It may pass the antimeridian. */
static sm_box find_frame(const sm_route *route)
{
    const sm_box *area = &route->target_area;
    sm_box frame = EVERYWHERE;
    if (!route->source->is_geographic || route->target->is_geographic)
        return frame;
    frame.ymin = area->ymin > -NEAR_POLE ? -NEAR_POLE : frame.ymin;
    frame.ymax = area->ymax < NEAR_POLE ? NEAR_POLE : frame.ymax;
    double east = area->xmax + (area->xmin > area->xmax ? 360 : 0);
    if (east - area->xmin + 2 * MARGIN_DEGREES < 360) {
        frame.xmin = area->xmin - MARGIN_DEGREES;
        frame.xmax = east + MARGIN_DEGREES;
    }
    return frame;
}

static sm_status move_polygons(boundary_mover *mover, sm_span polygons, sm_error *error)
{
    if (!sm_buffer_reserve(mover->into, 0)) /* Nothing may be left, but that is still a span. */
        return sm_fail_memory(error);
    sm_box frame = find_frame(&mover->transformer.route);
    int turns = isfinite(frame.xmin) ? 1 : 0;
    for (int turn = -turns; turn <= turns; turn++) {
        sm_box turned = frame;
        turned.xmin += 360 * turn;
        turned.xmax += 360 * turn;
        for (sm_span rest = polygons, polygon; sm_wkb_next_part(&rest, &polygon);)
            SM_TRY(move_polygon(mover, polygon, &turned, error));
    }
    return SM_OK;
}

sm_status sm_boundary_transform(sm_job *job, const char *option, const sm_boundary *boundary,
                                const sm_crs *crs, sm_buffer *into, sm_error *error)
{
    sm_router router = { .job = job };
    boundary_mover mover = { .transformer.route = { .router = &router,
                                                    .source = &boundary->crs,
                                                    .target = crs,
                                                    .allows_ballpark = sm_job_has(job, SM_ALLOW_BALLPARK) },
                             .step = choose_step(boundary),
                             .ring = sm_buffer_on(&job->budget),
                             .spare = sm_buffer_on(&job->budget),
                             .into = into };
    sm_schema schema = { .budget = &job->budget, .has_geometry = true };
    sm_status status = sm_batch_init(&mover.batch, job, &schema, error);
    if (status == SM_OK)
        status = sm_transformer_open(&mover.transformer, error);
    /* Some shift is known. A boundary may reach past its area, where there are no rows to misplace. */
    mover.transformer.route.allows_ballpark = true;
    if (status == SM_OK)
        status = move_polygons(&mover, sm_buffer_span(&boundary->polygons), error);
    sm_batch_free(&mover.batch);
    sm_buffer_free(&mover.ring);
    sm_buffer_free(&mover.spare);
    sm_route_close(&mover.transformer.route);
    sm_router_close(&router);
    if (status != SM_ERROR_DATA && status != SM_ERROR_UNSUPPORTED)
        return status;
    sm_error fault = *error;
    char *advice = strstr(fault.cause, " (--on-error"); /* Those polygons are not rows to skip. */
    if (advice)
        *advice = 0;
    return sm_fail(error, status, NULL, "the polygons of --%s cannot be brought into its CRS: %s", option,
                   fault.cause);
}
