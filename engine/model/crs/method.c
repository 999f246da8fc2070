/* Applies the table's rules for a projection. A rule is a PROJJSON conversion in which each parameter holds
 * its default and lists, in "from", the names that may supply it. The rule fits if the parameters in "needs"
 * are given, those in "when" have the stated values, and no other would be lost. */
#include <math.h>

#include "base/json.h"
#include "model/crs/definition.h"
#include "model/crs/table.h"

_Static_assert(SM_CRS_MAX_PARAMETERS <= 32, "the parameters that a rule has used are bits of a uint32_t");

static bool near(double a, double b)
{
    return fabs(a - b) < 1e-9;
}

/* The value at which a parameter does nothing. */
static double neutral_value(sm_span name)
{
    return sm_crs_name_is(name, "scalefactor") ? 1 : 0;
}

static const sm_crs_parameter *given(const sm_crs_component *component, sm_span name)
{
    for (size_t i = 0; i < component->parameter_count; i++) {
        if (sm_crs_names_agree(component->parameters[i].name, name))
            return &component->parameters[i];
    }
    return NULL;
}

static bool lists(sm_span names, sm_span name)
{
    for (sm_span item; sm_json_next(&names, NULL, &item);) {
        if (sm_crs_names_agree(item, name))
            return true;
    }
    return false;
}

static bool meets_conditions(sm_span rule, const sm_crs_component *component, uint32_t *used)
{
    sm_span rest, name, value;
    for (bool any = sm_json_member(rule, "needs", &rest); any && sm_json_next(&rest, NULL, &name);) {
        if (!given(component, name))
            return false;
    }
    for (bool any = sm_json_member(rule, "when", &rest); any && sm_json_next(&rest, &name, &value);) {
        const sm_crs_parameter *parameter = given(component, name);
        double wanted;
        if (!sm_json_number(value, &wanted) ||
            !near(parameter ? parameter->value : neutral_value(name), wanted))
            return false;
        if (parameter)
            *used |= 1U << (parameter - component->parameters);
    }
    return true;
}

/* Some methods fix the directions of the axes, so the text must not state others. */
static bool apply_axes(sm_span rule, const sm_crs_component *component, sm_crs_component *result)
{
    sm_span axes, first, second, unused;
    if (!sm_json_member(rule, "axes", &axes) || !sm_json_next(&axes, NULL, &first) ||
        !sm_json_next(&axes, NULL, &second))
        return true;
    if (component->axes[0] && !sm_crs_axes_are_usual(component->axes))
        return first.data[1] != 'e' || second.data[1] != 'n';
    if (!component->axes[0] || sm_json_member(rule, "when", &unused))
        sm_crs_set_axes(result, sm_crs_unquoted(first), sm_crs_unquoted(second));
    return true;
}

/* Fills in one of the rule's parameters. False if the text gives it two different values. */
static bool apply_parameter(sm_span entry, const sm_crs_component *component, sm_crs_parameter *result,
                            uint32_t *used)
{
    sm_span names;
    bool found = false;
    if (!sm_crs_read_json_parameter(entry, result) || !sm_json_member(entry, "from", &names))
        return false;
    if (result->quantity == SM_CRS_LENGTH)
        result->unit = component->length;
    for (size_t i = 0; i < component->parameter_count; i++) {
        const sm_crs_parameter *source = &component->parameters[i];
        if (!lists(names, source->name) && !(source->code && source->code == result->code))
            continue;
        if (found && !near(result->value, source->value))
            return false;
        found = true;
        *used |= 1U << i;
        result->value = source->value;
        if (source->unit.size > 0)
            result->unit = source->unit;
        else if (result->quantity == SM_CRS_ANGLE)
            result->unit = component->angle;
    }
    return true;
}

static bool apply(sm_span rule, const sm_crs_component *component, sm_crs_component *result)
{
    sm_span rest, entry;
    uint32_t used = 0;
    *result = *component;
    result->parameter_count = 0;
    if (!meets_conditions(rule, component, &used) || !apply_axes(rule, component, result) ||
        !sm_json_member(rule, "parameters", &rest))
        return false;
    sm_crs_read_json_method(rule, result);
    while (result->parameter_count < SM_CRS_MAX_PARAMETERS && sm_json_next(&rest, NULL, &entry)) {
        if (!apply_parameter(entry, component, &result->parameters[result->parameter_count++], &used))
            return false;
    }
    for (size_t i = 0; i < component->parameter_count; i++) {
        const sm_crs_parameter *parameter = &component->parameters[i];
        /* A second parallel on the equator still makes another cone. */
        if (!(used >> i & 1) && (!near(parameter->value, neutral_value(parameter->name)) ||
                                 sm_crs_name_is(parameter->name, "standardparallel2")))
            return false;
    }
    return true;
}

bool sm_crs_translate_method(sm_crs_component *component, sm_buffer *rules)
{
    sm_crs_component result;
    sm_crs_table_find("method:", component->method, rules);
    for (sm_span rest = sm_buffer_span(rules), rule; sm_json_next(&rest, NULL, &rule);) {
        if (apply(rule, component, &result)) {
            *component = result;
            return true;
        }
    }
    return false;
}
