#include "parquet/write/queue.h"

typedef struct {
    sm_task task;
    sm_page_queue *queue;
    sm_page page;
    size_t size;
    sm_encoded_page encoded;
    bool ends_group; /* In place of holding a page. */
    bool is_resumable;
    sm_group_end end;
    sm_status status;
    sm_error error;
} page_task;

static void pass_on(sm_task *task)
{
    page_task *self = (page_task *)task;
    sm_page_queue *queue = self->queue;
    if (self->status == SM_OK && !queue->has_failed)
        self->status = self->ends_group
                           ? sm_groups_end(queue->groups, &self->end, &self->error)
                           : sm_groups_add_page(queue->groups, self->page.leaf, &self->encoded, &self->error);
    queue->has_failed |= self->status != SM_OK;
    self->is_resumable = queue->groups->is_resumable;
}

/* A signal must be able to break a wait on a pipe, and only the calling thread gets signals. */
static bool caller_passes_on(const sm_page_queue *queue)
{
    return sm_output_file(queue->groups->output)->is_stream;
}

static void run_encode(sm_task *task, size_t thread)
{
    page_task *self = (page_task *)task;
    sm_page_queue *queue = self->queue;
    self->status = self->ends_group ? SM_OK
                                    : sm_page_encode(queue->layout, &queue->encoders[thread], &self->page,
                                                     &self->encoded, &self->error);
    if (!caller_passes_on(queue))
        sm_task_queue_take_turn(&queue->tasks, task, pass_on);
}

sm_status sm_queue_open(sm_page_queue *queue, sm_groups *groups, sm_error *error)
{
    sm_job *job = groups->layout->job;
    size_t threads = job->plan.threads;
    sm_buffer empty = sm_buffer_on(&job->budget);
    *queue =
        (sm_page_queue){ .layout = groups->layout, .groups = groups, .is_resumable = groups->is_resumable };
    if (!(queue->encoders = sm_alloc_array(&job->budget, threads, sizeof *queue->encoders)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < threads; i++)
        queue->encoders[i] = (sm_page_encoder){ sm_compressor_on(job), empty, empty };

    /* A compressor is no smaller under a low ceiling, so there fewer pages may wait for one. */
    size_t waiting = job->plan.layout_memory < 24 * SM_MIB ? 1 : job->plan.layout_memory / (8 * SM_MIB);
    size_t capacity = threads == 1 ? 1 : threads + waiting;
    SM_TRY(sm_task_queue_open(&queue->tasks, &job->budget, job->workers, capacity, sizeof(page_task),
                              (sm_task){ .run = run_encode }, error));
    for (size_t i = 0; i < capacity; i++) {
        page_task *task = sm_task_queue_at(&queue->tasks, i);
        task->queue = queue;
        task->page = sm_page_on(&job->budget, NULL);
        task->encoded = (sm_encoded_page){ .header = empty, .body = empty };
    }
    return SM_OK;
}

static sm_status collect_head(sm_page_queue *queue, sm_error *error)
{
    page_task *head = sm_task_queue_await(&queue->tasks);
    if (caller_passes_on(queue))
        pass_on(&head->task);
    sm_task_queue_pop(&queue->tasks);
    queue->bytes -= head->size;
    queue->is_resumable = head->is_resumable;
    size_t keep = queue->layout->page_bytes / 2 * 3;
    sm_page_reset(&head->page, keep);
    sm_buffer_reset(&head->encoded.body, keep);
    if (head->status != SM_OK)
        *error = head->error;
    return head->status;
}

sm_status sm_queue_collect(sm_page_queue *queue, bool wait, sm_error *error)
{
    while (queue->tasks.count && (wait || sm_task_done(sm_task_queue_at(&queue->tasks, 0))))
        SM_TRY(collect_head(queue, error));
    return SM_OK;
}

/* Geometry fills a buffer as large as the task's, so the two trade places. Trading with any other column
 * would in time give every column such a buffer, so that is only done to spare a huge value a copy. */
static void hand_over(sm_buffer *from, sm_buffer *to, bool may_trade)
{
    sm_buffer held = *to;
    if (may_trade) {
        *to = *from;
        *from = held;
    } else {
        sm_buffer_append(to, from->data, from->size);
    }
}

sm_status sm_queue_page(sm_page_queue *queue, sm_page *page, sm_error *error)
{
    const sm_layout *layout = queue->layout;
    size_t size = sm_page_size(page), most_bytes = queue->tasks.capacity * (layout->page_bytes / 4 * 5);
    SM_TRY(sm_page_status(page, error));
    while (sm_task_queue_is_full(&queue->tasks) || (queue->tasks.count && queue->bytes + size > most_bytes))
        SM_TRY(collect_head(queue, error));

    page_task *task = sm_task_queue_at(&queue->tasks, queue->tasks.count);
    sm_page spare = task->page;
    task->page = *page;
    task->page.levels = spare.levels;
    task->page.repeats = spare.repeats;
    task->page.lengths = spare.lengths;
    task->page.values = spare.values;
    task->page.is_thorough = queue->is_thorough;
    hand_over(&page->levels, &task->page.levels, false);
    hand_over(&page->repeats, &task->page.repeats, false);
    hand_over(&page->lengths, &task->page.lengths, false);
    hand_over(&page->values, &task->page.values,
              page->leaf->role == SM_LEAF_GEOMETRY || page->values.size > 4 * layout->page_bytes);
    sm_page_reset(page, 2 * SM_MAX(page->leaf->page_bytes, page->leaf->dictionary_bytes) + SM_KIB);
    SM_TRY(sm_page_status(&task->page, error));

    task->size = size;
    task->ends_group = false;
    queue->group_pages++;
    queue->bytes += size;
    sm_task_queue_push(&queue->tasks, true);
    return SM_OK;
}

sm_status sm_queue_group_end(sm_page_queue *queue, const sm_group_end *end, sm_error *error)
{
    if (sm_task_queue_is_full(&queue->tasks))
        SM_TRY(collect_head(queue, error));
    page_task *task = sm_task_queue_at(&queue->tasks, queue->tasks.count);
    task->size = 0;
    task->ends_group = true;
    task->end = *end;
    queue->group_pages = 0;
    sm_task_queue_push(&queue->tasks, true);
    return SM_OK;
}

void sm_queue_close(sm_page_queue *queue)
{
    if (!queue->layout)
        return;
    sm_job *job = queue->layout->job;
    sm_task_queue_cancel(&queue->tasks);
    for (size_t i = 0; i < queue->tasks.capacity; i++) {
        page_task *task = sm_task_queue_at(&queue->tasks, i);
        sm_page_reset(&task->page, 0);
        sm_buffer_free(&task->encoded.header);
        sm_buffer_free(&task->encoded.body);
    }
    for (size_t i = 0; queue->encoders && i < job->plan.threads; i++) {
        sm_compressor_free(&queue->encoders[i].compressor);
        sm_buffer_free(&queue->encoders[i].body);
        sm_buffer_free(&queue->encoders[i].scratch);
    }
    sm_task_queue_close(&queue->tasks, &job->budget);
    sm_free(&job->budget, queue->encoders);
}
