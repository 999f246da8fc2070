/* What an input really holds, which its name may not say: an archive has any format, and a .csv may be
 * GeoJSON.
 */
#ifndef SM_RUN_INPUTS_CONTENT_H
#define SM_RUN_INPUTS_CONTENT_H

#include "run/inputs/archive.h"

/* A zeroed one is closed. */
typedef struct {
    const sm_format *format;
    const char *path, *layer; /* What to ask the reader for. */
    const char *label;        /* What to call it. */

    sm_archive archive;
    const sm_member *member; /* NULL unless the reader is for one file in that. */
    sm_zipped zipped;
    char *member_label;
    sm_file copy; /* Of the member, while that has a name. */
} sm_content;

/* `from` and `layer` may be NULL. Close it whatever the result. */
sm_status sm_content_find(sm_content *content, sm_job *job, const char *path, const char *layer,
                          const char *from, bool is_quiet, sm_error *error);

/* Makes it fit for the reader, which gets `zipped` if that is left set. */
sm_status sm_content_prepare(sm_content *content, sm_error *error);

/* Once the reader has opened all that it will, nothing need be left for a killed job to clean up. */
void sm_content_drop_name(sm_content *content);
void sm_content_close(sm_content *content);

/* Only the format. A fault is left to be found on opening, and may give NULL. */
const sm_format *sm_content_format(sm_job *job, const char *path, const char *layer);

#endif
