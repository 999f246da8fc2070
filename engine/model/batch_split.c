#include "model/batch_split.h"

#include "base/number.h"

sm_status sm_batch_begin_like(const sm_batch *from, sm_batch *to, sm_error *error)
{
    if (!to->job)
        SM_TRY(sm_batch_init(to, from->job, from->schema, error));
    to->schema = from->schema;
    sm_batch_clear(to);
    to->records_are_lines = from->records_are_lines;
    return SM_OK;
}

static size_t copy_value(const sm_column *from, size_t source_row, sm_column *to, size_t row)
{
    sm_span value = sm_column_get(from, source_row);
    if (from->valid[source_row])
        sm_column_set(to, row, value);
    else
        sm_column_set_null(to, row);
    return from->width ? 0 : value.size;
}

size_t sm_batch_copy_values(const sm_batch *from, size_t source_row, sm_batch *to, size_t row)
{
    size_t bytes = 0;
    to->records[row] = from->records[source_row];
    for (size_t i = 0; i < from->schema->count; i++)
        bytes += copy_value(&from->columns[i], source_row, &to->columns[i], row);
    return bytes;
}

/* Each line starts with its record. */
void sm_rejects_split(sm_buffer *rejects, uint64_t first_record, sm_buffer *to)
{
    size_t kept = 0;
    for (size_t at = 0; at < rejects->size;) {
        const uint8_t *line = rejects->data + at, *end = memchr(line, '\n', rejects->size - at);
        size_t size = (size_t)(end - line) + 1;
        int64_t record = 0;
        sm_parse_int64((sm_span){ line, size }, &record);
        if ((uint64_t)record < first_record) {
            memmove(rejects->data + kept, line, size);
            kept += size;
        } else if (to) {
            sm_buffer_append(to, line, size);
        }
        at += size;
    }
    rejects->size = kept;
}

sm_status sm_batch_split(sm_batch *from, size_t first, sm_batch *to, sm_error *error)
{
    assert(first < from->rows && from->schema->has_geometry);
    SM_TRY(sm_batch_begin_like(from, to, error));
    SM_TRY(sm_batch_resize(to, from->rows - first, error));
    for (size_t row = 0; row < to->rows; row++) {
        sm_batch_copy_values(from, first + row, to, row);
        copy_value(&from->geometry, first + row, &to->geometry, row);
        to->fates[row] = from->fates[first + row];
        from->fates[first + row] = SM_ROW_PASSED;
    }
    uint64_t first_record = first ? from->records[first] : 0;
    sm_rejects_split(&from->rejects, first_record, &to->rejects);
    if (from->fault.status != SM_OK && from->fault.line + from->fault.record >= first_record) {
        to->fault = from->fault;
        from->fault.status = SM_OK;
    }
    return sm_batch_status(to, error);
}
