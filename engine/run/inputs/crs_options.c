#include "run/inputs/crs_options.h"

static sm_status keep_path(sm_budget *budget, const char *path, char **copy, sm_error *error)
{
    if (!*copy && !(*copy = sm_copy_text(budget, sm_span_of(path))))
        return sm_fail_memory(error);
    return SM_OK;
}

static sm_status refuse_two_crss(const sm_options *options, const sm_crs_survey *survey, const sm_crs *crs,
                                 const char *path, sm_error *error)
{
    const char *remedy = options->crs ? "--crs would call both the same; to bring them into one, use --to-crs"
                                      : "one --bbox cannot be in both; name the box's CRS with --bbox-crs";
    return sm_fail(error, SM_ERROR_DATA, path, "it is in %s and %s is in %s, and %s", sm_crs_name(crs),
                   survey->path_with_crs, sm_crs_name(&survey->crs), remedy);
}

static sm_status add_to_survey(sm_crs_survey *survey, const sm_reader *reader, const sm_crs *given,
                               sm_error *error)
{
    sm_job *job = reader->job;
    sm_budget *budget = survey->budget;
    bool takes_default = given->projjson && !job->options.crs;
    const sm_crs *crs = takes_default ? given : &reader->schema.crs;
    const char *path = sm_input_label(reader->path);
    if (!crs->projjson) {
        SM_TRY(keep_path(budget, path, &survey->path_without, error));
    } else if (!survey->path_with_crs) {
        SM_TRY(keep_path(budget, path, &survey->path_with_crs, error));
        SM_TRY(sm_crs_copy(budget, crs, &survey->crs, error));
        survey->is_relabelled = job->options.crs && !sm_crs_equal_in_plane(crs, given);
    } else if (!sm_crs_equal_in_plane(crs, &survey->crs)) {
        survey->has_refused = true;
        return refuse_two_crss(&job->options, survey, crs, path, error);
    }
    if (!survey->is_relabelled || !survey->path_without)
        return SM_OK;
    survey->has_refused = true;
    return sm_fail(error, SM_ERROR_DATA, survey->path_with_crs,
                   "it is in %s, but --crs would call it %s along with %s, which has no CRS; to name the CRS "
                   "only of inputs that have none, use --default-crs",
                   sm_crs_name(&survey->crs), sm_crs_name(given), survey->path_without);
}

static sm_status apply(sm_reader *reader, sm_crs_survey *survey, sm_crs *given, sm_error *error)
{
    sm_job *job = reader->job;
    sm_crs *own = &reader->schema.crs;
    SM_TRY(sm_reader_given_crs(reader, given, error));
    if (survey && reader->schema.has_geometry && sm_needs_crs_survey(&job->options))
        SM_TRY(add_to_survey(survey, reader, given, error));
    if (!given->projjson)
        return SM_OK;
    if (own->projjson && !reader->is_crs_implied && !sm_crs_equal_in_plane(own, given))
        sm_job_warn(job,
                    "%s says that it is in %s, but --crs calls it %s and changes no coordinate; to "
                    "reproject, use --to-crs",
                    sm_input_label(reader->path), sm_crs_name(own), sm_crs_name(given));
    sm_crs_free(&job->budget, own);
    return sm_crs_copy(&job->budget, given, own, error);
}

sm_status sm_apply_crs_options(sm_reader *reader, sm_crs_survey *survey, sm_error *error)
{
    sm_crs given = { 0 };
    sm_status status = apply(reader, survey, &given, error);
    sm_crs_free(&reader->job->budget, &given);
    return status;
}

void sm_crs_survey_free(sm_crs_survey *survey)
{
    sm_budget *budget = survey->budget;
    sm_crs_free(budget, &survey->crs);
    sm_free(budget, survey->path_with_crs);
    sm_free(budget, survey->path_without);
}
