/* Bytes that wait their turn: the first are held in memory, and the rest in a nameless file, which is written
 * in whole blocks. */
#ifndef SM_IO_SPOOL_H
#define SM_IO_SPOOL_H

#include "base/buffer.h"
#include "io/output.h"

typedef struct {
    const char *folder; /* Borrowed. NULL keeps everything in memory. */
    size_t memory;      /* How much to hold before spilling. */
    sm_buffer head, transfer;
    sm_file tail;
    sm_buffer unwritten; /* The last bytes, which do not fill a block yet. */
    uint64_t size;
} sm_spool;

sm_spool sm_spool_on(sm_budget *budget, size_t memory, const char *folder);
sm_status sm_spool_append(sm_spool *spool, sm_span bytes, sm_error *error);
sm_status sm_spool_append_all(sm_spool *spool, sm_spool *from, sm_error *error);
sm_status sm_spool_read(const sm_spool *spool, uint64_t offset, void *into, size_t size, sm_error *error);
sm_status sm_spool_copy(sm_spool *spool, uint64_t offset, uint64_t size, sm_output *to, sm_error *error);
void sm_spool_clear(sm_spool *spool);
void sm_spool_close(sm_spool *spool); /* A zeroed spool may be closed. */

#endif
