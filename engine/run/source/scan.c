/* Reading the inputs for their types alone, so that the next pass has a schema that fits. */
#include "run/source/state.h"

static bool is_wider(const sm_widenings *now, const sm_widenings *before)
{
    bool differs = now->measures != before->measures || now->fields.count != before->fields.count;
    for (size_t i = 0; !differs && i < now->fields.count; i++) {
        const sm_field *field = &now->fields.fields[i], *was = &before->fields.fields[i];
        differs = field->type != was->type || field->shown != was->shown;
    }
    return differs;
}

sm_status sm_source_scan(sm_source *source, sm_widenings *widenings, sm_error *error)
{
    sm_job *job = source->job;
    if (source->inputs.reader->is_stream)
        return SM_ERROR_DATA;
    bool had_measures = widenings->measures, had_misfit = false;
    const sm_source_slot *stopped_at = source->head_is_given ? sm_source_slot_at(source, 0) : NULL;
    const sm_batch *batch = stopped_at ? &stopped_at->batch : NULL;
    sm_error misfit = { .status = SM_OK };
    /* If it is a writer that stopped, the batch has been counted. */
    if (stopped_at && stopped_at->status == SM_REDO) {
        misfit = *error;
        sm_source_count_batch(source, sm_source_slot_at(source, 0));
    }
    source->scanning = true;
    do {
        /* Every shard must come to the same schema without seeing the others' rows. */
        bool is_misfit = batch && batch->widenings.fields.count && batch->misfit.status != SM_OK;
        if (is_misfit && job->options.shard_count) {
            *error = batch->misfit;
            sm_error_locate(error, source->inputs.reader->path, 0);
            return SM_ERROR_DATA;
        }
        had_misfit |= is_misfit;
        if (batch)
            SM_TRY(sm_widenings_merge(widenings, &batch->widenings, error));
        SM_TRY(sm_job_progress(job, "scanning types", source->iterator.counts.rows_out,
                               source->iterator.fraction, error));
        SM_TRY(source->iterator.next(&source->iterator, &batch, error));
    } while (batch);
    /* Another pass would stop at the same value, and so on for ever. */
    if (misfit.status != SM_OK && !is_wider(widenings, &source->inputs.widenings)) {
        *error = misfit;
        return SM_ERROR_DATA;
    }
    /* A value that did not fit was read as a null, so a condition may keep other rows next time. */
    bool saw_all = widenings->measures == had_measures && !(job->options.where && had_misfit);
    widenings->geometry_types = saw_all ? (uint32_t)source->next_checkpoint.geometry_types : 0;
    return SM_OK;
}

bool sm_source_lacks_geometry_types(const sm_source *source)
{
    const sm_format *target = source->inputs.request.target;
    const sm_schema *schema = source->iterator.schema;
    return target && target->needs_geometry_types && schema->has_geometry && !schema->geometry_types;
}

sm_status sm_source_settle_types(sm_source **source, const sm_source_request *request,
                                 sm_widenings *widenings, sm_error *error)
{
    sm_job *job = (*source)->job;
    if ((*source)->inputs.reader->is_stream ||
        !((*source)->inputs.may_widen || sm_source_lacks_geometry_types(*source)))
        return SM_OK;
    for (size_t settled = 0;;) {
        SM_TRY(sm_source_scan(*source, widenings, error));
        sm_source_close(*source);
        SM_TRY(sm_source_open(job, request, source, error));
        /* Integers that were fine may not fit the doubles that their column has just become. */
        size_t doubles = 0;
        for (size_t i = 0; i < widenings->fields.count; i++)
            doubles += widenings->fields.fields[i].type == SM_TYPE_DOUBLE;
        if (!doubles || doubles == settled)
            return SM_OK;
        settled = doubles;
    }
}
