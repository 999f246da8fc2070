#include "run/arrow/export.h"

struct sm_arrow_block {
    sm_budget allocator;
    atomic_size_t holds;
    uint8_t *start;
    size_t size, used;
};

sm_arrow_block *sm_arrow_block_new(const sm_budget *allocator, size_t size)
{
    sm_budget own = sm_budget_unlimited(allocator);
    size_t header = sm_arrow_room(sizeof(sm_arrow_block));
    sm_arrow_block *block = sm_alloc(&own, header + size);
    if (block) {
        block->allocator = sm_budget_unlimited(allocator);
        block->holds = 1;
        block->start = (uint8_t *)block + header;
        block->size = size;
    }
    return block;
}

bool sm_arrow_block_reserve(sm_arrow_block **block, const sm_budget *allocator, size_t size, size_t most)
{
    sm_arrow_block *old = *block;
    if (old && atomic_load(&old->holds) == 1)
        old->used = 0;
    if (old && size <= old->size - old->used)
        return true;
    size_t grown = old ? SM_MIN(2 * old->size, most) : 0;
    sm_arrow_block_drop(old);
    *block = sm_arrow_block_new(allocator, SM_MAX(size, grown));
    /* Faulting in small pages would cost a consumer that keeps its batches more than reading them does. */
    if (*block && !allocator->allocate)
        sm_system_prefer_huge_pages((*block)->start, (*block)->size);
    return *block != NULL;
}

static void *next_piece(sm_arrow_block *block, size_t size)
{
    void *piece = block->start + block->used;
    block->used += sm_arrow_room(size);
    return piece;
}

void *sm_arrow_block_take(sm_arrow_block *block, size_t size)
{
    return memset(next_piece(block, size), 0, size);
}

void *sm_arrow_block_copy(sm_arrow_block *block, const void *bytes, size_t size)
{
    void *piece = next_piece(block, size);
    return size ? memcpy(piece, bytes, size) : piece;
}

sm_arrow_block *sm_arrow_block_hold(sm_arrow_block *block)
{
    atomic_fetch_add(&block->holds, 1);
    return block;
}

void sm_arrow_block_drop(sm_arrow_block *block)
{
    if (block && atomic_fetch_sub(&block->holds, 1) == 1) {
        sm_budget own = sm_budget_unlimited(&block->allocator);
        sm_free(&own, block);
    }
}
