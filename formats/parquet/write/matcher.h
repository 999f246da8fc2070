/* Finds zstd's matches from where a page's values lie, with no search. */
#ifndef SM_PARQUET_WRITE_MATCHER_H
#define SM_PARQUET_WRITE_MATCHER_H

#include "parquet/write/frame.h"

#define SM_MATCHER_MAX_PAGE (2 * SM_MIB)
#define SM_MATCHER_SEEN_BITS 15 /* A slot for each vertex of a full page. */

typedef struct {
    bool is_scalar; /* For tests: the same frames without vector instructions. */
    sm_frame frame;
    uint32_t seen[1 << SM_MATCHER_SEEN_BITS]; /* Where each vertex last occurred, by its hash. */
} sm_matcher;

/* `page` lies in a buffer, whose slack is read, and holds geometries back to back from `start` to its
 * end, each after its length if it `has_lengths`. Replaces what `out` held by the page's frame. */
void sm_match_geometry(sm_matcher *matcher, sm_span page, size_t start, bool has_lengths, sm_buffer *out);

/* The same for values of one size, each of which is only compared with the one `stride` bytes before it. */
void sm_match_neighbours(sm_matcher *matcher, sm_span page, size_t start, size_t stride, sm_buffer *out);

#endif
