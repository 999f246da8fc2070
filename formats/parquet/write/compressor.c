#include "parquet/write/compressor.h"

#ifdef SM_HAVE_ZSTD_STATIC
#define ZSTD_STATIC_LINKING_ONLY
#endif
#include <zstd.h>
#include <zstd_errors.h>

#include "model/wkb.h"
#include "parquet/write/huffman.h"

/* A stretch shorter than this does not pay for a Huffman table of its own. */
#define LEAST_BLOCK 2048
#define SAMPLE_BYTES 4096 /* Enough to tell the ways apart, and under a hundredth of a full page. */

/* zstd's default, for a search that has to find coordinates or that a small file can afford. */
#define THOROUGH_LEVEL 3

#define LONGEST_CODE 8
#define PATTERN_SKEW 13 /* Noise stays below it. */
#define HUFFMAN_SKEW 25 /* Below it, Huffman's code saves under 5% for a quarter of the job's time. */

sm_compressor sm_compressor_on(sm_job *job)
{
    return (sm_compressor){ .job = job, .spare = sm_buffer_on(&job->budget) };
}

void sm_compressor_free(sm_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->zstd);
    sm_free(&compressor->job->budget, compressor->workspace);
    sm_budget_give(&compressor->job->budget, compressor->counted);
    sm_free(&compressor->job->budget, compressor->matcher);
    sm_buffer_free(&compressor->spare);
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

/* How many times as often as in noise two bytes are alike, in tenths. */
static size_t skew_of(sm_span bytes)
{
    enum { POSITIONS = 8, EACH = 128, TAKEN = POSITIONS * EACH };
    uint16_t counts[256] = { 0 };
    size_t pairs = 0;
    if (bytes.size < TAKEN)
        return bytes.size > EACH ? SIZE_MAX : 0;
    for (size_t position = 0; position < POSITIONS; position++)
        for (size_t i = 0; i < EACH; i++)
            pairs += counts[bytes.data[bytes.size / POSITIONS * position + i]]++;
    return 10 * pairs / (TAKEN * TAKEN / 2 / 256);
}

static sm_span code_literals(void *context, sm_span literals)
{
    sm_compressor *compressor = context;
    size_t skew = skew_of(literals);
    compressor->met_patterns |= skew >= PATTERN_SKEW;
    if (skew < HUFFMAN_SKEW && !compressor->is_thorough)
        return (sm_span){ 0 };
    sm_huffman_encode(literals, &compressor->spare);
    return sm_buffer_span(&compressor->spare);
}

static size_t values_start(const sm_body *body)
{
    return body->cut_count ? body->cuts[body->cut_count - 1] : 0;
}

/* For a body that is WKB, or else codes, from its last cut on. */
static sm_status compress_matched(sm_compressor *compressor, const sm_body *body, size_t code_size,
                                  sm_buffer *frame, sm_error *error)
{
    if (!compressor->matcher &&
        !(compressor->matcher = sm_alloc(&compressor->job->budget, sizeof(sm_matcher))))
        return sm_fail_memory(error);
    sm_matcher *matcher = compressor->matcher;
    matcher->frame.code_literals = code_literals;
    matcher->frame.context = compressor;
    compressor->met_patterns = false;
    compressor->is_thorough = body->is_thorough;
    if (code_size)
        sm_match_neighbours(matcher, body->bytes, values_start(body), 4 + code_size, frame);
    else
        sm_match_geometry(matcher, body->bytes, values_start(body), body->has_lengths, frame);
    SM_TRY(sm_buffer_status(&compressor->spare, error));
    return sm_buffer_status(frame, error);
}

sm_status sm_compress(sm_compressor *compressor, const sm_body *body, sm_buffer *frame, sm_error *error)
{
    if (body->is_thorough)
        return compress_at(compressor, body, THOROUGH_LEVEL, frame, error);
    bool is_large = body->bytes.size > 4 * SAMPLE_BYTES, is_worth_it = true;
    /* A match from afar takes as many bits as a short code's own letters, so a search would gain nothing. */
    if (is_large && body->code_size && body->code_size <= LONGEST_CODE)
        return compress_matched(compressor, body, body->code_size, frame, error);
    if (body->is_covering && is_large)
        SM_TRY(is_worth_compressing(compressor, body->bytes, &is_worth_it, frame, error));
    if (is_worth_it)
        return compress_at(compressor, body, 1, frame, error);
    sm_frame_store(body->bytes, frame);
    return sm_buffer_status(frame, error);
}

sm_status sm_compress_geometry_by(sm_compressor *compressor, const sm_body *body, sm_geometry_method method,
                                  sm_buffer *frame, sm_error *error)
{
    return method == SM_SEARCHED ? compress_at(compressor, body, THOROUGH_LEVEL, frame, error)
                                 : compress_matched(compressor, body, 0, frame, error);
}

/* The first geometries of `body`, up to about `size` bytes, or nothing if the first alone is far larger. */
static sm_body sample_of(const sm_body *body, size_t size)
{
    sm_span wkb = { body->bytes.data + values_start(body), body->bytes.size - values_start(body) };
    size_t end = 0;
    while (body->has_lengths && end < SM_MIN(size, wkb.size))
        end += 4 + sm_load_u32(wkb.data + end);
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); !body->has_lengths && end < size && sm_wkb_next_run(&runs);)
        if (!runs.rings_left)
            end = (size_t)(runs.at - wkb.data);
    return (sm_body){ .bytes = { wkb.data, end <= 8 * size ? end : 0 }, .has_lengths = body->has_lengths };
}

/* The search takes several times as long, so on a sample it has to win clearly: against the page's `frame`,
 * and against our matches for the same sample. */
static sm_status try_sample(sm_compressor *compressor, const sm_body *body, size_t size,
                            const sm_buffer *frame, bool *search_wins, sm_error *error)
{
    sm_body sample = sample_of(body, size);
    *search_wins = false;
    if (!sample.bytes.size)
        return SM_OK;
    SM_TRY(compress_at(compressor, &sample, THOROUGH_LEVEL, &compressor->spare, error));
    size_t to_beat = compressor->spare.size / 7 * 8;
    if ((uint64_t)frame->size * sample.bytes.size / body->bytes.size < to_beat)
        return SM_OK;
    sm_buffer matched = sm_buffer_on(frame->budget);
    sm_status status = compress_matched(compressor, &sample, 0, &matched, error);
    *search_wins = matched.size >= to_beat;
    sm_buffer_free(&matched);
    return status;
}

/* Replaces `frame` if zstd's own search does better, which it can where single coordinates recur. */
static sm_status try_search(sm_compressor *compressor, const sm_body *body, sm_buffer *frame, sm_error *error)
{
    sm_buffer *searched = &compressor->spare;
    size_t size = SM_MIN(SAMPLE_BYTES, compressor->job->plan.layout_memory / 4096);
    bool search_wins = true;
    /* One odd shape can fill a small sample, so a larger one has to agree. */
    for (size_t times = 1; search_wins && !body->is_thorough && times <= 8; times *= 8)
        SM_TRY(try_sample(compressor, body, times * size, frame, &search_wins, error));
    if (!search_wins)
        return SM_OK;
    SM_TRY(compress_at(compressor, body, THOROUGH_LEVEL, searched, error));
    if (searched->size < frame->size)
        memcpy(frame->data, searched->data, frame->size = searched->size);
    return SM_OK;
}

sm_status sm_compress_geometry(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                               sm_error *error)
{
    const sm_job *job = compressor->job;
    if (body->bytes.size > SM_MATCHER_MAX_PAGE)
        return sm_compress_geometry_by(compressor, body, SM_SEARCHED, frame, error);
    SM_TRY(sm_compress_geometry_by(compressor, body, SM_MATCHED, frame, error));
    bool may_lose = compressor->met_patterns || body->is_thorough;
    return may_lose && body->bytes.size <= job->plan.layout_memory / 32
               ? try_search(compressor, body, frame, error)
               : SM_OK;
}

sm_status sm_compress_as_asked(sm_compressor *compressor, const sm_body *body, bool is_geometry,
                               sm_buffer *frame, sm_error *error)
{
    int level = compressor->job->options.compression_level;
    sm_status (*by_default)(sm_compressor *, const sm_body *, sm_buffer *, sm_error *) =
        is_geometry ? sm_compress_geometry : sm_compress;
    if (level && level < THOROUGH_LEVEL)
        return compress_at(compressor, body, level, frame, error);
    SM_TRY(by_default(compressor, body, frame, error));
    if (!level)
        return SM_OK;
    /* Making the default's frame again costs little beside a high level, and spares a huge page a copy. */
    size_t default_size = frame->size;
    SM_TRY(compress_at(compressor, body, level, frame, error));
    return frame->size <= default_size ? SM_OK : by_default(compressor, body, frame, error);
}
