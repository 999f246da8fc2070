#include "osm/scan.h"

#include "model/nested.h"
#include "osm/areas.h"

#define TILE 256 /* Records that the condition is tried on at once. */

struct sm_osm_scanner {
    sm_osm_block block; /* First, as its visitor is given only that. */
    const sm_osm_scan *scan;
    sm_osm_findings *found;
    sm_osm_unpacker unpacker;
    sm_status status;
    sm_error *error;

    /* Rows that have yet to meet the condition. */
    sm_osm_object objects[TILE];
    size_t count;
    sm_buffer records;
    sm_batch batch;

    uint32_t filtered[SM_OSM_RELATION + 1], other_relations;
    sm_buffer ids, places, packing;
};

/* Returns their number. */
static uint32_t append_vertices(sm_osm_scanner *s, const sm_osm_object *way, sm_buffer *into)
{
    size_t width = sm_osm_vertex_width(s->scan), count = 0;
    uint8_t *to = sm_buffer_reserve(into, way->ids.size * width); /* An id takes a byte at the least. */
    sm_message ids = sm_message_of(way->ids), xs = sm_message_of(way->xs), ys = sm_message_of(way->ys);
    for (int64_t id = 0, x = 0, y = 0; to && sm_message_has_more(&ids); count++, to += width) {
        id = sm_message_step(&ids, id);
        if (!s->scan->has_locations_on_ways) {
            sm_store_i64(to, id);
            continue;
        }
        x = sm_message_step(&xs, x);
        y = sm_message_step(&ys, y);
        sm_osm_store_place(to,
                           xs.is_damaged || ys.is_damaged ? (sm_osm_place){ SM_OSM_NOWHERE, 0 }
                                                          : sm_osm_block_place(&s->block, x, y),
                           width);
    }
    into->size += count * width;
    s->block.is_damaged |= ids.is_damaged;
    return (uint32_t)count;
}

static void append_member_ways(sm_osm_scanner *s, const sm_osm_object *relation, sm_buffer *into)
{
    sm_message ids = sm_message_of(relation->ids), kinds = sm_message_of(relation->member_kinds);
    for (int64_t id = 0; sm_message_has_more(&ids);) {
        id = sm_message_step(&ids, id);
        if (sm_message_varint(&kinds) == SM_OSM_WAY)
            sm_buffer_append(into, &id, sizeof id);
    }
    s->block.is_damaged |= ids.is_damaged || kinds.is_damaged;
}

static void keep(sm_osm_scanner *s, const sm_osm_object *object, const uint8_t *bytes)
{
    sm_osm_record record = sm_osm_record_at(bytes);
    sm_buffer *into = object->kind == SM_OSM_RELATION ? &s->found->relations : &s->found->records;
    size_t start = into->size;
    sm_buffer_append(into, bytes, record.size);
    if (object->kind == SM_OSM_NODE)
        sm_buffer_append(into, &object->place, sizeof object->place);
    else if (object->kind == SM_OSM_WAY)
        record.vertices =
            append_vertices(s, object, s->scan->has_locations_on_ways ? &s->found->cells : &s->ids);
    else
        append_member_ways(s, object, into);
    record.size = (uint32_t)(into->size - start);
    record.filtered_before = s->filtered[object->kind];
    s->filtered[object->kind] = 0;
    if (!into->failed)
        memcpy(into->data + start, &record, sizeof record);
}

static sm_status try_condition(sm_osm_scanner *s)
{
    const sm_reader *reader = s->scan->reader;
    const sm_filter *filter = &reader->filter;
    sm_batch *batch = &s->batch;
    if (!batch->job)
        SM_TRY(sm_batch_init(batch, reader->job, reader->wanted, s->error));
    sm_batch_clear(batch);
    SM_TRY(sm_batch_resize(batch, s->count, s->error));
    for (size_t i = 0; i < sm_condition_column_count(filter->condition); i++) {
        size_t column = filter->places[i];
        const uint8_t *record = s->records.data;
        if (column == SM_NO_PLACE)
            continue;
        batch->columns[column].bytes.size = 0; /* Two spellings may name one column. */
        for (size_t row = 0; row < s->count; row++, record += sm_osm_record_at(record).size)
            sm_osm_fill_column(batch, column, row, record);
    }
    SM_TRY(sm_batch_status(batch, s->error));
    sm_filter_rows(filter, batch);
    return SM_OK;
}

static void end_tile(sm_osm_scanner *s)
{
    const sm_reader *reader = s->scan->reader;
    uint64_t family = reader->job->options.geometry_type;
    if (s->status == SM_OK)
        s->status = sm_buffer_status(&s->records, s->error);
    if (s->status == SM_OK && s->count && reader->filter.condition)
        s->status = try_condition(s);
    const uint8_t *bytes = s->records.data;
    for (size_t row = 0; s->status == SM_OK && row < s->count; row++) {
        sm_osm_record record = sm_osm_record_at(bytes);
        uint64_t own = record.is_area              ? SM_GEOMETRY_POLYGON
                       : record.kind == SM_OSM_WAY ? SM_GEOMETRY_LINE
                                                   : SM_GEOMETRY_POINT;
        if ((reader->filter.condition && s->batch.fates[row] != SM_ROW_KEPT) || (family && family != own))
            s->filtered[record.kind]++;
        else
            keep(s, &s->objects[row], bytes);
        bytes += record.size;
    }
    s->count = s->records.size = 0;
}

static void add_row(sm_osm_scanner *s, const sm_osm_object *object, bool is_area)
{
    sm_buffer *into = &s->records;
    size_t start = into->size;
    sm_osm_record record;
    memset(&record, 0, sizeof record); /* Its padding goes to disk too. */
    sm_buffer_append(into, &record, sizeof record);
    sm_span key, value;
    for (sm_osm_tags tags = sm_osm_tags_of(object);
         into->size < SM_MAX_VALUE_BYTES && sm_osm_next_tag(&s->block, &tags, &key, &value);)
        if (sm_osm_wants_tag(s->scan->reader->wanted, key))
            sm_map_append(into, key, &value);
    s->block.is_damaged |= into->size >= SM_MAX_VALUE_BYTES;
    record.size = (uint32_t)(into->size - start);
    record.tag_bytes = record.size - (uint32_t)sizeof record;
    record.id = object->id;
    record.milliseconds = object->milliseconds;
    record.version = object->version;
    record.kind = (uint8_t)object->kind;
    record.is_area = is_area;
    if (!into->failed)
        memcpy(into->data + start, &record, sizeof record);
    s->objects[s->count++] = *object;
    if (s->count == TILE)
        end_tile(s);
}

static bool is_area_relation(sm_osm_block *block, const sm_osm_object *relation)
{
    sm_span key, value;
    for (sm_osm_tags tags = sm_osm_tags_of(relation); sm_osm_next_tag(block, &tags, &key, &value);)
        if (sm_span_equal(key, sm_span_of("type")))
            return sm_list_has("multipolygon,boundary", value);
    return false;
}

static void visit_node_or_relation(sm_osm_block *block, const sm_osm_object *object)
{
    sm_osm_scanner *s = (sm_osm_scanner *)block;
    if (object->kind == SM_OSM_NODE || is_area_relation(block, object))
        add_row(s, object, object->kind == SM_OSM_RELATION);
    else
        s->other_relations++;
}

static bool is_ring(const sm_osm_object *way)
{
    sm_message ids = sm_message_of(way->ids);
    int64_t first = sm_message_step(&ids, 0), last = first;
    size_t count = 1;
    for (; sm_message_has_more(&ids); count++)
        last = sm_message_step(&ids, last);
    return count >= 4 && last == first;
}

static void visit_way(sm_osm_block *block, const sm_osm_object *way)
{
    sm_osm_scanner *s = (sm_osm_scanner *)block;
    sm_buffer *members = &s->found->members;
    if (sm_id_set_has(&s->scan->member_ways, way->id)) {
        sm_buffer_append(members, &way->id, sizeof way->id);
        size_t start = sm_item_begin(members);
        uint32_t count = append_vertices(s, way, members);
        if (!members->failed)
            sm_store_u32(members->data + start - 4, count);
    }
    if (way->keys.size)
        add_row(s, way, is_ring(way) && sm_osm_is_tagged_as_area(block, way));
}

static void visit_place(sm_osm_block *block, const sm_osm_object *node)
{
    sm_osm_scanner *s = (sm_osm_scanner *)block;
    const sm_osm_join *join = &s->scan->join;
    uint8_t *to =
        sm_id_set_has(&join->requested, node->id) ? sm_buffer_reserve(&s->places, join->place_width) : NULL;
    if (!to)
        return;
    sm_osm_store_place(to, node->place, join->place_width);
    s->places.size += join->place_width;
    sm_buffer_append(&s->ids, &node->id, sizeof node->id);
}

static void append_counts(uint32_t filtered, uint32_t other_relations, sm_buffer *into)
{
    sm_osm_record record;
    memset(&record, 0, sizeof record);
    record.size = sizeof record;
    record.filtered_before = filtered;
    record.vertices = other_relations;
    record.kind = SM_OSM_NO_ROW;
    if (filtered || other_relations)
        sm_buffer_append(into, &record, sizeof record);
}

static void begin_block(sm_osm_scanner *s)
{
    sm_osm_block *block = &s->block;
    const sm_schema *wanted = s->scan->reader->wanted;
    sm_osm_pass pass = s->scan->pass;
    block->wanted = pass == SM_OSM_WAYS          ? 1u << SM_OSM_WAY
                    : pass == SM_OSM_NODE_PLACES ? 1u << SM_OSM_NODE
                                                 : 1u << SM_OSM_NODE | 1u << SM_OSM_RELATION;
    block->visit = pass == SM_OSM_WAYS          ? visit_way
                   : pass == SM_OSM_NODE_PLACES ? visit_place
                                                : visit_node_or_relation;
    block->wants_bare_nodes = pass == SM_OSM_NODE_PLACES;
    block->wants_metadata = false;
    for (size_t i = 0; pass != SM_OSM_NODE_PLACES && i < wanted->count; i++)
        block->wants_metadata |= wanted->fields[i].origin >= SM_OSM_VERSION;
    memset(s->filtered, 0, sizeof s->filtered);
    s->other_relations = 0;
    s->ids.size = s->places.size = 0;
    s->status = SM_OK;
}

static sm_status scan_block(sm_osm_scanner *s, const sm_osm_blob *blob, sm_span content)
{
    sm_osm_findings *found = s->found;
    begin_block(s);
    bool has_memory = sm_osm_block_visit(&s->block, content);
    end_tile(s);
    SM_TRY(s->status);
    if (s->block.is_damaged)
        return sm_osm_fail_damaged(s->scan->file, blob, s->error);
    found->kinds = s->block.kinds;
    found->is_fine = sm_osm_block_is_fine(&s->block);
    append_counts(s->filtered[SM_OSM_NODE] + s->filtered[SM_OSM_WAY], 0, &found->records);
    append_counts(s->filtered[SM_OSM_RELATION], s->other_relations, &found->relations);
    has_memory &= !s->ids.failed && !s->places.failed;
    if (has_memory)
        sm_osm_pack_cells(&s->scan->join, sm_buffer_span(&s->ids),
                          s->scan->pass == SM_OSM_NODE_PLACES ? s->places.data : NULL, &s->packing,
                          &found->cells);
    has_memory &=
        !found->records.failed && !found->relations.failed && !found->members.failed && !found->cells.failed;
    return has_memory ? SM_OK : sm_fail_memory(s->error);
}

sm_status sm_osm_scan_blob(const sm_osm_scan *scan, sm_osm_scanner **scanner, const sm_osm_blob *blob,
                           sm_osm_findings *found, sm_error *error)
{
    sm_budget *budget = scan->file->budget;
    if (!*scanner && !(*scanner = sm_alloc(budget, sizeof **scanner)))
        return sm_fail_memory(error);
    sm_osm_scanner *s = *scanner;
    s->block.strings.budget = s->records.budget = s->ids.budget = s->places.budget = s->packing.budget =
        budget;
    s->scan = scan;
    s->found = found;
    s->error = error;
    sm_span content;
    SM_TRY(sm_osm_unpack(&s->unpacker, scan->file, blob, &content, error));
    return blob->is_header ? sm_osm_check_header(scan->file, blob, content, &(bool){ false }, error)
                           : scan_block(s, blob, content);
}

void sm_osm_scanner_free(sm_osm_scanner *s, sm_budget *budget)
{
    if (!s)
        return;
    sm_osm_unpacker_free(&s->unpacker, budget);
    sm_batch_free(&s->batch);
    sm_buffer *buffers[] = { &s->block.strings, &s->records, &s->ids, &s->places, &s->packing };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    sm_free(budget, s);
}
