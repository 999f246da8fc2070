/* Unpacks deflate, through ISA-L where the build has it, which is over twice as fast, and else through zlib.
 */
#ifndef SM_BASE_INFLATER_H
#define SM_BASE_INFLATER_H

#include "base/budget.h"

typedef struct sm_inflater sm_inflater;

/* A gzip or zlib stream is checked against its trailer. */
typedef enum { SM_DEFLATE_RAW, SM_DEFLATE_GZIP, SM_DEFLATE_ZLIB } sm_deflate_wrapper;

typedef enum {
    SM_INFLATE_GOES_ON,
    SM_INFLATE_ENDED,
    SM_INFLATE_DAMAGED,
    SM_INFLATE_MISMATCH,
    SM_INFLATE_NO_MEMORY
} sm_inflate_result;

sm_inflater *sm_inflater_new(sm_budget *budget); /* NULL if memory runs out. */
void sm_inflater_free(sm_inflater *inflater);    /* `inflater` may be NULL. */

/* Comes before each stream. */
void sm_inflater_begin(sm_inflater *inflater, sm_deflate_wrapper wrapper);

/* Takes bytes off the front of `from`, and says how many it `made` of the `size` that `into` has room for.
 * Unless the wrapper is gzip, it may take a few bytes past the stream's end. */
sm_inflate_result sm_inflate(sm_inflater *inflater, sm_span *from, uint8_t *into, size_t size, size_t *made);

/* Unpacks all of `from`, which is a zlib stream or any number of gzip streams, into exactly `size` bytes. */
sm_status sm_inflate_whole(sm_inflater *inflater, sm_span from, uint8_t *into, size_t size);

#endif
