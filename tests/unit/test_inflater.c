/* Whichever library inflates, a stream gives the same bytes however it is cut, and damage is found. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/codecs.h"
#include "base/inflater.h"
#include "random.h"

enum { SIZE = 100000, WRAPPERS = 3 };

static uint8_t text[SIZE], packed[2 * SIZE], back[2 * SIZE];

static size_t pack(sm_deflate_wrapper wrapper, int level)
{
    static const int window_bits[WRAPPERS] = { -MAX_WBITS, 16 + MAX_WBITS, MAX_WBITS };
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++)
        text[i] = i > 9 && random_below(&seed, 4) ? text[i - 9] : (uint8_t)random_below(&seed, 20);
    z_stream zlib = { .next_in = text, .avail_in = SIZE, .next_out = packed, .avail_out = sizeof packed };
    gz_header header = { .name = (Bytef *)"rows.csv", .comment = (Bytef *)"exported", .hcrc = 1 };
    assert_int_equal(deflateInit2(&zlib, level, Z_DEFLATED, window_bits[wrapper], 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    if (wrapper == SM_DEFLATE_GZIP)
        deflateSetHeader(&zlib, &header);
    assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    deflateEnd(&zlib);
    return zlib.total_out;
}

static void a_stream_may_be_cut_anywhere(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_inflater *inflater = sm_inflater_new(&budget);
    for (uint64_t round = 0, seed = 0; round < 36; round++) {
        sm_deflate_wrapper wrapper = (sm_deflate_wrapper)(round % WRAPPERS);
        size_t size = pack(wrapper, round % 4 ? 6 : 0), taken = 0, given = 0, most = (size_t)1 << round / 3;
        sm_inflater_begin(inflater, wrapper);
        for (sm_inflate_result result = SM_INFLATE_GOES_ON; result != SM_INFLATE_ENDED;) {
            sm_span from = { packed + taken,
                             1 + (size_t)random_below(&seed, most) }; /* It may pass the end. */
            size_t made;
            result =
                sm_inflate(inflater, &from, back + given, 1 + (size_t)random_below(&seed, 3 * most), &made);
            assert_in_range(result, SM_INFLATE_GOES_ON, SM_INFLATE_ENDED);
            taken = (size_t)(from.data - packed);
            given += made;
        }
        assert_int_equal(given, SIZE);
        assert_memory_equal(back, text, SIZE);
        assert_true(taken == size || wrapper != SM_DEFLATE_GZIP);
    }
    sm_inflater_free(inflater);
    assert_int_equal(budget.used, 0);
}

static void whole_streams_follow_each_other_and_are_checked(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_inflater *inflater = sm_inflater_new(&budget);
    for (sm_deflate_wrapper wrapper = SM_DEFLATE_GZIP; wrapper <= SM_DEFLATE_ZLIB; wrapper++) {
        size_t size = pack(wrapper, 6);
        memcpy(packed + size, packed, size);
        size_t copies = wrapper == SM_DEFLATE_GZIP ? 2 : 1;
        assert_int_equal(sm_inflate_whole(inflater, (sm_span){ packed, copies * size }, back, copies * SIZE),
                         SM_OK);
        assert_memory_equal(back + (copies - 1) * SIZE, text, SIZE);
        assert_int_equal(sm_inflate_whole(inflater, (sm_span){ packed, size }, back, SIZE - 1),
                         SM_ERROR_DATA);
        assert_int_equal(sm_inflate_whole(inflater, (sm_span){ packed, size }, back, SIZE + 1),
                         SM_ERROR_DATA);
        for (size_t from_end = 1; from_end < 12; from_end++) {
            assert_int_equal(sm_inflate_whole(inflater, (sm_span){ packed, size - from_end }, back, SIZE),
                             SM_ERROR_DATA);
            packed[size - from_end] ^= 1;
            assert_int_equal(sm_inflate_whole(inflater, (sm_span){ packed, size }, back, SIZE),
                             SM_ERROR_DATA);
            packed[size - from_end] ^= 1;
        }
    }
    sm_inflater_free(inflater);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_stream_may_be_cut_anywhere),
                                        cmocka_unit_test(whole_streams_follow_each_other_and_are_checked) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
