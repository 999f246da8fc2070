/* What a format does for `info` and `verify` if its files cannot be read back as rows, as tiles cannot. */
#ifndef SM_MODEL_INSPECTOR_H
#define SM_MODEL_INSPECTOR_H

#include "model/writer.h"

/* What a file says of the run that wrote it. */
typedef struct {
    char *recorded; /* The first table's sm_write_request.recorded, for the caller to free; or NULL. */
    size_t tables;  /* How many were written under the names of their sources' layers; else 0. */
} sm_provenance;

typedef struct {
    /* Appends what the file is: lines, or `,"key":value` members. */
    sm_status (*describe)(sm_job *job, const char *path, bool as_json, sm_buffer *into, sm_error *error);
    sm_status (*read_provenance)(sm_job *job, const char *path, sm_provenance *provenance, sm_error *error);
    /* Checks all of the file. `features` is how many it has in its fullest form, which may repeat rows. */
    sm_status (*check)(sm_job *job, const char *path, uint64_t *features, sm_error *error);
    /* A writer that changes nothing. It gives SM_ERROR_MISMATCH unless the file holds just those rows. */
    const sm_writer_ops *comparer;
} sm_inspector_ops;

#endif
