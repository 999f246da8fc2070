/* Text that is read once from front to back, and given as UTF-8. It is unpacked from gzip or zstd as its
 * first bytes say. */
#ifndef SM_IO_STREAM_H
#define SM_IO_STREAM_H

#include "io/container.h"

#define SM_STREAM_EXTENSIONS ".gz,.gzip,.zst,.zstd"
#define SM_DOS_END 0x1A /* Ctrl-Z, with which some programs still end a text file. */

typedef struct sm_stream sm_stream;

typedef struct {
    const sm_container *container;
    const char *member;
    /* Either may be NULL. A byte order mark is overruled by the first, and overrules the second. */
    const char *encoding, *default_encoding;
} sm_stream_source;

/* The strings must outlive the stream. On failure `stream` is NULL. */
sm_status sm_stream_open(sm_budget *budget, sm_stream_source source, sm_stream **stream, sm_error *error);

/* `got` is short only at the end. A cut or damaged stream first gives all that is sound, then SM_ERROR_DATA.
 */
sm_status sm_stream_read(sm_stream *stream, uint8_t *into, size_t size, size_t *got, sm_error *error);

/* Reads the start of a member, to tell what it is. A pipe, or a file whose bytes cannot be made out, gives
 * none, and its fault is left for its reader to report. */
sm_status sm_stream_peek(sm_budget *budget, const sm_container *container, const char *member, uint8_t *into,
                         size_t size, size_t *got, sm_error *error);

/* After the last read: fails if the default encoding was applied to what is plainly UTF-8. */
sm_status sm_stream_check_encoding(const sm_stream *stream, sm_error *error);

/* The file that holds it, which may be an archive. */
const sm_file *sm_stream_file(const sm_stream *stream);

/* Whether the text is that file's own bytes, and can also be read by position. */
bool sm_stream_is_plain(const sm_stream *stream);

/* The share of the file that has been read, or a negative number for a pipe. */
double sm_stream_fraction(const sm_stream *stream);

void sm_stream_close(sm_stream *stream); /* `stream` may be NULL. */

#endif
