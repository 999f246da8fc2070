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
#include <zlib.h>

#include "geodatabase.h"
#include "run/arrow/abi.h"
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
    const char *input,
        *output; /* With no output, the input is verified against `source`, shown or described. */
    const char *source;
    sm_options options;
    uint64_t rows;
} scenario;

/* An input with this start goes through a stream, whose own calls never fail. */
#define STREAMED "stream of "

static struct ArrowSchema streamed_schema;
static struct ArrowArray streamed_rows;

static int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *into)
{
    (void)stream;
    *into = streamed_schema;
    streamed_schema.release = NULL;
    return 0;
}

static int give_rows(struct ArrowArrayStream *stream, struct ArrowArray *into)
{
    (void)stream;
    *into = streamed_rows;
    streamed_rows.release = NULL;
    return 0;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    if (streamed_schema.release)
        streamed_schema.release(&streamed_schema);
    if (streamed_rows.release)
        streamed_rows.release(&streamed_rows);
    stream->release = NULL;
}

/* The rows come from our allocator too, so that any that are never released count as a leak. */
static struct ArrowArrayStream stream_of(const char *path)
{
    long calls = atomic_exchange(&calls_left, 0), blocks = atomic_exchange(&allocations_left, 0);
    sm_options options = {
        .struct_size = sizeof options, .threads = 1, .allocate = allocate, .release = release
    };
    struct ArrowArrayStream file;
    assert_int_equal(sm_read_arrow(&path, 1, &options, &file, NULL, NULL), SM_OK);
    assert_int_equal(file.get_schema(&file, &streamed_schema), 0);
    assert_int_equal(file.get_next(&file, &streamed_rows), 0);
    file.release(&file);
    calls_left = calls;
    allocations_left = blocks;
    return (struct ArrowArrayStream){ .get_schema = give_schema,
                                      .get_next = give_rows,
                                      .release = release_stream };
}

static const char *file_of(const scenario *job)
{
    return job->input + (strncmp(job->input, STREAMED, strlen(STREAMED)) == 0 ? strlen(STREAMED) : 0);
}

static sm_status run(const scenario *job, sm_report *report, sm_error *error)
{
    sm_options options = job->options;
    options.struct_size = sizeof options;
    options.threads = options.threads ? options.threads : 1;
    options.allocate = allocate;
    options.release = release;
    if (file_of(job) != job->input) {
        struct ArrowArrayStream stream = stream_of(file_of(job));
        return sm_write_arrow(&stream, job->output, &options, report, error);
    }
    if (job->output)
        return sm_convert(&job->input, 1, job->output, &options, report, error);
    if (job->source)
        return sm_verify(job->input, &job->source, 1, &options, report, error);
    if (options.width)
        return sm_head(&job->input, 1, &options, ignore_text, error);
    return sm_describe(job->input, false, &options, ignore_text, error);
}

/* A run that got over a fault must have made just what any other makes. */
static bool has_sound_output(const scenario *job, const sm_report *report)
{
    if (!job->output)
        return !job->source || report->rows_out == job->rows;
    if (strstr(job->output, ".sql")) /* Only a server can read it. */
        return report->rows_out == job->rows;
    scenario check = { job->output, NULL, file_of(job), job->options, job->rows };
    check.options.rejects = NULL;
    sm_report checked = SM_REPORT_INIT;
    return report->rows_out == job->rows && run(&check, &checked, NULL) == SM_OK &&
           checked.rows_out == job->rows;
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
        bool is_clean = status == SM_OK ? has_sound_output(job, &report)
                                        : (status == SM_ERROR_MEMORY || status == SM_ERROR_IO) &&
                                              error.cause[0] && !has_output;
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

/* The layer's files in a zip, deflated. Without a .shx, its index is rebuilt too. */
static void write_zip(void)
{
    static const char *const names[] = { "in.shp", "in.dbf" };
    uint8_t directory[SM_COUNT(names)][52] = { 0 }, plain[1024], packed[1024];
    FILE *zip = fopen("in.zip", "w");
    for (size_t i = 0; i < SM_COUNT(names); i++) {
        FILE *member = fopen(names[i], "r");
        uLongf size = fread(plain, 1, sizeof plain, member), packed_size = sizeof packed;
        fclose(member);
        compress(packed, &packed_size, plain, size);
        packed_size -= 6; /* zlib's header and checksum. */
        uint8_t local[36] = { 'P', 'K', 3, 4, 20, [8] = 8, [26] = 6 };
        memcpy(local + 14, (uint32_t[]){ crc32(0, plain, size), packed_size, size }, 12);
        memcpy(local + 30, names[i], 6);
        memcpy(directory[i], (uint8_t[]){ 'P', 'K', 1, 2 }, 4);
        memcpy(directory[i] + 6, local + 4, 26);
        sm_store_u32(directory[i] + 42, (uint32_t)ftell(zip));
        memcpy(directory[i] + 46, names[i], 6);
        fwrite(local, sizeof local, 1, zip);
        fwrite(packed + 2, packed_size, 1, zip);
    }
    uint8_t end[22] = {
        'P', 'K', 5, 6, [8] = SM_COUNT(names), [10] = SM_COUNT(names), [12] = sizeof directory
    };
    sm_store_u32(end + 16, (uint32_t)ftell(zip));
    fwrite(directory, sizeof directory, 1, zip);
    fwrite(end, sizeof end, 1, zip);
    fclose(zip);
}

/* Rows of noise, which no codec shrinks. */
static void write_noise(const char *path, const char *mode, int rows, int row_bytes)
{
    gzFile file = gzopen(path, mode);
    uint32_t state = 1;
    gzputs(file, "word\n");
    for (int row = 0; row < rows; row++)
        for (int i = 0; i <= row_bytes; i++)
            gzputc(file,
                   i == row_bytes ? '\n' : 'a' + (int)((state = state * 1664525 + 1013904223) >> 16) % 26);
    gzclose(file);
}

/* A tagged node, four tagged ways around four more nodes, and a boundary. */
static void write_extract(void)
{
    static const char bytes[] =
        "\x00\x00\x00\x0D\x0A\x09\x4F\x53\x4D\x48\x65\x61\x64\x65\x72\x18\x28\x10\x1C\x1A\x24\x78\x01\x53"
        "\xE2\xF3\x2F\xCE\x0D\x4E\xCE\x48\xCD\x4D\xD4\x0D\x33\xD0\x33\x53\xE2\x72\x49\xCD\x2B\x4E\xF5\xCB"
        "\x4F\x49\x2D\x06\x00\x79\x5B\x08\xDC\x00\x00\x00\x0C\x0A\x07\x4F\x53\x4D\x44\x61\x74\x61\x18\x9B"
        "\x01\x10\xD7\x01\x1A\x95\x01\x78\x01\xE3\x92\xE0\x62\xE0\x62\x4C\xE4\x62\x4C\xE2\x62\x29\xA9\x2C"
        "\x48\xE5\xE2\x48\xCA\x2F\xCD\x4B\x49\x2C\xAA\x14\xB2\x11\xB2\xE2\x62\x65\x02\x02\x2E\x2D\x3E\x2E"
        "\x56\x66\x10\x10\x82\xF0\x9D\x38\x18\x18\x1A\x6E\x1D\xE1\x64\x60\xF0\xE2\x83\x30\xFE\xDF\x3C\xC2"
        "\x09\x12\x09\x62\x67\x00\x02\x46\x26\x06\xA1\x18\x29\x51\x0E\x06\x21\x46\x46\x29\x46\x26\x25\x16"
        "\x0E\x66\x01\x06\x27\xB0\x5E\x56\xA0\x30\x23\x92\x30\x23\x42\x98\x09\x49\x98\x09\x21\xCC\x8C\x24"
        "\xCC\x0C\x15\x16\x92\x51\x92\x02\x19\xC3\x2C\xC5\xC8\x02\x36\x9D\xD1\x89\x09\xE8\x18\x26\x26\x86"
        "\x20\x26\x06\xC6\x0E\xC6\x14\x00\x24\x8B\x18\xCA";
    FILE *file = fopen("in.osm.pbf", "wb");
    assert_int_equal(fwrite(bytes, sizeof bytes - 1, 1, file), 1);
    fclose(file);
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
    write_zip();
    write_extract();
    write_geodatabase();
    write_noise("in.csv.gz", "w", 6, 9);
    write_noise("spills.csv", "wT", 400, 1000);
    mkdir("many", 0777);
    write_text("many/a.csv", "n,lon,lat\n1,1,1\n2,2,2\n3,3,3\n0,0,0\n");
    write_text("many/b.csv", "m,word,lon,lat\n4.5,x,1,1\n5,y,2,2\n6,z,3,3\n");
    sm_error error;
#ifdef SM_HAVE_SQLITE
    remove("in.gpkg");
    assert_int_equal(run(&(scenario){ .input = "in.shp", .output = "in.gpkg" }, NULL, &error), SM_OK);
#endif
    remove("in.parquet");
    assert_int_equal(run(&(scenario){ .input = "in.shp", .output = "in.parquet" }, NULL, &error), SM_OK);
    remove("in.fgb");
    assert_int_equal(run(&(scenario){ .input = "in.shp", .output = "in.fgb" }, NULL, &error), SM_OK);
    remove("nested.parquet");
    const scenario nesting = { "in.shp", "nested.parquet", NULL, { .rest_as_map = "rest" }, 6 };
    assert_int_equal(run(&nesting, NULL, &error), SM_OK);
    remove("loose.parquet");
    write_layer(400); /* Enough for `info` to read their order. */
    assert_int_equal(
        run(&(scenario){ "in.shp", "loose.parquet", NULL, { .row_group_rows = 200 }, 0 }, NULL, &error),
        SM_OK);
    write_layer(6);
    write_text("edge.csv", "n,wkt\n1,\"POLYGON ((-1 -1, 9 -1, 9 9, -1 9, -1 -1))\"\n");
    write_text("parts.csv",
               "n,wkt\n1,\"MULTILINESTRING ((0 0, 20 0), (1 1, 1.1 2, 1 20), (2 2, 3 3))\"\n"
               "2,\"MULTIPOLYGON (((0 0, 3.8 0, 3.8 4, 2 4.1, 0 4, 0 0)), ((4.2 0, 8 0, 8 4, 4.2 4, 4.2 0)), "
               "((0 6, 2 6, 2 8, 0 6)), ((5 6, 7 6, 7 8, 5 6)))\"\n");
    const sm_options lightening = { .flags = SM_EXPLODE, .simplify = 0.5, .precision = &(uint32_t){ 0 } };
    const sm_options tiling = { .max_zoom = &(uint32_t){ 1 }, .page = "map.html" };
    remove("in.pmtiles");
    assert_int_equal(run(&(scenario){ "in.shp", "in.pmtiles", NULL, tiling, 6 }, NULL, &error), SM_OK);
    const scenario jobs[] = {
        { "parts.csv", "out/a.parquet", NULL, lightening, 6 },
        { "parts.csv", "out/a.csv", NULL, { .clip = "1,1,6,7" }, 2 },
        { "in.shp", "out/a.csv", NULL, { .clip = "edge.csv", .flags = SM_NO_GEOMETRY }, 6 },
        { "nested.parquet", "out/a.sql", NULL, { .flags = SM_KEEP_STRUCTS, .intersects = "edge.csv" }, 6 },
        { "nested.parquet", "out/a.parquet", NULL, { .flags = SM_KEEP_STRUCTS, .threads = 1 }, 6 },
        { "in.shp", "out/a.parquet", NULL, { .row_group_rows = 4, .threads = 2 }, 6 },
        { "in.shp",
          "out/a.parquet",
          NULL,
          { .sort = "hilbert", .columns = "ID", .rest_as_map = "rest", .row_id = "n" },
          6 },
        { "in.shp", "out/a.parquet", NULL, { .crs = "EPSG:25832", .to_crs = "EPSG:3857", .threads = 2 }, 6 },
        { "in.shp", "out/parts", NULL, { .partition_by = "NAME" }, 6 },
        { "in.zip", "out/a.parquet", NULL, { .threads = 1 }, 6 },
        { "in.csv",
          "out/a.geojsonl",
          NULL,
          { .crs = "EPSG:4326", .flags = SM_SKIP_BAD_ROWS, .rejects = "out/bad.csv" },
          6 },
        { "in.csv.gz", "out/a.csv.gz", NULL, { .threads = 1 }, 6 },
        { "spills.csv", "out/a.parquet", NULL, { .memory = 8 * SM_MIB }, 400 }, /* Its pages wait on disk. */
        { "many", "out/a.parquet", NULL, { .rename = "m=n", .where = "n > 0", .source_column = "file" }, 6 },
        { "in.geojsonl", "out/a.parquet", NULL, { .columns = "a", .rest_as_map = "tags" }, 6 },
        { "in.osm.pbf", "out/a.csv", NULL, { .where = "osm_id >= 0", .threads = 1 }, 6 },
        { "in.gdb", "out/a.csv", NULL, { .domains = SM_DOMAINS_LABELS, .threads = 1 }, 6 },
        { "in.parquet", "out/a.csv", NULL, { .threads = 1 }, 6 },
        { STREAMED "nested.parquet", "out/a.parquet", NULL, { .flags = SM_KEEP_STRUCTS, .threads = 2 }, 6 },
        { "in.fgb", "out/a.fgb", NULL, { .threads = 1 }, 6 },
        { "in.shp", "out/a.pmtiles", NULL, tiling, 6 },
        { "in.pmtiles", NULL, "in.shp", { .threads = 1 }, 6 },
        { "in.shp", "out/a.shz", NULL, { .threads = 1 }, 6 },
#ifdef SM_HAVE_SQLITE
        { "in.shp", "out/a.gpkg", NULL, { .threads = 1 }, 6 },
        { STREAMED "in.shp", "out/a.gpkg", NULL, { .threads = 1 }, 6 },
        { "in.gpkg", "out/a.parquet", NULL, { .threads = 1 }, 6 },
#endif
        { "in.parquet", NULL, "in.shp", { .threads = 1 }, 6 },
        { "in.parquet", NULL, NULL, { .threads = 1 }, 0 },
        { "loose.parquet", NULL, NULL, { .picture = "out/a.svg" }, 0 },
        { "many", NULL, NULL, { .width = 30 }, 0 },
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
        "in.shp", "many.parquet", NULL, { .if_exists = SM_IF_EXISTS_OVERWRITE, .row_group_rows = 8192 }, rows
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
    /* A buffer may yet meet a larger page, and a long output gets a thread. */
    assert_in_range(allocations_for(400000), few, few + 8);
}

#ifdef SM_HAVE_SQLITE
/* The file has one layer of six rows, and gets six more or none. */
static void every_fault_leaves_an_addition_whole_or_undone(void **state)
{
    atomic_long *countdown = *state;
    scenario job = { "in.shp", "added.gpkg", NULL, { .if_exists = SM_IF_EXISTS_OVERWRITE }, 6 };
    sm_options quiet = SM_OPTIONS_INIT;
    write_layer(6);
    int files = open_files();
    bool was_reached = true, has_changed = true;
    for (long nth = 1; was_reached; nth++) {
        sm_error error;
        sm_report report = SM_REPORT_INIT;
        job.options.if_exists = SM_IF_EXISTS_OVERWRITE;
        if (has_changed)
            assert_int_equal(run(&job, NULL, &error), SM_OK);
        job.options.if_exists = SM_IF_EXISTS_APPEND;
        *countdown = nth;
        sm_status status = run(&job, NULL, &error);
        was_reached = atomic_exchange(countdown, 0) <= 0;
        has_changed = status == SM_OK;
        if (!has_changed && (!was_reached || (status != SM_ERROR_MEMORY && status != SM_ERROR_IO)))
            fail_msg("fault %ld: status %d: %s", nth, status, error.cause);
        assert_int_equal(live_bytes, 0);
        assert_int_equal(open_files(), files);
        assert_int_equal(sm_verify(job.output, NULL, 0, &quiet, &report, &error), SM_OK);
        assert_int_equal(report.rows_out, has_changed ? 12 : 6);
    }
}
#endif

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
    scenario job = { "in.shp", "shrunk.parquet", NULL, { .on_progress = shrink_input, .threads = 2 }, 0 };
    assert_int_not_equal(run(&job, NULL, &error), SM_OK);
    assert_non_null(strstr(error.cause, "shrank"));
    assert_int_equal(access("shrunk.parquet", F_OK), -1);
    assert_int_equal(live_bytes, 0);
}

static void *run_on_thread(void *job)
{
    sm_error error;
    sm_report report = SM_REPORT_INIT;
    return run(job, &report, &error) == SM_OK && has_sound_output(job, &report) ? job : NULL;
}

static void separate_jobs_run_on_separate_threads(void **state)
{
    (void)state;
    write_layer(30000);
    scenario jobs[] = { { "in.shp", "one.parquet", NULL, { .threads = 2 }, 30000 },
                        { "in.shp", "two.parquet", NULL, { .threads = 2, .sort = "hilbert" }, 30000 },
                        { "in.shp", "three.csv", NULL, { .threads = 2 }, 30000 } };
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
#ifdef SM_HAVE_SQLITE
        cmocka_unit_test_prestate(every_fault_leaves_an_addition_whole_or_undone, &allocations_left),
        cmocka_unit_test_prestate(every_fault_leaves_an_addition_whole_or_undone, &calls_left),
#endif
        cmocka_unit_test(allocations_do_not_grow_with_rows),
        cmocka_unit_test(a_shrinking_input_is_an_error),
        cmocka_unit_test(separate_jobs_run_on_separate_threads),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
