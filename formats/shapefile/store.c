/* The thorough way through a table: one cell of any storage into a column of any type. */
#include "shapefile/columns.h"

#include <stdio.h>

#include "base/scan.h"
#include "model/value.h"
#include "shapefile/cell.h"

#define JULIAN_1970 2440588
#define JULIAN_YEAR_1 1721426
#define JULIAN_YEAR_10000 5373485
#define DAY_MS 86400000

/* One cell's destination. */
typedef struct {
    sm_dbf_columns *columns;
    sm_batch *batch;
    const sm_field *field;
    const sm_dbf_field *stored;
    sm_column *column;
    size_t row;
} slot;

static slot slot_of(sm_dbf_columns *columns, sm_batch *batch, size_t field, size_t row)
{
    const sm_field *target = &batch->schema->fields[field];
    return (slot){ .columns = columns,
                   .batch = batch,
                   .field = target,
                   .stored = &columns->table->fields[target->origin],
                   .column = &batch->columns[field],
                   .row = row };
}

sm_status sm_dbf_check_type(const sm_dbf_field *stored, const sm_field *field, sm_error *error)
{
    if (field->type == SM_TYPE_TIME || field->type == SM_TYPE_MAP ||
        (field->type == SM_TYPE_TIMESTAMP && stored->storage != SM_DBF_TIMESTAMP) ||
        (field->type == SM_TYPE_DECIMAL && stored->storage != SM_DBF_CURRENCY))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "field %s cannot be read as %s; give --column-type bool, int32, int64, float, double, "
                       "date or text",
                       SM_EXCERPT(sm_span_of(field->name)), sm_type_name(field->type));
    return SM_OK;
}

static sm_status reject(const slot *s, const char *cause, sm_error *error)
{
    return sm_batch_reject(s->batch, s->row, error, "field %s: %s", SM_EXCERPT(sm_span_of(s->field->name)),
                           cause);
}

static sm_status store_text(const slot *s, sm_span text, size_t width, sm_error *error)
{
    sm_column_set_null(s->column, s->row);
    if (!text.size || s->batch->fates[s->row] != SM_ROW_KEPT)
        return SM_OK;
    sm_decoded outcome;
    SM_TRY(sm_dbf_decode_text(&s->columns->decoder, text, text.size == width, &s->column->bytes, &outcome,
                              error));
    if (s->column->bytes.size > s->column->offsets[s->row])
        sm_column_end_value(s->column, s->row);
    s->batch->counts.repairs[SM_REPAIR_CHARACTER_CUT] += outcome == SM_DECODED_CUT;
    if (outcome != SM_DECODED_INVALID)
        return SM_OK;

    const sm_dbf_encoding *encoding = s->columns->decoder.encoding;
    char where[96];
    snprintf(where, sizeof where, "field %s", SM_EXCERPT(sm_span_of(s->field->name)));
    sm_error found;
    sm_status status = sm_dbf_fail_text(encoding, where, text, &found);
    if (encoding->authority != SM_DBF_UNDECLARED)
        return sm_batch_reject(s->batch, s->row, error, "%s", found.cause);
    *error = found; /* The row is not bad, so it is never skipped: we just cannot tell what it says. */
    sm_error_locate(error, NULL, s->batch->records[s->row]);
    return status;
}

sm_status sm_dbf_store_text(sm_dbf_columns *columns, sm_span text, size_t width, sm_batch *batch,
                            size_t field, size_t row, sm_error *error)
{
    slot s = slot_of(columns, batch, field, row);
    return store_text(&s, text, width, error);
}

/* Stores text that is not null as whatever type the column has. */
static sm_status store(const slot *s, sm_span text, sm_error *error)
{
    if (s->field->type == SM_TYPE_BINARY) {
        sm_column_set(s->column, s->row, text);
        return SM_OK;
    }
    if (!s->column->width)
        return store_text(s, text, s->stored->width, error);
    if (s->stored->storage != SM_DBF_NUMBER && !(text = sm_dbf_strip(text)).size)
        return SM_OK;
    sm_dbf_parsed parsed;
    if (!sm_dbf_parse(s->stored, s->field, text, s->column->values + s->row * s->column->width, &parsed))
        return sm_batch_misfit(s->batch, s->row, s->field, parsed.needed, text, error);
    s->column->valid[s->row] = 1;
    s->batch->counts.repairs[SM_REPAIR_DECIMAL_COMMA] += parsed.had_comma;
    return SM_OK;
}

/* Stores a value that already has a type. To become another type, it goes by way of its text. */
static sm_status store_typed(const slot *s, sm_field native, sm_span value, sm_error *error)
{
    if (native.type == s->field->type) {
        sm_column_set(s->column, s->row, value);
        return SM_OK;
    }
    sm_buffer *text = &s->columns->printed;
    text->size = 0;
    sm_value_format(&native, value, text);
    SM_TRY(sm_buffer_status(text, error));
    return store(s, sm_buffer_span(text), error);
}

static sm_status store_memo(const slot *s, sm_span cell, sm_error *error)
{
    sm_buffer *memo = &s->columns->text;
    sm_error found;
    memo->size = 0;
    sm_status status = sm_dbf_memo_read(s->columns->memo, cell, memo, &found);
    if (status == SM_ERROR_DATA)
        return reject(s, found.cause, error);
    if (status != SM_OK) {
        *error = found;
        return status;
    }
    if (s->column->bytes.size + 4 * memo->size > SM_MAX_VALUE_BYTES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "neighbouring memos pass the limit of 2000 MiB");
    bool is_binary = s->stored->storage == SM_DBF_BINARY_MEMO;
    sm_span value = is_binary ? sm_buffer_span(memo) : sm_scan_trim(sm_buffer_span(memo));
    if (!value.size)
        return SM_OK;
    return is_binary ? store_typed(s, (sm_field){ .type = SM_TYPE_BINARY }, value, error)
                     : store(s, value, error);
}

static sm_status store_timestamp(const slot *s, sm_span cell, sm_error *error)
{
    int64_t day = sm_load_u32(cell.data), time = sm_load_u32(cell.data + 4);
    if (!day || !memcmp(cell.data, "        ", 8))
        return SM_OK;
    if (day < JULIAN_YEAR_1 || day >= JULIAN_YEAR_10000 || time > DAY_MS)
        return reject(s, "its bytes are not a date and a time", error);
    int64_t value = (day - JULIAN_1970) * DAY_MS + time;
    for (unsigned scale = 3; s->field->type == SM_TYPE_TIMESTAMP && scale < s->field->scale; scale++)
        if (__builtin_mul_overflow(value, 10, &value))
            return reject(s, "its time is out of the column's range", error);
    sm_field native = { .type = SM_TYPE_TIMESTAMP, .scale = 3 };
    return store_typed(s, native, (sm_span){ (const uint8_t *)&value, sizeof value }, error);
}

static sm_status store_currency(const slot *s, sm_span cell, sm_error *error)
{
    int64_t low = sm_load_i64(cell.data), value[] = { low, low < 0 ? -1 : 0 };
    sm_field native = { .type = SM_TYPE_DECIMAL, .scale = 4 };
    return store_typed(s, native, (sm_span){ (const uint8_t *)value, sizeof value }, error);
}

sm_status sm_dbf_decode_cell(sm_dbf_columns *columns, const uint8_t *bytes, sm_batch *batch, size_t field,
                             size_t row, sm_error *error)
{
    slot s = slot_of(columns, batch, field, row);
    sm_span cell = { bytes + s.stored->offset, s.stored->width };
    sm_column_set_null(s.column, row);
    if (batch->fates[row] != SM_ROW_KEPT || !cell.size || sm_dbf_row_has_bit(bytes, s.stored->null_bit))
        return SM_OK;
    if (sm_dbf_row_has_bit(bytes, s.stored->short_bit))
        cell.size = SM_MIN(cell.data[cell.size - 1], cell.size - 1);

    switch (s.stored->storage) {
    case SM_DBF_MEMO:
    case SM_DBF_BINARY_MEMO:
        return store_memo(&s, cell, error);
    case SM_DBF_BYTES:
        return store_typed(&s, (sm_field){ .type = SM_TYPE_BINARY }, cell, error);
    case SM_DBF_INT32:
        return store_typed(&s, (sm_field){ .type = SM_TYPE_INT32 }, cell, error);
    case SM_DBF_DOUBLE:
        return store_typed(&s, (sm_field){ .type = SM_TYPE_DOUBLE }, cell, error);
    case SM_DBF_CURRENCY:
        return store_currency(&s, cell, error);
    case SM_DBF_TIMESTAMP:
        return store_timestamp(&s, cell, error);
    default:
        cell = s.stored->storage == SM_DBF_TEXT ? sm_scan_trim(cell) : sm_dbf_strip(cell);
        return sm_dbf_means_null(s.stored->storage, cell) ? SM_OK : store(&s, cell, error);
    }
}
