/* The reader's parallel half: it turns a piece's rows into columns. A few rows at a time are split into their
 * values, and then each column takes its own in a loop that is made for its type. */
#include <inttypes.h>

#include "gdb/input.h"
#include "gdb/values.h"
#include "model/value.h"

#define VALUES_AT_ONCE 1024 /* They stay in the nearest cache. */
#define SHORT_TEXT 16

typedef struct {
    const sm_gdb_input *input;
    sm_gdb_piece *piece;
    sm_batch *batch;
    const sm_gdb_claimed_row *rows;
    bool has_shapes;
    size_t first, end; /* The rows that have been split. */
    sm_span *values;   /* Theirs, row after row. */
    sm_error *error;
} decoder;

static inline sm_span *values_of(const decoder *d, size_t row)
{
    return d->values + (row - d->first) * d->input->table.field_count;
}

/* Turns SM_ERROR_DATA into a bad row. */
static sm_status reject(const decoder *d, size_t row, sm_status status)
{
    if (status != SM_ERROR_DATA)
        return status;
    sm_error fault = *d->error;
    return sm_batch_reject(d->batch, row, d->error, "object %" PRIu64 " of %s: %s", d->rows[row].id,
                           SM_EXCERPT(sm_span_of(d->input->layer)), fault.cause);
}

/* ---- Any value ---- */

static sm_status fail_time(const decoder *d, const sm_gdb_field *field)
{
    return sm_fail(d->error, SM_ERROR_DATA, NULL, "%s is not a time in the years 1 to 9999",
                   SM_EXCERPT(sm_span_of(sm_gdb_table_text(&d->input->table, field->name))));
}

/* For a field whose column is text or binary. */
static inline sm_status append_varying(const decoder *d, const sm_gdb_field *field, sm_span value,
                                       sm_buffer *into)
{
    if (field->type == SM_GDB_TEXT || field->type == SM_GDB_XML)
        return sm_gdb_append_text(value, field->is_utf16, &d->piece->utf16, into, d->error);
    if (field->type == SM_GDB_BLOB)
        sm_buffer_append(into, value.data, value.size);
    else
        sm_gdb_append_guid(value.data, into);
    return SM_OK;
}

static int64_t subtype_of(const decoder *d, const sm_span *values)
{
    size_t field = d->input->labels.subtype_field;
    if (field == SM_GDB_NO_FIELD || !values[field].data)
        return SM_GDB_NO_SUBTYPE;
    sm_gdb_type type = d->input->table.fields[field].type;
    if (type == SM_GDB_INT16)
        return (int16_t)sm_load_u16(values[field].data);
    return type == SM_GDB_INT32 ? sm_load_i32(values[field].data) : SM_GDB_NO_SUBTYPE;
}

static sm_status append_label(const decoder *d, const sm_span *values, size_t index, sm_buffer *into)
{
    sm_span value = values[index];
    const sm_gdb_field *field = &d->input->table.fields[index];
    sm_field type = sm_gdb_column_type(field->type, false);
    sm_buffer *code = &d->piece->code;
    size_t width = sm_type_width(type.type);
    uint8_t converted[sizeof(uint64_t)];
    code->size = 0;
    if (!width)
        SM_TRY(append_varying(d, field, value, code));
    else if (sm_gdb_convert_value(field->type, value.data, converted))
        sm_value_format(&type, (sm_span){ converted, width }, code);
    else
        return fail_time(d, field);
    SM_TRY(sm_buffer_status(code, d->error));
    sm_span text = sm_buffer_span(code);
    if (!sm_gdb_find_label(&d->input->labels, index, subtype_of(d, values), &text))
        d->batch->counts.repairs[SM_REPAIR_CODE_WITHOUT_LABEL]++;
    sm_buffer_append(into, text.data, text.size);
    return SM_OK;
}

/* On failure the value is null. */
static sm_status store_value(const decoder *d, sm_gdb_column from, size_t row, sm_column *column)
{
    const sm_gdb_field *field = &d->input->table.fields[from.field];
    const sm_span *values = values_of(d, row);
    sm_span value = values[from.field];
    sm_column_set_null(column, row);
    if (!value.data)
        return SM_OK;
    if (column->width) {
        column->valid[row] =
            sm_gdb_convert_value(field->type, value.data, column->values + row * column->width);
        return column->valid[row] || isnan(sm_load_f64(value.data)) ? SM_OK : fail_time(d, field);
    }
    sm_status status = from.has_labels ? append_label(d, values, from.field, &column->bytes)
                                       : append_varying(d, field, value, &column->bytes);
    if (status == SM_OK)
        sm_column_end_value(column, row);
    else
        sm_column_set_null(column, row);
    return status;
}

/* ---- The commonest values ---- */

/* Nulls come at random, so these loops read zeros for one in place of branching on it. */
static const uint8_t zeros[SHORT_TEXT];

static inline void store_numbers(const decoder *d, size_t field, size_t width, sm_column *column)
{
    const sm_span *value = d->values + field;
    uint8_t *valid = column->valid, *to = column->values;
    for (size_t row = d->first, end = d->end, step = d->input->table.field_count; row < end;
         row++, value += step) {
        const uint8_t *sources[] = { zeros, value->data };
        bool is_valid = value->data != NULL;
        valid[row] = is_valid;
        memcpy(to + row * width, sources[is_valid], width);
    }
}

static void store_ids(const decoder *d, sm_column *column)
{
    for (size_t row = d->first; row < d->end; row++)
        sm_store_u64(column->values + row * sizeof(uint64_t), d->rows[row].id);
    memset(column->valid + d->first, 1, d->end - d->first);
}

/* Copies text that is short and ASCII, or null, from `row` on. Returns the first row that has any other. */
static size_t store_short_texts(const decoder *d, size_t field, size_t row, sm_column *column)
{
    static const uint8_t high_bits[2 * SHORT_TEXT] =
        "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80";
    if (!sm_buffer_reserve(&column->bytes, (d->end - row) * SHORT_TEXT))
        return row;
    const sm_column to = *column;
    const sm_span *value = values_of(d, row) + field;
    size_t size = to.bytes.size;
    for (size_t end = d->end, step = d->input->table.field_count; row < end; row++, value += step) {
        const uint8_t *sources[] = { zeros, value->data }, *text = sources[value->data != NULL];
        if (value->size > SHORT_TEXT)
            break;
        const uint8_t *mask = high_bits + SHORT_TEXT - value->size;
        if ((sm_load_u64(text) & sm_load_u64(mask)) | (sm_load_u64(text + 8) & sm_load_u64(mask + 8)))
            break;
        memcpy(to.bytes.data + size, text, SHORT_TEXT);
        size += value->size;
        to.valid[row] = value->data != NULL;
        to.offsets[row + 1] = (uint32_t)size;
    }
    column->bytes.size = size;
    return row;
}

static sm_status store_column(const decoder *d, sm_gdb_column from, sm_column *column)
{
    const sm_gdb_field *field = &d->input->table.fields[from.field];
    sm_gdb_type type = from.has_labels ? SM_GDB_TYPES : field->type;
    if (type == SM_GDB_OBJECT_ID) {
        store_ids(d, column);
    } else if (type == SM_GDB_DOUBLE || type == SM_GDB_INT64) {
        store_numbers(d, from.field, 8, column);
    } else if (type == SM_GDB_FLOAT || type == SM_GDB_INT32) {
        store_numbers(d, from.field, 4, column);
    } else {
        bool may_be_ascii = type == SM_GDB_TEXT && !field->is_utf16;
        for (size_t row = d->first; row < d->end; row++) {
            if (may_be_ascii && (row = store_short_texts(d, from.field, row, column)) == d->end)
                break;
            SM_TRY(reject(d, row, store_value(d, from, row, column)));
        }
    }
    return SM_OK;
}

/* ---- Rows ---- */

/* Also appends its shape. SM_ERROR_DATA means a bad row. */
static inline sm_status split_row(const decoder *d, size_t row, const uint8_t *bytes)
{
    const sm_gdb_input *input = d->input;
    sm_span *values = values_of(d, row);
    if (d->rows[row].fault)
        return sm_fail(d->error, SM_ERROR_DATA, NULL, "%s", d->rows[row].fault);
    if (!sm_gdb_split_row(&input->table, (sm_span){ bytes, d->rows[row].size }, input->table.field_count,
                          values))
        return sm_fail(d->error, SM_ERROR_DATA, NULL,
                       "the row is too short for its fields, so the table is damaged");
    if (!d->has_shapes || !values[input->table.shape_field].data)
        return SM_OK;
    sm_span stored = values[input->table.shape_field];
    if (!input->base.region || !sm_gdb_shape_misses(&input->form, stored, input->base.region))
        return sm_gdb_append_shape(&input->form, stored, &d->piece->shapes, d->batch, row, d->error);
    d->batch->fates[row] = SM_ROW_FILTERED;
    return SM_OK;
}

/* A row that is dropped here has only nulls. */
static sm_status split_rows(const decoder *d, const uint8_t **bytes)
{
    sm_batch *batch = d->batch;
    sm_column *geometry = &batch->geometry;
    for (size_t row = d->first; row < d->end; *bytes += d->rows[row++].size) {
        batch->records[row] = d->piece->first_record + row;
        batch->boxes[row] = SM_EMPTY_BOX;
        sm_status status = split_row(d, row, *bytes);
        if (status != SM_OK)
            SM_TRY(reject(d, row, status));
        if (batch->fates[row] != SM_ROW_KEPT)
            memset(values_of(d, row), 0, d->input->table.field_count * sizeof(sm_span));
        sm_column_end_value(geometry, row);
        geometry->valid[row] = geometry->offsets[row + 1] > geometry->offsets[row];
    }
    return SM_OK;
}

static sm_status store_rows(decoder *d)
{
    const sm_gdb_input *input = d->input;
    const sm_schema *wanted = input->base.wanted;
    const uint8_t *bytes = d->piece->bytes.data;
    sm_batch *batch = d->batch;
    size_t step = VALUES_AT_ONCE / (input->table.field_count + 1) + 1;
    if (!(d->values = (void *)sm_buffer_reserve(&d->piece->values,
                                                (step * input->table.field_count + 1) * sizeof(sm_span))))
        return sm_fail_memory(d->error);
    for (; d->first < batch->rows; d->first = d->end) {
        d->end = SM_MIN(d->first + step, batch->rows);
        SM_TRY(split_rows(d, &bytes));
        for (size_t i = 0; i < wanted->count; i++)
            SM_TRY(store_column(d, input->columns[wanted->fields[i].origin], &batch->columns[i]));
    }
    batch->has_bounds = d->has_shapes;
    return sm_batch_status(batch, d->error);
}

sm_status sm_gdb_decode(const sm_reader *reader, sm_piece *base, sm_batch *batch, sm_error *error)
{
    const sm_gdb_input *input = (const sm_gdb_input *)reader;
    sm_gdb_piece *piece = (sm_gdb_piece *)base;
    sm_budget *budget = &reader->job->budget;
    size_t keep = reader->job->plan.piece_bytes;
    piece->values.budget = piece->code.budget = budget;
    decoder d = { .input = input,
                  .piece = piece,
                  .batch = batch,
                  .has_shapes = batch->schema->has_geometry && input->table.shape_field != SM_GDB_NO_FIELD,
                  .rows = (const void *)piece->rows.data,
                  .error = error };
    SM_TRY(sm_batch_resize(batch, piece->rows.size / sizeof(sm_gdb_claimed_row), error));
    sm_gdb_shape_scratch_reset(&piece->shapes, budget, keep);
    sm_status status = store_rows(&d);
    sm_gdb_shape_scratch_reset(&piece->shapes, budget, keep / 8);
    sm_buffer_reset(&piece->bytes, 2 * keep);
    return status;
}
