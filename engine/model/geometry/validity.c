/* There are three rules, and each test relies on the one before. Edges meet only where two rings touch
 * without crossing. No loop of touching rings cuts a polygon in two. And each ring lies inside the right
 * ones. */
#include "model/geometry/validity.h"

#include <stdlib.h>

typedef struct {
    sm_validator *validator;
    const sm_edge_index *index;
    uint8_t *is_suspect;
    double margin;
    bool is_valid;
} inspection;

typedef struct {
    sm_xy from, to;
    uint32_t number, ring;
} edge;

/* A ring passes through a point that another ring of its polygon does too. */
typedef struct {
    sm_xy point;
    uint32_t shell, ring;
} touch;

sm_validator sm_validator_on(sm_budget *budget)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_validator){ .index = sm_edge_index_on(budget), .touches = empty, .groups = empty };
}

void sm_validator_free(sm_validator *validator)
{
    sm_edge_index_free(&validator->index);
    sm_buffer_free(&validator->touches);
    sm_buffer_free(&validator->groups);
}

static edge edge_of(const sm_edge_index *index, uint32_t number, uint32_t ring)
{
    return (edge){ .from = sm_edge_index_vertex(index, number),
                   .to = sm_edge_index_vertex(index, number + 1),
                   .number = number,
                   .ring = ring };
}

static bool is_settled(const inspection *now)
{
    return !now->is_valid && !now->is_suspect;
}

static void blame_edges_near(inspection *now, sm_xy point)
{
    now->is_valid = false;
    sm_box near = sm_edge_box((sm_xy){ .x = point.x - now->margin, .y = point.y - now->margin },
                              (sm_xy){ .x = point.x + now->margin, .y = point.y + now->margin });
    sm_chain_search search = sm_edge_index_search(now->index, near);
    for (const sm_edge_chain *chain; now->is_suspect && (chain = sm_chain_search_next(&search));) {
        for (uint32_t i = chain->first; i < chain->first + chain->edges; i++) {
            edge line = edge_of(now->index, i, chain->ring);
            sm_box box = sm_edge_box(line.from, line.to);
            now->is_suspect[i] |= sm_box_intersects(&box, &near);
        }
    }
}

/* The vertex from which the edge's ring comes to `point`, which is on the edge but not at its end. */
static sm_xy vertex_before(const sm_edge_index *index, const edge *line, sm_xy point)
{
    if (!sm_xy_equal(point, line->from))
        return line->from;
    const sm_indexed_ring *ring = sm_edge_index_ring(index, line->ring);
    return sm_edge_index_vertex(index, line->number == ring->first ? ring->first + ring->edges - 1
                                                                   : line->number - 1);
}

static bool is_left_of_corner(sm_xy before, sm_xy corner, sm_xy after, sm_xy point)
{
    bool left_of_first = sm_turn(before, corner, point) > 0,
         left_of_second = sm_turn(corner, after, point) > 0;
    return sm_turn(before, corner, after) > 0 ? left_of_first && left_of_second
                                              : left_of_first || left_of_second;
}

static bool may_touch(inspection *now, const edge *a, const edge *b, sm_xy point)
{
    /* At an edge's end, the next edge answers for it. So the neighbours in a ring pass, too. */
    if (sm_xy_equal(point, a->to) || sm_xy_equal(point, b->to))
        return true;
    if (a->ring == b->ring)
        return false;
    sm_xy before = vertex_before(now->index, a, point);
    if (is_left_of_corner(before, point, a->to, vertex_before(now->index, b, point)) !=
        is_left_of_corner(before, point, a->to, b->to))
        return false;
    uint32_t shell = sm_edge_index_ring(now->index, a->ring)->shell;
    touch both[] = { { .point = point, .shell = shell, .ring = a->ring },
                     { .point = point, .shell = shell, .ring = b->ring } };
    if (shell == sm_edge_index_ring(now->index, b->ring)->shell)
        sm_buffer_append(&now->validator->touches, both, sizeof both);
    return true;
}

/* For two edges whose boxes meet. */
static bool may_coexist(inspection *now, const edge *a, const edge *b)
{
    int b_from = sm_turn(a->from, a->to, b->from), b_to = sm_turn(a->from, a->to, b->to);
    if (b_from * b_to > 0)
        return true;
    if (!b_from && !b_to) {
        sm_box first = sm_edge_box(a->from, a->to), second = sm_edge_box(b->from, b->to);
        sm_xy start = { .x = SM_MAX(first.xmin, second.xmin), .y = SM_MAX(first.ymin, second.ymin) };
        sm_xy end = { .x = SM_MIN(first.xmax, second.xmax), .y = SM_MIN(first.ymax, second.ymax) };
        return sm_xy_equal(start, end) && may_touch(now, a, b, start);
    }
    int a_from = sm_turn(b->from, b->to, a->from), a_to = sm_turn(b->from, b->to, a->to);
    if (a_from * a_to > 0)
        return true;
    if (!b_from || !b_to)
        return may_touch(now, a, b, b_from ? b->to : b->from);
    return (!a_from || !a_to) && may_touch(now, a, b, a_from ? a->to : a->from);
}

static void compare_chains(inspection *now, const sm_edge_chain *first, const sm_edge_chain *second)
{
    for (uint32_t i = first->first; i < first->first + first->edges; i++) {
        edge a = edge_of(now->index, i, first->ring);
        sm_box box = sm_edge_box(a.from, a.to);
        if (!sm_box_intersects(&box, &second->box))
            continue;
        for (uint32_t j = first == second ? i + 1 : second->first; j < second->first + second->edges; j++) {
            edge b = edge_of(now->index, j, second->ring);
            sm_box other = sm_edge_box(b.from, b.to);
            if (!sm_box_intersects(&box, &other) || may_coexist(now, &a, &b))
                continue;
            now->is_valid = false;
            if (now->is_suspect)
                now->is_suspect[i] = now->is_suspect[j] = 1;
        }
    }
}

static void check_edges(inspection *now)
{
    for (size_t i = 0; i < now->index->counts[0] && !is_settled(now); i++) {
        const sm_edge_chain *chain = sm_edge_index_chain(now->index, i);
        sm_chain_search search = sm_edge_index_search(now->index, chain->box);
        for (const sm_edge_chain *other; (other = sm_chain_search_next(&search));)
            if (other >= chain)
                compare_chains(now, chain, other);
    }
}

static int compare_touches(const void *first, const void *second)
{
    const touch *a = first, *b = second;
    if (a->point.x != b->point.x)
        return a->point.x < b->point.x ? -1 : 1;
    if (a->point.y != b->point.y)
        return a->point.y < b->point.y ? -1 : 1;
    return (a->ring > b->ring) - (a->ring < b->ring);
}

static uint32_t find_group(uint32_t *groups, uint32_t ring)
{
    while (groups[ring] != ring)
        ring = groups[ring] = groups[groups[ring]];
    return ring;
}

/* Joins the rings that meet at each point. Two that are joined already close a loop. */
static void check_touches(inspection *now)
{
    sm_validator *validator = now->validator;
    touch *touches = (void *)validator->touches.data;
    size_t count = validator->touches.size / sizeof *touches;
    uint32_t *groups = (void *)sm_buffer_reserve(&validator->groups, now->index->ring_count * sizeof *groups);
    if (!groups)
        return;
    for (uint32_t ring = 0; ring < now->index->ring_count; ring++)
        groups[ring] = ring;
    qsort(touches, count, sizeof *touches, compare_touches);
    for (size_t i = 1; i < count; i++) {
        const touch *a = &touches[i - 1], *b = &touches[i];
        if (!sm_xy_equal(a->point, b->point) || a->shell != b->shell || a->ring == b->ring)
            continue;
        uint32_t first = find_group(groups, a->ring), second = find_group(groups, b->ring);
        if (first == second)
            blame_edges_near(now, a->point);
        groups[first] = second;
    }
}

/* A hole is inside its shell and outside its other holes. A shell is inside an even number of rings. Sets
 * `is_on` if the point is on one of those, and so cannot tell. */
static bool is_well_placed(const sm_edge_index *index, uint32_t ring, sm_xy point, bool *is_on)
{
    uint32_t shell = sm_edge_index_ring(index, ring)->shell;
    int round_shell = 0, round_others = 0;
    sm_chain_search search = sm_edge_index_cast_ray(index, point);
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));) {
        if (chain->ring == ring || (ring != shell && sm_edge_index_ring(index, chain->ring)->shell != shell))
            continue;
        *(chain->ring == shell ? &round_shell : &round_others) +=
            sm_chain_winding(index, chain, point, is_on);
    }
    return round_others % 2 == 0 && (ring == shell || round_shell);
}

/* Tries the ring's vertices, and then the middles of its edges, until one touches no other ring. */
static void check_nesting(inspection *now, uint32_t number)
{
    const sm_indexed_ring *ring = sm_edge_index_ring(now->index, number);
    sm_xy point = sm_edge_index_vertex(now->index, ring->first);
    bool is_on = true, is_right = false;
    for (uint32_t i = 0; is_on && i < 2 * ring->edges; i++) {
        edge line = edge_of(now->index, ring->first + i % ring->edges, number);
        sm_xy middle = { .x = (line.from.x + line.to.x) / 2, .y = (line.from.y + line.to.y) / 2 };
        point = i < ring->edges ? line.from : middle;
        is_on = false;
        is_right = is_well_placed(now->index, number, point, &is_on);
    }
    if (is_on || !is_right)
        blame_edges_near(now, point);
}

sm_status sm_validator_find_faults(sm_validator *validator, uint8_t *is_suspect, double margin,
                                   bool *is_valid, sm_error *error)
{
    const sm_edge_index *index = &validator->index;
    inspection now = {
        .validator = validator, .index = index, .margin = margin, .is_valid = !index->has_broken_ring
    };
    now.is_suspect = is_suspect;
    validator->touches.size = 0;
    check_edges(&now);
    if (now.is_valid && validator->touches.size)
        check_touches(&now);
    if (now.is_valid && index->ring_count > 1)
        for (uint32_t ring = 0; ring < index->ring_count && !is_settled(&now); ring++)
            check_nesting(&now, ring);
    *is_valid = now.is_valid;
    return validator->touches.failed || validator->groups.failed ? sm_fail_memory(error) : SM_OK;
}

sm_status sm_polygon_check(sm_validator *validator, sm_span wkb, bool *is_valid, sm_error *error)
{
    SM_TRY(sm_edge_index_build(&validator->index, wkb, NULL, error));
    return sm_validator_find_faults(validator, NULL, 0, is_valid, error);
}
