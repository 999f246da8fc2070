/* Three things repeat in WKB. A whole vertex does, as a ring's last or on a shared border. A coordinate's
 * sign, exponent and first digits are those of the vertex before. And the headers between runs of vertices
 * are much alike. Every match is made by comparing bytes, so no guess here can corrupt a page. */
#include "parquet/write/matcher.h"

#include "model/wkb.h"
#include "parquet/write/bits.h"

/* An entry of `seen` is a position, under spare bits of the hash that save most visits to it. */
#define POSITION_BITS 21
#define POSITION_MASK ((1u << POSITION_BITS) - 1)
#define MAX_SEEN_BITS 15 /* A slot for each vertex of a full page. */
#define HEADER_SLOTS 64
#define MOST_MATCHES_PER_STEP 8

_Static_assert(SM_MATCHER_MAX_PAGE <= POSITION_MASK + 1, "positions must fit");

/* The bytes from `start` up to the cursor equal those `offset` before them; they are not listed yet. */
typedef struct {
    const uint8_t *page;
    sm_match *next, *last; /* Past `last` the list is full, and the rest of the page stays literal. */
    uint32_t listed;       /* The end of the last match. */
    uint32_t start, offset;
} cursor;

/* Without a branch: whether a match reaches three bytes is close to a coin toss. */
SM_SPECIALISED void end_match(cursor *at, uint32_t end)
{
    uint32_t length = end - at->start;
    bool is_worth_it = length >= SM_MIN_MATCH;
    at->next->offset = at->offset;
    at->next->literals = at->start - at->listed;
    at->next->length = length;
    at->next += is_worth_it;
    at->listed = is_worth_it ? end : at->listed;
}

SM_SPECIALISED void aim(cursor *at, uint32_t position, uint32_t offset)
{
    if (offset == at->offset)
        return;
    end_match(at, position);
    at->start = position;
    at->offset = offset;
}

/* Takes eight bytes: equal low bytes finish the open match, and equal high bytes open the next. */
SM_SPECIALISED void follow_coordinate(cursor *at, uint32_t position)
{
    uint64_t difference = sm_load_u64(at->page + position) ^ sm_load_u64(at->page + position - at->offset);
    if (!difference)
        return;
    end_match(at, position + (uint32_t)__builtin_ctzll(difference) / 8);
    at->start = position + 8 - (uint32_t)__builtin_clzll(difference) / 8;
}

SM_SPECIALISED bool same_xy(const uint8_t *a, const uint8_t *b)
{
    return ((sm_load_u64(a) ^ sm_load_u64(b)) | (sm_load_u64(a + 8) ^ sm_load_u64(b + 8))) == 0;
}

/* `previous` is the vertex before the run, or its first if there is none. Returns how far it got. */
SM_SPECIALISED uint32_t follow_vertices(cursor *at, uint32_t *seen, unsigned seen_bits, uint32_t position,
                                        uint32_t end, uint32_t previous, uint32_t stride)
{
    for (; position < end && at->next < at->last; previous = position, position += stride) {
        const uint8_t *vertex = at->page + position;
        uint64_t hash = (sm_load_u64(vertex) + (sm_load_u64(vertex + 8) >> 3)) * 0x9E3779B97F4A7C15u;
        uint32_t *slot = &seen[hash >> (64 - seen_bits)], tag = (uint32_t)(hash >> 16) & ~POSITION_MASK;
        uint32_t twin = *slot ^ tag;
        *slot = tag | position;
        if (twin && twin < position && same_xy(vertex, at->page + twin)) {
            /* A border that runs the same way goes on at the offset that it began with. */
            if (at->start + 16 > position || !same_xy(vertex, vertex - at->offset))
                aim(at, position, position - twin);
        } else if (previous == position) {
            end_match(at, position);
            at->start = position + stride;
            continue;
        } else {
            aim(at, position, position - previous);
            follow_coordinate(at, position);
            follow_coordinate(at, position + 8);
        }
        for (uint32_t extra = 16; extra < stride; extra += 8)
            follow_coordinate(at, position + extra);
    }
    return position;
}

static bool same_bytes(const uint8_t *a, const uint8_t *b, uint32_t size)
{
    uint64_t difference = 0;
    for (; size > 8; size -= 8, a += 8, b += 8)
        difference |= sm_load_u64(a) ^ sm_load_u64(b);
    return (difference | (sm_load_u64(a) ^ sm_load_u64(b)) << (64 - 8 * size)) == 0;
}

/* Takes the type codes and counts from `position` to `end`, where `count` vertices begin. */
SM_SPECIALISED void follow_header(cursor *at, uint32_t *headers, uint32_t position, uint32_t end,
                                  size_t count)
{
    uint32_t size = end - position, *slot = &headers[(count + 11 * (size_t)size) % HEADER_SLOTS];
    const uint8_t *header = at->page + position;
    uint32_t twin = *slot;
    *slot = position;
    if (!size || (at->offset <= position && same_bytes(header, header - at->offset, size)))
        return;
    if (twin && twin < position && same_bytes(header, at->page + twin, size)) {
        aim(at, position, position - twin);
        return;
    }
    /* A count not met lately: all but the count may still match the last header of this size. */
    slot = &headers[HEADER_SLOTS + size % HEADER_SLOTS];
    twin = *slot;
    *slot = position;
    bool matches = size > 4 && twin && twin < position && same_bytes(header, at->page + twin, size - 4);
    if (matches)
        aim(at, position, position - twin);
    end_match(at, matches ? end - 4 : position);
    at->start = end;
}

/* Steps over the length before a geometry, which is then matched as a part of its header. */
SM_SPECIALISED bool next_run(sm_wkb_runs *runs, const uint8_t *page_end)
{
    while (!sm_wkb_next_run(runs)) {
        if (runs->end == page_end)
            return false;
        runs->at = runs->end + 4;
        runs->end = runs->at + sm_load_u32(runs->end);
    }
    return true;
}

SM_SPECIALISED bool match_geometry(sm_matcher *matcher, sm_span page, size_t start, bool has_lengths)
{
    unsigned seen_bits = 8;
    while (seen_bits < MAX_SEEN_BITS && (size_t)16 << seen_bits < page.size)
        seen_bits++;
    size_t seen_bytes = sizeof(uint32_t) << seen_bits;
    matcher->matches.size = 0;
    uint32_t *seen = (void *)sm_buffer_reserve(&matcher->seen, seen_bytes);
    if (!seen)
        return false;
    memset(seen, 0, seen_bytes);

    cursor at = { .page = page.data, .start = (uint32_t)start, .offset = UINT32_MAX };
    uint32_t headers[2 * HEADER_SLOTS] = { 0 }, position = (uint32_t)start, previous = 0;
    size_t previous_stride = 0, room = page.size / 7 + 16;
    if (!(at.next = (void *)sm_buffer_reserve(&matcher->matches, room * sizeof(sm_match))))
        return false;
    const sm_match *first = at.next;
    at.last = at.next + room - MOST_MATCHES_PER_STEP;
    sm_wkb_runs runs = sm_wkb_walk((sm_span){ page.data + start, has_lengths ? 0 : page.size - start });
    while (at.next < at.last && next_run(&runs, page.data + page.size)) {
        uint32_t vertices = (uint32_t)(runs.vertices - page.data), end = (uint32_t)(runs.at - page.data);
        follow_header(&at, headers, position, vertices, runs.count);
        if (runs.stride != previous_stride)
            previous = vertices;
        position = runs.stride == 16 ? follow_vertices(&at, seen, seen_bits, vertices, end, previous, 16)
                                     : follow_vertices(&at, seen, seen_bits, vertices, end, previous,
                                                       (uint32_t)runs.stride);
        previous_stride = runs.count ? runs.stride : 0;
        previous = end - (uint32_t)runs.stride;
    }
    end_match(&at, position);
    matcher->matches.size = (size_t)(at.next - first) * sizeof(sm_match);
    return true;
}

#if defined(__x86_64__)
/* The same code, with bit counts and shifts that take one step each. */
__attribute__((target("bmi,bmi2,lzcnt"))) static bool match_geometry_bmi2(sm_matcher *matcher, sm_span page,
                                                                          size_t start, bool has_lengths)
{
    return match_geometry(matcher, page, start, has_lengths);
}
#endif

bool sm_match_geometry(sm_matcher *matcher, sm_span page, size_t start, bool has_lengths)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("bmi2")) /* Every such processor has the other two. */
        return match_geometry_bmi2(matcher, page, start, has_lengths);
#endif
    return match_geometry(matcher, page, start, has_lengths);
}
