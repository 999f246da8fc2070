/* The values of a page, in any encoding, as plain arrays. */
#ifndef SM_PARQUET_READ_VALUES_H
#define SM_PARQUET_READ_VALUES_H

#include "parquet/read/dictionary.h"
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

    sm_pqr_dictionary dictionary;
    const sm_shelved *shelved; /* The page, or NULL if it is in memory. Set it before each begins. */

    uint32_t encoding;
    size_t cost; /* Bytes that a value of this page takes once decoded: the mean, or a bound. */
    sm_span rest;
    size_t index; /* Values read, for the encodings that go by position. */
    sm_pqr_hybrid hybrid;
    sm_pqr_delta lengths, prefixes;
    sm_buffer previous;
} sm_pqr_values;

/* Only a failure of the shelf, SM_ERROR_IO, comes with an `error`. The caller words any other. */
sm_status sm_pqr_values_begin(sm_pqr_values *values, uint32_t encoding, sm_span bytes, uint32_t entries);
sm_status sm_pqr_values_read(sm_pqr_values *values, size_t count, sm_pqr_vector *into, sm_error *error);

/* For a page in which lengths may vary too much for their mean to tell. Looks at the next byte arrays, up to
 * `most_bytes` of them or else one, and makes `cost` theirs. Returns their count, or SIZE_MAX if it is all.
 */
size_t sm_pqr_values_look_ahead(sm_pqr_values *values, size_t most_bytes);

void sm_pqr_values_free(sm_pqr_values *values);

#endif
