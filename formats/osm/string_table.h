/* A block's table of strings. A usual one is indexed whole. Of a large one only every sixteenth string is,
 * and those in use are copied into a cache. */
#ifndef SM_OSM_STRING_TABLE_H
#define SM_OSM_STRING_TABLE_H

#include "base/buffer.h"
#include "io/shelf.h"

typedef struct {
    const uint8_t *data; /* With slack after it. */
    uint32_t size;
    uint32_t notes;     /* For the visitor, to work each thing out once. 0 at first. */
    uint64_t stored_at; /* For the writer of segments. 0 at first. */
} sm_osm_string;

static inline sm_span sm_osm_text(const sm_osm_string *string)
{
    return (sm_span){ string->data, string->size };
}

/* Keys and values are cached apart, so that a tag's value cannot evict its key. */
typedef enum { SM_OSM_KEY, SM_OSM_VALUE } sm_osm_side;

typedef struct sm_osm_string_cache sm_osm_string_cache;

/* Start it zeroed, but for the budget of `index`. */
typedef struct {
    sm_buffer index; /* Of sm_osm_string. It has `failed` if memory ran out for any of this. */
    size_t indexed;  /* The strings that can be looked up there by their number; 0 for a large table. */
    sm_osm_string_cache *cache;
} sm_osm_strings;

/* Takes a StringTable message, for which it may use about `memory`. `shelved` holds that, or is NULL. False
 * if it is damaged. */
bool sm_osm_strings_load(sm_osm_strings *strings, sm_span table, size_t memory, const sm_shelved *shelved);

sm_osm_string *sm_osm_strings_fetch(sm_osm_strings *strings, uint64_t number, sm_osm_side side);

/* NULL if there is no such string. It lasts until the next call for the same side. */
static inline sm_osm_string *sm_osm_string_at(sm_osm_strings *strings, uint64_t number, sm_osm_side side)
{
    if (number < strings->indexed)
        return (sm_osm_string *)(void *)strings->index.data + number;
    return sm_osm_strings_fetch(strings, number, side);
}

void sm_osm_strings_free(sm_osm_strings *strings);

#endif
