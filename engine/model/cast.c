/* A column's values as another type, with nothing lost. */
#include "base/date.h"
#include "model/nested.h"
#include "model/value.h"

static bool integer_of(const sm_field *field, const uint8_t *value, int64_t *integer)
{
    if (field->type != SM_TYPE_INT32 && field->type != SM_TYPE_INT64)
        return false;
    *integer = field->type == SM_TYPE_INT32 ? sm_load_i32(value) : sm_load_i64(value);
    return true;
}

/* From one unit of time to another. */
static bool cast_ticks(const sm_field *from, const uint8_t *value, const sm_field *to, uint8_t *into)
{
    int64_t ticks =
        from->type == SM_TYPE_DATE ? (int64_t)sm_load_i32(value) * SM_SECONDS_PER_DAY : sm_load_i64(value);
    bool fits = true;
    for (unsigned scale = from->scale; scale < to->scale; scale++)
        fits &= !__builtin_mul_overflow(ticks, 10, &ticks);
    for (unsigned scale = to->scale; scale < from->scale; scale += 3) {
        fits &= ticks % 1000 == 0;
        ticks /= 1000;
    }
    sm_store_i64(into, ticks);
    return fits;
}

/* For a type of fixed width. The usual widenings are done directly, and any other by way of `text`. */
static bool cast_fixed(const sm_field *from, sm_span value, const sm_field *to, uint8_t *into,
                       sm_buffer *text)
{
    int64_t integer;
    if ((from->is_duration && to->is_duration) || (from->type == SM_TYPE_TIME && to->type == SM_TYPE_TIME))
        return cast_ticks(from, value.data, to, into);
    if (to->type == SM_TYPE_INT64 && integer_of(from, value.data, &integer)) {
        sm_store_i64(into, integer);
        return true;
    }
    if (to->type == SM_TYPE_DOUBLE && integer_of(from, value.data, &integer)) {
        double real = (double)integer;
        sm_store_f64(into, real);
        return to->pinned || (real < 0x1p63 && (int64_t)real == integer);
    }
    if (to->type == SM_TYPE_DOUBLE && from->type == SM_TYPE_FLOAT) {
        sm_store_f64(into, sm_load_f32(value.data));
        return true;
    }
    if (to->type == SM_TYPE_TIMESTAMP &&
        (from->type == SM_TYPE_DATE || (from->type == SM_TYPE_TIMESTAMP && from->is_utc == to->is_utc)))
        return cast_ticks(from, value.data, to, into);
    text->size = 0;
    sm_value_format(from, value, text);
    return !text->failed && sm_value_parse(to, sm_span_trim(sm_buffer_span(text)), into);
}

static bool cast_nested(const sm_field *from, sm_span items, const sm_field *to, sm_buffer *into,
                        sm_buffer *text);

static bool cast_item(const sm_field *from, sm_span value, const sm_field *to, sm_buffer *into,
                      sm_buffer *text)
{
    uint8_t fixed[16];
    bool fits = true;
    if (!value.data || (!sm_type_is_nested(to->type) && sm_field_same_type(from, to))) {
        sm_item_append(into, value.data ? &value : NULL);
        return true;
    }
    size_t start = sm_item_begin(into), width = sm_type_width(to->type);
    if (sm_type_is_nested(to->type))
        fits = cast_nested(from, value, to, into, text);
    else if (!width)
        sm_value_format_mixed(from, value, into);
    else if ((fits = cast_fixed(from, value, to, fixed, text)))
        sm_buffer_append(into, fixed, width);
    sm_item_end(into, start);
    return fits;
}

/* The two types are of one kind. A struct's members are found by name, and may be missing. */
static bool cast_nested(const sm_field *from, sm_span items, const sm_field *to, sm_buffer *into,
                        sm_buffer *text)
{
    const sm_schema *sources = sm_field_members(from), *targets = sm_field_members(to);
    bool fits = true;
    if (to->type != SM_TYPE_STRUCT) {
        for (size_t i = 0; items.size; i = (i + 1) % targets->count)
            fits &= cast_item(&sources->fields[i], sm_item_next(&items), &targets->fields[i], into, text);
        return fits;
    }
    for (const sm_field *target = targets->fields; target < targets->fields + targets->count; target++) {
        const sm_field *source = sm_schema_find(sources, sm_span_of(target->name));
        sm_span rest = items, value = { NULL, 0 };
        for (const sm_field *member = sources->fields; source && member <= source; member++)
            value = sm_item_next(&rest);
        fits &= cast_item(source, value, target, into, text);
    }
    return fits;
}

/* A column that --column-type calls a timestamp turns out to be in UTC when a value names its zone. */
static sm_status report_misfit(sm_batch *batch, size_t row, const sm_field *from, const sm_field *to,
                               sm_span text, sm_error *error)
{
    if (!to->pinned && sm_field_has_nanoseconds(from) && !sm_field_has_nanoseconds(to) &&
        !to->needs_nanoseconds)
        return sm_batch_want_nanoseconds(batch, row, to, error);
    sm_field zoned = *to;
    zoned.is_utc = true;
    if (to->pinned && to->type == SM_TYPE_TIMESTAMP && !to->is_utc &&
        sm_value_parse(&zoned, text, (uint8_t[8]){ 0 }))
        return sm_batch_want_zone(batch, row, to, error);
    return sm_batch_misfit(batch, row, to, SM_TYPE_TEXT, text, error);
}

static sm_status cast_rows(sm_batch *batch, const sm_field *from, const sm_column *values, const sm_field *to,
                           sm_column *into, sm_buffer *text, sm_error *error)
{
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span value = sm_column_get(values, row);
        sm_column_set_null(into, row);
        if (!values->valid[row] || (into->width && !sm_span_trim(value).size && !values->width))
            continue;
        if (!into->width && !sm_type_is_nested(to->type)) {
            sm_value_format_mixed(from, value, &into->bytes);
            sm_column_end_value(into, row);
        } else if (!into->width && cast_nested(from, value, to, &into->bytes, text)) {
            sm_column_end_value(into, row);
        } else if (into->width && cast_fixed(from, value, to, into->values + row * into->width, text)) {
            into->valid[row] = 1;
        } else {
            sm_column_set_null(into, row);
            text->size = 0;
            sm_value_format(from, value, text);
            SM_TRY(sm_buffer_status(text, error));
            SM_TRY(report_misfit(batch, row, from, to, sm_span_trim(sm_buffer_span(text)), error));
        }
    }
    return SM_OK;
}

sm_status sm_column_cast(sm_batch *batch, const sm_field *from, const sm_column *values, const sm_field *to,
                         sm_column *into, sm_error *error)
{
    sm_buffer text = sm_buffer_on(&batch->job->budget);
    sm_status status = cast_rows(batch, from, values, to, into, &text, error);
    sm_buffer_free(&text);
    return status;
}
