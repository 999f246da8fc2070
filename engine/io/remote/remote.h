/* The container of the inputs that are not in the file system: URLs, and standard input.
 *
 * Each is first admitted, which gives it the name that the rest of the job uses. A URL's name has no login
 * and no query, so those cannot reach a message or a file. Nothing is fetched but what was admitted, what
 * lies under an admitted prefix, and the files that make one dataset with those. */
#ifndef SM_IO_REMOTE_REMOTE_H
#define SM_IO_REMOTE_REMOTE_H

#include "io/container.h"
#include "io/remote/traffic.h"

/* Fetched bytes get `memory`. It counts with libcurl's own, outside the budget, so that a job which fits the
 * ceiling with a file fits it with a URL too. On failure `remote` is NULL. */
sm_status sm_remote_open(sm_workspace space, size_t memory, sm_traffic *traffic, sm_container **remote,
                         sm_error *error);

/* The name lasts as long as the container. That of a prefix in S3 ends in a slash. */
sm_status sm_remote_admit_url(sm_container *remote, const char *url, const char **name, sm_error *error);

/* Spools standard input if it is a zip or `must_seek`, and then names it SM_SPOOLED_INPUT. Else it is "-". */
sm_status sm_remote_admit_standard_input(sm_container *remote, bool must_seek, const char **name,
                                         sm_error *error);

/* Zeroed memory that lasts as long as the container, or NULL. */
void *sm_remote_alloc(sm_container *remote, size_t size);

#endif
