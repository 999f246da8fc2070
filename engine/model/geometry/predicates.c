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

static double rounded_turn(sm_ray edge, sm_xy point)
{
    sm_xy a = edge.start, b = edge.toward;
    return (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x);
}

static double rough_length(sm_ray edge)
{
    return fabs(edge.toward.x - edge.start.x) + fabs(edge.toward.y - edge.start.y);
}

bool sm_line_passes_near(sm_xy a, sm_xy b, sm_xy point, double margin)
{
    sm_ray edge = sm_ray_from_edge(a, b);
    return fabs(rounded_turn(edge, point)) <= margin * rough_length(edge);
}

sm_xy sm_xy_clamp(sm_xy point, sm_box box)
{
    return (sm_xy){ .x = SM_MIN(SM_MAX(point.x, box.xmin), box.xmax),
                    .y = SM_MIN(SM_MAX(point.y, box.ymin), box.ymax) };
}

sm_xy sm_edges_crossing(sm_xy a, sm_xy b, sm_xy c, sm_xy d)
{
    /* The error is least along the shorter edge. */
    sm_ray first = sm_ray_from_edge(a, b), second = sm_ray_from_edge(c, d);
    bool first_is_shorter = rough_length(first) == rough_length(second)
                                ? sm_xy_is_lower(first.start, second.start)
                                : rough_length(first) < rough_length(second);
    sm_ray edge = first_is_shorter ? first : second, other = first_is_shorter ? second : first;
    double before = fabs(rounded_turn(other, edge.start)),
           whole = before + fabs(rounded_turn(other, edge.toward));
    sm_xy at = edge.start;
    if (whole > 0) {
        at.x += (edge.toward.x - edge.start.x) * before / whole;
        at.y += (edge.toward.y - edge.start.y) * before / whole;
    }
    return sm_xy_clamp(sm_xy_clamp(at, sm_edge_box(c, d)), sm_edge_box(a, b));
}
