/* A ring's parent is the smallest larger ring around it. A ring whose parent is a shell is a hole, and any
 * other is a shell. Winding is only a presumption: to overrule it takes stronger evidence. */
#include "model/nesting.h"

#include "model/wkb.h"

#define LEAF_RINGS 8 /* So few boxes are tested faster than they are split. */
#define MAX_DEPTH 64
#define MAX_SAMPLES 64 /* Points of one ring that are tested against another. */
/* With the next, caps the work on one shape, which could else be quadratic. */
#define BASE_STEPS 50000000
#define STEPS_PER_POINT 500

/* A tree of the rings' boxes, split on whichever side of the boxes varies most. */
typedef struct {
    sm_box box;
    uint32_t low_rank, high_rank;
    uint32_t first, count; /* Of `members`. */
    uint32_t second_child; /* The first child is the next node. 0 in a leaf. */
} node;

typedef struct {
    sm_nesting *scratch;
    const sm_ring_points *points;
    sm_ring *rings;
    uint32_t *members;
    uint64_t steps;
} nest;

static bool comes_after(const sm_ring *rings, uint32_t a, uint32_t b)
{
    if (rings[a].area != rings[b].area)
        return rings[a].area < rings[b].area;
    return rings[a].runs_like_hole != rings[b].runs_like_hole ? rings[a].runs_like_hole : a > b;
}

static void swap(uint32_t *a, uint32_t *b)
{
    uint32_t held = *a;
    *a = *b;
    *b = held;
}

static void sift(const sm_ring *rings, uint32_t *heap, size_t at, size_t count)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_after(rings, heap[child + 1], heap[child]);
        if (!comes_after(rings, heap[child], heap[at]))
            return;
        swap(&heap[at], &heap[child]);
    }
}

/* A heap sort, because qsort allocates outside the budget. */
static void order_by_area(const sm_ring *rings, uint32_t *order, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift(rings, order, at, count);
    while (count-- > 1) {
        swap(&order[0], &order[count]);
        sift(rings, order, 0, count);
    }
}

static double side_of(const sm_box *box, size_t side)
{
    if (side == 0)
        return box->xmin;
    if (side == 1)
        return box->ymin;
    return side == 2 ? box->xmax : box->ymax;
}

/* Moves to the front the members whose boxes lie low on the side that varies most. Returns how many. */
static uint32_t split(const nest *n, uint32_t *members, uint32_t count)
{
    size_t widest = 0;
    double spread = 0, middle = 0;
    for (size_t side = 0; side < 4; side++) {
        double low = INFINITY, high = -INFINITY;
        for (uint32_t i = 0; i < count; i++) {
            double value = side_of(&n->rings[members[i]].box, side);
            low = SM_MIN(value, low);
            high = SM_MAX(value, high);
        }
        if (high - low > spread) {
            widest = side;
            spread = high - low;
            middle = low / 2 + high / 2;
        }
    }
    uint32_t front = 0;
    for (uint32_t i = 0; i < count; i++)
        if (side_of(&n->rings[members[i]].box, widest) < middle)
            swap(&members[front++], &members[i]);
    return front > 0 && front < count ? front : count / 2;
}

static node *node_at(const nest *n, size_t index)
{
    return (node *)(void *)n->scratch->tree.data + index;
}

static void build(nest *n, uint32_t first, uint32_t count, unsigned depth) /* NOLINT(misc-no-recursion) */
{
    node built = { .box = SM_EMPTY_BOX, .low_rank = UINT32_MAX, .first = first, .count = count };
    for (uint32_t i = first; i < first + count; i++) {
        const sm_ring *ring = &n->rings[n->members[i]];
        sm_box_extend(&built.box, &ring->box);
        built.low_rank = SM_MIN(built.low_rank, ring->rank);
        built.high_rank = SM_MAX(built.high_rank, ring->rank);
    }
    sm_buffer *tree = &n->scratch->tree;
    size_t index = tree->size / sizeof built;
    sm_buffer_append(tree, &built, sizeof built);
    if (count <= LEAF_RINGS || tree->failed)
        return;
    uint32_t front = depth < MAX_DEPTH ? split(n, n->members + first, count) : count / 2;
    build(n, first, front, depth + 1);
    node_at(n, index)->second_child = (uint32_t)(tree->size / sizeof built);
    build(n, first + front, count - front, depth + 1);
}

/* Tests points spread along `inner`, and the middles of its edges if those all lie on the border. A
 * majority decides, unless `strictly` is set: then none may lie outside. */
static bool encloses(nest *n, sm_ring *outer, const sm_ring *inner, bool strictly)
{
    const uint8_t *points = n->points->xy + 16 * (size_t)inner->first;
    size_t edges = inner->count - 1, samples = SM_MIN(edges, MAX_SAMPLES);
    int lead = 0;
    for (size_t across = 0; across < 2 && lead == 0; across++) {
        for (size_t i = 0; i < samples && (strictly || (lead < 2 && lead > -2)); i++) {
            /* The step is prime, so that neighbours, which tend to agree, are not tested in a row. */
            const uint8_t *a = points + 16 * (size_t)((uint64_t)(i * 101 % samples) * edges / samples);
            const uint8_t *b = a + 16 * across;
            sm_ring_side side = sm_ring_locate(outer, n->points->xy, sm_load_f64(a) / 2 + sm_load_f64(b) / 2,
                                               sm_load_f64(a + 8) / 2 + sm_load_f64(b + 8) / 2,
                                               &n->scratch->chains, &n->steps);
            if (strictly && side == SM_RING_OUTSIDE)
                return false;
            lead += side;
        }
    }
    return strictly ? lead > 0 : lead >= 0;
}

static bool is_parent(nest *n, sm_ring *outer, const sm_ring *inner)
{
    bool makes_hole = outer->shell == SM_NO_RING, overrules = makes_hole != inner->runs_like_hole;
    const uint8_t *z = n->points->z;
    if (overrules && makes_hole && z &&
        sm_load_f64(z + 8 * (size_t)outer->first) != sm_load_f64(z + 8 * (size_t)inner->first))
        return false; /* A roof above a floor is not a hole in it. */
    return encloses(n, outer, inner, overrules);
}

/* Improves on `parent` from the rings under one node, trying the smaller ones first. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void find_parent(nest *n, size_t index, const sm_ring *inner, sm_ring **parent)
{
    const node *at = node_at(n, index);
    n->steps++;
    if (at->low_rank >= inner->rank || (*parent && at->high_rank <= (*parent)->rank) ||
        !sm_box_holds(&at->box, &inner->box))
        return;
    if (at->second_child) {
        bool second_first = node_at(n, at->second_child)->high_rank > node_at(n, index + 1)->high_rank;
        find_parent(n, second_first ? at->second_child : index + 1, inner, parent);
        find_parent(n, second_first ? index + 1 : at->second_child, inner, parent);
        return;
    }
    for (uint32_t i = at->first; i < at->first + at->count; i++) {
        sm_ring *outer = &n->rings[n->members[i]];
        if (outer->rank < inner->rank && (!*parent || outer->rank > (*parent)->rank) &&
            sm_box_holds(&outer->box, &inner->box) && is_parent(n, outer, inner))
            *parent = outer;
    }
    n->steps += at->count;
}

static void bound_rings(nest *n, uint32_t count)
{
    uint32_t last_shell = SM_NO_RING;
    for (uint32_t i = 0; i < count; i++) {
        sm_ring *ring = &n->rings[i];
        const uint8_t *points = n->points->xy + 16 * (size_t)ring->first;
        double area = sm_ring_area(points, ring->count, 16);
        ring->runs_like_hole = area > 0;
        ring->area = isnan(area) ? 0 : fabs(area);
        ring->box = SM_EMPTY_BOX;
        sm_box_add_points(&ring->box, points, ring->count, 16);
        ring->shell = ring->chains = SM_NO_RING;
        ring->next_hole = last_shell; /* Until the holes are linked: the shell that it follows in the file. */
        last_shell = ring->runs_like_hole ? last_shell : i;
    }
    for (uint32_t i = 0; i < count && n->rings[i].runs_like_hole; i++)
        n->rings[i].next_hole = last_shell;
}

static void place_ring(nest *n, sm_ring *ring)
{
    sm_ring *parent = NULL;
    find_parent(n, 0, ring, &parent);
    if (!parent && ring->runs_like_hole && ring->next_hole != SM_NO_RING) {
        /* A hole that pokes out of its shell's box is still a hole. */
        sm_ring *shell = &n->rings[ring->next_hole];
        if (shell->rank < ring->rank && sm_box_intersects(&shell->box, &ring->box) &&
            encloses(n, shell, ring, false))
            parent = shell;
    }
    if (parent && parent->shell == SM_NO_RING)
        ring->shell = (uint32_t)(parent - n->rings);
}

static void link_holes(sm_ring *rings, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        rings[i].next_hole = SM_NO_RING;
    for (uint32_t i = count; i-- > 0;) {
        if (rings[i].shell == SM_NO_RING)
            continue;
        rings[i].next_hole = rings[rings[i].shell].next_hole;
        rings[rings[i].shell].next_hole = i;
    }
}

sm_status sm_nest_rings(sm_nesting *scratch, const sm_ring_points *points, sm_ring *rings, uint32_t count,
                        sm_error *error)
{
    scratch->tree.size = scratch->chains.size = 0;
    uint32_t *order = (void *)sm_buffer_reserve(&scratch->order, 2 * sizeof *order * count);
    if (!order)
        return sm_fail_memory(error);
    nest n = { .scratch = scratch, .points = points, .rings = rings, .members = order + count };
    bound_rings(&n, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = n.members[i] = i;
    order_by_area(rings, order, count);
    for (uint32_t i = 0; i < count; i++)
        rings[order[i]].rank = i;
    build(&n, 0, count, 0);
    SM_TRY(sm_buffer_status(&scratch->tree, error));

    uint64_t allowed = BASE_STEPS + STEPS_PER_POINT * (uint64_t)points->count;
    for (uint32_t i = 1; i < count; i++) {
        sm_ring *ring = &rings[order[i]];
        if (n.steps > allowed)
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "the polygon's %u rings are too tangled to sort into shells and holes; split it",
                           (unsigned)count);
        if (ring->runs_like_hole || n.steps < allowed / 4) /* When work runs short, shells are trusted. */
            place_ring(&n, ring);
    }
    link_holes(rings, count);
    return sm_buffer_status(&scratch->chains, error);
}

void sm_nesting_reset(sm_nesting *scratch, sm_budget *budget, size_t keep)
{
    sm_buffer *buffers[] = { &scratch->order, &scratch->tree, &scratch->chains };
    for (size_t i = 0; i < SM_COUNT(buffers); i++) {
        buffers[i]->budget = budget;
        sm_buffer_reset(buffers[i], keep);
    }
}
