/* Only the edges at which rings meet go into a graph, to be split and judged. A stretch between two of those
 * is kept or dropped with them, and is read straight from the index. So a long coast costs little more
 * memory than the result does. */
#include "model/geometry/overlay.h"

#include "model/geometry/contacts.h"
#include "model/geometry/cover.h"
#include "model/geometry/outline.h"
#include "model/geometry/parts.h"

/* One weight holds two winding numbers: the area's, and this many times the given polygon's. */
#define GIVEN_WEIGHT (1 << 20)

/* Shares of the largest coordinate. Splitting bends an edge by far less than the first. */
#define CONTACT_MARGIN 0x1p-40
#define STRAIGHT_MARGIN 0x1p-49

#define LARGEST_COORDINATE 1e100 /* Products of three must not overflow. */

enum { AREA, GIVEN };

typedef struct {
    sm_overlay *overlay;
    const sm_edge_index *both[2];
    double largest;       /* Coordinate, of the chains that are near. */
    uint32_t split_edges; /* The graph's edges past these stand for whole stretches. */
    bool has_lost_some;
    bool may_straighten, has_straightened;
} cutter;

/* A traced ring. From a shell, `next_hole` leads through its holes. */
typedef struct {
    size_t start, size; /* Of its count and vertices in `rings`. */
    uint32_t next_hole;
    double area;
    bool is_hole, holds_ray_start;
} loop;

sm_overlay sm_overlay_on(sm_budget *budget)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_overlay){ .given = sm_validator_on(budget),
                         .cut = sm_validator_on(budget),
                         .contacts = { empty, empty },
                         .stack = empty,
                         .rings = empty,
                         .loops = empty,
                         .result = empty };
}

void sm_overlay_free(sm_overlay *overlay)
{
    sm_buffer *buffers[] = { &overlay->contacts[AREA], &overlay->contacts[GIVEN], &overlay->stack,
                             &overlay->rings,          &overlay->loops,           &overlay->result };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    sm_validator_free(&overlay->given);
    sm_validator_free(&overlay->cut);
    sm_graph_free(&overlay->graph);
}

/* ---- The graph ---- */

static sm_chain_search search_near(const cutter *now, size_t which)
{
    return sm_edge_index_search(now->both[which], now->both[GIVEN]->bounds);
}

static double find_largest_coordinate(const cutter *now)
{
    sm_box box = now->both[GIVEN]->bounds;
    sm_chain_search search = search_near(now, AREA);
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));)
        sm_box_extend(&box, &chain->box);
    return sm_largest_coordinate(&box);
}

/* Only those of the chains that are near have been set. */
static uint8_t *contacts_of(const cutter *now, size_t which, const sm_edge_chain *chain)
{
    return now->overlay->contacts[which].data + (chain - sm_edge_index_chain(now->both[which], 0));
}

static int32_t weight_of(const cutter *now, size_t which, const sm_edge_chain *chain)
{
    return sm_edge_index_ring(now->both[which], chain->ring)->direction * (which == GIVEN ? GIVEN_WEIGHT : 1);
}

/* A node's `source` says which vertex it is, and which way its ring leads out of the graph, if it does. */
static sm_grid_vertex end_of_edge(const cutter *now, size_t which, uint32_t vertex, bool leads_forward)
{
    sm_xy at = sm_edge_index_vertex(now->both[which], vertex);
    return (
        sm_grid_vertex){ .x = at.x, .y = at.y, .source = vertex << 2 | (uint32_t)which << 1 | leads_forward };
}

static bool add_contacts(const cutter *now, size_t which)
{
    const sm_edge_index *index = now->both[which];
    if (!sm_buffer_reserve(&now->overlay->contacts[which], index->counts[0]))
        return false;
    sm_chain_search search = search_near(now, which);
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));) {
        uint8_t contacts = sm_chain_find_contacts(index, chain, now->both, now->largest * CONTACT_MARGIN);
        *contacts_of(now, which, chain) = contacts;
        for (uint32_t i = 0; i < chain->edges; i++)
            if (contacts >> i & 1 &&
                !sm_graph_add_edge(&now->overlay->graph, end_of_edge(now, which, chain->first + i, false),
                                   end_of_edge(now, which, chain->first + i + 1, true),
                                   weight_of(now, which, chain)))
                return false;
    }
    return true;
}

/* The edges whose bits are set in `left_out` do not count. */
static int winding_of_chain(const sm_edge_index *index, const sm_edge_chain *chain, unsigned left_out,
                            sm_ray ray)
{
    if (!left_out && ray.start.x < chain->box.xmin)
        return sm_chain_winding(index, chain, ray.start, &(bool){ false });
    int winding = 0;
    for (uint32_t i = 0; i < chain->edges; i++)
        if (!(left_out >> i & 1))
            winding += sm_ray_winding(ray, sm_edge_index_vertex(index, chain->first + i),
                                      sm_edge_index_vertex(index, chain->first + i + 1));
    return winding;
}

static int32_t winding_of_stretches(void *context, sm_ray ray)
{
    const cutter *now = context;
    int64_t winding = 0;
    for (size_t which = AREA; which <= GIVEN; which++) {
        sm_chain_search search = sm_edge_index_cast_ray(now->both[which], ray.start);
        for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));) {
            bool is_near = sm_box_intersects(&chain->box, &now->both[GIVEN]->bounds);
            unsigned in_graph = is_near ? *contacts_of(now, which, chain) : 0;
            winding += (int64_t)weight_of(now, which, chain) *
                       winding_of_chain(now->both[which], chain, in_graph, ray);
        }
    }
    return (int32_t)winding;
}

static bool is_in_both(void *context, int32_t winding)
{
    bool is_in_given = winding > GIVEN_WEIGHT / 2 || winding < -GIVEN_WEIGHT / 2;
    bool is_in_area = winding % GIVEN_WEIGHT != 0;
    ((cutter *)context)->has_lost_some |= is_in_given && !is_in_area;
    return is_in_given && is_in_area;
}

/* Follows the ring from a node at which it leaves the graph, and returns the node at which it comes back.
 * The vertices between them are appended, unless `into` is NULL. */
static uint32_t follow_stretch(const cutter *now, uint32_t node, sm_buffer *into)
{
    const sm_graph *graph = &now->overlay->graph;
    uint32_t source = sm_graph_nodes(graph)[node].at.source;
    const sm_edge_index *index = now->both[source >> 1 & 1];
    uint32_t step = source & 1 ? 1 : UINT32_MAX;
    for (uint32_t i = (source >> 2) + step; i < index->offsets.size / sizeof(uint32_t); i += step) {
        sm_xy at = sm_edge_index_vertex(index, i);
        if ((node = sm_graph_find_node(graph, at)) != SM_GRAPH_NONE)
            return node;
        if (into)
            sm_buffer_append(into, &at, sizeof at);
    }
    return SM_GRAPH_NONE;
}

/* Wherever the outline ends at a node, it goes on along a stretch. */
static bool add_stretches(cutter *now)
{
    sm_graph *graph = &now->overlay->graph;
    now->split_edges = sm_graph_edge_count(graph);
    for (uint32_t i = 0; i < now->split_edges; i++) {
        uint32_t from = sm_graph_edges(graph)[i].to;
        if (sm_graph_edges(graph)[i].next != i || sm_graph_nodes(graph)[from].first_out != SM_GRAPH_NONE)
            continue;
        uint32_t to = follow_stretch(now, from, NULL);
        if (to != SM_GRAPH_NONE && !sm_outline_add_edge(graph, from, to))
            return false;
    }
    return true;
}

static sm_status find_outline(cutter *now, sm_error *error)
{
    sm_graph *graph = &now->overlay->graph;
    sm_graph_begin(graph, now->overlay->result.budget);
    graph->is_on_grid = false;
    if (!add_contacts(now, GIVEN) || !add_contacts(now, AREA))
        return sm_fail_memory(error);
    SM_TRY(sm_graph_split_edges(graph, error));
    sm_outline_rule rule = { .context = now,
                             .is_inside = is_in_both,
                             .winding_of_others = winding_of_stretches };
    sm_outline_find(graph, &rule);
    return SM_OK;
}

/* ---- Rings ---- */

/* Whether the node is a crossing that the outline runs straight through, as where the given polygon passes
 * from one of the area's polygons into the next. */
static bool is_needless(const cutter *now, const sm_graph_node *node, sm_xy before, sm_xy after)
{
    sm_xy at = sm_grid_xy(&node->at);
    bool is_passed_once = sm_graph_edges(&now->overlay->graph)[node->first_out].next_out == SM_GRAPH_NONE;
    return node->at.source == SM_GRAPH_NONE && is_passed_once &&
           sm_xy_equal(at, sm_xy_clamp(at, sm_edge_box(before, after))) &&
           sm_line_passes_near(before, after, at, now->largest * STRAIGHT_MARGIN);
}

/* Appends the vertices of a ring, but does not close it. */
static void put_vertices(cutter *now, uint32_t first, sm_buffer *into)
{
    sm_graph_edge *edges = sm_graph_edges(&now->overlay->graph);
    const sm_graph_node *nodes = sm_graph_nodes(&now->overlay->graph);
    size_t start = into->size;
    for (uint32_t i = first; edges[i].loop == SM_GRAPH_NONE; i = edges[i].next) {
        edges[i].loop = first;
        if (i >= now->split_edges)
            follow_stretch(now, edges[i].from, into);
        /* The neighbours are those that stay, or both of two nodes at one corner would go. */
        sm_xy before = sm_grid_xy(&nodes[edges[first].from].at), at = sm_grid_xy(&nodes[edges[i].to].at);
        sm_xy after = sm_grid_xy(&nodes[edges[edges[i].next].to].at);
        if (into->size > start) {
            before = sm_xy_at(into->data + into->size - sizeof before);
            after = edges[i].next == first ? sm_xy_at(into->data + start) : after;
        }
        if (now->may_straighten && is_needless(now, &nodes[edges[i].to], before, after))
            now->has_straightened = true;
        else
            sm_buffer_append(into, &at, sizeof at);
    }
}

static bool runs_clockwise(const uint8_t *vertices, size_t count)
{
    size_t lowest = 0;
    for (size_t i = 1; i < count; i++)
        if (sm_xy_is_lower(sm_xy_at(vertices + i * sizeof(sm_xy)),
                           sm_xy_at(vertices + lowest * sizeof(sm_xy))))
            lowest = i;
    return sm_turn(sm_xy_at(vertices + (lowest + count - 1) % count * sizeof(sm_xy)),
                   sm_xy_at(vertices + lowest * sizeof(sm_xy)),
                   sm_xy_at(vertices + (lowest + 1) % count * sizeof(sm_xy))) < 0;
}

/* Appends the ring as a polygon of its own, so that the rings can be indexed. */
static void add_loop(cutter *now, uint32_t first)
{
    sm_buffer *rings = &now->overlay->rings;
    sm_wkb_set_count(rings, sm_wkb_begin(rings, SM_WKB_POLYGON), 1);
    loop added = { .start = rings->size, .next_hole = SM_GRAPH_NONE };
    sm_buffer_u32(rings, 0);
    size_t vertices = rings->size;
    put_vertices(now, first, rings);
    size_t count = (rings->size - vertices) / sizeof(sm_xy);
    if (count) {
        sm_xy start = sm_xy_at(rings->data + vertices);
        sm_buffer_append(rings, &start, sizeof start);
    }
    if (rings->failed)
        return;
    added.size = rings->size - added.start;
    added.area = sm_ring_area(rings->data + vertices, count, sizeof(sm_xy));
    added.is_hole = count && runs_clockwise(rings->data + vertices, count);
    sm_store_u32(rings->data + added.start, (uint32_t)((rings->size - vertices) / sizeof(sm_xy)));
    sm_buffer_append(&now->overlay->loops, &added, sizeof added);
}

/* The smallest shell around the hole, or NULL. */
static loop *find_shell(const sm_edge_index *index, loop *loops, size_t hole)
{
    size_t first = sm_edge_index_ring(index, hole)->first;
    sm_ray ray = sm_ray_from_edge(sm_edge_index_vertex(index, first), sm_edge_index_vertex(index, first + 1));
    sm_chain_search search = sm_edge_index_cast_ray(index, ray.start), again = search;
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));)
        loops[chain->ring].holds_ray_start ^= winding_of_chain(index, chain, 0, ray) != 0;
    loop *smallest = NULL;
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&again));) {
        loop *one = &loops[chain->ring];
        if (one->holds_ray_start && !one->is_hole && (!smallest || one->area < smallest->area))
            smallest = one;
        one->holds_ray_start = false;
    }
    return smallest;
}

static sm_status assign_holes(sm_overlay *overlay, uint32_t *shells, sm_error *error)
{
    loop *loops = (void *)overlay->loops.data, *last_shell = NULL;
    size_t count = overlay->loops.size / sizeof *loops;
    *shells = 0;
    for (size_t i = 0; i < count; i++) {
        *shells += !loops[i].is_hole;
        last_shell = loops[i].is_hole ? last_shell : &loops[i];
    }
    if (*shells > 1 && *shells < count)
        SM_TRY(sm_edge_index_build(&overlay->cut.index, sm_buffer_span(&overlay->rings), NULL, error));
    for (size_t i = count; i--;) {
        if (!loops[i].is_hole)
            continue;
        loop *shell = *shells > 1 ? find_shell(&overlay->cut.index, loops, i) : last_shell;
        if (!shell)
            return sm_fail(error, SM_ERROR_DATA, NULL, "the polygon is too tangled to be cut");
        loops[i].next_hole = shell->next_hole;
        shell->next_hole = (uint32_t)i;
    }
    return SM_OK;
}

static void put_ring(sm_overlay *overlay, const loop *one, bool is_reversed)
{
    const uint8_t *ring = overlay->rings.data + one->start;
    sm_buffer_append(&overlay->result, ring, is_reversed ? sizeof(uint32_t) : one->size);
    for (size_t end = one->size; is_reversed && end > sizeof(uint32_t); end -= sizeof(sm_xy))
        sm_buffer_append(&overlay->result, ring + end - sizeof(sm_xy), sizeof(sm_xy));
}

static sm_status put_polygons(cutter *now, sm_error *error)
{
    sm_overlay *overlay = now->overlay;
    const sm_graph *graph = &overlay->graph;
    overlay->rings.size = overlay->loops.size = overlay->result.size = 0;
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++)
        sm_graph_edges(graph)[i].loop = SM_GRAPH_NONE;
    for (uint32_t i = 0; i < sm_graph_edge_count(graph); i++)
        if (sm_graph_edges(graph)[i].next != SM_GRAPH_NONE && sm_graph_edges(graph)[i].loop == SM_GRAPH_NONE)
            add_loop(now, i);
    if (overlay->rings.failed || overlay->loops.failed ||
        !sm_buffer_reserve(&overlay->result, overlay->rings.size + SM_WKB_MULTI_HEADER))
        return sm_fail_memory(error);
    uint32_t shells;
    SM_TRY(assign_holes(overlay, &shells, error));
    if (shells > 1)
        sm_wkb_set_count(&overlay->result, sm_wkb_begin(&overlay->result, SM_WKB_MULTIPOLYGON), shells);
    const loop *loops = (const void *)overlay->loops.data;
    bool is_reversed = sm_edge_index_ring(now->both[GIVEN], 0)->direction < 0;
    for (uint32_t shell = 0; shell < overlay->loops.size / sizeof *loops; shell++) {
        if (loops[shell].is_hole)
            continue;
        size_t start = sm_wkb_begin(&overlay->result, SM_WKB_POLYGON);
        uint32_t count = 0;
        for (uint32_t i = shell; i != SM_GRAPH_NONE; i = loops[i].next_hole, count++)
            put_ring(overlay, &loops[i], is_reversed);
        sm_wkb_set_count(&overlay->result, start, count);
    }
    return sm_buffer_status(&overlay->result, error);
}

/* Leaving out a node moves the outline by a hair, which may be enough to spoil a sliver. */
static sm_status put_valid_polygons(cutter *now, sm_error *error)
{
    now->may_straighten = true;
    sm_status status = put_polygons(now, error);
    bool is_valid = status == SM_OK;
    if (!now->has_straightened || status == SM_ERROR_MEMORY)
        return status;
    if (is_valid)
        SM_TRY(sm_polygon_check(&now->overlay->cut, sm_buffer_span(&now->overlay->result), &is_valid, error));
    now->may_straighten = false;
    return is_valid ? SM_OK : put_polygons(now, error);
}

static bool covers_every_vertex(const sm_edge_index *area, sm_span wkb)
{
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        for (const uint8_t *at = run.vertices; at < run.at; at += run.stride) {
            sm_xy vertex = sm_xy_at(at);
            if (!isfinite(vertex.x) || !isfinite(vertex.y) || !sm_covers_point(area, vertex))
                return false;
        }
    }
    return true;
}

sm_status sm_overlay_cut(sm_overlay *overlay, const sm_edge_index *area, sm_span wkb,
                         sm_overlay_outcome *outcome, sm_error *error)
{
    bool is_valid;
    *outcome = SM_OVERLAY_INVALID;
    SM_TRY(sm_polygon_check(&overlay->given, wkb, &is_valid, error));
    if (!is_valid && (!overlay->given.index.counts[0] || !covers_every_vertex(area, wkb)))
        return SM_OK;
    cutter now = { .overlay = overlay, .both = { [AREA] = area, [GIVEN] = &overlay->given.index } };
    now.largest = find_largest_coordinate(&now);
    if (now.largest > LARGEST_COORDINATE)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the polygon or the boundary has a coordinate over 1e100, which is too large to cut");
    SM_TRY(find_outline(&now, error));
    if (!now.has_lost_some)
        *outcome = SM_OVERLAY_COVERED;
    if (!now.has_lost_some || !is_valid)
        return SM_OK;
    *outcome = SM_OVERLAY_CUT;
    if (!add_stretches(&now))
        return sm_fail_memory(error);
    SM_TRY(sm_outline_trace(&overlay->graph, &overlay->stack, error));
    return put_valid_polygons(&now, error);
}
