/* The one memory budget. Every allocation and every mapped window of a job is counted here. */
#ifndef SM_BASE_BUDGET_H
#define SM_BASE_BUDGET_H

#include <stdatomic.h>

#include "base/error.h"

/* Safe on any thread. A zeroed budget has no limit. */
typedef struct {
    uint64_t limit; /* What may be held at once. 0: the default ceiling, which one big feature may raise. */
    _Atomic uint64_t used;
    _Atomic uint64_t refused; /* The last request that the limit turned down. */
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *block, size_t size);
} sm_budget;

/* The same allocator with no ceiling, for what must outlast a job's own budget. */
static inline sm_budget sm_budget_unlimited(const sm_budget *of)
{
    return (sm_budget){ .context = of->context, .allocate = of->allocate, .release = of->release };
}

/* Zeroed memory, or NULL. Large blocks go straight back to the system when freed. */
void *sm_alloc(sm_budget *budget, size_t size) __attribute__((malloc, warn_unused_result));
void *sm_alloc_array(sm_budget *budget, size_t count, size_t width)
    __attribute__((malloc, warn_unused_result));
char *sm_copy_text(sm_budget *budget, sm_span text) __attribute__((malloc, warn_unused_result));
void sm_free(sm_budget *budget, void *block); /* `block` may be NULL. */

/* Counts memory that comes from elsewhere: a mapping, or another library's heap. */
bool sm_budget_take(sm_budget *budget, size_t size) __attribute__((warn_unused_result));
void sm_budget_give(sm_budget *budget, size_t size);

/* What any refused allocation returns. The job adds the record and the --memory that would do. */
#define sm_fail_memory(error) sm_fail(error, SM_ERROR_MEMORY, NULL, "out of memory")

#endif
