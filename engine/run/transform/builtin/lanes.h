/* Vectors of doubles, and the elementary functions on them.
 *
 * They use only the operations that IEEE 754 rounds exactly, so every lane of every processor gives the same
 * bits. The C library's functions differ between systems. Each is a Taylor series on a short interval, good
 * to a few parts in 10^16, and passes a NaN on. Define SM_AVX2 first to have four lanes. */
#ifndef SM_RUN_TRANSFORM_BUILTIN_LANES_H
#define SM_RUN_TRANSFORM_BUILTIN_LANES_H

#include <math.h>

#include "base/span.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#ifdef SM_AVX2
#define LANES 4
#define TARGET __attribute__((target("avx2")))
#else
#define LANES 2 /* For SSE2 and NEON. Elsewhere the compiler takes one lane at a time. */
#define TARGET
#endif
#define INLINE TARGET static inline __attribute__((always_inline))

#define RADIANS_PER_DEGREE (M_PI / 180)
#define DEGREES_PER_RADIAN (180 / M_PI)
#define ROUNDER 0x1.8p52 /* Adding it leaves the nearest whole number in the low bits. */
#define SIGN_BIT (UINT64_C(1) << 63)
#define BITS_OF_ONE UINT64_C(0x3FF0000000000000)

typedef double lanes __attribute__((vector_size(8 * LANES)));
typedef uint64_t lane_bits __attribute__((vector_size(8 * LANES)));

typedef struct {
    lanes sin, cos;
} angle;

INLINE lanes all(double value)
{
    return value - (lanes){ 0 };
}

INLINE lanes blend(lane_bits mask, lanes yes, lanes no)
{
    return (lanes)((mask & (lane_bits)yes) | (~mask & (lane_bits)no));
}

#define CHOOSE(comparison, yes, no) blend((lane_bits)(comparison), yes, no)
#define FAIL_IF(comparison, value)                                                                           \
    ((lanes)((lane_bits)(comparison) | (lane_bits)(value))) /* All ones is NaN. */

INLINE lanes magnitude(lanes x)
{
    return (lanes)((lane_bits)x & ~SIGN_BIT);
}

INLINE lanes times_sign(lanes x, lanes of)
{
    return (lanes)((lane_bits)x ^ ((lane_bits)of & SIGN_BIT));
}

INLINE lanes at_least(lanes x, double least)
{
    return CHOOSE(x < least, all(least), x);
}

INLINE lanes clamp(lanes x, double limit)
{
    return CHOOSE(magnitude(x) > limit, times_sign(all(limit), x), x);
}

INLINE lanes square_root(lanes x)
{
#if defined(SM_AVX2)
    return _mm256_sqrt_pd(x);
#elif defined(__x86_64__)
    return _mm_sqrt_pd(x);
#elif defined(__aarch64__)
    return vsqrtq_f64(x);
#else
    return (lanes){ sqrt(x[0]), sqrt(x[1]) };
#endif
}

/* The even and the odd terms are summed apart, so that neither waits for the other. */
INLINE lanes polynomial(lanes x, const double *terms, size_t count)
{
    lanes square = x * x, sums[2] = { all(terms[count - 1]), all(terms[count - 2]) };
#pragma GCC unroll 12
    for (size_t i = 2; i < count; i++)
        sums[i % 2] = sums[i % 2] * square + terms[count - 1 - i];
    return sums[(count - 1) % 2] + x * sums[count % 2];
}

/* With `square` at -r * r these are the sine and cosine of r, and at r * r the hyperbolic ones. */
INLINE angle factorial_series(lanes r, lanes square)
{
    static const double odd[] = { 1 / 6.0,        1 / 120.0,        1 / 5040.0,         1 / 362880.0,
                                  1 / 39916800.0, 1 / 6227020800.0, 1 / 1307674368000.0 };
    static const double even[] = { 1 / 2.0,       1 / 24.0,        1 / 720.0,         1 / 40320.0,
                                   1 / 3628800.0, 1 / 479001600.0, 1 / 87178291200.0, 1 / 20922789888000.0 };
    return (angle){ .sin = r + r * square * polynomial(square, odd, SM_COUNT(odd)),
                    .cos = 1 + square * polynomial(square, even, SM_COUNT(even)) };
}

/* The inverse tangent or its hyperbolic twin likewise, for r up to 0.2. */
INLINE lanes inverse_tangent_series(lanes r, lanes square)
{
    static const double terms[] = { 1 / 3.0,  1 / 5.0,  1 / 7.0,  1 / 9.0,  1 / 11.0,
                                    1 / 13.0, 1 / 15.0, 1 / 17.0, 1 / 19.0, 1 / 21.0 };
    return r + r * square * polynomial(square, terms, SM_COUNT(terms));
}

/* Whole quarter turns come off exactly in degrees. */
INLINE angle angle_of(lanes degrees)
{
    lanes rounded = degrees * (1 / 90.0) + ROUNDER;
    lanes r = (degrees - (rounded - ROUNDER) * 90) * RADIANS_PER_DEGREE;
    angle near = factorial_series(r, -(r * r));
    lane_bits quarters = (lane_bits)rounded, is_odd = -(quarters & 1);
    return (angle){ .sin = times_sign(blend(is_odd, near.cos, near.sin), (lanes)(quarters << 62)),
                    .cos = times_sign(blend(is_odd, near.sin, near.cos), (lanes)((quarters + 1) << 62)) };
}

/* As atan2, in degrees. */
INLINE lanes degrees_of(lanes y, lanes x)
{
    lane_bits is_steep = (lane_bits)(magnitude(y) > magnitude(x));
    lanes low = magnitude(blend(is_steep, x, y)), high = magnitude(blend(is_steep, y, x));
    /* The nearest of 0, 22.5 and 45 degrees is taken off. */
    lane_bits is_past_first = (lane_bits)(low > 0.1989 * high),
              is_past_second = (lane_bits)(low > 0.6682 * high);
    lanes tangent = blend(is_past_second, all(1), blend(is_past_first, all(0.41421356237309503), all(0)));
    lanes taken = blend(is_past_second, all(45), blend(is_past_first, all(22.5), all(0)));
    lanes r = (low - tangent * high) / (high + tangent * low + 1e-300);
    lanes degrees = taken + inverse_tangent_series(r, -(r * r)) * DEGREES_PER_RADIAN;
    degrees = blend(is_steep, 90 - degrees, degrees);
    return times_sign(CHOOSE(x < 0, 180 - degrees, degrees), y);
}

/* For x that is not negative. 0 gives -709. */
INLINE lanes logarithm(lanes x)
{
    const uint64_t root_of_half = UINT64_C(0x3FE6A09E667F3BCD);
    lane_bits exponent = ((lane_bits)x + (BITS_OF_ONE - root_of_half)) >> 52;
    lanes near_one = (lanes)((lane_bits)x - (exponent << 52) + BITS_OF_ONE);
    lanes twos = (lanes)(exponent | (lane_bits)all(0x1p52)) - (0x1p52 + 1023);
    lanes r = (near_one - 1) / (near_one + 1);
    return (twos * M_LN2 + 0 * x) + 2 * inverse_tangent_series(r, r * r);
}

typedef struct {
    lanes rising, falling; /* Of x and of -x. */
} exponentials;

/* x is held within 300 of zero, so that the squares of the results are finite too. */
INLINE exponentials exponentials_of(lanes x)
{
    const double log_two_head = 0x1.62E42FEEp-1, log_two_tail = 0x1.A39EF35793C76p-33;
    x = clamp(x, 300);
    lanes rounded = x * M_LOG2E + ROUNDER, twos = rounded - ROUNDER;
    lanes r = x - twos * log_two_head - twos * log_two_tail;
    angle near = factorial_series(r, r * r);
    lane_bits exponent = (lane_bits)rounded << 52;
    return (exponentials){ .rising = (near.cos + near.sin) * (lanes)(BITS_OF_ONE + exponent),
                           .falling = (near.cos - near.sin) * (lanes)(BITS_OF_ONE - exponent) };
}

#endif
