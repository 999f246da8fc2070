/* Unpacks a block of any size onto a shelf, through two small buffers. */
#ifndef SM_IO_STORED_BLOCK_H
#define SM_IO_STORED_BLOCK_H

#include "base/decompress.h"
#include "io/shelf.h"

typedef struct {
    const sm_file *file;
    uint64_t offset;
    size_t stored_size, size;
    size_t raw_size; /* So many bytes at its start are not compressed. */
    uint32_t codec;
} sm_stored_block;

/* Sets `is_damaged`, and gives SM_OK, for a block that does not unpack. Otherwise `into` is left mapped. */
sm_status sm_stored_block_shelve(sm_codecs *codecs, const sm_stored_block *block, sm_shelf *shelf,
                                 sm_shelved *into, bool *is_damaged, sm_error *error);

/* The CRC-32 of the stored bytes. */
sm_status sm_stored_block_crc(const sm_stored_block *block, uint32_t *crc, sm_error *error);

#endif
