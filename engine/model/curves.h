/* Circular arcs, Bezier curves and ellipses as lines, for every format that has them. A curve gets the same
 * vertices in either direction, so neighbours that share one leave no gap. */
#ifndef SM_MODEL_CURVES_H
#define SM_MODEL_CURVES_H

#include "model/batch.h"
#include "model/geometry/predicates.h"

/* Follows one geometry while it is read. */
struct sm_curves {
    double tolerance;     /* How far a chord may lie from its curve. 0 sets no limit but the angle. */
    bool is_straightened; /* A type of curve or surface became its plain kind. */
    bool has_arcs;
    bool only_estimates; /* sm_curves_replace_arc leaves the arc as it is, and adds to `vertices` about what
                            it needs. */
    size_t vertices;     /* Those that were added. */
};

/* Whether a kind of WKB may hold arcs. */
static inline bool sm_kind_is_curved(uint32_t kind)
{
    return kind >= SM_WKB_CIRCULAR_STRING && kind <= SM_WKB_MULTISURFACE;
}

/* The part of a geometry's box that any program's bounds of its arcs must hold. Each rounds in its own way.
 */
static inline sm_box sm_curves_inner_box(sm_box box)
{
    double margin = sm_box_is_empty(&box) ? 0 : 1e-6 * (box.xmax - box.xmin + box.ymax - box.ymin);
    return (sm_box){ box.xmin + margin, box.ymin + margin, box.xmax - margin, box.ymax - margin };
}

/* --arc-tolerance, or else the default for this CRS. */
double sm_curves_tolerance(const sm_options *options, const sm_crs *crs);

/* About the most vertices that one curve needs, in a box whose diagonal is `size`. */
size_t sm_curves_most_vertices(double size, double tolerance);

/* For a row of this batch. */
sm_curves sm_curves_begin(sm_batch *batch);

/* Counts the geometry's repair, if it had one. */
static inline void sm_curves_count(const sm_curves *curves, sm_counts *counts)
{
    counts->repairs[SM_REPAIR_ARC_MADE_LINE] += curves->has_arcs;
    counts->repairs[SM_REPAIR_STRAIGHTENED] += curves->is_straightened && !curves->has_arcs;
}

/* It starts as a vertex of WKB does. */
typedef struct {
    sm_xy xy;
    double extras[2]; /* Z and M, or just the one that the geometry has. */
} sm_curve_vertex;

typedef enum {
    SM_CURVE_THROUGH, /* A circular arc through `points[0]`. If the ends meet, that lies opposite them. */
    SM_CURVE_AROUND,  /* A circular arc around `points[0]`. */
    SM_CURVE_BEZIER,  /* A cubic, with `points` as its inner control points. */
    SM_CURVE_ELLIPSE  /* An elliptic arc around `points[0]`. */
} sm_curve_kind;

typedef struct {
    sm_curve_kind kind;
    sm_curve_vertex from, to;
    sm_xy points[2];
    bool is_clockwise; /* Where the points leave that open. */

    /* Of an ellipse. The rotation is that of its major axis, in radians counter-clockwise from x. */
    double rotation, semi_major, semi_minor;
} sm_curve;

/* Appends the vertices between the curve's ends, of `stride` bytes each. SM_ERROR_DATA means a bad row. */
sm_status sm_curves_append(sm_curves *curves, sm_curve curve, size_t stride, sm_buffer *into,
                           sm_error *error);

/* Replaces the last three vertices in `wkb` by a line along the circular arc through them. */
sm_status sm_curves_replace_arc(sm_curves *curves, size_t stride, sm_buffer *wkb, sm_error *error);

#define SM_ARC_LACKS_VERTEX "a CircularString needs an odd number of vertices, and at least three"

#endif
