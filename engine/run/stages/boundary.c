/* An edge is straight in the boundary's own CRS, and curved in another. So long ones are divided first. */
#include "run/stages/boundary.h"

#include "model/geometry/parts.h"
#include "model/geometry/predicates.h"
#include "run/transform/geometries.h"

#define MOST_ADDED_VERTICES 50000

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

static void divide_polygon(sm_span polygon, double step, sm_buffer *into)
{
    sm_buffer_append(into, polygon.data, SM_WKB_MULTI_HEADER);
    for (sm_wkb_runs run = sm_wkb_walk(polygon); sm_wkb_next_run(&run);) {
        sm_buffer_u32(into, 0);
        size_t start = into->size;
        for (const uint8_t *at = run.vertices; at < run.at; at += run.stride) {
            if (at > run.vertices)
                divide_edge(sm_xy_at(at - run.stride), sm_xy_at(at), step, into);
            sm_buffer_append(into, at, run.stride);
        }
        if (!into->failed)
            sm_store_u32(into->data + start - 4, (uint32_t)((into->size - start) / run.stride));
    }
}

/* One polygon at a time, so that the boundary is not held a third time. */
static sm_status transform_polygons(sm_transformer *transformer, const sm_boundary *boundary, sm_batch *batch,
                                    sm_buffer *into, sm_error *error)
{
    double step = choose_step(boundary);
    for (sm_span rest = sm_buffer_span(&boundary->polygons), polygon; sm_wkb_next_part(&rest, &polygon);) {
        sm_batch_clear(batch);
        SM_TRY(sm_batch_resize(batch, 1, error));
        batch->records[0] = 0;
        divide_polygon(polygon, step, &batch->geometry.bytes);
        sm_column_end_value(&batch->geometry, 0);
        SM_TRY(sm_batch_status(batch, error));
        SM_TRY(sm_transform_geometries(transformer, false, batch, error));
        if (batch->fates[0] != SM_ROW_KEPT)
            return sm_fail(error, SM_ERROR_DATA, NULL, "a vertex has no place there");
        sm_buffer_append(into, batch->geometry.bytes.data, batch->geometry.bytes.size);
    }
    return sm_buffer_status(into, error);
}

sm_status sm_boundary_transform(sm_job *job, const char *option, const sm_boundary *boundary,
                                const sm_crs *crs, sm_buffer *into, sm_error *error)
{
    sm_router router = { .job = job };
    sm_transformer transformer = { .route = { .router = &router,
                                              .source = &boundary->crs,
                                              .target = crs,
                                              .allows_ballpark = sm_job_has(job, SM_ALLOW_BALLPARK) } };
    sm_schema schema = { .budget = &job->budget, .has_geometry = true };
    sm_batch batch;
    sm_status status = sm_batch_init(&batch, job, &schema, error);
    if (status == SM_OK)
        status = sm_transformer_open(&transformer, error);
    if (status == SM_OK)
        status = transform_polygons(&transformer, boundary, &batch, into, error);
    sm_batch_free(&batch);
    sm_route_close(&transformer.route);
    sm_router_close(&router);
    if (status != SM_ERROR_DATA && status != SM_ERROR_UNSUPPORTED)
        return status;
    sm_error fault = *error;
    return sm_fail(error, status, NULL, "the polygons of --%s cannot be brought into its CRS: %s", option,
                   fault.cause);
}
