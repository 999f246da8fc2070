/* What rows are ordered by, and the bytes that order them so. */
#ifndef SM_RUN_SORT_KEY_H
#define SM_RUN_SORT_KEY_H

#include "model/batch.h"

#define SM_MAX_KEY_COLUMNS 32

typedef struct {
    size_t fields[SM_MAX_KEY_COLUMNS]; /* Indexes into the schema. */
    size_t count;
    size_t partition_count; /* How many of the first are --partition-by's. */
    bool spatial;           /* The key ends in a Hilbert key, which is still to be completed. */
} sm_sort_key;

/* From --partition-by, --partition-size and --sort. SM_ERROR_DATA means that a column is missing. */
sm_status sm_sort_key_init(sm_sort_key *key, const sm_options *options, const sm_schema *schema,
                           sm_error *error);

/* What the keys of a batch that has rows usually take. */
size_t sm_sort_key_bytes(const sm_sort_key *key, const sm_batch *batch);

void sm_sort_key_append(const sm_sort_key *key, const sm_batch *batch, size_t row, sm_buffer *into);

#endif
