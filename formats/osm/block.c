/* The bare numbers are those of the format's fields. */
#include "osm/block.h"

#define LISTS 11 /* No field that we read has a higher number than 10. */
#define REST_BYTES (256 * SM_KIB)
#define DENSE_NODE_BYTES 16 /* About the most that one takes, besides its tags. */

static int64_t in_milliseconds(const sm_osm_block *block, int64_t time)
{
    return (int64_t)((uint64_t)time * (uint64_t)block->time_unit);
}

static void read_metadata(sm_osm_block *block, sm_span bytes, sm_osm_object *object)
{
    sm_message info = sm_message_of(bytes);
    for (sm_message_field field; block->wants_metadata && sm_message_next(&info, &field);) {
        if (field.number == 1)
            object->version = (int32_t)field.value;
        else if (field.number == 2)
            object->milliseconds = in_milliseconds(block, (int64_t)field.value);
    }
    block->is_damaged |= info.is_damaged;
}

/* Keeps the resident part of a shelved block small. */
static void note_read(sm_osm_block *block, size_t bytes)
{
    if (!block->shelved || (block->unrested += bytes) < REST_BYTES)
        return;
    block->flush(block);
    sm_shelved_rest(block->shelved);
    block->unrested = 0;
}

/* A list may come in pieces, or unpacked, with a field for each item. Joined, those make a packed list. */
static void gather(sm_osm_block *block, sm_span bytes, unsigned repeated, sm_span lists[LISTS])
{
    sm_buffer *into = &block->gathered;
    /* Twice the size leaves room for a message inside this one, so the buffer need not move for that. */
    if (!into->size && !sm_buffer_reserve(into, 2 * bytes.size))
        return;
    for (unsigned number = 0; number < LISTS; number++) {
        if (!(repeated >> number & 1))
            continue;
        size_t start = into->size;
        sm_message message = sm_message_of(bytes);
        for (sm_message_field field; sm_message_next(&message, &field);)
            if (field.number == number)
                sm_buffer_append(into, field.bytes.data, field.bytes.size);
        lists[number] = (sm_span){ into->data + start, into->size - start };
    }
}

/* Gives a message's fields by their numbers. */
static inline void read_fields(sm_osm_block *block, sm_span bytes, sm_span lists[LISTS])
{
    sm_message message = sm_message_of(bytes);
    unsigned seen = 0, repeated = 0;
    for (size_t i = 0; i < LISTS; i++)
        lists[i] = (sm_span){ 0 };
    for (sm_message_field field; sm_message_next(&message, &field);) {
        if (field.number >= LISTS)
            continue;
        repeated |= seen & 1u << field.number;
        seen |= 1u << field.number;
        lists[field.number] = field.bytes;
    }
    block->is_damaged |= message.is_damaged;
    if (repeated)
        gather(block, bytes, repeated, lists);
}

static void release_gathered(sm_osm_block *block)
{
    if (!block->gathered.size)
        return;
    block->flush(block);
    block->gathered.size = 0;
}

/* The last of a field that is given twice counts. */
static uint64_t number_in(sm_span field)
{
    uint64_t value = 0;
    for (sm_message values = sm_message_of(field); sm_message_has_more(&values);)
        value = sm_message_varint(&values);
    return value;
}

static void visit_object(sm_osm_block *block, sm_osm_kind kind, sm_span bytes)
{
    sm_span lists[LISTS];
    read_fields(block, bytes, lists);
    uint64_t id = number_in(lists[1]);
    sm_osm_object object = { .kind = kind, .id = (int64_t)id, .keys = lists[2], .values = lists[3] };
    read_metadata(block, lists[4], &object);
    if (kind == SM_OSM_NODE) {
        object.id = sm_unzigzag(id);
        object.location =
            sm_osm_block_location(block, sm_unzigzag(number_in(lists[9])), sm_unzigzag(number_in(lists[8])));
    } else if (kind == SM_OSM_WAY) {
        object.ids = lists[8];
        object.ys = lists[9];
        object.xs = lists[10];
    } else {
        object.ids = lists[9];
        object.member_kinds = lists[10];
    }
    if (kind != SM_OSM_NODE || object.keys.size || block->wants_bare_nodes)
        block->visit(block, &object);
}

/* Each node's tags end at a key of 0. */
static sm_span take_dense_tags(sm_message *tags)
{
    const uint8_t *start = tags->at, *end = start;
    for (; sm_message_has_more(tags) && sm_message_varint(tags); end = tags->at)
        sm_message_varint(tags);
    return (sm_span){ start, start ? (size_t)(end - start) : 0 };
}

static void visit_dense_nodes(sm_osm_block *block, sm_span bytes)
{
    sm_span dense[LISTS], info[LISTS];
    read_fields(block, bytes, dense);
    read_fields(block, block->wants_metadata ? dense[5] : (sm_span){ 0 }, info);
    sm_message ids = sm_message_of(dense[1]), ys = sm_message_of(dense[8]), xs = sm_message_of(dense[9]);
    sm_message tags = sm_message_of(dense[10]), versions = sm_message_of(info[1]),
               times = sm_message_of(info[2]);

    sm_osm_object node = { .kind = SM_OSM_NODE, .is_dense = true };
    for (int64_t x = 0, y = 0, time = 0; sm_message_has_more(&ids) && !xs.is_damaged;) {
        node.id = sm_message_step(&ids, node.id);
        x = sm_message_step(&xs, x);
        y = sm_message_step(&ys, y);
        if (sm_message_has_more(&versions))
            node.version = (int32_t)sm_message_varint(&versions);
        if (sm_message_has_more(&times))
            node.milliseconds = in_milliseconds(block, time = sm_message_step(&times, time));
        node.keys = take_dense_tags(&tags);
        note_read(block, DENSE_NODE_BYTES + node.keys.size);
        if (!node.keys.size && !block->wants_bare_nodes)
            continue;
        node.location = sm_osm_block_location(block, x, y);
        block->visit(block, &node);
    }
    block->is_damaged |= ids.is_damaged || xs.is_damaged || ys.is_damaged || tags.is_damaged ||
                         sm_message_has_more(&xs) || sm_message_has_more(&ys);
}

static void visit_group(sm_osm_block *block, sm_span bytes)
{
    enum { NODE = 1, DENSE_NODES, WAY, RELATION };
    sm_message group = sm_message_of(bytes);
    for (sm_message_field field; !block->is_damaged && sm_message_next(&group, &field);) {
        note_read(block, field.bytes.size + 2);
        if (field.number < NODE || field.number > RELATION)
            continue;
        sm_osm_kind kind = SM_OSM_NODE;
        if (field.number == WAY)
            kind = SM_OSM_WAY;
        else if (field.number == RELATION)
            kind = SM_OSM_RELATION;
        block->kinds |= 1u << kind;
        if (!(block->wanted >> kind & 1))
            continue;
        if (field.number == DENSE_NODES)
            visit_dense_nodes(block, field.bytes);
        else
            visit_object(block, kind, field.bytes);
        release_gathered(block);
    }
    block->is_damaged |= group.is_damaged;
}

bool sm_osm_block_visit(sm_osm_block *block, sm_span content)
{
    block->unrested = block->kinds = 0;
    sm_span table = { 0 };
    block->is_damaged = false;
    block->granularity = 100;
    block->time_unit = 1000;
    block->x_offset = block->y_offset = 0;
    sm_message settings = sm_message_of(content), groups = settings; /* The settings mostly come last. */
    for (sm_message_field field; sm_message_next(&settings, &field);) {
        int64_t *const numbers[] = { &block->granularity, &block->time_unit, &block->y_offset,
                                     &block->x_offset };
        note_read(block, field.bytes.size + 2);
        block->is_damaged |= field.number == 1 && table.size;
        if (field.number == 1)
            table = field.bytes;
        else if (field.number - 17 < SM_COUNT(numbers))
            *numbers[field.number - 17] = (int64_t)field.value;
    }
    block->is_damaged |= settings.is_damaged;
    block->is_damaged |= !sm_osm_strings_load(&block->strings, table, block->string_memory, block->shelved);
    for (sm_message_field field; !block->strings.index.failed && sm_message_next(&groups, &field);)
        if (field.number == 2)
            visit_group(block, field.bytes);
    return !block->strings.index.failed && !block->gathered.failed;
}
