#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/span.h"
#include "shapemill.h"

#include <cmocka.h>

#define RECORDS 9000
#define NULL_SHAPE 5
#define DELETED 6
#define DAMAGED 7

static char folder[] = "/tmp/shapemill-cursor-XXXXXX", shp_path[64], dbf_path[64];

/* Record N is a PolyLineZ from (N 1 4) to (2 3 5), named "caf\xE9 N" if N is even. There is no .shx. */
static int write_set(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(folder));
    snprintf(shp_path, sizeof shp_path, "%s/a.shp", folder);
    snprintf(dbf_path, sizeof dbf_path, "%s/a.dbf", folder);
    FILE *shp = fopen(shp_path, "wb"), *dbf = fopen(dbf_path, "wb");
    fwrite((uint8_t[100]){ [2] = 0x27, 0x0A, [32] = 13 }, 100, 1, shp);
    uint8_t header[] = { 3, [8] = 65, [10] = 13, [29] = 3, [32] = 'N', [43] = 'C', [48] = 12, [64] = 13 };
    sm_store_u32(header + 4, RECORDS);
    fwrite(header, sizeof header, 1, dbf);
    for (uint32_t n = 0; n < RECORDS; n++) {
        uint32_t size = n == NULL_SHAPE ? 4 : 112;
        uint8_t record[120] = {
            [7] = (uint8_t)(size / 2), [8] = n == NULL_SHAPE ? 0 : 13, [44] = 1, [48] = n == DAMAGED ? 99 : 2
        };
        sm_store_u32(record, __builtin_bswap32(n + 1));
        memcpy(record + 56, (double[]){ n, 1, 2, 3, 4, 5, 4, 5 }, 64);
        fwrite(record, 8 + size, 1, shp);
        fputc(n == DELETED ? '*' : ' ', dbf);
        fprintf(dbf, n % 2 ? "%12.0u" : "caf\xE9 %-7u", n % 2 ? 0 : (unsigned)n);
    }
    return fclose(shp) | fclose(dbf);
}

static int remove_set(void **state)
{
    (void)state;
    return unlink(shp_path) | unlink(dbf_path) | rmdir(folder);
}

static void check_record(sm_cursor *cursor, uint32_t n)
{
    const sm_record *record;
    sm_error error;
    if (n == DAMAGED) {
        assert_int_equal(sm_cursor_read(cursor, n, &record, &error), SM_ERROR_DATA);
        assert_int_equal(error.record, DAMAGED + 1);
        assert_null(record);
        return;
    }
    assert_int_equal(sm_cursor_read(cursor, n, &record, &error), SM_OK);
    assert_int_equal(record->deleted, n == DELETED);
    assert_int_equal(record->shape_type, n == NULL_SHAPE ? 0 : 13);
    if (n != NULL_SHAPE) {
        assert_true(record->part_count == 1 && record->point_count == 2 && !record->m && !record->part_types);
        assert_memory_equal(record->xy, ((double[]){ n, 1, 2, 3 }), 32);
        assert_memory_equal(record->z, ((double[]){ 4, 5 }), 16);
    }
    const char *text;
    char expected[32];
    size_t size;
    assert_int_equal(sm_cursor_text(cursor, 0, &text, &size, &error), SM_OK);
    if (n % 2) {
        assert_null(text);
        return;
    }
    assert_int_equal(size, snprintf(expected, sizeof expected, "café %u", (unsigned)n));
    assert_memory_equal(text, expected, size);
}

static void reads_records_in_any_order(void **state)
{
    (void)state;
    sm_cursor *cursor;
    sm_error error;
    assert_int_equal(sm_cursor_open(shp_path, NULL, &cursor, &error), SM_OK);
    assert_int_equal(sm_cursor_count(cursor), RECORDS);
    assert_string_equal(sm_cursor_field(cursor, 0), "N");
    assert_null(sm_cursor_field(cursor, 1));
    for (uint32_t n = 0; n < RECORDS; n++)
        check_record(cursor, n);
    for (uint32_t n = 0; n < 300; n++)
        check_record(cursor, n * 7919 % RECORDS);

    const char *text;
    size_t size;
    assert_int_equal(sm_cursor_text(cursor, 1, &text, &size, &error), SM_ERROR_USAGE);
    const sm_record *record;
    assert_int_equal(sm_cursor_read(cursor, RECORDS, &record, NULL), SM_ERROR_USAGE);
    assert_int_equal(sm_cursor_text(cursor, 0, &text, &size, NULL), SM_ERROR_USAGE);
    sm_cursor_close(cursor);
}

typedef struct {
    size_t allowed, held;
} allocator;

static void *allocate(void *context, size_t size)
{
    allocator *a = context;
    if (!a->allowed)
        return NULL;
    a->allowed--;
    a->held += size;
    return malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    ((allocator *)context)->held -= size;
    free(block);
}

static void fails_cleanly_at_each_allocation(void **state)
{
    (void)state;
    sm_status status = SM_ERROR_MEMORY;
    size_t allowed = 0;
    for (; status == SM_ERROR_MEMORY; allowed++) {
        allocator a = { allowed, 0 };
        sm_options options = {
            .struct_size = sizeof options, .context = &a, .allocate = allocate, .release = release
        };
        sm_cursor *cursor;
        sm_error error;
        status = sm_cursor_open(shp_path, &options, &cursor, &error);
        assert_int_equal(cursor != NULL, status == SM_OK);
        sm_cursor_close(cursor);
        assert_int_equal(a.held, 0);
    }
    assert_int_equal(status, SM_OK);
    assert_true(allowed > 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_records_in_any_order),
        cmocka_unit_test(fails_cleanly_at_each_allocation),
    };
    return cmocka_run_group_tests(tests, write_set, remove_set);
}
