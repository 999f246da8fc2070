/* The ways are taken as a graph of edges. An edge that occurs twice is a border between two touching rings,
 * and is dropped. At each vertex the other edges are paired with a neighbour, so that no two paths cross.
 * Following the pairs, and cutting a path where it meets itself, gives simple rings, which are then nested.
 *
 * Where rings touch, either of two pairings may be the one that keeps each polygon in one piece. It is that
 * which follows the inside, and the first rings tell which side that is. */
#include "osm/rings.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/number.h"
#include "model/wkb.h"

#define NONE UINT32_MAX

/* A vertex goes by the number of the first point at its location. Edge i runs from point i to point i + 1,
 * and its two halves are 2i, which leaves the first of them, and 2i + 1, which leaves the second. */
typedef struct {
    sm_osm_rings *scratch;
    const uint8_t *xy;
    uint32_t count;
    uint32_t *vertex_of;      /* By point. */
    uint32_t *first_half;     /* By vertex: a list of those that leave it. */
    uint32_t *next_half;      /* By half. */
    uint32_t *partner;        /* By half: the other of its pair, or NONE once it is used or dropped. */
    uint32_t *depth;          /* By vertex: its location in the path, or NONE. */
    uint32_t *path;           /* Of halves. */
    uint32_t *traced;         /* The half for each point of the rings. */
    uint8_t *has_inside_left; /* By half. */
    bool has_junctions;
} graph;

typedef struct {
    double angle;
    uint32_t to, half;
} spoke;

static uint32_t origin(const graph *g, uint32_t half)
{
    return g->vertex_of[half / 2 + half % 2];
}

static const uint8_t *point(const graph *g, uint32_t index)
{
    return g->xy + 16 * (size_t)index;
}

/* The table borrows the memory of the halves' two arrays. */
static void name_vertices(graph *g)
{
    uint32_t *table = g->next_half;
    size_t slots = 4 * (size_t)g->count;
    memset(table, 0xFF, slots * sizeof *table);
    for (uint32_t i = 0; i < g->count; i++) {
        size_t slot = (size_t)((XXH3_64bits(point(g, i), 16) >> 32) * slots >> 32);
        while (table[slot] != NONE && memcmp(point(g, table[slot]), point(g, i), 16) != 0)
            slot = (slot + 1) % slots;
        g->vertex_of[i] = table[slot] = SM_MIN(table[slot], i);
    }
}

/* A way that a relation lists twice would cancel itself out. */
static bool repeats_a_way(const graph *g, uint32_t first, uint32_t count, const uint32_t *way_sizes)
{
    for (uint32_t half = g->first_half[g->vertex_of[first]], tries = 0; half != NONE && tries < 64;
         half = g->next_half[half], tries++)
        if (half % 2 == 0 && way_sizes[half / 2] == count &&
            memcmp(point(g, half / 2), point(g, first), 16 * (size_t)count) == 0)
            return true;
    return false;
}

static void link_edges(graph *g, sm_span counts)
{
    uint32_t *way_sizes = memset(g->path, 0, g->count * sizeof *g->path); /* By first point. */
    memset(g->first_half, 0xFF, g->count * sizeof *g->first_half);
    for (uint32_t first = 0, count, way = 0; way < counts.size / 4; way++, first += count) {
        count = sm_load_u32(counts.data + 4 * (size_t)way);
        if (count < 2 || repeats_a_way(g, first, count, way_sizes))
            continue;
        way_sizes[first] = count;
        for (uint32_t half = 2 * first; half < 2 * (first + count - 1); half++) {
            if (origin(g, half) == origin(g, half ^ 1))
                continue;
            g->next_half[half] = g->first_half[origin(g, half)];
            g->first_half[origin(g, half)] = half;
        }
    }
}

/* Rises with the true angle, counter-clockwise. */
static double angle_between(const uint8_t *from, const uint8_t *to)
{
    double dx = sm_load_f64(to) - sm_load_f64(from), dy = sm_load_f64(to + 8) - sm_load_f64(from + 8);
    double slope = dx / (fabs(dx) + fabs(dy));
    return dy < 0 ? 3 + slope : 1 - slope;
}

static int compare_spokes(const void *left, const void *right)
{
    const spoke *a = left, *b = right;
    if (a->angle != b->angle)
        return a->angle < b->angle ? -1 : 1;
    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    return (a->half > b->half) - (a->half < b->half);
}

static sm_status fail_open(const graph *g, uint32_t vertex, sm_error *error)
{
    char x[SM_NUMBER_MAX + 1] = { 0 }, y[SM_NUMBER_MAX + 1] = { 0 };
    sm_print_double(sm_load_f64(point(g, vertex)), (uint8_t *)x);
    sm_print_double(sm_load_f64(point(g, vertex) + 8), (uint8_t *)y);
    return sm_fail(error, SM_ERROR_DATA, NULL, "a ring is open at %s %s", x, y);
}

static sm_status pair_at(graph *g, uint32_t vertex, sm_error *error)
{
    sm_buffer *list = &g->scratch->junction;
    list->size = 0;
    for (uint32_t half = g->first_half[vertex]; half != NONE; half = g->next_half[half])
        sm_buffer_append(list, &(spoke){ 0, origin(g, half ^ 1), half }, sizeof(spoke));
    SM_TRY(sm_buffer_status(list, error));
    spoke *spokes = (void *)list->data;
    size_t count = list->size / sizeof *spokes, kept = 0;
    for (size_t i = 0; count > 2 && i < count; i++)
        spokes[i].angle = angle_between(point(g, vertex), point(g, spokes[i].to));
    if (count > 2)
        qsort(spokes, count, sizeof *spokes, compare_spokes);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && spokes[i].to == spokes[i + 1].to)
            i++;
        else
            spokes[kept++] = spokes[i];
    }
    if (kept % 2)
        return fail_open(g, vertex, error);
    g->has_junctions |= kept > 2;
    for (size_t i = kept && !g->has_inside_left[spokes[0].half]; i < kept; i += 2) {
        uint32_t a = spokes[i].half, b = spokes[(i + 1) % kept].half;
        g->partner[a] = b;
        g->partner[b] = a;
    }
    return SM_OK;
}

/* Moves the path's halves from `start` up to `end` to a new ring. */
static void cut_ring(graph *g, uint32_t start, uint32_t end)
{
    sm_buffer *points = &g->scratch->points;
    sm_ring ring = { .first = (uint32_t)(points->size / 16), .count = end - start, .is_open = true };
    for (uint32_t i = start; i < end; i++) {
        g->depth[origin(g, g->path[i])] = NONE;
        g->traced[ring.first + i - start] = g->path[i];
        sm_buffer_append(points, point(g, origin(g, g->path[i])), 16);
    }
    sm_buffer_append(&g->scratch->rings, &ring, sizeof ring);
}

static void follow(graph *g, uint32_t half)
{
    for (uint32_t depth = 0; g->partner[half] != NONE;) {
        uint32_t next = g->partner[half ^ 1], met = g->depth[origin(g, half ^ 1)];
        g->partner[half] = g->partner[half ^ 1] = NONE;
        g->depth[origin(g, half)] = depth;
        g->path[depth++] = half;
        if (met != NONE) {
            cut_ring(g, met, depth);
            depth = met;
        }
        half = next;
    }
}

static sm_status trace(graph *g, sm_error *error)
{
    sm_osm_rings *scratch = g->scratch;
    scratch->points.size = scratch->rings.size = 0;
    memset(g->partner, 0xFF, 2 * (size_t)g->count * sizeof *g->partner);
    memset(g->depth, 0xFF, g->count * sizeof *g->depth);
    for (uint32_t vertex = 0; vertex < g->count; vertex++)
        SM_TRY(pair_at(g, vertex, error));
    for (uint32_t half = 0; half < 2 * g->count; half += 2)
        follow(g, half);
    SM_TRY(sm_buffer_status(&scratch->points, error));
    SM_TRY(sm_buffer_status(&scratch->rings, error));
    if (!scratch->rings.size)
        return sm_fail(error, SM_ERROR_DATA, NULL, "its ways enclose nothing");
    sm_ring_points points = { scratch->points.data, NULL, (uint32_t)(scratch->points.size / 16) };
    return sm_nest_rings(&scratch->nesting, &points, (void *)scratch->rings.data,
                         (uint32_t)(scratch->rings.size / sizeof(sm_ring)), error);
}

static void find_insides(graph *g)
{
    const sm_buffer *rings = &g->scratch->rings;
    for (const sm_ring *ring = (void *)rings->data;
         ring < (const sm_ring *)(void *)(rings->data + rings->size); ring++) {
        bool is_left = ring->runs_like_hole == (ring->shell == SM_NO_RING);
        for (uint32_t i = ring->first; i < ring->first + ring->count; i++) {
            g->has_inside_left[g->traced[i]] = is_left;
            g->has_inside_left[g->traced[i] ^ 1] = !is_left;
        }
    }
}

static void put_ring(const sm_osm_rings *scratch, const sm_ring *ring, sm_buffer *wkb)
{
    const uint8_t *points = scratch->points.data + 16 * (size_t)ring->first;
    sm_buffer_u32(wkb, ring->count + 1);
    sm_buffer_append(wkb, points, 16 * (size_t)ring->count);
    sm_buffer_append(wkb, points, 16);
}

static void put_header(sm_buffer *wkb, uint32_t kind, uint32_t count)
{
    sm_buffer_byte(wkb, 1);
    sm_buffer_u32(wkb, kind);
    sm_buffer_u32(wkb, count);
}

static void put_polygons(const sm_osm_rings *scratch, sm_buffer *wkb)
{
    const sm_ring *rings = (const void *)scratch->rings.data;
    uint32_t count = (uint32_t)(scratch->rings.size / sizeof *rings), shells = 0;
    for (uint32_t i = 0; i < count; i++)
        shells += rings[i].shell == SM_NO_RING;
    put_header(wkb, SM_WKB_MULTIPOLYGON, shells);
    for (uint32_t shell = 0; shell < count; shell++) {
        if (rings[shell].shell != SM_NO_RING)
            continue;
        uint32_t own = 0;
        for (uint32_t i = shell; i != SM_NO_RING; i = rings[i].next_hole)
            own++;
        put_header(wkb, SM_WKB_POLYGON, own);
        for (uint32_t i = shell; i != SM_NO_RING; i = rings[i].next_hole)
            put_ring(scratch, &rings[i], wkb);
    }
}

sm_status sm_osm_join_rings(sm_osm_rings *scratch, sm_span xy, sm_span counts, sm_buffer *wkb,
                            sm_error *error)
{
    enum { WORDS = 9, BYTES = WORDS * sizeof(uint32_t) + 2 }; /* For each point. */
    size_t count = xy.size / 16;
    if (!count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it has no ways");
    uint32_t *words =
        count < SIZE_MAX / 2 / BYTES ? (void *)sm_buffer_reserve(&scratch->graph, count * BYTES) : NULL;
    if (!words)
        return sm_fail_memory(error);
    graph g = { .scratch = scratch,
                .xy = xy.data,
                .count = (uint32_t)count,
                .vertex_of = words,
                .first_half = words + count,
                .next_half = words + 2 * count,
                .partner = words + 4 * count,
                .depth = words + 6 * count,
                .path = words + 7 * count,
                .traced = words + 8 * count,
                .has_inside_left = memset(words + WORDS * count, 1, 2 * count) };
    name_vertices(&g);
    link_edges(&g, counts);
    SM_TRY(trace(&g, error));
    if (g.has_junctions) {
        find_insides(&g);
        SM_TRY(trace(&g, error));
    }
    put_polygons(scratch, wkb);
    return sm_buffer_status(wkb, error);
}

void sm_osm_rings_reset(sm_osm_rings *scratch, sm_budget *budget, size_t keep)
{
    sm_buffer *buffers[] = { &scratch->graph, &scratch->junction, &scratch->points, &scratch->rings };
    for (size_t i = 0; i < SM_COUNT(buffers); i++) {
        buffers[i]->budget = budget;
        sm_buffer_reset(buffers[i], keep);
    }
    sm_nesting_reset(&scratch->nesting, budget, keep);
}
