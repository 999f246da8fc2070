/* The fields of the cursor's record, as text and as numbers. */
#include "shapefile/cursor/cursor.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "shapefile/cell.h"

const char *sm_cursor_field(const sm_cursor *cursor, size_t field)
{
    return field < cursor->schema.count ? cursor->schema.fields[field].name : NULL;
}

char sm_cursor_field_type(const sm_cursor *cursor, size_t field)
{
    return (char)(field < cursor->schema.count ? cursor->layer.table.fields[field].letter : 0);
}

static sm_status copy_row(void *context, sm_error *error)
{
    (void)error;
    sm_cursor *cursor = context;
    memcpy(cursor->row_copy, cursor->row.data, cursor->row.size);
    cursor->is_row_copied = true;
    return SM_OK;
}

static bool is_utf8_as_stored(const sm_dbf_table *table, sm_span text)
{
    unsigned seen = 0;
    for (size_t i = 0; i < text.size; i++)
        seen |= text.data[i];
    return seen < 0x80 || (table->encoding.is_utf8 && sm_utf8_prefix(text) == text.size);
}

/* Nearly every cell can be used where it lies. Returns false for one that has to be decoded. */
static bool view_cell(const sm_cursor *cursor, size_t field, sm_span *text)
{
    const sm_dbf_field *stored = &cursor->layer.table.fields[field];
    sm_span cell = { cursor->row_copy + stored->offset, stored->width };
    if (stored->storage > SM_DBF_LOGICAL || stored->null_bit != SM_DBF_NO_BIT ||
        stored->short_bit != SM_DBF_NO_BIT)
        return false;
    cell = stored->storage == SM_DBF_TEXT ? sm_scan_trim(cell) : sm_dbf_strip(cell);
    *text = sm_dbf_means_null(stored->storage, cell) ? (sm_span){ 0 } : cell;
    return is_utf8_as_stored(&cursor->layer.table, cell);
}

static sm_status decode_cell(sm_cursor *cursor, size_t field, sm_span *text, sm_error *error)
{
    const sm_column *column = &cursor->batch.columns[field];
    cursor->batch.records[0] = cursor->index + 1;
    *text = (sm_span){ 0 };
    SM_TRY(sm_dbf_decode_cell(&cursor->columns, cursor->row_copy, &cursor->batch, field, 0, error));
    if (column->valid[0])
        *text = sm_buffer_span(&column->bytes);
    return SM_OK;
}

static inline sm_status reach_field(sm_cursor *cursor, size_t field, sm_error *error)
{
    if (!cursor->is_placed)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "no record has been read");
    if (field >= cursor->schema.count)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "there is no such field");
    return cursor->is_row_copied ? SM_OK : sm_window_guard(copy_row, cursor, error);
}

/* `text` has no data for a null, or after a failure. */
static inline sm_status read_text(sm_cursor *cursor, size_t field, sm_span *text, sm_error *error)
{
    *text = (sm_span){ 0 };
    SM_TRY(reach_field(cursor, field, error));
    return view_cell(cursor, field, text) ? SM_OK : decode_cell(cursor, field, text, error);
}

static sm_status locate(const sm_cursor *cursor, sm_status status, sm_error *error)
{
    if (status != SM_OK && status != SM_ERROR_USAGE)
        sm_error_locate(error, cursor->layer.set.files[SM_DBF].path, cursor->index + 1);
    return status;
}

sm_status sm_cursor_text(sm_cursor *cursor, size_t field, const char **text, size_t *size, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_span cell;
    sm_status status = read_text(cursor, field, &cell, error);
    *text = (const char *)cell.data;
    *size = cell.size;
    return locate(cursor, status, error);
}

/* FoxPro stores some numbers in binary. Returns false unless this is one that `type` always holds. */
static bool load_binary(const sm_dbf_field *stored, const uint8_t *row, sm_type type, uint8_t *value)
{
    const uint8_t *cell = row + stored->offset;
    if (sm_dbf_row_has_bit(row, stored->null_bit))
        return false;
    if (stored->storage == SM_DBF_INT32 && type == SM_TYPE_INT64)
        sm_store_i64(value, sm_load_i32(cell));
    else if (stored->storage == SM_DBF_INT32)
        sm_store_f64(value, sm_load_i32(cell));
    else if (stored->storage == SM_DBF_DOUBLE && type == SM_TYPE_DOUBLE)
        sm_store_f64(value, sm_load_f64(cell));
    else
        return false;
    return true;
}

/* `value` takes an int64 or a double, as `type` says. It is 0 for a null, and after a failure. */
static sm_status read_number(sm_cursor *cursor, size_t field, sm_type type, uint8_t *value, bool *is_null,
                             sm_error *error)
{
    sm_store_u64(value, 0);
    *is_null = false;
    SM_TRY(reach_field(cursor, field, error));
    const sm_dbf_field *stored = &cursor->layer.table.fields[field];
    if (load_binary(stored, cursor->row_copy, type, value))
        return SM_OK;
    sm_span text;
    SM_TRY(read_text(cursor, field, &text, error));
    text = sm_span_trim(text);
    *is_null = !text.size;
    /* Being pinned, a double takes the nearest value to an integer that it cannot hold. */
    const sm_field wanted = { .type = type, .pinned = true };
    if (*is_null || sm_dbf_parse(stored, &wanted, text, value, &(sm_dbf_parsed){ 0 }))
        return SM_OK;
    sm_store_u64(value, 0);
    return sm_fail(error, SM_ERROR_DATA, NULL, "field %s holds \"%s\", which is not %s",
                   SM_EXCERPT(sm_span_of(cursor->schema.fields[field].name)), SM_EXCERPT(text),
                   type == SM_TYPE_INT64 ? "an integer of 64 bits" : "a number");
}

sm_status sm_cursor_integer(sm_cursor *cursor, size_t field, int64_t *value, bool *is_null, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    return locate(cursor, read_number(cursor, field, SM_TYPE_INT64, (uint8_t *)value, is_null, error), error);
}

sm_status sm_cursor_double(sm_cursor *cursor, size_t field, double *value, bool *is_null, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    return locate(cursor, read_number(cursor, field, SM_TYPE_DOUBLE, (uint8_t *)value, is_null, error),
                  error);
}
