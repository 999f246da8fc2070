#include "shapefile/geometry.h"

#include "shapefile/index.h"

#define FETCH_AHEAD (2 * SM_KIB) /* The processor's own prefetching stops at each page. */

typedef struct {
    sm_shp_form form;
    uint32_t code;
    sm_shape_scratch *scratch;
    sm_batch *batch;
} decoder;

static sm_shape_kind kind_of(uint32_t type)
{
    switch (sm_shp_plain_type(type)) {
    case SM_SHP_POINT:
        return SM_SHAPE_POINT;
    case SM_SHP_MULTIPOINT:
        return SM_SHAPE_MULTIPOINT;
    case SM_SHP_LINE:
        return SM_SHAPE_LINES;
    case SM_SHP_POLYGON:
        return SM_SHAPE_RINGS;
    default:
        return SM_SHAPE_PATCHES;
    }
}

uint32_t sm_shp_form_code(sm_shp_form form)
{
    if (form.shape_type == SM_SHP_NULL)
        return 0;
    return sm_shape_code(kind_of(form.shape_type), sm_shp_type_has_z(form.shape_type), form.has_m);
}

static sm_status append_record(const decoder *d, sm_span record, size_t row, sm_error *error)
{
    sm_shp_shape stored;
    SM_TRY(sm_shp_shape_parse(record, &stored, error));
    if (stored.type == SM_SHP_NULL)
        return SM_OK;
    if (stored.type != d->form.shape_type)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the shape is a %s in a file of type %s",
                       sm_shp_type_name(stored.type), sm_shp_type_name(d->form.shape_type));
    if (d->form.watches_m && sm_shp_shape_has_measure(&stored))
        sm_batch_want_measures(d->batch, row);
    stored.arrays.kind = kind_of(stored.type);
    return sm_shape_append(&stored.arrays, d->code, d->scratch, &d->batch->geometry.bytes, &d->batch->counts,
                           error);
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
            at = sm_shape_put_simple_head(at, type == SM_SHP_POLYGON, (uint32_t)count);
            sm_box_copy_points(&batch->boxes[row], at, xy, count);
            at += 16 * count;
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
    if (sm_shp_shape_parse(record, &shape, &ignored) != SM_OK || !shape.arrays.point_count)
        return false;
    double x = sm_load_f64(shape.arrays.xy), y = sm_load_f64(shape.arrays.xy + 8);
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
                                 sm_shape_scratch *scratch, sm_batch *batch, sm_error *error)
{
    const decoder d = { .form = form, .code = sm_shp_form_code(form), .scratch = scratch, .batch = batch };
    uint32_t type = form.shape_type;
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
            sm_status status = append_record(&d, record, row, &found);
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
