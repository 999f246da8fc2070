#include "model/geometry/snap.h"

#include "model/geometry/outline.h"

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
    return sm_xy_is_lower(sm_grid_xy(a), sm_grid_xy(b));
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

/* ---- Rings ---- */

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
        sm_ray ray = sm_graph_ray_from(graph, &sm_graph_edges(graph)[loops[i].first_edge]);
        sm_graph_cast_ray(graph, ray, cross_loop, &search);
        sm_graph_cast_ray(graph, ray, pick_shell, &search);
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

static bool is_wound_around(void *context, int32_t winding)
{
    (void)context;
    return winding != 0;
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
    sm_outline_find(graph, &(sm_outline_rule){ .is_inside = is_wound_around });
    SM_TRY(sm_outline_trace(graph, &snapper->stack, error));

    const sm_graph_edge *edges = sm_graph_edges(graph);
    size_t edge_count = sm_graph_edge_count(graph);
    if (!sm_buffer_reserve(&snapper->out, edge_count * sizeof *rounded))
        return sm_fail_memory(error);
    for (uint32_t i = 0; i < edge_count; i++)
        if (edges[i].next != SM_GRAPH_NONE && edges[i].loop == SM_GRAPH_NONE)
            add_loop(snapper, i);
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
