/* Writes RFC 4180 with line feeds. A null is bare and text that looks like one is quoted, as PostgreSQL has
 * it.
 */
#include "csv/csv.h"
#include "io/path.h"
#include "model/text/wkt.h"
#include "model/text_writer.h"
#include "model/value.h"

typedef struct {
    sm_text_writer text;
    uint8_t delimiter;
    bool needs_quotes[256];
    sm_span null;
} csv_writer;

static bool must_quote(const csv_writer *writer, sm_span text)
{
    if (!text.size || text.data[0] == ' ' || text.data[text.size - 1] == ' ' ||
        sm_span_equal(text, writer->null) || sm_span_is(text, "\\.")) /* The last would end a COPY. */
        return true;
    for (size_t i = 0; i < text.size; i++)
        if (writer->needs_quotes[text.data[i]])
            return true;
    return false;
}

/* Ends the field that was appended from `start` on, in quotes if it needs them. */
static void end_field(const csv_writer *writer, size_t start, sm_buffer *into)
{
    if (!sm_buffer_reserve(into, 1))
        return;
    sm_span text = { into->data + start, into->size - start };
    if (must_quote(writer, text)) {
        size_t quotes = 0;
        for (const uint8_t *at = text.data; (at = memchr(at, '"', (size_t)(text.data + text.size - at)));
             at++)
            quotes++;
        if (!sm_buffer_reserve(into, quotes + 2))
            return;
        uint8_t *field = into->data + start;
        into->size += quotes + 2;
        into->data[into->size - 1] = '"';
        for (; quotes; text.size--) { /* From the back, so that no byte is overwritten before it has moved. */
            field[text.size + quotes] = field[text.size - 1];
            if (field[text.size - 1] == '"')
                field[text.size + --quotes] = '"';
        }
        memmove(field + 1, field, text.size);
        field[0] = '"';
    }
    sm_buffer_byte(into, writer->delimiter);
}

static void put_null(const csv_writer *writer, sm_buffer *into)
{
    sm_buffer_append(into, writer->null.data, writer->null.size);
    sm_buffer_byte(into, writer->delimiter);
}

/* Turns the last field's separator into a line feed. */
static void end_row(size_t start, size_t fields, sm_buffer *into)
{
    if (into->size - start == fields) { /* Nothing but separators would pass for a blank row. */
        sm_buffer_append(into, "  ", 2);
        if (!into->failed) {
            memmove(into->data + start + 2, into->data + start, fields);
            memset(into->data + start, '"', 2);
        }
    }
    if (!into->failed)
        into->data[into->size - 1] = '\n';
}

static sm_status format_rows(const sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                             sm_buffer *into, sm_buffer *scratch, sm_error *error)
{
    (void)scratch;
    const csv_writer *writer = (const csv_writer *)base;
    const sm_schema *schema = base->request.schema;
    for (size_t row = first; row < first + count; row++) {
        size_t row_start = into->size;
        if (schema->has_geometry && batch->geometry.valid[row]) {
            sm_wkt_print(sm_column_get(&batch->geometry, row), into);
            end_field(writer, row_start, into);
        } else if (schema->has_geometry) {
            put_null(writer, into);
        }
        for (size_t i = 0; i < schema->count; i++) {
            size_t start = into->size;
            if (batch->columns[i].valid[row]) {
                sm_value_format(&schema->fields[i], sm_column_get(&batch->columns[i], row), into);
                end_field(writer, start, into);
            } else {
                put_null(writer, into);
            }
        }
        end_row(row_start, schema->count + schema->has_geometry, into);
    }
    return sm_buffer_status(into, error);
}

static sm_status choose_dialect(csv_writer *writer, sm_error *error)
{
    const sm_writer *base = &writer->text.base;
    const sm_options *options = &base->job->options;
    SM_TRY(sm_csv_delimiter_option(options, &writer->delimiter, error));
    bool wants_tabs = options->to ? sm_span_is(sm_span_of(options->to), "tsv")
                                  : sm_path_has_extension(base->request.final_path, "tsv");
    if (!writer->delimiter)
        writer->delimiter = wants_tabs ? '\t' : ',';
    writer->needs_quotes['"'] = writer->needs_quotes['\n'] = writer->needs_quotes['\r'] = true;
    writer->needs_quotes[writer->delimiter] = true;
    writer->null = sm_span_of(options->null_text ? options->null_text : "");
    for (size_t i = 0; i < writer->null.size; i++)
        if (writer->needs_quotes[writer->null.data[i]])
            return sm_fail(error, SM_ERROR_USAGE, NULL,
                           "--null cannot hold a quote, a line break or the separator");
    return SM_OK;
}

static sm_status open_output(sm_writer *base, sm_error *error)
{
    csv_writer *writer = (csv_writer *)base;
    const sm_schema *schema = base->request.schema;
    SM_TRY(choose_dialect(writer, error));
    SM_TRY(sm_csv_check_output_crs(base, error));
    sm_buffer header = sm_buffer_on(&base->job->budget);
    for (size_t i = !schema->has_geometry; i <= schema->count; i++) {
        size_t start = header.size;
        sm_buffer_text(&header, i ? schema->fields[i - 1].name : "geometry");
        end_field(writer, start, &header);
    }
    end_row(0, schema->count + schema->has_geometry, &header);
    sm_text_style style = { .format_rows = format_rows,
                            .header = sm_buffer_span(&header),
                            .broken_end = "\"this stream is incomplete" };
    sm_status status = header.failed ? sm_fail_memory(error) : sm_text_writer_open(base, &style, error);
    sm_buffer_free(&header);
    return status;
}

const sm_writer_ops sm_csv_writer = {
    .writer_size = sizeof(csv_writer),
    .open = open_output,
    .write = sm_text_writer_write,
    .finish = sm_text_writer_finish,
    .predict_size = sm_text_writer_size,
    .close = sm_text_writer_close,
};
