#include "parquet/write/compressor.h"

#ifdef SM_HAVE_ZSTD_STATIC
#define ZSTD_STATIC_LINKING_ONLY
#endif
#include <zstd.h>
#include <zstd_errors.h>

#include "model/wkb.h"
#include "parquet/write/frame.h"

/* A stretch shorter than this does not pay for a Huffman table of its own. */
#define LEAST_BLOCK 2048
#define SAMPLE_BYTES 4096 /* Enough to tell the ways apart, and under a hundredth of a full page. */

/* zstd's default, for a search that has to find coordinates or that a small file can afford. */
#define THOROUGH_LEVEL 3

sm_compressor sm_compressor_on(sm_job *job)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    return (sm_compressor){ .job = job, .matcher = { empty, empty } };
}

void sm_compressor_free(sm_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->zstd);
    sm_free(&compressor->job->budget, compressor->workspace);
    sm_budget_give(&compressor->job->budget, compressor->counted);
    sm_buffer_free(&compressor->matcher.matches);
    sm_buffer_free(&compressor->matcher.seen);
    *compressor = sm_compressor_on(compressor->job);
}

#ifdef SM_HAVE_ZSTD_STATIC
/* Now and then zstd swaps its workspace for a smaller one, and straight back. It gets the same block again.
 */
static void *lend(void *context, size_t size)
{
    sm_compressor *compressor = context;
    sm_budget *budget = &compressor->job->budget;
    if (!compressor->zstd || compressor->is_lent)
        return sm_alloc(budget, size);
    if (size > compressor->workspace_size) {
        sm_free(budget, compressor->workspace);
        compressor->workspace = sm_alloc(budget, size);
        compressor->workspace_size = compressor->workspace ? size : 0;
    }
    compressor->is_lent = compressor->workspace != NULL;
    return compressor->workspace;
}

static void take_back(void *context, void *block)
{
    sm_compressor *compressor = context;
    if (block == compressor->workspace)
        compressor->is_lent = false;
    else
        sm_free(&compressor->job->budget, block);
}
#endif

/* Readies zstd and `frame` for `size` bytes. */
static sm_status begin(sm_compressor *compressor, size_t size, int level, sm_buffer *frame, sm_error *error)
{
    sm_job *job = compressor->job;
    if (!compressor->zstd) {
#ifdef SM_HAVE_ZSTD_STATIC
        compressor->zstd = ZSTD_createCCtx_advanced((ZSTD_customMem){ lend, take_back, compressor });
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
    /* Level 1 finds no match shorter than six bytes, and doubles made from short decimals share five. */
    if (body->is_plain_real && level == 1)
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 5);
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

/* Floats in no order shrink by a fifth at best, which does not pay for a tenth of a job's time. */
static sm_status is_worth_compressing(sm_compressor *compressor, sm_span reals, bool *is_worth_it,
                                      sm_buffer *frame, sm_error *error)
{
    sm_body sample = { .bytes = { reals.data + reals.size - SAMPLE_BYTES, SAMPLE_BYTES },
                       .is_plain_real = true };
    SM_TRY(compress_at(compressor, &sample, 1, frame, error));
    *is_worth_it = frame->size < SAMPLE_BYTES / 5 * 4;
    return SM_OK;
}

sm_status sm_compress(sm_compressor *compressor, const sm_body *body, sm_buffer *frame, sm_error *error)
{
    int level = compressor->job->options.compression_level;
    if (level || body->is_thorough)
        return compress_at(compressor, body, level ? level : THOROUGH_LEVEL, frame, error);
    bool is_worth_it = true;
    if (body->is_covering && body->bytes.size > 4 * SAMPLE_BYTES)
        SM_TRY(is_worth_compressing(compressor, body->bytes, &is_worth_it, frame, error));
    if (is_worth_it)
        return compress_at(compressor, body, 1, frame, error);
    sm_write_frame(body->bytes, &(sm_match){ 0 }, 0, frame);
    return sm_buffer_status(frame, error);
}

#if defined(SM_HAVE_ZSTD_STATIC) && ZSTD_VERSION_NUMBER >= 10504
#define TAKES_MATCHES true

_Static_assert(sizeof(sm_match) == sizeof(ZSTD_Sequence) &&
                   offsetof(sm_match, literals) == offsetof(ZSTD_Sequence, litLength) &&
                   offsetof(sm_match, length) == offsetof(ZSTD_Sequence, matchLength),
               "sm_match must mirror ZSTD_Sequence");

static sm_status hand_over_matches(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                                   sm_error *error)
{
    const sm_buffer *matches = &compressor->matcher.matches;
    SM_TRY(begin(compressor, body->bytes.size, 1, frame, error));
    ZSTD_CCtx *zstd = compressor->zstd;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, SM_MIN_MATCH);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, 21);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableInBuffer, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableOutBuffer, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_searchForExternalRepcodes, ZSTD_ps_enable);
    size_t size =
        ZSTD_compressSequences(zstd, frame->data, frame->capacity, (const void *)matches->data,
                               matches->size / sizeof(sm_match), body->bytes.data, body->bytes.size);
    SM_TRY(check(size, error));
    frame->size = size;
    return SM_OK;
}
#else
#define TAKES_MATCHES false

static sm_status hand_over_matches(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                                   sm_error *error)
{
    return compress_at(compressor, body, THOROUGH_LEVEL, frame, error);
}
#endif

static size_t geometry_start(const sm_body *body)
{
    return body->cut_count ? body->cuts[body->cut_count - 1] : 0;
}

sm_status sm_compress_geometry_by(sm_compressor *compressor, const sm_body *body, sm_geometry_method method,
                                  sm_buffer *frame, sm_error *error)
{
    if (method == SM_SEARCHED)
        return compress_at(compressor, body, THOROUGH_LEVEL, frame, error);
    if (!sm_match_geometry(&compressor->matcher, body->bytes, geometry_start(body), body->has_lengths))
        return sm_fail_memory(error);
    if (method == SM_MATCHED_HUFFMAN)
        return hand_over_matches(compressor, body, frame, error);
    const sm_buffer *matches = &compressor->matcher.matches;
    sm_write_frame(body->bytes, (void *)matches->data, matches->size / sizeof(sm_match), frame);
    return sm_buffer_status(frame, error);
}

/* The first geometries of `body`, up to about `size` bytes, or nothing if the first alone is far larger. */
static sm_body sample_of(const sm_body *body, size_t size)
{
    sm_span wkb = { body->bytes.data + geometry_start(body), body->bytes.size - geometry_start(body) };
    size_t end = 0;
    while (body->has_lengths && end < SM_MIN(size, wkb.size))
        end += 4 + sm_load_u32(wkb.data + end);
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); !body->has_lengths && end < size && sm_wkb_next_run(&runs);)
        if (!runs.rings_left)
            end = (size_t)(runs.at - wkb.data);
    return (sm_body){ .bytes = { wkb.data, end <= 8 * size ? end : 0 }, .has_lengths = body->has_lengths };
}

/* Each method takes about twice as long as the one before, so on a mere sample it has to win clearly. */
static sm_status choose_method(sm_compressor *compressor, const sm_body *trial, sm_geometry_method *best,
                               sm_buffer *frame, sm_error *error)
{
    size_t best_size = SIZE_MAX;
    for (sm_geometry_method method = SM_MATCHED_RAW; method <= SM_SEARCHED; method++) {
        if (method == SM_MATCHED_HUFFMAN && !TAKES_MATCHES)
            continue;
        SM_TRY(sm_compress_geometry_by(compressor, trial, method, frame, error));
        if (frame->size + (trial->is_thorough || method == SM_MATCHED_RAW ? 0 : frame->size / 16) <
            best_size) {
            best_size = frame->size;
            *best = method;
        }
    }
    return SM_OK;
}

sm_status sm_compress_geometry(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                               sm_error *error)
{
    const sm_job *job = compressor->job;
    if (job->options.compression_level)
        return sm_compress(compressor, body, frame, error);
    sm_geometry_method method = SM_SEARCHED; /* For one huge feature, whose matches would not fit. */
    if (body->bytes.size <= SM_MIN(SM_MATCHER_MAX_PAGE, job->plan.layout_memory / 32)) {
        sm_body trial = body->is_thorough ? *body : sample_of(body, SAMPLE_BYTES);
        method = SM_MATCHED_HUFFMAN;
        if (trial.bytes.size)
            SM_TRY(choose_method(compressor, &trial, &method, frame, error));
    }
    return sm_compress_geometry_by(compressor, body, method, frame, error);
}
