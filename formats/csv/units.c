/* Rows of units or of HXL hashtags, which describe the columns from under the header. */
#include <inttypes.h>

#include "csv/input.h"

#define MOST_ROWS 3      /* Some files have both, or a row of units in each of two languages. */
#define SURVEYED_ROWS 20 /* Below it, to see which columns hold values. */

static bool is_hashtag(sm_span text)
{
    return text.size > 1 && text.data[0] == '#' && (text.data[1] | 0x20u) - 'a' < 26 &&
           !sm_stands_for_none(text);
}

static bool is_unit(sm_span text)
{
    static const char *const starts =
        "deg,decimal deg,grad,\u00B0,\u00BA,yyyy,dd.,dd/,mm/,hh:,m/,km/,mg/,ug/,\u00B5";
    static const char *const units =
        "dd,utc,%,percent,m,km,cm,mm,ft,feet,mi,miles,meter,meters,metre,metres,m2,m3,m\u00B2,km2,ha,acres,"
        "kg,s,"
        "seconds,min,h,hours,days,years,hpa,mbar,dbar,ppm,psu,celsius,knots,mph,count,usd,eur";
    uint8_t first = text.data[0], last = text.data[text.size - 1];
    if (sm_stands_for_none(text))
        return false;
    if (text.size > 2 && ((first == '(' && last == ')') || (first == '[' && last == ']')))
        return is_unit((sm_span){ text.data + 1, text.size - 2 });
    const char *list = starts;
    for (sm_span start; sm_list_next(&list, &start);)
        if (text.size >= start.size && sm_span_equal_any_case((sm_span){ text.data, start.size }, start))
            return true;
    return sm_list_has(units, text);
}

static bool is_value(sm_span text)
{
    return (unsigned)text.data[0] - '0' < 10 || sm_coordinate_looks_like(text) ||
           sm_geometry_text_looks_like(text);
}

/* The CF conventions write these as units. */
static bool is_dimensionless(sm_span text)
{
    return sm_span_is(text, "1") || sm_span_is(text, "1e-3");
}

/* Counts in `values`, for each column, how many more of the next rows have a value in it than a word. */
static void survey_rows(const sm_csv_input *input, const sm_csv_sample *sample, sm_span rest, int *values)
{
    for (size_t row = 0, count; row < SURVEYED_ROWS && (count = sm_csv_next_row(input, sample, &rest)); row++)
        for (size_t i = 0; i < count; i++) {
            sm_span text = sm_csv_content(input, &sample->cells[i]);
            if (text.size && !is_hashtag(text) && !is_unit(text))
                values[i] += is_value(text) ? 1 : -1;
        }
}

/* A mistyped row has values beside its words, and a unit counts only where the column holds values. */
static bool describes_columns(const sm_csv_input *input, const sm_csv_cell *cells, size_t count,
                              const int *values_below)
{
    size_t filled = 0, hashtags = 0, dashes = 0, units = 0, values = 0, dimensionless = 0, misfits = 0;
    for (size_t i = 0; i < count; i++) {
        sm_span text = sm_csv_content(input, &cells[i]);
        if (!text.size)
            continue;
        filled++;
        hashtags += is_hashtag(text);
        dashes += sm_span_is(text, "-"); /* For no unit. */
        values += is_value(text);
        dimensionless += is_dimensionless(text);
        misfits += values_below[i] > 0;
        units += values_below[i] > 0 && is_unit(text);
    }
    return (misfits && hashtags == filled) || (misfits > 1 && dashes == filled) || (units && !values) ||
           (units > 1 && values == dimensionless);
}

static uint64_t count_lines(const sm_csv_dialect *dialect, sm_span text)
{
    uint64_t lines = 0;
    sm_span taken;
    for (sm_csv_record record; sm_csv_find_record(dialect, text, true, &record); lines += record.lines)
        sm_span_take(&text, record.size, 1, &taken);
    return lines;
}

sm_status sm_csv_skip_units(sm_csv_input *input, sm_csv_sample *sample, sm_error *error)
{
    sm_csv_splitter *splitter = &input->splitter;
    sm_job *job = input->base.job;
    if (input->is_verifying || !input->header.size)
        return SM_OK;
    int *values = sm_alloc_array(&job->budget, input->column_count, sizeof *values);
    if (!values)
        return sm_fail_memory(error);
    survey_rows(input, sample, sample->text, values);
    for (size_t rows = 0; rows < MOST_ROWS; rows++) {
        sm_span rest = sample->text, taken = { 0 };
        sm_csv_record record;
        while (sm_csv_find_record(&splitter->dialect, rest, sample->is_all, &record) && !record.text.size)
            sm_span_take(&rest, record.size, 1, &taken);
        if (!sm_csv_find_record(&splitter->dialect, rest, sample->is_all, &record))
            break;
        sm_csv_row row = sm_csv_split(&splitter->dialect, record.text, sample->cells, input->column_count);
        if (row.fault || row.filled > input->column_count ||
            !describes_columns(input, sample->cells, row.filled, values))
            break;
        sm_span_take(&sample->text, (size_t)(rest.data - sample->text.data) + record.size, 1, &taken);
        splitter->start = splitter->at += taken.size;
        splitter->line += count_lines(&splitter->dialect, taken);
        input->base.counts.repairs[SM_REPAIR_UNIT_ROW]++;
        sm_job_warn(job, "%s: line %" PRIu64 " describes the columns, and is left out: %s",
                    sm_input_label(input->base.path), splitter->line - record.lines, SM_EXCERPT(record.text));
    }
    sm_free(&job->budget, values);
    return SM_OK;
}
