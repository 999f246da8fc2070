/* As much of FlatBuffers as FlatGeobuf and Arrow's schema need. */
#ifndef SM_BASE_FLATBUFFER_H
#define SM_BASE_FLATBUFFER_H

#include "base/buffer.h"

/* ---- Reading. What points outside the bytes reads as absent, and marks them as damaged. ---- */

typedef struct {
    sm_span bytes;
    bool is_damaged;
} sm_flat;

typedef struct {
    sm_flat *flat;
    size_t at; /* 0 for a table that is absent. */
    sm_span slots;
} sm_flat_table;

static inline bool sm_flat_holds(sm_flat *flat, uint64_t at, uint64_t size)
{
    bool holds = at <= flat->bytes.size && size <= flat->bytes.size - at;
    flat->is_damaged |= !holds;
    return holds;
}

/* The table that the offset at `offset` leads to. The root's is at 0. */
static inline sm_flat_table sm_flat_follow(sm_flat *flat, size_t offset)
{
    const uint8_t *data = flat->bytes.data;
    sm_flat_table none = { .flat = flat };
    uint64_t at = sm_flat_holds(flat, offset, 4) ? (uint64_t)offset + sm_load_u32(data + offset) : UINT64_MAX;
    if (!sm_flat_holds(flat, at, 4))
        return none;
    uint64_t slots = at - (uint64_t)(int64_t)sm_load_i32(data + at);
    if (!sm_flat_holds(flat, slots, 4) ||
        !sm_flat_holds(flat, slots + 4, sm_load_u16(data + slots) - (uint64_t)4))
        return none;
    return (sm_flat_table){ flat, (size_t)at, { data + slots + 4, sm_load_u16(data + slots) - (size_t)4 } };
}

/* Where a field of `size` bytes is, or 0. */
static inline size_t sm_flat_offset(const sm_flat_table *table, size_t field, size_t size)
{
    size_t offset = 2 * field + 2 <= table->slots.size ? sm_load_u16(table->slots.data + 2 * field) : 0;
    return offset && sm_flat_holds(table->flat, (uint64_t)table->at + offset, size) ? table->at + offset : 0;
}

static inline uint64_t sm_flat_number(const sm_flat_table *table, size_t field, size_t size,
                                      uint64_t fallback)
{
    uint64_t value = 0;
    size_t offset = sm_flat_offset(table, field, size);
    if (offset)
        memcpy(&value, table->flat->bytes.data + offset, size);
    return offset ? value : fallback;
}

static inline sm_flat_table sm_flat_child(const sm_flat_table *table, size_t field)
{
    size_t offset = sm_flat_offset(table, field, 4);
    return offset ? sm_flat_follow(table->flat, offset) : (sm_flat_table){ .flat = table->flat };
}

/* The bytes of a vector or a string. `data` is NULL if it is absent. */
static inline sm_span sm_flat_vector(const sm_flat_table *table, size_t field, size_t width)
{
    sm_flat *flat = table->flat;
    size_t offset = sm_flat_offset(table, field, 4);
    uint64_t at = offset ? (uint64_t)offset + sm_load_u32(flat->bytes.data + offset) : 0;
    if (!offset || !sm_flat_holds(flat, at, 4))
        return (sm_span){ NULL, 0 };
    uint64_t size = (uint64_t)sm_load_u32(flat->bytes.data + at) * width;
    return sm_flat_holds(flat, at + 4, size) ? (sm_span){ flat->bytes.data + at + 4, (size_t)size }
                                             : (sm_span){ NULL, 0 };
}

/* One of a vector of tables. */
static inline sm_flat_table sm_flat_item(sm_flat *flat, sm_span tables, size_t index)
{
    return sm_flat_follow(flat, (size_t)(tables.data - flat->bytes.data) + 4 * index);
}

/* ---- Writing, from front to back: a table, and then what its fields lead to. Offsets are in `into`. ---- */

typedef struct {
    sm_buffer *into;
    size_t start; /* Of the size that comes first. Alignment counts from there. */
} sm_flat_builder;

/* Returns the offset of the root's offset. */
size_t sm_flat_begin(sm_flat_builder *builder, sm_buffer *into);
void sm_flat_end(const sm_flat_builder *builder);

/* Each of these points the offset at `from` to what it adds. */

/* `offsets` has each field's size, or 0 to leave it out, and is left with its offset. Fields start zeroed. */
void sm_flat_add_table(const sm_flat_builder *builder, size_t from, size_t *offsets, size_t count);

/* Returns the offset of its items, which are not set. */
size_t sm_flat_add_vector(const sm_flat_builder *builder, size_t from, size_t count, size_t width);
void sm_flat_add_string(const sm_flat_builder *builder, size_t from, sm_span text);

static inline void sm_flat_set(const sm_flat_builder *builder, size_t offset, const void *value, size_t size)
{
    if (!builder->into->failed)
        memcpy(builder->into->data + offset, value, size);
}

#endif
