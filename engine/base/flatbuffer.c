#include "base/flatbuffer.h"

/* Pads with zeros until a offset `ahead` bytes on is a multiple of `width`, which is a power of two up to 8.
 */
static size_t align(const sm_flat_builder *builder, size_t ahead, size_t width)
{
    sm_buffer *into = builder->into;
    uint8_t *to = sm_buffer_reserve(into, sizeof(uint64_t));
    if (to) {
        sm_store_u64(to, 0);
        into->size += (builder->start - into->size - ahead) & (width - 1);
    }
    return into->size;
}

static void link_to(const sm_flat_builder *builder, size_t from, size_t to)
{
    sm_flat_set(builder, from, &(uint32_t){ (uint32_t)(to - from) }, 4);
}

size_t sm_flat_begin(sm_flat_builder *builder, sm_buffer *into)
{
    *builder = (sm_flat_builder){ into, into->size };
    sm_buffer_append(into, &(uint64_t){ 0 }, 8);
    return builder->start + 4;
}

void sm_flat_end(const sm_flat_builder *builder)
{
    size_t size = align(builder, 0, 8) - builder->start - 4;
    sm_flat_set(builder, builder->start, &(uint32_t){ (uint32_t)size }, 4);
}

void sm_flat_add_table(const sm_flat_builder *builder, size_t from, size_t *offsets, size_t count)
{
    while (count && !offsets[count - 1])
        count--;
    size_t slots_size = 4 + 2 * count, slots = align(builder, slots_size, 4), table = slots + slots_size,
           end = table + 4;
    size_t most = slots_size + 4 + 16 * count;
    uint8_t *to = sm_buffer_reserve(builder->into, most);
    if (!to)
        return;
    memset(to, 0, most);
    for (size_t i = 0; i < count; i++) {
        size_t size = offsets[i];
        if (!size)
            continue;
        offsets[i] = end + ((builder->start - end) & (size - 1));
        end = offsets[i] + size;
        sm_store_u16(to + 4 + 2 * i, (uint16_t)(offsets[i] - table));
    }
    sm_store_u16(to, (uint16_t)slots_size);
    sm_store_u16(to + 2, (uint16_t)(end - table));
    sm_store_u32(to + slots_size, (uint32_t)slots_size);
    builder->into->size = end;
    link_to(builder, from, table);
}

size_t sm_flat_add_vector(const sm_flat_builder *builder, size_t from, size_t count, size_t width)
{
    size_t at = align(builder, 4, SM_MAX(width, 4));
    uint8_t *to = sm_buffer_reserve(builder->into, 4 + count * width);
    if (to) {
        sm_store_u32(to, (uint32_t)count);
        builder->into->size += 4 + count * width;
        link_to(builder, from, at);
    }
    return at + 4;
}

void sm_flat_add_string(const sm_flat_builder *builder, size_t from, sm_span text)
{
    size_t offset = sm_flat_add_vector(builder, from, text.size, 1);
    if (text.size)
        sm_flat_set(builder, offset, text.data, text.size);
    sm_buffer_byte(builder->into, 0);
}
