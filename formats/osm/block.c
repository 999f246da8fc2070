/* The numbers in each switch are those of the format's fields. */
#include "osm/block.h"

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

static void visit_object(sm_osm_block *block, sm_osm_kind kind, sm_span bytes)
{
    sm_osm_object object = { .kind = kind };
    sm_message message = sm_message_of(bytes);
    int64_t x = 0, y = 0;
    for (sm_message_field field; sm_message_next(&message, &field);) {
        switch (field.number) {
        case 1:
            object.id = kind == SM_OSM_NODE ? sm_unzigzag(field.value) : (int64_t)field.value;
            break;
        case 2:
            object.keys = field.bytes;
            break;
        case 3:
            object.values = field.bytes;
            break;
        case 4:
            read_metadata(block, field.bytes, &object);
            break;
        case 8:
            y = sm_unzigzag(field.value);
            object.ids = kind == SM_OSM_WAY ? field.bytes : object.ids;
            break;
        case 9:
            x = sm_unzigzag(field.value);
            *(kind == SM_OSM_RELATION ? &object.ids : &object.ys) = field.bytes;
            break;
        case 10:
            object.xs = object.member_kinds = field.bytes;
            break;
        default:
            break;
        }
    }
    object.place = sm_osm_block_place(block, x, y);
    block->is_damaged |= message.is_damaged;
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
    sm_message dense = sm_message_of(bytes), none = { 0 };
    sm_message ids = none, xs = none, ys = none, tags = none, info = none, versions = none, times = none;
    for (sm_message_field field; sm_message_next(&dense, &field);) {
        sm_message *part = field.number == 1    ? &ids
                           : field.number == 5  ? &info
                           : field.number == 8  ? &ys
                           : field.number == 9  ? &xs
                           : field.number == 10 ? &tags
                                                : &none;
        *part = sm_message_of(field.bytes);
    }
    for (sm_message_field field; block->wants_metadata && sm_message_next(&info, &field);)
        *(field.number == 1 ? &versions : field.number == 2 ? &times : &none) = sm_message_of(field.bytes);

    sm_osm_object node = { .kind = SM_OSM_NODE, .is_dense = true };
    for (int64_t x = 0, y = 0, time = 0; sm_message_has_more(&ids) && !xs.is_damaged;) {
        node.id = sm_message_step(&ids, node.id);
        x = sm_message_step(&xs, x);
        y = sm_message_step(&ys, y);
        if (sm_message_has_more(&versions))
            node.version = (int32_t)sm_message_varint(&versions);
        if (sm_message_has_more(&times))
            node.milliseconds = in_milliseconds(block, time = sm_message_step(&times, time));
        if (!(node.keys = take_dense_tags(&tags)).size && !block->wants_bare_nodes)
            continue;
        node.place = sm_osm_block_place(block, x, y);
        block->visit(block, &node);
    }
    block->is_damaged |= dense.is_damaged || ids.is_damaged || xs.is_damaged || ys.is_damaged ||
                         tags.is_damaged || info.is_damaged || sm_message_has_more(&xs) ||
                         sm_message_has_more(&ys);
}

static void visit_group(sm_osm_block *block, sm_span bytes)
{
    enum { NODE = 1, DENSE_NODES, WAY, RELATION };
    sm_message group = sm_message_of(bytes);
    for (sm_message_field field; !block->is_damaged && sm_message_next(&group, &field);) {
        if (field.number < NODE || field.number > RELATION)
            continue;
        sm_osm_kind kind = field.number == WAY        ? SM_OSM_WAY
                           : field.number == RELATION ? SM_OSM_RELATION
                                                      : SM_OSM_NODE;
        block->kinds |= 1u << kind;
        if (!(block->wanted >> kind & 1))
            continue;
        if (field.number == DENSE_NODES)
            visit_dense_nodes(block, field.bytes);
        else
            visit_object(block, kind, field.bytes);
    }
    block->is_damaged |= group.is_damaged;
}

static void list_strings(sm_osm_block *block, sm_span bytes)
{
    sm_message table = sm_message_of(bytes);
    for (sm_message_field field; sm_message_next(&table, &field);)
        if (field.number == 1)
            sm_buffer_append(&block->strings,
                             &(sm_osm_string){ field.bytes.data, (uint32_t)field.bytes.size, 0 },
                             sizeof(sm_osm_string));
    block->is_damaged |= table.is_damaged;
}

bool sm_osm_block_visit(sm_osm_block *block, sm_span content)
{
    block->strings.size = block->kinds = 0;
    block->is_damaged = false;
    block->granularity = 100;
    block->time_unit = 1000;
    block->x_offset = block->y_offset = 0;
    sm_message settings = sm_message_of(content), groups = settings; /* The settings mostly come last. */
    for (sm_message_field field; sm_message_next(&settings, &field);) {
        int64_t *const numbers[] = { &block->granularity, &block->time_unit, &block->y_offset,
                                     &block->x_offset };
        if (field.number == 1)
            list_strings(block, field.bytes);
        else if (field.number - 17 < SM_COUNT(numbers))
            *numbers[field.number - 17] = (int64_t)field.value;
    }
    block->is_damaged |= settings.is_damaged;
    for (sm_message_field field; !block->strings.failed && sm_message_next(&groups, &field);)
        if (field.number == 2)
            visit_group(block, field.bytes);
    return !block->strings.failed;
}
