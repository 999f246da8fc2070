#include "model/reader.h"

static bool is_spelled(sm_span name, sm_span typed)
{
    /* A zip from Windows has names in a code page, which can only be typed as messages show them. */
    char shown[400];
    return sm_span_equal_any_case(name, typed) ||
           sm_span_equal(sm_span_of(sm_printable(name, shown, sizeof shown)), typed);
}

sm_span sm_name_last_part(sm_span name)
{
    size_t start = name.size;
    while (start && name.data[start - 1] != '/' && name.data[start - 1] != '\\')
        start--;
    return (sm_span){ name.data + start, name.size - start };
}

bool sm_name_is_mac_litter(sm_span name)
{
    sm_span last = sm_name_last_part(name);
    return (last.size >= 2 && !memcmp(last.data, "._", 2)) || sm_memmem(name.data, name.size, "__MACOSX", 8);
}

bool sm_layer_is_called(sm_span layer, sm_span typed)
{
    sm_span last = sm_name_last_part(layer),
            stem = { typed.data, typed.size - sm_name_ends_in(typed, ".shp,.dbf") };
    return is_spelled(layer, typed) || is_spelled(last, typed) || is_spelled(layer, stem) ||
           is_spelled(last, stem);
}

size_t sm_name_ends_in(sm_span name, const char *extensions)
{
    for (sm_span extension; sm_list_next(&extensions, &extension);)
        if (name.size >= extension.size &&
            sm_span_equal_any_case((sm_span){ name.data + name.size - extension.size, extension.size },
                                   extension))
            return extension.size;
    return 0;
}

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

void sm_reader_warn_of_no_crs(const sm_reader *reader)
{
    sm_job *job = reader->job;
    const char *option = sm_crs_option_to_advise(job);
    if (!job->options.crs && !job->options.default_crs)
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
