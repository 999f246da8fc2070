/* The reader's parallel half: it turns a piece's segments and locations into rows. */
#ifndef SM_OSM_DECODE_H
#define SM_OSM_DECODE_H

#include "osm/rings.h"
#include "osm/segment.h"

typedef struct {
    sm_piece base;
    sm_buffer segments, locations;
    size_t location_width;
    uint64_t rows_before; /* With those that were filtered out. */
    size_t rows;
    sm_buffer tags, xy;
    sm_osm_rings rings;
} sm_osm_piece;

sm_status sm_osm_decode(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);

#endif
