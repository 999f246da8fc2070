#include "run/look/inquiry.h"

#include "run/source/source.h"

static bool declares_all(const sm_reader *reader)
{
    return reader->declares_rows && !reader->is_geometry_replaced &&
           (!reader->schema.has_geometry || !reader->declared_rows ||
            (reader->declares_extent && reader->declared_extent.types));
}

static sm_status scan(sm_inquiry *ask, sm_source *source, sm_error *error)
{
    sm_iterator *iterator = sm_source_iterator(source);
    ask->file_extent = SM_EMPTY_EXTENT;
    ask->info.is_scanned = true;
    for (;;) {
        const sm_batch *batch;
        sm_status status = iterator->next(iterator, &batch, error);
        if (status == SM_REDO)
            SM_TRY(sm_source_scan(source, &ask->widenings, error));
        ask->file_rows = iterator->counts.rows_out + iterator->counts.rows_skipped;
        if (status != SM_OK || !batch)
            return status;
        sm_batch_extend(batch, 0, batch->rows, &ask->file_extent);
        if (ask->picture)
            SM_TRY(sm_picture_add_rows(ask->picture, batch, error));
        SM_TRY(sm_job_progress(ask->info.job, "scanning", ask->file_rows, iterator->fraction, error));
    }
}

static sm_source_request request_for(const sm_inquiry *ask, bool is_geometry_only)
{
    const sm_description *info = &ask->info;
    return (sm_source_request){ .input = info->input,
                                .widenings = &ask->widenings,
                                .is_geometry_only = is_geometry_only,
                                .takes_any_vertex = true };
}

static sm_status open_source(sm_inquiry *ask, bool is_geometry_only, sm_source **source, sm_error *error)
{
    sm_source_request request = request_for(ask, is_geometry_only);
    return sm_source_open(ask->info.job, &request, source, error);
}

static sm_status take_row_group(void *context, const sm_row_group *group, sm_error *error)
{
    sm_inquiry *ask = context;
    sm_advice_add_group(&ask->advice, group);
    return ask->picture ? sm_picture_add_group(ask->picture, group, error) : SM_OK;
}

static sm_status take_declarations(sm_inquiry *ask, sm_source *source, sm_error *error)
{
    sm_description *info = &ask->info;
    sm_reader *reader = sm_source_reader(source);
    const sm_schema *schema = sm_source_iterator(source)->schema;
    info->format = info->input.format;
    ask->file_rows = reader->declared_rows;
    ask->file_extent = reader->declares_extent ? reader->declared_extent : SM_EMPTY_EXTENT;
    info->own_facts.size = 0;
    /* Types that a sample showed may well differ. */
    bool must_agree = reader->typing == SM_TYPES_STORED || !sm_crs_equal(&info->schema.crs, &schema->crs);
    if (info->files > 1 && must_agree && !ask->advice.do_files_differ &&
        !sm_schema_agrees(&info->schema, schema, ask->difference, sizeof ask->difference))
        ask->advice.do_files_differ = true;
    sm_schema_free(&info->schema);
    SM_TRY(sm_schema_copy(schema, schema->count, &info->schema, error));
    if (reader->recorded && !info->recorded &&
        !(info->recorded = sm_copy_text(&info->job->budget, sm_span_of(reader->recorded))))
        return sm_fail_memory(error);
    sm_advice_begin_file(&ask->advice, reader, schema);
    if (ask->picture)
        SM_TRY(sm_picture_begin_file(ask->picture, info, ask->file_rows, error));
    if (reader->ops->list_row_groups)
        SM_TRY(reader->ops->list_row_groups(reader, take_row_group, ask, error));
    if (info->files || info->is_one_of_many || !reader->ops->describe)
        return SM_OK;
    return reader->ops->describe(reader, info->as_json, &info->own_facts, error);
}

static sm_status gather(sm_inquiry *ask, sm_error *error)
{
    sm_source *source;
    SM_TRY(open_source(ask, false, &source, error));
    const sm_reader *reader = sm_source_reader(source);
    bool needs_scan = ask->picture || !declares_all(reader);
    sm_status status = take_declarations(ask, source, error);
    if (status == SM_OK && needs_scan && reader->typing == SM_TYPES_STORED && !reader->is_stream &&
        ask->info.schema.has_geometry) {
        sm_source_close(source); /* The types are certain, so the geometry alone will do. */
        status = open_source(ask, true, &source, error);
    }
    if (status == SM_OK && needs_scan)
        status = scan(ask, source, error);
    sm_source_close(source);
    return status;
}

sm_status sm_inquiry_add_input(sm_inquiry *ask, sm_error *error)
{
    sm_description *info = &ask->info;
    sm_status status;
    do
        status = gather(ask, error);
    while (status == SM_REDO);
    SM_TRY(status);
    sm_source_request geometry = request_for(ask, true);
    SM_TRY(sm_advice_end_file(&ask->advice, info, &geometry, &ask->file_extent.box, error));
    if (ask->picture && info->files)
        SM_TRY(sm_picture_add_file(ask->picture, info->input.bytes, &ask->file_extent.box, error));
    info->rows += ask->file_rows;
    info->extent.types |= ask->file_extent.types;
    sm_box_extend(&info->extent.box, &ask->file_extent.box);
    return sm_job_progress(info->job, "scanning", info->rows, -1, error);
}

void sm_inquiry_begin(sm_inquiry *ask, sm_job *job, const char *path, bool as_json)
{
    *ask = (sm_inquiry){ .info = { .job = job,
                                   .path = path,
                                   .as_json = as_json,
                                   .extent = SM_EMPTY_EXTENT,
                                   .own_facts = sm_buffer_on(&job->budget) },
                         .picture = job->options.picture ? &ask->own_picture : NULL,
                         .own_picture = sm_picture_on(&job->budget),
                         .widenings.fields.budget = &job->budget };
}

void sm_inquiry_free(sm_inquiry *ask)
{
    sm_picture_free(&ask->own_picture);
    sm_buffer_free(&ask->info.own_facts);
    sm_free(&ask->info.job->budget, ask->info.recorded);
    sm_schema_free(&ask->info.schema);
    sm_schema_free(&ask->widenings.fields);
}
