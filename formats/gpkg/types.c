#include "gpkg/types.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/utf8.h"
#include "model/value.h"

/* A decimal of up to this many digits survives the trip through a double. */
#define DOUBLE_DIGITS 15
#define DOUBLE_DIGITS_LIMIT INT64_C(1000000000000000)

static bool is_short_decimal(const sm_field *field)
{
    return field->type == SM_TYPE_DECIMAL && field->precision && field->precision <= DOUBLE_DIGITS &&
           field->scale <= DOUBLE_DIGITS;
}

static double power_of_ten(unsigned exponent)
{
    double power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

static const struct {
    const char *name;
    sm_type type;
} declarations[] = {
    /* The first for each type is the one that we write. */
    { "BOOLEAN", SM_TYPE_BOOL },        { "MEDIUMINT", SM_TYPE_INT32 }, { "SMALLINT", SM_TYPE_INT32 },
    { "TINYINT", SM_TYPE_INT32 },       { "INTEGER", SM_TYPE_INT64 },   { "INT", SM_TYPE_INT64 },
    { "BIGINT", SM_TYPE_INT64 },        { "FLOAT", SM_TYPE_FLOAT },     { "REAL", SM_TYPE_DOUBLE },
    { "DOUBLE", SM_TYPE_DOUBLE },       { "DATE", SM_TYPE_DATE },       { "DATETIME", SM_TYPE_TIMESTAMP },
    { "TIMESTAMP", SM_TYPE_TIMESTAMP }, { "TEXT", SM_TYPE_TEXT },       { "VARCHAR", SM_TYPE_TEXT },
    { "BLOB", SM_TYPE_BINARY },
};

const char *sm_gpkg_declared_type(const sm_field *field)
{
    sm_type type = is_short_decimal(field) ? SM_TYPE_DOUBLE : field->type;
    for (size_t i = 0; i < SM_COUNT(declarations); i++)
        if (declarations[i].type == type)
            return declarations[i].name;
    return "TEXT";
}

sm_type sm_gpkg_type_declared_as(const char *declared)
{
    sm_span word = { (const uint8_t *)declared, strcspn(declared, " (") };
    for (size_t i = 0; i < SM_COUNT(declarations); i++)
        if (sm_span_is(word, declarations[i].name))
            return declarations[i].type;
    return SM_TYPE_UNKNOWN;
}

bool sm_gpkg_write_type_note(const sm_field *field, char note[SM_GPKG_NOTE_SIZE])
{
    switch (field->type) {
    case SM_TYPE_TIME:
        return snprintf(note, SM_GPKG_NOTE_SIZE, "time %d", field->scale) > 0;
    case SM_TYPE_TIMESTAMP:
        return snprintf(note, SM_GPKG_NOTE_SIZE, "timestamp %d %s", field->scale,
                        field->is_utc ? "utc" : "local") > 0;
    case SM_TYPE_DECIMAL:
        return snprintf(note, SM_GPKG_NOTE_SIZE, "decimal %d %d", field->precision, field->scale) > 0;
    case SM_TYPE_MAP:
        return !field->members && snprintf(note, SM_GPKG_NOTE_SIZE, "map") > 0;
    default:
        return false;
    }
}

void sm_gpkg_apply_type_note(sm_field *field, const char *note)
{
    sm_field noted = *field;
    char zone[8] = "";
    bool is_sound = strcmp(note, "map") == 0;
    noted.type = SM_TYPE_MAP;
    if (sscanf(note, "timestamp %1hhu %5s", &noted.scale, zone) == 2) {
        noted.type = SM_TYPE_TIMESTAMP;
        noted.is_utc = strcmp(zone, "utc") == 0;
        is_sound = noted.scale == 3 || noted.scale == 6 || noted.scale == 9;
    } else if (sscanf(note, "time %1hhu", &noted.scale) == 1) {
        noted.type = SM_TYPE_TIME;
        is_sound = noted.scale == 6 || noted.scale == 9;
    } else if (sscanf(note, "decimal %2hhu %2hhu", &noted.precision, &noted.scale) == 2) {
        noted.type = SM_TYPE_DECIMAL;
        is_sound = noted.precision && noted.precision <= 38 && noted.scale <= noted.precision;
    }
    /* Another program may have changed the column since. */
    if (is_sound && sm_gpkg_type_declared_as(sm_gpkg_declared_type(&noted)) == field->type)
        *field = noted;
}

uint64_t sm_gpkg_limit_declared_as(const char *declared)
{
    sm_type type = sm_gpkg_type_declared_as(declared);
    const char *bracket = strchr(declared, '(');
    if (bracket && (type == SM_TYPE_TEXT || type == SM_TYPE_BINARY))
        return strtoull(bracket + 1, NULL, 10);
    if (sm_span_is(sm_span_of(declared), "TINYINT"))
        return INT8_MAX;
    return sm_span_is(sm_span_of(declared), "SMALLINT") ? INT16_MAX : 0;
}

bool sm_gpkg_is_within(const sm_cell *cell, uint64_t limit)
{
    if (cell->tag == SM_CELL_INTEGER)
        return (uint64_t)(cell->integer < 0 ? ~cell->integer : cell->integer) <= limit;
    size_t length = cell->bytes.size;
    for (size_t i = 0; length > limit && cell->tag == SM_CELL_TEXT && i < cell->bytes.size; i++)
        length -= (cell->bytes.data[i] & 0xC0) == 0x80; /* It continues a character. */
    return length <= limit;
}

static sm_gpkg_outcome store(sm_cell *cell, sm_cell value)
{
    bool is_nan = value.tag == SM_CELL_REAL && isnan(value.real);
    *cell = is_nan ? (sm_cell){ .tag = SM_CELL_NULL } : value;
    return is_nan ? SM_GPKG_NAN_AS_NULL : SM_GPKG_STORED;
}

sm_gpkg_outcome sm_gpkg_cell_of(const sm_field *field, sm_span value, sm_buffer *text, sm_cell *cell)
{
    switch (field->type) {
    case SM_TYPE_BOOL:
        return store(cell, (sm_cell){ .tag = SM_CELL_INTEGER, .integer = *value.data });
    case SM_TYPE_INT32:
        return store(cell, (sm_cell){ .tag = SM_CELL_INTEGER, .integer = sm_load_i32(value.data) });
    case SM_TYPE_INT64:
        return store(cell, (sm_cell){ .tag = SM_CELL_INTEGER, .integer = sm_load_i64(value.data) });
    case SM_TYPE_FLOAT:
        return store(cell, (sm_cell){ .tag = SM_CELL_REAL, .real = sm_load_f32(value.data) });
    case SM_TYPE_DOUBLE:
        return store(cell, (sm_cell){ .tag = SM_CELL_REAL, .real = sm_load_f64(value.data) });
    case SM_TYPE_UNKNOWN:
    case SM_TYPE_TEXT:
        return store(cell, (sm_cell){ .tag = SM_CELL_TEXT, .bytes = value });
    case SM_TYPE_BINARY:
        return store(cell, (sm_cell){ .tag = SM_CELL_BLOB, .bytes = value });
    default:
        break;
    }
    if (is_short_decimal(field)) {
        int64_t low = sm_load_i64(value.data), high = sm_load_i64(value.data + 8);
        store(cell, (sm_cell){ .tag = SM_CELL_REAL, .real = (double)low / power_of_ten(field->scale) });
        bool fits = high == (low < 0 ? -1 : 0) && low > -DOUBLE_DIGITS_LIMIT && low < DOUBLE_DIGITS_LIMIT;
        return fits ? SM_GPKG_STORED : SM_GPKG_PAST_PRECISION;
    }
    text->size = 0;
    sm_value_format(field, value, text);
    return store(cell, (sm_cell){ .tag = SM_CELL_TEXT, .bytes = sm_buffer_span(text) });
}

/* Makes the cell an integer, if it equals one. */
static bool as_integer(sm_cell *cell)
{
    if (cell->tag != SM_CELL_REAL)
        return cell->tag == SM_CELL_INTEGER;
    if (!(fabs(cell->real) < 0x1p63) || cell->real != trunc(cell->real))
        return false;
    *cell = (sm_cell){ .tag = SM_CELL_INTEGER, .integer = (int64_t)cell->real };
    return true;
}

static bool as_real(sm_cell *cell)
{
    if (cell->tag != SM_CELL_INTEGER)
        return cell->tag == SM_CELL_REAL;
    double real = (double)cell->integer;
    if (real >= 0x1p63 || (int64_t)real != cell->integer)
        return false;
    *cell = (sm_cell){ .tag = SM_CELL_REAL, .real = real };
    return true;
}

static bool store_short_decimal(const sm_field *field, double value, uint8_t *to)
{
    double power = power_of_ten(field->scale), digits = round(value * power);
    if (!(fabs(digits) < power_of_ten(field->precision)) || digits / power != value)
        return false;
    sm_store_i64(to, (int64_t)digits);
    sm_store_i64(to + 8, digits < 0 ? -1 : 0);
    return true;
}

static bool store_number(const sm_field *field, sm_cell cell, uint8_t *to)
{
    switch (field->type) {
    case SM_TYPE_BOOL:
        *to = as_integer(&cell) && cell.integer == 1;
        return cell.tag == SM_CELL_INTEGER && cell.integer == *to;
    case SM_TYPE_INT32:
        if (!as_integer(&cell) || cell.integer < INT32_MIN || cell.integer > INT32_MAX)
            return false;
        sm_store_i32(to, (int32_t)cell.integer);
        return true;
    case SM_TYPE_INT64:
        if (!as_integer(&cell))
            return false;
        sm_store_i64(to, cell.integer);
        return true;
    case SM_TYPE_FLOAT:
        if (!as_real(&cell) || (double)(float)cell.real != cell.real)
            return false;
        sm_store_f32(to, (float)cell.real);
        return true;
    case SM_TYPE_DOUBLE:
        if (!as_real(&cell))
            return false;
        sm_store_f64(to, cell.real);
        return true;
    default:
        return is_short_decimal(field) && as_real(&cell) && store_short_decimal(field, cell.real, to);
    }
}

static sm_span spell_number(const sm_field *field, const sm_cell *cell, uint8_t digits[SM_NUMBER_MAX])
{
    if (field->type == SM_TYPE_BOOL)
        return sm_span_of(cell->integer ? "true" : "false");
    if (cell->tag == SM_CELL_INTEGER)
        return (sm_span){ digits, sm_print_int64(cell->integer, digits) };
    return (sm_span){ digits, field->type == SM_TYPE_FLOAT ? sm_print_float((float)cell->real, digits)
                                                           : sm_print_double(cell->real, digits) };
}

/* A number such as 1.1 is no float, but it is the shortest spelling of one. */
static bool store_as_float(const sm_cell *cell, uint8_t *to)
{
    uint8_t digits[SM_NUMBER_MAX];
    double spelled;
    if (cell->tag != SM_CELL_REAL || !(fabs(cell->real) <= FLT_MAX))
        return false;
    sm_store_f32(to, (float)cell->real);
    sm_span text = { digits, sm_print_float((float)cell->real, digits) };
    return sm_parse_double(text, '.', &spelled) == text.size && spelled == cell->real;
}

bool sm_gpkg_convert_cell(const sm_field *from, const sm_field *to, sm_cell *cell, sm_buffer *text)
{
    bool is_number = cell->tag == SM_CELL_INTEGER || cell->tag == SM_CELL_REAL;
    if (cell->tag == SM_CELL_NULL || cell->tag == SM_CELL_BLOB || to->type == SM_TYPE_BINARY)
        return cell->tag == SM_CELL_NULL || (cell->tag == SM_CELL_BLOB && to->type == SM_TYPE_BINARY);
    uint8_t digits[SM_NUMBER_MAX], value[16];
    size_t width = sm_type_width(to->type);
    text->size = 0;
    if (!width && is_number) {
        sm_span spelled = spell_number(from, cell, digits);
        sm_buffer_append(text, spelled.data, spelled.size);
        *cell = (sm_cell){ .tag = SM_CELL_TEXT, .bytes = sm_buffer_span(text) };
    }
    if (!width)
        return true;
    sm_span spelled = is_number ? spell_number(from, cell, digits) : sm_span_trim(cell->bytes);
    if (!spelled.size) {
        *cell = (sm_cell){ .tag = SM_CELL_NULL };
        return true;
    }
    bool fits = is_number && (store_number(to, *cell, value) ||
                              (to->type == SM_TYPE_FLOAT && store_as_float(cell, value)));
    if (!fits && (!is_number || to->type == SM_TYPE_DECIMAL))
        fits = sm_value_parse(to, spelled, value);
    return fits && sm_gpkg_cell_of(to, (sm_span){ value, width }, text, cell) != SM_GPKG_PAST_PRECISION;
}

static sm_type type_needed(const sm_field *field, sm_cell cell)
{
    bool is_real = field->type == SM_TYPE_FLOAT || field->type == SM_TYPE_DOUBLE;
    if (cell.tag == SM_CELL_INTEGER && is_real)
        return as_real(&cell) ? SM_TYPE_DOUBLE : SM_TYPE_TEXT;
    static const sm_type types[] = { [SM_CELL_INTEGER] = SM_TYPE_INT64,
                                     [SM_CELL_REAL] = SM_TYPE_DOUBLE,
                                     [SM_CELL_TEXT] = SM_TYPE_TEXT,
                                     [SM_CELL_BLOB] = SM_TYPE_BINARY };
    return types[cell.tag];
}

sm_status sm_gpkg_unpack_value(sm_cell cell, sm_batch *batch, size_t index, size_t row, sm_error *error)
{
    static const sm_field binary = { .type = SM_TYPE_BINARY };
    const sm_field *field = &batch->schema->fields[index];
    sm_column *column = &batch->columns[index];
    bool is_number = cell.tag == SM_CELL_INTEGER || cell.tag == SM_CELL_REAL;
    uint8_t *slot = column->width ? column->values + row * column->width : NULL;
    if (cell.tag == SM_CELL_NULL || (slot && cell.tag == SM_CELL_TEXT && !cell.bytes.size)) {
        sm_column_set_null(column, row);
        return SM_OK;
    }
    column->valid[row] = 1;
    if (slot && is_number && store_number(field, cell, slot))
        return SM_OK;

    uint8_t digits[SM_NUMBER_MAX];
    sm_span text = cell.bytes;
    if (is_number)
        text = (sm_span){ digits, cell.tag == SM_CELL_INTEGER ? sm_print_int64(cell.integer, digits)
                                                              : sm_print_double(cell.real, digits) };
    bool is_utf8 = field->type == SM_TYPE_BINARY || sm_utf8_prefix(text) == text.size;
    if (!is_utf8 && cell.tag == SM_CELL_TEXT) {
        sm_column_set_null(column, row);
        return sm_batch_reject(batch, row, error, "column \"%s\" holds text that is not UTF-8: \"%s\"",
                               SM_EXCERPT(sm_span_of(field->name)), SM_EXCERPT(text));
    }
    if (field->type == SM_TYPE_TEXT || field->type == SM_TYPE_BINARY) {
        if (is_utf8)
            sm_buffer_append(&column->bytes, text.data, text.size);
        else
            sm_value_format(&binary, text, &column->bytes);
        sm_column_end_value(column, row);
        return SM_OK;
    }
    if (field->type == SM_TYPE_MAP && is_utf8 && sm_value_parse_map(text, &column->bytes)) {
        sm_column_end_value(column, row);
        return SM_OK;
    }
    bool may_parse = is_number ? field->pinned || field->type == SM_TYPE_DECIMAL : cell.tag == SM_CELL_TEXT;
    if (slot && may_parse && sm_value_parse(field, text, slot))
        return SM_OK;
    sm_column_set_null(column, row);
    return sm_batch_misfit(batch, row, field, type_needed(field, cell), text, error);
}
