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

#endif
