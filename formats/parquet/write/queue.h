/* Hands full pages to the workers, which encode them and pass them on in the order that they came.
 * `groups` is theirs while any page is in flight. */
#ifndef SM_PARQUET_WRITE_QUEUE_H
#define SM_PARQUET_WRITE_QUEUE_H

#include "base/task_queue.h"
#include "parquet/write/groups.h"

typedef struct {
    const sm_layout *layout;
    sm_groups *groups;
    sm_page_encoder *encoders; /* One for each thread. */
    sm_task_queue tasks;
    size_t bytes;       /* Of the pages in flight. */
    size_t group_pages; /* Queued for the open row group. */
    bool is_thorough;
    bool is_resumable; /* As `groups` was after the last page that was collected. */
    bool has_failed;   /* Belongs to whoever passes pages on. */
} sm_page_queue;

sm_status sm_queue_open(sm_page_queue *queue, sm_groups *groups, sm_error *error);

/* Takes what `page` holds, and leaves it empty. */
sm_status sm_queue_page(sm_page_queue *queue, sm_page *page, sm_error *error);

/* Ends the row group after the page that was queued last. */
sm_status sm_queue_group_end(sm_page_queue *queue, const sm_group_end *end, sm_error *error);

/* Takes back the slots of pages that have been passed on, or with `wait`, of all. */
sm_status sm_queue_collect(sm_page_queue *queue, bool wait, sm_error *error);

void sm_queue_close(sm_page_queue *queue);

#endif
