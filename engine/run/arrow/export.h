/* Our schemas and batches as Arrow's. What is exported belongs to the consumer: it outlives the job, comes
 * from the job's allocator without counting against its ceiling, and may be released on any thread. */
#ifndef SM_RUN_ARROW_EXPORT_H
#define SM_RUN_ARROW_EXPORT_H

#include "model/batch.h"
#include "run/arrow/abi.h"

#define SM_ARROW_GEOMETRY "geometry"

sm_status sm_arrow_export_schema(sm_job *job, const sm_schema *schema, struct ArrowSchema *into,
                                 sm_error *error);

/* One allocation that schemas or arrays share. A consumer may keep a child and release its parent, so each
 * node holds the block. */
typedef struct sm_arrow_block sm_arrow_block;

/* `block` starts as NULL and is kept from batch to batch. Drop it after the last. */
sm_status sm_arrow_export_batch(sm_arrow_block **block, const sm_schema *schema, const sm_batch *batch,
                                struct ArrowArray *into, sm_error *error);

/* What a piece of `size` bytes takes up in a block. */
static inline size_t sm_arrow_room(size_t size)
{
    return (size + 15) / 16 * 16;
}

/* `size` is the sum of the room for every piece. It starts with one hold. NULL if memory runs out. */
sm_arrow_block *sm_arrow_block_new(const sm_budget *allocator, size_t size);

/* Makes room for `size` bytes in `block`, which may be NULL. One that only the caller holds is used again
 * from its start, and a full one gives way to one twice its size, up to `most`. */
bool sm_arrow_block_reserve(sm_arrow_block **block, const sm_budget *allocator, size_t size, size_t most);

/* The next piece, zeroed. */
void *sm_arrow_block_take(sm_arrow_block *block, size_t size);
void *sm_arrow_block_copy(sm_arrow_block *block, const void *bytes, size_t size);

/* The block is freed when the last hold on it is dropped. */
sm_arrow_block *sm_arrow_block_hold(sm_arrow_block *block);
void sm_arrow_block_drop(sm_arrow_block *block); /* `block` may be NULL. */

#endif
