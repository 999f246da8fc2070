/* Snappy and LZ4 are both a series of literals and of matches with earlier output. Each is compiled twice, so
 * that a block in memory pays nothing for the steps that only a stream needs. */
#include "base/lz.h"

#define VECTOR 16
#define INLINED static inline __attribute__((always_inline))

static bool copy_literal_in_parts(sm_block_stream *lz, uint64_t size)
{
    while (size && sm_block_stream_has_input(lz) && sm_block_stream_has_room(lz)) {
        size_t amount = (size_t)SM_MIN(size, (size_t)SM_MIN(lz->in_end - lz->in, lz->out_end - lz->out));
        memcpy(lz->out, lz->in, amount);
        lz->in += amount;
        lz->out += amount;
        size -= amount;
    }
    return !size;
}

INLINED bool copy_literal(sm_block_stream *lz, bool is_stream, uint64_t size)
{
    if (size > (size_t)(lz->in_end - lz->in) || size > (size_t)(lz->out_end - lz->out))
        return is_stream && copy_literal_in_parts(lz, size);
    if (size <= VECTOR)
        memcpy(lz->out, lz->in, VECTOR);
    else
        memcpy(lz->out, lz->in, (size_t)size);
    lz->in += size;
    lz->out += size;
    return true;
}

INLINED void repeat(uint8_t *out, size_t distance, size_t size)
{
    const uint8_t *from = out - distance;
    if (distance >= VECTOR) {
        for (size_t i = 0; i < size; i += VECTOR)
            memcpy(out + i, from + i, VECTOR);
    } else {
        for (size_t i = 0; i < size; i++)
            out[i] = from[i];
    }
}

static bool copy_match_in_parts(sm_block_stream *lz, size_t distance, uint64_t size)
{
    while (size && distance && sm_block_stream_has_room(lz)) {
        size_t amount = (size_t)SM_MIN(size, (size_t)(lz->out_end - lz->out));
        size_t held = (size_t)(lz->out - lz->start);
        if (distance <= held) {
            repeat(lz->out, distance, amount);
        } else {
            amount = SM_MIN(amount, distance - held);
            if (!lz->recall(lz, distance, amount))
                return false;
        }
        lz->out += amount;
        size -= amount;
    }
    return !size;
}

INLINED bool copy_match(sm_block_stream *lz, bool is_stream, size_t distance, uint64_t size)
{
    if (!distance || distance > (size_t)(lz->out - lz->start) || size > (size_t)(lz->out_end - lz->out))
        return is_stream && copy_match_in_parts(lz, distance, size);
    repeat(lz->out, distance, (size_t)size);
    lz->out += size;
    return true;
}

INLINED bool has_input(sm_block_stream *lz, bool is_stream)
{
    return is_stream ? sm_block_stream_has_input(lz) : lz->in < lz->in_end;
}

static bool take_number_in_parts(sm_block_stream *lz, unsigned size, uint32_t *number)
{
    unsigned taken = 0;
    for (*number = 0; taken < size && sm_block_stream_has_input(lz); taken++)
        *number |= (uint32_t)*lz->in++ << 8 * taken;
    return taken == size;
}

/* A little-endian number of 1 to 4 bytes. */
INLINED bool take_number(sm_block_stream *lz, bool is_stream, unsigned size, uint32_t *number)
{
    if (size > (size_t)(lz->in_end - lz->in))
        return is_stream && take_number_in_parts(lz, size, number);
    *number = sm_load_u32(lz->in) & (UINT32_MAX >> (32 - 8 * size));
    lz->in += size;
    return true;
}

INLINED bool unpack_snappy(sm_block_stream *lz, bool is_stream)
{
    while (has_input(lz, is_stream)) {
        unsigned kind = *lz->in & 3;
        uint32_t upper = *lz->in++ >> 2, number = upper;
        bool sound;
        if (kind == 0)
            sound = (upper < 60 || take_number(lz, is_stream, upper - 59, &number)) &&
                    copy_literal(lz, is_stream, number + 1ull);
        else if (kind == 1)
            sound = take_number(lz, is_stream, 1, &number) &&
                    copy_match(lz, is_stream, upper >> 3 << 8 | number, (upper & 7) + 4);
        else
            sound = take_number(lz, is_stream, kind == 2 ? 2 : 4, &number) &&
                    copy_match(lz, is_stream, number, upper + 1);
        if (!sound)
            return false;
    }
    return true;
}

INLINED uint64_t take_lz4_length(sm_block_stream *lz, bool is_stream, unsigned nibble)
{
    uint64_t length = nibble;
    for (bool more = nibble == 15; more && has_input(lz, is_stream); more = *lz->in++ == 255)
        length += *lz->in;
    return length;
}

INLINED bool unpack_lz4(sm_block_stream *lz, bool is_stream)
{
    while (has_input(lz, is_stream)) {
        unsigned token = *lz->in++;
        uint32_t distance;
        if (!copy_literal(lz, is_stream, take_lz4_length(lz, is_stream, token >> 4)))
            return false;
        if (!has_input(lz, is_stream))
            break;
        if (!take_number(lz, is_stream, 2, &distance) ||
            !copy_match(lz, is_stream, distance, take_lz4_length(lz, is_stream, token & 15) + 4))
            return false;
    }
    return true;
}

bool sm_unpack_snappy(sm_span from, uint8_t *to, size_t size)
{
    sm_block_stream lz = sm_block_in_memory(from, to, size);
    return unpack_snappy(&lz, false) && lz.out == lz.out_end;
}

bool sm_unpack_lz4(sm_span from, uint8_t *to, size_t size)
{
    sm_block_stream lz = sm_block_in_memory(from, to, size);
    return unpack_lz4(&lz, false) && lz.out == lz.out_end;
}

bool sm_unpack_snappy_stream(sm_block_stream *stream)
{
    return unpack_snappy(stream, true);
}

bool sm_unpack_lz4_stream(sm_block_stream *stream)
{
    return unpack_lz4(stream, true);
}
