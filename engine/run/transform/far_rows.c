#include "run/transform/far_rows.h"

#include "run/transform/areas.h"

static bool is_near(const sm_box *area, double margin, double longitude, double latitude)
{
    double width = sm_area_width(*area);
    return fabs(remainder(longitude - area->xmin - width / 2, 360)) <= width / 2 + margin &&
           latitude >= area->ymin - margin && latitude <= area->ymax + margin;
}

/* Most batches lie well inside, which a few places across their box can show. */
static bool is_all_near(sm_route *route, const sm_batch *batch)
{
    enum { STEPS = 4, COUNT = (STEPS + 1) * (STEPS + 1) };
    double x[COUNT], y[COUNT], z[COUNT] = { 0 };
    sm_box box = sm_wkb_box(sm_buffer_span(&batch->geometry.bytes));
    for (size_t i = 0; i < COUNT; i++) {
        size_t across = i % (STEPS + 1), up = i / (STEPS + 1);
        x[i] = box.xmin + (box.xmax - box.xmin) * (double)across / (double)STEPS;
        y[i] = box.ymin + (box.ymax - box.ymin) * (double)up / (double)STEPS;
    }
    route->backend->to_degrees(route, SM_SOURCE_CRS, (sm_vertices){ .x = x, .y = y, .z = z, .count = COUNT });
    for (size_t i = 0; i < COUNT; i++)
        if (!is_near(&route->target_area, SM_FAR_DEGREES / 2.0, x[i], y[i]))
            return false;
    return !route->is_source_geocentric;
}

static bool is_far(sm_route *route, sm_span wkb)
{
    bool has_place = false;
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        for (const uint8_t *at = run.vertices; at < run.at; at += run.stride) {
            double x = sm_load_f64(at), y = sm_load_f64(at + 8);
            double z = route->is_source_geocentric && sm_wkb_has_z(run.code) ? sm_load_f64(at + 16) : 0;
            route->backend->to_degrees(route, SM_SOURCE_CRS,
                                       (sm_vertices){ .x = &x, .y = &y, .z = &z, .count = 1 });
            if (is_near(&route->target_area, SM_FAR_DEGREES, x, y))
                return false;
            has_place |= isfinite(x + y);
        }
    }
    return has_place;
}

uint64_t sm_find_far_row(sm_route *route, const sm_batch *batch)
{
    const sm_box *area = &route->target_area;
    bool is_worldwide = area->xmax - area->xmin == 360 && area->ymin <= SM_FAR_DEGREES - 90 &&
                        area->ymax >= 90 - SM_FAR_DEGREES;
    if (is_worldwide || !batch->geometry.bytes.size || is_all_near(route, batch))
        return 0;
    for (size_t row = 0; row < batch->rows; row++)
        if (batch->fates[row] == SM_ROW_KEPT && is_far(route, sm_column_get(&batch->geometry, row)))
            return batch->records[row];
    return 0;
}
