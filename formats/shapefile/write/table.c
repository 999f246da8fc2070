/* Every row's place is known by now, so each block is read, laid out and written on a thread of its own. */
#include "shapefile/write/table.h"

#include "base/task_queue.h"

#define ROWS_BYTES (256 * SM_KIB) /* At a time: they are filled a field at a time, in cache. */

typedef struct {
    sm_task task;
    const sm_dbf_plan *plan;
    const sm_spool *blocks;
    const sm_file *file;
    uint32_t sizes[1 + SM_DBF_MOST_FIELDS];
    uint64_t offset, first_row; /* The first is that of its cells. */
    size_t size;
    sm_buffer scratch;
    sm_status status;
    sm_error error;
} block;

static uint64_t place_of(const sm_dbf_plan *plan, uint64_t row)
{
    return sm_dbf_header_bytes(plan) + row * plan->row_bytes;
}

static sm_status write_block(block *b, sm_error *error)
{
    const sm_dbf_plan *plan = b->plan;
    const uint8_t *cursors[SM_DBF_MOST_FIELDS];
    uint8_t *rows = sm_buffer_reserve(&b->scratch, ROWS_BYTES + b->size);
    if (!rows)
        return sm_fail_memory(error);
    uint8_t *cells = rows + ROWS_BYTES;
    SM_TRY(sm_spool_read(b->blocks, b->offset, cells, b->size, error));
    for (size_t i = 0; i < plan->schema->count; cells += b->sizes[++i])
        cursors[i] = cells;
    for (uint64_t row = b->first_row, end = row + b->sizes[0], count; row < end; row += count) {
        count = SM_MIN(end - row, ROWS_BYTES / plan->row_bytes);
        sm_dbf_put_rows(plan, cursors, row, (size_t)count, rows);
        SM_TRY(sm_file_write_at(b->file, place_of(plan, row),
                                (sm_span){ rows, (size_t)count * plan->row_bytes }, error));
    }
    return SM_OK;
}

static void run_block(sm_task *task, size_t thread)
{
    (void)thread;
    block *b = (block *)task;
    b->status = write_block(b, &b->error);
}

static sm_status write_blocks(sm_new_set *set, sm_task_queue *queue, block next, uint64_t rows,
                              sm_error *error)
{
    size_t fields = next.plan->schema->count, head = (1 + fields) * sizeof *next.sizes;
    while (next.first_row < rows || queue->count) {
        if (next.first_row == rows || sm_task_queue_is_full(queue)) {
            const block *done = sm_task_queue_await(queue);
            sm_task_queue_pop(queue);
            if (done->status != SM_OK) {
                *error = done->error;
                return done->status;
            }
            sm_new_set_note(set, SM_NEW_DBF, (uint64_t)done->sizes[0] * next.plan->row_bytes);
            SM_TRY(sm_job_progress(set->writer->job, "writing the table", done->first_row,
                                   (double)done->first_row / (double)rows, error));
            continue;
        }
        block *b = sm_task_queue_at(queue, queue->count);
        next.task = b->task;
        next.scratch = b->scratch.budget ? b->scratch : sm_buffer_on(next.file->budget);
        SM_TRY(sm_spool_read(next.blocks, next.offset, next.sizes, head, error));
        next.offset += head;
        next.size = 0;
        for (size_t i = 1; i <= fields; i++)
            next.size += next.sizes[i];
        *b = next;
        sm_task_queue_push(queue, true);
        next.offset += next.size;
        next.first_row += next.sizes[0];
    }
    return SM_OK;
}

sm_status sm_dbf_write_table(sm_new_set *set, const sm_dbf_plan *plan, const sm_spool *blocks, uint64_t rows,
                             sm_error *error)
{
    sm_job *job = set->writer->job;
    sm_buffer header = sm_buffer_on(&job->budget);
    sm_task_queue queue = { 0 };
    sm_dbf_put_header(plan, rows, &header);
    sm_status status = header.failed ? sm_fail_memory(error)
                                     : sm_new_set_append(set, SM_NEW_DBF, sm_buffer_span(&header), error);
    if (status == SM_OK)
        status = sm_task_queue_open(&queue, &job->budget, job->workers, SM_MIN(job->plan.pieces_ahead, 4),
                                    sizeof(block), (sm_task){ .run = run_block }, error);
    if (status == SM_OK)
        status = write_blocks(set, &queue,
                              (block){ .plan = plan, .blocks = blocks, .file = &set->files[SM_NEW_DBF] },
                              rows, error);
    sm_task_queue_cancel(&queue);
    for (size_t i = 0; i < queue.capacity; i++)
        sm_buffer_free(&((block *)sm_task_queue_at(&queue, i))->scratch);
    sm_task_queue_close(&queue, &job->budget);
    sm_buffer_free(&header);
    return status == SM_OK ? sm_new_set_append(set, SM_NEW_DBF, sm_span_of("\x1A"), error) : status;
}
