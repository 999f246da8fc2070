/* Anyone's archive, opened for reading. */
#ifndef SM_PMTILES_CHECK_ARCHIVE_H
#define SM_PMTILES_CHECK_ARCHIVE_H

#include "model/job.h"
#include "pmtiles/check/unpacker.h"

/* It cannot move once it is open. */
typedef struct {
    sm_job *job;
    sm_file file;
    sm_pmtiles_header header; /* Its sections lie within the file. */
    sm_unpacker unpacker;
    sm_buffer metadata_text;
    sm_span metadata; /* A sound JSON object, once it is loaded. */
} sm_pmtiles;

/* Close it whatever the result. */
sm_status sm_pmtiles_open(sm_pmtiles *archive, sm_job *job, const char *path, sm_error *error);
sm_status sm_pmtiles_load_metadata(sm_pmtiles *archive, sm_error *error);

/* Visits the entries for tiles in order. Their ids rise, and their blobs lie within the tile data. The
 * unpacker is free for the visitor to use. */
typedef sm_status sm_pmtiles_visitor(void *context, const sm_pmtiles_entry *entry, sm_error *error);
sm_status sm_pmtiles_walk(sm_pmtiles *archive, sm_pmtiles_visitor *visit, void *context, sm_error *error);

/* Returns `status`, after giving an error the archive's path. A zeroed archive may be closed. */
sm_status sm_pmtiles_close(sm_pmtiles *archive, sm_status status, sm_error *error);

#endif
