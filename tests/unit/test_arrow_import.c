/* sm_write_arrow's rules of ownership, and streams that break Arrow's. tests/interop/test_arrow_input.py
 * checks the values. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>

#include "run/arrow/abi.h"
#include "scratch.h"
#include "shapemill.h"

/* A stream of one column, which gives the same array a number of times. */
typedef struct {
    struct ArrowSchema column;
    struct ArrowArray values;
    int arrays_left, schema_code, last_code;

    struct ArrowSchema *columns[1];
    struct ArrowArray *children[1];
    pthread_t thread;
    int live, most_live; /* The stream, its schemas and its arrays. */
} producer;

static sm_error error;

static void count(producer *self, int change)
{
    assert_true(pthread_equal(self->thread, pthread_self()));
    self->live += change;
    self->most_live = SM_MAX(self->most_live, self->live);
}

#define DEFINE_RELEASE(name, type)                                                                           \
    static void name(struct type *self)                                                                      \
    {                                                                                                        \
        count(self->private_data, -1);                                                                       \
        self->release = NULL;                                                                                \
    }
DEFINE_RELEASE(release_schema, ArrowSchema)
DEFINE_RELEASE(release_array, ArrowArray)
DEFINE_RELEASE(release_stream, ArrowArrayStream)

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *into)
{
    producer *self = stream->private_data;
    *into = (struct ArrowSchema){ .format = "+s",
                                  .n_children = 1,
                                  .children = self->columns,
                                  .release = release_schema,
                                  .private_data = self };
    count(self, !self->schema_code);
    return self->schema_code;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *into)
{
    static const void *no_nulls[1];
    producer *self = stream->private_data;
    into->release = NULL;
    if (!self->arrays_left--)
        return self->last_code;
    *into = (struct ArrowArray){ .length = 2,
                                 .n_buffers = 1,
                                 .buffers = no_nulls,
                                 .n_children = 1,
                                 .children = self->children,
                                 .release = release_array,
                                 .private_data = self };
    count(self, 1);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the sensor is gone";
}

static sm_status write_from(producer *self, const char *output, uint64_t limit, uint64_t *rows)
{
    self->column.name = "c";
    self->columns[0] = &self->column;
    self->children[0] = &self->values;
    self->thread = pthread_self();
    self->live = 1;
    struct ArrowArrayStream stream = { get_schema, get_next, get_last_error, release_stream, self };
    sm_options options = { .struct_size = sizeof options, .threads = 2, .limit = limit };
    sm_report report = SM_REPORT_INIT;
    sm_status status = sm_write_arrow(&stream, output, &options, &report, &error);
    assert_null(stream.release);
    assert_int_equal(self->live, 0);
    assert_int_equal(output && remove(output) == 0, status == SM_OK);
    *rows = report.rows_out;
    return status;
}

static const int32_t rising[] = { 0, 1, 2 }, falling[] = { 0, 2, 1 }, far[] = { 0, 1, 9 };

static producer words(int arrays)
{
    static const void *buffers[] = { NULL, rising, "ab" };
    return (producer){ .column.format = "u",
                       .values = { .length = 2, .n_buffers = 3, .buffers = buffers },
                       .arrays_left = arrays };
}

static void arrays_are_released_soon_and_on_the_callers_thread(void **state)
{
    (void)state;
    uint64_t rows;
    producer source = words(500);
    assert_int_equal(write_from(&source, "out.parquet", 0, &rows), SM_OK);
    assert_int_equal(rows, 1000);
    assert_in_range(source.most_live, 3, 8);

    source = words(500);
    assert_int_equal(write_from(&source, "out.csv", 5, &rows), SM_OK);
    assert_int_equal(rows, 5);
    assert_in_range(source.arrays_left, 490, 497);
}

static void the_stream_is_released_after_any_failure(void **state)
{
    (void)state;
    uint64_t rows;
    producer source = words(1);
    assert_int_equal(write_from(&source, "out.unknown", 0, &rows), SM_ERROR_USAGE);
    assert_int_equal(write_from(&source, NULL, 0, &rows), SM_ERROR_USAGE);
    assert_int_equal(sm_write_arrow(NULL, "out.csv", NULL, NULL, NULL), SM_ERROR_USAGE);
    assert_int_equal(sm_write_arrow(&(struct ArrowArrayStream){ 0 }, "out.csv", NULL, NULL, NULL),
                     SM_ERROR_USAGE);

    source.schema_code = EINVAL;
    assert_int_equal(write_from(&source, "out.csv", 0, &rows), SM_ERROR_DATA);
    source = words(50);
    source.last_code = EIO;
    assert_int_equal(write_from(&source, "out.csv", 0, &rows), SM_ERROR_IO);
    assert_non_null(strstr(error.cause, "the sensor is gone"));
}

static void an_array_that_breaks_the_rules_is_refused(void **state)
{
    (void)state;
    producer text = words(1);
    struct ArrowSchema *text_type[] = { &text.column };
    struct ArrowArray *text_values[] = { &text.values };
    const void *unordered[] = { NULL, falling, "ab" }, *lists[] = { NULL, far },
               *indexes[] = { NULL, far + 1 };
    const int32_t views[] = { 20, 0, 0, 0, 0, 0, 0, 0 };
    const void *viewed[] = { NULL, views, "too short", &(int64_t){ 9 } };
    producer broken[] = {
        { .column.format = "u", .values = { .length = 2, .n_buffers = 3, .buffers = unordered } },
        { .column.format = "i", .values = { .length = 1, .n_buffers = 2, .buffers = lists } },
        { .column.format = "u", .values = { .length = 2, .n_buffers = 2, .buffers = lists } },
        { .column.format = "vu", .values = { .length = 2, .n_buffers = 4, .buffers = viewed } },
        { .column = { .format = "+l", .n_children = 1, .children = text_type },
          .values = { .length = 2,
                      .n_buffers = 2,
                      .buffers = lists,
                      .n_children = 1,
                      .children = text_values } },
        { .column = { .format = "i", .dictionary = &text.column },
          .values = { .length = 2, .n_buffers = 2, .buffers = indexes, .dictionary = &text.values } },
        { .column = { .format = "+m", .n_children = 1, .children = text_type } },
        { .column.format = "+l" },
    };
    for (size_t i = 0; i < SM_COUNT(broken); i++) {
        uint64_t rows;
        broken[i].arrays_left = 1;
        assert_int_equal(write_from(&broken[i], "out.csv", 0, &rows), SM_ERROR_DATA);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_are_released_soon_and_on_the_callers_thread),
        cmocka_unit_test(the_stream_is_released_after_any_failure),
        cmocka_unit_test(an_array_that_breaks_the_rules_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
