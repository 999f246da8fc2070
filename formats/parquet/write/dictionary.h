/* The distinct values of a column chunk, numbered in order of first appearance. */
#ifndef SM_PARQUET_WRITE_DICTIONARY_H
#define SM_PARQUET_WRITE_DICTIONARY_H

#include "base/buffer.h"

typedef struct {
    size_t width;  /* Of a value: 4, 8, or 0 for byte arrays. */
    size_t memory; /* The most that it may take. */
    size_t count;
    sm_buffer values, offsets; /* Byte arrays have count + 1 offsets, each a u32. */
    sm_buffer slots;           /* An open hash table of u16: an index plus 1, or 0 for none. */
    unsigned slot_bits;
} sm_dictionary;

sm_dictionary sm_dictionary_on(sm_budget *budget, size_t width, size_t memory);
void sm_dictionary_clear(sm_dictionary *dictionary);
void sm_dictionary_free(sm_dictionary *dictionary);

/* Whether `count` new values of `bytes` in all would fit. */
bool sm_dictionary_has_room(const sm_dictionary *dictionary, size_t count, size_t bytes);

/* Looks up rows 0 to `count` - 1 of a column, adding what is new, and stores a u16 index for each row
 * that is valid. Byte arrays lie in a buffer, whose slack is read. `taken` falls short of `count` at a new
 * value that there is no room for. Returns the end of the indexes, or NULL if an allocation failed. */
uint8_t *sm_dictionary_index(sm_dictionary *dictionary, const uint8_t *values, const uint32_t *offsets,
                             const uint8_t *valid, size_t count, uint8_t *indexes, size_t *taken);

static inline sm_span sm_dictionary_value(const sm_dictionary *dictionary, size_t index)
{
    if (dictionary->width)
        return (sm_span){ dictionary->values.data + index * dictionary->width, dictionary->width };
    uint32_t start = sm_load_u32(dictionary->offsets.data + 4 * index);
    return (sm_span){ dictionary->values.data + start,
                      sm_load_u32(dictionary->offsets.data + 4 * index + 4) - start };
}

#endif
