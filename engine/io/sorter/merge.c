#include "io/sorter/merge.h"

/* Below this a merge spends its time in system calls; above the next it gains nothing. */
#define SHORTEST_READ (16 * SM_KIB)
#define LONGEST_READ (256 * SM_KIB)

/* Between calls, `at` is a record whose header and key are in the buffer, or NULL after the last. */
struct sm_merge_cursor {
    uint64_t digits; /* The front of that key. */
    uint8_t *at, *end, *buffer;
    size_t capacity;
    uint64_t offset, unread;
};

static size_t cursor_overhead(const sm_run *run)
{
    return sizeof(sm_merge_cursor) + sizeof(uint32_t) + SM_RECORD_HEADER + run->longest_key;
}

size_t sm_merge_width(const sm_spill *spill, size_t memory)
{
    size_t overhead = 0;
    for (size_t i = 0; i < sm_spill_count(spill); i++)
        overhead = SM_MAX(overhead, cursor_overhead(&sm_spill_runs(spill)[i]));
    return SM_MAX(memory / (SHORTEST_READ + overhead), 2);
}

static size_t buffered(const sm_merge_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static sm_status refill(const sm_merge *merge, sm_merge_cursor *cursor, sm_error *error)
{
    size_t kept = buffered(cursor), size = (size_t)SM_MIN(cursor->unread, cursor->capacity - kept);
    if (!size)
        return sm_fail(error, SM_ERROR_IO, merge->spill->file.path,
                       "the spill file was changed while in use");
    memmove(cursor->buffer, cursor->at, kept);
    SM_TRY(sm_file_read_at(&merge->spill->file, cursor->offset, cursor->buffer + kept, size, error));
    cursor->at = cursor->buffer;
    cursor->end = cursor->buffer + kept + size;
    cursor->offset += size;
    cursor->unread -= size;
    return SM_OK;
}

static sm_status load_key(const sm_merge *merge, sm_merge_cursor *cursor, sm_error *error)
{
    if (!buffered(cursor) && !cursor->unread) {
        cursor->at = NULL;
        cursor->digits = UINT64_MAX;
        return SM_OK;
    }
    while (buffered(cursor) < SM_RECORD_HEADER ||
           buffered(cursor) - SM_RECORD_HEADER < sm_load_u32(cursor->at))
        SM_TRY(refill(merge, cursor, error));
    cursor->digits = sm_key_digits(sm_record_key(cursor->at), 0);
    for (size_t line = 1; line <= 4; line++) /* There are too many streams for the processor to follow. */
        __builtin_prefetch(cursor->at + 64 * line);
    return SM_OK;
}

static bool wins_tie(const sm_merge *merge, uint32_t a, uint32_t b)
{
    const uint8_t *left = merge->cursors[a].at, *right = merge->cursors[b].at;
    if (!left || !right)
        return left != NULL;
    int order = sm_key_compare(sm_record_key(left), sm_record_key(right));
    return order ? order < 0 : a < b;
}

static inline bool wins(const sm_merge *merge, uint32_t a, uint32_t b)
{
    uint64_t left = merge->cursors[a].digits, right = merge->cursors[b].digits;
    return __builtin_expect(left == right, 0) ? wins_tie(merge, a, b) : left < right;
}

/* Plays the matches below `node`, and returns their winner. Cursor i is the leaf at count + i. */
static uint32_t play(sm_merge *merge, size_t node)
{
    if (node >= merge->count)
        return (uint32_t)(node - merge->count);
    uint32_t a = play(merge, 2 * node), b = play(merge, 2 * node + 1);
    bool a_wins = wins(merge, a, b);
    merge->losers[node] = a_wins ? b : a;
    return a_wins ? a : b;
}

/* Once the winner's record is used up. */
static sm_status advance(sm_merge *merge, sm_error *error)
{
    uint32_t winner = merge->losers[0];
    merge->records_left--;
    SM_TRY(load_key(merge, &merge->cursors[winner], error));
    for (size_t node = (merge->count + winner) / 2; node > 0; node /= 2) {
        uint32_t rival = merge->losers[node];
        uint32_t swap = (winner ^ rival) & (0 - (uint32_t)wins(merge, rival, winner)); /* A coin toss. */
        merge->losers[node] = rival ^ swap;
        winner ^= swap;
    }
    merge->losers[0] = winner;
    return SM_OK;
}

sm_status sm_merge_open(sm_merge *merge, const sm_spill *spill, const sm_run *runs, size_t count,
                        size_t memory, uint8_t *loaded, sm_error *error)
{
    sm_budget *budget = spill->request->budget;
    *merge = (sm_merge){ .spill = spill, .count = count, .buffers = loaded };
    merge->cursors = sm_alloc_array(budget, count, sizeof *merge->cursors);
    merge->losers = sm_alloc_array(budget, count, sizeof *merge->losers);
    if (!merge->cursors || !merge->losers)
        return sm_fail_memory(error);

    size_t overhead = 0, total = 0;
    for (size_t i = 0; i < count; i++)
        overhead += cursor_overhead(&runs[i]);
    size_t share = (memory - SM_MIN(overhead, memory)) / count;
    share = SM_MAX(SM_MIN(share, LONGEST_READ), SHORTEST_READ);
    for (size_t i = 0; i < count; i++) {
        size_t capacity = (size_t)SM_MIN(runs[i].size, share + SM_RECORD_HEADER + runs[i].longest_key);
        merge->cursors[i].capacity = capacity;
        total += capacity;
    }
    if (!loaded)
        merge->buffers = sm_alloc(budget, total);
    if (!merge->buffers)
        return sm_fail_memory(error);

    uint8_t *buffer = merge->buffers;
    for (size_t i = 0; i < count; i++) {
        sm_merge_cursor *cursor = &merge->cursors[i];
        cursor->at = cursor->buffer = buffer;
        cursor->end = buffer + (loaded ? runs[i].size : 0);
        cursor->offset = runs[i].offset;
        cursor->unread = loaded ? 0 : runs[i].size;
        buffer += cursor->capacity;
        merge->records_left += runs[i].count;
        SM_TRY(load_key(merge, cursor, error));
    }
    merge->losers[0] = play(merge, 1);
    return SM_OK;
}

void sm_merge_close(sm_merge *merge)
{
    if (merge->spill) {
        sm_budget *budget = merge->spill->request->budget;
        sm_free(budget, merge->cursors);
        sm_free(budget, merge->losers);
        sm_free(budget, merge->buffers);
    }
    *merge = (sm_merge){ 0 };
}

sm_span sm_merge_key(const sm_merge *merge)
{
    assert(merge->records_left);
    return sm_record_key(merge->cursors[merge->losers[0]].at);
}

size_t sm_merge_payload_size(const sm_merge *merge)
{
    return sm_load_u32(merge->cursors[merge->losers[0]].at + 4);
}

sm_status sm_merge_take(sm_merge *merge, uint8_t *payload, sm_error *error)
{
    sm_merge_cursor *cursor = &merge->cursors[merge->losers[0]];
    size_t left = sm_merge_payload_size(merge);
    cursor->at += SM_RECORD_HEADER + sm_load_u32(cursor->at);
    for (;;) {
        size_t amount = SM_MIN(left, buffered(cursor));
        if (payload) {
            memcpy(payload, cursor->at, amount);
            payload += amount;
        }
        cursor->at += amount;
        left -= amount;
        if (!left)
            return advance(merge, error);
        SM_TRY(refill(merge, cursor, error));
    }
}

sm_status sm_merge_copy(sm_merge *merge, sm_run_writer *writer, sm_error *error)
{
    sm_merge_cursor *cursor = &merge->cursors[merge->losers[0]];
    for (size_t left = sm_record_size(cursor->at);;) {
        size_t amount = SM_MIN(left, buffered(cursor));
        SM_TRY(sm_run_write(writer, cursor->at, amount, error));
        cursor->at += amount;
        left -= amount;
        if (!left)
            return advance(merge, error);
        SM_TRY(refill(merge, cursor, error));
    }
}
