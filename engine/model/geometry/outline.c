#include "model/geometry/outline.h"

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

static int32_t winding_on_left(const sm_graph *graph, const sm_outline_rule *rule, const sm_graph_edge *edge)
{
    sm_ray ray = sm_graph_ray_from(graph, edge);
    int32_t winding = rule->winding_of_others ? rule->winding_of_others(rule->context, ray) : 0;
    sm_graph_cast_ray(graph, ray, add_winding, &winding);
    const sm_grid_vertex *a = &sm_graph_nodes(graph)[edge->from].at, *b = &sm_graph_nodes(graph)[edge->to].at;
    bool ray_starts_on_right = a->y < b->y || (a->y == b->y && a->x > b->x);
    return ray_starts_on_right ? winding + edge->weight : winding;
}

void sm_outline_find(const sm_graph *graph, const sm_outline_rule *rule)
{
    merge_edges(graph);
    uint32_t last_node = SM_GRAPH_NONE;
    int32_t left = 0;
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++) {
        sm_graph_edge *edge = &sm_graph_edges(graph)[i];
        if (!edge->weight)
            continue;
        /* The winding number changes only where a third edge joins. */
        if (edge->from != last_node || sm_graph_nodes(graph)[last_node].degree != 2)
            left = winding_on_left(graph, rule, edge);
        last_node = edge->to;
        bool is_inside_on_left = rule->is_inside(rule->context, left);
        if (is_inside_on_left == rule->is_inside(rule->context, left - edge->weight))
            continue;
        if (!is_inside_on_left) {
            edge->to = edge->from;
            edge->from = last_node;
            edge->weight = -edge->weight;
            edge->is_flipped = true;
        }
        edge->next = i;
        link_edge(graph, i);
    }
}

bool sm_outline_add_edge(sm_graph *graph, uint32_t from, uint32_t to)
{
    sm_graph_edge edge = {
        .from = from, .to = to, .next = sm_graph_edge_count(graph), .loop = SM_GRAPH_NONE
    };
    sm_buffer_append(&graph->edges, &edge, sizeof edge);
    if (!graph->edges.failed)
        link_edge(graph, edge.next);
    return !graph->edges.failed;
}

/* ---- Rings ---- */

/* The sharpest turn to the left, which keeps to one piece of the inside. */
static uint32_t edge_after(const sm_graph *graph, const sm_graph_edge *edge)
{
    const sm_graph_edge *edges = sm_graph_edges(graph);
    const sm_graph_node *nodes = sm_graph_nodes(graph);
    sm_xy back = sm_grid_xy(&nodes[edge->from].at), here = sm_grid_xy(&nodes[edge->to].at);
    uint32_t best = nodes[edge->to].first_out;
    if (best == SM_GRAPH_NONE)
        return best;
    for (uint32_t i = edges[best].next_out; i != SM_GRAPH_NONE; i = edges[i].next_out) {
        sm_xy one = sm_grid_xy(&nodes[edges[i].to].at), other = sm_grid_xy(&nodes[edges[best].to].at);
        bool is_left = sm_turn(back, here, one) > 0, best_is_left = sm_turn(back, here, other) > 0;
        if (is_left != best_is_left ? is_left : sm_turn(here, other, one) > 0)
            best = i;
    }
    return best;
}

/* Walks round one border of a piece of the inside. Each return to a node closes a ring, so that no ring
 * touches itself. False if the border does not close, as when coordinates are so small that their products
 * vanish. */
static bool trace(const sm_graph *graph, uint32_t first, uint32_t *stack)
{
    sm_graph_edge *edges = sm_graph_edges(graph);
    sm_graph_node *nodes = sm_graph_nodes(graph);
    uint32_t height = 0, index = first;
    do {
        if (index == SM_GRAPH_NONE || edges[index].next != index)
            return false;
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
    return true;
}

sm_status sm_outline_trace(const sm_graph *graph, sm_buffer *stack, sm_error *error)
{
    uint32_t *room = (void *)sm_buffer_reserve(stack, sm_graph_edge_count(graph) * sizeof *room);
    if (!room)
        return sm_fail_memory(error);
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++)
        if (sm_graph_edges(graph)[i].next == i && !trace(graph, i, room))
            return sm_fail(error, SM_ERROR_DATA, NULL, "the polygon is too tangled to be traced");
    return SM_OK;
}
