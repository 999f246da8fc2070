/* Hobby's snap rounding: the unit square around each vertex and each crossing is a hot pixel, and every edge
 * is bent through the centres of the hot pixels that it passes. That leaves no crossing. A crossing of edges
 * that are very long may be placed a unit off, so the result is checked, and the step repeated if need be.
 *
 * Off the grid, a crossing is rounded only as every double is. That seldom makes a new one, so edges are
 * snapped to the nodes within rounding error only if crossings are still left after some rounds. */
#include "model/geometry/graph.h"

#include <stdlib.h>

#define CHAIN_EDGES 8
#define MOST_ROUNDS 64
#define UNSNAPPED_ROUNDS 2      /* Off the grid. */
#define SNAPPING_MARGIN 0x1p-50 /* Likewise: a share of the largest coordinate. */

typedef struct {
    uint32_t key, first_edge, end_edge;
} chain;

typedef struct {
    uint32_t edge, node;
    double along, across; /* They order the splits of one edge. */
} split;

typedef struct {
    sm_graph *graph;
    bool is_snapping; /* Otherwise edges are split only where a vertex is on them. */
    bool finds_crossings, has_crossings;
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
    graph->is_on_grid = true;
}

void sm_graph_free(sm_graph *graph)
{
    sm_buffer *buffers[] = { &graph->nodes,       &graph->edges,  &graph->slots, &graph->splits,
                             &graph->split_edges, &graph->chains, &graph->boxes };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
}

/* ---- One node for each position ---- */

static uint64_t folded_bits(double value)
{
    uint64_t bits;
    value += 0.0; /* -0 becomes 0. */
    memcpy(&bits, &value, sizeof bits);
    return bits ^ bits >> 32;
}

static uint32_t *find_slot(const sm_graph *graph, const sm_grid_vertex *at)
{
    uint32_t *slots = (uint32_t *)(void *)graph->slots.data;
    size_t mask = graph->slots.size / sizeof *slots - 1;
    uint64_t hash = (folded_bits(at->x) * 0x9E3779B97F4A7C15u + folded_bits(at->y)) * 0xD6E8FEB86659FD93u;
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

bool sm_graph_add_edge(sm_graph *graph, sm_grid_vertex from, sm_grid_vertex to, int32_t weight)
{
    if (!reserve_nodes(graph, 2))
        return false;
    uint32_t first = node_at(graph, &from);
    put_edge(&graph->edges, first, node_at(graph, &to), weight);
    return !graph->edges.failed;
}

uint32_t sm_graph_find_node(const sm_graph *graph, sm_xy at)
{
    return *find_slot(graph, &(sm_grid_vertex){ .x = at.x, .y = at.y });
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
    double side =
        SM_MAX(all.xmax - all.xmin, all.ymax - all.ymin); /* Every graph has an edge with a length. */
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
    if (!graph->is_on_grid) { /* Differences would be rounded, so the coordinates themselves are compared. */
        const sm_grid_vertex *b = &sm_graph_nodes(graph)[cut->to].at;
        double x = b->x > a->x ? at->x : -at->x, y = b->y > a->y ? at->y : -at->y;
        bool is_steep = fabs(b->y - a->y) > fabs(b->x - a->x);
        one.along = is_steep ? y : x;
        one.across = is_steep ? x : y;
    }
    if (node != cut->from && node != cut->to)
        sm_buffer_append(&graph->splits, &one, sizeof one);
}

/* A pixel has only its lower left corner. */
static bool passes_on_grid(const pair_search *search, const sm_grid_vertex *a, const sm_grid_vertex *b,
                           const sm_box *box, const sm_grid_vertex *at)
{
    double turn = fabs(sm_grid_turn(a, b, at));
    double reach = search->is_snapping ? (box->xmax - box->xmin + box->ymax - box->ymin) / 2 : 0;
    sm_grid_vertex corner = { .x = at->x - 0.5, .y = at->y - 0.5 };
    return turn == 0 || turn < reach || (turn == reach && sm_grid_turn(a, b, &corner) == 0);
}

static bool passes_off_grid(const pair_search *search, sm_xy a, sm_xy b, const sm_box *box, sm_xy at)
{
    return search->is_snapping ? sm_line_passes_near(a, b, at, SNAPPING_MARGIN * sm_largest_coordinate(box))
                               : sm_turn(a, b, at) == 0;
}

/* Splits an edge that passes the node, or while snapping its pixel. */
static inline void try_node(const pair_search *search, uint32_t edge, const sm_box *box, uint32_t node)
{
    const sm_graph_node *nodes = sm_graph_nodes(search->graph);
    const sm_graph_edge *cut = &sm_graph_edges(search->graph)[edge];
    const sm_grid_vertex *a = &nodes[cut->from].at, *b = &nodes[cut->to].at, *at = &nodes[node].at;
    if (node == cut->from || node == cut->to || at->x < box->xmin || at->x > box->xmax || at->y < box->ymin ||
        at->y > box->ymax)
        return;
    if (search->graph->is_on_grid
            ? passes_on_grid(search, a, b, box, at)
            : passes_off_grid(search, sm_grid_xy(a), sm_grid_xy(b), box, sm_grid_xy(at)))
        add_split(search->graph, edge, node);
}

static bool cross_on_grid(const sm_grid_vertex *a, const sm_grid_vertex *b, const sm_grid_vertex *c,
                          const sm_grid_vertex *d, sm_grid_vertex *at)
{
    double before = sm_grid_turn(c, d, a), after = sm_grid_turn(c, d, b);
    if (before * after >= 0 || sm_grid_turn(a, b, c) * sm_grid_turn(a, b, d) >= 0)
        return false;
    *at = (sm_grid_vertex){ .x = a->x + floor(before * (b->x - a->x) / (before - after) + 0.5),
                            .y = a->y + floor(before * (b->y - a->y) / (before - after) + 0.5),
                            .source = fabs(before) < fabs(after) ? a->source : b->source };
    return true;
}

static bool cross_off_grid(sm_xy a, sm_xy b, sm_xy c, sm_xy d, sm_grid_vertex *at)
{
    if (sm_turn(c, d, a) * sm_turn(c, d, b) >= 0 || sm_turn(a, b, c) * sm_turn(a, b, d) >= 0)
        return false;
    sm_xy crossing = sm_edges_crossing(a, b, c, d);
    *at = (sm_grid_vertex){ .x = crossing.x, .y = crossing.y, .source = SM_GRAPH_NONE };
    return true;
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
    sm_grid_vertex at;
    bool do_cross = graph->is_on_grid
                        ? cross_on_grid(a, b, c, d, &at)
                        : cross_off_grid(sm_grid_xy(a), sm_grid_xy(b), sm_grid_xy(c), sm_grid_xy(d), &at);
    if (!do_cross || !reserve_nodes(graph, 1))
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
            if (search->finds_crossings)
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
    if (x->across != y->across)
        return x->across < y->across ? -1 : 1;
    return (x->node > y->node) - (x->node < y->node);
}

/* Off the grid, the nodes near an edge may zigzag. Following them all could make new crossings for ever, so
 * only those that lead on toward its end are kept. They are taken from the lower end, so that an edge and its
 * reverse bend alike. `first` and `last` are the edge's splits. */
static void drop_zigzags(const sm_graph *graph, split *first, split *last)
{
    const sm_graph_edge *edge = &sm_graph_edges(graph)[first->edge];
    sm_ray rest = sm_graph_ray_from(graph, edge);
    bool runs_up = sm_xy_equal(rest.start, sm_grid_xy(&sm_graph_nodes(graph)[edge->from].at));
    for (ptrdiff_t i = 0; i <= last - first; i++) {
        split *one = runs_up ? first + i : last - i;
        sm_xy at = sm_grid_xy(&sm_graph_nodes(graph)[one->node].at);
        if (sm_xy_equal(at, sm_xy_clamp(at, sm_edge_box(rest.start, rest.toward))))
            rest.start = at;
        else
            one->node = SM_GRAPH_NONE;
    }
}

static bool apply_splits(sm_graph *graph)
{
    split *next = (split *)(void *)graph->splits.data, *end = next + graph->splits.size / sizeof *next;
    qsort(next, (size_t)(end - next), sizeof *next, compare_splits);
    for (split *first = next, *last = next; !graph->is_on_grid && last < end; last++) {
        if (last + 1 == end || last[1].edge != first->edge) {
            drop_zigzags(graph, first, last);
            first = last + 1;
        }
    }
    sm_buffer pieces = graph->split_edges;
    pieces.size = 0;
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++) {
        sm_graph_edge edge = sm_graph_edges(graph)[i];
        for (; next < end && next->edge == i; next++) {
            if (next->node == edge.from || next->node == SM_GRAPH_NONE)
                continue;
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
        /* Off the grid, edges that overlap first get the same ends, so that a third crosses both at one
         * point. */
        pair_search exact = { .graph = graph, .finds_crossings = graph->is_on_grid || round > 0 };
        search_pairs(&exact, graph->levels - 1, 0, 0);
        bool must_snap = exact.has_crossings && (graph->is_on_grid || round > UNSNAPPED_ROUNDS);
        if (graph->nodes.failed || graph->slots.failed || (must_snap && !snap(graph, old_nodes)) ||
            graph->splits.failed || (graph->splits.size && !apply_splits(graph)))
            return sm_fail_memory(error);
        if (exact.finds_crossings && !exact.has_crossings)
            return SM_OK;
    }
    if (!graph->is_on_grid)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the polygon is too tangled to be cut");
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a polygon is too tangled to be rounded this finely");
}

/* ---- Rays ---- */

typedef struct {
    const sm_graph *graph;
    sm_ray ray;
    sm_graph_visitor *visit;
    void *context;
} ray_search;

static void cast(const ray_search *search, size_t level, size_t index)
{
    const sm_graph *graph = search->graph;
    const sm_box *box = tree_box(graph, level, index);
    sm_xy start = search->ray.start;
    if (!box || box->xmax < start.x || box->ymin > start.y || box->ymax <= start.y)
        return;
    if (level) {
        cast(search, level - 1, 2 * index);
        cast(search, level - 1, 2 * index + 1);
        return;
    }
    const sm_graph_node *nodes = sm_graph_nodes(graph);
    for (uint32_t i = chain_at(graph, index).first_edge, end = chain_at(graph, index).end_edge; i < end;
         i++) {
        const sm_graph_edge *edge = &sm_graph_edges(graph)[i];
        int32_t rise =
            sm_ray_winding(search->ray, sm_grid_xy(&nodes[edge->from].at), sm_grid_xy(&nodes[edge->to].at));
        if (rise && edge->weight)
            search->visit(search->context, edge, rise);
    }
}

void sm_graph_cast_ray(const sm_graph *graph, sm_ray ray, sm_graph_visitor *visit, void *context)
{
    ray_search search = { .graph = graph, .ray = ray, .visit = visit, .context = context };
    cast(&search, graph->levels - 1, 0);
}
