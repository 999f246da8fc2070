#include "model/text/geojson_parser.h"

#include <stdarg.h>
#include <stdio.h>

bool sm_geojson_fault(sm_geojson_parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->fault, sizeof parser->fault, format, arguments);
    va_end(arguments);
    return false;
}

static sm_span upcoming(const sm_geojson_parser *parser)
{
    size_t size = 0, limit = SM_MIN((size_t)(parser->end - parser->at), 24);
    while (size < limit && (size == 0 || (parser->at[size] != '\n' && parser->at[size] != '\r')))
        size++;
    return (sm_span){ parser->at, size };
}

bool sm_geojson_expected(sm_geojson_parser *parser, const char *what)
{
    if (parser->at == parser->end)
        return sm_geojson_fault(parser, "the feature is cut short: expected %s", what);
    return sm_geojson_fault(parser, "expected %s but found '%s'", what, SM_EXCERPT(upcoming(parser)));
}

bool sm_geojson_value(sm_geojson_parser *parser, sm_span *value)
{
    sm_geojson_peek(parser);
    const uint8_t *start = parser->at;
    switch (sm_json_skip(&parser->at, parser->end)) {
    case SM_JSON_SOUND:
        *value = (sm_span){ start, (size_t)(parser->at - start) };
        return true;
    case SM_JSON_NOT_UTF8:
        return sm_geojson_fault(parser,
                                "the text '%s' is not UTF-8, as GeoJSON must be: recode it with iconv",
                                SM_EXCERPT(upcoming(parser)));
    case SM_JSON_TOO_DEEP:
        return sm_geojson_fault(parser, "a value is nested more than %d deep, which is the limit",
                                SM_JSON_MAX_DEPTH);
    default:
        return sm_geojson_expected(parser, "valid JSON");
    }
}

bool sm_geojson_unusual_string(sm_geojson_parser *parser, sm_span *key)
{
    sm_span quoted;
    if (sm_geojson_peek(parser) != '"')
        return sm_geojson_expected(parser, "a name in double quotes");
    if (!sm_geojson_value(parser, &quoted))
        return false;
    *key = (sm_span){ quoted.data + 1, quoted.size - 2 };
    if (!memchr(key->data, '\\', key->size))
        return true;

    /* The first such key makes room for all that can follow, so that none of them moves. */
    sm_buffer *keys = &parser->keys;
    uint8_t *start = sm_buffer_reserve(keys, keys->size ? 0 : (size_t)(parser->end - key->data));
    if (!start)
        return sm_geojson_fault(parser, "out of memory");
    sm_json_unescape(*key, keys);
    *key = (sm_span){ start, (size_t)(keys->data + keys->size - start) };
    return true;
}
