#include "shapefile/write/fields.h"

#include "base/number.h"
#include "base/utf8.h"
#include "model/value.h"
#include "shapefile/shapefile.h"

#define WIDEST_INTEGER 18 /* GDAL reads a wider field as doubles. */
#define WIDEST_DECIMAL 16 /* Fifteen digits, which a double keeps, and the point. */
#define MOST_ZEROS 24     /* That are written out to spare an exponent, which some readers do not take. */

sm_status sm_dbf_plan_begin(sm_dbf_plan *plan, const sm_schema *schema, sm_error *error)
{
    if (schema->count > SM_DBF_MOST_FIELDS)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "there are %zu columns, and a shapefile holds %d; choose some with --columns",
                       schema->count, SM_DBF_MOST_FIELDS);
    *plan = (sm_dbf_plan){ .schema = schema, .count = SM_MAX(schema->count, 1) };
    return SM_OK;
}

/* ---- Cells ---- */

static bool is_real(sm_type type)
{
    return type == SM_TYPE_FLOAT || type == SM_TYPE_DOUBLE;
}

/* Rewrites 1.5e-7, which starts at `start`, as 0.00000015. */
static void spell_out(sm_buffer *cells, size_t start, const uint8_t *e)
{
    uint8_t digits[SM_NUMBER_MAX], *text = cells->data + start;
    int64_t exponent = 0;
    sm_parse_int64((sm_span){ e + 1, (size_t)(cells->data + cells->size - e - 1) }, &exponent);
    if (exponent >= 0 || exponent < -MOST_ZEROS)
        return;
    size_t count = 0, sign = *text == '-';
    for (const uint8_t *at = text + sign; at < e; at++)
        if (*at != '.')
            digits[count++] = *at;
    cells->size = start + sign;
    sm_buffer_format(cells, "0.%.*s%.*s", (int)-exponent - 1, "000000000000000000000000", (int)count,
                     (const char *)digits);
}

static void note_number(sm_buffer *cells, size_t start, sm_dbf_needs *needs)
{
    const uint8_t *e = memchr(cells->data + start, 'e', cells->size - start);
    if (e)
        spell_out(cells, start, e);
    size_t size = cells->size - start;
    const uint8_t *text = cells->data + start,
                  *point = e && memchr(text, 'e', size) ? NULL : memchr(text, '.', size);
    size_t whole = point ? (size_t)(point - text) : size;
    needs->whole = (uint8_t)SM_MAX(needs->whole, whole);
    needs->decimals = (uint8_t)SM_MAX(needs->decimals, size - whole - (point != NULL));
}

static sm_status refuse(const sm_batch *batch, size_t field, size_t row, const char *fault, sm_error *error)
{
    sm_error_set(error, SM_ERROR_DATA, NULL, "column \"%s\" holds %s",
                 SM_EXCERPT(sm_span_of(batch->schema->fields[field].name)), fault);
    *(batch->records_are_lines ? &error->line : &error->record) = batch->records[row];
    return SM_ERROR_DATA;
}

/* Returns what keeps the text that starts at `start` out of a .dbf, or NULL. */
static const char *fit_text(const sm_job *job, sm_buffer *cells, size_t start, sm_dbf_needs *needs,
                            uint64_t *cut_count)
{
    sm_span text = { cells->data + start, cells->size - start };
    if (text.size > SM_DBASE_TEXT_BYTES) {
        if (!sm_job_has(job, SM_CUT_LONG_TEXT))
            return "text of more than 254 bytes, which a shapefile cannot; pass --long-text cut, or "
                   "--exclude it";
        text = sm_utf8_cut(text, SM_DBASE_TEXT_BYTES);
        cells->size = start + text.size;
        ++*cut_count;
    }
    needs->has_blank |= !text.size || text.data[text.size - 1] == ' ';
    return memchr(text.data, 0, text.size) ? "a NUL, at which a shapefile's text would end; --exclude it"
                                           : NULL;
}

/* Rewrites 2024-05-01 as 20240501. */
static const char *fit_date(sm_buffer *cells, size_t start)
{
    uint8_t *text = cells->data + start;
    if (cells->size - start != strlen("YYYY-MM-DD") || text[0] == '-')
        return "a date outside the years 0 to 9999; make it text with --column-type";
    memmove(text + 4, text + 5, 2);
    memmove(text + 6, text + 8, 2);
    cells->size -= 2;
    return NULL;
}

/* Most columns of text need no look at each value. False, with nothing done, for one that does. */
static bool spell_plain_text(const sm_column *column, size_t first, size_t count, sm_dbf_needs *needs,
                             sm_buffer *cells)
{
    const uint32_t *offsets = column->offsets + first;
    const uint8_t *bytes = column->bytes.data;
    size_t total = offsets[count] - offsets[0], longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = SM_MAX(longest, offsets[i + 1] - offsets[i]);
    uint8_t *to = longest > SM_DBASE_TEXT_BYTES || memchr(bytes + offsets[0], 0, total)
                      ? NULL
                      : sm_buffer_reserve(cells, total + count);
    if (!to)
        return false;
    bool has_blank = false;
    for (size_t i = 0; i < count; i++) {
        size_t size = offsets[i + 1] - offsets[i];
        *to++ = (uint8_t)size;
        sm_copy_with_slack(to, bytes + offsets[i], size);
        to += size;
        has_blank |= size ? bytes[offsets[i + 1] - 1] == ' ' : column->valid[first + i];
    }
    cells->size += total + count;
    needs->has_blank |= has_blank;
    needs->longest = (uint8_t)SM_MAX(needs->longest, longest);
    return true;
}

static void spell_integers(const sm_column *column, size_t first, size_t count, sm_dbf_needs *needs,
                           sm_buffer *cells)
{
    uint8_t *to = sm_buffer_reserve(cells, count * (1 + SM_NUMBER_MAX)), longest = needs->longest;
    if (!to)
        return;
    for (size_t row = first; row < first + count; row++, to += 1 + *to) {
        const uint8_t *value = column->values + row * column->width;
        *to = column->valid[row] ? (uint8_t)sm_print_int64(
                                       column->width == 4 ? sm_load_i32(value) : sm_load_i64(value), to + 1)
                                 : 0;
        longest = SM_MAX(longest, *to);
    }
    cells->size = (size_t)(to - cells->data);
    needs->longest = longest;
}

sm_status sm_dbf_spell(const sm_batch *batch, size_t field, size_t first, size_t count, sm_dbf_needs *needs,
                       sm_buffer *cells, uint64_t *cut_count, sm_error *error)
{
    const sm_field *about = &batch->schema->fields[field];
    const sm_column *column = &batch->columns[field];
    sm_type type = about->type;
    if (type == SM_TYPE_INT32 || type == SM_TYPE_INT64) {
        spell_integers(column, first, count, needs, cells);
        return sm_buffer_status(cells, error);
    }
    if (type == SM_TYPE_TEXT && spell_plain_text(column, first, count, needs, cells))
        return SM_OK;
    for (size_t row = first; row < first + count; row++) {
        sm_span value = sm_column_get(column, row);
        bool is_special = column->valid[row] && !sm_value_is_finite(about, value);
        needs->has_special |= is_special;
        sm_buffer_byte(cells, 0);
        if (!column->valid[row] || is_special)
            continue;
        size_t start = cells->size;
        if (type == SM_TYPE_BOOL)
            sm_buffer_byte(cells, *value.data ? 'T' : 'F');
        else if (type == SM_TYPE_TEXT)
            sm_buffer_append(cells, value.data, SM_MIN(value.size, SM_DBASE_TEXT_BYTES + 1));
        else
            sm_value_format(about, value, cells);
        SM_TRY(sm_buffer_status(cells, error));
        const char *fault;
        if (type == SM_TYPE_DATE)
            fault = fit_date(cells, start);
        else if (column->width)
            fault = NULL;
        else
            fault = fit_text(batch->job, cells, start, needs, cut_count);
        if (fault)
            return refuse(batch, field, row, fault, error);
        if (is_real(type) || type == SM_TYPE_DECIMAL)
            note_number(cells, start, needs);
        cells->data[start - 1] = (uint8_t)(cells->size - start);
        needs->longest = SM_MAX(needs->longest, cells->data[start - 1]);
    }
    return sm_buffer_status(cells, error);
}

/* ---- The layout ---- */

static void settle_field(sm_type type, const sm_dbf_needs *needs, sm_dbf_layout *field)
{
    bool is_integer =
        type == SM_TYPE_INT32 || type == SM_TYPE_INT64 || (type == SM_TYPE_DECIMAL && !needs->decimals);
    field->type = 'C';
    field->width = SM_MAX(needs->longest, 1);
    field->decimals = 0;
    if (type == SM_TYPE_BOOL) {
        field->type = 'L';
    } else if (type == SM_TYPE_DATE) {
        field->type = 'D';
        field->width = 8;
    } else if (is_integer && field->width <= WIDEST_INTEGER) {
        field->type = 'N';
    } else if (is_real(type) || (type == SM_TYPE_DECIMAL && field->width <= WIDEST_DECIMAL)) {
        field->type = 'N';
        field->decimals = SM_MAX(needs->decimals, 1); /* With none, it would be read as integers. */
        field->width = (uint8_t)(SM_MAX(needs->whole, 1) + 1 + field->decimals);
    }
}

void sm_dbf_plan_settle(sm_dbf_plan *plan)
{
    plan->row_bytes = 1;
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->schema->count)
            settle_field(plan->schema->fields[i].type, &plan->needs[i], &plan->fields[i]);
        else
            settle_field(SM_TYPE_INT32, &(sm_dbf_needs){ .longest = 9 }, &plan->fields[i]);
        plan->row_bytes += plan->fields[i].width;
    }
}

void sm_dbf_plan_warn(const sm_dbf_plan *plan, sm_job *job)
{
    for (size_t i = 0; i < plan->schema->count; i++) {
        const sm_field *field = &plan->schema->fields[i];
        const char *name = SM_EXCERPT(sm_span_of(field->name));
        if (plan->fields[i].type == 'C' && field->type != SM_TYPE_TEXT && !sm_type_is_nested(field->type))
            sm_job_warn(job, "\"%s\" becomes text, as a shapefile has no %s field that would keep its values",
                        name, sm_type_name(field->type));
        if (plan->needs[i].has_special)
            sm_job_warn(job, "\"%s\" has NaN or infinity, which becomes null in a shapefile", name);
        if (plan->needs[i].has_blank)
            sm_job_warn(job,
                        "\"%s\" has empty text or blanks at the end of one; a shapefile makes the first "
                        "null, and drops the second",
                        name);
    }
}

void sm_dbf_put_header(const sm_dbf_plan *plan, uint64_t rows, sm_buffer *into)
{
    uint8_t head[32] = { 3, 80, 1,
                         1 }; /* dBASE III, on a fixed day so that every run gives the same bytes. */
    sm_store_u32(head + 4, (uint32_t)rows);
    sm_store_u16(head + 8, (uint16_t)sm_dbf_header_bytes(plan));
    sm_store_u16(head + 10, (uint16_t)plan->row_bytes);
    sm_buffer_append(into, head, sizeof head);
    for (const sm_dbf_layout *field = plan->fields; field < plan->fields + plan->count; field++) {
        uint8_t entry[32] = { [11] = (uint8_t)field->type, [16] = field->width, field->decimals };
        memcpy(entry, field->name, sizeof field->name);
        sm_buffer_append(into, entry, sizeof entry);
    }
    sm_buffer_byte(into, '\r');
}

/* The points of a field's numbers stand in one column. */
static void put_number(const sm_dbf_layout *field, sm_span text, uint8_t *to)
{
    uint8_t *end = to + field->width;
    if (!field->decimals || memchr(text.data, 'e', text.size)) {
        memcpy(end - text.size, text.data, text.size);
        return;
    }
    const uint8_t *point = memchr(text.data, '.', text.size);
    memset(end - field->decimals, '0', field->decimals);
    end -= field->decimals + 1;
    *end = '.';
    memcpy(end - (point ? (size_t)(point - text.data) : text.size), text.data, text.size);
}

/* As shapelib spells a null that is not text. */
static int null_filler(int type)
{
    if (type == 'N')
        return '*';
    return type == 'D' ? '0' : '?';
}

void sm_dbf_put_rows(const sm_dbf_plan *plan, const uint8_t **cursors, uint64_t first, size_t count,
                     uint8_t *into)
{
    uint8_t digits[SM_NUMBER_MAX], *column = into + 1;
    memset(into, ' ', count * plan->row_bytes);
    for (size_t row = 0; !plan->schema->count && row < count; row++)
        put_number(plan->fields, (sm_span){ digits, sm_print_int64((int64_t)(first + row), digits) },
                   column + row * plan->row_bytes);
    for (size_t i = 0; i < plan->schema->count; column += plan->fields[i++].width) {
        const sm_dbf_layout *field = &plan->fields[i];
        const uint8_t *at = cursors[i];
        for (size_t row = 0; row < count; row++, at += 1 + *at) {
            uint8_t *to = column + row * plan->row_bytes;
            if (!*at && field->type != 'C')
                memset(to, null_filler(field->type), field->width);
            else if (field->type == 'N')
                put_number(field, (sm_span){ at + 1, *at }, to);
            else
                memcpy(to, at + 1, *at);
        }
        cursors[i] = at;
    }
}
