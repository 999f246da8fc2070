/* WKT 2, straight from PROJJSON: the two say the same things in nearly the same order. */
#include "base/json.h"
#include "base/number.h"
#include "model/crs/definition.h"

#define MAX_DEPTH 4 /* A bound CRS in a compound one has a projected one, which has a base. */

static void put_text(sm_buffer *wkt, sm_span value)
{
    sm_buffer plain = sm_buffer_on(wkt->budget);
    if (!sm_json_unquote(value, &plain))
        sm_buffer_text(&plain, "unknown");
    sm_buffer_byte(wkt, '"');
    for (size_t i = 0; i < plain.size; i++) {
        if (plain.data[i] == '"')
            sm_buffer_byte(wkt, '"');
        sm_buffer_byte(wkt, SM_MAX(plain.data[i], (uint8_t)' '));
    }
    sm_buffer_byte(wkt, '"');
    wkt->failed |= plain.failed;
    sm_buffer_free(&plain);
}

static void put_number(sm_buffer *wkt, const char *before, sm_span value)
{
    double number;
    sm_buffer_text(wkt, before);
    if (sm_json_number(value, &number))
        sm_buffer_append(wkt, value.data, value.size);
    else
        sm_buffer_byte(wkt, '0');
}

/* An unquoted word, such as a direction. */
static void put_word(sm_buffer *wkt, const char *before, sm_span value)
{
    sm_buffer_text(wkt, before);
    for (size_t i = 0; i < value.size; i++)
        if ((value.data[i] | 0x20) >= 'a' && (value.data[i] | 0x20) <= 'z')
            sm_buffer_byte(wkt, value.data[i]);
}

static void open_node(sm_buffer *wkt, const char *keyword, sm_span object)
{
    sm_buffer_format(wkt, "%s[", keyword);
    put_text(wkt, sm_json_get(object, "name"));
}

static void close_node(sm_buffer *wkt, sm_span object)
{
    sm_span id = sm_json_get(object, "id"), code = sm_json_get(id, "code");
    if (code.size) {
        sm_buffer_text(wkt, ",ID[");
        put_text(wkt, sm_json_get(id, "authority"));
        sm_buffer_byte(wkt, ',');
        if (code.data[0] == '"')
            put_text(wkt, code);
        else
            put_number(wkt, "", code);
        sm_buffer_byte(wkt, ']');
    }
    sm_buffer_byte(wkt, ']');
}

static const char *unit_keyword(sm_span type)
{
    if (sm_json_is(type, "LinearUnit"))
        return ",LENGTHUNIT";
    if (sm_json_is(type, "AngularUnit"))
        return ",ANGLEUNIT";
    if (sm_json_is(type, "ScaleUnit"))
        return ",SCALEUNIT";
    return sm_json_is(type, "TimeUnit") ? ",TIMEUNIT" : ",UNIT";
}

static void put_unit(sm_buffer *wkt, sm_span unit)
{
    sm_span type = sm_json_get(unit, "type");
    if (sm_json_is(unit, "degree")) {
        sm_buffer_text(wkt, ",ANGLEUNIT[\"degree\",0.0174532925199433]");
    } else if (sm_json_is(unit, "metre")) {
        sm_buffer_text(wkt, ",LENGTHUNIT[\"metre\",1]");
    } else if (sm_json_is(unit, "unity")) {
        sm_buffer_text(wkt, ",SCALEUNIT[\"unity\",1]");
    } else if (type.size) {
        open_node(wkt, unit_keyword(type), unit);
        put_number(wkt, ",", sm_json_get(unit, "conversion_factor"));
        sm_buffer_byte(wkt, ']');
    }
}

/* A quantity is a bare number in a usual unit, or an object with a unit of its own. */
static sm_span value_of(sm_span quantity)
{
    return sm_json_get(quantity, "value").size ? sm_json_get(quantity, "value") : quantity;
}

static void put_unit_of(sm_buffer *wkt, sm_span quantity, const char *usual)
{
    put_unit(wkt, sm_json_get(quantity, "unit").size ? sm_json_get(quantity, "unit") : sm_span_of(usual));
}

static void put_ellipsoid(sm_buffer *wkt, sm_span ellipsoid)
{
    sm_span size =
        sm_json_get(ellipsoid, sm_json_get(ellipsoid, "radius").size ? "radius" : "semi_major_axis");
    double major, minor;
    open_node(wkt, ",ELLIPSOID", ellipsoid);
    put_number(wkt, ",", value_of(size));
    if (sm_json_number(value_of(sm_json_get(ellipsoid, "semi_minor_axis")), &minor) &&
        sm_json_number(value_of(size), &major) && major > minor) {
        sm_buffer_byte(wkt, ',');
        sm_buffer_double(wkt, major / (major - minor));
    } else {
        put_number(wkt, ",", sm_json_get(ellipsoid, "inverse_flattening"));
    }
    put_unit_of(wkt, size, "\"metre\"");
    sm_buffer_byte(wkt, ']');
}

static void put_datum(sm_buffer *wkt, sm_span crs)
{
    bool is_ensemble = !sm_json_get(crs, "datum").size;
    sm_span datum = sm_json_get(crs, is_ensemble ? "datum_ensemble" : "datum"),
            rest = sm_json_get(datum, "members"), one;
    sm_span ellipsoid = sm_json_get(datum, "ellipsoid"), meridian = sm_json_get(datum, "prime_meridian");
    if (sm_json_get(datum, "frame_reference_epoch").size) {
        put_number(wkt, ",DYNAMIC[FRAMEEPOCH[", sm_json_get(datum, "frame_reference_epoch"));
        sm_buffer_text(wkt, "]]");
    }
    if (is_ensemble)
        open_node(wkt, ",ENSEMBLE", datum);
    else if (ellipsoid.size)
        open_node(wkt, ",DATUM", datum);
    else
        open_node(wkt, sm_json_is(sm_json_get(crs, "type"), "EngineeringCRS") ? ",EDATUM" : ",VDATUM", datum);
    while (sm_json_next(&rest, NULL, &one)) {
        open_node(wkt, ",MEMBER", one);
        close_node(wkt, one);
    }
    if (ellipsoid.size)
        put_ellipsoid(wkt, ellipsoid);
    if (is_ensemble) {
        put_number(wkt, ",ENSEMBLEACCURACY[", sm_crs_unquoted(sm_json_get(datum, "accuracy")));
        sm_buffer_byte(wkt, ']');
    }
    close_node(wkt, datum);
    if (meridian.size) {
        open_node(wkt, ",PRIMEM", meridian);
        put_number(wkt, ",", value_of(sm_json_get(meridian, "longitude")));
        put_unit_of(wkt, sm_json_get(meridian, "longitude"), "\"degree\"");
        sm_buffer_byte(wkt, ']');
    }
}

static void put_axes(sm_buffer *wkt, sm_span system)
{
    sm_span axis;
    size_t count = 0;
    for (sm_span rest = sm_json_get(system, "axis"); sm_json_next(&rest, NULL, &axis);)
        count++;
    put_word(wkt, ",CS[", sm_json_get(system, "subtype"));
    sm_buffer_format(wkt, ",%zu]", count);
    for (sm_span rest = sm_json_get(system, "axis"); sm_json_next(&rest, NULL, &axis);) {
        sm_span meridian = sm_json_get(sm_json_get(axis, "meridian"), "longitude");
        open_node(wkt, ",AXIS", axis);
        wkt->size -= !wkt->failed; /* The abbreviation goes inside the name's quotes. */
        put_word(wkt, " (", sm_json_get(axis, "abbreviation"));
        put_word(wkt, ")\",", sm_json_get(axis, "direction"));
        if (meridian.size) {
            put_number(wkt, ",MERIDIAN[", value_of(meridian));
            put_unit_of(wkt, meridian, "\"degree\"");
            sm_buffer_byte(wkt, ']');
        }
        put_unit(wkt, sm_json_get(axis, "unit"));
        sm_buffer_byte(wkt, ']');
    }
}

static void put_conversion(sm_buffer *wkt, sm_span conversion)
{
    sm_span method = sm_json_get(conversion, "method"), parameter;
    open_node(wkt, ",CONVERSION", conversion);
    open_node(wkt, ",METHOD", method);
    close_node(wkt, method);
    for (sm_span rest = sm_json_get(conversion, "parameters"); sm_json_next(&rest, NULL, &parameter);) {
        open_node(wkt, ",PARAMETER", parameter);
        put_number(wkt, ",", sm_json_get(parameter, "value"));
        put_unit(wkt, sm_json_get(parameter, "unit"));
        close_node(wkt, parameter);
    }
    sm_buffer_byte(wkt, ']');
}

/* An abridged transformation has no units: they are metres, arc-seconds, and the scale itself. */
static void put_abridged_parameter(sm_buffer *wkt, sm_span object)
{
    enum { SCALE_DIFFERENCE = 8611 };
    sm_crs_parameter parameter;
    if (sm_crs_read_json_parameter(object, &parameter)) {
        double unit = parameter.unit.size / (parameter.quantity == SM_CRS_ANGLE ? SM_CRS_DEGREE / 3600 : 1);
        double value = parameter.value * (sm_crs_same_unit(unit, 1) ? 1 : unit);
        open_node(wkt, ",PARAMETER", object);
        sm_buffer_byte(wkt, ',');
        sm_buffer_double(wkt, parameter.code == SCALE_DIFFERENCE ? 1 + value : value);
    } else {
        open_node(wkt, ",PARAMETERFILE", object);
        sm_buffer_byte(wkt, ',');
        put_text(wkt, sm_json_get(object, "value"));
    }
    close_node(wkt, object);
}

static bool put_crs(sm_buffer *wkt, sm_span crs, unsigned depth);

static bool put_bound_crs(sm_buffer *wkt, sm_span crs, unsigned depth)
{
    sm_span shift = sm_json_get(crs, "transformation"), method = sm_json_get(shift, "method"), parameter;
    sm_buffer_text(wkt, "BOUNDCRS[SOURCECRS[");
    if (!put_crs(wkt, sm_json_get(crs, "source_crs"), depth + 1))
        return false;
    sm_buffer_text(wkt, "],TARGETCRS[");
    if (!put_crs(wkt, sm_json_get(crs, "target_crs"), depth + 1))
        return false;
    open_node(wkt, "],ABRIDGEDTRANSFORMATION", shift);
    open_node(wkt, ",METHOD", method);
    close_node(wkt, method);
    for (sm_span rest = sm_json_get(shift, "parameters"); sm_json_next(&rest, NULL, &parameter);)
        put_abridged_parameter(wkt, parameter);
    sm_buffer_text(wkt, "]]");
    return true;
}

static bool put_crs(sm_buffer *wkt, sm_span crs, unsigned depth)
{
    static const char *const keywords[][2] = {
        { "GeographicCRS", "GEOGCRS" }, { "GeodeticCRS", "GEODCRS" },     { "ProjectedCRS", "PROJCRS" },
        { "VerticalCRS", "VERTCRS" },   { "CompoundCRS", "COMPOUNDCRS" }, { "EngineeringCRS", "ENGCRS" }
    };
    if (sm_json_get(crs, "source_crs").size)
        return depth <= MAX_DEPTH && put_bound_crs(wkt, crs, depth);
    size_t kind = 0;
    while (kind < SM_COUNT(keywords) && !sm_json_is(sm_json_get(crs, "type"), keywords[kind][0]))
        kind++;
    if (kind == SM_COUNT(keywords) || depth > MAX_DEPTH)
        return false;
    open_node(wkt, keywords[kind][1], crs);
    sm_span base = sm_json_get(crs, "base_crs"), components = sm_json_get(crs, "components");
    if (base.size) {
        open_node(wkt, ",BASEGEOGCRS", base);
        put_datum(wkt, base);
        sm_span axes = sm_json_get(sm_json_get(base, "coordinate_system"), "axis"), first;
        if (sm_json_next(&axes, NULL, &first))
            put_unit(wkt, sm_json_get(first, "unit"));
        close_node(wkt, base);
        put_conversion(wkt, sm_json_get(crs, "conversion"));
    } else if (!components.size) {
        put_datum(wkt, crs);
    }
    if (!components.size)
        put_axes(wkt, sm_json_get(crs, "coordinate_system"));
    for (sm_span component; sm_json_next(&components, NULL, &component);) {
        sm_buffer_byte(wkt, ',');
        if (!put_crs(wkt, component, depth + 1))
            return false;
    }
    close_node(wkt, crs);
    return true;
}

bool sm_crs_write_wkt2(sm_span projjson, sm_buffer *wkt)
{
    return put_crs(wkt, projjson, 0);
}
