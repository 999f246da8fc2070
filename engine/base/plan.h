/* How a job's memory is split, and how many threads that affords. */
#ifndef SM_BASE_PLAN_H
#define SM_BASE_PLAN_H

#include "base/span.h"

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
    uint64_t limit;        /* The most that the budget may count. */
} sm_plan;

/* `memory` and `threads` are the options, 0 for their defaults. */
sm_plan sm_plan_make(uint64_t memory, size_t threads);
uint64_t sm_plan_default_ceiling(size_t threads);

#endif
