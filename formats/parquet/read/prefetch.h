/* Tells a remote file which column chunks will be read, some row groups ahead of their use. */
#ifndef SM_PARQUET_READ_PREFETCH_H
#define SM_PARQUET_READ_PREFETCH_H

#include "parquet/read/footer.h"

/* Start with the first five set. A zeroed one may be freed. */
typedef struct {
    sm_thrift_in *in;
    const sm_pqr_footer *footer;
    bool (*wants_group)(void *context, const sm_pqr_group *group);
    bool (*wants_leaf)(void *context, size_t leaf);
    void *context;

    sm_pqr_group ahead;     /* The last that has been looked at. */
    uint64_t bytes, chunks; /* Announced, and in groups that have not been entered. */
} sm_pqr_prefetch;

/* Call it on entering each row group that is wanted. */
sm_status sm_pqr_prefetch_from(sm_pqr_prefetch *prefetch, const sm_pqr_group *group, bool looks_ahead,
                               sm_error *error);

void sm_pqr_prefetch_free(sm_pqr_prefetch *prefetch);

#endif
