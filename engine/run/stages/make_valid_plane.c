#include "run/stages/make_valid_plane.h"

#include <xxhash.h>

#include "model/geometry/predicates.h"

#define XY_BYTES 16
#define CHAIN_EDGES 128

static bool is_finite(const uint8_t *vertex)
{
    return isfinite(sm_load_f64(vertex)) && isfinite(sm_load_f64(vertex + 8));
}

static bool same_position(const uint8_t *a, const uint8_t *b)
{
    return sm_load_f64(a) == sm_load_f64(b) && sm_load_f64(a + 8) == sm_load_f64(b + 8);
}

static void append_header(sm_buffer *into, uint32_t code)
{
    sm_buffer_byte(into, 1);
    sm_buffer_u32(into, code);
}

/* Copies the headers and counts from `*at` up to the next vertex or vertex count at `end`, giving each
 * header the `dimensions`. They come as a header, then a count unless the vertices follow at once. */
static void copy_headers(const uint8_t *at, const uint8_t *end, uint32_t dimensions, sm_buffer *into)
{
    while (at < end) {
        uint32_t kind = sm_wkb_kind(sm_load_u32(at + 1));
        append_header(into, kind + dimensions);
        at += SM_WKB_HEADER;
        if (kind >= SM_WKB_POLYGON) {
            sm_buffer_append(into, at, 4);
            at += 4;
        }
    }
}

static bool is_point(const sm_wkb_runs *run)
{
    return sm_wkb_kind(run->code) == SM_WKB_POINT;
}

static const uint8_t *start_of(const sm_wkb_runs *run)
{
    return run->vertices - (is_point(run) ? 0 : 4);
}

static bool lower_run(const sm_wkb_runs *run, sm_buffer *into)
{
    bool is_ring = sm_wkb_kind(run->code) == SM_WKB_POLYGON;
    const uint8_t *first = NULL, *last = NULL;
    size_t count_at = into->size, count = 0;
    sm_buffer_u32(into, 0);
    for (size_t i = 0; i < run->count; i++) {
        const uint8_t *vertex = run->vertices + i * run->stride;
        if (!is_finite(vertex))
            continue;
        sm_buffer_append(into, vertex, XY_BYTES);
        first = first ? first : vertex;
        last = vertex;
        count++;
    }
    bool mended = count != run->count;
    while (first && (count < (is_ring ? 4u : 2u) || (is_ring && !same_position(first, last)))) {
        sm_buffer_append(into, first, XY_BYTES);
        last = first;
        count++;
        mended = true;
    }
    if (!into->failed)
        sm_store_u32(into->data + count_at, (uint32_t)count);
    return mended;
}

static sm_box box_of_ring(const uint8_t *ring)
{
    sm_box box = SM_EMPTY_BOX;
    sm_box_add_points(&box, ring + 4, sm_load_u32(ring), XY_BYTES);
    return box;
}

/* GEOS takes the first ring for the shell, and leaves nothing of one that lies in its "hole". So the last
 * ring, from `ring` on, goes to the front at `shell` if it reaches around the ring that is there, whose box
 * is `bounds`. */
static bool promote_ring(sm_buffer *into, size_t shell, size_t ring, sm_box *bounds)
{
    sm_box box = box_of_ring(into->data + ring);
    size_t size = into->size - ring;
    bool surrounds = box.xmin <= bounds->xmin && box.ymin <= bounds->ymin && box.xmax >= bounds->xmax &&
                     box.ymax >= bounds->ymax;
    bool is_larger =
        box.xmax - box.xmin + box.ymax - box.ymin > bounds->xmax - bounds->xmin + bounds->ymax - bounds->ymin;
    if (!surrounds || !is_larger || !sm_buffer_reserve(into, size))
        return false;
    memmove(into->data + shell + size, into->data + shell, into->size - shell);
    memcpy(into->data + shell, into->data + into->size, size);
    *bounds = box;
    return true;
}

bool sm_plane_lower(sm_span wkb, sm_buffer *into)
{
    bool mended = false;
    size_t shell = 0;
    sm_box bounds = SM_EMPTY_BOX;
    const uint8_t *done = wkb.data;
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run); done = run.at) {
        copy_headers(done, start_of(&run), 0, into);
        size_t start = into->size;
        if (is_point(&run))
            sm_buffer_append(into, run.vertices, XY_BYTES);
        else
            mended |= lower_run(&run, into);
        shell = run.ring ? shell : start;
        if (run.ring == 1 && !into->failed)
            bounds = box_of_ring(into->data + shell);
        if (run.ring && !into->failed)
            mended |= promote_ring(into, shell, start, &bounds);
    }
    copy_headers(done, wkb.data + wkb.size, 0, into);
    return mended;
}

/* Each finite vertex of the original starts one edge. The last of a line or a lone point ends it too. */
typedef struct {
    const uint8_t *from, *to;
} edge;

typedef struct {
    edge *edges;
    size_t count;
    sm_box *boxes;   /* One for each chain of edges. */
    uint32_t *slots; /* A hash table by position: an edge's index plus 1, or 0. */
    size_t mask;
    size_t last; /* The edge that served the vertex before. */
    size_t stride;
} outline;

static uint32_t *slot_of(const outline *shape, const uint8_t *vertex)
{
    double position[2] = { sm_load_f64(vertex) + 0.0, sm_load_f64(vertex + 8) + 0.0 }; /* -0 becomes 0. */
    size_t slot = (size_t)XXH3_64bits(position, sizeof position) & shape->mask;
    while (shape->slots[slot] && !same_position(shape->edges[shape->slots[slot] - 1].from, vertex))
        slot = (slot + 1) & shape->mask;
    return &shape->slots[slot];
}

static bool outline_build(outline *shape, sm_budget *budget, sm_span wkb)
{
    size_t most = wkb.size / shape->stride + 1, slots = 2;
    while (slots < 2 * most)
        slots *= 2;
    shape->mask = slots - 1;
    shape->edges = sm_alloc_array(budget, most, sizeof *shape->edges);
    shape->slots = sm_alloc_array(budget, slots, sizeof *shape->slots);
    shape->boxes = sm_alloc_array(budget, most / CHAIN_EDGES + 1, sizeof *shape->boxes);
    if (!shape->edges || !shape->slots || !shape->boxes)
        return false;
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        size_t first = shape->count;
        for (size_t i = 0; i < run.count; i++) {
            const uint8_t *vertex = run.vertices + i * run.stride;
            if (!is_finite(vertex))
                continue;
            if (shape->count > first)
                shape->edges[shape->count - 1].to = vertex;
            shape->edges[shape->count++] = (edge){ vertex, vertex };
            uint32_t *slot = slot_of(shape, vertex);
            if (!*slot)
                *slot = (uint32_t)shape->count;
        }
        if (shape->count > first && sm_wkb_kind(run.code) == SM_WKB_POLYGON)
            shape->edges[shape->count - 1].to = shape->edges[first].from;
    }
    for (size_t i = 0; i < shape->count; i++) {
        sm_box *box = &shape->boxes[i / CHAIN_EDGES];
        *box = i % CHAIN_EDGES ? *box : SM_EMPTY_BOX;
        sm_box_add_points(box, shape->edges[i].from, 1, XY_BYTES);
        sm_box_add_points(box, shape->edges[i].to, 1, XY_BYTES);
    }
    return true;
}

/* The squared distance from (x, y) to the edge, whose nearest point is the share `along` of its way. */
static double distance_to(const edge *line, double x, double y, double *along)
{
    double x0 = sm_load_f64(line->from), y0 = sm_load_f64(line->from + 8);
    double dx = sm_load_f64(line->to) - x0, dy = sm_load_f64(line->to + 8) - y0;
    double share = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy);
    *along = share > 0 ? SM_MIN(share, 1.0) : 0;
    double off_x = x0 + *along * dx - x, off_y = y0 + *along * dy - y;
    return off_x * off_x + off_y * off_y;
}

typedef struct {
    double x, y;
    double distance, along; /* Of the nearest edge so far, which is the outline's `last`. */
} edge_search;

static void try_edge(outline *shape, size_t index, edge_search *search)
{
    double along, distance = distance_to(&shape->edges[index], search->x, search->y, &along);
    if (distance < search->distance) {
        search->distance = distance;
        search->along = along;
        shape->last = index;
    }
}

/* A crossing is nearly always on an edge next to the last one used. So the search spreads out from there, and
 * stops at an edge that passes within rounding error. A vertex of a boundary may be far from any. */
static double find_nearest_edge(outline *shape, const uint8_t *vertex)
{
    double x = sm_load_f64(vertex), y = sm_load_f64(vertex + 8), rounding = 1e-14 * (fabs(x) + fabs(y));
    edge_search search = { .x = x, .y = y, .distance = INFINITY };
    size_t start = shape->last, count = shape->count;
    for (size_t step = 0; step < SM_MIN(count, CHAIN_EDGES) && search.distance > rounding * rounding; step++)
        try_edge(shape, (step % 2 ? start + count - (step + 1) / 2 : start + step / 2) % count, &search);
    for (size_t first = 0; first < count && search.distance > rounding * rounding; first += CHAIN_EDGES) {
        sm_xy nearest = sm_xy_clamp((sm_xy){ .x = x, .y = y }, shape->boxes[first / CHAIN_EDGES]);
        if ((nearest.x - x) * (nearest.x - x) + (nearest.y - y) * (nearest.y - y) >= search.distance)
            continue;
        for (size_t i = first; i < SM_MIN(first + CHAIN_EDGES, count); i++)
            try_edge(shape, i, &search);
    }
    return search.along;
}

static void lift_vertex(outline *shape, const uint8_t *vertex, sm_buffer *into)
{
    static const edge nowhere = { NULL, NULL };
    const edge *line = &nowhere;
    double along = 0;
    if (is_finite(vertex) && shape->count) {
        uint32_t same = *slot_of(shape, vertex);
        if (same)
            shape->last = same - 1;
        else
            along = find_nearest_edge(shape, vertex);
        line = &shape->edges[shape->last];
    }
    sm_buffer_append(into, vertex, XY_BYTES);
    for (size_t at = XY_BYTES; at < shape->stride; at += 8) {
        double value = line->from ? sm_load_f64(line->from + at) : (double)NAN;
        if (along > 0)
            value += along * (sm_load_f64(line->to + at) - value);
        sm_buffer_append(into, &value, sizeof value);
    }
}

static void lift_all(outline *shape, sm_span flat, uint32_t dimensions, sm_buffer *into)
{
    const uint8_t *done = flat.data;
    for (sm_wkb_runs run = sm_wkb_walk(flat); sm_wkb_next_run(&run); done = run.at) {
        copy_headers(done, start_of(&run), dimensions, into);
        if (!is_point(&run))
            sm_buffer_u32(into, (uint32_t)run.count);
        for (size_t i = 0; i < run.count; i++)
            lift_vertex(shape, run.vertices + i * XY_BYTES, into);
    }
    copy_headers(done, flat.data + flat.size, dimensions, into);
}

sm_status sm_plane_lift(sm_span repaired, sm_span original, sm_buffer *into, sm_error *error)
{
    uint32_t code = sm_load_u32(original.data + 1), dimensions = code - sm_wkb_kind(code);
    if (sm_wkb_kind(code) > SM_WKB_POLYGON && sm_load_u32(repaired.data + 1) <= SM_WKB_POLYGON) {
        append_header(into, code);
        sm_buffer_u32(into, 1);
    }
    if (!dimensions) {
        sm_buffer_append(into, repaired.data, repaired.size);
        return sm_buffer_status(into, error);
    }
    outline shape = { .stride = sm_wkb_stride(code) };
    bool built = outline_build(&shape, into->budget, original);
    if (built)
        lift_all(&shape, repaired, dimensions, into);
    sm_free(into->budget, shape.edges);
    sm_free(into->budget, shape.slots);
    sm_free(into->budget, shape.boxes);
    return built ? sm_buffer_status(into, error) : sm_fail_memory(error);
}
