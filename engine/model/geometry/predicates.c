#include "model/geometry/predicates.h"

/* A sum with no rounding: terms in rising size that share no bits (Shewchuk's expansion). */
typedef struct {
    double terms[12];
    size_t count;
} exact_sum;

static void add(exact_sum *sum, double value)
{
    size_t kept = 0;
    for (size_t i = 0; i < sum->count; i++) {
        double term = sum->terms[i], total = value + term, taken = total - value;
        double lost = (value - (total - taken)) + (term - taken);
        if (lost != 0)
            sum->terms[kept++] = lost;
        value = total;
    }
    if (value != 0)
        sum->terms[kept++] = value;
    sum->count = kept;
}

static void add_product(exact_sum *sum, double a, double b)
{
    double product = a * b;
    add(sum, fma(a, b, -product));
    add(sum, product);
}

int sm_turn_exactly(sm_xy a, sm_xy b, sm_xy point)
{
    bool has_zero_products = (a.x == b.x || a.y == point.y) && (a.y == b.y || a.x == point.x);
    if (has_zero_products || sm_xy_equal(b, point))
        return 0;
    exact_sum sum = { .count = 0 };
    const sm_xy corners[] = { a, b, point, a };
    for (size_t i = 0; i < 3; i++) {
        add_product(&sum, corners[i].x, corners[i + 1].y);
        add_product(&sum, -corners[i].y, corners[i + 1].x);
    }
    if (!sum.count)
        return 0;
    return sum.terms[sum.count - 1] > 0 ? 1 : -1;
}

bool sm_edges_meet(sm_xy a, sm_xy b, sm_xy c, sm_xy d)
{
    sm_box first = sm_edge_box(a, b), second = sm_edge_box(c, d);
    return sm_box_intersects(&first, &second) && sm_turn(a, b, c) * sm_turn(a, b, d) <= 0 &&
           sm_turn(c, d, a) * sm_turn(c, d, b) <= 0;
}

int sm_edge_winding(sm_xy from, sm_xy to, sm_xy point, bool *is_on)
{
    sm_box box = sm_edge_box(from, to);
    if (point.y < box.ymin || point.y > box.ymax || point.x > box.xmax)
        return 0;
    int rise = (to.y > point.y) - (from.y > point.y);
    if (point.x < box.xmin)
        return rise;
    int side = sm_turn(from, to, point);
    *is_on |= side == 0;
    return side == rise ? rise : 0;
}
