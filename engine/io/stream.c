#include "io/stream.h"

#include <zstd_errors.h>

#include "base/codecs.h"
#include "base/inflater.h"

#define INPUT_BYTES (64 * SM_KIB)      /* What a pipe holds. */
#define ZSTD_ESTIMATE (5 * SM_MIB / 2) /* A decoder with the default level's window. */

typedef sm_status unpack_step(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error);

struct sm_stream {
    sm_budget *budget;
    sm_file file;
    uint64_t position; /* In the file. */
    bool drained;      /* The file has no more. */
    sm_span unread;    /* Of `input`. */
    unpack_step *step; /* NULL for plain bytes. */
    bool within_frame; /* The file may not end here. */
    sm_error failure;  /* Held back until all that came before it has been given. */
    sm_inflater *gzip;
    ZSTD_DCtx *zstd;
    uint8_t input[INPUT_BYTES];
};

static sm_status read_file(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    *got = 0;
    if (stream->drained)
        return SM_OK;
    SM_TRY(sm_file_read(&stream->file, into, size, got, error));
    stream->position += *got;
    stream->drained = *got < size;
    return SM_OK;
}

static sm_status refill(sm_stream *stream, sm_error *error)
{
    stream->unread.data = stream->input;
    return read_file(stream, stream->input, sizeof stream->input, &stream->unread.size, error);
}

static void consume(sm_stream *stream, size_t size)
{
    stream->unread = (sm_span){ stream->unread.data + size, stream->unread.size - size };
}

static sm_status fail_damaged(const sm_stream *stream, const char *kind, const char *why, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, stream->file.path,
                   "the %s stream is damaged (%s); fetch or compress the file again", kind, why);
}

static sm_status gzip_step(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    if (!stream->within_frame) {
        while (stream->unread.size && !*stream->unread.data) /* Tapes and some uploads pad with zeros. */
            consume(stream, 1);
        if (!stream->unread.size)
            return SM_OK;
        sm_inflater_begin(stream->gzip, SM_DEFLATE_GZIP);
    }
    sm_inflate_result result = sm_inflate(stream->gzip, &stream->unread, into, size, got);
    stream->within_frame = result != SM_INFLATE_ENDED;
    if (result == SM_INFLATE_NO_MEMORY)
        return sm_fail_memory(error);
    if (result == SM_INFLATE_DAMAGED)
        return fail_damaged(stream, "gzip", "bad data", error);
    if (result == SM_INFLATE_MISMATCH)
        return fail_damaged(stream, "gzip", "its checksum or size does not match", error);
    return SM_OK;
}

static sm_status zstd_step(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    if (!stream->unread.size && !stream->within_frame)
        return SM_OK;
    ZSTD_inBuffer in = { stream->unread.data, stream->unread.size, 0 };
    ZSTD_outBuffer out = { into, size, 0 };
    size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
    consume(stream, in.pos);
    *got = out.pos;
    stream->within_frame = result != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return sm_fail_memory(error);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, stream->file.path,
                       "the zstd window is over 128 MiB; pipe the file in from zstd -dc --long=31");
    return ZSTD_isError(result) ? fail_damaged(stream, "zstd", ZSTD_getErrorName(result), error) : SM_OK;
}

static sm_status start_gzip(sm_stream *stream, sm_error *error)
{
    stream->gzip = sm_inflater_new(stream->budget);
    stream->step = gzip_step;
    return stream->gzip ? SM_OK : sm_fail_memory(error);
}

static sm_status start_zstd(sm_stream *stream, sm_error *error)
{
    stream->zstd = sm_zstd_decoder_new(stream->budget, ZSTD_ESTIMATE);
    stream->step = zstd_step;
    return stream->zstd ? SM_OK : sm_fail_memory(error);
}

static sm_status recognise(sm_stream *stream, sm_error *error)
{
    static const struct {
        uint32_t magic;
        const char *name, *command;
    } others[] = { { 0x587A37FD, "xz", "xz -dc" },
                   { 0x39685A42, "bzip2", "bzip2 -dc" },
                   { 0x184D2204, "lz4", "lz4 -dc" },
                   { 0x04034B50, "zip", "unzip -p" } };
    SM_TRY(refill(stream, error));
    uint32_t magic = sm_load_u32(stream->input); /* Zeros follow a shorter file. */
    if ((magic & 0xFFFF) == 0x8B1F)
        return start_gzip(stream, error);
    if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return start_zstd(stream, error);
    for (size_t i = 0; i < SM_COUNT(others); i++)
        if (magic == others[i].magic)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, stream->file.path,
                           "it is packed with %s, and only gzip and zstd are read; pipe it in from %s",
                           others[i].name, others[i].command);
    return SM_OK;
}

sm_status sm_stream_open(sm_budget *budget, const char *path, sm_stream **stream, sm_error *error)
{
    *stream = NULL;
    sm_stream *opened = sm_alloc(budget, sizeof *opened);
    if (!opened)
        return sm_fail_memory(error);
    opened->budget = budget;
    sm_status status = sm_file_open(&opened->file, budget, path, SM_FILE_READ, error);
    if (status == SM_OK)
        status = recognise(opened, error);
    if (status == SM_OK)
        *stream = opened;
    else
        sm_stream_close(opened);
    return status;
}

static sm_status read_plain(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    size_t held = SM_MIN(size, stream->unread.size), fresh = 0;
    memcpy(into, stream->unread.data, held);
    consume(stream, held);
    *got = held;
    if (held < size)
        SM_TRY(read_file(stream, into + held, size - held, &fresh, error));
    *got += fresh;
    return SM_OK;
}

static sm_status read_packed(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    while (*got < size) {
        if (!stream->unread.size)
            SM_TRY(refill(stream, error));
        bool starved = !stream->unread.size;
        size_t made = 0;
        sm_status status = stream->step(stream, into + *got, size - *got, &made, error);
        *got += made;
        SM_TRY(status);
        if (starved && !made && stream->within_frame)
            return sm_fail(error, SM_ERROR_DATA, stream->file.path,
                           "the %s stream is truncated; fetch or compress the file again",
                           stream->zstd ? "zstd" : "gzip");
        if (starved && !made)
            break;
    }
    return SM_OK;
}

sm_status sm_stream_read(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    *got = 0;
    if (stream->failure.status == SM_OK)
        (stream->step ? read_packed : read_plain)(stream, into, size, got, &stream->failure);
    if (*got || stream->failure.status == SM_OK)
        return SM_OK;
    *error = stream->failure;
    return (sm_status)error->status;
}

const sm_file *sm_stream_file(const sm_stream *stream)
{
    return &stream->file;
}

double sm_stream_fraction(const sm_stream *stream)
{
    if (stream->file.is_stream)
        return -1;
    uint64_t done = stream->position - stream->unread.size;
    return done < stream->file.size ? (double)done / (double)stream->file.size : 1;
}

void sm_stream_close(sm_stream *stream)
{
    if (!stream)
        return;
    sm_inflater_free(stream->gzip);
    sm_zstd_decoder_free(stream->budget, stream->zstd, ZSTD_ESTIMATE);
    sm_file_close(&stream->file);
    sm_free(stream->budget, stream);
}
