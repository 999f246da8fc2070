/* Reads the files that --intersects and --clip name. */
#ifndef SM_RUN_BOUNDARIES_H
#define SM_RUN_BOUNDARIES_H

#include "run/stages/boundary.h"

/* Fills zeroed `boundaries` from the job's options. Free them whatever the result. */
sm_status sm_boundaries_read(sm_job *job, sm_boundaries *boundaries, sm_error *error);
void sm_boundaries_free(sm_job *job, sm_boundaries *boundaries);

/* Reads them only to add their fingerprint to `sum`. */
sm_status sm_boundaries_add_fingerprint(sm_job *job, uint64_t *sum, sm_error *error);

#endif
