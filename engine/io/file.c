#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file_source.h"
#include "io/path.h"

#define WRITEBACK_STEP (2 * SM_MIB)

/* Takes over `fd`, even on failure. */
static sm_status adopt(sm_file *file, sm_budget *budget, int fd, const char *path, sm_error *error)
{
    struct stat facts;
    sm_status status = SM_OK;
    char *copy = NULL;
    if (fstat(fd, &facts) != 0)
        status = sm_fail_errno(error, path, "inspect");
    else if (S_ISDIR(facts.st_mode))
        status = sm_fail(error, SM_ERROR_IO, path, "is a folder, not a file");
    else if (!(copy = sm_copy_text(budget, sm_span_of(path))))
        status = sm_fail_memory(error);
    if (status != SM_OK) {
        close(fd);
        return status;
    }
    *file = (sm_file){ .budget = budget, .path = copy, .fd = fd, .is_stream = !S_ISREG(facts.st_mode) };
    if (!file->is_stream) {
        file->size = (uint64_t)facts.st_size;
        file->modified = sm_system_modified_time(&facts);
    }
    return SM_OK;
}

/* Opening it again by name would lose its position and its appending, and fails for a socket. */
static sm_status open_inherited(sm_file *file, sm_budget *budget, int inherited, const char *name,
                                sm_error *error)
{
    int fd = fcntl(inherited, F_DUPFD_CLOEXEC, 3);
    if (fd < 0)
        return sm_fail_errno(error, name, "open");
    SM_TRY(adopt(file, budget, fd, name, error));
    file->is_stream = true;
    file->size = 0;
    return SM_OK;
}

sm_status sm_file_open(sm_file *file, sm_budget *budget, const char *path, sm_file_mode mode, sm_error *error)
{
    *file = (sm_file){ 0 };
    if (strcmp(path, "-") == 0)
        return mode == SM_FILE_READ ? open_inherited(file, budget, STDIN_FILENO, "standard input", error)
                                    : open_inherited(file, budget, STDOUT_FILENO, "standard output", error);
    int inherited = sm_path_descriptor(path);
    if (inherited >= 0 && (mode != SM_FILE_READ || sm_path_is_pipe(path)))
        return open_inherited(file, budget, inherited, path, error);
    int flags = mode == SM_FILE_READ ? O_RDONLY : O_RDWR | O_CREAT | (mode == SM_FILE_CREATE ? O_TRUNC : 0);
    if (mode != SM_FILE_READ && sm_path_inspect(path, NULL) == SM_PATH_OTHER)
        flags = O_WRONLY; /* Holding a named pipe's reading end too would hide that its reader has left. */
    int fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd < 0)
        return sm_fail_errno(error, path, mode == SM_FILE_READ ? "open" : "create");
    return adopt(file, budget, fd, path, error);
}

static sm_status open_temporary(sm_file *file, sm_budget *budget, const char *folder, bool is_named,
                                sm_error *error)
{
    *file = (sm_file){ 0 };
    char *path = sm_path_format(budget, "%s/.shapemill-XXXXXX", folder);
    if (!path)
        return sm_fail_memory(error);
    int fd = is_named ? -1 : sm_system_open_unnamed(folder);
    if (fd < 0 && (fd = sm_system_open_temporary(path)) >= 0 && !is_named)
        unlink(path);
    sm_status status = fd < 0 ? sm_fail_errno(error, folder, "create a spill file (see --temp-dir)")
                              : adopt(file, budget, fd, path, error);
    if (status != SM_OK && fd >= 0 && is_named)
        unlink(path);
    sm_free(budget, path);
    return status;
}

sm_status sm_file_open_temporary(sm_file *file, sm_budget *budget, const char *folder, sm_error *error)
{
    return open_temporary(file, budget, folder, false, error);
}

sm_status sm_file_open_named_temporary(sm_file *file, sm_budget *budget, const char *folder, sm_error *error)
{
    return open_temporary(file, budget, folder, true, error);
}

void sm_file_close(sm_file *file)
{
    if (file->source)
        file->source->ops->close(file->source);
    else if (file->path)
        close(file->fd);
    if (file->path)
        sm_free(file->budget, file->path);
    *file = (sm_file){ 0 };
}

/* A signal that breaks a wait on a pipe is how a blocked job learns that it should stop. */
static sm_status fail_transfer(const sm_file *file, const char *action, sm_error *error)
{
    if (errno == EINTR)
        return sm_fail(error, SM_CANCELLED, file->path, "interrupted");
    return sm_fail_errno(error, file->path, action);
}

sm_status sm_file_read_at(const sm_file *file, uint64_t offset, void *into, size_t size, sm_error *error)
{
    if (file->source)
        return file->source->ops->read(file->source, offset, into, size, error);
    for (size_t done = 0; done < size;) {
        ssize_t got = offset > (uint64_t)INT64_MAX - size
                          ? 0
                          : pread(file->fd, (uint8_t *)into + done, size - done, (off_t)(offset + done));
        if (got < 0)
            return fail_transfer(file, "read", error);
        if (got == 0)
            return sm_fail(error, SM_ERROR_DATA, file->path,
                           "truncated: the file ends before the %zu bytes at byte %" PRIu64, size, offset);
        done += (size_t)got;
    }
    return SM_OK;
}

sm_status sm_file_write_at(const sm_file *file, uint64_t offset, sm_span bytes, sm_error *error)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = pwrite(file->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (put < 0)
            return fail_transfer(file, "write", error);
        done += (size_t)put;
    }
    return SM_OK;
}

/* After a failed transfer: if the pipe only had to be waited for, as whoever made it may have asked, waits.
 */
static bool await_pipe(const sm_file *file, short event)
{
    return errno == EAGAIN && poll(&(struct pollfd){ .fd = file->fd, .events = event }, 1, -1) > 0;
}

sm_status sm_file_read(const sm_file *file, void *into, size_t size, size_t *got, sm_error *error)
{
    for (*got = 0; *got < size;) {
        ssize_t more = read(file->fd, (uint8_t *)into + *got, size - *got);
        if (more < 0 && await_pipe(file, POLLIN))
            continue;
        if (more < 0)
            return fail_transfer(file, "read", error);
        if (more == 0)
            break;
        *got += (size_t)more;
    }
    return SM_OK;
}

sm_status sm_file_write(const sm_file *file, sm_span bytes, sm_error *error)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = write(file->fd, bytes.data + done, bytes.size - done);
        if (put < 0 && await_pipe(file, POLLOUT))
            continue;
        if (put < 0)
            return fail_transfer(file, "write", error);
        done += (size_t)put;
    }
    return SM_OK;
}

sm_status sm_file_truncate(const sm_file *file, uint64_t size, sm_error *error)
{
    return ftruncate(file->fd, (off_t)size) == 0 ? SM_OK : sm_fail_errno(error, file->path, "truncate");
}

/* Whether the call that just failed is one that this file system lacks, as network and FUSE mounts may. */
static bool is_unsupported(void)
{
    return errno == ENOSYS || errno == EOPNOTSUPP || errno == EINVAL || errno == ENOLCK;
}

sm_status sm_file_sync(const sm_file *file, sm_error *error)
{
    if (file->is_stream || sm_system_sync(file->fd) == 0 || is_unsupported())
        return SM_OK;
    return sm_fail_errno(error, file->path, "sync");
}

void sm_file_start_writeback(const sm_file *file, uint64_t offset, uint64_t size)
{
    sm_system_start_writeback(file->fd, offset, size);
}

bool sm_file_pace_writeback(const sm_file *file, uint64_t *written_back, uint64_t end)
{
    /* Whole steps only: a page that is still being filled would be written twice. */
    uint64_t settled = end - end % WRITEBACK_STEP;
    if (settled < *written_back + WRITEBACK_STEP)
        return false;
    sm_file_start_writeback(file, *written_back, settled - *written_back);
    *written_back = settled;
    return true;
}

sm_status sm_file_lock(const sm_file *file, bool *locked, sm_error *error)
{
    struct stat facts;
    *locked = false;
    if (sm_system_lock(file->fd) != 0 && !is_unsupported())
        return errno == EWOULDBLOCK ? SM_OK : sm_fail_errno(error, file->path, "lock");
    if (fstat(file->fd, &facts) != 0)
        return sm_fail_errno(error, file->path, "inspect");
    *locked = facts.st_nlink > 0;
    return SM_OK;
}

sm_status sm_file_check_unchanged(const sm_file *file, sm_error *error)
{
    struct stat facts;
    if (file->is_stream || file->source)
        return sm_file_check_source(file, error);
    if (fstat(file->fd, &facts) != 0)
        return sm_fail_errno(error, file->path, "inspect");
    if ((uint64_t)facts.st_size == file->size && sm_system_modified_time(&facts) == file->modified)
        return SM_OK;
    return sm_fail(error, SM_ERROR_DATA, file->path,
                   "the file %s while it was being read; run again once nothing is writing to it",
                   (uint64_t)facts.st_size < file->size ? "shrank" : "changed");
}

bool sm_file_is_at_path(const sm_file *file)
{
    struct stat opened, named;
    return fstat(file->fd, &opened) == 0 && stat(file->path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

void sm_file_date_no_earlier(const sm_file *file, int64_t modified)
{
    const int64_t second = 1000000000;
    struct stat facts;
    struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
                                { .tv_sec = (time_t)(modified / second),
                                  .tv_nsec = (long)(modified % second) } };
    if (fstat(file->fd, &facts) == 0 && sm_system_modified_time(&facts) < modified)
        (void)futimens(file->fd, times);
}

sm_status sm_file_inspect_again(sm_file *file, sm_error *error)
{
    struct stat facts;
    if (fstat(file->fd, &facts) != 0)
        return sm_fail_errno(error, file->path, "inspect");
    file->size = (uint64_t)facts.st_size;
    file->modified = sm_system_modified_time(&facts);
    return SM_OK;
}

bool sm_file_is_terminal(const sm_file *file)
{
    return isatty(file->fd);
}
