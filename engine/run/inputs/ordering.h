/* The sorter, at its smallest, for putting names in order. */
#ifndef SM_RUN_INPUTS_ORDERING_H
#define SM_RUN_INPUTS_ORDERING_H

#include "io/sorter.h"
#include "model/job.h"

#define SM_ORDERING_MEMORY (512 * SM_KIB)

static inline sm_status sm_ordering_open(sm_job *job, sm_sorter **sorter, sm_error *error)
{
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = SM_ORDERING_MEMORY,
                                  .folder = job->temp_dir };
    return sm_sorter_open(&request, sorter, error);
}

#endif
