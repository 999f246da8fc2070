/* The widths are known by now, so each block is read and laid out on any thread, and then written in turn. */
#include "shapefile/write/table.h"

#include "base/task_queue.h"

typedef struct {
    sm_task task;
    const sm_dbf_plan *plan;
    const sm_spool *blocks;
    size_t most_rows; /* That are laid out at a time. Padding can make a block's rows many times its size. */
    uint32_t sizes[1 + SM_DBF_MOST_FIELDS];
    uint64_t offset;            /* Of its cells. */
    uint64_t next_row, end_row; /* Those that are not laid out yet. */
    size_t size;
    sm_buffer scratch; /* The cells, and then `rows`. */
    const uint8_t *cursors[SM_DBF_MOST_FIELDS];
    sm_span rows;
    sm_status status;
    sm_error error;
} block;

static void lay_out_rows(block *b)
{
    size_t count = (size_t)SM_MIN(b->end_row - b->next_row, b->most_rows);
    uint8_t *rows = b->scratch.data + b->size;
    sm_dbf_put_rows(b->plan, b->cursors, b->next_row, count, rows);
    b->rows = (sm_span){ rows, count * b->plan->row_bytes };
    b->next_row += count;
}

static sm_status begin_block(block *b, sm_error *error)
{
    uint8_t *cells =
        sm_buffer_reserve(&b->scratch, b->size + SM_MIN(b->sizes[0], b->most_rows) * b->plan->row_bytes);
    if (!cells)
        return sm_fail_memory(error);
    SM_TRY(sm_spool_read(b->blocks, b->offset, cells, b->size, error));
    for (size_t i = 0; i < b->plan->schema->count; cells += b->sizes[++i])
        b->cursors[i] = cells;
    lay_out_rows(b);
    return SM_OK;
}

static void run_block(sm_task *task, size_t thread)
{
    (void)thread;
    block *b = (block *)task;
    b->status = begin_block(b, &b->error);
}

static sm_status write_block(sm_new_set *set, block *b, sm_error *error)
{
    if (b->status != SM_OK) {
        *error = b->error;
        return b->status;
    }
    for (; b->rows.size; lay_out_rows(b))
        SM_TRY(sm_new_set_append(set, SM_NEW_DBF, b->rows, error));
    return SM_OK;
}

static sm_status write_blocks(sm_new_set *set, sm_task_queue *queue, block next, uint64_t rows,
                              sm_error *error)
{
    size_t fields = next.plan->schema->count, head = (1 + fields) * sizeof *next.sizes;
    while (next.next_row < rows || queue->count) {
        if (next.next_row == rows || sm_task_queue_is_full(queue)) {
            block *done = sm_task_queue_await(queue);
            sm_task_queue_pop(queue);
            SM_TRY(write_block(set, done, error));
            SM_TRY(sm_job_progress(set->writer->job, "writing the table", done->end_row,
                                   (double)done->end_row / (double)rows, error));
            continue;
        }
        block *b = sm_task_queue_at(queue, queue->count);
        next.task = b->task;
        next.scratch = b->scratch.budget ? b->scratch : sm_buffer_on(&set->writer->job->budget);
        SM_TRY(sm_spool_read(next.blocks, next.offset, next.sizes, head, error));
        next.offset += head;
        next.size = 0;
        for (size_t i = 1; i <= fields; i++)
            next.size += next.sizes[i];
        next.end_row = next.next_row + next.sizes[0];
        *b = next;
        sm_task_queue_push(queue, true);
        next.offset += next.size;
        next.next_row = next.end_row;
    }
    return SM_OK;
}

sm_status sm_dbf_write_table(sm_new_set *set, const sm_dbf_plan *plan, const sm_spool *blocks, uint64_t rows,
                             sm_error *error)
{
    sm_job *job = set->writer->job;
    sm_buffer header = sm_buffer_on(&job->budget);
    sm_task_queue queue = { 0 };
    size_t most_rows = job->plan.piece_bytes / plan->row_bytes + 1;
    sm_dbf_put_header(plan, rows, &header);
    sm_status status = header.failed ? sm_fail_memory(error)
                                     : sm_new_set_append(set, SM_NEW_DBF, sm_buffer_span(&header), error);
    if (status == SM_OK)
        status = sm_task_queue_open(&queue, &job->budget, job->workers, SM_MIN(job->plan.pieces_ahead, 4),
                                    sizeof(block), (sm_task){ .run = run_block }, error);
    if (status == SM_OK)
        status = write_blocks(set, &queue, (block){ .plan = plan, .blocks = blocks, .most_rows = most_rows },
                              rows, error);
    sm_task_queue_cancel(&queue);
    for (size_t i = 0; i < queue.capacity; i++)
        sm_buffer_free(&((block *)sm_task_queue_at(&queue, i))->scratch);
    sm_task_queue_close(&queue, &job->budget);
    sm_buffer_free(&header);
    return status == SM_OK ? sm_new_set_append(set, SM_NEW_DBF, sm_span_of("\x1A"), error) : status;
}
