#include "base/budget.h"

#include <stdlib.h>

#include "base/system.h"

/* Each block starts with its own size, padded to keep what follows aligned. */
#define HEADER 16
#define PAGE (4 * SM_KIB)

/* malloc may keep what is freed, which would stay resident, so large blocks are mapped directly.
 * The address sanitizer only guards what malloc gave. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MAP_FROM SIZE_MAX
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define MAP_FROM SIZE_MAX
#endif
#ifndef MAP_FROM
#define MAP_FROM (32 * SM_KIB)
#endif

bool sm_budget_take(sm_budget *budget, size_t size)
{
    uint64_t used = atomic_fetch_add(&budget->used, size) + size;
    if (!budget->limit || used <= budget->limit)
        return true;
    atomic_store(&budget->refused, size);
    sm_budget_give(budget, size);
    return false;
}

void sm_budget_give(sm_budget *budget, size_t size)
{
    atomic_fetch_sub(&budget->used, size);
}

static void *obtain(const sm_budget *budget, size_t size)
{
    if (budget->allocate) {
        void *block = budget->allocate(budget->context, size);
        return block ? memset(block, 0, size) : NULL;
    }
    return size < MAP_FROM ? calloc(1, size) : sm_system_allocate(size);
}

/* Small blocks that grow leave holes in malloc's heap: with 2,000 columns, up to a third as much again. */
static size_t cost_of(size_t size)
{
    return size < MAP_FROM && MAP_FROM != SIZE_MAX ? size + size / 3 + HEADER : size;
}

void *sm_alloc(sm_budget *budget, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size += HEADER;
    if (size >= MAP_FROM)
        size = (size + PAGE - 1) / PAGE * PAGE;
    if (!sm_budget_take(budget, cost_of(size)))
        return NULL;
    uint8_t *block = obtain(budget, size);
    if (!block) {
        sm_budget_give(budget, cost_of(size));
        return NULL;
    }
    sm_store_u64(block, size);
    return block + HEADER;
}

void sm_free(sm_budget *budget, void *block)
{
    if (!block)
        return;
    uint8_t *start = (uint8_t *)block - HEADER;
    size_t size = (size_t)sm_load_u64(start);
    if (budget->allocate)
        budget->release(budget->context, start, size);
    else if (size < MAP_FROM)
        free(start);
    else
        sm_system_free(start, size);
    sm_budget_give(budget, cost_of(size));
}

void *sm_alloc_array(sm_budget *budget, size_t count, size_t width)
{
    return width && count > SIZE_MAX / width ? NULL : sm_alloc(budget, count * width);
}

char *sm_copy_text(sm_budget *budget, sm_span text)
{
    char *copy = sm_alloc(budget, text.size + 1);
    if (copy && text.size)
        memcpy(copy, text.data, text.size);
    return copy;
}
