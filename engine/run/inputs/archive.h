/* The datasets in one archive, and what each is called. */
#ifndef SM_RUN_INPUTS_ARCHIVE_H
#define SM_RUN_INPUTS_ARCHIVE_H

#include "run/inputs/input.h"

/* Gets a dataset in a format that cannot be read, as the error that reading it would give. */
typedef sm_status sm_unreadable_visitor(void *context, const sm_error *reason, sm_error *error);

/* Start with all but the last four set. */
typedef struct {
    sm_job *job;
    sm_input input;        /* The archive itself. */
    const sm_format *from; /* The only format to take, or NULL. */
    sm_unreadable_visitor *pass_over;
    void *context;

    size_t count; /* Archives inside it count too. */
    sm_rank first_rank;
    sm_buffer items, names;
} sm_archive;

/* Free it whatever the result. */
sm_status sm_archive_list(sm_archive *archive, sm_error *error);

/* In the archive's own order. An archive inside it has no format. The strings last as long as the list. */
sm_input sm_archive_get(const sm_archive *archive, size_t index, sm_rank *rank);

void sm_archive_free(sm_archive *archive);

#endif
