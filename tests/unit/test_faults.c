/* Whole jobs through the public header, with each allocation and each I/O call failing in turn. */
// LINK: -Wl,--wrap=open64,--wrap=read,--wrap=pread64,--wrap=pwrite64,--wrap=mmap64,--wrap=ftruncate64
// LINK: -Wl,--wrap=fdatasync,--wrap=rename,--wrap=mkdir,--wrap=flock,--wrap=opendir
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scratch.h"
#include "shapemill.h"

/* The thread sanitizer is slow, and has nothing to find in a job on one thread. */
#ifdef __SANITIZE_THREAD__
#define SEEKS_RACES true
#else
#define SEEKS_RACES false
#endif

/* Counts down to the one call that fails. */
static atomic_long calls_left, allocations_left, allocations, live_bytes;

static bool call_fails(void)
{
    if (--calls_left != 0)
        return false;
    errno = EIO;
    return true;
}

#define WRAP(type, name, failure, parameters, arguments)                                                     \
    type __real_##name parameters;                                                                           \
    type __wrap_##name parameters                                                                            \
    {                                                                                                        \
        return call_fails() ? (failure) : __real_##name arguments;                                           \
    }
/* NOLINTBEGIN(bugprone-macro-parentheses) */
WRAP(int, open64, -1, (const char *path, int flags, int mode), (path, flags, mode))
WRAP(ssize_t, read, -1, (int fd, void *into, size_t size), (fd, into, size))
WRAP(ssize_t, pread64, -1, (int fd, void *into, size_t size, off_t at), (fd, into, size, at))
WRAP(ssize_t, pwrite64, -1, (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
WRAP(void *, mmap64, MAP_FAILED, (void *to, size_t size, int use, int flags, int fd, off_t at),
     (to, size, use, flags, fd, at))
WRAP(int, ftruncate64, -1, (int fd, off_t size), (fd, size))
WRAP(int, rename, -1, (const char *from, const char *to), (from, to))
WRAP(int, mkdir, -1, (const char *path, mode_t mode), (path, mode))
WRAP(int, flock, -1, (int fd, int how), (fd, how))
WRAP(DIR *, opendir, NULL, (const char *path), (path))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Thousands of real syncs would take most of the test's time. */
int __wrap_fdatasync(int fd)
{
    (void)fd;
    return call_fails() ? -1 : 0;
}

static void *allocate(void *context, size_t size)
{
    (void)context;
    if (--allocations_left == 0)
        return NULL;
    allocations++;
    live_bytes += (long)size;
    return malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    (void)context;
    live_bytes -= (long)size;
    free(block);
}

static int open_files(void)
{
    int count = 0;
    for (int fd = 0; fd < 64; fd++)
        count += fcntl(fd, F_GETFD) != -1;
    return count;
}

static void ignore_text(void *context, const char *text, size_t size)
{
    (void)context, (void)text, (void)size;
}

typedef struct {
    const char *input, *output; /* With no output, the input is verified against `source`, or described. */
    const char *source;
    sm_options options;
} scenario;

static sm_status run(const scenario *job, sm_report *report, sm_error *error)
{
    sm_options options = job->options;
    options.struct_size = sizeof options;
    options.threads = options.threads ? options.threads : 1;
    options.allocate = allocate;
    options.release = release;
    if (job->output)
        return sm_convert(&job->input, 1, job->output, &options, report, error);
    if (job->source)
        return sm_verify(job->input, &job->source, 1, &options, report, error);
    return sm_describe(job->input, false, &options, ignore_text, error);
}

static void fail_each_in_turn(const scenario *job, atomic_long *countdown)
{
    int files = open_files();
    for (long nth = 1;; nth++) {
        sm_error error;
        sm_report report = SM_REPORT_INIT;
        remove_tree("out");
        assert_int_equal(mkdir("out", 0777), 0);
        *countdown = nth;
        sm_status status = run(job, &report, &error);
        bool was_reached = atomic_exchange(countdown, 0) <= 0;
        bool has_output = job->output && access(job->output, F_OK) == 0;
        bool is_clean =
            status == SM_OK
                ? (has_output || !job->output) && (report.rows_out == 6 || !(job->output || job->source))
                : (status == SM_ERROR_MEMORY || status == SM_ERROR_IO) && error.cause[0] && !has_output;
        if (!is_clean || live_bytes || open_files() != files)
            fail_msg("%s to %s, fault %ld: status %d, %ld bytes and %d files leaked: %s", job->input,
                     job->output ? job->output : "nothing", nth, status, (long)live_bytes,
                     open_files() - files, error.cause);
        if (!was_reached) {
            assert_int_equal(status, SM_OK);
            assert_true(nth > 3);
            return;
        }
    }
}

static void every_fault_gives_a_clean_error(void **state)
{
    const char *feature = "{\"type\":\"Feature\",\"properties\":{\"a\":1,\"b\":\"x\"},\"geometry\":null}\n";
    char features[512];
    snprintf(features, sizeof features, "%s%s%s%s%s%s", feature, feature, feature, feature, feature, feature);
    write_text("in.geojsonl", features);
    write_text("in.csv",
               "id,id,wkt\n1,a,POINT (1 2)\n2,b,\n3,c,POINT (3 4)\n4,,\nbad,row,POINT (\n5,,\n6,,\n");
    write_layer(6);
    sm_error error;
    remove("in.parquet");
    assert_int_equal(run(&(scenario){ .input = "in.shp", .output = "in.parquet" }, NULL, &error), SM_OK);
    const scenario jobs[] = {
        { "in.shp", "out/a.parquet", NULL, { .row_group_rows = 4, .threads = 2 } },
        { "in.shp",
          "out/a.parquet",
          NULL,
          { .sort = "hilbert", .columns = "ID", .rest_as_map = "rest", .row_id = "n" } },
        { "in.shp", "out/parts", NULL, { .partition_by = "NAME" } },
        { "in.csv",
          "out/a.geojsonl",
          NULL,
          { .crs = "EPSG:4326", .flags = SM_SKIP_BAD_ROWS, .rejects = "out/bad.csv" } },
        { "in.geojsonl", "out/a.parquet", NULL, { .columns = "a", .rest_as_map = "tags" } },
        { "in.parquet", "out/a.csv", NULL, { .threads = 1 } },
#ifdef SM_HAVE_SQLITE
        { "in.shp", "out/a.gpkg", NULL, { .threads = 1 } },
#endif
        { "in.parquet", NULL, "in.shp", { .threads = 1 } },
        { "in.parquet", NULL, NULL, { .threads = 1 } },
    };
    for (size_t i = 0; i < SM_COUNT(jobs); i++)
        if (jobs[i].options.threads > 1 || !SEEKS_RACES)
            fail_each_in_turn(&jobs[i], *state);
}

static long allocations_for(uint32_t rows)
{
    sm_error error;
    write_layer(rows);
    allocations = 0;
    scenario job = {
        "in.shp", "many.parquet", NULL, { .if_exists = SM_IF_EXISTS_OVERWRITE, .row_group_rows = 8192 }
    };
    assert_int_equal(run(&job, NULL, &error), SM_OK);
    return allocations;
}

static void allocations_do_not_grow_with_rows(void **state)
{
    (void)state;
    if (SEEKS_RACES)
        skip();
    long few = allocations_for(40000);
    assert_in_range(allocations_for(400000), few,
                    few + 4); /* A buffer may yet meet a slightly larger page. */
}

static bool shrink_input(void *context, const sm_progress *progress)
{
    (void)context, (void)progress;
    return truncate("in.dbf", 200) == 0;
}

static void a_shrinking_input_is_an_error(void **state)
{
    (void)state;
    sm_error error;
    write_layer(100000);
    sm_catch_shrinking_inputs();
    scenario job = { "in.shp", "shrunk.parquet", NULL, { .on_progress = shrink_input, .threads = 2 } };
    assert_int_not_equal(run(&job, NULL, &error), SM_OK);
    assert_non_null(strstr(error.cause, "shrank"));
    assert_int_equal(access("shrunk.parquet", F_OK), -1);
    assert_int_equal(live_bytes, 0);
}

static void *run_on_thread(void *job)
{
    sm_error error;
    sm_report report = SM_REPORT_INIT;
    return run(job, &report, &error) == SM_OK && report.rows_out == 30000 ? job : NULL;
}

static void separate_jobs_run_on_separate_threads(void **state)
{
    (void)state;
    write_layer(30000);
    scenario jobs[] = { { "in.shp", "one.parquet", NULL, { .threads = 2 } },
                        { "in.shp", "two.parquet", NULL, { .threads = 2, .sort = "hilbert" } },
                        { "in.shp", "three.csv", NULL, { .threads = 2 } } };
    pthread_t threads[SM_COUNT(jobs)];
    for (size_t i = 0; i < SM_COUNT(jobs); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_on_thread, &jobs[i]), 0);
    for (size_t i = 0; i < SM_COUNT(jobs); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_ptr_equal(result, &jobs[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        { "every_failed_allocation", every_fault_gives_a_clean_error, NULL, NULL, &allocations_left },
        { "every_failed_system_call", every_fault_gives_a_clean_error, NULL, NULL, &calls_left },
        cmocka_unit_test(allocations_do_not_grow_with_rows),
        cmocka_unit_test(a_shrinking_input_is_an_error),
        cmocka_unit_test(separate_jobs_run_on_separate_threads),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
