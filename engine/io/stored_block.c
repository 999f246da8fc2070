#include "io/stored_block.h"

#include "base/crc32.h"

#define INPUT_BYTES (64 * SM_KIB)
#define OUTPUT_BYTES (64 * SM_KIB)  /* Linux maps as much at a touch as was written at once. */
#define HISTORY_BYTES (64 * SM_KIB) /* The reach of LZ4's matches, and of nearly all of Snappy's. */

typedef struct {
    sm_block_stream stream;
    const sm_stored_block *block;
    sm_codecs *codecs;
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
        s->status = sm_file_read_at(s->block->file, s->offset, s->input, size, s->error);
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
        stream->out_end += SM_MIN(s->block->size - s->into->size, OUTPUT_BYTES);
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

/* The next `stored_size` bytes of the block must give `size`. */
static sm_status unpack_part(spilling *s, uint32_t codec, size_t stored_size, size_t size)
{
    size_t before = made_so_far(s);
    s->end = s->offset + stored_size;
    SM_TRY(sm_decompress_stream(s->codecs, codec, &s->stream, size));
    return made_so_far(s) - before == size ? SM_OK : SM_ERROR_DATA;
}

/* Hadoop puts both sizes before each part. */
static sm_status unpack_hadoop_blocks(spilling *s)
{
    uint8_t sizes[8];
    for (uint64_t end = s->block->offset + s->block->stored_size; s->offset < end;) {
        if (end - s->offset < sizeof sizes)
            return SM_ERROR_DATA;
        SM_TRY(s->status = sm_file_read_at(s->block->file, s->offset, sizes, sizeof sizes, s->error));
        s->offset += sizeof sizes;
        if (sm_load_u32_big(sizes + 4) > end - s->offset)
            return SM_ERROR_DATA;
        SM_TRY(unpack_part(s, SM_CODEC_LZ4, sm_load_u32_big(sizes + 4), sm_load_u32_big(sizes)));
    }
    return made_so_far(s) == s->block->size ? SM_OK : SM_ERROR_DATA;
}

static sm_status unpack_block(spilling *s, sm_shelf *shelf, uint32_t codec)
{
    const sm_stored_block *block = s->block;
    SM_TRY(s->status = sm_shelf_begin(shelf, block->size, s->into, s->error));
    s->offset = block->offset;
    s->stream.in = s->stream.in_end = s->input;
    s->stream.out = s->stream.out_end = s->unwritten = s->stream.start;
    SM_TRY(unpack_part(s, SM_CODEC_NONE, block->raw_size, block->raw_size));
    SM_TRY(codec == SM_CODEC_HADOOP_LZ4
               ? unpack_hadoop_blocks(s)
               : unpack_part(s, codec, block->stored_size - block->raw_size, block->size - block->raw_size));
    drain(&s->stream);
    return SM_OK;
}

sm_status sm_stored_block_shelve(sm_codecs *codecs, const sm_stored_block *block, sm_shelf *shelf,
                                 sm_shelved *into, bool *is_damaged, sm_error *error)
{
    uint8_t *buffers = sm_alloc(codecs->budget, INPUT_BYTES + HISTORY_BYTES + OUTPUT_BYTES + SM_BUFFER_SLACK);
    if (!buffers)
        return sm_fail_memory(error);
    spilling s = {
        .stream = { .start = buffers + INPUT_BYTES, .refill = refill, .drain = drain, .recall = recall },
        .block = block,
        .codecs = codecs,
        .into = into,
        .input = buffers,
        .error = error
    };
    sm_status status = unpack_block(&s, shelf, block->codec);
    /* Arrow once wrote plain blocks under Hadoop's number. */
    if (status == SM_ERROR_DATA && s.status == SM_OK && block->codec == SM_CODEC_HADOOP_LZ4)
        status = unpack_block(&s, shelf, SM_CODEC_LZ4);
    sm_free(codecs->budget, buffers);
    SM_TRY(s.status);
    if (status == SM_ERROR_MEMORY)
        return sm_fail_memory(error);
    *is_damaged = status != SM_OK;
    return *is_damaged ? SM_OK : sm_shelved_map(into, error);
}

sm_status sm_stored_block_crc(const sm_stored_block *block, uint32_t *crc, sm_error *error)
{
    spilling s = { .block = block,
                   .input = sm_alloc(block->file->budget, INPUT_BYTES),
                   .offset = block->offset,
                   .end = block->offset + block->stored_size,
                   .error = error };
    if (!s.input)
        return sm_fail_memory(error);
    for (*crc = 0; refill(&s.stream);)
        *crc = sm_crc32(*crc, (sm_span){ s.stream.in, (size_t)(s.stream.in_end - s.stream.in) });
    sm_free(block->file->budget, s.input);
    return s.status;
}
