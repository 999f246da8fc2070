/* Gathers one leaf's values into pages. Every cut falls on a row that the values alone decide, so the
 * pages are the same however the rows were batched. */
#ifndef SM_PARQUET_WRITE_COLUMN_H
#define SM_PARQUET_WRITE_COLUMN_H

#include "parquet/write/dictionary.h"
#include "parquet/write/queue.h"

typedef struct {
    sm_page_queue *queue;
    sm_page page;
    sm_dictionary dictionary;
    bool is_on_trial;    /* The chunk's first values will show whether its dictionary pays. */
    bool has_dictionary; /* Some page of the chunk refers to it. */
    sm_buffer *scratch;  /* Shared by all columns. */
} sm_gatherer;

sm_gatherer sm_gatherer_on(sm_page_queue *queue, const sm_leaf *leaf, sm_buffer *scratch);
sm_status sm_gather(sm_gatherer *column, const sm_batch *batch, size_t first, size_t count, sm_error *error);

/* Queues the chunk's last page and its dictionary. */
sm_status sm_gatherer_end_chunk(sm_gatherer *column, sm_error *error);

/* The bytes that are not queued yet. */
size_t sm_gatherer_pending(const sm_gatherer *column);

void sm_gatherer_free(sm_gatherer *column);

#endif
