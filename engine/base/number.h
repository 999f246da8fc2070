/* Numbers to and from text, the same in every locale. */
#ifndef SM_BASE_NUMBER_H
#define SM_BASE_NUMBER_H

#include "base/buffer.h"

/* Each parser reads the longest prefix that is a number, and returns its length, or 0 if there is none. */

/* An optional sign and digits. Also 0 if the value does not fit. */
size_t sm_parse_int64(sm_span text, int64_t *value);

/* An optional sign, digits around an optional `point` ('.' or ','), and an optional exponent, correctly
 * rounded. Also 0 if the value is too large for a double. Words such as "nan" are the caller's business. */
size_t sm_parse_double(sm_span text, char point, double *value);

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

#endif
