#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <float.h>
#include <zlib.h>

#include "base/crc32.h"
#include "base/date.h"
#include "base/utf8.h"
#include "model/job.h"
#include "model/wkb.h"
#include "random.h"

static void crc_agrees_with_zlib(void **state)
{
    (void)state;
    uint8_t bytes[700];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_bits(&seed);
    for (unsigned size = 0; size < 600; size++) {
        uint32_t start = (uint32_t)random_bits(&seed);
        assert_int_equal(sm_crc32(start, (sm_span){ bytes + size % 17, size }),
                         crc32(start, bytes + size % 17, size));
    }
}

static void vector_bounds_agree_with_portable_ones(void **state)
{
    (void)state;
    static const double odd[] = { 0.0, -0.0, NAN, INFINITY, -INFINITY, DBL_MIN };
    for (uint64_t seed = 0; seed < 2000;) {
        uint8_t points[1 + 32 * 9];
        uint64_t draw = seed++;
        for (size_t at = 1; at < sizeof points; at += 8)
            sm_store_f64(points + at, random_below(&draw, 2) ? odd[random_below(&draw, seed % 2 ? 3 : 6)]
                                                             : random_fraction(&draw));
        sm_box fast = SM_EMPTY_BOX, plain = SM_EMPTY_BOX;
        sm_box_add_points(&fast, points + 1, (size_t)seed % 10, 16 + (size_t)seed % 3 * 8);
        sm_box_add_points_portable(&plain, points + 1, (size_t)seed % 10, 16 + (size_t)seed % 3 * 8);
        assert_memory_equal(&fast, &plain, sizeof fast);
        if (seed % 3 == 0) {
            uint8_t copy[16 * 9];
            sm_box_copy_points(&fast, copy, points + 1, (size_t)seed % 10);
            assert_memory_equal(&fast, &plain, sizeof fast);
            assert_memory_equal(copy, points + 1, (size_t)seed % 10 * 16);
        }
    }
}

static void floats_round_outward_by_the_least_step(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 0; round < 20000; round++) {
        double value = ldexp(random_fraction(&seed) - 0.5, (int)random_below(&seed, 340) - 170);
        float above = sm_float_above(value), below = sm_float_below(value);
        assert_true(below <= value && value <= above);
        assert_true(nextafterf(above, -INFINITY) < value && nextafterf(below, INFINITY) > value);
    }
    assert_true(sm_float_above(0.5) == 0.5F && sm_float_below(0.5) == 0.5F);
}

static void vector_rounding_agrees_with_portable_rounding(void **state)
{
    (void)state;
    static const double odd[] = { 0.0, -0.0, 0.5, INFINITY, -INFINITY, DBL_MIN, DBL_MAX, -DBL_MAX, FLT_MAX };
    for (uint64_t round = 0, seed = 0; round < 5000; round++) {
        double sides[4];
        for (size_t i = 0; i < SM_COUNT(sides); i++)
            sides[i] = random_below(&seed, 4)
                           ? ldexp(random_fraction(&seed) - 0.5, (int)random_below(&seed, 340) - 170)
                           : odd[random_below(&seed, SM_COUNT(odd))];
        sm_box boxes[] = { { sides[0], sides[1], sides[2], sides[3] }, SM_EMPTY_BOX };
        float fast[12] = { 0 }, plain[12] = { 0 };
        sm_box_round_out(boxes, 2, fast, 3);
        sm_box_round_out_portable(boxes, 2, plain, 3);
        assert_memory_equal(fast, plain, sizeof fast);
        assert_true(isnan(fast[1]) && isnan(fast[10]));
    }
}

static void every_day_has_the_next_number(void **state)
{
    (void)state;
    int32_t expected = -719162, days;
    for (int year = 1; year <= 9999; year++)
        for (int month = 1; month <= 12; month++)
            for (int day = 1; sm_days_from_date(year, month, day, &days); day++) {
                int back[3];
                sm_date_from_days(days, &back[0], &back[1], &back[2]);
                if (days != expected++ || back[0] != year || back[1] != month || back[2] != day)
                    fail_msg("%d-%d-%d", year, month, day);
            }
    assert_int_equal(expected, 2932897);
    assert_false(sm_days_from_date(2023, 13, 1, &days));
}

static void utf8_is_strict(void **state)
{
    (void)state;
    assert_int_equal(sm_utf8_prefix(sm_span_of("plain text, \xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80")), 21);
    static const char *const bad[] = { "\xC0\xAF",         "\xE0\x80\xAF", "\xED\xA0\x80",
                                       "\xF4\x90\x80\x80", "\xE2\x82",     "\x80" };
    for (size_t i = 0; i < SM_COUNT(bad); i++)
        assert_int_equal(sm_utf8_prefix(sm_span_of(bad[i])), 0);
}

static void messages_cannot_drive_a_terminal(void **state)
{
    (void)state;
    sm_error error;
    char text[200];
    sm_error_set(&error, SM_ERROR_DATA, "a\x1b[2J.shp", "bad \xC2\x9B\xFF \xC3\xA9");
    sm_error_locate(&error, "other", 812);
    assert_string_equal(sm_error_message(&error, text, sizeof text),
                        "a\\x1B[2J.shp: record 812: bad \\xC2\\x9B\\xFF \xC3\xA9");
}

static void the_budget_refuses_what_would_pass_it(void **state)
{
    (void)state;
    sm_budget budget = { .limit = SM_MIB };
    void *first = sm_alloc(&budget, 600 * SM_KIB);
    assert_non_null(first);
    assert_null(sm_alloc(&budget, 600 * SM_KIB));
    assert_null(sm_alloc_array(&budget, SIZE_MAX / 2, 4));
    sm_free(&budget, first);
    assert_int_equal(budget.used, 0);
}

static void options_may_be_older_or_newer(void **state)
{
    (void)state;
    struct {
        sm_options known;
        uint64_t newer;
    } given = { .known = { .struct_size = sizeof given, .memory = 9, .threads = 3 } };
    sm_options taken;
    sm_error error;
    assert_int_equal(sm_options_take(&taken, &given.known, &error), SM_OK);
    assert_int_equal(taken.threads, 3);
    given.newer = 1;
    assert_int_equal(sm_options_take(&taken, &given.known, &error), SM_ERROR_USAGE);
    given.known.struct_size = offsetof(sm_options, threads);
    assert_int_equal(sm_options_take(&taken, &given.known, &error), SM_OK);
    assert_true(taken.memory == 9 && taken.threads == 0);
}

static void foreign_wkb_is_checked_and_normalised(void **state)
{
    (void)state;
    /* Big-endian, with PostGIS's flags for Z and an SRID: POINT Z (1 2 -2). */
    static const uint8_t extended[] =
        "\0\xA0\0\0\1\0\0\x10\xE6\x3F\xF0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0\xC0\0\0\0\0\0\0";
    sm_budget budget = { 0 };
    sm_buffer wkb = sm_buffer_on(&budget);
    sm_error error;
    for (size_t size = 0; size < sizeof extended; size++)
        assert_int_equal(sm_wkb_import((sm_span){ extended, size }, &wkb, NULL, &error), SM_ERROR_DATA);
    assert_int_equal(sm_wkb_import((sm_span){ extended, sizeof extended }, &wkb, NULL, &error), SM_OK);
    assert_int_equal(wkb.size, 29);
    assert_memory_equal(wkb.data, "\1\xE9\3\0\0", 5);
    assert_memory_equal(wkb.data + 5, ((double[]){ 1, 2, -2 }), 24);

    sm_buffer nested = sm_buffer_on(&budget);
    for (int depth = 0; depth <= SM_WKB_MAX_DEPTH; depth++)
        sm_buffer_append(&nested, "\1\7\0\0\0\1\0\0\0", 9);
    assert_int_equal(sm_wkb_import(sm_buffer_span(&nested), &wkb, NULL, &error), SM_ERROR_DATA);
    assert_non_null(strstr(error.cause, "nests"));
    assert_int_equal(wkb.size, 29);
    sm_buffer_free(&nested);
    sm_buffer_free(&wkb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crc_agrees_with_zlib),
        cmocka_unit_test(vector_bounds_agree_with_portable_ones),
        cmocka_unit_test(floats_round_outward_by_the_least_step),
        cmocka_unit_test(vector_rounding_agrees_with_portable_rounding),
        cmocka_unit_test(every_day_has_the_next_number),
        cmocka_unit_test(utf8_is_strict),
        cmocka_unit_test(messages_cannot_drive_a_terminal),
        cmocka_unit_test(the_budget_refuses_what_would_pass_it),
        cmocka_unit_test(options_may_be_older_or_newer),
        cmocka_unit_test(foreign_wkb_is_checked_and_normalised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
