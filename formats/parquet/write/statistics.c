#include "parquet/write/statistics.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_text(sm_span a, sm_span b)
{
    int order = memcmp(a.data, b.data, SM_MIN(a.size, b.size));
    return order ? order : ORDER(a.size, b.size);
}

int sm_bound_compare(const sm_leaf *leaf, const sm_bound *a, const sm_bound *b)
{
    switch (leaf->type) {
    case SM_PQ_INT32:
        return ORDER(sm_load_i32(a->bytes), sm_load_i32(b->bytes));
    case SM_PQ_INT64:
        return ORDER(sm_load_i64(a->bytes), sm_load_i64(b->bytes));
    case SM_PQ_FLOAT:
        return ORDER(sm_load_f32(a->bytes), sm_load_f32(b->bytes));
    case SM_PQ_DOUBLE:
        return ORDER(sm_load_f64(a->bytes), sm_load_f64(b->bytes));
    case SM_PQ_FIXED_LEN_BYTE_ARRAY: /* A big-endian decimal: the sign comes first. */
        if ((a->bytes[0] ^ b->bytes[0]) & 0x80)
            return a->bytes[0] & 0x80 ? -1 : 1;
        return compare_text(sm_bound_span(a), sm_bound_span(b));
    default:
        return compare_text(sm_bound_span(a), sm_bound_span(b));
    }
}

void sm_range_merge(const sm_leaf *leaf, sm_range *range, const sm_range *other)
{
    range->is_unsound |= other->is_unsound;
    if (!other->is_set)
        return;
    if (!range->is_set || sm_bound_compare(leaf, &other->least, &range->least) < 0)
        range->least = other->least;
    if (!range->is_set || sm_bound_compare(leaf, &other->greatest, &range->greatest) > 0)
        range->greatest = other->greatest;
    range->is_set = true;
}

static sm_bound exact_bound(const void *value, size_t size)
{
    sm_bound bound = { .size = (uint8_t)size, .is_exact = true };
    memcpy(bound.bytes, value, size);
    return bound;
}

/* The longest start of `text` that fits, and ends between characters. */
static sm_bound lower_text_bound(sm_span text)
{
    size_t size = SM_MIN(text.size, SM_BOUND_BYTES);
    while (size && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;
    sm_bound bound = exact_bound(text.data, size);
    bound.is_exact = size == text.size;
    return bound;
}

/* Cut text is raised by its last character, where that can be done within the last byte. */
static bool raise_text_bound(sm_bound *bound)
{
    while (bound->size) {
        uint8_t *last = &bound->bytes[bound->size - 1];
        if (*last != 0x7F && *last != 0xBF) {
            ++*last;
            return true;
        }
        while (--bound->size && (bound->bytes[bound->size] & 0xC0) == 0x80)
            continue;
    }
    return false;
}

/* A text's first bytes as a number, which settles nearly every comparison. */
static inline uint64_t text_rank(const uint8_t *text, size_t size)
{
    static const uint8_t masks[16] = { 255, 255, 255, 255, 255, 255, 255, 255 };
    return __builtin_bswap64(sm_load_u64(text) & sm_load_u64(masks + 8 - SM_MIN(size, 8)));
}

static sm_range text_range(const uint8_t *values, const uint8_t *lengths, const uint8_t *used, size_t count)
{
    sm_span least = { NULL, 0 }, greatest = { NULL, 0 };
    uint64_t least_rank = UINT64_MAX, greatest_rank = 0;
    for (size_t i = 0; i < count; i++) {
        sm_span text = { values, sm_load_u32(lengths + 4 * i) };
        uint64_t rank = text_rank(text.data, text.size);
        values += text.size;
        if (used && !used[i])
            continue;
        if (rank <= least_rank && (rank < least_rank || !least.data || compare_text(text, least) < 0)) {
            least = text;
            least_rank = rank;
        }
        if (rank >= greatest_rank &&
            (rank > greatest_rank || !greatest.data || compare_text(text, greatest) > 0)) {
            greatest = text;
            greatest_rank = rank;
        }
    }
    if (!least.data || !greatest.data)
        return (sm_range){ 0 };
    sm_range range = { .is_set = true,
                       .least = lower_text_bound(least),
                       .greatest = lower_text_bound(greatest) };
    range.is_unsound = !range.greatest.is_exact && !raise_text_bound(&range.greatest);
    return range;
}

/* Four lanes break the chain from one comparison to the next. Parquet wants a zero minimum as -0, and a
 * zero maximum as +0. */
#define DEFINE_RANGE(name, type, lowest, highest)                                                            \
    static sm_range name(const uint8_t *values, const uint8_t *used, size_t count)                           \
    {                                                                                                        \
        type low[4] = { highest, highest, highest, highest }, high[4] = { lowest, lowest, lowest, lowest };  \
        type value[4];                                                                                       \
        int unordered = 0;                                                                                   \
        size_t i = 0;                                                                                        \
        for (; !used && i + 4 <= count; i += 4) {                                                            \
            memcpy(value, values + i * sizeof(type), sizeof value);                                          \
            for (size_t lane = 0; lane < 4; lane++) {                                                        \
                low[lane] = SM_MIN(value[lane], low[lane]);                                                  \
                high[lane] = SM_MAX(value[lane], high[lane]);                                                \
                unordered |= !(value[lane] <= high[lane]);                                                   \
            }                                                                                                \
        }                                                                                                    \
        for (; i < count; i++) {                                                                             \
            if (used && !used[i])                                                                            \
                continue;                                                                                    \
            memcpy(value, values + i * sizeof(type), sizeof(type));                                          \
            low[0] = SM_MIN(value[0], low[0]);                                                               \
            high[0] = SM_MAX(value[0], high[0]);                                                             \
            unordered |= !(value[0] <= high[0]);                                                             \
        }                                                                                                    \
        type least = SM_MIN(SM_MIN(low[0], low[1]), SM_MIN(low[2], low[3]));                                 \
        type greatest = SM_MAX(SM_MAX(high[0], high[1]), SM_MAX(high[2], high[3]));                          \
        least = least == 0 ? (type)-0.0 : least;                                                             \
        greatest = greatest == 0 ? 0 : greatest;                                                             \
        return (sm_range){ .is_set = least <= greatest,                                                      \
                           .is_unsound = unordered != 0,                                                     \
                           .least = exact_bound(&least, sizeof least),                                       \
                           .greatest = exact_bound(&greatest, sizeof greatest) };                            \
    }
DEFINE_RANGE(int32_range, int32_t, INT32_MIN, INT32_MAX)
DEFINE_RANGE(int64_range, int64_t, INT64_MIN, INT64_MAX)
DEFINE_RANGE(float_range, float, -INFINITY, INFINITY)
DEFINE_RANGE(double_range, double, -INFINITY, INFINITY)

/* DuckDB ranks NaN above all, so bounds that leave it out would hide its rows. */
static sm_range real_range(const sm_leaf *leaf, const uint8_t *values, const uint8_t *used, size_t count)
{
    sm_range range = (leaf->type == SM_PQ_FLOAT ? float_range : double_range)(values, used, count);
    for (size_t i = 0; range.is_unsound && i < count; i++)
        range.nans += (!used || used[i]) && sm_is_nan_at(leaf, values, i);
    range.is_unsound &= leaf->role != SM_LEAF_BOX; /* An empty geometry is in no box. */
    return leaf->has_bounds ? range : (sm_range){ .nans = range.nans };
}

sm_range sm_range_of(const sm_leaf *leaf, const uint8_t *values, const uint8_t *lengths, const uint8_t *used,
                     size_t count)
{
    sm_range range = { 0 };
    if (count && sm_leaf_is_real(leaf))
        return real_range(leaf, values, used, count);
    if (!leaf->has_bounds || !count)
        return range;
    switch (leaf->type) {
    case SM_PQ_BYTE_ARRAY:
        return text_range(values, lengths, used, count);
    case SM_PQ_INT32:
        return int32_range(values, used, count);
    case SM_PQ_INT64:
        return int64_range(values, used, count);
    default:
        for (size_t i = 0; i < count; i++) {
            sm_bound value = exact_bound(values + i * leaf->width, leaf->width);
            sm_range_merge(leaf, &range, &(sm_range){ .is_set = true, .least = value, .greatest = value });
        }
        return range;
    }
}
