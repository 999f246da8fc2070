#include "model/geometry/cover.h"

#include <stdlib.h>

#include "model/geometry/parts.h"

bool sm_covers_point(const sm_edge_index *area, sm_xy point)
{
    int winding = 0;
    bool is_on = false;
    sm_chain_search search = sm_edge_index_cast_ray(area, point);
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));)
        winding +=
            sm_edge_index_ring(area, chain->ring)->direction * sm_chain_winding(area, chain, point, &is_on);
    return is_on || winding != 0;
}

static bool meets_an_edge(const sm_edge_index *area, sm_xy from, sm_xy to)
{
    sm_chain_search search = sm_edge_index_search(area, sm_edge_box(from, to));
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));)
        for (size_t i = chain->first; i < chain->first + chain->edges; i++)
            if (sm_edges_meet(from, to, sm_edge_index_vertex(area, i), sm_edge_index_vertex(area, i + 1)))
                return true;
    return false;
}

static bool is_finite(sm_xy vertex)
{
    return isfinite(vertex.x) && isfinite(vertex.y);
}

/* 0 if no vertex of the run is a place. */
static unsigned cover_of_run(const sm_edge_index *area, const sm_wkb_runs *run, bool may_meet_an_edge)
{
    sm_xy first = { .x = NAN, .y = NAN }, last = first;
    for (const uint8_t *at = run->vertices; at < run->at; at += run->stride) {
        sm_xy vertex = sm_xy_at(at);
        if (!is_finite(vertex))
            continue;
        if (!is_finite(first))
            first = vertex;
        else if (meets_an_edge(area, last, vertex))
            return SM_COVER_SOME;
        last = vertex;
        if (!may_meet_an_edge)
            break;
    }
    if (!is_finite(first))
        return 0;
    if (sm_wkb_kind(run->code) == SM_WKB_POLYGON && !sm_xy_equal(first, last) &&
        meets_an_edge(area, last, first))
        return SM_COVER_SOME;
    return sm_covers_point(area, first) ? SM_COVER_ALL : SM_COVER_NONE;
}

static bool polygon_holds(sm_span polygon, sm_xy point)
{
    int winding = 0;
    bool is_on = false;
    for (sm_wkb_runs run = sm_wkb_walk(polygon); sm_wkb_next_run(&run);)
        for (size_t to = 0, from = run.count - 1; to < run.count; from = to++)
            winding += sm_edge_winding(sm_xy_at(run.vertices + from * run.stride),
                                       sm_xy_at(run.vertices + to * run.stride), point, &is_on);
    return winding % 2 != 0;
}

/* Whether a polygon that meets no edge of the area has a whole ring of it inside. */
static bool surrounds_a_ring(const sm_edge_index *area, sm_span polygon)
{
    sm_chain_search search = sm_edge_index_search(area, sm_wkb_box(polygon));
    for (const sm_edge_chain *chain; (chain = sm_chain_search_next(&search));)
        if (chain->first == sm_edge_index_ring(area, chain->ring)->first &&
            polygon_holds(polygon, sm_edge_index_vertex(area, chain->first)))
            return true;
    return false;
}

sm_cover sm_cover_of(const sm_edge_index *area, sm_span wkb, const sm_box *box)
{
    if (!sm_box_intersects(&area->bounds, box))
        return SM_COVER_NONE;
    sm_chain_search search = sm_edge_index_search(area, *box);
    bool is_near_an_edge = sm_chain_search_next(&search) != NULL;
    unsigned cover = 0;
    for (sm_wkb_runs run = sm_wkb_walk(wkb); cover != SM_COVER_SOME && sm_wkb_next_run(&run);) {
        cover |= cover_of_run(area, &run, is_near_an_edge);
        if (cover && !is_near_an_edge)
            return (sm_cover)cover;
    }
    for (sm_span part; cover != SM_COVER_SOME && sm_wkb_next_part(&wkb, &part);)
        if (sm_wkb_is_polygonal(sm_wkb_code(part)) && surrounds_a_ring(area, part))
            cover = SM_COVER_SOME;
    return cover ? (sm_cover)cover : SM_COVER_NONE;
}

void sm_clip_points(const sm_edge_index *area, sm_span wkb, sm_buffer *into)
{
    bool is_multi = sm_wkb_kind(sm_wkb_code(wkb)) == SM_WKB_MULTIPOINT;
    size_t start = is_multi ? sm_wkb_begin(into, sm_wkb_code(wkb)) : into->size;
    uint32_t count = 0;
    for (sm_span point; sm_wkb_next_part(&wkb, &point);) {
        sm_xy position = sm_xy_at(point.data + SM_WKB_HEADER);
        if (is_finite(position) && sm_covers_point(area, position)) {
            sm_buffer_append(into, point.data, point.size);
            count++;
        }
    }
    if (!count)
        into->size = start;
    else if (is_multi)
        sm_wkb_set_count(into, start, count);
}

/* ---- Lines ---- */

/* A point at which an edge of a line meets the area's border. */
typedef struct {
    sm_xy at;
    double along; /* From 0 at the edge's start to 1 at its end. */
    int overlaps; /* 1 where it begins to run along the border, and -1 where it stops. */
} crossing;

typedef struct {
    const sm_edge_index *area;
    uint32_t code; /* Of a single line. */
    size_t stride;
    const uint8_t *from, *to; /* The edge that is being cut. */
    sm_buffer crossings, *into;
    bool is_covered; /* Where the edge before ended. */
    size_t start;    /* Of the line that is being written. */
    uint32_t vertices, lines;
    bool has_lost_some;
} line_cutter;

static void add_crossing(line_cutter *cutter, sm_xy at, int overlaps)
{
    sm_xy from = sm_xy_at(cutter->from), to = sm_xy_at(cutter->to);
    double dx = to.x - from.x, dy = to.y - from.y;
    crossing found = { .at = at,
                       .along = fabs(dx) > fabs(dy) ? (at.x - from.x) / dx : (at.y - from.y) / dy,
                       .overlaps = overlaps };
    sm_buffer_append(&cutter->crossings, &found, sizeof found);
}

static void meet_edge(line_cutter *cutter, sm_xy c, sm_xy d)
{
    sm_xy a = sm_xy_at(cutter->from), b = sm_xy_at(cutter->to);
    if (!sm_edges_meet(a, b, c, d))
        return;
    int c_turn = sm_turn(a, b, c), d_turn = sm_turn(a, b, d);
    if (!c_turn && !d_turn) {
        bool runs_alike = (b.x - a.x) * (d.x - c.x) + (b.y - a.y) * (d.y - c.y) > 0;
        add_crossing(cutter, sm_xy_clamp(c, sm_edge_box(a, b)), runs_alike ? 1 : -1);
        add_crossing(cutter, sm_xy_clamp(d, sm_edge_box(a, b)), runs_alike ? -1 : 1);
    } else if (!c_turn || !d_turn) {
        add_crossing(cutter, c_turn ? d : c, 0);
    } else if (!sm_turn(c, d, a) || !sm_turn(c, d, b)) {
        add_crossing(cutter, sm_turn(c, d, a) ? b : a, 0);
    } else {
        add_crossing(cutter, sm_edges_crossing(a, b, c, d), 0);
    }
}

static int compare_crossings(const void *first, const void *second)
{
    const crossing *a = first, *b = second;
    if (a->along != b->along)
        return a->along < b->along ? -1 : 1;
    return memcmp(&a->at, &b->at, sizeof a->at); /* So that every qsort gives the same order. */
}

static void put_vertex(line_cutter *cutter, const crossing *where)
{
    cutter->vertices++;
    if (where->along == 0 || where->along == 1) {
        sm_buffer_append(cutter->into, where->along == 0 ? cutter->from : cutter->to, cutter->stride);
        return;
    }
    sm_buffer_append(cutter->into, &where->at, sizeof where->at);
    for (size_t at = sizeof where->at; at < cutter->stride; at += sizeof(double)) {
        double first = sm_load_f64(cutter->from + at);
        double value = first + where->along * (sm_load_f64(cutter->to + at) - first);
        sm_buffer_append(cutter->into, &value, sizeof value);
    }
}

static void end_line(line_cutter *cutter)
{
    if (cutter->vertices)
        sm_wkb_set_count(cutter->into, cutter->start, cutter->vertices);
    cutter->vertices = 0;
}

/* Goes on from `point`, which is on the edge, through a stretch that is all covered or not at all. */
static void begin_stretch(line_cutter *cutter, const crossing *point, bool is_covered)
{
    cutter->is_covered = is_covered;
    cutter->has_lost_some |= !is_covered;
    if (is_covered && !cutter->vertices) {
        cutter->start = sm_wkb_begin(cutter->into, cutter->code);
        cutter->lines++;
        put_vertex(cutter, point);
    } else if (!is_covered && cutter->vertices) {
        if (point->along > 0) /* The edge's start is written already. */
            put_vertex(cutter, point);
        end_line(cutter);
    }
}

/* Sorts the points at which the edge meets the border, and adds its end. Returns false if it meets none. */
static bool find_crossings(line_cutter *cutter)
{
    const sm_edge_index *area = cutter->area;
    sm_xy from = sm_xy_at(cutter->from), to = sm_xy_at(cutter->to);
    cutter->crossings.size = 0;
    sm_chain_search search = sm_edge_index_search(area, sm_edge_box(from, to));
    for (const sm_edge_chain *chain; !sm_xy_equal(from, to) && (chain = sm_chain_search_next(&search));)
        for (size_t i = chain->first; i < chain->first + chain->edges; i++)
            meet_edge(cutter, sm_edge_index_vertex(area, i), sm_edge_index_vertex(area, i + 1));
    if (!cutter->crossings.size)
        return false;
    add_crossing(cutter, to, 0);
    qsort(cutter->crossings.data, cutter->crossings.size / sizeof(crossing), sizeof(crossing),
          compare_crossings);
    return true;
}

static void cut_edge(line_cutter *cutter)
{
    crossing last = { .at = sm_xy_at(cutter->from) };
    if (!find_crossings(cutter))
        begin_stretch(cutter, &last, cutter->is_covered);
    const crossing *crossings = (const void *)cutter->crossings.data;
    int overlaps = 0;
    for (size_t i = 0; i < cutter->crossings.size / sizeof *crossings; i++) {
        const crossing *next = &crossings[i];
        sm_xy middle = { .x = (last.at.x + next->at.x) / 2, .y = (last.at.y + next->at.y) / 2 };
        if (next->along > last.along) {
            begin_stretch(cutter, &last, overlaps > 0 || sm_covers_point(cutter->area, middle));
            last = *next;
        }
        overlaps += next->overlaps;
    }
    if (cutter->vertices)
        put_vertex(cutter, &(crossing){ .along = 1 });
}

static void cut_line(line_cutter *cutter, const sm_wkb_runs *run)
{
    /* A repeated first vertex belongs with the first edge that has a length. */
    const uint8_t *second = run->vertices;
    while (second < run->at && sm_xy_equal(sm_xy_at(second), sm_xy_at(run->vertices)))
        second += run->stride;
    if (second == run->at) {
        cutter->has_lost_some |= run->count && !sm_covers_point(cutter->area, sm_xy_at(run->vertices));
        return;
    }
    cutter->is_covered = sm_covers_point(cutter->area, sm_xy_at(run->vertices));
    for (cutter->to = second; cutter->to < run->at; cutter->to += run->stride) {
        cutter->from = cutter->to - run->stride;
        cut_edge(cutter);
    }
    end_line(cutter);
}

sm_status sm_clip_lines(const sm_edge_index *area, sm_span wkb, sm_buffer *into, sm_error *error)
{
    uint32_t code = sm_wkb_code(wkb);
    bool is_multi = sm_wkb_kind(code) == SM_WKB_MULTILINESTRING;
    line_cutter cutter = { .area = area,
                           .code = is_multi ? code - SM_WKB_TO_MULTI : code,
                           .stride = sm_wkb_stride(code),
                           .crossings = sm_buffer_on(into->budget),
                           .into = into };
    size_t start = sm_wkb_begin(into, cutter.code + SM_WKB_TO_MULTI);
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);)
        cut_line(&cutter, &run);
    sm_wkb_set_count(into, start, cutter.lines);
    bool has_failed = cutter.crossings.failed || into->failed;
    sm_buffer_free(&cutter.crossings);
    if (has_failed)
        return sm_fail_memory(error);
    if (!cutter.has_lost_some) {
        into->size = start;
        sm_buffer_append(into, wkb.data, wkb.size);
    } else if (!cutter.lines) {
        into->size = start;
    } else if (cutter.lines == 1 && !is_multi) {
        into->size -= SM_WKB_MULTI_HEADER;
        memmove(into->data + start, into->data + start + SM_WKB_MULTI_HEADER, into->size - start);
    }
    return SM_OK;
}
