/* The one rule by which the type of a column widens. */
#include "model/schema.h"

/* Before the point. More than a decimal can have, for a type that is no exact number. */
static int whole_digits(const sm_field *field)
{
    if (field->type == SM_TYPE_DECIMAL)
        return field->precision - field->scale;
    if (field->type == SM_TYPE_INT32)
        return 10;
    return field->type == SM_TYPE_INT64 ? 19 : SM_MAX_DECIMAL_DIGITS + 1;
}

static sm_field wider_of(const sm_field *low, const sm_field *high)
{
    sm_field wider = { .type = high->type,
                       .scale = SM_MAX(low->scale, high->scale),
                       .is_utc = high->is_utc,
                       .is_duration = high->is_duration };
    int digits = SM_MAX(whole_digits(low), whole_digits(high)) + wider.scale;
    if (low->type == SM_TYPE_UNKNOWN || (low->type == SM_TYPE_DATE && high->type == SM_TYPE_TIMESTAMP))
        return *high;
    if (low->is_duration != high->is_duration) /* A bare number has no unit. */
        return (sm_field){ .type = SM_TYPE_TEXT };
    if (high->type == SM_TYPE_DECIMAL) {
        wider.precision = (uint8_t)digits;
        return digits <= SM_MAX_DECIMAL_DIGITS ? wider : (sm_field){ .type = SM_TYPE_TEXT };
    }
    if (low->type == high->type) /* An instant and a reading of a local clock share no type. */
        return low->is_utc == high->is_utc ? wider : (sm_field){ .type = SM_TYPE_TEXT };
    return (sm_field){ .type = sm_type_join(low->type, high->type) };
}

static sm_status widen_members(sm_schema *ours, const sm_schema *theirs, sm_error *error)
{
    for (size_t i = 0; i < ours->count; i++) {
        const sm_field *other = sm_schema_find(theirs, sm_span_of(ours->fields[i].name));
        ours->fields[i].is_required &= other && other->is_required;
        if (other && other->type != SM_TYPE_UNKNOWN && other->role != ours->fields[i].role)
            ours->fields[i].role = SM_ROLE_PLAIN;
        if (other)
            SM_TRY(sm_field_widen(ours->budget, &ours->fields[i], other, error));
    }
    for (size_t i = 0; i < theirs->count; i++) {
        if (sm_schema_find(ours, sm_span_of(theirs->fields[i].name)))
            continue;
        SM_TRY(sm_schema_append(ours, &theirs->fields[i], error));
        sm_schema_last(ours)->is_required = false;
    }
    return SM_OK;
}

/* Instants that are shown in different zones are left in UTC. */
static sm_status join_zones(sm_budget *budget, sm_field *field, const sm_field *other, sm_error *error)
{
    if (!other->is_utc || (field->zone && other->zone && strcmp(field->zone, other->zone) == 0))
        return SM_OK;
    return sm_field_set_zone(budget, field, sm_span_of(other->zone && !field->is_utc ? other->zone : ""),
                             error);
}

sm_status sm_field_widen(sm_budget *budget, sm_field *field, const sm_field *other, sm_error *error)
{
    field->needs_nanoseconds |= other->needs_nanoseconds;
    SM_TRY(join_zones(budget, field, other, error));
    if (field->type == other->type && (field->members || other->members)) {
        SM_TRY(sm_field_own_members(budget, field, error));
        return widen_members(field->own_members, sm_field_members(other), error);
    }
    sm_field wider = field->type < other->type ? wider_of(field, other) : wider_of(other, field);
    sm_field_copy_type(&wider, field);
    return field->members ? sm_field_own_members(budget, field, error) : SM_OK;
}
