/* Blocks of Snappy and of LZ4. Each fills exactly `size` bytes, or gives false. Both sides need
 * SM_BUFFER_SLACK spare bytes after their ends. */
#ifndef SM_BASE_LZ_H
#define SM_BASE_LZ_H

#include "base/span.h"

bool sm_unpack_snappy(sm_span from, uint8_t *to, size_t size); /* `from` starts after the block's own size. */
bool sm_unpack_lz4(sm_span from, uint8_t *to, size_t size);

#endif
