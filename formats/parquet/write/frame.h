/* Writes an ordinary zstd frame (RFC 8878) from matches that are found elsewhere, as they come.
 * Handing zstd the same matches gives a file of the same size, but makes the whole job twice as long on the
 * benchmark's roads. */
#ifndef SM_PARQUET_WRITE_FRAME_H
#define SM_PARQUET_WRITE_FRAME_H

#include "base/buffer.h"
#include "parquet/write/fse.h"

#define SM_MIN_MATCH 3
#define SM_MAX_BLOCK ((uint32_t)128 << 10)
#define SM_MAX_BLOCK_MATCHES 0x7EFF /* The most that a two-byte count holds. */

enum { SM_CODER_LITERALS, SM_CODER_OFFSETS, SM_CODER_LENGTHS, SM_CODERS }; /* In the format's order. */

/* Gives a block's section of literals in Huffman's code, or nothing to leave them as they are. */
typedef sm_span sm_literal_coder(void *context, sm_span literals);

/* A frame that is being written. It is large, and is reused. */
typedef struct {
    sm_literal_coder *code_literals;
    void *context;

    const uint8_t *page;
    uint8_t *block, *last_block; /* Where the open block goes, and where the one before it went. */
    uint32_t block_start;        /* In the page. */
    uint32_t recent[3],
        recent_before[3]; /* The last offsets, which have short codes; and the block's first. */
    uint32_t offset_counts[SM_FSE_SYMBOLS];    /* Of the block's matches that are not plain. */
    uint16_t pair_counts[SM_FSE_SYMBOLS << 8]; /* By the first two codes. All 0 between blocks. */
    sm_fse tables[SM_CODERS];
    /* From the low byte up: the codes of the count of literals, the length and the offset, the number of
     * extra bits, and those bits. */
    uint64_t matches[SM_MAX_BLOCK_MATCHES];
} sm_frame;

/* What changes with each match, apart so that it can live in registers. */
typedef struct {
    uint64_t *next;
    uint8_t *literals; /* They go straight to their place in the output. */
    uint32_t listed;   /* The end of the last match. */
} sm_frame_cursor;

/* Codes below this stand for one value, for both a count of literals and a length less three. */
#define SM_PLAIN_CODES 16

/* `page` lies in a buffer, whose slack is read. Replaces what `out` held. False if there is no memory. */
bool sm_frame_begin(sm_frame *frame, sm_span page, sm_buffer *out, sm_frame_cursor *at);

/* Ends a block at `position`. It may hold SM_MAX_BLOCK bytes and SM_MAX_BLOCK_MATCHES matches. */
sm_frame_cursor sm_frame_end_block(sm_frame *frame, sm_frame_cursor at, uint32_t position);

/* After the last block. */
void sm_frame_end(sm_frame *frame, sm_buffer *out);

/* A frame that leaves `page` as it is. */
void sm_frame_store(sm_span page, sm_buffer *out);

/* The extra bits that follow each code for a count of literals, and for a match's length less three.
 * A code covers as many values as its bits can tell apart, starting where the one before it ends. */
static const uint8_t sm_literal_bits[36] = { [16] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  6,
                                             7,        8, 9, 10, 11, 12, 13, 14, 15, 16 };
static const uint8_t sm_length_bits[53] = { [32] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  4, 5,
                                            7,        8, 9, 10, 11, 12, 13, 14, 15, 16 };

/* Returns the code for `value`, and leaves its extra bits there. Values below `first` are their own code. */
SM_SPECIALISED uint32_t sm_split_code(uint32_t *value, const uint8_t *bits, uint32_t first)
{
    uint32_t rest = *value - first;
    if (*value < first + 8) { /* The first four codes past `first` have one bit each. */
        uint32_t code = *value < first ? *value : first + rest / 2;
        *value = *value < first ? 0 : rest % 2;
        return code;
    }
    uint32_t code = first + 4;
    for (rest -= 8; rest >> bits[code];)
        rest -= 1u << bits[code++];
    *value = rest;
    return code;
}

/* 1 to 3 name a recent offset, shifted by one if there are no literals. Anything higher is the offset + 3. */
SM_SPECIALISED uint32_t sm_offset_value(uint32_t *recent, uint32_t offset, bool has_literals)
{
    uint32_t first = recent[0], second = recent[1], third = recent[2];
    if (offset == first && has_literals)
        return 1;
    recent[0] = offset;
    recent[1] = first;
    recent[2] = offset == second ? third : second;
    uint32_t unless_second = offset == third ? 2u + has_literals : offset + 3;
    return offset == second ? 1u + has_literals : unless_second;
}

/* Most matches are plain: at the offset of the one before, and so short that their counts are their codes. */
SM_SPECIALISED bool sm_match_is_plain(uint32_t literals, uint32_t excess)
{
    return (literals | (literals - 1) | excess) < SM_PLAIN_CODES;
}

/* Leaves `listed` to the caller. */
SM_SPECIALISED void sm_frame_put_plain(sm_frame_cursor *at, const uint8_t *literals, size_t count,
                                       size_t length)
{
    memcpy(at->literals, literals, SM_PLAIN_CODES);
    *at->next++ = count + ((length - SM_MIN_MATCH) << 8);
    at->literals += count;
}

SM_SPECIALISED void sm_frame_add_plain(sm_frame_cursor *at, const uint8_t *page, uint32_t start, uint32_t end)
{
    sm_frame_put_plain(at, page + at->listed, start - at->listed, end - start);
    at->listed = end;
}

/* Says that the bytes from `start` to `end` equal those `offset` before them. It may list only a part, as a
 * match has 32 extra bits at the most. */
SM_SPECIALISED void sm_frame_add(sm_frame *frame, sm_frame_cursor *at, uint32_t start, uint32_t end,
                                 uint32_t offset)
{
    uint32_t count = start - at->listed, literals = count, excess = end - start - SM_MIN_MATCH;
    if ((count | excess) < SM_PLAIN_CODES) { /* As for most vertices that were met before. */
        uint32_t value = sm_offset_value(frame->recent, offset, count != 0);
        uint64_t code = 31 - (uint32_t)__builtin_clz(value);
        sm_frame_add_plain(at, frame->page, start, end);
        at->next[-1] |= code * 0x01010000 | (value ^ (uint64_t)1 << code) << 32;
        frame->offset_counts[code]++;
        return;
    }
    if (__builtin_expect((count | excess) >> 6 != 0, 0)) {
        unsigned used = sm_bit_width(offset + 3) + sm_bit_width(count);
        if (used > 32)
            return;
        excess = (uint32_t)SM_MIN(excess, ((uint64_t)1 << (33 - used)) - 1);
        end = start + SM_MIN_MATCH + excess;
    }
    memcpy(at->literals, frame->page + at->listed, SM_BUFFER_SLACK);
    if (count > SM_BUFFER_SLACK)
        memcpy(at->literals, frame->page + at->listed, count);
    at->literals += count;
    at->listed = end;

    uint32_t value = sm_offset_value(frame->recent, offset, count != 0);
    uint32_t offset_code = 31 - (uint32_t)__builtin_clz(value);
    uint32_t literal_code = sm_split_code(&literals, sm_literal_bits, 16);
    uint32_t length_code = sm_split_code(&excess, sm_length_bits, 32);
    uint32_t literal_bits = sm_literal_bits[literal_code], length_bits = sm_length_bits[length_code];
    uint64_t extra =
        ((uint64_t)(value ^ 1u << offset_code) << length_bits | excess) << literal_bits | literals;
    frame->offset_counts[offset_code]++;
    *at->next++ = literal_code | length_code << 8 | offset_code << 16 |
                  (literal_bits + length_bits + offset_code) << 24 | extra << 32;
}

#endif
