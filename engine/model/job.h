/* What every part of one call shares: its options, budget, threads and the split of its memory. */
#ifndef SM_MODEL_JOB_H
#define SM_MODEL_JOB_H

#include "base/workers.h"
#include "model/options.h"

/* `layout_memory` and `piece_bytes` follow from explicit options alone, so they may shape an output's
 * bytes. The other figures vary with the thread count and must not. */
typedef struct {
    size_t layout_memory; /* The ceiling, counted only up to 32 MiB. */
    size_t piece_bytes;   /* Input bytes that a reader puts in one batch. */
    size_t threads;
    size_t pieces_ahead;  /* Batches in flight. Each may hold 2.5 * piece_bytes, its input included. */
    size_t source_memory; /* For those, and for the reader's own state. */
    size_t writer_memory;
    uint64_t total_memory; /* At least their sum. A sort may use all but the share of the busy side. */
} sm_plan;

typedef struct {
    sm_options options; /* Checked, and with the row-group defaults filled in. */
    sm_budget budget;
    sm_plan plan;
    sm_workers *workers;
    char *temp_dir; /* Where spill files go. */

    bool heavy;
    uint64_t largest_feature, largest_record;
    uint64_t warned[64]; /* Hashes, so that a pass that is redone does not repeat itself. */
    size_t warning_count;
} sm_job;

/* Checks the options and starts the threads. Spill files go beside `near`, which may be NULL or "-".
 * `heavy` is for a sort or a GeoPackage, which need 16 MiB. Call sm_job_end whatever the result. */
sm_status sm_job_begin(sm_job *job, const sm_options *options, const char *near, bool heavy, sm_error *error);

/* Returns `status`, after completing a memory error with the record and the ceiling that would do. */
sm_status sm_job_end(sm_job *job, sm_status status, sm_error *error);

static inline bool sm_job_has(const sm_job *job, uint32_t flag)
{
    return (job->options.flags & flag) != 0;
}

/* The rest are for the calling thread only. */

void sm_job_warn(sm_job *job, const char *format, ...) SM_PRINTF(2);

/* Gives SM_CANCELLED if the caller wants to stop. Call it every few milliseconds in any long loop. */
sm_status sm_job_progress(sm_job *job, const char *phase, uint64_t rows, double fraction, sm_error *error);

/* Says that a feature or a page of `size` bytes is about to be loaded, for the sake of a memory error. */
void sm_job_note_feature(sm_job *job, uint64_t size, uint64_t record);

#endif
