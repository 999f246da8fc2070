/* Three things repeat in WKB. A whole vertex does, as a ring's last or on a shared border. A coordinate's
 * sign, exponent and first digits are those of the vertex before. And the headers between runs of vertices
 * are much alike. So a walk over the geometries only says how far back each stretch of bytes should look.
 * The matches are then found by comparing bytes, so no guess can corrupt a page. */
#include "parquet/write/matcher.h"

#include "model/wkb.h"
#include "parquet/write/compare.h"

/* An entry of `seen` is a position, under spare bits of the hash that save most visits to it. */
#define POSITION_BITS 21
#define POSITION_MASK ((1u << POSITION_BITS) - 1)
#define HEADER_SLOTS 64
#define STRETCHES 256 /* That are planned ahead. Each of the two loops then keeps its state in registers. */
#define CHUNK 64
#define FETCH_AHEAD 1024 /* Another processor may have filled the page. */
#define TRIAL_RUNS 64
#define BYTES_PER_TWIN 8192 /* Rarer twins would save a page under 2%. */

_Static_assert(SM_MATCHER_MAX_PAGE <= POSITION_MASK + 1, "positions must fit");

typedef struct {
    uint32_t start, offset; /* With an offset of 0, there is nothing to look back at. */
} stretch;

typedef struct {
    sm_frame *frame;
    sm_frame_cursor cursor;
    stretch stretches[STRETCHES + 2];
} page_plan;

/* Lists the matches in a stretch's chunk that touch neither of its ends. */
SM_SPECIALISED void add_inner(sm_frame *frame, sm_frame_cursor *at, uint32_t position, uint64_t same,
                              uint32_t offset)
{
    const uint8_t *page = frame->page;
    uint64_t threes = same & same >> 1 & same >> 2;
    uint64_t starts = threes & ~(threes << 1), ends = (threes & ~(threes >> 1)) << SM_MIN_MATCH;
    for (bool is_recent = offset == frame->recent[0]; starts; starts &= starts - 1, ends &= ends - 1) {
        uint32_t start = position + (uint32_t)__builtin_ctzll(starts);
        uint32_t end = position + (uint32_t)__builtin_ctzll(ends);
        if (__builtin_expect(is_recent && sm_match_is_plain(start - at->listed, end - start - SM_MIN_MATCH),
                             1)) {
            sm_frame_add_plain(at, page, start, end);
        } else {
            sm_frame_add(frame, at, start, end, offset);
            is_recent = offset == frame->recent[0];
        }
    }
}

SM_SPECIALISED void add_match(sm_frame *frame, sm_frame_cursor *at, uint32_t start, uint32_t end,
                              uint32_t offset)
{
    if (end - start < SM_MIN_MATCH)
        return;
    if (offset == frame->recent[0] && sm_match_is_plain(start - at->listed, end - start - SM_MIN_MATCH))
        sm_frame_add_plain(at, frame->page, start, end);
    else
        sm_frame_add(frame, at, start, end, offset);
}

/* Surveyed coordinates differ in their low bytes, so each has one match at the most, at its top. Goes on
 * while that holds, and returns how far it got. */
SM_SPECIALISED uint32_t follow_noisy(sm_frame *frame, sm_frame_cursor *at, uint32_t position, uint32_t end,
                                     uint32_t offset)
{
    const uint8_t *page = frame->page, *value = page + position, *listed = page + at->listed;
    const uint8_t *last = page + SM_MIN(end, frame->block_start + SM_MAX_BLOCK) - 8;
    for (size_t plain_below = 0; value <= last; value += 8) {
        uint64_t difference = sm_load_u64(value) ^ sm_load_u64(value - offset);
        if (!(uint16_t)difference)
            break;
        size_t length = (size_t)__builtin_clzll(difference) / 8;
        if (length < SM_MIN_MATCH)
            continue;
        size_t literals = (size_t)(value + 8 - listed) - length;
        if (__builtin_expect(literals < plain_below, 1)) {
            sm_frame_put_plain(at, listed, literals, length);
            listed = value + 8;
            continue;
        }
        at->listed = (uint32_t)(listed - page);
        sm_frame_add(frame, at, (uint32_t)(value + 8 - length - page), (uint32_t)(value + 8 - page), offset);
        listed = page + at->listed;
        plain_below = offset == frame->recent[0] ? SM_PLAIN_CODES : 0;
    }
    at->listed = (uint32_t)(listed - page);
    return (uint32_t)(value - page);
}

/* Lists every match in a stretch, which ends where the next one starts. */
SM_SPECIALISED void follow(sm_frame *frame, sm_frame_cursor *at, const stretch *now, sm_comparer *compare)
{
    uint32_t offset = now->offset, end = now[1].start;
    uint32_t start = now->start; /* From here on the bytes have matched. */
    if (offset == 16 &&
        at->next + SM_MIN(end - start, SM_MAX_BLOCK) / 8 < frame->matches + SM_MAX_BLOCK_MATCHES)
        start = follow_noisy(frame, at, start, end, 16);
    for (uint32_t position = start, size; position < end; position += size) {
        if (__builtin_expect(position - frame->block_start > SM_MAX_BLOCK - CHUNK ||
                                 at->next > frame->matches + SM_MAX_BLOCK_MATCHES - CHUNK,
                             0)) {
            add_match(frame, at, start, position, offset);
            *at = sm_frame_end_block(frame, *at, start = position);
        }
        size = SM_MIN(end - position, CHUNK);
        const uint8_t *low = frame->page + position, *high = low + (size > 32 ? 32 : 0);
        uint64_t differing = compare(low, low - offset) | (uint64_t)compare(high, high - offset) << 32;
        differing = (offset ? differing : UINT64_MAX) & UINT64_MAX >> (CHUNK - size);
        if (!differing)
            continue;
        unsigned first = (unsigned)__builtin_ctzll(differing),
                 last = 63 - (unsigned)__builtin_clzll(differing);
        add_match(frame, at, start, position + first, offset);
        add_inner(frame, at, position, ~differing & (((uint64_t)1 << last) - ((uint64_t)1 << first)), offset);
        start = position + last + 1;
    }
    add_match(frame, at, start, end, offset);
}

/* Follows the stretches before `open`, and makes that the first. */
typedef stretch *follower(page_plan *plan, const stretch *open);

SM_SPECIALISED stretch *follow_all(page_plan *plan, const stretch *open, sm_comparer *compare)
{
    sm_frame_cursor at = plan->cursor;
    for (const stretch *now = plan->stretches; now < open; now++)
        follow(plan->frame, &at, now, compare);
    plan->cursor = at;
    plan->stretches[0] = *open;
    return plan->stretches;
}

static stretch *follow_scalar(page_plan *plan, const stretch *open)
{
    return follow_all(plan, open, sm_compare_scalar);
}

#if defined(__x86_64__)
SM_WITH_AVX2 static stretch *follow_avx2(page_plan *plan, const stretch *open)
{
    return follow_all(plan, open, sm_compare_avx2);
}
#elif defined(__aarch64__)
static stretch *follow_neon(page_plan *plan, const stretch *open)
{
    return follow_all(plan, open, sm_compare_neon);
}
#endif

static follower *fastest_follower(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") ? follow_avx2 : follow_scalar;
#elif defined(__aarch64__)
    return follow_neon;
#else
    return follow_scalar;
#endif
}

typedef struct {
    const uint8_t *page;
    page_plan *plan;
    follower *follow;
    stretch *open;
    uint32_t *seen;
    unsigned seen_shift;
    size_t inner_twins; /* Vertices that were met before, but for the ends of runs. */
    bool skips_inner;
} walker;

/* From `position` on, look `offset` bytes back. */
SM_SPECIALISED void aim(walker *walk, uint32_t position, uint32_t offset)
{
    bool is_new = offset != walk->open->offset;
    walk->open[1] = (stretch){ position, offset };
    walk->open += is_new;
    if (walk->open == walk->plan->stretches + STRETCHES)
        walk->open = walk->follow(walk->plan, walk->open);
}

SM_SPECIALISED bool same_xy(const uint8_t *a, const uint8_t *b)
{
    return ((sm_load_u64(a) ^ sm_load_u64(b)) | (sm_load_u64(a + 8) ^ sm_load_u64(b + 8))) == 0;
}

/* Notes a vertex, and gives where it last occurred, or 0. */
SM_SPECIALISED uint32_t find_twin(const walker *walk, uint32_t position)
{
    const uint8_t *vertex = walk->page + position;
    uint64_t hash = (sm_load_u64(vertex) + (sm_load_u64(vertex + 8) >> 3)) * 0x9E3779B97F4A7C15u;
    uint32_t *slot = &walk->seen[hash >> walk->seen_shift], tag = (uint32_t)(hash >> 16) & ~POSITION_MASK;
    uint32_t twin = *slot ^ tag;
    *slot = tag | position;
    return __builtin_expect(twin < position, 0) && same_xy(vertex, walk->page + twin) ? twin : 0;
}

SM_SPECIALISED bool share_tops(const uint8_t *a, const uint8_t *b)
{
    uint64_t x = sm_load_u64(a) ^ sm_load_u64(b), y = sm_load_u64(a + 8) ^ sm_load_u64(b + 8);
    return SM_MIN(x, y) >> (64 - 8 * SM_MIN_MATCH) == 0 || !(uint16_t)x;
}

/* Takes the vertices from `position` up to `end`, each of which follows another in its run. */
SM_SPECIALISED void walk_inner(walker *walk, uint32_t position, uint32_t end, uint32_t stride)
{
    for (uint32_t twin = 0; position < end; position += stride) {
        /* A neighbour runs along a border the other way, which also finds twins that `seen` has lost. */
        uint32_t found = find_twin(walk, position);
        bool runs_back = twin > stride && same_xy(walk->page + position, walk->page + twin - stride);
        twin = runs_back ? twin - stride : found;
        if (!twin) {
            aim(walk, position, stride);
            do
                position += stride;
            while (position < end && !(twin = find_twin(walk, position)));
            if (!twin)
                return;
        }
        walk->inner_twins += position + stride < end;
        /* A border that runs the same way goes on at the offset that it began with. */
        uint32_t offset = walk->open->offset;
        if (!offset || !same_xy(walk->page + position, walk->page + position - offset))
            aim(walk, position, position - twin);
    }
}

/* `previous` is the vertex before the run, or 0. */
SM_SPECIALISED void walk_vertices(walker *walk, uint32_t first, uint32_t end, uint32_t previous,
                                  uint32_t stride)
{
    uint32_t twin = find_twin(walk, first), next = first + stride;
    if (twin || (previous && share_tops(walk->page + first, walk->page + previous)))
        aim(walk, first, first - (twin ? twin : previous));
    if (walk->skips_inner && next + stride < end) {
        aim(walk, next, stride);
        next = end - stride;
        if (same_xy(walk->page + next, walk->page + first)) { /* A ring's last vertex needs no lookup. */
            aim(walk, next, next - first);
            return;
        }
    }
    walk_inner(walk, next, end, stride);
}

static bool same_bytes(const uint8_t *a, const uint8_t *b, uint32_t size)
{
    uint64_t difference = 0;
    for (; size > 8; size -= 8, a += 8, b += 8)
        difference |= sm_load_u64(a) ^ sm_load_u64(b);
    return (difference | (sm_load_u64(a) ^ sm_load_u64(b)) << (64 - 8 * size)) == 0;
}

/* Takes the type codes and counts from `position` to `end`, where `count` vertices begin. */
SM_SPECIALISED void walk_header(walker *walk, uint32_t *headers, uint32_t position, uint32_t end,
                                size_t count)
{
    uint32_t size = end - position, offset = walk->open->offset;
    uint32_t *alike = &headers[(count + 11 * (size_t)size) % HEADER_SLOTS];
    uint32_t *as_long = &headers[HEADER_SLOTS + size % HEADER_SLOTS];
    uint32_t twin = *alike, other = *as_long;
    const uint8_t *header = walk->page + position;
    *alike = *as_long = position;
    if (!size || (offset && same_bytes(header, header - offset, size)))
        return;
    /* With a count that was not met lately, all but the count may still match. */
    twin = twin && same_bytes(header, walk->page + twin, size) ? twin : other;
    aim(walk, position, twin ? position - twin : 0);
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

static void walk_geometries(walker *state, sm_span page, size_t start, bool has_lengths)
{
    walker walk = *state;
    uint32_t headers[2 * HEADER_SLOTS] = { 0 }, position = (uint32_t)start, previous = 0;
    size_t previous_stride = 0;
    sm_wkb_runs runs = sm_wkb_walk((sm_span){ page.data + start, has_lengths ? 0 : page.size - start });
    for (size_t count = 1; next_run(&runs, page.data + page.size); count++) {
        /* Where an eighth of the page shows that runs share no more than their ends, the rest is not looked
         * up. */
        if (count % TRIAL_RUNS == 0 && position > page.size / 8)
            walk.skips_inner |= walk.inner_twins < position / BYTES_PER_TWIN;
        uint32_t vertices = (uint32_t)(runs.vertices - page.data), stride = (uint32_t)runs.stride;
        for (size_t line = 0; line < 4; line++)
            __builtin_prefetch(runs.at + FETCH_AHEAD + 64 * line);
        walk_header(&walk, headers, position, vertices, runs.count);
        position = (uint32_t)(runs.at - page.data);
        if (runs.count)
            walk_vertices(&walk, vertices, position, stride == previous_stride ? previous : 0, stride);
        previous_stride = runs.count ? stride : 0;
        previous = position - stride;
    }
    *state = walk;
}

/* The distance from one point to the next if the page has nothing else, each after its length. Else 0. */
static uint32_t stride_of_points(sm_span page, size_t start)
{
    if (page.size - start < 4 + SM_WKB_HEADER)
        return 0;
    uint32_t stride = 4 + sm_load_u32(page.data + start), code = sm_load_u32(page.data + start + 5);
    if (sm_wkb_kind(code) != SM_WKB_POINT)
        return 0;
    for (size_t at = start; at < page.size; at += stride)
        if (sm_load_u32(page.data + at + 5) != code)
            return 0;
    return stride;
}

/* Points are taken as one run, whose vertices have a header between them. */
static void walk_points(walker *state, uint32_t first, uint32_t end, uint32_t stride)
{
    walker walk = *state;
    find_twin(&walk, first + 4 + SM_WKB_HEADER);
    if (first + stride < end)
        aim(&walk, first + stride, stride);
    walk_inner(&walk, first + stride + 4 + SM_WKB_HEADER, end, stride);
    *state = walk;
}

static bool begin_page(sm_matcher *matcher, sm_span page, sm_buffer *out, page_plan *plan, walker *walk)
{
    *plan = (page_plan){ .frame = &matcher->frame };
    *walk = (walker){ .page = page.data,
                      .plan = plan,
                      .follow = matcher->is_scalar ? follow_scalar : fastest_follower(),
                      .open = plan->stretches };
    return sm_frame_begin(plan->frame, page, out, &plan->cursor);
}

static void end_page(walker *walk, sm_span page, sm_buffer *out)
{
    page_plan *plan = walk->plan;
    walk->open[1].start = (uint32_t)page.size;
    walk->follow(plan, walk->open + 1);
    sm_frame_end_block(plan->frame, plan->cursor, (uint32_t)page.size);
    sm_frame_end(plan->frame, out);
}

void sm_match_geometry(sm_matcher *matcher, sm_span page, size_t start, bool has_lengths, sm_buffer *out)
{
    page_plan plan;
    walker walk;
    if (!begin_page(matcher, page, out, &plan, &walk))
        return;
    unsigned seen_bits = SM_MIN(SM_MAX(sm_bit_width(page.size / 16), 8), SM_MATCHER_SEEN_BITS);
    walk.seen = memset(matcher->seen, 0, sizeof(uint32_t) << seen_bits);
    walk.seen_shift = 64 - seen_bits;
    uint32_t stride = has_lengths ? stride_of_points(page, start) : 0;
    if (stride)
        walk_points(&walk, (uint32_t)start, (uint32_t)page.size, stride);
    else
        walk_geometries(&walk, page, start, has_lengths);
    end_page(&walk, page, out);
}

void sm_match_neighbours(sm_matcher *matcher, sm_span page, size_t start, size_t stride, sm_buffer *out)
{
    page_plan plan;
    walker walk;
    if (!begin_page(matcher, page, out, &plan, &walk))
        return;
    aim(&walk, (uint32_t)(start + stride), (uint32_t)stride);
    end_page(&walk, page, out);
}
