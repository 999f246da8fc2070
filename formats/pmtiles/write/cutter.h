/* Cuts rows into the features of one zoom's tiles, as records for the sorter. */
#ifndef SM_PMTILES_WRITE_CUTTER_H
#define SM_PMTILES_WRITE_CUTTER_H

#include "io/spool.h"
#include "model/geometry/snap.h"
#include "pmtiles/write/thinning.h"

/* A record's key is its tile's id. Its payload is this, unaligned, then MVT's commands, and then the row's
 * attributes. */
typedef struct {
    uint64_t tile, id;
    uint32_t geometry_size;
    uint16_t layer;
    uint8_t kind;
    uint8_t fill; /* 0, or for a polygon that covers them, it stands for 4^(fill - 1) consecutive tiles. */
} sm_tile_feature;

/* Records come in chunks, each after one of these. */
typedef struct {
    size_t size, count;
} sm_record_chunk;

/* For one thread at a time. Start it zeroed, and set the first three before each use. */
typedef struct {
    uint32_t zoom;
    const sm_thinning *rule;
    uint16_t layer;

    sm_spool *out; /* One large polygon may give more records than memory holds. */
    const sm_tile_row *row;
    bool is_drawn;
    sm_buffer records, rounded, is_kept, scratch, commands, clipped[SM_ZOOM_SLOTS];
    size_t record_count;
    sm_snapper snapper;
} sm_cutter;

void sm_cutter_open(sm_cutter *cutter, sm_budget *budget);
sm_status sm_cutter_cut(sm_cutter *cutter, sm_span rows, sm_spool *out, sm_error *error);
void sm_cutter_free(sm_cutter *cutter); /* It stays usable. */

#endif
