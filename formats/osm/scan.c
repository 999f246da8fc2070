#include "osm/scan.h"

#include "base/utf8.h"
#include "model/nested.h"
#include "osm/areas.h"

#define STAGED_BYTES (64 * SM_KIB)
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
    sm_buffer records; /* With only the tags that it tests. */
    sm_batch batch;

    uint32_t filtered[SM_OSM_RELATION + 1], other_relations;
    sm_buffer staged[SM_OSM_SEGMENT]; /* These and the segment are on their way to the findings. */
    sm_osm_segment_writer segment;
    sm_buffer ids, locations, packing;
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
        sm_osm_store_location(to,
                              xs.is_damaged || ys.is_damaged ? (sm_osm_location){ SM_OSM_NOWHERE, 0 }
                                                             : sm_osm_block_location(&s->block, x, y),
                              width);
    }
    into->size += count * width;
    s->block.is_damaged |= ids.is_damaged;
    return (uint32_t)count;
}

static void append_member_ways(sm_osm_scanner *s, const sm_osm_object *relation, sm_buffer *into)
{
    sm_message ids = sm_message_of(relation->ids), kinds = sm_message_of(relation->member_kinds);
    for (int64_t id = 0, last = 0; sm_message_has_more(&ids);) {
        id = sm_message_step(&ids, id);
        uint8_t *to =
            sm_message_varint(&kinds) == SM_OSM_WAY ? sm_buffer_reserve(into, SM_VARINT_BYTES) : NULL;
        if (!to)
            continue;
        into->size += (size_t)(sm_osm_put_step(to, last, id) - to);
        last = id;
        sm_id_set_add(&s->scan->member_ways, id);
    }
    s->block.is_damaged |= ids.is_damaged || kinds.is_damaged;
}

/* A string's notes. */
enum { IS_NOTED = 1, IS_WANTED = 2, IS_TESTED = 4, IS_CHECKED = 8, IS_BAD_TEXT = 16 };

static void note_key(const sm_reader *reader, sm_osm_string *key)
{
    const sm_field *fields = reader->wanted->fields;
    const size_t *locations = reader->filter.positions;
    key->notes |= IS_NOTED;
    for (size_t i = 0; i < reader->wanted->count; i++)
        key->notes |= sm_osm_takes_tag(&fields[i], sm_osm_text(key)) ? IS_WANTED : 0;
    for (size_t i = 0; i < sm_condition_column_count(reader->filter.condition); i++)
        key->notes |=
            locations[i] != SM_NO_COLUMN && sm_osm_takes_tag(&fields[locations[i]], sm_osm_text(key))
                ? IS_TESTED
                : 0;
}

static inline bool is_bad_text(sm_osm_string *string)
{
    if (!(string->notes & IS_CHECKED))
        string->notes |= IS_CHECKED | (sm_utf8_prefix(sm_osm_text(string)) < string->size ? IS_BAD_TEXT : 0);
    return string->notes & IS_BAD_TEXT;
}

/* Gives the next tag whose key has this note, and counts it in the record. */
__attribute__((always_inline)) static inline bool next_tag(sm_osm_scanner *s, sm_osm_tags *tags,
                                                           uint32_t note, sm_osm_record *record,
                                                           sm_osm_string **key, sm_osm_string **value)
{
    do {
        if (!sm_osm_next_tag(&s->block, tags, key, value))
            return false;
        if (!((*key)->notes & IS_NOTED))
            note_key(s->scan->reader, *key);
    } while (!((*key)->notes & note));
    record->tag_bytes += 8 + (*key)->size + (*value)->size;
    record->has_bad_text |= is_bad_text(*key) || is_bad_text(*value);
    if (record->tag_bytes < SM_MAX_VALUE_BYTES)
        return true;
    s->block.is_damaged = true;
    return false;
}

static sm_osm_record record_of(const sm_osm_object *object)
{
    return (sm_osm_record){ .id = object->id,
                            .milliseconds = object->milliseconds,
                            .version = object->version,
                            .kind = (uint8_t)object->kind };
}

static inline uint8_t *put_string(uint8_t *to, const sm_osm_string *string)
{
    sm_store_u32(to, string->size);
    sm_copy_with_slack(to + 4, string->data, string->size);
    return to + 4 + string->size;
}

/* Appends room for the record, and the tags whose keys have this note. Returns where that starts. */
static size_t begin_record(sm_osm_scanner *s, const sm_osm_object *object, uint32_t note,
                           sm_osm_record *record, sm_buffer *into)
{
    size_t start = into->size;
    sm_buffer_append(into, record, sizeof *record);
    sm_osm_string *key, *value;
    for (sm_osm_tags tags = sm_osm_tags_of(object); next_tag(s, &tags, note, record, &key, &value);) {
        uint8_t *to = sm_buffer_reserve(into, 8 + (size_t)key->size + value->size);
        if (to)
            into->size = (size_t)(put_string(put_string(to, key), value) - into->data);
    }
    return start;
}

static void end_record(sm_osm_record *record, size_t start, sm_buffer *into)
{
    record->size = (uint32_t)(into->size - start);
    if (!into->failed)
        memcpy(into->data + start, record, sizeof *record);
}

static void begin_chunk(sm_osm_scanner *s, sm_osm_chunk_kind kind, size_t size)
{
    sm_osm_chunk chunk = { .kind = kind, .size = (uint32_t)size };
    if (s->status == SM_OK)
        s->status =
            sm_spool_append(&s->found->chunks, (sm_span){ (const uint8_t *)&chunk, sizeof chunk }, s->error);
}

static void pass_on(sm_osm_scanner *s, sm_osm_chunk_kind kind)
{
    sm_buffer *staged = &s->staged[kind];
    if (s->status == SM_OK)
        s->status = sm_buffer_status(staged, s->error);
    if (staged->size)
        begin_chunk(s, kind, staged->size);
    if (s->status == SM_OK)
        s->status = sm_spool_append(&s->found->chunks, sm_buffer_span(staged), s->error);
    staged->size = 0;
}

static void pass_on_if_full(sm_osm_scanner *s, sm_osm_chunk_kind kind)
{
    if (s->staged[kind].size >= STAGED_BYTES)
        pass_on(s, kind);
}

/* The join numbers requests from the start of a chunk, so each packing gets its own. */
static void pass_on_ids(sm_osm_scanner *s)
{
    sm_buffer *cells = &s->staged[SM_OSM_CELLS];
    cells->failed |= s->ids.failed || s->locations.failed;
    if (!cells->failed)
        sm_osm_pack_cells(&s->scan->join, sm_buffer_span(&s->ids),
                          s->scan->takes_locations ? s->locations.data : NULL, &s->packing, cells);
    s->ids.size = s->locations.size = 0;
    pass_on(s, SM_OSM_CELLS);
}

/* A piece may end after any segment, so the join's spans do too. */
static void pass_on_segment(sm_osm_scanner *s)
{
    if (s->segment.head.vertices)
        pass_on_ids(s);
    if (s->segment.bytes.size)
        begin_chunk(s, SM_OSM_SEGMENT, sizeof s->segment.head + s->segment.bytes.size);
    if (s->status == SM_OK)
        s->status = sm_osm_segment_end(&s->segment, &s->found->chunks, s->error);
}

static uint32_t request_vertices(sm_osm_scanner *s, const sm_osm_object *way)
{
    bool has_locations = s->scan->has_locations_on_ways;
    if (has_locations)
        pass_on_if_full(s, SM_OSM_CELLS);
    else if (s->ids.size / sizeof way->id + way->ids.size > SM_OSM_SPAN)
        pass_on_ids(s);
    return append_vertices(s, way, has_locations ? &s->staged[SM_OSM_CELLS] : &s->ids);
}

static void add_to_segment(sm_osm_scanner *s, const sm_osm_object *object, sm_osm_record *record)
{
    sm_osm_string *key, *value;
    for (sm_osm_tags tags = sm_osm_tags_of(object); next_tag(s, &tags, IS_WANTED, record, &key, &value);) {
        sm_osm_segment_add_string(&s->segment, key);
        sm_osm_segment_add_string(&s->segment, value);
    }
    sm_span tail = { 0 };
    if (object->kind == SM_OSM_NODE)
        tail = (sm_span){ (const uint8_t *)&object->location, sizeof object->location };
    else
        record->vertices = request_vertices(s, object);
    sm_osm_segment_add_record(&s->segment, record, tail);
    if (sm_osm_segment_is_full(&s->segment))
        pass_on_segment(s);
}

static void add_relation(sm_osm_scanner *s, const sm_osm_object *relation, sm_osm_record *record)
{
    sm_buffer *into = &s->staged[SM_OSM_RELATIONS];
    size_t start = begin_record(s, relation, IS_WANTED, record, into);
    append_member_ways(s, relation, into);
    end_record(record, start, into);
    pass_on_if_full(s, SM_OSM_RELATIONS);
}

/* For a row that the condition has not ruled out. */
static void keep(sm_osm_scanner *s, const sm_osm_object *object)
{
    sm_osm_kind kind = object->kind;
    bool is_polygon = sm_osm_is_area(&s->block, object);
    uint64_t wanted = s->scan->reader->job->options.geometry_type;
    uint64_t family = kind == SM_OSM_NODE ? SM_GEOMETRY_POINT : SM_GEOMETRY_LINE;
    if (wanted && wanted != (is_polygon ? SM_GEOMETRY_POLYGON : family)) {
        s->filtered[kind]++;
        return;
    }
    sm_osm_record record = record_of(object);
    record.is_area = is_polygon;
    record.filtered_before = s->filtered[kind];
    s->filtered[kind] = 0;
    if (s->status != SM_OK)
        return;
    if (kind == SM_OSM_RELATION)
        add_relation(s, object, &record);
    else
        add_to_segment(s, object, &record);
}

static sm_status try_condition(sm_osm_scanner *s)
{
    const sm_reader *reader = s->scan->reader;
    const sm_filter *filter = &reader->filter;
    const char *null = reader->job->options.null_text;
    sm_batch *batch = &s->batch;
    if (!batch->job)
        SM_TRY(sm_batch_init(batch, reader->job, reader->wanted, s->error));
    sm_batch_clear(batch);
    SM_TRY(sm_batch_resize(batch, s->count, s->error));
    for (size_t i = 0; i < sm_condition_column_count(filter->condition); i++) {
        size_t column = filter->positions[i];
        const uint8_t *record = s->records.data;
        if (column == SM_NO_COLUMN)
            continue;
        batch->columns[column].bytes.size = 0; /* Two spellings may name one column. */
        for (size_t row = 0; row < s->count; row++) {
            sm_osm_record_view view = sm_osm_record_at(record);
            sm_osm_fill_column(batch, column, row, &view);
            record += view.record.size;
        }
        if (i < SM_OSM_WATCHED_NAMES && memchr(batch->columns[column].valid, 1, s->count))
            s->found->held_names |= (uint64_t)1 << i;
        if (null && reader->wanted->fields[column].type == SM_TYPE_TEXT) {
            SM_TRY(sm_batch_status(batch, s->error));
            sm_column_null_text(&batch->columns[column], s->count, sm_span_of(null));
        }
    }
    SM_TRY(sm_batch_status(batch, s->error));
    sm_filter_rows(filter, batch);
    return SM_OK;
}

static void end_tile(sm_osm_scanner *s)
{
    if (s->status == SM_OK)
        s->status = sm_buffer_status(&s->records, s->error);
    if (s->status == SM_OK && s->count)
        s->status = try_condition(s);
    for (size_t row = 0; s->status == SM_OK && row < s->count; row++) {
        if (s->batch.fates[row] == SM_ROW_KEPT)
            keep(s, &s->objects[row]);
        else
            s->filtered[s->objects[row].kind]++;
    }
    s->count = s->records.size = 0;
}

static void add_row(sm_osm_scanner *s, const sm_osm_object *object)
{
    if (!s->scan->reader->filter.condition) {
        keep(s, object);
        return;
    }
    sm_osm_record record = record_of(object);
    size_t start = begin_record(s, object, IS_TESTED, &record, &s->records);
    end_record(&record, start, &s->records);
    s->objects[s->count++] = *object;
    if (s->count == TILE || s->records.size >= STAGED_BYTES)
        end_tile(s);
}

static void visit_location(sm_osm_block *block, const sm_osm_object *node)
{
    sm_osm_scanner *s = (sm_osm_scanner *)block;
    const sm_osm_join *join = &s->scan->join;
    uint8_t *to = sm_id_set_has(&join->requested, node->id)
                      ? sm_buffer_reserve(&s->locations, join->location_width)
                      : NULL;
    if (!to)
        return;
    sm_osm_store_location(to, node->location, join->location_width);
    s->locations.size += join->location_width;
    sm_buffer_append(&s->ids, &node->id, sizeof node->id);
    if (s->ids.size == SM_OSM_SPAN * sizeof node->id)
        pass_on_ids(s);
}

static void visit_node_or_relation(sm_osm_block *block, const sm_osm_object *object)
{
    sm_osm_scanner *s = (sm_osm_scanner *)block;
    if (object->kind == SM_OSM_NODE && s->scan->takes_locations)
        visit_location(block, object);
    if (object->kind == SM_OSM_NODE ? object->keys.size
                                    : sm_osm_is_area(block, object) || sm_osm_is_route(block, object))
        add_row(s, object);
    else
        s->other_relations += object->kind == SM_OSM_RELATION;
}

static void visit_way(sm_osm_block *block, const sm_osm_object *way)
{
    sm_osm_scanner *s = (sm_osm_scanner *)block;
    sm_buffer *members = &s->staged[SM_OSM_MEMBERS];
    if (sm_id_set_has(&s->scan->member_ways, way->id)) {
        sm_buffer_append(members, &way->id, sizeof way->id);
        size_t start = sm_item_begin(members);
        uint32_t count = append_vertices(s, way, members);
        if (!members->failed)
            sm_store_u32(members->data + start - 4, count);
        pass_on_if_full(s, SM_OSM_MEMBERS);
    }
    if (way->keys.size)
        add_row(s, way);
}

/* For the objects after the block's last rows. */
static void add_counts(sm_osm_scanner *s)
{
    sm_osm_record counts = { .size = sizeof counts,
                             .filtered_before = s->filtered[SM_OSM_NODE] + s->filtered[SM_OSM_WAY],
                             .kind = SM_OSM_NO_ROW };
    if (counts.filtered_before)
        sm_osm_segment_add_record(&s->segment, &counts, (sm_span){ 0 });
    counts.filtered_before = s->filtered[SM_OSM_RELATION];
    counts.vertices = s->other_relations;
    if (counts.filtered_before || counts.vertices)
        sm_buffer_append(&s->staged[SM_OSM_RELATIONS], &counts, sizeof counts);
}

static void begin_block(sm_osm_scanner *s)
{
    sm_osm_block *block = &s->block;
    const sm_schema *wanted = s->scan->reader->wanted;
    sm_osm_pass pass = s->scan->pass;
    if (pass == SM_OSM_WAYS)
        block->wanted = 1u << SM_OSM_WAY;
    else if (pass == SM_OSM_NODE_LOCATIONS)
        block->wanted = 1u << SM_OSM_NODE;
    else
        block->wanted = 1u << SM_OSM_NODE | 1u << SM_OSM_RELATION;
    if (pass == SM_OSM_WAYS)
        block->visit = visit_way;
    else if (pass == SM_OSM_NODE_LOCATIONS)
        block->visit = visit_location;
    else
        block->visit = visit_node_or_relation;
    block->wants_bare_nodes = s->scan->takes_locations;
    block->wants_metadata = false;
    for (size_t i = 0; pass != SM_OSM_NODE_LOCATIONS && i < wanted->count; i++)
        block->wants_metadata |= wanted->fields[i].origin >= SM_OSM_VERSION;
    memset(s->filtered, 0, sizeof s->filtered);
    s->other_relations = 0;
    s->status = SM_OK;
}

static sm_status scan_block(sm_osm_scanner *s, const sm_osm_blob *blob, sm_span content)
{
    sm_osm_findings *found = s->found;
    begin_block(s);
    bool has_memory = sm_osm_block_visit(&s->block, content);
    end_tile(s);
    add_counts(s);
    pass_on_segment(s);
    pass_on_ids(s);
    for (sm_osm_chunk_kind kind = 0; kind < SM_COUNT(s->staged); kind++)
        pass_on(s, kind);
    SM_TRY(s->status);
    if (!has_memory)
        return sm_fail_memory(s->error);
    found->kinds = s->block.kinds;
    found->is_fine = sm_osm_block_is_fine(&s->block);
    return s->block.is_damaged ? sm_osm_fail_damaged(s->scan->file, blob, s->error) : SM_OK;
}

static void flush_tile(sm_osm_block *block)
{
    end_tile((sm_osm_scanner *)block);
}

static sm_osm_scanner *new_scanner(const sm_osm_scan *scan)
{
    sm_job *job = scan->reader->job;
    sm_osm_scanner *s = sm_alloc(&job->budget, sizeof *s);
    if (!s)
        return NULL;
    s->block.strings.index = s->block.gathered = s->records = s->ids = s->locations = s->packing =
        sm_buffer_on(&job->budget);
    for (size_t kind = 0; kind < SM_COUNT(s->staged); kind++)
        s->staged[kind] = sm_buffer_on(&job->budget);
    s->segment = (sm_osm_segment_writer){ .reader = scan->reader, .bytes = sm_buffer_on(&job->budget) };
    s->block.string_memory = scan->most_held / 2;
    s->block.flush = flush_tile;
    s->unpacker = sm_osm_unpacker_on(job, scan->most_held);
    s->scan = scan;
    return s;
}

sm_status sm_osm_scan_blob(const sm_osm_scan *scan, sm_osm_scanner **scanner, const sm_osm_blob *blob,
                           bool may_guess, sm_osm_findings *found, sm_error *error)
{
    if (!*scanner && !(*scanner = new_scanner(scan)))
        return sm_fail_memory(error);
    sm_osm_scanner *s = *scanner;
    s->found = found;
    s->error = error;
    bool is_skipped = false;
    if (may_guess)
        SM_TRY(sm_osm_guess_only_ways(&s->unpacker, blob, &is_skipped, error));
    found->kinds = is_skipped ? 1u << SM_OSM_WAY : 0;
    found->is_fine = false;
    if (is_skipped)
        return SM_OK;
    sm_span content;
    SM_TRY(sm_osm_unpack(&s->unpacker, blob, &content, error));
    s->block.shelved = s->unpacker.shelved.data ? &s->unpacker.shelved : NULL;
    return blob->is_header ? sm_osm_check_header(scan->file, blob, content, &(bool){ false }, error)
                           : scan_block(s, blob, content);
}

void sm_osm_scanner_free(sm_osm_scanner *s, sm_budget *budget)
{
    if (!s)
        return;
    sm_osm_unpacker_free(&s->unpacker);
    sm_osm_strings_free(&s->block.strings);
    for (size_t kind = 0; kind < SM_COUNT(s->staged); kind++)
        sm_buffer_free(&s->staged[kind]);
    sm_batch_free(&s->batch);
    sm_buffer *buffers[] = { &s->block.gathered, &s->records, &s->ids,
                             &s->locations,      &s->packing, &s->segment.bytes };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    sm_free(budget, s);
}
