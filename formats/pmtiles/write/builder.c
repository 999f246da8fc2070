/* A fill is a feature that stands for a range of tiles. Those in force are merged into each tile that has
 * features of its own, and between such tiles they make one tile for a whole run. */
#include "pmtiles/write/builder.h"

#include <xxhash.h>

#include "base/protobuf.h"

#define SPOOL_BYTES (512 * SM_KIB)
#define STAGED_BYTES (32 * SM_KIB)
#define VALUE_SLOTS 65536
#define VALUE_BYTES (512 * SM_KIB)
#define LONGEST_RUN ((uint32_t)1 << 30)
#define NO_TILE UINT64_MAX

/* Part of a layer, whose size must be written before it. */
typedef struct {
    sm_buffer staged;
    sm_spool spool;
} layer_part;

/* A value that the layer has already. Its bytes end where those of the next start. */
typedef struct {
    uint32_t start, slot;
} known_value;

typedef struct {
    const sm_tile_store *store;
    const sm_thinning *rules;
    sm_packer *packer;
    sm_sorter *sorter;
    sm_buffer next;             /* The sorter's next payload; empty after the last. */
    sm_buffer fills, new_fills; /* Payloads, each after its size, in the order of their layers and ids. */
    uint64_t features;          /* In the tile. */
    uint64_t taken;

    size_t layer; /* The one that is open, if there are `features`. */
    layer_part tables, body;
    sm_buffer tags, transfer;
    uint32_t key_count, key_numbers[SM_MAX_FIELDS]; /* By field, from 1. */
    /* When these are full they are emptied, and values that come again are then repeated in the tile. */
    uint32_t first_value, value_count;
    uint16_t slots[VALUE_SLOTS]; /* From 1. */
    known_value values[VALUE_SLOTS / 2 + 1];
    sm_buffer value_bytes;
} builder;

static sm_tile_feature head_of(sm_span payload)
{
    sm_tile_feature feature;
    memcpy(&feature, payload.data, sizeof feature);
    return feature;
}

/* ---- A layer of a tile ---- */

static void put_sized(sm_buffer *into, uint32_t number, sm_span bytes)
{
    uint8_t *at = sm_buffer_reserve(into, 1 + SM_VARINT_BYTES + bytes.size);
    if (!at)
        return;
    into->size = (size_t)(sm_put_sized_head(at, number, bytes.size) - into->data);
    sm_buffer_append(into, bytes.data, bytes.size);
}

static void forget_values(builder *tile)
{
    for (size_t i = 0; i < tile->value_count; i++)
        tile->slots[tile->values[i].slot] = 0;
    tile->first_value += tile->value_count;
    tile->value_count = 0;
    tile->value_bytes.size = 0;
}

static uint32_t number_value(builder *tile, sm_span value)
{
    if (tile->value_count == VALUE_SLOTS / 2 || tile->value_bytes.size > VALUE_BYTES)
        forget_values(tile);
    uint32_t slot = (uint32_t)XXH3_64bits(value.data, value.size) % VALUE_SLOTS;
    for (; tile->slots[slot] && !tile->value_bytes.failed; slot = (slot + 1) % VALUE_SLOTS) {
        uint32_t index = tile->slots[slot] - 1U, start = tile->values[index].start;
        if (sm_span_equal(value,
                          (sm_span){ tile->value_bytes.data + start, tile->values[index + 1].start - start }))
            return tile->first_value + index;
    }
    sm_buffer_append(&tile->value_bytes, value.data, value.size);
    put_sized(&tile->tables.staged, SM_MVT_VALUE, value);
    tile->values[tile->value_count++].slot = slot;
    tile->values[tile->value_count].start = (uint32_t)tile->value_bytes.size;
    tile->slots[slot] = (uint16_t)tile->value_count;
    return tile->first_value + tile->value_count - 1;
}

static uint32_t number_key(builder *tile, size_t field)
{
    if (!tile->key_numbers[field]) {
        const char *key = sm_tile_store_layer(tile->store, tile->layer)->keys[field];
        put_sized(&tile->tables.staged, SM_MVT_KEY, sm_span_of(key));
        tile->key_numbers[field] = ++tile->key_count;
    }
    return tile->key_numbers[field] - 1;
}

static sm_status spill(layer_part *part, sm_error *error)
{
    SM_TRY(sm_buffer_status(&part->staged, error));
    if (part->staged.size < STAGED_BYTES)
        return SM_OK;
    sm_span bytes = sm_buffer_span(&part->staged);
    part->staged.size = 0;
    return sm_spool_append(&part->spool, bytes, error);
}

static sm_status pack_part(builder *tile, layer_part *part, sm_error *error)
{
    for (uint64_t done = 0; done < part->spool.size; done += STAGED_BYTES) {
        size_t size = (size_t)SM_MIN(STAGED_BYTES, part->spool.size - done);
        if (!sm_buffer_reserve(&tile->transfer, STAGED_BYTES))
            return sm_fail_memory(error);
        SM_TRY(sm_spool_read(&part->spool, done, tile->transfer.data, size, error));
        SM_TRY(sm_packer_write(tile->packer, (sm_span){ tile->transfer.data, size }, error));
    }
    SM_TRY(sm_packer_write(tile->packer, sm_buffer_span(&part->staged), error));
    sm_spool_clear(&part->spool);
    part->staged.size = 0;
    return SM_OK;
}

static void begin_layer(builder *tile, size_t index)
{
    const sm_tile_layer *layer = sm_tile_store_layer(tile->store, index);
    uint8_t field[1 + SM_VARINT_BYTES];
    sm_buffer *tables = &tile->tables.staged;
    tile->layer = index;
    forget_values(tile);
    tile->first_value = tile->key_count = 0;
    memset(tile->key_numbers, 0, layer->key_count * sizeof *tile->key_numbers);
    sm_buffer_append(tables, field, (size_t)(sm_put_varint_field(field, SM_MVT_VERSION, 2) - field));
    put_sized(tables, SM_MVT_NAME, sm_span_of(layer->name));
    sm_buffer_append(tables, field,
                     (size_t)(sm_put_varint_field(field, SM_MVT_EXTENT, tile->rules[index].extent) - field));
}

static sm_status end_layer(builder *tile, sm_error *error)
{
    uint8_t head[1 + SM_VARINT_BYTES];
    uint64_t size =
        tile->tables.spool.size + tile->tables.staged.size + tile->body.spool.size + tile->body.staged.size;
    sm_span bytes = { head, (size_t)(sm_put_sized_head(head, SM_MVT_LAYER, size) - head) };
    SM_TRY(sm_packer_write(tile->packer, bytes, error));
    SM_TRY(pack_part(tile, &tile->tables, error));
    SM_TRY(sm_packer_break(tile->packer, error));
    return pack_part(tile, &tile->body, error);
}

static sm_status add_feature(builder *tile, sm_span payload, sm_error *error)
{
    sm_tile_feature feature = head_of(payload);
    if (tile->features && feature.layer != tile->layer)
        SM_TRY(end_layer(tile, error));
    if (!tile->features++ || feature.layer != tile->layer)
        begin_layer(tile, feature.layer);

    const uint8_t *geometry = payload.data + sizeof feature;
    sm_span attributes = { geometry + feature.geometry_size,
                           payload.size - sizeof feature - feature.geometry_size };
    size_t most_tags = sm_tile_store_layer(tile->store, tile->layer)->key_count * SM_VARINT_BYTES, field;
    uint8_t *tags = sm_buffer_reserve(&tile->tags, most_tags), *at = tags;
    if (!tags)
        return sm_fail_memory(error);
    for (sm_span value; sm_tile_attribute_next(&attributes, &field, &value);) {
        at = sm_put_varint(at, number_key(tile, field));
        at = sm_put_varint(at, number_value(tile, value));
    }
    size_t tags_size = (size_t)(at - tags);
    size_t size = 1 + sm_varint_size(feature.id) +
                  (tags_size ? 1 + sm_varint_size(tags_size) + tags_size : 0) + 2 + 1 +
                  sm_varint_size(feature.geometry_size) + feature.geometry_size;
    sm_buffer *body = &tile->body.staged;
    if (tile->value_bytes.failed || !(at = sm_buffer_reserve(body, 1 + SM_VARINT_BYTES + size)))
        return sm_fail_memory(error);
    at = sm_put_varint_field(sm_put_sized_head(at, SM_MVT_FEATURE, size), SM_MVT_ID, feature.id);
    if (tags_size) {
        at = sm_put_sized_head(at, SM_MVT_TAGS, tags_size);
        memcpy(at, tags, tags_size);
    }
    at = sm_put_varint_field(at + tags_size, SM_MVT_TYPE, feature.kind);
    at = sm_put_sized_head(at, SM_MVT_GEOMETRY, feature.geometry_size);
    memcpy(at, geometry, feature.geometry_size);
    body->size = (size_t)(at - body->data) + feature.geometry_size;
    SM_TRY(spill(&tile->tables, error));
    return spill(&tile->body, error);
}

/* ---- Tiles ---- */

static uint64_t end_of(sm_tile_feature feature)
{
    return feature.tile + (feature.fill ? (uint64_t)1 << 2 * (feature.fill - 1) : 1);
}

static uint64_t next_tile(const builder *tile)
{
    return tile->next.size ? head_of(sm_buffer_span(&tile->next)).tile : NO_TILE;
}

static sm_span first_fill(sm_span fills)
{
    return (sm_span){ fills.data + sizeof(uint32_t), sm_load_u32(fills.data) };
}

static bool is_before(sm_tile_feature a, sm_tile_feature b)
{
    return a.layer != b.layer ? a.layer < b.layer : a.id < b.id;
}

static sm_status take_next(builder *tile, sm_error *error)
{
    if (++tile->taken % 4096 == 0)
        SM_TRY(sm_job_progress(tile->packer->job, "tiling", tile->taken, -1, error));
    return sm_sorter_take_next(tile->sorter, &tile->next, error);
}

/* Adds the features of tile `id`, and says where the first of them ends and where the last does. */
static sm_status merge_features(builder *tile, uint64_t id, uint64_t ends[2], bool *has_only_fills,
                                sm_error *error)
{
    sm_span fills = sm_buffer_span(&tile->fills), passed;
    tile->new_fills.size = 0;
    while (fills.size || next_tile(tile) == id) {
        sm_span payload = sm_buffer_span(&tile->next);
        bool is_new =
            next_tile(tile) == id && (!fills.size || is_before(head_of(payload), head_of(first_fill(fills))));
        if (!is_new) {
            payload = first_fill(fills);
            (void)sm_span_take(&fills, sizeof(uint32_t) + payload.size, 1, &passed);
        }
        uint64_t end = end_of(head_of(payload));
        if (end > id) {
            SM_TRY(add_feature(tile, payload, error));
            *has_only_fills &= head_of(payload).fill > 0;
            ends[0] = SM_MIN(ends[0], end);
            ends[1] = SM_MAX(ends[1], end);
        }
        if (end > id + 1) {
            sm_buffer_u32(&tile->new_fills, (uint32_t)payload.size);
            sm_buffer_append(&tile->new_fills, payload.data, payload.size);
        }
        if (is_new)
            SM_TRY(take_next(tile, error));
    }
    sm_buffer spent = tile->fills;
    tile->fills = tile->new_fills;
    tile->new_fills = spent;
    return sm_buffer_status(&tile->fills, error);
}

static sm_status build(builder *tile, uint64_t *features, sm_error *error)
{
    SM_TRY(take_next(tile, error));
    for (uint64_t id = next_tile(tile); id != NO_TILE;) {
        uint64_t ends[2] = { id + LONGEST_RUN, 0 };
        bool has_only_fills = true;
        tile->features = 0;
        SM_TRY(merge_features(tile, id, ends, &has_only_fills, error));
        uint64_t end = SM_MIN(ends[0], next_tile(tile));
        SM_TRY(end_layer(tile, error));
        SM_TRY(sm_packer_end_tile(tile->packer, id, (uint32_t)(end - id), has_only_fills, error));
        *features += tile->features * (end - id);
        id = ends[1] > end ? end : next_tile(tile);
    }
    return SM_OK;
}

sm_status sm_build_tiles(const sm_tile_store *store, const sm_thinning *rules, sm_sorter *sorter,
                         sm_packer *packer, uint64_t *features, sm_error *error)
{
    sm_job *job = packer->job;
    builder *tile = sm_alloc(&job->budget, sizeof *tile);
    if (!tile)
        return sm_fail_memory(error);
    tile->store = store;
    tile->rules = rules;
    tile->packer = packer;
    tile->sorter = sorter;
    tile->tables.spool = tile->body.spool = sm_spool_on(&job->budget, SPOOL_BYTES, job->temp_dir);
    sm_buffer *buffers[] = { &tile->next, &tile->fills,    &tile->new_fills,   &tile->tables.staged,
                             &tile->tags, &tile->transfer, &tile->value_bytes, &tile->body.staged };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        *buffers[i] = sm_buffer_on(&job->budget);
    sm_status status = build(tile, features, error);
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    sm_spool_close(&tile->tables.spool);
    sm_spool_close(&tile->body.spool);
    sm_free(&job->budget, tile);
    return status;
}
