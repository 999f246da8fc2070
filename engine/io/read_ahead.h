/* Reading a file in an order that is not known beforehand. A jump copies only the bytes that it needs, which
 * costs far less than a new map. Reads that lie near each other fetch more each time, until they are mapped.
 */
#ifndef SM_IO_READ_AHEAD_H
#define SM_IO_READ_AHEAD_H

#include "io/window.h"

typedef struct {
    uint64_t start, end;
} sm_range;

/* What to fetch of a file of `size` bytes when `wanted`, which lies inside it, is not in what was `held`.
 * It is at most `most` bytes, unless more are wanted. */
sm_range sm_read_ahead_range(sm_range held, sm_range wanted, uint64_t size, size_t most);

/* For one thread at a time. Set `file` in a zeroed one, which then must not move. */
typedef struct {
    const sm_file *file;
    const uint8_t *data; /* The bytes of `held`, in `window` or in `copy`. */
    sm_range held;
    sm_window window;
    uint8_t copy[32 * SM_KIB];
} sm_read_ahead;

sm_status sm_read_ahead_fetch(sm_read_ahead *reader, sm_range wanted, sm_error *error);

/* Points `bytes` at `size` (> 0) bytes of the file, valid until the next call. They may be mapped, so read
 * them under sm_window_guard. Past the file's end: "truncated". */
static inline sm_status sm_read_ahead_view(sm_read_ahead *reader, uint64_t offset, size_t size,
                                           sm_span *bytes, sm_error *error)
{
    if (offset < reader->held.start || offset + size > reader->held.end)
        SM_TRY(sm_read_ahead_fetch(reader, (sm_range){ offset, offset + size }, error));
    *bytes = (sm_span){ reader->data + (offset - reader->held.start), size };
    return SM_OK;
}

/* Must come before the file is closed. A zeroed one may be closed. */
void sm_read_ahead_close(sm_read_ahead *reader);

#endif
