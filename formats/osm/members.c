#include "osm/members.h"

#include "model/nested.h"

/* By way, the key is a way's id. The payload is a u32 count and the vertices, or else ASKS and the key for
 * the answer. The sorter is stable, and the ways are added first, so each comes before those that ask for it.
 *
 * By member, the key is twice the request's number, plus 1 for a relation's first. The payload is the way's,
 * or else MISSING and its id. */
#define ASKS UINT32_MAX
#define MISSING UINT32_MAX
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
                                 .segment = { .reader = scan->reader, .bytes = empty },
                                 .way = empty,
                                 .tail = empty,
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
    sm_id_set_close(&members->scan->member_ways, members->way.budget);
    sm_id_set_close(&members->present, members->way.budget);
    sm_spool_close(&members->relations);
    sm_sorter_close(members->by_way, false);
    sm_sorter_close(members->by_member, false);
    sm_buffer *buffers[] = { &members->segment.bytes, &members->way,     &members->tail,  &members->item,
                             &members->vertices,      &members->scratch, &members->cells, &members->loaded };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    members->scan = NULL;
}

sm_status sm_osm_members_add_ways(sm_osm_members *members, sm_span ways, sm_error *error)
{
    for (sm_span id, way; sm_span_take(&ways, 1, sizeof(int64_t), &id);) {
        size_t size = sizeof(uint32_t) + sm_load_u32(ways.data) * sm_osm_vertex_width(members->scan);
        if (!sm_span_take(&ways, size, 1, &way))
            break;
        sm_id_set_add(&members->present, sm_load_i64(id.data));
        SM_TRY(sm_osm_add_keyed(members->by_way, sm_load_u64(id.data), way, error));
    }
    return SM_OK;
}

static sm_status add_marked(sm_sorter *sorter, uint64_t key, uint32_t mark, uint64_t value, sm_error *error)
{
    uint8_t payload[sizeof mark + sizeof value];
    sm_store_u32(payload, mark);
    sm_store_u64(payload + sizeof mark, value);
    return sm_osm_add_keyed(sorter, key, (sm_span){ payload, sizeof payload }, error);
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

/* `view` lasts until the next call. */
static sm_status load_relation(sm_osm_members *members, uint64_t offset, sm_osm_record_view *view,
                               sm_error *error)
{
    const uint8_t *bytes;
    SM_TRY(view_relations(members, offset, sizeof view->record, &bytes, error));
    memcpy(&view->record, bytes, sizeof view->record);
    SM_TRY(view_relations(members, offset, view->record.size, &bytes, error));
    *view = sm_osm_record_at(bytes);
    return SM_OK;
}

/* Of the ways that the file surely lacks it asks for only the first, which a message may name. */
static sm_status ask_for_ways(sm_osm_members *members, sm_message ids, sm_error *error)
{
    uint64_t first = members->count;
    bool lacks_way = false;
    for (int64_t id = 0; sm_message_has_more(&ids);) {
        id = sm_message_step(&ids, id);
        if (!sm_id_set_has(&members->present, id)) {
            if (lacks_way)
                continue;
            lacks_way = true;
        }
        uint64_t key = 2 * members->count + (members->count == first);
        members->count++;
        SM_TRY(add_marked(members->by_way, (uint64_t)id, ASKS, key, error));
    }
    return SM_OK;
}

static sm_status ask_for_members(sm_osm_members *members, sm_error *error)
{
    sm_osm_record_view relation;
    for (uint64_t offset = 0, done = 0; offset < members->relations.size; offset += relation.record.size) {
        SM_TRY(load_relation(members, offset, &relation, error));
        if (++done % 256 == 0)
            SM_TRY(sm_job_progress(members->scan->reader->job, "joining", 0, -1, error));
        SM_TRY(ask_for_ways(members, sm_message_of(relation.tail), error));
    }
    return SM_OK;
}

static sm_status answer_members(sm_osm_members *members, sm_error *error)
{
    sm_job *job = members->scan->reader->job;
    sm_buffer *item = &members->item, *way = &members->way;
    SM_TRY(sm_sorter_finish(members->by_way, members->memory, NULL, error));
    SM_TRY(sm_osm_open_sorter(job, members->memory, &members->by_member, error));
    for (uint64_t answered = 0, taken = 0, way_id = 0; answered < members->count; taken++) {
        uint64_t id = sm_osm_next_key(members->by_way);
        SM_TRY(sm_sorter_take_next(members->by_way, item, error));
        if (taken % 4096 == 0)
            SM_TRY(sm_job_progress(job, "joining", 0, -1, error));
        if (sm_load_u32(item->data) != ASKS) {
            sm_buffer spare = *way;
            *way = *item;
            *item = spare;
            way_id = id;
            continue;
        }
        uint64_t key = sm_load_u64(item->data + sizeof(uint32_t));
        SM_TRY(way->size && way_id == id
                   ? sm_osm_add_keyed(members->by_member, key, sm_buffer_span(way), error)
                   : add_marked(members->by_member, key, MISSING, id, error));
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

/* Takes the answer for a member of this relation, and notes it in `members->tail`. */
static sm_status take_member(sm_osm_members *members, sm_osm_record *record, sm_spool *locations,
                             sm_error *error)
{
    SM_TRY(sm_sorter_take_next(members->by_member, &members->item, error));
    uint32_t vertices = sm_load_u32(members->item.data);
    sm_span rest = { members->item.data + sizeof vertices, members->item.size - sizeof vertices };
    if (vertices == MISSING && !record->lacks_member)
        memcpy(members->tail.data, rest.data, sizeof record->id);
    record->lacks_member |= vertices == MISSING;
    if (vertices == MISSING || (record->lacks_member && record->is_area))
        return SM_OK;
    if (vertices > INT32_MAX / 2 - record->vertices)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a relation has over a billion vertices");
    record->vertices += vertices;
    sm_buffer_u32(&members->tail, vertices);
    SM_TRY(sm_buffer_status(&members->tail, error));
    sm_buffer_append(&members->vertices, rest.data, rest.size);
    return members->vertices.size >= VERTICES_AT_ONCE ? pass_on_vertices(members, locations, error) : SM_OK;
}

static bool has_next_member(const sm_osm_members *members)
{
    size_t size;
    return sm_sorter_peek(members->by_member, &size) && sm_osm_next_key(members->by_member) % 2 == 0;
}

static sm_status add_to_segment(sm_osm_members *members, const sm_osm_record_view *relation,
                                sm_spool *locations, sm_error *error)
{
    sm_osm_record record = relation->record;
    members->tail.size = 0;
    sm_buffer_append(&members->tail, &(int64_t){ 0 }, sizeof record.id);
    SM_TRY(sm_buffer_status(&members->tail, error));
    for (bool has_member = relation->tail.size; has_member; has_member = has_next_member(members))
        SM_TRY(take_member(members, &record, locations, error));
    for (sm_span tags = relation->tags; tags.size;) {
        sm_span text = sm_item_next(&tags);
        sm_osm_segment_add_string(&members->segment,
                                  &(sm_osm_string){ .data = text.data, .size = (uint32_t)text.size });
    }
    sm_osm_segment_add_record(&members->segment, &record, sm_buffer_span(&members->tail));
    return SM_OK;
}

sm_status sm_osm_members_finish(sm_osm_members *members, sm_spool *records, sm_spool *locations,
                                sm_error *error)
{
    SM_TRY(ask_for_members(members, error));
    SM_TRY(answer_members(members, error));
    for (uint64_t offset = 0; offset < members->relations.size;) {
        sm_osm_record_view relation;
        SM_TRY(load_relation(members, offset, &relation, error));
        SM_TRY(add_to_segment(members, &relation, locations, error));
        offset += relation.record.size;
        if (offset == members->relations.size || sm_osm_segment_is_full(&members->segment)) {
            SM_TRY(pass_on_vertices(members, locations, error));
            SM_TRY(sm_osm_segment_end(&members->segment, records, error));
        }
    }
    return SM_OK;
}
