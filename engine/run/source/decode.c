#include "run/source/decode.h"

#include "io/window.h"
#include "model/batch_split.h"
#include "run/limit.h"

/* Ids that count rows, and not lines, are only known once every earlier batch is decoded. */
static bool numbers_rows_late(const sm_source *source)
{
    return source->row_id != SM_NO_COLUMN && source->inputs.reader->records_are_lines;
}

/* These two say which of a batch's steps must wait for the batches before it. */
static bool runs_stages_late(const sm_source *source)
{
    return source->tests_row_id && numbers_rows_late(source);
}

static bool settles_late(const sm_source *source)
{
    return source->job->options.limit || numbers_rows_late(source);
}

static uint32_t geometry_types_of(const sm_batch *batch)
{
    const sm_column *geometry = &batch->geometry;
    uint32_t types = 0, last_code = 0;
    for (size_t row = 0; batch->schema->has_geometry && row < batch->rows; row++) {
        uint32_t code =
            geometry->valid[row] ? sm_load_u32(geometry->bytes.data + geometry->offsets[row] + 1) : last_code;
        if (code != last_code)
            types |= sm_wkb_type_bit(last_code = code);
    }
    return types;
}

sm_status sm_source_finish_batch(const sm_source *source, sm_batch *batch, sm_buffer *scratch,
                                 sm_error *error)
{
    if (sm_job_has(source->job, SM_NO_GEOMETRY)) /* The boxes stay, for a sort. */
        batch->schema = &source->plain;
    scratch->size = 0;
    if (!source->prepare || batch->misfit.status != SM_OK)
        return SM_OK;
    return source->prepare(source->context, batch, scratch, error);
}

/* Leaves only the rows that are to be written. */
static sm_status settle(sm_source_slot *slot, sm_error *error)
{
    const sm_source *source = slot->source;
    sm_batch *batch = &slot->batch;
    sm_batch_compact(batch);
    /* The types that a reader left unread are those that it declares, from before the stages. */
    slot->geometry_types = batch->widenings.geometry_types ? source->inputs.geometry.geometry_types : 0;
    if (sm_job_has(source->job, SM_EXPLODE))
        batch->counts.rows_added = sm_count_added_rows(batch, &slot->geometry_types);
    else
        slot->geometry_types |= geometry_types_of(batch);
    batch->counts.rows_out = batch->rows + batch->counts.rows_added;
    if (batch->counts.rows_added)
        return SM_OK;
    if (slot->skip_rows) {
        memset(batch->fates, SM_ROW_PASSED, (size_t)SM_MIN(slot->skip_rows, batch->rows));
        sm_counts counts = batch->counts;
        sm_batch_compact(batch);
        batch->counts = counts;
    }
    return sm_source_finish_batch(source, batch, &slot->scratch, error);
}

static sm_status take_rest(sm_source_slot *slot, sm_error *error)
{
    sm_status status = sm_batch_split(&slot->rest, 0, &slot->batch, error);
    slot->rest.rows = 0;
    return status;
}

static sm_status stage(sm_source_slot *slot, sm_error *error)
{
    slot->decoded_rows = slot->batch.rows;
    slot->batch.rest = &slot->rest;
    if (!runs_stages_late(slot->source))
        SM_TRY(sm_stages_apply(slot->source->inputs.stages, slot->thread, &slot->batch, error));
    return settles_late(slot->source) ? SM_OK : settle(slot, error);
}

sm_status sm_source_stage_rest(sm_source_slot *slot, sm_error *error)
{
    slot->thread = 0;
    slot->skip_rows = 0;
    SM_TRY(take_rest(slot, error));
    return stage(slot, error);
}

static sm_status decode(void *context, sm_error *error)
{
    sm_source_slot *slot = context;
    const sm_inputs *inputs = &slot->source->inputs;
    const sm_reader *reader = inputs->reader;
    sm_batch *batch = &slot->batch;
    if (batch->schema == &slot->source->plain)
        batch->schema = &inputs->selection.working;
    SM_TRY(sm_binding_begin_batch(&inputs->binding, reader->job, batch, error));
    batch->records_are_lines = reader->records_are_lines;
    SM_TRY(reader->ops->decode(reader, slot->piece, batch, error));
    assert(sm_batch_is_sound(batch));
    SM_TRY(sm_binding_apply(&inputs->binding, batch, error));
    assert(sm_batch_is_sound(batch));
    slot->beyond_degrees = sm_find_row_beyond_degrees(reader, batch);
    if (slot->first_row && slot->first_row < batch->rows) { /* An earlier run has done the rows before. */
        SM_TRY(sm_batch_split(batch, slot->first_row, &slot->rest, error));
        SM_TRY(take_rest(slot, error));
    }
    return stage(slot, error);
}

sm_status sm_source_settle_in_order(sm_source *source, sm_source_slot *slot, sm_error *error)
{
    sm_batch *batch = &slot->batch;
    uint64_t limit = source->job->options.limit;
    if (!settles_late(source))
        return SM_OK;
    if (numbers_rows_late(source)) {
        uint8_t *ids = batch->columns[source->row_id].values;
        for (size_t row = 0; row < batch->rows; row++)
            sm_store_u64(ids + 8 * row, row + source->next_checkpoint.records);
    }
    if (runs_stages_late(source))
        SM_TRY(sm_stages_apply(source->inputs.stages, 0, batch, error));
    if (limit)
        SM_TRY(sm_limit_rows(batch, limit - sm_source_rows_selected(source), source->inputs.stages, error));
    return settle(slot, error);
}

void sm_source_decode(sm_task *task, size_t thread)
{
    sm_source_slot *self = (sm_source_slot *)task;
    self->thread = thread;
    self->status = sm_window_guard(decode, self, &self->error);
}
