#include "parquet/read/pages.h"

#include <errno.h>
#include <inttypes.h>

#include "base/crc32.h"
#include "io/file_source.h"
#include "io/stored_block.h"

#define HEADER_REACH 256
#define KEPT_SCRATCH (2 * SM_MIB)  /* Holds the usual page of 1 MiB. A buffer that is larger is let go. */
#define LEAST_SHELVED (8 * SM_KIB) /* A smaller page would cost more in system calls than it saves. */
#define MAPPED_MARGIN                                                                                        \
    (320 * SM_KIB) /* The system maps more than what is read: levels, and both ends of the values. */

/* No codec of ours packs tighter, so a header that claims more is refused before memory is spent on it. */
#define MAX_RATIO 40000

static void block_free(sm_budget *budget, sm_pqr_block *block)
{
    sm_free(budget, block->data);
    *block = (sm_pqr_block){ 0 };
}

static bool block_fit(sm_budget *budget, sm_pqr_block *block, size_t size)
{
    if (block->data && size <= block->capacity)
        return true;
    block_free(budget, block);
    size_t capacity = size + SM_MIN(size / 16, 64 * SM_KIB); /* The next page is often a little larger. */
    block->data = sm_alloc(budget, capacity + SM_BUFFER_SLACK);
    block->capacity = block->data ? capacity : 0;
    return block->data != NULL;
}

sm_status sm_pqr_loader_init(sm_pqr_loader *loader, sm_job *job, const sm_file *file, sm_error *error)
{
    *loader = (sm_pqr_loader){ .job = job,
                               .file = file,
                               .headers = sm_thrift_in_on(file, HEADER_REACH),
                               .shelf = { .budget = &job->budget, .folder = job->temp_dir } };
    if (!(loader->scratch = sm_alloc_array(&job->budget, job->plan.threads, sizeof *loader->scratch)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < job->plan.threads; i++)
        loader->scratch[i].codecs.budget = &job->budget;
    return SM_OK;
}

void sm_pqr_loader_free(sm_pqr_loader *loader)
{
    if (!loader->scratch)
        return;
    for (size_t i = 0; i < loader->job->plan.threads; i++) {
        sm_codecs_free(&loader->scratch[i].codecs);
        block_free(&loader->job->budget, &loader->scratch[i].stored);
    }
    sm_free(&loader->job->budget, loader->scratch);
    loader->scratch = NULL;
    sm_budget_give(&loader->job->budget, loader->mapped);
    sm_file_close(&loader->shelf.file);
    sm_thrift_in_free(&loader->headers);
}

static sm_status load(sm_pqr_page *page, sm_pqr_scratch *scratch)
{
    uint8_t *into = page->block.data;
    const sm_pqr_page_header *header = &page->header;
    sm_error error;
    if (!header->is_raw && !block_fit(scratch->codecs.budget, &scratch->stored, header->stored_size))
        return SM_ERROR_MEMORY;
    uint8_t *stored = header->is_raw ? into : scratch->stored.data;
    if (sm_file_read_at(page->loader->file, header->body, stored, header->stored_size, &error) != SM_OK) {
        page->os_errno = error.os_errno;
        return SM_ERROR_IO;
    }
    page->fails_crc = header->has_crc && sm_crc32(0, (sm_span){ stored, header->stored_size }) != header->crc;
    if (page->fails_crc)
        return SM_ERROR_DATA;
    if (header->is_raw)
        return SM_OK;
    size_t levels = header->definition_bytes + header->repetition_bytes; /* Version 2 leaves them raw. */
    memcpy(into, stored, levels);
    return sm_decompress(&scratch->codecs, page->codec,
                         (sm_span){ stored + levels, header->stored_size - levels }, into + levels,
                         header->size - levels);
}

static void run_load(sm_task *task, size_t thread)
{
    sm_pqr_page *page = (sm_pqr_page *)task;
    sm_pqr_scratch *scratch = &page->loader->scratch[thread];
    page->status = load(page, scratch);
    if (scratch->stored.capacity > KEPT_SCRATCH)
        block_free(scratch->codecs.budget, &scratch->stored);
}

sm_status sm_pqr_pages_fail(const sm_pqr_pages *pages, const sm_pqr_page *page, sm_status status,
                            sm_error *error)
{
    const char *path = pages->loader->file->path;
    sm_span name = sm_span_of(pages->name);
    if (status == SM_ERROR_MEMORY)
        return sm_fail_memory(error);
    SM_TRY(sm_file_check_source(pages->loader->file, error));
    if (page->os_errno) {
        errno = page->os_errno;
        return sm_fail_errno(error, path, "read");
    }
    if (status == SM_ERROR_UNSUPPORTED)
        sm_error_set(error, status, path,
                     "column %s has a page in encoding %" PRIu32
                     " or of a size that we do not read; leave the "
                     "column out with --exclude",
                     SM_EXCERPT(name), page->header.encoding);
    else
        sm_error_set(error, status = SM_ERROR_DATA, path,
                     "a page of column %s %s; get a fresh copy of the file", SM_EXCERPT(name),
                     page->fails_crc ? "fails its checksum" : "is damaged");
    error->offset = page->header.offset;
    return status;
}

/* The three kinds of page number their fields differently. */
static void read_details(sm_thrift_in *in, sm_thrift_in_field parent, sm_pqr_page_header *header)
{
    uint32_t *const version_1[] = { &header->entries, &header->encoding, &header->definition_encoding,
                                    &header->repetition_encoding };
    uint32_t *const version_2[] = {
        &header->entries, NULL, NULL, &header->encoding, &header->definition_bytes, &header->repetition_bytes
    };
    uint32_t *const *targets = parent.id == 8 ? version_2 : version_1;
    int32_t count = 2;
    if (parent.id == 8)
        count = 6;
    else if (parent.id == 5)
        count = 4;
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, parent, &field);) {
        if (field.id >= 1 && field.id <= count && targets[field.id - 1])
            *targets[field.id - 1] = sm_thrift_read_u32(in, field);
        else if (parent.id == 8 && field.id == 7)
            header->is_raw |= !sm_thrift_read_bool(in, field);
        else
            sm_thrift_read_past(in, field);
    }
}

static sm_status read_header(sm_pqr_pages *pages, sm_pqr_page_header *header, sm_error *error)
{
    sm_thrift_in *in = &pages->loader->headers;
    *header = (sm_pqr_page_header){ .type = SM_PQR_ABSENT,
                                    .offset = pages->offset,
                                    .is_raw = pages->codec == SM_CODEC_NONE };
    sm_thrift_in_seek(in, pages->offset, pages->end);
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, SM_THRIFT_IN_ROOT, &field);) {
        switch (field.id) {
        case 1:
            header->type = sm_thrift_read_u32(in, field);
            break;
        case 2:
            header->size = sm_thrift_read_u32(in, field);
            break;
        case 3:
            header->stored_size = sm_thrift_read_u32(in, field);
            break;
        case 4:
            header->crc = (uint32_t)sm_thrift_read_i32(in, field);
            header->has_crc = true;
            break;
        case 5:
        case 7:
        case 8:
            read_details(in, field, header);
            break;
        default:
            sm_thrift_read_past(in, field);
        }
    }
    header->body = sm_thrift_in_position(in);
    pages->offset = header->body + header->stored_size;
    uint64_t levels = (uint64_t)header->definition_bytes + header->repetition_bytes;
    bool is_data = header->type == SM_PQ_DATA_PAGE || header->type == SM_PQ_DATA_PAGE_V2;
    if (header->type > SM_PQ_DATA_PAGE_V2 || pages->offset > pages->end ||
        levels > SM_MIN(header->size, header->stored_size) ||
        header->size / MAX_RATIO > header->stored_size ||
        (header->is_raw && header->size != header->stored_size) ||
        (is_data && header->entries > pages->entries_left))
        sm_thrift_in_fail(in);
    return sm_thrift_in_status(in, "a page header", error);
}

static void drop_block(sm_pqr_page *page)
{
    page->loader->held -= page->block.capacity;
    block_free(&page->loader->job->budget, &page->block);
}

/* The rest of the job takes more as it goes, by an amount that depends on the data. */
static bool is_near_ceiling(const sm_pqr_loader *loader, uint64_t more)
{
    const sm_job *job = loader->job;
    return job->budget.used + more > job->plan.limit - job->plan.layout_memory / 10;
}

static bool count_mapped(sm_pqr_loader *loader, size_t size)
{
    if (size > loader->mapped && !sm_budget_take(&loader->job->budget, size - loader->mapped))
        return false;
    loader->mapped = SM_MAX(loader->mapped, size);
    return true;
}

bool sm_pqr_loader_may_map(sm_pqr_loader *loader, size_t size)
{
    size_t most = SM_MIN(KEPT_SCRATCH, loader->job->plan.source_memory / 3);
    return size <= loader->mapped ||
           (size <= most && !is_near_ceiling(loader, size - loader->mapped) && count_mapped(loader, size));
}

/* A page may be more than fits by itself, or with one of every other column. */
static bool belongs_on_shelf(const sm_pqr_page *page)
{
    const sm_pqr_loader *loader = page->loader;
    const sm_pqr_page_header *header = &page->header;
    size_t stored = header->is_raw || header->stored_size <= KEPT_SCRATCH ? 0 : header->stored_size;
    uint64_t needed = (uint64_t)header->size + stored, more = needed - SM_MIN(needed, page->block.capacity);
    if (needed < LEAST_SHELVED)
        return false;
    /* These are held for long, and so could not give way when memory runs short. */
    bool is_lasting = header->type == SM_PQ_DICTIONARY_PAGE || needed > KEPT_SCRATCH;
    return (more && loader->held + more > (is_lasting ? loader->most / 2 : loader->most)) ||
           is_near_ceiling(loader, more);
}

/* Damage is reported when the page's turn comes. */
static sm_status shelve(sm_pqr_page *page, sm_error *error)
{
    sm_pqr_loader *loader = page->loader;
    const sm_pqr_page_header *header = &page->header;
    const sm_stored_block stored = { .file = loader->file,
                                     .offset = header->body,
                                     .stored_size = header->stored_size,
                                     .size = header->size,
                                     .raw_size = header->definition_bytes + header->repetition_bytes,
                                     .codec = header->is_raw ? SM_CODEC_NONE : page->codec };
    uint32_t crc = header->crc;
    drop_block(page);
    if (!count_mapped(loader, sm_pqr_piece_bytes(loader->job) + MAPPED_MARGIN))
        return sm_fail_memory(error);
    if (header->has_crc)
        SM_TRY(sm_stored_block_crc(&stored, &crc, error));
    bool is_damaged = page->fails_crc = crc != header->crc;
    if (!is_damaged)
        SM_TRY(sm_stored_block_shelve(&loader->scratch[0].codecs, &stored, &loader->shelf, &page->shelved,
                                      &is_damaged, error));
    page->status = is_damaged ? SM_ERROR_DATA : SM_OK;
    return SM_OK;
}

/* Makes `page` the upcoming one. Either loads it now, or leaves that to its task. */
static sm_status prepare(sm_pqr_pages *pages, sm_pqr_page *page, bool *needs_task, sm_error *error)
{
    sm_pqr_loader *loader = page->loader = pages->loader;
    size_t size = pages->upcoming.size;
    page->header = pages->upcoming;
    page->codec = pages->codec;
    pages->upcoming.body = 0;
    sm_shelved_drop(&page->shelved);
    *needs_task = !belongs_on_shelf(page);
    if (!*needs_task)
        return shelve(page, error);
    if (page->block.capacity / 2 > size && loader->held > loader->allowance)
        drop_block(page);
    loader->held -= page->block.capacity;
    bool fits = block_fit(&loader->job->budget, &page->block, size);
    loader->held += page->block.capacity;
    return fits ? SM_OK : sm_fail_memory(error);
}

/* Makes `upcoming` the next data page that has entries. A dictionary on the way starts to load. */
static sm_status find_data_page(sm_pqr_pages *pages, bool at_start, sm_error *error)
{
    sm_pqr_page_header *header = &pages->upcoming;
    while (!header->body) {
        SM_TRY(read_header(pages, header, error));
        if (header->type == SM_PQ_DICTIONARY_PAGE) {
            if (!at_start || pages->has_dictionary)
                return sm_pqr_pages_fail(pages, &(sm_pqr_page){ .header = *header }, SM_ERROR_DATA, error);
            pages->has_dictionary = true;
            bool needs_task;
            SM_TRY(prepare(pages, &pages->dictionary, &needs_task, error));
            if (needs_task)
                sm_workers_submit(pages->loader->job->workers, &pages->dictionary.task);
        } else if (header->type == SM_PQ_INDEX_PAGE || !header->entries) {
            header->body = 0;
        }
    }
    return SM_OK;
}

static sm_pqr_page *free_slot(const sm_pqr_pages *pages)
{
    return sm_task_queue_at(&pages->queue, pages->queue.count);
}

static sm_status submit_data_page(sm_pqr_pages *pages, sm_error *error)
{
    uint32_t entries = pages->upcoming.entries;
    bool needs_task;
    SM_TRY(prepare(pages, free_slot(pages), &needs_task, error));
    sm_task_queue_push(&pages->queue, needs_task);
    pages->entries_left -= entries;
    return SM_OK;
}

sm_status sm_pqr_pages_init(sm_pqr_pages *pages, sm_pqr_loader *loader, const char *name, size_t depth,
                            sm_error *error)
{
    const sm_task task = { .run = run_load };
    *pages =
        (sm_pqr_pages){ .loader = loader, .name = name, .dictionary = { .task = task, .loader = loader } };
    return sm_task_queue_open(&pages->queue, &loader->job->budget, loader->job->workers, depth,
                              sizeof(sm_pqr_page), task, error);
}

void sm_pqr_pages_free(sm_pqr_pages *pages)
{
    if (!pages->loader)
        return;
    sm_job *job = pages->loader->job;
    sm_task_queue_cancel(&pages->queue);
    sm_workers_withdraw(job->workers, &pages->dictionary.task);
    for (size_t i = 0; i <= pages->queue.capacity; i++) {
        sm_pqr_page *page =
            i < pages->queue.capacity ? sm_task_queue_at(&pages->queue, i) : &pages->dictionary;
        block_free(&job->budget, &page->block);
        sm_shelved_drop(&page->shelved);
    }
    sm_task_queue_close(&pages->queue, &job->budget);
}

static void aim_at(sm_pqr_pages *pages, const sm_pqr_chunk *chunk)
{
    pages->offset = chunk->start;
    pages->end = chunk->start + chunk->size;
    pages->entries_left = chunk->entries;
    pages->codec = chunk->codec;
}

sm_status sm_pqr_pages_start(sm_pqr_pages *pages, const sm_pqr_chunk *chunk, sm_error *error)
{
    aim_at(pages, chunk);
    pages->has_dictionary = false;
    SM_TRY(find_data_page(pages, true, error));
    if (!pages->has_dictionary)
        drop_block(&pages->dictionary);
    return submit_data_page(pages, error);
}

uint64_t sm_pqr_pages_largest(sm_pqr_pages *pages, const sm_pqr_chunk *chunk)
{
    uint64_t largest = 0;
    sm_pqr_page_header header;
    sm_error ignored;
    aim_at(pages, chunk);
    while (pages->offset < pages->end && read_header(pages, &header, &ignored) == SM_OK)
        largest = SM_MAX(largest, header.size);
    return largest;
}

static sm_status status_of(const sm_pqr_pages *pages, const sm_pqr_page *page, sm_error *error)
{
    return page->status == SM_OK ? SM_OK : sm_pqr_pages_fail(pages, page, page->status, error);
}

sm_status sm_pqr_pages_dictionary(sm_pqr_pages *pages, sm_error *error)
{
    sm_workers_wait(pages->loader->job->workers, &pages->dictionary.task);
    return status_of(pages, &pages->dictionary, error);
}

sm_status sm_pqr_pages_take(sm_pqr_pages *pages, const sm_pqr_page **page, sm_error *error)
{
    const sm_pqr_loader *loader = pages->loader;
    sm_task_queue *queue = &pages->queue;
    while (!queue->count || (!sm_task_queue_is_full(queue) && pages->entries_left)) {
        SM_TRY(find_data_page(pages, false, error));
        size_t size = pages->upcoming.size, capacity = free_slot(pages)->block.capacity;
        bool is_allowed = size <= capacity || loader->held - capacity + size <= loader->allowance;
        if (queue->count && (!is_allowed || is_near_ceiling(loader, size)))
            break;
        SM_TRY(submit_data_page(pages, error));
    }
    *page = sm_task_queue_await(queue);
    return status_of(pages, *page, error);
}

void sm_pqr_pages_release(sm_pqr_pages *pages)
{
    sm_pqr_page *page = sm_task_queue_at(&pages->queue, 0);
    sm_task_queue_pop(&pages->queue);
    sm_shelved_drop(&page->shelved);
    bool is_only = !pages->queue.count; /* Then the next page takes the same slot, and its block. */
    bool is_short = pages->loader->held > pages->loader->allowance || is_near_ceiling(pages->loader, 0);
    if (is_short && (!is_only || page->block.capacity > KEPT_SCRATCH))
        drop_block(page);
}
