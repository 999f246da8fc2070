#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/decompress.h"
#include "parquet/parquet.h"
#include "parquet/read/encoding.h"

#define LZ4_RAW 7

/* A span with the slack that the decoders may read into. */
#define BYTES(...) ((sm_span){ (uint8_t[96]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) })

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1442695040888963407u;
    return *state ^ *state >> 29;
}

static void put_bits(uint8_t *bytes, size_t index, unsigned width, uint64_t value)
{
    for (size_t i = 0, bit = index * width; i < width; i++, bit++)
        bytes[bit / 8] |= (uint8_t)((value >> i & 1) << bit % 8);
}

static void hybrid_stops_and_goes_on_anywhere(void **state)
{
    (void)state;
    sm_span bytes = BYTES(0x03, 0x88, 0xC6, 0xFA, 0x06, 0x05);
    const uint32_t expected[] = { 0, 1, 2, 3, 4, 5, 6, 7, 5, 5, 5 };
    for (size_t cut = 0; cut <= SM_COUNT(expected); cut++) {
        uint32_t values[SM_COUNT(expected)];
        sm_pqr_hybrid hybrid = sm_pqr_hybrid_on(bytes, 3);
        assert_true(sm_pqr_hybrid_read(&hybrid, values, cut));
        assert_true(sm_pqr_hybrid_read(&hybrid, values + cut, SM_COUNT(values) - cut));
        assert_memory_equal(values, expected, sizeof values);
        assert_false(sm_pqr_hybrid_read(&hybrid, values, 1));
    }
}

static void hybrid_unpacks_every_width(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (unsigned width = 0; width <= 32; width++) {
        uint8_t bytes[1 + 5 * 32 + SM_BUFFER_SLACK] = { 5 << 1 | 1 };
        uint32_t expected[40], values[40];
        for (size_t i = 0; i < SM_COUNT(expected); i++) {
            expected[i] = (uint32_t)(next_random(&seed) & (((uint64_t)1 << width) - 1));
            put_bits(bytes + 1, i, width, expected[i]);
        }
        sm_pqr_hybrid hybrid = sm_pqr_hybrid_on((sm_span){ bytes, 1 + 5 * width }, width);
        assert_true(sm_pqr_hybrid_read(&hybrid, values, SM_COUNT(values)));
        assert_memory_equal(values, expected, sizeof values);
    }
}

static void levels_above_the_maximum_are_damage(void **state)
{
    (void)state;
    uint8_t levels[8];
    size_t present = 0;
    sm_pqr_hybrid hybrid = sm_pqr_hybrid_on(BYTES(0x03, 0xA4, 0x03), 2);
    assert_true(sm_pqr_hybrid_read_levels(&hybrid, levels, 4, 2, &present));
    assert_int_equal(present, 2);
    assert_false(sm_pqr_hybrid_read_levels(&hybrid, levels, 4, 2, &present));
}

static void delta_reads_the_example_and_finds_its_end(void **state)
{
    (void)state;
    sm_span bytes = BYTES(0x80, 1, 4, 8, 0x0E, 3, 2, 0, 0, 0, 0xC0, 0x3F, 0, 0, 0, 0, 0, 0, 'x'), rest;
    const uint64_t expected[] = { 7, 5, 3, 1, 2, 3, 4, 5 };
    uint64_t values[8];
    sm_pqr_delta delta;
    assert_true(sm_pqr_delta_begin(&delta, bytes));
    assert_true(sm_pqr_delta_rest(delta, &rest));
    assert_true(sm_span_equal(rest, sm_span_of("x")));
    assert_true(sm_pqr_delta_read(&delta, values, 3) && sm_pqr_delta_read(&delta, values + 3, 5));
    assert_memory_equal(values, expected, sizeof values);
    assert_false(sm_pqr_delta_read(&delta, values, 1));
    for (bytes.size = 1; bytes.size < 12; bytes.size++)
        assert_false(sm_pqr_delta_begin(&delta, bytes) && sm_pqr_delta_read(&delta, values, 8));
}

static void delta_unpacks_every_width(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (unsigned width = 0; width <= 64; width++) {
        uint8_t bytes[10 + 4 * 64 + SM_BUFFER_SLACK] = { 0x80, 1, 4, 33, 0, 0, (uint8_t)width };
        uint64_t expected[33] = { 0 }, values[33];
        for (size_t i = 0; i < 32; i++) {
            uint64_t step = width ? next_random(&seed) >> (64 - width) : 0;
            put_bits(bytes + 10, i, width, step);
            expected[i + 1] = expected[i] + step;
        }
        sm_pqr_delta delta;
        assert_true(sm_pqr_delta_begin(&delta, (sm_span){ bytes, 10 + 4 * width }));
        assert_true(sm_pqr_delta_read(&delta, values, SM_COUNT(values)));
        assert_memory_equal(values, expected, sizeof values);
    }
}

static bool unpacks(uint32_t codec, sm_span packed, const char *text)
{
    uint8_t out[96] = { 0 };
    sm_codecs codecs = { 0 };
    return sm_decompress(&codecs, codec, packed, out, strlen(text)) == SM_OK &&
           !memcmp(out, text, strlen(text));
}

static void snappy_reads_every_tag(void **state)
{
    (void)state;
    assert_true(unpacks(SM_CODEC_SNAPPY, BYTES(9, 1 << 2, 'a', 'b', 3 << 2 | 1, 2), "ababababa"));
    assert_true(unpacks(SM_CODEC_SNAPPY, BYTES(4, 60 << 2, 1, 'a', 'b', 1 << 2 | 2, 1, 0), "abbb"));
    assert_true(unpacks(SM_CODEC_SNAPPY, BYTES(3, 1 << 2, 'a', 'b', 3, 2, 0, 0, 0), "aba"));
}

static void snappy_refuses_damage(void **state)
{
    (void)state;
    assert_false(unpacks(SM_CODEC_SNAPPY, BYTES(5, 0, 'a', 1, 2), "aaaaa")); /* Before the start. */
    assert_false(unpacks(SM_CODEC_SNAPPY, BYTES(5, 0, 'a', 1, 0), "aaaaa")); /* No distance. */
    assert_false(unpacks(SM_CODEC_SNAPPY, BYTES(4, 0, 'a', 1, 1), "aaaa"));  /* Past the end. */
    assert_false(unpacks(SM_CODEC_SNAPPY, BYTES(2, 0, 'a'), "aa"));          /* Too short. */
    assert_false(unpacks(SM_CODEC_SNAPPY, BYTES(1, 63 << 2, 255, 255, 255, 255), "a")); /* 4 GiB. */
}

static void lz4_reads_matches_and_refuses_damage(void **state)
{
    (void)state;
    assert_true(unpacks(LZ4_RAW, BYTES(0x1F, 'a', 1, 0, 1, 0x10, 'b'), "aaaaaaaaaaaaaaaaaaaaab"));
    assert_false(unpacks(LZ4_RAW, BYTES(0x10, 'a', 2, 0, 0x10, 'b'), "aaaaab"));
    assert_false(unpacks(LZ4_RAW, BYTES(0xF0, 255), "a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hybrid_stops_and_goes_on_anywhere),
        cmocka_unit_test(hybrid_unpacks_every_width),
        cmocka_unit_test(levels_above_the_maximum_are_damage),
        cmocka_unit_test(delta_reads_the_example_and_finds_its_end),
        cmocka_unit_test(delta_unpacks_every_width),
        cmocka_unit_test(snappy_reads_every_tag),
        cmocka_unit_test(snappy_refuses_damage),
        cmocka_unit_test(lz4_reads_matches_and_refuses_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
