/* Unpacks a page of any size onto a shelf, through two small buffers. */
#ifndef SM_PARQUET_READ_SPILL_H
#define SM_PARQUET_READ_SPILL_H

#include "io/shelf.h"
#include "parquet/read/codec.h"

typedef struct {
    const sm_file *file;
    uint64_t offset;
    size_t stored_size, size;
    size_t raw_size; /* So many bytes at its start are not compressed. */
    uint32_t codec;
} sm_pqr_stored_page;

/* Sets `is_damaged`, and gives SM_OK, for a page that does not unpack. Otherwise `into` is left mapped. */
sm_status sm_pqr_spill(sm_pqr_codecs *codecs, const sm_pqr_stored_page *page, sm_shelf *shelf,
                       sm_shelved *into, bool *is_damaged, sm_error *error);

/* The CRC-32 of the stored bytes. */
sm_status sm_pqr_stored_crc(const sm_pqr_stored_page *page, uint32_t *crc, sm_error *error);

#endif
