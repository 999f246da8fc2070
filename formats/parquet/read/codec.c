#include "parquet/read/codec.h"

#include "base/codecs.h"
#include "base/inflater.h"
#include "base/library.h"
#include "base/lz.h"
#include "parquet/parquet.h"
#include "parquet/read/encoding.h"

enum { LZO = 3, BROTLI, HADOOP_LZ4, LZ4_RAW = 7 }; /* Those that we never write. */

#define BROTLI_LIBRARY "libbrotlidec.so.1"

const char *sm_pqr_codec_name(uint32_t codec)
{
    static const char *const names[] = { "none",   "snappy",     "gzip", "lzo",
                                         "brotli", "hadoop lz4", "zstd", "lz4" };
    return codec < SM_COUNT(names) ? names[codec] : "an unknown codec";
}

static bool unpack_snappy(sm_span from, uint8_t *to, size_t size)
{
    const uint8_t *at = from.data, *end = at + from.size;
    uint64_t declared;
    return sm_pqr_varint(&at, end, &declared) && declared == size &&
           sm_unpack_snappy((sm_span){ at, (size_t)(end - at) }, to, size);
}

/* Hadoop puts both sizes before each block. */
static bool unpack_hadoop_lz4(sm_span from, uint8_t *to, size_t size)
{
    for (sm_span sizes, block; sm_span_take(&from, 2, 4, &sizes);) {
        uint32_t unpacked = sm_load_u32_big(sizes.data);
        if (unpacked > size || !sm_span_take(&from, sm_load_u32_big(sizes.data + 4), 1, &block) ||
            !sm_unpack_lz4(block, to, unpacked))
            return false;
        to += unpacked;
        size -= unpacked;
    }
    return !from.size && !size;
}

#ifdef SM_HAVE_BROTLI
#include <brotli/decode.h>

static void *allocate(void *budget, size_t size)
{
    return sm_alloc(budget, size);
}

static void release(void *budget, void *block)
{
    sm_free(budget, block);
}

static sm_status unpack_brotli(sm_pqr_codecs *codecs, sm_span from, uint8_t *to, size_t size)
{
    SM_DECLARE_FUNCTION(BrotliDecoderCreateInstance)
    SM_DECLARE_FUNCTION(BrotliDecoderDecompressStream)
    SM_DECLARE_FUNCTION(BrotliDecoderGetErrorCode)
    SM_DECLARE_FUNCTION(BrotliDecoderDestroyInstance)
    if (!codecs->brotli)
        codecs->brotli = sm_library_open(BROTLI_LIBRARY);
#define FIND(name) sm_library_find(codecs->brotli, #name, (void *)&(name))
    if (!FIND(BrotliDecoderCreateInstance) || !FIND(BrotliDecoderDecompressStream) ||
        !FIND(BrotliDecoderGetErrorCode) || !FIND(BrotliDecoderDestroyInstance))
        return SM_ERROR_UNSUPPORTED;
    BrotliDecoderState *decoder = BrotliDecoderCreateInstance(allocate, release, codecs->budget);
    if (!decoder)
        return SM_ERROR_MEMORY;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(decoder, &from.size, &from.data, &size, &to, NULL);
    BrotliDecoderErrorCode code = BrotliDecoderGetErrorCode(decoder);
    BrotliDecoderDestroyInstance(decoder);
    if (code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
        code >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES)
        return SM_ERROR_MEMORY;
    return result == BROTLI_DECODER_RESULT_SUCCESS && !size ? SM_OK : SM_ERROR_DATA;
}

static bool has_brotli(void)
{
    void *library = sm_library_open(BROTLI_LIBRARY);
    sm_library_close(library);
    return library != NULL;
}
#else
#define unpack_brotli(codecs, from, to, size) SM_ERROR_UNSUPPORTED
#define has_brotli() false
#endif

bool sm_pqr_codec_is_supported(uint32_t codec)
{
    return codec == BROTLI ? has_brotli() : codec != LZO && codec <= LZ4_RAW;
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
    switch (codec) {
    case SM_PQ_SNAPPY:
        return unpack_snappy(from, to, size) ? SM_OK : SM_ERROR_DATA;
    case LZ4_RAW:
        return sm_unpack_lz4(from, to, size) ? SM_OK : SM_ERROR_DATA;
    case HADOOP_LZ4: /* Arrow once wrote plain blocks under this number. */
        return unpack_hadoop_lz4(from, to, size) || sm_unpack_lz4(from, to, size) ? SM_OK : SM_ERROR_DATA;
    case BROTLI:
        return unpack_brotli(codecs, from, to, size);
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
    sm_library_close(codecs->brotli);
    codecs->zstd = codecs->gzip = codecs->brotli = NULL;
}
