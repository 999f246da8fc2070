/* Guesses each column's type from the sample, by reading it in each way that people spell values. */
#include "csv/input.h"
#include "csv/wkt.h"

enum { PLAIN, AMERICAN, EUROPEAN, STYLES };

static const sm_csv_style styles[STYLES] = {
    [AMERICAN] = { .point = '.', .grouped = true, .order = SM_CSV_MONTH_FIRST },
    [EUROPEAN] = { .point = ',', .grouped = true, .order = SM_CSV_DAY_FIRST },
};

/* What a column comes to in each style. */
typedef struct {
    sm_type types[STYLES];
    unsigned marks[STYLES];
    size_t words; /* Values that are text in every style, and not codes of digits. */
    sm_span first_word;
} readings;

static void note_geometry(sm_span text, sm_csv_column *column)
{
    bool is_hex = sm_hex_wkb_looks_like(text);
    if (!is_hex && !sm_wkt_looks_like(text))
        return;
    if (!column->geometries++)
        column->srid = is_hex ? sm_hex_wkb_srid(text) : sm_wkt_srid(text);
}

static void note_cell(sm_span text, sm_csv_column *column, readings *read)
{
    column->values++;
    note_geometry(text, column);
    sm_type given = sm_csv_read(&(sm_csv_style){ .lenient = true }, text).type;
    bool is_number = given == SM_TYPE_INT64 || given == SM_TYPE_DOUBLE, is_word = !is_number;
    for (size_t style = 0; style < STYLES; style++) {
        sm_csv_value value = sm_csv_read(&styles[style], text);
        read->types[style] = sm_type_join(read->types[style], value.type);
        read->marks[style] |= value.marks;
        is_number |= value.type == SM_TYPE_DOUBLE;
        is_word &= value.type == SM_TYPE_TEXT;
        if (!column->example.size && (value.marks || value.type == SM_TYPE_DATE))
            column->example = text;
    }
    column->numbers += is_number;
    if (is_word && !read->words++)
        read->first_word = text;
}

/* Moves on to the sample's next sound row, and gives its number of cells, or 0 at the end. */
static size_t next_row(const sm_csv_input *input, const sm_csv_sample *sample, sm_span *rest)
{
    const sm_csv_dialect *dialect = &input->splitter.dialect;
    sm_span taken;
    for (sm_csv_record record; sm_csv_find_record(dialect, *rest, sample->is_all, &record);) {
        sm_span_take(rest, record.size, 1, &taken);
        sm_span text = sm_csv_without_bom(record.text);
        sm_csv_row row = sm_csv_split(dialect, text, sample->cells, input->column_count);
        if (row.filled && row.filled <= input->column_count && !row.fault && !sm_csv_is_cut(input, row) &&
            !sm_span_equal(text, sm_buffer_span(&input->header)))
            return SM_MIN(row.count, input->column_count);
    }
    return 0;
}

static void read_sample(sm_csv_input *input, const sm_csv_sample *sample, readings *read)
{
    sm_span rest = sample->text;
    for (size_t count; input->quotes_all && (count = next_row(input, sample, &rest));)
        for (size_t i = 0; i < count; i++)
            input->quotes_all &= sample->cells[i].quoted;
    rest = sample->text;
    for (size_t count; (count = next_row(input, sample, &rest));)
        for (size_t i = 0; i < count; i++) {
            sm_span text = sm_csv_content(input, &sample->cells[i]);
            if (text.size)
                note_cell(text, &input->columns[i], &read[i]);
        }
}

/* With no fraction to show that they are numbers, spaced digits may be a telephone number, and digits
 * with points an address or a version. */
static bool is_plausible(const sm_csv_input *input, const readings *read, size_t style)
{
    unsigned marks = read->marks[style];
    if (read->types[style] == SM_TYPE_TEXT)
        return false;
    if (!(marks & SM_CSV_GROUPED) || marks & (SM_CSV_POINT | SM_CSV_COMMA))
        return true;
    return !(marks & SM_CSV_SPACED) && (style == AMERICAN || input->splitter.dialect.delimiter == ';');
}

/* The decimal marks that the file uses beyond doubt. */
static unsigned marks_of_file(const sm_csv_input *input, const readings *read)
{
    unsigned marks = 0;
    for (size_t i = 0; i < input->column_count; i++) {
        bool american = is_plausible(input, &read[i], AMERICAN),
             european = is_plausible(input, &read[i], EUROPEAN);
        if (american != european)
            marks |= read[i].marks[american ? AMERICAN : EUROPEAN] & (SM_CSV_POINT | SM_CSV_COMMA);
    }
    return marks;
}

/* Gives STYLES if the column has to stay text. */
static size_t choose_style(const sm_csv_input *input, const readings *read, unsigned file_marks,
                           sm_csv_column *column)
{
    bool american = is_plausible(input, read, AMERICAN), european = is_plausible(input, read, EUROPEAN);
    unsigned marks = read->marks[AMERICAN] | read->marks[EUROPEAN];
    if (american != european)
        return american ? AMERICAN : EUROPEAN;
    if (!american || !marks) {
        if (american && read->types[PLAIN] == SM_TYPE_TEXT)
            column->doubt = "can have the day or the month first; dates such as 2024-01-31 are safe";
        return read->types[PLAIN] == SM_TYPE_TEXT ? STYLES : PLAIN;
    }
    /* Every mark has three digits after it, so it may separate thousands or a fraction. */
    if (!(marks & SM_CSV_COMMA) && file_marks != SM_CSV_COMMA)
        return AMERICAN;
    if (!(marks & SM_CSV_POINT) && file_marks == SM_CSV_COMMA)
        return EUROPEAN;
    column->doubt = "can be a fraction or thousands; say which with --column-type, as double or as int64";
    return STYLES;
}

static void explain_text(const readings *read, sm_csv_column *column)
{
    if (column->doubt && (read->marks[AMERICAN] | read->marks[EUROPEAN])) {
        column->style.point = read->marks[EUROPEAN] & SM_CSV_COMMA ? ',' : '.';
    } else if (read->words && 2 * read->words < column->values) {
        column->doubt = "is unlike most of its values; if that stands for a missing value, see --null";
        column->example = read->first_word;
    }
}

static sm_type settle_column(const sm_csv_input *input, const readings *read, unsigned file_marks,
                             sm_csv_column *column)
{
    size_t chosen = choose_style(input, read, file_marks, column);
    if (chosen == STYLES) {
        explain_text(read, column);
        return SM_TYPE_TEXT;
    }
    column->style = styles[chosen];
    column->style.grouped = read->marks[chosen] & SM_CSV_GROUPED;
    if (chosen == PLAIN && file_marks == SM_CSV_COMMA && !read->marks[PLAIN])
        column->style.point = ','; /* So that a late "1.234" is not taken for a fraction. */
    return read->types[chosen];
}

sm_status sm_csv_infer_types(sm_csv_input *input, const sm_csv_sample *sample, sm_error *error)
{
    sm_budget *budget = &input->base.job->budget;
    input->columns = sm_alloc_array(budget, input->column_count, sizeof *input->columns);
    readings *read = input->columns ? sm_alloc_array(budget, input->column_count, sizeof *read) : NULL;
    if (!read)
        return sm_fail_memory(error);
    read_sample(input, sample, read);
    unsigned file_marks = marks_of_file(input, read);
    for (size_t i = 0; i < input->column_count; i++) {
        sm_csv_column *column = &input->columns[i];
        column->guess = settle_column(input, &read[i], file_marks, column);
        input->base.schema.fields[i].type = column->guess;
    }
    sm_free(budget, read);
    return SM_OK;
}
