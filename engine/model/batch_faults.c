/* Rows that are bad, and values that the schema is too narrow for. */
#include <inttypes.h>
#include <stdio.h>

#include "model/batch.h"

void sm_batch_locate(const sm_batch *batch, size_t row, sm_error *error)
{
    *(batch->records_are_lines ? &error->line : &error->record) = batch->records[row];
}

void sm_rejects_put_cell(sm_buffer *into, const char *text)
{
    sm_buffer_byte(into, '"');
    /* Where lists are separated by semicolons, a spreadsheet starts a new cell at each, despite our quotes.
     */
    bool starts_cell = true;
    for (const char *at = text; *at; at++) {
        if (starts_cell && strchr("=+-@\t\r", *at))
            sm_buffer_byte(into, '\'');
        if (*at == '"')
            sm_buffer_byte(into, '"');
        sm_buffer_byte(into, (uint8_t)*at);
        starts_cell = strchr(";\t\r\n", *at) || (starts_cell && *at == '"');
    }
    sm_buffer_byte(into, '"');
}

static sm_status drop(sm_batch *batch, size_t row, sm_row_fate fate, const char *cause, sm_error *error)
{
    char safe[400];
    batch->fates[row] = (uint8_t)fate;
    if (fate != SM_ROW_REJECTED &&
        !batch->job->options.rejects) /* The summary needs a bad row's cause too. */
        return SM_OK;
    sm_buffer_format(&batch->rejects, "%" PRIu64 ",", batch->records[row]);
    sm_rejects_put_cell(&batch->rejects, sm_printable(sm_span_of(cause), safe, sizeof safe));
    sm_buffer_byte(&batch->rejects, '\n');
    return sm_buffer_status(&batch->rejects, error);
}

sm_status sm_batch_reject(sm_batch *batch, size_t row, sm_error *error, const char *format, ...)
{
    if (batch->fates[row] != SM_ROW_KEPT)
        return SM_OK;
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!sm_job_has(batch->job, SM_SKIP_BAD_ROWS)) {
        sm_error_set(error, SM_ERROR_DATA, NULL, "%s (--on-error skip goes on past bad rows)", cause);
        sm_batch_locate(batch, row, error);
        if (!batch->job->options.limit)
            return SM_ERROR_DATA;
        if (batch->fault.status == SM_OK || batch->records[row] < batch->fault.line + batch->fault.record)
            batch->fault = *error;
    }
    return drop(batch, row, SM_ROW_REJECTED, cause, error);
}

sm_status sm_batch_leave_incomplete(sm_batch *batch, size_t row, sm_error *error, const char *format, ...)
{
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return batch->fates[row] == SM_ROW_KEPT ? drop(batch, row, SM_ROW_INCOMPLETE, cause, error) : SM_OK;
}

sm_status sm_batch_misfit(sm_batch *batch, size_t row, const sm_field *field, sm_type needed, sm_span text,
                          sm_error *error)
{
    const char *null = batch->job->options.null_text;
    if (batch->fates[row] != SM_ROW_KEPT || (null && sm_span_equal(text, sm_span_of(null))))
        return SM_OK;
    sm_span name = sm_span_of(field->name);
    if (field->pinned)
        return sm_batch_reject(batch, row, error, "column \"%s\" is %s by --column-type, but holds \"%s\"",
                               SM_EXCERPT(name), sm_type_name(field->type), SM_EXCERPT(text));

    /* A type that already covers `needed` and still does not fit, as with a long integer in a column of
     * doubles, can only become text. Each pass therefore widens something, and the passes end. */
    sm_type wider = sm_type_join(field->type, needed);
    if (wider == field->type)
        wider = SM_TYPE_TEXT;
    if (batch->misfit.status == SM_OK) {
        sm_error_set(&batch->misfit, SM_REDO, NULL,
                     "\"%s\" does not fit the %s column \"%s\"; pass --column-type %s=%s%s", SM_EXCERPT(text),
                     field->type == SM_TYPE_UNKNOWN ? "so far empty" : sm_type_name(field->type),
                     SM_EXCERPT(name), SM_EXCERPT(name), sm_type_name(wider),
                     batch->job->options.shard_count ? " to every shard" : "");
        sm_batch_locate(batch, row, &batch->misfit);
    }
    return sm_schema_widen(&batch->widenings.fields, sm_span_of(sm_field_source_name(field)), wider, error);
}

sm_status sm_batch_want_field(sm_batch *batch, size_t row, sm_span name, sm_type needed, sm_error *error)
{
    if (batch->fates[row] != SM_ROW_KEPT)
        return SM_OK;
    if (batch->misfit.status == SM_OK) {
        sm_error_set(
            &batch->misfit, SM_REDO, NULL,
            "property \"%s\" first appears here; pass --rest-as-map NAME to gather such properties in "
            "one column, or list those you want in --columns",
            SM_EXCERPT(name));
        sm_batch_locate(batch, row, &batch->misfit);
    }
    return sm_schema_widen(&batch->widenings.fields, name, needed, error);
}

sm_status sm_batch_want_zone(sm_batch *batch, size_t row, const sm_field *field, sm_error *error)
{
    sm_span name = sm_span_of(sm_field_source_name(field));
    if (batch->fates[row] != SM_ROW_KEPT)
        return SM_OK;
    if (batch->misfit.status == SM_OK) {
        sm_error_set(&batch->misfit, SM_REDO, NULL,
                     "this time names its zone; pass --column-type %s=timestamptz", SM_EXCERPT(name));
        sm_batch_locate(batch, row, &batch->misfit);
    }
    return sm_schema_widen(&batch->widenings.fields, name, SM_TYPE_TIMESTAMP, error);
}

sm_status sm_batch_want_nanoseconds(sm_batch *batch, size_t row, const sm_field *field, sm_error *error)
{
    if (batch->fates[row] != SM_ROW_KEPT)
        return SM_OK;
    if (batch->misfit.status == SM_OK) {
        sm_error_set(&batch->misfit, SM_REDO, NULL,
                     "column \"%s\" has a time finer than a microsecond, which Spark cannot read; pass "
                     "--parquet-encodings compact to keep it",
                     SM_EXCERPT(sm_span_of(field->name)));
        sm_batch_locate(batch, row, &batch->misfit);
    }
    return sm_schema_widen(&batch->widenings.fields, sm_span_of(sm_field_source_name(field)),
                           SM_TYPE_TIMESTAMP, error);
}

sm_status sm_batch_note_spelling(sm_batch *batch, size_t row, const sm_field *field, unsigned shown,
                                 sm_error *error)
{
    sm_schema *noted = &batch->widenings.fields;
    sm_span name = sm_span_of(sm_field_source_name(field));
    if (batch->fates[row] != SM_ROW_KEPT)
        return SM_OK;
    SM_TRY(sm_schema_widen(noted, name, SM_TYPE_UNKNOWN, error));
    sm_schema_find(noted, name)->shown |= (uint8_t)shown;
    return SM_OK;
}

sm_status sm_batch_want_spelling(sm_batch *batch, size_t row, const sm_field *field, sm_span text,
                                 const char *remedy, sm_error *error)
{
    if (batch->fates[row] == SM_ROW_KEPT && batch->misfit.status == SM_OK) {
        sm_error_set(&batch->misfit, SM_REDO, NULL,
                     "how to read \"%s\" depends on the other values of column \"%s\", and this job cannot "
                     "look ahead at them; %s",
                     SM_EXCERPT(text), SM_EXCERPT(sm_span_of(field->name)), remedy);
        sm_batch_locate(batch, row, &batch->misfit);
    }
    return sm_batch_note_spelling(batch, row, field, SM_SHOWS_NO_MORE, error);
}

void sm_batch_want_measures(sm_batch *batch, size_t row)
{
    if (batch->fates[row] != SM_ROW_KEPT || sm_job_has(batch->job, SM_DROP_M | SM_FORCE_2D))
        return;
    if (batch->misfit.status == SM_OK) {
        sm_error_set(&batch->misfit, SM_REDO, NULL,
                     "the layer's first real measure is here; pass --drop-m to leave measures out");
        sm_batch_locate(batch, row, &batch->misfit);
    }
    batch->widenings.measures = true;
}

sm_status sm_widenings_merge(sm_widenings *widenings, const sm_widenings *more, sm_error *error)
{
    widenings->measures |= more->measures;
    widenings->geometry_types |= more->geometry_types;
    for (size_t i = 0; i < more->fields.count; i++) {
        const sm_field *field = &more->fields.fields[i];
        const sm_field *known = sm_schema_find(&widenings->fields, sm_span_of(field->name));
        sm_type before = known ? known->type : SM_TYPE_UNKNOWN;
        SM_TRY(sm_schema_widen(&widenings->fields, sm_span_of(field->name), field->type, error));
        sm_field *merged = sm_schema_find(&widenings->fields, sm_span_of(field->name));
        const char *cause = field->detail ? field->detail : more->input;
        merged->shown |= field->shown;
        if (merged->type == before || !cause)
            continue;
        sm_free(widenings->fields.budget, merged->detail);
        if (!(merged->detail = sm_copy_text(widenings->fields.budget, sm_span_of(cause))))
            return sm_fail_memory(error);
    }
    return SM_OK;
}
