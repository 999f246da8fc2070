/* Page decompression. */
#ifndef SM_PARQUET_READ_CODEC_H
#define SM_PARQUET_READ_CODEC_H

#include "base/buffer.h"
#include "base/lz.h"

/* The state of the libraries, made on first use. For one thread at a time. Start with `budget` set. */
typedef struct {
    sm_budget *budget;
    void *zstd, *gzip, *brotli;
} sm_pqr_codecs;

const char *sm_pqr_codec_name(uint32_t codec);
bool sm_pqr_codec_is_supported(uint32_t codec);

/* Fills exactly `size` bytes. Both sides need SM_BUFFER_SLACK spare bytes after their ends. Gives SM_OK,
 * SM_ERROR_DATA or SM_ERROR_MEMORY. */
sm_status sm_pqr_decompress(sm_pqr_codecs *codecs, uint32_t codec, sm_span from, uint8_t *to, size_t size);

/* The same in bounded memory, for any codec but Hadoop's LZ4. The caller checks that `size` bytes came out.
 */
sm_status sm_pqr_decompress_stream(sm_pqr_codecs *codecs, uint32_t codec, sm_block_stream *stream,
                                   size_t size);

void sm_pqr_codecs_free(sm_pqr_codecs *codecs);

#endif
