/* Cuts polygons to the area that the polygons in an index cover together. Those may overlap. */
#ifndef SM_MODEL_GEOMETRY_OVERLAY_H
#define SM_MODEL_GEOMETRY_OVERLAY_H

#include "model/geometry/graph.h"
#include "model/geometry/validity.h"

/* Scratch memory that is reused from one polygon to the next, by one thread. */
typedef struct {
    sm_validator given, cut;
    sm_graph graph;
    sm_buffer contacts[2], stack, rings, loops;
    sm_buffer result; /* A polygon or a multipolygon in XY, wound as the given one is; or nothing. */
} sm_overlay;

sm_overlay sm_overlay_on(sm_budget *budget);
void sm_overlay_free(sm_overlay *overlay); /* It stays usable. A zeroed one may be freed. */

typedef enum {
    SM_OVERLAY_CUT,     /* What is left is in `result`, and is valid. */
    SM_OVERLAY_COVERED, /* It needs no cutting, and may be invalid. */
    SM_OVERLAY_INVALID
} sm_overlay_outcome;

/* `wkb` is a polygon or a multipolygon. SM_ERROR_DATA means a bad row. */
sm_status sm_overlay_cut(sm_overlay *overlay, const sm_edge_index *area, sm_span wkb,
                         sm_overlay_outcome *outcome, sm_error *error);

#endif
