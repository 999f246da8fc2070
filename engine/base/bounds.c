#include "base/bounds.h"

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

void sm_box_add_points(sm_box *box, const uint8_t *points, size_t count, size_t stride)
{
#if defined(__SSE2__)
    __m128d low = _mm_set_pd(box->ymin, box->xmin), high = _mm_set_pd(box->ymax, box->xmax);
    for (size_t i = 0; i < count; i++, points += stride) {
        __m128d point = _mm_castsi128_pd(_mm_loadu_si128((const void *)points));
        low = _mm_min_pd(point, low); /* Gives its second operand if either is NaN. */
        high = _mm_max_pd(point, high);
    }
    *box = (sm_box){ low[0], low[1], high[0], high[1] };
#elif defined(__aarch64__)
    float64x2_t low = { box->xmin, box->ymin }, high = { box->xmax, box->ymax };
    for (size_t i = 0; i < count; i++, points += stride) {
        float64x2_t point = vreinterpretq_f64_u8(vld1q_u8(points));
        low = vbslq_f64(vcltq_f64(point, low), point, low);
        high = vbslq_f64(vcgtq_f64(point, high), point, high);
    }
    *box = (sm_box){ low[0], low[1], high[0], high[1] };
#else
    sm_box_add_points_portable(box, points, count, stride);
#endif
}
