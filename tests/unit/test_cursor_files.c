/* How the cursor and the index use files and memory. */
// LINK: -Wl,--wrap=sm_file_read_at
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "io/file.h"
#include "io/path.h"
#include "scratch.h"

#include <cmocka.h>

#define RECORDS 100000

static long reads;
static atomic_long allocations, allocations_left, live_bytes;

sm_status __real_sm_file_read_at(const sm_file *file, uint64_t offset, void *into, size_t size,
                                 sm_error *error);

sm_status __wrap_sm_file_read_at(const sm_file *file, uint64_t offset, void *into, size_t size,
                                 sm_error *error)
{
    reads++;
    return __real_sm_file_read_at(file, offset, into, size, error);
}

static void *allocate(void *context, size_t size)
{
    (void)context;
    allocations++;
    if (--allocations_left == 0)
        return NULL;
    live_bytes += (long)size;
    return malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    (void)context;
    live_bytes -= (long)size;
    free(block);
}

static const sm_options options = {
    .struct_size = sizeof options, .threads = 1, .allocate = allocate, .release = release
};
static const double viewport[] = { 0, 0, 0.005, 0.005 }; /* It holds one record in 4,096. */

static sm_cursor *open_layer(void)
{
    sm_cursor *cursor;
    assert_int_equal(sm_cursor_open("in.shp", &options, &cursor, NULL), SM_OK);
    return cursor;
}

/* Record `index` has the shape that write_layer gave to `shape`. */
static void check_record(sm_cursor *cursor, uint32_t index, uint32_t shape)
{
    const sm_record *record;
    int64_t id;
    bool is_null;
    assert_int_equal(sm_cursor_read(cursor, index, &record, NULL), SM_OK);
    assert_int_equal(sm_cursor_integer(cursor, 0, &id, &is_null, NULL), SM_OK);
    assert_true(id == index && record->box[2] == shape % 4096 * 0.01 &&
                sm_load_f64(record->xy) == record->box[0]);
}

static sm_status count_hits(sm_cursor *cursor, size_t *count)
{
    const sm_record *record;
    uint64_t index;
    SM_TRY(sm_cursor_search(cursor, viewport, NULL));
    for (*count = 0;; ++*count) {
        SM_TRY(sm_cursor_next(cursor, &index, &record, NULL));
        if (!record)
            return SM_OK;
    }
}

static void scans_either_way_read_in_bulk_and_allocate_nothing(void **state)
{
    (void)state;
    write_layer(RECORDS);
    sm_cursor *cursor = open_layer();
    reads = 0;
    allocations = 0;
    for (uint32_t n = 0; n < RECORDS; n++)
        check_record(cursor, n, n);
    for (uint32_t n = RECORDS; n >= 3; n -= 3)
        check_record(cursor, n - 1, n - 1);
    assert_in_range(reads, 1, 200);
    assert_int_equal(allocations, 0);
    sm_cursor_close(cursor);
}

static void jumps_follow_the_shx_and_come_to_remember_it(void **state)
{
    (void)state;
    enum { MOVED = 7919 * 5, JUMPS = 5000 };
    write_layer(RECORDS);
    FILE *shx = fopen("in.shx", "r+");
    fseek(shx, 100 + 8 * MOVED, SEEK_SET);
    fwrite((uint32_t[]){ __builtin_bswap32(50) }, 4, 1, shx);
    fclose(shx);
    sm_cursor *cursor = open_layer();
    for (int round = 0; round < 2; round++) {
        reads = 0;
        for (uint32_t jump = 0, n = 0; jump < JUMPS; jump++, n = (n + 7919) % RECORDS)
            check_record(cursor, n, n == MOVED ? 0 : n);
    }
    assert_in_range(reads, 1, 2 * JUMPS + 20);
    sm_cursor_close(cursor);
}

static void a_shrinking_file_is_an_error_each_time(void **state)
{
    (void)state;
    static const char *const files[] = { "in.shp", "in.shx", "in.dbf" };
    sm_catch_shrinking_inputs();
    for (size_t i = 0; i < SM_COUNT(files); i++) {
        write_layer(RECORDS);
        sm_cursor *cursor = open_layer();
        for (uint32_t n = 0; n < RECORDS / 2; n++)
            check_record(cursor, n, n);
        assert_int_equal(truncate(files[i], 0), 0);
        const sm_record *record;
        for (uint32_t n = RECORDS / 2 + 4096; n < RECORDS; n += 1000)
            assert_int_not_equal(sm_cursor_read(cursor, n, &record, NULL), SM_OK);
        size_t count;
        assert_int_not_equal(count_hits(cursor, &count), SM_OK);
        sm_cursor_close(cursor);
    }
}

static void indexing_and_searching_fail_cleanly_at_each_allocation(void **state)
{
    (void)state;
    write_layer(5000);
    for (long nth = 1, left = 0; left <= 0; nth++) {
        sm_cursor *cursor = NULL;
        size_t count = 0;
        remove("in.qix");
        allocations_left = nth;
        sm_status status = sm_index("in.shp", &options, NULL);
        assert_int_equal(access("in.qix", F_OK) == 0, status == SM_OK);
        uint64_t left_behind = 0;
        sm_path_inspect("in.qix.partial", &left_behind);
        assert_int_equal(left_behind, 0);
        if (status == SM_OK)
            status = sm_cursor_open("in.shp", &options, &cursor, NULL);
        if (status == SM_OK)
            status = count_hits(cursor, &count);
        sm_cursor_close(cursor);
        left = atomic_exchange(&allocations_left, 0);
        assert_true(status == SM_OK ? count == 2 : status == SM_ERROR_MEMORY && left <= 0);
        assert_int_equal(live_bytes, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scans_either_way_read_in_bulk_and_allocate_nothing),
        cmocka_unit_test(jumps_follow_the_shx_and_come_to_remember_it),
        cmocka_unit_test(a_shrinking_file_is_an_error_each_time),
        cmocka_unit_test(indexing_and_searching_fail_cleanly_at_each_allocation),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
