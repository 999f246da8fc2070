#include "gpkg/text.h"

#include "base/date.h"
#include "base/json.h"
#include "model/map.h"

#define SECONDS_PER_DAY 86400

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
    return *seconds + (*fraction > 0) <= SECONDS_PER_DAY;
}

static bool take_zone(sm_span *text, int64_t *seconds)
{
    int hours, minutes = 0, sign = take(text, '+') ? 1 : take(text, '-') ? -1 : 0;
    if (!sign)
        return take(text, 'Z');
    if (!take_digits(text, 2, &hours) || ((take(text, ':') || text->size) && !take_digits(text, 2, &minutes)))
        return false;
    *seconds -= sign * (hours * 3600 + minutes * 60);
    return hours <= 23 && minutes <= 59;
}

bool sm_gpkg_parse_moment(const sm_field *field, sm_span text, uint8_t *value)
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
    if (__builtin_mul_overflow(seconds + (int64_t)days * SECONDS_PER_DAY, per_second, &ticks) ||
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

bool sm_gpkg_parse_decimal(const sm_field *field, sm_span text, uint8_t *value)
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

static bool append_string(sm_span quoted, sm_buffer *map)
{
    sm_buffer_u32(map, 0);
    size_t start = map->size;
    if (!sm_json_unquote(quoted, map) || map->failed)
        return false;
    sm_store_u32(map->data + start - 4, (uint32_t)(map->size - start));
    return true;
}

bool sm_gpkg_parse_map(sm_span text, sm_buffer *map)
{
    sm_span object, key, value;
    if (!sm_json_take(&text, &object) || text.size || object.data[0] != '{')
        return false;
    while (sm_json_next(&object, &key, &value)) {
        if (!append_string(key, map))
            return false;
        if (sm_span_is(value, "null"))
            sm_buffer_u32(map, SM_MAP_NULL);
        else if (!append_string(value, map))
            return false;
    }
    return true;
}
