/* Writes a list of matches as an ordinary zstd frame (RFC 8878), with the literals left as they are.
 * The low bytes of coordinates are mostly noise, and this is several times faster than having zstd
 * find that out. */
#ifndef SM_PARQUET_WRITE_FRAME_H
#define SM_PARQUET_WRITE_FRAME_H

#include "parquet/write/matcher.h"

/* `page` lies in a buffer, whose slack is read. Spoils `matches`, and replaces what `frame` held. */
void sm_write_frame(sm_span page, sm_match *matches, size_t count, sm_buffer *frame);

#endif
