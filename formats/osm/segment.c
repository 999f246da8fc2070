/* A stored record is its strings, a byte of flags, NUMBERS varints, and its tail. */
#include "osm/segment.h"

#include "osm/rings.h"

#define NUMBERS 6

enum { KIND = 3, IS_AREA = 4, LACKS_MEMBER = 8, HAS_BAD_TEXT = 16 };

static void count_record(sm_osm_segment_writer *writer, const sm_osm_record *record, size_t tail_size)
{
    sm_osm_segment_head *head = &writer->head;
    bool is_row = record->kind != SM_OSM_NO_ROW,
         has_rings = record->kind == SM_OSM_RELATION && record->is_area;
    uint64_t size = sizeof *record + (uint64_t)record->tag_bytes + tail_size;
    uint64_t vertices = is_row ? record->vertices : 0;
    head->rows += is_row;
    head->filtered += record->filtered_before;
    head->vertices += vertices;
    head->last_cost = size + writer->reader->row_cost + vertices * (has_rings ? SM_OSM_RING_COST / 3 : 16);
    head->cost += head->last_cost;
    head->most_tag_bytes = SM_MAX(head->most_tag_bytes, record->tag_bytes);
}

void sm_osm_segment_add_record(sm_osm_segment_writer *writer, const sm_osm_record *record, sm_span tail)
{
    uint8_t *to = sm_buffer_reserve(&writer->bytes, 3 + NUMBERS * SM_VARINT_BYTES);
    if (!to)
        return;
    sm_store_u16(to, SM_OSM_TAGS_END);
    to[2] = (uint8_t)(record->kind | record->is_area * IS_AREA | record->lacks_member * LACKS_MEMBER |
                      record->has_bad_text * HAS_BAD_TEXT);
    to = sm_osm_put_step(to + 3, writer->last_id, record->id);
    to = sm_put_varint(to, record->filtered_before);
    to = sm_put_varint(to, record->vertices);
    to = sm_put_varint(to, (uint32_t)record->version);
    to = sm_put_varint(to, (uint64_t)record->milliseconds);
    to = sm_put_varint(to, tail.size);
    writer->bytes.size = (size_t)(to - writer->bytes.data);
    sm_buffer_append(&writer->bytes, tail.data, tail.size);
    writer->last_id = record->id;
    count_record(writer, record, tail.size);
}

sm_status sm_osm_segment_end(sm_osm_segment_writer *writer, sm_spool *to, sm_error *error)
{
    sm_osm_segment_head head = writer->head;
    sm_span records = sm_buffer_span(&writer->bytes);
    head.size = records.size;
    writer->start += records.size;
    writer->head = (sm_osm_segment_head){ 0 };
    writer->bytes.size = 0;
    writer->last_id = 0;
    SM_TRY(sm_buffer_status(&writer->bytes, error));
    if (!records.size)
        return SM_OK;
    SM_TRY(sm_spool_append(to, (sm_span){ (const uint8_t *)&head, sizeof head }, error));
    return sm_spool_append(to, records, error);
}

/* Returns the end of the map. */
static uint8_t *expand_tags(sm_message *records, uint8_t *to)
{
    const uint8_t *at = records->at;
    for (size_t distance; (distance = sm_load_u16(at)) != SM_OSM_TAGS_END;) {
        at += 2;
        size_t size = 4 + (size_t)sm_load_u32(at - distance);
        sm_copy_with_slack(to, at - distance, size);
        to += size;
        if (distance == SM_OSM_STRING_FOLLOWS)
            at += size;
    }
    records->at = at + 2;
    return to;
}

void sm_osm_segment_next(sm_message *records, uint8_t *tags, sm_osm_record_view *view)
{
    sm_osm_record *record = &view->record;
    sm_message rest = *records; /* A copy that no store can alias. */
    view->tags = (sm_span){ tags, (size_t)(expand_tags(&rest, tags) - tags) };
    uint8_t flags = *rest.at++;
    record->tag_bytes = (uint32_t)view->tags.size;
    record->kind = flags & KIND;
    record->is_area = flags & IS_AREA;
    record->lacks_member = flags & LACKS_MEMBER;
    record->has_bad_text = flags & HAS_BAD_TEXT;
    record->id = sm_message_step(&rest, record->id);
    record->filtered_before = (uint32_t)sm_message_varint(&rest);
    record->vertices = (uint32_t)sm_message_varint(&rest);
    record->version = (int32_t)sm_message_varint(&rest);
    record->milliseconds = (int64_t)sm_message_varint(&rest);
    view->tail.size = (size_t)sm_message_varint(&rest);
    view->tail.data = rest.at;
    records->at = rest.at + view->tail.size;
}
