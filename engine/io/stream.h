/* An input read once from front to back, plain or unpacked from gzip or zstd as its first bytes say. */
#ifndef SM_IO_STREAM_H
#define SM_IO_STREAM_H

#include "io/file.h"

typedef struct sm_stream sm_stream;

/* "-" is standard input. On failure `stream` is NULL. */
sm_status sm_stream_open(sm_budget *budget, const char *path, sm_stream **stream, sm_error *error);

/* `got` is short only at the end. A cut or damaged stream first gives all that is sound, then SM_ERROR_DATA.
 */
sm_status sm_stream_read(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error);

const sm_file *sm_stream_file(const sm_stream *stream);

/* The share of the file that has been read, or a negative number for a pipe. */
double sm_stream_fraction(const sm_stream *stream);

void sm_stream_close(sm_stream *stream); /* `stream` may be NULL. */

#endif
