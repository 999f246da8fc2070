/* Batches to the sorter's records, and its payloads back to batches. */
#ifndef SM_RUN_SORT_ROWS_H
#define SM_RUN_SORT_ROWS_H

#include "run/sort/key.h"

/* Appends a packed record for each row. `schema` says which of the batch's columns to take. */
sm_status sm_rows_pack(const sm_sort_key *key, const sm_schema *schema, const sm_batch *batch,
                       sm_buffer *into, sm_error *error);

/* Fills an empty batch, and its boxes, from `rows` payloads that lie back to back. */
sm_status sm_rows_unpack(const sm_buffer *payloads, size_t rows, sm_batch *batch, sm_error *error);

#endif
