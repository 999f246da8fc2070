/* A thread that writes a growing file straight to the disk, so that no other thread waits for the disk or
 * spends its time on filling the page cache. */
#ifndef SM_IO_WRITE_BEHIND_H
#define SM_IO_WRITE_BEHIND_H

#include "io/file.h"

typedef struct sm_write_behind sm_write_behind;

/* For the bytes of `file` from `offset` on. `direct_fd` is from sm_system_open_direct, and stays the
 * caller's. NULL if there is no memory or thread to spare, and the caller then writes them itself. */
sm_write_behind *sm_write_behind_start(const sm_file *file, int direct_fd, uint64_t offset);

/* Copies the next bytes, and waits only if the queue is full. A failure is that of an earlier write. */
sm_status sm_write_behind_add(sm_write_behind *behind, sm_span bytes, sm_error *error);

/* Writes all that is left, and frees `behind`, which may be NULL. */
sm_status sm_write_behind_stop(sm_write_behind *behind, sm_error *error);

#endif
