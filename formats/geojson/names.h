/* A hash table from borrowed names to numbers. */
#ifndef SM_GEOJSON_NAMES_H
#define SM_GEOJSON_NAMES_H

#include <xxhash.h>

#include "base/buffer.h"

typedef struct {
    sm_span name; /* NULL in a free slot. */
    size_t number;
} sm_geojson_name;

typedef struct {
    sm_buffer slots;
    size_t mask;
} sm_geojson_names;

/* Empties the table, and makes room for `count` names. False when out of memory. */
static inline bool sm_geojson_names_reset(sm_geojson_names *names, size_t count)
{
    size_t slots = 4;
    while (slots < 2 * count)
        slots *= 2;
    uint8_t *data = sm_buffer_reserve(&names->slots, slots * sizeof(sm_geojson_name));
    if (data)
        memset(data, 0, slots * sizeof(sm_geojson_name));
    names->mask = slots - 1;
    return data != NULL;
}

/* The slot that holds `name`, or else the free one in which to put it. */
static inline sm_geojson_name *sm_geojson_names_slot(const sm_geojson_names *names, sm_span name)
{
    sm_geojson_name *slots = (void *)names->slots.data;
    size_t at = (size_t)XXH3_64bits(name.data, name.size) & names->mask;
    while (slots[at].name.data && !sm_span_equal(slots[at].name, name))
        at = (at + 1) & names->mask;
    return &slots[at];
}

#endif
