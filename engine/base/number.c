/* Parsing follows Clinger's exact case and then the Eisel-Lemire method. Printing is Giulietti's Schubfach.
 */
#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/powers_of_ten.h"

#define EXACT_DIGITS 19     /* So many always fit in 64 bits. */
#define DECIDING_DIGITS 768 /* No midpoint between two doubles has more. */

static inline sm_u128 multiply(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (sm_u128){ (uint64_t)(product >> 64), (uint64_t)product };
#else
    uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX);
    uint64_t left = (a >> 32) * (b & UINT32_MAX) + (low >> 32);
    uint64_t right = (a & UINT32_MAX) * (b >> 32) + (left & UINT32_MAX);
    return (sm_u128){ (a >> 32) * (b >> 32) + (left >> 32) + (right >> 32), a * b };
#endif
}

static inline int floor_log2_of_power(int exponent)
{
    return (exponent * 1741647) >> 19;
}

/* ---- Parsing ---- */

static inline bool is_digit(uint8_t byte)
{
    return (unsigned)byte - '0' < 10;
}

static inline const uint8_t *take_digits(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    uint64_t sum = *number;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (*at - (unsigned)'0');
    *number = sum;
    return at;
}

/* The same, eight bytes at a time: fractions are long. */
static inline const uint8_t *take_many_digits(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    while (end - at >= 8) {
        unsigned count = sm_take_eight_digits(at, number);
        at += count;
        if (count < 8)
            return at;
    }
    return take_digits(at, end, number);
}

size_t sm_parse_int64(sm_span text, int64_t *value)
{
    if (!text.size)
        return 0;
    const uint8_t *at = text.data, *end = at + text.size;
    bool negative = *at == '-';
    at += negative || *at == '+';
    const uint8_t *digits = at;
    while (at < end && *at == '0')
        at++;
    uint64_t magnitude = 0;
    const uint8_t *stop = take_digits(at, end, &magnitude);
    if (stop == digits || stop - at > EXACT_DIGITS || magnitude > (uint64_t)INT64_MAX + negative)
        return 0;
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return (size_t)(stop - text.data);
}

/* Rounds digits * 10^exponent. False in the rare cases that 128 bits cannot decide, and out of range. */
static bool round_by_table(uint64_t digits, int64_t exponent, double *value)
{
    if (!digits || exponent < SM_LOWEST_POWER || exponent > SM_HIGHEST_POWER)
        return false;
    sm_u128 power = sm_powers_of_ten[exponent - SM_LOWEST_POWER];
    int zeros = __builtin_clzll(digits);
    digits <<= zeros;
    sm_u128 product = multiply(digits, power.high);
    if ((product.high & 0x1FF) == 0x1FF && product.low + digits < digits) {
        sm_u128 rest = multiply(digits, power.low);
        product.low += rest.high;
        product.high += product.low < rest.high;
        if ((product.high & 0x1FF) == 0x1FF && product.low == UINT64_MAX && rest.low + digits < digits)
            return false;
    }
    int top = (int)(product.high >> 63);
    uint64_t mantissa = product.high >> (top + 9);
    if (!product.low && !(product.high & 0x1FF) && (mantissa & 3) == 1)
        return false;
    int biased = floor_log2_of_power((int)exponent) + 1086 - zeros + top;
    if (biased < 1 || biased > 2045)
        return false;
    /* The mantissa's leading bit, or the carry out of it, adds itself to the exponent. */
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + ((mantissa + 1) >> 1);
    *value = sm_load_f64(&bits);
    return true;
}

/* Rounds (all the digits in `text`) * 10^exponent. With no decimal point, strtod ignores the locale. */
static double round_slowly(sm_span text, int64_t exponent)
{
    uint8_t spelling[DECIDING_DIGITS + 3 + SM_NUMBER_MAX];
    size_t size = 0;
    uint64_t leading = 0;
    bool inexact = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t digit = text.data[i];
        if (!is_digit(digit) || (!size && digit == '0'))
            continue;
        if (size < EXACT_DIGITS)
            leading = leading * 10 + (digit - (unsigned)'0');
        if (size < DECIDING_DIGITS) {
            spelling[size++] = digit;
        } else {
            inexact |= digit != '0';
            exponent++;
        }
    }
    if (!size)
        return 0;
    double below, above;
    int64_t scale = exponent + (int64_t)(size - SM_MIN(size, EXACT_DIGITS));
    if (round_by_table(leading, scale, &below) && round_by_table(leading + 1, scale, &above) &&
        below == above)
        return below;
    if (inexact) {
        spelling[size++] = '1';
        exponent--;
    }
    spelling[size++] = 'e';
    size += sm_print_int64(exponent, spelling + size);
    spelling[size] = 0;
    return strtod((const char *)spelling, NULL);
}

/* `at` is at the letter e, and stays there unless digits follow. */
static const uint8_t *take_exponent(const uint8_t *at, const uint8_t *end, int64_t *exponent)
{
    const uint8_t *next = at + 1;
    bool negative = next < end && *next == '-';
    next += negative || (next < end && *next == '+');
    if (next == end || !is_digit(*next))
        return at;
    int64_t magnitude = 0;
    for (; next < end && is_digit(*next); next++)
        magnitude = SM_MIN(magnitude * 10 + (*next - '0'), (int64_t)1 << 40);
    *exponent += negative ? -magnitude : magnitude;
    return next;
}

/* Whether the positive, normal `value` rounds to digits * 10^exponent. False also if 128 bits cannot tell. */
static inline bool rounds_to(double value, uint64_t digits, int64_t exponent)
{
    enum { MOST_FIVES = 27 }; /* That power of five is the last to fit in 64 bits. */
    if (exponent > 0 || exponent < -MOST_FIVES || digits > INT64_MAX)
        return false;
    /* The table has each of these powers exactly, shifted up to its top bit. */
    uint64_t bits = sm_load_u64(&value), mantissa = (bits << 11) | (uint64_t)1 << 63;
    sm_u128 product = multiply(mantissa, sm_powers_of_ten[-exponent - SM_LOWEST_POWER].high);
    int shift = 1084 - (int)(bits >> 52) - floor_log2_of_power((int)-exponent);
    return shift >= 0 && shift < 64 && ((product.high >> shift) + 1) >> 1 == digits;
}

/* Copies the digits before any exponent, less the zeros at either end. Gives 0 if there are too many. */
static size_t copy_significant(sm_span text, uint8_t into[DECIDING_DIGITS])
{
    size_t size = 0, kept = 0;
    for (size_t i = 0; i < text.size && (text.data[i] | 0x20) != 'e'; i++) {
        uint8_t digit = text.data[i];
        if (!is_digit(digit) || (digit == '0' && (!size || size == DECIDING_DIGITS)))
            continue;
        if (size == DECIDING_DIGITS)
            return 0;
        into[size++] = digit;
        kept = digit == '0' ? kept : size;
    }
    return kept;
}

static bool has_digits(sm_span printed, sm_span digits)
{
    uint8_t own[DECIDING_DIGITS];
    return sm_span_equal((sm_span){ own, copy_significant(printed, own) }, digits);
}

/* At a power of two, the shortest digits may not be the nearest ones, so both are tried. */
static bool prints_as(double value, sm_span mantissa)
{
    uint8_t digits[DECIDING_DIGITS], printed[DECIDING_DIGITS + SM_NUMBER_MAX];
    sm_span wanted = { digits, copy_significant(mantissa, digits) };
    if (!wanted.size)
        return value == 0;
    if ((wanted.size <= DBL_DIG && value >= DBL_MIN) ||
        has_digits((sm_span){ printed, sm_print_double(value, printed) }, wanted))
        return true;
    snprintf((char *)printed, sizeof printed, "%.*e", (int)wanted.size - 1, value);
    return has_digits(sm_span_of((const char *)printed), wanted);
}

static inline __attribute__((always_inline)) size_t parse_double(sm_span text, char point, bool keeps_digits,
                                                                 double *value)
{
    static const double exact_powers[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                           1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };
    if (!text.size)
        return 0;
    const uint8_t *end = text.data + text.size;
    bool negative = *text.data == '-';
    const uint8_t *start = text.data + (negative || *text.data == '+');
    uint64_t digits = 0;
    const uint8_t *at = take_digits(start, end, &digits);
    int64_t count = at - start, exponent = 0;
    if (at < end && *at == (uint8_t)point) {
        const uint8_t *fraction = at + 1;
        at = take_many_digits(fraction, end, &digits);
        exponent = fraction - at;
        count -= exponent;
    }
    if (!count)
        return 0;
    sm_span mantissa = { start, (size_t)(at - start) };
    if (at < end && (*at | 0x20) == 'e')
        at = take_exponent(at, end, &exponent);

    double result;
    if (FLT_EVAL_METHOD == 0 && count <= EXACT_DIGITS && digits <= (uint64_t)1 << 53 && exponent <= 0 &&
        exponent > -(int64_t)SM_COUNT(exact_powers)) {
        result = (double)(int64_t)digits / exact_powers[-exponent];
    } else if (count > EXACT_DIGITS || !round_by_table(digits, exponent, &result)) {
        result = round_slowly(mantissa, exponent);
        if (isinf(result))
            return 0;
    }
    if (keeps_digits && (count > DBL_DIG || result < DBL_MIN) &&
        (count > EXACT_DIGITS || !rounds_to(result, digits, exponent)) && !prints_as(result, mantissa))
        return 0;
    *value = negative ? -result : result;
    return (size_t)(at - text.data);
}

size_t sm_parse_double(sm_span text, char point, double *value)
{
    return parse_double(text, point, false, value);
}

size_t sm_parse_lossless(sm_span text, char point, double *value)
{
    return parse_double(text, point, true, value);
}

/* ---- Printing ---- */

/* Writes the digits so that they end at `end`, and returns where they start. */
static inline uint8_t *put_digits(uint64_t number, uint8_t *end)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; number >= 100; number /= 100)
        memcpy(end -= 2, pairs + number % 100 * 2, 2);
    memcpy(end - 2, pairs + number * 2, 2);
    return end - 1 - (number >= 10);
}

size_t sm_print_int64(int64_t value, uint8_t *into)
{
    uint8_t room[48] = { 0 }, *end = room + 24;
    uint8_t *start = put_digits(value < 0 ? 0 - (uint64_t)value : (uint64_t)value, end);
    if (value < 0)
        *--start = '-';
    memcpy(into, start, 24);
    return (size_t)(end - start);
}

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* The top 64 bits of the product, made odd if any were dropped. */
static inline uint64_t scale_to_odd(sm_u128 power, uint64_t factor)
{
    sm_u128 product = multiply(power.high, factor);
    uint64_t low = product.low + multiply(power.low, factor).high;
    return (product.high + (low < product.low)) | (low > 1);
}

/* The shortest decimal that rounds to mantissa * 2^exponent. The gap below a power of two is `narrow`. */
static inline decimal shortest(uint64_t mantissa, int exponent, bool narrow)
{
    int scale = (exponent * 1262611 - (narrow ? 524031 : 0)) >> 22;
    int shift = exponent + floor_log2_of_power(-scale) + 1;
    sm_u128 power = sm_powers_of_ten[-scale - SM_LOWEST_POWER];
    power.low += scale > 0 || scale < -55; /* Rounded up where the table is not exact. */
    uint64_t odd = mantissa & 1;
    uint64_t lower = scale_to_odd(power, (4 * mantissa - 2 + narrow) << shift) + odd;
    uint64_t middle = scale_to_odd(power, 4 * mantissa << shift);
    uint64_t upper = scale_to_odd(power, (4 * mantissa + 2) << shift) - odd;

    uint64_t digits = middle / 4, fewer = digits / 10;
    bool down = lower <= 40 * fewer, up = 40 * fewer + 40 <= upper;
    if (fewer && down != up)
        return (decimal){ fewer + up, scale + 1 };
    down = lower <= 4 * digits;
    up = 4 * digits + 4 <= upper;
    if (down == up)
        up = middle > 4 * digits + 2 || (middle == 4 * digits + 2 && (digits & 1));
    return (decimal){ digits + up, scale };
}

static inline void drop_zeros(decimal *number, uint64_t power, int count)
{
    if (number->digits % power == 0)
        *number = (decimal){ number->digits / power, number->exponent + count };
}

/* Large values take an exponent, lest padding with zeros pass them off as exact integers. */
static size_t spell(decimal number, uint8_t *into)
{
    drop_zeros(&number, 100000000, 8);
    drop_zeros(&number, 100000000, 8);
    drop_zeros(&number, 10000, 4);
    drop_zeros(&number, 100, 2);
    drop_zeros(&number, 10, 1);
    uint8_t room[64], text[64];
    memset(room, '0', sizeof room);
    const uint8_t *digits = put_digits(number.digits, room + 24);
    int count = (int)(room + 24 - digits), whole = count + number.exponent;
    bool plain = whole > -6 && whole <= 16;
    int before = plain ? whole : 1;
    if (before <= 0) {
        digits -= 1 - before;
        count += 1 - before;
        before = 1;
    }
    memcpy(text, digits, 16);
    text[before] = '.';
    memcpy(text + before + 1, digits + before, 24);
    size_t size = (size_t)(count > before ? count + 1 : before);
    if (!plain) {
        text[size++] = 'e';
        size += sm_print_int64(whole - 1, text + size);
    }
    memcpy(into, text, 25);
    return size;
}

/* Prints an IEEE number from its parts. `highest` is the biased exponent of infinity. */
static inline size_t print_binary(bool negative, int biased, uint64_t fraction, int fraction_bits,
                                  int highest, uint8_t *into)
{
    if (biased == highest) {
        const char *infinity = negative ? "-Infinity" : "Infinity";
        sm_span word = sm_span_of(fraction ? "NaN" : infinity);
        memcpy(into, word.data, word.size);
        return word.size;
    }
    *into = '-';
    into += negative;
    if (!biased && !fraction) {
        *into = '0';
        return (size_t)negative + 1;
    }
    uint64_t mantissa = fraction | (uint64_t)(biased != 0) << fraction_bits;
    int exponent = SM_MAX(biased, 1) - highest / 2 - fraction_bits;
    return negative + spell(shortest(mantissa, exponent, !fraction && biased > 1), into);
}

size_t sm_print_double(double value, uint8_t *into)
{
    uint64_t bits = sm_load_u64(&value);
    return print_binary(bits >> 63, (int)(bits >> 52 & 0x7FF), bits << 12 >> 12, 52, 0x7FF, into);
}

size_t sm_print_float(float value, uint8_t *into)
{
    uint32_t bits = sm_load_u32(&value);
    return print_binary(bits >> 31, (int)(bits >> 23 & 0xFF), bits << 9 >> 9, 23, 0xFF, into);
}
