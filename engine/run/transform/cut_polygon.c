/* The rings are broken into arcs that start and end on the seam. Going round the border of the map, one is by
 * turns outside and inside the polygon at each end of an arc, so the ends pair up in order. Following arcs
 * and the border between such pairs gives the new shells. This needs no ring to be wound in any one way. */
#include "run/transform/cut_polygon.h"

#include <assert.h>
#include <stdlib.h>

#include "model/ring.h"
#include "model/wkb.h"

typedef struct {
    sm_path path;
    int sheet;
    size_t ends[2]; /* Where its start and its finish are, among the sorted ends. */
    bool is_taken;
} arc;

/* These sort counter-clockwise: up the east side of the map, and down the west side. */
typedef struct {
    bool is_west;
    double along; /* The latitude, negated in the west. */
    double slope; /* Of its edge, which orders the ends that share a vertex. */
    size_t arc;
    bool is_finish;
} arc_end;

typedef struct {
    sm_path_reader *reader;
    sm_buffer arcs, ends;
    size_t first_inside; /* The border is inside the polygon after this end, and after every second one. */
    double last_latitude;

    /* The result: sm_rings, their x and y, and their Z and M. */
    sm_buffer rings, xy, zm;
    size_t ring_start;
} polygon_task;

static size_t ring_count(const polygon_task *task)
{
    return task->rings.size / sizeof(sm_ring);
}

static sm_ring *ring_at(const polygon_task *task, size_t index)
{
    return (sm_ring *)(void *)task->rings.data + index;
}

static void add_vertex(polygon_task *task, sm_path_vertex vertex, int sheet)
{
    vertex = sm_path_locate(task->reader->seam, vertex, sheet);
    const uint8_t *last = task->xy.size > task->ring_start ? task->xy.data + task->xy.size - 16 : NULL;
    if (last && sm_is_on_seam(&vertex) && sm_load_f64(last) == vertex.values[0] &&
        sm_load_f64(last + 8) == vertex.values[1])
        return;
    sm_buffer_append(&task->xy, vertex.values, 16);
    sm_buffer_append(&task->zm, vertex.values + 2, 16);
}

/* Makes a ring of the vertices that were added, unless they are too few. */
static void end_ring(polygon_task *task)
{
    size_t start = task->ring_start, count = (task->xy.size - start) / 16;
    if (count < 4 || task->xy.failed) {
        task->xy.size = task->zm.size = start;
        return;
    }
    sm_ring ring = { .first = (uint32_t)(start / 16),
                     .count = (uint32_t)count,
                     .shell = SM_NO_RING,
                     .next_hole = SM_NO_RING,
                     .chains = SM_NO_RING,
                     .box = SM_EMPTY_BOX };
    sm_box_add_points(&ring.box, task->xy.data + start, count, 16);
    sm_buffer_append(&task->rings, &ring, sizeof ring);
    task->ring_start = task->xy.size;
}

static void add_end(polygon_task *task, const sm_path_vertex *end, const sm_path_vertex *neighbour, int sheet,
                    bool is_finish)
{
    bool is_west = sm_unrolled(end) < 360.0 * sheet;
    double sign = is_west ? -1 : 1;
    arc_end added = { .is_west = is_west,
                      .along = sign * end->latitude,
                      .slope = atan2(sign * (neighbour->latitude - end->latitude),
                                     fabs(sm_unrolled(neighbour) - sm_unrolled(end))),
                      .arc = task->arcs.size / sizeof(arc),
                      .is_finish = is_finish };
    sm_buffer_append(&task->ends, &added, sizeof added);
}

/* For a ring that starts on the seam. Edges along the seam are left out, as the border takes their place. */
static void break_into_arcs(polygon_task *task, sm_path ring)
{
    const sm_path_vertex *vertices = sm_path_vertices(task->reader, ring);
    for (size_t start = 0, at = 1; at < ring.count; at++) {
        if (!sm_is_on_seam(&vertices[at]))
            continue;
        if (at > start + 1 || sm_unrolled(&vertices[at]) != sm_unrolled(&vertices[start])) {
            arc added = { .path = { .first = ring.first + start, .count = at - start + 1 },
                          .sheet = sm_sheet_of_edge(&vertices[start], &vertices[start + 1]) };
            add_end(task, &vertices[start], &vertices[start + 1], added.sheet, false);
            add_end(task, &vertices[at], &vertices[at - 1], added.sheet, true);
            sm_buffer_append(&task->arcs, &added, sizeof added);
        }
        start = at;
    }
}

/* Returns whether the ring stays whole, as one does that touches the seam at one vertex or none. */
static bool break_ring(polygon_task *task, sm_path ring)
{
    sm_path_reader *reader = task->reader;
    size_t size = reader->vertices.size, contacts = 0, first_contact = 0;
    sm_path split = sm_path_split(reader, ring);
    for (size_t i = 0; i + 1 < split.count; i++)
        if (sm_is_on_seam(&sm_path_vertices(reader, split)[i]) && !contacts++)
            first_contact = i;
    if (!contacts || (contacts == 1 && !sm_path_winding(reader, ring))) {
        reader->vertices.size = size;
        return true;
    }
    break_into_arcs(task, sm_path_rotate(reader, split, first_contact));
    return false;
}

static int compare_ends(const void *first, const void *second)
{
    const arc_end *a = first, *b = second;
    if (a->is_west != b->is_west)
        return a->is_west ? 1 : -1;
    if (a->along != b->along)
        return a->along > b->along ? 1 : -1;
    if (a->slope != b->slope)
        return a->slope > b->slope ? 1 : -1;
    if (a->arc != b->arc)
        return a->arc > b->arc ? 1 : -1;
    return a->is_finish - b->is_finish;
}

/* Goes along one side of the map, from `at` to a latitude. A side that is curved gets a vertex each degree.
 */
static void follow_side(polygon_task *task, sm_path_vertex *at, double latitude)
{
    int steps = task->reader->seam->is_straight ? 0 : (int)fabs(latitude - at->latitude);
    double step = (latitude - at->latitude) / (steps + 1);
    for (int i = 0; i < steps; i++) {
        at->latitude += step;
        add_vertex(task, *at, 0);
    }
    at->latitude = latitude;
}

/* Adds the vertices that lie between the ends of two arcs. They take the Z and M of `at`, the first end. */
static void follow_border(polygon_task *task, sm_path_vertex at, const arc_end *from, const arc_end *to,
                          bool runs_counter_clockwise)
{
    at.longitude = from->is_west ? -180 : 180;
    at.sheet = 0;
    at.is_new = true;
    if (from->is_west != to->is_west) {
        follow_side(task, &at,
                    from->is_west == runs_counter_clockwise ? -task->last_latitude : task->last_latitude);
        add_vertex(task, at, 0);
        at.longitude = -at.longitude;
        add_vertex(task, at, 0);
    }
    follow_side(task, &at, to->is_west ? -to->along : to->along);
}

static void trace_shell(polygon_task *task, arc *first)
{
    arc *arcs = (arc *)(void *)task->arcs.data, *next = first;
    const arc_end *ends = (const arc_end *)(const void *)task->ends.data;
    size_t end_count = task->ends.size / sizeof *ends;
    for (bool is_backward = false; !next->is_taken;) {
        const sm_path_vertex *vertices = sm_path_vertices(task->reader, next->path);
        size_t last = next->path.count - 1, leaving = next->ends[!is_backward];
        for (size_t i = 0; i <= last; i++)
            add_vertex(task, vertices[is_backward ? last - i : i], next->sheet);
        next->is_taken = true;
        bool runs_counter_clockwise = leaving % 2 == task->first_inside;
        const arc_end *entry = &ends[(leaving + (runs_counter_clockwise ? 1 : end_count - 1)) % end_count];
        follow_border(task, vertices[is_backward ? 0 : last], &ends[leaving], entry, runs_counter_clockwise);
        next = &arcs[entry->arc];
        is_backward = entry->is_finish;
    }
    assert(next == first);
    add_vertex(task, *sm_path_vertices(task->reader, first->path), first->sheet);
    end_ring(task);
}

static void trace_shells(polygon_task *task)
{
    arc *arcs = (arc *)(void *)task->arcs.data;
    arc_end *ends = (arc_end *)(void *)task->ends.data;
    size_t count = task->arcs.size / sizeof *arcs;
    if (!count || task->arcs.failed || task->ends.failed)
        return;
    qsort(ends, 2 * count, sizeof *ends, compare_ends);
    for (size_t i = 0; i < 2 * count; i++)
        arcs[ends[i].arc].ends[ends[i].is_finish] = i;
    for (size_t i = 0; i < count; i++)
        if (!arcs[i].is_taken)
            trace_shell(task, &arcs[i]);
}

/* Of the two poles, a ring that goes round holds the one that it is nearer to. */
static bool holds_south_pole(const sm_path_reader *reader, const sm_path *rings, size_t count)
{
    int windings = 0;
    double sum = 0;
    for (size_t ring = 0; ring < count; ring++) {
        int winding = sm_path_winding(reader, rings[ring]);
        const sm_path_vertex *vertices = sm_path_vertices(reader, rings[ring]);
        for (size_t i = 1; winding && !windings && i < rings[ring].count; i++)
            sum += (vertices[i].latitude + vertices[i - 1].latitude) * winding *
                   (sm_unrolled(&vertices[i]) - sm_unrolled(&vertices[i - 1]));
        windings += abs(winding);
    }
    return windings % 2 && sum < 0;
}

static bool holds_hole(polygon_task *task, sm_ring *shell, const sm_ring *hole, sm_buffer *chains)
{
    sm_ring_side side = sm_box_intersects(&shell->box, &hole->box) ? SM_RING_BORDER : SM_RING_OUTSIDE;
    uint64_t steps = 0;
    for (size_t i = 0; i < hole->count && side == SM_RING_BORDER; i++) {
        const uint8_t *vertex = task->xy.data + 16 * (hole->first + i);
        side = sm_ring_locate(shell, task->xy.data, sm_load_f64(vertex), sm_load_f64(vertex + 8), chains,
                              &steps);
    }
    return side == SM_RING_INSIDE;
}

/* A hole that lies in no shell, as in an invalid polygon, goes to the first. */
static void assign_holes(polygon_task *task, size_t shells)
{
    sm_buffer chains = sm_buffer_on(task->xy.budget);
    for (size_t index = ring_count(task); index-- > shells;) {
        sm_ring *hole = ring_at(task, index);
        size_t shell = shells - 1;
        while (shell && !holds_hole(task, ring_at(task, shell), hole, &chains))
            shell--;
        hole->next_hole = ring_at(task, shell)->next_hole;
        ring_at(task, shell)->next_hole = (uint32_t)index;
    }
    task->rings.failed |= chains.failed;
    sm_buffer_free(&chains);
}

static void write_polygon(const polygon_task *task, uint32_t shell, uint32_t code, sm_buffer *into)
{
    uint32_t count = 0;
    for (uint32_t index = shell; index != SM_NO_RING; index = ring_at(task, index)->next_hole)
        count++;
    sm_buffer_byte(into, 1);
    sm_buffer_u32(into, code);
    sm_buffer_u32(into, count);
    for (uint32_t index = shell; index != SM_NO_RING; index = ring_at(task, index)->next_hole) {
        const sm_ring *ring = ring_at(task, index);
        sm_buffer_u32(into, ring->count);
        for (size_t i = ring->first; i < ring->first + ring->count; i++) {
            sm_buffer_append(into, task->xy.data + 16 * i, 16);
            sm_buffer_append(into, task->zm.data + 16 * i, sm_wkb_stride(code) - 16);
        }
    }
}

/* Where the poles are infinitely far, a shape that holds one ends at the map's usual edge, or beyond its own.
 */
static double find_last_latitude(const sm_path_reader *reader, sm_path shell)
{
    sm_box box = sm_path_bounds(reader, shell);
    double reach = SM_MAX(box.ymax, -box.ymin);
    return reach < reader->seam->last_latitude ? reader->seam->last_latitude : (reach + 90) / 2;
}

static void add_whole_ring(polygon_task *task, sm_path ring)
{
    sm_box box = sm_path_bounds(task->reader, ring);
    for (size_t i = 0; i < ring.count; i++)
        add_vertex(task, sm_path_vertices(task->reader, ring)[i], (int)lround((box.xmin + box.xmax) / 720));
    end_ring(task);
}

static bool has_failed(const polygon_task *task)
{
    return task->arcs.failed || task->ends.failed || task->rings.failed || task->xy.failed || task->zm.failed;
}

uint32_t sm_cut_polygon(sm_path_reader *reader, const sm_path *rings, size_t count, uint32_t code,
                        sm_buffer *into)
{
    sm_buffer empty = sm_buffer_on(into->budget), stays_whole = empty;
    polygon_task task = { .reader = reader,
                          .arcs = empty,
                          .ends = empty,
                          .first_inside = holds_south_pole(reader, rings, count),
                          .last_latitude = find_last_latitude(reader, rings[0]),
                          .rings = empty,
                          .xy = empty,
                          .zm = empty };
    for (size_t i = 0; i < count; i++)
        sm_buffer_byte(&stays_whole, break_ring(&task, rings[i]));
    trace_shells(&task);
    uint32_t shells = (uint32_t)ring_count(&task);
    for (size_t i = 1; i < stays_whole.size; i++)
        if (stays_whole.data[i])
            add_whole_ring(&task, rings[i]);
    if (shells && !has_failed(&task))
        assign_holes(&task, shells);
    into->failed |= has_failed(&task) || stays_whole.failed;
    for (uint32_t shell = 0; shell < shells && !into->failed; shell++)
        write_polygon(&task, shell, code, into);
    sm_buffer *buffers[] = { &stays_whole, &task.arcs, &task.ends, &task.rings, &task.xy, &task.zm };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    return shells;
}
