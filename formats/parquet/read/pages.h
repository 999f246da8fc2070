/* The pages of a column chunk, in order. The workers read, check and unpack them ahead of their use, as
 * far as spare memory allows. All calls come from the job's own thread. */
#ifndef SM_PARQUET_READ_PAGES_H
#define SM_PARQUET_READ_PAGES_H

#include "base/decompress.h"
#include "base/task_queue.h"
#include "io/shelf.h"
#include "model/job.h"
#include "parquet/read/footer.h"

/* Half of other formats', as a piece is in memory twice: as vectors, and as a batch. */
static inline size_t sm_pqr_piece_bytes(const sm_job *job)
{
    return job->plan.piece_bytes / 2;
}

/* Unlike a buffer, it holds little more than was asked for. It has SM_BUFFER_SLACK spare bytes. */
typedef struct {
    uint8_t *data;
    size_t capacity;
} sm_pqr_block;

typedef struct {
    sm_codecs codecs;
    sm_pqr_block stored;
} sm_pqr_scratch;

/* What all the columns of a file share. */
typedef struct {
    sm_job *job;
    const sm_file *file;
    sm_thrift_in headers;
    sm_pqr_scratch *scratch; /* One for each thread. */
    uint64_t held;           /* By all pages. */
    uint64_t allowance;      /* No page is loaded early if that would take `held` past this. */
    uint64_t most;           /* Nor is one that is needed now kept in memory, if it would pass this. */
    sm_shelf shelf;          /* It goes here instead. */
    size_t mapped; /* What the budget counts for reading from the shelf, which one column does at a time. */
} sm_pqr_loader;

sm_status sm_pqr_loader_init(sm_pqr_loader *loader, sm_job *job, const sm_file *file, sm_error *error);
void sm_pqr_loader_free(sm_pqr_loader *loader); /* A zeroed loader may be freed. */

/* Whether the budget has room for `size` bytes of the shelf to be in memory at once. If so, it counts them.
 */
bool sm_pqr_loader_may_map(sm_pqr_loader *loader, size_t size);

typedef struct {
    uint32_t type, size, stored_size, entries, encoding, crc;
    uint32_t definition_encoding, repetition_encoding; /* Version 1. */
    uint32_t definition_bytes, repetition_bytes;       /* Version 2. */
    bool has_crc, is_raw;
    uint64_t offset, body; /* In the file: of the header, and of what follows it. */
} sm_pqr_page_header;

typedef struct {
    sm_task task;
    sm_pqr_loader *loader;
    sm_pqr_page_header header;
    uint32_t codec;
    sm_pqr_block block; /* The page, unpacked, unless it is in `shelved`. */
    sm_shelved shelved;
    sm_status status;
    int os_errno;
    bool fails_crc;
} sm_pqr_page;

static inline sm_span sm_pqr_page_bytes(const sm_pqr_page *page)
{
    return (sm_span){ page->shelved.data ? page->shelved.data : page->block.data, page->header.size };
}

typedef struct {
    sm_pqr_loader *loader;
    const char *name; /* Of the column. */
    sm_pqr_page dictionary;
    bool has_dictionary;
    sm_task_queue queue;         /* Of data pages: the one in use, then those that are loading. */
    sm_pqr_page_header upcoming; /* Read, but not loading yet, if its `body` is not 0. */
    uint64_t offset, end;        /* The part of the chunk whose headers are still to be read. */
    uint64_t entries_left;       /* Likewise. */
    uint32_t codec;
} sm_pqr_pages;

sm_status sm_pqr_pages_init(sm_pqr_pages *pages, sm_pqr_loader *loader, const char *name, size_t depth,
                            sm_error *error);
void sm_pqr_pages_free(sm_pqr_pages *pages); /* Zeroed pages may be freed. */

/* Starts to load a chunk's dictionary and first data page. */
sm_status sm_pqr_pages_start(sm_pqr_pages *pages, const sm_pqr_chunk *chunk, sm_error *error);

/* Waits for the dictionary, of a chunk that has one. */
sm_status sm_pqr_pages_dictionary(sm_pqr_pages *pages, sm_error *error);

/* Waits for the next data page, which stays valid until it is released. */
sm_status sm_pqr_pages_take(sm_pqr_pages *pages, const sm_pqr_page **page, sm_error *error);
void sm_pqr_pages_release(sm_pqr_pages *pages);

/* The size of the largest page in a chunk. Leaves `pages` fit only to be freed. */
uint64_t sm_pqr_pages_largest(sm_pqr_pages *pages, const sm_pqr_chunk *chunk);

/* Words a failure of `page` as an error. `status` is not SM_OK. */
sm_status sm_pqr_pages_fail(const sm_pqr_pages *pages, const sm_pqr_page *page, sm_status status,
                            sm_error *error);

#endif
