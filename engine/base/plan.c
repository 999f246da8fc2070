#include "base/plan.h"

#include "base/system.h"

#define MAX_DEFAULT_THREADS 8          /* More would only wait for the calling thread. */
#define STANDARD_MEMORY (32 * SM_MIB)  /* The default ceiling. Pages gain nothing from more. */
#define MEMORY_PER_THREAD (8 * SM_MIB) /* Two batches, a page and a compressor, with room to spare. */

/* Resident memory that no allocation accounts for: code, libraries, stacks and malloc's own waste. With
 * shared libraries it is over 4 MiB. The shares allow for that, since a sorter fills every byte of its own.
 * What runs over its share is a writer or a list that reserves more than it fills, so the limit is higher. */
#define PROCESS_OVERHEAD (17 * SM_MIB / 4)
#define UNFILLED_MEMORY (5 * SM_MIB / 4)
#define THREAD_OVERHEAD (128 * SM_KIB)

static uint64_t default_ceiling(size_t threads)
{
    return STANDARD_MEMORY + (uint64_t)MEMORY_PER_THREAD * (SM_MAX(threads, 2) - 2);
}

static size_t threads_wanted(size_t threads)
{
    return threads ? threads : SM_MIN(sm_system_processors(), MAX_DEFAULT_THREADS);
}

sm_plan sm_plan_make(uint64_t memory, size_t threads)
{
    sm_plan plan = { .threads = threads_wanted(threads) };
    uint64_t ceiling = memory ? memory : default_ceiling(plan.threads);
    plan.layout_memory = (size_t)SM_MIN(ceiling, STANDARD_MEMORY);
    plan.piece_bytes = plan.layout_memory / 64;

    uint64_t affordable = ceiling < STANDARD_MEMORY ? 2 : 2 + (ceiling - STANDARD_MEMORY) / MEMORY_PER_THREAD;
    plan.threads = (size_t)SM_MIN(plan.threads, ceiling < 12 * SM_MIB ? 1 : affordable);
    plan.pieces_ahead = plan.threads == 1 ? 1 : 2 * plan.threads;

    size_t overhead = PROCESS_OVERHEAD + plan.threads * THREAD_OVERHEAD;
    plan.total_memory = SM_MIN(ceiling, SIZE_MAX / 2) - overhead;
    plan.limit = plan.total_memory + UNFILLED_MEMORY;
    size_t shared = (size_t)SM_MIN(plan.total_memory, default_ceiling(plan.threads) - overhead);
    plan.source_memory = shared / 3;
    plan.writer_memory = shared - plan.source_memory;
    return plan;
}

uint64_t sm_plan_default_ceiling(size_t threads)
{
    return default_ceiling(threads_wanted(threads));
}
