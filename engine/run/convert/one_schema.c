/* --one-schema: the columns of all the inputs, found before any output is made. */
#include "run/convert/conversion.h"
#include "run/source/source.h"

static sm_status copy_fields(const sm_merge *merge, sm_schema *model, sm_error *error)
{
    for (size_t i = 0; i < merge->schema.count; i++) {
        SM_TRY(sm_schema_append(model, &merge->schema.fields[i], error));
        sm_field *field = sm_schema_last(model);
        /* A key would be null in the output of an input that lacks it, so it becomes an ordinary column. */
        bool some_lack_it = sm_merge_facts(merge, i)->holders < merge->offers;
        if (field->role == SM_ROLE_PRIMARY_KEY && !field->is_peeked && some_lack_it)
            field->role = SM_ROLE_PLAIN;
    }
    return SM_OK;
}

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
    if (status == SM_OK)
        status = copy_fields(&sm_source_inputs(source)->merge, model, error);
    sm_source_close(source);
    sm_schema_free(&widenings.fields);
    return sm_job_end(&job, status, error);
}
