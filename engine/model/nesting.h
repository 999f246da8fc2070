/* Which of a polygon's rings are shells, and whose holes the others are. Files do not reliably say. */
#ifndef SM_MODEL_NESTING_H
#define SM_MODEL_NESTING_H

#include "model/ring.h"

/* The points that a polygon's rings index: little-endian doubles, which need no alignment. */
typedef struct {
    const uint8_t *xy, *z; /* `z` may be NULL. */
    uint32_t count;
} sm_ring_points;

/* Scratch that is reused from one polygon to the next. */
typedef struct {
    sm_buffer order, tree, chains;
} sm_nesting;

/* Takes rings with `first`, `count` and `is_open` set, and fills in the rest. Gives SM_ERROR_DATA for
 * rings so tangled that the work would grow with the square of their number. */
sm_status sm_nest_rings(sm_nesting *scratch, const sm_ring_points *points, sm_ring *rings, uint32_t count,
                        sm_error *error);

/* Readies zeroed scratch, or frees the buffers of used scratch that have grown past `keep` bytes. */
void sm_nesting_reset(sm_nesting *scratch, sm_budget *budget, size_t keep);

#endif
