#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "parquet/write/encodings.h"
#include "parquet/write/statistics.h"
#include "parquet/write/thrift.h"
#include "random.h"

static sm_budget budget;

static void assert_bytes(sm_buffer *out, const char *expected, size_t size)
{
    assert_int_equal(out->size, size);
    assert_memory_equal(out->data, expected, size);
    sm_buffer_free(out);
}
#define ASSERT_BYTES(out, text) assert_bytes(out, text, sizeof(text) - 1)

static void encodings_match_the_specification(void **state)
{
    (void)state;
    sm_buffer out = sm_buffer_on(&budget);
    sm_encode_hybrid_u8(&out, (uint8_t[]){ 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 3);
    ASSERT_BYTES(&out, "\x03\x88\xc6\xfa");
    sm_encode_delta(&out, (uint8_t *)(int32_t[]){ 7, 5, 3, 1, 2, 3, 4, 5 }, 8, 4);
    ASSERT_BYTES(&out, "\x80\x01\x04\x08\x0e\x03\x02\0\0\0\xc0\x3f\0\0\0\0\0\0");
    sm_encode_split(&out, (const uint8_t *)"abcdABCD0123", 3, 4);
    ASSERT_BYTES(&out, "aA0bB1cC2dD3");
    sm_encode_booleans(&out, (uint8_t[]){ 1, 0, 1, 1, 0, 0, 0, 0, 1 }, 9);
    ASSERT_BYTES(&out, "\x0d\x01");

    sm_struct element = { &out, 0 };
    sm_thrift_i32(&element, 1, 6);
    sm_thrift_binary(&element, 4, sm_span_of("g"));
    sm_struct logical = sm_thrift_struct(&element, 10);
    sm_thrift_empty_struct(&logical, 17);
    sm_thrift_end(&logical);
    sm_thrift_end(&element);
    ASSERT_BYTES(&out, "\x15\x0c\x38\x01g\x6c\x0c\x22\0\0\0");
}

static uint64_t take_varint(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        value |= (uint64_t)(**at & 0x7F) << shift;
        if (*(*at)++ < 0x80)
            return value;
    }
}

static uint64_t take_zigzag(const uint8_t **at)
{
    uint64_t value = take_varint(at);
    return value >> 1 ^ (0 - (value & 1));
}

static uint64_t bits_at(const uint8_t *bytes, size_t index, unsigned bits)
{
    uint64_t value = 0;
    for (size_t bit = 0, from = index * bits; bit < bits; bit++, from++)
        value |= (uint64_t)(bytes[from / 8] >> from % 8 & 1) << bit;
    return value;
}

static void runs_and_packed_bits_read_back(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 400; round++) {
        uint16_t values[700];
        unsigned bits = 1 + round % 16;
        size_t count = 1 + random_below(&seed, SM_COUNT(values)), run = 1 + random_below(&seed, 100),
               done = 0;
        for (size_t i = 0; i < count; i++)
            values[i] =
                i && random_below(&seed, run) ? values[i - 1] : (uint16_t)random_below(&seed, 1u << bits);
        sm_buffer out = sm_buffer_on(&budget);
        sm_encode_hybrid_u16(&out, (uint8_t *)values, count, bits);
        const uint8_t *at = out.data;
        while (done < count) {
            uint64_t header = take_varint(&at);
            size_t length = (size_t)(header & 1 ? header / 2 * 8 : header / 2);
            for (size_t i = 0; i < length && done < count; i++)
                assert_int_equal(bits_at(at, header & 1 ? i : 0, bits), values[done++]);
            at += header & 1 ? length / 8 * bits : (bits + 7) / 8;
        }
        assert_ptr_equal(at, out.data + out.size);
        sm_buffer_free(&out);
    }
}

static void deltas_read_back_at_every_width(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < 256; round++) {
        uint64_t values[400];
        size_t count = 1 + random_below(&seed, SM_COUNT(values)), width = round < 128 ? 8 : 4;
        uint64_t mask = UINT64_MAX >> (64 - 8 * width);
        uint8_t packed[sizeof values + 8];
        for (size_t i = 0; i < count; i++)
            sm_store_u64(packed + i * width, values[i] = random_bits(&seed) >> round % 64 & mask);
        sm_buffer out = sm_buffer_on(&budget);
        sm_encode_delta(&out, packed, count, width);
        const uint8_t *at = out.data + 3;
        assert_int_equal(take_varint(&at), count);
        uint64_t value = take_zigzag(&at);
        assert_int_equal(value & mask, values[0]);
        for (size_t done = 1; done < count;) {
            uint64_t least = take_zigzag(&at);
            const uint8_t *widths = at;
            at += 4;
            for (size_t miniblock = 0; miniblock < 4 && done < count; at += 4 * widths[miniblock++]) {
                assert_true(widths[miniblock] <= 8 * width);
                for (size_t i = 0; i < 32 && done < count; i++)
                    assert_int_equal((value += least + bits_at(at, i, widths[miniblock])) & mask,
                                     values[done++]);
            }
        }
        assert_ptr_equal(at, out.data + out.size);
        sm_buffer_free(&out);
    }
}

static sm_range range_of_repeated(const char *unit, size_t times)
{
    sm_leaf leaf = { .type = SM_PQ_BYTE_ARRAY, .has_bounds = true };
    uint8_t text[256] = { 'a' };
    uint32_t size = 1;
    for (; times; times--, size += (uint32_t)strlen(unit))
        memcpy(text + size, unit, strlen(unit));
    return sm_range_of(&leaf, text, (uint8_t *)&size, NULL, 1);
}

static void long_text_is_bounded_by_whole_characters(void **state)
{
    (void)state;
    sm_range range = range_of_repeated("\xC3\xA9", 40);
    assert_true(sm_range_is_usable(&range) && !range.least.is_exact && !range.greatest.is_exact);
    assert_int_equal(range.least.size, 45);
    assert_memory_equal(range.least.bytes + 43, "\xC3\xA9", 2);
    assert_memory_equal(range.greatest.bytes + 43, "\xC3\xAA", 2);

    range = range_of_repeated("\xC3\xBF", 40); /* Whose last byte cannot be raised. */
    assert_int_equal(range.greatest.size, 1);
    assert_int_equal(range.greatest.bytes[0], 'b');
}

static void real_bounds_mind_zero_and_nan(void **state)
{
    (void)state;
    sm_leaf leaf = { .role = SM_LEAF_FIELD, .type = SM_PQ_DOUBLE, .width = 8, .has_bounds = true };
    sm_range range = sm_range_of(&leaf, (uint8_t *)(double[]){ 0, 0, -0.0, 0, 0 }, NULL, NULL, 5);
    assert_true(sm_range_is_usable(&range));
    assert_true(signbit(sm_load_f64(range.least.bytes)) && !signbit(sm_load_f64(range.greatest.bytes)));
    range = sm_range_of(&leaf, (uint8_t *)(double[]){ 1, NAN, 2, 3, 4 }, NULL, NULL, 5);
    assert_false(sm_range_is_usable(&range));
    range =
        sm_range_of(&leaf, (uint8_t *)(double[]){ 1, NAN, 2, 3, 4 }, NULL, (uint8_t[]){ 0, 0, 1, 1, 0 }, 5);
    assert_true(sm_range_is_usable(&range));
    assert_true(sm_load_f64(range.least.bytes) == 2 && sm_load_f64(range.greatest.bytes) == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_match_the_specification),
        cmocka_unit_test(runs_and_packed_bits_read_back),
        cmocka_unit_test(deltas_read_back_at_every_width),
        cmocka_unit_test(long_text_is_bounded_by_whole_characters),
        cmocka_unit_test(real_bounds_mind_zero_and_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
