/* What a member of a container is: first by its name, and then by what its format says of it. */
#ifndef SM_RUN_INPUTS_CANDIDATE_H
#define SM_RUN_INPUTS_CANDIDATE_H

#include "model/format.h"

typedef struct {
    const sm_format *format; /* NULL for an archive. */
    size_t stem_size;        /* Of the name, without its extension. */
    sm_identity identity;
} sm_candidate;

/* False if the name is neither that of an archive, nor of a file in `from` or, if that is NULL, any format.
 */
bool sm_candidate_by_name(const char *name, const sm_format *from, sm_candidate *candidate);

/* Lets the format look at the member, and at those beside it. */
sm_status sm_candidate_identify(sm_candidate *candidate, sm_job *job, const sm_container *container,
                                const char *name, sm_error *error);

#endif
