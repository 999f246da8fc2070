/* Exact answers to where a point lies relative to a line. Rounding never changes them. */
#ifndef SM_MODEL_GEOMETRY_PREDICATES_H
#define SM_MODEL_GEOMETRY_PREDICATES_H

#include "base/bounds.h"

typedef struct {
    double x, y;
} sm_xy;

static inline sm_xy sm_xy_at(const uint8_t *vertex)
{
    return (sm_xy){ .x = sm_load_f64(vertex), .y = sm_load_f64(vertex + 8) };
}

static inline bool sm_xy_equal(sm_xy a, sm_xy b)
{
    return a.x == b.x && a.y == b.y;
}

/* By y, and then by x. */
static inline bool sm_xy_is_lower(sm_xy a, sm_xy b)
{
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}

/* Rounding errors are in proportion to this. */
static inline double sm_largest_coordinate(const sm_box *box)
{
    return SM_MAX(SM_MAX(-box->xmin, box->xmax), SM_MAX(-box->ymin, box->ymax));
}

static inline sm_box sm_edge_box(sm_xy a, sm_xy b)
{
    return (sm_box){
        .xmin = SM_MIN(a.x, b.x), .ymin = SM_MIN(a.y, b.y), .xmax = SM_MAX(a.x, b.x), .ymax = SM_MAX(a.y, b.y)
    };
}

int sm_turn_exactly(sm_xy a, sm_xy b, sm_xy point);

/* 1 if `point` is to the left of the line from `a` to `b`, -1 if it is to the right, and 0 if it is on it. */
static inline int sm_turn(sm_xy a, sm_xy b, sm_xy point)
{
    double left = (b.x - a.x) * (point.y - a.y), right = (b.y - a.y) * (point.x - a.x);
    if (fabs(left - right) > 4e-16 * (fabs(left) + fabs(right))) /* More than rounding can account for. */
        return left > right ? 1 : -1;
    return sm_turn_exactly(a, b, point);
}

/* Whether the edges from `a` to `b` and from `c` to `d` share a point. Either may have no length. */
bool sm_edges_meet(sm_xy a, sm_xy b, sm_xy c, sm_xy d);

/* What the edge adds to the winding number round `point`: 1, -1 or 0. `is_on` is set if the point is on it.
 */
int sm_edge_winding(sm_xy from, sm_xy to, sm_xy point, bool *is_on);

/* It runs toward growing x, from a hair along an edge and a hair to the east of it or above it. So it passes
 * through no vertex. */
typedef struct {
    sm_xy start, toward; /* The edge's lower end, and its other one. */
} sm_ray;

static inline sm_ray sm_ray_from_edge(sm_xy a, sm_xy b)
{
    return sm_xy_is_lower(a, b) ? (sm_ray){ .start = a, .toward = b } : (sm_ray){ .start = b, .toward = a };
}

/* What the edge adds to the winding number round the ray's start: 1, -1 or 0. */
static inline int sm_ray_winding(sm_ray ray, sm_xy from, sm_xy to)
{
    int rise = (to.y > ray.start.y) - (from.y > ray.start.y);
    if (!rise)
        return 0;
    int side = sm_turn(from, to, ray.start);
    return (side ? side : sm_turn(from, to, ray.toward)) == rise ? rise : 0;
}

/* The rest are rounded, but give the same for an edge in either direction. */

/* Whether the line through `a` and `b` passes within about `margin` of the point. */
bool sm_line_passes_near(sm_xy a, sm_xy b, sm_xy point, double margin);

/* The nearest point in the box. */
sm_xy sm_xy_clamp(sm_xy point, sm_box box);

/* Where two edges cross. It lies in the boxes of both, so an edge that follows an axis is met exactly. */
sm_xy sm_edges_crossing(sm_xy a, sm_xy b, sm_xy c, sm_xy d);

#endif
