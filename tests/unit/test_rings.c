#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "model/nesting.h"

#include <cmocka.h>

typedef struct {
    sm_budget budget;
    sm_buffer points, rings, parents;
    sm_nesting scratch;
} polygon;

static uint32_t below(uint32_t limit)
{
    static uint64_t state = 7;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % limit;
}

static int set_up(void **state)
{
    polygon *p = *state = calloc(1, sizeof *p);
    p->points = p->rings = p->parents = p->scratch.order = p->scratch.tree = p->scratch.chains =
        sm_buffer_on(&p->budget);
    return 0;
}

static int tear_down(void **state)
{
    polygon *p = *state;
    sm_buffer *all[] = { &p->points,        &p->rings,        &p->parents,
                         &p->scratch.order, &p->scratch.tree, &p->scratch.chains };
    for (size_t i = 0; i < SM_COUNT(all); i++)
        sm_buffer_free(all[i]);
    free(p);
    return 0;
}

static sm_ring *rings_of(polygon *p)
{
    return (void *)p->rings.data;
}

static uint32_t ring_count(const polygon *p)
{
    return (uint32_t)(p->rings.size / sizeof(sm_ring));
}

/* Starts a ring that is expected to be a hole of `shell`, or a shell for SM_NO_RING. */
static uint32_t add_ring(polygon *p, uint32_t shell)
{
    sm_ring ring = { .first = (uint32_t)(p->points.size / 16), .chains = SM_NO_RING };
    sm_buffer_append(&p->rings, &ring, sizeof ring);
    sm_buffer_u32(&p->parents, shell);
    return ring_count(p) - 1;
}

static void add_point(polygon *p, double x, double y)
{
    sm_buffer_append(&p->points, (double[]){ x, y }, 16);
    rings_of(p)[ring_count(p) - 1].count++;
}

static uint32_t add_square(polygon *p, double x, double y, double side, bool clockwise, uint32_t shell)
{
    static const int corners[] = { 0, 0, 1, 1, 0, 0 };
    uint32_t ring = add_ring(p, shell);
    for (int i = 0; i < 5; i++)
        add_point(p, x + side * corners[i + !clockwise], y + side * corners[i + clockwise]);
    return ring;
}

static sm_status nest(polygon *p)
{
    sm_ring_points points = { .xy = p->points.data, .count = (uint32_t)(p->points.size / 16) };
    sm_error error;
    return sm_nest_rings(&p->scratch, &points, rings_of(p), ring_count(p), &error);
}

static void check(polygon *p)
{
    assert_int_equal(nest(p), SM_OK);
    for (uint32_t i = 0; i < ring_count(p); i++)
        assert_int_equal(rings_of(p)[i].shell, sm_load_u32(p->parents.data + 4 * i));
    p->points.size = p->rings.size = p->parents.size = 0;
}

static void add_nested(polygon *p, double x, double y, double side, uint32_t shell, int depth, bool careless)
{
    uint32_t ring = add_square(p, x, y, side, careless ? below(2) : shell == SM_NO_RING, shell);
    for (int i = 0; i < 4 && depth; i++)
        if (below(3))
            add_nested(p, x + side * (i & 1 ? 0.55 : 0.05), y + side * (i & 2 ? 0.55 : 0.05),
                       side * (0.2 + below(20) / 100.0), shell == SM_NO_RING ? ring : SM_NO_RING, depth - 1,
                       careless);
}

static void nests_islands_and_lakes_whatever_their_winding(void **state)
{
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 3; i++)
            add_nested(*state, 100 * i, 0, 90, SM_NO_RING, round % 5, round % 2);
        check(*state);
    }
}

static void keeps_overlapping_and_repeated_shells_apart(void **state)
{
    add_square(*state, 0, 0, 10, true, SM_NO_RING);
    add_square(*state, 0, 0, 10, true, SM_NO_RING);
    add_square(*state, 7, 7, 4, true, SM_NO_RING);
    check(*state);
}

static void keeps_holes_that_touch_or_cross_their_shell(void **state)
{
    uint32_t shell = add_square(*state, 0, 0, 10, true, SM_NO_RING);
    add_square(*state, 0, 0, 2, false, shell);
    add_ring(*state, shell);
    add_point(*state, 10.5, 5);
    add_point(*state, 8, 6);
    add_point(*state, 7, 5);
    add_point(*state, 8, 4);
    add_point(*state, 10.5, 5);
    add_square(*state, 10, 7, 2, false, SM_NO_RING); /* A neighbour, wound the wrong way. */
    check(*state);
}

/* Done the simple way, each of the next three would pass the limit on work. */

static void nests_many_concentric_rings(void **state)
{
    for (uint32_t i = 0; i < 50000; i++)
        add_square(*state, i, i, 2 * (50000.0 - i), i % 2 == 0, i % 2 ? i - 1 : SM_NO_RING);
    check(*state);
}

static void nests_many_shells_with_a_hole_each(void **state)
{
    for (uint32_t i = 0; i < 50000; i++)
        add_square(*state, i % 200 * 10, i / 200 % 250 * 10, 5 + below(40) / 10.0, true, SM_NO_RING);
    for (uint32_t i = 50000; i-- > 0;)
        add_square(*state, i % 200 * 10 + 1, i / 200 % 250 * 10 + 1, 2, false, i);
    check(*state);
}

static void nests_many_holes_in_one_long_comb(void **state)
{
    const int teeth = 30000;
    uint32_t comb = add_ring(*state, SM_NO_RING);
    add_point(*state, 0, -1);
    for (int i = 0; i < teeth; i++) {
        add_point(*state, 8 * i, 10);
        add_point(*state, 8 * i + 4, 10);
        add_point(*state, 8 * i + 4, 0);
        add_point(*state, 8 * i + 8, 0);
    }
    add_point(*state, 8 * teeth, -1);
    add_point(*state, 0, -1);
    for (int i = 0; i < teeth; i++) {
        add_square(*state, 8 * i + 1, 4, 2, false, comb);
        add_square(*state, 8 * i + 5, 4, 2, true, SM_NO_RING);
    }
    check(*state);
}

static void locates_points_alike_with_and_without_the_edge_index(void **state)
{
    polygon *p = *state;
    add_ring(p, SM_NO_RING);
    for (int i = 0, x = 0, y = 0; i < 3000; i++)
        add_point(p, x += (int)below(5) - 2, y += (int)below(5) - 2);
    sm_ring plain = rings_of(p)[0];
    sm_buffer none = { .failed = true };
    uint64_t indexed_steps = 0, plain_steps = 0, seen[3] = { 0 };
    for (int i = 0; i < 3000; i++) {
        const uint8_t *near = p->points.data + 16 * below(3000);
        double x = sm_load_f64(near) + below(9) / 2.0, y = sm_load_f64(near + 8) + below(9) / 2.0;
        sm_ring_side side = sm_ring_locate(&plain, p->points.data, x, y, &none, &plain_steps);
        assert_int_equal(
            sm_ring_locate(rings_of(p), p->points.data, x, y, &p->scratch.chains, &indexed_steps), side);
        seen[side + 1]++;
    }
    assert_true(seen[0] > 100 && seen[1] > 100 && seen[2] > 100 && indexed_steps < plain_steps / 4);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nests_islands_and_lakes_whatever_their_winding),
        TEST(keeps_overlapping_and_repeated_shells_apart),
        TEST(keeps_holes_that_touch_or_cross_their_shell),
        TEST(nests_many_concentric_rings),
        TEST(nests_many_shells_with_a_hole_each),
        TEST(nests_many_holes_in_one_long_comb),
        TEST(locates_points_alike_with_and_without_the_edge_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
