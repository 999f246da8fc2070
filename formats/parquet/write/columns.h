/* The gatherers of all of a file's leaves. Each column depends only on its own earlier values, so they take
 * their rows side by side, on as many threads as are idle. */
#ifndef SM_PARQUET_WRITE_COLUMNS_H
#define SM_PARQUET_WRITE_COLUMNS_H

#include "parquet/write/column.h"

/* Zeroed ones may be closed. */
typedef struct {
    sm_page_queue *queue;
    sm_gatherer *gatherers;
    sm_shreds *shreds; /* By leaf, if any column is nested. */
    size_t
        *items; /* What threads share out: the elements of nested columns, or the leaves that are behind. */
    struct sm_gathering_thread *threads;
    const sm_batch *batch;
    size_t first, end;
} sm_columns;

sm_status sm_columns_open(sm_columns *columns, sm_page_queue *queue, sm_error *error);
sm_status sm_columns_add(sm_columns *columns, const sm_batch *batch, size_t first, size_t count,
                         sm_error *error);
sm_status sm_columns_end_chunks(sm_columns *columns, sm_error *error);

/* The bytes that are not queued yet, of the leaves from `first` on. */
size_t sm_columns_pending(const sm_columns *columns, size_t first);

void sm_columns_close(sm_columns *columns);

#endif
