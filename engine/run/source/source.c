/* Opens the source, keeps the queue of pieces full, and gives out their batches in order. */
#include "run/source/source.h"

#include "io/path.h"
#include "io/window.h"
#include "run/source/decode.h"

static void empty_slot(sm_source *source, sm_source_slot *slot)
{
    sm_piece_free(source->inputs.reader, slot->piece);
    slot->piece = NULL;
    sm_batch_free(&slot->batch);
    sm_batch_free(&slot->rest);
    sm_buffer_free(&slot->scratch);
}

static void empty_idle_slots(sm_source *source)
{
    for (size_t i = source->queue.count; i < source->queue.capacity; i++)
        empty_slot(source, sm_source_slot_at(source, i));
}

static void give_notice(sm_source *source, const sm_batch *batch)
{
    if (batch->notice.status == SM_OK || source->has_given_notice || source->scanning)
        return;
    source->has_given_notice = true;
    sm_job_warn(source->job, "%s: %s", sm_input_label(source->inputs.reader->path), batch->notice.cause);
}

static sm_status claim(void *context, sm_error *error)
{
    sm_source_slot *slot = context;
    sm_reader *reader = slot->source->inputs.reader;
    if (!slot->piece && !(slot->piece = sm_alloc(&reader->job->budget, reader->ops->piece_size)))
        return sm_fail_memory(error);
    /* Which rows are kept, and so which can widen a type, may depend on any value. */
    bool selects_rows =
        sm_options_have_effect(&reader->job->options, SM_SELECTS_ROWS) || reader->is_geometry_replaced;
    const sm_schema *staged = &slot->source->inputs.geometry;
    bool needs_values = selects_rows || (staged->has_geometry && !staged->geometry_types);
    *slot->piece = (sm_piece){ .types_only = slot->source->scanning && !needs_values, .fraction = -1 };
    return reader->ops->claim(reader, slot->piece, error);
}

/* A failure waits in its slot, so that the first fault in the input is the one reported. */
static void claim_next(sm_source *source)
{
    sm_task_queue *queue = &source->queue;
    sm_source_slot *slot = sm_source_slot_at(source, queue->count);
    slot->skip_rows = queue->count ? 0 : source->next_checkpoint.row;
    slot->first_row = queue->count ? 0 : (size_t)source->next_checkpoint.first_row;
    slot->rest.rows = 0;
    slot->beyond_degrees.record = 0;
    slot->status = sm_window_guard(claim, slot, &slot->error);
    source->claims_are_over = slot->status != SM_OK || slot->piece->at_end;
    slot->is_huge = !source->claims_are_over && slot->piece->bytes > 2 * source->job->plan.piece_bytes;
    if (slot->status != SM_OK || !slot->piece->at_end)
        sm_task_queue_push(queue, !source->claims_are_over && !slot->is_huge);
}

static void claim_ahead(sm_source *source)
{
    const sm_task_queue *queue = &source->queue;
    while (!source->claims_are_over && !sm_task_queue_is_full(queue) &&
           !(queue->count && sm_source_slot_at(source, queue->count - 1)->is_huge))
        claim_next(source);
}

static bool is_at_limit(const sm_source *source)
{
    return source->job->options.limit && sm_source_rows_selected(source) >= source->job->options.limit;
}

/* It stays the head while it has rows left. */
static void release_head(sm_source *source)
{
    if (!source->head_is_given || (sm_source_slot_at(source, 0)->rest.rows && !is_at_limit(source)))
        return;
    if (sm_source_slot_at(source, 0)->is_huge)
        empty_slot(source, sm_source_slot_at(source, 0));
    sm_task_queue_pop(&source->queue);
    source->head_is_given = false;
}

static void begin_input(sm_source *source)
{
    const sm_inputs *inputs = &source->inputs;
    source->claims_are_over = inputs->first == inputs->end;
    if (!source->claims_are_over)
        sm_counts_add(&source->iterator.counts, &inputs->reader->counts);
    source->has_warned_of_degrees = false;
    source->has_given_notice = false;
    source->next_checkpoint.input = inputs->index;
    source->next_checkpoint.piece = source->next_checkpoint.records = 0;
}

/* Leaves a batch that is ready at the head, or nothing in the queue at the end of the last input. */
static sm_status await_head(sm_source *source, sm_error *error)
{
    sm_inputs *inputs = &source->inputs;
    if (is_at_limit(source)) {
        sm_task_queue_cancel(&source->queue);
        source->claims_are_over = true;
    }
    for (claim_ahead(source); !source->queue.count; claim_ahead(source)) {
        empty_idle_slots(source);
        SM_TRY(sm_inputs_finish(inputs, error));
        if (inputs->index + 1 >= inputs->end || is_at_limit(source)) {
            sm_inputs_rest(inputs);
            return source->scanning ? SM_OK : sm_condition_conclude(inputs->mentions.condition, error);
        }
        SM_TRY(sm_inputs_switch(inputs, inputs->index + 1, error));
        begin_input(source);
    }
    sm_source_slot *head = sm_task_queue_await(&source->queue);
    if (source->head_is_given) {
        head->status = sm_source_stage_rest(head, &head->error);
    } else if (head->is_huge) {
        sm_job_note_feature(source->job, head->piece->bytes, head->piece->record);
        empty_idle_slots(source);
        sm_source_decode(&head->task, 0);
    }
    source->head_is_given = true;
    if (head->beyond_degrees.record && !source->has_warned_of_degrees) {
        sm_warn_of_row_beyond_degrees(inputs->reader, &head->beyond_degrees);
        source->has_warned_of_degrees = true;
    }
    if (head->status == SM_OK)
        head->status = sm_source_settle_in_order(source, head, &head->error);
    if (head->status == SM_OK && head->batch.misfit.status != SM_OK && !source->scanning) {
        head->status = SM_REDO;
        head->error = head->batch.misfit;
    }
    if (head->status != SM_OK) {
        *error = head->error;
        sm_error_locate(error, sm_input_label(inputs->reader->path), 0);
    } else {
        give_notice(source, &head->batch);
    }
    return head->status;
}

void sm_source_count_batch(sm_source *source, sm_source_slot *slot)
{
    sm_batch *batch = &slot->batch;
    sm_checkpoint *next = &source->next_checkpoint;
    const sm_inputs *inputs = &source->inputs;
    batch->checkpoint = *next;
    batch->checkpoint.before = source->iterator.counts;
    batch->checkpoint.rejects_size = source->rejects.size;
    batch->checkpoint.piece_record = slot->piece->record;
    batch->checkpoint.piece_bytes = slot->piece->bytes;
    batch->widenings.input = inputs->reader->path;
    uint64_t rows_done = slot->decoded_rows - slot->rest.rows;
    next->piece += !slot->rest.rows;
    next->first_row = slot->rest.rows ? next->first_row + rows_done : 0;
    next->row = 0;
    next->records += rows_done;
    next->geometry_types |= slot->geometry_types;
    sm_counts_add(&source->iterator.counts, &batch->counts);
    double share = slot->piece->fraction;
    source->iterator.fraction =
        share < 0 ? -1
                  : ((double)(inputs->index - inputs->first) + share) / (double)(inputs->end - inputs->first);
}

static sm_status next_head(sm_source *source, const sm_batch **batch, sm_error *error)
{
    bool lists_rejects = source->job->options.rejects && !source->scanning;
    *batch = NULL;
    if (lists_rejects && !source->rejects.file.path)
        SM_TRY(
            sm_rejects_open(&source->rejects, source->job, source->inputs.reader->records_are_lines, error));
    release_head(source);
    SM_TRY(await_head(source, error));
    if (!source->queue.count)
        return SM_OK;
    sm_source_count_batch(source, sm_source_slot_at(source, 0));
    *batch = &sm_source_slot_at(source, 0)->batch;
    sm_causes_add(&source->causes, *batch,
                  source->job->has_several_inputs ? sm_path_name(source->inputs.reader->path) : NULL);
    return lists_rejects
               ? sm_rejects_add(&source->rejects, *batch, sm_input_label(source->inputs.reader->path), error)
               : SM_OK;
}

static sm_status next_batch(sm_iterator *iterator, const sm_batch **batch, sm_error *error)
{
    sm_source *source = (sm_source *)iterator;
    sm_exploder *exploder = &source->exploder;
    if (!exploder->rows_left || source->scanning) {
        SM_TRY(next_head(source, batch, error));
        if (!*batch) {
            sm_batch_free(&exploder->batch);
            return SM_OK;
        }
        if (!(*batch)->counts.rows_added || source->scanning)
            return SM_OK;
        sm_exploder_start(exploder, *batch);
    }
    *batch = &exploder->batch;
    SM_TRY(sm_exploder_next(exploder, error));
    return sm_source_finish_batch(source, &exploder->batch, &sm_source_slot_at(source, 0)->scratch, error);
}

static sm_status seek(sm_iterator *iterator, const sm_checkpoint *checkpoint, sm_error *error)
{
    sm_source *source = (sm_source *)iterator;
    sm_inputs *inputs = &source->inputs;
    bool is_there = checkpoint->input >= inputs->first && checkpoint->input < inputs->end;
    if (is_there && checkpoint->input != inputs->index)
        SM_TRY(sm_inputs_switch(inputs, (size_t)checkpoint->input, error));
    sm_source_slot *slot = sm_source_slot_at(source, 0);
    for (uint64_t piece = 0; is_there && piece < checkpoint->piece; piece++) {
        SM_TRY(sm_window_guard(claim, slot, error));
        SM_TRY(sm_job_progress(source->job, "resuming", 0, (double)piece / (double)checkpoint->piece, error));
        is_there = !slot->piece->at_end;
    }
    source->next_checkpoint = *checkpoint;
    if (is_there)
        claim_next(source);
    if (!source->queue.count || (slot->piece && (slot->piece->record != checkpoint->piece_record ||
                                                 slot->piece->bytes != checkpoint->piece_bytes)))
        return sm_fail(error, SM_AFRESH, NULL, "the input is not cut into the same pieces as before");
    source->rejects.size = checkpoint->rejects_size;
    iterator->counts = checkpoint->before;
    iterator->resumed_rows = checkpoint->before.rows_out + checkpoint->before.rows_skipped + checkpoint->row;
    return SM_OK;
}

static void find_row_id(sm_source *source)
{
    const sm_selection *selection = &source->inputs.selection;
    source->row_id = SM_NO_COLUMN;
    for (size_t i = 0; i < selection->written.count; i++)
        if (selection->written.fields[i].role == SM_ROLE_ROW_ID)
            source->row_id = i;
    for (size_t i = 0; i < sm_condition_column_count(selection->filter.condition); i++)
        source->tests_row_id |= selection->filter.positions[i] == source->row_id;
}

sm_status sm_source_open(sm_job *job, const sm_source_request *request, sm_source **opened, sm_error *error)
{
    sm_source *source = *opened = sm_alloc(&job->budget, sizeof *source);
    if (!source)
        return sm_fail_memory(error);
    source->job = job;
    source->iterator = (sm_iterator){
        .next = next_batch, .seek = seek, .schema = &source->inputs.selection.written, .fraction = -1
    };
    sm_source_request bounded = *request;
    bounded.boundaries = &source->boundaries;
    sm_status status = sm_boundaries_read(job, &source->boundaries, error);
    if (status == SM_OK)
        status = sm_inputs_open(&source->inputs, job, &bounded, error);
    if (status == SM_OK)
        status = sm_task_queue_open(&source->queue, &job->budget, job->workers, job->plan.pieces_ahead,
                                    sizeof(sm_source_slot),
                                    (sm_task){ .run = sm_source_decode, .feeds_caller = true }, error);
    if (status != SM_OK) {
        sm_source_close(source);
        *opened = NULL;
        return status;
    }
    for (size_t i = 0; i < source->queue.capacity; i++) {
        sm_source_slot_at(source, i)->source = source;
        sm_source_slot_at(source, i)->scratch = sm_buffer_on(&job->budget);
    }
    source->iterator.counts.repairs[SM_REPAIR_COLUMN_RENAMED] = source->inputs.selection.renamed;
    source->plain = source->inputs.selection.working;
    source->plain.has_geometry = false;
    find_row_id(source);
    begin_input(source);
    return SM_OK;
}

void sm_source_close(sm_source *source)
{
    if (!source)
        return;
    sm_budget *budget = &source->job->budget;
    sm_task_queue_cancel(&source->queue);
    empty_idle_slots(source);
    sm_task_queue_close(&source->queue, budget);
    sm_batch_free(&source->exploder.batch);
    if (source->inputs.job)
        sm_inputs_close(&source->inputs);
    sm_boundaries_free(source->job, &source->boundaries);
    sm_file_close(&source->rejects.file);
    sm_free(budget, source);
}

sm_iterator *sm_source_iterator(sm_source *source)
{
    return &source->iterator;
}

void sm_source_prepare_with(sm_source *source,
                            sm_status (*prepare_batch)(void *, const sm_batch *, sm_buffer *, sm_error *),
                            void *context)
{
    source->prepare = prepare_batch;
    source->context = context;
}

sm_span sm_source_scratch(const sm_source *source)
{
    return sm_buffer_span(&sm_source_slot_at(source, 0)->scratch);
}

sm_reader *sm_source_reader(sm_source *source)
{
    return source->inputs.reader;
}

const sm_inputs *sm_source_inputs(const sm_source *source)
{
    return &source->inputs;
}

const sm_causes *sm_source_causes(const sm_source *source)
{
    return &source->causes;
}
