/* What the files of the writer share. */
#ifndef SM_GPKG_OUTPUT_H
#define SM_GPKG_OUTPUT_H

#include "gpkg/catalog.h"
#include "gpkg/encoder.h"
#include "gpkg/rtree.h"

/* What the table holds. Stored in journals. */
typedef struct {
    sm_checksum checksum; /* First, for sm_adopt_next_entry. */
    uint64_t rows, bytes;
    uint64_t nans;
    int64_t last_key;
    sm_extent extent; /* Its types are the input's, before any promotion. */
    sm_checkpoint next;
} sm_gpkg_tally;

/* Rows that follow one another, by their keys. */
typedef struct {
    int64_t first, last;
} sm_gpkg_range;

typedef struct {
    sm_writer base;
    sm_gpkg_catalog catalog;
    sm_output *output;
    uint32_t pages_before; /* The table's first. */
    sm_btree table;
    sm_gpkg_encoder encoder;
    sm_buffer keys; /* Of the batch at hand. */
    sm_rtree_packer index;
    sm_gpkg_tally held;
    uint64_t journaled_bytes;

    /* Where the input cannot be read again: the ranges that came with no multi, to undo a promotion. */
    sm_spool singles;
    sm_gpkg_range open_range;
    bool has_open_range;
} sm_gpkg_output;

#endif
