#include "model/value.h"

#include <inttypes.h>

#include "base/date.h"
#include "base/json.h"
#include "base/number.h"
#include "model/nested.h"

static void format_date(int32_t days, sm_buffer *into)
{
    int year, month, day;
    sm_date_from_days(days, &year, &month, &day);
    if (year < 0 || year > 9999) {
        sm_buffer_format(into, "%+05d-%02d-%02d", year, month, day);
        return;
    }
    char text[] = "0000-00-00";
    for (int i = 9, digits = year * 10000 + month * 100 + day; digits; i--, digits /= 10) {
        i -= text[i] == '-';
        text[i] = (char)('0' + digits % 10);
    }
    sm_buffer_append(into, text, sizeof text - 1);
}

/* Divides, rounding down, and returns the remainder, which is never negative. */
static int64_t divide_down(int64_t *number, int64_t divisor)
{
    int64_t remainder = *number % divisor;
    *number = *number / divisor - (remainder < 0);
    return remainder < 0 ? remainder + divisor : remainder;
}

static void format_time(const sm_field *field, int64_t ticks, sm_buffer *into)
{
    int64_t per_second = 1;
    int digits = field->scale;
    for (int i = 0; i < digits; i++)
        per_second *= 10;
    int64_t seconds = ticks, fraction = divide_down(&seconds, per_second);
    if (field->type == SM_TYPE_TIMESTAMP) {
        int64_t days = seconds;
        seconds = divide_down(&days, SM_SECONDS_PER_DAY);
        format_date((int32_t)SM_MAX(SM_MIN(days, INT32_MAX), INT32_MIN), into);
        sm_buffer_byte(into, 'T');
    }
    sm_buffer_format(into, "%02" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                     (int)(seconds % 60));
    if (fraction) {
        for (; fraction % 1000 == 0; fraction /= 1000)
            digits -= 3;
        sm_buffer_format(into, ".%0*" PRId64, digits, fraction);
    }
    if (field->type == SM_TYPE_TIMESTAMP && field->is_utc)
        sm_buffer_byte(into, 'Z');
}

static void format_decimal(const uint8_t *value, size_t scale, sm_buffer *into)
{
    uint32_t limbs[4];
    memcpy(limbs, value, sizeof limbs);
    if (limbs[3] >> 31) {
        sm_buffer_byte(into, '-');
        bool carry = true;
        for (size_t i = 0; i < SM_COUNT(limbs); i++) {
            limbs[i] = ~limbs[i] + carry;
            carry = carry && !limbs[i];
        }
    }
    uint8_t text[UINT8_MAX + 2], *end = text + sizeof text, *at = end;
    for (size_t digits = 0; digits <= scale || (limbs[0] | limbs[1] | limbs[2] | limbs[3]); digits++) {
        if (scale && digits == scale)
            *--at = '.';
        uint64_t rest = 0;
        for (size_t i = SM_COUNT(limbs); i--; rest %= 10) {
            rest = rest << 32 | limbs[i];
            limbs[i] = (uint32_t)(rest / 10);
        }
        *--at = (uint8_t)('0' + rest);
    }
    sm_buffer_append(into, at, (size_t)(end - at));
}

static void format_hex(sm_span bytes, sm_buffer *into)
{
    uint8_t *to = sm_buffer_reserve(into, 2 * bytes.size);
    if (!to)
        return;
    for (size_t i = 0; i < 2 * bytes.size; i++)
        to[i] = (uint8_t) "0123456789ABCDEF"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    into->size += 2 * bytes.size;
}

/* JSON's keys are strings, whatever a map's are. */
static void format_key(const sm_field *field, sm_span key, sm_buffer *into)
{
    if (field->type == SM_TYPE_TEXT) {
        sm_json_append_string(into, key);
        return;
    }
    sm_buffer text = sm_buffer_on(into->budget);
    sm_value_format(field, key, &text);
    sm_json_append_string(into, sm_buffer_span(&text));
    into->failed |= text.failed;
    sm_buffer_free(&text);
}

static void format_nested(const sm_field *field, sm_span items, sm_buffer *into)
{
    const sm_field *member = sm_field_members(field)->fields;
    sm_buffer_byte(into, field->type == SM_TYPE_LIST ? '[' : '{');
    while (items.size) {
        if (field->type == SM_TYPE_MAP)
            format_key(member, sm_item_next(&items), into);
        else if (field->type == SM_TYPE_STRUCT)
            sm_json_append_string(into, sm_span_of(member->name));
        if (field->type != SM_TYPE_LIST)
            sm_buffer_byte(into, ':');
        sm_value_format_json(member + (field->type == SM_TYPE_MAP), sm_item_next(&items), into);
        member += field->type == SM_TYPE_STRUCT;
        if (items.size)
            sm_buffer_byte(into, ',');
    }
    sm_buffer_byte(into, field->type == SM_TYPE_LIST ? ']' : '}');
}

/* A whole number gets ".0", so that readers give it back its type. */
static void format_real(const sm_field *field, sm_span value, sm_buffer *into)
{
    size_t at = into->size;
    sm_value_format(field, value, into);
    while (at < into->size && into->data[at] != '.' && into->data[at] != 'e')
        at++;
    if (at == into->size)
        sm_buffer_text(into, ".0");
}

bool sm_value_is_json(const sm_field *field, sm_span text, sm_span *json)
{
    if (!sm_field_is_json(field) || !sm_json_take(&text, json))
        return false;
    while (text.size && sm_json_is_blank(text.data[text.size - 1]))
        text.size--;
    return !text.size && (field->role == SM_ROLE_STRICT_JSON || json->data[0] == '{' || json->data[0] == '[');
}

void sm_value_format_json(const sm_field *field, sm_span value, sm_buffer *into)
{
    sm_span json;
    sm_type type = field->type;
    bool is_real = type == SM_TYPE_FLOAT || type == SM_TYPE_DOUBLE;
    if (!value.data) {
        sm_buffer_text(into, "null");
    } else if (sm_value_is_json(field, value, &json)) {
        sm_json_append_compact(into, json);
    } else if (type == SM_TYPE_TEXT || type == SM_TYPE_UNKNOWN) {
        sm_json_append_string(into, value);
    } else if (is_real && sm_value_is_finite(field, value)) {
        format_real(field, value, into);
    } else if (type <= SM_TYPE_INT64 || type == SM_TYPE_DECIMAL || sm_type_is_nested(type)) {
        sm_value_format(field, value, into);
    } else { /* None of these spellings needs an escape. */
        sm_buffer_byte(into, '"');
        sm_value_format(field, value, into);
        sm_buffer_byte(into, '"');
    }
}

void sm_value_format(const sm_field *field, sm_span value, sm_buffer *into)
{
    uint8_t *to = sm_buffer_reserve(into, SM_NUMBER_MAX);
    if (!to)
        return;
    switch (field->type) {
    case SM_TYPE_BOOL:
        sm_buffer_text(into, *value.data ? "true" : "false");
        break;
    case SM_TYPE_INT32:
        into->size += sm_print_int64(sm_load_i32(value.data), to);
        break;
    case SM_TYPE_INT64:
        into->size += sm_print_int64(sm_load_i64(value.data), to);
        break;
    case SM_TYPE_FLOAT:
        into->size += sm_print_float(sm_load_f32(value.data), to);
        break;
    case SM_TYPE_DOUBLE:
        into->size += sm_print_double(sm_load_f64(value.data), to);
        break;
    case SM_TYPE_DATE:
        format_date(sm_load_i32(value.data), into);
        break;
    case SM_TYPE_TIME:
    case SM_TYPE_TIMESTAMP:
        format_time(field, sm_load_i64(value.data), into);
        break;
    case SM_TYPE_DECIMAL:
        format_decimal(value.data, field->scale, into);
        break;
    case SM_TYPE_BINARY:
        format_hex(value, into);
        break;
    case SM_TYPE_MAP:
    case SM_TYPE_LIST:
    case SM_TYPE_STRUCT:
        format_nested(field, value, into);
        break;
    case SM_TYPE_UNKNOWN:
    case SM_TYPE_TEXT:
        sm_buffer_append(into, value.data, value.size);
        break;
    }
}

void sm_value_format_mixed(const sm_field *field, sm_span value, sm_buffer *into)
{
    if (!field->is_duration) {
        sm_value_format(field, value, into);
        if (field->type != SM_TYPE_DECIMAL || !field->scale || into->failed)
            return;
        while (into->data[into->size - 1] == '0')
            into->size--;
        into->size -= into->data[into->size - 1] == '.';
        return;
    }
    int64_t ticks = sm_load_i64(value.data);
    uint64_t magnitude = ticks < 0 ? -(uint64_t)ticks : (uint64_t)ticks;
    size_t scale = field->scale;
    for (; scale && magnitude % 10 == 0; magnitude /= 10)
        scale--;
    uint8_t seconds[16] = { 0 };
    sm_store_u64(seconds, magnitude);
    sm_buffer_text(into, ticks < 0 ? "-PT" : "PT");
    format_decimal(seconds, scale, into);
    sm_buffer_byte(into, 'S');
}
