#include "geojson/feature.h"

#include <math.h>

#include "base/number.h"

static void classify_number(sm_geojson_property *property)
{
    sm_span text = property->text;
    size_t digits = sm_parse_int64(text, &property->integer);
    if (digits == text.size) {
        property->type = SM_TYPE_INT64;
        return;
    }
    /* An integer past 64 bits stays text, as does any number whose digits a double would lose. */
    bool is_real = digits || memchr(text.data, '.', text.size) || memchr(text.data, 'e', text.size) ||
                   memchr(text.data, 'E', text.size);
    if (is_real && sm_parse_lossless(text, '.', &property->real) == text.size)
        property->type = SM_TYPE_DOUBLE;
}

/* JSON has no such numbers, but Python and GDAL write them. */
static bool accept_non_finite(sm_geojson_parser *parser, sm_geojson_property *property)
{
    const uint8_t *start = parser->at;
    if (sm_geojson_accept_word(parser, "NaN"))
        property->real = NAN;
    else if (sm_geojson_accept_word(parser, "Infinity") || sm_geojson_accept_word(parser, "-Infinity"))
        property->real = *start == '-' ? -INFINITY : INFINITY;
    else
        return false;
    property->text = (sm_span){ start, (size_t)(parser->at - start) };
    property->type = SM_TYPE_DOUBLE;
    return true;
}

static bool read_value(sm_geojson_parser *parser, sm_geojson_property *property)
{
    sm_span *text = &property->text;
    property->type = SM_TYPE_TEXT;
    property->form = SM_FORM_STRING;
    if (sm_geojson_accept_plain(parser, text))
        return true;
    property->form = SM_FORM_BARE;
    if (accept_non_finite(parser, property))
        return true;
    if (!sm_geojson_value(parser, text))
        return false;
    switch (text->data[0]) {
    case '"':
        *text = (sm_span){ text->data + 1, text->size - 2 };
        property->form = SM_FORM_ESCAPED;
        break;
    case '{':
    case '[':
        property->form = SM_FORM_NESTED;
        break;
    case 'n':
        property->type = SM_TYPE_UNKNOWN;
        break;
    case 't':
    case 'f':
        property->type = SM_TYPE_BOOL;
        property->integer = text->data[0] == 't';
        break;
    default:
        classify_number(property);
    }
    return true;
}

/* Takes null, {} or [], which is how PHP and Lua write an empty object. */
static bool accept_nothing(sm_geojson_parser *parser)
{
    const uint8_t *start = parser->at;
    uint8_t opener = sm_geojson_peek(parser);
    if (opener != '{' && opener != '[')
        return sm_geojson_accept_word(parser, "null");
    parser->at++;
    if (sm_geojson_accept(parser, opener == '{' ? '}' : ']'))
        return true;
    parser->at = start;
    return false;
}

static bool read_properties(sm_geojson_feature *feature)
{
    sm_geojson_parser *parser = &feature->parser;
    if (accept_nothing(parser))
        return true;
    if (!sm_geojson_accept(parser, '{'))
        return sm_geojson_expected(parser, "an object of properties");
    do {
        sm_geojson_property *property = (void *)sm_buffer_reserve(&feature->properties, sizeof *property);
        if (!property)
            return sm_geojson_fault(parser, "out of memory");
        if (!sm_geojson_key(parser, &property->key) || !read_value(parser, property))
            return false;
        feature->properties.size += sizeof *property;
    } while (sm_geojson_accept(parser, ','));
    return sm_geojson_close(parser, '}');
}

static bool fail_type(sm_geojson_parser *parser, sm_span type)
{
    if (sm_span_is(type, "FeatureCollection"))
        return sm_geojson_fault(parser, "a FeatureCollection has no array of \"features\", or stands among "
                                        "single features: convert it as a file of its own");
    if (sm_span_is(type, "Topology"))
        return sm_geojson_fault(parser, "this is TopoJSON: turn it into GeoJSON first");
    return sm_geojson_fault(parser, "expected a Feature but found the type '%s'", SM_EXCERPT(type));
}

typedef struct {
    bool type, geometry, properties;
    bool bare_geometry; /* The object is itself a geometry. */
} members_seen;

static bool read_member(sm_geojson_feature *feature, sm_buffer *wkb, members_seen *seen)
{
    sm_geojson_parser *parser = &feature->parser;
    sm_span key, value;
    if (!sm_geojson_key(parser, &key))
        return false;
    if (sm_geojson_is(key, "type")) {
        if (!sm_geojson_string(parser, &value))
            return false;
        seen->type = sm_geojson_is(value, "Feature") || sm_span_is(value, "Feature");
        seen->bare_geometry = !seen->type && sm_geojson_kind(value);
        return seen->type || seen->bare_geometry || fail_type(parser, value);
    }
    if (sm_geojson_is(key, "properties")) {
        seen->properties = true;
        return read_properties(feature);
    }
    if (sm_geojson_is(key, "geometry")) {
        if (seen->geometry)
            return sm_geojson_fault(parser, "the feature has two geometries");
        seen->geometry = true;
        return accept_nothing(parser) || sm_geojson_read_geometry(parser, wkb, &feature->notes);
    }
    if (sm_geojson_is(key, "id"))
        return read_value(parser, &feature->id);
    if (sm_geojson_is(key, "crs"))
        return sm_geojson_value(parser, &feature->notes.crs);
    if (!sm_geojson_is(key, "bbox"))
        feature->foreign = key;
    return sm_geojson_value(parser, &value);
}

bool sm_geojson_read_feature(sm_geojson_feature *feature, sm_buffer *wkb)
{
    sm_geojson_parser *parser = &feature->parser;
    const uint8_t *start = parser->at;
    members_seen seen = { 0 };
    feature->properties.size = parser->keys.size = feature->foreign.size = 0;
    feature->id.type = SM_TYPE_UNKNOWN;
    feature->notes = (sm_geometry_notes){ 0 };
    if (!sm_geojson_accept(parser, '{'))
        return sm_geojson_expected(parser, "a GeoJSON feature, starting with {,");
    do {
        if (!read_member(feature, wkb, &seen))
            return false;
    } while (sm_geojson_accept(parser, ','));
    if (!sm_geojson_close(parser, '}'))
        return false;
    if (seen.bare_geometry && !seen.geometry) {
        if (feature->properties.size)
            return sm_geojson_fault(parser, "a geometry has \"properties\": wrap it in a Feature");
        parser->at = start;
        parser->keys.size = feature->foreign.size = 0;
        return sm_geojson_read_geometry(parser, wkb, &feature->notes);
    }
    /* With no "type", any other member may well be data that would be left out. */
    return seen.type || ((seen.geometry || seen.properties) && !feature->foreign.size) ||
           sm_geojson_fault(parser, "the object is not a GeoJSON feature: it lacks \"type\": \"Feature\"");
}

sm_status sm_geojson_feature_status(const sm_geojson_feature *feature, sm_error *error)
{
    SM_TRY(sm_buffer_status(&feature->parser.keys, error));
    return sm_buffer_status(&feature->properties, error);
}

void sm_geojson_feature_free(sm_geojson_feature *feature)
{
    sm_buffer_free(&feature->parser.keys);
    sm_buffer_free(&feature->properties);
}
