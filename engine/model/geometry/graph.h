/* Directed edges, and how they are split until they meet only at their ends. Their nodes lie on the grid of
 * whole numbers for snap.h, and anywhere for overlay.h. */
#ifndef SM_MODEL_GEOMETRY_GRAPH_H
#define SM_MODEL_GEOMETRY_GRAPH_H

#include "base/buffer.h"
#include "model/geometry/predicates.h"

#define SM_GRAPH_NONE UINT32_MAX

/* The nearest whole number, and the even one of two, as printf rounds. It is never -0. */
static inline double sm_grid_round(double value)
{
    return rint(value) + 0.0;
}

typedef struct {
    double x, y;
    uint32_t source;
} sm_grid_vertex;

static inline sm_xy sm_grid_xy(const sm_grid_vertex *vertex)
{
    return (sm_xy){ .x = vertex->x, .y = vertex->y };
}

typedef struct {
    sm_grid_vertex at;
    uint32_t first_out, degree, stacked_at; /* For the tracing of rings. */
} sm_graph_node;

typedef struct {
    uint32_t from, to;
    int32_t weight; /* The winding number on its left, less that on its right. An edge with 0 is unused. */
    uint32_t next_out, next, loop; /* For the tracing of rings. */
    bool is_flipped;
} sm_graph_edge;

#define SM_GRAPH_LEVELS 32

typedef struct {
    bool is_on_grid; /* At first it is. Off the grid, a crossing has SM_GRAPH_NONE as its `source`. */
    sm_buffer nodes, edges, slots, splits, split_edges;
    /* A binary tree of boxes, level by level, over chains of consecutive edges. */
    sm_buffer chains, boxes;
    size_t level_starts[SM_GRAPH_LEVELS + 1], levels;
} sm_graph;

static inline sm_graph_node *sm_graph_nodes(const sm_graph *graph)
{
    return (sm_graph_node *)(void *)graph->nodes.data;
}

static inline sm_graph_edge *sm_graph_edges(const sm_graph *graph)
{
    return (sm_graph_edge *)(void *)graph->edges.data;
}

static inline uint32_t sm_graph_edge_count(const sm_graph *graph)
{
    return (uint32_t)(graph->edges.size / sizeof(sm_graph_edge));
}

/* Twice the area of the triangle, positive if `c` is left of the line from `a` to `b`. The sign is exact for
 * halves of whole numbers: small products are not rounded, and large ones use Kahan's determinant. */
static inline double sm_grid_turn(const sm_grid_vertex *a, const sm_grid_vertex *b, const sm_grid_vertex *c)
{
    double bx = b->x - a->x, by = b->y - a->y, cx = c->x - a->x, cy = c->y - a->y;
    double left = bx * cy, right = by * cx;
    if (fabs(left) + fabs(right) < 0x1p50)
        return left - right;
    return fma(bx, cy, -right) + fma(-by, cx, right);
}

void sm_graph_begin(sm_graph *graph, sm_budget *budget);

/* The first vertex is not repeated, and neighbours differ. False if memory runs out. */
bool sm_graph_add_ring(sm_graph *graph, const sm_grid_vertex *ring, size_t count, int32_t weight);

/* For part of a ring. If no edge starts at `to`, no other edge may pass near it. */
bool sm_graph_add_edge(sm_graph *graph, sm_grid_vertex from, sm_grid_vertex to, int32_t weight);

uint32_t sm_graph_find_node(const sm_graph *graph, sm_xy at); /* Or SM_GRAPH_NONE. It must have some node. */

static inline sm_ray sm_graph_ray_from(const sm_graph *graph, const sm_graph_edge *edge)
{
    const sm_graph_node *nodes = sm_graph_nodes(graph);
    return sm_ray_from_edge(sm_grid_xy(&nodes[edge->from].at), sm_grid_xy(&nodes[edge->to].at));
}

/* Afterwards two edges either have the same ends, or meet at no more than one end. */
sm_status sm_graph_split_edges(sm_graph *graph, sm_error *error);

/* After the splitting: visits the edges in use that a ray meets. `rise` is 1 for an edge that runs upward,
 * and else -1. */
typedef void sm_graph_visitor(void *context, const sm_graph_edge *edge, int32_t rise);
void sm_graph_cast_ray(const sm_graph *graph, sm_ray ray, sm_graph_visitor *visit, void *context);

void sm_graph_free(sm_graph *graph);

#endif
