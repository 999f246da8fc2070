/* Every call passes the paths that it was given through here, before it shows or reads them. */
#ifndef SM_RUN_INPUTS_ADMISSION_H
#define SM_RUN_INPUTS_ADMISSION_H

#include "io/remote/url.h"
#include "model/dataset.h"

/* Replaces a URL by its name without secrets, and "-" by SM_SPOOLED_INPUT if it has to be spooled for the
 * format called `from`, which may be NULL. The new name lasts as long as the outermost job. */
sm_status sm_admit_path(sm_job *job, const char **path, const char *from, sm_error *error);

/* The same for an array, which is replaced by another if need be. */
sm_status sm_admit_paths(sm_job *job, const char *const **paths, size_t count, const char *from,
                         sm_error *error);

/* Whether an admitted path is a folder, or a prefix in S3. */
bool sm_is_folder(const char *path);

/* Sets `bytes_fetched` and `requests` to those of the whole call so far. */
void sm_report_traffic(sm_job *job, sm_report *report);

#endif
