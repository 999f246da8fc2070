/* Every processor must give these same bits. tests/interop/test_projections.py shows that they are right. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "model/crs/table.h"
#include "random.h"
#include "run/transform/areas.h"
#include "run/transform/builtin/lanes.h"
#include "run/transform/builtin/projection.h"
#include "run/transform/builtin/shift.h"

#include <cmocka.h>

#define COUNT 1001 /* It fills no whole number of vectors. */

typedef struct {
    double x[COUNT], y[COUNT];
} points;

static sm_vertices range_of(points *all_points, size_t first, size_t count)
{
    return (sm_vertices){ .x = all_points->x + first, .y = all_points->y + first, .count = count };
}

/* Half lie near the place, and half anywhere, even off the globe. */
static points scatter(double longitude, double latitude)
{
    points made;
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        made.x[i] = longitude + (random_fraction(&seed) - 0.5) * (i % 2 ? 400 : 4);
        made.y[i] = latitude + (random_fraction(&seed) - 0.5) * (i % 2 ? 200 : 4);
    }
    return made;
}

/* The bits of a failure are not promised. */
static void add_to_hash(uint64_t *hash, const points *found)
{
    for (size_t i = 0; i < 2 * COUNT; i++) {
        *hash ^= isfinite(found->x[i / 2]) ? sm_load_u64(i % 2 ? &found->y[i / 2] : &found->x[i / 2]) : 0;
        *hash = random_bits(hash);
    }
}

static sm_projection projection_of(const char *code)
{
    sm_budget budget = { 0 };
    sm_buffer json = sm_buffer_on(&budget);
    sm_crs_definition definition;
    sm_projection projection;
    sm_crs_table_projjson(sm_span_of(code), &json);
    assert_true(sm_crs_read_projjson(sm_buffer_span(&json), &definition));
    assert_true(sm_projection_prepare(&definition.horizontal, &projection));
    sm_buffer_free(&json);
    return projection;
}

static const struct {
    const char *code;
    double longitude, latitude;
    uint64_t hash;
} pinned[] = {
    { "EPSG:25832", 9, 51, 0x697E61972998EC8C },  { "EPSG:2046", 15, -25, 0x90618227C427ABDE },
    { "EPSG:3857", 139, 35, 0x34781404F2344625 }, { "EPSG:3994", 179, -41, 0x2C9C156CA0C0A9DD },
    { "EPSG:2263", -73, 41, 0x28AEFB772A52AA22 }, { "EPSG:27572", 2, 47, 0xC9D9F962EEDF8B53 },
    { "EPSG:3031", 10, -87, 0x2A1FE451032C1454 }, { "EPSG:3577", 132, -27, 0x66273CFED611B850 },
    { "EPSG:3035", 10, 52, 0x7175D8B66B942B58 },  { "EPSG:28992", 5, 52, 0x787F7B09867864AF },
    { "EPSG:3078", -86, 45, 0xB1570B5188FBAB22 }, { "EPSG:2056", 8, 47, 0x5B33F47D7A7D0A71 },
    { "EPSG:4807", 2, 47, 0xB5DC0B00C7ED42DA },
};

static void projections_give_the_pinned_bits(void **state)
{
    (void)state;
    const sm_kernels *const kernels[] = { &sm_kernels_portable, sm_fastest_kernels() };
    for (size_t i = 0; i < SM_COUNT(pinned) * SM_COUNT(kernels); i++) {
        const size_t row = i / SM_COUNT(kernels);
        sm_projection projection = projection_of(pinned[row].code);
        points start = scatter(pinned[row].longitude, pinned[row].latitude), moved = start;
        uint64_t hash = 0;
        kernels[i % SM_COUNT(kernels)]->project(&projection, range_of(&moved, 0, COUNT));
        add_to_hash(&hash, &moved);
        kernels[i % SM_COUNT(kernels)]->unproject(&projection, range_of(&moved, 0, COUNT));
        add_to_hash(&hash, &moved);
        for (size_t j = 0; j < COUNT; j += 2)
            assert_true(fabs(remainder(moved.x[j] - start.x[j], 360)) + fabs(moved.y[j] - start.y[j]) <
                        1e-12);
        assert_int_equal(hash, pinned[row].hash);
    }
}

static void a_shift_gives_the_pinned_bits(void **state)
{
    (void)state;
    sm_shift_leg leg = { .json = sm_span_of("{\"name\":\"Test\",\"steps\":[{\"offset\":[0.001,-0.002]},"
                                            "{\"from\":[6378388,297],\"to\":[6378137,298.257223563],"
                                            "\"helmert\":[446,-125,542,0.15,0.25,0.84,-20]}]}") };
    const sm_kernels *const kernels[] = { &sm_kernels_portable, sm_fastest_kernels() };
    for (size_t i = 0; i < SM_COUNT(kernels); i++) {
        points moved = scatter(-2, 54);
        uint64_t hash = 0;
        for (int is_backward = 0; is_backward < 2; is_backward++) {
            leg.is_backward = is_backward;
            sm_shift shift = sm_shift_join(&leg, 1);
            for (size_t step = 0; step < shift.step_count; step++)
                kernels[i]->shift(&shift.steps[step], range_of(&moved, 0, COUNT));
            add_to_hash(&hash, &moved);
        }
        assert_int_equal(hash, 0x9B050FD9684846D3);
    }
}

static void a_vertex_lands_on_the_same_bits_wherever_it_stands(void **state)
{
    (void)state;
    sm_projection projection = projection_of("EPSG:25832");
    points together = scatter(9, 51), alone = together;
    uint64_t hashes[2] = { 0 };
    sm_fastest_kernels()->project(&projection, range_of(&together, 0, COUNT));
    for (size_t i = 0; i < COUNT; i++)
        sm_fastest_kernels()->project(&projection, range_of(&alone, i, 1));
    add_to_hash(&hashes[0], &together);
    add_to_hash(&hashes[1], &alone);
    assert_int_equal(hashes[0], hashes[1]);
}

static void elementary_functions_agree_with_the_c_library(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        double degrees = (random_fraction(&seed) - 0.5) * 360, x = (random_fraction(&seed) - 0.5) * 80;
        angle found = angle_of(all(degrees));
        assert_true(fabs(found.sin[0] - sin(degrees * RADIANS_PER_DEGREE)) < 1e-15);
        assert_true(fabs(found.cos[0] - cos(degrees * RADIANS_PER_DEGREE)) < 1e-15);
        assert_true(fabs(degrees_of(found.sin, found.cos)[0] - degrees) < 1e-13);
        assert_true(fabs(exponentials_of(all(x)).rising[0] / exp(x) - 1) < 1e-15);
        assert_true(fabs(exponentials_of(all(x)).falling[0] / exp(-x) - 1) < 1e-15);
        assert_true(fabs(logarithm(all(exp(x)))[0] - x) < 1e-15 * (1 + fabs(x)));
    }
    assert_true(isnan(angle_of(all(NAN)).cos[0]) && isnan(degrees_of(all(1), all(NAN))[0]));
    assert_true(isnan(logarithm(all(NAN))[0]) && isnan(exponentials_of(all(NAN)).rising[0]));
}

static void areas_meet_across_the_antimeridian(void **state)
{
    (void)state;
    sm_box pacific = { 170, -10, -170, 10 }, east = { -175, 0, -100, 20 };
    sm_box shared = sm_area_intersection(pacific, east), expected = { -175, 0, -170, 10 };
    assert_memory_equal(&shared, &expected, sizeof shared);
    assert_true(sm_area_holds(pacific, shared) && sm_area_holds(SM_WHOLE_WORLD, pacific));
    assert_false(sm_area_holds(pacific, east));
    assert_true(sm_area_size(sm_area_intersection(pacific, (sm_box){ -10, -10, 10, 10 })) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(projections_give_the_pinned_bits),
        cmocka_unit_test(a_shift_gives_the_pinned_bits),
        cmocka_unit_test(a_vertex_lands_on_the_same_bits_wherever_it_stands),
        cmocka_unit_test(elementary_functions_agree_with_the_c_library),
        cmocka_unit_test(areas_meet_across_the_antimeridian),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
