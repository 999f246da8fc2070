/* The objects in one unpacked block. */
#ifndef SM_OSM_BLOCK_H
#define SM_OSM_BLOCK_H

#include "base/protobuf.h"
#include "osm/string_table.h"

typedef enum { SM_OSM_NODE, SM_OSM_WAY, SM_OSM_RELATION } sm_osm_kind;

#define SM_OSM_NOWHERE INT64_MAX

/* In nanodegrees. `x` is SM_OSM_NOWHERE for a location that is missing or off the globe. */
typedef struct {
    int64_t x, y;
} sm_osm_location;

/* The spans are packed lists. */
typedef struct {
    sm_osm_kind kind;
    int64_t id;
    int32_t version;      /* 0 if it is not known. */
    int64_t milliseconds; /* Likewise. */
    sm_span keys, values; /* A dense node has only the first, in which they take turns. */
    bool is_dense;
    sm_osm_location location; /* Of a node. */
    sm_span ids;              /* Of a way's nodes, or a relation's members. */
    sm_span xs, ys;           /* Of a way's nodes, if the file has them there. */
    sm_span member_kinds;
} sm_osm_object;

typedef struct sm_osm_block sm_osm_block;

struct sm_osm_block {
    /* Set once. */
    sm_osm_strings strings;
    size_t string_memory;
    sm_buffer gathered;                 /* Lists that the file has in several pieces. */
    void (*flush)(sm_osm_block *block); /* After it, the visitor may not look at the objects so far. */

    /* Set before each visit. */
    const sm_shelved *shelved; /* That holds the block, or NULL. */
    unsigned wanted;           /* A bit for each sm_osm_kind. */
    bool wants_bare_nodes, wants_metadata;
    void (*visit)(sm_osm_block *block, const sm_osm_object *object);

    size_t unrested; /* Bytes read from the shelf since it was last put to rest. */
    unsigned kinds;  /* That it holds, wanted or not. */
    int64_t granularity, x_offset, y_offset, time_unit;
    bool is_damaged; /* A visitor may say so too. */
};

/* False if memory runs out. */
bool sm_osm_block_visit(sm_osm_block *block, sm_span content);

/* Whether its locations are finer than the usual 100 nanodegrees. */
static inline bool sm_osm_block_is_fine(const sm_osm_block *block)
{
    return block->granularity % 100 || block->x_offset % 100 || block->y_offset % 100;
}

static inline sm_osm_location sm_osm_block_location(const sm_osm_block *block, int64_t x, int64_t y)
{
    const uint64_t degree = 1000000000;
    uint64_t east = (uint64_t)block->x_offset + (uint64_t)block->granularity * (uint64_t)x;
    uint64_t north = (uint64_t)block->y_offset + (uint64_t)block->granularity * (uint64_t)y;
    bool is_on_globe = east + 180 * degree <= 360 * degree && north + 90 * degree <= 180 * degree;
    return is_on_globe ? (sm_osm_location){ (int64_t)east, (int64_t)north }
                       : (sm_osm_location){ SM_OSM_NOWHERE, 0 };
}

/* A walk over an object's tags. */
typedef struct {
    sm_message keys, values;
    bool is_dense;
} sm_osm_tags;

static inline sm_osm_tags sm_osm_tags_of(const sm_osm_object *object)
{
    return (sm_osm_tags){ sm_message_of(object->keys), sm_message_of(object->values), object->is_dense };
}

static inline bool sm_osm_next_tag(sm_osm_block *block, sm_osm_tags *tags, sm_osm_string **key,
                                   sm_osm_string **value)
{
    if (!sm_message_has_more(&tags->keys))
        return false;
    *key = sm_osm_string_at(&block->strings, sm_message_varint(&tags->keys), SM_OSM_KEY);
    *value = sm_osm_string_at(&block->strings,
                              sm_message_varint(tags->is_dense ? &tags->keys : &tags->values), SM_OSM_VALUE);
    if (*key && *value && !tags->keys.is_damaged && !tags->values.is_damaged)
        return true;
    block->is_damaged = true;
    return false;
}

#endif
