/* The kernels, which each instruction set's file includes once.
 *
 * The methods are those of EPSG's Guidance Note 7-2, each restated as a map of a sphere. The transverse
 * Mercator follows Karney, "Transverse Mercator with an accuracy of a few nanometers" (2011). Each formula is
 * cut into short loops, so that the processor can work on several vectors at once. */
#include "run/transform/builtin/latitudes.h"

#define CHUNK_VERTICES 128
#define CHUNK_VECTORS (CHUNK_VERTICES / LANES)

/* These limits are PROJ's, so that the same rows are bad with either backend. */
#define ROUNDING_DEGREES 6e-11
#define MOST_LONGITUDE (10 * DEGREES_PER_RADIAN)
#define MOST_TRANSVERSE_X 2.623395162778
#define LEAST_TO_ANTIPODE 1e-10

typedef struct {
    size_t count;
    lanes x[CHUNK_VECTORS], y[CHUNK_VECTORS];
    lanes longitude[CHUNK_VECTORS]; /* In degrees from the central meridian. */
    angle latitude[CHUNK_VECTORS];  /* On the sphere. */
} chunk;

INLINE lanes wrap(lanes longitude)
{
    lanes turns = longitude * (1 / 360.0) + ROUNDER - ROUNDER;
    return CHOOSE(magnitude(longitude) > 180 + ROUNDING_DEGREES, longitude - 360 * turns,
                  clamp(longitude, 180));
}

INLINE lanes checked_latitude(lanes longitude, lanes latitude)
{
    latitude = FAIL_IF(magnitude(longitude) > MOST_LONGITUDE, latitude);
    return FAIL_IF(magnitude(latitude) > 90 + ROUNDING_DEGREES, latitude);
}

/* ---- Cylinders ---- */

TARGET static void to_mercator(const sm_projection *p, chunk *c)
{
    (void)p;
    for (size_t i = 0; i < c->count; i++) {
        c->x[i] = c->longitude[i] * RADIANS_PER_DEGREE;
        c->y[i] = to_isometric(c->latitude[i]);
    }
}

TARGET static void from_mercator(const sm_projection *p, chunk *c)
{
    (void)p;
    for (size_t i = 0; i < c->count; i++) {
        c->longitude[i] = c->x[i] * DEGREES_PER_RADIAN;
        c->latitude[i] = from_isometric(c->y[i]);
    }
}

typedef struct {
    lanes real, imaginary;
} complex_lanes;

INLINE complex_lanes multiply(complex_lanes a, complex_lanes b)
{
    return (complex_lanes){ .real = a.real * b.real - a.imaginary * b.imaginary,
                            .imaginary = a.real * b.imaginary + a.imaginary * b.real };
}

/* The series at y + ix, from the sine and cosine of 2y and the hyperbolic ones of 2x. */
INLINE complex_lanes sum_complex_series(const sm_series *series, angle y, angle x)
{
    complex_lanes twice_cos = { .real = 2 * y.cos * x.cos, .imaginary = -2 * y.sin * x.sin };
    complex_lanes sum = { .real = all(series->terms[SM_SERIES_TERMS - 1]) }, before = { .real = all(0) };
#pragma GCC unroll 6
    for (size_t i = SM_SERIES_TERMS - 1; i > 0; i--) {
        complex_lanes next = multiply(twice_cos, sum);
        next.real += series->terms[i - 1] - before.real;
        next.imaginary -= before.imaginary;
        before = sum;
        sum = next;
    }
    return multiply(sum, (complex_lanes){ .real = y.sin * x.cos, .imaginary = y.cos * x.sin });
}

INLINE angle hyperbolic(lanes x)
{
    exponentials power = exponentials_of(x);
    return (angle){ .sin = 0.5 * (power.rising - power.falling),
                    .cos = 0.5 * (power.rising + power.falling) };
}

TARGET static void to_transverse_mercator(const sm_projection *p, chunk *c)
{
    lanes east[CHUNK_VECTORS], out[CHUNK_VECTORS]; /* With the latitude's sine, a point of the unit sphere. */
    for (size_t i = 0; i < c->count; i++) {
        angle longitude = angle_of(c->longitude[i]);
        east[i] = c->latitude[i].cos * longitude.sin;
        out[i] = c->latitude[i].cos * longitude.cos;
    }
    for (size_t i = 0; i < c->count; i++)
        c->y[i] = degrees_of(c->latitude[i].sin, out[i]) * RADIANS_PER_DEGREE;
    for (size_t i = 0; i < c->count; i++) {
        lanes north = c->latitude[i].sin;
        lanes x =
            to_isometric((angle){ .sin = east[i], .cos = square_root(north * north + out[i] * out[i]) });
        c->x[i] = FAIL_IF(magnitude(x) > MOST_TRANSVERSE_X, x);
    }
    for (size_t i = 0; i < c->count; i++) {
        lanes north = c->latitude[i].sin, scale = 1 / (north * north + out[i] * out[i]);
        angle twice_y = { .sin = 2 * north * out[i] * scale,
                          .cos = (out[i] - north) * (out[i] + north) * scale };
        angle twice_x = { .sin = 2 * east[i] * scale, .cos = (1 + east[i] * east[i]) * scale };
        complex_lanes step = sum_complex_series(&p->to_plane, twice_y, twice_x);
        lanes x = c->x[i] + step.imaginary;
        c->x[i] = FAIL_IF(magnitude(x) > MOST_TRANSVERSE_X, x);
        c->y[i] += step.real;
    }
}

TARGET static void from_transverse_mercator(const sm_projection *p, chunk *c)
{
    angle along[CHUNK_VECTORS], across[CHUNK_VECTORS];
    for (size_t i = 0; i < c->count; i++) {
        lanes y = FAIL_IF(magnitude(c->y[i]) > M_PI + 1e-9, c->y[i]);
        along[i] = angle_of(y * (2 * DEGREES_PER_RADIAN));
        across[i] = hyperbolic(2 * FAIL_IF(magnitude(c->x[i]) > MOST_TRANSVERSE_X, c->x[i]));
    }
    for (size_t i = 0; i < c->count; i++) {
        complex_lanes step = sum_complex_series(&p->from_plane, along[i], across[i]);
        c->x[i] -= step.imaginary;
        c->y[i] -= step.real;
    }
    for (size_t i = 0; i < c->count; i++) {
        along[i] = angle_of(c->y[i] * DEGREES_PER_RADIAN);
        across[i] = hyperbolic(c->x[i]);
    }
    for (size_t i = 0; i < c->count; i++) {
        lanes east = across[i].sin, out = along[i].cos, scale = 1 / across[i].cos;
        c->longitude[i] = degrees_of(east, out);
        c->latitude[i] =
            (angle){ .sin = along[i].sin * scale, .cos = square_root(east * east + out * out) * scale };
    }
}

/* ---- Cones, with the apex at the origin ---- */

/* From the radius in y. */
TARGET static void unroll_cone(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++) {
        angle turn = angle_of(p->turn_ratio * c->longitude[i]);
        c->x[i] = c->y[i] * turn.sin;
        c->y[i] *= -turn.cos;
    }
}

/* Leaves the square of the radius in y. */
TARGET static void roll_cone(const sm_projection *p, chunk *c)
{
    double ratio = 1 / p->turn_ratio;
    for (size_t i = 0; i < c->count; i++) {
        c->longitude[i] = degrees_of(c->x[i], -c->y[i]) * ratio;
        c->y[i] = c->x[i] * c->x[i] + c->y[i] * c->y[i];
    }
}

TARGET static void to_conformal_conic(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++)
        c->y[i] = p->turn_ratio * to_isometric(c->latitude[i]);
    for (size_t i = 0; i < c->count; i++) {
        /* One pole is the apex, and the other is infinitely far. */
        lanes at_pole = FAIL_IF(c->y[i] < 0, 0 * c->y[i]);
        c->y[i] = CHOOSE(c->latitude[i].cos < 2 * POLE_COSINE, at_pole, exponentials_of(c->y[i]).falling);
    }
    unroll_cone(p, c);
}

TARGET static void from_conformal_conic(const sm_projection *p, chunk *c)
{
    double ratio = -0.5 / p->turn_ratio;
    roll_cone(p, c);
    for (size_t i = 0; i < c->count; i++)
        c->y[i] = ratio * logarithm(c->y[i]);
    for (size_t i = 0; i < c->count; i++)
        c->latitude[i] = from_isometric(c->y[i]);
}

TARGET static void to_equal_area_conic(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++)
        c->y[i] = square_root(at_least(p->constant - p->turn_ratio * c->latitude[i].sin, 0));
    unroll_cone(p, c);
}

TARGET static void from_equal_area_conic(const sm_projection *p, chunk *c)
{
    roll_cone(p, c);
    for (size_t i = 0; i < c->count; i++) {
        lanes sine = (p->constant - c->y[i]) / p->turn_ratio;
        sine = FAIL_IF(magnitude(sine) > 1 + 5e-8, clamp(sine, 1));
        c->latitude[i] = (angle){ .sin = sine, .cos = square_root((1 - sine) * (1 + sine)) };
    }
}

/* ---- Maps about a centre ---- */

/* A point of the unit sphere, by the directions at the centre. */
typedef struct {
    lanes east, north, up;
} local_point;

INLINE local_point to_local(const sm_projection *p, const chunk *c, size_t i)
{
    angle longitude = angle_of(c->longitude[i]), latitude = c->latitude[i];
    lanes out = latitude.cos * longitude.cos;
    return (local_point){ .east = latitude.cos * longitude.sin,
                          .north = p->cos_centre * latitude.sin - p->sin_centre * out,
                          .up = p->sin_centre * latitude.sin + p->cos_centre * out };
}

INLINE void from_local(const sm_projection *p, chunk *c, size_t i, local_point point)
{
    lanes out = p->cos_centre * point.up - p->sin_centre * point.north;
    c->longitude[i] = degrees_of(point.east, out);
    c->latitude[i] = (angle){ .sin = p->sin_centre * point.up + p->cos_centre * point.north,
                              .cos = square_root(point.east * point.east + out * out) };
}

TARGET static void to_equal_area_azimuthal(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++) {
        local_point point = to_local(p, c, i);
        lanes scale = FAIL_IF(1 + point.up < LEAST_TO_ANTIPODE, square_root(2 / (1 + point.up)));
        c->x[i] = scale * point.east;
        c->y[i] = scale * point.north;
    }
}

TARGET static void from_equal_area_azimuthal(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++) {
        lanes square = c->x[i] * c->x[i] + c->y[i] * c->y[i], scale = square_root(1 - 0.25 * square);
        from_local(
            p, c, i,
            (local_point){ .east = scale * c->x[i], .north = scale * c->y[i], .up = 1 - 0.5 * square });
    }
}

/* Gauss's sphere is conformal too, and fits the ellipsoid best round the centre. Hotine's aposphere gives the
 * same map. */
TARGET static void to_gauss_sphere(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++) {
        c->longitude[i] *= p->turn_ratio;
        c->latitude[i] = from_isometric(p->turn_ratio * to_isometric(c->latitude[i]) + p->constant);
    }
}

TARGET static void from_gauss_sphere(const sm_projection *p, chunk *c)
{
    double ratio = 1 / p->turn_ratio;
    for (size_t i = 0; i < c->count; i++) {
        c->longitude[i] *= ratio;
        c->latitude[i] = from_isometric((to_isometric(c->latitude[i]) - p->constant) * ratio);
    }
}

TARGET static void to_oblique_stereographic(const sm_projection *p, chunk *c)
{
    to_gauss_sphere(p, c);
    for (size_t i = 0; i < c->count; i++) {
        local_point point = to_local(p, c, i);
        lanes scale = FAIL_IF(1 + point.up < LEAST_TO_ANTIPODE, 2 / (1 + point.up));
        c->x[i] = scale * point.east;
        c->y[i] = scale * point.north;
    }
}

TARGET static void from_oblique_stereographic(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++) {
        lanes scale = 4 / (4 + c->x[i] * c->x[i] + c->y[i] * c->y[i]);
        from_local(p, c, i,
                   (local_point){ .east = scale * c->x[i], .north = scale * c->y[i], .up = 2 * scale - 1 });
    }
    from_gauss_sphere(p, c);
}

/* y runs along the initial line from the centre, and x to the right of it. */
TARGET static void to_oblique_mercator(const sm_projection *p, chunk *c)
{
    to_gauss_sphere(p, c);
    for (size_t i = 0; i < c->count; i++) {
        local_point point = to_local(p, c, i);
        lanes along = p->sin_azimuth * point.east + p->cos_azimuth * point.north;
        lanes across = p->cos_azimuth * point.east - p->sin_azimuth * point.north;
        c->x[i] =
            to_isometric((angle){ .sin = across, .cos = square_root(along * along + point.up * point.up) });
        c->y[i] = degrees_of(along, point.up) * RADIANS_PER_DEGREE;
    }
}

TARGET static void from_oblique_mercator(const sm_projection *p, chunk *c)
{
    for (size_t i = 0; i < c->count; i++) {
        angle across = from_isometric(c->x[i]);
        angle turn = angle_of(FAIL_IF(magnitude(c->y[i]) > 2 * M_PI, c->y[i]) * DEGREES_PER_RADIAN);
        lanes along = across.cos * turn.sin;
        from_local(p, c, i,
                   (local_point){ .east = p->sin_azimuth * along + p->cos_azimuth * across.sin,
                                  .north = p->cos_azimuth * along - p->sin_azimuth * across.sin,
                                  .up = across.cos * turn.cos });
    }
    from_gauss_sphere(p, c);
}

/* ---- Whole arrays ---- */

static const struct {
    void (*to_map)(const sm_projection *p, chunk *c);
    void (*from_map)(const sm_projection *p, chunk *c);
} maps[] = {
    [SM_MERCATOR] = { to_mercator, from_mercator },
    [SM_TRANSVERSE_MERCATOR] = { to_transverse_mercator, from_transverse_mercator },
    [SM_CONFORMAL_CONIC] = { to_conformal_conic, from_conformal_conic },
    [SM_EQUAL_AREA_CONIC] = { to_equal_area_conic, from_equal_area_conic },
    [SM_EQUAL_AREA_AZIMUTHAL] = { to_equal_area_azimuthal, from_equal_area_azimuthal },
    [SM_OBLIQUE_STEREOGRAPHIC] = { to_oblique_stereographic, from_oblique_stereographic },
    [SM_OBLIQUE_MERCATOR] = { to_oblique_mercator, from_oblique_mercator },
};

TARGET static void project_chunk(const void *projection, chunk *c)
{
    const sm_projection *p = projection;
    if (p->kind == SM_OTHER_ANGLES) {
        for (size_t i = 0; i < c->count; i++)
            c->x[i] = wrap(c->x[i] - p->meridian);
    } else {
        for (size_t i = 0; i < c->count; i++) {
            c->longitude[i] = wrap(c->x[i] - p->meridian);
            c->latitude[i] = latitude_of(checked_latitude(c->x[i], c->y[i]));
        }
        for (size_t i = 0; !p->is_spherical && i < c->count; i++)
            c->latitude[i] = add_series(&p->to_sphere, c->latitude[i]);
        maps[p->kind].to_map(p, c);
    }
    for (size_t i = 0; i < c->count; i++) {
        lanes x = c->x[i], y = c->y[i];
        c->x[i] = p->matrix[0][0] * x + p->matrix[0][1] * y + p->origin[0];
        c->y[i] = p->matrix[1][0] * x + p->matrix[1][1] * y + p->origin[1];
    }
}

TARGET static void unproject_chunk(const void *projection, chunk *c)
{
    const sm_projection *p = projection;
    for (size_t i = 0; i < c->count; i++) {
        lanes x = c->x[i] - p->origin[0], y = c->y[i] - p->origin[1];
        c->x[i] = p->inverse[0][0] * x + p->inverse[0][1] * y;
        c->y[i] = p->inverse[1][0] * x + p->inverse[1][1] * y;
    }
    if (p->kind == SM_OTHER_ANGLES) {
        for (size_t i = 0; i < c->count; i++)
            c->x[i] = wrap(c->x[i] + p->meridian);
        return;
    }
    maps[p->kind].from_map(p, c);
    for (size_t i = 0; i < c->count; i++)
        c->y[i] = degrees_of(c->latitude[i].sin, c->latitude[i].cos);
    for (size_t i = 0; i < c->count; i++) {
        c->y[i] += sum_series(&p->from_sphere, c->latitude[i]) * DEGREES_PER_RADIAN;
        c->x[i] = wrap(c->longitude[i] + p->meridian) + 0 * c->y[i]; /* It fails if the latitude did. */
    }
}

/* From a height of zero. The way back is Bowring's. */
TARGET static void shift_geocentric(const sm_shift_step *step, chunk *c)
{
    lanes z[CHUNK_VECTORS];
    const double(*m)[4] = step->matrix;
    double e2 = step->from.flattening * (2 - step->from.flattening);
    for (size_t i = 0; i < c->count; i++) {
        angle longitude = angle_of(c->x[i]), latitude = latitude_of(checked_latitude(c->x[i], c->y[i]));
        lanes normal = step->from.semi_major / square_root(1 - e2 * latitude.sin * latitude.sin);
        lanes x = normal * latitude.cos * longitude.cos, y = normal * latitude.cos * longitude.sin;
        lanes north = normal * (1 - e2) * latitude.sin;
        c->x[i] = m[0][0] * x + m[0][1] * y + m[0][2] * north + m[0][3];
        c->y[i] = m[1][0] * x + m[1][1] * y + m[1][2] * north + m[1][3];
        z[i] = m[2][0] * x + m[2][1] * y + m[2][2] * north + m[2][3];
    }
    double squeeze = 1 - step->to.flattening, bulge = step->to.semi_major * (1 - squeeze * squeeze);
    for (size_t i = 0; i < c->count; i++) {
        lanes radius = square_root(c->x[i] * c->x[i] + c->y[i] * c->y[i]), out = radius * squeeze;
        lanes scale = 1 / square_root(z[i] * z[i] + out * out), sine = z[i] * scale, cosine = out * scale;
        c->x[i] = degrees_of(c->y[i], c->x[i]);
        c->y[i] = degrees_of(z[i] + bulge / squeeze * sine * sine * sine,
                             radius - bulge * cosine * cosine * cosine);
    }
}

TARGET static void shift_chunk(const void *shift_step, chunk *c)
{
    const sm_shift_step *step = shift_step;
    if (!step->is_offset)
        shift_geocentric(step, c);
    for (size_t i = 0; step->is_offset && i < c->count; i++) {
        c->y[i] = checked_latitude(c->x[i], c->y[i]) + step->offset[1];
        c->x[i] = wrap(c->x[i] + step->offset[0]) + 0 * c->y[i];
    }
}

TARGET static void run_chunks(void (*kernel)(const void *numbers, chunk *c), const void *numbers,
                              sm_vertices vertices)
{
    chunk c;
    for (size_t done = 0; done < vertices.count; done += CHUNK_VERTICES) {
        size_t count = SM_MIN(vertices.count - done, CHUNK_VERTICES), size = count * sizeof(double);
        c.count = (count + LANES - 1) / LANES;
        c.x[c.count - 1] = c.y[c.count - 1] = all(0);
        memcpy(c.x, vertices.x + done, size);
        memcpy(c.y, vertices.y + done, size);
        kernel(numbers, &c);
        memcpy(vertices.x + done, c.x, size);
        memcpy(vertices.y + done, c.y, size);
    }
}

TARGET static void project(const sm_projection *projection, sm_vertices degrees)
{
    if (projection->kind != SM_PLAIN_DEGREES)
        run_chunks(project_chunk, projection, degrees);
}

TARGET static void unproject(const sm_projection *projection, sm_vertices coordinates)
{
    if (projection->kind != SM_PLAIN_DEGREES)
        run_chunks(unproject_chunk, projection, coordinates);
}

TARGET static void shift(const sm_shift_step *step, sm_vertices degrees)
{
    run_chunks(shift_chunk, step, degrees);
}
