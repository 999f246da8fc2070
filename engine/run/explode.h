/* The half of --explode that adds rows. Each part gets a copy of its row's values, so one row may grow past
 * any ceiling. A batch is therefore given out as a series of smaller ones. */
#ifndef SM_RUN_EXPLODE_H
#define SM_RUN_EXPLODE_H

#include "model/batch.h"

/* Returns how many rows the batch gains, and adds the types of the new rows to `types`. */
uint64_t sm_count_added_rows(const sm_batch *batch, uint32_t *types);

/* A zeroed one is done. Free its `batch` at the end. */
typedef struct {
    sm_batch batch; /* What sm_exploder_next made. */
    const sm_batch *from;
    size_t row;        /* The next to be split. */
    sm_span rest;      /* Of the geometry of the row before it. */
    uint64_t position; /* Among the rows that `from` becomes. */
    uint64_t rows_left;
} sm_exploder;

/* `from` has its counts and checkpoint, and must last until no row is left. Starts at the checkpoint's row.
 */
void sm_exploder_start(sm_exploder *exploder, const sm_batch *from);

/* Fills `batch` with the next rows, with their boxes and their checkpoint. */
sm_status sm_exploder_next(sm_exploder *exploder, sm_error *error);

#endif
