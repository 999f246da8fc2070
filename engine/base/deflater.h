/* Fast deflate of one chunk at a time, by ISA-L where the build has it, and otherwise by zlib. */
#ifndef SM_BASE_DEFLATER_H
#define SM_BASE_DEFLATER_H

#include "base/buffer.h"

typedef struct sm_deflater sm_deflater;

sm_deflater *sm_deflater_new(sm_budget *budget); /* NULL if memory runs out. */
void sm_deflater_free(sm_deflater *deflater);    /* `deflater` may be NULL. */

/* Appends to `packed`. Each chunk is deflated alone and ends on a whole byte, so that chunks can simply be
 * joined into a stream with no wrapper. */
sm_status sm_deflate_chunk(sm_deflater *deflater, sm_span plain, bool is_last, sm_buffer *packed,
                           sm_error *error);

/* Appends a whole gzip member. */
sm_status sm_deflate_gzip(sm_deflater *deflater, sm_span plain, sm_buffer *packed, sm_error *error);

#endif
