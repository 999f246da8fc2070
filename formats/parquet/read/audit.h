/* For verify: holds a column chunk's statistics and page index against the values that are read. */
#ifndef SM_PARQUET_READ_AUDIT_H
#define SM_PARQUET_READ_AUDIT_H

#include "parquet/read/layout.h"
#include "parquet/read/pages.h"
#include "parquet/read/values.h"

/* Set `leaf`, `path` and the buffers' budget once. */
typedef struct {
    const sm_pqr_leaf *leaf;
    const char *path;
    sm_pqr_page_index index;

    const sm_pqr_group *group;
    const sm_pqr_chunk *chunk;
    size_t pages; /* Begun so far. */
    uint64_t rows, nulls, page_nulls;
    bool has_range, reached_min, reached_max;
} sm_pqr_audit;

sm_status sm_pqr_audit_chunk(sm_pqr_audit *audit, sm_thrift_in *in, const sm_pqr_group *group,
                             const sm_pqr_chunk *chunk, sm_error *error);
sm_status sm_pqr_audit_page(sm_pqr_audit *audit, const sm_pqr_page_header *header, sm_error *error);

/* Takes the last `entries` of `vector`, of which `count` have a value. They come from one page. */
sm_status sm_pqr_audit_values(sm_pqr_audit *audit, const sm_pqr_vector *vector, size_t entries, size_t count,
                              sm_error *error);
sm_status sm_pqr_audit_finish(sm_pqr_audit *audit, sm_error *error);

void sm_pqr_audit_free(sm_pqr_audit *audit);

#endif
