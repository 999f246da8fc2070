/* A page as its column gathered it, and the work that makes it what the file holds. */
#ifndef SM_PARQUET_WRITE_PAGE_H
#define SM_PARQUET_WRITE_PAGE_H

#include "parquet/write/compressor.h"
#include "parquet/write/statistics.h"

typedef enum { SM_PAGE_VALUES, SM_PAGE_INDEXES, SM_PAGE_DICTIONARY } sm_page_kind;

typedef struct {
    const sm_leaf *leaf;
    sm_page_kind kind;
    size_t rows;
    sm_buffer levels;   /* A byte for each entry, null or not: its definition level. */
    sm_buffer repeats;  /* Likewise its repetition level, in a list or a map. */
    sm_buffer lengths;  /* A u32 for each byte array. */
    sm_buffer values;   /* Those that are not null, back to back; or a u16 index for each. */
    size_t value_count; /* Where byte arrays have headroom, and so `lengths` is not used. */
    size_t dictionary_count;
    sm_range range; /* Set already for indexes, which mean nothing without their dictionary. */
    bool is_thorough;
} sm_page;

/* What the footer needs to know of a page. */
typedef struct {
    uint64_t offset; /* Where it is held, until its chunk has a place in the file. */
    uint32_t stored_size, full_size, rows, entries, nulls;
    uint8_t kind, encoding;
    sm_range range;
} sm_page_facts;

typedef struct {
    sm_buffer header, body;
    sm_page_facts facts;
} sm_encoded_page;

/* For one thread at a time. */
typedef struct {
    sm_compressor compressor;
    sm_buffer body, scratch;
} sm_page_encoder;

sm_page sm_page_on(sm_budget *budget, const sm_leaf *leaf);
size_t sm_page_size(const sm_page *page);

/* Empties it, and lets go of any buffer that has grown past `keep` bytes. */
void sm_page_reset(sm_page *page, size_t keep);
sm_status sm_page_status(const sm_page *page, sm_error *error);

/* The number of its values that are not null. */
size_t sm_page_value_count(const sm_page *page);

/* May spoil the page's buffers. */
sm_status sm_page_encode(const sm_layout *layout, sm_page_encoder *encoder, sm_page *page,
                         sm_encoded_page *encoded, sm_error *error);

#endif
