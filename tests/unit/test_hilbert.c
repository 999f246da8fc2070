#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "model/hilbert.h"

#include <cmocka.h>

static sm_box point(double x, double y)
{
    return (sm_box){ x, y, x, y };
}

static void observe(sm_hilbert_sample *sample, double x, double y)
{
    sm_box box = point(x, y);
    sm_hilbert_observe(sample, &box, 1);
}

/* 10,000 points that fill the square from (500, 4000) to (600, 4100), row by row. */
static void observe_square(sm_hilbert_sample *sample)
{
    for (int row = 0; row < 100; row++)
        for (int column = 0; column < 100; column++)
            observe(sample, 500 + column + row / 100.0, 4000 + row + column / 100.0);
}

static void consecutive_cells_touch(void **state)
{
    (void)state;
    enum { SIDE = 64 };
    sm_hilbert curve;
    sm_hilbert_fit(&curve, &(sm_hilbert_sample){ 0 });
    for (unsigned shift = 0; shift <= 26; shift += 13) {
        int x_at[SIDE * SIDE] = { 0 }, y_at[SIDE * SIDE] = { 0 };
        for (uint32_t x = 0; x < SIDE; x++)
            for (uint32_t y = 0; y < SIDE; y++) {
                uint64_t place = sm_hilbert_index(&curve, x << shift, y << shift) >> 2 * shift;
                assert_true(place < (uint64_t)SIDE * SIDE);
                x_at[place] = (int)x;
                y_at[place] = (int)y;
            }
        for (int i = 1; i < SIDE * SIDE; i++)
            assert_int_equal(abs(x_at[i] - x_at[i - 1]) + abs(y_at[i] - y_at[i - 1]), 1);
    }
}

static void assert_fits_square(const sm_hilbert_sample *sample)
{
    sm_hilbert curve;
    sm_hilbert_fit(&curve, sample);
    assert_true(fabs(curve.origin[0] - 500) < 3 && fabs(curve.origin[1] - 4000) < 3);
    assert_true(fabs(1 / curve.scale[0] - 100) < 5 && fabs(1 / curve.scale[1] - 100) < 5);
}

static void the_curve_fits_ordered_rows(void **state)
{
    (void)state;
    sm_hilbert_sample sample = { 0 };
    observe_square(&sample);
    assert_fits_square(&sample);
}

static void strays_do_not_stretch_the_curve(void **state)
{
    (void)state;
    sm_hilbert_sample sample = { 0 };
    observe(&sample, 1e300, -1e300);
    for (int i = 0; i < 5000; i++)
        observe(&sample, 0, 0);
    observe(&sample, INFINITY, NAN);
    observe_square(&sample);
    assert_fits_square(&sample);
}

static void make_key(const sm_hilbert *curve, sm_box box, bool is_null, uint8_t *key)
{
    sm_hilbert_begin_key(&box, is_null, key);
    sm_hilbert_complete_key(curve, key);
}

static void far_points_stay_apart_and_precede_empties_and_nulls(void **state)
{
    (void)state;
    sm_hilbert_sample sample = { 0 };
    observe_square(&sample);
    sm_hilbert curve;
    sm_hilbert_fit(&curve, &sample);
    uint8_t near[SM_HILBERT_KEY_SIZE], far[SM_HILBERT_KEY_SIZE], empty[SM_HILBERT_KEY_SIZE];
    uint8_t null[SM_HILBERT_KEY_SIZE];
    make_key(&curve, point(0, 0), false, near);
    make_key(&curve, point(1, 1), false, far);
    assert_memory_not_equal(near, far, sizeof far);
    make_key(&curve, point(1.7e308, -1.7e308), false, far); /* The curve's very last cell. */
    make_key(&curve, SM_EMPTY_BOX, false, empty);
    make_key(&curve, SM_EMPTY_BOX, true, null);
    assert_true(memcmp(far, empty, sizeof far) < 0);
    assert_true(memcmp(empty, null, sizeof null) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(consecutive_cells_touch),
        cmocka_unit_test(the_curve_fits_ordered_rows),
        cmocka_unit_test(strays_do_not_stretch_the_curve),
        cmocka_unit_test(far_points_stay_apart_and_precede_empties_and_nulls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
