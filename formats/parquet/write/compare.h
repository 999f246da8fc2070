/* Which of 32 pairs of bytes differ, as a bit for each, in a version for each instruction set. */
#ifndef SM_PARQUET_WRITE_COMPARE_H
#define SM_PARQUET_WRITE_COMPARE_H

#include "parquet/write/bits.h"

typedef uint32_t sm_comparer(const uint8_t *a, const uint8_t *b);

SM_SPECIALISED uint32_t sm_compare_scalar(const uint8_t *a, const uint8_t *b)
{
    const uint64_t low_seven = 0x7F7F7F7F7F7F7F7Fu, gather_top_bits = 0x0002040810204081u;
    uint32_t differing = 0;
    for (unsigned i = 0; i < 32; i += 8) {
        uint64_t difference = sm_load_u64(a + i) ^ sm_load_u64(b + i);
        uint64_t tops = (((difference & low_seven) + low_seven) | difference) & ~low_seven;
        differing |= (uint32_t)(tops * gather_top_bits >> 56) << i;
    }
    return differing;
}

#if defined(__x86_64__)
#include <immintrin.h>

/* Every processor with the first has the others. */
#define SM_WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))

SM_WITH_AVX2 SM_SPECIALISED uint32_t sm_compare_avx2(const uint8_t *a, const uint8_t *b)
{
    __m256i same =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a), _mm256_loadu_si256((const void *)b));
    return ~(uint32_t)_mm256_movemask_epi8(same);
}
#elif defined(__aarch64__)
#include <arm_neon.h>

SM_SPECIALISED uint32_t sm_compare_neon(const uint8_t *a, const uint8_t *b)
{
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t sums = vpaddq_u8(vbicq_u8(weights, vceqq_u8(vld1q_u8(a), vld1q_u8(b))),
                                vbicq_u8(weights, vceqq_u8(vld1q_u8(a + 16), vld1q_u8(b + 16))));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}
#endif

#endif
