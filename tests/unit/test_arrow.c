/* The Arrow stream's rules of ownership. tests/interop/test_arrow.py checks the values. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/span.h"
#include "run/arrow/abi.h"
#include "shapemill.h"

#define ROWS 30000

static char path[] = "/tmp/shapemill-arrow-XXXXXX";
static const char *const inputs[] = { path };
static atomic_long blocks_held, allocations_left;
static sm_error error;

static void *allocate(void *context, size_t size)
{
    (void)context;
    if (allocations_left-- == 0)
        return NULL;
    blocks_held++;
    return malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    (void)context;
    (void)size;
    blocks_held--;
    free(block);
}

static sm_options options_with(uint32_t threads)
{
    allocations_left = -1;
    return (sm_options){ .struct_size = sizeof(sm_options),
                         .from = "csv",
                         .threads = threads,
                         .allocate = allocate,
                         .release = release };
}

static int write_rows(int count)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return -1;
    fputs("wkt,id,flag,name\n", file);
    for (int row = 0; row < count; row++)
        fprintf(file, "POINT (%d 2),%d,%s,%s\n", row, row, row % 2 ? "true" : "false",
                row % 3 ? "some words" : "");
    return fclose(file);
}

static int make_input(void **state)
{
    (void)state;
    return close(mkstemp(path)) || write_rows(ROWS);
}

static int remove_input(void **state)
{
    (void)state;
    return unlink(path);
}

static void children_outlive_their_parents_and_the_stream(void **state)
{
    (void)state;
    sm_options options = options_with(2);
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_int_equal(sm_read_arrow(inputs, 1, &options, &stream, NULL, &error), SM_OK);
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    stream.release(&stream);
    assert_null(stream.release);

    struct ArrowSchema field = *schema.children[1];
    struct ArrowArray column = *batch.children[1];
    schema.children[1]->release = NULL;
    batch.children[1]->release = NULL;
    schema.release(&schema);
    batch.release(&batch);
    assert_string_equal(field.name, "id");
    size_t width = strcmp(field.format, "i") == 0 ? 4 : 8;
    assert_int_equal(sm_load_i32((const char *)column.buffers[1] + 7 * width), 7);
    field.release(&field);
    column.release(&column);
    assert_null(column.release);
    assert_int_equal(blocks_held, 0);
}

static void a_delivery_is_shaped_as_in_a_conversion(void **state)
{
    (void)state;
    sm_options options = options_with(2);
    options.rename = "id=n";
    options.where = "n BETWEEN 90 AND 92";
    options.exclude = "flag,name";
    options.source_column = "file";
    options.limit = 5;
    options.crs = "EPSG:4326";
    options.to_crs = "EPSG:3857";
    double x = 10018754.171; /* A quarter of the equator. */
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int64_t rows = 0;
    assert_int_equal(sm_read_arrow((const char *[]){ path, path }, 2, &options, &stream, NULL, &error),
                     SM_OK);
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(schema.n_children, 3);
    assert_string_equal(schema.children[1]->name, "n");
    assert_string_equal(schema.children[2]->name, "file");
    while (stream.get_next(&stream, &batch) == 0 && batch.release) {
        double first_x = sm_load_f64((const char *)batch.children[0]->buffers[2] + 5);
        assert_true(first_x > x - 0.01 && first_x < x + 0.01);
        rows += batch.length;
        batch.release(&batch);
    }
    assert_int_equal(rows, 5);
    schema.release(&schema);
    stream.release(&stream);
    assert_int_equal(blocks_held, 0);
}

/* Reads to the end or to a failure, whose errno it returns. */
static int drain(struct ArrowArrayStream *stream, int64_t *rows)
{
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int failure = stream->get_schema(stream, &schema);
    if (!failure)
        schema.release(&schema);
    for (*rows = 0; !failure && !(failure = stream->get_next(stream, &batch)) && batch.release;) {
        *rows += batch.length;
        batch.release(&batch);
    }
    assert_int_equal(stream->get_next(stream, &batch), failure);
    assert_null(batch.release);
    assert_int_equal(stream->get_last_error(stream) != NULL, failure != 0);
    stream->release(stream);
    return failure;
}

static void arguments_need_not_outlive_the_call(void **state)
{
    (void)state;
    sm_options options = options_with(3);
    char *input = strdup(path), *columns = strdup("id");
    double box[] = { 10, 0, 20009, 5 };
    options.columns = columns;
    options.bbox = box;
    struct ArrowArrayStream stream;
    sm_report report = SM_REPORT_INIT;
    int64_t rows;
    assert_int_equal(sm_read_arrow((const char *const *)&input, 1, &options, &stream, &report, &error),
                     SM_OK);
    free(input);
    free(columns);
    box[2] = 0;
    assert_int_equal(drain(&stream, &rows), 0);
    assert_int_equal(rows, 20000);
    assert_int_equal(report.rows_out, 20000);
    assert_int_equal(report.rows_filtered, ROWS - 20000);
    assert_int_equal(blocks_held, 0);
}

static bool stop_reading(void *context, const sm_progress *progress)
{
    (void)context;
    return strcmp(progress->phase, "reading") != 0;
}

static void progress_can_cancel(void **state)
{
    (void)state;
    sm_options options = options_with(2);
    options.on_progress = stop_reading;
    struct ArrowArrayStream stream;
    int64_t rows;
    assert_int_equal(sm_read_arrow(inputs, 1, &options, &stream, NULL, &error), SM_OK);
    assert_int_equal(drain(&stream, &rows), ECANCELED);
    assert_int_equal(blocks_held, 0);
}

static void wrong_arguments_are_refused(void **state)
{
    (void)state;
    sm_options shard = options_with(1), rejects = shard, half_an_allocator = shard, sound = shard;
    shard.shard_count = 2;
    rejects.flags = SM_SKIP_BAD_ROWS;
    rejects.rejects = path;
    half_an_allocator.release = NULL;
    const sm_options *wrong[] = { &shard, &rejects, &half_an_allocator, &(sm_options){ .threads = 1 } };
    struct ArrowArrayStream stream;
    for (size_t i = 0; i < SM_COUNT(wrong); i++) {
        assert_int_equal(sm_read_arrow(inputs, 1, wrong[i], &stream, NULL, NULL), SM_ERROR_USAGE);
        assert_null(stream.release);
    }
    assert_int_equal(sm_read_arrow(inputs, 1, &sound, &stream, &(sm_report){ 0 }, &error), SM_ERROR_USAGE);
    assert_non_null(strstr(error.cause, "SM_REPORT_INIT"));
    assert_int_equal(blocks_held, 0);
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    assert_int_equal(write_rows(20), 0);
    for (long failing = 0, done = 0; !done; failing++) {
        sm_options options = options_with(1);
        options.crs = "EPSG:4326";
        options.columns = "id";
        options.rest_as_map = "rest";
        struct ArrowArrayStream stream;
        int64_t rows = 0;
        allocations_left = failing;
        sm_status status = sm_read_arrow(inputs, 1, &options, &stream, NULL, &error);
        int failure = status == SM_OK ? drain(&stream, &rows) : status == SM_ERROR_MEMORY ? ENOMEM : EINVAL;
        done = allocations_left >= 0;
        assert_null(stream.release);
        assert_true(failure == 0 ? rows == 20 : failure == ENOMEM && !done);
        assert_int_equal(blocks_held, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(children_outlive_their_parents_and_the_stream),
        cmocka_unit_test(arguments_need_not_outlive_the_call),
        cmocka_unit_test(a_delivery_is_shaped_as_in_a_conversion),
        cmocka_unit_test(progress_can_cancel),
        cmocka_unit_test(wrong_arguments_are_refused),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, make_input, remove_input);
}
