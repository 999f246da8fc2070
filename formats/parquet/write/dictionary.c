#include "parquet/write/dictionary.h"

#include <xxhash.h>

#include "parquet/write/bits.h"

#define MAX_VALUES 32767
#define SLOTS_PER_VALUE 3 /* At the least: a collision costs a mispredicted branch. */
#define SHORT_TEXT 16

sm_dictionary sm_dictionary_on(sm_budget *budget, size_t width, size_t memory)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (
        sm_dictionary){ .width = width, .memory = memory, .values = empty, .offsets = empty, .slots = empty };
}

void sm_dictionary_clear(sm_dictionary *dictionary)
{
    if (dictionary->count)
        memset(dictionary->slots.data, 0, dictionary->slots.size);
    dictionary->count = dictionary->values.size = dictionary->offsets.size = 0;
}

void sm_dictionary_free(sm_dictionary *dictionary)
{
    sm_buffer_free(&dictionary->values);
    sm_buffer_free(&dictionary->offsets);
    sm_buffer_free(&dictionary->slots);
}

bool sm_dictionary_has_room(const sm_dictionary *dictionary, size_t count, size_t bytes)
{
    size_t overhead = (dictionary->width ? 0 : sizeof(uint32_t)) + SLOTS_PER_VALUE * sizeof(uint16_t);
    count += dictionary->count;
    return count <= MAX_VALUES && dictionary->values.size + bytes + count * overhead <= dictionary->memory;
}

/* A value's first 16 bytes, with zeros past its end. */
typedef struct {
    uint64_t low, high;
} head;

SM_SPECIALISED head head_of(sm_span value, size_t width)
{
    static const uint8_t masks[2 * SHORT_TEXT] = { 255, 255, 255, 255, 255, 255, 255, 255,
                                                   255, 255, 255, 255, 255, 255, 255, 255 };
    if (width)
        return (head){ width == 4 ? sm_load_u32(value.data) : sm_load_u64(value.data), 0 };
    const uint8_t *mask = masks + SHORT_TEXT - SM_MIN(value.size, SHORT_TEXT);
    return (head){ sm_load_u64(value.data) & sm_load_u64(mask),
                   sm_load_u64(value.data + 8) & sm_load_u64(mask + 8) };
}

SM_SPECIALISED uint64_t hash_of(sm_span value, head start)
{
    const uint64_t golden = 0x9E3779B97F4A7C15u;
    if (value.size > SHORT_TEXT)
        return XXH3_64bits(value.data, value.size);
    uint64_t mixed = start.low * golden + start.high;
    return (mixed ^ mixed >> 32) * golden;
}

/* The slot that holds `value`, or the empty one where it belongs. */
SM_SPECIALISED uint8_t *find_slot(const sm_dictionary *dictionary, sm_span value, size_t width)
{
    head start = head_of(value, width);
    size_t mask = ((size_t)1 << dictionary->slot_bits) - 1;
    for (size_t at = (size_t)(hash_of(value, start) >> (64 - dictionary->slot_bits));; at = (at + 1) & mask) {
        uint8_t *slot = dictionary->slots.data + 2 * at;
        size_t held = sm_load_u16(slot);
        if (!held)
            return slot;
        sm_span known = width ? (sm_span){ dictionary->values.data + (held - 1) * width, width }
                              : sm_dictionary_value(dictionary, held - 1);
        head known_start = head_of(known, width);
        if (((known_start.low ^ start.low) | (known_start.high ^ start.high) | (known.size ^ value.size)) ==
                0 &&
            (value.size <= SHORT_TEXT || memcmp(known.data, value.data, value.size) == 0))
            return slot;
    }
}

static bool grow_table(sm_dictionary *dictionary)
{
    unsigned bits = SM_MAX(dictionary->slot_bits + 1, dictionary->memory < 16 * SM_KIB ? 5u : 10u);
    size_t size = (size_t)2 << bits;
    dictionary->slots.size = 0;
    uint8_t *slots = sm_buffer_reserve(&dictionary->slots, size);
    if (!slots)
        return false;
    memset(slots, 0, size);
    dictionary->slots.size = size;
    dictionary->slot_bits = bits;
    for (size_t i = 0; i < dictionary->count; i++)
        sm_store_u16(find_slot(dictionary, sm_dictionary_value(dictionary, i), dictionary->width),
                     (uint16_t)(i + 1));
    return true;
}

static bool add(sm_dictionary *dictionary, sm_span value, uint8_t *slot)
{
    sm_buffer_append(&dictionary->values, value.data, value.size);
    if (!dictionary->width) {
        if (!dictionary->count)
            sm_buffer_u32(&dictionary->offsets, 0);
        sm_buffer_u32(&dictionary->offsets, (uint32_t)dictionary->values.size);
    }
    if (dictionary->values.failed || dictionary->offsets.failed)
        return false;
    sm_store_u16(slot, (uint16_t)++dictionary->count);
    return dictionary->count * SLOTS_PER_VALUE <= (size_t)1 << dictionary->slot_bits ||
           grow_table(dictionary);
}

SM_SPECIALISED uint8_t *index_rows(sm_dictionary *dictionary, const uint8_t *values, const uint32_t *offsets,
                                   const uint8_t *valid, size_t count, uint8_t *indexes, size_t *taken,
                                   size_t width)
{
    /* Valid rows are listed first, without a branch, because nulls tend to fall at random. */
    enum { TILE = 256 };
    sm_dictionary view = *dictionary; /* A copy that the stores below cannot alias. */
    for (size_t first = 0; first < count; first += TILE) {
        uint8_t rows[TILE];
        size_t listed = 0;
        for (size_t i = 0; i < SM_MIN(count - first, TILE); i++) {
            rows[listed] = (uint8_t)i;
            listed += valid[first + i];
        }
        for (size_t i = 0; i < listed; i++, indexes += 2) {
            size_t row = first + rows[i];
            sm_span value = width ? (sm_span){ values + row * width, width }
                                  : (sm_span){ values + offsets[row], offsets[row + 1] - offsets[row] };
            uint8_t *slot = find_slot(&view, value, width);
            size_t held = sm_load_u16(slot);
            if (!held) {
                *taken = row;
                if (!sm_dictionary_has_room(dictionary, 1, value.size))
                    return indexes;
                if (!add(dictionary, value, slot))
                    return NULL;
                view = *dictionary;
                held = view.count;
            }
            sm_store_u16(indexes, (uint16_t)(held - 1));
        }
    }
    *taken = count;
    return indexes;
}

uint8_t *sm_dictionary_index(sm_dictionary *dictionary, const uint8_t *values, const uint32_t *offsets,
                             const uint8_t *valid, size_t count, uint8_t *indexes, size_t *taken)
{
    if (!dictionary->slot_bits && !grow_table(dictionary))
        return NULL;
    if (dictionary->width == 4)
        return index_rows(dictionary, values, offsets, valid, count, indexes, taken, 4);
    if (dictionary->width == 8)
        return index_rows(dictionary, values, offsets, valid, count, indexes, taken, 8);
    return index_rows(dictionary, values, offsets, valid, count, indexes, taken, 0);
}
