/* Applies a binding to a batch. */
#include "run/bind/fill.h"

#include "model/nested.h"
#include "model/text/given.h"
#include "model/value.h"

static void fill_constant(const char *text, size_t rows, sm_column *into)
{
    if (!text) {
        sm_column_set_nulls(into, 0, rows);
        return;
    }
    sm_span value = sm_span_of(text);
    for (size_t row = 0; row < rows; row++)
        sm_column_set(into, row, value);
}

static void fill_row_ids(const sm_batch *batch, sm_column *into)
{
    memset(into->valid, 1, batch->rows);
    for (size_t row = 0; row < batch->rows; row++)
        sm_store_u64(into->values + 8 * row, batch->records_are_lines ? row : batch->records[row] - 1);
}

static sm_status fill_parsed(const sm_column *texts, const sm_field *field, sm_batch *batch, sm_column *into,
                             sm_error *error)
{
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span text = sm_span_trim(sm_column_get(texts, row));
        into->valid[row] = 0;
        if (text.size)
            SM_TRY(sm_batch_parse_given(batch, row, field, text, into, error));
    }
    return SM_OK;
}

static void fill_respelled(const sm_column *texts, const sm_field *declared, size_t rows, sm_column *into)
{
    for (size_t row = 0; row < rows; row++) {
        sm_column_set_null(into, row);
        if (!texts->valid[row])
            continue;
        sm_text_respell(declared, sm_column_get(texts, row), &into->bytes);
        sm_column_end_value(into, row);
    }
}

static sm_status fill_either(const sm_binding *binding, const sm_fill *fill, sm_batch *batch, sm_column *into,
                             sm_error *error)
{
    const sm_column *a = &batch->columns[fill->from], *b = &batch->columns[fill->other];
    const sm_field *fields = binding->stored.fields;
    for (size_t row = 0; row < batch->rows; row++) {
        if (a->valid[row] && b->valid[row] && !sm_span_equal(sm_column_get(a, row), sm_column_get(b, row)))
            SM_TRY(
                sm_batch_reject(batch, row, error,
                                "--rename makes \"%s\" and \"%s\" one column, but they have different values",
                                SM_EXCERPT(sm_span_of(sm_field_source_name(&fields[fill->from]))),
                                SM_EXCERPT(sm_span_of(sm_field_source_name(&fields[fill->other])))));
        if (a->valid[row] || b->valid[row])
            sm_column_set(into, row, sm_column_get(a->valid[row] ? a : b, row));
        else
            sm_column_set_null(into, row);
    }
    return SM_OK;
}

static void fill_map(const sm_binding *binding, const sm_fill *fill, const sm_batch *batch, sm_column *into)
{
    const size_t *gathered = (const void *)binding->gathered.data;
    sm_buffer *map = &into->bytes;
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span given =
            fill->from == SM_NO_COLUMN ? sm_span_of("") : sm_column_get(&batch->columns[fill->from], row);
        sm_buffer_append(map, given.data, given.size);
        for (size_t i = 0; i < binding->gathered.size / sizeof *gathered; i++) {
            const sm_field *field = &binding->stored.fields[gathered[i]];
            const sm_column *column = &batch->columns[gathered[i]];
            if (!column->valid[row])
                continue;
            sm_span name = sm_span_of(field->name);
            sm_item_append(map, &name);
            size_t start = sm_item_begin(map);
            sm_value_format_mixed(field, sm_column_get(column, row), map);
            sm_item_end(map, start);
        }
        sm_column_end_value(into, row);
    }
}

static sm_status fill_column(const sm_binding *binding, const sm_fill *fill, size_t position, sm_batch *batch,
                             sm_error *error)
{
    const sm_field *fields = binding->stored.fields;
    sm_column *into = &batch->columns[position];
    switch (fill->how) {
    case SM_FILL_CAST:
        SM_TRY(sm_column_cast(batch, &fields[fill->from], &batch->columns[fill->from], &fields[position],
                              into, error));
        break;
    case SM_FILL_PARSE:
        SM_TRY(fill_parsed(&batch->columns[fill->from], &fields[position], batch, into, error));
        break;
    case SM_FILL_RESPELL:
        fill_respelled(&batch->columns[fill->from], &fill->declared, batch->rows, into);
        break;
    case SM_FILL_EITHER:
        SM_TRY(fill_either(binding, fill, batch, into, error));
        break;
    case SM_FILL_CONSTANT:
        fill_constant(fields[position].detail, batch->rows, into);
        break;
    case SM_FILL_ROW_ID:
        fill_row_ids(batch, into);
        break;
    case SM_FILL_MAP:
        fill_map(binding, fill, batch, into);
        break;
    }
    return sm_buffer_status(&into->bytes, error);
}

/* Moves the columns to their positions in `order`, or back. No values are copied. */
static sm_status arrange(const sm_binding *binding, sm_batch *batch, bool back, sm_error *error)
{
    if (!binding->order)
        return SM_OK;
    sm_column *moved = sm_alloc_array(&batch->job->budget, batch->column_count, sizeof *moved);
    if (!moved)
        return sm_fail_memory(error);
    for (size_t i = 0; i < batch->column_count; i++)
        moved[back ? binding->order[i] : i] = batch->columns[back ? i : binding->order[i]];
    sm_free(&batch->job->budget, batch->columns);
    batch->columns = moved;
    return SM_OK;
}

sm_status sm_binding_begin_batch(const sm_binding *binding, sm_job *job, sm_batch *batch, sm_error *error)
{
    if (!batch->job)
        SM_TRY(sm_batch_init(batch, job, &binding->stored, error));
    else if (batch->schema == binding->working)
        SM_TRY(arrange(binding, batch, true, error));
    batch->schema = &binding->wanted;
    sm_batch_clear(batch);
    return sm_batch_resize(batch, 0, error);
}

sm_status sm_binding_apply(const sm_binding *binding, sm_batch *batch, sm_error *error)
{
    const sm_fill *fills = (const void *)binding->fills.data;
    SM_TRY(sm_batch_status(batch, error));
    for (size_t i = 0; binding->null && i < binding->wanted.count; i++)
        if (binding->wanted.fields[i].type == SM_TYPE_TEXT)
            sm_column_null_text(&batch->columns[i], batch->rows, sm_span_of(binding->null));
    for (size_t i = 0; i < binding->fills.size / sizeof *fills; i++)
        SM_TRY(fill_column(binding, &fills[i], binding->wanted.count + i, batch, error));
    if (binding->derivation.count) {
        batch->schema = &binding->stored;
        SM_TRY(sm_derivation_apply(&binding->derivation, batch, error));
    }
    SM_TRY(arrange(binding, batch, false, error));
    batch->schema = binding->working;
    return sm_batch_status(batch, error);
}
