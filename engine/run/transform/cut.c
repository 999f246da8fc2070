#include "run/transform/cut.h"

#include "model/geometry/parts.h"
#include "run/transform/cut_polygon.h"

typedef struct {
    sm_path_reader *reader;
    const uint8_t *end; /* Of the WKB. */
    sm_buffer *into;
    sm_buffer paths; /* Of the line or the polygon in hand. */
    bool has_cut;
} cut_task;

/* Appends a header and a count of 0, and returns where that count is. */
static size_t begin_list(sm_buffer *into, uint32_t code)
{
    sm_buffer_byte(into, 1);
    sm_buffer_u32(into, code);
    sm_buffer_u32(into, 0);
    return into->size - 4;
}

static void add_to_count(sm_buffer *into, size_t place, uint32_t more)
{
    if (!into->failed)
        sm_store_u32(into->data + place, sm_load_u32(into->data + place) + more);
}

static void write_vertex(cut_task *task, const sm_path_vertex *vertex, int sheet, uint32_t code,
                         size_t count_at)
{
    sm_path_vertex placed = sm_path_locate(task->reader->seam, *vertex, sheet);
    sm_buffer_append(task->into, placed.values, sm_wkb_stride(code));
    add_to_count(task->into, count_at, 1);
}

static bool fits_sheet(sm_box box, int sheet)
{
    return box.xmin - 360.0 * sheet >= -180 - SM_SEAM_TOLERANCE &&
           box.xmax - 360.0 * sheet <= 180 + SM_SEAM_TOLERANCE;
}

/* Writes a line or a polygon in one piece, if its first path fits one sheet. */
static bool write_whole(cut_task *task, const sm_path *paths, size_t count, uint32_t code)
{
    const sm_path_reader *reader = task->reader;
    bool is_polygon = sm_wkb_kind(code) == SM_WKB_POLYGON;
    sm_box outline = sm_path_bounds(reader, paths[0]);
    int sheet = (int)lround((outline.xmin + outline.xmax) / 720);
    for (size_t i = 0; is_polygon && i < count; i++)
        if (sm_path_winding(reader, paths[i]))
            return false;
    if (!fits_sheet(outline, sheet))
        return false;
    size_t count_at = begin_list(task->into, code);
    add_to_count(task->into, count_at, is_polygon ? (uint32_t)count : 0);
    for (const sm_path *path = paths; path < paths + count; path++) {
        sm_box box = sm_path_bounds(reader, *path); /* A hole goes where its shell is. */
        double offset = path->count ? (box.xmin + box.xmax - outline.xmin - outline.xmax) / 720 : 0;
        if (is_polygon) {
            count_at = task->into->size;
            sm_buffer_u32(task->into, 0);
        }
        for (size_t i = 0; i < path->count; i++)
            write_vertex(task, &sm_path_vertices(reader, *path)[i], sheet + (int)lround(offset), code,
                         count_at);
    }
    return true;
}

static bool runs_along_seam(const sm_path_vertex *from, const sm_path_vertex *to)
{
    return sm_is_on_seam(from) && sm_unrolled(from) == sm_unrolled(to);
}

static uint32_t cut_line(cut_task *task, sm_path whole, uint32_t code)
{
    sm_path line = sm_path_split(task->reader, whole);
    const sm_path_vertex *vertices = sm_path_vertices(task->reader, line);
    uint32_t pieces = 0;
    size_t count_at = 0, written = 0;
    int sheet = 0;
    for (size_t i = 1; i < line.count; i++) {
        /* An edge along the seam stays with the piece before it, or at the start with the one after it. */
        bool is_along = runs_along_seam(&vertices[i - 1], &vertices[i]);
        if (!is_along && (!pieces || sm_sheet_of_edge(&vertices[i - 1], &vertices[i]) != sheet)) {
            sheet = sm_sheet_of_edge(&vertices[i - 1], &vertices[i]);
            count_at = begin_list(task->into, code);
            written = pieces++ ? i - 1 : 0;
        }
        while (pieces && written <= i)
            write_vertex(task, &vertices[written++], sheet, code, count_at);
    }
    return pieces;
}

/* Appends the pieces of a line or a polygon, and returns how many there are; 0 if it cannot be cut. */
static uint32_t write_pieces(cut_task *task, const uint8_t *at)
{
    sm_path_reader *reader = task->reader;
    uint32_t code = sm_load_u32(at + 1);
    bool is_polygon = sm_wkb_kind(code) == SM_WKB_POLYGON;
    size_t count = is_polygon ? sm_load_u32(at + SM_WKB_HEADER) : 1;
    at += SM_WKB_HEADER + (is_polygon ? 4 : 0);
    reader->vertices.size = task->paths.size = 0;
    reader->has_failed = reader->has_spread_pole = false;
    for (size_t i = 0; i < count; i++) {
        sm_path path = sm_path_read(reader, &at, sm_wkb_stride(code), is_polygon);
        sm_buffer_append(&task->paths, &path, sizeof path);
    }
    const sm_path *paths = (const sm_path *)(const void *)task->paths.data;
    if (!count || task->paths.failed || reader->has_failed || !paths[0].count)
        return 0;
    if (write_whole(task, paths, count, code)) {
        task->has_cut |= reader->has_spread_pole;
        return 1;
    }
    uint32_t pieces =
        is_polygon ? sm_cut_polygon(reader, paths, count, code, task->into) : cut_line(task, paths[0], code);
    task->has_cut |= pieces > 0;
    return pieces;
}

/* Appends the pieces of the point, line or polygon at `*at`, moves past it, and returns how many there are.
 */
static uint32_t write_part(cut_task *task, const uint8_t **at)
{
    const uint8_t *start = *at;
    const sm_path_reader *reader = task->reader;
    *at += sm_wkb_take(&(sm_span){ start, (size_t)(task->end - start) }).size;
    bool crosses = reader->next < reader->end && reader->wkb + reader->next->to < *at;
    uint32_t pieces = crosses ? write_pieces(task, start) : 0;
    if (!pieces)
        sm_buffer_append(task->into, start, (size_t)(*at - start));
    return SM_MAX(pieces, 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): SM_WKB_MAX_DEPTH bounds it. */
static void write_geometry(cut_task *task, const uint8_t **at)
{
    sm_buffer *into = task->into;
    uint32_t code = sm_load_u32(*at + 1), kind = sm_wkb_kind(code);
    size_t start = into->size;
    if (kind <= SM_WKB_POLYGON) {
        size_t count_at = begin_list(into, code + SM_WKB_MULTIPOINT - SM_WKB_POINT),
               head = into->size - start;
        uint32_t pieces = write_part(task, at);
        add_to_count(into, count_at, pieces);
        if (pieces == 1 && !into->failed) {
            into->size -= head;
            memmove(into->data + start, into->data + start + head, into->size - start);
        }
        return;
    }
    size_t count_at = begin_list(into, code);
    uint32_t members = sm_load_u32(*at + SM_WKB_HEADER);
    *at += SM_WKB_HEADER + 4;
    for (uint32_t i = 0; i < members; i++) {
        if (kind == SM_WKB_COLLECTION)
            write_geometry(task, at);
        add_to_count(into, count_at, kind == SM_WKB_COLLECTION ? 1 : write_part(task, at));
    }
}

bool sm_cut(sm_path_reader *reader, sm_span wkb, sm_buffer *into)
{
    cut_task task = {
        .reader = reader, .end = wkb.data + wkb.size, .into = into, .paths = sm_buffer_on(into->budget)
    };
    reader->vertices = sm_buffer_on(into->budget);
    write_geometry(&task, &wkb.data);
    into->failed |= task.paths.failed || reader->vertices.failed;
    sm_buffer_free(&task.paths);
    sm_buffer_free(&reader->vertices);
    return task.has_cut;
}
