/* The latitudes that stand in for the geodetic one, after Karney, "On auxiliary latitudes" (2024). */
#ifndef SM_RUN_TRANSFORM_BUILTIN_LATITUDES_H
#define SM_RUN_TRANSFORM_BUILTIN_LATITUDES_H

#include "run/transform/builtin/kernels.h"
#include "run/transform/builtin/lanes.h"

/* That of the double nearest to a right angle. With it a pole needs few cases of its own, and lies as far up
 * a Mercator map as it does in PROJ. */
#define POLE_COSINE 6.123233995736766e-17

INLINE angle latitude_of(lanes degrees)
{
    angle latitude = angle_of(degrees);
    latitude.cos = at_least(latitude.cos, POLE_COSINE);
    return latitude;
}

/* By Clenshaw's recurrence. */
INLINE lanes sum_series(const sm_series *series, angle x)
{
    lanes twice_cos = 2 * (x.cos - x.sin) * (x.cos + x.sin);
    lanes sum = all(series->terms[SM_SERIES_TERMS - 1]), before = all(0);
#pragma GCC unroll 6
    for (size_t i = SM_SERIES_TERMS - 1; i > 0; i--) {
        lanes next = twice_cos * sum + (series->terms[i - 1] - before);
        before = sum;
        sum = next;
    }
    return 2 * x.sin * x.cos * sum;
}

/* The series comes to a hundredth of a radian at most, so its sine and cosine need few terms. */
INLINE angle add_series(const sm_series *series, angle x)
{
    lanes step = sum_series(series, x), square = step * step;
    lanes sine = step + step * square * (square * (1 / 120.0) - 1 / 6.0);
    lanes cosine = 1 + square * (square * (1 / 24.0) - 0.5);
    return (angle){ .sin = x.sin * cosine + x.cos * sine, .cos = x.cos * cosine - x.sin * sine };
}

/* The isometric latitude is the northing of a Mercator map of the unit sphere. */
INLINE lanes to_isometric(angle latitude)
{
    lanes ratio = (1 + magnitude(latitude.sin)) / at_least(latitude.cos, POLE_COSINE / 2);
    return times_sign(logarithm(ratio), latitude.sin);
}

INLINE angle from_isometric(lanes isometric)
{
    exponentials power = exponentials_of(isometric);
    lanes scale = 1 / (power.rising + power.falling);
    return (angle){ .sin = (power.rising - power.falling) * scale, .cos = 2 * scale };
}

#endif
