/* The list of a dataset's files, which tells them from anyone else's: a title, and then "BYTES ROWS PATH"
 * on a line for each, in the order of their numbers. */
#ifndef SM_RUN_PARTITION_MANIFEST_H
#define SM_RUN_PARTITION_MANIFEST_H

#include "base/buffer.h"

/* Readers of datasets pass over names that start with an underscore. */
#define SM_MANIFEST_NAME "_shapemill_manifest"
#define SM_MANIFEST_TITLE "shapemill dataset 1\n"

typedef struct {
    uint64_t bytes, rows;
    sm_span path; /* Within the dataset. */
} sm_manifest_line;

void sm_manifest_append(const sm_manifest_line *line, sm_buffer *text);

typedef sm_status sm_manifest_visitor(void *context, const sm_manifest_line *line, sm_error *error);

/* Visits each line of the manifest in `folder`, if there is one. SM_ERROR_DATA means that it is damaged. */
sm_status sm_manifest_read(sm_budget *budget, const char *folder, sm_manifest_visitor *visit, void *context,
                           sm_error *error);

#endif
