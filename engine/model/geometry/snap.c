/* Once the graph's edges meet only at their ends, those with the inside on just one side are kept, and are
 * traced into rings. */
#include "model/geometry/snap.h"

#define FEW_VERTICES 24 /* Up to here, testing every pair of edges is quicker than building a graph. */

typedef struct {
    uint32_t first, count;
    int32_t weight;
} rounded_ring;

/* A traced ring. From a shell, `next_hole` leads through its holes. */
typedef struct {
    uint32_t first_edge, next_hole;
    double area;
    bool is_hole, holds_ray_start;
} loop;

void sm_snapper_begin(sm_snapper *snapper)
{
    sm_buffer *buffers[] = { &snapper->rounded,   &snapper->rounded_rings, &snapper->out,
                             &snapper->out_rings, &snapper->loops,         &snapper->stack };
    for (size_t i = 0; i < SM_COUNT(buffers); i++) {
        buffers[i]->budget = snapper->budget;
        buffers[i]->size = 0;
        buffers[i]->failed = false;
    }
    snapper->points_added = 0;
    snapper->ring_count = 0;
}

void sm_snapper_free(sm_snapper *snapper)
{
    sm_buffer *buffers[] = { &snapper->rounded,   &snapper->rounded_rings, &snapper->out,
                             &snapper->out_rings, &snapper->loops,         &snapper->stack };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    sm_graph_free(&snapper->graph);
}

static bool is_same(const sm_grid_vertex *a, const sm_grid_vertex *b)
{
    return a->x == b->x && a->y == b->y;
}

void sm_snapper_add_ring(sm_snapper *snapper, const uint8_t *points, size_t count, size_t stride,
                         double scale, bool is_hole)
{
    uint32_t source = snapper->points_added, kept = 0;
    snapper->points_added += (uint32_t)count;
    sm_grid_vertex *ring = (void *)sm_buffer_reserve(&snapper->rounded, count * sizeof *ring);
    if (!ring || count < 3)
        return;
    /* The direction is taken before the rounding, which may turn a thin ring over. */
    double x0 = sm_load_f64(points), y0 = sm_load_f64(points + 8), last_x = 0, last_y = 0, area = 0;
    for (size_t i = 0; i < count; i++, points += stride) {
        double x = sm_load_f64(points), y = sm_load_f64(points + 8);
        area += last_x * (y - y0) - last_y * (x - x0);
        last_x = x - x0;
        last_y = y - y0;
        ring[kept] = (sm_grid_vertex){ .x = sm_grid_round(x * scale),
                                       .y = sm_grid_round(y * scale),
                                       .source = source++ };
        assert(fabs(ring[kept].x) <= SM_SNAP_LIMIT && fabs(ring[kept].y) <= SM_SNAP_LIMIT);
        kept += !kept || !is_same(&ring[kept], &ring[kept - 1]);
    }
    kept -= is_same(&ring[kept - 1], ring);
    if (kept < 3)
        return;
    rounded_ring added = { .first = (uint32_t)(snapper->rounded.size / sizeof *ring),
                           .count = kept,
                           .weight = (area < 0) == is_hole ? 1 : -1 };
    snapper->rounded.size += kept * sizeof *ring;
    sm_buffer_append(&snapper->rounded_rings, &added, sizeof added);
}

/* ---- One small ring, as most polygons are ---- */

static bool may_meet(const sm_grid_vertex *a, const sm_grid_vertex *b, const sm_grid_vertex *c,
                     const sm_grid_vertex *d)
{
    return SM_MAX(a->x, b->x) >= SM_MIN(c->x, d->x) && SM_MIN(a->x, b->x) <= SM_MAX(c->x, d->x) &&
           SM_MAX(a->y, b->y) >= SM_MIN(c->y, d->y) && SM_MIN(a->y, b->y) <= SM_MAX(c->y, d->y) &&
           sm_grid_turn(a, b, c) * sm_grid_turn(a, b, d) <= 0 &&
           sm_grid_turn(c, d, a) * sm_grid_turn(c, d, b) <= 0;
}

static bool is_lower(const sm_grid_vertex *a, const sm_grid_vertex *b)
{
    return a->y < b->y || (a->y == b->y && a->x < b->x);
}

/* Has the sign of the ring's area, and is 0 if the ring meets itself. */
static double simple_ring_turn(const sm_grid_vertex *ring, size_t count)
{
    size_t lowest = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        lowest = is_lower(&ring[i + 1], &ring[lowest]) ? i + 1 : lowest;
        for (size_t j = i + 2; j < count - !i; j++)
            if (may_meet(&ring[i], &ring[i + 1], &ring[j], &ring[j + 1 < count ? j + 1 : 0]))
                return 0;
    }
    return sm_grid_turn(&ring[(lowest + count - 1) % count], &ring[lowest], &ring[(lowest + 1) % count]);
}

static void reverse_after_first(sm_grid_vertex *ring, size_t count)
{
    for (size_t i = 1, j = count - 1; i < j; i++, j--) {
        sm_grid_vertex held = ring[i];
        ring[i] = ring[j];
        ring[j] = held;
    }
}

/* ---- The outline ---- */

static sm_graph_edge *find_edge(const sm_graph *graph, uint32_t from, uint32_t to)
{
    sm_graph_edge *edges = sm_graph_edges(graph);
    for (uint32_t i = sm_graph_nodes(graph)[from].first_out; i != SM_GRAPH_NONE; i = edges[i].next_out)
        if (edges[i].to == to)
            return &edges[i];
    return NULL;
}

static void link_edge(const sm_graph *graph, uint32_t index)
{
    sm_graph_edge *edge = &sm_graph_edges(graph)[index];
    edge->next_out = sm_graph_nodes(graph)[edge->from].first_out;
    sm_graph_nodes(graph)[edge->from].first_out = index;
}

/* The first of the edges between two nodes takes the weight of all. */
static void merge_edges(const sm_graph *graph)
{
    sm_graph_edge *edges = sm_graph_edges(graph);
    sm_graph_node *nodes = sm_graph_nodes(graph);
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++) {
        sm_graph_edge *edge = &edges[i], *same = find_edge(graph, edge->from, edge->to);
        sm_graph_edge *opposite = find_edge(graph, edge->to, edge->from);
        if (same)
            same->weight += edge->weight;
        else if (opposite)
            opposite->weight -= edge->weight;
        else
            link_edge(graph, i);
        edge->weight = same || opposite ? 0 : edge->weight;
    }
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++) {
        nodes[edges[i].from].first_out = SM_GRAPH_NONE;
        nodes[edges[i].from].degree += edges[i].weight != 0;
        nodes[edges[i].to].degree += edges[i].weight != 0;
    }
}

static void add_winding(void *winding, const sm_graph_edge *edge, int32_t rise)
{
    *(int32_t *)winding += rise * edge->weight;
}

static int32_t winding_on_left(const sm_graph *graph, const sm_graph_edge *edge)
{
    int32_t winding = 0;
    sm_graph_cast_ray(graph, edge, add_winding, &winding);
    const sm_grid_vertex *a = &sm_graph_nodes(graph)[edge->from].at, *b = &sm_graph_nodes(graph)[edge->to].at;
    bool ray_starts_on_right = a->y < b->y || (a->y == b->y && a->x > b->x);
    return ray_starts_on_right ? winding + edge->weight : winding;
}

/* Links the edges of the outline to their nodes, with the inside on their left, and gives each itself as its
 * `next`. */
static void find_outline(const sm_graph *graph)
{
    uint32_t last_node = SM_GRAPH_NONE;
    int32_t left = 0;
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++) {
        sm_graph_edge *edge = &sm_graph_edges(graph)[i];
        if (!edge->weight)
            continue;
        /* The winding number changes only where a third edge joins. */
        if (edge->from != last_node || sm_graph_nodes(graph)[last_node].degree != 2)
            left = winding_on_left(graph, edge);
        last_node = edge->to;
        if (left && left != edge->weight)
            continue;
        if (!left) {
            edge->to = edge->from;
            edge->from = last_node;
            edge->weight = -edge->weight;
            edge->is_flipped = true;
        }
        edge->next = i;
        link_edge(graph, i);
    }
}

/* ---- Rings ---- */

/* The sharpest turn to the left, which keeps to one piece of the inside. */
static uint32_t edge_after(const sm_graph *graph, const sm_graph_edge *edge)
{
    const sm_graph_edge *edges = sm_graph_edges(graph);
    const sm_graph_node *nodes = sm_graph_nodes(graph);
    const sm_grid_vertex *back = &nodes[edge->from].at, *here = &nodes[edge->to].at;
    uint32_t best = nodes[edge->to].first_out;
    assert(best != SM_GRAPH_NONE);
    for (uint32_t i = edges[best].next_out; i != SM_GRAPH_NONE; i = edges[i].next_out) {
        const sm_grid_vertex *one = &nodes[edges[i].to].at, *other = &nodes[edges[best].to].at;
        bool is_left = sm_grid_turn(back, here, one) > 0, best_is_left = sm_grid_turn(back, here, other) > 0;
        if (is_left != best_is_left ? is_left : sm_grid_turn(here, other, one) > 0)
            best = i;
    }
    return best;
}

/* Walks round one border of a piece of the inside. Each return to a node closes a ring, so that no ring
 * touches itself. */
static void trace(const sm_graph *graph, uint32_t first, uint32_t *stack)
{
    sm_graph_edge *edges = sm_graph_edges(graph);
    sm_graph_node *nodes = sm_graph_nodes(graph);
    uint32_t height = 0, index = first;
    do {
        nodes[edges[index].from].stacked_at = height;
        stack[height++] = index;
        uint32_t start = nodes[edges[index].to].stacked_at;
        if (start != SM_GRAPH_NONE) {
            for (uint32_t i = start; i < height; i++) {
                edges[stack[i]].next = stack[i + 1 < height ? i + 1 : start];
                nodes[edges[stack[i]].from].stacked_at = SM_GRAPH_NONE;
            }
            height = start;
        }
        index = edge_after(graph, &edges[index]);
    } while (index != first);
}

static void add_loop(sm_snapper *snapper, uint32_t first)
{
    sm_graph_edge *edges = sm_graph_edges(&snapper->graph), *lowest = &edges[first], *edge = lowest;
    const sm_graph_node *nodes = sm_graph_nodes(&snapper->graph);
    loop added = { .first_edge = first, .next_hole = SM_GRAPH_NONE };
    do {
        edge->loop = (uint32_t)(snapper->loops.size / sizeof added);
        added.area += sm_grid_turn(&nodes[edges[first].from].at, &nodes[edge->from].at, &nodes[edge->to].at);
        lowest = is_lower(&nodes[edge->to].at, &nodes[lowest->to].at) ? edge : lowest;
        edge = &edges[edge->next];
    } while (edge != &edges[first]);
    added.is_hole =
        sm_grid_turn(&nodes[lowest->from].at, &nodes[lowest->to].at, &nodes[edges[lowest->next].to].at) < 0;
    sm_buffer_append(&snapper->loops, &added, sizeof added);
}

typedef struct {
    loop *loops, *smallest;
} shell_search;

static void cross_loop(void *context, const sm_graph_edge *edge, int32_t rise)
{
    (void)rise;
    if (edge->loop != SM_GRAPH_NONE)
        ((shell_search *)context)->loops[edge->loop].holds_ray_start ^= true;
}

static void pick_shell(void *context, const sm_graph_edge *edge, int32_t rise)
{
    (void)rise;
    shell_search *search = context;
    if (edge->loop == SM_GRAPH_NONE)
        return;
    loop *one = &search->loops[edge->loop];
    if (one->holds_ray_start && !one->is_hole && (!search->smallest || one->area < search->smallest->area))
        search->smallest = one;
    one->holds_ray_start = false;
}

/* A hole belongs to the smallest shell around it. */
static void assign_holes(const sm_graph *graph, loop *loops, size_t count)
{
    for (size_t i = count; i--;) {
        if (!loops[i].is_hole)
            continue;
        shell_search search = { .loops = loops };
        const sm_graph_edge *edge = &sm_graph_edges(graph)[loops[i].first_edge];
        sm_graph_cast_ray(graph, edge, cross_loop, &search);
        sm_graph_cast_ray(graph, edge, pick_shell, &search);
        assert(search.smallest);
        loops[i].next_hole = search.smallest->next_hole;
        search.smallest->next_hole = (uint32_t)i;
    }
}

/* There is room in `out` for every edge. */
static void put_loop(sm_snapper *snapper, const loop *one)
{
    const sm_graph_edge *edges = sm_graph_edges(&snapper->graph), *first = &edges[one->first_edge];
    sm_grid_vertex *vertices = (void *)(snapper->out.data + snapper->out.size);
    sm_snap_ring ring = { .first = (uint32_t)(snapper->out.size / sizeof *vertices),
                          .is_hole = one->is_hole };
    const sm_graph_edge *edge = first;
    do {
        vertices[ring.count++] =
            sm_graph_nodes(&snapper->graph)[first->is_flipped ? edge->to : edge->from].at;
        edge = &edges[edge->next];
    } while (edge != first);
    if (first->is_flipped && snapper->keeps_direction)
        reverse_after_first(vertices, ring.count);
    snapper->out.size += ring.count * sizeof *vertices;
    sm_buffer_append(&snapper->out_rings, &ring, sizeof ring);
}

static sm_status rebuild(sm_snapper *snapper, sm_error *error)
{
    sm_graph *graph = &snapper->graph;
    const rounded_ring *rings = (const void *)snapper->rounded_rings.data;
    const sm_grid_vertex *rounded = (const void *)snapper->rounded.data;
    sm_graph_begin(graph, snapper->budget);
    for (size_t i = 0; i < snapper->rounded_rings.size / sizeof *rings; i++)
        if (!sm_graph_add_ring(graph, rounded + rings[i].first, rings[i].count, rings[i].weight))
            return sm_fail_memory(error);
    SM_TRY(sm_graph_split_edges(graph, error));
    merge_edges(graph);
    find_outline(graph);

    const sm_graph_edge *edges = sm_graph_edges(graph);
    size_t edge_count = sm_graph_edge_count(graph);
    uint32_t *stack = (void *)sm_buffer_reserve(&snapper->stack, edge_count * sizeof *stack);
    if (!stack || !sm_buffer_reserve(&snapper->out, edge_count * sizeof *rounded))
        return sm_fail_memory(error);
    for (uint32_t i = 0; i < edge_count; i++) {
        if (edges[i].next == i)
            trace(graph, i, stack);
        if (edges[i].next != SM_GRAPH_NONE && edges[i].loop == SM_GRAPH_NONE)
            add_loop(snapper, i);
    }
    SM_TRY(sm_buffer_status(&snapper->loops, error));

    loop *loops = (void *)snapper->loops.data;
    size_t count = snapper->loops.size / sizeof *loops;
    assign_holes(graph, loops, count);
    for (uint32_t shell = 0; shell < count; shell++)
        for (uint32_t i = shell; !loops[shell].is_hole && i != SM_GRAPH_NONE; i = loops[i].next_hole)
            put_loop(snapper, &loops[i]);
    snapper->vertices = (const void *)snapper->out.data;
    return SM_OK;
}

sm_status sm_snapper_finish(sm_snapper *snapper, sm_error *error)
{
    if (snapper->rounded.failed || snapper->rounded_rings.failed)
        return sm_fail_memory(error);
    const rounded_ring *first = (const void *)snapper->rounded_rings.data;
    size_t count = snapper->rounded_rings.size / sizeof *first;
    sm_grid_vertex *vertices = (void *)snapper->rounded.data;
    double turn = count == 1 && first->count <= FEW_VERTICES ? simple_ring_turn(vertices, first->count) : 0;
    if (turn != 0) {
        if (turn < 0 && !snapper->keeps_direction)
            reverse_after_first(vertices, first->count);
        sm_snap_ring only = { .count = first->count };
        sm_buffer_append(&snapper->out_rings, &only, sizeof only);
        snapper->vertices = vertices;
    } else if (count) {
        SM_TRY(rebuild(snapper, error));
    }
    snapper->rings = (const void *)snapper->out_rings.data;
    snapper->ring_count = snapper->out_rings.size / sizeof(sm_snap_ring);
    return sm_buffer_status(&snapper->out_rings, error);
}
