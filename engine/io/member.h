/* An open file of a container. One that is packed in an archive is read in place while the reads go forward.
 * For one thread at a time. */
#ifndef SM_IO_MEMBER_H
#define SM_IO_MEMBER_H

#include "io/zip.h"

/* What opening and unpacking a member need of their caller. */
typedef struct {
    sm_budget *budget;
    const char *temp_dir;
    sm_status (*progress)(void *context, double fraction, sm_error *error); /* Of unpacking. */
    void *context;
} sm_workspace;

#define SM_PEEKED_BYTES 4

/* A zeroed member is absent, and may be closed. */
typedef struct {
    sm_workspace space;
    char *path; /* For messages. */
    uint64_t size;
    sm_zip_member *packed; /* While this is NULL, `file` holds the bytes, and any thread may read it. */
    sm_file file;
    const sm_file *archive; /* The file that it is or was packed in, or NULL. */
    bool has_named_copy;
    uint8_t peeked[SM_PEEKED_BYTES]; /* Of a pipe: what was read from it to tell what it holds. */
    size_t peeked_size;
} sm_member;

/* A packed member is unpacked the first time that a read goes backwards. */
sm_status sm_member_read(sm_member *member, uint64_t offset, void *into, size_t size, sm_error *error);

/* Lets a packed member be read from its start again with no unpacking. */
void sm_member_rewind(sm_member *member);

/* Makes sure that `file` holds the bytes, if need be in a temporary file with no name. */
sm_status sm_member_unpack(sm_member *member, sm_error *error);

/* The same for a library that opens files itself: `file.path` is a name that it can open. */
sm_status sm_member_unpack_named(sm_member *member, sm_error *error);

/* Removes the name of such a copy, so that a killed job leaves nothing behind. Closing does so too. */
void sm_member_drop_name(sm_member *member);

/* After the last read: checks the CRC of a packed member, and that the file has not changed. */
sm_status sm_member_finish(sm_member *member, sm_error *error);

void sm_member_close(sm_member *member);

#endif
