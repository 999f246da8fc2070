#include "model/reader.h"

bool sm_request_names(const sm_read_request *request, const char *name)
{
    for (size_t i = 0; i < request->name_count; i++)
        if (sm_span_is(sm_span_trim(request->names[i]), name))
            return true;
    return false;
}

sm_status sm_check_geometry_options(const sm_options *options, sm_error *error)
{
    if (!options->x_column != !options->y_column || (options->x_column && options->geometry_column))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "give either --geometry-column, or both --x-column and --y-column");
    return SM_OK;
}

sm_status sm_reader_given_crs(const sm_reader *reader, sm_crs *crs, sm_error *error)
{
    sm_job *job = reader->job;
    if (job->options.crs)
        return sm_crs_from_option(job, "--crs", job->options.crs, crs, error);
    if (job->options.default_crs && !sm_crs_is_declared(&reader->schema.crs))
        return sm_crs_from_option(job, "--default-crs", job->options.default_crs, crs, error);
    return SM_OK;
}

void sm_piece_free(sm_reader *reader, sm_piece *piece)
{
    if (!piece)
        return;
    if (reader->ops->free_piece)
        reader->ops->free_piece(reader, piece);
    sm_free(&reader->job->budget, piece);
}

void sm_reader_warn_of_no_crs(const sm_reader *reader)
{
    sm_job *job = reader->job;
    const char *option = sm_crs_option_to_advise(job);
    if (!job->options.crs && !job->options.default_crs && !sm_job_has(job, SM_NO_GEOMETRY))
        sm_job_warn(job, "%s: the CRS is unknown; give it with %s, such as %s EPSG:4326",
                    sm_input_label(reader->path), option, option);
}

sm_status sm_reader_load_crs(sm_reader *reader, sm_status (*load)(void *context, sm_error *error),
                             void *context, sm_error *error)
{
    sm_job *job = reader->job;
    if (!job->options.crs)
        return load(context, error);
    bool was_quiet = job->is_quiet;
    job->is_quiet = true;
    sm_status status = load(context, error);
    job->is_quiet = was_quiet;
    if (status != SM_ERROR_DATA && status != SM_ERROR_UNSUPPORTED)
        return status;
    sm_crs_free(&job->budget, &reader->schema.crs);
    reader->schema.crs = (sm_crs){ 0 };
    return SM_OK;
}
