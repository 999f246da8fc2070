/* Records wait on disk in segments, where they take less than half the room: numbers are varints, and a
 * string that comes again is only pointed to. Each segment can be read alone, and a piece is one or more of
 * them. */
#ifndef SM_OSM_SEGMENT_H
#define SM_OSM_SEGMENT_H

#include "io/spool.h"
#include "osm/record.h"

/* Each of a record's strings starts with a u16. That is one of these, or else how far back its item lies. */
enum { SM_OSM_STRING_FOLLOWS, SM_OSM_TAGS_END };

/* `size` bytes of records follow it. */
typedef struct {
    uint64_t size;
    uint64_t rows, filtered, vertices;
    uint64_t cost, last_cost; /* The memory to decode all the records, and the last. Only that can be huge. */
    uint64_t most_tag_bytes;
} sm_osm_segment_head;

/* Start it zeroed, but for `reader` and the budget of `bytes`. */
typedef struct {
    const sm_reader *reader;
    sm_osm_segment_head head;
    sm_buffer bytes;
    uint64_t start; /* Of `bytes`, among all that this writer has made. */
    int64_t last_id;
} sm_osm_segment_writer;

/* Adds a key or a value to the next record. */
static inline void sm_osm_segment_add_string(sm_osm_segment_writer *writer, sm_osm_string *string)
{
    sm_buffer *bytes = &writer->bytes;
    uint8_t *to = sm_buffer_reserve(bytes, 6 + (size_t)string->size);
    if (!to)
        return;
    bytes->size += 2;
    uint64_t here = writer->start + bytes->size;
    if (string->stored_at > writer->start && here - string->stored_at <= UINT16_MAX) {
        sm_store_u16(to, (uint16_t)(here - string->stored_at));
        return;
    }
    string->stored_at = here;
    sm_store_u16(to, SM_OSM_STRING_FOLLOWS);
    sm_store_u32(to + 2, string->size);
    sm_copy_with_slack(to + 6, string->data, string->size);
    bytes->size += 4 + (size_t)string->size;
}

/* Adds the rest of that record, whose `size` need not be set. */
void sm_osm_segment_add_record(sm_osm_segment_writer *writer, const sm_osm_record *record, sm_span tail);

/* It leaves room in a piece for a small segment before it. */
static inline bool sm_osm_segment_is_full(const sm_osm_segment_writer *writer)
{
    return writer->head.cost >= writer->reader->job->plan.piece_bytes / 4 * 3;
}

/* Appends the segment with its head, unless it is empty, and starts another. */
sm_status sm_osm_segment_end(sm_osm_segment_writer *writer, sm_spool *to, sm_error *error);

/* Takes the next of a segment's `records`. `view` must hold the one before, or be zeroed for the first.
 * `tags` has room for `most_tag_bytes`, and slack. The record's `size` is not set. */
void sm_osm_segment_next(sm_message *records, uint8_t *tags, sm_osm_record_view *view);

#endif
