/* Values of any type, in a form in which they can be compared. */
#ifndef SM_MODEL_CONDITION_SCALAR_H
#define SM_MODEL_CONDITION_SCALAR_H

#include "model/schema.h"

/* Values can be compared if their domain is the same. */
typedef enum {
    SM_DOMAIN_NONE,
    SM_DOMAIN_NUMBER,
    SM_DOMAIN_MOMENT,
    SM_DOMAIN_CLOCK,
    SM_DOMAIN_BYTES
} sm_domain;

typedef struct {
    enum { SM_SCALAR_NULL, SM_SCALAR_EXACT, SM_SCALAR_REAL, SM_SCALAR_BYTES } kind; /* NaN counts as null. */
    int32_t nanoseconds;
    union {
        int64_t whole; /* An integer, or seconds. */
        double real;
        sm_span bytes;
    };
} sm_scalar;

typedef enum { SM_LESS = 1, SM_EQUAL = 2, SM_GREATER = 4 } sm_order;

sm_domain sm_domain_of(sm_type type);

/* `value` is as sm_column_get gives it. Text is read as a number if `domain` asks for one. */
sm_scalar sm_scalar_load(const sm_field *field, sm_domain domain, sm_span value);

/* Null unless all of `text`, but for blanks around it, is a number. */
sm_scalar sm_scalar_number(sm_span text);

/* Text as a moment or a clock time, in any spelling that sm_moment_parse reads with that `order`; else null.
 */
sm_scalar sm_scalar_moment(sm_span text, sm_domain domain, unsigned order, bool *has_zone);

/* The start of a year or a month, such as 1990 or 1990-05; else null. */
sm_scalar sm_scalar_period(sm_span text);

/* For two values of one domain, neither of them null. */
sm_order sm_scalar_order(const sm_scalar *a, const sm_scalar *b);

/* Whether the value's plain text matches SQL's `pattern`. `escape` is 0 if there is none. */
bool sm_value_is_like(const sm_field *field, sm_span value, sm_span pattern, uint8_t escape,
                      bool ignore_case);

#endif
