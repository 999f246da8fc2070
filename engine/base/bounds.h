/* Boxes, and the kernel that finds them. */
#ifndef SM_BASE_BOUNDS_H
#define SM_BASE_BOUNDS_H

#include <math.h>

#include "base/span.h"

typedef struct {
    double xmin, ymin, xmax, ymax;
} sm_box;

#define SM_EMPTY_BOX ((sm_box){ INFINITY, INFINITY, -INFINITY, -INFINITY })

static inline bool sm_box_is_empty(const sm_box *box)
{
    return box->xmin > box->xmax || box->ymin > box->ymax;
}

static inline bool sm_box_holds(const sm_box *outer, const sm_box *inner)
{
    return outer->xmin <= inner->xmin && outer->ymin <= inner->ymin && outer->xmax >= inner->xmax &&
           outer->ymax >= inner->ymax;
}

static inline bool sm_box_intersects(const sm_box *a, const sm_box *b)
{
    return a->xmin <= b->xmax && a->xmax >= b->xmin && a->ymin <= b->ymax && a->ymax >= b->ymin;
}

/* One box, with the second empty; or the two halves of a box that crosses the antimeridian. */
typedef struct {
    sm_box first, second;
} sm_region;

static inline bool sm_region_intersects(const sm_region *region, const sm_box *box)
{
    return sm_box_intersects(&region->first, box) || sm_box_intersects(&region->second, box);
}

static inline void sm_box_extend(sm_box *box, const sm_box *by)
{
    box->xmin = SM_MIN(by->xmin, box->xmin);
    box->ymin = SM_MIN(by->ymin, box->ymin);
    box->xmax = SM_MAX(by->xmax, box->xmax);
    box->ymax = SM_MAX(by->ymax, box->ymax);
}

/* Extends `box` by `count` XY pairs that lie `stride` bytes apart. NaN is left out. */
void sm_box_add_points(sm_box *box, const uint8_t *points, size_t count, size_t stride);

/* Copies `count` XY pairs that lie back to back, and gives their box, in one pass. */
void sm_box_copy_points(sm_box *box, uint8_t *to, const uint8_t *points, size_t count);

void sm_box_add_points_portable(sm_box *box, const uint8_t *points, size_t count, size_t stride);

/* Rounds `count` boxes outward, into `pitch` floats for each side in turn. An empty box gives NaN, and so
 * does one that lies below every float, as ArcGIS's empty point at -DBL_MAX does. */
void sm_box_round_out(const sm_box *boxes, size_t count, float *sides, size_t pitch);
void sm_box_round_out_portable(const sm_box *boxes, size_t count, float *sides, size_t pitch);

/* The nearest float that is not below `value`. Branch-free: the direction of rounding is a coin toss. */
static inline float sm_float_above(double value)
{
    float near = (float)value;
    uint32_t bits = sm_load_u32(&near), step = 1 - 2 * (bits >> 31);
    bits += step & (0 - (uint32_t)((double)near < value));
    return sm_load_f32(&bits);
}

static inline float sm_float_below(double value)
{
    return -sm_float_above(-value);
}

#endif
