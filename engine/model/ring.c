#include "model/ring.h"

#define SHORT_CHAIN 32 /* Edges that are tested one by one. */

/* A ray from (x, y) towards growing x. */
typedef struct {
    const uint8_t *points;
    const sm_box *boxes; /* A binary tree: chain N is halved into chains 2N + 1 and 2N + 2. */
    double x, y;
    bool odd, on_border;
    uint64_t steps;
} ray;

static void cross_edge(ray *r, const uint8_t *from, const uint8_t *to)
{
    double ax = sm_load_f64(from) - r->x, ay = sm_load_f64(from + 8) - r->y;
    double bx = sm_load_f64(to) - r->x, by = sm_load_f64(to + 8) - r->y;
    if ((ay > 0 && by > 0) || (ay < 0 && by < 0))
        return;
    double turn = ax * by - bx * ay;
    r->on_border |= turn == 0 && SM_MIN(ax, bx) <= 0 && SM_MAX(ax, bx) >= 0;
    r->odd ^= (ay > 0) != (by > 0) && (turn > 0) == (by > 0);
}

static sm_ring_side side_of(const ray *r)
{
    if (r->on_border)
        return SM_RING_BORDER;
    return r->odd ? SM_RING_INSIDE : SM_RING_OUTSIDE;
}

/* The recursion is as deep as the tree: 27 levels at most. */
static void cross_chain(ray *r, size_t node, size_t first, size_t edges) /* NOLINT(misc-no-recursion) */
{
    const uint8_t *start = r->points + 16 * first;
    const sm_box *box = r->boxes ? &r->boxes[node] : NULL;
    r->steps++;
    if (box && (r->y < box->ymin || r->y > box->ymax || r->x > box->xmax))
        return;
    if (box && r->x < box->xmin) { /* However it winds, its two ends tell whether its crossings are odd. */
        r->odd ^= (sm_load_f64(start + 8) > r->y) != (sm_load_f64(start + 16 * edges + 8) > r->y);
    } else if (box && edges > SHORT_CHAIN) {
        cross_chain(r, 2 * node + 1, first, edges / 2);
        cross_chain(r, 2 * node + 2, first + edges / 2, edges - edges / 2);
    } else {
        for (size_t i = 0; i < edges; i++)
            cross_edge(r, start + 16 * i, start + 16 * i + 16);
        r->steps += edges;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void box_chain(sm_box *boxes, size_t node, const uint8_t *start, size_t edges)
{
    boxes[node] = SM_EMPTY_BOX;
    if (edges <= SHORT_CHAIN) {
        sm_box_add_points(&boxes[node], start, edges + 1, 16);
        return;
    }
    box_chain(boxes, 2 * node + 1, start, edges / 2);
    box_chain(boxes, 2 * node + 2, start + 16 * (edges / 2), edges - edges / 2);
    sm_box_extend(&boxes[node], &boxes[2 * node + 1]);
    sm_box_extend(&boxes[node], &boxes[2 * node + 2]);
}

static void index_edges(sm_ring *ring, const uint8_t *points, sm_buffer *chains)
{
    size_t leaves = 1, edges = ring->count - 1;
    while (leaves * SHORT_CHAIN < edges)
        leaves *= 2;
    size_t size = 2 * leaves * sizeof(sm_box);
    void *boxes = sm_buffer_reserve(chains, size);
    if (!boxes)
        return;
    box_chain(boxes, 0, points, edges);
    ring->chains = (uint32_t)(chains->size / sizeof(sm_box));
    chains->size += size;
}

sm_ring_side sm_ring_locate(sm_ring *ring, const uint8_t *xy, double x, double y, sm_buffer *chains,
                            uint64_t *steps)
{
    ray r = { .points = xy + 16 * (size_t)ring->first, .x = x, .y = y };
    size_t edges = ring->count - 1;
    if (edges > 4 * (size_t)SHORT_CHAIN && ring->chains == SM_NO_RING && !chains->failed)
        index_edges(ring, r.points, chains);
    if (ring->chains != SM_NO_RING)
        r.boxes = (const sm_box *)(const void *)chains->data + ring->chains;
    cross_chain(&r, 0, 0, edges);
    cross_edge(&r, r.points + 16 * edges, r.points);
    *steps += r.steps;
    return side_of(&r);
}

sm_ring_side sm_ring_locate_once(const uint8_t *xy, size_t count, double x, double y)
{
    ray r = { .x = x, .y = y };
    for (size_t to = 0, from = count - 1; to < count; from = to++)
        cross_edge(&r, xy + 16 * from, xy + 16 * to);
    return side_of(&r);
}
