#include "parquet/write/compressor.h"

#ifdef SM_HAVE_ZSTD_STATIC
#define ZSTD_STATIC_LINKING_ONLY
#endif
#include <zstd.h>
#include <zstd_errors.h>

#include "model/wkb.h"

/* A stretch shorter than this does not pay for a Huffman table of its own. */
#define LEAST_BLOCK 2048

sm_compressor sm_compressor_on(sm_job *job)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    return (sm_compressor){ .job = job, .matcher = { empty, empty } };
}

void sm_compressor_free(sm_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->zstd);
    sm_budget_give(&compressor->job->budget, compressor->counted);
    sm_buffer_free(&compressor->matcher.matches);
    sm_buffer_free(&compressor->matcher.seen);
    *compressor = sm_compressor_on(compressor->job);
}

/* Readies zstd and `frame` for `size` bytes. */
static sm_status begin(sm_compressor *compressor, size_t size, int level, sm_buffer *frame, sm_error *error)
{
    sm_job *job = compressor->job;
    if (!compressor->zstd) {
#ifdef SM_HAVE_ZSTD_STATIC
        compressor->zstd =
            ZSTD_createCCtx_advanced((ZSTD_customMem){ sm_alloc_callback, sm_free_callback, &job->budget });
#else
        size_t estimate = SM_MIB + job->plan.layout_memory / 24;
        if (sm_budget_take(&job->budget, estimate)) {
            compressor->counted += estimate;
            compressor->zstd = ZSTD_createCCtx();
        }
#endif
    }
    frame->size = 0;
    if (!compressor->zstd || !sm_buffer_reserve(frame, ZSTD_compressBound(size) + 8 * SM_MAX_CUTS))
        return sm_fail_memory(error);
    ZSTD_CCtx *zstd = compressor->zstd;
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    if (level > 2) { /* Left alone, the tables of high levels would take many times the ceiling. */
        int table_bits = job->plan.layout_memory < 32 * SM_MIB ? 14 : 16;
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, table_bits + (level > 3 ? 0 : 1));
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, table_bits);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, table_bits + 5);
    }
    return SM_OK;
}

static sm_status check(size_t result, sm_error *error)
{
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return sm_fail_memory(error);
    return ZSTD_isError(result)
               ? sm_fail(error, SM_ERROR_IO, NULL, "zstd failed: %s", ZSTD_getErrorName(result))
               : SM_OK;
}

static sm_status compress_at(sm_compressor *compressor, const sm_body *body, int level, sm_buffer *frame,
                             sm_error *error)
{
    size_t size = body->bytes.size;
    SM_TRY(begin(compressor, size, level, frame, error));
    ZSTD_CCtx *zstd = compressor->zstd;
    ZSTD_inBuffer in = { body->bytes.data, 0, 0 };
    ZSTD_outBuffer out = { frame->data, frame->capacity, 0 };
    ZSTD_CCtx_setPledgedSrcSize(zstd, size);
#ifdef SM_HAVE_ZSTD_STATIC /* Spares zstd a copy of each side. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableOutBuffer, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableInBuffer, ZSTD_VERSION_NUMBER >= 10504);
#endif
    for (size_t i = 0; i < body->cut_count; i++) {
        if (body->cuts[i] - in.size < LEAST_BLOCK || size - body->cuts[i] < LEAST_BLOCK)
            continue;
        in.size = body->cuts[i];
        SM_TRY(check(ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush), error));
    }
    in.size = size;
    SM_TRY(check(ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_end), error));
    frame->size = out.pos;
    return SM_OK;
}

sm_status sm_compress(sm_compressor *compressor, const sm_body *body, sm_buffer *frame, sm_error *error)
{
    int level = compressor->job->options.compression_level;
    return compress_at(compressor, body, level ? level : body->is_thorough ? 3 : 1, frame, error);
}

#if defined(SM_HAVE_ZSTD_STATIC) && ZSTD_VERSION_NUMBER >= 10504

_Static_assert(sizeof(sm_match) == sizeof(ZSTD_Sequence) &&
                   offsetof(sm_match, literals) == offsetof(ZSTD_Sequence, litLength) &&
                   offsetof(sm_match, length) == offsetof(ZSTD_Sequence, matchLength),
               "sm_match must mirror ZSTD_Sequence");

sm_status sm_compress_matched(sm_compressor *compressor, sm_span page, size_t start, sm_buffer *frame,
                              sm_error *error)
{
    const sm_buffer *matches = &compressor->matcher.matches;
    SM_TRY(begin(compressor, page.size, 1, frame, error));
    if (!sm_match_geometry(&compressor->matcher, page, start))
        return sm_fail_memory(error);
    ZSTD_CCtx *zstd = compressor->zstd;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, SM_MIN_MATCH);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, 21);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableInBuffer, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableOutBuffer, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_searchForExternalRepcodes, ZSTD_ps_enable);
    size_t size = ZSTD_compressSequences(zstd, frame->data, frame->capacity, (const void *)matches->data,
                                         matches->size / sizeof(sm_match), page.data, page.size);
    SM_TRY(check(size, error));
    frame->size = size;
    return SM_OK;
}

/* The first geometries of `wkb`, up to about `size` bytes, or nothing if the first alone is far larger. */
static sm_span sample_of(sm_span wkb, size_t size)
{
    size_t end = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); end < size && sm_wkb_next_run(&runs);)
        if (!runs.rings_left)
            end = (size_t)(runs.at - wkb.data);
    return (sm_span){ wkb.data, end <= 4 * size ? end : 0 };
}

sm_status sm_compress_geometry(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                               sm_error *error)
{
    const sm_job *job = compressor->job;
    sm_span page = body->bytes;
    size_t start = body->cuts[body->cut_count - 1];
    if (job->options.compression_level)
        return sm_compress(compressor, body, frame, error);
    if (page.size > SM_MIN(SM_MATCHER_MAX_PAGE, job->plan.layout_memory / 32))
        return compress_at(compressor, body, 3, frame,
                           error); /* One huge feature: its matches would not fit. */

    sm_body trial = *body;
    if (!body->is_thorough)
        trial = (sm_body){ .bytes =
                               sample_of((sm_span){ page.data + start, page.size - start }, page.size / 64) };
    if (trial.bytes.size) {
        SM_TRY(compress_at(compressor, &trial, 3, frame, error));
        size_t searched = frame->size;
        SM_TRY(sm_compress_matched(compressor, trial.bytes, body->is_thorough ? start : 0, frame, error));

        /* The search takes twice as long, and a sample is only a hint, so it has to win clearly. */
        if (searched + (body->is_thorough ? 0 : searched / 32) < frame->size)
            return compress_at(compressor, body, 3, frame, error);
        if (body->is_thorough)
            return SM_OK;
    }
    return sm_compress_matched(compressor, page, start, frame, error);
}

#else

sm_status sm_compress_matched(sm_compressor *compressor, sm_span page, size_t start, sm_buffer *frame,
                              sm_error *error)
{
    return compress_at(compressor, &(sm_body){ .bytes = page, .cuts = { start }, .cut_count = 1 }, 3, frame,
                       error);
}

sm_status sm_compress_geometry(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                               sm_error *error)
{
    int level = compressor->job->options.compression_level;
    return compress_at(compressor, body, level ? level : 3, frame, error);
}

#endif
