/* Unpacks Deflate64, which neither zlib nor ISA-L reads. It is deflate with a window of 64 KiB, two more
 * distance codes, and 16 extra bits on the last length code. */
#ifndef SM_BASE_DEFLATE64_H
#define SM_BASE_DEFLATE64_H

#include "base/budget.h"

typedef struct sm_deflate64 sm_deflate64;

/* Gives the next packed bytes, or none at their end. */
typedef sm_span sm_deflate64_supply(void *context);

/* NULL if memory runs out. Free it by sm_free. */
sm_deflate64 *sm_deflate64_new(sm_budget *budget);
void sm_deflate64_begin(sm_deflate64 *decoder, sm_deflate64_supply *supply, void *context);

/* Exactly `size` bytes. False if the stream is damaged, or ends before that. */
bool sm_deflate64_read(sm_deflate64 *decoder, uint8_t *into, size_t size);

#endif
