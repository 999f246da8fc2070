/* The --rejects file: a CSV line for each row that was skipped. */
#ifndef SM_RUN_REJECTS_H
#define SM_RUN_REJECTS_H

#include "io/file.h"
#include "model/batch.h"

typedef struct {
    sm_file file;
    uint64_t size; /* Set it before opening to keep that much of an earlier run's list. */
} sm_rejects;

sm_status sm_rejects_open(sm_rejects *rejects, sm_job *job, bool records_are_lines, sm_error *error);

/* Lists the rows that `batch`, read from `input`, rejected. */
sm_status sm_rejects_add(sm_rejects *rejects, const sm_batch *batch, const char *input, sm_error *error);

#endif
