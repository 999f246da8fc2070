#include "base/deflater.h"

#include "base/codecs.h"
#include "base/crc32.h"

#define MOST_AT_ONCE SM_MIB /* The libraries count in 32 bits. */

#ifdef SM_HAVE_ISAL
#include <isa-l/igzip_lib.h>

struct sm_deflater {
    sm_budget *budget;
    struct isal_zstream isal;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
};

static bool begin(sm_deflater *deflater)
{
    (void)deflater;
    return true;
}

static void end(sm_deflater *deflater)
{
    (void)deflater;
}

static bool run(sm_deflater *deflater, sm_span plain, bool is_last, size_t room, sm_buffer *packed)
{
    struct isal_zstream *stream = &deflater->isal;
    isal_deflate_stateless_init(stream);
    stream->level = 3; /* At lower levels, the bytes can depend on the address of `stream`. */
    stream->level_buf = deflater->tables;
    stream->level_buf_size = sizeof deflater->tables;
    stream->flush = FULL_FLUSH;
    stream->end_of_stream = is_last;
    stream->next_in = (uint8_t *)plain.data;
    stream->avail_in = (uint32_t)plain.size;
    stream->next_out = packed->data + packed->size;
    stream->avail_out = (uint32_t)room;
    bool is_whole = isal_deflate_stateless(stream) == COMP_OK;
    packed->size += stream->total_out;
    return is_whole;
}
#else
#define LEVEL 3 /* On coordinates, higher levels take far longer and gain a few percent. */

struct sm_deflater {
    sm_budget *budget;
    z_stream zlib;
};

static bool begin(sm_deflater *deflater)
{
    deflater->zlib = sm_zlib_stream(deflater->budget);
    return deflateInit2(&deflater->zlib, LEVEL, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK;
}

static void end(sm_deflater *deflater)
{
    deflateEnd(&deflater->zlib);
}

static bool run(sm_deflater *deflater, sm_span plain, bool is_last, size_t room, sm_buffer *packed)
{
    z_stream *stream = &deflater->zlib;
    deflateReset(stream);
    stream->next_in = plain.data;
    stream->avail_in = (uInt)plain.size;
    stream->next_out = packed->data + packed->size;
    stream->avail_out = (uInt)room;
    deflate(stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
    packed->size += stream->total_out;
    return stream->avail_out > 0;
}
#endif

sm_deflater *sm_deflater_new(sm_budget *budget)
{
    sm_deflater *deflater = sm_alloc(budget, sizeof *deflater);
    if (!deflater)
        return NULL;
    deflater->budget = budget;
    if (begin(deflater))
        return deflater;
    sm_free(budget, deflater);
    return NULL;
}

void sm_deflater_free(sm_deflater *deflater)
{
    if (!deflater)
        return;
    end(deflater);
    sm_free(deflater->budget, deflater);
}

sm_status sm_deflate_chunk(sm_deflater *deflater, sm_span plain, bool is_last, sm_buffer *packed,
                           sm_error *error)
{
    size_t done = 0;
    do {
        sm_span step = { done ? plain.data + done : plain.data, SM_MIN(plain.size - done, MOST_AT_ONCE) };
        size_t room = step.size + SM_KIB; /* Noise is stored, with a few bytes for each block. */
        done += step.size;
        if (!sm_buffer_reserve(packed, room))
            return sm_fail_memory(error);
        if (!run(deflater, step, is_last && done == plain.size, room, packed))
            return sm_fail(error, SM_ERROR_IO, NULL, "deflate failed");
    } while (done < plain.size);
    return SM_OK;
}

sm_status sm_deflate_gzip(sm_deflater *deflater, sm_span plain, sm_buffer *packed, sm_error *error)
{
    enum { UNIX = 3 };
    static const uint8_t header[] = { 0x1F, 0x8B, Z_DEFLATED, [9] = UNIX };
    sm_buffer_append(packed, header, sizeof header);
    SM_TRY(sm_deflate_chunk(deflater, plain, true, packed, error));
    sm_buffer_u32(packed, sm_crc32(0, plain));
    sm_buffer_u32(packed, (uint32_t)plain.size);
    return sm_buffer_status(packed, error);
}
