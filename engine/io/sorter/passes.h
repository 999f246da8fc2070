/* The merges that come before the last, when there are more runs than one merge can read. */
#ifndef SM_IO_SORTER_PASSES_H
#define SM_IO_SORTER_PASSES_H

#include "io/sorter/spill.h"

/* Merges neighbouring runs, on all threads and within `memory`, until at most `target` (> 1) are left. */
sm_status sm_merge_passes(sm_spill *spill, size_t target, size_t memory, sm_error *error);

static inline sm_status sm_spill_progress(const sm_spill *spill, uint64_t records, sm_error *error)
{
    const sm_sorter_request *request = spill->request;
    if (!request->progress)
        return SM_OK;
    return request->progress(request->context, records, (double)records / (double)sm_spill_records(spill),
                             error);
}

#endif
