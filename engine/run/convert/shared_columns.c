/* The names of the columns of all of a folder's outputs, for a format that has to shorten them. */
#include "run/convert/conversion.h"
#include "run/source/source.h"

static sm_status add_names(const sm_schema *written, sm_schema *names, sm_error *error)
{
    for (size_t i = 0; i < written->count && names->count < SM_MAX_FIELDS; i++) {
        sm_span name = sm_span_of(written->fields[i].name);
        if (!sm_schema_lookup(names, name))
            SM_TRY(sm_schema_add(names, name, SM_TYPE_UNKNOWN, error));
    }
    return SM_OK;
}

static sm_status survey_each(const sm_conversion *run, sm_job *job, sm_buffer *storage, sm_schema *names,
                             sm_error *error)
{
    const sm_input_list *list = run->reading.list;
    sm_source_request reading = run->reading;
    reading.list = NULL;
    reading.is_one_of_many = reading.wants_only_columns = true;
    for (size_t i = 0; i < list->count; i++) {
        sm_source *source;
        SM_TRY(sm_job_progress(job, "reading columns", 0, (double)i / (double)list->count, error));
        SM_TRY(sm_input_list_get(list, i, storage, &reading.input, error));
        sm_status opened = sm_source_open(job, &reading, &source, error);
        if (opened == SM_CANCELLED)
            return opened;
        if (opened != SM_OK) /* The input's own conversion will say why. */
            continue;
        sm_status status = add_names(sm_source_iterator(source)->schema, names, error);
        sm_source_close(source);
        SM_TRY(status);
    }
    return SM_OK;
}

sm_status sm_conversion_list_columns(const sm_conversion *run, sm_job *parent, sm_schema *names,
                                     sm_error *error)
{
    sm_options options = run->options;
    options.on_warning = NULL;
    options.rejects = NULL;
    sm_job job;
    sm_buffer storage = sm_buffer_on(&parent->budget);
    sm_status status = sm_job_begin_child(&job, parent, &options, parent->file, parent->heavy, error);
    if (status == SM_OK)
        status = survey_each(run, &job, &storage, names, error);
    sm_buffer_free(&storage);
    return sm_job_end(&job, status, error);
}
