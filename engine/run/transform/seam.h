/* The seam of a map is the meridian at which its east edge meets its west edge. It is the antimeridian for
 * degrees and for most world maps, and lies opposite the central meridian for the rest. */
#ifndef SM_RUN_TRANSFORM_SEAM_H
#define SM_RUN_TRANSFORM_SEAM_H

#include "run/transform/route.h"

/* How many degrees past the seam a vertex may lie, and stay on its own side. Rounding leaves many there. */
#define SM_SEAM_TOLERANCE (0.001 + 1e-9)

typedef struct {
    sm_route *route;
    sm_route_end end;
    bool exists;           /* A polar or transverse projection has none. */
    bool is_straight;      /* It has the same x at every latitude. */
    bool poles_are_points; /* And not lines, along which longitude has a meaning. */
    double per_degree;     /* sm_crs_units_per_degree. */
    double central_meridian;
    double centre, half_width; /* In x, at the equator. */
    double least_jump;         /* An edge that crosses the seam changes x by more than this. */
    double last_latitude;      /* 90, unless the poles are infinitely far. */
    double south_pole,
        north_pole; /* The y of each, a hair short; infinite unless it is a straight edge of the map. */
} sm_seam;

/* For one of the route's two CRSs. */
sm_seam sm_seam_find(sm_route *route, sm_route_end end);

/* The rest are for a seam that exists. Their longitudes count from the central meridian, so that the seam is
 * at 180 degrees, and may lie a little past it. */

void sm_seam_to_degrees(const sm_seam *seam, sm_vertices vertices);
void sm_seam_from_degrees(const sm_seam *seam, double longitude, double latitude, double *x, double *y);

#endif
