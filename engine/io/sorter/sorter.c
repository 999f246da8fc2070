/* Records gather in a queue of chunks. While one fills, workers sort the others and write each as a run.
 * Runs whose keys are not complete yet are written as they are, and go through the queue again at the end. */
#include "io/sorter.h"

#include <inttypes.h>

#include "io/sorter/merge.h"
#include "io/sorter/order.h"
#include "io/sorter/passes.h"

/* Smaller chunks make too many runs; larger ones sort no faster. */
#define SMALL_CHUNK (4 * SM_MIB)
#define LARGEST_CHUNK (16 * SM_MIB)
#define PAGE (4 * SM_KIB) /* An allocation may take up to one more than it asks for. */

/* The list of runs may take this fraction of the memory. */
#define TABLE_SHARE 8

typedef struct {
    sm_task task;
    sm_sorter *sorter;
    uint8_t *memory; /* The records, then their index, then a block to write from. */
    size_t capacity;
    const uint8_t *borrowed; /* Records too large for a chunk, which stay where the caller has them. */
    sm_run run;
    sm_run unsorted; /* The run to load, if any; once that is replaced, room for the next. */
    bool loads, busy;
    uint8_t *bookmark;
    sm_status status;
    sm_error error;
} sort_chunk;

struct sm_sorter {
    sm_sorter_request request;
    sm_spill spill;
    sort_chunk *chunks;
    size_t chunk_count, chunk_size, current;
    size_t working_memory;
    uint64_t records; /* In runs, written or not. */
    bool keys_ready;
    sm_merge merge;
};

static uint64_t workspace(uint64_t count)
{
    return count * SM_ORDER_COST + sizeof(uint64_t) + SM_RUN_BLOCK;
}

/* ---- On the workers ---- */

/* `writer` is given the chunk's block unless it has one. */
static sm_status order_chunk(sort_chunk *chunk, sm_run_writer *writer, sm_error *error)
{
    const sm_sorter_request *request = &chunk->sorter->request;
    size_t held = chunk->borrowed ? 0 : (size_t)chunk->run.size, count = (size_t)chunk->run.count;
    for (size_t at = 0; request->complete_key && at < held; at += sm_record_size(chunk->memory + at)) {
        __builtin_prefetch(chunk->memory + at + SM_KIB);
        request->complete_key(request->context, chunk->memory + at + SM_RECORD_HEADER,
                              sm_load_u32(chunk->memory + at));
    }
    uint64_t *index = (uint64_t *)(void *)chunk->memory + (held + 7) / 8;
    if (!writer->block)
        writer->block = (uint8_t *)(index + 2 * count);
    return sm_order_records(chunk->borrowed ? chunk->borrowed : chunk->memory, count, index, writer, error);
}

static sm_status write_chunk(sort_chunk *chunk, sm_error *error)
{
    const sm_spill *spill = &chunk->sorter->spill;
    sm_span records = { chunk->borrowed ? chunk->borrowed : chunk->memory, (size_t)chunk->run.size };
    sm_run_writer writer = { .spill = spill, .run = &chunk->run, .capacity = SM_RUN_BLOCK };
    if (!chunk->run.sorted)
        return sm_run_write_blocks(&writer, records, error);
    if (chunk->loads)
        SM_TRY(sm_file_read_at(&spill->file, chunk->unsorted.offset, chunk->memory, records.size, error));
    SM_TRY(order_chunk(chunk, &writer, error));
    return sm_run_flush(&writer, error);
}

static void run_chunk(sm_task *task, size_t thread)
{
    (void)thread;
    sort_chunk *chunk = (sort_chunk *)task;
    chunk->status = write_chunk(chunk, &chunk->error);
}

/* ---- The queue ---- */

static void free_chunk(sm_sorter *sorter, sort_chunk *chunk)
{
    sm_free(sorter->request.budget, chunk->memory);
    chunk->memory = NULL;
    chunk->capacity = 0;
}

/* For an empty chunk. */
static sm_status size_chunk(sm_sorter *sorter, sort_chunk *chunk, uint64_t size, sm_error *error)
{
    if (size <= chunk->capacity)
        return SM_OK;
    free_chunk(sorter, chunk);
    size = SM_MAX(size, sorter->chunk_size);
    chunk->memory = size < SIZE_MAX / 2 ? sm_alloc(sorter->request.budget, (size_t)size) : NULL;
    if (!chunk->memory)
        return sm_fail_memory(error);
    chunk->capacity = (size_t)size;
    return SM_OK;
}

/* Waits for the chunk's run, if it is writing one, and commits that. */
static sm_status collect(sm_sorter *sorter, sort_chunk *chunk, sm_error *error)
{
    if (!chunk->busy)
        return SM_OK;
    sm_workers_wait(sorter->request.workers, &chunk->task);
    chunk->busy = false;
    if (chunk->status != SM_OK) {
        *error = chunk->error;
        return chunk->status;
    }
    SM_TRY(sm_spill_commit(&sorter->spill, &chunk->run, chunk->loads ? NULL : chunk->bookmark, error));
    chunk->run = (sm_run){ 0 };
    chunk->borrowed = NULL;
    if (chunk->capacity > sorter->chunk_size)
        free_chunk(sorter, chunk);
    return SM_OK;
}

/* Starts the current chunk, whose run has its place, and makes the next one current and empty. */
static sm_status rotate(sm_sorter *sorter, sm_error *error)
{
    sort_chunk *chunk = &sorter->chunks[sorter->current];
    chunk->run.sorted = sorter->keys_ready;
    chunk->busy = true;
    sm_workers_submit(sorter->request.workers, &chunk->task);
    sorter->current = (sorter->current + 1) % sorter->chunk_count;
    return collect(sorter, &sorter->chunks[sorter->current], error);
}

static sm_status drain(sm_sorter *sorter, sm_error *error)
{
    for (size_t i = 0; i < sorter->chunk_count; i++)
        SM_TRY(collect(sorter, &sorter->chunks[(sorter->current + i) % sorter->chunk_count], error));
    return SM_OK;
}

static sm_status free_chunks(sm_sorter *sorter, sm_error *error)
{
    SM_TRY(drain(sorter, error));
    for (size_t i = 0; i < sorter->chunk_count; i++)
        free_chunk(sorter, &sorter->chunks[i]);
    return SM_OK;
}

static size_t most_table_bytes(const sm_sorter *sorter)
{
    return sorter->request.memory / TABLE_SHARE / 4 * 3;
}

static bool is_table_full(const sm_sorter *sorter)
{
    return sorter->spill.table.size + sorter->chunk_count * sizeof(sm_run) > most_table_bytes(sorter);
}

/* A long list takes all of its share at once: while growing by steps, it would be held twice. */
static sm_status reserve_table(sm_sorter *sorter, sm_error *error)
{
    sm_buffer *table = &sorter->spill.table;
    size_t most = most_table_bytes(sorter);
    if (is_table_full(sorter))
        return sm_fail(error, SM_ERROR_MEMORY, NULL,
                       "more than %" PRIu64
                       " MiB of rows cannot be sorted in so little memory: raise --memory",
                       sorter->spill.end / SM_MIB);
    return table->size < most / 16 || sm_buffer_reserve(table, most - table->size) ? SM_OK
                                                                                   : sm_fail_memory(error);
}

static sm_status spill_current(sm_sorter *sorter, sm_error *error)
{
    sm_run *run = &sorter->chunks[sorter->current].run;
    if (!run->count)
        return SM_OK;
    SM_TRY(reserve_table(sorter, error));
    run->first = sorter->records;
    sorter->records += run->count;
    /* Equal rooms let a sorted run take the place that an unsorted one has left. */
    uint64_t room = sorter->keys_ready ? run->size : SM_MAX(run->size, sorter->chunk_size);
    SM_TRY(sm_spill_reserve(&sorter->spill, run, room, error));
    SM_TRY(rotate(sorter, error));
    /* Merging makes room in the list, but cannot begin while keys are incomplete. */
    if (sorter->request.complete_key || !is_table_full(sorter))
        return SM_OK;
    SM_TRY(free_chunks(sorter, error));
    return sm_merge_passes(&sorter->spill, sm_spill_count(&sorter->spill) / 2, sorter->working_memory, error);
}

/* ---- Adding ---- */

static size_t working_part(size_t memory)
{
    return memory - memory / TABLE_SHARE - 2 * PAGE;
}

void sm_sorter_set_memory(sm_sorter *sorter, size_t memory)
{
    sorter->request.memory = memory;
    sorter->working_memory = working_part(memory);
    sorter->chunk_size =
        (SM_MIN(sorter->working_memory / sorter->chunk_count, LARGEST_CHUNK) / PAGE - 1) * PAGE;
}

sm_status sm_sorter_open(const sm_sorter_request *request, sm_sorter **sorter, sm_error *error)
{
    sm_sorter *made = sm_alloc(request->budget, sizeof *made);
    *sorter = NULL;
    if (!made)
        return sm_fail_memory(error);
    made->request = *request;
    made->keys_ready = !request->complete_key;
    size_t count = SM_MAX(SM_MIN(request->threads, working_part(request->memory) / SMALL_CHUNK), 2);
    made->chunks = sm_alloc_array(request->budget, count, sizeof *made->chunks + request->bookmark_size);
    sm_status status =
        made->chunks ? sm_spill_open(&made->spill, &made->request, error) : sm_fail_memory(error);
    if (status != SM_OK) {
        sm_sorter_close(made, true);
        return status;
    }
    made->chunk_count = count;
    sm_sorter_set_memory(made, request->memory);
    for (size_t i = 0; i < count; i++) {
        made->chunks[i].task.run = run_chunk;
        made->chunks[i].sorter = made;
        made->chunks[i].bookmark = (uint8_t *)(made->chunks + count) + i * request->bookmark_size;
    }
    made->records = sm_spill_records(&made->spill);
    *sorter = made;
    return SM_OK;
}

void sm_sorter_close(sm_sorter *sorter, bool keep)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->chunk_count; i++) {
        sm_workers_withdraw(sorter->request.workers, &sorter->chunks[i].task);
        free_chunk(sorter, &sorter->chunks[i]);
    }
    sm_merge_close(&sorter->merge);
    sm_spill_close(&sorter->spill, keep);
    sm_free(sorter->request.budget, sorter->chunks);
    sm_free(sorter->request.budget, sorter);
}

static bool fits(const sm_sorter *sorter, uint64_t size, uint64_t count)
{
    return size + workspace(count) <= sorter->chunk_size;
}

/* Counts records into the current chunk, and points `to` at their place. They must fit an empty one. */
static sm_status make_room(sm_sorter *sorter, size_t size, size_t count, uint8_t **to, sm_error *error)
{
    sort_chunk *chunk = &sorter->chunks[sorter->current];
    if (!fits(sorter, chunk->run.size + size, chunk->run.count + count)) {
        SM_TRY(spill_current(sorter, error));
        chunk = &sorter->chunks[sorter->current];
    }
    SM_TRY(size_chunk(sorter, chunk, sorter->chunk_size, error));
    *to = chunk->memory + chunk->run.size;
    chunk->run.size += size;
    chunk->run.count += count;
    return SM_OK;
}

static void note_bookmark(sm_sorter *sorter, const void *bookmark)
{
    if (bookmark)
        memcpy(sorter->chunks[sorter->current].bookmark, bookmark, sorter->request.bookmark_size);
}

/* Makes a run of their own from records that no chunk can hold, without copying them. */
static sm_status add_oversized(sm_sorter *sorter, sm_span records, size_t count, const void *bookmark,
                               sm_error *error)
{
    if ((uint64_t)records.size >> 32)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a row of 4 GiB or more cannot be sorted");
    SM_TRY(spill_current(sorter, error));
    sort_chunk *chunk = &sorter->chunks[sorter->current];
    SM_TRY(size_chunk(sorter, chunk, workspace(count), error));
    chunk->borrowed = records.data;
    chunk->run = (sm_run){ .size = records.size, .count = count };
    note_bookmark(sorter, bookmark);
    sm_status status = spill_current(sorter, error);
    if (status == SM_OK)
        status = drain(sorter, error);
    sm_workers_withdraw(sorter->request.workers,
                        &chunk->task); /* The records are only ours until we return. */
    return status;
}

sm_status sm_sorter_add_packed(sm_sorter *sorter, sm_span records, size_t count, const void *bookmark,
                               sm_error *error)
{
    if (!count)
        return SM_OK;
    if (!fits(sorter, records.size, count))
        return add_oversized(sorter, records, count, bookmark, error);
    uint8_t *to;
    SM_TRY(make_room(sorter, records.size, count, &to, error));
    memcpy(to, records.data, records.size);
    note_bookmark(sorter, bookmark);
    return SM_OK;
}

static void pack_record(uint8_t *to, sm_span key, sm_span payload)
{
    sm_store_u32(to, (uint32_t)key.size);
    sm_store_u32(to + 4, (uint32_t)payload.size);
    if (key.size)
        memcpy(to + SM_RECORD_HEADER, key.data, key.size);
    if (payload.size)
        memcpy(to + SM_RECORD_HEADER + key.size, payload.data, payload.size);
}

sm_status sm_sorter_add(sm_sorter *sorter, sm_span key, sm_span payload, sm_error *error)
{
    size_t size = SM_RECORD_HEADER + key.size + payload.size;
    uint8_t *to;
    if (fits(sorter, size, 1)) {
        SM_TRY(make_room(sorter, size, 1, &to, error));
        pack_record(to, key, payload);
        return SM_OK;
    }
    to = sm_alloc(sorter->request.budget, size);
    if (!to)
        return sm_fail_memory(error);
    pack_record(to, key, payload);
    sm_status status = add_oversized(sorter, (sm_span){ to, size }, 1, NULL, error);
    sm_free(sorter->request.budget, to);
    return status;
}

uint64_t sm_sorter_saved(const sm_sorter *sorter, void *bookmark)
{
    const sm_buffer *last = &sorter->spill.bookmark;
    uint64_t records = sm_spill_records(&sorter->spill);
    if (bookmark && records && last->size)
        memcpy(bookmark, last->data, last->size);
    return records;
}

/* ---- Finishing ---- */

static sm_status finish_in_memory(sm_sorter *sorter, sort_chunk *chunk, sm_error *error)
{
    size_t size = (size_t)chunk->run.size;
    sm_run_writer writer = { .run = &chunk->run,
                             .block = sm_alloc(sorter->request.budget, size),
                             .capacity = size };
    if (!writer.block)
        return sm_fail_memory(error);
    (void)order_chunk(chunk, &writer, error); /* The block holds it all, so nothing is written. */
    free_chunk(sorter, chunk);
    return sm_merge_open(&sorter->merge, &sorter->spill, &chunk->run, 1, 0, writer.block, error);
}

static sm_status sort_unsorted_run(sm_sorter *sorter, sm_run unsorted, sm_error *error)
{
    bool alone = !fits(sorter, unsorted.size, unsorted.count);
    if (alone)
        SM_TRY(free_chunks(sorter, error));
    sort_chunk *chunk = &sorter->chunks[sorter->current];
    SM_TRY(size_chunk(sorter, chunk, unsorted.size + workspace(unsorted.count), error));
    chunk->run = (sm_run){
        chunk->unsorted.offset, chunk->unsorted.room, unsorted.size, 0, unsorted.first, unsorted.count, 0, 0
    };
    if (chunk->run.room < unsorted.size) {
        sm_spill_release(&sorter->spill, &chunk->unsorted);
        SM_TRY(sm_spill_reserve(&sorter->spill, &chunk->run, unsorted.size, error));
    }
    chunk->unsorted = unsorted;
    chunk->loads = true;
    SM_TRY(rotate(sorter, error));
    if (alone)
        SM_TRY(drain(sorter, error));
    return sm_spill_progress(&sorter->spill, unsorted.first, error);
}

static sm_status sort_unsorted_runs(sm_sorter *sorter, sm_error *error)
{
    for (size_t i = 0; i < sm_spill_count(&sorter->spill); i++)
        if (!sm_spill_runs(&sorter->spill)[i].sorted)
            SM_TRY(sort_unsorted_run(sorter, sm_spill_runs(&sorter->spill)[i], error));
    SM_TRY(free_chunks(sorter, error));
    for (size_t i = 0; i < sorter->chunk_count; i++)
        sm_spill_release(&sorter->spill, &sorter->chunks[i].unsorted);
    return SM_OK;
}

sm_status sm_sorter_finish(sm_sorter *sorter, size_t memory, const void *bookmark, sm_error *error)
{
    sm_spill *spill = &sorter->spill;
    sort_chunk *last = &sorter->chunks[sorter->current];
    sorter->keys_ready = true;
    if (!sorter->records && last->run.size <= memory)
        return last->run.count ? finish_in_memory(sorter, last, error) : SM_OK;

    bool bookmark_alone = bookmark && !last->run.count;
    note_bookmark(sorter, bookmark);
    SM_TRY(spill_current(sorter, error));
    SM_TRY(drain(sorter, error));
    if (bookmark_alone)
        SM_TRY(sm_spill_commit(spill, &(sm_run){ .first = sorter->records }, bookmark, error));
    SM_TRY(sort_unsorted_runs(sorter, error));

    memory -= SM_MIN(spill->table.capacity, memory);
    SM_TRY(sm_merge_passes(spill, sm_merge_width(spill, memory), sorter->working_memory, error));
    return sm_merge_open(&sorter->merge, spill, sm_spill_runs(spill), sm_spill_count(spill), memory, NULL,
                         error);
}

bool sm_sorter_peek(const sm_sorter *sorter, size_t *payload_size)
{
    *payload_size = sorter->merge.records_left ? sm_merge_payload_size(&sorter->merge) : 0;
    return sorter->merge.records_left != 0;
}

sm_span sm_sorter_key(const sm_sorter *sorter)
{
    return sm_merge_key(&sorter->merge);
}

sm_status sm_sorter_take(sm_sorter *sorter, void *into, sm_error *error)
{
    sm_status status = sm_merge_take(&sorter->merge, into, error);
    if (!sorter->merge.records_left) /* What comes after the sort may need the memory. */
        sm_merge_close(&sorter->merge);
    return status;
}
