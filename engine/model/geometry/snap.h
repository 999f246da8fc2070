/* Rounds polygons to the grid of whole numbers so that they are valid, by snap rounding. The result covers
 * what the rings wind around, so overlapping parts are joined and a ring that crosses itself keeps all its
 * lobes. Parts that are thinner than a unit may go. Rings that are valid once rounded keep their vertices,
 * their order and their starts.
 *
 * Begin, add the rings of all of a geometry's polygons, finish, and read the result. */
#ifndef SM_MODEL_GEOMETRY_SNAP_H
#define SM_MODEL_GEOMETRY_SNAP_H

#include "model/geometry/graph.h"

/* No coordinate may be further than this from 0. */
#define SM_SNAP_LIMIT 0x1p50

typedef struct {
    uint32_t first, count; /* Of the snapper's vertices. The first is not repeated at the end. */
    bool is_hole;          /* Of the last shell before it. */
} sm_snap_ring;

/* For one thread at a time. Start it zeroed but for the first two, and reuse it to spare allocations. */
typedef struct {
    sm_budget *budget;
    /* Each ring runs as the one that it comes from did. Otherwise shells have a positive area, which is
     * counter-clockwise if y grows upward, and holes a negative one. */
    bool keeps_direction;

    /* The result, which lasts until the next begin. It has no rings if everything collapsed. A vertex's
     * `source` is the number of an added point that rounds to it, or else of an end of the edge that it lies
     * on. The points are numbered from 0 through all the rings. */
    const sm_grid_vertex *vertices;
    const sm_snap_ring *rings;
    size_t ring_count;

    uint32_t points_added;
    sm_buffer rounded, rounded_rings, out, out_rings, loops, stack;
    sm_graph graph;
} sm_snapper;

void sm_snapper_begin(sm_snapper *snapper);

/* Adds `count` XY pairs of doubles that lie `stride` bytes apart, each multiplied by `scale` and then rounded
 * by sm_grid_round. The ring may be open or closed, and may run either way. */
void sm_snapper_add_ring(sm_snapper *snapper, const uint8_t *points, size_t count, size_t stride,
                         double scale, bool is_hole);

sm_status sm_snapper_finish(sm_snapper *snapper, sm_error *error);
void sm_snapper_free(sm_snapper *snapper); /* It stays usable. */

#endif
