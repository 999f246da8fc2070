#include "io/window.h"

#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* A window that passes a multiple of this is taken to be sliding through its file. */
#define LONG_READ ((uint64_t)4 * SM_MIB)

/* For a 32-bit program, qemu-user 7 maps the wrong bytes past 4 GiB without a sign. There they are copied. */
#define LAST_MAPPED_OFFSET SIZE_MAX

sm_status sm_window_move(sm_window *window, const sm_file *file, uint64_t offset, size_t size, size_t reach,
                         sm_error *error)
{
    if (offset > file->size || size > file->size - offset)
        return sm_fail(error, SM_ERROR_DATA, file->path,
                       "truncated: %zu bytes are needed at byte %" PRIu64 ", but the file has %" PRIu64, size,
                       offset, file->size);
    sm_window_close(window);
    if (!size)
        return SM_OK;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint64_t start = offset - offset % page, end = offset + SM_MIN(SM_MAX(size, reach), file->size - offset);
    if (end - start > SIZE_MAX / 2 || !sm_budget_take(file->budget, (size_t)(end - start)))
        return sm_fail_memory(error);
    size_t length = (size_t)(end - start);
    if (!file->source && start / LONG_READ != end / LONG_READ)
        sm_system_advise_sequential(file->fd);

    void *data = file->source || start > LAST_MAPPED_OFFSET ? NULL : sm_system_map(file->fd, start, length);
    /* Some file systems cannot be mapped, such as FUSE mounts of buckets. */
    bool copies = !data;
    if (copies)
        data = sm_system_allocate(length);
    if (!data) {
        sm_budget_give(file->budget, length);
        return sm_fail_errno(error, file->path, "map");
    }
    *window = (sm_window){ .file = file, .data = data, .offset = start, .size = length, .is_copy = copies };
    sm_status status = copies ? sm_file_read_at(file, start, data, length, error) : SM_OK;
    if (status != SM_OK)
        sm_window_close(window);
    return status;
}

void sm_window_close(sm_window *window)
{
    if (window->data) {
        if (window->is_copy)
            sm_system_free(window->data, window->size);
        else
            munmap(window->data, window->size);
        sm_budget_give(window->file->budget, window->size);
    }
    *window = (sm_window){ 0 };
}

/* A signal handler has no argument of ours, so this is the one thing that is not kept in the job. */
static _Thread_local sigjmp_buf *volatile escape __attribute__((tls_model("initial-exec")));

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    if (escape && info->si_code == BUS_ADRERR) {
        /* The mask is restored here, since saving it would cost each guard a system call. */
        pthread_sigmask(SIG_SETMASK, &((const ucontext_t *)context)->uc_sigmask, NULL);
        siglongjmp(*escape, 1);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void sm_catch_shrinking_inputs(void)
{
    struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
    sigaction(SIGBUS, &action, NULL);
}

sm_status sm_window_guard(sm_status (*call)(void *context, sm_error *error), void *context, sm_error *error)
{
    sigjmp_buf here;
    sigjmp_buf *outer = escape;
    if (sigsetjmp(here, 0)) {
        escape = outer;
        return sm_fail(error, SM_ERROR_IO, NULL,
                       "the file shrank, or its disk failed, while it was being read; run again once "
                       "nothing is writing to it");
    }
    escape = &here;
    sm_status status = call(context, error);
    escape = outer;
    return status;
}
