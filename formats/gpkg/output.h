/* What the parts of the writer share. */
#ifndef SM_GPKG_OUTPUT_H
#define SM_GPKG_OUTPUT_H

#include <xxhash.h>

#include "gpkg/catalog.h"
#include "gpkg/rtree.h"
#include "io/spool.h"

#define SM_GPKG_PAGE_BYTES 16384

/* What the table holds. Stored in journals. */
typedef struct {
    uint64_t rows, bytes;
    uint64_t hash; /* The sum of the rows' hashes. */
    uint64_t nans;
    int64_t last_key;
    sm_extent extent; /* Its types are the input's, before any promotion. */
    sm_checkpoint next;
} sm_gpkg_tally;

/* Rows that follow one another, by their keys. */
typedef struct {
    int64_t first, last;
    uint64_t rows;
} sm_gpkg_range;

typedef struct {
    sm_writer base;
    sm_gpkg_catalog catalog;
    sm_db db;
    sm_file file; /* The same file, to start its writeback. */
    sm_gpkg_loader loader;
    sm_gpkg_target table;
    sm_rtree_packer index;
    sm_gpkg_tally held;
    uint64_t committed_bytes, written_back;

    /* Where the input cannot be read again: the ranges that came with no multi, to undo a promotion. */
    sm_spool singles;
    sm_gpkg_range open_range;
} sm_gpkg_output;

/* Of the cells from `start` on. */
static inline uint64_t sm_gpkg_hash_row(const sm_buffer *cells, size_t start, uint64_t key)
{
    return cells->size > start ? XXH3_64bits(cells->data + start, cells->size - start) * (2 * key + 1) : 0;
}

#endif
