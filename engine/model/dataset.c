#include "model/dataset.h"

#include "io/remote/url.h"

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

const sm_container *sm_job_root_of(sm_job *job, const char *path)
{
    const sm_container *remote = sm_job_outermost(job)->remote;
    bool is_remote =
        remote && (sm_is_url(path) || strcmp(path, "-") == 0 || strcmp(path, SM_SPOOLED_INPUT) == 0);
    return is_remote ? remote : &sm_file_system;
}

sm_status sm_dataset_open_file(const sm_dataset *dataset, sm_job *job, sm_file *file, sm_error *error)
{
    return sm_container_open_file(dataset->container, dataset->member, sm_job_workspace(job), file, error);
}
