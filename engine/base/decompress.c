#include "base/decompress.h"

#include <zstd_errors.h>

#include "base/codecs.h"
#include "base/inflater.h"
#include "base/library.h"

#define BROTLI_LIBRARY "libbrotlidec.so.1"

const char *sm_codec_name(uint32_t codec)
{
    static const char *const names[] = { "none",   "snappy",     "gzip", "lzo",
                                         "brotli", "hadoop lz4", "zstd", "lz4" };
    return codec < SM_COUNT(names) ? names[codec] : "an unknown codec";
}

/* A block of Snappy starts with its size, as a varint. */
static bool take_snappy_size(const uint8_t **at, const uint8_t *end, size_t size)
{
    uint64_t declared = 0;
    for (unsigned shift = 0; shift < 35 && *at < end; shift += 7) {
        declared |= (uint64_t)(**at & 0x7F) << shift;
        if (*(*at)++ < 0x80)
            return declared == size;
    }
    return false;
}

static bool unpack_snappy(sm_span from, uint8_t *to, size_t size)
{
    const uint8_t *at = from.data, *end = at + from.size;
    return take_snappy_size(&at, end, size) &&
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

static sm_status unpack_brotli(sm_codecs *codecs, sm_block_stream *stream)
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
    BrotliDecoderResult result;
    do {
        size_t left = (size_t)(stream->in_end - stream->in), room = (size_t)(stream->out_end - stream->out);
        result = BrotliDecoderDecompressStream(decoder, &left, &stream->in, &room, &stream->out, NULL);
    } while ((result == BROTLI_DECODER_RESULT_NEEDS_MORE_INPUT && sm_block_stream_has_input(stream)) ||
             (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && sm_block_stream_has_room(stream)));
    BrotliDecoderErrorCode code = BrotliDecoderGetErrorCode(decoder);
    BrotliDecoderDestroyInstance(decoder);
    if (code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
        code >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES)
        return SM_ERROR_MEMORY;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? SM_OK : SM_ERROR_DATA;
}

static bool has_brotli(void)
{
    void *library = sm_library_open(BROTLI_LIBRARY);
    sm_library_close(library);
    return library != NULL;
}
#else
#define unpack_brotli(codecs, stream) SM_ERROR_UNSUPPORTED
#define has_brotli() false
#endif

bool sm_codec_is_supported(uint32_t codec)
{
    return codec == SM_CODEC_BROTLI ? has_brotli() : codec != SM_CODEC_LZO && codec <= SM_CODEC_LZ4;
}

static sm_status unpack_gzip(sm_codecs *codecs, sm_span from, uint8_t *to, size_t size)
{
    if (!codecs->gzip && !(codecs->gzip = sm_inflater_new(codecs->budget)))
        return SM_ERROR_MEMORY;
    return sm_inflate_whole(codecs->gzip, from, to, size);
}

static sm_status unpack_zstd(sm_codecs *codecs, sm_span from, uint8_t *to, size_t size)
{
    if (!codecs->zstd && !(codecs->zstd = sm_zstd_decoder_new(codecs->budget, SM_ZSTD_DECODER_BYTES)))
        return SM_ERROR_MEMORY;
    return ZSTD_decompressDCtx(codecs->zstd, to, size, from.data, from.size) == size ? SM_OK : SM_ERROR_DATA;
}

sm_status sm_decompress(sm_codecs *codecs, uint32_t codec, sm_span from, uint8_t *to, size_t size)
{
    if (!from.size) /* Some writers store nothing for a page of nulls. */
        return size ? SM_ERROR_DATA : SM_OK;
    switch (codec) {
    case SM_CODEC_SNAPPY:
        return unpack_snappy(from, to, size) ? SM_OK : SM_ERROR_DATA;
    case SM_CODEC_LZ4:
        return sm_unpack_lz4(from, to, size) ? SM_OK : SM_ERROR_DATA;
    case SM_CODEC_HADOOP_LZ4: /* Arrow once wrote plain blocks under this number. */
        return unpack_hadoop_lz4(from, to, size) || sm_unpack_lz4(from, to, size) ? SM_OK : SM_ERROR_DATA;
    case SM_CODEC_BROTLI: {
        sm_block_stream block = sm_block_in_memory(from, to, size);
        SM_TRY(unpack_brotli(codecs, &block));
        return block.out == block.out_end ? SM_OK : SM_ERROR_DATA;
    }
    case SM_CODEC_GZIP:
        return unpack_gzip(codecs, from, to, size);
    case SM_CODEC_ZSTD:
        return unpack_zstd(codecs, from, to, size);
    default:
        return SM_ERROR_DATA;
    }
}

static sm_status stream_snappy(sm_block_stream *stream, size_t size)
{
    bool is_sound = take_snappy_size(&stream->in, stream->in_end, size) && sm_unpack_snappy_stream(stream);
    return is_sound ? SM_OK : SM_ERROR_DATA;
}

/* Readies both sides for a library's next call. That may have output left to give when the input has run out,
 * and a trailer left to read when the output is whole. */
static void top_up(sm_block_stream *stream, sm_span *input, size_t *room)
{
    input->size = sm_block_stream_has_input(stream) ? (size_t)(stream->in_end - stream->in) : 0;
    input->data = stream->in;
    *room = sm_block_stream_has_room(stream) ? (size_t)(stream->out_end - stream->out) : 0;
}

/* False if the call got nowhere. */
static bool advance(sm_block_stream *stream, size_t taken, size_t made)
{
    stream->in += taken;
    stream->out += made;
    return taken || made;
}

static sm_status stream_gzip(sm_codecs *codecs, sm_block_stream *stream)
{
    if (!codecs->gzip && !(codecs->gzip = sm_inflater_new(codecs->budget)))
        return SM_ERROR_MEMORY;
    sm_inflate_result result = SM_INFLATE_ENDED;
    sm_span input;
    size_t room, made;
    do {
        top_up(stream, &input, &room);
        if (result == SM_INFLATE_ENDED && !input.size)
            return SM_OK;
        if (result == SM_INFLATE_ENDED)
            sm_inflater_begin(codecs->gzip, input.data[0] == 0x1F ? SM_DEFLATE_GZIP : SM_DEFLATE_ZLIB);
        result = sm_inflate(codecs->gzip, &input, stream->out, room, &made);
    } while (result <= SM_INFLATE_ENDED &&
             (advance(stream, (size_t)(input.data - stream->in), made) || result == SM_INFLATE_ENDED));
    return result == SM_INFLATE_NO_MEMORY ? SM_ERROR_MEMORY : SM_ERROR_DATA;
}

/* How far back the matches of the zstd frame that starts the input may reach. */
static size_t zstd_window(const sm_block_stream *stream, size_t size)
{
    const uint8_t *header = stream->in;
    bool is_single_segment = stream->in_end - header < 6 || header[4] & 0x20;
    return is_single_segment
               ? size
               : (size_t)SM_MIN(size, (uint64_t)(8 + (header[5] & 7)) << (7 + (header[5] >> 3)));
}

static sm_status stream_zstd(sm_codecs *codecs, sm_block_stream *stream, size_t size)
{
    size_t estimate = SM_ZSTD_DECODER_BYTES + zstd_window(stream, size) + (size_t)3 * ZSTD_BLOCKSIZE_MAX;
    ZSTD_DCtx *decoder = sm_zstd_decoder_new(codecs->budget, estimate);
    if (!decoder)
        return SM_ERROR_MEMORY;
    ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    size_t wanted = 1; /* It is 0 at the end of a frame. */
    for (bool is_moving = true; is_moving && !ZSTD_isError(wanted);) {
        sm_span input;
        size_t room;
        top_up(stream, &input, &room);
        if (!wanted && !input.size)
            break;
        ZSTD_inBuffer in = { .src = input.data, .size = input.size };
        ZSTD_outBuffer out = { .dst = stream->out, .size = room };
        wanted = ZSTD_decompressStream(decoder, &out, &in);
        is_moving = advance(stream, in.pos, out.pos);
    }
    sm_zstd_decoder_free(codecs->budget, decoder, estimate);
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
        return SM_ERROR_MEMORY;
    return wanted ? SM_ERROR_DATA : SM_OK;
}

static sm_status stream_copy(sm_block_stream *stream)
{
    sm_span input;
    size_t size;
    do {
        top_up(stream, &input, &size);
        size = SM_MIN(size, input.size);
        memcpy(stream->out, input.data, size);
    } while (advance(stream, size, size));
    return input.size ? SM_ERROR_DATA : SM_OK;
}

sm_status sm_decompress_stream(sm_codecs *codecs, uint32_t codec, sm_block_stream *stream, size_t size)
{
    if (!sm_block_stream_has_input(stream))
        return SM_OK;
    switch (codec) {
    case SM_CODEC_NONE:
        return stream_copy(stream);
    case SM_CODEC_SNAPPY:
        return stream_snappy(stream, size);
    case SM_CODEC_LZ4:
        return sm_unpack_lz4_stream(stream) ? SM_OK : SM_ERROR_DATA;
    case SM_CODEC_BROTLI:
        return unpack_brotli(codecs, stream);
    case SM_CODEC_GZIP:
        return stream_gzip(codecs, stream);
    case SM_CODEC_ZSTD:
        return stream_zstd(codecs, stream, size);
    default:
        return SM_ERROR_DATA;
    }
}

void sm_codecs_free(sm_codecs *codecs)
{
    sm_zstd_decoder_free(codecs->budget, codecs->zstd, SM_ZSTD_DECODER_BYTES);
    sm_inflater_free(codecs->gzip);
    sm_library_close(codecs->brotli);
    codecs->zstd = codecs->gzip = codecs->brotli = NULL;
}
