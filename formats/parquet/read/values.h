/* The values of a page, in any encoding, as plain arrays. */
#ifndef SM_PARQUET_READ_VALUES_H
#define SM_PARQUET_READ_VALUES_H

#include "base/buffer.h"
#include "parquet/read/encoding.h"

/* Entries of one leaf column. Only those at the highest definition level have a value. */
typedef struct {
    size_t entries, count;              /* All of them, and those with a value. */
    sm_buffer definitions, repetitions; /* A byte an entry; empty where the level is always 0. */
    sm_buffer values;                   /* Back to back. A boolean takes a byte. */
    sm_buffer ends;                     /* Byte arrays: a u32 each, where it ends in `values`. */
} sm_pqr_vector;

sm_pqr_vector sm_pqr_vector_on(sm_budget *budget);
void sm_pqr_vector_reset(sm_pqr_vector *vector, size_t keep);
void sm_pqr_vector_free(sm_pqr_vector *vector);
size_t sm_pqr_vector_bytes(const sm_pqr_vector *vector);

/* `width` is 0 for byte arrays. */
static inline sm_span sm_pqr_vector_get(const sm_pqr_vector *vector, size_t width, size_t index)
{
    if (width)
        return (sm_span){ vector->values.data + index * width, width };
    uint32_t start = index ? sm_load_u32(vector->ends.data + 4 * index - 4) : 0;
    return (sm_span){ vector->values.data + start, sm_load_u32(vector->ends.data + 4 * index) - start };
}

/* Set `physical`, `width` and the buffers' budget once. All input needs SM_BUFFER_SLACK bytes after it. */
typedef struct {
    uint32_t physical;
    size_t width; /* 0 for byte arrays. */

    sm_span dictionary;
    uint32_t dictionary_count;
    sm_buffer dictionary_starts; /* Byte arrays: a u32 each, where its length is stored. */
    size_t dictionary_longest;

    uint32_t encoding;
    size_t cost; /* Bytes that a value of this page takes once decoded: the mean, or a bound. */
    sm_span rest;
    size_t index; /* Values read, for the encodings that go by position. */
    sm_pqr_hybrid hybrid;
    sm_pqr_delta lengths, prefixes;
    sm_buffer previous;
} sm_pqr_values;

/* These give SM_OK, SM_ERROR_DATA, SM_ERROR_UNSUPPORTED or SM_ERROR_MEMORY; the caller words the error. */
sm_status sm_pqr_values_set_dictionary(sm_pqr_values *values, sm_span plain, uint32_t count);
sm_status sm_pqr_values_begin(sm_pqr_values *values, uint32_t encoding, sm_span bytes, uint32_t entries);
sm_status sm_pqr_values_read(sm_pqr_values *values, size_t count, sm_pqr_vector *into);

void sm_pqr_values_free(sm_pqr_values *values);

#endif
