#include "run/sort/sort.h"

#include "base/task_queue.h"
#include "io/path.h"
#include "io/sorter.h"
#include "model/hilbert.h"
#include "run/sort/rows.h"

/* One batch is with the writer, one is being unpacked, and one waits. */
#define SLOTS 3
#define LEAST_MEMORY SM_MIB

/* How far the source has been read. Stored in journals. */
typedef struct {
    sm_checkpoint next;
    sm_counts counts;
    uint64_t rows;
    uint32_t complete, records_are_lines;
    sm_hilbert_sample sample; /* Last, since only a spatial sort stores it. */
} sort_bookmark;

typedef struct {
    sm_task task;
    sm_buffer payloads;
    size_t rows;
    bool huge;
    sm_batch batch;
    sm_status status;
    sm_error error;
} sort_slot;

typedef struct {
    sm_iterator iterator;
    sm_job *job;
    sm_source *source;
    sm_schema schema; /* A copy, as the source is closed first. */
    sm_sort_key key;
    bool awaits_column; /* The key names a column that the source may yet discover. */
    char *spill_path;
    sm_sorter *sorter;
    uint64_t used_at_open; /* Of the budget. The writer opens next, and holds what it takes while it waits. */
    sort_bookmark read;
    sm_hilbert curve;

    bool merging;
    size_t batch_bytes;
    uint64_t position; /* Of the next row to take from the sorter. */
    sm_task_queue queue;
    bool head_is_given; /* The caller holds its batch. */
} sorted_iterator;

bool sm_sort_wanted(const sm_options *options)
{
    return options->sort || options->partition_by || options->partition_size;
}

/* ---- Memory ---- */

/* The sorter gains little from more than this, and one huge feature may need the rest. */
static size_t memory_besides(const sm_plan *plan, uint64_t taken)
{
    uint64_t left = plan->total_memory - SM_MIN(taken, plan->total_memory);
    uint64_t ample = 24 * SM_MIB;
    left = left > ample ? ample + (left - ample) / 4 : left;
    return (size_t)SM_MIN(SM_MAX(left, LEAST_MEMORY), 1024 * SM_MIB);
}

static size_t reading_memory(const sm_plan *plan, uint64_t idle_writer)
{
    size_t packed_rows = plan->pieces_ahead * 2 * plan->piece_bytes;
    return memory_besides(plan, idle_writer + plan->source_memory + packed_rows);
}

static size_t merging_memory(const sorted_iterator *sort)
{
    const sm_plan *plan = &sort->job->plan;
    size_t margin = plan->writer_memory / 5; /* Wider merges gain little, and a writer may run over. */
    return memory_besides(plan, (uint64_t)plan->writer_memory + margin + SLOTS * 3 * sort->batch_bytes);
}

/* ---- Reading ---- */

static sm_status pack_batch(void *context, const sm_batch *batch, sm_buffer *scratch, sm_error *error)
{
    const sorted_iterator *sort = context;
    return sm_rows_pack(&sort->key, sort->iterator.schema, batch, scratch, error);
}

static void complete_key(void *context, uint8_t *key, size_t size)
{
    const sorted_iterator *sort = context;
    sm_hilbert_complete_key(&sort->curve, key + size - SM_HILBERT_KEY_SIZE);
}

static sm_status report_merging(void *context, uint64_t rows, double fraction, sm_error *error)
{
    const sorted_iterator *sort = context;
    return sm_job_progress(sort->job, "sorting", rows, fraction, error);
}

static sm_status add_batch(sorted_iterator *sort, const sm_batch *batch, sm_error *error)
{
    sort_bookmark *read = &sort->read;
    read->next = batch->checkpoint;
    read->next.row += batch->rows;
    read->rows += batch->rows;
    read->records_are_lines = batch->records_are_lines;
    if (sort->key.spatial)
        sm_hilbert_observe(&read->sample, batch->boxes, batch->rows);
    return sm_sorter_add_packed(sort->sorter, sm_source_scratch(sort->source), batch->rows, read, error);
}

static sm_status read_source(sorted_iterator *sort, sm_error *error)
{
    sm_iterator *rows = sm_source_iterator(sort->source);
    if (sort->read.rows)
        SM_TRY(rows->seek(rows, &sort->read.next, error));
    for (;;) {
        const sm_batch *batch;
        SM_TRY(rows->next(rows, &batch, error));
        if (!batch)
            break;
        if (!sort->awaits_column)
            SM_TRY(add_batch(sort, batch, error));
        SM_TRY(sm_job_progress(sort->job, "reading", rows->counts.rows_out, rows->fraction, error));
    }
    sort->read.counts = rows->counts;
    sort->read.complete = true;
    return sort->awaits_column ? sm_sort_key_init(&sort->key, &sort->job->options, rows->schema, error)
                               : SM_OK;
}

/* Leaves the sorter at the row that `position` names. */
static sm_status sort_source(sorted_iterator *sort, sm_error *error)
{
    bool was_complete = sort->read.complete;
    uint64_t idle_writer = SM_MAX(sort->job->budget.used, sort->used_at_open) - sort->used_at_open;
    sm_sorter_set_memory(sort->sorter, reading_memory(&sort->job->plan, idle_writer));
    /* The source completes the list of rejects at its end. */
    if (!was_complete || sort->job->options.rejects)
        SM_TRY(read_source(sort, error));
    sort->iterator.counts = sort->read.counts;
    sm_hilbert_fit(&sort->curve, &sort->read.sample);
    SM_TRY(sm_sorter_finish(sort->sorter, merging_memory(sort), was_complete ? NULL : &sort->read, error));

    size_t size;
    for (uint64_t row = 0; row < sort->position && sm_sorter_peek(sort->sorter, &size); row++) {
        SM_TRY(sm_sorter_take(sort->sorter, NULL, error));
        if (row % 65536 == 0)
            SM_TRY(sm_job_progress(sort->job, "resuming", row, (double)row / (double)sort->position, error));
    }
    sort->merging = true;
    return SM_OK;
}

/* ---- Merging ---- */

static void unpack_slot(sm_task *task, size_t thread)
{
    (void)thread;
    sort_slot *slot = (sort_slot *)task;
    slot->status = sm_rows_unpack(&slot->payloads, slot->rows, &slot->batch, &slot->error);
    if (slot->huge)
        sm_buffer_free(&slot->payloads);
}

static sm_status fill_slot(sorted_iterator *sort, sort_slot *slot, sm_error *error)
{
    size_t size, bytes = 0, row_cost = sm_batch_row_cost(sort->iterator.schema);
    slot->rows = slot->payloads.size = 0;
    while (sm_sorter_peek(sort->sorter, &size) && (!slot->rows || bytes + size <= sort->batch_bytes)) {
        uint8_t *to = sm_buffer_reserve(&slot->payloads, size);
        if (!to)
            return sm_fail_memory(error);
        SM_TRY(sm_sorter_take(sort->sorter, to, error));
        slot->payloads.size += size;
        slot->rows++;
        bytes += size + row_cost;
    }
    slot->batch.records_are_lines = sort->read.records_are_lines;
    slot->batch.checkpoint = (sm_checkpoint){ .row = sort->position };
    sort->position += slot->rows;
    sm_task_queue_push(&sort->queue, true);
    return SM_OK;
}

/* Only one huge row is held at a time: it waits for an empty queue. */
static sm_status fill_queue(sorted_iterator *sort, sm_error *error)
{
    size_t size;
    while (!sm_task_queue_is_full(&sort->queue) && sm_sorter_peek(sort->sorter, &size)) {
        sort_slot *slot = sm_task_queue_at(&sort->queue, sort->queue.count);
        slot->huge = size > sort->batch_bytes;
        if (slot->huge && sort->queue.count)
            break;
        SM_TRY(fill_slot(sort, slot, error));
    }
    return SM_OK;
}

static void empty_slots(sorted_iterator *sort)
{
    for (size_t i = 0; i < sort->queue.capacity; i++) {
        sort_slot *slot = sm_task_queue_at(&sort->queue, i);
        sm_buffer_free(&slot->payloads);
        sm_batch_free(&slot->batch);
    }
}

static sm_status next_batch(sm_iterator *iterator, const sm_batch **batch, sm_error *error)
{
    sorted_iterator *sort = (sorted_iterator *)iterator;
    *batch = NULL;
    if (!sort->merging)
        SM_TRY(sort_source(sort, error));
    if (sort->head_is_given) {
        sm_batch_clear(&((sort_slot *)sm_task_queue_at(&sort->queue, 0))->batch);
        sm_task_queue_pop(&sort->queue);
        sort->head_is_given = false;
    }
    SM_TRY(fill_queue(sort, error));
    if (!sort->queue.count) {
        empty_slots(sort); /* Some writers need the most memory when they finish. */
        return SM_OK;
    }

    sort_slot *slot = sm_task_queue_await(&sort->queue);
    sort->head_is_given = true;
    if (slot->status != SM_OK) {
        *error = slot->error;
        return slot->status;
    }
    iterator->counts.rows_out = slot->batch.checkpoint.row + slot->rows;
    iterator->fraction = (double)iterator->counts.rows_out / (double)sort->read.rows;
    *batch = &slot->batch;
    return SM_OK;
}

static sm_status seek_row(sm_iterator *iterator, const sm_checkpoint *checkpoint, sm_error *error)
{
    (void)error;
    ((sorted_iterator *)iterator)->position = checkpoint->row;
    iterator->resumed_rows = SM_MAX(iterator->resumed_rows, checkpoint->row);
    return SM_OK;
}

/* ---- Opening and closing ---- */

void sm_sort_discard(sm_job *job, const char *output)
{
    char *path = sm_sorter_spill_path(&job->budget, output, job->temp_dir);
    if (path)
        sm_path_remove(path);
    sm_free(&job->budget, path);
}

static sm_status open_sorter(sorted_iterator *sort, sm_journal *journal, const char *output, sm_error *error)
{
    sm_job *job = sort->job;
    if (journal) {
        sort->spill_path = sm_sorter_spill_path(&job->budget, output, job->temp_dir);
        if (!sort->spill_path)
            return sm_fail_memory(error);
    }
    sm_sorter_request request = {
        .budget = &job->budget,
        .workers = job->workers,
        .threads = job->plan.threads,
        .memory = reading_memory(&job->plan, 0),
        .folder = job->temp_dir,
        .progress = report_merging,
        .complete_key = sort->key.spatial ? complete_key : NULL,
        .context = sort,
        .spill_path = sort->spill_path,
        .journal = journal,
        .bookmark_size = sort->key.spatial ? sizeof sort->read : offsetof(sort_bookmark, sample),
    };
    SM_TRY(sm_sorter_open(&request, &sort->sorter, error));
    sort->iterator.resumed_rows = sm_sorter_saved(sort->sorter, &sort->read);
    return SM_OK;
}

static sm_status open_iterator(sorted_iterator *sort, sm_journal *journal, const char *output,
                               sm_error *error)
{
    sm_job *job = sort->job;
    const sm_reader *reader = sm_source_reader(sort->source);
    const sm_schema *schema = sm_source_iterator(sort->source)->schema;
    SM_TRY(sm_schema_copy(schema, schema->count, &sort->schema, error));
    sm_status status = sm_sort_key_init(&sort->key, &job->options,
                                        &sm_source_inputs(sort->source)->selection.working, error);
    sort->awaits_column = status == SM_ERROR_DATA && reader->has_open_schema && !reader->is_stream;
    if (status != SM_OK && !sort->awaits_column)
        return status;
    sort->batch_bytes = job->plan.piece_bytes / 2;
    SM_TRY(sm_task_queue_open(&sort->queue, &job->budget, job->workers, SLOTS, sizeof(sort_slot),
                              (sm_task){ .run = unpack_slot }, error));
    for (size_t i = 0; i < SLOTS; i++) {
        sort_slot *slot = sm_task_queue_at(&sort->queue, i);
        slot->payloads = sm_buffer_on(&job->budget);
        SM_TRY(sm_batch_init(&slot->batch, job, sort->iterator.schema, error));
    }
    SM_TRY(open_sorter(sort, journal, output, error));
    sm_source_prepare_with(sort->source, pack_batch, sort);
    sort->used_at_open = job->budget.used;
    return SM_OK;
}

sm_status sm_sort_open(sm_job *job, sm_source *source, sm_journal *journal, const char *output,
                       sm_iterator **iterator, sm_error *error)
{
    sorted_iterator *sort = sm_alloc(&job->budget, sizeof *sort);
    *iterator = NULL;
    if (!sort)
        return sm_fail_memory(error);
    sort->iterator = (sm_iterator){ .next = next_batch, .seek = seek_row, .schema = &sort->schema };
    sort->job = job;
    sort->source = source;
    sm_status status = open_iterator(sort, journal, output, error);
    if (status == SM_OK)
        *iterator = &sort->iterator;
    else
        sm_sort_close(&sort->iterator, false);
    return status;
}

bool sm_sort_resumable(const sm_iterator *iterator)
{
    const sorted_iterator *sort = (const sorted_iterator *)iterator;
    return sort && sort->spill_path && sm_sorter_saved(sort->sorter, NULL);
}

void sm_sort_close(sm_iterator *iterator, bool keep_for_resume)
{
    sorted_iterator *sort = (sorted_iterator *)iterator;
    if (!sort)
        return;
    sm_task_queue_cancel(&sort->queue);
    empty_slots(sort);
    sm_task_queue_close(&sort->queue, &sort->job->budget);
    sm_sorter_close(sort->sorter, keep_for_resume);
    sm_schema_free(&sort->schema);
    sm_free(&sort->job->budget, sort->spill_path);
    sm_free(&sort->job->budget, sort);
}
