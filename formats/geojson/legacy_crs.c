#include "geojson/legacy_crs.h"

#include <stdio.h>

#include "base/json.h"

static bool is_separator(uint8_t byte)
{
    return byte == ':' || byte == '/' || byte == '#' || byte == '"' || byte == '\\' || byte == '.';
}

/* Finds the authority and the last word of "EPSG:3857", "urn:ogc:def:crs:EPSG::3857" and the like. */
static void split_name(sm_span name, const char **authority, sm_span *last)
{
    static const char *const AUTHORITIES[] = { "OGC", "EPSG", "ESRI" };
    for (size_t start = 0, at = 0; at < name.size; at++) {
        if (!is_separator(name.data[at]))
            continue;
        if (at > start)
            *last = (sm_span){ name.data + start, at - start };
        for (size_t i = 0; i < SM_COUNT(AUTHORITIES); i++)
            if (sm_span_is(*last, AUTHORITIES[i]))
                *authority = AUTHORITIES[i];
        start = at + 1;
    }
}

static bool is_wgs84(const char *authority, sm_span code)
{
    return sm_span_is(code, "CRS84") || sm_span_is(code, "CRS84h") ||
           (authority && strcmp(authority, "EPSG") == 0 &&
            (sm_span_is(code, "4326") || sm_span_is(code, "4979")));
}

static bool is_number(sm_span word)
{
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] < '0' || word.data[i] > '9')
            return false;
    return word.size > 0 && word.size < 10;
}

sm_status sm_geojson_crs_code(sm_span member, sm_geojson_code *code, sm_error *error)
{
    *code = (sm_geojson_code){ SM_GEOJSON_WGS84 };
    if (!member.size || sm_span_is(member, "null"))
        return SM_OK;

    const char *authority = NULL;
    sm_span properties, name = member, number = { 0 };
    if (sm_json_member(member, "properties", &properties) && !sm_json_member(properties, "name", &name) &&
        sm_json_member(properties, "code", &name) && sm_json_member(member, "type", &number) &&
        sm_json_is(number, "EPSG")) {
        authority = "EPSG";
        number = name;
    }
    if (name.data[0] == '"' && !memchr(name.data, ',', name.size) && !memchr(name.data, '+', name.size))
        split_name(name, &authority, &number); /* A comma or a plus would join two systems. */

    if (is_wgs84(authority, number))
        return SM_OK;
    if (!authority || !is_number(number))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "the \"crs\" member, %s, gives no EPSG or ESRI code: name the CRS with --crs",
                       SM_EXCERPT(name));
    snprintf(code->text, sizeof code->text, "%s:%.*s", authority, (int)number.size, number.data);
    return SM_OK;
}

sm_status sm_geojson_crs_check(sm_span member, const sm_geojson_code *expected, sm_error *error)
{
    sm_geojson_code code;
    SM_TRY(sm_geojson_crs_code(member, &code, error));
    if (strcmp(code.text, expected->text) == 0)
        return SM_OK;
    return sm_fail(
        error, SM_ERROR_DATA, NULL,
        "the \"crs\" here is %s, but the features before it were read as %s: if it holds for all of "
        "them, pass --crs %s",
        code.text, expected->text, code.text);
}
