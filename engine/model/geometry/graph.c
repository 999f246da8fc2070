/* Hobby's snap rounding: the unit square around each vertex and each crossing is a hot pixel, and every edge
 * is bent through the centres of the hot pixels that it passes. That leaves no crossing. A crossing of edges
 * that are very long may be placed a unit off, so the result is checked, and the step repeated if need be. */
#include "model/geometry/graph.h"

#include <stdlib.h>

#define CHAIN_EDGES 8
#define MOST_ROUNDS 64

typedef struct {
    uint32_t key, first_edge, end_edge;
} chain;

typedef struct {
    uint32_t edge, node;
    double along;
} split;

typedef struct {
    sm_graph *graph;
    bool is_snapping; /* Otherwise crossings are found, and edges split only where a vertex is on them. */
    bool has_crossings;
} pair_search;

void sm_graph_begin(sm_graph *graph, sm_budget *budget)
{
    sm_buffer *buffers[] = { &graph->nodes,       &graph->edges,  &graph->slots, &graph->splits,
                             &graph->split_edges, &graph->chains, &graph->boxes };
    for (size_t i = 0; i < SM_COUNT(buffers); i++) {
        buffers[i]->budget = budget;
        buffers[i]->size = 0;
        buffers[i]->failed = false;
    }
}

void sm_graph_free(sm_graph *graph)
{
    sm_buffer *buffers[] = { &graph->nodes,       &graph->edges,  &graph->slots, &graph->splits,
                             &graph->split_edges, &graph->chains, &graph->boxes };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
}

/* ---- One node for each position ---- */

static uint32_t *find_slot(const sm_graph *graph, const sm_grid_vertex *at)
{
    uint32_t *slots = (uint32_t *)(void *)graph->slots.data;
    size_t mask = graph->slots.size / sizeof *slots - 1;
    uint64_t hash =
        ((uint64_t)(int64_t)at->x * 0x9E3779B97F4A7C15u + (uint64_t)(int64_t)at->y) * 0xD6E8FEB86659FD93u;
    for (size_t i = (size_t)(hash >> 32);; i++) {
        uint32_t *slot = &slots[i & mask];
        if (*slot == SM_GRAPH_NONE)
            return slot;
        const sm_grid_vertex *other = &sm_graph_nodes(graph)[*slot].at;
        if (other->x == at->x && other->y == at->y)
            return slot;
    }
}

static bool reserve_nodes(sm_graph *graph, size_t more)
{
    size_t count = graph->nodes.size / sizeof(sm_graph_node), size = 64;
    if (!sm_buffer_reserve(&graph->nodes, more * sizeof(sm_graph_node)))
        return false;
    if (graph->slots.size >= 2 * (count + more) * sizeof(uint32_t))
        return true;
    while (size < 2 * (count + more) * sizeof(uint32_t))
        size *= 2;
    graph->slots.size = 0;
    if (!sm_buffer_reserve(&graph->slots, size))
        return false;
    memset(graph->slots.data, 0xFF, graph->slots.size = size);
    for (uint32_t i = 0; i < count; i++)
        *find_slot(graph, &sm_graph_nodes(graph)[i].at) = i;
    return true;
}

/* Needs room from reserve_nodes. */
static uint32_t node_at(sm_graph *graph, const sm_grid_vertex *at)
{
    uint32_t *slot = find_slot(graph, at);
    if (*slot == SM_GRAPH_NONE) {
        *slot = (uint32_t)(graph->nodes.size / sizeof(sm_graph_node));
        sm_graph_node node = { .at = *at, .first_out = SM_GRAPH_NONE, .stacked_at = SM_GRAPH_NONE };
        sm_buffer_append(&graph->nodes, &node, sizeof node);
    }
    return *slot;
}

static void put_edge(sm_buffer *edges, uint32_t from, uint32_t to, int32_t weight)
{
    sm_graph_edge edge = {
        .from = from, .to = to, .weight = weight, .next = SM_GRAPH_NONE, .loop = SM_GRAPH_NONE
    };
    sm_buffer_append(edges, &edge, sizeof edge);
}

bool sm_graph_add_ring(sm_graph *graph, const sm_grid_vertex *ring, size_t count, int32_t weight)
{
    if (!reserve_nodes(graph, count) || !sm_buffer_reserve(&graph->edges, count * sizeof(sm_graph_edge)))
        return false;
    uint32_t first = node_at(graph, ring), from = first;
    for (size_t i = 1; i <= count; i++) {
        uint32_t to = i < count ? node_at(graph, &ring[i]) : first;
        put_edge(&graph->edges, from, to, weight);
        from = to;
    }
    return true;
}

/* ---- The tree of boxes ---- */

static inline sm_box edge_box(const sm_graph *graph, const sm_graph_edge *edge)
{
    const sm_grid_vertex *a = &sm_graph_nodes(graph)[edge->from].at, *b = &sm_graph_nodes(graph)[edge->to].at;
    return (sm_box){ SM_MIN(a->x, b->x), SM_MIN(a->y, b->y), SM_MAX(a->x, b->x), SM_MAX(a->y, b->y) };
}

static chain chain_at(const sm_graph *graph, size_t leaf)
{
    return ((const chain *)(const void *)graph->chains.data)[leaf];
}

/* A chain ends early with its ring, since the next ring may be far away. */
static uint32_t chain_end(const sm_graph *graph, uint32_t first)
{
    const sm_graph_edge *edges = sm_graph_edges(graph);
    uint32_t end = first + 1, last = SM_MIN(first + CHAIN_EDGES, sm_graph_edge_count(graph));
    while (end < last && edges[end].from == edges[end - 1].to)
        end++;
    return end;
}

static uint32_t spread_bits(double fraction)
{
    uint32_t bits = (uint32_t)(fraction * 65535);
    bits = (bits | bits << 8) & 0x00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

static int compare_chains(const void *a, const void *b)
{
    const chain *x = a, *y = b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    return (x->first_edge > y->first_edge) - (x->first_edge < y->first_edge);
}

/* Lists the chains along a Z curve, so that neighbours in the tree are near each other. */
static void list_chains(sm_graph *graph)
{
    const sm_graph_node *nodes = sm_graph_nodes(graph);
    sm_box all = SM_EMPTY_BOX;
    sm_box_add_points(&all, graph->nodes.data, graph->nodes.size / sizeof *nodes, sizeof *nodes);
    double side = SM_MAX(all.xmax - all.xmin, all.ymax - all.ymin) + 1;
    graph->chains.size = 0;
    for (uint32_t first = 0; first < sm_graph_edge_count(graph);) {
        const sm_grid_vertex *at = &nodes[sm_graph_edges(graph)[first].from].at;
        chain one = { .key = spread_bits((at->x - all.xmin) / side) | spread_bits((at->y - all.ymin) / side)
                                                                          << 1,
                      .first_edge = first,
                      .end_edge = chain_end(graph, first) };
        sm_buffer_append(&graph->chains, &one, sizeof one);
        first = one.end_edge;
    }
    if (!graph->chains.failed)
        qsort(graph->chains.data, graph->chains.size / sizeof(chain), sizeof(chain), compare_chains);
}

static bool build_tree(sm_graph *graph)
{
    list_chains(graph);
    size_t count = graph->chains.size / sizeof(chain), end = count;
    sm_box *boxes = (void *)sm_buffer_reserve(&graph->boxes, (2 * count + SM_GRAPH_LEVELS) * sizeof *boxes);
    if (!boxes || graph->chains.failed)
        return false;
    for (size_t i = 0; i < count; i++) {
        boxes[i] = SM_EMPTY_BOX;
        for (uint32_t edge = chain_at(graph, i).first_edge; edge < chain_at(graph, i).end_edge; edge++) {
            sm_box box = edge_box(graph, &sm_graph_edges(graph)[edge]);
            sm_box_extend(&boxes[i], &box);
        }
    }
    graph->level_starts[0] = 0;
    for (graph->levels = 1; count > 1; count = (count + 1) / 2) {
        size_t below = graph->level_starts[graph->levels - 1];
        graph->level_starts[graph->levels++] = end;
        for (size_t i = 0; i < count; i += 2) {
            boxes[end] = boxes[below + i];
            sm_box_extend(&boxes[end++], &boxes[below + SM_MIN(i + 1, count - 1)]);
        }
    }
    graph->level_starts[graph->levels] = end;
    return true;
}

/* NULL past the end of the level. */
static const sm_box *tree_box(const sm_graph *graph, size_t level, size_t index)
{
    index += graph->level_starts[level];
    return index < graph->level_starts[level + 1] ? (const sm_box *)(const void *)graph->boxes.data + index
                                                  : NULL;
}

/* ---- Splitting ---- */

static void add_split(sm_graph *graph, uint32_t edge, uint32_t node)
{
    const sm_graph_edge *cut = &sm_graph_edges(graph)[edge];
    const sm_grid_vertex *a = &sm_graph_nodes(graph)[cut->from].at, *at = &sm_graph_nodes(graph)[node].at;
    split one = { .edge = edge, .node = node, .along = fabs(at->x - a->x) + fabs(at->y - a->y) };
    if (node != cut->from && node != cut->to)
        sm_buffer_append(&graph->splits, &one, sizeof one);
}

/* Splits an edge that passes the node, or while snapping its pixel, which has only its lower left corner. */
static inline void try_node(const pair_search *search, uint32_t edge, const sm_box *box, uint32_t node)
{
    const sm_graph_node *nodes = sm_graph_nodes(search->graph);
    const sm_graph_edge *cut = &sm_graph_edges(search->graph)[edge];
    const sm_grid_vertex *a = &nodes[cut->from].at, *b = &nodes[cut->to].at, *at = &nodes[node].at;
    if (node == cut->from || node == cut->to || at->x < box->xmin || at->x > box->xmax || at->y < box->ymin ||
        at->y > box->ymax)
        return;
    double turn = fabs(sm_grid_turn(a, b, at));
    double reach = search->is_snapping ? (box->xmax - box->xmin + box->ymax - box->ymin) / 2 : 0;
    sm_grid_vertex corner = { .x = at->x - 0.5, .y = at->y - 0.5 };
    if (turn == 0 || turn < reach || (turn == reach && sm_grid_turn(a, b, &corner) == 0))
        add_split(search->graph, edge, node);
}

static void try_crossing(pair_search *search, uint32_t one, uint32_t other)
{
    sm_graph *graph = search->graph;
    const sm_graph_edge *e = &sm_graph_edges(graph)[one], *f = &sm_graph_edges(graph)[other];
    if (e->to == f->from || f->to == e->from)
        return;
    const sm_graph_node *nodes = sm_graph_nodes(graph);
    const sm_grid_vertex *a = &nodes[e->from].at, *b = &nodes[e->to].at;
    const sm_grid_vertex *c = &nodes[f->from].at, *d = &nodes[f->to].at;
    double before = sm_grid_turn(c, d, a), after = sm_grid_turn(c, d, b);
    if (before * after >= 0 || sm_grid_turn(a, b, c) * sm_grid_turn(a, b, d) >= 0)
        return;
    sm_grid_vertex at = { .x = a->x + floor(before * (b->x - a->x) / (before - after) + 0.5),
                          .y = a->y + floor(before * (b->y - a->y) / (before - after) + 0.5),
                          .source = fabs(before) < fabs(after) ? a->source : b->source };
    if (!reserve_nodes(graph, 1))
        return;
    uint32_t node = node_at(graph, &at);
    search->has_crossings = true;
    add_split(graph, one, node);
    add_split(graph, other, node);
}

static void search_chains(pair_search *search, size_t one, size_t other)
{
    const sm_graph *graph = search->graph;
    const sm_graph_edge *edges = sm_graph_edges(graph);
    uint32_t first = chain_at(graph, other).first_edge, end = chain_at(graph, other).end_edge;
    sm_box boxes[CHAIN_EDGES];
    for (uint32_t j = first; j < end; j++)
        boxes[j - first] = edge_box(graph, &edges[j]);
    for (uint32_t i = chain_at(graph, one).first_edge, last = chain_at(graph, one).end_edge; i < last; i++) {
        sm_box box = edge_box(graph, &edges[i]);
        if (!sm_box_intersects(&box, tree_box(graph, 0, other)))
            continue;
        for (uint32_t j = one == other ? i + 1 : first; j < end; j++) {
            if (!sm_box_intersects(&box, &boxes[j - first]))
                continue;
            /* Every node starts some edge, so the ends need no test. */
            try_node(search, i, &box, edges[j].from);
            try_node(search, j, &boxes[j - first], edges[i].from);
            if (!search->is_snapping)
                try_crossing(search, i, j);
        }
    }
}

/* Looks at every pair of edges under two boxes of one level. */
static void search_pairs(pair_search *search, size_t level, size_t one, size_t other)
{
    const sm_box *a = tree_box(search->graph, level, one), *b = tree_box(search->graph, level, other);
    if (!a || !b || !sm_box_intersects(a, b))
        return;
    if (!level) {
        search_chains(search, one, other);
        return;
    }
    for (size_t i = 2 * one; i < 2 * one + 2; i++)
        for (size_t j = SM_MAX(i, 2 * other); j < 2 * other + 2; j++)
            search_pairs(search, level - 1, i, j);
}

static int compare_splits(const void *a, const void *b)
{
    const split *x = a, *y = b;
    if (x->edge != y->edge)
        return x->edge < y->edge ? -1 : 1;
    if (x->along != y->along)
        return x->along < y->along ? -1 : 1;
    return (x->node > y->node) - (x->node < y->node);
}

static bool apply_splits(sm_graph *graph)
{
    split *next = (split *)(void *)graph->splits.data, *end = next + graph->splits.size / sizeof *next;
    qsort(next, (size_t)(end - next), sizeof *next, compare_splits);
    sm_buffer pieces = graph->split_edges;
    pieces.size = 0;
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++) {
        sm_graph_edge edge = sm_graph_edges(graph)[i];
        for (; next < end && next->edge == i; next++) {
            if (next->node != edge.from)
                put_edge(&pieces, edge.from, next->node, edge.weight);
            edge.from = next->node;
        }
        put_edge(&pieces, edge.from, edge.to, edge.weight);
    }
    graph->split_edges = graph->edges;
    graph->edges = pieces;
    graph->splits.size = 0;
    return !pieces.failed && build_tree(graph);
}

/* Bends the edges through all hot pixels. Each new node is searched for as an edge of no length. */
static bool snap(sm_graph *graph, size_t old_nodes)
{
    size_t edges_size = graph->edges.size;
    for (size_t node = old_nodes; node < graph->nodes.size / sizeof(sm_graph_node); node++)
        put_edge(&graph->edges, (uint32_t)node, (uint32_t)node, 0);
    if (graph->edges.failed || !build_tree(graph))
        return false;
    pair_search snapping = { .graph = graph, .is_snapping = true };
    search_pairs(&snapping, graph->levels - 1, 0, 0);
    graph->edges.size = edges_size;
    return true;
}

sm_status sm_graph_split_edges(sm_graph *graph, sm_error *error)
{
    if (!build_tree(graph))
        return sm_fail_memory(error);
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        size_t old_nodes = graph->nodes.size / sizeof(sm_graph_node);
        pair_search exact = { .graph = graph };
        search_pairs(&exact, graph->levels - 1, 0, 0);
        if (graph->nodes.failed || graph->slots.failed || (exact.has_crossings && !snap(graph, old_nodes)) ||
            graph->splits.failed || (graph->splits.size && !apply_splits(graph)))
            return sm_fail_memory(error);
        if (!exact.has_crossings)
            return SM_OK;
    }
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a polygon is too tangled to be rounded this finely");
}

/* ---- Rays ---- */

typedef struct {
    const sm_graph *graph;
    const sm_graph_edge *edge;
    sm_grid_vertex start;
    sm_graph_visitor *visit;
    void *context;
} ray_search;

static void cast(const ray_search *ray, size_t level, size_t index)
{
    const sm_graph *graph = ray->graph;
    const sm_box *box = tree_box(graph, level, index);
    if (!box || box->xmax < ray->start.x || box->ymin > ray->start.y || box->ymax <= ray->start.y)
        return;
    if (level) {
        cast(ray, level - 1, 2 * index);
        cast(ray, level - 1, 2 * index + 1);
        return;
    }
    for (uint32_t i = chain_at(graph, index).first_edge, end = chain_at(graph, index).end_edge; i < end;
         i++) {
        const sm_graph_edge *edge = &sm_graph_edges(graph)[i];
        const sm_grid_vertex *a = &sm_graph_nodes(graph)[edge->from].at;
        const sm_grid_vertex *b = &sm_graph_nodes(graph)[edge->to].at;
        if (edge == ray->edge || !edge->weight || (a->y > ray->start.y) == (b->y > ray->start.y))
            continue;
        int32_t rise = b->y > a->y ? 1 : -1;
        if (sm_grid_turn(a, b, &ray->start) * rise > 0)
            ray->visit(ray->context, edge, rise);
    }
}

void sm_graph_cast_ray(const sm_graph *graph, const sm_graph_edge *edge, sm_graph_visitor *visit,
                       void *context)
{
    const sm_grid_vertex *a = &sm_graph_nodes(graph)[edge->from].at, *b = &sm_graph_nodes(graph)[edge->to].at;
    ray_search ray = { .graph = graph,
                       .edge = edge,
                       .start = { .x = (a->x + b->x) / 2, .y = (a->y + b->y) / 2 },
                       .visit = visit,
                       .context = context };
    cast(&ray, graph->levels - 1, 0);
}
