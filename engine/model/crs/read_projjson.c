#include <math.h>

#include "base/json.h"
#include "model/crs/definition.h"

#define ARC_SECOND (SM_CRS_DEGREE / 3600)

static sm_span text_of(sm_span object, const char *key)
{
    return sm_crs_unquoted(sm_json_get(object, key));
}

static double number_of(sm_span value)
{
    double number;
    return sm_json_number(value, &number) ? number : 0;
}

sm_crs_id sm_crs_read_json_id(sm_span object)
{
    sm_span id = sm_json_get(object, "id"), ids = sm_json_get(object, "ids");
    if (!id.size && !sm_json_next(&ids, NULL, &id))
        return (sm_crs_id){ 0 };
    return (sm_crs_id){ text_of(id, "authority"), text_of(id, "code") };
}

static int epsg_code_of(sm_span object)
{
    sm_crs_id id = sm_crs_read_json_id(object);
    double code = sm_span_is(id.authority, "EPSG") ? number_of(id.code) : 0;
    return code > 0 && code < 1e6 ? (int)code : 0;
}

static sm_crs_unit unit_of(sm_span object)
{
    sm_span unit = sm_json_get(object, "unit");
    if (sm_json_is(unit, "degree"))
        return (sm_crs_unit){ sm_crs_unquoted(unit), SM_CRS_DEGREE };
    if (sm_json_is(unit, "metre") || sm_json_is(unit, "unity") || !unit.size)
        return (sm_crs_unit){ sm_crs_unquoted(unit), 1 };
    return (sm_crs_unit){ text_of(unit, "name"), number_of(sm_json_get(unit, "conversion_factor")) };
}

/* A bare number is in `plain_unit`, and so is the result. */
static double quantity_of(sm_span value, double plain_unit)
{
    sm_span inner = sm_json_get(value, "value");
    return inner.size ? number_of(inner) * unit_of(value).size / plain_unit : number_of(value);
}

bool sm_crs_read_json_parameter(sm_span object, sm_crs_parameter *parameter)
{
    sm_span unit = sm_json_get(object, "unit"), type = sm_json_get(unit, "type");
    *parameter = (sm_crs_parameter){ .name = text_of(object, "name"),
                                     .code = epsg_code_of(object),
                                     .quantity = SM_CRS_SCALE,
                                     .unit = unit_of(object) };
    if (sm_json_is(unit, "degree") || sm_json_is(type, "AngularUnit"))
        parameter->quantity = SM_CRS_ANGLE;
    else if (sm_json_is(unit, "metre") || sm_json_is(type, "LinearUnit"))
        parameter->quantity = SM_CRS_LENGTH;
    return sm_json_number(sm_json_get(object, "value"), &parameter->value) && parameter->unit.size > 0 &&
           isfinite(sm_crs_parameter_value(parameter));
}

void sm_crs_read_json_method(sm_span conversion, sm_crs_component *component)
{
    sm_span method = sm_json_get(conversion, "method");
    component->method = text_of(method, "name");
    component->method_code = epsg_code_of(method);
}

static sm_span datum_of(sm_span crs)
{
    sm_span datum = sm_json_get(crs, "datum");
    return datum.size ? datum : sm_json_get(crs, "datum_ensemble");
}

/* Notes the axes' directions, and gives the first one's unit. `third` has a size of 0 if there are two. */
static sm_crs_unit read_axes(sm_span crs, sm_crs_component *component, sm_crs_unit *third)
{
    sm_span rest = sm_json_get(sm_json_get(crs, "coordinate_system"), "axis"), axes[3] = { 0 }, axis;
    for (size_t i = 0; i < SM_COUNT(axes) && sm_json_next(&rest, NULL, &axis); i++)
        axes[i] = axis;
    sm_crs_set_axes(component, text_of(axes[0], "direction"), text_of(axes[1], "direction"));
    component->has_ellipsoidal_heights = axes[2].size > 0;
    *third = axes[2].size ? unit_of(axes[2]) : (sm_crs_unit){ 0 };
    return axes[0].size ? unit_of(axes[0]) : (sm_crs_unit){ 0 };
}

static bool read_geographic(sm_span crs, sm_crs_component *component)
{
    sm_span datum = datum_of(crs), ellipsoid = sm_json_get(datum, "ellipsoid");
    sm_span meridian = sm_json_get(datum, "prime_meridian"), radius = sm_json_get(ellipsoid, "radius");
    double major = quantity_of(radius.size ? radius : sm_json_get(ellipsoid, "semi_major_axis"), 1);
    double minor = quantity_of(sm_json_get(ellipsoid, "semi_minor_axis"), 1);
    component->base_name = text_of(crs, "name");
    component->datum = (sm_crs_datum){
        .name = text_of(datum, "name"),
        .ellipsoid = text_of(ellipsoid, "name"),
        .meridian = text_of(meridian, "name"),
        .semi_major = major,
        .inverse_flattening = minor > 0 && minor < major
                                  ? major / (major - minor)
                                  : number_of(sm_json_get(ellipsoid, "inverse_flattening")),
        .meridian_degrees = quantity_of(sm_json_get(meridian, "longitude"), SM_CRS_DEGREE),
    };
    component->angle = read_axes(crs, component, &component->length);
    return major > 0 && isfinite(major + component->datum.meridian_degrees) && component->angle.size > 0 &&
           sm_json_is(sm_json_get(sm_json_get(crs, "coordinate_system"), "subtype"), "ellipsoidal");
}

static bool read_projected(sm_span crs, sm_crs_component *component)
{
    sm_span conversion = sm_json_get(crs, "conversion"), rest = sm_json_get(conversion, "parameters"),
            parameter;
    sm_crs_unit height;
    if (!read_geographic(sm_json_get(crs, "base_crs"), component))
        return false;
    memset(component->axes, 0, sizeof component->axes);
    component->length = read_axes(crs, component, &height);
    component->conversion = text_of(conversion, "name");
    sm_crs_read_json_method(conversion, component);
    while (sm_json_next(&rest, NULL, &parameter)) {
        if (component->parameter_count == SM_CRS_MAX_PARAMETERS ||
            !sm_crs_read_json_parameter(parameter, &component->parameters[component->parameter_count++]))
            return false;
    }
    return component->method.size && component->length.size > 0;
}

/* Keeps a bound CRS's shift if it is one that WKT 1 can hold: a Helmert transformation to WGS 84. */
static void read_shift(sm_span bound, sm_crs_datum *datum)
{
    enum { FIRST_PARAMETER = 8605, TRANSLATIONS = 9603, POSITION_VECTOR = 9606, COORDINATE_FRAME = 9607 };
    sm_span shift = sm_json_get(bound, "transformation"), rest = sm_json_get(shift, "parameters"), item;
    int method = epsg_code_of(sm_json_get(shift, "method"));
    datum->has_shift = (method == TRANSLATIONS || method == POSITION_VECTOR || method == COORDINATE_FRAME) &&
                       epsg_code_of(sm_json_get(bound, "target_crs")) == 4326;
    for (sm_crs_parameter parameter; sm_json_next(&rest, NULL, &item);) {
        int position = sm_crs_read_json_parameter(item, &parameter) ? parameter.code - FIRST_PARAMETER : -1;
        double rotation = method == COORDINATE_FRAME ? -ARC_SECOND : ARC_SECOND;
        const double units[] = { 1, rotation, 1e-6 }; /* Of three shifts, three rotations and a scale. */
        if (position < 0 || position >= 7)
            continue;
        double scale = parameter.unit.size / units[position / 3];
        datum->to_wgs84[position] = parameter.value * (sm_crs_same_unit(scale, 1) ? 1 : scale);
    }
}

static bool read_component(sm_span text, sm_crs_component *component)
{
    sm_span source = sm_json_get(text, "source_crs"), crs = source.size ? source : text;
    sm_span type = sm_json_get(crs, "type");
    sm_crs_unit unused;
    component->name = text_of(crs, "name");
    component->id = sm_crs_read_json_id(crs);
    if (sm_json_is(type, "VerticalCRS")) {
        component->kind = SM_CRS_VERTICAL;
        component->datum.name = text_of(datum_of(crs), "name");
        component->length = read_axes(crs, component, &unused);
        return component->length.size > 0;
    }
    component->kind = sm_json_is(type, "ProjectedCRS") ? SM_CRS_PROJECTED : SM_CRS_GEOGRAPHIC;
    if (!(component->kind == SM_CRS_PROJECTED ? read_projected(crs, component)
                                              : read_geographic(crs, component)))
        return false;
    read_shift(text, &component->datum);
    return true;
}

bool sm_crs_read_projjson(sm_span text, sm_crs_definition *definition)
{
    sm_span rest = sm_json_get(text, "components"), first, second;
    *definition = (sm_crs_definition){ .name = text_of(text, "name"), .id = sm_crs_read_json_id(text) };
    if (!rest.size)
        return read_component(text, &definition->horizontal);
    return sm_json_next(&rest, NULL, &first) && read_component(first, &definition->horizontal) &&
           sm_json_next(&rest, NULL, &second) && read_component(second, &definition->vertical) &&
           definition->vertical.kind == SM_CRS_VERTICAL && !sm_json_next(&rest, NULL, &second);
}
