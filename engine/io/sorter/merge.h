/* Merging sorted runs. Only keys have to fit in memory: payloads of any size pass through. */
#ifndef SM_IO_SORTER_MERGE_H
#define SM_IO_SORTER_MERGE_H

#include "io/sorter/spill.h"

typedef struct sm_merge_cursor sm_merge_cursor;

/* For one thread at a time. A zeroed merge has no records. */
typedef struct {
    const sm_spill *spill;
    sm_merge_cursor *cursors;
    uint32_t *losers; /* A tournament tree, with the winner at 0. */
    uint8_t *buffers;
    size_t count;
    uint64_t records_left;
} sm_merge;

/* How many runs, at least two, one merge can read in `memory` without its reads getting short. */
size_t sm_merge_width(const sm_spill *spill, size_t memory);

/* Close the merge whatever the result. `loaded`, if not NULL, is the whole of the only run, from
 * sm_alloc; the merge takes it over. */
sm_status sm_merge_open(sm_merge *merge, const sm_spill *spill, const sm_run *runs, size_t count,
                        size_t memory, uint8_t *loaded, sm_error *error);
void sm_merge_close(sm_merge *merge);

/* These three need a record to be left. */
sm_span sm_merge_key(const sm_merge *merge);
size_t sm_merge_payload_size(const sm_merge *merge);
sm_status sm_merge_take(sm_merge *merge, uint8_t *payload, sm_error *error);
sm_status sm_merge_copy(sm_merge *merge, sm_run_writer *writer, sm_error *error);

#endif
