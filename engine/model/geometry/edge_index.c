#include "model/geometry/edge_index.h"

#include <stdlib.h>

#define CHAIN_EDGES 8
#define FAN_OUT 8
#define FEW_RINGS 8 /* The chains of one ring already lie in a good order. */

sm_edge_index sm_edge_index_on(sm_budget *budget)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_edge_index){ .offsets = empty, .rings = empty, .chains = empty, .boxes = empty, .levels = 1 };
}

void sm_edge_index_free(sm_edge_index *index)
{
    sm_buffer_free(&index->offsets);
    sm_buffer_free(&index->rings);
    sm_buffer_free(&index->chains);
    sm_buffer_free(&index->boxes);
}

/* Appends the offsets of a ring's vertices, and closes it. Returns how many edges it has. */
static uint32_t add_vertices(sm_edge_index *index, const sm_wkb_runs *run, const uint8_t *is_kept)
{
    uint8_t *to = sm_buffer_reserve(&index->offsets, sizeof(uint32_t) * (run->count + 1));
    if (!to || !run->count)
        return 0;
    size_t start = (size_t)(run->vertices - index->wkb), count = 0;
    const uint8_t *kept = is_kept ? is_kept + start / run->stride : NULL;
    sm_xy last = { .x = NAN, .y = NAN };
    for (size_t i = 0; i < run->count; i++) {
        sm_xy vertex = sm_xy_at(run->vertices + i * run->stride);
        if (!isfinite(vertex.x) || !isfinite(vertex.y))
            return 0;
        if ((kept && !kept[i]) || sm_xy_equal(vertex, last))
            continue;
        sm_store_u32(to + sizeof(uint32_t) * count++, (uint32_t)(start + i * run->stride));
        last = vertex;
    }
    if (!sm_xy_equal(last, sm_xy_at(run->vertices))) {
        index->has_broken_ring = true;
        sm_store_u32(to + sizeof(uint32_t) * count++, (uint32_t)start);
    }
    index->offsets.size += sizeof(uint32_t) * count;
    return (uint32_t)(count - 1);
}

static void add_chains(sm_edge_index *index, const sm_indexed_ring *ring)
{
    for (uint32_t done = 0; done < ring->edges; done += CHAIN_EDGES) {
        sm_edge_chain chain = { .box = SM_EMPTY_BOX,
                                .first = ring->first + done,
                                .edges = SM_MIN(ring->edges - done, CHAIN_EDGES),
                                .ring = (uint32_t)index->ring_count };
        for (size_t i = 0; i <= chain.edges; i++) {
            sm_xy vertex = sm_edge_index_vertex(index, chain.first + i);
            sm_box box = sm_edge_box(vertex, vertex);
            sm_box_extend(&chain.box, &box);
        }
        sm_box_extend(&index->bounds, &chain.box);
        sm_buffer_append(&index->chains, &chain, sizeof chain);
    }
}

static void add_rings(sm_edge_index *index, sm_span wkb, const uint8_t *is_kept)
{
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        if (sm_wkb_kind(run.code) != SM_WKB_POLYGON)
            continue;
        bool is_counter_clockwise = sm_ring_area(run.vertices, run.count, run.stride) > 0;
        sm_indexed_ring ring = { .first = (uint32_t)(index->offsets.size / sizeof(uint32_t)),
                                 .shell = (uint32_t)index->ring_count - run.ring,
                                 .direction = is_counter_clockwise == (run.ring == 0) ? 1 : -1 };
        ring.edges = add_vertices(index, &run, is_kept);
        index->has_broken_ring |= ring.edges < 3;
        add_chains(index, &ring);
        sm_buffer_append(&index->rings, &ring, sizeof ring);
        index->ring_count++;
    }
}

/* Where `value` lies in the range, in 16 bits with a gap after each. */
static uint32_t spread(double value, double least, double most)
{
    double share = (value - least) / (most - least);
    uint32_t bits = share > 0 && share <= 1 ? (uint32_t)(share * UINT16_MAX) : 0;
    bits = (bits | bits << 8) & 0x00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

static int compare_chains(const void *first, const void *second)
{
    const sm_edge_chain *a = first, *b = second;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void sort_chains(sm_edge_index *index)
{
    sm_edge_chain *chains = (void *)index->chains.data;
    const sm_box *all = &index->bounds;
    for (size_t i = 0; i < index->counts[0]; i++)
        chains[i].order = spread(chains[i].box.xmin, all->xmin, all->xmax) << 1 |
                          spread(chains[i].box.ymin, all->ymin, all->ymax);
    qsort(chains, index->counts[0], sizeof *chains, compare_chains);
}

static const sm_box *box_of(const sm_edge_index *index, size_t level, size_t node)
{
    if (!level)
        return &sm_edge_index_chain(index, node)->box;
    return (const sm_box *)(const void *)index->boxes.data + index->starts[level] + node;
}

static void add_level(sm_edge_index *index)
{
    size_t level = index->levels++, below = index->counts[level - 1];
    assert(level < SM_EDGE_INDEX_LEVELS);
    index->starts[level] = index->boxes.size / sizeof(sm_box);
    index->counts[level] = (below + FAN_OUT - 1) / FAN_OUT;
    for (size_t first = 0; first < below; first += FAN_OUT) {
        sm_box box = SM_EMPTY_BOX;
        for (size_t child = first; child < SM_MIN(first + FAN_OUT, below); child++)
            sm_box_extend(&box, box_of(index, level - 1, child));
        sm_buffer_append(&index->boxes, &box, sizeof box);
    }
}

sm_status sm_edge_index_build(sm_edge_index *index, sm_span wkb, const uint8_t *is_kept, sm_error *error)
{
    assert(wkb.size <= UINT32_MAX);
    index->wkb = wkb.data;
    index->offsets.size = index->rings.size = index->chains.size = index->boxes.size = index->ring_count = 0;
    index->bounds = SM_EMPTY_BOX;
    index->has_broken_ring = false;
    index->levels = 1;
    add_rings(index, wkb, is_kept);
    index->counts[0] = index->chains.size / sizeof(sm_edge_chain);
    if (index->offsets.failed || index->rings.failed || index->chains.failed)
        return sm_fail_memory(error);
    if (index->ring_count > FEW_RINGS && index->counts[0])
        sort_chains(index);
    while (index->counts[index->levels - 1] > FAN_OUT && !index->boxes.failed)
        add_level(index);
    return sm_buffer_status(&index->boxes, error);
}

/* Moves to the next sibling, or after the last to that of the nearest ancestor that has one. */
static void pass_node(sm_chain_search *search)
{
    const sm_edge_index *index = search->index;
    search->node++;
    while (search->level + 1 < index->levels && search->node % FAN_OUT == 0) {
        search->node /= FAN_OUT;
        search->level++;
    }
}

const sm_edge_chain *sm_chain_search_next(sm_chain_search *search)
{
    const sm_edge_index *index = search->index;
    while (search->node < index->counts[search->level]) {
        if (!sm_box_intersects(box_of(index, search->level, search->node), &search->box)) {
            pass_node(search);
        } else if (search->level) {
            search->level--;
            search->node *= FAN_OUT;
        } else {
            const sm_edge_chain *chain = sm_edge_index_chain(index, search->node);
            pass_node(search);
            return chain;
        }
    }
    return NULL;
}

int sm_chain_winding(const sm_edge_index *index, const sm_edge_chain *chain, sm_xy point, bool *is_on)
{
    size_t end = chain->first + chain->edges;
    if (point.x < chain->box.xmin) /* However it winds, its two ends tell. */
        return (sm_edge_index_vertex(index, end).y > point.y) -
               (sm_edge_index_vertex(index, chain->first).y > point.y);
    int winding = 0;
    for (size_t i = chain->first; i < end; i++)
        winding +=
            sm_edge_winding(sm_edge_index_vertex(index, i), sm_edge_index_vertex(index, i + 1), point, is_on);
    return winding;
}
