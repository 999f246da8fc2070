#include "io/output.h"

#include <unistd.h>
#include <xxhash.h>

#include "io/write_behind.h"

/* The same hash with the processor's widest vectors, in a third of the time. Only some builds of xxHash have
 * it. */
extern XXH64_hash_t XXH3_64bits_dispatch(const void *data, size_t size) __attribute__((weak));

#define BUFFER_BYTES (64 * SM_KIB) /* What a pipe holds. Journals' hashes depend on it. */

struct sm_output {
    sm_file file;
    bool is_temporary, has_checksums;
    uint64_t flushed;        /* Where the buffer goes. */
    uint64_t written_back;   /* Bytes before this are on their way to the disk. */
    sm_write_behind *behind; /* If there is one, it has the bytes from `written_back` on. */
    int direct_fd;           /* Or -1. Closing it before the file would drop this process's locks on that. */
    bool has_stale_tail;     /* An earlier run's bytes may follow `flushed`. */
    uint64_t hash;           /* Of the whole buffers flushed since the last checksum. */
    size_t used;
    uint8_t buffer[BUFFER_BYTES];
};

/* Takes over `file`, even on failure. */
static sm_status wrap(sm_file *file, sm_output **opened, sm_error *error)
{
    sm_output *output = *opened = sm_alloc(file->budget, sizeof *output);
    if (!output) {
        sm_file_close(file);
        return sm_fail_memory(error);
    }
    output->file = *file;
    output->direct_fd = -1;
    output->has_stale_tail = file->size > 0;
    return SM_OK;
}

sm_status sm_output_open(sm_budget *budget, const char *path, sm_output **output, sm_error *error)
{
    sm_file file;
    *output = NULL;
    SM_TRY(sm_file_open(&file, budget, path, SM_FILE_UPDATE, error));
    SM_TRY(wrap(&file, output, error));
    (*output)->has_checksums = !file.is_stream;
    return SM_OK;
}

sm_status sm_output_create(sm_budget *budget, const char *path, sm_output **output, sm_error *error)
{
    sm_file file;
    *output = NULL;
    SM_TRY(sm_file_open(&file, budget, path, SM_FILE_CREATE, error));
    return wrap(&file, output, error);
}

sm_status sm_output_create_temporary(sm_budget *budget, const char *folder, sm_output **output,
                                     sm_error *error)
{
    sm_file file;
    *output = NULL;
    SM_TRY(sm_file_open_temporary(&file, budget, folder, error));
    SM_TRY(wrap(&file, output, error));
    (*output)->is_temporary = true;
    return SM_OK;
}

/* A checksum's hash is chained over blocks of BUFFER_BYTES, counted from the checksum before. */
static uint64_t chain(uint64_t hash, sm_span bytes)
{
    for (size_t at = 0; at < bytes.size; at += BUFFER_BYTES) {
        size_t size = SM_MIN(BUFFER_BYTES, bytes.size - at);
        uint64_t pair[] = { hash, (XXH3_64bits_dispatch ? XXH3_64bits_dispatch : XXH3_64bits)(bytes.data + at,
                                                                                              size) };
        hash = XXH3_64bits(pair, sizeof pair);
    }
    return hash;
}

sm_status sm_output_adopt(sm_output *output, sm_checksum checksum, bool *adopted, sm_error *error)
{
    *adopted = false;
    if (checksum.end < output->flushed || checksum.end > output->file.size)
        return SM_OK;
    uint64_t hash = 0;
    for (uint64_t at = output->flushed; at < checksum.end; at += BUFFER_BYTES) {
        size_t size = (size_t)SM_MIN(BUFFER_BYTES, checksum.end - at);
        SM_TRY(sm_file_read_at(&output->file, at, output->buffer, size, error));
        hash = chain(hash, (sm_span){ output->buffer, size });
    }
    *adopted = hash == checksum.hash;
    if (*adopted)
        output->flushed = checksum.end;
    return SM_OK;
}

void sm_output_keep(sm_output *output, uint64_t size)
{
    assert(!output->used && size <= output->file.size);
    output->flushed = size;
}

void sm_output_mark_temporary(sm_output *output)
{
    output->is_temporary = true;
}

/* Sends what is in the page cache to the disk, and leaves the rest of the file to a thread if it can. */
static void start_writeback(sm_output *output)
{
    if (!sm_file_pace_writeback(&output->file, &output->written_back, output->flushed))
        return; /* A file that has not taken one step is not worth a thread either. */
    if (output->direct_fd < 0)
        output->direct_fd = sm_system_open_direct(output->file.fd);
    if (output->direct_fd >= 0)
        output->behind = sm_write_behind_start(&output->file, output->direct_fd, output->flushed);
    if (output->behind)
        output->written_back = output->flushed;
}

static sm_status put(sm_output *output, sm_span bytes, sm_error *error)
{
    if (output->has_stale_tail)
        SM_TRY(sm_file_truncate(&output->file, output->flushed, error));
    output->has_stale_tail = false;
    uint64_t offset = output->flushed;
    output->flushed += bytes.size;
    if (output->has_checksums)
        output->hash = chain(output->hash, bytes);
    if (output->file.is_stream)
        return sm_file_write(&output->file, bytes, error);
    if (output->behind)
        return sm_write_behind_add(output->behind, bytes, error);
    SM_TRY(sm_file_write_at(&output->file, offset, bytes, error));
    if (!output->is_temporary)
        start_writeback(output);
    return SM_OK;
}

static sm_status put_buffer(sm_output *output, sm_error *error)
{
    sm_span buffered = { output->buffer, output->used };
    output->used = 0;
    return put(output, buffered, error);
}

sm_status sm_output_write(sm_output *output, sm_span bytes, sm_error *error)
{
    while (bytes.size) {
        size_t size = bytes.size - bytes.size % BUFFER_BYTES;
        if (!output->used && size) {
            SM_TRY(put(output, (sm_span){ bytes.data, size }, error));
        } else {
            size = SM_MIN(bytes.size, BUFFER_BYTES - output->used);
            memcpy(output->buffer + output->used, bytes.data, size);
            output->used += size;
            if (output->used == BUFFER_BYTES)
                SM_TRY(put_buffer(output, error));
        }
        bytes = (sm_span){ bytes.data + size, bytes.size - size };
    }
    return SM_OK;
}

sm_status sm_output_checksum(sm_output *output, sm_checksum *checksum, sm_error *error)
{
    SM_TRY(put_buffer(output, error));
    *checksum = (sm_checksum){ output->flushed, output->hash };
    output->hash = 0;
    return SM_OK;
}

sm_status sm_output_flush(sm_output *output, sm_error *error)
{
    SM_TRY(put_buffer(output, error));
    sm_write_behind *behind = output->behind;
    if (behind)
        output->written_back = output->flushed;
    output->behind = NULL;
    return sm_write_behind_stop(behind, error);
}

sm_status sm_output_patch(sm_output *output, uint64_t offset, sm_span bytes, sm_error *error)
{
    assert(offset + bytes.size <= sm_output_position(output));
    if (offset + bytes.size > (output->behind ? output->written_back : output->flushed))
        SM_TRY(sm_output_flush(output, error));
    SM_TRY(sm_file_write_at(&output->file, offset, bytes, error));
    if (bytes.size >= BUFFER_BYTES && !output->is_temporary)
        sm_file_start_writeback(&output->file, offset, bytes.size);
    return SM_OK;
}

sm_status sm_output_seek(sm_output *output, uint64_t offset, sm_error *error)
{
    assert(!output->has_checksums && !output->file.is_stream);
    SM_TRY(sm_output_flush(output, error));
    output->flushed = output->written_back = offset;
    return SM_OK;
}

sm_status sm_output_finish(sm_output *output, sm_error *error)
{
    SM_TRY(sm_output_flush(output, error));
    return sm_file_sync(&output->file, error);
}

uint64_t sm_output_position(const sm_output *output)
{
    return output->flushed + output->used;
}

const sm_file *sm_output_file(const sm_output *output)
{
    return &output->file;
}

void sm_output_close(sm_output *output)
{
    if (!output)
        return;
    sm_budget *budget = output->file.budget;
    sm_error ignored;
    (void)sm_write_behind_stop(output->behind, &ignored);
    if (output->direct_fd >= 0)
        close(output->direct_fd);
    sm_file_close(&output->file);
    sm_free(budget, output);
}
