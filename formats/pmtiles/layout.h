/* What the specifications of PMTiles and MVT fix. */
#ifndef SM_PMTILES_LAYOUT_H
#define SM_PMTILES_LAYOUT_H

#include "base/buffer.h"

#define SM_PMTILES_MAGIC "PMTiles\3"
#define SM_PMTILES_FRONT 16384 /* The header and the root directory lie within this. */
#define SM_PMTILES_DEGREE 1e7
#define SM_PMTILES_LAST_ZOOM 31

enum { SM_PMTILES_UNCOMPRESSED = 1, SM_PMTILES_GZIP };
enum { SM_PMTILES_MVT = 1 };

typedef struct __attribute__((packed)) {
    uint64_t offset, size;
} sm_pmtiles_section;

typedef struct __attribute__((packed)) {
    char magic[8];
    sm_pmtiles_section root, metadata, leaves, data;
    uint64_t tiles, entries, blobs; /* Each is 0 if it is unknown. */
    uint8_t is_clustered, inner_compression, tile_compression, tile_type, min_zoom, max_zoom;
    int32_t west, south, east, north;
    uint8_t view_zoom;
    int32_t view_longitude, view_latitude;
} sm_pmtiles_header;

_Static_assert(sizeof(sm_pmtiles_header) == 127, "it is copied to and from the file as it is");

/* `run` consecutive tiles share one blob. A run of 0 points to a leaf directory. */
typedef struct {
    uint64_t id, offset;
    uint32_t size, run;
} sm_pmtiles_entry;

typedef struct {
    uint32_t zoom, x, y;
} sm_tile_address;

static inline uint64_t sm_tile_first_id(uint32_t zoom)
{
    return (((uint64_t)1 << 2 * zoom) - 1) / 3;
}

/* Ids run along a Hilbert curve, so the tiles under one tile of a lower zoom are consecutive. */
uint64_t sm_tile_id(sm_tile_address tile);
sm_tile_address sm_tile_address_of(uint64_t id);

/* The numbers of MVT's fields. */
enum { SM_MVT_LAYER = 3 };
enum { SM_MVT_NAME = 1, SM_MVT_FEATURE, SM_MVT_KEY, SM_MVT_VALUE, SM_MVT_EXTENT, SM_MVT_VERSION = 15 };
enum { SM_MVT_ID = 1, SM_MVT_TAGS, SM_MVT_TYPE, SM_MVT_GEOMETRY };
enum { SM_MVT_STRING = 1, SM_MVT_FLOAT, SM_MVT_DOUBLE, SM_MVT_INT, SM_MVT_UINT, SM_MVT_SINT, SM_MVT_BOOL };

typedef enum { SM_MVT_POINT = 1, SM_MVT_LINE, SM_MVT_POLYGON } sm_mvt_kind;
#define SM_MVT_KINDS 4 /* For arrays, in which 0 is unused. */

enum { SM_MVT_MOVE_TO = 1, SM_MVT_LINE_TO, SM_MVT_CLOSE_PATH = 7 };
#define SM_MVT_USUAL_EXTENT 4096

#endif
