#include "model/nested.h"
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

/* One array of a nested column. Those of its members follow it. */
typedef struct {
    const sm_field *field;
    size_t size; /* The count of it and of the arrays below it. */
    size_t width, count, bytes;
    struct ArrowArray *node; /* NULL while the values are only counted. */
} nested_array;

static void list_nested_arrays(const sm_field *field, sm_buffer *nested_arrays)
{
    const sm_schema *members = sm_field_members(field);
    size_t start = nested_arrays->size;
    nested_array own = { .field = field, .width = sm_type_width(field->type) };
    sm_buffer_append(nested_arrays, &own, sizeof own);
    for (size_t i = 0; i < members->count; i++)
        list_nested_arrays(&members->fields[i], nested_arrays);
    if (!nested_arrays->failed)
        ((nested_array *)(void *)(nested_arrays->data + start))->size =
            (nested_arrays->size - start) / sizeof own;
}

static void set_bit(const void *bits, size_t at, bool value)
{
    ((uint8_t *)bits)[at / 8] |= (uint8_t)(value << at % 8);
}

/* A NULL `data` is a null. The members of a null struct need a slot too, and get a null if they may. */
static void add_value(nested_array *to, sm_span value)
{
    sm_type type = to->field->type;
    size_t at = to->count++;
    bool has_bytes = !to->width && !sm_type_is_nested(type), is_valid = value.data || to->field->is_required;
    sm_span items = value;
    for (bool more = type == SM_TYPE_STRUCT || (sm_type_is_nested(type) && items.size); more;
         more = items.size)
        for (nested_array *member = to + 1; member < to + to->size; member += member->size)
            add_value(member, items.size ? sm_item_next(&items) : (sm_span){ NULL, 0 });
    to->bytes += has_bytes ? value.size : 0;
    if (!to->node)
        return;
    const void **buffers = to->node->buffers;
    set_bit(buffers[0], at, is_valid);
    to->node->null_count += !is_valid;
    if (type == SM_TYPE_BOOL)
        set_bit(buffers[1], at, value.data && *value.data);
    else if (value.size && (to->width || has_bytes))
        memcpy(has_bytes ? (uint8_t *)buffers[2] + to->bytes - value.size
                         : (uint8_t *)buffers[1] + at * to->width,
               value.data, value.size);
    if (!to->width && type != SM_TYPE_STRUCT)
        ((uint32_t *)buffers[1])[at + 1] = (uint32_t)(has_bytes ? to->bytes : to[1].count);
}

static void add_rows(nested_array *to, const sm_column *column, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        add_value(to, column->valid[row] ? sm_column_get(column, row) : (sm_span){ NULL, 0 });
}

/* Gives an array whose values are counted, and those below it, zeroed buffers to fill. */
static void lay_out_nested_array(sm_arrow_block *block, struct ArrowArray *node, nested_array *own)
{
    sm_type type = own->field->type;
    size_t members = sm_field_members(own->field)->count, count = own->count;
    size_t buffers = 3;
    if (type == SM_TYPE_STRUCT)
        buffers = 1;
    else if (own->width || members)
        buffers = 2;
    fill(block, own->node = node, count, buffers, type == SM_TYPE_MAP ? 1 : members);
    size_t sizes[] = { count / 8 + 1, own->width ? count * own->width : (count + 1) * sizeof(uint32_t),
                       own->bytes };
    for (size_t i = 0; i < buffers; i++)
        node->buffers[i] = sm_arrow_block_take(block, sizes[i]);
    own->count = own->bytes = 0;
    if (type == SM_TYPE_MAP)
        fill(block, node = node->children[0], own[1].count, 1, members);
    struct ArrowArray **child = node->children;
    for (nested_array *member = own + 1; member < own + own->size; member += member->size)
        lay_out_nested_array(block, *child++, member);
}

static size_t column_room(const sm_column *column, size_t rows)
{
    return node_room(rows, column->width) + (column->width ? 0 : sm_arrow_room(column->offsets[rows]));
}

/* `nested_arrays` are those of the nested columns, in order. */
static size_t batch_room(const sm_schema *schema, const sm_batch *batch, nested_array *nested_arrays)
{
    size_t size = node_room(0, 0) + (schema->has_geometry ? column_room(&batch->geometry, batch->rows) : 0);
    for (size_t i = 0; i < schema->count; i++) {
        if (!sm_type_is_nested(schema->fields[i].type)) {
            size += column_room(&batch->columns[i], batch->rows);
            continue;
        }
        add_rows(nested_arrays, &batch->columns[i], batch->rows);
        for (const nested_array *end = nested_arrays + nested_arrays->size; nested_arrays < end;
             nested_arrays++)
            size += node_room(nested_arrays->count, nested_arrays->width) +
                    sm_arrow_room(nested_arrays->bytes) + node_room(0, 0);
    }
    return size;
}

static void fill_batch(sm_arrow_block *block, const sm_schema *schema, const sm_batch *batch,
                       nested_array *nested_arrays, struct ArrowArray *into)
{
    fill(block, into, batch->rows, 1, schema->count + schema->has_geometry);
    struct ArrowArray **column = into->children;
    if (schema->has_geometry)
        fill_column(block, *column++, &batch->geometry, batch->rows, SM_TYPE_BINARY);
    for (size_t i = 0; i < schema->count; i++) {
        if (!sm_type_is_nested(schema->fields[i].type)) {
            fill_column(block, column[i], &batch->columns[i], batch->rows, schema->fields[i].type);
            continue;
        }
        lay_out_nested_array(block, column[i], nested_arrays);
        add_rows(nested_arrays, &batch->columns[i], batch->rows);
        nested_arrays += nested_arrays->size;
    }
}

sm_status sm_arrow_export_batch(sm_arrow_block **shared, const sm_schema *schema, const sm_batch *batch,
                                struct ArrowArray *into, sm_error *error)
{
    sm_job *job = batch->job;
    sm_buffer nested_arrays = sm_buffer_on(&job->budget);
    for (size_t i = 0; i < schema->count; i++)
        if (sm_type_is_nested(schema->fields[i].type))
            list_nested_arrays(&schema->fields[i], &nested_arrays);
    bool has_room =
        !nested_arrays.failed &&
        sm_arrow_block_reserve(shared, &job->budget, batch_room(schema, batch, (void *)nested_arrays.data),
                               job->plan.layout_memory);
    if (has_room)
        fill_batch(*shared, schema, batch, (void *)nested_arrays.data, into);
    sm_buffer_free(&nested_arrays);
    return has_room ? SM_OK : sm_fail_memory(error);
}
