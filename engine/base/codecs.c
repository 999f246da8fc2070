#ifdef SM_HAVE_ZSTD_STATIC
#define ZSTD_STATIC_LINKING_ONLY
#endif
#include "base/codecs.h"

static void *allocate_items(void *budget, unsigned count, unsigned width)
{
    return sm_alloc_array(budget, count, width);
}

static void release(void *budget, void *block)
{
    sm_free(budget, block);
}

z_stream sm_zlib_stream(sm_budget *budget)
{
    return (z_stream){ .zalloc = allocate_items, .zfree = release, .opaque = budget };
}

#ifdef SM_HAVE_ZSTD_STATIC
static void *allocate(void *budget, size_t size)
{
    return sm_alloc(budget, size);
}

#define CREATE(kind, budget) ZSTD_create##kind##_advanced((ZSTD_customMem){ allocate, release, budget })
#define UNSEEN(estimate) (0 * (estimate))
#else
#define CREATE(kind, budget) ZSTD_create##kind()
#define UNSEEN(estimate) (estimate)
#endif

ZSTD_DCtx *sm_zstd_decoder_new(sm_budget *budget, size_t estimate)
{
    if (!sm_budget_take(budget, UNSEEN(estimate)))
        return NULL;
    ZSTD_DCtx *decoder = CREATE(DCtx, budget);
    if (!decoder)
        sm_budget_give(budget, UNSEEN(estimate));
    return decoder;
}

ZSTD_CCtx *sm_zstd_encoder_new(sm_budget *budget, size_t estimate)
{
    if (!sm_budget_take(budget, UNSEEN(estimate)))
        return NULL;
    ZSTD_CCtx *encoder = CREATE(CCtx, budget);
    if (!encoder)
        sm_budget_give(budget, UNSEEN(estimate));
    return encoder;
}

void sm_zstd_decoder_free(sm_budget *budget, ZSTD_DCtx *decoder, size_t estimate)
{
    if (decoder)
        sm_budget_give(budget, UNSEEN(estimate));
    ZSTD_freeDCtx(decoder);
}

void sm_zstd_encoder_free(sm_budget *budget, ZSTD_CCtx *encoder, size_t estimate)
{
    if (encoder)
        sm_budget_give(budget, UNSEEN(estimate));
    ZSTD_freeCCtx(encoder);
}
