#include "model/map.h"
#include "run/arrow/export.h"

#define MAX_BUFFERS 3

static void release(struct ArrowArray *node)
{
    for (int64_t i = 0; i < node->n_children; i++) {
        if (node->children[i]->release)
            node->children[i]->release(node->children[i]);
    }
    sm_arrow_block *block = node->private_data;
    node->release = NULL; /* First, as the node may lie in the block. */
    sm_arrow_block_drop(block);
}

static void fill(sm_arrow_block *block, struct ArrowArray *node, size_t rows, size_t buffers, size_t children)
{
    *node = (struct ArrowArray){ .length = (int64_t)rows,
                                 .n_buffers = (int64_t)buffers,
                                 .n_children = (int64_t)children,
                                 .release = release,
                                 .private_data = sm_arrow_block_hold(block) };
    node->buffers = sm_arrow_block_take(block, MAX_BUFFERS * sizeof(void *));
    node->children = sm_arrow_block_take(block, children * sizeof(void *));
    for (size_t i = 0; i < children; i++)
        node->children[i] = sm_arrow_block_take(block, sizeof *node);
}

/* The most that a node with `rows` rows needs, short of its values' own bytes. */
static size_t node_room(size_t rows, size_t width)
{
    size_t fixed = sm_arrow_room(sizeof(struct ArrowArray)) + sm_arrow_room(sizeof(void *)) +
                   sm_arrow_room(MAX_BUFFERS * sizeof(void *));
    return fixed + sm_arrow_room(rows / 8 + 1) + sm_arrow_room(width ? rows * width : (rows + 1) * 4);
}

/* Packs bytes of 0 or 1 into bits. */
static uint8_t *pack(sm_arrow_block *block, const uint8_t *bytes, size_t count)
{
    uint8_t *bits = sm_arrow_block_take(block, count / 8 + 1);
    size_t at = 0;
    for (; at + 8 <= count; at += 8) /* The product gathers the low bit of each byte in its top byte. */
        bits[at / 8] = (uint8_t)(((sm_load_u64(bytes + at) & 0x0101010101010101) * 0x0102040810204080) >> 56);
    for (; at < count; at++)
        bits[at / 8] |= (uint8_t)((bytes[at] & 1) << at % 8);
    return bits;
}

static void fill_validity(sm_arrow_block *block, struct ArrowArray *node, const uint8_t *valid, size_t rows)
{
    if (!memchr(valid, 0, rows))
        return;
    node->buffers[0] = pack(block, valid, rows);
    size_t nulls = 0;
    for (size_t row = 0; row < rows; row++)
        nulls += !valid[row];
    node->null_count = (int64_t)nulls;
}

static void fill_column(sm_arrow_block *block, struct ArrowArray *node, const sm_column *column, size_t rows,
                        sm_type type)
{
    fill(block, node, rows, column->width ? 2 : 3, 0);
    fill_validity(block, node, column->valid, rows);
    if (type == SM_TYPE_BOOL) {
        node->buffers[1] = pack(block, column->values, rows);
    } else if (column->width) {
        node->buffers[1] = sm_arrow_block_copy(block, column->values, rows * column->width);
    } else {
        node->buffers[1] = sm_arrow_block_copy(block, column->offsets, (rows + 1) * sizeof *column->offsets);
        node->buffers[2] = sm_arrow_block_copy(block, column->bytes.data, column->offsets[rows]);
    }
}

typedef struct {
    size_t entries, key_bytes, value_bytes;
} map_size;

static map_size measure_maps(const sm_column *column, size_t rows)
{
    map_size size = { 0 };
    sm_span rest = { column->bytes.data, column->offsets[rows] };
    for (sm_span key, value; sm_map_next(&rest, &key, &value); size.entries++) {
        size.key_bytes += key.size;
        size.value_bytes += value.size;
    }
    return size;
}

/* A text array that is filled a value at a time. */
typedef struct {
    uint32_t *offsets;
    uint8_t *bytes;
} texts;

static texts begin_texts(sm_arrow_block *block, struct ArrowArray *node, size_t count, size_t bytes)
{
    texts result;
    fill(block, node, count, 3, 0);
    node->buffers[1] = result.offsets = sm_arrow_block_take(block, (count + 1) * sizeof(uint32_t));
    node->buffers[2] = result.bytes = sm_arrow_block_take(block, bytes);
    return result;
}

static void set_text(texts *array, size_t at, sm_span text)
{
    if (text.size)
        memcpy(array->bytes + array->offsets[at], text.data, text.size);
    array->offsets[at + 1] = array->offsets[at] + (uint32_t)text.size;
}

static void fill_maps(sm_arrow_block *block, struct ArrowArray *node, const sm_column *column, size_t rows)
{
    map_size size = measure_maps(column, rows);
    fill(block, node, rows, 2, 1);
    fill_validity(block, node, column->valid, rows);
    fill(block, node->children[0], size.entries, 1, 2);
    struct ArrowArray *key_node = node->children[0]->children[0],
                      *value_node = node->children[0]->children[1];
    texts keys = begin_texts(block, key_node, size.entries, size.key_bytes);
    texts values = begin_texts(block, value_node, size.entries, size.value_bytes);
    uint32_t *starts = sm_arrow_block_take(block, (rows + 1) * sizeof *starts), at = 0;
    uint8_t *valid = sm_arrow_block_take(block, size.entries / 8 + 1);
    node->buffers[1] = starts;
    value_node->buffers[0] = valid;
    for (size_t row = 0; row < rows; row++) {
        for (sm_span rest = sm_column_get(column, row), key, value; sm_map_next(&rest, &key, &value); at++) {
            set_text(&keys, at, key);
            set_text(&values, at, value);
            valid[at / 8] |= (uint8_t)((value.data != NULL) << at % 8);
            value_node->null_count += !value.data;
        }
        starts[row + 1] = at;
    }
}

static size_t column_room(const sm_column *column, size_t rows, sm_type type)
{
    size_t room = node_room(rows, column->width);
    if (type != SM_TYPE_MAP)
        return room + (column->width ? 0 : sm_arrow_room(column->offsets[rows]));
    map_size size = measure_maps(column, rows);
    return room + node_room(0, 0) + 2 * node_room(size.entries, 0) + sm_arrow_room(size.key_bytes) +
           sm_arrow_room(size.value_bytes);
}

sm_status sm_arrow_export_batch(sm_arrow_block **shared, const sm_schema *schema, const sm_batch *batch,
                                struct ArrowArray *into, sm_error *error)
{
    size_t rows = batch->rows, size = node_room(0, 0);
    if (schema->has_geometry)
        size += column_room(&batch->geometry, rows, SM_TYPE_BINARY);
    for (size_t i = 0; i < schema->count; i++)
        size += column_room(&batch->columns[i], rows, schema->fields[i].type);
    if (!sm_arrow_block_reserve(shared, &batch->job->budget, size, batch->job->plan.layout_memory))
        return sm_fail_memory(error);
    sm_arrow_block *block = *shared;
    fill(block, into, rows, 1, schema->count + schema->has_geometry);
    struct ArrowArray **column = into->children;
    if (schema->has_geometry)
        fill_column(block, *column++, &batch->geometry, rows, SM_TYPE_BINARY);
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->fields[i].type == SM_TYPE_MAP)
            fill_maps(block, column[i], &batch->columns[i], rows);
        else
            fill_column(block, column[i], &batch->columns[i], rows, schema->fields[i].type);
    }
    return SM_OK;
}
