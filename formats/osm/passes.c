#include "osm/passes.h"

#define SPOOL_MEMORY (64 * SM_KIB)
#define LEAST_MEMORY (3 * SM_MIB)
#define MOST_LAZY_ROWS 10000
#define BLOB_MEMORY (6 * SM_MIB) /* No sorter gets this part of the memory. */

typedef struct {
    sm_task task;
    sm_osm_passes *passes;
    sm_osm_blob blob;
    size_t number;
    bool may_guess;
    sm_osm_findings found;
    sm_status status;
    sm_error error;
} blob_task;

static void run_scan(sm_task *task, size_t thread)
{
    blob_task *self = (blob_task *)task;
    self->status = sm_osm_scan_blob(&self->passes->scan, &self->passes->scanners[thread], &self->blob,
                                    self->may_guess, &self->found, &self->error);
}

static bool selects_rows(const sm_reader *reader)
{
    return sm_options_have_effect(&reader->job->options, SM_SELECTS_BY_VALUE);
}

/* The join's sorter gets this, and the members half as much. */
static size_t sorter_memory(const sm_osm_passes *passes)
{
    return SM_MAX((passes->memory - SM_MIN(passes->memory, BLOB_MEMORY)) / 3, 512 * SM_KIB);
}

/* Half is for the threads' blocks and scratch, and half for the findings in flight. */
static size_t blob_memory(const sm_osm_passes *passes)
{
    return passes->memory - sorter_memory(passes) / 4 * 7;
}

sm_status sm_osm_passes_open(sm_osm_passes *passes, const sm_osm_scan *scan, sm_error *error)
{
    sm_job *job = scan->reader->job;
    sm_budget *budget = &job->budget;
    uint64_t spare = job->plan.total_memory - SM_MIN(budget->used, job->plan.total_memory);
    /* The passes borrow the writer's memory. Lazy ones run beside it, and leave it enough for a few rows. */
    bool is_lazy = job->options.limit && job->options.limit <= MOST_LAZY_ROWS;
    *passes = (sm_osm_passes){ .scan = *scan,
                               .records = sm_spool_on(budget, SPOOL_MEMORY, job->temp_dir),
                               .locations = sm_spool_on(budget, SPOOL_MEMORY, job->temp_dir),
                               .memory = (size_t)SM_MAX(is_lazy ? spare / 2 : spare / 4 * 3, LEAST_MEMORY),
                               .is_lazy = is_lazy,
                               .may_guess = !is_lazy,
                               .kinds = sm_buffer_on(budget),
                               .chunk = sm_buffer_on(budget) };
    passes->scan.most_held = blob_memory(passes) / 4 / job->plan.threads;
    if (!(passes->scanners = sm_alloc_array(budget, job->plan.threads, sizeof(sm_osm_scanner *))))
        return sm_fail_memory(error);
    SM_TRY(sm_task_queue_open(&passes->queue, budget, job->workers, job->plan.pieces_ahead, sizeof(blob_task),
                              (sm_task){ .run = run_scan }, error));
    if (!scan->has_locations_on_ways && !selects_rows(scan->reader)) {
        passes->scan.takes_locations = true;
        SM_TRY(
            sm_osm_join_open(&passes->scan.join, job, sorter_memory(passes), SM_OSM_NARROW_LOCATION, error));
    }
    return sm_osm_members_open(&passes->members, &passes->scan, sorter_memory(passes) / 2, error);
}

static void free_scanners(sm_osm_passes *passes)
{
    sm_job *job = passes->scan.reader->job;
    for (size_t i = 0; passes->scanners && i < job->plan.threads; i++) {
        sm_osm_scanner_free(passes->scanners[i], &job->budget);
        passes->scanners[i] = NULL;
    }
    for (size_t i = 0; i < passes->queue.capacity; i++)
        sm_spool_close(&((blob_task *)sm_task_queue_at(&passes->queue, i))->found.chunks);
    sm_buffer_free(&passes->chunk);
}

static bool is_needed(const sm_osm_passes *passes, const sm_osm_blob *blob)
{
    if (passes->scan.pass == SM_OSM_TAGGED_NODES_AND_RELATIONS)
        return blob->is_data || blob->is_header;
    return passes->number < passes->kinds.size &&
           passes->kinds.data[passes->number] >>
                   (passes->scan.pass == SM_OSM_WAYS ? SM_OSM_WAY : SM_OSM_NODE) &
               1;
}

/* zstd may need a window as large as the block, and there is room for only one of those. */
static bool must_be_alone(const sm_osm_passes *passes, const blob_task *task)
{
    return task->blob.content.codec == SM_CODEC_ZSTD && task->blob.content.size > passes->scan.most_held;
}

/* A guess costs a little, so it is made only where the last blob that was taken held nothing but ways. */
static bool should_guess(const sm_osm_passes *passes, const sm_osm_blob *blob)
{
    const sm_buffer *kinds = &passes->kinds;
    return passes->may_guess && passes->scan.pass == SM_OSM_TAGGED_NODES_AND_RELATIONS && blob->is_data &&
           !blob->is_header && kinds->size && kinds->data[kinds->size - 1] == 1u << SM_OSM_WAY;
}

static sm_status send_blobs(sm_osm_passes *passes, sm_error *error)
{
    const sm_file *file = passes->scan.file;
    sm_task_queue *queue = &passes->queue;
    for (; passes->offset < file->size && !sm_task_queue_is_full(queue); passes->number++) {
        blob_task *task = sm_task_queue_at(queue, queue->count);
        SM_TRY(sm_osm_blob_at(file, passes->offset, &task->blob, error));
        if (is_needed(passes, &task->blob)) {
            if (queue->count && must_be_alone(passes, task))
                return SM_OK;
            if (!task->found.chunks.head.budget)
                task->found.chunks = sm_spool_on(file->budget, blob_memory(passes) / 2 / queue->capacity,
                                                 passes->records.folder);
            task->may_guess = should_guess(passes, &task->blob);
            task->passes = passes;
            task->number = passes->number;
            sm_task_queue_push(queue, true);
        }
        passes->offset = task->blob.offset + task->blob.size;
    }
    return SM_OK;
}

static sm_status take_chunk(sm_osm_passes *passes, uint32_t kind, sm_buffer *chunk, sm_error *error)
{
    switch (kind) {
    case SM_OSM_SEGMENT:
        return sm_spool_append(&passes->records, sm_buffer_span(chunk), error);
    case SM_OSM_RELATIONS:
        return sm_spool_append(&passes->members.relations, sm_buffer_span(chunk), error);
    case SM_OSM_MEMBERS:
        return sm_osm_members_add_ways(&passes->members, sm_buffer_span(chunk), error);
    default:
        return passes->scan.has_locations_on_ways
                   ? sm_spool_append(&passes->locations, sm_buffer_span(chunk), error)
                   : sm_osm_join_add(&passes->scan.join, chunk, error);
    }
}

static sm_status take_findings(sm_osm_passes *passes, blob_task *task, sm_error *error)
{
    sm_osm_scan *scan = &passes->scan;
    sm_osm_findings *found = &task->found;
    if (scan->pass == SM_OSM_TAGGED_NODES_AND_RELATIONS) {
        while (passes->kinds.size <= task->number && !passes->kinds.failed)
            sm_buffer_byte(&passes->kinds, passes->kinds.size == task->number ? (uint8_t)found->kinds : 0);
        SM_TRY(sm_buffer_status(&passes->kinds, error));
        passes->is_fine |= found->is_fine;
    } else if (passes->may_guess) {
        passes->guessed_wrong |=
            found->kinds != passes->kinds.data[task->number] || (found->is_fine && !passes->is_fine);
    }
    passes->held_names |= found->held_names;
    sm_buffer *bytes = &passes->chunk;
    sm_osm_chunk chunk;
    for (uint64_t at = 0; at < found->chunks.size; at += sizeof chunk + chunk.size) {
        SM_TRY(sm_spool_read(&found->chunks, at, &chunk, sizeof chunk, error));
        bytes->size = 0;
        if (!sm_buffer_reserve(bytes, chunk.size))
            return sm_fail_memory(error);
        bytes->size = chunk.size;
        SM_TRY(sm_spool_read(&found->chunks, at + sizeof chunk, bytes->data, bytes->size, error));
        SM_TRY(take_chunk(passes, chunk.kind, bytes, error));
    }
    sm_spool_clear(&found->chunks);
    return SM_OK;
}

/* Sets `is_over` in place of taking one. */
static sm_status take_blob(sm_osm_passes *passes, bool *is_over, sm_error *error)
{
    static const char *const phases[] = { "reading relations", "reading ways", "reading nodes" };
    SM_TRY(send_blobs(passes, error));
    if ((*is_over = !passes->queue.count))
        return SM_OK;
    blob_task *task = sm_task_queue_await(&passes->queue);
    if (task->status != SM_OK) {
        *error = task->error;
        return task->status;
    }
    SM_TRY(take_findings(passes, task, error));
    sm_task_queue_pop(&passes->queue);
    return sm_job_progress(passes->scan.reader->job, phases[passes->scan.pass], 0,
                           (double)task->blob.offset / (double)passes->scan.file->size, error);
}

static sm_status run_pass(sm_osm_passes *passes, sm_osm_pass pass, sm_error *error)
{
    free_scanners(passes);
    passes->scan.pass = pass;
    passes->scan.takes_locations = pass == SM_OSM_NODE_LOCATIONS;
    passes->offset = passes->number = 0;
    for (bool is_over = false; !is_over;)
        SM_TRY(take_blob(passes, &is_over, error));
    free_scanners(passes);
    return SM_OK;
}

/* Any name may be a tag, so a misspelt one, or text in double quotes, is no error. */
static void warn_of_unheld_names(const sm_osm_passes *passes)
{
    const sm_reader *reader = passes->scan.reader;
    const sm_filter *filter = &reader->filter;
    for (size_t i = 0; i < SM_MIN(sm_condition_column_count(filter->condition), SM_OSM_WATCHED_NAMES); i++)
        if (filter->positions[i] != SM_NO_COLUMN && !(passes->held_names >> i & 1))
            sm_job_warn(reader->job,
                        "%s: --where names \"%s\", but no object that was read has that tag; if it is a "
                        "value, put it in single quotes",
                        reader->path, SM_EXCERPT(sm_condition_column_name(filter->condition, i)));
}

static sm_status start_again(sm_osm_passes *passes, sm_error *error)
{
    sm_osm_scan scan = { .reader = passes->scan.reader,
                         .file = passes->scan.file,
                         .has_locations_on_ways = passes->scan.has_locations_on_ways };
    sm_osm_passes_close(passes);
    SM_TRY(sm_osm_passes_open(passes, &scan, error));
    passes->may_guess = false;
    return SM_OK;
}

static sm_status complete(sm_osm_passes *passes, sm_error *error)
{
    sm_osm_scan *scan = &passes->scan;
    sm_job *job = scan->reader->job;
    size_t width = passes->is_fine ? sizeof(sm_osm_location) : SM_OSM_NARROW_LOCATION;
    bool has_locations = scan->takes_locations && !passes->is_fine;
    if (!has_locations) {
        sm_osm_join_close(&scan->join);
        SM_TRY(sm_osm_join_open(&scan->join, job, sorter_memory(passes), width, error));
    }
    if (selects_rows(scan->reader))
        SM_TRY(sm_id_set_open(&scan->join.requested, &job->budget, sorter_memory(passes) / 2, error));
    SM_TRY(run_pass(passes, SM_OSM_WAYS, error));
    if (passes->guessed_wrong)
        return start_again(passes, error);
    SM_TRY(sm_osm_members_finish(&passes->members, &passes->records, &passes->locations, error));
    sm_osm_members_close(&passes->members);
    if (scan->join.requests && !has_locations)
        SM_TRY(run_pass(passes, SM_OSM_NODE_LOCATIONS, error));
    SM_TRY(sm_osm_join_finish(&scan->join, error));
    passes->is_complete = true;
    warn_of_unheld_names(passes);
    return sm_file_check_unchanged(scan->file, error);
}

sm_status sm_osm_passes_advance(sm_osm_passes *passes, sm_error *error)
{
    bool is_over;
    SM_TRY(take_blob(passes, &is_over, error));
    return is_over ? complete(passes, error) : SM_OK;
}

sm_status sm_osm_passes_take_locations(sm_osm_passes *passes, size_t count, uint8_t *locations,
                                       sm_error *error)
{
    if (!passes->scan.has_locations_on_ways)
        return sm_osm_join_take(&passes->scan.join, count, locations, error);
    size_t size = count * passes->scan.join.location_width;
    passes->locations_taken += size;
    return sm_spool_read(&passes->locations, passes->locations_taken - size, locations, size, error);
}

void sm_osm_passes_close(sm_osm_passes *passes)
{
    if (!passes->scan.reader)
        return;
    sm_budget *budget = &passes->scan.reader->job->budget;
    sm_task_queue_cancel(&passes->queue);
    free_scanners(passes);
    sm_task_queue_close(&passes->queue, budget);
    sm_free(budget, (void *)passes->scanners);
    sm_osm_members_close(&passes->members);
    sm_osm_join_close(&passes->scan.join);
    sm_spool_close(&passes->records);
    sm_spool_close(&passes->locations);
    sm_buffer_free(&passes->kinds);
}
