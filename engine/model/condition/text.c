/* Text that a condition compares with a date or a time. */
#include "model/condition/scalar.h"

#include "model/text/given.h"

/* Nanoseconds reach only from 1677 to 2262. */
static sm_scalar parse_moment(sm_type type, bool has_zone, unsigned order, sm_span text)
{
    uint8_t value[sizeof(int64_t)];
    for (uint8_t scale = 6; scale <= 9; scale += 3) {
        sm_field field = { .type = type, .scale = scale, .is_utc = has_zone };
        if (sm_moment_parse(&field, order, text, value))
            return sm_scalar_load(&field, sm_domain_of(type), (sm_span){ value, sizeof value });
    }
    return (sm_scalar){ .kind = SM_SCALAR_NULL };
}

sm_scalar sm_scalar_moment(sm_span text, sm_domain domain, unsigned order, bool *has_zone)
{
    text = sm_span_trim(text);
    *has_zone = false;
    if (!text.size)
        return (sm_scalar){ .kind = SM_SCALAR_NULL };
    if (domain == SM_DOMAIN_CLOCK)
        return parse_moment(SM_TYPE_TIME, false, order, text);
    sm_scalar value = parse_moment(SM_TYPE_TIMESTAMP, false, order, text);
    if (value.kind != SM_SCALAR_NULL)
        return value;
    *has_zone = true;
    return parse_moment(SM_TYPE_TIMESTAMP, true, order, text);
}

sm_scalar sm_scalar_period(sm_span text)
{
    uint8_t start[] = "0000-01-01";
    if (text.size != 4 && text.size != 7)
        return (sm_scalar){ .kind = SM_SCALAR_NULL };
    memcpy(start, text.data, text.size);
    return parse_moment(SM_TYPE_DATE, false, 0, (sm_span){ start, sizeof start - 1 });
}
