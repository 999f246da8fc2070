#include "run/transform/path.h"

#define ROUNDING 1e-9 /* In degrees: a tenth of a millimetre. */

static sm_path begin_path(const sm_path_reader *reader)
{
    return (sm_path){ .first = reader->vertices.size / sizeof(sm_path_vertex) };
}

static void add(sm_path_reader *reader, sm_path_vertex vertex)
{
    sm_buffer_append(&reader->vertices, &vertex, sizeof vertex);
}

static sm_path end_path(const sm_path_reader *reader, sm_path path)
{
    path.count = reader->vertices.failed ? 0 : begin_path(reader).first - path.first;
    return path;
}

static void read_block(sm_path_reader *reader, const uint8_t *at, size_t count, size_t stride, int *sheet)
{
    sm_vertex_block block = { .count = count };
    for (size_t i = 0; i < count; i++) {
        block.x[i] = sm_load_f64(at + i * stride);
        block.y[i] = sm_load_f64(at + i * stride + 8);
    }
    sm_seam_to_degrees(reader->seam, sm_block_vertices(&block));
    for (size_t i = 0; i < count; i++, at += stride) {
        while (reader->next < reader->end && reader->wkb + reader->next->to == at)
            *sheet += reader->next++->step;
        sm_path_vertex vertex = { .longitude = block.x[i], .latitude = block.y[i], .sheet = *sheet };
        memcpy(vertex.values, at, stride);
        if (vertex.values[1] <= reader->seam->south_pole || vertex.values[1] >= reader->seam->north_pole)
            vertex.latitude = copysign(90, vertex.latitude); /* Equal-area maps are imprecise there. */
        if (!(fabs(vertex.longitude) < 720 && fabs(vertex.latitude) < 91)) {
            reader->has_failed = true;
            vertex.longitude = vertex.latitude = 0;
        }
        if (fabs(fabs(vertex.longitude) - 180) < ROUNDING)
            vertex.longitude = copysign(180, vertex.longitude);
        add(reader, vertex);
    }
}

static bool is_at_pole(const sm_path_vertex *vertex)
{
    return fabs(vertex->latitude) > 90 - ROUNDING;
}

static sm_path_vertex at_pole_beside(sm_path_vertex pole, const sm_path_vertex *neighbour)
{
    pole.longitude = neighbour->longitude;
    pole.sheet = neighbour->sheet;
    pole.is_new = true;
    return pole;
}

/* A ring that passes through a pole does not go round it. It runs along the pole's edge of the map, from the
 * meridian by which it came to the one by which it leaves. */
static sm_path spread_pole(sm_path_reader *reader, sm_path ring)
{
    size_t start = 0;
    const sm_path_vertex *vertices = sm_path_vertices(reader, ring);
    for (size_t i = 1; i < ring.count && !start; i++)
        if (is_at_pole(&vertices[i - 1]) && !is_at_pole(&vertices[i]))
            start = i;
    if (!start)
        return ring;
    sm_path_vertex pole = vertices[start - 1];
    ring = sm_path_rotate(reader, ring, start);
    if (!ring.count)
        return ring;
    vertices = sm_path_vertices(reader, ring);
    size_t kept = ring.count - 1;
    while (is_at_pole(&vertices[kept - 1]))
        kept--;
    sm_path_vertex first = vertices[0], last = vertices[kept - 1];
    reader->vertices.size = (ring.first + kept) * sizeof first;
    add(reader, at_pole_beside(pole, &last));
    add(reader, at_pole_beside(pole, &first));
    add(reader, first);
    reader->has_spread_pole = true;
    return end_path(reader, ring);
}

sm_path sm_path_read(sm_path_reader *reader, const uint8_t **at, size_t stride, bool is_ring)
{
    size_t count = sm_load_u32(*at);
    const uint8_t *start = *at + 4;
    sm_path path = begin_path(reader);
    int sheet = 0;
    *at = start + count * stride;
    for (size_t done = 0; done < count; done += SM_BLOCK_VERTICES)
        read_block(reader, start + done * stride, SM_MIN(count - done, (size_t)SM_BLOCK_VERTICES), stride,
                   &sheet);
    path = end_path(reader, path);
    if (!is_ring || !path.count)
        return path;
    if (count == 1 || memcmp(start, *at - stride, 16) != 0) { /* An open ring closes the short way. */
        sm_path_vertex first = sm_path_vertices(reader, path)[0];
        double last = sm_unrolled(&sm_path_vertices(reader, path)[count - 1]);
        first.sheet = (int)lround((last - first.longitude) / 360);
        add(reader, first);
        path = end_path(reader, path);
    }
    return reader->poles_are_points ? spread_pole(reader, path) : path;
}

/* Where an edge meets the east side of `sheet`. It is reckoned from the west, and from that sheet, so that
 * neighbours which share the edge get the same vertex. */
static sm_path_vertex meet_seam(const sm_path_vertex *west, const sm_path_vertex *east, int sheet)
{
    double before = 180 + 360.0 * (sheet - west->sheet) - west->longitude;
    double after = east->longitude - (180 + 360.0 * (sheet - east->sheet));
    double share = before / (before + after);
    sm_path_vertex vertex = { .longitude = 180,
                              .latitude = west->latitude + (east->latitude - west->latitude) * share,
                              .sheet = sheet,
                              .is_new = true };
    for (size_t i = 2; i < SM_COUNT(vertex.values); i++)
        vertex.values[i] = west->values[i] + (east->values[i] - west->values[i]) * share;
    return vertex;
}

static void add_crossings(sm_path_reader *reader, const sm_path_vertex *from, const sm_path_vertex *to)
{
    bool runs_east = sm_unrolled(from) < sm_unrolled(to);
    const sm_path_vertex *west = runs_east ? from : to, *east = runs_east ? to : from;
    int first = (int)floor((sm_unrolled(west) + 180) / 360);
    int last = (int)ceil((sm_unrolled(east) - 180) / 360) - 1;
    for (int i = 0; i <= last - first; i++)
        add(reader, meet_seam(west, east, runs_east ? first + i : last - i));
}

sm_path sm_path_split(sm_path_reader *reader, sm_path path)
{
    sm_path split = begin_path(reader);
    for (size_t i = 0; i < path.count; i++) { /* The vertices are copied, as adding may move them. */
        sm_path_vertex from = sm_path_vertices(reader, path)[i ? i - 1 : 0];
        sm_path_vertex to = sm_path_vertices(reader, path)[i];
        add_crossings(reader, &from, &to);
        add(reader, to);
    }
    return end_path(reader, split);
}

sm_path sm_path_rotate(sm_path_reader *reader, sm_path ring, size_t start)
{
    sm_path rotated = begin_path(reader);
    int winding = sm_path_winding(reader, ring);
    for (size_t i = start; i < start + ring.count; i++) {
        bool is_second_lap = i >= ring.count;
        sm_path_vertex vertex = sm_path_vertices(reader, ring)[is_second_lap ? i - ring.count + 1 : i];
        vertex.sheet += is_second_lap ? winding : 0;
        add(reader, vertex);
    }
    return end_path(reader, rotated);
}

int sm_path_winding(const sm_path_reader *reader, sm_path ring)
{
    if (!ring.count)
        return 0;
    const sm_path_vertex *vertices = sm_path_vertices(reader, ring);
    return vertices[ring.count - 1].sheet - vertices[0].sheet;
}

sm_box sm_path_bounds(const sm_path_reader *reader, sm_path path)
{
    sm_box box = SM_EMPTY_BOX;
    for (size_t i = 0; i < path.count; i++) {
        const sm_path_vertex *vertex = &sm_path_vertices(reader, path)[i];
        double x = sm_unrolled(vertex), y = vertex->latitude;
        sm_box_extend(&box, &(sm_box){ .xmin = x, .ymin = y, .xmax = x, .ymax = y });
    }
    return box;
}

sm_path_vertex sm_path_locate(const sm_seam *seam, sm_path_vertex vertex, int sheet)
{
    if (!vertex.is_new && vertex.sheet == sheet)
        return vertex;
    double y;
    vertex.longitude += 360.0 * (vertex.sheet - sheet);
    sm_seam_from_degrees(seam, vertex.longitude, vertex.latitude, &vertex.values[0], &y);
    if (vertex.is_new || !seam->is_straight)
        vertex.values[1] = y;
    vertex.sheet = sheet;
    vertex.is_new = false;
    return vertex;
}
