/* A sliding read-only map of part of a file, so that resident memory and address space stay flat. */
#ifndef SM_IO_WINDOW_H
#define SM_IO_WINDOW_H

#include "io/file.h"

/* For one thread at a time. A zeroed window maps nothing. */
typedef struct {
    const sm_file *file;
    uint8_t *data;
    uint64_t offset;
    size_t size;
    bool is_copy; /* The bytes were read, and not mapped. */
} sm_window;

sm_status sm_window_move(sm_window *window, const sm_file *file, uint64_t offset, size_t size, size_t reach,
                         sm_error *error);

/* Points `bytes` at `size` bytes of `file`, valid until the window's next use. If the window has to move,
 * it drops what it held and maps up to `reach` bytes from `offset`. Past the file's end: "truncated". */
static inline sm_status sm_window_view(sm_window *window, const sm_file *file, uint64_t offset, size_t size,
                                       size_t reach, sm_span *bytes, sm_error *error)
{
    if (window->file != file || offset < window->offset || size > window->size ||
        offset - window->offset > window->size - size)
        SM_TRY(sm_window_move(window, file, offset, size, reach, error));
    *bytes = (sm_span){ size ? window->data + (offset - window->offset) : NULL, size };
    return SM_OK;
}

/* Must come before the file is closed. */
void sm_window_close(sm_window *window);

/* Runs `call`, and turns a fault on a mapped file that shrank into an error (see
 * sm_catch_shrinking_inputs). `call` is abandoned midway, so its locals must own nothing. */
sm_status sm_window_guard(sm_status (*call)(void *context, sm_error *error), void *context, sm_error *error);

#endif
