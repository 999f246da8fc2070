#include "base/scan.h"

#include "base/utf8.h"

#define MAX_DIGITS 16
#define MAX_DECIMALS 15 /* So that a fraction's digits are exact as a double. */
#define MAX_WHOLE_WIDTH 32

static const uint64_t powers_of_ten[MAX_DECIMALS + 1] = { 1,
                                                          10,
                                                          100,
                                                          1000,
                                                          10000,
                                                          100000,
                                                          1000000,
                                                          10000000,
                                                          100000000,
                                                          1000000000,
                                                          10000000000,
                                                          100000000000,
                                                          1000000000000,
                                                          10000000000000,
                                                          100000000000000,
                                                          1000000000000000 };

/* How many bytes of a plain cell lie before its point, or 0 if no cell of this layout is plain. */
static size_t whole_width_of(size_t width, size_t decimals)
{
    size_t tail = decimals ? decimals + 1 : 0;
    return decimals <= MAX_DECIMALS && width > tail && width - tail <= MAX_WHOLE_WIDTH ? width - tail : 0;
}

static bool mark_all_odd(sm_cells cells, uint8_t *states)
{
    memset(states, SM_CELL_ODD, cells.count);
    return cells.count > 0;
}

/* The double nearest to whole + fraction / scale. False where plain arithmetic cannot be sure of it. */
static inline bool join_decimal(int64_t whole, int64_t fraction, double scale, double *value)
{
    double scaled = (double)whole * scale + (double)fraction;
    if (scaled < 0x1p53) { /* Both operands are exact, so one division rounds correctly. */
        *value = scaled / scale;
        return true;
    }
    /* `share` is off by 2^-54 at most. The sum stands if twice that could not change how it rounds. */
    double share = (double)fraction / scale, sum = (double)whole + share,
           lost = ((double)whole - sum) + share;
    *value = sum;
    return whole < (int64_t)1 << 50 && sum + (lost + 0x1p-53) == sum && sum + (lost - 0x1p-53) == sum;
}

static inline double with_sign(double magnitude, bool negative)
{
    uint64_t bits = sm_load_u64(&magnitude) | (uint64_t)negative << 63;
    return sm_load_f64(&bits);
}

static void pack_text_portable(sm_cells cells, uint8_t *bytes, uint32_t *offsets, uint8_t *states)
{
    for (size_t i = 0; i < cells.count; i++) {
        sm_span text = sm_scan_trim(sm_cells_get(cells, i));
        memcpy(bytes + offsets[i], text.data, text.size);
        offsets[i + 1] = offsets[i] + (uint32_t)text.size;
        states[i] = text.size > 0;
    }
}

static sm_text_kind classify_portable(sm_span text)
{
    unsigned seen = 0;
    for (size_t i = 0; i < text.size; i++)
        seen |= text.data[i];
    if (seen < 0x80)
        return SM_TEXT_ASCII;
    return sm_utf8_prefix(text) == text.size ? SM_TEXT_UTF8 : SM_TEXT_OTHER;
}

static bool read_digits(const uint8_t *at, size_t count, int64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        if (at[i] < '0' || at[i] > '9')
            return false;
        *value = *value * 10 + (at[i] - '0');
    }
    return true;
}

static uint8_t read_whole(const uint8_t *cell, size_t width, int64_t *value, bool *negative)
{
    size_t at = 0;
    while (at < width && cell[at] == ' ')
        at++;
    if (at == width)
        return SM_CELL_BLANK;
    *negative = cell[at] == '-';
    size_t count = width - at - *negative;
    return count && width - at <= MAX_DIGITS && read_digits(cell + width - count, count, value)
               ? SM_CELL_PLAIN
               : SM_CELL_ODD;
}

static bool read_integers_portable(sm_cells cells, int64_t *values, uint8_t *states)
{
    if (!whole_width_of(cells.width, 0))
        return mark_all_odd(cells, states);
    unsigned seen = 0;
    for (size_t i = 0; i < cells.count; i++) {
        int64_t value = 0;
        bool negative = false;
        seen |= states[i] = read_whole(sm_cells_get(cells, i).data, cells.width, &value, &negative);
        values[i] = negative ? -value : value;
    }
    return seen & SM_CELL_ODD;
}

static bool read_decimals_portable(sm_cells cells, size_t decimals, double *values, uint8_t *states)
{
    size_t point = whole_width_of(cells.width, decimals);
    if (!point)
        return mark_all_odd(cells, states);
    unsigned seen = 0;
    for (size_t i = 0; i < cells.count; i++) {
        const uint8_t *cell = sm_cells_get(cells, i).data;
        int64_t whole = 0, fraction = 0;
        bool negative = false;
        double value = 0;
        uint8_t state = read_whole(cell, point, &whole, &negative);
        bool sound =
            state == SM_CELL_PLAIN &&
            (!decimals || (cell[point] == '.' && read_digits(cell + point + 1, decimals, &fraction))) &&
            join_decimal(whole, fraction, (double)powers_of_ten[decimals], &value);
        for (size_t at = point; at < cells.width && state == SM_CELL_BLANK; at++)
            state = cell[at] == ' ' ? SM_CELL_BLANK : SM_CELL_ODD;
        seen |= states[i] = sound || state == SM_CELL_BLANK ? state : SM_CELL_ODD;
        values[i] = with_sign(value, negative);
    }
    return seen & SM_CELL_ODD;
}

const sm_scanner sm_scanner_portable = { .name = "portable",
                                         .pack_text = pack_text_portable,
                                         .classify = classify_portable,
                                         .read_integers = read_integers_portable,
                                         .read_decimals = read_decimals_portable };

/* Each instruction set supplies a few primitives, from which scan_kernels.h makes a scanner. */

typedef uint8_t bytes16 __attribute__((vector_size(16)));

#if defined(__x86_64__)
#include <immintrin.h>

typedef uint8_t bytes32 __attribute__((vector_size(32)));

#define BITS16(lanes) ((uint32_t)_mm_movemask_epi8((__m128i)(lanes)))

/* The number whose decimal digits are the lanes, first lane highest. */
static inline int64_t number_of(bytes16 digits)
{
    __m128i twos = _mm_srli_epi16(_mm_mullo_epi16((__m128i)digits, _mm_set1_epi16(10 * 256 + 1)), 8);
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(0x10000 + 100));
    __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(0x10000 + 10000));
    int64_t both = _mm_cvtsi128_si64(eights);
    return (both & 0xFFFFFFFF) * 100000000 + (both >> 32);
}

#define NAMED(name) name##_sse2
#define LABEL "SSE2"
#define TARGET
#define VECTOR bytes16
#define BITS BITS16
#include "base/scan_kernels.h"

#define NAMED(name) name##_avx2
#define LABEL "AVX2"
#define TARGET __attribute__((target("avx2,bmi,bmi2,lzcnt")))
#define VECTOR bytes32
#define BITS(lanes) ((uint32_t)_mm256_movemask_epi8((__m256i)(lanes)))
#include "base/scan_kernels.h"

const sm_scanner *sm_scanner_at(size_t index)
{
    static const sm_scanner *const all[] = { &scanner_avx2, &scanner_sse2, &sm_scanner_portable };
    index += !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"));
    return index < SM_COUNT(all) ? all[index] : NULL;
}

#elif defined(__aarch64__)
#include <arm_neon.h>

static inline uint32_t bits_of(uint8x16_t lanes)
{
    uint8x16_t bits = vandq_u8(lanes, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
    return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}

#define BITS16(lanes) bits_of((uint8x16_t)(lanes))

static inline int64_t number_of(bytes16 digits)
{
    uint16x8_t twos = vpaddlq_u8(vmulq_u8((uint8x16_t)digits, vreinterpretq_u8_u16(vdupq_n_u16(0x100 + 10))));
    uint32x4_t fours = vpaddlq_u16(vmulq_u16(twos, vreinterpretq_u16_u32(vdupq_n_u32(0x10000 + 100))));
    uint64x2_t eights =
        vpaddlq_u32(vmulq_u32(fours, vreinterpretq_u32_u64(vdupq_n_u64(0x100000000 + 10000))));
    return (int64_t)(vgetq_lane_u64(eights, 0) * 100000000 + vgetq_lane_u64(eights, 1));
}

#define NAMED(name) name##_neon
#define LABEL "NEON"
#define TARGET
#define VECTOR bytes16
#define BITS BITS16
#include "base/scan_kernels.h"

const sm_scanner *sm_scanner_at(size_t index)
{
    if (index == 0)
        return &scanner_neon;
    return index == 1 ? &sm_scanner_portable : NULL;
}

#else

const sm_scanner *sm_scanner_at(size_t index)
{
    return index == 0 ? &sm_scanner_portable : NULL;
}

#endif
