#include "run/inputs/admission.h"

#include "io/remote/remote.h"
#include "model/format.h"

#define MEMORY_SHARE 16 /* Fetched bytes get from 512 KiB to 2 MiB. */

static sm_status report_download(void *job, double fraction, sm_error *error)
{
    return sm_job_progress(job, "downloading", 0, fraction, error);
}

static sm_status open_remote(sm_job *job, sm_container **remote, sm_error *error)
{
    job = sm_job_outermost(job);
    sm_workspace space = sm_job_workspace(job);
    space.progress = report_download;
    if (!job->remote)
        SM_TRY(sm_remote_open(space, job->plan.layout_memory / MEMORY_SHARE, &job->traffic, &job->remote,
                              error));
    *remote = job->remote;
    return SM_OK;
}

static bool needs_admission(const char *path, const char *from)
{
    return sm_has_scheme(path) || (path && from && strcmp(path, "-") == 0);
}

sm_status sm_admit_path(sm_job *job, const char **path, const char *from, sm_error *error)
{
    const char *given = *path;
    const sm_format *format;
    sm_container *remote;
    if (!needs_admission(given, from))
        return SM_OK;
    if (sm_has_scheme(given)) {
        *path = "a URL"; /* Its secrets stay hidden even if this fails. */
        if (!sm_is_url(given))
            return sm_refuse_url(given, "only http, https and s3 URLs are read; download this one first",
                                 error);
        SM_TRY(open_remote(job, &remote, error));
        return sm_remote_admit_url(remote, given, path, error);
    }
    SM_TRY(sm_format_for_input(NULL, from, &format, error));
    SM_TRY(open_remote(job, &remote, error));
    return sm_remote_admit_standard_input(remote, !format->reads_pipes, path, error);
}

sm_status sm_admit_paths(sm_job *job, const char *const **paths, size_t count, const char *from,
                         sm_error *error)
{
    const char *const *given = *paths;
    sm_container *remote;
    size_t first = 0;
    while (first < count && !needs_admission(given[first], from))
        first++;
    if (first == count)
        return SM_OK;
    SM_TRY(open_remote(job, &remote, error));
    const char **names = (const char **)sm_remote_alloc(remote, count * sizeof *names);
    if (!names)
        return sm_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        names[i] = given[i];
        SM_TRY(sm_admit_path(job, &names[i], from, error));
    }
    *paths = names;
    return SM_OK;
}

bool sm_is_folder(const char *path)
{
    if (sm_is_url(path))
        return sm_is_s3_prefix(path);
    return strcmp(path, "-") != 0 && sm_path_inspect(path, NULL) == SM_PATH_FOLDER;
}

void sm_report_traffic(sm_job *job, sm_report *report)
{
    const sm_traffic *traffic = &sm_job_outermost(job)->traffic;
    report->bytes_fetched = traffic->bytes;
    report->requests = traffic->requests;
}
