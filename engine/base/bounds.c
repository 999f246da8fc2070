#include "base/bounds.h"

#include <float.h>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Every version keeps the first of two equal values, so that -0 and +0 come out alike on any machine. */

void sm_box_add_points_portable(sm_box *box, const uint8_t *points, size_t count, size_t stride)
{
    for (size_t i = 0; i < count; i++, points += stride) {
        double x = sm_load_f64(points), y = sm_load_f64(points + 8);
        sm_box_extend(box, &(sm_box){ x, y, x, y });
    }
}

static inline __attribute__((always_inline)) void add_points(sm_box *box, const uint8_t *points, size_t count,
                                                             size_t stride, bool copies, uint8_t *to)
{
#if defined(__SSE2__)
    __m128d low = _mm_set_pd(box->ymin, box->xmin), high = _mm_set_pd(box->ymax, box->xmax);
    for (size_t i = 0; i < count; i++, points += stride) {
        __m128d point = _mm_castsi128_pd(_mm_loadu_si128((const void *)points));
        if (copies)
            memcpy(to + 16 * i, &point, 16);
        low = _mm_min_pd(point, low); /* Gives its second operand if either is NaN. */
        high = _mm_max_pd(point, high);
    }
    *box = (sm_box){ low[0], low[1], high[0], high[1] };
#elif defined(__aarch64__)
    float64x2_t low = { box->xmin, box->ymin }, high = { box->xmax, box->ymax };
    for (size_t i = 0; i < count; i++, points += stride) {
        float64x2_t point = vreinterpretq_f64_u8(vld1q_u8(points));
        if (copies)
            memcpy(to + 16 * i, &point, 16);
        low = vbslq_f64(vcltq_f64(point, low), point, low);
        high = vbslq_f64(vcgtq_f64(point, high), point, high);
    }
    *box = (sm_box){ low[0], low[1], high[0], high[1] };
#else
    sm_box_add_points_portable(box, points, count, stride);
    if (copies)
        memcpy(to, points, 16 * count);
#endif
}

void sm_box_add_points(sm_box *box, const uint8_t *points, size_t count, size_t stride)
{
    add_points(box, points, count, stride, false, NULL);
}

void sm_box_copy_points(sm_box *box, uint8_t *to, const uint8_t *points, size_t count)
{
    *box = SM_EMPTY_BOX;
    add_points(box, points, count, 16, true, to);
}

void sm_box_round_out_portable(const sm_box *boxes, size_t count, float *sides, size_t pitch)
{
    for (const sm_box *box = boxes; box < boxes + count; box++, sides++) {
        bool is_somewhere = box->xmax >= -FLT_MAX && box->ymax >= -FLT_MAX;
        sides[0] = is_somewhere ? sm_float_below(box->xmin) : NAN;
        sides[pitch] = is_somewhere ? sm_float_below(box->ymin) : NAN;
        sides[2 * pitch] = is_somewhere ? sm_float_above(box->xmax) : NAN;
        sides[3 * pitch] = is_somewhere ? sm_float_above(box->ymax) : NAN;
    }
}

void sm_box_round_out(const sm_box *boxes, size_t count, float *sides, size_t pitch)
{
#if defined(__SSE2__)
    /* sm_float_above on all four sides at once, with the minima negated. */
    const __m128 flip_minima = _mm_set_ps(0.0f, 0.0f, -0.0f, -0.0f);
    for (const sm_box *box = boxes; box < boxes + count; box++, sides++) {
        __m128d low = _mm_xor_pd(_mm_loadu_pd(&box->xmin), _mm_set1_pd(-0.0)),
                high = _mm_loadu_pd(&box->xmax);
        __m128 near_low = _mm_cvtpd_ps(low), near_high = _mm_cvtpd_ps(high);
        __m128 is_below = _mm_shuffle_ps(_mm_castpd_ps(_mm_cmplt_pd(_mm_cvtps_pd(near_low), low)),
                                         _mm_castpd_ps(_mm_cmplt_pd(_mm_cvtps_pd(near_high), high)), 0x88);
        __m128i bits = _mm_castps_si128(_mm_movelh_ps(near_low, near_high));
        __m128i step = _mm_or_si128(_mm_srai_epi32(bits, 31), _mm_set1_epi32(1));
        bits = _mm_add_epi32(bits, _mm_and_si128(step, _mm_castps_si128(is_below)));
        __m128 rounded = _mm_xor_ps(_mm_castsi128_ps(bits), flip_minima);
        if (_mm_movemask_pd(_mm_cmpge_pd(high, _mm_set1_pd(-FLT_MAX))) != 3)
            rounded = _mm_set1_ps(NAN);
        sides[0] = rounded[0];
        sides[pitch] = rounded[1];
        sides[2 * pitch] = rounded[2];
        sides[3 * pitch] = rounded[3];
    }
#else
    sm_box_round_out_portable(boxes, count, sides, pitch);
#endif
}
