/* What the files of the source share. */
#ifndef SM_RUN_SOURCE_STATE_H
#define SM_RUN_SOURCE_STATE_H

#include "base/task_queue.h"
#include "run/boundaries.h"
#include "run/degrees.h"
#include "run/explode.h"
#include "run/rejects.h"
#include "run/source/source.h"

/* One piece on its way to being a batch. */
typedef struct {
    sm_task task;
    sm_source *source;
    sm_piece *piece;
    sm_batch batch;
    sm_batch rest;    /* Rows that a stage has left for the slot's next batch. */
    size_t first_row; /* Of the piece: where a resumed run starts. */
    sm_buffer scratch;
    size_t thread;
    uint64_t skip_rows; /* Which an earlier run has already written. */
    uint64_t decoded_rows;
    uint32_t geometry_types;
    sm_stray_row beyond_degrees;
    bool is_huge; /* It waits until it is alone, and is then decoded by the job's own thread. */
    sm_status status;
    sm_error error;
} sm_source_slot;

struct sm_source {
    sm_iterator iterator;
    sm_job *job;
    sm_boundaries boundaries;
    sm_inputs inputs;
    sm_schema plain;      /* For --no-geometry: the batches' schema without it. It borrows the fields. */
    sm_exploder exploder; /* It gives out the head, if that gains rows. */
    sm_rejects rejects;
    sm_causes causes;
    sm_task_queue queue;
    sm_status (*prepare)(void *context, const sm_batch *batch, sm_buffer *scratch, sm_error *error);
    void *context;
    bool head_is_given;   /* The caller holds its batch. */
    bool claims_are_over; /* For this input. */
    bool scanning, has_warned_of_degrees;
    bool has_given_notice; /* For this input. */
    size_t row_id;         /* Its column, or SM_NO_COLUMN. */
    bool tests_row_id;
    sm_checkpoint next_checkpoint; /* Its `before` is not kept up: that is the iterator's `counts`. */
};

static inline sm_source_slot *sm_source_slot_at(const sm_source *source, size_t position)
{
    return sm_task_queue_at(&source->queue, position);
}

/* What --limit counts. */
static inline uint64_t sm_source_rows_selected(const sm_source *source)
{
    return source->iterator.counts.rows_out - source->iterator.counts.rows_added;
}

/* Adds the slot's batch to the counts, and gives it its checkpoint. */
void sm_source_count_batch(sm_source *source, sm_source_slot *slot);

#endif
