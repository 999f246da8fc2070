#include "parquet/write/huffman.h"

#include "parquet/write/fse.h"

#define SYMBOLS 256
#define LONGEST_CODE 11
#define STREAMS 4
#define FEWEST_LITERALS 16 /* No stream may be empty. */
#define WEIGHTS_LOG 6
#define MOST_WEIGHT_BYTES 127

/* The sample is a few bytes from many positions, so that it meets every geometry. */
#define SAMPLE_RUN 32
#define SAMPLE_STEP 256
#define FEWEST_TO_SAMPLE (32 * SM_KIB)

/* Counts SAMPLE_RUN bytes in every `step`, and returns how many symbols occur. */
static size_t count_runs(sm_span bytes, size_t step, uint32_t *counts)
{
    uint32_t lanes[4][SYMBOLS] = { 0 }; /* Equal neighbours would wait for each other's counts. */
    size_t at = 0, distinct = 0;
    for (; at + SAMPLE_RUN <= bytes.size; at += step) {
        for (size_t word = 0; word < SAMPLE_RUN; word += 8) {
            uint64_t eight = sm_load_u64(bytes.data + at + word);
            _Pragma("GCC unroll 8") for (size_t i = 0; i < 8; i++) lanes[i % 4][(uint8_t)(eight >> 8 * i)]++;
        }
    }
    for (; at < bytes.size; at++)
        lanes[0][bytes.data[at]]++;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++) {
        counts[symbol] = lanes[0][symbol] + lanes[1][symbol] + lanes[2][symbol] + lanes[3][symbol];
        distinct += counts[symbol] != 0;
    }
    return distinct;
}

/* With a sample, every symbol needs a code. That wastes bits unless nearly all of them occur. */
static void count_symbols(sm_span literals, uint32_t *counts)
{
    if (literals.size >= FEWEST_TO_SAMPLE && count_runs(literals, SAMPLE_STEP, counts) > SYMBOLS / 8 * 7) {
        for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
            counts[symbol]++;
    } else {
        count_runs(literals, SAMPLE_RUN, counts);
    }
}

/* Lists the symbols that occur, rarest first, and returns how many they are. It is a radix sort. */
static size_t sort_symbols(const uint32_t *counts, uint8_t *sorted)
{
    enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS, COUNT_BITS = 18 };
    size_t distinct = 0;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        if (counts[symbol])
            sorted[distinct++] = (uint8_t)symbol;
    for (unsigned shift = 0; shift < COUNT_BITS; shift += DIGIT_BITS) {
        uint16_t starts[DIGITS + 1] = { 0 };
        uint8_t before[SYMBOLS];
        memcpy(before, sorted, distinct);
        for (size_t i = 0; i < distinct; i++)
            starts[(counts[before[i]] >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] = (uint16_t)(starts[digit] + starts[digit - 1]);
        for (size_t i = 0; i < distinct; i++)
            sorted[starts[(counts[before[i]] >> shift) % DIGITS]++] = before[i];
    }
    return distinct;
}

/* Builds Huffman's tree as if no count were below `least`, and gives each leaf's depth. The leaves come first
 * among the nodes, rarest first, and the branches arise in rising order too. */
static void find_depths(const uint32_t *counts, const uint8_t *sorted, size_t leaves, uint32_t least,
                        uint8_t *depths)
{
    uint32_t sums[2 * SYMBOLS];
    uint16_t parents[2 * SYMBOLS];
    size_t root = 2 * leaves - 2;
    for (size_t i = 0; i < leaves; i++)
        sums[i] = SM_MAX(counts[sorted[i]], least);
    for (size_t node = leaves, leaf = 0, branch = leaves; node <= root; node++) {
        sums[node] = 0;
        for (size_t side = 0; side < 2; side++) {
            bool takes_leaf = leaf < leaves && (branch == node || sums[leaf] <= sums[branch]);
            size_t child = takes_leaf ? leaf++ : branch++;
            sums[node] += sums[child];
            parents[child] = (uint16_t)node;
        }
    }
    depths[root] = 0;
    for (size_t node = root; node--;)
        depths[node] = (uint8_t)(depths[parents[node]] + 1);
}

/* A weight is 1 for the longest codes, 1 more for each bit less, and 0 for a symbol with no code. Returns the
 * longest length, or 0 if there are not two symbols. */
static unsigned find_weights(const uint32_t *counts, uint8_t *weights)
{
    uint8_t sorted[SYMBOLS], depths[2 * SYMBOLS];
    size_t leaves = sort_symbols(counts, sorted);
    if (leaves < 2)
        return 0;
    uint32_t total = 0;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        total += counts[symbol];
    uint32_t least = total >> LONGEST_CODE;
    do {
        find_depths(counts, sorted, leaves, least, depths);
        least += least / 2 + 1;
    } while (depths[0] > LONGEST_CODE);
    for (size_t i = 0; i < leaves; i++)
        weights[sorted[i]] = (uint8_t)(depths[0] + 1 - depths[i]);
    return depths[0];
}

/* An entry has its code in the top bits, and its length in the low byte. Codes rise with weight, and then
 * with the symbol. */
static void assign_codes(const uint8_t *weights, unsigned longest, uint64_t *entries)
{
    uint64_t next[LONGEST_CODE + 2] = { 0 }, unit = (uint64_t)1 << (63 - longest);
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        next[weights[symbol] + 1] += weights[symbol] ? unit << weights[symbol] : 0;
    for (size_t weight = 2; weight <= longest; weight++)
        next[weight] += next[weight - 1];
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++) {
        unsigned weight = weights[symbol];
        entries[symbol] = next[weight] | (longest + 1 - weight);
        next[weight] += unit << weight;
    }
}

/* The reader knows that the weights have ended when it runs out of bits, so the last states must want some.
 * A symbol's lowest state wants the most. */
static size_t lowest_state(const sm_fse *table, size_t symbol)
{
    size_t lowest = SM_FSE_STATES;
    for (size_t state = 0; state < 1 << WEIGHTS_LOG; state++)
        lowest = SM_MIN(lowest, table->steps[symbol * SM_FSE_STATES + state].next);
    return lowest;
}

/* Two states take the weights in turn. The last symbol's follows from the others. Returns the end, or NULL if
 * the format cannot hold them. */
static uint8_t *put_weights(const uint8_t *weights, uint8_t *at)
{
    size_t count = SYMBOLS - 1;
    while (!weights[count])
        count--;
    if (count < 2)
        return NULL;
    uint32_t counts[SM_FSE_SYMBOLS] = { 0 };
    for (size_t i = 0; i < count; i++)
        counts[weights[i]]++;
    sm_fse table;
    sm_packer to = { .at = sm_fse_build(&table, WEIGHTS_LOG, counts, at + 1) };
    size_t states[2];
    for (size_t i = count - 2; i < count; i++)
        states[i % 2] = lowest_state(&table, weights[i]);
    for (size_t i = count - 2; i--;) {
        sm_fse_put(&table, &states[i % 2], weights[i], &to);
        sm_pack_flush(&to);
    }
    sm_pack(&to, states[1], WEIGHTS_LOG);
    sm_pack(&to, states[0], WEIGHTS_LOG);
    sm_pack(&to, 1, 1);
    size_t size = (size_t)(sm_pack_end(&to) - at) - 1;
    *at = (uint8_t)size;
    return size <= MOST_WEIGHT_BYTES ? at + 1 + size : NULL;
}

/* Puts the `count` literals before `end`, last first. The lengths in the entries' low bytes do no harm, as
 * five codes never reach down to them. */
SM_SPECIALISED void put_group(const uint64_t *entries, const uint8_t *end, size_t count, sm_packer *to)
{
    uint64_t codes = 0, lengths = 0;
    _Pragma("GCC unroll 5") for (size_t i = 1; i <= count; i++)
    {
        uint64_t entry = entries[*(end - i)];
        codes = codes >> (entry & 63) | entry;
        lengths += entry;
    }
    sm_pack(to, codes >> (-lengths & 63), (uint8_t)lengths);
}

/* The reader starts at the end of a stream. */
SM_SPECIALISED uint8_t *put_stream(const uint64_t *entries, sm_span literals, uint8_t *at)
{
    enum { GROUP = 5 };
    sm_packer to = { .at = at };
    const uint8_t *end = literals.data + literals.size;
    for (size_t odd = literals.size % GROUP; odd; odd--)
        put_group(entries, end--, 1, &to);
    for (; end != literals.data; end -= GROUP)
        put_group(entries, end, GROUP, &to);
    sm_pack(&to, 1, 1);
    return sm_pack_end(&to);
}

#if defined(__x86_64__)
SM_WITH_BMI2 static uint8_t *put_stream_bmi2(const uint64_t *entries, sm_span literals, uint8_t *at)
{
    return put_stream(entries, literals, at);
}
#endif

static uint8_t *put_stream_fastest(const uint64_t *entries, sm_span literals, uint8_t *at)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("bmi2"))
        return put_stream_bmi2(entries, literals, at);
#endif
    return put_stream(entries, literals, at);
}

/* The sizes of all streams but the last come first. */
static uint8_t *put_streams(const uint64_t *entries, sm_span literals, uint8_t *sizes)
{
    size_t each = (literals.size + STREAMS - 1) / STREAMS;
    uint8_t *at = sizes + 2 * (STREAMS - 1);
    for (size_t i = 0; i < STREAMS; i++) {
        sm_span share = { literals.data + i * each, SM_MIN(each, literals.size - i * each) };
        uint8_t *end = put_stream_fastest(entries, share, at);
        if (i < STREAMS - 1)
            sm_store_u16(sizes + 2 * i, (uint16_t)(end - at));
        at = end;
    }
    return at;
}

void sm_huffman_encode(sm_span literals, sm_buffer *section)
{
    enum { COMPRESSED = 2, ROOM_FOR_TABLE = 512 };
    section->size = 0;
    uint8_t *start = sm_buffer_reserve(section, literals.size / 8 * LONGEST_CODE + ROOM_FOR_TABLE);
    if (!start || literals.size < FEWEST_LITERALS)
        return;
    uint32_t counts[SYMBOLS];
    uint8_t weights[SYMBOLS] = { 0 };
    count_symbols(literals, counts);
    unsigned longest = find_weights(counts, weights);

    /* The header has 3, 4 or 5 bytes, for two sizes of 10, 14 or 18 bits. */
    unsigned form = 1u + (literals.size >= 1 << 10) + (literals.size >= 1 << 14), header_size = 2 + form;
    uint8_t *at = longest ? put_weights(weights, start + header_size) : NULL;
    if (!at)
        return;
    uint64_t entries[SYMBOLS];
    assign_codes(weights, longest, entries);
    uint64_t size = (uint64_t)(put_streams(entries, literals, at) - start) - header_size;
    uint64_t header = COMPRESSED | form << 2 | (uint64_t)literals.size << 4 | size << (10 + 4 * form);
    memcpy(start, &header, header_size);
    section->size = size < literals.size ? header_size + (size_t)size : 0;
}
