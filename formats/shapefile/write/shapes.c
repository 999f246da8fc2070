#include "shapefile/write/shapes.h"

#define NO_MEASURE (-1e39) /* Anything below -1e38. */
#define RECORD_HEADER 8

static uint32_t shape_type(uint32_t code)
{
    static const uint8_t flat[] = {
        [SM_WKB_POINT] = 1, [SM_WKB_MULTIPOINT] = 8, [SM_WKB_MULTILINESTRING] = 3, [SM_WKB_MULTIPOLYGON] = 5
    };
    uint32_t type = flat[sm_wkb_kind(code)];
    if (sm_wkb_has_z(code))
        return type + 10;
    return sm_wkb_has_m(code) ? type + 20 : type;
}

static void store_big(uint8_t *to, uint64_t value)
{
    sm_store_u32(to, __builtin_bswap32((uint32_t)value));
}

static bool has_vertices(const sm_wkb_runs *runs)
{
    return runs->count > 1 || (runs->count && !isnan(sm_load_f64(runs->vertices)));
}

/* Where the parts of one record go. */
typedef struct {
    uint8_t *starts, *xy;
    uint8_t *extras[2]; /* The values of Z and M, after their ranges; or only one of them. */
    size_t extra_count, points;
    bool has_m;
    double ranges[2][2];
} record;

static void put_extras(record *r, const uint8_t *vertex)
{
    for (size_t i = 0; i < r->extra_count; i++) {
        double value = sm_load_f64(vertex + 16 + 8 * i);
        r->ranges[i][0] = fmin(r->ranges[i][0], value);
        r->ranges[i][1] = fmax(r->ranges[i][1], value);
        bool is_missing = r->has_m && i + 1 == r->extra_count && isnan(value);
        sm_store_f64(r->extras[i] + 8 * r->points, is_missing ? NO_MEASURE : value);
    }
}

static void put_run(record *r, const sm_wkb_runs *runs)
{
    bool is_reversed = false;
    if (sm_wkb_kind(runs->code) == SM_WKB_POLYGON) { /* Shells run clockwise, and holes the other way. */
        double area = sm_ring_area(runs->vertices, runs->count, runs->stride);
        is_reversed = runs->ring ? area < 0 : area > 0;
    }
    if (r->starts) {
        sm_store_u32(r->starts, (uint32_t)r->points);
        r->starts += 4;
    }
    if (!is_reversed && !r->extra_count) {
        memcpy(r->xy + 16 * r->points, runs->vertices, 16 * runs->count);
        r->points += runs->count;
        return;
    }
    for (size_t i = 0; i < runs->count; i++, r->points++) {
        const uint8_t *vertex = runs->vertices + (is_reversed ? runs->count - 1 - i : i) * runs->stride;
        memcpy(r->xy + 16 * r->points, vertex, 16);
        put_extras(r, vertex);
    }
}

static void put_range(uint8_t *to, double low, double high, double none)
{
    sm_store_f64(to, low <= high ? low : none);
    sm_store_f64(to + 8, low <= high ? high : none);
}

/* Writes a record's content, after its type, and returns its end. */
static uint8_t *put_content(uint32_t code, sm_span wkb, const sm_box *box, uint8_t *to)
{
    uint32_t kind = sm_wkb_kind(code), parts = 0, points = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
        parts += has_vertices(&runs);
        points += has_vertices(&runs) ? (uint32_t)runs.count : 0;
    }
    record r = { .extra_count = sm_wkb_stride(code) / 8 - 2,
                 .has_m = sm_wkb_has_m(code),
                 .ranges = { { INFINITY, -INFINITY }, { INFINITY, -INFINITY } } };
    size_t range_bytes = kind == SM_WKB_POINT ? 0 : 16;
    if (kind != SM_WKB_POINT) {
        memcpy(to, box, sizeof *box);
        to += sizeof *box;
        if (kind != SM_WKB_MULTIPOINT) {
            sm_store_u32(to, parts);
            to += 4;
            r.starts = to + 4;
        }
        sm_store_u32(to, points);
        to += 4 + (r.starts ? 4 * (size_t)parts : 0);
    }
    r.xy = to;
    to += 16 * (size_t)points;
    for (size_t i = 0; i < r.extra_count; i++, to += range_bytes + 8 * (size_t)points)
        r.extras[i] = to + range_bytes;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        if (has_vertices(&runs))
            put_run(&r, &runs);
    for (size_t i = 0; range_bytes && i < r.extra_count; i++)
        put_range(r.extras[i] - range_bytes, r.ranges[i][0], r.ranges[i][1],
                  i + 1 == r.extra_count && r.has_m ? NO_MEASURE : 0);
    return to;
}

/* A NULL `box` makes a null shape. */
static void put_record(sm_shp_shapes *shapes, sm_span wkb, const sm_box *box, sm_buffer *records,
                       sm_buffer *entries)
{
    const size_t most_added = RECORD_HEADER + 44 + 2 * 16 + 4; /* To a geometry's size as WKB. */
    uint8_t *to = sm_buffer_reserve(records, wkb.size + most_added), *entry = sm_buffer_reserve(entries, 8);
    if (!to || !entry)
        return;
    uint8_t *content = to + RECORD_HEADER + 4;
    size_t size = (size_t)((box ? put_content(shapes->code, wkb, box, content) : content) - to);
    store_big(to, ++shapes->rows);
    store_big(to + 4, (size - RECORD_HEADER) / 2);
    sm_store_u32(to + RECORD_HEADER, box ? shape_type(shapes->code) : 0);
    store_big(entry, shapes->size / 2);
    memcpy(entry + 4, to + 4, 4);
    shapes->size += size;
    records->size += size;
    entries->size += 8;
}

void sm_shp_put_shapes(sm_shp_shapes *shapes, const sm_batch *batch, size_t first, size_t count,
                       sm_buffer *records, sm_buffer *entries)
{
    for (size_t row = first; row < first + count; row++) {
        if (!batch->schema->has_geometry || sm_box_is_empty(&batch->boxes[row]))
            put_record(shapes, (sm_span){ 0 }, NULL, records, entries);
        else
            put_record(shapes, sm_column_get(&batch->geometry, row), &batch->boxes[row], records, entries);
    }
    sm_batch_extend(batch, first, count, &shapes->extent);
}

void sm_shp_put_promoted(sm_shp_shapes *shapes, sm_span *old, sm_buffer *records, sm_buffer *entries)
{
    const size_t head = RECORD_HEADER + 4, stride = sm_wkb_stride(shapes->code);
    uint8_t wkb[SM_WKB_HEADER + 4 * sizeof(double)];
    uint8_t *vertex = sm_wkb_put_header(wkb, shapes->code - SM_WKB_MULTIPOINT + SM_WKB_POINT);
    for (sm_span taken;
         old->size >= head &&
         sm_span_take(old, head + (sm_load_u32(old->data + RECORD_HEADER) ? stride : 0), 1, &taken);) {
        if (taken.size == head) {
            put_record(shapes, (sm_span){ 0 }, NULL, records, entries);
            continue;
        }
        memcpy(vertex, taken.data + head, stride);
        if (sm_wkb_has_m(shapes->code) && sm_load_f64(vertex + stride - 8) == NO_MEASURE)
            sm_store_f64(vertex + stride - 8, NAN);
        double x = sm_load_f64(vertex), y = sm_load_f64(vertex + 8);
        put_record(shapes, (sm_span){ wkb, SM_WKB_HEADER + stride }, &(sm_box){ x, y, x, y }, records,
                   entries);
    }
}

void sm_shp_put_header(const sm_shp_shapes *shapes, uint64_t size, uint8_t header[SM_SHP_HEADER_BYTES])
{
    const sm_extent *extent = &shapes->extent;
    memset(header, 0, SM_SHP_HEADER_BYTES);
    store_big(header, 9994);
    store_big(header + 24, size / 2);
    sm_store_u32(header + 28, 1000);
    sm_store_u32(header + 32, shape_type(shapes->code));
    if (!sm_box_is_empty(&extent->box))
        memcpy(header + 36, &extent->box, sizeof extent->box);
    put_range(header + 68, extent->zmin, extent->zmax, 0);
    put_range(header + 84, extent->mmin, extent->mmax, 0);
}
