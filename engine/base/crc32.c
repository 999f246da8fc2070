#include "base/crc32.h"

#include <zlib.h>

static uint32_t crc_portable(uint32_t crc, const uint8_t *data, size_t size)
{
    return size ? (uint32_t)crc32_z(crc, data, size) : crc;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define CARRYLESS __attribute__((target("pclmul")))

/* Moves `sum` ahead to where `next` lies, as a product modulo the CRC's polynomial, and adds the two. */
CARRYLESS static inline __m128i fold(__m128i sum, __m128i distance, __m128i next)
{
    return _mm_clmulepi64_si128(sum, distance, 0x00) ^ _mm_clmulepi64_si128(sum, distance, 0x11) ^ next;
}

static inline __m128i load(const uint8_t *at)
{
    return _mm_loadu_si128((const void *)at);
}

/* Folds 64 bytes or more down to 16 that have the same CRC, and leaves those to zlib. */
CARRYLESS static uint32_t crc_folded(uint32_t crc, const uint8_t *data, size_t size)
{
    /* x^(n - 32) and x^(n + 32), bit-reflected, for distances n of 512 and 128 bits. */
    const __m128i by_64 = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
    const __m128i by_16 = _mm_set_epi64x(0x0CCAA009E, 0x1751997D0);
    __m128i a = load(data) ^ _mm_cvtsi32_si128((int)~crc), b = load(data + 16), c = load(data + 32),
            d = load(data + 48);
    for (data += 64, size -= 64; size >= 64; data += 64, size -= 64) {
        a = fold(a, by_64, load(data));
        b = fold(b, by_64, load(data + 16));
        c = fold(c, by_64, load(data + 32));
        d = fold(d, by_64, load(data + 48));
    }
    uint8_t last[16];
    _mm_storeu_si128((void *)last, fold(fold(fold(a, by_16, b), by_16, c), by_16, d));
    return crc_portable(crc_portable(UINT32_MAX, last, sizeof last), data, size);
}
#endif

uint32_t sm_crc32(uint32_t crc, sm_span bytes)
{
#if defined(__x86_64__)
    if (bytes.size >= 64 && __builtin_cpu_supports("pclmul"))
        return crc_folded(crc, bytes.data, bytes.size);
#endif
    return crc_portable(crc, bytes.data, bytes.size);
}
