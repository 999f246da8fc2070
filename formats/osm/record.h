/* A row that waits for its vertices, and the columns that are made of it. */
#ifndef SM_OSM_RECORD_H
#define SM_OSM_RECORD_H

#include "model/reader.h"
#include "osm/block.h"

#define SM_OSM_NO_ROW 3 /* As a kind: the record only has counts. */

/* Its tags follow it, as a map, and then its tail. A node's tail is its location. A relation's is first the
 * ids of its member ways, as steps, and later the id of one that is missing and a u32 for the vertices of
 * each that is there. */
typedef struct {
    uint32_t size;            /* With all that follows it. */
    uint32_t filtered_before; /* Rows since the record before. */
    uint32_t tag_bytes;
    uint32_t vertices; /* That it takes from the locations. With SM_OSM_NO_ROW, relations that are no rows. */
    int64_t id, milliseconds;
    int32_t version;
    uint8_t kind;
    bool is_area, lacks_member, has_bad_text;
} sm_osm_record;

typedef struct {
    sm_osm_record record;
    sm_span tags, tail;
} sm_osm_record_view;

static inline sm_osm_record_view sm_osm_record_at(const uint8_t *bytes)
{
    sm_osm_record_view view;
    memcpy(&view.record, bytes, sizeof view.record);
    view.tags = (sm_span){ bytes + sizeof view.record, view.record.tag_bytes };
    view.tail =
        (sm_span){ view.tags.data + view.tags.size, view.record.size - sizeof view.record - view.tags.size };
    return view;
}

/* Writes what sm_message_step reads. Returns the end of that. */
static inline uint8_t *sm_osm_put_step(uint8_t *to, int64_t before, int64_t value)
{
    return sm_put_varint(to, sm_zigzag((int64_t)((uint64_t)value - (uint64_t)before)));
}

/* The fields that the reader declares, as their `origin`. Any other is a tag, or the map of the rest. */
enum { SM_OSM_TYPE, SM_OSM_ID, SM_OSM_TAGS, SM_OSM_VERSION, SM_OSM_TIMESTAMP };

const char *sm_osm_kind_name(unsigned kind);

/* Sets one column of a row from a record. The batch's schema is the reader's `wanted`. */
void sm_osm_fill_column(sm_batch *batch, size_t column, size_t row, const sm_osm_record_view *view);

/* Whether the field is made of this tag, alone or as a map. */
bool sm_osm_takes_tag(const sm_field *field, sm_span key);

#endif
