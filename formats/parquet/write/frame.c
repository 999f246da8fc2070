#include "parquet/write/frame.h"

#define MAGIC 0xFD2FB528u
#define SINGLE_SEGMENT_WITH_U32_SIZE 0xA0
#define BLOCK_HEADER 3
#define LITERALS_HEADER 3

/* Room for a block that turns out no smaller, before it is written again raw. */
#define BLOCK_OVERSHOOT (3 * SM_FSE_DESCRIPTION_MAX + 64)

enum { BLOCK_RAW = 0, BLOCK_COMPRESSED = 2 };

static void count_codes(sm_frame *frame, size_t count, uint32_t (*counts)[SM_FSE_SYMBOLS])
{
    /* Neighbours are mostly alike, and would wait for each other, so each row has four copies of its counts.
     */
    enum { COPY = 64, LITERAL_CODES = 40 /* There are 36, but this fills vectors. */ };
    uint16_t *pairs = frame->pair_counts;
    const uint64_t *match = frame->matches, *end = match + count;
    for (; end - match >= 4; match += 4)
        _Pragma("GCC unroll 4") for (size_t i = 0; i < 4; i++) pairs[(uint16_t)match[i] + i * COPY]++;
    for (; match < end; match++)
        pairs[(uint16_t)*match]++;
    for (size_t length = 0; length < SM_FSE_SYMBOLS; length++, pairs += 4 * COPY) {
        uint32_t sum = 0;
        for (size_t i = 0; i < LITERAL_CODES; i++) {
            uint16_t both =
                (uint16_t)(pairs[i] + pairs[COPY + i] + pairs[2 * COPY + i] + pairs[3 * COPY + i]);
            counts[SM_CODER_LITERALS][i] += both;
            sum += both;
        }
        counts[SM_CODER_LENGTHS][length] = sum;
        if (sum)
            memset(pairs, 0, sizeof *pairs * 4 * COPY);
    }
    for (size_t code = 1; code < SM_FSE_SYMBOLS; code++)
        count -= counts[SM_CODER_OFFSETS][code] = frame->offset_counts[code];
    counts[SM_CODER_OFFSETS][0] = (uint32_t)count;
}

SM_SPECIALISED void put_match(const sm_fse *tables, size_t *states, const uint8_t *match, sm_packer *to)
{
    sm_fse_put(&tables[SM_CODER_OFFSETS], &states[SM_CODER_OFFSETS], match[2], to);
    sm_fse_put(&tables[SM_CODER_LENGTHS], &states[SM_CODER_LENGTHS], match[1], to);
    sm_fse_put(&tables[SM_CODER_LITERALS], &states[SM_CODER_LITERALS], match[0], to);
}

SM_SPECIALISED void put_plain_match(const sm_fse *tables, size_t *states, const uint8_t *match, sm_packer *to)
{
    sm_fse_put(&tables[SM_CODER_OFFSETS], &states[SM_CODER_OFFSETS], 0, to);
    sm_fse_put(&tables[SM_CODER_LENGTHS], &states[SM_CODER_LENGTHS], match[1], to);
    sm_fse_put(&tables[SM_CODER_LITERALS], &states[SM_CODER_LITERALS], match[0], to);
}

SM_SPECIALISED void put_extra_bits(const uint64_t *match, sm_packer *to)
{
    const uint8_t *bytes = (const void *)match;
    sm_pack(to, sm_load_u32(bytes + 4), bytes[3]);
}

/* The decoder reads this stream from its end, so it is written from the last match to the first.
 * Gives up, with NULL, at `limit`. */
SM_SPECIALISED uint8_t *put_codes(const sm_frame *frame, const uint64_t *match, uint8_t *at,
                                  const uint8_t *limit)
{
    const sm_fse *tables = frame->tables;
    size_t states[SM_CODERS] = { 0 };
    sm_packer to = { at, 0, 0 };
    put_match(tables, states, (const void *)--match, &(sm_packer){ 0 }); /* No state is before it. */
    put_extra_bits(match, &to);
    while (match > frame->matches && to.at < limit) {
        /* A match adds 7 bytes at the most, so this many need no check. */
        const uint64_t *stop = match - SM_MIN(match - frame->matches, (limit - to.at) / 7 + 1);
        for (; match - stop >= 2; match -= 2) {
            if ((match[-1] | match[-2]) >> 16) {
                put_match(tables, states, (const void *)(match - 1), &to);
                put_extra_bits(match - 1, &to);
                put_match(tables, states, (const void *)(match - 2), &to);
                put_extra_bits(match - 2, &to);
                continue;
            }
            put_plain_match(tables, states, (const void *)(match - 1), &to);
            put_plain_match(tables, states, (const void *)(match - 2), &to);
            sm_pack_flush(&to);
        }
        if (match > stop) {
            put_match(tables, states, (const void *)--match, &to);
            put_extra_bits(match, &to);
        }
    }
    sm_pack(&to, states[SM_CODER_LENGTHS], SM_FSE_LOG);
    sm_pack(&to, states[SM_CODER_OFFSETS], SM_FSE_LOG);
    sm_pack(&to, states[SM_CODER_LITERALS], SM_FSE_LOG);
    sm_pack(&to, 1, 1);
    return match == frame->matches ? sm_pack_end(&to) : NULL;
}

#if defined(__x86_64__)
SM_WITH_BMI2 static uint8_t *put_codes_bmi2(const sm_frame *frame, const uint64_t *end, uint8_t *at,
                                            const uint8_t *limit)
{
    return put_codes(frame, end, at, limit);
}
#endif

static uint8_t *put_matches(sm_frame *frame, const uint64_t *end, uint8_t *at, const uint8_t *limit)
{
    enum { ALL_TABLES_DESCRIBED = 0xA8 };
    size_t count = (size_t)(end - frame->matches);
    if (count >= 128)
        *at++ = (uint8_t)(128 + (count >> 8));
    *at++ = (uint8_t)count;
    if (!count)
        return at;
    *at++ = ALL_TABLES_DESCRIBED;
    uint32_t counts[SM_CODERS][SM_FSE_SYMBOLS] = { 0 };
    count_codes(frame, count, counts);
    for (size_t i = 0; i < SM_CODERS; i++)
        at = sm_fse_build(&frame->tables[i], SM_FSE_LOG, counts[i], at);
#if defined(__x86_64__)
    if (__builtin_cpu_supports("bmi2"))
        return put_codes_bmi2(frame, end, at, limit);
#endif
    return put_codes(frame, end, at, limit);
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

/* The literals lie after room for their header. Returns the end of their section. */
static uint8_t *put_literals(const sm_frame *frame, uint8_t *section, uint8_t *end)
{
    enum { RAW_LITERALS_WITH_20_BIT_SIZE = 0x0C };
    sm_span literals = { section + LITERALS_HEADER, (size_t)(end - section) - LITERALS_HEADER };
    sm_span coded = frame->code_literals(frame->context, literals);
    if (coded.size && coded.size < literals.size) {
        memcpy(section, coded.data, coded.size);
        return section + coded.size;
    }
    put_u24(section, literals.size << 4 | RAW_LITERALS_WITH_20_BIT_SIZE);
    return end;
}

static sm_frame_cursor begin_block(sm_frame *frame, uint8_t *block, uint32_t position)
{
    frame->last_block = frame->block;
    frame->block = block;
    frame->block_start = position;
    memcpy(frame->recent_before, frame->recent, sizeof frame->recent);
    memset(frame->offset_counts, 0, sizeof frame->offset_counts);
    return (sm_frame_cursor){ frame->matches, block + BLOCK_HEADER + LITERALS_HEADER, position };
}

sm_frame_cursor sm_frame_end_block(sm_frame *frame, sm_frame_cursor at, uint32_t position)
{
    size_t size = position - frame->block_start, rest = position - at.listed;
    uint8_t *content = frame->block + BLOCK_HEADER;
    memcpy(at.literals, frame->page + at.listed, rest);
    uint8_t *end =
        put_matches(frame, at.next, put_literals(frame, content, at.literals + rest), content + size);
    if (end && end < content + size) {
        put_u24(frame->block, (size_t)(end - content) << 3 | BLOCK_COMPRESSED << 1);
    } else {
        memcpy(frame->recent, frame->recent_before, sizeof frame->recent);
        end = put_raw_block(frame->block, frame->page + frame->block_start, size);
    }
    return begin_block(frame, end, position);
}

/* Returns where the first block goes, or NULL. */
static uint8_t *put_frame_header(size_t size, sm_buffer *out)
{
    out->size = 0;
    uint8_t *at = sm_buffer_reserve(out, size + size / 1024 + BLOCK_OVERSHOOT);
    if (!at)
        return NULL;
    sm_store_u32(at, MAGIC);
    at[4] = SINGLE_SEGMENT_WITH_U32_SIZE;
    sm_store_u32(at + 5, (uint32_t)size);
    return at + 9;
}

bool sm_frame_begin(sm_frame *frame, sm_span page, sm_buffer *out, sm_frame_cursor *at)
{
    uint8_t *block = put_frame_header(page.size, out);
    if (!block)
        return false;
    frame->page = page.data;
    memcpy(frame->recent, (uint32_t[]){ 1, 4, 8 }, sizeof frame->recent);
    *at = begin_block(frame, block, 0);
    return true;
}

void sm_frame_end(sm_frame *frame, sm_buffer *out)
{
    *frame->last_block |= 1;
    out->size = (size_t)(frame->block - out->data);
}

void sm_frame_store(sm_span page, sm_buffer *out)
{
    uint8_t *at = put_frame_header(page.size, out), *last_block;
    if (!at)
        return;
    size_t done = 0;
    do
        at = put_raw_block(last_block = at, page.data + done, SM_MIN(page.size - done, SM_MAX_BLOCK));
    while ((done += SM_MAX_BLOCK) < page.size);
    *last_block |= 1;
    out->size = (size_t)(at - out->data);
}
