#include "run/source.h"

#include "io/window.h"
#include "run/inputs.h"
#include "run/rejects.h"

/* One piece on its way to being a batch. */
typedef struct {
    sm_task task;
    sm_source *source;
    sm_piece *piece;
    sm_batch batch;
    sm_buffer scratch;
    size_t thread;
    uint64_t skip_rows; /* Which an earlier run has already written. */
    uint64_t decoded_rows;
    uint32_t geometry_types;
    bool is_huge; /* It waits until it is alone, and is then decoded by the job's own thread. */
    sm_status status;
    sm_error error;
} batch_slot;

struct sm_source {
    sm_feed feed;
    sm_job *job;
    sm_inputs inputs;
    sm_rejects rejects;
    batch_slot *slots; /* A ring: `claimed` of them from `head` on are in use. */
    size_t head, claimed;
    bool head_is_given;   /* The caller holds its batch. */
    bool claims_are_over; /* For this input. */
    bool scanning;
    sm_mark next_mark; /* Its `before` is not kept up: that is the feed's `counts`. */
};

static batch_slot *slot_at(const sm_source *source, size_t place)
{
    return &source->slots[(source->head + place) % source->job->plan.pieces_ahead];
}

static void empty_slot(sm_source *source, batch_slot *slot)
{
    sm_reader *reader = source->inputs.reader;
    sm_workers_withdraw(source->job->workers, &slot->task);
    if (slot->piece && reader->ops->free_piece)
        reader->ops->free_piece(reader, slot->piece);
    sm_free(&source->job->budget, slot->piece);
    slot->piece = NULL;
    sm_batch_free(&slot->batch);
    sm_buffer_free(&slot->scratch);
}

static void empty_slots(sm_source *source, size_t from_place)
{
    for (size_t i = from_place; source->slots && i < source->job->plan.pieces_ahead; i++)
        empty_slot(source, slot_at(source, i));
}

/* Ids that count rows, and not lines, are only known once every earlier batch is decoded. */
static bool numbers_rows_late(const sm_source *source)
{
    return source->inputs.shape.options->row_id && source->inputs.reader->records_are_lines;
}

static sm_status prepare(batch_slot *slot, sm_error *error)
{
    const sm_source_request *request = &slot->source->inputs.request;
    if (!request->prepare || slot->batch.misfit.status != SM_OK)
        return SM_OK;
    slot->scratch.size = 0;
    return request->prepare(request->context, &slot->batch, &slot->scratch, error);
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

static sm_status decode(void *context, sm_error *error)
{
    batch_slot *slot = context;
    const sm_inputs *inputs = &slot->source->inputs;
    const sm_reader *reader = inputs->reader;
    sm_batch *batch = &slot->batch;
    if (!batch->job)
        SM_TRY(sm_batch_init(batch, reader->job, &reader->schema, error));
    sm_batch_clear(batch);
    SM_TRY(sm_batch_resize(batch, 0, error));
    batch->records_are_lines = reader->records_are_lines;
    SM_TRY(reader->ops->decode(reader, slot->piece, batch, error));
    slot->decoded_rows = batch->rows;
    SM_TRY(sm_shape_rows(&inputs->shape, slot->thread, batch, error));
    slot->geometry_types = geometry_types_of(batch) | batch->widenings.geometry_types;
    if (slot->skip_rows) {
        sm_counts counts = batch->counts;
        memset(batch->fates, SM_ROW_FILTERED, (size_t)SM_MIN(slot->skip_rows, batch->rows));
        sm_batch_compact(batch);
        batch->counts = counts;
    }
    return numbers_rows_late(slot->source) ? SM_OK : prepare(slot, error);
}

static void run_decode(sm_task *task, size_t thread)
{
    batch_slot *self = (batch_slot *)task;
    self->thread = thread;
    self->status = sm_window_guard(decode, self, &self->error);
}

static sm_status claim(void *context, sm_error *error)
{
    batch_slot *slot = context;
    sm_reader *reader = slot->source->inputs.reader;
    if (!slot->piece && !(slot->piece = sm_alloc(&reader->job->budget, reader->ops->piece_size)))
        return sm_fail_memory(error);
    *slot->piece = (sm_piece){ .types_only = slot->source->scanning, .fraction = -1 };
    return reader->ops->claim(reader, slot->piece, error);
}

/* A failure waits in its slot, so that the first fault in the input is the one reported. */
static void claim_ahead(sm_source *source)
{
    sm_job *job = source->job;
    while (!source->claims_are_over && source->claimed < job->plan.pieces_ahead &&
           !(source->claimed && slot_at(source, source->claimed - 1)->is_huge)) {
        batch_slot *slot = slot_at(source, source->claimed);
        slot->is_huge = false;
        slot->skip_rows = source->claimed ? 0 : source->next_mark.row;
        slot->status = sm_window_guard(claim, slot, &slot->error);
        source->claims_are_over = slot->status != SM_OK || slot->piece->at_end;
        source->claimed += slot->status != SM_OK || !slot->piece->at_end;
        if (source->claims_are_over)
            return;
        slot->is_huge = slot->piece->bytes > 2 * job->plan.piece_bytes;
        if (!slot->is_huge)
            sm_workers_submit(job->workers, &slot->task);
    }
}

static void release_head(sm_source *source)
{
    if (!source->head_is_given)
        return;
    batch_slot *head = slot_at(source, 0);
    if (head->is_huge)
        empty_slot(source, head);
    source->head = (source->head + 1) % source->job->plan.pieces_ahead;
    source->claimed--;
    source->head_is_given = false;
}

static void begin_input(sm_source *source)
{
    sm_counts_add(&source->feed.counts, &source->inputs.reader->counts);
    source->claims_are_over = false;
    source->next_mark.input = source->inputs.index;
    source->next_mark.piece = source->next_mark.records = 0;
}

/* Leaves a decoded batch at the head, or nothing claimed at the end of the last input. */
static sm_status await_head(sm_source *source, sm_error *error)
{
    sm_inputs *inputs = &source->inputs;
    for (claim_ahead(source); !source->claimed; claim_ahead(source)) {
        empty_slots(source, 0);
        if (inputs->index + 1 == inputs->request.input_count) {
            sm_inputs_rest(inputs);
            return SM_OK;
        }
        SM_TRY(sm_inputs_switch(inputs, inputs->index + 1, error));
        begin_input(source);
    }
    batch_slot *head = slot_at(source, 0);
    if (head->is_huge) {
        sm_job_note_feature(source->job, head->piece->bytes, head->piece->record);
        empty_slots(source, 1);
        run_decode(&head->task, 0);
    }
    sm_workers_wait(source->job->workers, &head->task);
    source->head_is_given = true;
    if (head->status == SM_OK && head->batch.misfit.status != SM_OK && !source->scanning) {
        head->status = SM_REDO;
        head->error = head->batch.misfit;
    }
    if (head->status != SM_OK) {
        *error = head->error;
        sm_error_locate(error, sm_input_label(inputs->reader->path), 0);
    }
    return head->status;
}

/* The part of a batch's work that depends on all those before it. */
static sm_status place_batch(sm_source *source, batch_slot *slot, sm_error *error)
{
    sm_batch *batch = &slot->batch;
    sm_mark *next = &source->next_mark;
    const sm_inputs *inputs = &source->inputs;
    batch->mark = *next;
    batch->mark.before = source->feed.counts;
    batch->mark.rejects_size = source->rejects.size;
    if (numbers_rows_late(source)) {
        uint8_t *ids = batch->columns[inputs->shape.row_id_column].values;
        for (size_t row = 0; row < batch->rows; row++)
            sm_store_u64(ids + 8 * row, sm_load_u64(ids + 8 * row) + next->records);
        SM_TRY(prepare(slot, error));
    }
    next->piece++;
    next->row = 0;
    next->records += slot->decoded_rows;
    next->geometry_types |= slot->geometry_types;
    sm_counts_add(&source->feed.counts, &batch->counts);
    double part = slot->piece->fraction;
    source->feed.fraction =
        part < 0 ? -1 : ((double)inputs->index + part) / (double)inputs->request.input_count;
    if (!source->rejects.file.path || source->scanning)
        return SM_OK;
    return sm_rejects_add(&source->rejects, batch, sm_input_label(inputs->reader->path), error);
}

static sm_status next_batch(sm_feed *feed, const sm_batch **batch, sm_error *error)
{
    sm_source *source = (sm_source *)feed;
    bool lists_rejects = source->inputs.shape.options->rejects && !source->scanning;
    *batch = NULL;
    if (lists_rejects && !source->rejects.file.path)
        SM_TRY(
            sm_rejects_open(&source->rejects, source->job, source->inputs.reader->records_are_lines, error));
    release_head(source);
    SM_TRY(await_head(source, error));
    if (!source->claimed)
        return SM_OK;
    SM_TRY(place_batch(source, slot_at(source, 0), error));
    *batch = &slot_at(source, 0)->batch;
    return SM_OK;
}

static sm_status seek(sm_feed *feed, const sm_mark *mark, sm_error *error)
{
    sm_source *source = (sm_source *)feed;
    sm_inputs *inputs = &source->inputs;
    bool is_there = mark->input < inputs->request.input_count;
    if (is_there && mark->input != inputs->index)
        SM_TRY(sm_inputs_switch(inputs, (size_t)mark->input, error));
    batch_slot *slot = slot_at(source, 0);
    for (uint64_t piece = 0; is_there && piece < mark->piece; piece++) {
        SM_TRY(sm_window_guard(claim, slot, error));
        SM_TRY(sm_job_progress(source->job, "resuming", 0, (double)piece / (double)mark->piece, error));
        is_there = !slot->piece->at_end;
    }
    if (!is_there)
        return sm_fail(error, SM_ERROR_DATA, inputs->reader->path,
                       "is shorter than it was in the run that is being resumed; run again to start afresh");
    source->next_mark = *mark;
    source->rejects.size = mark->rejects_size;
    feed->counts = mark->before;
    feed->resumed_rows = mark->before.rows_out + mark->before.rows_skipped + mark->row;
    return SM_OK;
}

sm_status sm_source_open(sm_job *job, const sm_source_request *request, sm_source **opened, sm_error *error)
{
    sm_source *source = *opened = sm_alloc(&job->budget, sizeof *source);
    if (!source)
        return sm_fail_memory(error);
    source->job = job;
    source->feed =
        (sm_feed){ .next = next_batch, .seek = seek, .schema = &source->inputs.schema, .fraction = -1 };
    sm_status status = sm_inputs_open(&source->inputs, job, request, error);
    if (status == SM_OK &&
        !(source->slots = sm_alloc_array(&job->budget, job->plan.pieces_ahead, sizeof(batch_slot))))
        status = sm_fail_memory(error);
    if (status != SM_OK) {
        sm_source_close(source);
        *opened = NULL;
        return status;
    }
    for (size_t i = 0; i < job->plan.pieces_ahead; i++)
        source->slots[i] = (batch_slot){ .task = { .run = run_decode, .feeds_caller = true },
                                         .source = source,
                                         .scratch = sm_buffer_on(&job->budget) };
    begin_input(source);
    return SM_OK;
}

void sm_source_close(sm_source *source)
{
    if (!source)
        return;
    sm_budget *budget = &source->job->budget;
    empty_slots(source, 0);
    sm_free(budget, source->slots);
    sm_inputs_close(&source->inputs);
    sm_file_close(&source->rejects.file);
    sm_free(budget, source);
}

sm_feed *sm_source_feed(sm_source *source)
{
    return &source->feed;
}

void sm_source_prepare_with(sm_source *source,
                            sm_status (*prepare_batch)(void *, const sm_batch *, sm_buffer *, sm_error *),
                            void *context)
{
    source->inputs.request.prepare = prepare_batch;
    source->inputs.request.context = context;
}

sm_span sm_source_scratch(const sm_source *source)
{
    return sm_buffer_span(&slot_at(source, 0)->scratch);
}

sm_reader *sm_source_reader(sm_source *source)
{
    return source->inputs.reader;
}

uint64_t sm_source_stamp(const sm_source *source)
{
    return source->inputs.stamp;
}

sm_status sm_source_scan(sm_source *source, sm_widenings *widenings, sm_error *error)
{
    sm_job *job = source->job;
    if (source->inputs.reader->is_stream)
        return SM_ERROR_DATA;
    bool had_measures = widenings->measures;
    const batch_slot *stopped_at = source->head_is_given ? slot_at(source, 0) : NULL;
    const sm_batch *batch = stopped_at ? &stopped_at->batch : NULL;
    source->next_mark.geometry_types |= stopped_at ? stopped_at->geometry_types : 0;
    source->scanning = true;
    do {
        /* Every shard must come to the same schema without seeing the others' rows. */
        if (batch && batch->widenings.fields.count && job->options.shard_count) {
            *error = batch->misfit;
            sm_error_locate(error, source->inputs.reader->path, 0);
            return SM_ERROR_DATA;
        }
        if (batch)
            SM_TRY(sm_widenings_merge(widenings, &batch->widenings, error));
        SM_TRY(sm_job_progress(job, "scanning types", source->feed.counts.rows_out, source->feed.fraction,
                               error));
        SM_TRY(next_batch(&source->feed, &batch, error));
    } while (batch);
    widenings->geometry_types =
        widenings->measures == had_measures ? (uint32_t)source->next_mark.geometry_types : 0;
    return SM_OK;
}

sm_status sm_source_settle_types(sm_source **source, const sm_source_request *request,
                                 sm_widenings *widenings, sm_error *error)
{
    sm_job *job = (*source)->job;
    if ((*source)->inputs.reader->is_stream || !(*source)->inputs.may_widen)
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
