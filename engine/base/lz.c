#include "base/lz.h"

#define VECTOR 16

/* Snappy and LZ4 are both a series of literals and of matches with earlier output. */
typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} lz_state;

static inline bool copy_literal(lz_state *lz, uint64_t size)
{
    if (size > (size_t)(lz->in_end - lz->in) || size > (size_t)(lz->out_end - lz->out))
        return false;
    if (size <= VECTOR)
        memcpy(lz->out, lz->in, VECTOR);
    else
        memcpy(lz->out, lz->in, (size_t)size);
    lz->in += size;
    lz->out += size;
    return true;
}

static inline bool copy_match(lz_state *lz, size_t distance, uint64_t size)
{
    if (!distance || distance > (size_t)(lz->out - lz->start) || size > (size_t)(lz->out_end - lz->out))
        return false;
    const uint8_t *from = lz->out - distance;
    if (distance >= VECTOR) {
        for (size_t i = 0; i < size; i += VECTOR)
            memcpy(lz->out + i, from + i, VECTOR);
    } else {
        for (size_t i = 0; i < size; i++)
            lz->out[i] = from[i];
    }
    lz->out += size;
    return true;
}

/* A little-endian number of 1 to 4 bytes. */
static inline bool take_number(lz_state *lz, unsigned size, uint32_t *number)
{
    if (size > (size_t)(lz->in_end - lz->in))
        return false;
    *number = sm_load_u32(lz->in) & (UINT32_MAX >> (32 - 8 * size));
    lz->in += size;
    return true;
}

bool sm_unpack_snappy(sm_span from, uint8_t *to, size_t size)
{
    lz_state lz = { from.data, from.data + from.size, to, to, to + size };
    while (lz.in < lz.in_end) {
        unsigned kind = *lz.in & 3;
        uint32_t upper = *lz.in++ >> 2, number = upper;
        bool sound;
        if (kind == 0)
            sound = (upper < 60 || take_number(&lz, upper - 59, &number)) && copy_literal(&lz, number + 1ull);
        else if (kind == 1)
            sound =
                take_number(&lz, 1, &number) && copy_match(&lz, upper >> 3 << 8 | number, (upper & 7) + 4);
        else
            sound = take_number(&lz, kind == 2 ? 2 : 4, &number) && copy_match(&lz, number, upper + 1);
        if (!sound)
            return false;
    }
    return lz.out == lz.out_end;
}

static uint64_t take_lz4_length(lz_state *lz, unsigned nibble)
{
    uint64_t length = nibble;
    for (bool more = nibble == 15; more && lz->in < lz->in_end; more = *lz->in++ == 255)
        length += *lz->in;
    return length;
}

bool sm_unpack_lz4(sm_span from, uint8_t *to, size_t size)
{
    lz_state lz = { from.data, from.data + from.size, to, to, to + size };
    while (lz.in < lz.in_end) {
        unsigned token = *lz.in++;
        uint32_t distance;
        if (!copy_literal(&lz, take_lz4_length(&lz, token >> 4)))
            return false;
        if (lz.in == lz.in_end)
            break;
        if (!take_number(&lz, 2, &distance) ||
            !copy_match(&lz, distance, take_lz4_length(&lz, token & 15) + 4))
            return false;
    }
    return lz.out == lz.out_end;
}
