#include "osm/passes.h"

#define SPOOL_MEMORY (128 * SM_KIB)
#define LEAST_MEMORY (3 * SM_MIB)
#define LARGE_BLOB (6 * SM_MIB) /* What 8,000 relations take. No sorter gets this part of the memory. */
#define BLOB_COPIES 4 /* A blob is held stored and unpacked, and its ids and cells may be twice its size. */

typedef struct {
    sm_task task;
    sm_osm_passes *passes;
    sm_osm_blob blob;
    size_t number;
    sm_osm_findings found;
    sm_status status;
    sm_error error;
} blob_task;

static void run_scan(sm_task *task, size_t thread)
{
    blob_task *self = (blob_task *)task;
    self->status = sm_osm_scan_blob(&self->passes->scan, &self->passes->scanners[thread], &self->blob,
                                    &self->found, &self->error);
}

static bool selects_rows(const sm_reader *reader)
{
    return sm_options_have_effect(&reader->job->options, SM_SELECTS_BY_VALUE);
}

/* The join's sorter gets this, and the members half as much. */
static size_t sorter_memory(const sm_osm_passes *passes)
{
    return SM_MAX((passes->memory - SM_MIN(passes->memory, LARGE_BLOB)) / 3, 512 * SM_KIB);
}

/* Half is for the blobs in flight, and half for the records that they give. */
static size_t blob_memory(const sm_osm_passes *passes)
{
    return passes->memory - sorter_memory(passes) / 4 * 7;
}

sm_status sm_osm_passes_open(sm_osm_passes *passes, const sm_reader *reader, const sm_file *file,
                             bool has_locations_on_ways, sm_error *error)
{
    sm_job *job = reader->job;
    sm_budget *budget = &job->budget;
    uint64_t spare = job->plan.total_memory - SM_MIN(budget->used, job->plan.total_memory);
    *passes = (sm_osm_passes){
        .scan = { .reader = reader, .file = file, .has_locations_on_ways = has_locations_on_ways },
        .records = sm_spool_on(budget, SPOOL_MEMORY, job->temp_dir),
        .places = sm_spool_on(budget, SPOOL_MEMORY, job->temp_dir),
        .memory = (size_t)SM_MAX(spare / 4 * 3, LEAST_MEMORY),
        .kinds = sm_buffer_on(budget)
    };
    if (!(passes->scanners = sm_alloc_array(budget, job->plan.threads, sizeof(sm_osm_scanner *))))
        return sm_fail_memory(error);
    SM_TRY(sm_task_ring_open(&passes->ring, budget, job->workers, job->plan.pieces_ahead, sizeof(blob_task),
                             (sm_task){ .run = run_scan }, error));
    if (!has_locations_on_ways && !selects_rows(reader)) {
        passes->scan.takes_places = true;
        SM_TRY(sm_osm_join_open(&passes->scan.join, job, sorter_memory(passes), SM_OSM_NARROW_PLACE, error));
    }
    return sm_osm_members_open(&passes->members, &passes->scan, sorter_memory(passes) / 2, error);
}

static void free_findings(sm_osm_findings *found, size_t keep)
{
    (keep ? sm_spool_clear : sm_spool_close)(&found->records);
    sm_buffer_reset(&found->relations, keep);
    sm_buffer_reset(&found->members, keep);
    sm_buffer_reset(&found->cells, keep);
}

static void free_scanners(sm_osm_passes *passes)
{
    sm_job *job = passes->scan.reader->job;
    for (size_t i = 0; passes->scanners && i < job->plan.threads; i++) {
        sm_osm_scanner_free(passes->scanners[i], &job->budget);
        passes->scanners[i] = NULL;
    }
    for (size_t i = 0; i < passes->ring.capacity; i++)
        free_findings(&((blob_task *)sm_task_ring_at(&passes->ring, i))->found, 0);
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

static sm_status send_blobs(sm_osm_passes *passes, sm_error *error)
{
    const sm_file *file = passes->scan.file;
    for (; passes->offset < file->size && !sm_task_ring_is_full(&passes->ring); passes->number++) {
        blob_task *task = sm_task_ring_at(&passes->ring, passes->ring.count);
        SM_TRY(sm_osm_blob_at(file, passes->offset, &task->blob, error));
        size_t cost = BLOB_COPIES * task->blob.unpacked_size;
        if (is_needed(passes, &task->blob)) {
            if (passes->ring.count && passes->bytes_in_flight + cost > blob_memory(passes) / 2)
                return SM_OK;
            if (cost > blob_memory(passes)) /* It gets the memory of all threads. */
                free_scanners(passes);
            sm_osm_findings *found = &task->found;
            if (!found->records.head.data)
                found->records = sm_spool_on(file->budget, blob_memory(passes) / 2 / passes->ring.capacity,
                                             passes->records.folder);
            found->relations.budget = found->members.budget = found->cells.budget = file->budget;
            found->kinds = 0;
            task->passes = passes;
            task->number = passes->number;
            passes->bytes_in_flight += cost;
            sm_task_ring_push(&passes->ring, true);
        }
        passes->offset = task->blob.offset + task->blob.size;
    }
    return SM_OK;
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
    }
    SM_TRY(sm_spool_append_all(&passes->records, &found->records, error));
    SM_TRY(sm_osm_members_add_relations(&passes->members, sm_buffer_span(&found->relations), error));
    SM_TRY(sm_osm_members_add_ways(&passes->members, sm_buffer_span(&found->members), error));
    return scan->has_locations_on_ways
               ? sm_spool_append(&passes->places, sm_buffer_span(&found->cells), error)
               : sm_osm_join_add(&scan->join, &found->cells, error);
}

/* Sets `is_over` in place of taking one. */
static sm_status take_blob(sm_osm_passes *passes, bool *is_over, sm_error *error)
{
    static const char *const phases[] = { "reading relations", "reading ways", "reading nodes" };
    SM_TRY(send_blobs(passes, error));
    if ((*is_over = !passes->ring.count))
        return SM_OK;
    blob_task *task = sm_task_ring_await(&passes->ring);
    if (task->status != SM_OK) {
        if (task->status == SM_ERROR_MEMORY)
            sm_job_note_feature(passes->scan.reader->job, task->blob.unpacked_size, 0);
        *error = task->error;
        return task->status;
    }
    SM_TRY(take_findings(passes, task, error));
    size_t cost = BLOB_COPIES * task->blob.unpacked_size;
    free_findings(&task->found, blob_memory(passes) / 8 / passes->ring.capacity);
    passes->bytes_in_flight -= cost;
    sm_task_ring_pop(&passes->ring);
    if (cost > blob_memory(passes))
        free_scanners(passes);
    return sm_job_progress(passes->scan.reader->job, phases[passes->scan.pass], 0,
                           (double)task->blob.offset / (double)passes->scan.file->size, error);
}

static sm_status run_pass(sm_osm_passes *passes, sm_osm_pass pass, sm_error *error)
{
    free_scanners(passes);
    passes->scan.pass = pass;
    passes->scan.takes_places = pass == SM_OSM_NODE_PLACES;
    passes->offset = passes->number = 0;
    for (bool is_over = false; !is_over;)
        SM_TRY(take_blob(passes, &is_over, error));
    free_scanners(passes);
    return SM_OK;
}

static sm_status complete(sm_osm_passes *passes, sm_error *error)
{
    sm_osm_scan *scan = &passes->scan;
    sm_job *job = scan->reader->job;
    size_t width = passes->is_fine ? sizeof(sm_osm_place) : SM_OSM_NARROW_PLACE;
    bool has_places = scan->takes_places && !passes->is_fine;
    if (!has_places) {
        sm_osm_join_close(&scan->join);
        SM_TRY(sm_osm_join_open(&scan->join, job, sorter_memory(passes), width, error));
    }
    if (selects_rows(scan->reader))
        SM_TRY(sm_id_set_open(&scan->join.requested, &job->budget, sorter_memory(passes) / 2, error));
    SM_TRY(run_pass(passes, SM_OSM_WAYS, error));
    SM_TRY(sm_osm_members_finish(&passes->members, &passes->records, &passes->places, error));
    sm_osm_members_close(&passes->members);
    if (scan->join.requests && !has_places)
        SM_TRY(run_pass(passes, SM_OSM_NODE_PLACES, error));
    SM_TRY(sm_osm_join_finish(&scan->join, &passes->places, error));
    sm_osm_join_close(&scan->join);
    passes->is_complete = true;
    return sm_file_check_unchanged(scan->file, error);
}

sm_status sm_osm_passes_advance(sm_osm_passes *passes, sm_error *error)
{
    bool is_over;
    SM_TRY(take_blob(passes, &is_over, error));
    return is_over ? complete(passes, error) : SM_OK;
}

void sm_osm_passes_close(sm_osm_passes *passes)
{
    if (!passes->scan.reader)
        return;
    sm_budget *budget = &passes->scan.reader->job->budget;
    sm_task_ring_cancel(&passes->ring);
    free_scanners(passes);
    sm_task_ring_close(&passes->ring, budget);
    sm_free(budget, (void *)passes->scanners);
    sm_osm_members_close(&passes->members);
    sm_osm_join_close(&passes->scan.join);
    sm_spool_close(&passes->records);
    sm_spool_close(&passes->places);
    sm_buffer_free(&passes->kinds);
}
