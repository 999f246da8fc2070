#include "model/value.h"

#include "base/date.h"
#include "base/json.h"
#include "base/number.h"
#include "model/nested.h"

static bool take(sm_span *text, char wanted)
{
    sm_span taken;
    return text->size && text->data[0] == (uint8_t)wanted && sm_span_take(text, 1, 1, &taken);
}

static bool take_digits(sm_span *text, size_t count, int *number)
{
    int value = 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= text->size || text->data[i] < '0' || text->data[i] > '9')
            return false;
        value = value * 10 + text->data[i] - '0';
    }
    sm_span taken;
    *number = value;
    return sm_span_take(text, count, 1, &taken);
}

static bool take_date(sm_span *text, int32_t *days)
{
    int year, month, day;
    return take_digits(text, 4, &year) && (take(text, '-') || take(text, '/')) &&
           take_digits(text, 2, &month) && (take(text, '-') || take(text, '/')) &&
           take_digits(text, 2, &day) && sm_days_from_date(year, month, day, days);
}

/* `fraction` is in units of 10^-scale seconds. */
static bool take_clock(sm_span *text, unsigned scale, int64_t *seconds, int64_t *fraction)
{
    int hour, minute, second = 0, digit;
    if (!take_digits(text, 2, &hour) || !take(text, ':') || !take_digits(text, 2, &minute) ||
        (take(text, ':') && !take_digits(text, 2, &second)) || hour > 24 || minute > 59 || second > 59)
        return false;
    *seconds = hour * 3600 + minute * 60 + second;
    if (take(text, '.')) {
        for (unsigned i = 0; i < scale; i++)
            *fraction = *fraction * 10 + (take_digits(text, 1, &digit) ? digit : 0);
        while (take(text, '0'))
            ;
    }
    return *seconds + (*fraction > 0) <= SM_SECONDS_PER_DAY;
}

static bool take_zone(sm_span *text, int64_t *seconds)
{
    int hours, minutes = 0, sign = take(text, '-') ? -1 : 1;
    if (sign > 0 && !take(text, '+'))
        return take(text, 'Z');
    if (!take_digits(text, 2, &hours) || ((take(text, ':') || text->size) && !take_digits(text, 2, &minutes)))
        return false;
    *seconds -= sign * (hours * 3600 + minutes * 60);
    return hours <= 23 && minutes <= 59;
}

static bool parse_moment(const sm_field *field, sm_span text, uint8_t *value)
{
    int32_t days = 0;
    int64_t seconds = 0, fraction = 0, per_second = 1, ticks;
    if (field->type != SM_TYPE_TIME && !take_date(&text, &days))
        return false;
    if (field->type == SM_TYPE_DATE) {
        sm_store_i32(value, days);
        return !text.size;
    }
    bool has_clock = field->type == SM_TYPE_TIME || take(&text, 'T') || take(&text, ' ');
    if (has_clock && !take_clock(&text, field->scale, &seconds, &fraction))
        return false;
    if ((field->type == SM_TYPE_TIMESTAMP && field->is_utc && !take_zone(&text, &seconds)) || text.size)
        return false;
    for (unsigned i = 0; i < field->scale; i++)
        per_second *= 10;
    if (__builtin_mul_overflow(seconds + (int64_t)days * SM_SECONDS_PER_DAY, per_second, &ticks) ||
        __builtin_add_overflow(ticks, fraction, &ticks))
        return false;
    sm_store_i64(value, ticks);
    return true;
}

static void multiply_add(uint32_t limbs[4], uint32_t factor, uint64_t addend)
{
    for (size_t i = 0; i < 4; i++, addend >>= 32) {
        addend += (uint64_t)limbs[i] * factor;
        limbs[i] = (uint32_t)addend;
    }
}

static bool parse_decimal(const sm_field *field, sm_span text, uint8_t *value)
{
    uint32_t limbs[4] = { 0 };
    bool is_negative = take(&text, '-');
    size_t size = text.size, whole_digits = 0;
    int digit;
    while (take(&text, '0'))
        ;
    for (; take_digits(&text, 1, &digit); whole_digits++)
        multiply_add(limbs, 10, (uint64_t)digit);
    if (text.size == size || whole_digits + field->scale > field->precision)
        return false;
    take(&text, '.');
    for (unsigned i = 0; i < field->scale; i++)
        multiply_add(limbs, 10, take_digits(&text, 1, &digit) ? (uint64_t)digit : 0);
    while (take(&text, '0'))
        ;
    if (is_negative) {
        for (size_t i = 0; i < 4; i++)
            limbs[i] = ~limbs[i];
        multiply_add(limbs, 1, 1);
    }
    memcpy(value, limbs, sizeof limbs);
    return !text.size;
}

static bool parse_real(sm_span text, double *real)
{
    if (text.size && sm_parse_double(text, '.', real) == text.size)
        return true;
    double infinity = take(&text, '-') ? -INFINITY : INFINITY;
    bool is_infinite = sm_span_is(text, "Infinity");
    *real = is_infinite ? infinity : (double)NAN;
    return is_infinite || sm_span_is(text, "NaN");
}

/* Also takes a whole number that is spelled as "3.0" or "1e3". */
static bool parse_integer(sm_span text, int64_t *integer)
{
    double real;
    if (text.size && sm_parse_int64(text, integer) == text.size)
        return true;
    if (!parse_real(text, &real) || !(fabs(real) < 0x1p53))
        return false;
    *integer = (int64_t)real;
    return (double)*integer == real;
}

bool sm_value_parse(const sm_field *field, sm_span text, uint8_t *value)
{
    int64_t integer = 0;
    double real = 0;
    bool fits;
    switch (field->type) {
    case SM_TYPE_BOOL:
        *value = sm_span_is(text, "true") || sm_span_is(text, "yes") || sm_span_is(text, "1");
        return *value || sm_span_is(text, "false") || sm_span_is(text, "no") || sm_span_is(text, "0");
    case SM_TYPE_INT32:
    case SM_TYPE_INT64:
        fits = parse_integer(text, &integer);
        memcpy(value, &integer, sm_type_width(field->type));
        return fits && (field->type == SM_TYPE_INT64 || integer == (int32_t)integer);
    case SM_TYPE_FLOAT:
        fits = parse_real(text, &real);
        sm_store_f32(value, (float)real);
        return fits && ((double)sm_load_f32(value) == real || isnan(real));
    case SM_TYPE_DOUBLE:
        fits = parse_real(text, &real);
        sm_store_f64(value, real);
        return fits;
    case SM_TYPE_DATE:
    case SM_TYPE_TIME:
    case SM_TYPE_TIMESTAMP:
        return parse_moment(field, text, value);
    case SM_TYPE_DECIMAL:
        return parse_decimal(field, text, value);
    default:
        return false;
    }
}

static bool append_string(sm_span quoted, sm_buffer *map)
{
    size_t start = sm_item_begin(map);
    bool is_string = sm_json_unquote(quoted, map);
    sm_item_end(map, start);
    return is_string && !map->failed;
}

bool sm_value_parse_map(sm_span text, sm_buffer *map)
{
    sm_span object, key, value;
    if (!sm_json_take(&text, &object) || text.size || object.data[0] != '{')
        return false;
    while (sm_json_next(&object, &key, &value)) {
        if (!append_string(key, map))
            return false;
        if (sm_span_is(value, "null"))
            sm_item_append(map, NULL);
        else if (!append_string(value, map))
            return false;
    }
    return true;
}
