/* Parquet's two ways to pack integers, as decoders that can stop and go on anywhere. A copy of a decoder
 * reads ahead without moving the original. Input needs SM_BUFFER_SLACK readable bytes after its end.
 * False means that the input is damaged or has run out. */
#ifndef SM_PARQUET_READ_ENCODING_H
#define SM_PARQUET_READ_ENCODING_H

#include "base/span.h"

static inline bool sm_pqr_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        *value |= (uint64_t)(**at & 0x7F) << shift;
        if (*(*at)++ < 0x80)
            return true;
    }
    return false;
}

/* Repeated and bit-packed runs: levels, dictionary indexes and booleans. */
typedef struct {
    const uint8_t *at, *end;
    const uint8_t *packed; /* The bits of the current run, or NULL if it repeats `value`. */
    uint64_t bit, left;
    uint32_t value, width;
} sm_pqr_hybrid;

/* `width` is at most 32. */
static inline sm_pqr_hybrid sm_pqr_hybrid_on(sm_span bytes, uint32_t width)
{
    return (sm_pqr_hybrid){ .at = bytes.data, .end = bytes.data + bytes.size, .width = width };
}

bool sm_pqr_hybrid_read(sm_pqr_hybrid *hybrid, uint32_t *values, size_t count);

/* The same into bytes. Fails on a value above `max`, and adds how many equal it to `at_max`. */
bool sm_pqr_hybrid_read_levels(sm_pqr_hybrid *hybrid, uint8_t *levels, size_t count, uint8_t max,
                               size_t *at_max);

/* DELTA_BINARY_PACKED. Sums wrap, so the low half of a value is right for INT32. */
typedef struct {
    const uint8_t *at, *end;
    const uint8_t *widths, *packed; /* Of the block's next miniblock; the current one's bits. */
    uint64_t bit, value, smallest;
    uint64_t left; /* Values in all. */
    uint32_t miniblocks, miniblocks_left, per_miniblock, left_in_miniblock, width;
    bool started;
} sm_pqr_delta;

bool sm_pqr_delta_begin(sm_pqr_delta *delta, sm_span bytes);
bool sm_pqr_delta_read(sm_pqr_delta *delta, uint64_t *values, size_t count);

/* The bytes that follow all the values of a decoder that has just begun. */
bool sm_pqr_delta_rest(sm_pqr_delta delta, sm_span *rest);

#endif
