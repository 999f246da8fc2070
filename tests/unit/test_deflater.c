/* Whichever library deflates, zlib gets the same bytes back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/codecs.h"
#include "base/deflater.h"
#include "random.h"

#define SIZE (2 * SM_MIB + 77)

static uint8_t plain[SIZE], back[SIZE + 1];

static void assert_inflates_to(const sm_buffer *packed, int window_bits, size_t size)
{
    z_stream zlib = {
        .next_in = packed->data, .avail_in = (uInt)packed->size, .next_out = back, .avail_out = sizeof back
    };
    assert_int_equal(inflateInit2(&zlib, window_bits), Z_OK);
    assert_int_equal(inflate(&zlib, Z_FINISH), Z_STREAM_END);
    assert_int_equal(zlib.avail_in, 0);
    assert_int_equal(zlib.total_out, size);
    assert_true(memcmp(back, plain, size) == 0);
    inflateEnd(&zlib);
}

static void chunks_and_members_of_any_size_round_trip(void **state)
{
    (void)state;
    static const size_t sizes[] = { 0, 1, 9, 70000, SIZE };
    static const unsigned alphabets[] = { 1, 20, 256 };
    sm_budget budget = { 0 };
    sm_error error;
    sm_buffer packed = sm_buffer_on(&budget), again = packed;
    sm_deflater *used = sm_deflater_new(&budget);
    for (uint64_t round = 0, seed = 0; round < SM_COUNT(sizes) * SM_COUNT(alphabets); round++) {
        size_t size = sizes[round % SM_COUNT(sizes)], cut = size / 3;
        for (size_t i = 0; i < size; i++)
            plain[i] = (uint8_t)random_below(&seed, alphabets[round % SM_COUNT(alphabets)]);
        packed.size = 0;
        assert_int_equal(sm_deflate_chunk(used, (sm_span){ plain, cut }, false, &packed, &error), SM_OK);
        assert_int_equal(sm_deflate_chunk(used, (sm_span){ plain + cut, size - cut }, true, &packed, &error),
                         SM_OK);
        assert_inflates_to(&packed, -MAX_WBITS, size);

        /* Which thread takes a chunk must not show in the output. */
        sm_deflater *fresh = sm_deflater_new(&budget);
        packed.size = again.size = 0;
        assert_int_equal(sm_deflate_gzip(used, (sm_span){ plain, size }, &packed, &error), SM_OK);
        assert_int_equal(sm_deflate_gzip(fresh, (sm_span){ plain, size }, &again, &error), SM_OK);
        assert_inflates_to(&packed, 16 + MAX_WBITS, size);
        assert_true(sm_span_equal(sm_buffer_span(&packed), sm_buffer_span(&again)));
        sm_deflater_free(fresh);
    }
    sm_deflater_free(used);
    sm_buffer_free(&packed);
    sm_buffer_free(&again);
    assert_int_equal(budget.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(chunks_and_members_of_any_size_round_trip) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
