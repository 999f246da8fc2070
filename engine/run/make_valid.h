/* --make-valid: tests each geometry with GEOS, and repairs only those that are invalid. */
#ifndef SM_RUN_MAKE_VALID_H
#define SM_RUN_MAKE_VALID_H

#include "model/batch.h"

typedef struct sm_validator sm_validator;

/* Loads GEOS. SM_ERROR_UNSUPPORTED if this build or this machine lacks it. On failure `validator` is NULL. */
sm_status sm_validator_open(sm_job *job, sm_validator **validator, sm_error *error);

/* Repairs the kept rows, and counts them in the batch. A polygon stays polygonal, but may become a
 * multipolygon; a geometry of which nothing is left becomes null. `boxes` must be measured afterwards.
 * Calls with different `thread` numbers may run at once. */
sm_status sm_validator_repair(sm_validator *validator, size_t thread, sm_batch *batch, sm_error *error);

void sm_validator_close(sm_validator *validator); /* `validator` may be NULL. */

#endif
