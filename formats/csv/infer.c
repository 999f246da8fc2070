/* Guesses each column's type from the sample, by reading it in each way that people spell values. */
#include <math.h>

#include "base/number.h"
#include "csv/input.h"
#include "model/text/given.h"

enum { PLAIN, AMERICAN, EUROPEAN, STYLES };

static const sm_spelling styles[STYLES] = {
    [AMERICAN] = { .point = '.', .grouped = true, .order = SM_MONTH_FIRST },
    [EUROPEAN] = { .point = ',', .grouped = true, .order = SM_DAY_FIRST },
};

/* What a column comes to in each style. */
typedef struct {
    sm_type types[STYLES];
    unsigned marks[STYLES];
    size_t words;                   /* Values that are text in every style, and not codes of digits. */
    sm_span first_word, first_long; /* The second is a number with more digits than a double keeps. */
    size_t bare, quoted;            /* Values with no quotes, and with needless ones. */
    size_t whole, bare_es;          /* Integers, and the likes of 12E3. */
    bool is_mentioned;              /* By an option, which may give it a type. */
} readings;

static void note_cell(sm_span text, sm_csv_column *column, readings *read)
{
    column->first = column->values++ ? column->first : text;
    bool is_geometry = sm_geometry_text_looks_like(text);
    column->holds_curves |= is_geometry && sm_geometry_text_is_curved(text);
    if (is_geometry && !column->geometries++) {
        column->srid = sm_geometry_text_srid(text);
        column->holds_geojson = text.data[0] == '{';
    }
    sm_type given = sm_spelled_read(&(sm_spelling){ .lenient = true }, text).type;
    bool is_number = given == SM_TYPE_INT64 || given == SM_TYPE_DOUBLE, is_word = !is_number;
    for (size_t style = 0; style < STYLES; style++) {
        sm_spelled value = sm_spelled_read(&styles[style], text);
        read->types[style] = sm_type_join(read->types[style], value.type);
        read->whole += style == PLAIN && value.type == SM_TYPE_INT64;
        read->bare_es += style == PLAIN && value.marks & SM_MARK_BARE_E;
        value.marks &= ~(unsigned)SM_MARK_BARE_E;
        read->marks[style] |= value.marks;
        is_number |= value.type == SM_TYPE_DOUBLE;
        is_word &= value.type == SM_TYPE_TEXT;
        if (!column->example.size && (value.marks || value.type == SM_TYPE_DATE))
            column->example = text;
    }
    if (given == SM_TYPE_DOUBLE && read->types[PLAIN] == SM_TYPE_TEXT && !read->first_long.size &&
        !sm_parse_lossless(text, '.', &(double){ 0 }))
        read->first_long = text;
    column->numbers += is_number;
    column->coordinates += is_number || sm_stands_for_none(text) || sm_coordinate_looks_like(text);
    if (is_word && !read->words++)
        read->first_word = text;
}

size_t sm_csv_next_row(const sm_csv_input *input, const sm_csv_sample *sample, sm_span *rest)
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
    sm_field *fields = input->base.schema.fields;
    for (size_t i = 0; input->base.job->options.column_types && i < input->column_count; i++) {
        read[i].is_mentioned = sm_request_names(&input->request, fields[i].name);
        fields[i].shown = read[i].is_mentioned && sample->is_all ? SM_SHOWS_NO_MORE : 0;
    }
    sm_span rest = sample->text;
    for (size_t count; input->quotes_all && (count = sm_csv_next_row(input, sample, &rest));)
        for (size_t i = 0; i < count; i++)
            input->quotes_all &= sample->cells[i].quoted;
    rest = sample->text;
    for (size_t count; (count = sm_csv_next_row(input, sample, &rest));)
        for (size_t i = 0; i < count; i++) {
            sm_span text = sm_csv_content(input, &sample->cells[i]);
            if (!text.size)
                continue;
            note_cell(text, &input->columns[i], &read[i]);
            if (read[i].is_mentioned)
                fields[i].shown |= (uint8_t)sm_text_shows(text);
            read[i].bare += !sample->cells[i].quoted;
            read[i].quoted +=
                sample->cells[i].quoted && !memchr(text.data, input->splitter.dialect.delimiter, text.size);
        }
}

/* With no fraction to show that they are numbers, spaced digits may be a telephone number, and digits
 * with points an address or a version. */
static bool is_plausible(const sm_csv_input *input, const readings *read, size_t style)
{
    unsigned marks = read->marks[style];
    if (read->types[style] == SM_TYPE_TEXT)
        return false;
    if (!(marks & SM_MARK_GROUPED) || marks & (SM_MARK_POINT | SM_MARK_COMMA))
        return true;
    return !(marks & SM_MARK_SPACED) && (style == AMERICAN || input->splitter.dialect.delimiter == ';');
}

/* The decimal mark of a column that is numbers with only one of them, or 0. */
static unsigned mark_shown(const readings *read)
{
    bool american = read->types[AMERICAN] != SM_TYPE_TEXT, european = read->types[EUROPEAN] != SM_TYPE_TEXT;
    return american == european
               ? 0
               : read->marks[american ? AMERICAN : EUROPEAN] & (SM_MARK_POINT | SM_MARK_COMMA);
}

/* Among decimal points, "3,10" may be a list. Where commas do not separate cells, more columns can outvote
 * that. */
static void weigh_marks(sm_csv_input *input, const readings *read)
{
    size_t points = 0, commas = 0;
    for (size_t i = 0; i < input->column_count; i++) {
        points += mark_shown(&read[i]) == SM_MARK_POINT;
        commas += mark_shown(&read[i]) == SM_MARK_COMMA;
    }
    input->marks = (points ? SM_MARK_POINT : 0u) | (commas ? SM_MARK_COMMA : 0u);
    input->doubts_commas = points && (input->splitter.dialect.delimiter == ',' || commas <= points);
}

/* Gives STYLES if the column has to stay text. */
static size_t choose_style(const sm_csv_input *input, const readings *read, unsigned file_marks,
                           sm_csv_column *column)
{
    bool american = is_plausible(input, read, AMERICAN), european = is_plausible(input, read, EUROPEAN);
    unsigned marks = read->marks[AMERICAN] | read->marks[EUROPEAN];
    if (input->doubts_commas && mark_shown(read) == SM_MARK_COMMA &&
        !(read->marks[EUROPEAN] & SM_MARK_GROUPED)) {
        column->doubt = "has a comma, where other columns have decimal points; if it is a fraction, pass "
                        "--column-type, as double";
        return STYLES;
    }
    if (file_marks & SM_MARK_COMMA && marks & SM_MARK_POINT && !mark_shown(read) && american) {
        column->doubt = SM_AMBIGUOUS_MARK;
        return STYLES;
    }
    if (american != european)
        return american ? AMERICAN : EUROPEAN;
    if (!american && read->marks[PLAIN] == (SM_MARK_POINT | SM_MARK_COMMA))
        return STYLES;
    if (!american || !marks) {
        unsigned order = sm_given_date_order(&input->base.job->options);
        if (american && read->types[PLAIN] == SM_TYPE_TEXT && order)
            return order == SM_SHOWS_DAY_FIRST ? EUROPEAN : AMERICAN;
        if (american && read->types[PLAIN] == SM_TYPE_TEXT)
            column->doubt = "can have the day or the month first; say which with --date-order";
        return read->types[PLAIN] == SM_TYPE_TEXT ? STYLES : PLAIN;
    }
    /* Every mark has three digits after it, so it may separate thousands or a fraction. */
    if (!(marks & SM_MARK_COMMA) && file_marks != SM_MARK_COMMA)
        return AMERICAN;
    if (!(marks & SM_MARK_POINT) && file_marks == SM_MARK_COMMA)
        return EUROPEAN;
    column->doubt = SM_AMBIGUOUS_MARK;
    return STYLES;
}

static void explain_text(const readings *read, sm_csv_column *column)
{
    if (column->doubt && (read->marks[AMERICAN] | read->marks[EUROPEAN])) {
        column->style.point = read->marks[EUROPEAN] & SM_MARK_COMMA ? ',' : '.';
    } else if (read->first_long.size && !read->words) {
        column->doubt = "has more digits than a double keeps; to round it, pass --column-type, as double";
        column->example = read->first_long;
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
    column->style.grouped = read->marks[chosen] & SM_MARK_GROUPED;
    if (chosen == PLAIN && file_marks == SM_MARK_COMMA && !read->marks[PLAIN])
        column->style.point = ','; /* So that a late "1.234" is not taken for a fraction. */
    else if (chosen == PLAIN && input->doubts_commas)
        column->style.point = '.'; /* Nor a late "3,10". */
    return read->types[chosen];
}

static bool is_number(sm_type type)
{
    return type == SM_TYPE_INT64 || type == SM_TYPE_DOUBLE;
}

/* As numbers, the codes 3.10 and 3.1 would be one, and so would 12E3 and 12000. */
static void keep_codes(sm_csv_input *input, const readings *read)
{
    bool has_bare_numbers = false;
    for (size_t i = 0; i < input->column_count; i++)
        has_bare_numbers |= is_number(input->columns[i].guess) && read[i].bare == input->columns[i].values;
    for (size_t i = 0; i < input->column_count; i++) {
        sm_csv_column *column = &input->columns[i];
        bool is_quoted = has_bare_numbers && read[i].quoted == column->values;
        bool has_codes =
            read[i].bare_es && read[i].whole && read[i].bare_es + read[i].whole == column->values;
        if (is_number(column->guess) && (is_quoted || has_codes))
            column->guess = SM_TYPE_TEXT;
        input->base.schema.fields[i].type = column->guess;
    }
}

bool sm_csv_doubts_mark(const sm_csv_column *column)
{
    return column->doubt && strcmp(column->doubt, SM_AMBIGUOUS_MARK) == 0;
}

sm_status sm_csv_infer_types(sm_csv_input *input, const sm_csv_sample *sample, sm_error *error)
{
    sm_budget *budget = &input->base.job->budget;
    input->columns = sm_alloc_array(budget, input->column_count, sizeof *input->columns);
    readings *read = input->columns ? sm_alloc_array(budget, input->column_count, sizeof *read) : NULL;
    if (!read)
        return sm_fail_memory(error);
    read_sample(input, sample, read);
    weigh_marks(input, read);
    for (size_t i = 0; i < input->column_count; i++) {
        sm_csv_column *column = &input->columns[i];
        column->guess = settle_column(input, &read[i], input->marks, column);
        /* The column has points and the file has commas, so neither mark can be assumed. */
        if (read[i].is_mentioned && sm_csv_doubts_mark(column) && input->marks & SM_MARK_COMMA &&
            read[i].marks[AMERICAN] & SM_MARK_POINT)
            input->base.schema.fields[i].shown |= SM_SHOWS_MARK;
    }
    keep_codes(input, read);
    sm_free(budget, read);
    return SM_OK;
}

/* ---- Coordinates ---- */

typedef struct {
    readings read;
    unsigned shown; /* The decimal marks that some value needs. */
    bool has_commas;
    double largest;
} axis_sample;

static void note_coordinate(sm_span text, axis_sample *axis)
{
    if (!text.size ||
        (sm_stands_for_none(text) && sm_spelled_read(&styles[PLAIN], text).type == SM_TYPE_TEXT))
        return;
    note_cell(text, &(sm_csv_column){ 0 }, &axis->read);
    axis->shown |= sm_coordinate_mark(text);
    axis->has_commas |= memchr(text.data, ',', text.size) != NULL;
    axis->largest = fmax(axis->largest, fabs(sm_spelled_read(&styles[AMERICAN], text).real));
}

static uint8_t point_of(unsigned marks)
{
    if (marks == SM_MARK_POINT)
        return '.';
    return marks == SM_MARK_COMMA ? ',' : 0;
}

/* An axis goes by its own values, then by the other's, and then by the rest of the file. */
static uint8_t choose_point(const sm_csv_input *input, const axis_sample *own, const axis_sample *other)
{
    const sm_coordinate_rule *rule = &input->coordinates;
    if (own->shown || (other->shown && !rule->is_in_degrees))
        return point_of(own->shown ? own->shown : other->shown);
    if (rule->is_in_degrees)
        return own->has_commas ? ',' : '.';
    if (point_of(input->marks))
        return point_of(input->marks);
    if (own->has_commas || other->has_commas)
        return input->splitter.dialect.delimiter == ';' ? ',' : 0;
    return rule->doubts_points ? 0 : '.';
}

void sm_csv_settle_coordinates(sm_csv_input *input, const sm_csv_sample *sample)
{
    const size_t columns[] = { input->x, input->y };
    axis_sample axes[2] = { 0 };
    sm_span rest = sample->text;
    while (sm_csv_next_row(input, sample, &rest))
        for (size_t i = 0; i < 2; i++)
            note_coordinate(sm_csv_content(input, &sample->cells[columns[i]]), &axes[i]);
    /* Semicolons mostly come from where a point separates thousands, and no degree is this large. */
    input->coordinates.doubts_points =
        input->splitter.dialect.delimiter == ';' && fmax(axes[0].largest, axes[1].largest) > 360;
    for (size_t i = 0; i < 2; i++) {
        sm_csv_column *column = &input->columns[columns[i]];
        uint8_t point = input->coordinates.points[i] = choose_point(input, &axes[i], &axes[!i]);
        size_t style = point == ',' ? EUROPEAN : AMERICAN;
        sm_type type = axes[i].read.types[style];
        column->is_coordinate = true;
        if (!point) {
            column->style.point = axes[i].has_commas ? ',' : '.';
            column->doubt = axes[i].shown || axes[i].read.types[PLAIN] == SM_TYPE_INT64 ? column->doubt
                                                                                        : SM_AMBIGUOUS_MARK;
        } else if (is_number(type) || type == SM_TYPE_UNKNOWN) {
            column->style = (sm_spelling){ .point = point,
                                           .grouped = axes[i].read.marks[style] & SM_MARK_GROUPED,
                                           .lenient = column->is_declared };
            column->doubt = NULL;
            if (!column->is_declared)
                input->base.schema.fields[columns[i]].type = column->guess = type;
        }
    }
}
