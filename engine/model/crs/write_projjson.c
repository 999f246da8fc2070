#include "base/json.h"
#include "base/number.h"
#include "model/crs/definition.h"
#include "model/crs/table.h"

/* Appends `before` as it is, and then a value. */
static void put_text(sm_buffer *json, const char *before, sm_span text)
{
    sm_buffer_text(json, before);
    sm_json_append_string(json, text.size ? text : sm_span_of("unknown"));
}

static void put_number(sm_buffer *json, const char *before, double number)
{
    sm_buffer_text(json, before);
    sm_buffer_double(json, number);
}

static void put_epsg_id(sm_buffer *json, int code)
{
    if (code)
        sm_buffer_format(json, ",\"id\":{\"authority\":\"EPSG\",\"code\":%d}", code);
}

static void put_unit(sm_buffer *json, sm_crs_quantity quantity, sm_crs_unit unit)
{
    static const char *const plain[] = { "unity", "degree", "metre" };
    static const char *const types[] = { "ScaleUnit", "AngularUnit", "LinearUnit" };
    if (sm_crs_same_unit(unit.size, quantity == SM_CRS_ANGLE ? SM_CRS_DEGREE : 1)) {
        sm_buffer_format(json, ",\"unit\":\"%s\"", plain[quantity]);
        return;
    }
    if (sm_crs_same_unit(unit.size, 1200.0 / 3937))
        unit.name = sm_span_of("US survey foot");
    sm_buffer_format(json, ",\"unit\":{\"type\":\"%s\"", types[quantity]);
    put_text(json, ",\"name\":", unit.name);
    put_number(json, ",\"conversion_factor\":", unit.size);
    sm_buffer_byte(json, '}');
}

static void put_axis(sm_buffer *json, const char *name, const char *abbreviation, const char *direction,
                     sm_crs_quantity quantity, sm_crs_unit unit)
{
    sm_buffer_format(json, "{\"name\":\"%s\",\"abbreviation\":\"%s\",\"direction\":\"%s\"", name,
                     abbreviation, direction);
    put_unit(json, quantity, unit);
    sm_buffer_byte(json, '}');
}

static void put_grid_axis(sm_buffer *json, char direction, sm_crs_unit unit)
{
    static const char *const words[][3] = { { "Easting", "E", "east" },
                                            { "Northing", "N", "north" },
                                            { "Westing", "W", "west" },
                                            { "Southing", "S", "south" } };
    size_t i = 0;
    while (i < SM_COUNT(words) - 1 && words[i][2][0] != direction)
        i++;
    put_axis(json, words[i][0], words[i][1], words[i][2], SM_CRS_LENGTH, unit);
}

static void put_datum(sm_buffer *json, const sm_crs_datum *datum)
{
    put_text(json, ",\"datum\":{\"type\":\"GeodeticReferenceFrame\",\"name\":", datum->name);
    put_text(json, ",\"ellipsoid\":{\"name\":", datum->ellipsoid);
    if (datum->inverse_flattening == 0) {
        put_number(json, ",\"radius\":", datum->semi_major);
    } else {
        put_number(json, ",\"semi_major_axis\":", datum->semi_major);
        put_number(json, ",\"inverse_flattening\":", datum->inverse_flattening);
    }
    if (datum->meridian_degrees != 0 ||
        (datum->meridian.size && !sm_crs_name_is(datum->meridian, "greenwich"))) {
        put_text(json, "},\"prime_meridian\":{\"name\":", datum->meridian);
        put_number(json, ",\"longitude\":", datum->meridian_degrees);
    }
    sm_buffer_text(json, "}}");
}

static void put_geographic(sm_buffer *json, const sm_crs_component *component)
{
    put_text(json, "{\"type\":\"GeographicCRS\",\"name\":", component->base_name);
    put_datum(json, &component->datum);
    sm_buffer_text(json, ",\"coordinate_system\":{\"subtype\":\"ellipsoidal\",\"axis\":[");
    bool west = component->kind == SM_CRS_GEOGRAPHIC && memchr(component->axes, 'w', 2);
    put_axis(json, "Longitude", "lon", west ? "west" : "east", SM_CRS_ANGLE, component->angle);
    sm_buffer_byte(json, ',');
    put_axis(json, "Latitude", "lat", "north", SM_CRS_ANGLE, component->angle);
    if (component->kind == SM_CRS_GEOGRAPHIC && component->length.size > 0) {
        sm_buffer_byte(json, ',');
        put_axis(json, "Ellipsoidal height", "h", "up", SM_CRS_LENGTH, component->length);
    }
    sm_buffer_text(json, "]}}");
}

static void put_method(sm_buffer *json, sm_span name, int code, const sm_crs_parameter *parameters,
                       size_t count)
{
    put_text(json, ",\"method\":{\"name\":", name);
    put_epsg_id(json, code);
    sm_buffer_text(json, "},\"parameters\":[");
    for (size_t i = 0; i < count; i++) {
        put_text(json, i ? ",{\"name\":" : "{\"name\":", parameters[i].name);
        put_number(json, ",\"value\":", parameters[i].value);
        put_unit(json, parameters[i].quantity, parameters[i].unit);
        put_epsg_id(json, parameters[i].code);
        sm_buffer_byte(json, '}');
    }
    sm_buffer_byte(json, ']');
}

static void put_projected(sm_buffer *json, const sm_crs_component *component, sm_span base)
{
    const char *axes = sm_crs_axes_are_usual(component->axes) ? "en" : component->axes;
    put_text(json, "{\"type\":\"ProjectedCRS\",\"name\":", component->name);
    sm_buffer_text(json, ",\"base_crs\":");
    if (base.size)
        sm_buffer_append(json, base.data, base.size);
    else
        put_geographic(json, component);
    put_text(json, ",\"conversion\":{\"name\":", component->name);
    put_method(json, component->method, component->method_code, component->parameters,
               component->parameter_count);
    sm_buffer_text(json, "},\"coordinate_system\":{\"subtype\":\"Cartesian\",\"axis\":[");
    put_grid_axis(json, axes[0], component->length);
    sm_buffer_byte(json, ',');
    put_grid_axis(json, axes[1], component->length);
    sm_buffer_text(json, "]}}");
}

static void put_vertical(sm_buffer *json, const sm_crs_component *component)
{
    put_text(json, "{\"type\":\"VerticalCRS\",\"name\":", component->name);
    put_text(json, ",\"datum\":{\"type\":\"VerticalReferenceFrame\",\"name\":", component->datum.name);
    sm_buffer_text(json, "},\"coordinate_system\":{\"subtype\":\"vertical\",\"axis\":[");
    if (component->axes[0] == 'd')
        put_axis(json, "Depth", "D", "down", SM_CRS_LENGTH, component->length);
    else
        put_axis(json, "Gravity-related height", "H", "up", SM_CRS_LENGTH, component->length);
    sm_buffer_text(json, "]}}");
}

static void put_shift(sm_buffer *json, const double to_wgs84[7])
{
    enum { POSITION_VECTOR = 9606, FIRST_PARAMETER = 8605 };
    static const char *const names[] = { "X-axis translation", "Y-axis translation", "Z-axis translation",
                                         "X-axis rotation",    "Y-axis rotation",    "Z-axis rotation",
                                         "Scale difference" };
    const sm_crs_quantity quantities[] = { SM_CRS_LENGTH, SM_CRS_ANGLE, SM_CRS_SCALE };
    const sm_crs_unit units[] = { { sm_span_of("metre"), 1 },
                                  { sm_span_of("arc-second"), SM_CRS_DEGREE / 3600 },
                                  { sm_span_of("parts per million"), 1e-6 } };
    sm_crs_parameter parameters[SM_COUNT(names)];
    for (int i = 0; i < (int)SM_COUNT(names); i++)
        parameters[i] = (sm_crs_parameter){ .name = sm_span_of(names[i]),
                                            .code = FIRST_PARAMETER + i,
                                            .quantity = quantities[i / 3],
                                            .value = to_wgs84[i],
                                            .unit = units[i / 3] };
    sm_buffer_text(json, ",\"target_crs\":");
    sm_crs_table_projjson(sm_span_of("EPSG:4326"), json);
    sm_buffer_text(json, ",\"transformation\":{\"name\":\"Transformation to WGS 84\"");
    put_method(json, sm_span_of("Position Vector transformation (geog2D domain)"), POSITION_VECTOR,
               parameters, SM_COUNT(parameters));
    sm_buffer_byte(json, '}');
}

void sm_crs_write_projjson(const sm_crs_component *component, sm_span base, sm_buffer *json)
{
    if (component->datum.has_shift)
        sm_buffer_text(json, "{\"type\":\"BoundCRS\",\"source_crs\":");
    if (component->kind == SM_CRS_PROJECTED)
        put_projected(json, component, base);
    else if (component->kind == SM_CRS_GEOGRAPHIC)
        put_geographic(json, component);
    else
        put_vertical(json, component);
    if (component->datum.has_shift) {
        put_shift(json, component->datum.to_wgs84);
        sm_buffer_byte(json, '}');
    }
}
