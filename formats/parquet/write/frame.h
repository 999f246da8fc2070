/* Writes a list of matches as an ordinary zstd frame (RFC 8878), with the literals left as they are.
 * The low bytes of coordinates are mostly noise, which zstd takes time to find out. Handing it the same
 * matches gives a file of the same size, but makes the whole job 1.7 times as long on the benchmark's roads,
 * and 1.1 on its buildings. */
#ifndef SM_PARQUET_WRITE_FRAME_H
#define SM_PARQUET_WRITE_FRAME_H

#include "parquet/write/matcher.h"

/* `page` lies in a buffer, whose slack is read. Spoils `matches`, and replaces what `frame` held. */
void sm_write_frame(sm_span page, sm_match *matches, size_t count, sm_buffer *frame);

#endif
