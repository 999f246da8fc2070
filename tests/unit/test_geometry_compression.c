/* Whatever the geometry, each way of compressing it must give a frame that zstd turns back into it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <zstd.h>

#include "model/wkb.h"
#include "parquet/write/compressor.h"
#include "parquet/write/huffman.h"
#include "random.h"

typedef enum { NOISE, WALK, GRID, FEW_PLACES, ONE_PLACE, SINGLE_PRECISION, STYLES } style;

typedef struct {
    uint64_t seed;
    style style;
    size_t most_vertices;
    double last[4];
    sm_buffer page;
} maker;

static void put_vertices(maker *make, uint32_t code, size_t count)
{
    for (; count; count--) {
        uint64_t place = random_below(&make->seed, 300);
        for (size_t axis = 0; axis < sm_wkb_stride(code) / 8; axis++) {
            double *value = &make->last[axis], step = (random_fraction(&make->seed) - 0.5) * 1e-3;
            if (make->style == NOISE)
                sm_store_u64(value, random_bits(&make->seed));
            else if (make->style == GRID)
                *value += 25.0 * (double)random_below(&make->seed, 2);
            else if (make->style == FEW_PLACES)
                *value = random_fraction(&place);
            else if (make->style != ONE_PLACE)
                *value = make->style == WALK ? *value + step : (float)(*value + step);
            sm_buffer_append(&make->page, value, 8);
        }
    }
}

static void put_geometry(maker *make, uint32_t code, int depth)
{
    uint32_t kind = sm_wkb_kind(code),
             parts = kind < SM_WKB_POLYGON ? 1 : (uint32_t)random_below(&make->seed, 4);
    sm_buffer_byte(&make->page, 1);
    sm_buffer_u32(&make->page, code);
    if (kind >= SM_WKB_POLYGON)
        sm_buffer_u32(&make->page, parts);
    for (; parts; parts--) {
        size_t count = kind == SM_WKB_POINT ? 1 : random_below(&make->seed, make->most_vertices);
        if (kind == SM_WKB_LINESTRING || kind == SM_WKB_POLYGON)
            sm_buffer_u32(&make->page, (uint32_t)count);
        if (kind <= SM_WKB_POLYGON)
            put_vertices(make, code, count);
        else if (kind < SM_WKB_COLLECTION)
            put_geometry(make, code - 3, depth + 1);
        else
            put_geometry(make, code - kind + 1 + (uint32_t)random_below(&make->seed, depth < 3 ? 7 : 3),
                         depth + 1);
    }
}

static void assert_unpacks_to(const sm_buffer *frame, sm_span page)
{
    uint8_t *back = malloc(page.size + 1);
    assert_int_equal(ZSTD_findFrameCompressedSize(frame->data, frame->size), frame->size);
    assert_int_equal(ZSTD_decompress(back, page.size + 1, frame->data, frame->size), page.size);
    assert_true(memcmp(back, page.data, page.size) == 0);
    free(back);
}

/* Checks every method, and the choice among them, and gives their sizes. */
static void round_trip(sm_job *job, const sm_buffer *page, size_t start, size_t sizes[3])
{
    sm_compressor compressor = sm_compressor_on(job);
    sm_buffer frame = sm_buffer_on(&job->budget);
    sm_body body = { .bytes = sm_buffer_span(page), .cuts = { start }, .cut_count = 1 };
    sm_error error;
    for (sm_geometry_method method = SM_MATCHED; method <= SM_SEARCHED + 1; method++) {
        assert_int_equal(method > SM_SEARCHED
                             ? sm_compress_geometry(&compressor, &body, &frame, &error)
                             : sm_compress_geometry_by(&compressor, &body, method, &frame, &error),
                         SM_OK);
        assert_unpacks_to(&frame, body.bytes);
        sizes[method] = frame.size;
    }

    sm_buffer scalar = sm_buffer_on(&job->budget);
    assert_int_equal(sm_compress_geometry_by(&compressor, &body, SM_MATCHED, &frame, &error), SM_OK);
    compressor.matcher->is_scalar = true;
    assert_int_equal(sm_compress_geometry_by(&compressor, &body, SM_MATCHED, &scalar, &error), SM_OK);
    assert_true(sm_span_equal(sm_buffer_span(&scalar), sm_buffer_span(&frame)));
    sm_buffer_free(&scalar);
    sm_buffer_free(&frame);
    sm_compressor_free(&compressor);
}

static int begin(void **state)
{
    sm_error error;
    return sm_job_begin(*state = malloc(sizeof(sm_job)), NULL, NULL, false, &error) != SM_OK;
}

static int end(void **state)
{
    sm_error error;
    sm_job *job = *state;
    sm_job_end(job, SM_OK, &error);
    int leaked = job->budget.used != 0;
    free(job);
    return leaked;
}

static void random_pages_round_trip(void **state)
{
    sm_job *job = *state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        static const size_t vertex_limits[] = { 1, 3, 8, 60, 3000 }, page_sizes[] = { 1, 300, 20000, 280000 };
        maker make = {
            seed, seed % STYLES, vertex_limits[seed % 5], { 10.7, 53.1 }, sm_buffer_on(&job->budget)
        };
        size_t start = random_below(&make.seed, 2) * random_below(&make.seed, 40), sizes[3];
        for (size_t i = 0; i < start; i++)
            sm_buffer_byte(&make.page, (uint8_t)random_bits(&make.seed));
        bool mixed = random_below(&make.seed, 3) == 0;
        size_t size = start + page_sizes[random_below(&make.seed, 4)];
        for (uint32_t code = 0; make.page.size < size; put_geometry(&make, code, 0))
            if (mixed || !code)
                code = (uint32_t)(1 + random_below(&make.seed, 7) + 1000 * random_below(&make.seed, 4));
        round_trip(job, &make.page, start, sizes);
        sm_buffer_free(&make.page);
    }
}

static void one_line(sm_job *job, style first, style second, size_t vertices, size_t sizes[3])
{
    maker make = { 1, first, 0, { 10.7, 53.1 }, sm_buffer_on(&job->budget) };
    sm_buffer_byte(&make.page, 1);
    sm_buffer_u32(&make.page, SM_WKB_LINESTRING);
    sm_buffer_u32(&make.page, (uint32_t)(2 * vertices));
    put_vertices(&make, SM_WKB_LINESTRING, vertices);
    make.style = second;
    put_vertices(&make, SM_WKB_LINESTRING, vertices);
    round_trip(job, &make.page, 0, sizes);
    sm_buffer_free(&make.page);
}

static void literals_and_matches_may_outgrow_a_block(void **state)
{
    size_t sizes[3];
    for (size_t vertices = 8190; vertices < 30000; vertices += vertices < 8195 ? 1 : 8189) {
        one_line(*state, NOISE, ONE_PLACE, vertices, sizes);
        assert_in_range(sizes[SM_MATCHED], 16 * vertices, 16 * vertices + 200);
        one_line(*state, ONE_PLACE, NOISE, vertices, sizes);
        assert_in_range(sizes[SM_MATCHED], 16 * vertices, 16 * vertices + 200);
    }
}

static void our_matches_beat_the_search_on_a_survey(void **state)
{
    size_t sizes[3];
    one_line(*state, WALK, WALK, 10000, sizes);
    assert_true(sizes[SM_MATCHED] < sizes[SM_SEARCHED] * 9 / 10);
    assert_true(sizes[SM_SEARCHED + 1] < sizes[SM_SEARCHED] * 9 / 10);
}

static void a_vertex_met_before_costs_little(void **state)
{
    size_t sizes[3];
    one_line(*state, FEW_PLACES, FEW_PLACES, 10000, sizes);
    assert_true(sizes[SM_MATCHED] < 3 * 20000);
}

static void short_codes_round_trip_and_are_no_larger_than_searched(void **state)
{
    sm_job *job = *state;
    sm_compressor compressor = sm_compressor_on(job);
    sm_buffer page = sm_buffer_on(&job->budget), frame = page;
    sm_error error;
    for (uint64_t size = 4, seed = 0; size <= 8; size++, page.size = 0) {
        for (size_t row = 0; row < 30000; row++) {
            sm_buffer_u32(&page, (uint32_t)size);
            for (size_t i = 0; i < size; i++)
                sm_buffer_byte(&page, (uint8_t)('0' + random_below(&seed, 10)));
        }
        sm_body body = { .bytes = sm_buffer_span(&page), .has_lengths = true };
        assert_int_equal(sm_compress(&compressor, &body, &frame, &error), SM_OK);
        size_t searched = frame.size;
        body.code_size = (size_t)size;
        assert_int_equal(sm_compress(&compressor, &body, &frame, &error), SM_OK);
        assert_unpacks_to(&frame, body.bytes);
        assert_true(frame.size <= searched);
    }
    sm_buffer_free(&page);
    sm_buffer_free(&frame);
    sm_compressor_free(&compressor);
}

static sm_span code_always(void *section, sm_span literals)
{
    sm_huffman_encode(literals, section);
    return sm_buffer_span(section);
}

/* A frame of bytes that match nothing has only their literals to gain by. */
static size_t size_of_literals(sm_job *job, const sm_buffer *page)
{
    static sm_matcher matcher;
    sm_buffer frame = sm_buffer_on(&job->budget), section = frame;
    matcher.frame.code_literals = code_always;
    matcher.frame.context = &section;
    sm_match_neighbours(&matcher, sm_buffer_span(page), 0, page->size, &frame);
    assert_unpacks_to(&frame, sm_buffer_span(page));
    size_t size = frame.size;
    sm_buffer_free(&section);
    sm_buffer_free(&frame);
    return size;
}

static void literals_of_any_size_and_skew_round_trip(void **state)
{
    static const size_t sizes[] = { 15, 16, 17, 18, 200, 1023, 1024, 16383, 16384, 40001, SM_MAX_BLOCK + 50 };
    sm_job *job = *state;
    sm_buffer page = sm_buffer_on(&job->budget);
    for (uint64_t round = 0, seed = 0; round < 330; round++, page.size = 0) {
        uint64_t symbols = 1 + random_below(&seed, round % 2 ? 256 : 4), skew = random_below(&seed, 5);
        uint64_t first = random_below(&seed, 2) * random_below(&seed, 257 - symbols);
        for (size_t i = 0; i < sizes[round % SM_COUNT(sizes)]; i++) {
            uint64_t symbol = random_below(&seed, symbols);
            for (uint64_t draw = 0; draw < skew; draw++)
                symbol = random_below(&seed, symbol + 1);
            sm_buffer_byte(&page, (uint8_t)(first + symbol));
        }
        size_t size = size_of_literals(job, &page);
        if (page.size > 10000 && symbols > 3 && symbols <= 128)
            assert_true(size < page.size / 8 * sm_bit_width(symbols - 1) + 200);
    }
    sm_buffer_free(&page);
}

static void points_with_lengths_round_trip_and_may_recur(void **state)
{
    sm_job *job = *state;
    sm_compressor compressor = sm_compressor_on(job);
    sm_buffer frame = sm_buffer_on(&job->budget);
    sm_error error;
    for (uint64_t round = 0; round < 24; round++) {
        static const size_t counts[] = { 1, 2, 9000 };
        maker make = { .seed = round, .style = FEW_PLACES, .page = sm_buffer_on(&job->budget) };
        size_t count = counts[round % 3];
        bool is_mixed = round >= 12;
        for (size_t i = 0; i < count; i++) {
            uint32_t code = SM_WKB_POINT + 1000 * (uint32_t)((round + (is_mixed && i == count - 1)) % 4);
            sm_buffer_u32(&make.page, (uint32_t)(SM_WKB_HEADER + sm_wkb_stride(code)));
            put_geometry(&make, code, 0);
        }
        sm_body body = { .bytes = sm_buffer_span(&make.page), .has_lengths = true };
        assert_int_equal(sm_compress_geometry_by(&compressor, &body, SM_MATCHED, &frame, &error), SM_OK);
        assert_unpacks_to(&frame, body.bytes);
        assert_true(frame.size < 4 * count + 10000);
        sm_buffer_free(&make.page);
    }
    sm_buffer_free(&frame);
    sm_compressor_free(&compressor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(random_pages_round_trip, begin, end),
        cmocka_unit_test_setup_teardown(literals_and_matches_may_outgrow_a_block, begin, end),
        cmocka_unit_test_setup_teardown(our_matches_beat_the_search_on_a_survey, begin, end),
        cmocka_unit_test_setup_teardown(short_codes_round_trip_and_are_no_larger_than_searched, begin, end),
        cmocka_unit_test_setup_teardown(a_vertex_met_before_costs_little, begin, end),
        cmocka_unit_test_setup_teardown(literals_of_any_size_and_skew_round_trip, begin, end),
        cmocka_unit_test_setup_teardown(points_with_lengths_round_trip_and_may_recur, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
