#include "parquet/read/audit.h"

#include <inttypes.h>

static sm_status expect(const sm_pqr_audit *audit, bool condition, const char *what, sm_error *error)
{
    if (condition)
        return SM_OK;
    return sm_fail(error, SM_ERROR_MISMATCH, audit->path,
                   "row group %" PRIu32
                   ": the %s of column %s does not match its data, so queries can go wrong",
                   audit->group->number, what, SM_EXCERPT(sm_span_of(audit->leaf->name)));
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_bytes(sm_span a, sm_span b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, SM_MIN(a.size, b.size)) : 0;
    return order ? order : ORDER(a.size, b.size);
}

static int compare_big_endian(sm_span a, sm_span b)
{
    uint8_t a_sign = a.size && a.data[0] >> 7 ? 0xFF : 0, b_sign = b.size && b.data[0] >> 7 ? 0xFF : 0;
    int order = ORDER(b_sign, a_sign);
    for (size_t left = SM_MAX(a.size, b.size); left && !order; left--)
        order = (left > a.size ? a_sign : a.data[a.size - left]) -
                (left > b.size ? b_sign : b.data[b.size - left]);
    return order;
}

static bool has_order(const sm_pqr_leaf *leaf)
{
    return leaf->element->physical != SM_PQ_INT96 && leaf->conversion != SM_PQR_FROM_FLOAT16 &&
           !leaf->element->is_interval;
}

/* NaN equals everything, so it is never outside a bound. */
static int compare(const sm_pqr_leaf *leaf, sm_span a, sm_span b)
{
    bool is_unsigned = leaf->element->is_unsigned;
    switch (leaf->element->physical) {
    case SM_PQ_INT32:
        return is_unsigned ? ORDER(sm_load_u32(a.data), sm_load_u32(b.data))
                           : ORDER(sm_load_i32(a.data), sm_load_i32(b.data));
    case SM_PQ_INT64:
        return is_unsigned ? ORDER(sm_load_u64(a.data), sm_load_u64(b.data))
                           : ORDER(sm_load_i64(a.data), sm_load_i64(b.data));
    case SM_PQ_FLOAT:
        return ORDER(sm_load_f32(a.data), sm_load_f32(b.data));
    case SM_PQ_DOUBLE:
        return ORDER(sm_load_f64(a.data), sm_load_f64(b.data));
    default:
        return leaf->conversion == SM_PQR_FROM_BIG_ENDIAN ? compare_big_endian(a, b) : compare_bytes(a, b);
    }
}

typedef struct {
    sm_span min, max;
    uint8_t storage[2][8];
} value_range;

/* Lanes, so that no step waits for the one before, and the compiler can use vectors. */
#define LANES 4
#define DEFINE_FIND_RANGE(name, type, lowest, highest)                                                       \
    static bool find_range_##name(const uint8_t *values, size_t count, value_range *range)                   \
    {                                                                                                        \
        type low[LANES] = { highest, highest, highest, highest },                                            \
             high[LANES] = { lowest, lowest, lowest, lowest };                                               \
        size_t i = 0;                                                                                        \
        for (; i + LANES <= count; i += LANES)                                                               \
            for (size_t lane = 0; lane < LANES; lane++) {                                                    \
                type value = sm_load_##name(values + (i + lane) * sizeof value);                             \
                low[lane] = SM_MIN(value, low[lane]);                                                        \
                high[lane] = SM_MAX(value, high[lane]);                                                      \
            }                                                                                                \
        for (; i < count; i++) {                                                                             \
            type value = sm_load_##name(values + i * sizeof value);                                          \
            low[0] = SM_MIN(value, low[0]);                                                                  \
            high[0] = SM_MAX(value, high[0]);                                                                \
        }                                                                                                    \
        type least = SM_MIN(SM_MIN(low[0], low[1]), SM_MIN(low[2], low[3]));                                 \
        type greatest = SM_MAX(SM_MAX(high[0], high[1]), SM_MAX(high[2], high[3]));                          \
        sm_store_##name(range->storage[0], least);                                                           \
        sm_store_##name(range->storage[1], greatest);                                                        \
        range->min = (sm_span){ range->storage[0], sizeof least };                                           \
        range->max = (sm_span){ range->storage[1], sizeof least };                                           \
        return least <= greatest;                                                                            \
    }
DEFINE_FIND_RANGE(i32, int32_t, INT32_MIN, INT32_MAX)
DEFINE_FIND_RANGE(i64, int64_t, INT64_MIN, INT64_MAX)
DEFINE_FIND_RANGE(f32, float, -INFINITY, INFINITY)
DEFINE_FIND_RANGE(f64, double, -INFINITY, INFINITY)

/* The first bytes as a number. With the length, it orders most strings without a call. */
static inline uint64_t prefix_of(sm_span text)
{
    uint64_t prefix = __builtin_bswap64(sm_load_u64(text.data));
    return text.size < 8 ? prefix & ~(UINT64_MAX >> (8 * text.size)) : prefix;
}

static inline int compare_tails(sm_span a, sm_span b)
{
    return a.size <= 8 || b.size <= 8 ? ORDER(a.size, b.size) : compare_bytes(a, b);
}

static bool find_range_of_strings(const sm_pqr_vector *vector, size_t first, value_range *range)
{
    sm_span min = sm_pqr_vector_get(vector, 0, first), max = min;
    uint64_t low = prefix_of(min), high = low;
    for (size_t i = first + 1; i < vector->count; i++) {
        sm_span value = sm_pqr_vector_get(vector, 0, i);
        uint64_t prefix = prefix_of(value);
        /* Without branches where values are short: a column of few values ties all the time. */
        if (__builtin_expect((prefix < low) | (prefix > high) |
                                 ((prefix == low) & ((value.size != min.size) | (value.size > 8))) |
                                 ((prefix == high) & ((value.size != max.size) | (value.size > 8))),
                             0)) {
            if (prefix < low || (prefix == low && compare_tails(value, min) < 0))
                low = prefix_of(min = value);
            if (prefix > high || (prefix == high && compare_tails(value, max) > 0))
                high = prefix_of(max = value);
        }
    }
    range->min = min;
    range->max = max;
    return true;
}

/* Of the values from `first` on. False if they have no order, or are all NaN. */
static bool find_range(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, size_t first, value_range *range)
{
    const uint8_t *values = vector->values.data + first * leaf->width;
    size_t count = vector->count - first;
    uint32_t physical = leaf->element->physical;
    if (!has_order(leaf))
        return false;
    if (physical == SM_PQ_INT32 && !leaf->element->is_unsigned)
        return find_range_i32(values, count, range);
    if (physical == SM_PQ_INT64 && !leaf->element->is_unsigned)
        return find_range_i64(values, count, range);
    if (physical == SM_PQ_FLOAT)
        return find_range_f32(values, count, range);
    if (physical == SM_PQ_DOUBLE)
        return find_range_f64(values, count, range);
    if (physical == SM_PQ_BYTE_ARRAY && leaf->conversion == SM_PQR_AS_STORED)
        return find_range_of_strings(vector, first, range);
    range->min = range->max = sm_pqr_vector_get(vector, leaf->width, first);
    for (size_t i = first + 1; i < vector->count; i++) {
        sm_span value = sm_pqr_vector_get(vector, leaf->width, i);
        range->min = compare(leaf, value, range->min) < 0 ? value : range->min;
        range->max = compare(leaf, value, range->max) > 0 ? value : range->max;
    }
    return true;
}

/* Whether `value` is on the right side of `bound`, which is above it if `side` is 1 and below it if -1. */
static bool respects(const sm_pqr_leaf *leaf, sm_span value, sm_pqr_bound bound, const sm_buffer *bounds,
                     int side, bool *reached)
{
    if (!bound.known)
        return true;
    if (leaf->element->physical < SM_PQ_BYTE_ARRAY && bound.size != leaf->width)
        return false;
    int order = compare(leaf, (sm_span){ bound.size ? bounds->data + bound.start : NULL, bound.size }, value);
    *reached |= order == 0;
    return order == 0 || (order > 0) == (side > 0);
}

static const sm_pqr_page_entry *current_entry(const sm_pqr_audit *audit)
{
    const sm_pqr_page_entry *entries = (const sm_pqr_page_entry *)audit->index.entries.data;
    return audit->index.entries.size && audit->pages ? &entries[audit->pages - 1] : NULL;
}

/* Writers disagree on what counts as a null inside a list. */
static bool nulls_agree(const sm_pqr_audit *audit, const sm_pqr_statistics *statistics, uint64_t nulls)
{
    return !statistics->has_nulls || audit->leaf->max_repetition || statistics->nulls == nulls;
}

sm_status sm_pqr_audit_chunk(sm_pqr_audit *audit, sm_thrift_in *in, const sm_pqr_group *group,
                             const sm_pqr_chunk *chunk, sm_error *error)
{
    audit->group = group;
    audit->chunk = chunk;
    audit->rows = audit->nulls = audit->pages = 0;
    audit->has_range = audit->reached_min = audit->reached_max = false;
    return sm_pqr_page_index_read(in, chunk, &audit->index, error);
}

static sm_status end_page(const sm_pqr_audit *audit, sm_error *error)
{
    const sm_pqr_page_entry *entry = current_entry(audit);
    return expect(audit, !entry || nulls_agree(audit, &entry->statistics, audit->page_nulls), "page index",
                  error);
}

sm_status sm_pqr_audit_page(sm_pqr_audit *audit, const sm_pqr_page_header *header, sm_error *error)
{
    SM_TRY(end_page(audit, error));
    audit->page_nulls = 0;
    if (!audit->index.entries.size)
        return SM_OK;
    SM_TRY(expect(audit, audit->pages++ < audit->index.entries.size / sizeof(sm_pqr_page_entry), "page index",
                  error));
    const sm_pqr_page_entry *entry = current_entry(audit);
    return expect(audit,
                  entry->offset == header->offset && entry->first_row == audit->rows &&
                      entry->size == header->body - header->offset + header->stored_size,
                  "page index", error);
}

sm_status sm_pqr_audit_values(sm_pqr_audit *audit, const sm_pqr_vector *vector, size_t entries, size_t count,
                              sm_error *error)
{
    const sm_pqr_leaf *leaf = audit->leaf;
    const sm_pqr_statistics *whole = &audit->chunk->statistics;
    const sm_pqr_page_entry *entry = current_entry(audit);
    audit->nulls += entries - count;
    audit->page_nulls += entries - count;
    audit->rows += entries;
    for (size_t i = vector->entries - entries; leaf->max_repetition && i < vector->entries; i++)
        audit->rows -= vector->repetitions.data[i] != 0;
    SM_TRY(expect(audit, !count || !entry || !entry->is_all_null, "page index", error));

    value_range range;
    bool has_bounds = whole->min.known || whole->max.known || (entry && entry->statistics.min.known);
    if (!count || !has_bounds || !find_range(leaf, vector, vector->count - count, &range))
        return SM_OK;
    audit->has_range = true;
    const sm_buffer *bounds = &audit->group->bounds;
    SM_TRY(expect(audit, respects(leaf, range.min, whole->min, bounds, -1, &audit->reached_min), "minimum",
                  error));
    SM_TRY(expect(audit, respects(leaf, range.max, whole->max, bounds, 1, &audit->reached_max), "maximum",
                  error));
    bool reached = false;
    bounds = &audit->index.bounds;
    return expect(audit,
                  !entry || (respects(leaf, range.min, entry->statistics.min, bounds, -1, &reached) &&
                             respects(leaf, range.max, entry->statistics.max, bounds, 1, &reached)),
                  "page index", error);
}

static bool follows(const sm_pqr_audit *audit, sm_pqr_bound before, sm_pqr_bound after)
{
    const sm_pqr_leaf *leaf = audit->leaf;
    bool reached = false;
    if (!before.known || !before.size || (leaf->width && before.size != leaf->width))
        return true;
    sm_span value = { audit->index.bounds.data + before.start, before.size };
    return respects(leaf, value, after, &audit->index.bounds, audit->index.direction, &reached);
}

/* Readers search the pages by halves if the index says that they are in order. */
static bool pages_are_in_order(const sm_pqr_audit *audit)
{
    const sm_pqr_page_entry *pages = (const sm_pqr_page_entry *)audit->index.entries.data;
    const sm_pqr_statistics *last = NULL;
    for (size_t i = 0; audit->index.direction && has_order(audit->leaf) && i < audit->pages; i++) {
        const sm_pqr_statistics *page = &pages[i].statistics;
        if (pages[i].is_all_null)
            continue;
        if (last && (!follows(audit, last->min, page->min) || !follows(audit, last->max, page->max)))
            return false;
        last = page;
    }
    return true;
}

sm_status sm_pqr_audit_finish(sm_pqr_audit *audit, sm_error *error)
{
    const sm_pqr_statistics *whole = &audit->chunk->statistics;
    SM_TRY(end_page(audit, error));
    SM_TRY(expect(audit, audit->pages == audit->index.entries.size / sizeof(sm_pqr_page_entry), "page index",
                  error));
    SM_TRY(expect(audit, pages_are_in_order(audit), "page order", error));
    SM_TRY(expect(audit, nulls_agree(audit, whole, audit->nulls), "count of nulls", error));
    if (!audit->has_range)
        return SM_OK;
    SM_TRY(expect(audit, audit->reached_min || !whole->min.known || !whole->min.exact, "minimum", error));
    return expect(audit, audit->reached_max || !whole->max.known || !whole->max.exact, "maximum", error);
}

void sm_pqr_audit_free(sm_pqr_audit *audit)
{
    sm_buffer_free(&audit->index.entries);
    sm_buffer_free(&audit->index.bounds);
}
