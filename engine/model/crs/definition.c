#include "model/crs/definition.h"

#include <math.h>

/* EPSG's codes. */
enum {
    EQUIDISTANT_CYLINDRICAL = 1028,
    MERCATOR_A = 9804,
    MERCATOR_B = 9805,
    SCALE_AT_ORIGIN = 8805,
    FIRST_PARALLEL = 8823,
    SECOND_PARALLEL = 8824
};

static char direction_of(sm_span name)
{
    static const char *const directions[] = { "east", "west", "north", "south", "up", "down" };
    for (size_t i = 0; i < SM_COUNT(directions); i++) {
        if (sm_span_is(name, directions[i]))
            return directions[i][0];
    }
    return 0;
}

void sm_crs_set_axes(sm_crs_component *component, sm_span first, sm_span second)
{
    char a = direction_of(first), b = direction_of(second);
    bool crossed = a && b && (a == 'e' || a == 'w') != (b == 'e' || b == 'w');
    if (crossed || component->kind == SM_CRS_VERTICAL) {
        component->axes[0] = a;
        component->axes[1] = b;
    }
}

bool sm_crs_axes_are_usual(const char axes[2])
{
    return !memchr(axes, 'w', 2) && !memchr(axes, 's', 2) && !memchr(axes, 'd', 2);
}

double sm_crs_semi_minor(const sm_crs_datum *datum)
{
    return datum->semi_major * (datum->inverse_flattening > 0 ? 1 - 1 / datum->inverse_flattening : 1);
}

double sm_crs_parameter_value(const sm_crs_parameter *parameter)
{
    double size = parameter->unit.size / (parameter->quantity == SM_CRS_ANGLE ? SM_CRS_DEGREE : 1);
    return sm_crs_same_unit(size, 1) ? parameter->value : parameter->value * size;
}

bool sm_crs_same_unit(double a, double b)
{
    return fabs(a - b) <= 2e-9 * fabs(a);
}

static bool same_value(sm_crs_quantity quantity, double a, double b)
{
    if (quantity == SM_CRS_ANGLE)
        return fabs(remainder(a - b, 360)) < 5e-8;
    return fabs(a - b) < (quantity == SM_CRS_LENGTH ? 5e-3 : 2e-9);
}

bool sm_crs_same_figure(const sm_crs_datum *a, const sm_crs_datum *b)
{
    return same_value(SM_CRS_LENGTH, a->semi_major, b->semi_major) &&
           same_value(SM_CRS_LENGTH, sm_crs_semi_minor(a), sm_crs_semi_minor(b)) &&
           same_value(SM_CRS_ANGLE, a->meridian_degrees, b->meridian_degrees);
}

/* Writers differ on whether to call a datum "D_X", "X" or "X ensemble". */
static bool same_datum_name(sm_span a, sm_span b)
{
    char keys[2][SM_CRS_KEY_SIZE];
    for (size_t i = 0; i < 2; i++) {
        sm_span name = i ? b : a, prefix;
        if (name.size > 2 && memcmp(name.data, "D_", 2) == 0)
            sm_span_take(&name, 2, 1, &prefix);
        sm_crs_name_key(name, keys[i]);
        char *suffix = strstr(keys[i], "ensemble");
        if (suffix)
            *suffix = 0;
    }
    return strcmp(keys[0], keys[1]) == 0 && sm_crs_name_ends_in_plus(a) == sm_crs_name_ends_in_plus(b);
}

bool sm_crs_same_datum(const sm_crs_datum *a, const sm_crs_datum *b)
{
    return same_datum_name(a->name, b->name) && sm_crs_same_figure(a, b);
}

static sm_crs_parameter *parameter_by_code(sm_crs_component *component, int code)
{
    for (size_t i = 0; i < component->parameter_count; i++) {
        if (component->parameters[i].code == code)
            return &component->parameters[i];
    }
    return NULL;
}

/* Picks one of the ways in which the same projection can be stated. */
static void normalise(sm_crs_component *component)
{
    /* Methods that only differ on an ellipsoid. PROJ computes every equidistant cylindrical one alike. */
    static const int twins[][2] = { { 1027, 9820 },
                                    { 9834, 9835 },
                                    { 9841, MERCATOR_A },
                                    { 1029, EQUIDISTANT_CYLINDRICAL },
                                    { 9823, EQUIDISTANT_CYLINDRICAL },
                                    { 9842, EQUIDISTANT_CYLINDRICAL } };
    for (size_t i = 0; i < SM_COUNT(twins); i++) {
        if (component->method_code == twins[i][0] &&
            (component->datum.inverse_flattening == 0 || twins[i][1] == EQUIDISTANT_CYLINDRICAL))
            component->method_code = twins[i][1];
    }
    sm_crs_parameter *first = parameter_by_code(component, FIRST_PARALLEL);
    sm_crs_parameter *second = parameter_by_code(component, SECOND_PARALLEL);
    if (first && second && sm_crs_parameter_value(first) > sm_crs_parameter_value(second)) {
        first->code = SECOND_PARALLEL;
        second->code = FIRST_PARALLEL;
    }
    if (component->method_code == MERCATOR_B && first) {
        double latitude = sm_crs_parameter_value(first) * SM_CRS_DEGREE;
        double squeeze = sm_crs_semi_minor(&component->datum) / component->datum.semi_major;
        double scale = cos(latitude) / sqrt(1 - (1 - squeeze * squeeze) * sin(latitude) * sin(latitude));
        *first = (sm_crs_parameter){ .code = SCALE_AT_ORIGIN, .value = scale, .unit.size = 1 };
        component->method_code = MERCATOR_A;
    }
}

/* Whether `b` has each of `a`'s parameters. One that is 0 may be missing. */
static bool has_parameters_of(const sm_crs_component *a, const sm_crs_component *b)
{
    for (size_t i = 0; i < a->parameter_count; i++) {
        const sm_crs_parameter *wanted = &a->parameters[i];
        double value = 0;
        for (size_t j = 0; j < b->parameter_count; j++) {
            const sm_crs_parameter *other = &b->parameters[j];
            if (wanted->code && other->code ? wanted->code == other->code
                                            : sm_crs_names_agree(wanted->name, other->name))
                value = sm_crs_parameter_value(other);
        }
        if (!same_value(wanted->quantity, sm_crs_parameter_value(wanted), value))
            return false;
    }
    return true;
}

bool sm_crs_same_projection(sm_crs_component a, sm_crs_component b)
{
    normalise(&a);
    normalise(&b);
    bool same_method = a.method_code && b.method_code ? a.method_code == b.method_code
                                                      : sm_crs_names_agree(a.method, b.method);
    return same_method && has_parameters_of(&a, &b) && has_parameters_of(&b, &a);
}

bool sm_crs_same_component(const sm_crs_component *a, const sm_crs_component *b)
{
    bool same_axes = memcmp(a->axes, b->axes, 2) == 0 ||
                     (sm_crs_axes_are_usual(a->axes) && sm_crs_axes_are_usual(b->axes));
    if (a->kind != b->kind || !same_axes || !sm_crs_same_unit(a->length.size, b->length.size) ||
        !sm_crs_same_datum(&a->datum, &b->datum))
        return false;
    if (a->kind == SM_CRS_GEOGRAPHIC)
        return sm_crs_same_unit(a->angle.size, b->angle.size);
    return a->kind != SM_CRS_PROJECTED || sm_crs_same_projection(*a, *b);
}
