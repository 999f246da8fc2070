/* Finds the separator and the header, by trying each separator on the first records. */
#include <inttypes.h>

#include "base/utf8.h"
#include "csv/csv.h"
#include "csv/input.h"

#define SURVEYED_RECORDS 200
#define MOST_TITLES 50

typedef struct {
    sm_csv_record record;
    sm_csv_row row;
    uint64_t line;
    size_t values; /* Cells that are numbers, dates, booleans or geometries, and so make poor names. */
    bool has_fraction, has_geometry;
} outline;

/* The first records that are not blank, as one dialect splits them. */
typedef struct {
    sm_csv_dialect dialect;
    outline outlines[SURVEYED_RECORDS];
    size_t count, header;
    bool has_no_header; /* By the option. */
} survey;

static void note_values(const sm_csv_cell *cells, outline *seen)
{
    for (size_t i = 0; !seen->row.fault && i < SM_MIN(seen->row.filled, SM_MAX_FIELDS); i++) {
        sm_span text = sm_csv_trim(cells[i].text);
        sm_spelled value = text.size ? sm_spelled_read(&(sm_spelling){ 0 }, text) : (sm_spelled){ 0 };
        bool is_geometry = text.size && sm_geometry_text_looks_like(text);
        seen->values += is_geometry || (text.size && value.type != SM_TYPE_TEXT);
        seen->has_fraction |= value.type == SM_TYPE_DOUBLE && value.marks;
        seen->has_geometry |= is_geometry;
    }
}

/* The commonest number of cells, or of filled ones. The larger wins a tie. */
static size_t usual_width(const survey *s, bool filled)
{
    size_t usual = 0, most = 0;
    for (size_t i = 0; i < s->count; i++) {
        size_t width = filled ? s->outlines[i].row.filled : s->outlines[i].row.count, alike = 0;
        for (size_t j = 0; j < s->count; j++)
            alike += width == (filled ? s->outlines[j].row.filled : s->outlines[j].row.count);
        if (alike > most || (alike == most && width > usual)) {
            usual = width;
            most = alike;
        }
    }
    return usual;
}

static size_t values_at(const survey *s, size_t index)
{
    return index < s->count ? s->outlines[index].values : 0;
}

static bool could_be_header(const survey *s, size_t index)
{
    const outline *seen = &s->outlines[index];
    return !seen->row.fault && !seen->has_geometry && !seen->has_fraction &&
           (!seen->values || seen->values < values_at(s, index + 1));
}

/* A title is narrower than the rows, or has another width and stands above what must be their header. */
static size_t find_header(const survey *s)
{
    size_t count = usual_width(s, false), filled = usual_width(s, true);
    for (size_t i = 0; i + 1 < SM_MIN(s->count, MOST_TITLES + 2) || i + 1 == s->count; i++) {
        const sm_csv_row *row = &s->outlines[i].row;
        bool is_above_header = i + 2 < s->count && !values_at(s, i + 1) && values_at(s, i + 2) &&
                               (row->filled > count || row->filled < s->outlines[i + 1].row.filled);
        if (row->filled >= filled && !is_above_header)
            return could_be_header(s, i) ? i : 0;
    }
    return 0;
}

static void take_survey(const sm_csv_sample *sample, uint8_t delimiter, survey *s)
{
    s->dialect.delimiter = delimiter;
    s->count = 0;
    sm_span rest = sample->text, taken;
    sm_csv_record record;
    for (uint64_t line = 1;
         s->count < SURVEYED_RECORDS && sm_csv_find_record(&s->dialect, rest, sample->is_all, &record);
         line += record.lines) {
        outline *seen = &s->outlines[s->count];
        *seen = (outline){ .record = record, .line = line };
        seen->row = sm_csv_split(&s->dialect, record.text, sample->cells, SM_MAX_FIELDS);
        note_values(sample->cells, seen);
        s->count += seen->row.filled > 0;
        sm_span_take(&rest, record.size, 1, &taken);
    }
    s->header = s->has_no_header ? 0 : find_header(s);
}

/* Mostly how well the rows fit the header; then how wide it is. 0 if the separator is not in it. */
static size_t score(const survey *s)
{
    const sm_csv_row *header = &s->outlines[s->header].row;
    size_t fit = 0;
    if (!s->count || header->count < 2 || header->fault)
        return 0;
    for (size_t i = s->header; i < s->count; i++) {
        const sm_csv_row *row = &s->outlines[i].row;
        if (!row->fault && row->count > 1 && row->filled <= header->count)
            fit += 1 + (size_t)(row->count == header->count);
    }
    return fit * (SM_MAX_FIELDS + 1) + SM_MIN(header->count, SM_MAX_FIELDS);
}

static sm_status choose_delimiter(const sm_csv_sample *sample, survey *s, uint8_t *chosen, sm_error *error)
{
    size_t best = 0;
    uint8_t rival = 0;
    *chosen = s->dialect.newline;
    for (const char *candidate = "\t,;|"; *candidate; candidate++) {
        take_survey(sample, (uint8_t)*candidate, s);
        size_t points = score(s);
        if (points > best) {
            best = points;
            *chosen = (uint8_t)*candidate;
            rival = 0;
        } else if (points && points == best && *chosen != '\t') { /* Nobody types a tab into a name. */
            rival = (uint8_t)*candidate;
        }
    }
    if (rival)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "both '%c' and '%c' could be the separator; pass --delimiter", *chosen, rival);
    return SM_OK;
}

/* Whether each separator of the header has a blank beside it, as in a table that was typed or aligned. */
static bool is_padded(const sm_csv_cell *cells, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const sm_csv_cell *left = &cells[i - 1], *right = &cells[i];
        const uint8_t *end = left->text.data + left->text.size + left->quoted;
        const uint8_t *start = right->text.data - right->quoted;
        bool has_blank =
            start - end > 1 || (left->text.size && end[-1] == ' ') || (right->text.size && *start == ' ');
        if (!has_blank)
            return false;
    }
    return count > 1;
}

/* Columns past the last name count only if they hold something: many programs end a line with a separator. */
static size_t count_columns(const survey *s)
{
    const sm_csv_row *header = &s->outlines[s->header].row;
    size_t count = 0;
    for (size_t i = s->header; i < s->count; i++)
        count = SM_MAX(count, SM_MIN(s->outlines[i].row.filled, header->count));
    return count;
}

static sm_status add_field(sm_csv_input *input, const sm_csv_cell *cell, sm_buffer *name, sm_error *error)
{
    sm_schema *schema = &input->base.schema;
    name->size = 0;
    if (cell)
        sm_csv_append(cell->quoted ? cell : &(sm_csv_cell){ .text = sm_csv_trim(cell->text) }, name);
    else
        sm_buffer_format(name, "field_%zu", schema->count + 1);
    SM_TRY(sm_buffer_status(name, error));
    return sm_schema_add(schema, sm_buffer_span(name), SM_TYPE_UNKNOWN, error);
}

static sm_status add_fields(sm_csv_input *input, const sm_csv_cell *names, sm_error *error)
{
    sm_buffer name = sm_buffer_on(&input->base.job->budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < input->column_count; i++)
        status = add_field(input, names ? &names[i] : NULL, &name, error);
    sm_buffer_free(&name);
    return status;
}

static sm_status check_header(const outline *header, size_t columns, sm_error *error)
{
    sm_span text = header->record.text;
    if (sm_utf8_prefix(text) < text.size || memchr(text.data, 0, text.size))
        sm_error_set(error, SM_ERROR_DATA, NULL, SM_CSV_NOT_UTF8, SM_EXCERPT(text));
    else if (header->row.fault)
        sm_error_set(error, SM_ERROR_DATA, NULL, "cell %zu %s", header->row.count, header->row.fault);
    else if (columns > SM_MAX_FIELDS)
        sm_error_set(error, SM_ERROR_UNSUPPORTED, NULL, "there are %zu columns, and the limit is %d", columns,
                     SM_MAX_FIELDS);
    else
        return SM_OK;
    error->line = header->line;
    return (sm_status)error->status;
}

static sm_status accept_survey(sm_csv_input *input, const survey *s, sm_csv_sample *sample, sm_error *error)
{
    const outline *header = &s->outlines[s->header];
    const char *label = sm_input_label(input->base.path);
    sm_csv_splitter *splitter = &input->splitter;
    input->column_count = count_columns(s);
    SM_TRY(check_header(header, input->column_count, error));
    bool is_data = header->has_geometry || (header->has_fraction && header->values >= values_at(s, 1));
    if (s->has_no_header)
        is_data = true;
    else if (is_data)
        sm_job_warn(input->base.job, "%s: there is no header, so the columns are called field_1 and so on",
                    label);
    else if (header->values && header->values == values_at(s, s->header + 1) && !input->copies_text)
        sm_job_warn(
            input->base.job,
            "%s: \"%s\" is taken for the header, though it looks like a row; if it is one, pass --no-header",
            label, SM_EXCERPT(header->record.text));
    if (s->header)
        sm_job_warn(input->base.job,
                    "%s: the header is on line %" PRIu64 "; what is above it is left out: %s", label,
                    header->line, SM_EXCERPT(s->outlines[0].record.text));

    sm_csv_split(&s->dialect, header->record.text, sample->cells, SM_MAX_FIELDS);
    SM_TRY(add_fields(input, is_data ? NULL : sample->cells, error));
    splitter->dialect = s->dialect;
    splitter->dialect.padded = s->dialect.delimiter != ' ' && is_padded(sample->cells, input->column_count);
    splitter->dialect.columns = input->is_verifying ? 0 : header->row.count;
    input->quotes_all = true;
    for (size_t i = 0; i < input->column_count; i++)
        input->quotes_all &= sample->cells[i].quoted;

    const uint8_t *rows = header->record.text.data + (is_data ? 0 : header->record.size);
    sample->text = (sm_span){ rows, (size_t)(sample->text.data + sample->text.size - rows) };
    splitter->start = splitter->at = (size_t)(rows - splitter->text.data);
    splitter->line = header->line + (is_data ? 0 : header->record.lines);
    sm_buffer_append(&input->header, header->record.text.data, is_data ? 0 : header->record.text.size);
    return sm_buffer_status(&input->header, error);
}

static sm_status read_header(sm_csv_input *input, sm_csv_sample *sample, survey *s, sm_error *error)
{
    uint8_t delimiter;
    SM_TRY(sm_csv_delimiter_option(&input->base.job->options, &delimiter, error));
    if (delimiter && input->copies_text) { /* One that the header lacks can only be meant for the output. */
        take_survey(sample, delimiter, s);
        delimiter = score(s) ? delimiter : 0;
    }
    if (!delimiter)
        SM_TRY(choose_delimiter(sample, s, &delimiter, error));
    take_survey(sample, delimiter, s);
    if (s->count)
        return accept_survey(input, s, sample, error);
    if (input->splitter.damage.status != SM_OK) {
        *error = input->splitter.damage;
        return (sm_status)error->status;
    }
    return sm_fail(error, SM_ERROR_DATA, NULL, "%s",
                   sample->is_all ? "it is empty, with not even a header"
                                  : "its first lines are blank or inside an open quote, so it has no header");
}

sm_status sm_csv_read_header(sm_csv_input *input, sm_csv_sample *sample, sm_error *error)
{
    survey *s = sm_alloc(&input->base.job->budget, sizeof *s);
    if (!s)
        return sm_fail_memory(error);
    s->dialect = input->splitter.dialect;
    s->has_no_header = sm_job_has(input->base.job, SM_NO_HEADER);
    sm_status status = read_header(input, sample, s, error);
    sm_free(&input->base.job->budget, s);
    return status;
}
