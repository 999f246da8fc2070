/* A shape is points, lines or rings in the plane: runs of vertices, back to back and aligned for doubles. */
#ifndef SM_PMTILES_SHAPE_H
#define SM_PMTILES_SHAPE_H

#include "model/geometry/predicates.h"
#include "pmtiles/layout.h"

/* A run is never empty, and a ring does not repeat its first vertex. */
typedef struct {
    uint32_t count, is_hole;
    sm_xy vertices[];
} sm_tile_run;

/* Splits the first run off a shape. NULL at its end. */
static inline const sm_tile_run *sm_tile_run_next(sm_span *shape)
{
    if (!shape->size)
        return NULL;
    const sm_tile_run *run = (const void *)shape->data;
    size_t size = sizeof *run + run->count * sizeof(sm_xy);
    *shape = (sm_span){ shape->data + size, shape->size - size };
    return run;
}

/* An empty run with room for `most` vertices, or NULL. It counts as appended once it is ended. */
sm_tile_run *sm_tile_run_begin(sm_buffer *shape, size_t most, bool is_hole);

/* Drops a run that has too few vertices for its kind. */
void sm_tile_run_end(sm_buffer *shape, const sm_tile_run *run, sm_mvt_kind kind);

sm_box sm_tile_shape_box(sm_span shape);

/* Twice the area, with a sign for the direction. */
double sm_tile_ring_area(const sm_tile_run *ring);

/* Returns the part of a shape, whose box is `box`, that lies in `window`. That is the shape itself, or is in
 * `into`. Rings may gain edges that run back and forth along the window, which snap rounding cancels. */
sm_span sm_tile_shape_clip(sm_span shape, sm_mvt_kind kind, const sm_box *box, const sm_box *window,
                           sm_buffer *into, sm_buffer *scratch);

#endif
