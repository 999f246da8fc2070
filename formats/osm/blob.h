/* The blobs that a file is a series of: finding them, unpacking them, and what the first one says. */
#ifndef SM_OSM_BLOB_H
#define SM_OSM_BLOB_H

#include "base/inflater.h"
#include "io/stored_block.h"
#include "model/batch.h"

typedef struct {
    uint64_t offset; /* Past its header. */
    size_t size;
    bool is_header, is_data;
    sm_stored_block content; /* If it is either of those. */
} sm_osm_blob;

/* Reads the header at `offset`. The next blob starts where this one ends. */
sm_status sm_osm_blob_at(const sm_file *file, uint64_t offset, sm_osm_blob *blob, sm_error *error);

/* For one thread at a time. */
typedef struct {
    size_t most_held; /* A larger block goes on the shelf. */
    sm_codecs codecs;
    sm_inflater *inflater; /* For a look at the start of a block. */
    sm_buffer stored, unpacked;
    sm_shelf shelf;
    sm_shelved shelved; /* Its `data` is NULL unless the last block is there. */
    size_t charged;     /* To the budget, for the part of that which is resident. */
} sm_osm_unpacker;

sm_osm_unpacker sm_osm_unpacker_on(sm_job *job, size_t most_held);

/* `content` has slack after it, and lasts until the next call. */
sm_status sm_osm_unpack(sm_osm_unpacker *unpacker, const sm_osm_blob *blob, sm_span *content,
                        sm_error *error);

/* Guesses from the start of a zlib block that it holds nothing but ways. `seems_so` is false for any other.
 */
sm_status sm_osm_guess_only_ways(sm_osm_unpacker *unpacker, const sm_osm_blob *blob, bool *seems_so,
                                 sm_error *error);

void sm_osm_unpacker_free(sm_osm_unpacker *unpacker);

/* Refuses a file that needs a feature which we lack. */
sm_status sm_osm_check_header(const sm_file *file, const sm_osm_blob *blob, sm_span content,
                              bool *has_locations_on_ways, sm_error *error);

sm_status sm_osm_fail_damaged(const sm_file *file, const sm_osm_blob *blob, sm_error *error);

#endif
