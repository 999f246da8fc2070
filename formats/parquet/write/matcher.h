/* Finds zstd's matches in WKB from where its coordinates lie, with no search. */
#ifndef SM_PARQUET_WRITE_MATCHER_H
#define SM_PARQUET_WRITE_MATCHER_H

#include "base/buffer.h"

#define SM_MIN_MATCH 3
#define SM_MATCHER_MAX_PAGE (2 * SM_MIB)

/* Laid out as zstd's ZSTD_Sequence: `literals` bytes as they are, then `length` from `offset` back. */
typedef struct {
    uint32_t offset, literals, length;
    uint32_t spare; /* zstd ignores it. */
} sm_match;

typedef struct {
    sm_buffer matches; /* Of sm_match. What follows the last one is literals. */
    sm_buffer seen;    /* Where each vertex last occurred, by its hash. */
} sm_matcher;

/* `page` lies in a buffer, whose slack is read, and holds geometries back to back from `start` to its
 * end, each after its length if it `has_lengths`. False if an allocation failed. */
bool sm_match_geometry(sm_matcher *matcher, sm_span page, size_t start, bool has_lengths);

#endif
