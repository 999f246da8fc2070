#include "base/inflater.h"

#include "base/codecs.h"
#include "base/crc32.h"

#ifdef SM_HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

#define MOST_AT_ONCE SM_MIB /* The libraries count in 32 bits, and the CRC finds so much still in cache. */

struct sm_inflater {
    sm_budget *budget;
    sm_deflate_wrapper wrapper;
    z_stream zlib;
#ifdef SM_HAVE_ISAL
    bool is_past_header;
    struct inflate_state isal;
#else
    uint32_t crc;     /* Of what a gzip stream has given so far. */
    uint64_t trailer; /* The last 8 bytes that were taken. */
#endif
};

sm_inflater *sm_inflater_new(sm_budget *budget)
{
    sm_inflater *inflater = sm_alloc(budget, sizeof *inflater);
    if (!inflater)
        return NULL;
    inflater->budget = budget;
    inflater->zlib = sm_zlib_stream(budget);
    if (inflateInit(&inflater->zlib) == Z_OK)
        return inflater;
    sm_free(budget, inflater);
    return NULL;
}

void sm_inflater_free(sm_inflater *inflater)
{
    if (!inflater)
        return;
    inflateEnd(&inflater->zlib);
    sm_free(inflater->budget, inflater);
}

static void drop_front(sm_span *from, size_t size)
{
    *from = (sm_span){ from->data + size, from->size - size };
}

static sm_inflate_result run_zlib(z_stream *zlib, int flush, sm_span *from, uint8_t *into, size_t size,
                                  size_t *made)
{
    zlib->next_in = from->data;
    zlib->avail_in = (uInt)SM_MIN(from->size, MOST_AT_ONCE);
    zlib->next_out = into;
    zlib->avail_out = (uInt)SM_MIN(size, MOST_AT_ONCE);
    int result = inflate(zlib, flush);
    drop_front(from, (size_t)(zlib->next_in - from->data));
    *made = (size_t)(zlib->next_out - into);
    if (result == Z_OK || result == Z_BUF_ERROR)
        return SM_INFLATE_GOES_ON;
    if (result == Z_STREAM_END)
        return SM_INFLATE_ENDED;
    return result == Z_MEM_ERROR ? SM_INFLATE_NO_MEMORY : SM_INFLATE_DAMAGED;
}

static void begin_zlib(sm_inflater *inflater, sm_deflate_wrapper wrapper)
{
    static const int window_bits[] = {
        [SM_DEFLATE_RAW] = -MAX_WBITS, [SM_DEFLATE_GZIP] = 16 + MAX_WBITS, [SM_DEFLATE_ZLIB] = MAX_WBITS
    };
    inflater->wrapper = wrapper;
    inflateReset2(&inflater->zlib, window_bits[wrapper]);
}

#ifdef SM_HAVE_ISAL

void sm_inflater_begin(sm_inflater *inflater, sm_deflate_wrapper wrapper)
{
    static const uint32_t checks[] = { [SM_DEFLATE_RAW] = ISAL_DEFLATE,
                                       [SM_DEFLATE_GZIP] = ISAL_GZIP_NO_HDR_VER,
                                       [SM_DEFLATE_ZLIB] = ISAL_ZLIB_NO_HDR_VER };
    begin_zlib(inflater, wrapper);
    isal_inflate_init(&inflater->isal);
    inflater->isal.crc_flag = checks[wrapper];
    inflater->is_past_header = wrapper == SM_DEFLATE_RAW;
}

sm_inflate_result sm_inflate(sm_inflater *inflater, sm_span *from, uint8_t *into, size_t size, size_t *made)
{
    enum { AT_A_BLOCK = 128 };
    if (!inflater->is_past_header) { /* zlib reads that, as it may come a byte at a time. */
        sm_inflate_result result = run_zlib(&inflater->zlib, Z_BLOCK, from, into, 0, made);
        inflater->is_past_header = inflater->zlib.data_type & AT_A_BLOCK;
        if (result != SM_INFLATE_GOES_ON || !inflater->is_past_header)
            return result;
    }
    struct inflate_state *isal = &inflater->isal;
    uint32_t offered = (uint32_t)SM_MIN(from->size, MOST_AT_ONCE);
    isal->next_in = (uint8_t *)from->data;
    isal->avail_in = offered;
    isal->next_out = into;
    isal->avail_out = (uint32_t)SM_MIN(size, MOST_AT_ONCE);
    int result = isal_inflate(isal);
    drop_front(from, offered - isal->avail_in);
    *made = (size_t)(isal->next_out - into);
    if (result == ISAL_INCORRECT_CHECKSUM)
        return SM_INFLATE_MISMATCH;
    if (result < 0)
        return SM_INFLATE_DAMAGED;
    return isal->block_state == ISAL_BLOCK_FINISH ? SM_INFLATE_ENDED : SM_INFLATE_GOES_ON;
}

#else

/* Our CRC is several times as fast as zlib's, so for gzip zlib's own check is off. */
void sm_inflater_begin(sm_inflater *inflater, sm_deflate_wrapper wrapper)
{
    begin_zlib(inflater, wrapper);
    inflateValidate(&inflater->zlib, wrapper != SM_DEFLATE_GZIP);
    inflater->crc = 0;
}

sm_inflate_result sm_inflate(sm_inflater *inflater, sm_span *from, uint8_t *into, size_t size, size_t *made)
{
    const uint8_t *taken = from->data;
    sm_inflate_result result = run_zlib(&inflater->zlib, Z_NO_FLUSH, from, into, size, made);
    if (inflater->wrapper != SM_DEFLATE_GZIP)
        return result;
    for (const uint8_t *at = from->data - SM_MIN(from->data - taken, 8); at < from->data; at++)
        inflater->trailer = inflater->trailer >> 8 | (uint64_t)*at << 56;
    inflater->crc = sm_crc32(inflater->crc, (sm_span){ into, *made });
    bool is_whole = inflater->trailer == ((uint64_t)inflater->zlib.total_out << 32 | inflater->crc);
    return result == SM_INFLATE_ENDED && !is_whole ? SM_INFLATE_MISMATCH : result;
}

#endif

sm_status sm_inflate_whole(sm_inflater *inflater, sm_span from, uint8_t *into, size_t size)
{
    sm_inflate_result result = SM_INFLATE_ENDED;
    for (size_t made = 1, left = 0; result == SM_INFLATE_ENDED ? from.size : made || from.size < left;) {
        if (result == SM_INFLATE_ENDED)
            sm_inflater_begin(inflater, from.data[0] == 0x1F ? SM_DEFLATE_GZIP : SM_DEFLATE_ZLIB);
        left = from.size;
        result = sm_inflate(inflater, &from, into, size, &made);
        if (result > SM_INFLATE_ENDED)
            break;
        into += made;
        size -= made;
    }
    if (result == SM_INFLATE_NO_MEMORY)
        return SM_ERROR_MEMORY;
    return result == SM_INFLATE_ENDED && !size ? SM_OK : SM_ERROR_DATA;
}
