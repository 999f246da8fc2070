#include "io/read_ahead.h"

#define LEAST_FETCH 128   /* Fewer bytes take no less time. */
#define NEAR (4 * SM_KIB) /* Copying this much takes about as long as one more system call. */
#define MOST_MAPPED (512 * SM_KIB)

sm_range sm_read_ahead_range(sm_range held, sm_range wanted, uint64_t size, size_t most)
{
    assert(wanted.start < wanted.end && wanted.end <= size);
    if (size <= most)
        return (sm_range){ 0, size };
    bool is_near = wanted.start <= held.end + NEAR && held.start <= wanted.end + NEAR;
    uint64_t length = is_near ? SM_MIN(2 * (held.end - held.start), most) : 0;
    length = SM_MAX(SM_MAX(length, LEAST_FETCH), wanted.end - wanted.start);
    if (is_near && wanted.start < held.start)
        return (sm_range){ wanted.end - SM_MIN(length, wanted.end), wanted.end };
    return (sm_range){ wanted.start, SM_MIN(wanted.start + length, size) };
}

sm_status sm_read_ahead_fetch(sm_read_ahead *reader, sm_range wanted, sm_error *error)
{
    const sm_file *file = reader->file;
    sm_range range = wanted; /* If it is past the end, the read says so. */
    if (wanted.end <= file->size)
        range = sm_read_ahead_range(reader->held, wanted, file->size, MOST_MAPPED);
    size_t size = (size_t)(range.end - range.start);
    sm_read_ahead_close(reader);
    sm_span bytes = { reader->copy, size };
    if (size <= sizeof reader->copy)
        SM_TRY(sm_file_read_at(file, range.start, reader->copy, size, error));
    else
        SM_TRY(sm_window_view(&reader->window, file, range.start, size, size, &bytes, error));
    reader->data = bytes.data;
    reader->held = range;
    return SM_OK;
}

void sm_read_ahead_close(sm_read_ahead *reader)
{
    sm_window_close(&reader->window);
    reader->held = (sm_range){ 0 };
}
