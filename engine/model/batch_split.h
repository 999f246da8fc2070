/* Moving rows from one batch to another that has the same schema. */
#ifndef SM_MODEL_BATCH_SPLIT_H
#define SM_MODEL_BATCH_SPLIT_H

#include "model/batch.h"

/* Makes `to`, which may be zeroed, an empty batch for rows of `from`. */
sm_status sm_batch_begin_like(const sm_batch *from, sm_batch *to, sm_error *error);

/* Copies the record and the columns, but not the geometry. Returns the size of the values that vary in width.
 */
size_t sm_batch_copy_values(const sm_batch *from, size_t source_row, sm_batch *to, size_t row);

/* Replaces what `to` holds by the rows from `first` on, with their fates and rejects. They become passed in
 * `from`, which keeps its counts. `to` may be zeroed. */
sm_status sm_batch_split(sm_batch *from, size_t first, sm_batch *to, sm_error *error);

/* Takes the rejects of the records from `first_record` on out of the list. They go to `to`, unless it is
 * NULL.
 */
void sm_rejects_split(sm_buffer *rejects, uint64_t first_record, sm_buffer *to);

#endif
