/* Reads one compressed range of a file from front to back, holding only what is asked for at a time. */
#ifndef SM_PMTILES_CHECK_UNPACKER_H
#define SM_PMTILES_CHECK_UNPACKER_H

#include "base/inflater.h"
#include "io/file.h"
#include "pmtiles/layout.h"

#define SM_MOST_UNPACKED (256 * SM_MIB) /* For one directory, feature or value, or the metadata. */

/* Start it zeroed but for the file. */
typedef struct {
    const sm_file *file;
    sm_pmtiles_section left;
    uint8_t compression;
    bool has_ended;
    sm_inflater *inflater;
    sm_buffer packed, plain;
    sm_span unread;  /* Of `packed`. */
    size_t consumed; /* Of `plain`. */
    uint64_t position;
} sm_unpacker;

sm_status sm_unpacker_begin(sm_unpacker *unpacker, sm_pmtiles_section range, uint8_t compression,
                            sm_error *error);

/* Gives the next `size` bytes, or fewer at the end, without moving past them. They last until the next call.
 */
sm_status sm_unpacker_peek(sm_unpacker *unpacker, uint64_t size, sm_span *bytes, sm_error *error);

/* Moves past bytes that have been peeked at. */
static inline void sm_unpacker_skip(sm_unpacker *unpacker, size_t size)
{
    unpacker->consumed += size;
    unpacker->position += size;
}

void sm_unpacker_free(sm_unpacker *unpacker);

const char *sm_pmtiles_compression_name(uint8_t compression);

#endif
