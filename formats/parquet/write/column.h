/* Gathers one leaf's values into pages. Every cut falls on a row that the values alone decide, so the
 * pages are the same however the rows were batched. */
#ifndef SM_PARQUET_WRITE_COLUMN_H
#define SM_PARQUET_WRITE_COLUMN_H

#include "parquet/write/dictionary.h"
#include "parquet/write/queue.h"
#include "parquet/write/shred.h"

typedef struct {
    sm_page page;
    sm_dictionary dictionary;
    bool is_on_trial;    /* The chunk's first values will show whether its dictionary pays. */
    bool has_dictionary; /* Some page of the chunk refers to it. */
    bool is_ready;       /* The page is complete, and must be queued before any more is gathered. */
    bool falls_back;     /* The pages after it hold values. */
    size_t next, end;    /* What it has yet to take: rows of the batch, or else entries of its shreds. */
    sm_buffer *scratch;  /* That of the thread which is at work on it. */
} sm_gatherer;

sm_gatherer sm_gatherer_on(sm_budget *budget, const sm_leaf *leaf);

/* Takes all that it has yet to, or until its page is ready. For any thread. The covering's first side sees to
 * the three gatherers after it. */
sm_status sm_gather(sm_gatherer *column, const sm_batch *batch, const sm_shreds *shreds, sm_buffer *scratch,
                    sm_error *error);

/* Queues the page if it is ready. */
sm_status sm_gatherer_hand_over(sm_gatherer *column, sm_page_queue *queue, sm_error *error);

/* Queues the chunk's last page and its dictionary. */
sm_status sm_gatherer_end_chunk(sm_gatherer *column, sm_page_queue *queue, sm_buffer *scratch,
                                sm_error *error);

/* The bytes that are not queued yet. */
size_t sm_gatherer_pending(const sm_gatherer *column);

void sm_gatherer_free(sm_gatherer *column);

#endif
