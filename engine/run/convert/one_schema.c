/* --one-schema: the columns of all the inputs, found before any output is made. */
#include "run/convert/conversion.h"
#include "run/source/source.h"

sm_status sm_conversion_unite_columns(const sm_conversion *run, sm_job *parent, sm_schema *model,
                                      sm_error *error)
{
    /* Each input's own conversion gives its warnings and meets its bad rows. */
    sm_options options = run->options;
    options.flags |= SM_SKIP_BAD_ROWS;
    options.on_warning = NULL;
    options.rejects = NULL;
    options.limit = options.shard_index = options.shard_count = 0;
    sm_job job;
    sm_widenings widenings = { .fields.budget = &job.budget };
    sm_source_request reading = run->reading;
    reading.widenings = &widenings;
    reading.wants_only_columns = true;
    sm_source *source = NULL;
    sm_status status = sm_job_begin_child(&job, parent, &options, parent->file, parent->heavy, error);
    if (status == SM_OK)
        status = sm_source_open(&job, &reading, &source, error);
    if (status == SM_OK)
        status = sm_source_settle_types(&source, &reading, &widenings, error);
    for (size_t i = 0; status == SM_OK && i < sm_source_inputs(source)->merge.schema.count; i++)
        status = sm_schema_append(model, &sm_source_inputs(source)->merge.schema.fields[i], error);
    sm_source_close(source);
    sm_schema_free(&widenings.fields);
    return sm_job_end(&job, status, error);
}
