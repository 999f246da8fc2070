#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"

#include <cmocka.h>

#ifndef ROUNDS
#define ROUNDS 30000
#endif

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state ^ *state >> 29) * 0xBF58476D1CE4E5B9u;
}

static void check_parse(const char *text)
{
    char *end;
    double expected = strtod(text, &end), value = 0;
    size_t size = sm_parse_double(sm_span_of(text), '.', &value);
    if (size != (isinf(expected) ? 0 : (size_t)(end - text)) ||
        (size && sm_load_u64(&value) != sm_load_u64(&expected)))
        fail_msg("%s gave %a from %zu bytes", text, value, size);

    char listed[1100];
    snprintf(listed, sizeof listed, "%s 1, 2 3, 4 5, 6 7, 8 9", text);
    assert_int_equal(sm_parse_coordinate(sm_span_of(listed), &value), size);
    if (size)
        assert_memory_equal(&value, &expected, sizeof value);
}

static const char *printed(double value, char *text)
{
    text[sm_print_double(value, (uint8_t *)text)] = 0;
    return text;
}

static int significant_digits(const char *text)
{
    int count = 0, kept = 0;
    for (; *text && *text != 'e'; text++) {
        count += (*text > '0' && *text <= '9') || (count && *text == '0');
        kept = *text > '0' && *text <= '9' ? count : kept;
    }
    return kept;
}

static void check_print(double value)
{
    char text[SM_NUMBER_MAX + 1], shorter[64];
    double back = strtod(printed(value, text), NULL);
    assert_memory_equal(&back, &value, sizeof value);
    check_parse(text);
    int digits = significant_digits(text);
    if (digits > 1) {
        snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
        assert_true(strtod(shorter, NULL) != value);
    }
}

static void parses_hard_cases(void **state)
{
    (void)state;
    const char *list = "0,-0,+.5,5.,.,-,,e5,1e,1e+,1E-2x,9007199254740993,9007199254740992.5,1e23,8.41e21,"
                       "9007199254740993.00000000000000000000001,2.2250738585072011e-308,4.9e-324,2e-324,"
                       "2.4703282292062328e-324,1.7976931348623157e308,1.7976931348623159e308,1e-999,0e999,"
                       "1e99999999999999999999,0.000000000000000000000000000001,18446744073709551616,"
                       "-0.0,-.5,1234567.12345678,12345678.5,1.123456789,1.5E3,0.500000000000000000000000,1."
                       "12345678 9,1.1234567\xC3\xA9";
    for (sm_span item; sm_list_next(&list, &item);) {
        char text[64] = { 0 };
        memcpy(text, item.data, item.size);
        check_parse(text);
    }
    char tie[1000];
    snprintf(tie, sizeof tie, "9007199254740993.%0900d", 1);
    check_parse(tie);
    double value;
    assert_int_equal(sm_parse_double(sm_span_of("-1,25.5"), ',', &value), 5);
    assert_true(value == -1.25);
}

static void parses_as_strtod_does(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        char text[64];
        size_t count = 1 + (size_t)(next_random(&seed) >> 32) % 26;
        for (size_t i = 0; i < count; i++)
            text[i] = (char)('0' + (next_random(&seed) >> 32) % 10);
        text[(next_random(&seed) >> 32) % count] = '.';
        text[count] = 0;
        check_parse(text);
        snprintf(text + count, 16, "e%d", (int)((next_random(&seed) >> 32) % 700) - 350);
        check_parse(text);
        snprintf(text, sizeof text, "%llu", (unsigned long long)(next_random(&seed) >> round % 11 | 1));
        check_parse(text);
    }
}

static void prints_the_shortest_exact_digits(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int exponent = -1074; exponent < 1024; exponent++)
        check_print(ldexp(1, exponent));
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t bits = next_random(&seed);
        if (isfinite(sm_load_f64(&bits)))
            check_print(sm_load_f64(&bits));
        check_print((double)(int32_t)(bits >> 32) / pow(10, round % 18));
        char text[SM_NUMBER_MAX + 1];
        float single = sm_load_f32((uint8_t *)&bits + 4);
        text[sm_print_float(single, (uint8_t *)text)] = 0;
        assert_true(isnan(single) || (strtof(text, NULL) == single && significant_digits(text) <= 9));
    }
}

static void spells_numbers(void **state)
{
    (void)state;
    char text[SM_NUMBER_MAX + 1];
    assert_string_equal(printed(-0.0, text), "-0");
    assert_string_equal(printed(1500, text), "1500");
    assert_string_equal(printed(-12.5, text), "-12.5");
    assert_string_equal(printed(0.000001, text), "0.000001");
    assert_string_equal(printed(-1.2345678901234567e-6, text), "-0.0000012345678901234567");
    assert_string_equal(printed(1.5e-7, text), "1.5e-7");
    assert_string_equal(printed(1e15, text), "1000000000000000");
    assert_string_equal(printed(1e16, text), "1e16");
    assert_string_equal(printed(NAN, text), "NaN");
    assert_string_equal(printed(-INFINITY, text), "-Infinity");
    text[sm_print_float(0.1F, (uint8_t *)text)] = 0;
    assert_string_equal(text, "0.1");
}

static void handles_the_ends_of_int64(void **state)
{
    (void)state;
    const int64_t values[] = { 0, -1, 9, 10, 100, INT64_MAX, INT64_MIN };
    int64_t back;
    for (size_t i = 0; i < SM_COUNT(values); i++) {
        uint8_t text[SM_NUMBER_MAX];
        size_t size = sm_print_int64(values[i], text);
        assert_int_equal(sm_parse_int64((sm_span){ text, size }, &back), size);
        assert_true(back == values[i]);
    }
    assert_int_equal(sm_parse_int64(sm_span_of("9223372036854775808"), &back), 0);
    assert_int_equal(sm_parse_int64(sm_span_of("18446744073709551617"), &back), 0);
    assert_int_equal(sm_parse_int64(sm_span_of("-"), &back), 0);
    assert_int_equal(sm_parse_int64(sm_span_of("+0000000000000000000007.5"), &back), 23);
    assert_true(back == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(parses_hard_cases),
                                        cmocka_unit_test(parses_as_strtod_does),
                                        cmocka_unit_test(prints_the_shortest_exact_digits),
                                        cmocka_unit_test(spells_numbers),
                                        cmocka_unit_test(handles_the_ends_of_int64) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
