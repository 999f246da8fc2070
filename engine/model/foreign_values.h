/* Values that Arrow and Parquet store alike, and that a batch holds as another type. */
#ifndef SM_MODEL_FOREIGN_VALUES_H
#define SM_MODEL_FOREIGN_VALUES_H

#include <math.h>

#include "base/span.h"

#define SM_UUID_BYTES 16
#define SM_UUID_TEXT_BYTES 36

static inline float sm_float_from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = ldexpf((float)(exponent ? fraction + 1024 : fraction), SM_MAX(exponent, 1) - 25);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static inline void sm_uuid_format(const uint8_t uuid[SM_UUID_BYTES], uint8_t text[SM_UUID_TEXT_BYTES])
{
    static const uint8_t digits[] = "0123456789abcdef";
    for (size_t i = 0; i < SM_UUID_BYTES; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *text++ = '-';
        *text++ = digits[uuid[i] >> 4];
        *text++ = digits[uuid[i] & 15];
    }
}

#endif
