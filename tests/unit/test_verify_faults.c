/* Each allocation of verify and info on a Parquet file fails in turn. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shapemill.h"

typedef struct {
    _Atomic long calls, live;
    long failing; /* From 1. */
} allocator;

static char folder[] = "/tmp/shapemill-faults-XXXXXX";

static void *allocate(void *context, size_t size)
{
    allocator *heap = context;
    if (++heap->calls == heap->failing)
        return NULL;
    heap->live++;
    return malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    (void)size;
    ((allocator *)context)->live--;
    free(block);
}

static void discard(void *context, const char *text, size_t size)
{
    (void)context, (void)text, (void)size;
}

static int write_features(const char *path, int last_number)
{
    FILE *file = fopen(path, "w");
    for (int i = 0; file && i < 12; i++)
        fprintf(file,
                "{\"type\":\"Feature\",\"properties\":{\"n\":%d,\"name\":\"w%d\",\"tag\":\"t\"},"
                "\"geometry\":{\"type\":\"Point\",\"coordinates\":[%d,1]}}\n",
                i == 11 ? last_number : i, i % 2, i);
    return file ? fclose(file) : -1;
}

static int make_files(void **state)
{
    (void)state;
    sm_options options = SM_OPTIONS_INIT;
    options.columns = "n,name";
    options.rest_as_map = "tags";
    options.row_group_rows = 8;
    sm_error error;
    return !mkdtemp(folder) || chdir(folder) || write_features("in.geojsonl", 11) ||
           write_features("other.geojsonl", 99) ||
           sm_convert((const char *[]){ "in.geojsonl" }, 1, "out.parquet", &options, NULL, &error) != SM_OK;
}

static int remove_files(void **state)
{
    (void)state;
    return remove("in.geojsonl") || remove("other.geojsonl") || remove("out.parquet") || rmdir(folder);
}

static void fail_each_allocation(const char *source, sm_status expected)
{
    for (long failing = 1;; failing++) {
        allocator heap = { .failing = failing };
        sm_options options = SM_OPTIONS_INIT;
        options.threads = 1;
        options.context = &heap;
        options.allocate = allocate;
        options.release = release;
        sm_error error;
        sm_status status = source ? sm_verify("out.parquet", &source, 1, &options, NULL, &error)
                                  : sm_describe("out.parquet", true, &options, discard, &error);
        assert_int_equal(heap.live, 0);
        if (heap.calls < failing) {
            assert_int_equal(status, expected);
            return;
        }
        if (status != SM_ERROR_MEMORY && status != expected)
            fail_msg("allocation %ld: %s", failing, error.cause);
    }
}

static void describing_survives_any_failed_allocation(void **state)
{
    (void)state;
    fail_each_allocation(NULL, SM_OK);
}

static void verifying_survives_any_failed_allocation(void **state)
{
    (void)state;
    fail_each_allocation("in.geojsonl", SM_OK);
    fail_each_allocation("other.geojsonl", SM_ERROR_MISMATCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describing_survives_any_failed_allocation),
        cmocka_unit_test(verifying_survives_any_failed_allocation),
    };
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
