/* Conversions on file systems that lack locks, shared maps or syncing, as Lustre and FUSE mounts may. */
// LINK: -Wl,--wrap=flock,--wrap=mmap64,--wrap=fdatasync
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "scratch.h"
#include "shapemill.h"

#define ROWS 30000

/* The errno that each call fails with, or 0. */
typedef struct {
    int lock, map, sync;
} file_system;

static file_system mounted;
static atomic_int refusals;

static int refuse(int reason)
{
    refusals += reason != 0;
    errno = reason;
    return reason ? -1 : 0;
}

int __wrap_flock(int fd, int how)
{
    (void)fd, (void)how;
    return refuse(mounted.lock);
}

int __wrap_fdatasync(int fd)
{
    (void)fd;
    return refuse(mounted.sync);
}

void *__real_mmap64(void *to, size_t size, int use, int flags, int fd, off_t at);
void *__wrap_mmap64(void *to, size_t size, int use, int flags, int fd, off_t at)
{
    return fd >= 0 && refuse(mounted.map) ? MAP_FAILED : __real_mmap64(to, size, use, flags, fd, at);
}

static void every_format_is_written_and_read(void **state)
{
    (void)state;
    const file_system kinds[] = {
        { .lock = ENOSYS }, { .lock = ENOLCK }, { .map = ENODEV }, { .sync = EINVAL }
    };
    const char *source = "in.shp", *outputs[] = {
        "out.parquet",
#ifdef SM_HAVE_SQLITE
        "out.gpkg",
#endif
    };
    sm_options options = SM_OPTIONS_INIT;
    options.if_exists = SM_IF_EXISTS_OVERWRITE;
    write_layer(ROWS);
    for (size_t kind = 0; kind < SM_COUNT(kinds); kind++) {
        refusals = 0;
        /* SQLite does its own syncing, and insists on it. */
        for (size_t i = 0; i < (kinds[kind].sync ? 1 : SM_COUNT(outputs)); i++) {
            sm_report report = SM_REPORT_INIT;
            mounted = kinds[kind];
            assert_int_equal(sm_convert(&source, 1, outputs[i], &options, &report, NULL), SM_OK);
            assert_int_equal(report.rows_out, ROWS);
            assert_int_equal(sm_verify(outputs[i], NULL, 0, NULL, NULL, NULL), SM_OK);
            mounted = (file_system){ 0 };
            assert_int_equal(sm_verify(outputs[i], &source, 1, NULL, NULL, NULL), SM_OK);
        }
        assert_true(refusals > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_format_is_written_and_read) };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
