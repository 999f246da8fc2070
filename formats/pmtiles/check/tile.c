#include "pmtiles/check/tile.h"

#include <inttypes.h>

#include "base/utf8.h"

typedef struct {
    sm_unpacker *unpacker;
    sm_mvt_visitor *visit;
    void *context;
} reading;

/* What a layer has shown so far. Its tables may follow the features that use them. */
typedef struct {
    uint64_t version, names;
    uint64_t keys, values, keys_needed, values_needed;
    bool starts_with_hole;
} layer_facts;

static sm_status fail(const char *cause, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, NULL, "%s", cause);
}

/* Whether the command that comes after `before`, or 0 at the start, is allowed there. */
static bool may_follow(uint64_t kind, uint64_t before, uint64_t command, uint64_t count)
{
    if (kind == SM_MVT_POINT)
        return command == SM_MVT_MOVE_TO && count;
    if (before == SM_MVT_MOVE_TO)
        return command == SM_MVT_LINE_TO && count >= (kind == SM_MVT_POLYGON ? 2 : 1);
    if (before == SM_MVT_LINE_TO && kind == SM_MVT_POLYGON)
        return command == SM_MVT_CLOSE_PATH && count == 1;
    return command == SM_MVT_MOVE_TO && count == 1;
}

static bool read_geometry(sm_span bytes, sm_mvt_feature *feature, layer_facts *layer)
{
    static const uint64_t last_commands[] = {
        [SM_MVT_POINT] = SM_MVT_MOVE_TO, [SM_MVT_LINE] = SM_MVT_LINE_TO, [SM_MVT_POLYGON] = SM_MVT_CLOSE_PATH
    };
    sm_message numbers = sm_message_of(bytes);
    uint64_t command = 0;
    double x = 0, y = 0, start_x = 0, start_y = 0, area = 0;
    for (bool is_first_ring = true; sm_message_has_more(&numbers);) {
        uint64_t before = command, word = sm_message_varint(&numbers), count = word >> 3;
        command = word & 7;
        if (!may_follow(feature->kind, before, command, count))
            return false;
        if (command == SM_MVT_CLOSE_PATH) {
            layer->starts_with_hole |= is_first_ring && area < 0;
            is_first_ring = false;
            continue;
        }
        for (; count && !numbers.is_damaged; count--) {
            double dx = (double)sm_unzigzag(sm_message_varint(&numbers));
            double dy = (double)sm_unzigzag(sm_message_varint(&numbers));
            area += (x - start_x) * dy - (y - start_y) * dx;
            x += dx;
            y += dy;
            sm_box_extend(&feature->box, &(sm_box){ x, y, x, y });
        }
        start_x = command == SM_MVT_MOVE_TO ? x : start_x;
        start_y = command == SM_MVT_MOVE_TO ? y : start_y;
    }
    return !numbers.is_damaged && command == last_commands[feature->kind];
}

static sm_status read_feature(sm_span bytes, sm_mvt_feature *feature, layer_facts *layer, sm_error *error)
{
    sm_message message = sm_message_of(bytes);
    sm_span geometry = { NULL, 0 };
    for (sm_message_field field; sm_message_next(&message, &field);) {
        if (field.number == SM_MVT_ID)
            feature->id = field.value;
        else if (field.number == SM_MVT_TAGS)
            feature->tags = field.bytes;
        else if (field.number == SM_MVT_TYPE)
            feature->kind = field.value;
        else if (field.number == SM_MVT_GEOMETRY)
            geometry = field.bytes;
    }
    sm_message tags = sm_message_of(feature->tags);
    while (sm_message_has_more(&tags)) {
        uint64_t key = sm_message_varint(&tags), value = sm_message_varint(&tags);
        tags.is_damaged |= (key | value) > UINT32_MAX;
        layer->keys_needed = SM_MAX(layer->keys_needed, key + 1);
        layer->values_needed = SM_MAX(layer->values_needed, value + 1);
    }
    if (message.is_damaged || tags.is_damaged || feature->kind > SM_MVT_POLYGON)
        return fail("a feature is damaged", error);
    if (feature->kind && !read_geometry(geometry, feature, layer))
        return fail("a feature's geometry does not suit its type", error);
    return SM_OK;
}

static bool is_text(sm_span bytes)
{
    return sm_utf8_prefix(bytes) == bytes.size;
}

static bool is_value(sm_span bytes)
{
    sm_message message = sm_message_of(bytes);
    sm_message_field field;
    return sm_message_next(&message, &field) && !sm_message_has_more(&message) &&
           (field.number != SM_MVT_STRING || is_text(field.bytes));
}

static sm_status take_field(const reading *tile, const sm_message_field *field, layer_facts *layer,
                            sm_error *error)
{
    sm_mvt_feature feature = { .box = SM_EMPTY_BOX };
    layer->version = field->number == SM_MVT_VERSION ? field->value : layer->version;
    layer->names += field->number == SM_MVT_NAME;
    layer->keys += field->number == SM_MVT_KEY;
    layer->values += field->number == SM_MVT_VALUE;
    if ((field->number == SM_MVT_NAME || field->number == SM_MVT_KEY) && !is_text(field->bytes))
        return fail("a name is not UTF-8", error);
    if (field->number == SM_MVT_VALUE && !is_value(field->bytes))
        return fail("a value is damaged", error);
    if (field->number == SM_MVT_FEATURE)
        SM_TRY(read_feature(field->bytes, &feature, layer, error));
    return tile->visit(tile->context, field, field->number == SM_MVT_FEATURE ? &feature : NULL, error);
}

/* Moves past a field's key and size, or its value. The number is 0 at the end of the tile. */
static sm_status read_head(sm_unpacker *unpacker, sm_message_field *field, uint64_t *size, sm_error *error)
{
    sm_span bytes;
    SM_TRY(sm_unpacker_peek(unpacker, 2 * SM_VARINT_BYTES, &bytes, error));
    sm_message message = sm_message_of(bytes);
    *size = sm_message_head(&message, field);
    if (bytes.size && (message.is_damaged || !field->number || *size > INT64_MAX))
        return fail("it is not a vector tile", error);
    sm_unpacker_skip(unpacker, (size_t)(message.at - bytes.data));
    return SM_OK;
}

static sm_status read_body(sm_unpacker *unpacker, uint64_t size, sm_span *bytes, sm_error *error)
{
    SM_TRY(sm_unpacker_peek(unpacker, size, bytes, error));
    sm_unpacker_skip(unpacker, bytes->size);
    return bytes->size == size ? SM_OK : fail("it is cut short", error);
}

static sm_status read_layer(const reading *tile, uint64_t end, sm_error *error)
{
    layer_facts layer = { 0 };
    while (tile->unpacker->position < end) {
        sm_message_field field;
        uint64_t size;
        SM_TRY(read_head(tile->unpacker, &field, &size, error));
        SM_TRY(read_body(tile->unpacker, size, &field.bytes, error));
        if (!field.number || tile->unpacker->position > end)
            return fail("a layer is not as long as it says", error);
        SM_TRY(take_field(tile, &field, &layer, error));
    }
    if (layer.names != 1)
        return fail("a layer must have one name", error);
    if (layer.keys_needed > layer.keys || layer.values_needed > layer.values)
        return fail("a feature has a key or a value that its layer lacks", error);
    if (layer.starts_with_hole && layer.version >= 2)
        return fail("a polygon's first ring is wound as a hole", error);
    return SM_OK;
}

static sm_status read_layers(const reading *tile, sm_error *error)
{
    for (;;) {
        sm_message_field field;
        uint64_t size;
        SM_TRY(read_head(tile->unpacker, &field, &size, error));
        if (!field.number)
            return SM_OK;
        SM_TRY(field.number == SM_MVT_LAYER ? read_layer(tile, tile->unpacker->position + size, error)
                                            : read_body(tile->unpacker, size, &field.bytes, error));
    }
}

sm_status sm_mvt_read(sm_pmtiles *archive, const sm_pmtiles_entry *entry, sm_mvt_visitor *visit,
                      void *context, sm_error *error)
{
    reading tile = { .unpacker = &archive->unpacker, .visit = visit, .context = context };
    sm_pmtiles_section blob = { .offset = archive->header.data.offset + entry->offset, .size = entry->size };
    SM_TRY(sm_unpacker_begin(tile.unpacker, blob, archive->header.tile_compression, error));
    sm_status status = read_layers(&tile, error);
    if (status != SM_ERROR_DATA)
        return status;
    sm_error alone = *error;
    sm_tile_address address = sm_tile_address_of(entry->id);
    return sm_fail(error, SM_ERROR_DATA, NULL, "tile %" PRIu32 "/%" PRIu32 "/%" PRIu32 ": %s", address.zoom,
                   address.x, address.y, alone.cause);
}
