/* A buffered file or pipe written from front to back, with the checksums that resuming needs. Every writer's
 * bytes take this way to the disk, which it keeps busy so that the last sync is short. */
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

/* The same for a file that is never resumed. It starts empty, and has no checksums. */
sm_status sm_output_create(sm_budget *budget, const char *path, sm_output **output, sm_error *error);

/* Likewise, for a nameless file in `folder`, which is not hurried to the disk. */
sm_status sm_output_create_temporary(sm_budget *budget, const char *folder, sm_output **output,
                                     sm_error *error);

/* Before any write: if the file's next bytes are those that `checksum` vouches for, moves past them. */
sm_status sm_output_adopt(sm_output *output, sm_checksum checksum, bool *adopted, sm_error *error);

/* Before any write: keeps the file's first `size` bytes unchecked, and moves past them. It must have them. */
void sm_output_keep(sm_output *output, uint64_t size);

/* Before any write: the file is to be read back and removed, so it is not hurried to the disk. */
void sm_output_mark_temporary(sm_output *output);

sm_status sm_output_write(sm_output *output, sm_span bytes, sm_error *error);

/* Gives the checksum to put in the journal. Its bytes may still be on their way to the file, so a kill can
 * make it one that sm_output_adopt refuses. */
sm_status sm_output_checksum(sm_output *output, sm_checksum *checksum, sm_error *error);

/* Replaces bytes that were written or skipped before. Not for a pipe. */
sm_status sm_output_patch(sm_output *output, uint64_t offset, sm_span bytes, sm_error *error);

/* Goes on at `offset`, which may be past the end. Not for a pipe, or a file with checksums. */
sm_status sm_output_seek(sm_output *output, uint64_t offset, sm_error *error);

/* Leaves all that was written in the file, where it can be read, without a sync. */
sm_status sm_output_flush(sm_output *output, sm_error *error);

/* Flushes and syncs. */
sm_status sm_output_finish(sm_output *output, sm_error *error);

uint64_t sm_output_position(const sm_output *output);
const sm_file *sm_output_file(const sm_output *output);

void sm_output_close(sm_output *output); /* Drops what is in the buffer. `output` may be NULL. */

#endif
