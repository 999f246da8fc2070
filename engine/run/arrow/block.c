#include "run/arrow/export.h"

struct sm_arrow_block {
    sm_budget allocator;
    atomic_size_t holds;
    uint8_t *next;
};

static sm_budget without_limit(const sm_budget *budget)
{
    return (
        sm_budget){ .context = budget->context, .allocate = budget->allocate, .release = budget->release };
}

sm_arrow_block *sm_arrow_block_new(const sm_budget *allocator, size_t size)
{
    sm_budget own = without_limit(allocator);
    size_t header = sm_arrow_room(sizeof(sm_arrow_block));
    sm_arrow_block *block = sm_alloc(&own, header + size);
    if (block) {
        block->allocator = without_limit(allocator);
        block->next = (uint8_t *)block + header;
    }
    return block;
}

void *sm_arrow_block_take(sm_arrow_block *block, size_t size)
{
    void *piece = block->next;
    block->next += sm_arrow_room(size);
    return piece;
}

void *sm_arrow_block_copy(sm_arrow_block *block, const void *bytes, size_t size)
{
    void *piece = sm_arrow_block_take(block, size);
    return size ? memcpy(piece, bytes, size) : piece;
}

sm_arrow_block *sm_arrow_block_hold(sm_arrow_block *block)
{
    atomic_fetch_add(&block->holds, 1);
    return block;
}

void sm_arrow_block_drop(sm_arrow_block *block)
{
    if (atomic_fetch_sub(&block->holds, 1) == 1) {
        sm_budget own = without_limit(&block->allocator);
        sm_free(&own, block);
    }
}
