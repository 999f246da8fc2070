/* A last row that has no geometry, and totals the others. Only such a row makes anything be added up. */
#include <inttypes.h>
#include <math.h>

#include "csv/input.h"

#define PATIENCE 1000 /* Rows, after which a sum that is too large and has never fallen is given up. */

/* A column is added up with each decimal mark, since its own may not be known yet. */
enum { MARKS = 2 };

typedef struct {
    double claimed[MARKS], sums[MARKS]; /* NaN where the last row has no number. */
    double slack;                       /* Half of the total's last digit, if that is a decimal. */
    size_t terms;
    bool has_fallen;
} column_total;

typedef struct {
    const sm_csv_input *input;
    sm_csv_cell *cells;
    column_total *columns;
    size_t rows;
    bool has_label;
} adder;

static double number_in(sm_span text, size_t mark)
{
    sm_spelling style = { .point = mark ? ',' : '.', .grouped = true, .lenient = true };
    double number;
    text = sm_without_currency(text);
    sm_spelled value = text.size ? sm_spelled_read(&style, text) : (sm_spelled){ 0 };
    return sm_spelled_store(&style, &value, SM_TYPE_DOUBLE, (uint8_t *)&number) ? number : NAN;
}

static bool is_label(sm_span text)
{
    const char *list = "total,totals,grand total,sum,summe,gesamt,insgesamt,totaal,totale,totalt,suma";
    text.size -= text.data[text.size - 1] == ':';
    return sm_list_has(list, text);
}

static double slack_of(sm_span text)
{
    size_t decimals = 0;
    while (decimals < text.size && (unsigned)text.data[text.size - 1 - decimals] - '0' < 10)
        decimals++;
    /* Three digits may be thousands, and then only an exact sum will do. */
    return decimals == text.size - (text.data[0] == '-') || !decimals || decimals == 3
               ? 0
               : 0.5 / pow(10, (double)decimals);
}

static size_t split(const adder *a, sm_span record)
{
    size_t wanted = a->input->column_count;
    sm_csv_row row = sm_csv_split(&a->input->splitter.dialect, record, a->cells, wanted);
    return row.fault || row.filled > wanted || sm_csv_repeats_header(a->input, record) ? 0 : row.filled;
}

/* False if the row cannot be one of totals. */
static bool read_claims(adder *a, sm_span record)
{
    size_t count = split(a, record), numbers = 0, gaps = 0;
    for (size_t i = 0; i < a->input->column_count; i++) {
        sm_span text = i < count ? sm_csv_content(a->input, &a->cells[i]) : (sm_span){ 0 };
        column_total *column = &a->columns[i];
        for (size_t mark = 0; mark < MARKS; mark++)
            column->claimed[mark] = text.size ? number_in(text, mark) : NAN;
        column->slack = text.size ? slack_of(text) : 0;
        numbers += !isnan(column->claimed[0]) || !isnan(column->claimed[1]);
        gaps += !text.size || sm_stands_for_none(text);
        a->has_label |= text.size && is_label(text);
    }
    return numbers && (gaps || a->has_label);
}

static bool is_claimed(const column_total *column)
{
    return !isnan(column->claimed[0]) || !isnan(column->claimed[1]);
}

/* False once there is no point in going on. */
static bool add_row(adder *a, sm_span record)
{
    size_t count = split(a, record);
    a->rows += count > 0;
    for (size_t i = 0; i < count; i++) {
        column_total *column = &a->columns[i];
        sm_span text = sm_csv_content(a->input, &a->cells[i]);
        bool is_term = false, is_over = true;
        if (!text.size || !is_claimed(column))
            continue;
        for (size_t mark = 0; mark < MARKS; mark++) {
            double number = number_in(text, mark);
            if (isnan(number))
                continue;
            is_term = true;
            column->has_fallen |= number < 0;
            column->sums[mark] += number;
            is_over &= !(column->sums[mark] <= column->claimed[mark] + 1);
        }
        column->terms += is_term;
        if (is_term && is_over && !column->has_fallen && !a->has_label && a->rows > PATIENCE)
            return false;
    }
    return true;
}

/* Beside a label, other cells may be averages. With none, all must be sums, and 1, 2, 3 is only counting. */
static bool adds_up(const adder *a)
{
    size_t proofs = 0, others = 0;
    for (const column_total *column = a->columns; column < a->columns + a->input->column_count; column++) {
        bool is_sum = false, is_proof = false;
        for (size_t mark = 0; mark < MARKS; mark++) {
            double claimed = column->claimed[mark];
            if (!(fabs(column->sums[mark] - claimed) <= column->slack + fabs(claimed) * 1e-11))
                continue;
            is_sum = true;
            is_proof |= column->terms > 1 && claimed != 0 && (a->has_label || claimed != 3);
        }
        proofs += is_proof;
        others += is_claimed(column) && !is_sum;
    }
    return proofs && (a->has_label || !others);
}

static sm_status begin_adding(adder *a, const sm_csv_input *input, sm_error *error)
{
    sm_budget *budget = &input->base.job->budget;
    *a = (adder){ .input = input,
                  .cells = sm_alloc_array(budget, input->column_count, sizeof *a->cells),
                  .columns = sm_alloc_array(budget, input->column_count, sizeof *a->columns) };
    return a->cells && a->columns ? SM_OK : sm_fail_memory(error);
}

static void end_adding(adder *a)
{
    sm_free(&a->input->base.job->budget, a->cells);
    sm_free(&a->input->base.job->budget, a->columns);
}

static bool is_blank(const sm_csv_input *input, sm_span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] > ' ' && text.data[i] != '"' && text.data[i] != input->splitter.dialect.delimiter)
            return false;
    return true;
}

sm_status sm_csv_set_sums_aside(sm_csv_input *input, sm_csv_sample *sample, sm_error *error)
{
    const sm_csv_dialect *dialect = &input->splitter.dialect;
    sm_span rest = sample->text, last = { 0 }, taken;
    sm_csv_record record;
    if (!sample->is_all || input->is_verifying)
        return SM_OK;
    for (; sm_csv_find_record(dialect, rest, true, &record); sm_span_take(&rest, record.size, 1, &taken))
        last = is_blank(input, record.text) ? last : record.text;
    adder a;
    sm_status status = begin_adding(&a, input, error);
    if (status == SM_OK && last.size && read_claims(&a, last)) {
        sm_span others = { sample->text.data, (size_t)(last.data - sample->text.data) };
        for (rest = others; sm_csv_find_record(dialect, rest, true, &record) && add_row(&a, record.text);)
            sm_span_take(&rest, record.size, 1, &taken);
        input->ends_in_sums = !rest.size && adds_up(&a);
        sample->text = input->ends_in_sums ? others : sample->text;
    }
    end_adding(&a);
    return status;
}

static bool lacks_geometry(const adder *a, sm_span record)
{
    const sm_csv_input *input = a->input;
    const size_t positions[] = { input->geometry, input->x, input->y };
    size_t count = split(a, record);
    for (size_t i = 0; i < SM_COUNT(positions); i++) {
        sm_span text = positions[i] < count ? sm_csv_content(input, &a->cells[positions[i]]) : (sm_span){ 0 };
        if (text.size && !sm_stands_for_none(text) && !is_label(text))
            return false;
    }
    return true;
}

/* Reads the file again, up to that line. */
static sm_status add_file(adder *a, uint64_t line, bool *is_total, sm_error *error)
{
    const sm_csv_input *input = a->input;
    sm_job *job = input->base.job;
    sm_csv_splitter again;
    sm_buffer passed = sm_buffer_on(&job->budget);
    sm_status status = sm_csv_splitter_open(&again, job, &input->request, error);
    again.dialect = input->splitter.dialect;
    sm_csv_record record;
    bool may_add_up = true;
    while (status == SM_OK && may_add_up && again.line < line && sm_csv_splitter_next(&again, &record)) {
        may_add_up = again.line <= input->first_line || add_row(a, record.text);
        passed.size = 0;
        if (again.at - again.start > job->plan.piece_bytes &&
            (status = sm_csv_splitter_take(&again, &passed, error)) == SM_OK)
            status = sm_job_progress(job, "scanning", a->rows, sm_stream_fraction(again.stream), error);
    }
    if (status == SM_OK && again.damage.status != SM_OK) {
        *error = again.damage;
        status = (sm_status)error->status;
    }
    *is_total = may_add_up && adds_up(a);
    sm_buffer_free(&passed);
    sm_csv_splitter_close(&again);
    return status;
}

static sm_status judge_row(adder *a, sm_span record, uint64_t line, bool *is_total, sm_error *error)
{
    const sm_csv_input *input = a->input;
    if (!lacks_geometry(a, record) || !read_claims(a, record))
        return SM_OK;
    *is_total = input->ends_in_sums;
    if (input->base.has_sampled_all)
        return SM_OK;
    if (!input->base.is_stream)
        return add_file(a, line, is_total, error);
    if (a->has_label)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "line %" PRIu64
                       " looks like a row of totals, which cannot be checked in a pipe; remove it, or "
                       "save the input first: %s",
                       line, SM_EXCERPT(record));
    return SM_OK;
}

sm_status sm_csv_drop_totals(sm_csv_input *input, sm_csv_piece *piece, sm_error *error)
{
    sm_csv_splitter *splitter = &input->splitter;
    sm_span rest, record = { 0 };
    if (input->is_verifying || !input->base.schema.has_geometry ||
        !sm_csv_splitter_peek_end(splitter, &rest) || !is_blank(input, rest))
        return SM_OK;
    sm_csv_item *items = (void *)piece->items.data;
    size_t count = piece->items.size / sizeof *items;
    while (count && is_blank(input, record)) {
        count--;
        record = (sm_span){ splitter->text.data + splitter->start + items[count].start, items[count].size };
    }
    if (is_blank(input, record))
        return SM_OK;
    adder a;
    sm_status status = begin_adding(&a, input, error);
    if (status == SM_OK)
        status = judge_row(&a, record, items[count].line, &piece->had_totals, error);
    end_adding(&a);
    if (status == SM_OK && piece->had_totals) {
        items[count].size = 0;
        sm_job_warn(input->base.job, "%s: line %" PRIu64 " totals the other rows, and is left out: %s",
                    sm_input_label(input->base.path), items[count].line, SM_EXCERPT(record));
    }
    return status;
}
