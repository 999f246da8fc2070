/* The list of a dataset's files, which tells them from anyone else's: a title, and then "BYTES ROWS PATH"
 * on a line for each, in the order of their numbers. From version 2 the title ends in the keys' types. */
#ifndef SM_MODEL_MANIFEST_H
#define SM_MODEL_MANIFEST_H

#include "model/job.h"
#include "model/schema.h"

/* Readers of datasets pass over names that start with an underscore. */
#define SM_MANIFEST_NAME "_shapemill_manifest"

typedef struct {
    uint64_t bytes, rows;
    sm_span path; /* Within the dataset. */
} sm_manifest_line;

void sm_manifest_append_title(const sm_schema *schema, const char *partition_by, sm_buffer *text);
void sm_manifest_append(const sm_manifest_line *line, sm_buffer *text);

typedef sm_status sm_manifest_visitor(void *context, const sm_manifest_line *line, sm_error *error);

/* Visits each line of the manifest in `folder`, if there is one. SM_ERROR_DATA means that it is damaged. */
sm_status sm_manifest_read(sm_job *job, const char *folder, sm_manifest_visitor *visit, void *context,
                           sm_error *error);

/* If `folder` has a manifest that lists types, gives them to the last of `keys`. */
sm_status sm_manifest_read_types(sm_job *job, const char *folder, sm_schema *keys, bool *is_found,
                                 sm_error *error);

/* Whether one run wrote the whole folder, and so gave it a manifest. */
sm_status sm_manifest_exists(sm_job *job, const char *folder, bool *exists, sm_error *error);

/* Before a folder with a manifest is read as an input: fails if a file that it lists is gone. */
sm_status sm_manifest_check_whole(sm_job *job, const char *folder, sm_error *error);

/* If the folder has a manifest: checks that its files are all there, and are the ones that were read. */
sm_status sm_manifest_check_totals(sm_job *job, const char *folder, uint64_t files, uint64_t rows,
                                   sm_error *error);

#endif
