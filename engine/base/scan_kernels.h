/* The vector kernels. scan.c includes this once for each instruction set, having defined:
 *   NAMED, LABEL, TARGET  how this set's functions are named and compiled
 *   VECTOR                its widest vector of bytes
 *   BITS, BITS16          a comparison of VECTOR or of bytes16, as a bit for each lane */

#define LANES sizeof(VECTOR)
#define INLINE TARGET static inline __attribute__((always_inline))

INLINE VECTOR NAMED(load)(const uint8_t *at)
{
    VECTOR lanes;
    memcpy(&lanes, at, sizeof lanes);
    return lanes;
}

INLINE bytes16 NAMED(load16)(const uint8_t *at)
{
    bytes16 lanes;
    memcpy(&lanes, at, sizeof lanes);
    return lanes;
}

/* The place after the highest set bit, or 0. */
INLINE size_t NAMED(bit_length)(uint32_t bits)
{
    return 63 - (size_t)__builtin_clzll((uint64_t)bits * 2 + 1);
}

/* Copies whole cells, and lets each overwrite the blanks of the one before: no branch follows a length. */
INLINE void NAMED(pack_cells)(sm_cells cells, size_t last, uint8_t *bytes, uint32_t *offsets, uint8_t *states)
{
    const uint32_t all = (uint32_t)(((uint64_t)1 << LANES) - 1), tail = all >> (last + LANES - cells.width);
    const uint8_t *cell = cells.first;
    size_t end = offsets[0];
    for (size_t i = 0; i < cells.count; i++, cell += cells.stride) {
        size_t length = 0;
        uint32_t nuls = 0;
#pragma GCC unroll 2
        for (size_t at = 0; at <= last; at += LANES) {
            VECTOR lanes = NAMED(load)(cell + at);
            memcpy(bytes + end + at, &lanes, LANES);
            uint32_t inside = at == last ? tail : all, filled = ~BITS(lanes == ' ') & inside;
            size_t reached = NAMED(bit_length)(filled) + (at & (0 - (size_t)(filled != 0)));
            length = SM_MAX(length, reached);
            nuls |= BITS(lanes == 0) & inside;
        }
        if (__builtin_expect(nuls != 0, 0))
            length = sm_scan_trim((sm_span){ cell, cells.width }).size;
        end += length;
        offsets[i + 1] = (uint32_t)end;
        states[i] = length != 0;
    }
}

TARGET static void NAMED(pack_text)(sm_cells cells, uint8_t *bytes, uint32_t *offsets, uint8_t *states)
{
    if (cells.width == 0)
        pack_text_portable(cells, bytes, offsets, states);
    else if (cells.width <= LANES) /* A constant here unrolls the inner loop. */
        NAMED(pack_cells)(cells, 0, bytes, offsets, states);
    else if (cells.width <= 2 * LANES)
        NAMED(pack_cells)(cells, LANES, bytes, offsets, states);
    else
        NAMED(pack_cells)(cells, (cells.width - 1) / LANES * LANES, bytes, offsets, states);
}

/* The lanes that break UTF-8, each judged by the three bytes before it. */
INLINE VECTOR NAMED(utf8_faults)(const uint8_t *at)
{
    VECTOR byte = NAMED(load)(at), before = NAMED(load)(at - 1);
    VECTOR owed = (VECTOR)((before >= 0xC0) | (NAMED(load)(at - 2) >= 0xE0) | (NAMED(load)(at - 3) >= 0xF0));
    VECTOR follows = (VECTOR)((byte & 0xC0) == 0x80),
           never = (VECTOR)(((byte & 0xFE) == 0xC0) | (byte >= 0xF5));
    VECTOR from_a0 = (VECTOR)(byte >= 0xA0), from_90 = (VECTOR)(byte >= 0x90);
    return (owed ^ follows) | never | ((VECTOR)(before == 0xE0) & ~from_a0) |
           ((VECTOR)(before == 0xED) & from_a0) | ((VECTOR)(before == 0xF0) & ~from_90) |
           ((VECTOR)(before == 0xF4) & from_90);
}

/* The same at either end of the text, with NULs standing in for what lies outside it. */
INLINE VECTOR NAMED(utf8_faults_at_edge)(sm_span text, size_t at)
{
    uint8_t padded[3 + LANES] = { 0 };
    size_t back = at ? 3 : 0;
    memcpy(padded + 3 - back, text.data + at - back, back + SM_MIN(LANES, text.size - at));
    return NAMED(utf8_faults)(padded + 3);
}

TARGET static sm_text_kind NAMED(classify)(sm_span text)
{
    if (text.size < LANES)
        return classify_portable(text);
    VECTOR seen = NAMED(load)(text.data + text.size - LANES);
    for (size_t at = 0; at + LANES < text.size; at += LANES)
        seen |= NAMED(load)(text.data + at);
    if (!BITS(seen >= 0x80))
        return SM_TEXT_ASCII;

    VECTOR faults = NAMED(utf8_faults_at_edge)(text, 0);
    size_t at = LANES;
    /* Even where letters have accents, most of a table is digits, which need no closer look. */
    for (; at + 4 * LANES <= text.size; at += 4 * LANES) {
        const uint8_t *block = text.data + at;
        seen = NAMED(load)(block - 3);
        _Pragma("GCC unroll 4") for (size_t i = 0; i < 4; i++) seen |= NAMED(load)(block + i * LANES);
        for (size_t i = BITS(seen >= 0x80) ? 0 : 4; i < 4; i++)
            faults |= NAMED(utf8_faults)(block + i * LANES);
    }
    for (; at + LANES <= text.size; at += LANES)
        faults |= NAMED(utf8_faults)(text.data + at);
    faults |= NAMED(utf8_faults_at_edge)(text, at);
    return BITS(faults) ? SM_TEXT_OTHER : SM_TEXT_UTF8;
}

/* All ones in the last `count` lanes. */
INLINE bytes16 NAMED(last_lanes)(size_t count)
{
    const bytes16 to_end = { 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1 };
    return (bytes16)(to_end <= (uint8_t)SM_MIN(count, 16));
}

/* Reads the `width` bytes before `end`. `near` and `far` pick them out of the last 16 and the 16 before. */
INLINE unsigned NAMED(read_whole)(const uint8_t *end, size_t width, bytes16 near, uint32_t far,
                                  int64_t *value, bool *negative)
{
    bytes16 lanes = NAMED(load16)(end - 16), figures = lanes - '0', is_digit = (bytes16)(figures <= 9) & near;
    uint32_t digits = BITS16(is_digit), others = BITS16((bytes16)(lanes != ' ') & near) ^ digits;
    uint32_t first = digits & (0 - digits), minus = BITS16(lanes == '-') & others & first >> 1;
    others ^= minus;
    if (width > 16)
        others |= ~BITS16(NAMED(load16)(end - 32) == ' ') & far;
    *value = number_of(figures & is_digit);
    *negative = minus != 0;
    /* Adding the first digit's bit carries right out of a run of digits that reaches the end. */
    return others | ((digits + first) & 0xFFFF) ? SM_CELL_ODD : digits != 0;
}

TARGET static bool NAMED(read_integers)(sm_cells cells, int64_t *values, uint8_t *states)
{
    if (!whole_width_of(cells.width, 0))
        return mark_all_odd(cells, states);
    const bytes16 near = NAMED(last_lanes)(cells.width);
    const uint32_t far = BITS16(NAMED(last_lanes)(cells.width - SM_MIN(cells.width, 16)));
    const uint8_t *end = cells.first + cells.width;
    unsigned seen = 0;
    for (size_t i = 0; i < cells.count; i++, end += cells.stride) {
        int64_t value;
        bool negative;
        unsigned state = NAMED(read_whole)(end, cells.width, near, far, &value, &negative);
        values[i] = (value ^ -(int64_t)negative) + negative;
        states[i] = (uint8_t)state;
        seen |= state;
    }
    return seen & SM_CELL_ODD;
}

TARGET static bool NAMED(read_decimals)(sm_cells cells, size_t decimals, double *values, uint8_t *states)
{
    const size_t point = whole_width_of(cells.width, decimals);
    if (!point)
        return mark_all_odd(cells, states);
    const bytes16 near = NAMED(last_lanes)(point), fractional = NAMED(last_lanes)(decimals);
    const uint32_t far = BITS16(NAMED(last_lanes)(point - SM_MIN(point, 16)));
    const uint32_t tail = BITS16(NAMED(last_lanes)(cells.width - point));
    const double scale = (double)powers_of_ten[decimals];
    const uint8_t *cell = cells.first;
    unsigned seen = 0;
    for (size_t i = 0; i < cells.count; i++, cell += cells.stride) {
        int64_t whole;
        bool negative;
        unsigned state = NAMED(read_whole)(cell + point, point, near, far, &whole, &negative);
        bytes16 lanes = NAMED(load16)(cell + cells.width - 16), figures = lanes - '0';
        bytes16 is_digit = (bytes16)(figures <= 9) & fractional;
        uint32_t fitting = BITS16(is_digit | ((bytes16)(lanes == '.') & ~fractional));
        uint32_t blanks = BITS16(lanes == ' ');
        double value;
        bool sure = join_decimal(whole, number_of(figures & is_digit), scale, &value);
        state = ~(state ? fitting : blanks) & tail || !sure ? SM_CELL_ODD : state;
        values[i] = with_sign(value, negative);
        states[i] = (uint8_t)state;
        seen |= state;
    }
    return seen & SM_CELL_ODD;
}

static const sm_scanner NAMED(scanner) = { LABEL, NAMED(pack_text), NAMED(classify), NAMED(read_integers),
                                           NAMED(read_decimals) };

#undef LANES
#undef INLINE
#undef NAMED
#undef LABEL
#undef TARGET
#undef VECTOR
#undef BITS
