/* A buffered file or pipe written from front to back, with the checksums that resuming needs. */
#ifndef SM_IO_OUTPUT_H
#define SM_IO_OUTPUT_H

#include "io/file.h"

typedef struct sm_output sm_output;

/* Vouches for the bytes between the checksum before it and `end`. */
typedef struct {
    uint64_t end, hash;
} sm_checksum;

/* "-" is standard output. What a file already holds stays until the first write, flush or finish, so
 * that sm_output_adopt can claim it. On failure `output` is NULL. */
sm_status sm_output_open(sm_budget *budget, const char *path, sm_output **output, sm_error *error);

/* Before any write: if the file's next bytes are those that `checksum` vouches for, moves past them. */
sm_status sm_output_adopt(sm_output *output, sm_checksum checksum, bool *adopted, sm_error *error);

/* Before any write: keeps the file's first `size` bytes unchecked, and moves past them. It must have them. */
void sm_output_keep(sm_output *output, uint64_t size);

sm_status sm_output_write(sm_output *output, sm_span bytes, sm_error *error);

/* Flushes, without a sync, and gives the checksum to put in the journal. */
sm_status sm_output_checksum(sm_output *output, sm_checksum *checksum, sm_error *error);

/* Flushes and syncs. */
sm_status sm_output_finish(sm_output *output, sm_error *error);

uint64_t sm_output_position(const sm_output *output);
const sm_file *sm_output_file(const sm_output *output);

void sm_output_close(sm_output *output); /* Drops what is not flushed. `output` may be NULL. */

#endif
