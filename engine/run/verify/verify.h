/* Verification, for a conversion that finds its output already there. */
#ifndef SM_RUN_VERIFY_VERIFY_H
#define SM_RUN_VERIFY_VERIFY_H

#include "run/inputs/inputs.h"

typedef struct {
    sm_counts counts; /* The source's, if there is one. */
    uint64_t files, bytes;
} sm_verified;

/* With `has_tables`, each input of the source's list is compared with the table of its name. */
sm_status sm_verify_against(sm_job *job, const sm_options *options, const char *path,
                            const sm_source_request *source, bool has_tables, sm_verified *verified,
                            sm_error *error);

#endif
