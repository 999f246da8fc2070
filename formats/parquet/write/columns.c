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
        !(columns->items = sm_alloc_array(budget, layout->leaf_count, sizeof *columns->items)) ||
        !(columns->threads = sm_alloc_array(budget, threads, sizeof *columns->threads)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < layout->leaf_count; i++)
        columns->gatherers[i] = sm_gatherer_on(budget, &layout->leaves[i]);
    for (size_t i = 0; i < threads; i++)
        columns->threads[i].scratch = sm_buffer_on(budget);
    bool is_nested = false;
    for (size_t i = 0; i < layout->leaf_count; i++)
        is_nested |= layout->leaves[i].role == SM_LEAF_NESTED;
    if (is_nested && !(columns->shreds = sm_alloc_array(budget, layout->leaf_count, sizeof *columns->shreds)))
        return sm_fail_memory(error);
    for (size_t i = 0; is_nested && i < layout->leaf_count; i++)
        columns->shreds[i] = sm_shreds_on(budget, &layout->leaves[i]);
    return SM_OK;
}

static void shred_one(void *context, size_t item, size_t thread)
{
    const sm_columns *columns = context;
    const sm_layout *layout = columns->queue->layout;
    const sm_element *element = &layout->elements[columns->items[item]];
    (void)sm_shred(layout, element, &columns->batch->columns[layout->leaves[element->first_leaf].index],
                   columns->first, columns->end, columns->shreds, &columns->threads[thread].error);
}

static void shred_all(sm_columns *columns)
{
    const sm_layout *layout = columns->queue->layout;
    size_t count = 0;
    for (size_t i = 0; i < layout->element_count; i += layout->elements[i].size)
        if (layout->leaves[layout->elements[i].first_leaf].role == SM_LEAF_NESTED)
            columns->items[count++] = i;
    sm_workers_for_each(layout->job->workers, count, shred_one, columns);
}

static void gather_one(void *context, size_t item, size_t thread)
{
    const sm_columns *columns = context;
    struct sm_gathering_thread *own = &columns->threads[thread];
    size_t leaf = columns->items[item];
    if (own->error.status == SM_OK)
        (void)sm_gather(&columns->gatherers[leaf], columns->batch,
                        columns->shreds ? &columns->shreds[leaf] : NULL, &own->scratch, &own->error);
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
        if (columns->gatherers[i].next < columns->gatherers[i].end &&
            (leaf->role != SM_LEAF_BOX || leaf->index == 0))
            columns->items[(*behind)++] = i;
    }
    return SM_OK;
}

sm_status sm_columns_add(sm_columns *columns, const sm_batch *batch, size_t first, size_t count,
                         sm_error *error)
{
    const sm_layout *layout = columns->queue->layout;
    columns->batch = batch;
    columns->first = first;
    columns->end = first + count;
    if (columns->shreds)
        shred_all(columns);
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const sm_shreds *shreds =
            columns->shreds && layout->leaves[i].role == SM_LEAF_NESTED ? &columns->shreds[i] : NULL;
        columns->gatherers[i].next = shreds ? 0 : first;
        columns->gatherers[i].end = shreds ? shreds->count : first + count;
    }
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
    for (size_t i = 0; columns->shreds && i < layout->leaf_count; i++)
        sm_shreds_free(&columns->shreds[i]);
    sm_free(&layout->job->budget, columns->shreds);
    sm_free(&layout->job->budget, columns->gatherers);
    sm_free(&layout->job->budget, columns->items);
    sm_free(&layout->job->budget, columns->threads);
}
