/* The blobs that a file is a series of: finding them, unpacking them, and what the first one says. */
#ifndef SM_OSM_BLOB_H
#define SM_OSM_BLOB_H

#include "base/codecs.h"
#include "base/inflater.h"
#include "io/file.h"
#include "model/batch.h"

typedef struct {
    uint64_t offset;            /* Past its header. */
    size_t size, unpacked_size; /* The second is only a guess where the blob does not start with it. */
    bool is_header, is_data;
} sm_osm_blob;

/* Reads the header at `offset`. The next blob starts where this one ends. */
sm_status sm_osm_blob_at(const sm_file *file, uint64_t offset, sm_osm_blob *blob, sm_error *error);

/* For one thread at a time. Start with zeros. */
typedef struct {
    sm_buffer stored, unpacked;
    sm_inflater *zlib;
    ZSTD_DCtx *zstd;
} sm_osm_unpacker;

/* `content` has slack after it, and lasts until the next call. */
sm_status sm_osm_unpack(sm_osm_unpacker *unpacker, const sm_file *file, const sm_osm_blob *blob,
                        sm_span *content, sm_error *error);
void sm_osm_unpacker_free(sm_osm_unpacker *unpacker, sm_budget *budget);

/* Refuses a file that needs a feature which we lack. */
sm_status sm_osm_check_header(const sm_file *file, const sm_osm_blob *blob, sm_span content,
                              bool *has_locations_on_ways, sm_error *error);

sm_status sm_osm_fail_damaged(const sm_file *file, const sm_osm_blob *blob, sm_error *error);

#endif
