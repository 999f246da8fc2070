#include "model/geometry/contacts.h"

static sm_box widen(sm_box box, double margin)
{
    return (sm_box){ .xmin = box.xmin - margin,
                     .ymin = box.ymin - margin,
                     .xmax = box.xmax + margin,
                     .ymax = box.ymax + margin };
}

static bool passes_near(sm_xy from, sm_xy to, sm_xy point, double margin)
{
    sm_box reach = widen(sm_edge_box(from, to), margin), spot = sm_edge_box(point, point);
    return sm_box_intersects(&reach, &spot) && !sm_xy_equal(point, from) && !sm_xy_equal(point, to) &&
           sm_line_passes_near(from, to, point, margin);
}

/* An end that they share does not count. */
static bool edges_are_near(sm_xy a, sm_xy b, sm_xy c, sm_xy d, double margin)
{
    if (passes_near(a, b, c, margin) || passes_near(a, b, d, margin) || passes_near(c, d, a, margin) ||
        passes_near(c, d, b, margin))
        return true;
    bool share_an_end = sm_xy_equal(a, c) || sm_xy_equal(a, d) || sm_xy_equal(b, c) || sm_xy_equal(b, d);
    return !share_an_end && sm_edges_meet(a, b, c, d);
}

typedef struct {
    const sm_edge_index *index;
    const sm_edge_chain *chain;
} indexed_chain;

static bool is_end_of_ring(indexed_chain of, size_t vertex)
{
    const sm_indexed_ring *ring = sm_edge_index_ring(of.index, of.chain->ring);
    return vertex == ring->first || vertex == ring->first + ring->edges;
}

/* For two vertices at one position: whether both rings pass through it between the same two neighbours. */
static bool pass_alike(indexed_chain own, size_t i, indexed_chain other, size_t j)
{
    if (is_end_of_ring(own, i) || is_end_of_ring(other, j))
        return false;
    sm_xy a = sm_edge_index_vertex(own.index, i - 1), b = sm_edge_index_vertex(own.index, i + 1);
    sm_xy c = sm_edge_index_vertex(other.index, j - 1), d = sm_edge_index_vertex(other.index, j + 1);
    return !sm_xy_equal(a, b) &&
           ((sm_xy_equal(a, c) && sm_xy_equal(b, d)) || (sm_xy_equal(a, d) && sm_xy_equal(b, c)));
}

static bool is_contact(indexed_chain own, size_t i, indexed_chain other, double margin)
{
    sm_xy a = sm_edge_index_vertex(own.index, i), b = sm_edge_index_vertex(own.index, i + 1);
    sm_box reach = widen(sm_edge_box(a, b), margin);
    if (!sm_box_intersects(&reach, &other.chain->box))
        return false;
    for (size_t j = other.chain->first; j < other.chain->first + other.chain->edges; j++) {
        sm_xy c = sm_edge_index_vertex(other.index, j), d = sm_edge_index_vertex(other.index, j + 1);
        sm_box box = sm_edge_box(c, d);
        if (!sm_box_intersects(&reach, &box))
            continue;
        /* Each pass through a vertex starts one edge, so the other end needs no test. */
        if ((sm_xy_equal(a, c) && !pass_alike(own, i, other, j)) ||
            (sm_xy_equal(b, c) && !pass_alike(own, i + 1, other, j)) || edges_are_near(a, b, c, d, margin))
            return true;
    }
    return false;
}

uint8_t sm_chain_find_contacts(const sm_edge_index *index, const sm_edge_chain *chain,
                               const sm_edge_index *const both[2], double margin)
{
    assert(chain->edges <= 8);
    indexed_chain own = { .index = index, .chain = chain };
    unsigned contacts = 0;
    for (size_t which = 0; which < 2; which++) {
        indexed_chain other = { .index = both[which] };
        sm_chain_search search = sm_edge_index_search(other.index, widen(chain->box, margin));
        while ((other.chain = sm_chain_search_next(&search)))
            for (unsigned i = 0; i < chain->edges; i++)
                if (!(contacts >> i & 1) && is_contact(own, chain->first + i, other, margin))
                    contacts |= 1u << i;
    }
    return (uint8_t)contacts;
}
