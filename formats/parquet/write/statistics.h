/* The least and the greatest of a page's or a chunk's values. */
#ifndef SM_PARQUET_WRITE_STATISTICS_H
#define SM_PARQUET_WRITE_STATISTICS_H

#include <math.h>

#include "parquet/write/layout.h"

#define SM_BOUND_BYTES 46

/* In Parquet's PLAIN form. Longer text is cut, and then only bounds the values. */
typedef struct {
    uint8_t size;
    bool is_exact;
    uint8_t bytes[SM_BOUND_BYTES];
} sm_bound;

/* A zeroed one has seen no value. */
typedef struct {
    bool is_set;
    bool is_unsound; /* Some value lies outside the bounds, so they must not be written. */
    sm_bound least, greatest;
    uint32_t nans;
} sm_range;

static inline sm_span sm_bound_span(const sm_bound *bound)
{
    return (sm_span){ bound->bytes, bound->size };
}

static inline bool sm_range_is_usable(const sm_range *range)
{
    return range->is_set && !range->is_unsound;
}

/* Of `count` values back to back, in a buffer. Byte arrays have their u32 sizes in `lengths`.
 * If `used` is given, only the values that have a nonzero byte there count. */
sm_range sm_range_of(const sm_leaf *leaf, const uint8_t *values, const uint8_t *lengths, const uint8_t *used,
                     size_t count);

static inline bool sm_leaf_is_real(const sm_leaf *leaf)
{
    return leaf->type == SM_PQ_FLOAT || leaf->type == SM_PQ_DOUBLE;
}

/* The leaf must be real. */
static inline bool sm_is_nan_at(const sm_leaf *leaf, const uint8_t *values, size_t index)
{
    return leaf->type == SM_PQ_FLOAT ? isnan(sm_load_f32(values + 4 * index))
                                     : isnan(sm_load_f64(values + 8 * index));
}

void sm_range_merge(const sm_leaf *leaf, sm_range *range, const sm_range *other);

/* Negative, zero or positive, in the order of the leaf's type. */
int sm_bound_compare(const sm_leaf *leaf, const sm_bound *a, const sm_bound *b);

#endif
