/* Compresses one zoom's tiles on the workers, writes them to the archive in order, and lists their entries.
 * A tile of any size passes through in segments, which join into one gzip stream. */
#ifndef SM_PMTILES_WRITE_PACKER_H
#define SM_PMTILES_WRITE_PACKER_H

#include "base/deflater.h"
#include "base/task_queue.h"
#include "io/spool.h"
#include "model/job.h"
#include "pmtiles/write/store.h"

typedef struct sm_shared_blob sm_shared_blob;

typedef struct {
    sm_job *job;
    const sm_file *file;
    uint64_t limit; /* On a compressed tile. Once one is past it, no more are written. */
    sm_tile_totals totals;

    /* The result, after sm_packer_finish. */
    bool is_over_limit;
    uint64_t largest; /* In bytes. It is an estimate if it is over the limit. */
    /* Of the tiles that may repeat: the largest that was written, and the largest before compression. */
    uint64_t largest_repeating, largest_repeating_plain;
    sm_spool entries;

    sm_deflater **deflaters; /* One for each thread. */
    sm_task_queue queue;
    sm_shared_blob *shared;
    uint64_t plain_size, largest_plain;
    uint32_t crc;
    bool is_in_tile;
    sm_pmtiles_entry entry;                  /* The last, whose run may yet grow. */
    uint64_t packed_size, packed_plain_size; /* Of the tile that is being written. */
    sm_buffer pending;
    uint64_t written_back;
} sm_packer;

/* Set the first four, and zero the rest. Close it whatever the result. */
sm_status sm_packer_open(sm_packer *packer, sm_error *error);

sm_status sm_packer_write(sm_packer *packer, sm_span bytes, sm_error *error);

/* Says that the next bytes are unlike those before, and so are better compressed apart. */
sm_status sm_packer_break(sm_packer *packer, sm_error *error);

/* What was written is the content of `run` tiles from `id` on. If it `may_repeat`, it is stored only once. */
sm_status sm_packer_end_tile(sm_packer *packer, uint64_t id, uint32_t run, bool may_repeat, sm_error *error);

sm_status sm_packer_finish(sm_packer *packer, sm_error *error);
void sm_packer_close(sm_packer *packer);

#endif
