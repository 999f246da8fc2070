/* Each run is simplified on its own. If that makes a polygon invalid, only the edges at fault get vertices
 * back, until it is valid again. So one narrow inlet does not cost a whole coast its saving. */
#include "model/geometry/simplify.h"

#include "model/geometry/parts.h"

#define UNEVEN_DEPTH 40 /* Deeper splits are made in the middle, or a zigzag would take quadratic time. */
#define MOST_ROUNDS 64

typedef struct {
    const uint8_t *vertices;
    size_t stride;
    double limit; /* The distance, squared. */
    uint8_t *is_kept;
} line;

/* The squared distance of the vertex between two others that is furthest from the edge that joins them. */
static double find_furthest(const line *run, size_t first, size_t last, size_t *furthest)
{
    sm_xy start = sm_xy_at(run->vertices + first * run->stride),
          end = sm_xy_at(run->vertices + last * run->stride);
    double dx = end.x - start.x, dy = end.y - start.y, length = dx * dx + dy * dy, most = 0;
    double scale = length > 0 ? 1 / length : 0;
    for (size_t i = first + 1; i < last; i++) {
        sm_xy vertex = sm_xy_at(run->vertices + i * run->stride);
        double x = vertex.x - start.x, y = vertex.y - start.y;
        double along = x * dx + y * dy, across = x * dy - y * dx, distance = across * across * scale;
        if (along <= 0)
            distance = x * x + y * y;
        else if (along >= length)
            distance = (x - dx) * (x - dx) + (y - dy) * (y - dy);
        if (isnan(distance)) /* A vertex that is not finite stays, for a later step to judge. */
            distance = INFINITY;
        if (distance > most) {
            most = distance;
            *furthest = i;
        }
    }
    return most;
}

/* Keeps the furthest vertex between two kept ones if it is beyond `limit`, and then all that the two halves
 * need. Returns how many it kept. */
/* NOLINTNEXTLINE(misc-no-recursion): it is at most UNEVEN_DEPTH and 32 deep. */
static size_t split(const line *run, size_t first, size_t last, double limit, unsigned depth)
{
    size_t middle = first;
    if (last - first < 2 || find_furthest(run, first, last, &middle) <= limit)
        return 0;
    if (depth > UNEVEN_DEPTH)
        middle = first + (last - first) / 2;
    run->is_kept[middle] = 1;
    return 1 + split(run, first, middle, run->limit, depth + 1) +
           split(run, middle, last, run->limit, depth + 1);
}

/* Splits the edge that strays furthest, however little that is. */
static size_t split_worst(const line *run, size_t count)
{
    size_t first = 0, last = 0, unused;
    double most = 0;
    for (size_t from = 0, to = 1; to < count; to++) {
        if (!run->is_kept[to])
            continue;
        double distance = find_furthest(run, from, to, &unused);
        if (distance > most) {
            most = distance;
            first = from;
            last = to;
        }
        from = to;
    }
    return split(run, first, last, 0, 0);
}

void sm_simplify_run(const uint8_t *vertices, size_t count, size_t stride, double distance, size_t least,
                     uint8_t *is_kept)
{
    memset(is_kept, count <= least, count);
    if (count <= least)
        return;
    line run = { .vertices = vertices, .stride = stride, .limit = distance * distance, .is_kept = is_kept };
    is_kept[0] = is_kept[count - 1] = 1;
    size_t kept = 2 + split(&run, 0, count - 1, run.limit, 0);
    for (size_t added = 1; added && kept < least; kept += added)
        added = split_worst(&run, count);
    if (kept < least) /* It has no area, but must still be long enough to be read as a ring. */
        memset(is_kept, 1, least - 1);
}

sm_simplifier sm_simplifier_on(sm_budget *budget, double distance)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_simplifier){
        .validator = sm_validator_on(budget), .is_kept = empty, .is_suspect = empty, .distance = distance
    };
}

void sm_simplifier_free(sm_simplifier *simplifier)
{
    sm_validator_free(&simplifier->validator);
    sm_buffer_free(&simplifier->is_kept);
    sm_buffer_free(&simplifier->is_suspect);
}

/* The flags of a run's vertices, laid out as the index of edges expects them. */
static uint8_t *flags_of(const sm_simplifier *simplifier, sm_span wkb, const sm_wkb_runs *run)
{
    return simplifier->is_kept.data + (size_t)(run->vertices - wkb.data) / run->stride;
}

static size_t least_vertices(const sm_wkb_runs *run)
{
    if (sm_wkb_kind(run->code) == SM_WKB_POLYGON)
        return 4;
    bool is_closed = run->count && sm_xy_equal(sm_xy_at(run->vertices), sm_xy_at(run->at - run->stride));
    return is_closed ? 3 : 2;
}

/* Returns whether any vertex is left out. */
static bool choose_vertices(sm_simplifier *simplifier, sm_span wkb)
{
    bool is_lighter = false;
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        uint8_t *is_kept = flags_of(simplifier, wkb, &run);
        sm_simplify_run(run.vertices, run.count, run.stride, simplifier->distance, least_vertices(&run),
                        is_kept);
        is_lighter = is_lighter || memchr(is_kept, 0, run.count);
    }
    return is_lighter;
}

/* Returns whether any suspect edge had a vertex to take back. */
static bool split_suspects(sm_simplifier *simplifier, size_t stride)
{
    const sm_edge_index *index = &simplifier->validator.index;
    size_t added = 0;
    for (size_t edge = 0; edge < index->offsets.size / sizeof(uint32_t); edge++) {
        if (!simplifier->is_suspect.data[edge])
            continue;
        size_t from = sm_edge_index_offset(index, edge), to = sm_edge_index_offset(index, edge + 1);
        line run = { .vertices = index->wkb + from,
                     .stride = stride,
                     .limit = simplifier->distance * simplifier->distance,
                     .is_kept = simplifier->is_kept.data + from / stride };
        added += split(&run, 0, (to - from) / stride, 0, 0);
    }
    return added > 0;
}

/* Sets `needs_all` if a valid polygon stays valid only with every vertex. */
static sm_status restore_validity(sm_simplifier *simplifier, sm_span wkb, bool *needs_all, sm_error *error)
{
    sm_validator *validator = &simplifier->validator;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        SM_TRY(sm_edge_index_build(&validator->index, wkb, simplifier->is_kept.data, error));
        if (validator->index.has_broken_ring)
            break;
        size_t edges = validator->index.offsets.size / sizeof(uint32_t);
        uint8_t *is_suspect = sm_buffer_reserve(&simplifier->is_suspect, edges);
        if (!is_suspect)
            return sm_fail_memory(error);
        memset(is_suspect, 0, edges);
        bool is_valid;
        SM_TRY(sm_validator_find_faults(validator, is_suspect, simplifier->distance, &is_valid, error));
        if (is_valid)
            return SM_OK;
        if (!split_suspects(simplifier, sm_wkb_stride(sm_wkb_code(wkb))))
            break;
    }
    return sm_polygon_check(validator, wkb, needs_all, error);
}

/* For lines and polygons, whose runs each start with a count. */
static void append_kept(const sm_simplifier *simplifier, sm_span wkb, uint8_t *to, size_t *size)
{
    const uint8_t *done = wkb.data, *start = to;
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run); done = run.at) {
        memcpy(to, done, (size_t)(run.vertices - done));
        to += run.vertices - done;
        const uint8_t *is_kept = flags_of(simplifier, wkb, &run);
        uint32_t count = 0;
        for (size_t i = 0; i < run.count; i++)
            if (is_kept[i])
                memcpy(to + run.stride * count++, run.vertices + i * run.stride, run.stride);
        sm_store_u32(to - 4, count);
        to += run.stride * count;
    }
    size_t rest = (size_t)(wkb.data + wkb.size - done);
    memcpy(to, done, rest);
    *size += (size_t)(to - start) + rest;
}

static sm_status simplify_member(void *context, sm_span wkb, sm_buffer *into, sm_error *error)
{
    sm_simplifier *simplifier = context;
    uint32_t code = sm_wkb_code(wkb);
    uint8_t *to = sm_buffer_reserve(into, wkb.size);
    if (!to || !sm_buffer_reserve(&simplifier->is_kept, wkb.size / sm_wkb_stride(code) + 1))
        return sm_fail_memory(error);
    bool needs_all = !choose_vertices(simplifier, wkb); /* As points always do. */
    if (!needs_all && sm_wkb_is_polygonal(code))
        SM_TRY(restore_validity(simplifier, wkb, &needs_all, error));
    if (needs_all)
        sm_buffer_append(into, wkb.data, wkb.size);
    else
        append_kept(simplifier, wkb, to, &into->size);
    return SM_OK;
}

sm_status sm_simplify(sm_simplifier *simplifier, sm_span wkb, sm_buffer *into, sm_error *error)
{
    return sm_wkb_change_members(wkb, simplify_member, simplifier, into, error);
}
