#include "parquet/write/encodings.h"

#include "parquet/write/thrift.h"

SM_SPECIALISED uint64_t narrow_at(const uint8_t *values, size_t index, size_t width)
{
    return width == 1 ? values[index] : sm_load_u16(values + 2 * index);
}

SM_SPECIALISED uint8_t *put_packed(uint8_t *at, const uint8_t *values, size_t count, size_t width,
                                   unsigned bits)
{
    if (!count)
        return at;
    sm_packer to = { sm_put_varint(at, (count + 7) / 8 << 1 | 1), 0, 0 };
    size_t i = 0;
    for (; bits <= 14 && i + 4 <= count; i += 4)
        sm_pack(&to,
                narrow_at(values, i, width) | narrow_at(values, i + 1, width) << bits |
                    narrow_at(values, i + 2, width) << 2 * bits | narrow_at(values, i + 3, width) << 3 * bits,
                4 * bits);
    for (; i < count || i % 8; i++)
        sm_pack(&to, i < count ? narrow_at(values, i, width) : 0, bits);
    return to.at;
}

SM_SPECIALISED void encode_hybrid(sm_buffer *out, const uint8_t *values, size_t count, size_t width,
                                  unsigned bits)
{
    /* A short run saves little, and knocks the packed bytes out of the pattern that zstd relies on. */
    const size_t least_run = bits > 4 ? 16 : 64;
    uint8_t *at = sm_buffer_reserve(out, (count / 8 + 2) * (bits + 2) + 16);
    if (!at)
        return;
    size_t packed_from = 0;
    for (size_t i = 0; i + least_run <= count;) {
        const uint8_t *here = values + i * width;
        size_t run = 0;
        while (i + run + 9 <= count &&
               sm_load_u64(here + run * width) == sm_load_u64(here + (run + 1) * width))
            run += 8 / width;
        if (run + 8 < least_run) {
            i += 8;
            continue;
        }
        uint64_t value = narrow_at(values, i, width);
        while (i + run < count && narrow_at(values, i + run, width) == value)
            run++;
        at = put_packed(at, values + packed_from * width, i - packed_from, width, bits);
        at = sm_put_varint(at, run << 1);
        sm_store_u16(at, (uint16_t)value);
        at += (bits + 7) / 8;
        packed_from = i += run;
    }
    at = put_packed(at, values + packed_from * width, count - packed_from, width, bits);
    out->size = (size_t)(at - out->data);
}

void sm_encode_hybrid_u8(sm_buffer *out, const uint8_t *values, size_t count, unsigned bits)
{
    encode_hybrid(out, values, count, 1, bits);
}

void sm_encode_hybrid_u16(sm_buffer *out, const uint8_t *values, size_t count, unsigned bits)
{
    encode_hybrid(out, values, count, 2, bits);
}

enum { BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS };

SM_SPECIALISED int64_t integer_at(const uint8_t *values, size_t index, size_t width)
{
    return width == 4 ? sm_load_i32(values + 4 * index) : sm_load_i64(values + 8 * index);
}

static uint8_t *put_miniblock(uint8_t *at, const uint64_t *deltas, unsigned bits)
{
    sm_packer to = { at, 0, 0 };
    if (bits <= 14) {
        for (size_t i = 0; bits && i < MINIBLOCK; i += 4)
            sm_pack(&to,
                    deltas[i] | deltas[i + 1] << bits | deltas[i + 2] << 2 * bits | deltas[i + 3] << 3 * bits,
                    4 * bits);
        return to.at;
    }
    unsigned low_bits = bits / 2;
    for (size_t i = 0; i < MINIBLOCK; i++) {
        sm_pack(&to, deltas[i] & (((uint64_t)1 << low_bits) - 1), low_bits);
        sm_pack(&to, deltas[i] >> low_bits, bits - low_bits);
    }
    return to.at;
}

/* Takes the `count` steps from values[0] to values[count]. */
SM_SPECIALISED uint8_t *put_block(uint8_t *at, const uint8_t *values, size_t count, size_t width,
                                  unsigned *widest)
{
    uint64_t deltas[BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t step = (uint64_t)integer_at(values, i + 1, width) - (uint64_t)integer_at(values, i, width);
        int64_t wrapped = width == 4 ? (int32_t)(uint32_t)step : (int64_t)step;
        least = SM_MIN(wrapped, least);
        deltas[i] = (uint64_t)wrapped;
    }
    for (size_t i = count; i < BLOCK; i++)
        deltas[i] = (uint64_t)least;
    uint8_t *widths = sm_put_varint(at, sm_zigzag(least));
    at = widths + MINIBLOCKS;
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        uint64_t *miniblock = deltas + m * MINIBLOCK, all = 0;
        for (size_t i = 0; i < MINIBLOCK; i++)
            all |= miniblock[i] -= (uint64_t)least;
        widths[m] = (uint8_t)sm_bit_width(all);
        *widest = SM_MAX(*widest, widths[m]);
        at = put_miniblock(at, miniblock, widths[m]);
    }
    return at;
}

unsigned sm_encode_delta(sm_buffer *out, const uint8_t *values, size_t count, size_t width)
{
    unsigned widest = 0;
    uint8_t *at = sm_buffer_reserve(out, (count / BLOCK + 1) * (BLOCK * width + 16) + 32);
    if (!at)
        return widest;
    at = sm_put_varint(sm_put_varint(sm_put_varint(at, BLOCK), MINIBLOCKS), count);
    at = sm_put_varint(at, sm_zigzag(count ? integer_at(values, 0, width) : 0));
    for (size_t i = 0; i + 1 < count; i += BLOCK) {
        size_t steps = SM_MIN(count - 1 - i, BLOCK);
        at = width == 4 ? put_block(at, values + 4 * i, steps, 4, &widest)
                        : put_block(at, values + 8 * i, steps, 8, &widest);
    }
    out->size = (size_t)(at - out->data);
    return widest;
}

SM_SPECIALISED void split(uint8_t *restrict to, const uint8_t *restrict values, size_t count, size_t width)
{
    /* A tile of fixed size lets the compiler turn the loop into byte shuffles. */
    enum { TILE = 16 };
    size_t i = 0;
    for (; i + TILE <= count; i += TILE) {
        uint8_t tile[8][TILE];
        for (size_t k = 0; k < TILE; k++)
            _Pragma("GCC unroll 8") for (size_t byte = 0; byte < width; byte++) tile[byte][k] =
                values[(i + k) * width + byte];
        for (size_t byte = 0; byte < width; byte++)
            memcpy(to + byte * count + i, tile[byte], TILE);
    }
    for (; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[byte * count + i] = values[i * width + byte];
}

void sm_encode_split(sm_buffer *out, const uint8_t *values, size_t count, size_t width)
{
    uint8_t *to = sm_buffer_reserve(out, count * width);
    if (!to)
        return;
    if (width == 4)
        split(to, values, count, 4);
    else
        split(to, values, count, 8);
    out->size += count * width;
}

void sm_encode_booleans(sm_buffer *out, const uint8_t *values, size_t count)
{
    sm_packer to = { sm_buffer_reserve(out, count / 8 + 1), 0, 0 };
    if (!to.at)
        return;
    for (size_t i = 0; i < count; i++)
        sm_pack(&to, values[i], 1);
    out->size += (count + 7) / 8;
}
