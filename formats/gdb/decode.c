/* The reader's parallel half: it turns a piece's rows into columns. */
#include <inttypes.h>

#include "gdb/input.h"
#include "gdb/values.h"
#include "model/value.h"

typedef struct {
    const sm_gdb_input *input;
    sm_gdb_piece *piece;
    sm_batch *batch;
    sm_span *values; /* Of the row, by field. */
    bool has_shapes;
    size_t row;
    uint64_t id;
    sm_error *error;
} decoder;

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

static int64_t subtype_of(const decoder *d)
{
    size_t field = d->input->labels.subtype_field;
    if (field == SM_GDB_NO_FIELD || !d->values[field].data)
        return SM_GDB_NO_SUBTYPE;
    sm_gdb_type type = d->input->table.fields[field].type;
    if (type == SM_GDB_INT16)
        return (int16_t)sm_load_u16(d->values[field].data);
    return type == SM_GDB_INT32 ? sm_load_i32(d->values[field].data) : SM_GDB_NO_SUBTYPE;
}

static sm_status append_label(const decoder *d, size_t index, sm_span value, sm_buffer *into)
{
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
    if (!sm_gdb_find_label(&d->input->labels, index, subtype_of(d), &text))
        d->batch->counts.repairs[SM_REPAIR_CODE_WITHOUT_LABEL]++;
    sm_buffer_append(into, text.data, text.size);
    return SM_OK;
}

static inline sm_status store_value(const decoder *d, sm_gdb_column from, sm_column *column)
{
    const sm_gdb_field *field = &d->input->table.fields[from.field];
    sm_span value = d->values[from.field];
    if (field->type == SM_GDB_OBJECT_ID)
        value.data = (const uint8_t *)&d->id;
    if (!value.data) {
        sm_column_set_null(column, d->row);
        return SM_OK;
    }
    if (column->width) {
        column->valid[d->row] =
            sm_gdb_convert_value(field->type, value.data, column->values + d->row * column->width);
        return column->valid[d->row] || isnan(sm_load_f64(value.data)) ? SM_OK : fail_time(d, field);
    }
    SM_TRY(from.has_labels ? append_label(d, from.field, value, &column->bytes)
                           : append_varying(d, field, value, &column->bytes));
    sm_column_end_value(column, d->row);
    return SM_OK;
}

static inline sm_status store_shape(const decoder *d)
{
    const sm_gdb_input *input = d->input;
    sm_column *column = &d->batch->geometry;
    sm_span stored = d->values[input->table.shape_field];
    if (stored.data && input->base.region && sm_gdb_shape_misses(&input->form, stored, input->base.region))
        d->batch->fates[d->row] = SM_ROW_FILTERED;
    else if (stored.data)
        SM_TRY(sm_gdb_append_shape(&input->form, stored, &d->piece->shapes, d->batch, d->row, d->error));
    sm_column_end_value(column, d->row);
    column->valid[d->row] = column->offsets[d->row + 1] > column->offsets[d->row];
    return SM_OK;
}

/* SM_ERROR_DATA means a bad row. The columns of a row that is not kept are left to the caller. */
static inline sm_status store_row(const decoder *d, sm_span bytes, const char *fault)
{
    const sm_gdb_input *input = d->input;
    const sm_schema *wanted = input->base.wanted;
    if (fault)
        return sm_fail(d->error, SM_ERROR_DATA, NULL, "%s", fault);
    if (!sm_gdb_split_row(&input->table, bytes, input->table.field_count, d->values))
        return sm_fail(d->error, SM_ERROR_DATA, NULL,
                       "the row is too short for its fields, so the table is damaged");
    if (d->has_shapes)
        SM_TRY(store_shape(d));
    for (size_t i = 0; d->batch->fates[d->row] == SM_ROW_KEPT && i < wanted->count; i++)
        SM_TRY(store_value(d, input->columns[wanted->fields[i].origin], &d->batch->columns[i]));
    return SM_OK;
}

static sm_status drop_row(const decoder *d, sm_status status)
{
    sm_batch *batch = d->batch;
    for (size_t i = 0; i < d->input->base.wanted->count; i++)
        sm_column_set_null(&batch->columns[i], d->row);
    if (d->has_shapes)
        sm_column_set_null(&batch->geometry, d->row);
    batch->boxes[d->row] = SM_EMPTY_BOX;
    if (status != SM_ERROR_DATA)
        return status;
    sm_error fault = *d->error;
    return sm_batch_reject(batch, d->row, d->error, "object %" PRIu64 " of %s: %s", d->id,
                           SM_EXCERPT(sm_span_of(d->input->layer)), fault.cause);
}

static sm_status store_rows(decoder *d)
{
    const sm_gdb_claimed_row *rows = (const void *)d->piece->rows.data;
    const uint8_t *at = d->piece->bytes.data;
    sm_batch *batch = d->batch;
    for (size_t row = 0; row < batch->rows; at += rows[row++].size) {
        d->row = row;
        d->id = rows[row].id;
        batch->records[row] = d->piece->first_record + row;
        batch->boxes[row] = SM_EMPTY_BOX;
        sm_status status = store_row(d, (sm_span){ at, rows[row].size }, rows[row].fault);
        if (status != SM_OK || batch->fates[row] != SM_ROW_KEPT)
            SM_TRY(drop_row(d, status));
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
                  .values = (void *)sm_buffer_reserve(&piece->values,
                                                      (input->table.field_count + 1) * sizeof(sm_span)),
                  .error = error };
    if (!d.values)
        return sm_fail_memory(error);
    SM_TRY(sm_batch_resize(batch, piece->rows.size / sizeof(sm_gdb_claimed_row), error));
    sm_gdb_shape_scratch_reset(&piece->shapes, budget, keep);
    sm_status status = store_rows(&d);
    sm_gdb_shape_scratch_reset(&piece->shapes, budget, keep / 8);
    sm_buffer_reset(&piece->bytes, 2 * keep);
    return status;
}
