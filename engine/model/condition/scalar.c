#include "model/condition/scalar.h"

#include "base/date.h"
#include "base/number.h"
#include "model/value.h"

#define NANOSECOND_DIGITS 9
#define NOT_A_CHARACTER UINT32_MAX

/* Room for the text of any value of fixed width, so that its buffer never grows. */
typedef struct {
    uint8_t bytes[320 + SM_BUFFER_SLACK];
} text_room;

static sm_span plain_text(const sm_field *field, sm_span value, text_room *room)
{
    if (!sm_type_width(field->type))
        return value;
    sm_buffer text = { .data = room->bytes, .capacity = sizeof room->bytes - SM_BUFFER_SLACK };
    sm_value_format(field, value, &text);
    return sm_buffer_span(&text);
}

sm_domain sm_domain_of(sm_type type)
{
    switch (type) {
    case SM_TYPE_DATE:
    case SM_TYPE_TIMESTAMP:
        return SM_DOMAIN_MOMENT;
    case SM_TYPE_TIME:
        return SM_DOMAIN_CLOCK;
    case SM_TYPE_TEXT:
    case SM_TYPE_BINARY:
        return SM_DOMAIN_BYTES;
    default:
        return sm_type_width(type) ? SM_DOMAIN_NUMBER : SM_DOMAIN_NONE;
    }
}

static sm_scalar exact(int64_t whole)
{
    return (sm_scalar){ .kind = SM_SCALAR_EXACT, .whole = whole };
}

static sm_scalar real(double value)
{
    return (sm_scalar){ .kind = isnan(value) ? SM_SCALAR_NULL : SM_SCALAR_REAL, .real = value };
}

static sm_scalar moment(int64_t ticks, unsigned scale)
{
    int64_t per_second = 1, per_tick = 1;
    for (unsigned digit = 0; digit < NANOSECOND_DIGITS; digit++)
        *(digit < scale ? &per_second : &per_tick) *= 10;
    int64_t rest = ticks % per_second;
    sm_scalar scalar = exact(ticks / per_second - (rest < 0));
    scalar.nanoseconds = (int32_t)((rest < 0 ? rest + per_second : rest) * per_tick);
    return scalar;
}

sm_scalar sm_scalar_number(sm_span text)
{
    int64_t whole;
    double value;
    text = sm_span_trim(text);
    if (text.size && sm_parse_int64(text, &whole) == text.size)
        return exact(whole);
    return real(text.size && sm_parse_double(text, '.', &value) == text.size ? value : NAN);
}

sm_scalar sm_scalar_load(const sm_field *field, sm_domain domain, sm_span value)
{
    text_room room;
    switch (field->type) {
    case SM_TYPE_BOOL:
        return exact(*value.data);
    case SM_TYPE_INT32:
        return exact(sm_load_i32(value.data));
    case SM_TYPE_INT64:
        return exact(sm_load_i64(value.data));
    case SM_TYPE_FLOAT:
        return real((double)sm_load_f32(value.data));
    case SM_TYPE_DOUBLE:
        return real(sm_load_f64(value.data));
    case SM_TYPE_DATE:
        return exact((int64_t)sm_load_i32(value.data) * SM_SECONDS_PER_DAY);
    case SM_TYPE_TIME:
    case SM_TYPE_TIMESTAMP:
        return moment(sm_load_i64(value.data), field->scale);
    case SM_TYPE_DECIMAL: /* By way of its text, it rounds just as a literal does. */
        return sm_scalar_number(plain_text(field, value, &room));
    default:
        if (domain == SM_DOMAIN_NUMBER)
            return sm_scalar_number(value);
        return (sm_scalar){ .kind = SM_SCALAR_BYTES, .bytes = value };
    }
}

static sm_order order_of(bool is_less, bool is_greater)
{
    if (is_less)
        return SM_LESS;
    return is_greater ? SM_GREATER : SM_EQUAL;
}

#define ORDER(a, b) order_of((a) < (b), (a) > (b))

/* Past 2^53 an integer may round to a double that it does not equal. */
static sm_order order_mixed(int64_t whole, double value)
{
    if ((double)whole != value)
        return ORDER((double)whole, value);
    return value >= 0x1p63 ? SM_LESS : ORDER(whole, (int64_t)value);
}

sm_order sm_scalar_order(const sm_scalar *a, const sm_scalar *b)
{
    if (a->kind == SM_SCALAR_BYTES) {
        size_t shared = SM_MIN(a->bytes.size, b->bytes.size);
        int sign = shared ? memcmp(a->bytes.data, b->bytes.data, shared) : 0;
        return sign ? ORDER(sign, 0) : ORDER(a->bytes.size, b->bytes.size);
    }
    if (a->kind == SM_SCALAR_REAL && b->kind == SM_SCALAR_REAL)
        return ORDER(a->real, b->real);
    if (a->kind == SM_SCALAR_REAL)
        return (sm_order)(SM_GREATER / order_mixed(b->whole, a->real)); /* Swaps less and greater. */
    if (b->kind == SM_SCALAR_REAL)
        return order_mixed(a->whole, b->real);
    return a->whole != b->whole ? ORDER(a->whole, b->whole) : ORDER(a->nanoseconds, b->nanoseconds);
}

/* ---- LIKE ---- */

/* Bytes that are not UTF-8, as in a binary column, give some number and no fault. */
static uint32_t take_character(sm_span text, size_t *at)
{
    if (*at == text.size)
        return NOT_A_CHARACTER;
    uint32_t code = text.data[(*at)++];
    if (code < 0xC0)
        return code;
    code &=
        0x1Fu >> ((code >= 0xE0) + (code >= 0xF0)); /* A longer sequence has fewer bits in its first byte. */
    for (int i = 0; i < 3 && *at < text.size && (text.data[*at] & 0xC0) == 0x80; i++)
        code = code << 6 | (text.data[(*at)++] & 0x3Fu);
    return code;
}

/* Latin, Greek and Cyrillic. The C library's towlower would depend on the caller's locale. */
static uint32_t lower_case(uint32_t code)
{
    static const struct {
        uint16_t first, last, stride, distance;
    } capitals[] = {
        { 'A', 'Z', 1, 32 },      { 0xC0, 0xD6, 1, 32 },   { 0xD8, 0xDE, 1, 32 },   { 0x100, 0x12E, 2, 1 },
        { 0x132, 0x136, 2, 1 },   { 0x139, 0x147, 2, 1 },  { 0x14A, 0x176, 2, 1 },  { 0x179, 0x17D, 2, 1 },
        { 0x1A0, 0x1A0, 1, 1 },   { 0x1AF, 0x1AF, 1, 1 },  { 0x218, 0x21A, 2, 1 },  { 0x386, 0x386, 1, 38 },
        { 0x388, 0x38A, 1, 37 },  { 0x38C, 0x38C, 1, 64 }, { 0x38E, 0x38F, 1, 63 }, { 0x391, 0x3AB, 1, 32 },
        { 0x3C2, 0x3C2, 1, 1 },   { 0x400, 0x40F, 1, 80 }, { 0x410, 0x42F, 1, 32 }, { 0x48A, 0x4BE, 2, 1 },
        { 0x1EA0, 0x1EFE, 2, 1 },
    };
    for (size_t i = 0; i < SM_COUNT(capitals) && code >= capitals[i].first; i++)
        if (code <= capitals[i].last && (code - capitals[i].first) % capitals[i].stride == 0)
            return code + capitals[i].distance;
    return code;
}

/* Only the latest % is ever tried again, so the time is at most the product of the two lengths. */
bool sm_value_is_like(const sm_field *field, sm_span value, sm_span pattern, uint8_t escape, bool ignore_case)
{
    text_room room;
    sm_span text = plain_text(field, value, &room);
    size_t in_text = 0, in_pattern = 0, retry_text = 0, retry_pattern = 0;
    for (;;) {
        uint32_t wanted = take_character(pattern, &in_pattern);
        bool is_escaped = escape && wanted == escape && in_pattern < pattern.size;
        if (is_escaped) {
            wanted = take_character(pattern, &in_pattern);
        } else if (wanted == '%') {
            if (in_pattern == pattern.size)
                return true;
            retry_pattern = in_pattern;
            retry_text = in_text;
            continue;
        }
        uint32_t found = take_character(text, &in_text);
        if (found == NOT_A_CHARACTER)
            return wanted == NOT_A_CHARACTER;
        if (found == wanted || (wanted == '_' && !is_escaped) ||
            (ignore_case && lower_case(found) == lower_case(wanted)))
            continue;
        if (!retry_pattern)
            return false;
        take_character(text, &retry_text);
        in_text = retry_text;
        in_pattern = retry_pattern;
    }
}
