/* Blocks of Snappy and of LZ4. Input and output need SM_BUFFER_SLACK spare bytes after their ends. False
 * means that the block is damaged, or that a stream's callback has failed. */
#ifndef SM_BASE_LZ_H
#define SM_BASE_LZ_H

#include "base/span.h"

/* These fill exactly `size` bytes. */
bool sm_unpack_snappy(sm_span from, uint8_t *to, size_t size); /* `from` starts after the block's own size. */
bool sm_unpack_lz4(sm_span from, uint8_t *to, size_t size);

/* A block that is too large to hold, and so passes through two buffers. */
typedef struct sm_block_stream sm_block_stream;
struct sm_block_stream {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end; /* The latest output lies from `start` to `out`. */

    /* Each gives false if there is no more to be had. */
    bool (*refill)(sm_block_stream *stream); /* Once `in` is at its end. */
    bool (*drain)(sm_block_stream *stream);  /* Once `out` is at its end. */
    /* Copies to `out` the `size` bytes from `distance` back, which all lie before `start`. */
    bool (*recall)(sm_block_stream *stream, size_t distance, size_t size);
};

/* A stream with no callbacks. */
static inline sm_block_stream sm_block_in_memory(sm_span from, uint8_t *to, size_t size)
{
    return (sm_block_stream){
        .in = from.data, .in_end = from.data + from.size, .start = to, .out = to, .out_end = to + size
    };
}

static inline bool sm_block_stream_has_input(sm_block_stream *stream)
{
    return stream->in < stream->in_end || (stream->refill && stream->refill(stream));
}

static inline bool sm_block_stream_has_room(sm_block_stream *stream)
{
    return stream->out < stream->out_end || (stream->drain && stream->drain(stream));
}

/* These use up the input. The caller checks the size of the output. */
bool sm_unpack_snappy_stream(sm_block_stream *stream);
bool sm_unpack_lz4_stream(sm_block_stream *stream);

#endif
