#include "parquet/write/frame.h"

#include "parquet/write/fse.h"

#define MAGIC 0xFD2FB528u
#define SINGLE_SEGMENT_WITH_U32_SIZE 0xA0
#define MAX_BLOCK ((uint32_t)128 << 10)
#define MAX_BLOCK_MATCHES 0x7EFF /* The most that a two-byte count holds. */
#define BLOCK_HEADER 3
#define LITERALS_HEADER 3

/* Room for a block that turns out no smaller, before it is written again raw. */
#define BLOCK_OVERSHOOT (3 * SM_FSE_DESCRIPTION_MAX + 64)

enum { BLOCK_RAW = 0, BLOCK_COMPRESSED = 2 };
enum { LITERALS, OFFSETS, LENGTHS, CODERS }; /* In the order of their descriptions. */

typedef struct {
    const uint8_t *from; /* The first byte that no block holds yet. */
    sm_match *next, *end;
    uint32_t recent[3]; /* The last three offsets, which have short codes. */
} frame_state;

/* The extra bits that follow each code for a count of literals, and for a match's length less three.
 * A code covers as many values as its bits can tell apart, starting where the one before it ends. */
static const uint8_t literal_bits[36] = { [16] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  6,
                                          7,        8, 9, 10, 11, 12, 13, 14, 15, 16 };
static const uint8_t length_bits[53] = { [32] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  4, 5,
                                         7,        8, 9, 10, 11, 12, 13, 14, 15, 16 };

/* Returns the code for `value`, and leaves its extra bits there. Values below `first` are their own code. */
SM_SPECIALISED uint32_t split_code(uint32_t *value, const uint8_t *bits, uint32_t first)
{
    uint32_t code = SM_MIN(*value, first);
    *value -= code;
    while (*value && *value >> bits[code])
        *value -= 1u << bits[code++];
    return code;
}

/* 1 to 3 name a recent offset, shifted by one if there are no literals. Anything higher is the offset + 3. */
SM_SPECIALISED uint32_t offset_value(uint32_t *recent, uint32_t offset, bool has_literals)
{
    uint32_t first = recent[0], second = recent[1], third = recent[2];
    if (offset == first && has_literals)
        return 1;
    recent[0] = offset;
    recent[1] = first;
    recent[2] = offset == second ? third : second;
    return offset == second ? 1u + has_literals : offset == third ? 2u + has_literals : offset + 3;
}

/* Most matches are plain: at the offset of the one before, and so short that their two counts are their
 * codes. A match's `spare` gets its codes, a byte each, and a flag if it is not plain. */
#define PLAIN_CODES 16
#define NOT_PLAIN ((uint32_t)1 << 24)

typedef struct {
    uint32_t codes[CODERS][SM_FSE_SYMBOLS];
    uint32_t plain[PLAIN_CODES][PLAIN_CODES]; /* By length and literals: one count instead of three. */
} tally;

/* Leaves only the extra bits in the match's other members. */
static inline void take_other_match(sm_match *match, uint32_t *recent, tally *counts)
{
    uint32_t literals = match->literals, length = match->length - SM_MIN_MATCH;
    uint32_t offset = offset_value(recent, match->offset, literals != 0);
    uint32_t offset_code = 31 - (uint32_t)__builtin_clz(offset);
    uint32_t literal_code = split_code(&literals, literal_bits, 16);
    uint32_t length_code = split_code(&length, length_bits, 32);
    counts->codes[LITERALS][literal_code]++;
    counts->codes[OFFSETS][offset_code]++;
    counts->codes[LENGTHS][length_code]++;
    match->offset = offset ^ 1u << offset_code;
    match->literals = literals;
    match->length = length;
    match->spare = literal_code | length_code << 8 | offset_code << 16 | NOT_PLAIN;
}

/* Takes as many matches as fit in a block: copies their literals to `at`, and counts their codes. Returns
 * the end of the literals. */
static uint8_t *take_matches(frame_state *state, uint8_t *at, tally *counts)
{
    sm_match *match = state->next, *last = match + SM_MIN(state->end - match, MAX_BLOCK_MATCHES);
    const uint8_t *start = state->from;
    size_t taken = 0;
    for (uint32_t offset = state->recent[0]; match < last; match++) {
        size_t literals = match->literals, excess = match->length - SM_MIN_MATCH;
        size_t next = taken + literals + excess + SM_MIN_MATCH;
        if (next > MAX_BLOCK)
            break;
        memcpy(at, start + taken, 16);
        if (__builtin_expect(
                match->offset == offset && literals - 1 < PLAIN_CODES - 1 && excess < PLAIN_CODES, 1)) {
            counts->plain[excess][literals]++;
            match->spare = (uint32_t)(literals | excess << 8);
        } else {
            if (literals > 16)
                memcpy(at, start + taken, literals);
            offset = match->offset;
            take_other_match(match, state->recent, counts);
        }
        at += literals;
        taken = next;
    }
    state->next = match;
    state->from = start + taken;
    for (size_t length = 0; length < PLAIN_CODES; length++)
        for (size_t literals = 0; literals < PLAIN_CODES; literals++) {
            counts->codes[LITERALS][literals] += counts->plain[length][literals];
            counts->codes[OFFSETS][0] += counts->plain[length][literals];
            counts->codes[LENGTHS][length] += counts->plain[length][literals];
        }
    return at;
}

SM_SPECIALISED void shed(const sm_fse *table, uint32_t *state, uint32_t code, sm_packer *to)
{
    uint32_t before = *state;
    unsigned count = sm_fse_step(table, state, code);
    sm_pack_later(to, before & ((1u << count) - 1), count);
}

SM_SPECIALISED void put_extra_bits(const sm_match *match, sm_packer *to)
{
    uint8_t literal_code = (uint8_t)match->spare, length_code = (uint8_t)(match->spare >> 8);
    if (literal_code >= 16 || length_code >= 32) {
        sm_pack(to, match->literals, literal_bits[literal_code]);
        sm_pack_later(to, match->length, length_bits[length_code]);
    }
    sm_pack_later(to, match->offset, match->spare >> 16 & 0xFF);
}

/* The decoder reads this stream from its end, so it is written from the last match to the first.
 * Gives up, with NULL, at `limit`. */
SM_SPECIALISED uint8_t *put_codes(const sm_fse *tables, const sm_match *first, const sm_match *match,
                                  uint8_t *at, const uint8_t *limit)
{
    sm_packer to = { at, 0, 0 };
    uint32_t literal_state = SM_FSE_STATES, offset_state = SM_FSE_STATES, length_state = SM_FSE_STATES;
    uint32_t codes = (--match)->spare; /* No state comes before the first, so it sheds nothing. */
    sm_fse_step(&tables[OFFSETS], &offset_state, codes >> 16 & 0xFF);
    sm_fse_step(&tables[LENGTHS], &length_state, codes >> 8 & 0xFF);
    sm_fse_step(&tables[LITERALS], &literal_state, codes & 0xFF);
    if (codes & NOT_PLAIN)
        put_extra_bits(match, &to);
    for (sm_pack_flush(&to); match != first && to.at < limit; sm_pack_flush(&to)) {
        codes = (--match)->spare;
        if (__builtin_expect(codes < NOT_PLAIN, 1)) {
            shed(&tables[OFFSETS], &offset_state, 0, &to);
            shed(&tables[LENGTHS], &length_state, codes >> 8, &to);
            shed(&tables[LITERALS], &literal_state, codes & 0xFF, &to);
        } else {
            shed(&tables[OFFSETS], &offset_state, codes >> 16 & 0xFF, &to);
            shed(&tables[LENGTHS], &length_state, codes >> 8 & 0xFF, &to);
            shed(&tables[LITERALS], &literal_state, codes & 0xFF, &to);
            put_extra_bits(match, &to);
        }
    }
    sm_pack(&to, length_state - SM_FSE_STATES, SM_FSE_LOG);
    sm_pack(&to, offset_state - SM_FSE_STATES, SM_FSE_LOG);
    sm_pack(&to, literal_state - SM_FSE_STATES, SM_FSE_LOG);
    sm_pack(&to, 1, 1);
    return match == first ? sm_pack_end(&to) : NULL;
}

#if defined(__x86_64__)
/* The same code, with shifts by a variable count that take one step instead of three. */
__attribute__((target("bmi,bmi2"))) static uint8_t *put_codes_bmi2(const sm_fse *tables,
                                                                   const sm_match *first, const sm_match *end,
                                                                   uint8_t *at, const uint8_t *limit)
{
    return put_codes(tables, first, end, at, limit);
}
#endif

static uint8_t *put_codes_fastest(const sm_fse *tables, const sm_match *first, const sm_match *end,
                                  uint8_t *at, const uint8_t *limit)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("bmi2"))
        return put_codes_bmi2(tables, first, end, at, limit);
#endif
    return put_codes(tables, first, end, at, limit);
}

static void put_u24(uint8_t *at, size_t value)
{
    sm_store_u16(at, (uint16_t)value);
    at[2] = (uint8_t)(value >> 16);
}

static uint8_t *put_raw_block(uint8_t *at, const uint8_t *from, size_t size)
{
    put_u24(at, size << 3 | BLOCK_RAW << 1);
    memcpy(at + BLOCK_HEADER, from, size);
    return at + BLOCK_HEADER + size;
}

/* The next match must fit in a block. */
static uint8_t *put_block(frame_state *state, uint8_t *block)
{
    enum { RAW_LITERALS_WITH_20_BIT_SIZE = 0x0C, ALL_TABLES_DESCRIBED = 0xA8 };
    const frame_state before = *state;
    tally counts = { 0 };
    uint8_t *content = block + BLOCK_HEADER, *literals = content + LITERALS_HEADER;
    uint8_t *at = take_matches(state, literals, &counts);
    size_t count = (size_t)(state->next - before.next), size = (size_t)(state->from - before.from);
    put_u24(content, (size_t)(at - literals) << 4 | RAW_LITERALS_WITH_20_BIT_SIZE);
    if (count >= 128)
        *at++ = (uint8_t)(128 + (count >> 8));
    *at++ = (uint8_t)count;
    *at++ = ALL_TABLES_DESCRIBED;
    sm_fse tables[CODERS];
    for (size_t i = 0; i < CODERS; i++)
        at = sm_fse_build(&tables[i], counts.codes[i], at);
    at = put_codes_fastest(tables, before.next, state->next, at, content + size);
    if (!at || at >= content + size) {
        memcpy(state->recent, before.recent, sizeof before.recent);
        return put_raw_block(block, before.from, size);
    }
    put_u24(block, (size_t)(at - content) << 3 | BLOCK_COMPRESSED << 1);
    return at;
}

/* Writes one block, however long the next match or the literals before it are. */
static uint8_t *put_next(frame_state *state, const uint8_t *page_end, uint8_t *at)
{
    sm_match *next = state->next;
    bool is_past_matches = next == state->end;
    if (!is_past_matches && next->literals + next->length <= MAX_BLOCK)
        return put_block(state, at);
    size_t literals = is_past_matches ? (size_t)(page_end - state->from) : next->literals;
    if (is_past_matches || literals) {
        uint32_t size = (uint32_t)SM_MIN(literals, MAX_BLOCK);
        at = put_raw_block(at, state->from, size);
        state->from += size;
        if (!is_past_matches)
            next->literals -= size;
        return at;
    }
    sm_match front = { .offset = next->offset, .length = MAX_BLOCK - SM_MIN_MATCH }, *end = state->end;
    next->length -= front.length;
    state->next = &front;
    state->end = &front + 1;
    at = put_block(state, at);
    state->next = next;
    state->end = end;
    return at;
}

void sm_write_frame(sm_span page, sm_match *matches, size_t count, sm_buffer *frame)
{
    frame->size = 0;
    uint8_t *at = sm_buffer_reserve(frame, page.size + page.size / 1024 + BLOCK_OVERSHOOT), *last_block;
    if (!at)
        return;
    sm_store_u32(at, MAGIC);
    at[4] = SINGLE_SEGMENT_WITH_U32_SIZE;
    sm_store_u32(at + 5, (uint32_t)page.size);
    at += 9;
    frame_state state = { page.data, matches, matches + count, { 1, 4, 8 } };
    do
        at = put_next(&state, page.data + page.size, last_block = at);
    while (state.from != page.data + page.size);
    *last_block |= 1;
    frame->size = (size_t)(at - frame->data);
}
