/* A zstd block's literals in Huffman's code (RFC 8878, section 4.2). zstd counts every byte to make its
 * table, and a sample serves as well in two thirds of the time. */
#ifndef SM_PARQUET_WRITE_HUFFMAN_H
#define SM_PARQUET_WRITE_HUFFMAN_H

#include "base/buffer.h"

/* Replaces what `section` held by the block's section of literals, with its header. Leaves it empty for
 * literals that the format cannot code, such as those of one value. */
void sm_huffman_encode(sm_span literals, sm_buffer *section);

#endif
