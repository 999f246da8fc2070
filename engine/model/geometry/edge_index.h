/* Finds the edges of polygons that lie near a box. Neighbouring edges are grouped into chains, and the
 * chains' boxes into a packed tree. The coordinates stay in the WKB, which must outlive the index. */
#ifndef SM_MODEL_GEOMETRY_EDGE_INDEX_H
#define SM_MODEL_GEOMETRY_EDGE_INDEX_H

#include "model/geometry/predicates.h"
#include "model/wkb.h"

#define SM_EDGE_INDEX_LEVELS 12

/* Vertices are numbered through all the rings, and an edge has the number of the vertex that it starts at. */
typedef struct {
    uint32_t first, edges;
    uint32_t shell;    /* The number of its polygon's shell, which may be this ring. */
    int32_t direction; /* 1 if its polygon lies to its left, and else -1. */
} sm_indexed_ring;

typedef struct {
    sm_box box;
    uint32_t first, edges, ring;
    uint32_t order; /* Its position along a curve that fills the plane. */
} sm_edge_chain;

typedef struct {
    const uint8_t *wkb;
    sm_buffer offsets; /* A uint32_t for each vertex: where it is in `wkb`. */
    sm_buffer rings, chains, boxes;
    size_t ring_count, levels;
    size_t starts[SM_EDGE_INDEX_LEVELS],
        counts[SM_EDGE_INDEX_LEVELS]; /* Of `boxes`. Level 0 is the chains. */
    sm_box bounds;
    bool has_broken_ring; /* One was open, had under three edges, or was left out as it is not finite. */
} sm_edge_index;

sm_edge_index sm_edge_index_on(sm_budget *budget);
void sm_edge_index_free(sm_edge_index *index); /* It stays usable. A zeroed one may be freed. */

/* Indexes the rings in `wkb`, which may be several geometries back to back, in place of any before. Repeats
 * of a vertex are left out. So is each vertex for which `is_kept`, unless that is NULL, has a 0 at the
 * vertex's offset divided by its size. */
sm_status sm_edge_index_build(sm_edge_index *index, sm_span wkb, const uint8_t *is_kept, sm_error *error);

static inline uint32_t sm_edge_index_offset(const sm_edge_index *index, size_t vertex)
{
    return sm_load_u32(index->offsets.data + sizeof(uint32_t) * vertex);
}

static inline sm_xy sm_edge_index_vertex(const sm_edge_index *index, size_t vertex)
{
    return sm_xy_at(index->wkb + sm_edge_index_offset(index, vertex));
}

static inline const sm_indexed_ring *sm_edge_index_ring(const sm_edge_index *index, size_t ring)
{
    return (const sm_indexed_ring *)(const void *)index->rings.data + ring;
}

static inline const sm_edge_chain *sm_edge_index_chain(const sm_edge_index *index, size_t chain)
{
    return (const sm_edge_chain *)(const void *)index->chains.data + chain;
}

/* An iterator over the chains whose boxes meet a box. Any number may run at once. */
typedef struct {
    const sm_edge_index *index;
    sm_box box;
    size_t level, node;
} sm_chain_search;

static inline sm_chain_search sm_edge_index_search(const sm_edge_index *index, sm_box box)
{
    return (sm_chain_search){ .index = index, .box = box, .level = index->levels - 1 };
}

/* The chains that a ray from `point` towards growing x may meet. */
static inline sm_chain_search sm_edge_index_cast_ray(const sm_edge_index *index, sm_xy point)
{
    return sm_edge_index_search(index, sm_edge_box(point, (sm_xy){ .x = INFINITY, .y = point.y }));
}

const sm_edge_chain *sm_chain_search_next(sm_chain_search *search); /* NULL after the last. */

/* The sum of sm_edge_winding over a chain's edges. */
int sm_chain_winding(const sm_edge_index *index, const sm_edge_chain *chain, sm_xy point, bool *is_on);

#endif
