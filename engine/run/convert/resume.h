/* The first entry of a journal, which says whose it is, and what the job had learned of its types. */
#ifndef SM_RUN_CONVERT_RESUME_H
#define SM_RUN_CONVERT_RESUME_H

#include "io/journal.h"
#include "model/batch.h"

typedef struct {
    bool found;
    const char
        *objection; /* Why this job cannot continue it; NULL if only `fingerprint` is left to compare. */
    uint64_t fingerprint;
} sm_earlier_run;

/* Fills `widenings`, which must be empty, if there is no objection. */
sm_status sm_resume_load(sm_job *job, sm_journal *journal, sm_earlier_run *earlier, sm_widenings *widenings,
                         sm_error *error);

/* Empties the journal and makes it this job's. */
sm_status sm_resume_begin(sm_job *job, sm_journal *journal, uint64_t fingerprint,
                          const sm_widenings *widenings, sm_error *error);

#endif
