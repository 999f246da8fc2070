#include "osm/decode.h"

#include <inttypes.h>

#include "osm/join.h"

/* Each put_ function gives SM_ERROR_DATA, with the cause, for an object that is incomplete. */

static sm_status put_vertices(const uint8_t *locations, size_t width, uint32_t count, sm_buffer *into,
                              sm_error *error)
{
    uint8_t *to = sm_buffer_reserve(into, 16 * (size_t)count);
    uint32_t found = 0;
    if (!to)
        return sm_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        found += sm_osm_load_location(locations + i * width, width, to + 16 * i);
    into->size += 16 * (size_t)count;
    return found == count ? SM_OK
                          : sm_fail(error, SM_ERROR_DATA, NULL,
                                    "the file has no place for %" PRIu32 " of its %" PRIu32 " nodes",
                                    count - found, count);
}

static sm_status put_node(sm_span location, sm_buffer *wkb, sm_error *error)
{
    sm_buffer_byte(wkb, 1);
    sm_buffer_u32(wkb, SM_WKB_POINT);
    sm_status status = put_vertices(location.data, location.size, 1, wkb, error);
    return status == SM_ERROR_DATA ? sm_fail(error, SM_ERROR_DATA, NULL, "it has no place on the globe")
                                   : status;
}

static sm_status put_way(const sm_osm_piece *piece, const sm_osm_record *way, const uint8_t *locations,
                         sm_buffer *wkb, sm_error *error)
{
    if (way->vertices < 2)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it has fewer than two nodes");
    sm_buffer_byte(wkb, 1);
    sm_buffer_u32(wkb, way->is_area ? SM_WKB_POLYGON : SM_WKB_LINESTRING);
    if (way->is_area)
        sm_buffer_u32(wkb, 1);
    sm_buffer_u32(wkb, way->vertices);
    return put_vertices(locations, piece->location_width, way->vertices, wkb, error);
}

static sm_status put_area(sm_osm_piece *piece, const sm_osm_record *relation, sm_span tail,
                          const uint8_t *locations, sm_buffer *wkb, sm_error *error)
{
    if (relation->lacks_member)
        return sm_fail(error, SM_ERROR_DATA, NULL, "its member %" PRId64 " is not in the file",
                       sm_load_i64(tail.data));
    piece->xy.size = 0;
    SM_TRY(put_vertices(locations, piece->location_width, relation->vertices, &piece->xy, error));
    return sm_osm_join_rings(&piece->rings, sm_buffer_span(&piece->xy),
                             (sm_span){ tail.data + 8, tail.size - 8 }, wkb, error);
}

/* A route keeps those of its ways that are whole. */
static sm_status put_route(const sm_osm_piece *piece, const sm_osm_record *route, sm_span tail,
                           const uint8_t *locations, sm_batch *batch, sm_error *error)
{
    sm_buffer *wkb = &batch->geometry.bytes;
    sm_buffer_byte(wkb, 1);
    sm_buffer_u32(wkb, SM_WKB_MULTILINESTRING);
    size_t count_at = wkb->size;
    uint32_t count = 0;
    bool is_cut = route->lacks_member;
    sm_buffer_u32(wkb, 0);
    for (size_t at = sizeof route->id; at < tail.size; at += sizeof count) {
        sm_osm_record way = { .vertices = sm_load_u32(tail.data + at) };
        size_t start = wkb->size;
        sm_status status = put_way(piece, &way, locations, wkb, error);
        locations += way.vertices * piece->location_width;
        if (status == SM_ERROR_DATA) {
            wkb->size = start;
            is_cut = true;
            continue;
        }
        SM_TRY(status);
        count++;
    }
    SM_TRY(sm_buffer_status(wkb, error));
    if (!count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "none of its ways is whole in the file");
    sm_store_u32(wkb->data + count_at, count);
    batch->counts.repairs[SM_REPAIR_ROUTE_CUT] += is_cut;
    return SM_OK;
}

static sm_status put_geometry(sm_osm_piece *piece, const sm_osm_record *record, sm_span tail,
                              const uint8_t *locations, sm_batch *batch, sm_error *error)
{
    sm_buffer *wkb = &batch->geometry.bytes;
    if (record->kind == SM_OSM_NODE)
        return put_node(tail, wkb, error);
    if (record->kind == SM_OSM_WAY)
        return put_way(piece, record, locations, wkb, error);
    return record->is_area ? put_area(piece, record, tail, locations, wkb, error)
                           : put_route(piece, record, tail, locations, batch, error);
}

static sm_status fill_geometry(sm_osm_piece *piece, const sm_osm_record_view *view, const uint8_t *locations,
                               sm_batch *batch, size_t row, sm_error *error)
{
    const sm_osm_record *record = &view->record;
    sm_buffer *wkb = &batch->geometry.bytes;
    size_t start = wkb->size;
    sm_status status = put_geometry(piece, record, view->tail, locations, batch, error);
    if (status == SM_ERROR_DATA) {
        sm_error fault = *error;
        sm_column_set_null(&batch->geometry, row);
        return sm_batch_leave_incomplete(batch, row, error, "%s %" PRId64 ": %s",
                                         sm_osm_kind_name(record->kind), record->id, fault.cause);
    }
    SM_TRY(status);
    SM_TRY(sm_buffer_status(wkb, error));
    if (record->is_area)
        sm_wkb_orient(wkb->data + start, wkb->size - start);
    sm_column_end_value(&batch->geometry, row);
    return SM_OK;
}

static sm_status fill_row(sm_osm_piece *piece, const sm_osm_record_view *view, const uint8_t *locations,
                          sm_batch *batch, size_t row, sm_error *error)
{
    for (size_t column = 0; column < batch->schema->count; column++)
        sm_osm_fill_column(batch, column, row, view);
    SM_TRY(fill_geometry(piece, view, locations, batch, row, error));
    if (!view->record.has_bad_text)
        return SM_OK;
    return sm_batch_reject(batch, row, error, "%s %" PRId64 " has a tag that is not UTF-8",
                           sm_osm_kind_name(view->record.kind), view->record.id);
}

/* How far the decoding of a piece has come. */
typedef struct {
    size_t row;
    uint64_t number; /* Of the last row, counting those that were filtered out. */
    const uint8_t *locations;
} position;

static sm_status decode_segment(sm_osm_piece *piece, const sm_osm_segment_head *head, sm_span stored,
                                position *at, sm_batch *batch, sm_error *error)
{
    uint8_t *tags = sm_buffer_reserve(&piece->tags, (size_t)head->most_tag_bytes);
    if (!tags)
        return sm_fail_memory(error);
    sm_osm_record_view view = { 0 };
    const sm_osm_record *record = &view.record;
    for (sm_message records = sm_message_of(stored); sm_message_has_more(&records);) {
        sm_osm_segment_next(&records, tags, &view);
        batch->counts.rows_filtered += record->filtered_before;
        at->number += record->filtered_before;
        if (record->kind == SM_OSM_NO_ROW) {
            batch->counts.other_relations += record->vertices;
            continue;
        }
        batch->records[at->row] = ++at->number;
        SM_TRY(fill_row(piece, &view, at->locations, batch, at->row++, error));
        at->locations += record->vertices * piece->location_width;
    }
    return SM_OK;
}

sm_status sm_osm_decode(const sm_reader *reader, sm_piece *base, sm_batch *batch, sm_error *error)
{
    sm_osm_piece *piece = (sm_osm_piece *)base;
    sm_job *job = reader->job;
    position at = { .number = piece->rows_before, .locations = piece->locations.data };
    SM_TRY(sm_batch_resize(batch, piece->rows, error));
    sm_osm_rings_reset(&piece->rings, &job->budget, SIZE_MAX);
    sm_osm_segment_head head;
    for (size_t offset = 0; offset < piece->segments.size; offset += sizeof head + (size_t)head.size) {
        memcpy(&head, piece->segments.data + offset, sizeof head);
        sm_span stored = { piece->segments.data + offset + sizeof head, (size_t)head.size };
        SM_TRY(decode_segment(piece, &head, stored, &at, batch, error));
    }
    sm_osm_rings_reset(&piece->rings, &job->budget, job->plan.piece_bytes / 4);
    sm_buffer_reset(&piece->xy, job->plan.piece_bytes / 4);
    sm_buffer_reset(&piece->tags, job->plan.piece_bytes / 4);
    return sm_batch_status(batch, error);
}
