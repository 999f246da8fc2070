/* zlib's and zstd's contexts, with their memory in a budget. */
#ifndef SM_BASE_CODECS_H
#define SM_BASE_CODECS_H

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/budget.h"

/* Ready for inflateInit2 or deflateInit2. */
z_stream sm_zlib_stream(sm_budget *budget);

/* What zstd holds to unpack a frame whose output is all in one buffer. */
#define SM_ZSTD_DECODER_BYTES (160 * SM_KIB)

/* Only a zstd that is linked statically may be given our allocator. Any other is counted at `estimate`,
 * which the free must be given too. NULL if memory runs out; a NULL context may be freed. */
ZSTD_DCtx *sm_zstd_decoder_new(sm_budget *budget, size_t estimate);
ZSTD_CCtx *sm_zstd_encoder_new(sm_budget *budget, size_t estimate);
void sm_zstd_decoder_free(sm_budget *budget, ZSTD_DCtx *decoder, size_t estimate);
void sm_zstd_encoder_free(sm_budget *budget, ZSTD_CCtx *encoder, size_t estimate);

#endif
