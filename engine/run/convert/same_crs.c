/* Where each input gets an output of its own, --crs and --bbox are still meant for all of them. */
#include "run/convert/conversion.h"
#include "run/source/source.h"

static sm_status survey_inputs(const sm_conversion *run, sm_job *job, sm_crs_survey *survey,
                               sm_buffer *storage, sm_error *error)
{
    const sm_input_list *list = run->reading.list;
    for (size_t i = 0; i < list->count; i++) {
        sm_source_request request = { .crs_survey = survey,
                                      .is_geometry_only = true,
                                      .is_one_of_many = true };
        SM_TRY(sm_job_progress(job, "reading columns", 0, (double)i / (double)list->count, error));
        SM_TRY(sm_input_list_get(list, i, storage, &request.input, error));
        sm_source *source;
        sm_error fault;
        sm_status status = sm_source_open(job, &request, &source, &fault);
        sm_source_close(source);
        /* Any other fault is met again by that input's own conversion, and stops no other. */
        if (survey->has_refused || status == SM_CANCELLED || status == SM_ERROR_MEMORY) {
            *error = fault;
            return status;
        }
    }
    return SM_OK;
}

sm_status sm_conversion_compare_crss(const sm_conversion *run, sm_job *parent, sm_error *error)
{
    if (run->reading.list->count < 2 || run->reading.list->has_pipe || !sm_needs_crs_survey(&run->options))
        return SM_OK;
    sm_options options = run->options;
    options.on_warning = NULL;
    options.to_crs = NULL;
    options.shard_index = options.shard_count = 0;
    sm_job job;
    sm_crs_survey survey = { .budget = &job.budget };
    sm_buffer storage = sm_buffer_on(&job.budget);
    sm_status status = sm_job_begin_child(&job, parent, &options, parent->file, parent->heavy, error);
    if (status == SM_OK)
        status = survey_inputs(run, &job, &survey, &storage, error);
    sm_buffer_free(&storage);
    sm_crs_survey_free(&survey);
    return sm_job_end(&job, status, error);
}
