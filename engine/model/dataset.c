#include "model/dataset.h"

static sm_status report_unpacking(void *job, double fraction, sm_error *error)
{
    return sm_job_progress(job, "unpacking", 0, fraction, error);
}

sm_workspace sm_job_workspace(sm_job *job)
{
    return (sm_workspace){
        .budget = &job->budget, .temp_dir = job->temp_dir, .progress = report_unpacking, .context = job
    };
}

sm_status sm_dataset_open_file(const sm_dataset *dataset, sm_job *job, sm_file *file, sm_error *error)
{
    return sm_container_open_file(dataset->container, dataset->member, sm_job_workspace(job), file, error);
}
