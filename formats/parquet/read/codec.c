#include "parquet/read/codec.h"

#include "base/codecs.h"
#include "base/inflater.h"
#include "parquet/parquet.h"
#include "parquet/read/encoding.h"

#define LZ4_RAW 7 /* The one codec that we read and never write. */
#define VECTOR 16

const char *sm_pqr_codec_name(uint32_t codec)
{
    static const char *const names[] = { "none",   "snappy",     "gzip", "lzo",
                                         "brotli", "hadoop lz4", "zstd", "lz4" };
    return codec < SM_COUNT(names) ? names[codec] : "an unknown codec";
}

bool sm_pqr_codec_is_supported(uint32_t codec)
{
    return codec == SM_PQ_UNCOMPRESSED || codec == SM_PQ_SNAPPY || codec == SM_PQ_GZIP ||
           codec == SM_PQ_ZSTD || codec == LZ4_RAW;
}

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

static bool unpack_snappy(lz_state lz)
{
    uint64_t declared;
    if (!sm_pqr_varint(&lz.in, lz.in_end, &declared) || declared != (size_t)(lz.out_end - lz.out))
        return false;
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

static bool unpack_lz4(lz_state lz)
{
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

static sm_status unpack_gzip(sm_pqr_codecs *codecs, sm_span from, uint8_t *to, size_t size)
{
    if (!codecs->gzip && !(codecs->gzip = sm_inflater_new(codecs->budget)))
        return SM_ERROR_MEMORY;
    return sm_inflate_whole(codecs->gzip, from, to, size);
}

static sm_status unpack_zstd(sm_pqr_codecs *codecs, sm_span from, uint8_t *to, size_t size)
{
    if (!codecs->zstd && !(codecs->zstd = sm_zstd_decoder_new(codecs->budget, SM_ZSTD_DECODER_BYTES)))
        return SM_ERROR_MEMORY;
    return ZSTD_decompressDCtx(codecs->zstd, to, size, from.data, from.size) == size ? SM_OK : SM_ERROR_DATA;
}

sm_status sm_pqr_decompress(sm_pqr_codecs *codecs, uint32_t codec, sm_span from, uint8_t *to, size_t size)
{
    if (!from.size) /* Some writers store nothing for a page of nulls. */
        return size ? SM_ERROR_DATA : SM_OK;
    lz_state lz = { from.data, from.data + from.size, to, to, to + size };
    switch (codec) {
    case SM_PQ_SNAPPY:
        return unpack_snappy(lz) ? SM_OK : SM_ERROR_DATA;
    case LZ4_RAW:
        return unpack_lz4(lz) ? SM_OK : SM_ERROR_DATA;
    case SM_PQ_GZIP:
        return unpack_gzip(codecs, from, to, size);
    case SM_PQ_ZSTD:
        return unpack_zstd(codecs, from, to, size);
    default:
        return SM_ERROR_DATA;
    }
}

void sm_pqr_codecs_free(sm_pqr_codecs *codecs)
{
    sm_zstd_decoder_free(codecs->budget, codecs->zstd, SM_ZSTD_DECODER_BYTES);
    sm_inflater_free(codecs->gzip);
    codecs->zstd = codecs->gzip = NULL;
}
