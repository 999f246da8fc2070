#include "run/transform/areas.h"

double sm_area_size(sm_box area)
{
    return sm_area_width(area) * (sin(area.ymax * M_PI / 180) - sin(area.ymin * M_PI / 180));
}

/* How many degrees east of `from` a longitude lies, short of a whole turn. */
static double east_of(double from, double longitude)
{
    return fmod(longitude - from + 360, 360);
}

static bool holds_longitudes(sm_box outer, sm_box inner)
{
    const double rounding = 1e-9;
    double width = sm_area_width(outer);
    return width == 360 || east_of(outer.xmin, inner.xmin) + sm_area_width(inner) <= width + rounding;
}

bool sm_area_holds(sm_box outer, sm_box inner)
{
    return outer.ymin <= inner.ymin && outer.ymax >= inner.ymax && holds_longitudes(outer, inner);
}

sm_box sm_area_intersection(sm_box a, sm_box b)
{
    sm_box shared = holds_longitudes(a, b) ? b : a;
    if (!holds_longitudes(a, b) && !holds_longitudes(b, a)) {
        double east_end = sm_area_width(a) - east_of(a.xmin, b.xmin);
        double west_end = sm_area_width(b) - east_of(b.xmin, a.xmin);
        if (east_end <= 0 && west_end <= 0)
            return (sm_box){ 0 };
        shared.xmin = east_end > west_end ? b.xmin : a.xmin;
        shared.xmax = east_end > west_end ? a.xmax : b.xmax;
    }
    shared.ymin = SM_MAX(a.ymin, b.ymin);
    shared.ymax = SM_MIN(a.ymax, b.ymax);
    return shared.ymin < shared.ymax ? shared : (sm_box){ 0 };
}

/* PROJ takes the bounds of these same points, so a vertex near the edge gets the choice that it would. */
static sm_box project_area(sm_route *route, sm_box area)
{
    enum { STEPS = 20, COUNT = 4 * (STEPS + 1) };
    double x[COUNT], y[COUNT], z[COUNT] = { 0 };
    if (sm_area_holds(area, SM_WHOLE_WORLD))
        return SM_EVERYWHERE;
    if (route->is_source_in_degrees || route->is_source_geocentric)
        return area;
    for (size_t step = 0, at = 0; step <= STEPS; step++, at += 4) {
        x[at] = x[at + 1] = area.xmin + (area.xmax - area.xmin) / (double)STEPS * (double)step;
        y[at] = area.ymin;
        y[at + 1] = area.ymax;
        x[at + 2] = area.xmin;
        x[at + 3] = area.xmax;
        y[at + 2] = y[at + 3] = area.ymin + (area.ymax - area.ymin) / (double)STEPS * (double)step;
    }
    route->backend->from_degrees(route, SM_SOURCE_CRS,
                                 (sm_vertices){ .x = x, .y = y, .z = z, .count = COUNT });
    sm_box box = SM_EMPTY_BOX;
    for (size_t i = 0; i < COUNT; i++)
        if (isfinite(x[i] + y[i]))
            sm_box_extend(&box, &(sm_box){ .xmin = x[i], .ymin = y[i], .xmax = x[i], .ymax = y[i] });
    return box;
}

void sm_area_assign(sm_route *route, sm_operation *operation, sm_box area)
{
    sm_box halves[2] = { area, area };
    operation->area_count = area.xmin > area.xmax ? 2 : 1;
    if (operation->area_count == 2) {
        halves[0].xmax = 180;
        halves[1].xmin = -180;
    }
    for (size_t i = 0; i < operation->area_count; i++)
        operation->areas[i] =
            (sm_area){ .box = project_area(route, halves[i]), .size = sm_area_size(halves[i]) };
}
