/* An entry of the index holds a record's offset in its low half, and four bytes of its key in the high
 * half. Entries are sorted by those bytes, and those that tie by the next four that differ. */
#include "io/sorter/order.h"

enum {
    FEW = 8,          /* So few are sorted by insertion. */
    RADIX_LEAST = 64, /* Fewer do not pay for the counting. */
    RADIX_ROUNDS = 8, /* Bounds the recursion on long keys. */
    PREFETCH_AHEAD = 8
};

static sm_span key_of(const uint8_t *records, uint64_t entry)
{
    return sm_record_key(records + (uint32_t)entry);
}

static bool precedes(const uint8_t *records, uint64_t a, uint64_t b)
{
    return sm_key_compare(key_of(records, a), key_of(records, b)) < 0;
}

static void sort_by_comparing(const uint8_t *records, uint64_t *entries, uint64_t *spare, size_t count)
{
    if (count <= FEW) {
        for (size_t i = 1; i < count; i++) {
            uint64_t entry = entries[i];
            size_t to = i;
            for (; to > 0 && precedes(records, entry, entries[to - 1]); to--)
                entries[to] = entries[to - 1];
            entries[to] = entry;
        }
        return;
    }
    size_t half = count / 2;
    sort_by_comparing(records, entries, spare, half);
    sort_by_comparing(records, entries + half, spare, count - half);
    memcpy(spare, entries, half * sizeof *entries);
    for (size_t left = 0, right = half, to = 0; left < half; to++) {
        bool from_right = right < count && precedes(records, entries[right], spare[left]);
        entries[to] = from_right ? entries[right++] : spare[left++];
    }
}

static void sort_by_high_half(uint64_t *entries, uint64_t *spare, size_t count)
{
    uint32_t starts[4][256] = { { 0 } };
    for (size_t i = 0; i < count; i++)
        for (unsigned byte = 0; byte < 4; byte++)
            starts[byte][entries[i] >> (32 + 8 * byte) & 255]++;
    for (unsigned byte = 0; byte < 4; byte++) {
        const uint64_t *from = byte & 1 ? spare : entries;
        uint64_t *to = byte & 1 ? entries : spare;
        for (uint32_t value = 0, sum = 0; value < 256; value++) {
            sum += starts[byte][value];
            starts[byte][value] = sum - starts[byte][value];
        }
        for (size_t i = 0; i < count; i++)
            to[starts[byte][from[i] >> (32 + 8 * byte) & 255]++] = from[i];
    }
}

/* Where the keys first differ, given that they agree up to `depth`; SIZE_MAX if they are all the same. */
static size_t first_difference(const uint8_t *records, const uint64_t *entries, size_t count, size_t depth)
{
    sm_span first = key_of(records, entries[0]);
    size_t found = SIZE_MAX;
    for (size_t i = 1; i < count && found > depth; i++) {
        sm_span key = key_of(records, entries[i]);
        size_t at = depth, shared = SM_MIN(key.size, first.size);
        while (at < shared && at < found && key.data[at] == first.data[at])
            at++;
        if (at < shared || key.size != first.size)
            found = at;
    }
    return found;
}

static void sort_entries(const uint8_t *records, uint64_t *entries, uint64_t *spare, size_t count,
                         size_t depth, unsigned round)
{
    if (count < RADIX_LEAST || round == RADIX_ROUNDS) {
        sort_by_comparing(records, entries, spare, count);
        return;
    }
    depth = first_difference(records, entries, count, depth);
    if (depth == SIZE_MAX)
        return;
    for (size_t i = 0; i < count; i++)
        entries[i] = sm_key_digits(key_of(records, entries[i]), depth) >> 32 << 32 | (uint32_t)entries[i];
    sort_by_high_half(entries, spare, count);
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && entries[to] >> 32 == entries[from] >> 32)
            to++;
        if (to - from > 1)
            sort_entries(records, entries + from, spare, to - from, depth + 4, round + 1);
    }
}

sm_status sm_order_records(const uint8_t *records, size_t count, uint64_t *index, sm_run_writer *writer,
                           sm_error *error)
{
    for (size_t i = 0, at = 0; i < count; i++, at += sm_record_size(records + index[i - 1])) {
        __builtin_prefetch(records + at + SM_KIB);
        index[i] = at;
        writer->run->longest_key = SM_MAX(writer->run->longest_key, sm_load_u32(records + at));
    }
    sort_entries(records, index, index + count, count, 0, 0);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *soon = records + (uint32_t)index[SM_MIN(i + PREFETCH_AHEAD, count - 1)];
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch(soon + 64 * line);
        const uint8_t *record = records + (uint32_t)index[i];
        SM_TRY(sm_run_write(writer, record, sm_record_size(record), error));
    }
    return SM_OK;
}
