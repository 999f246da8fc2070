#include "parquet/read/spill.h"

#include "base/crc32.h"
#include "parquet/parquet.h"

#define INPUT_BYTES (64 * SM_KIB)
#define OUTPUT_BYTES (64 * SM_KIB)  /* Linux maps as much at a touch as was written at once. */
#define HISTORY_BYTES (64 * SM_KIB) /* The reach of LZ4's matches, and of nearly all of Snappy's. */

typedef struct {
    sm_block_stream stream;
    const sm_pqr_stored_page *page;
    sm_pqr_codecs *codecs;
    sm_shelved *into;
    uint8_t *input;
    uint64_t offset, end; /* Of the input that is still to be read. */
    uint8_t *unwritten;   /* The output from here on is not on the shelf yet. */
    sm_status status;     /* Of the files. */
    sm_error *error;
} spilling;

static bool refill(sm_block_stream *stream)
{
    spilling *s = (spilling *)stream;
    size_t size = (size_t)SM_MIN(s->end - s->offset, INPUT_BYTES);
    if (size && s->status == SM_OK)
        s->status = sm_file_read_at(s->page->file, s->offset, s->input, size, s->error);
    if (!size || s->status != SM_OK)
        return false;
    s->offset += size;
    stream->in = s->input;
    stream->in_end = s->input + size;
    return true;
}

static bool drain(sm_block_stream *stream)
{
    spilling *s = (spilling *)stream;
    if (s->status == SM_OK)
        s->status = sm_shelved_append(
            s->into, (sm_span){ s->unwritten, (size_t)(stream->out - s->unwritten) }, s->error);
    size_t kept = SM_MIN((size_t)(stream->out - stream->start), HISTORY_BYTES);
    memmove(stream->start, stream->out - kept, kept);
    stream->out_end = stream->out = s->unwritten = stream->start + kept;
    if (s->status == SM_OK)
        stream->out_end += SM_MIN(s->page->size - s->into->size, OUTPUT_BYTES);
    return stream->out < stream->out_end;
}

static size_t made_so_far(const spilling *s)
{
    return s->into->size + (size_t)(s->stream.out - s->unwritten);
}

static bool recall(sm_block_stream *stream, size_t distance, size_t size)
{
    spilling *s = (spilling *)stream;
    if (distance > made_so_far(s))
        return false;
    s->status = sm_shelved_read(s->into, made_so_far(s) - distance, stream->out, size, s->error);
    return s->status == SM_OK;
}

/* The next `stored_size` bytes of the page must give `size`. */
static sm_status unpack_part(spilling *s, uint32_t codec, size_t stored_size, size_t size)
{
    size_t before = made_so_far(s);
    s->end = s->offset + stored_size;
    SM_TRY(sm_pqr_decompress_stream(s->codecs, codec, &s->stream, size));
    return made_so_far(s) - before == size ? SM_OK : SM_ERROR_DATA;
}

/* Hadoop puts both sizes before each block. */
static sm_status unpack_hadoop_blocks(spilling *s)
{
    uint8_t sizes[8];
    for (uint64_t end = s->page->offset + s->page->stored_size; s->offset < end;) {
        if (end - s->offset < sizeof sizes)
            return SM_ERROR_DATA;
        SM_TRY(s->status = sm_file_read_at(s->page->file, s->offset, sizes, sizeof sizes, s->error));
        s->offset += sizeof sizes;
        if (sm_load_u32_big(sizes + 4) > end - s->offset)
            return SM_ERROR_DATA;
        SM_TRY(unpack_part(s, SM_PQ_LZ4, sm_load_u32_big(sizes + 4), sm_load_u32_big(sizes)));
    }
    return made_so_far(s) == s->page->size ? SM_OK : SM_ERROR_DATA;
}

static sm_status unpack_page(spilling *s, sm_shelf *shelf, uint32_t codec)
{
    const sm_pqr_stored_page *page = s->page;
    SM_TRY(s->status = sm_shelf_begin(shelf, page->size, s->into, s->error));
    s->offset = page->offset;
    s->stream.in = s->stream.in_end = s->input;
    s->stream.out = s->stream.out_end = s->unwritten = s->stream.start;
    SM_TRY(unpack_part(s, SM_PQ_UNCOMPRESSED, page->raw_size, page->raw_size));
    SM_TRY(codec == SM_PQ_HADOOP_LZ4
               ? unpack_hadoop_blocks(s)
               : unpack_part(s, codec, page->stored_size - page->raw_size, page->size - page->raw_size));
    drain(&s->stream);
    return SM_OK;
}

sm_status sm_pqr_spill(sm_pqr_codecs *codecs, const sm_pqr_stored_page *page, sm_shelf *shelf,
                       sm_shelved *into, bool *is_damaged, sm_error *error)
{
    uint8_t *buffers = sm_alloc(codecs->budget, INPUT_BYTES + HISTORY_BYTES + OUTPUT_BYTES + SM_BUFFER_SLACK);
    if (!buffers)
        return sm_fail_memory(error);
    spilling s = {
        .stream = { .start = buffers + INPUT_BYTES, .refill = refill, .drain = drain, .recall = recall },
        .page = page,
        .codecs = codecs,
        .into = into,
        .input = buffers,
        .error = error
    };
    sm_status status = unpack_page(&s, shelf, page->codec);
    /* Arrow once wrote plain blocks under Hadoop's number. */
    if (status == SM_ERROR_DATA && s.status == SM_OK && page->codec == SM_PQ_HADOOP_LZ4)
        status = unpack_page(&s, shelf, SM_PQ_LZ4);
    sm_free(codecs->budget, buffers);
    SM_TRY(s.status);
    if (status == SM_ERROR_MEMORY)
        return sm_fail_memory(error);
    *is_damaged = status != SM_OK;
    return *is_damaged ? SM_OK : sm_shelved_map(into, error);
}

sm_status sm_pqr_stored_crc(const sm_pqr_stored_page *page, uint32_t *crc, sm_error *error)
{
    spilling s = { .page = page,
                   .input = sm_alloc(page->file->budget, INPUT_BYTES),
                   .offset = page->offset,
                   .end = page->offset + page->stored_size,
                   .error = error };
    if (!s.input)
        return sm_fail_memory(error);
    for (*crc = 0; refill(&s.stream);)
        *crc = sm_crc32(*crc, (sm_span){ s.stream.in, (size_t)(s.stream.in_end - s.stream.in) });
    sm_free(page->file->budget, s.input);
    return s.status;
}
