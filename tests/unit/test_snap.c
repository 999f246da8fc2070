/* Snap rounding. The tests of tiles in tests/interop hold its results to GEOS as well. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/geometry/snap.h"
#include "random.h"

static sm_budget budget;
static sm_snapper snapper = { .budget = &budget };

static void add(const double *xy, size_t count, bool is_hole)
{
    sm_snapper_add_ring(&snapper, (const uint8_t *)xy, count, 16, 1, is_hole);
}

static size_t finish(void)
{
    sm_error error;
    assert_int_equal(sm_snapper_finish(&snapper, &error), SM_OK);
    return snapper.ring_count;
}

static const sm_grid_vertex *vertex(size_t ring, size_t index)
{
    return &snapper.vertices[snapper.rings[ring].first + index % snapper.rings[ring].count];
}

static double area(size_t ring)
{
    double sum = 0;
    for (size_t i = 1; i < snapper.rings[ring].count; i++)
        sum += sm_grid_turn(vertex(ring, 0), vertex(ring, i), vertex(ring, i + 1));
    return sum / 2;
}

static void valid_rings_keep_their_vertices_and_directions(void **state)
{
    (void)state;
    const double shell[] = { 0, 0, 0.2, 9.9, 10, 10, 10, 0, 0, 0 }, hole[] = { 2, 2, 4, 2, 4, 4.4, 2, 2 };
    snapper.keeps_direction = true;
    sm_snapper_begin(&snapper);
    add(shell, 5, false);
    add(hole, 4, true);
    assert_int_equal(finish(), 2);
    snapper.keeps_direction = false;
    assert_true(area(0) == -100 && area(1) == 2 && snapper.rings[1].is_hole);
    for (size_t i = 0; i < 3; i++)
        assert_true(vertex(0, i)->source == i && vertex(1, i)->source == 5 + i);
}

static void a_neck_that_closes_leaves_two_shells(void **state)
{
    (void)state;
    const double ring[] = { 0, 0, 4, 4.9, 6, 4.9, 10, 0, 10, 10, 6, 5.1, 4, 5.1, 0, 10 };
    sm_snapper_begin(&snapper);
    add(ring, 8, false);
    assert_int_equal(finish(), 2);
    assert_true(area(0) == 20 && area(1) == 20);
}

static void a_bay_that_closes_becomes_a_hole(void **state)
{
    (void)state;
    const double ring[] = { 0, 0, 4.9, 0, 3, 4, 7, 4, 5.1, 0, 10, 0, 10, 10, 0, 10 };
    sm_snapper_begin(&snapper);
    add(ring, 8, false);
    assert_int_equal(finish(), 2);
    assert_true(area(0) == 100 && area(1) == -8 && snapper.rings[1].is_hole);
}

static void a_sliver_collapses(void **state)
{
    (void)state;
    const double ring[] = { 0, 0, 5, 0.3, 9, 0.1 };
    sm_snapper_begin(&snapper);
    add(ring, 3, false);
    assert_int_equal(finish(), 0);
}

static void assert_edge_crosses_none(const sm_grid_vertex *a, const sm_grid_vertex *b)
{
    for (size_t ring = 0; ring < snapper.ring_count; ring++)
        for (size_t i = 0; i < snapper.rings[ring].count; i++) {
            const sm_grid_vertex *c = vertex(ring, i), *d = vertex(ring, i + 1);
            assert_true(sm_grid_turn(a, b, c) * sm_grid_turn(a, b, d) >= 0 ||
                        sm_grid_turn(c, d, a) * sm_grid_turn(c, d, b) >= 0);
        }
}

static void tangles_of_any_size_lose_their_crossings(void **state)
{
    (void)state;
    const double sizes[] = { 4, 30, 4096, SM_SNAP_LIMIT };
    uint64_t seed = 1;
    for (size_t round = 0; round < 200; round++) {
        sm_snapper_begin(&snapper);
        for (size_t ring = 0; ring < 2; ring++) {
            double xy[16];
            for (size_t i = 0; i < SM_COUNT(xy); i++)
                xy[i] = random_fraction(&seed) * sizes[round % SM_COUNT(sizes)];
            add(xy, SM_COUNT(xy) / 2, ring);
        }
        for (size_t ring = 0, count = finish(); ring < count; ring++) {
            assert_true(snapper.rings[ring].is_hole ? area(ring) < 0 : area(ring) > 0);
            for (size_t i = 0; i < snapper.rings[ring].count; i++)
                assert_edge_crosses_none(vertex(ring, i), vertex(ring, i + 1));
        }
    }
    sm_snapper_free(&snapper);
    assert_int_equal(budget.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_rings_keep_their_vertices_and_directions),
        cmocka_unit_test(a_neck_that_closes_leaves_two_shells),
        cmocka_unit_test(a_bay_that_closes_becomes_a_hole),
        cmocka_unit_test(a_sliver_collapses),
        cmocka_unit_test(tangles_of_any_size_lose_their_crossings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
