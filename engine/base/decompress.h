/* Decompresses a block whose size is known, such as a Parquet page. */
#ifndef SM_BASE_DECOMPRESS_H
#define SM_BASE_DECOMPRESS_H

#include "base/buffer.h"
#include "base/lz.h"

/* Numbered as in Parquet's files. */
typedef enum {
    SM_CODEC_NONE,
    SM_CODEC_SNAPPY,
    SM_CODEC_GZIP,
    SM_CODEC_LZO,
    SM_CODEC_BROTLI,
    SM_CODEC_HADOOP_LZ4,
    SM_CODEC_ZSTD,
    SM_CODEC_LZ4
} sm_codec;

/* The state of the libraries, made on first use. For one thread at a time. Start with `budget` set. */
typedef struct {
    sm_budget *budget;
    void *zstd, *gzip, *brotli;
} sm_codecs;

const char *sm_codec_name(uint32_t codec);
bool sm_codec_is_supported(uint32_t codec);

/* Fills exactly `size` bytes. Both sides need SM_BUFFER_SLACK spare bytes after their ends. Gives SM_OK,
 * SM_ERROR_DATA or SM_ERROR_MEMORY. */
sm_status sm_decompress(sm_codecs *codecs, uint32_t codec, sm_span from, uint8_t *to, size_t size);

/* The same in bounded memory, for any codec but Hadoop's LZ4. The caller checks that `size` bytes came out.
 */
sm_status sm_decompress_stream(sm_codecs *codecs, uint32_t codec, sm_block_stream *stream, size_t size);

void sm_codecs_free(sm_codecs *codecs);

#endif
