#include "model/curves.h"

#include "model/crs/units.h"

#define DEFAULT_METRES 0.01
#define DEFAULT_DEGREES 1e-7
#define WIDEST_TURN (4 * M_PI / 180) /* Of the curve, along one chord. */
#define MOST_PER_CURVE 1000000
#define MOST_PER_GEOMETRY (20 * MOST_PER_CURVE)
#define MOST_HALVINGS 12 /* At a cusp no chord is short enough to turn little. */

double sm_curves_tolerance(const sm_options *options, const sm_crs *crs)
{
    if (options->arc_tolerance > 0)
        return options->arc_tolerance;
    if (crs->is_geographic)
        return DEFAULT_DEGREES * sm_crs_units_per_degree(crs);
    double metres = sm_crs_metres_per_unit(crs);
    return metres > 0 ? DEFAULT_METRES / metres : 0;
}

sm_curves sm_curves_begin(sm_batch *batch)
{
    if (!batch->has_arc_tolerance)
        batch->arc_tolerance = sm_curves_tolerance(&batch->job->options, &batch->schema->crs);
    batch->has_arc_tolerance = true;
    return (sm_curves){ .tolerance = batch->arc_tolerance };
}

/* ---- Vectors ---- */

static sm_xy plus(sm_xy a, sm_xy b)
{
    return (sm_xy){ a.x + b.x, a.y + b.y };
}

static sm_xy minus(sm_xy a, sm_xy b)
{
    return (sm_xy){ a.x - b.x, a.y - b.y };
}

static sm_xy times(sm_xy a, double factor)
{
    return (sm_xy){ a.x * factor, a.y * factor };
}

static sm_xy rotated(sm_xy a, double angle)
{
    double sine = sin(angle), cosine = cos(angle);
    return (sm_xy){ a.x * cosine - a.y * sine, a.x * sine + a.y * cosine };
}

static double cross(sm_xy a, sm_xy b)
{
    return a.x * b.y - a.y * b.x;
}

static double dot(sm_xy a, sm_xy b)
{
    return a.x * b.x + a.y * b.y;
}

static double length(sm_xy a)
{
    return hypot(a.x, a.y);
}

static bool same(sm_xy a, sm_xy b)
{
    return a.x == b.x && a.y == b.y;
}

/* Counter-clockwise from `a` to `b`. Adding zero keeps a vector of no length from giving half a turn. */
static double angle_between(sm_xy a, sm_xy b)
{
    return atan2(cross(a, b), dot(a, b) + 0.0);
}

/* ---- Drawing ---- */

typedef struct {
    sm_curves *curves;
    sm_buffer *into;
    size_t stride;
    sm_error *error;
} pen;

static void put(const pen *p, sm_xy xy)
{
    sm_buffer_append(p->into, &(sm_curve_vertex){ .xy = xy }, p->stride);
    p->curves->vertices++;
}

static sm_status count_chords(const pen *p, double needed, size_t *count)
{
    if (isnan(needed))
        return sm_fail(p->error, SM_ERROR_DATA, NULL, "an arc has a coordinate that is not a finite number");
    if (needed > MOST_PER_CURVE)
        return sm_fail(p->error, SM_ERROR_DATA, NULL,
                       "an arc would need over a million vertices; pass a larger --arc-tolerance");
    if (p->curves->vertices > MOST_PER_GEOMETRY || p->into->size > SM_MAX_VALUE_BYTES)
        return sm_fail(p->error, SM_ERROR_DATA, NULL,
                       "its arcs would need over 20 million vertices; pass a larger --arc-tolerance");
    *count = (size_t)SM_MAX(ceil(needed), 2); /* With one chord, a ring of two arcs could have no area. */
    return SM_OK;
}

/* The angle that one chord may span on a circle. */
static double widest_step(double tolerance, double radius)
{
    if (tolerance == 0 || tolerance >= radius)
        return WIDEST_TURN;
    return SM_MIN(WIDEST_TURN, 4 * asin(sqrt(tolerance / (2 * radius))));
}

size_t sm_curves_most_vertices(double size, double tolerance)
{
    double count = 2 * M_PI / widest_step(tolerance, size / 2) + 1;
    return count < MOST_PER_CURVE ? (size_t)count : MOST_PER_CURVE;
}

/* The direction of `half` is half of the angle that the arc turns through. Vertices are found from the chord,
 * since the centre of a nearly straight arc lies too far away to be exact. */
static sm_status draw_arc(const pen *p, sm_xy from, sm_xy to, sm_xy half)
{
    if (half.y == 0)
        return SM_OK;
    sm_xy chord = minus(to, from);
    double angle = atan2(half.y, half.x), sine = half.y / length(half);
    size_t count;
    SM_TRY(count_chords(
        p, 2 * fabs(angle) / widest_step(p->curves->tolerance, length(chord) / fabs(2 * sine)), &count));
    for (size_t i = 1; i < count; i++) {
        double part = angle * (double)i / (double)count;
        put(p, plus(from, times(rotated(chord, part - angle), sin(part) / sine)));
    }
    return SM_OK;
}

#define HALF_CIRCLE ((sm_xy){ 0, 1 })

static sm_status draw_circle(const pen *p, sm_xy start, sm_xy opposite)
{
    if (same(start, opposite))
        return SM_OK;
    SM_TRY(draw_arc(p, start, opposite, HALF_CIRCLE));
    put(p, opposite);
    return draw_arc(p, opposite, start, HALF_CIRCLE);
}

static sm_status draw_through(const pen *p, sm_xy from, sm_xy via, sm_xy to)
{
    if (same(from, to))
        return draw_circle(p, from, via);
    sm_xy first = minus(via, from);
    return draw_arc(p, from, to, (sm_xy){ dot(first, minus(to, via)), cross(first, minus(to, from)) });
}

/* The same turn, or what is left of a whole one if it has to go the other way round. */
static double directed(double turn, bool is_clockwise)
{
    if (is_clockwise)
        return turn > 0 ? turn - 2 * M_PI : turn;
    return turn < 0 ? turn + 2 * M_PI : turn;
}

static sm_status draw_around(const pen *p, const sm_curve *curve)
{
    sm_xy from = curve->from.xy, to = curve->to.xy, centre = curve->points[0];
    if (same(from, to))
        return draw_circle(p, from, plus(centre, minus(centre, from)));
    double turn = directed(angle_between(minus(from, centre), minus(to, centre)), curve->is_clockwise);
    return draw_arc(p, from, to, rotated((sm_xy){ 1, 0 }, turn / 2));
}

/* ---- Curves whose bend varies ---- */

typedef struct {
    double t; /* The parameter: from 0 to 1 on a Bezier curve, and an angle on an ellipse. */
    sm_xy point, tangent;
} sample;

static sm_xy between(sm_xy a, sm_xy b, double t)
{
    return plus(a, times(minus(b, a), t));
}

static sample sample_at(const sm_curve *curve, double t)
{
    const sm_xy *points = curve->points;
    if (curve->kind == SM_CURVE_ELLIPSE) {
        double a = curve->semi_major, b = curve->semi_minor;
        return (sample){ .t = t,
                         .point =
                             plus(points[0], rotated((sm_xy){ a * cos(t), b * sin(t) }, curve->rotation)),
                         .tangent = { -a * sin(t), b * cos(t) } };
    }
    sm_xy middle = between(points[0], points[1], t);
    sm_xy before = between(between(curve->from.xy, points[0], t), middle, t);
    sm_xy after = between(middle, between(points[1], curve->to.xy, t), t);
    return (sample){ .t = t, .point = between(before, after, t), .tangent = minus(after, before) };
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static void halve_while_bent(const pen *p, const sm_curve *curve, sample from, sample to, int depth)
{
    sample middle = sample_at(curve, (from.t + to.t) / 2);
    double turn =
        fabs(angle_between(from.tangent, middle.tangent)) + fabs(angle_between(middle.tangent, to.tangent));
    if (!(turn > WIDEST_TURN) || depth == MOST_HALVINGS)
        return;
    halve_while_bent(p, curve, from, middle, depth + 1);
    put(p, middle.point);
    halve_while_bent(p, curve, middle, to, depth + 1);
}

/* Even steps keep within the tolerance, and halving those that turn too far keeps within the angle. */
static sm_status draw_in_steps(const pen *p, const sm_curve *curve, double start, double span, double steps)
{
    size_t count;
    SM_TRY(count_chords(p, steps, &count));
    sample last = sample_at(curve, start);
    for (size_t i = 1; i <= count; i++) {
        sample next = sample_at(curve, start + span * (double)i / (double)count);
        halve_while_bent(p, curve, last, next, 0);
        if (i < count)
            put(p, next.point);
        last = next;
    }
    return SM_OK;
}

/* A chord strays by at most an eighth of the second derivative, times its step squared. */
static sm_status draw_bezier(const pen *p, const sm_curve *curve)
{
    const sm_xy *inner = curve->points;
    sm_xy middle = minus(inner[1], inner[0]);
    double first = length(minus(middle, minus(inner[0], curve->from.xy)));
    double second = length(minus(minus(curve->to.xy, inner[1]), middle));
    double tolerance = p->curves->tolerance > 0 ? p->curves->tolerance : INFINITY;
    double steps = isfinite(first + second) ? sqrt(6 * SM_MAX(first, second) / (8 * tolerance)) : NAN;
    return draw_in_steps(p, curve, 0, 1, steps);
}

static double angle_on_ellipse(const sm_curve *curve, sm_xy point)
{
    sm_xy upright = rotated(minus(point, curve->points[0]), -curve->rotation);
    return atan2(upright.y * curve->semi_major, upright.x * curve->semi_minor);
}

static sm_status draw_ellipse(const pen *p, const sm_curve *curve)
{
    double start = angle_on_ellipse(curve, curve->from.xy), span = 2 * M_PI;
    if (!same(curve->from.xy, curve->to.xy))
        span = directed(angle_on_ellipse(curve, curve->to.xy) - start, curve->is_clockwise);
    double radius = SM_MAX(fabs(curve->semi_major), fabs(curve->semi_minor));
    return draw_in_steps(p, curve, start, span, fabs(span) / widest_step(p->curves->tolerance, radius));
}

/* ---- Whole curves ---- */

static sm_xy xy_at(const uint8_t *vertex)
{
    return (sm_xy){ sm_load_f64(vertex), sm_load_f64(vertex + 8) };
}

/* Gives Z and M to the vertices from byte `start` on, by how far along the line they lie. */
static void interpolate(const pen *p, size_t start, const sm_curve_vertex *from, const sm_curve_vertex *to)
{
    if (p->stride == sizeof(sm_xy))
        return;
    uint8_t *data = p->into->data;
    double total = 0, along = 0;
    sm_xy last = from->xy;
    for (size_t at = start; at < p->into->size; last = xy_at(data + at), at += p->stride)
        total += length(minus(xy_at(data + at), last));
    total += length(minus(to->xy, last));
    last = from->xy;
    for (size_t at = start; at < p->into->size; last = xy_at(data + at), at += p->stride) {
        along += length(minus(xy_at(data + at), last));
        double share = total > 0 ? along / total : 0;
        for (size_t i = 0; i < p->stride / sizeof(double) - 2; i++)
            sm_store_f64(data + at + sizeof(sm_xy) + i * sizeof(double),
                         from->extras[i] + (to->extras[i] - from->extras[i]) * share);
    }
}

static void reverse(const pen *p, size_t start)
{
    sm_curve_vertex held;
    for (size_t end = p->into->size; start + p->stride < end; start += p->stride, end -= p->stride) {
        uint8_t *first = p->into->data + start, *last = p->into->data + end - p->stride;
        memcpy(&held, first, p->stride);
        memcpy(first, last, p->stride);
        memcpy(last, &held, p->stride);
    }
}

/* Every curve is drawn from its western end, or counter-clockwise if it is closed, and then turned round if
 * need be. Returns whether it has to be. */
static bool put_in_order(sm_curve *curve)
{
    sm_curve given = *curve;
    sm_xy from = given.from.xy, to = given.to.xy;
    bool runs_back = same(from, to) ? given.is_clockwise : to.x < from.x || (to.x == from.x && to.y < from.y);
    if (!runs_back)
        return false;
    curve->from = given.to;
    curve->to = given.from;
    curve->is_clockwise = !given.is_clockwise;
    if (given.kind == SM_CURVE_BEZIER) {
        curve->points[0] = given.points[1];
        curve->points[1] = given.points[0];
    }
    return true;
}

static sm_status draw(const pen *p, const sm_curve *curve)
{
    switch (curve->kind) {
    case SM_CURVE_THROUGH:
        return draw_through(p, curve->from.xy, curve->points[0], curve->to.xy);
    case SM_CURVE_AROUND:
        return draw_around(p, curve);
    case SM_CURVE_BEZIER:
        return draw_bezier(p, curve);
    default:
        return draw_ellipse(p, curve);
    }
}

sm_status sm_curves_append(sm_curves *curves, sm_curve curve, size_t stride, sm_buffer *into, sm_error *error)
{
    const pen p = { .curves = curves, .into = into, .stride = stride, .error = error };
    size_t start = into->size;
    bool runs_back = put_in_order(&curve);
    curves->has_arcs = true;
    SM_TRY(draw(&p, &curve));
    interpolate(&p, start, &curve.from, &curve.to);
    if (runs_back)
        reverse(&p, start);
    return sm_buffer_status(into, error);
}

/* Keeps the middle vertex, and draws the arcs on either side of it. Each turns through twice the angle that
 * it makes at the third vertex. */
static sm_status draw_keeping(const pen *p, sm_curve curve, const sm_curve_vertex *via)
{
    bool runs_back = put_in_order(&curve);
    sm_xy from = curve.from.xy, to = curve.to.xy, chord = minus(to, from), first = minus(via->xy, from);
    sm_xy halves[2] = { { dot(chord, minus(to, via->xy)), cross(first, chord) },
                        { dot(chord, first), cross(first, chord) } };
    if (same(from, to) && !same(from, via->xy))
        halves[0] = halves[1] = HALF_CIRCLE;
    size_t start = p->into->size;
    SM_TRY(draw_arc(p, from, via->xy, halves[0]));
    interpolate(p, start, &curve.from, via);
    sm_buffer_append(p->into, via, p->stride);
    size_t middle = p->into->size;
    SM_TRY(draw_arc(p, via->xy, to, halves[1]));
    interpolate(p, middle, via, &curve.to);
    if (runs_back)
        reverse(p, start);
    return SM_OK;
}

sm_status sm_curves_replace_arc(sm_curves *curves, size_t stride, sm_buffer *wkb, sm_error *error)
{
    assert(wkb->size >= 3 * stride);
    sm_curve curve = { .kind = SM_CURVE_THROUGH };
    sm_curve_vertex via = { 0 };
    wkb->size -= 2 * stride;
    memcpy(&curve.from, wkb->data + wkb->size - stride, stride);
    memcpy(&via, wkb->data + wkb->size, stride);
    memcpy(&curve.to, wkb->data + wkb->size + stride, stride);
    curve.points[0] = via.xy;
    if (curves->only_estimates) {
        double size = SM_MAX(length(minus(via.xy, curve.from.xy)), length(minus(curve.to.xy, via.xy)));
        size_t needed = sm_curves_most_vertices(size, curves->tolerance);
        curves->vertices = SM_MIN(curves->vertices + needed, MOST_PER_GEOMETRY);
        wkb->size += 2 * stride;
        return SM_OK;
    }

    /* Neighbours may give one arc different middle vertices, so that is kept only if it says more: it has a Z
     * or an M, or the three lie in a line. */
    size_t start = wkb->size;
    if (stride == sizeof(sm_xy))
        SM_TRY(sm_curves_append(curves, curve, stride, wkb, error));
    else
        SM_TRY(draw_keeping(&(pen){ .curves = curves, .into = wkb, .stride = stride, .error = error }, curve,
                            &via));
    if (wkb->size == start)
        sm_buffer_append(wkb, &via, stride);
    sm_buffer_append(wkb, &curve.to, stride);
    curves->has_arcs = true;
    return sm_buffer_status(wkb, error);
}
