#include "parquet/read/encoding.h"

/* `mask` has at most 56 bits. */
static inline uint64_t bits_at(const uint8_t *packed, uint64_t bit, uint64_t mask)
{
    return sm_load_u64(packed + (bit >> 3)) >> (bit & 7) & mask;
}

static inline uint64_t mask_of(uint32_t width)
{
    return ((uint64_t)1 << width) - 1;
}

static bool next_run(sm_pqr_hybrid *hybrid)
{
    uint64_t header;
    if (!sm_pqr_varint(&hybrid->at, hybrid->end, &header) || header > UINT32_MAX)
        return false;
    uint64_t available = (size_t)(hybrid->end - hybrid->at), size;
    if (header & 1) {
        size = SM_MIN((header >> 1) * hybrid->width, available); /* The last run's padding may be left out. */
        hybrid->left = hybrid->width ? size * 8 / hybrid->width : (header >> 1) * 8;
        hybrid->packed = hybrid->at;
        hybrid->bit = 0;
    } else {
        size = (hybrid->width + 7) / 8;
        if (size > available)
            return false;
        hybrid->left = header >> 1;
        hybrid->packed = NULL;
        hybrid->value = (uint32_t)bits_at(hybrid->at, 0, mask_of((uint32_t)size * 8));
    }
    hybrid->at += size;
    return true;
}

/* Takes up to `count` values off the current run, and returns how many; 0 on failure. */
static inline size_t take_run(sm_pqr_hybrid *hybrid, size_t count, uint64_t *first_bit)
{
    while (!hybrid->left)
        if (!next_run(hybrid))
            return 0;
    size_t taken = (size_t)SM_MIN(hybrid->left, count);
    *first_bit = hybrid->bit;
    hybrid->bit += (uint64_t)taken * hybrid->width;
    hybrid->left -= taken;
    return taken;
}

bool sm_pqr_hybrid_read(sm_pqr_hybrid *hybrid, uint32_t *values, size_t count)
{
    const uint32_t width = hybrid->width;
    const uint64_t mask = mask_of(width);
    for (size_t taken; count; values += taken, count -= taken) {
        uint64_t bit;
        if (!(taken = take_run(hybrid, count, &bit)))
            return false;
        const uint8_t *packed = hybrid->packed;
        const uint32_t repeated = hybrid->value;
        if (packed) {
            for (size_t i = 0; i < taken; i++, bit += width)
                values[i] = (uint32_t)bits_at(packed, bit, mask);
        } else {
            for (size_t i = 0; i < taken; i++)
                values[i] = repeated;
        }
    }
    return true;
}

bool sm_pqr_hybrid_read_levels(sm_pqr_hybrid *hybrid, uint8_t *levels, size_t count, uint8_t max,
                               size_t *at_max)
{
    const uint32_t width = hybrid->width;
    const uint64_t mask = mask_of(width);
    size_t full = 0;
    bool too_high = false;
    for (size_t taken; count; levels += taken, count -= taken) {
        uint64_t bit;
        if (!(taken = take_run(hybrid, count, &bit)))
            return false;
        const uint8_t *packed = hybrid->packed;
        if (packed) {
            for (size_t i = 0; i < taken; i++, bit += width) {
                uint64_t level = bits_at(packed, bit, mask);
                levels[i] = (uint8_t)level;
                full += level == max;
                too_high |= level > max;
            }
        } else {
            memset(levels, (uint8_t)hybrid->value, taken);
            full += hybrid->value == max ? taken : 0;
            too_high |= hybrid->value > max;
        }
    }
    *at_max += full;
    return !too_high;
}

static bool take_zigzag(sm_pqr_delta *delta, uint64_t *value)
{
    if (!sm_pqr_varint(&delta->at, delta->end, value))
        return false;
    *value = (*value >> 1) ^ (0 - (*value & 1));
    return true;
}

bool sm_pqr_delta_begin(sm_pqr_delta *delta, sm_span bytes)
{
    *delta = (sm_pqr_delta){ .at = bytes.data, .end = bytes.data + bytes.size };
    if (!bytes.size) /* A page of nulls may have no header. */
        return true;
    uint64_t block, miniblocks;
    if (!sm_pqr_varint(&delta->at, delta->end, &block) ||
        !sm_pqr_varint(&delta->at, delta->end, &miniblocks) ||
        !sm_pqr_varint(&delta->at, delta->end, &delta->left) || !take_zigzag(delta, &delta->value))
        return false;
    if (!miniblocks || miniblocks > block || block > INT32_MAX || block / miniblocks % 8)
        return false;
    delta->miniblocks = (uint32_t)miniblocks;
    delta->per_miniblock = (uint32_t)(block / miniblocks);
    return true;
}

static bool next_miniblock(sm_pqr_delta *delta)
{
    if (!delta->miniblocks_left) {
        if (!take_zigzag(delta, &delta->smallest) || delta->miniblocks > (size_t)(delta->end - delta->at))
            return false;
        delta->widths = delta->at;
        delta->at += delta->miniblocks;
        delta->miniblocks_left = delta->miniblocks;
    }
    delta->miniblocks_left--;
    delta->width = *delta->widths++;
    delta->left_in_miniblock = (uint32_t)SM_MIN(delta->left, delta->per_miniblock);
    uint64_t available = (size_t)(delta->end - delta->at);
    if (delta->width > 64 || (uint64_t)delta->left_in_miniblock * delta->width > available * 8)
        return false;
    delta->packed = delta->at;
    delta->bit = 0;
    delta->at += SM_MIN((uint64_t)delta->per_miniblock / 8 * delta->width, available);
    return true;
}

static void unpack_deltas(sm_pqr_delta *delta, uint64_t *values, size_t count)
{
    const uint8_t *packed = delta->packed;
    const uint32_t width = delta->width;
    const uint64_t smallest = delta->smallest;
    uint64_t bit = delta->bit, value = delta->value;
    if (width <= 56) {
        for (size_t i = 0; i < count; i++, bit += width)
            values[i] = value += smallest + bits_at(packed, bit, mask_of(width));
    } else {
        for (size_t i = 0; i < count; i++, bit += width) {
            uint64_t high = bits_at(packed, bit + 32, mask_of(width - 32));
            values[i] = value += smallest + (high << 32 | bits_at(packed, bit, UINT32_MAX));
        }
    }
    delta->bit = bit;
    delta->value = value;
}

bool sm_pqr_delta_read(sm_pqr_delta *delta, uint64_t *values, size_t count)
{
    if (count > delta->left)
        return false;
    if (count && !delta->started) {
        delta->started = true;
        delta->left--;
        *values++ = delta->value;
        count--;
    }
    for (size_t taken; count; values += taken, count -= taken) {
        if (!delta->left_in_miniblock && !next_miniblock(delta))
            return false;
        taken = SM_MIN(count, delta->left_in_miniblock);
        unpack_deltas(delta, values, taken);
        delta->left_in_miniblock -= (uint32_t)taken;
        delta->left -= taken;
    }
    return true;
}

bool sm_pqr_delta_rest(sm_pqr_delta delta, sm_span *rest)
{
    if (delta.left)
        delta.left--; /* The first value is in the header. */
    for (; delta.left; delta.left -= delta.left_in_miniblock)
        if (!next_miniblock(&delta))
            return false;
    *rest = (sm_span){ delta.at, (size_t)(delta.end - delta.at) };
    return true;
}
