#include "run/transform/seam.h"

#include <assert.h>

#include "model/crs/units.h"

#define SQUARE_MERCATOR 85.0511287798066 /* The latitude at which a web map ends. */

void sm_seam_from_degrees(const sm_seam *seam, double longitude, double latitude, double *x, double *y)
{
    if (seam->per_degree != 0) {
        *x = longitude * seam->per_degree;
        *y = latitude * seam->per_degree;
        return;
    }
    /* Adding the central meridian rounds, which must not carry a place on the seam over to the far side. */
    double edge = seam->central_meridian == 0 ? 180 : 180 - 1e-10;
    /* A projection wraps what lies past the seam, so such a place is mirrored from inside the map. */
    double past = SM_MAX(fabs(longitude) - 180, 0), inside = SM_MIN(fabs(longitude), edge);
    double xs[2] = { seam->central_meridian + copysign(inside, longitude),
                     seam->central_meridian + copysign(inside - past, longitude) };
    double ys[2] = { latitude, latitude }, zs[2] = { 0 };
    seam->route->backend->from_degrees(seam->route, seam->end,
                                       (sm_vertices){ .x = xs, .y = ys, .z = zs, .count = 2 });
    *x = xs[0] + (xs[0] - xs[1]);
    *y = ys[0] + (ys[0] - ys[1]);
}

void sm_seam_to_degrees(const sm_seam *seam, sm_vertices vertices)
{
    assert(seam->exists && vertices.count <= SM_BLOCK_VERTICES);
    if (seam->per_degree != 0) {
        for (size_t i = 0; i < vertices.count; i++) {
            vertices.x[i] /= seam->per_degree;
            vertices.y[i] /= seam->per_degree;
        }
        return;
    }
    bool is_east[SM_BLOCK_VERTICES];
    for (size_t i = 0; i < vertices.count; i++)
        is_east[i] = (vertices.x[i] - seam->centre) / seam->half_width > 0;
    seam->route->backend->to_degrees(seam->route, seam->end, vertices);
    for (size_t i = 0; i < vertices.count; i++) {
        double longitude = remainder(vertices.x[i] - seam->central_meridian, 360);
        bool was_wrapped = fabs(longitude) > 179 && is_east[i] != (longitude > 0);
        vertices.x[i] = was_wrapped ? longitude - copysign(360, longitude) : longitude;
    }
}

/* Half the way from the west edge to the east edge; 0 if they meet, or do not lie side by side. */
static double measure_half_width(const sm_seam *seam, double latitude, double *centre)
{
    double west, east, west_y, east_y;
    sm_seam_from_degrees(seam, -180, latitude, &west, &west_y);
    sm_seam_from_degrees(seam, 180, latitude, &east, &east_y);
    *centre = (west + east) / 2;
    bool are_apart = isfinite(east - west) && fabs(east - west) > 1 + 1e3 * fabs(east_y - west_y);
    return are_apart ? (east - west) / 2 : 0;
}

/* Projecting a few places tells all that is needed, whatever the method. */
static void probe_projection(sm_seam *seam)
{
    static const double latitudes[] = { -85, -45, 45, 85 };
    double unused, equator, pole;
    seam->half_width = measure_half_width(seam, 0, &seam->centre);
    double narrowest = fabs(seam->half_width);
    seam->exists = seam->is_straight = narrowest > 0;
    for (size_t i = 0; seam->exists && i < SM_COUNT(latitudes); i++) {
        double half_width = fabs(measure_half_width(seam, latitudes[i], &unused));
        seam->is_straight &= fabs(half_width / fabs(seam->half_width) - 1) < 1e-9;
        narrowest = half_width > 0 ? SM_MIN(narrowest, half_width) : narrowest;
    }
    seam->poles_are_points = !seam->is_straight && (measure_half_width(seam, 90, &unused) == 0 ||
                                                    measure_half_width(seam, -90, &unused) == 0);
    if (!seam->exists)
        return;
    seam->least_jump = seam->is_straight ? narrowest : narrowest / 4;
    sm_seam_from_degrees(seam, 0, 0, &unused, &equator);
    sm_seam_from_degrees(seam, 0, 90, &unused, &pole);
    if (seam->is_straight && !(fabs(pole - equator) < 4 * narrowest))
        seam->last_latitude = SQUARE_MERCATOR;
}

static void find_poles(sm_seam *seam)
{
    double unused, south, north, corner;
    sm_seam_from_degrees(seam, 0, -90, &unused, &south);
    sm_seam_from_degrees(seam, 0, 90, &unused, &north);
    sm_seam_from_degrees(seam, 180, 90, &unused, &corner);
    double hair = (north - south) * 1e-12;
    if (isfinite(hair) && hair > 0 && fabs(corner - north) < hair) {
        seam->south_pole = south + hair;
        seam->north_pole = north - hair;
    }
}

sm_seam sm_seam_find(sm_route *route, sm_route_end end)
{
    const sm_crs *crs = end == SM_SOURCE_CRS ? route->source : route->target;
    sm_seam seam = { .route = route,
                     .end = end,
                     .per_degree = sm_crs_units_per_degree(crs),
                     .central_meridian = sm_crs_central_meridian(crs),
                     .least_jump = INFINITY,
                     .last_latitude = 90,
                     .south_pole = -INFINITY,
                     .north_pole = INFINITY };
    if (seam.per_degree == 0) {
        probe_projection(&seam);
    } else {
        seam.exists = seam.is_straight = true;
        seam.half_width = seam.least_jump = 180 * seam.per_degree;
    }
    if (seam.exists && seam.last_latitude == 90)
        find_poles(&seam);
    return seam;
}
