#include "io/stream.h"

#include <zstd_errors.h>

#include "base/codecs.h"
#include "base/codepage.h"
#include "base/inflater.h"
#include "base/utf8.h"
#include "io/file_source.h"

#define INPUT_BYTES (64 * SM_KIB)      /* What a pipe holds. */
#define ZSTD_ESTIMATE (5 * SM_MIB / 2) /* A decoder with the default level's window. */

typedef sm_status unpack_step(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error);

struct sm_stream {
    sm_budget *budget;
    const char *path;
    sm_member member;
    uint64_t position; /* In the file. */
    bool drained;      /* The file has no more. */
    sm_span unread;    /* Of `input`. */
    unpack_step *step; /* NULL for plain bytes. */
    bool within_frame; /* The file may not end here. */
    sm_error failure;  /* Held back until all that came before it has been given. */
    sm_inflater *gzip;
    ZSTD_DCtx *zstd;

    const char *encoding;       /* As the options spell it. NULL if a byte order mark named it. */
    sm_codepage codepage;       /* Closed for UTF-8. */
    sm_buffer encoded, decoded; /* What has been unpacked but not yet given. */
    size_t given;               /* Of `decoded`. */

    /* Set while text that is read in the default encoding is also valid UTF-8. */
    bool may_be_utf8, has_utf8_character;
    uint8_t character[4]; /* The bytes so far of one that is not ASCII. */
    size_t character_size;

    uint8_t input[INPUT_BYTES];
};

static sm_status read_file(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    *got = 0;
    if (stream->drained)
        return SM_OK;
    sm_member *member = &stream->member;
    if (member->packed || member->file.source) {
        size_t step = (size_t)SM_MIN(size, member->size - stream->position);
        SM_TRY(member->packed ? sm_zip_read(member->packed, into, step, error)
                              : sm_file_read_at(&member->file, stream->position, into, step, error));
        *got = step;
    } else {
        size_t peeked = stream->position ? 0 : member->peeked_size;
        assert(peeked <= size);
        memcpy(into, member->peeked, peeked);
        SM_TRY(sm_file_read(&member->file, into + peeked, size - peeked, got, error));
        *got += peeked;
    }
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
    return sm_fail(error, SM_ERROR_DATA, stream->path,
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
        return sm_fail(error, SM_ERROR_UNSUPPORTED, stream->path,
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
            return sm_fail(error, SM_ERROR_UNSUPPORTED, stream->path,
                           "it is packed with %s, and only gzip and zstd are read; pipe it in from %s",
                           others[i].name, others[i].command);
    return SM_OK;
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
            return sm_fail(error, SM_ERROR_DATA, stream->path,
                           "the %s stream is truncated; fetch or compress the file again",
                           stream->zstd ? "zstd" : "gzip");
        if (starved && !made)
            break;
    }
    return SM_OK;
}

/* Any failure is left in the stream. */
static size_t unpack(sm_stream *stream, uint8_t *into, size_t size)
{
    size_t got = 0;
    if (stream->failure.status == SM_OK)
        (stream->step ? read_packed : read_plain)(stream, into, size, &got, &stream->failure);
    return got;
}

static void watch_for_utf8(sm_stream *stream, sm_span fresh)
{
    for (size_t i = 0; stream->may_be_utf8 && i < fresh.size; i++) {
        if (fresh.data[i] < 0x80 && !stream->character_size)
            continue;
        stream->character[stream->character_size++] = fresh.data[i];
        if (sm_utf8_character((sm_span){ stream->character, stream->character_size })) {
            stream->has_utf8_character = true;
            stream->character_size = 0;
        }
        stream->may_be_utf8 = stream->character_size < sizeof stream->character;
    }
}

/* Refills `decoded`. False if there is no more to come. */
static bool recode(sm_stream *stream)
{
    sm_buffer *encoded = &stream->encoded;
    size_t got = unpack(stream, encoded->data + encoded->size, INPUT_BYTES / 2 - encoded->size);
    watch_for_utf8(stream, (sm_span){ encoded->data + encoded->size, got });
    bool is_last = !got && stream->failure.status == SM_OK;
    sm_span rest = { encoded->data, encoded->size + got };
    stream->decoded.size = stream->given = 0;
    sm_decoded outcome = sm_codepage_continue(&stream->codepage, &rest, is_last, &stream->decoded);
    bool is_invalid = outcome == SM_DECODED_INVALID || (outcome == SM_DECODED_CUT && is_last);
    if (sm_buffer_status(&stream->decoded, &stream->failure) == SM_OK && is_invalid)
        sm_error_set(&stream->failure, SM_ERROR_DATA, NULL,
                     "\"%s\" is not %s, as %s it is; name the real encoding with --encoding",
                     SM_EXCERPT(rest), stream->encoding ? stream->encoding : "Unicode",
                     stream->encoding ? "the options say" : "its byte order mark says");
    encoded->size = is_invalid ? 0 : rest.size;
    memmove(encoded->data, rest.data, encoded->size);
    return got || stream->decoded.size;
}

static sm_status open_codepage(sm_stream *stream, const char *label, sm_error *error)
{
    char name[SM_CODEPAGE_NAME_MAX];
    if (!sm_codepage_name(sm_span_of(label), name))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "\"%s\" names no one encoding; give one such as CP1252",
                       SM_EXCERPT(sm_span_of(label)));
    if (strcmp(name, "UTF-8") == 0)
        return SM_OK;
    sm_status status = sm_codepage_open_stream(&stream->codepage, stream->budget, name, error);
    if (status == SM_ERROR_UNSUPPORTED)
        error->status = (int32_t)(status = SM_ERROR_USAGE);
    SM_TRY(status);
    return sm_buffer_reserve(&stream->encoded, INPUT_BYTES / 2) ? SM_OK : sm_fail_memory(error);
}

static sm_status choose_encoding(sm_stream *stream, const sm_stream_source *source, sm_error *error)
{
    static const struct {
        const char *mark, *name;
        size_t size;
    } marks[] = { { "\xFF\xFE\0", "UTF-32LE", 4 },
                  { "\0\0\xFE\xFF", "UTF-32BE", 4 },
                  { "\xFF\xFE", "UTF-16LE", 2 },
                  { "\xFE\xFF", "UTF-16BE", 2 },
                  { "\xEF\xBB\xBF", "UTF-8", 3 } };
    uint8_t first[4];
    size_t size = unpack(stream, first, sizeof first);
    const char *label = source->encoding;
    for (size_t i = 0; !label && i < SM_COUNT(marks); i++)
        if (size >= marks[i].size && memcmp(first, marks[i].mark, marks[i].size) == 0)
            label = marks[i].name;
    stream->encoding = label ? source->encoding : source->default_encoding;
    if (label || stream->encoding)
        SM_TRY(open_codepage(stream, label ? label : stream->encoding, error));
    stream->may_be_utf8 = !label && stream->codepage.budget;
    watch_for_utf8(stream, (sm_span){ first, size });
    sm_buffer *into = stream->codepage.budget ? &stream->encoded : &stream->decoded;
    sm_buffer_append(into, first, size);
    return sm_buffer_status(into, error);
}

static sm_status open_stream(sm_stream *stream, const sm_stream_source *source, sm_error *error)
{
    sm_workspace space = { .budget = stream->budget }; /* It is read in order, so it is never unpacked. */
    SM_TRY(sm_container_open(source->container, source->member, space, &stream->member, error));
    stream->path = stream->member.packed ? stream->member.path : stream->member.file.path;
    sm_file_advise(&stream->member.file, SM_READS_IN_ORDER, 0, stream->member.size);
    SM_TRY(recognise(stream, error));
    return choose_encoding(stream, source, error);
}

sm_status sm_stream_open(sm_budget *budget, sm_stream_source source, sm_stream **stream, sm_error *error)
{
    *stream = NULL;
    sm_stream *opened = sm_alloc(budget, sizeof *opened);
    if (!opened)
        return sm_fail_memory(error);
    opened->budget = budget;
    opened->encoded = opened->decoded = sm_buffer_on(budget);
    sm_status status = open_stream(opened, &source, error);
    if (status == SM_OK)
        *stream = opened;
    else
        sm_stream_close(opened);
    return status;
}

sm_status sm_stream_read(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error)
{
    *got = 0;
    do {
        size_t held = SM_MIN(size - *got, stream->decoded.size - stream->given);
        if (held)
            memcpy(into + *got, stream->decoded.data + stream->given, held);
        stream->given += held;
        *got += held;
    } while (*got < size && stream->codepage.budget && recode(stream));
    if (*got < size && !stream->codepage.budget)
        *got += unpack(stream, into + *got, size - *got);
    if (*got || stream->failure.status == SM_OK)
        return SM_OK;
    *error = stream->failure;
    return (sm_status)error->status;
}

sm_status sm_stream_peek(sm_budget *budget, const sm_container *container, const char *member, uint8_t *into,
                         size_t size, size_t *got, sm_error *error)
{
    sm_member_facts facts;
    sm_stream *stream;
    *got = 0;
    SM_TRY(container->ops->inspect(container, member, &facts, error));
    if (!facts.exists)
        return SM_OK;
    sm_status status = sm_stream_open(budget, (sm_stream_source){ .container = container, .member = member },
                                      &stream, error);
    if (status == SM_OK)
        status = sm_stream_read(stream, into, size, got, error);
    sm_stream_close(stream);
    return status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED ? SM_OK : status;
}

sm_status sm_stream_check_encoding(const sm_stream *stream, sm_error *error)
{
    bool ends_in_part_of_one = stream->drained && stream->character_size;
    if (!stream->may_be_utf8 || !stream->has_utf8_character || ends_in_part_of_one)
        return SM_OK;
    return sm_fail_looks_like_utf8(stream->path, "--default-encoding", stream->encoding, error);
}

bool sm_stream_is_plain(const sm_stream *stream)
{
    return !stream->step && !stream->member.packed && !stream->codepage.budget &&
           !stream->member.file.is_stream;
}

const sm_file *sm_stream_file(const sm_stream *stream)
{
    return stream->member.archive ? stream->member.archive : &stream->member.file;
}

double sm_stream_fraction(const sm_stream *stream)
{
    if (stream->member.file.is_stream)
        return -1;
    uint64_t done = stream->position - stream->unread.size;
    return done < stream->member.size ? (double)done / (double)stream->member.size : 1;
}

void sm_stream_close(sm_stream *stream)
{
    if (!stream)
        return;
    sm_inflater_free(stream->gzip);
    sm_zstd_decoder_free(stream->budget, stream->zstd, ZSTD_ESTIMATE);
    sm_codepage_close(&stream->codepage);
    sm_buffer_free(&stream->encoded);
    sm_buffer_free(&stream->decoded);
    sm_member_close(&stream->member);
    sm_free(stream->budget, stream);
}
