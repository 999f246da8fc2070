#include "run/arrow/import/columns.h"

#include "base/date.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "model/foreign_values.h"
#include "model/geo_metadata.h"
#include "model/nested.h"
#include "model/text/cells.h"

#define MILLISECONDS_PER_DAY (INT64_C(1000) * SM_SECONDS_PER_DAY)
#define VALUE_ROOM SM_UUID_TEXT_BYTES

/* ---- Native geometries ---- */

static bool put_vertex(sm_arrow_cell vertex, sm_buffer *wkb)
{
    bool is_interleaved = vertex.node->layout == SM_ARROW_FIXED_LIST;
    size_t axes = vertex.node->child_count;
    sm_arrow_cell first = is_interleaved ? sm_arrow_items(vertex, &axes) : vertex;
    uint8_t *to = sm_buffer_reserve(wkb, axes * sizeof(double));
    bool is_whole = true;
    for (size_t i = 0; to && i < axes; i++) {
        sm_arrow_cell axis = is_interleaved ? sm_arrow_after(first, i) : sm_arrow_member(vertex, i);
        is_whole &= sm_arrow_is_valid(axis);
        memcpy(to + i * sizeof(double), sm_arrow_buffer(axis.array, 1) + axis.at * sizeof(double),
               sizeof(double));
        wkb->size += sizeof(double);
    }
    return is_whole;
}

/* Appends a value that is `lists` deep in lists, after a header unless `code` is 0. False if a part is null.
 */
/* NOLINTNEXTLINE(misc-no-recursion): there are at most three lists. */
static bool put_coordinates(sm_arrow_cell cell, size_t lists, uint32_t code, sm_buffer *wkb)
{
    if (!sm_arrow_is_valid(cell))
        return false;
    if (code) {
        sm_buffer_byte(wkb, 1);
        sm_buffer_u32(wkb, code);
    }
    if (!lists)
        return put_vertex(cell, wkb);
    size_t count;
    sm_arrow_cell first = sm_arrow_items(cell, &count);
    uint32_t member_code = sm_geoarrow_member_code(code);
    sm_buffer_u32(wkb, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        if (!put_coordinates(sm_arrow_after(first, i), lists - 1, member_code, wkb))
            return false;
    return true;
}

static bool put_native(sm_arrow_cell cell, sm_buffer *wkb)
{
    return put_coordinates(cell, sm_geoarrow_lists(cell.node->wkb_code), cell.node->wkb_code, wkb);
}

/* ---- Single values. Each function returns what is wrong with its value, or NULL. ---- */

static const char *resize(const sm_arrow_node *node, sm_span stored, uint8_t *to, size_t width)
{
    uint8_t sign = !node->is_unsigned && stored.data[stored.size - 1] >> 7 ? 0xFF : 0;
    memset(to, sign, 16);
    memcpy(to, stored.data, SM_MIN(stored.size, width));
    bool fits = stored.size <= width || to[width - 1] >> 7 == sign >> 7;
    for (size_t i = width; i < stored.size; i++)
        fits &= stored.data[i] == sign;
    return fits ? NULL : "a decimal of more than 38 digits";
}

/* For a type that is not nested. The value may lie in `room`. */
static const char *get_plain(sm_arrow_cell cell, sm_span *value, uint8_t room[VALUE_ROOM])
{
    const sm_arrow_node *node = cell.node;
    if (node->layout == SM_ARROW_BITS) {
        room[0] = sm_arrow_bit(sm_arrow_buffer(cell.array, 1), cell.at);
        *value = (sm_span){ room, 1 };
        return NULL;
    }
    sm_span stored = *value = sm_arrow_bytes(cell);
    if (node->conversion == SM_ARROW_AS_STORED)
        return NULL;
    *value = (sm_span){ room, sm_type_width(node->field.type) };
    int64_t ticks;
    bool overflows;
    switch (node->conversion) {
    case SM_ARROW_RESIZE:
        return resize(node, stored, room, value->size);
    case SM_ARROW_MULTIPLY:
        overflows = __builtin_mul_overflow(sm_arrow_integer(cell, 1), node->factor, &ticks);
        sm_store_i64(room, ticks);
        return overflows ? "a time too far off to count in milliseconds" : NULL;
    case SM_ARROW_TO_DAYS:
        ticks = sm_arrow_integer(cell, 1);
        sm_store_i32(room, (int32_t)(ticks / MILLISECONDS_PER_DAY));
        return sm_load_i32(room) * MILLISECONDS_PER_DAY == ticks ? NULL : "a date that is not a whole day";
    case SM_ARROW_FROM_HALF:
        sm_store_f32(room, sm_float_from_half(sm_load_u16(stored.data)));
        return NULL;
    case SM_ARROW_FROM_BYTE:
        room[0] = stored.data[0] != 0;
        return NULL;
    default:
        sm_uuid_format(stored.data, room);
        value->size = SM_UUID_TEXT_BYTES;
        return NULL;
    }
}

static const char *put_value(sm_arrow_cell cell, sm_buffer *into);

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static const char *put_item(sm_arrow_cell cell, sm_buffer *into)
{
    bool is_required = cell.node->field.is_required;
    if (!sm_arrow_resolve(&cell)) {
        sm_item_append(into, NULL);
        return is_required ? "a null where its type allows none" : NULL;
    }
    size_t start = sm_item_begin(into);
    const char *fault = put_value(cell, into);
    sm_item_end(into, start);
    return fault;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static const char *put_members(sm_arrow_cell cell, sm_buffer *into)
{
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < cell.node->child_count; i++)
        if (!cell.node->children[i].is_left_out)
            fault = put_item(sm_arrow_member(cell, i), into);
    return fault;
}

/* Appends a resolved value of any type. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static const char *put_value(sm_arrow_cell cell, sm_buffer *into)
{
    sm_type type = cell.node->field.type;
    const char *fault = NULL;
    if (cell.node->wkb_code)
        return put_native(cell, into) ? NULL : "a geometry with a null part or coordinate";
    if (type == SM_TYPE_STRUCT)
        return put_members(cell, into);
    if (sm_type_is_nested(type)) {
        size_t count;
        sm_arrow_cell item = sm_arrow_items(cell, &count);
        for (; !fault && count; count--, item.at++)
            fault = type == SM_TYPE_MAP ? put_members(item, into) : put_item(item, into);
        return fault;
    }
    uint8_t room[VALUE_ROOM];
    sm_span value;
    fault = get_plain(cell, &value, room);
    sm_buffer_append(into, value.data, value.size);
    return type == SM_TYPE_TEXT && sm_utf8_prefix(value) != value.size ? "text that is not UTF-8" : fault;
}

/* ---- Columns ---- */

static void clear_nulls(sm_arrow_cell first, size_t rows, uint8_t *valid)
{
    if (!sm_arrow_has_nulls(first.array))
        return;
    const uint8_t *bits = sm_arrow_buffer(first.array, 0);
    for (size_t row = 0; row < rows; row++)
        valid[row] &= sm_arrow_bit(bits, first.at + row);
}

/* The node's cell for the first row. `valid` is cleared where a struct around it is null. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_arrow_cell descend(sm_arrow_cell root, const sm_arrow_node *node, size_t rows, uint8_t *valid)
{
    if (node == root.node) {
        memset(valid, 1, rows);
        return root;
    }
    sm_arrow_cell parent = descend(root, node->parent, rows, valid);
    clear_nulls(parent, rows, valid);
    return sm_arrow_member(parent, (size_t)(node - node->parent->children));
}

/* Valid text that is cut only between characters is valid in every part. */
static bool is_all_utf8(const sm_column *column, size_t rows)
{
    sm_span all = sm_buffer_span(&column->bytes);
    sm_text_kind kind = all.size ? sm_scanner_at(0)->classify(all) : SM_TEXT_ASCII;
    bool splits = false;
    for (size_t row = 0; kind != SM_TEXT_ASCII && row < rows; row++)
        splits |= column->offsets[row] < all.size && (all.data[column->offsets[row]] & 0xC0) == 0x80;
    return !splits && kind != SM_TEXT_OTHER;
}

/* Copies all the rows' bytes at once, unless a null has some. */
static bool copy_at_once(sm_arrow_cell first, size_t rows, sm_column *column)
{
    clear_nulls(first, rows, column->valid);
    int64_t start = sm_arrow_integer(first, 1);
    bool nulls_are_empty = true;
    for (size_t row = 0; row < rows; row++) {
        column->offsets[row + 1] = (uint32_t)(sm_arrow_integer(sm_arrow_after(first, row + 1), 1) - start);
        nulls_are_empty &= column->valid[row] | (column->offsets[row + 1] == column->offsets[row]);
    }
    size_t size = (size_t)(sm_arrow_integer(sm_arrow_after(first, rows), 1) - start);
    if (nulls_are_empty && size)
        sm_buffer_append(&column->bytes, sm_arrow_buffer(first.array, 2) + start, size);
    return nulls_are_empty;
}

/* Text or binary, with the text still to be checked. */
static void copy_bytes(sm_arrow_cell first, size_t rows, sm_column *column)
{
    if (first.node->layout == SM_ARROW_BYTES && copy_at_once(first, rows, column))
        return;
    for (size_t row = 0; row < rows; row++) {
        sm_arrow_cell cell = sm_arrow_after(first, row);
        if (column->valid[row] && sm_arrow_resolve(&cell))
            sm_column_set(column, row, sm_arrow_bytes(cell));
        else
            sm_column_set_null(column, row);
    }
}

static sm_status fill_one_by_one(sm_arrow_cell first, sm_batch *batch, size_t field, sm_error *error)
{
    sm_column *column = &batch->columns[field];
    for (size_t row = 0; row < batch->rows; row++) {
        sm_arrow_cell cell = sm_arrow_after(first, row);
        const char *fault;
        if (!column->valid[row] || !sm_arrow_resolve(&cell)) {
            sm_column_set_null(column, row);
            continue;
        }
        if (column->width) {
            uint8_t room[VALUE_ROOM];
            sm_span value;
            fault = get_plain(cell, &value, room);
            sm_column_set(column, row, value);
        } else {
            fault = put_value(cell, &column->bytes);
            sm_column_end_value(column, row);
        }
        if (fault) {
            sm_column_set_null(column, row);
            SM_TRY(sm_batch_reject(batch, row, error, "column %s holds %s",
                                   SM_EXCERPT(sm_span_of(batch->schema->fields[field].name)), fault));
        }
    }
    return SM_OK;
}

sm_status sm_arrow_fill_column(sm_arrow_cell rows, const sm_arrow_node *node, sm_batch *batch, size_t field,
                               sm_error *error)
{
    sm_column *column = &batch->columns[field];
    sm_arrow_cell first = descend(rows, node, batch->rows, column->valid);
    const sm_arrow_node *values = sm_arrow_values(node);
    if (node->layout == SM_ARROW_FIXED && node->conversion == SM_ARROW_AS_STORED && column->width) {
        clear_nulls(first, batch->rows, column->valid);
        memcpy(column->values, sm_arrow_bytes(first).data, batch->rows * column->width);
        return SM_OK;
    }
    if (values->layout == SM_ARROW_BYTES || values->layout == SM_ARROW_VIEWS) {
        copy_bytes(first, batch->rows, column);
        SM_TRY(sm_buffer_status(&column->bytes, error));
        if (values->field.type != SM_TYPE_TEXT || is_all_utf8(column, batch->rows))
            return SM_OK;
        column->bytes.size = 0;
    }
    return fill_one_by_one(first, batch, field, error);
}

static sm_status set_geometry(sm_arrow_cell cell, sm_batch *batch, size_t row, sm_buffer *scratch,
                              sm_error *error)
{
    sm_column *column = &batch->geometry;
    if (cell.node->wkb_code) {
        bool is_whole = put_native(cell, &column->bytes);
        sm_column_end_value(column, row);
        if (is_whole)
            return sm_buffer_status(&column->bytes, error);
        sm_column_set_null(column, row);
        return sm_batch_reject(batch, row, error, SM_GEOARROW_NULL_PART);
    }
    if (cell.node->field.type == SM_TYPE_TEXT)
        return sm_batch_parse_geometry(batch, row, sm_span_trim(sm_arrow_bytes(cell)), 0, scratch, error);
    return sm_batch_import_geometry(batch, row, sm_arrow_bytes(cell), error);
}

sm_status sm_arrow_fill_geometry(sm_arrow_cell rows, const sm_arrow_node *node, sm_batch *batch,
                                 sm_error *error)
{
    sm_column *column = &batch->geometry;
    sm_arrow_cell first = descend(rows, node, batch->rows, column->valid);
    sm_buffer scratch = sm_buffer_on(&batch->job->budget);
    sm_status status = SM_OK;
    for (size_t row = 0; status == SM_OK && row < batch->rows; row++) {
        sm_arrow_cell cell = sm_arrow_after(first, row);
        if (column->valid[row] && sm_arrow_resolve(&cell))
            status = set_geometry(cell, batch, row, &scratch, error);
        else
            sm_column_set_null(column, row);
    }
    sm_buffer_free(&scratch);
    return status;
}
