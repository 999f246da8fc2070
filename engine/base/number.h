/* Numbers to and from text, the same in every locale. */
#ifndef SM_BASE_NUMBER_H
#define SM_BASE_NUMBER_H

#include <float.h>

#include "base/buffer.h"

/* Each parser reads the longest prefix that is a number, and returns its length, or 0 if there is none. */

/* An optional sign and digits. Also 0 if the value does not fit. */
size_t sm_parse_int64(sm_span text, int64_t *value);

/* An optional sign, digits around an optional `point` ('.' or ','), and an optional exponent, correctly
 * rounded. Also 0 if the value is too large for a double. Words such as "nan" are the caller's business. */
size_t sm_parse_double(sm_span text, char point, double *value);

/* The same, but also 0 if the double would lose digits: if printed to as many, it must give the text back. */
size_t sm_parse_lossless(sm_span text, char point, double *value);

/* Each printer writes at most SM_NUMBER_MAX bytes with no NUL, and returns how many. */
#define SM_NUMBER_MAX 32

size_t sm_print_int64(int64_t value, uint8_t *into);

/* The shortest digits that read back exactly. Valid JSON, except for "NaN", "Infinity" and "-Infinity". */
size_t sm_print_double(double value, uint8_t *into);
size_t sm_print_float(float value, uint8_t *into);

static inline void sm_buffer_double(sm_buffer *buffer, double value)
{
    uint8_t *to = sm_buffer_reserve(buffer, SM_NUMBER_MAX);
    if (to)
        buffer->size += sm_print_double(value, to);
}

/* Takes up to eight digits at once, with no branch on where they end. Returns how many there are. */
static inline unsigned sm_take_eight_digits(const uint8_t *at, uint64_t *number)
{
    static const uint32_t scales[] = { 1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000 };
    uint64_t word = sm_load_u64(at) ^ 0x3030303030303030;
    uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    if (!count)
        return 0;
    word <<= 64 - 8 * count;
    word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    *number = *number * scales[count] + (word * (1 + ((uint64_t)10000 << 32)) >> 32);
    return count;
}

/* sm_parse_double with a point, for long lists of coordinates. Those such as -12.3456789 take half the time.
 */
static inline size_t sm_parse_coordinate(sm_span text, double *value)
{
    static const double scales[] = { 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8 };
    if (FLT_EVAL_METHOD != 0 || text.size < 18)
        return sm_parse_double(text, '.', value);
    bool negative = *text.data == '-';
    const uint8_t *start = text.data + negative, *at = start;
    uint64_t digits = 0;
    for (; at < start + 7 && (unsigned)*at - '0' < 10; at++)
        digits = digits * 10 + (*at - (unsigned)'0');
    unsigned decimals = *at == '.' ? sm_take_eight_digits(at + 1, &digits) : 0;
    at += 1 + decimals;
    if (!decimals || (unsigned)*at - '0' < 10 || (*at | 0x20) == 'e')
        return sm_parse_double(text, '.', value);
    double result = (double)(int64_t)digits / scales[decimals]; /* Both are exact, so it is rounded once. */
    *value = negative ? -result : result;
    return (size_t)(at - text.data);
}

#endif
