/* The columns that an input has from the NAME=VALUE folders around it. */
#ifndef SM_RUN_INPUTS_KEYS_H
#define SM_RUN_INPUTS_KEYS_H

#include "model/job.h"
#include "model/schema.h"

/* Fills an empty schema as sm_offer's `keys`, without the folders that `output` is in as well. They are text,
 * unless `is_typed` and the manifest of one of our own datasets says otherwise. */
sm_status sm_keys_read(sm_job *job, const char *path, const char *output, bool is_typed, sm_schema *keys,
                       sm_error *error);

#endif
