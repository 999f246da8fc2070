#include "shapefile/geometry.h"

#include <inttypes.h>

#include "shapefile/index.h"

#define FETCH_AHEAD (2 * SM_KIB) /* The processor's own prefetching stops at each page. */
#define COUNTED_HEADER (SM_WKB_HEADER + 4)

enum { PATCH_STRIP, PATCH_FAN, PATCH_OUTER_RING, PATCH_INNER_RING, PATCH_FIRST_RING, PATCH_RING };

/* Writes one shape at `at`, where there is room for it. */
typedef struct {
    sm_shp_shape shape;
    uint32_t dimensions; /* SM_WKB_Z and SM_WKB_M. */
    size_t stride;
    uint8_t *at;
    uint32_t members; /* Of the multi geometry, so far. */
    uint64_t *repairs;
    sm_shp_geometry_scratch *scratch;
} writer;

uint32_t sm_shp_form_code(sm_shp_form form)
{
    uint32_t plain = sm_shp_plain_type(form.shape_type);
    if (plain == SM_SHP_NULL)
        return 0;
    uint32_t kind = SM_WKB_MULTIPOLYGON;
    if (plain == SM_SHP_POINT)
        kind = SM_WKB_POINT;
    else if (plain == SM_SHP_MULTIPOINT)
        kind = SM_WKB_MULTIPOINT;
    else if (plain == SM_SHP_LINE)
        kind = SM_WKB_MULTILINESTRING;
    return kind + (sm_shp_type_has_z(form.shape_type) ? SM_WKB_Z : 0u) + (form.has_m ? SM_WKB_M : 0u);
}

static inline void put_count(writer *w, uint32_t count)
{
    sm_store_u32(w->at, count);
    w->at += 4;
}

static inline void put_member(writer *w, uint32_t kind)
{
    w->at = sm_wkb_put_header(w->at, kind + w->dimensions);
    w->members++;
}

static inline void put_points(writer *w, size_t first, size_t count)
{
    const sm_shp_shape shape = w->shape;
    uint8_t *at = w->at;
    w->at += count * w->stride;
    if (!w->dimensions) {
        memcpy(at, shape.xy + 16 * first, 16 * count);
        return;
    }
    bool has_m = sm_wkb_has_m(w->dimensions);
    for (size_t i = first, stride = w->stride; i < first + count; i++, at += stride) {
        memcpy(at, shape.xy + 16 * i, 16);
        if (shape.z)
            memcpy(at + 16, shape.z + 8 * i, 8);
        if (has_m) {
            double m = shape.m ? sm_load_f64(shape.m + 8 * i) : NAN;
            sm_store_f64(at + stride - 8, sm_shp_is_measure(m) ? m : NAN);
        }
    }
}

static void put_multipoint(writer *w)
{
    for (size_t i = 0; i < w->shape.point_count; i++) {
        put_member(w, SM_WKB_POINT);
        put_points(w, i, 1);
    }
}

static void put_lines(writer *w)
{
    for (size_t part = 0; part < w->shape.part_count; part++) {
        uint32_t first = sm_shp_part_start(&w->shape, part),
                 count = sm_shp_part_start(&w->shape, part + 1) - first;
        if (count < 2) {
            w->repairs[SM_REPAIR_LINE_DROPPED]++;
            continue;
        }
        put_member(w, SM_WKB_LINESTRING);
        put_count(w, count);
        put_points(w, first, count);
    }
}

/* Sets the ring's points. Its `count` is 0 if it is too short to keep. */
static inline sm_status take_ring(writer *w, size_t part, sm_ring *ring, sm_error *error)
{
    const sm_shp_shape *shape = &w->shape;
    size_t first = ring->first = sm_shp_part_start(shape, part);
    size_t count = ring->count = sm_shp_part_start(shape, part + 1) - ring->first;
    ring->is_open = false;
    if (count >= 3) {
        const uint8_t *start = shape->xy + 16 * first, *end = start + 16 * (count - 1);
        ring->is_open =
            sm_load_f64(start) != sm_load_f64(end) || sm_load_f64(start + 8) != sm_load_f64(end + 8);
        if (ring->is_open && (isnan(sm_load_f64(start)) || isnan(sm_load_f64(start + 8))))
            return sm_fail(error, SM_ERROR_DATA, NULL, "ring %zu starts at a coordinate that is not a number",
                           part + 1);
        if (shape->part_types) /* The ends of a wall may differ in height alone. */
            ring->is_open |= islessgreater(sm_load_f64(shape->z + 8 * first),
                                           sm_load_f64(shape->z + 8 * (first + count - 1)));
    }
    if (count + ring->is_open < 4) {
        w->repairs[SM_REPAIR_RING_DROPPED]++;
        ring->count = 0;
    }
    return SM_OK;
}

static inline void put_ring(writer *w, const sm_ring *ring)
{
    put_count(w, ring->count + ring->is_open);
    put_points(w, ring->first, ring->count);
    if (ring->is_open) {
        put_points(w, ring->first, 1);
        w->repairs[SM_REPAIR_RING_CLOSED]++;
    }
}

/* Returns where the polygon's count of rings lies, for put_hole. */
static inline uint8_t *put_shell(writer *w, const sm_ring *ring)
{
    put_member(w, SM_WKB_POLYGON);
    uint8_t *polygon = w->at;
    put_count(w, 1);
    put_ring(w, ring);
    return polygon;
}

static void put_hole(writer *w, uint8_t *polygon, const sm_ring *ring)
{
    sm_store_u32(polygon, sm_load_u32(polygon) + 1);
    put_ring(w, ring);
}

static sm_status put_polygons(writer *w, sm_error *error)
{
    sm_ring ring;
    if (w->shape.part_count == 1) { /* A lone ring is a shell, however it is wound. */
        SM_TRY(take_ring(w, 0, &ring, error));
        if (ring.count)
            put_shell(w, &ring);
        return SM_OK;
    }
    size_t most = SM_MIN(w->shape.part_count, w->shape.point_count / 3);
    sm_ring *rings =
        (void *)sm_buffer_reserve(&w->scratch->rings, SM_MIN(most, SIZE_MAX / sizeof ring) * sizeof ring);
    if (!rings)
        return sm_fail_memory(error);
    uint32_t count = 0;
    for (size_t part = 0; part < w->shape.part_count; part++) {
        SM_TRY(take_ring(w, part, &ring, error));
        if (ring.count)
            rings[count++] = ring;
    }
    sm_ring_points points = { w->shape.xy, w->shape.z, w->shape.point_count };
    SM_TRY(sm_nest_rings(&w->scratch->nesting, &points, rings, count, error));
    for (uint32_t i = 0; i < count; i++) {
        bool is_hole = rings[i].shell != SM_NO_RING;
        w->repairs[SM_REPAIR_RING_ROLE] +=
            count > 1 && rings[i].area > 0 && is_hole != rings[i].runs_like_hole;
        if (is_hole)
            continue;
        uint8_t *polygon = put_shell(w, &rings[i]);
        for (uint32_t hole = rings[i].next_hole; hole != SM_NO_RING; hole = rings[hole].next_hole)
            put_hole(w, polygon, &rings[hole]);
    }
    return SM_OK;
}

static void put_triangles(writer *w, size_t part, bool is_fan)
{
    size_t first = sm_shp_part_start(&w->shape, part), end = sm_shp_part_start(&w->shape, part + 1);
    w->repairs[SM_REPAIR_RING_DROPPED] += end - first < 3;
    for (size_t i = first; i + 2 < end; i++) {
        put_member(w, SM_WKB_POLYGON);
        put_count(w, 1);
        put_count(w, 4);
        put_points(w, is_fan ? first : i, 1);
        put_points(w, i + 1, 2);
        put_points(w, is_fan ? first : i, 1);
    }
}

static sm_status put_patches(writer *w, sm_error *error)
{
    uint8_t *polygon = NULL; /* The one that can still take holes. */
    uint32_t opened_by = PATCH_STRIP;
    for (size_t part = 0; part < w->shape.part_count; part++) {
        uint32_t type = sm_load_u32(w->shape.part_types + 4 * part);
        if (type > PATCH_RING)
            return sm_fail(error, SM_ERROR_DATA, NULL, "part %zu has the unknown patch type %" PRIu32,
                           part + 1, type);
        bool is_hole =
            polygon && (type == PATCH_INNER_RING || (type == PATCH_RING && opened_by == PATCH_FIRST_RING));
        if (!is_hole) {
            polygon = NULL;
            opened_by = type;
        }
        if (type <= PATCH_FAN) {
            put_triangles(w, part, type == PATCH_FAN);
            continue;
        }
        sm_ring ring;
        SM_TRY(take_ring(w, part, &ring, error));
        if (ring.count && is_hole)
            put_hole(w, polygon, &ring);
        else if (ring.count)
            polygon = put_shell(w, &ring);
    }
    return SM_OK;
}

/* An upper bound on the size of the shape's WKB. */
static uint64_t room_for(const writer *w, uint32_t plain)
{
    uint64_t per_part = COUNTED_HEADER + 4 + w->stride, per_point = w->stride;
    if (plain == SM_SHP_MULTIPOINT)
        per_point += SM_WKB_HEADER;
    else if (plain == SM_SHP_MULTIPATCH)
        per_point = COUNTED_HEADER + 4 + 4 * w->stride;
    return COUNTED_HEADER + SM_MIN(w->shape.part_count, w->shape.point_count) * per_part +
           w->shape.point_count * per_point;
}

/* Appends nothing if no part is left. SM_ERROR_DATA means a bad record. */
static sm_status append_shape(writer *w, uint32_t code, sm_buffer *into, sm_error *error)
{
    uint32_t plain = sm_shp_plain_type(w->shape.type);
    uint64_t room = room_for(w, plain);
    if (room + into->size > SM_MAX_VALUE_BYTES)
        return sm_fail(error, SM_ERROR_DATA, NULL, "%s", sm_shp_entry_fault(SM_SHP_TOO_LARGE));
    uint8_t *start = sm_buffer_reserve(into, (size_t)room);
    if (!start)
        return sm_fail_memory(error);
    w->at = sm_wkb_put_header(start, code) + (plain == SM_SHP_POINT ? 0 : 4);
    w->members = 0;
    if (plain == SM_SHP_POINT)
        put_points(w, 0, 1);
    else if (plain == SM_SHP_POLYGON)
        SM_TRY(put_polygons(w, error));
    else if (plain == SM_SHP_LINE)
        put_lines(w);
    else if (plain == SM_SHP_MULTIPOINT)
        put_multipoint(w);
    else
        SM_TRY(put_patches(w, error));

    if (plain != SM_SHP_POINT) {
        if (!w->members) {
            w->repairs[SM_REPAIR_GEOMETRY_NULLED] += w->shape.part_count > 0;
            return SM_OK;
        }
        sm_store_u32(start + SM_WKB_HEADER, w->members);
    }
    into->size += (size_t)(w->at - start);
    return SM_OK;
}

static sm_status append_record(writer *w, sm_shp_form form, uint32_t code, sm_span record, sm_batch *batch,
                               size_t row, sm_error *error)
{
    SM_TRY(sm_shp_shape_parse(record, &w->shape, error));
    if (w->shape.type == SM_SHP_NULL)
        return SM_OK;
    if (w->shape.type != form.shape_type)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the shape is a %s in a file of type %s",
                       sm_shp_type_name(w->shape.type), sm_shp_type_name(form.shape_type));
    if (form.watches_m && sm_shp_shape_has_measure(&w->shape))
        sm_batch_want_measures(batch, row);
    return append_shape(w, code, &batch->geometry.bytes, error);
}

/* Most records are a plain point, one line or one closed ring, whose WKB is a fixed head and a copy.
 * Writes such rows from `row` on, into room for the whole piece, and returns the first other row. */
static size_t copy_simple_records(uint32_t type, const uint8_t **next, const uint32_t *sizes, sm_batch *batch,
                                  size_t row)
{
    enum { POINT_RECORD = 28, TYPE_AT = 8, PARTS_AT = 44, POINTS_AT = 48, XY_AT = 56 };
    const sm_column column = batch->geometry;
    const uint8_t *record = *next, *fates = batch->fates;
    uint8_t *at = column.bytes.data + column.bytes.size;
    size_t first = row;
    for (size_t rows = batch->rows; row < rows && fates[row] == SM_ROW_KEPT; record += sizes[row++]) {
        size_t size = sizes[row];
        for (size_t line = 0; line < SM_MIN(size, FETCH_AHEAD); line += 128)
            __builtin_prefetch((const void *)((uintptr_t)record + FETCH_AHEAD + line));
        if (size < POINT_RECORD || sm_load_u32(record + TYPE_AT) != type)
            break;
        if (type == SM_SHP_POINT) {
            sm_box_copy_points(&batch->boxes[row], sm_wkb_put_header(at, SM_WKB_POINT), record + TYPE_AT + 4,
                               1);
            at += SM_WKB_HEADER + 16;
        } else {
            size_t count = (size - XY_AT) / 16;
            if (size < XY_AT + 16 * (type == SM_SHP_LINE ? 2u : 4u) || size % 16 != XY_AT % 16 ||
                sm_load_u32(record + PARTS_AT) != 1 || sm_load_u32(record + POINTS_AT) != count)
                break;
            const uint8_t *xy = record + XY_AT, *last = record + size - 16;
            if (type == SM_SHP_POLYGON &&
                (sm_load_f64(xy) != sm_load_f64(last) || sm_load_f64(xy + 8) != sm_load_f64(last + 8)))
                break;
            at = sm_wkb_put_header(at, type == SM_SHP_LINE ? SM_WKB_MULTILINESTRING : SM_WKB_MULTIPOLYGON);
            sm_store_u32(at, 1);
            at = sm_wkb_put_header(at + 4, type == SM_SHP_LINE ? SM_WKB_LINESTRING : SM_WKB_POLYGON);
            if (type == SM_SHP_POLYGON) {
                sm_store_u32(at, 1);
                at += 4;
            }
            sm_store_u32(at, (uint32_t)count);
            sm_box_copy_points(&batch->boxes[row], at + 4, xy, count);
            at += 4 + 16 * count;
        }
        column.offsets[row + 1] = (uint32_t)(at - column.bytes.data);
    }
    memset(column.valid + first, 1, row - first);
    batch->geometry.bytes.size = (size_t)(at - column.bytes.data);
    *next = record;
    return row;
}

/* Some writers leave the box zeroed, or keep it when they move a shape. Its first point shows that. */
static bool is_belied(const sm_box *box, sm_span record)
{
    sm_shp_shape shape;
    sm_error ignored;
    if (sm_shp_shape_parse(record, &shape, &ignored) != SM_OK || !shape.point_count)
        return false;
    double x = sm_load_f64(shape.xy), y = sm_load_f64(shape.xy + 8);
    return !sm_box_holds(box, &(sm_box){ x, y, x, y });
}

void sm_shp_filter_by_box(const sm_region *region, sm_span records, const uint32_t *sizes, sm_batch *batch)
{
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span record;
        sm_box box;
        if (sizes[row] < SM_SHP_RECORD_HEADER || !sm_span_take(&records, sizes[row], 1, &record))
            continue;
        __builtin_prefetch((const void *)((uintptr_t)record.data + FETCH_AHEAD));
        if (sm_shp_stored_box(record, &box) && !sm_region_intersects(region, &box) &&
            !is_belied(&box, record))
            batch->fates[row] = SM_ROW_FILTERED;
    }
}

sm_status sm_shp_decode_geometry(sm_shp_form form, sm_span records, const uint32_t *sizes,
                                 sm_shp_geometry_scratch *scratch, sm_batch *batch, sm_error *error)
{
    uint32_t code = sm_shp_form_code(form), type = form.shape_type;
    writer w = { .dimensions = code - sm_wkb_kind(code),
                 .stride = sm_wkb_stride(code),
                 .repairs = batch->counts.repairs,
                 .scratch = scratch };
    bool has_simple =
        (type == SM_SHP_POINT || type == SM_SHP_LINE || type == SM_SHP_POLYGON) && batch->rows > 1;
    sm_column *column = &batch->geometry;
    const uint8_t *next = records.data;
    for (size_t row = 0; row < batch->rows; row++) {
        if (has_simple && next &&
            batch->fates[row] == SM_ROW_KEPT) { /* A simple record is longer than its WKB. */
            if (!sm_buffer_reserve(&column->bytes, records.size - (size_t)(next - records.data)))
                return sm_fail_memory(error);
            if ((row = copy_simple_records(type, &next, sizes, batch, row)) == batch->rows)
                break;
        }
        sm_span record = { next, sizes[row] < SM_SHP_RECORD_HEADER ? 0 : sizes[row] };
        const char *fault = record.size ? NULL : sm_shp_entry_fault(sizes[row]);
        sm_error found;
        if (record.size && batch->fates[row] == SM_ROW_KEPT) {
            sm_status status = append_record(&w, form, code, record, batch, row, &found);
            if (status == SM_ERROR_MEMORY)
                return sm_fail_memory(error);
            fault = status == SM_OK ? NULL : found.cause;
        }
        sm_column_end_value(column, row);
        column->valid[row] = column->offsets[row + 1] > column->offsets[row];
        batch->boxes[row] = sm_wkb_box(sm_column_get(column, row));
        if (fault)
            SM_TRY(sm_batch_reject(batch, row, error, "%s", fault));
        if (record.size)
            next += record.size;
    }
    batch->has_bounds = true;
    return SM_OK;
}

void sm_shp_geometry_scratch_reset(sm_shp_geometry_scratch *scratch, sm_budget *budget, size_t keep)
{
    scratch->rings.budget = budget;
    sm_buffer_reset(&scratch->rings, keep);
    sm_nesting_reset(&scratch->nesting, budget, keep);
}
