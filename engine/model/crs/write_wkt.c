/* WKT 1, as GDAL writes it and as Esri does. */
#include <stdio.h>

#include "base/json.h"
#include "base/number.h"
#include "model/crs/definition.h"
#include "model/crs/node.h"
#include "model/crs/table.h"

/* Appends `before` and a quoted name. The name lies between its quotes in JSON text. */
static void put_name(sm_buffer *wkt, const char *before, sm_span name)
{
    sm_buffer plain = sm_buffer_on(wkt->budget);
    if (!name.size || name.data[-1] != '"' ||
        !sm_json_unquote((sm_span){ name.data - 1, name.size + 2 }, &plain))
        sm_buffer_text(&plain, "unknown");
    sm_buffer_format(wkt, "%s\"", before);
    for (size_t i = 0; i < plain.size; i++) {
        uint8_t byte = plain.data[i] < ' ' ? ' ' : plain.data[i];
        sm_buffer_byte(wkt, byte == '"' ? '\'' : byte); /* WKT 1 has no way to escape a quote. */
    }
    sm_buffer_byte(wkt, '"');
    wkt->failed |= plain.failed;
    sm_buffer_free(&plain);
}

static void put_number(sm_buffer *wkt, double number)
{
    sm_buffer_byte(wkt, ',');
    sm_buffer_double(wkt, number);
}

static void close_with_id(sm_buffer *wkt, sm_crs_id id)
{
    if (id.authority.size && id.code.size) {
        put_name(wkt, ",AUTHORITY[", id.authority);
        if (id.code.data[-1] == '"')
            put_name(wkt, ",", id.code);
        else
            sm_buffer_format(wkt, ",\"%s\"", SM_CRS_KEY(id.code));
        sm_buffer_byte(wkt, ']');
    }
    sm_buffer_byte(wkt, ']');
}

static void put_unit(sm_buffer *wkt, sm_crs_unit unit)
{
    put_name(wkt, ",UNIT[", unit.name);
    put_number(wkt, unit.size);
    sm_buffer_byte(wkt, ']');
}

static void put_axes(sm_buffer *wkt, const sm_crs_component *component)
{
    static const char directions[] = "ewnsud";
    static const char *const words[][3] = {
        { "Easting", "Longitude", "EAST" },     { "Westing", "Longitude", "WEST" },
        { "Northing", "Latitude", "NORTH" },    { "Southing", "Latitude", "SOUTH" },
        { "Gravity-related height", "", "UP" }, { "Depth", "", "DOWN" }
    };
    for (size_t i = 0; i < SM_COUNT(component->axes) && component->axes[i]; i++) {
        const char *const *word = words[strchr(directions, component->axes[i]) - directions];
        sm_buffer_format(wkt, ",AXIS[\"%s\",%s]", word[component->kind == SM_CRS_GEOGRAPHIC], word[2]);
    }
}

/* Leaves the node open. */
static void put_geographic(sm_buffer *wkt, const sm_crs_component *component)
{
    const sm_crs_datum *datum = &component->datum;
    put_name(wkt, "GEOGCS[", component->base_name);
    if (sm_crs_name_is(datum->name, "worldgeodeticsystem1984ensemble"))
        sm_buffer_text(wkt, ",DATUM[\"WGS_1984\"");
    else if (sm_crs_name_is(datum->name, "europeanterrestrialreferencesystem1989ensemble"))
        sm_buffer_text(wkt, ",DATUM[\"European_Terrestrial_Reference_System_1989\"");
    else
        put_name(wkt, ",DATUM[", datum->name);
    put_name(wkt, ",SPHEROID[", datum->ellipsoid);
    put_number(wkt, datum->semi_major);
    put_number(wkt, datum->inverse_flattening);
    for (size_t i = 0; datum->has_shift && i < SM_COUNT(datum->to_wgs84); i++) {
        sm_buffer_text(wkt, i ? "," : "],TOWGS84[");
        sm_buffer_double(wkt, datum->to_wgs84[i]);
    }
    if (datum->meridian_degrees == 0 && !datum->meridian.size)
        sm_buffer_text(wkt, "]],PRIMEM[\"Greenwich\"");
    else
        put_name(wkt, "]],PRIMEM[", datum->meridian);
    put_number(wkt, datum->meridian_degrees);
    sm_buffer_byte(wkt, ']');
    put_unit(wkt, component->angle);
}

/* WKT 1 gives every angle in the geographic CRS's unit, and every length in the grid's. */
static double value_in_crs_unit(const sm_crs_component *component, const sm_crs_parameter *parameter)
{
    double wanted = 1;
    if (parameter->quantity == SM_CRS_ANGLE)
        wanted = component->angle.size;
    else if (parameter->quantity == SM_CRS_LENGTH)
        wanted = component->length.size;
    return parameter->value *
           (sm_crs_same_unit(parameter->unit.size, wanted) ? 1 : parameter->unit.size / wanted);
}

/* A method that WKT 1 has no name for keeps PROJJSON's names, which GDAL reads too. */
static void put_projection(sm_buffer *wkt, const sm_crs_component *component)
{
    sm_buffer spelling = sm_buffer_on(wkt->budget);
    sm_span name, names = { NULL, 0 };
    sm_crs_table_find("wkt:", component->method, &spelling);
    bool respelled = sm_json_member(sm_buffer_span(&spelling), "name", &name) &&
                     sm_json_member(sm_buffer_span(&spelling), "parameters", &names);
    put_name(wkt, ",PROJECTION[", respelled ? sm_crs_unquoted(name) : component->method);
    sm_buffer_byte(wkt, ']');
    for (size_t i = 0; i < component->parameter_count; i++) {
        const sm_crs_parameter *parameter = &component->parameters[i];
        name = (sm_span){ NULL, 0 };
        for (sm_span rest = names, key, value; sm_json_next(&rest, &key, &value);) {
            if (sm_crs_names_agree(key, parameter->name))
                name = sm_crs_unquoted(value);
        }
        if (respelled && !name.size && parameter->value == 0)
            continue;
        put_name(wkt, ",PARAMETER[", name.size ? name : parameter->name);
        put_number(wkt, value_in_crs_unit(component, parameter));
        sm_buffer_byte(wkt, ']');
    }
    wkt->failed |= spelling.failed;
    sm_buffer_free(&spelling);
}

static void put_component(sm_buffer *wkt, const sm_crs_component *component)
{
    if (component->kind == SM_CRS_GEOGRAPHIC) {
        put_geographic(wkt, component);
    } else if (component->kind == SM_CRS_PROJECTED) {
        put_name(wkt, "PROJCS[", component->name);
        sm_buffer_byte(wkt, ',');
        put_geographic(wkt, component);
        sm_buffer_byte(wkt, ']');
        put_projection(wkt, component);
        put_unit(wkt, component->length);
    } else {
        put_name(wkt, "VERT_CS[", component->name);
        put_name(wkt, ",VERT_DATUM[", component->datum.name);
        sm_buffer_text(wkt, ",2005]");
        put_unit(wkt, component->length);
    }
    put_axes(wkt, component);
    close_with_id(wkt, component->id);
}

bool sm_crs_write_wkt(const sm_crs_definition *definition, sm_buffer *wkt)
{
    if (definition->horizontal.kind == SM_CRS_GEOGRAPHIC && definition->horizontal.length.size > 0)
        return false;
    if (definition->vertical.kind == SM_CRS_NONE) {
        put_component(wkt, &definition->horizontal);
        return true;
    }
    put_name(wkt, "COMPD_CS[", definition->name);
    sm_buffer_byte(wkt, ',');
    put_component(wkt, &definition->horizontal);
    sm_buffer_byte(wkt, ',');
    put_component(wkt, &definition->vertical);
    close_with_id(wkt, definition->id);
    return true;
}

/* ---- Esri's dialect ---- */

#define SPHERICAL " (Spherical)"

/* Where PROJ lacks Esri's names for a method's parameters, it writes EPSG's, which have blanks. Under Esri's
 * name for the method, readers take those for 0. */
static bool has_foreign_parameters(sm_span wkt)
{
    sm_crs_node crs;
    if (!sm_crs_node_next(&wkt, &crs))
        return false;
    sm_span name = sm_crs_node_at(sm_crs_node_child(crs, "PARAMETER"), 0).word;
    return name.size && memchr(name.data, ' ', name.size);
}

static bool put_by_code(sm_buffer *wkt, sm_span authority, sm_span code)
{
    char prefix[SM_CRS_KEY_SIZE + 8];
    size_t before = wkt->size;
    snprintf(prefix, sizeof prefix, "prj:%s", SM_CRS_KEY(authority));
    if (code.size)
        sm_crs_table_find(prefix, code, wkt);
    if (wkt->size > before && has_foreign_parameters((sm_span){ wkt->data + before, wkt->size - before }))
        wkt->size = before;
    return wkt->size > before;
}

static void put_esri_geographic(sm_buffer *wkt, sm_crs_component component)
{
    sm_buffer codes = sm_buffer_on(wkt->budget);
    sm_span code;
    sm_crs_table_find("datum:", component.datum.name, &codes);
    sm_span rest = sm_buffer_span(&codes);
    if (!sm_crs_same_unit(component.angle.size, SM_CRS_DEGREE) || component.datum.meridian_degrees != 0 ||
        !sm_json_next(&rest, NULL, &code) || !put_by_code(wkt, sm_span_of(""), code)) {
        component.datum.has_shift = false;
        put_geographic(wkt, &component);
        sm_buffer_byte(wkt, ']');
    }
    wkt->failed |= codes.failed;
    sm_buffer_free(&codes);
}

static bool put_esri_projection(sm_buffer *wkt, const sm_crs_component *component)
{
    sm_buffer spelling = sm_buffer_on(wkt->budget);
    sm_span name, parameters = { NULL, 0 }, source;
    sm_span method = component->method;
    const uint8_t *suffix = sm_memmem(method.data, method.size, SPHERICAL, strlen(SPHERICAL));
    if (suffix &&
        component->datum.inverse_flattening == 0) /* On a sphere, it is the same as the general method. */
        method.size = (size_t)(suffix - method.data);
    sm_crs_table_find("esri:", method, &spelling);
    bool is_known = sm_json_member(sm_buffer_span(&spelling), "name", &name) &&
                    sm_json_member(sm_buffer_span(&spelling), "parameters", &parameters);
    if (is_known)
        sm_buffer_format(wkt, ",PROJECTION[%.*s]", (int)name.size, (const char *)name.data);
    while (sm_json_next(&parameters, &name, &source)) {
        double value = 0;
        sm_parse_double(source, '.', &value);
        for (size_t i = 0; i < component->parameter_count; i++)
            if (sm_crs_names_agree(source, component->parameters[i].name))
                value = value_in_crs_unit(component, &component->parameters[i]);
        put_name(wkt, ",PARAMETER[", sm_crs_unquoted(name));
        put_number(wkt, value);
        sm_buffer_byte(wkt, ']');
    }
    wkt->failed |= spelling.failed;
    sm_buffer_free(&spelling);
    return is_known;
}

static bool put_esri_component(sm_buffer *wkt, const sm_crs_component *component)
{
    if (put_by_code(wkt, component->id.authority, component->id.code))
        return true;
    if (component->kind != SM_CRS_PROJECTED) {
        if (component->kind == SM_CRS_GEOGRAPHIC)
            put_esri_geographic(wkt, *component);
        return component->kind == SM_CRS_GEOGRAPHIC;
    }
    put_name(wkt, "PROJCS[", component->name);
    sm_buffer_byte(wkt, ',');
    put_esri_geographic(wkt, *component);
    if (!put_esri_projection(wkt, component))
        return false;
    if (component->length.size == 1)
        sm_buffer_text(wkt, ",UNIT[\"Meter\",1.0]");
    else
        put_unit(wkt, component->length);
    sm_buffer_byte(wkt, ']');
    return true;
}

bool sm_crs_write_esri(const sm_crs_definition *definition, sm_buffer *wkt)
{
    if (put_by_code(wkt, definition->id.authority, definition->id.code))
        return true;
    if (definition->horizontal.datum.has_shift || !put_esri_component(wkt, &definition->horizontal))
        return false;
    if (definition->vertical.kind == SM_CRS_NONE)
        return true;
    sm_buffer_byte(wkt, ',');
    return put_esri_component(wkt, &definition->vertical);
}
