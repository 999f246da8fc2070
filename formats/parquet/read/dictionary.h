/* The dictionary of a column chunk, in memory or on a shelf. */
#ifndef SM_PARQUET_READ_DICTIONARY_H
#define SM_PARQUET_READ_DICTIONARY_H

#include "base/buffer.h"
#include "io/shelf.h"

/* Start it zeroed, but for the budget of `held_starts`. */
typedef struct {
    const uint8_t *plain;
    const uint8_t *starts; /* Byte arrays: a u32 for each, where its length is stored, and one for the end. */
    uint32_t count;
    size_t longest;

    sm_buffer held_starts;
    const sm_shelved *page; /* NULL if it is in memory. Otherwise the starts are shelved too. */
    sm_shelved shelved_starts;
    bool is_large; /* Looking through the pointers could bring too much of it into memory at once. */
} sm_pqr_dictionary;

/* Where its page lies. */
typedef struct {
    sm_span plain;
    uint32_t count;
    size_t width; /* 0 for byte arrays. */
    const sm_shelved *shelved;
    sm_shelf *shelf;
    bool is_large;
} sm_pqr_dictionary_page;

/* Only a failure of the shelf, SM_ERROR_IO, comes with an `error`. */
sm_status sm_pqr_dictionary_load(sm_pqr_dictionary *dictionary, const sm_pqr_dictionary_page *page,
                                 sm_error *error);

/* For one that is large: where a byte array lies in the page. */
sm_status sm_pqr_dictionary_locate(const sm_pqr_dictionary *dictionary, uint32_t index, size_t *start,
                                   size_t *size, sm_error *error);

void sm_pqr_dictionary_rest(const sm_pqr_dictionary *dictionary);
void sm_pqr_dictionary_clear(sm_pqr_dictionary *dictionary);
void sm_pqr_dictionary_free(sm_pqr_dictionary *dictionary);

#endif
