#include "parquet/write/columns.h"

struct sm_gathering_thread {
    sm_buffer scratch;
    sm_error error; /* Its status is SM_OK until a gatherer fails. */
};

sm_status sm_columns_open(sm_columns *columns, sm_page_queue *queue, sm_error *error)
{
    const sm_layout *layout = queue->layout;
    sm_budget *budget = &layout->job->budget;
    size_t threads = layout->job->plan.threads;
    columns->queue = queue;
    if (!(columns->gatherers = sm_alloc_array(budget, layout->leaf_count, sizeof *columns->gatherers)) ||
        !(columns->behind = sm_alloc_array(budget, layout->leaf_count, sizeof *columns->behind)) ||
        !(columns->threads = sm_alloc_array(budget, threads, sizeof *columns->threads)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < layout->leaf_count; i++)
        columns->gatherers[i] = sm_gatherer_on(budget, &layout->leaves[i]);
    for (size_t i = 0; i < threads; i++)
        columns->threads[i].scratch = sm_buffer_on(budget);
    return SM_OK;
}

static void gather_one(void *context, size_t item, size_t thread)
{
    const sm_columns *columns = context;
    struct sm_gathering_thread *own = &columns->threads[thread];
    if (own->error.status == SM_OK)
        (void)sm_gather(&columns->gatherers[columns->behind[item]], columns->batch, columns->end,
                        &own->scratch, &own->error);
}

/* Queues the pages that are ready, in the order of their leaves, and lists the leaves that are behind. */
static sm_status end_round(sm_columns *columns, size_t *behind, sm_error *error)
{
    const sm_layout *layout = columns->queue->layout;
    for (size_t i = 0; i < layout->job->plan.threads; i++)
        if (columns->threads[i].error.status != SM_OK)
            return (sm_status)(*error = columns->threads[i].error).status;
    *behind = 0;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const sm_leaf *leaf = &layout->leaves[i];
        SM_TRY(sm_gatherer_hand_over(&columns->gatherers[i], columns->queue, error));
        if (columns->gatherers[i].row < columns->end && (leaf->role != SM_LEAF_BOX || leaf->index == 0))
            columns->behind[(*behind)++] = i;
    }
    return SM_OK;
}

sm_status sm_columns_add(sm_columns *columns, const sm_batch *batch, size_t first, size_t count,
                         sm_error *error)
{
    const sm_layout *layout = columns->queue->layout;
    columns->batch = batch;
    columns->end = first + count;
    for (size_t i = 0; i < layout->leaf_count; i++)
        columns->gatherers[i].row = first;
    for (size_t behind;;) {
        SM_TRY(end_round(columns, &behind, error));
        if (!behind)
            return SM_OK;
        sm_workers_for_each(layout->job->workers, behind, gather_one, columns);
    }
}

sm_status sm_columns_end_chunks(sm_columns *columns, sm_error *error)
{
    for (size_t i = 0; i < columns->queue->layout->leaf_count; i++)
        SM_TRY(
            sm_gatherer_end_chunk(&columns->gatherers[i], columns->queue, &columns->threads->scratch, error));
    return SM_OK;
}

size_t sm_columns_pending(const sm_columns *columns, size_t first)
{
    size_t pending = 0;
    for (size_t i = first; i < columns->queue->layout->leaf_count; i++)
        pending += sm_gatherer_pending(&columns->gatherers[i]);
    return pending;
}

void sm_columns_close(sm_columns *columns)
{
    if (!columns->queue)
        return;
    const sm_layout *layout = columns->queue->layout;
    for (size_t i = 0; columns->threads && i < layout->leaf_count; i++)
        sm_gatherer_free(&columns->gatherers[i]);
    for (size_t i = 0; columns->threads && i < layout->job->plan.threads; i++)
        sm_buffer_free(&columns->threads[i].scratch);
    sm_free(&layout->job->budget, columns->gatherers);
    sm_free(&layout->job->budget, columns->behind);
    sm_free(&layout->job->budget, columns->threads);
}
