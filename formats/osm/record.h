/* A row as it waits on disk for its vertices, and the columns that are made of it. */
#ifndef SM_OSM_RECORD_H
#define SM_OSM_RECORD_H

#include "model/reader.h"
#include "osm/block.h"

#define SM_OSM_NO_ROW 3 /* As a kind: the record only has counts. */

/* Its tags follow it, as a map, and then its tail. A node's tail is its location. A relation's is first the
 * id of each member way, and later the id of one that is missing and a u32 for the vertices of each that is
 * there. */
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

static inline sm_osm_record sm_osm_record_at(const uint8_t *bytes)
{
    sm_osm_record record;
    memcpy(&record, bytes, sizeof record);
    return record;
}

static inline sm_span sm_osm_record_tail(const uint8_t *bytes, const sm_osm_record *record)
{
    return (sm_span){ bytes + sizeof *record + record->tag_bytes,
                      record->size - sizeof *record - record->tag_bytes };
}

/* The fields that the reader declares, as their `origin`. Any other is a tag, or the map of the rest. */
enum { SM_OSM_TYPE, SM_OSM_ID, SM_OSM_TAGS, SM_OSM_VERSION, SM_OSM_TIMESTAMP };

const char *sm_osm_kind_name(unsigned kind);

/* Sets one column of a row from a record. The batch's schema is the reader's `wanted`. */
void sm_osm_fill_column(sm_batch *batch, size_t column, size_t row, const uint8_t *record);

/* Whether the field is made of this tag, alone or as a map. */
bool sm_osm_takes_tag(const sm_field *field, sm_span key);

#endif
