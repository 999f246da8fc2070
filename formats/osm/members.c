#include "osm/members.h"

/* By way, a payload is its id, and then a u32 count and the vertices, or else ASKS and a member's number. By
 * member, it is the same as the way's, with a count of MISSING for a way that the file lacks. */
#define ASKS UINT32_MAX
#define MISSING UINT32_MAX
#define WAY_HEAD 12
#define VERTICES_AT_ONCE (256 * SM_KIB) /* In bytes. */
#define READ_BYTES (32 * SM_KIB)

sm_status sm_osm_members_open(sm_osm_members *members, sm_osm_scan *scan, size_t memory, sm_error *error)
{
    sm_job *job = scan->reader->job;
    sm_buffer empty = sm_buffer_on(&job->budget);
    *members = (sm_osm_members){ .scan = scan,
                                 .memory = SM_MAX(memory, 256 * SM_KIB),
                                 .relations = sm_spool_on(&job->budget, 64 * SM_KIB, job->temp_dir),
                                 .loaded = empty,
                                 .record = empty,
                                 .ids = empty,
                                 .item = empty,
                                 .vertices = empty,
                                 .scratch = empty,
                                 .cells = empty };
    SM_TRY(sm_id_set_open(&members->present, &job->budget, memory / 2, error));
    SM_TRY(sm_id_set_open(&scan->member_ways, &job->budget, memory / 2, error));
    return sm_osm_open_sorter(job, memory, &members->by_way, error);
}

void sm_osm_members_close(sm_osm_members *members)
{
    if (!members->scan)
        return;
    sm_id_set_close(&members->scan->member_ways, members->record.budget);
    sm_id_set_close(&members->present, members->record.budget);
    sm_spool_close(&members->relations);
    sm_sorter_close(members->by_way, false);
    sm_sorter_close(members->by_member, false);
    sm_buffer *buffers[] = { &members->record,  &members->ids,   &members->item,  &members->vertices,
                             &members->scratch, &members->cells, &members->loaded };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    members->scan = NULL;
}

/* Any order of ids will do, so long as a way comes before those that ask for it. */
static sm_status add_by_way(const sm_osm_members *members, sm_span payload, sm_error *error)
{
    uint8_t key[9];
    sm_store_u64(key, __builtin_bswap64(sm_load_u64(payload.data)));
    key[8] = sm_load_u32(payload.data + 8) == ASKS;
    return sm_sorter_add(members->by_way, (sm_span){ key, sizeof key }, payload, error);
}

sm_status sm_osm_members_add_relations(sm_osm_members *members, sm_span relations, sm_error *error)
{
    sm_osm_record record;
    for (size_t at = 0; at < relations.size; at += record.size) {
        record = sm_osm_record_at(relations.data + at);
        for (sm_span ids = sm_osm_record_tail(relations.data + at, &record), id;
             sm_span_take(&ids, 1, 8, &id);)
            sm_id_set_add(&members->scan->member_ways, sm_load_i64(id.data));
    }
    return sm_spool_append(&members->relations, relations, error);
}

sm_status sm_osm_members_add_ways(sm_osm_members *members, sm_span ways, sm_error *error)
{
    for (size_t at = 0, size; at < ways.size; at += size) {
        size = WAY_HEAD + sm_load_u32(ways.data + at + 8) * sm_osm_vertex_width(members->scan);
        sm_id_set_add(&members->present, sm_load_i64(ways.data + at));
        SM_TRY(add_by_way(members, (sm_span){ ways.data + at, size }, error));
    }
    return SM_OK;
}

/* Most relations are far smaller than is worth a system call, so those after them are read too. */
static sm_status view_relations(sm_osm_members *members, uint64_t offset, size_t size, const uint8_t **bytes,
                                sm_error *error)
{
    sm_buffer *loaded = &members->loaded;
    if (offset < members->loaded_from || offset + size > members->loaded_from + loaded->size) {
        size = (size_t)SM_MIN(SM_MAX(size, READ_BYTES), members->relations.size - offset);
        loaded->size = 0;
        if (!sm_buffer_reserve(loaded, size))
            return sm_fail_memory(error);
        SM_TRY(sm_spool_read(&members->relations, offset, loaded->data, size, error));
        loaded->size = size;
        members->loaded_from = offset;
    }
    *bytes = loaded->data + (offset - members->loaded_from);
    return SM_OK;
}

/* Leaves its head and tags in `members->record`, and its tail in `members->ids`. */
static sm_status load_relation(sm_osm_members *members, uint64_t offset, sm_osm_record *record,
                               sm_error *error)
{
    const uint8_t *bytes;
    SM_TRY(view_relations(members, offset, sizeof *record, &bytes, error));
    *record = sm_osm_record_at(bytes);
    SM_TRY(view_relations(members, offset, record->size, &bytes, error));
    sm_span tail = sm_osm_record_tail(bytes, record);
    members->record.size = members->ids.size = 0;
    sm_buffer_append(&members->record, bytes, record->size - tail.size);
    SM_TRY(sm_buffer_status(&members->record, error));
    sm_buffer_append(&members->ids, tail.data, tail.size);
    return sm_buffer_status(&members->ids, error);
}

static sm_status ask_for_members(sm_osm_members *members, sm_error *error)
{
    sm_osm_record record;
    for (uint64_t offset = 0, done = 0; offset < members->relations.size; offset += record.size) {
        SM_TRY(load_relation(members, offset, &record, error));
        if (++done % 256 == 0)
            SM_TRY(sm_job_progress(members->scan->reader->job, "joining", 0, -1, error));
        for (sm_span ids = sm_buffer_span(&members->ids), id; sm_span_take(&ids, 1, 8, &id);) {
            if (!sm_id_set_has(&members->present, sm_load_i64(id.data)))
                continue;
            uint8_t request[WAY_HEAD + 8];
            memcpy(request, id.data, 8);
            sm_store_u32(request + 8, ASKS);
            sm_store_u64(request + WAY_HEAD, __builtin_bswap64(members->count++));
            SM_TRY(add_by_way(members, (sm_span){ request, sizeof request }, error));
        }
    }
    return SM_OK;
}

static sm_status answer_members(sm_osm_members *members, sm_error *error)
{
    sm_job *job = members->scan->reader->job;
    sm_buffer *item = &members->item, *way = &members->record;
    way->size = 0;
    SM_TRY(sm_sorter_finish(members->by_way, members->memory, NULL, error));
    SM_TRY(sm_osm_open_sorter(job, members->memory, &members->by_member, error));
    for (uint64_t answered = 0, taken = 0; answered < members->count; taken++) {
        SM_TRY(sm_sorter_take_next(members->by_way, item, error));
        if (taken % 4096 == 0)
            SM_TRY(sm_job_progress(job, "joining", 0, -1, error));
        if (sm_load_u32(item->data + 8) != ASKS) {
            sm_buffer spare = *way;
            *way = *item;
            *item = spare;
            continue;
        }
        _Static_assert(ASKS == MISSING, "a request's head is the answer for a missing way");
        bool is_there = way->size && sm_load_u64(way->data) == sm_load_u64(item->data);
        SM_TRY(sm_sorter_add(members->by_member, (sm_span){ item->data + WAY_HEAD, 8 },
                             is_there ? sm_buffer_span(way) : (sm_span){ item->data, WAY_HEAD }, error));
        answered++;
    }
    sm_sorter_close(members->by_way, false);
    members->by_way = NULL;
    return sm_sorter_finish(members->by_member, members->memory, NULL, error);
}

static sm_status pass_on_vertices(sm_osm_members *members, sm_spool *locations, sm_error *error)
{
    sm_osm_scan *scan = members->scan;
    sm_span vertices = sm_buffer_span(&members->vertices);
    SM_TRY(sm_buffer_status(&members->vertices, error));
    members->vertices.size = members->cells.size = 0;
    SM_TRY(sm_job_progress(scan->reader->job, "joining", 0, -1, error));
    if (scan->has_locations_on_ways)
        return sm_spool_append(locations, vertices, error);
    sm_osm_pack_cells(&scan->join, vertices, NULL, &members->scratch, &members->cells);
    return sm_osm_join_add(&scan->join, &members->cells, error);
}

/* Gives the count of a member's vertices, which are then in `members->item`; or MISSING. */
static sm_status take_answer(sm_osm_members *members, int64_t way, uint32_t *vertices, sm_error *error)
{
    *vertices = MISSING;
    if (!sm_id_set_has(&members->present, way))
        return SM_OK;
    SM_TRY(sm_sorter_take_next(members->by_member, &members->item, error));
    *vertices = sm_load_u32(members->item.data + 8);
    return SM_OK;
}

/* Appends the relation's new tail to `members->record`. */
static sm_status finish_relation(sm_osm_members *members, sm_osm_record *record, sm_spool *locations,
                                 sm_error *error)
{
    sm_buffer *bytes = &members->record, *way = &members->item;
    size_t tail = bytes->size;
    sm_buffer_append(bytes, &(int64_t){ 0 }, sizeof(int64_t));
    for (sm_span ids = sm_buffer_span(&members->ids), id; sm_span_take(&ids, 1, 8, &id);) {
        uint32_t vertices;
        SM_TRY(take_answer(members, sm_load_i64(id.data), &vertices, error));
        SM_TRY(sm_buffer_status(bytes, error));
        if (vertices == MISSING && !record->lacks_member)
            memcpy(bytes->data + tail, id.data, id.size);
        record->lacks_member |= vertices == MISSING;
        if (vertices == MISSING || (record->lacks_member && record->is_area))
            continue;
        if (vertices > INT32_MAX / 2 - record->vertices)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a relation has over a billion vertices");
        record->vertices += vertices;
        sm_buffer_u32(bytes, vertices);
        sm_buffer_append(&members->vertices, way->data + WAY_HEAD, way->size - WAY_HEAD);
        if (members->vertices.size >= VERTICES_AT_ONCE)
            SM_TRY(pass_on_vertices(members, locations, error));
    }
    record->size = (uint32_t)bytes->size;
    return sm_buffer_status(bytes, error);
}

sm_status sm_osm_members_finish(sm_osm_members *members, sm_spool *records, sm_spool *locations,
                                sm_error *error)
{
    sm_buffer *bytes = &members->record;
    SM_TRY(ask_for_members(members, error));
    SM_TRY(answer_members(members, error));
    for (uint64_t offset = 0; offset < members->relations.size;) {
        sm_osm_record record;
        SM_TRY(load_relation(members, offset, &record, error));
        offset += record.size;
        if (record.kind == SM_OSM_RELATION)
            SM_TRY(finish_relation(members, &record, locations, error));
        memcpy(bytes->data, &record, sizeof record);
        SM_TRY(sm_spool_append(records, sm_buffer_span(bytes), error));
    }
    return pass_on_vertices(members, locations, error);
}
