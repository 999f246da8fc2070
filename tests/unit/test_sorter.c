#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/file.h"
#include "io/path.h"
#include "io/sorter.h"

#include <cmocka.h>

#define LARGEST_KEY 70000
#define LARGEST_PAYLOAD (600 * SM_KIB)
#define BATCH 50

typedef enum { RANDOM_KEYS, FEW_KEYS, PREFIX_KEYS, HUGE_RECORDS } key_style;

typedef struct {
    key_style style;
    uint32_t count;
    size_t memory, threads;
    bool late_keys; /* They are added inverted, and `complete_key` turns them back. */
    bool limited;   /* The budget refuses anything past `memory`. */

    sm_budget budget;
    sm_workers *workers;
    sm_journal *journal;
    sm_sorter *sorter;
    char folder[64], spill_path[96], journal_path[96];
    int progress_calls, cancel_at;
    sm_error error;
} trial;

static uint64_t mix(uint64_t value)
{
    value = (value + 1) * 0x9E3779B97F4A7C15u;
    value = (value ^ value >> 31) * 0xD6E8FEB86659FD93u;
    return value ^ value >> 32;
}

static sm_span key_of(key_style style, uint32_t id, uint8_t *key)
{
    uint64_t random = mix(id);
    size_t size = style == RANDOM_KEYS ? 8 : style == FEW_KEYS ? 1 : (size_t)(random >> 40) % 48;
    if (style == HUGE_RECORDS && id % 499 == 0)
        size = LARGEST_KEY;
    memset(key, 0, size);
    if (style == RANDOM_KEYS)
        sm_store_u64(key, random);
    else if (size) /* Zeros but for one byte, so that many keys are equal or prefixes of others. */
        key[random % size] = (uint8_t)((random >> 20) % 3);
    return (sm_span){ key, size };
}

/* A payload is its record's number, and then that number's low byte over and over. */
static size_t payload_size_of(key_style style, uint32_t id)
{
    return 4 + (size_t)(mix(id) >> 8) % (style == HUGE_RECORDS && id % 301 == 0 ? LARGEST_PAYLOAD : 60);
}

static void invert(void *context, uint8_t *key, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++)
        key[i] = (uint8_t)~key[i];
}

static void pack(const trial *test, uint32_t id, sm_buffer *into)
{
    size_t payload_size = payload_size_of(test->style, id);
    uint8_t *to = sm_buffer_reserve(into, SM_RECORD_HEADER + LARGEST_KEY + payload_size);
    size_t key_size = key_of(test->style, id, to + SM_RECORD_HEADER).size;
    if (test->late_keys)
        invert(NULL, to + SM_RECORD_HEADER, key_size);
    sm_store_u32(to, (uint32_t)key_size);
    sm_store_u32(to + 4, (uint32_t)payload_size);
    memset(to + SM_RECORD_HEADER + key_size, (uint8_t)id, payload_size);
    sm_store_u32(to + SM_RECORD_HEADER + key_size, id);
    into->size += SM_RECORD_HEADER + key_size + payload_size;
}

static sm_status count_progress(void *context, uint64_t records, double fraction, sm_error *error)
{
    trial *test = context;
    assert_true(records <= test->count && fraction >= 0 && fraction <= 1);
    return ++test->progress_calls == test->cancel_at ? sm_fail(error, SM_CANCELLED, NULL, "stop") : SM_OK;
}

static void begin(trial *test)
{
    strcpy(test->folder, "/tmp/shapemill-sorter-XXXXXX");
    assert_non_null(mkdtemp(test->folder));
    snprintf(test->spill_path, sizeof test->spill_path, "%s/spill", test->folder);
    snprintf(test->journal_path, sizeof test->journal_path, "%s/journal", test->folder);
    assert_int_equal(sm_workers_start(&test->budget, test->threads, &test->workers, &test->error), SM_OK);
    test->budget.limit = test->limited ? test->budget.used + test->memory : 0;
}

static void open_sorter(trial *test, bool resumable)
{
    if (resumable && !test->journal)
        assert_int_equal(sm_journal_open(&test->budget, test->journal_path, &test->journal, &test->error),
                         SM_OK);
    sm_sorter_request request = { .budget = &test->budget,
                                  .workers = test->workers,
                                  .threads = test->threads,
                                  .memory = test->memory,
                                  .folder = test->folder,
                                  .progress = count_progress,
                                  .complete_key = test->late_keys ? invert : NULL,
                                  .context = test,
                                  .spill_path = test->spill_path,
                                  .journal = test->journal,
                                  .bookmark_size = resumable ? sizeof(uint32_t) : 0 };
    test->progress_calls = 0;
    assert_int_equal(sm_sorter_open(&request, &test->sorter, &test->error), SM_OK);
}

/* Nothing may be left in memory or on disk. */
static void end(trial *test)
{
    sm_sorter_close(test->sorter, false);
    sm_journal_close(test->journal, true);
    sm_workers_stop(test->workers);
    assert_int_equal(test->budget.used, 0);
    assert_true(sm_path_remove(test->folder));
}

static void add_singly(trial *test)
{
    sm_budget outside = { 0 };
    sm_buffer record = sm_buffer_on(&outside);
    for (uint32_t id = 0; id < test->count; id++) {
        record.size = 0;
        pack(test, id, &record);
        sm_span key = { record.data + SM_RECORD_HEADER, sm_load_u32(record.data) };
        sm_span payload = { key.data + key.size, sm_load_u32(record.data + 4) };
        assert_int_equal(sm_sorter_add(test->sorter, key, payload, &test->error), SM_OK);
    }
    sm_buffer_free(&record);
}

/* Goes on from what is saved, and returns where that was. */
static uint32_t add_batches(trial *test, uint32_t stop)
{
    sm_budget outside = { 0 };
    sm_buffer records = sm_buffer_on(&outside);
    uint32_t from = 0;
    uint64_t saved = sm_sorter_saved(test->sorter, &from);
    assert_int_equal(saved, from);
    for (uint32_t id = from; id < stop;) {
        size_t count = 0;
        for (records.size = 0; count < BATCH && id < stop; count++)
            pack(test, id++, &records);
        assert_int_equal(
            sm_sorter_add_packed(test->sorter, sm_buffer_span(&records), count, &id, &test->error), SM_OK);
    }
    sm_buffer_free(&records);
    return from;
}

static sm_status finish(trial *test)
{
    return sm_sorter_finish(test->sorter, test->memory / 2, test->journal ? &test->count : NULL,
                            &test->error);
}

/* Strictly rising (key, number) pairs, as many as went in, are each record once and in stable order. */
static void assert_sorted(trial *test)
{
    static uint8_t payload[LARGEST_PAYLOAD + 4], keys[2][LARGEST_KEY], shown_key[LARGEST_KEY];
    sm_span before = { keys[1], 0 };
    uint32_t taken = 0, id_before = 0;
    for (size_t size; sm_sorter_peek(test->sorter, &size); taken++) {
        sm_span shown = sm_sorter_key(test->sorter);
        memcpy(shown_key, shown.data, shown.size);
        assert_int_equal(sm_sorter_take(test->sorter, payload, &test->error), SM_OK);
        uint32_t id = sm_load_u32(payload);
        assert_true(id < test->count && size == payload_size_of(test->style, id));
        assert_true(size == 4 ||
                    (payload[4] == (uint8_t)id && memcmp(payload + 4, payload + 5, size - 5) == 0));
        sm_span key = key_of(test->style, id, keys[taken % 2]);
        assert_true(sm_span_equal(key, (sm_span){ shown_key, shown.size }));
        int order = memcmp(before.data, key.data, SM_MIN(before.size, key.size));
        assert_true(!taken || order < 0 ||
                    (order == 0 && (before.size < key.size || (before.size == key.size && id_before < id))));
        before = key;
        id_before = id;
    }
    assert_int_equal(taken, test->count);
}

static int sort_and_check(trial test)
{
    begin(&test);
    open_sorter(&test, false);
    add_singly(&test);
    assert_int_equal(finish(&test), SM_OK);
    if (test.limited)
        assert_true(test.budget.used <= test.budget.limit - test.memory / 2 + 16 * SM_KIB);
    assert_sorted(&test);
    end(&test);
    return test.progress_calls;
}

static void sorts_in_memory(void **state)
{
    (void)state;
    const uint32_t counts[] = { 0, 1, 2, 9, 63, 64, 20000 };
    for (key_style style = RANDOM_KEYS; style <= PREFIX_KEYS; style++)
        for (size_t i = 0; i < SM_COUNT(counts); i++)
            sort_and_check((trial){ style, counts[i], 8 * SM_MIB, 2, .late_keys = i % 2 });
}

static void merges_in_many_passes_within_its_memory(void **state)
{
    (void)state;
    for (key_style style = RANDOM_KEYS; style <= PREFIX_KEYS; style++)
        for (size_t threads = 1; threads <= 3; threads += 2) {
            trial test = { style,          60000, 320 * SM_KIB, threads, .late_keys = style == threads - 1,
                           .limited = true };
            assert_true(sort_and_check(test) > 3);
        }
}

static void merges_early_when_it_has_too_many_runs_to_list(void **state)
{
    (void)state;
    trial test = { .style = FEW_KEYS, .count = 500000, .memory = 256 * SM_KIB, .threads = 2 };
    begin(&test);
    open_sorter(&test, true);
    add_batches(&test, test.count);
    assert_true(test.progress_calls > 0);
    sm_sorter_close(test.sorter, true);
    open_sorter(&test, true);
    add_batches(&test, test.count);
    assert_int_equal(finish(&test), SM_OK);
    assert_sorted(&test);
    end(&test);
}

static void merges_side_by_side(void **state)
{
    (void)state;
    trial test = { RANDOM_KEYS, 300000, 2560 * SM_KIB, 3, .limited = true };
    begin(&test);
    open_sorter(&test, false);
    add_singly(&test);
    assert_int_equal(sm_sorter_finish(test.sorter, 128 * SM_KIB, NULL, &test.error), SM_OK);
    assert_int_equal(test.progress_calls, 2);
    assert_sorted(&test);
    end(&test);
}

static void takes_records_larger_than_its_memory(void **state)
{
    (void)state;
    for (int late = 0; late < 2; late++)
        sort_and_check((trial){ HUGE_RECORDS, 6000, 256 * SM_KIB, 2, .late_keys = late });
}

static void reopen(trial *test)
{
    sm_sorter_close(test->sorter, true);
    open_sorter(test, true);
}

static void resumes_from_every_stage(void **state)
{
    (void)state;
    for (int late = 0; late < 2; late++) {
        trial test = { late ? HUGE_RECORDS : FEW_KEYS, late ? 6000 : 100000, 256 * SM_KIB, 2,
                       .late_keys = late };
        begin(&test);
        open_sorter(&test, true);
        add_batches(&test, test.count / 2);
        test.memory += 64 * SM_KIB;
        reopen(&test);
        assert_in_range(add_batches(&test, test.count), test.count / 3, test.count / 2);
        int stops = 0;
        for (test.cancel_at = late ? 3 : 1; finish(&test) == SM_CANCELLED; stops++) {
            assert_true(stops < 100); /* Each try gets further. */
            reopen(&test);
            assert_int_equal(add_batches(&test, test.count), test.count);
        }
        assert_true(stops > 1);
        reopen(&test);
        assert_int_equal(finish(&test), SM_OK);
        assert_int_equal(test.progress_calls, 0);
        assert_sorted(&test);
        end(&test);
    }
}

static void redoes_what_is_damaged(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        trial test = { RANDOM_KEYS, 20000, 256 * SM_KIB, 2, .late_keys = seed & 1 };
        begin(&test);
        open_sorter(&test, true);
        add_batches(&test, test.count);
        if (seed & 2)
            assert_int_equal(finish(&test), SM_OK);
        sm_sorter_close(test.sorter, true);

        sm_file spill;
        assert_int_equal(sm_file_open(&spill, &test.budget, test.spill_path, SM_FILE_UPDATE, &test.error),
                         SM_OK);
        uint64_t at = seed & 2 ? spill.size - 1000 : spill.size / 2;
        static const uint8_t junk[100 * SM_KIB] = { 1 };
        assert_int_equal(seed & 4 ? sm_file_truncate(&spill, at, &test.error)
                                  : sm_file_write_at(&spill, at, (sm_span){ junk, sizeof junk }, &test.error),
                         SM_OK);
        sm_file_close(&spill);

        open_sorter(&test, true);
        /* The runs that a damaged one was merged from are sound still, unless the system took their room
         * back. */
        uint32_t saved = add_batches(&test, test.count);
        if (!(seed & 2))
            assert_in_range(saved, 1, test.count - 1);
        assert_int_equal(finish(&test), SM_OK);
        assert_sorted(&test);
        end(&test);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_in_memory),
        cmocka_unit_test(merges_in_many_passes_within_its_memory),
        cmocka_unit_test(merges_side_by_side),
        cmocka_unit_test(takes_records_larger_than_its_memory),
        cmocka_unit_test(resumes_from_every_stage),
        cmocka_unit_test(redoes_what_is_damaged),
        cmocka_unit_test(merges_early_when_it_has_too_many_runs_to_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
