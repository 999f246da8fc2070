/* A cursor over the text of one record. Each step returns false on a fault, which it has described. */
#ifndef SM_MODEL_TEXT_GEOJSON_PARSER_H
#define SM_MODEL_TEXT_GEOJSON_PARSER_H

#include "base/json.h"

typedef struct {
    const uint8_t *at, *end;
    sm_buffer keys; /* Those of this feature that had escapes. */
    char fault[256];
} sm_geojson_parser;

bool sm_geojson_fault(sm_geojson_parser *parser, const char *format, ...) SM_PRINTF(2);
bool sm_geojson_expected(sm_geojson_parser *parser, const char *what);

/* Checks any JSON value and moves past it. */
bool sm_geojson_value(sm_geojson_parser *parser, sm_span *value);

/* The slow half of sm_geojson_string. */
bool sm_geojson_unusual_string(sm_geojson_parser *parser, sm_span *key);

/* Moves past blanks, and returns the next byte, or 0 at the end. */
static inline uint8_t sm_geojson_peek(sm_geojson_parser *parser)
{
    for (; parser->at < parser->end; parser->at++)
        if (!sm_json_is_blank(*parser->at))
            return *parser->at;
    return 0;
}

static inline bool sm_geojson_accept(sm_geojson_parser *parser, uint8_t mark)
{
    if (sm_geojson_peek(parser) != mark)
        return false;
    parser->at++;
    return true;
}

static inline bool sm_geojson_accept_word(sm_geojson_parser *parser, const char *word)
{
    size_t size = strlen(word);
    if (sm_geojson_peek(parser) != (uint8_t)word[0] || (size_t)(parser->end - parser->at) < size ||
        memcmp(parser->at, word, size) != 0)
        return false;
    parser->at += size;
    return true;
}

/* Takes a string that is all ASCII and has no escapes, as most are. On false, nothing is taken. */
static inline bool sm_geojson_accept_plain(sm_geojson_parser *parser, sm_span *inside)
{
    if (sm_geojson_peek(parser) != '"')
        return false;
    const uint8_t *start = parser->at + 1, *stop = sm_json_skip_plain(start, parser->end);
    if (stop == parser->end || *stop != '"')
        return false;
    *inside = (sm_span){ start, (size_t)(stop - start) };
    parser->at = stop + 1;
    return true;
}

/* Reads a string, giving what it means. */
static inline bool sm_geojson_string(sm_geojson_parser *parser, sm_span *text)
{
    return sm_geojson_accept_plain(parser, text) || sm_geojson_unusual_string(parser, text);
}

/* Reads a member's name and its colon. */
static inline bool sm_geojson_key(sm_geojson_parser *parser, sm_span *key)
{
    return sm_geojson_string(parser, key) &&
           (sm_geojson_accept(parser, ':') || sm_geojson_expected(parser, "a colon"));
}

static inline bool sm_geojson_close(sm_geojson_parser *parser, uint8_t closer)
{
    return sm_geojson_accept(parser, closer) ||
           sm_geojson_expected(parser, closer == '}' ? "a comma or }" : "a comma or ]");
}

static inline bool sm_geojson_is(sm_span key, const char *name)
{
    return key.size == strlen(name) && memcmp(key.data, name, strlen(name)) == 0;
}

#endif
