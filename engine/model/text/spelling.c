#include "model/text/spelling.h"

#include <math.h>

#include "base/date.h"
#include "base/number.h"

#define LONGEST_REWRITTEN 64 /* Of a number that has to be copied to be parsed. */

static inline bool is_digit(uint8_t byte)
{
    return (unsigned)byte - '0' < 10;
}

static inline size_t count_digits(sm_span text, size_t from)
{
    size_t at = from;
    while (at < text.size && is_digit(text.data[at]))
        at++;
    return at - from;
}

/* ---- Numbers ---- */

static inline bool read_ungrouped(const sm_spelling *style, sm_span text, sm_spelled *value)
{
    size_t sign = text.data[0] == '-' || text.data[0] == '+', digits = count_digits(text, sign);
    bool is_whole = sign + digits == text.size, has_zero = digits && text.data[sign] == '0';
    /* Postal codes and telephone numbers are not quantities. */
    if (!style->lenient && ((has_zero && digits > 1) || (is_whole && text.data[0] == '+')))
        return false;
    if (is_whole) {
        bool is_minus_zero = has_zero && text.data[0] == '-' && digits == 1;
        value->type = SM_TYPE_INT64;
        if (!is_minus_zero && sm_parse_int64(text, &value->integer))
            return true;
        if (!is_minus_zero && !style->lenient)
            return false;
    }
    uint8_t mark = is_whole ? 0 : text.data[sign + digits];
    bool could_group = digits - 1 < 3 && !has_zero && text.size == sign + digits + 4;
    bool has_comma = style->point ? style->point == ',' : mark == ',' && !could_group;
    value->type = SM_TYPE_DOUBLE;
    if (mark == '.')
        value->marks |= SM_MARK_POINT;
    else if (mark == ',')
        value->marks |= SM_MARK_COMMA;
    if ((mark | 0x20) == 'e' && !sign && digits + 1 + count_digits(text, digits + 1) == text.size)
        value->marks |= SM_MARK_BARE_E;
    return (style->lenient ? sm_parse_double : sm_parse_lossless)(text, has_comma ? ',' : '.',
                                                                  &value->real) == text.size;
}

/* The size of the thousands separator at `at`, or 0. */
static size_t separator_at(const sm_spelling *style, sm_span text, size_t at, unsigned *marks)
{
    static const char *const spaces[] = {
        " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"
    };
    if (at < text.size && text.data[at] == (style->point == ',' ? '.' : ','))
        return 1;
    for (size_t i = 0; i < SM_COUNT(spaces); i++) {
        size_t size = strlen(spaces[i]);
        if (size <= text.size - at && memcmp(text.data + at, spaces[i], size) == 0) {
            *marks |= i ? 0u : SM_MARK_SPACED;
            return size;
        }
    }
    return 0;
}

static bool read_grouped(const sm_spelling *style, sm_span text, sm_spelled *value)
{
    uint8_t plain[LONGEST_REWRITTEN];
    size_t sign = text.data[0] == '-', at = sign + count_digits(text, sign), size = at;
    if (text.size > sizeof plain || at == sign || at > sign + 3 || text.data[sign] == '0')
        return false;
    value->marks = SM_MARK_GROUPED;
    memcpy(plain, text.data, at);
    for (size_t gap; (gap = separator_at(style, text, at, &value->marks)); at += gap + 3, size += 3) {
        if (count_digits(text, at + gap) != 3)
            return false;
        memcpy(plain + size, text.data + at + gap, 3);
    }
    memcpy(plain + size, text.data + at, text.size - at);
    return read_ungrouped(style, (sm_span){ plain, size + text.size - at }, value);
}

static inline bool read_number(const sm_spelling *style, sm_span text, sm_spelled *value)
{
    return read_ungrouped(style, text, value) || (style->grouped && read_grouped(style, text, value));
}

/* Typeset text has U+2212 for a minus. */
static bool read_typeset(const sm_spelling *style, sm_span text, sm_spelled *value)
{
    uint8_t plain[LONGEST_REWRITTEN] = { '-' };
    if (text.size < 4 || text.size > sizeof plain || memcmp(text.data, "\xE2\x88\x92", 3) != 0)
        return false;
    memcpy(plain + 1, text.data + 3, text.size - 3);
    return read_number(style, (sm_span){ plain, text.size - 2 }, value);
}

sm_span sm_without_currency(sm_span text)
{
    const char *list = "US$,R$,$,\u20AC,\u00A3,\u00A5,\u20B9,USD,EUR,GBP,CHF,kr.,kr,z\u0142,\u00A0,\u202F, ";
    for (sm_span sign; sm_list_next(&list, &sign);) {
        if (text.size > sign.size && memcmp(text.data, sign.data, sign.size) == 0)
            text = (sm_span){ text.data + sign.size, text.size - sign.size };
        else if (text.size > sign.size &&
                 memcmp(text.data + text.size - sign.size, sign.data, sign.size) == 0)
            text.size -= sign.size;
    }
    return text;
}

/* ---- Dates ---- */

typedef struct {
    int number;
    size_t digits; /* 0 for a month's name. */
    uint8_t next;  /* The mark that follows it. */
} date_part;

static int month_named(sm_span word)
{
    static const char *const months[] = { "January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December" };
    for (int i = 0; i < 12; i++)
        if (sm_span_is(word, months[i]) || sm_span_is(word, memcpy((char[4]){ 0 }, months[i], 3)))
            return i + 1;
    return 0;
}

static bool split_date(sm_span text, date_part parts[3])
{
    size_t at = 0;
    for (date_part *part = parts; part < parts + 3; part++) {
        *part = (date_part){ .digits = count_digits(text, at) };
        size_t start = at;
        for (; at < start + SM_MIN(part->digits, 4); at++)
            part->number = part->number * 10 + text.data[at] - '0';
        while (!part->digits && at < text.size && (text.data[at] | 0x20u) - 'a' < 26)
            at++;
        if (!part->digits)
            part->number = month_named((sm_span){ text.data + start, at - start });
        if (!part->number || part == parts + 2)
            return part->number && at == text.size;
        if (at == text.size || !text.data[at] || !strchr("-/., ", text.data[at]))
            return false;
        part->next = text.data[at++];
        at += at < text.size && text.data[at] == ' ';
    }
    return false;
}

static bool read_date(const sm_spelling *style, sm_span text, sm_spelled *value)
{
    date_part parts[3];
    if (!split_date(text, parts))
        return false;
    const date_part *year = &parts[2], *month = &parts[1], *day = &parts[0];
    bool is_named = !parts[0].digits || !parts[1].digits;
    if (!is_named && (parts[0].next != parts[1].next || parts[0].next == ' ' || parts[0].next == ','))
        return false;
    if (parts[0].digits == 4) {
        year = &parts[0];
        day = &parts[2];
    } else if (!parts[0].digits || (!is_named && parts[0].next != '.' && style->order == SM_MONTH_FIRST)) {
        month = &parts[0];
        day = &parts[1];
    } else if (!is_named && parts[0].next != '.' && style->order == SM_NO_ORDER) {
        return false;
    }
    /* A version such as 2024.1.5 has points too, but no padding. */
    if (parts[0].next == '.' && !is_named && !style->lenient && year == parts &&
        day->digits + month->digits < 4)
        return false;
    int32_t days;
    if (year->digits != 4 || day->digits - 1 > 1 || month->digits > 2 ||
        !sm_days_from_date(year->number, month->number, day->number, &days))
        return false;
    *value = (sm_spelled){ .type = SM_TYPE_DATE, .integer = days };
    return true;
}

/* ---- Words ---- */

static bool read_word(const sm_spelling *style, sm_span text, sm_spelled *value)
{
    static const char *const truths[] = { "false", "true", "no", "yes", "f", "t", "n", "y" };
    for (size_t i = 0; i < (style->lenient ? SM_COUNT(truths) : 2); i++) {
        *value = (sm_spelled){ .type = SM_TYPE_BOOL, .integer = i % 2 == 1 };
        if (sm_span_is(text, truths[i]))
            return true;
    }
    /* In exactly these spellings, since Nan is also a name. */
    static const char *const specials[] = { "NaN", "nan", "Infinity", "Inf", "inf" };
    size_t sign = text.data[0] == '-';
    double infinity = sign ? -INFINITY : INFINITY;
    for (size_t i = 0; i < SM_COUNT(specials); i++) {
        *value = (sm_spelled){ .type = SM_TYPE_DOUBLE, .real = i < 2 ? (double)NAN : infinity };
        if (sm_span_equal((sm_span){ text.data + sign, text.size - sign }, sm_span_of(specials[i])))
            return true;
    }
    return false;
}

sm_spelled sm_spelled_read(const sm_spelling *style, sm_span text)
{
    sm_spelled value = { 0 };
    if (read_number(style, text, &value) || read_typeset(style, text, &value) ||
        read_date(style, text, &value) || read_word(style, text, &value))
        return value;
    return (sm_spelled){ .type = SM_TYPE_TEXT };
}

bool sm_spelled_store(const sm_spelling *style, const sm_spelled *value, sm_type type, uint8_t *to)
{
    int64_t integer = value->integer;
    bool is_integer = value->type == SM_TYPE_INT64;
    if (type == SM_TYPE_DOUBLE) {
        double real = is_integer ? (double)integer : value->real;
        sm_store_f64(to, real);
        return is_integer ? style->lenient || (real < 0x1p63 && (int64_t)real == integer)
                          : value->type == SM_TYPE_DOUBLE;
    }
    if (style->lenient && value->type == SM_TYPE_DOUBLE && fabs(value->real) < 0x1p53) {
        integer = (int64_t)value->real; /* As in "3.0". */
        is_integer = (double)integer == value->real;
    }
    if (type == SM_TYPE_INT64) {
        sm_store_i64(to, integer);
        return is_integer;
    }
    if (type == SM_TYPE_BOOL) {
        *to = (uint8_t)integer;
        return value->type == type || (style->lenient && is_integer && (uint64_t)integer <= 1);
    }
    if (type != SM_TYPE_INT32 && type != SM_TYPE_DATE)
        return false;
    sm_store_i32(to, (int32_t)integer);
    return type == SM_TYPE_DATE ? value->type == type : is_integer && integer == (int32_t)integer;
}
