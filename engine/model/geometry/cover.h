/* How geometries lie relative to the area that the polygons in an index cover together, edges included. The
 * polygons may overlap. */
#ifndef SM_MODEL_GEOMETRY_COVER_H
#define SM_MODEL_GEOMETRY_COVER_H

#include "model/geometry/edge_index.h"

typedef enum {
    SM_COVER_NONE = 1,
    SM_COVER_ALL = 2,
    SM_COVER_SOME = SM_COVER_NONE | SM_COVER_ALL /* Or perhaps all, if it meets an edge. */
} sm_cover;

bool sm_covers_point(const sm_edge_index *area, sm_xy point);

/* `box` is that of `wkb`. An empty geometry is not covered. */
sm_cover sm_cover_of(const sm_edge_index *area, sm_span wkb, const sm_box *box);

/* Each of these appends the covered share of a single or multi geometry, or nothing. One that is wholly
 * covered keeps its bytes. */

void sm_clip_points(const sm_edge_index *area, sm_span wkb, sm_buffer *into);

/* The lines keep their order and direction, and new vertices interpolate Z and M. All must be finite. */
sm_status sm_clip_lines(const sm_edge_index *area, sm_span wkb, sm_buffer *into, sm_error *error);

#endif
