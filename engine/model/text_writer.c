#include "model/text_writer.h"

#include "base/codecs.h"
#include "base/deflater.h"
#include "io/adopt.h"
#include "io/path.h"

#define CHECKPOINT_BYTES (8 * SM_MIB) /* How much a killed run may have to write again. */
#define ZSTD_LEVEL 3                  /* The zstd command's own default. */
#define ZSTD_ESTIMATE SM_MIB

/* Makes each slice a gzip member or a zstd frame of its own, so that slices pack in parallel. */
struct sm_packer {
    ZSTD_CCtx *zstd; /* One of the two is NULL. */
    sm_deflater *gzip;
};

typedef struct {
    sm_task task;
    const sm_text_writer *writer;
    const sm_batch *batch;
    size_t first, count;
    sm_buffer text, scratch; /* The scratch ends up holding the packed text. */
    sm_status status;
    sm_error error;
} text_slice;

typedef struct {
    sm_checksum checksum;
    sm_checkpoint next;
} journal_entry;

static bool start_packer(struct sm_packer *packer, sm_budget *budget, bool is_zstd)
{
    if (!is_zstd)
        return (packer->gzip = sm_deflater_new(budget)) != NULL;
    packer->zstd = sm_zstd_encoder_new(budget, ZSTD_ESTIMATE);
    if (!packer->zstd)
        return false;
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
    return true;
}

static sm_status start_packers(sm_text_writer *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    const char *path = writer->base.request.final_path;
    bool is_zstd = sm_path_has_extension(path, "zst") || sm_path_has_extension(path, "zstd");
    if (!is_zstd && !sm_path_has_extension(path, "gz") && !sm_path_has_extension(path, "gzip"))
        return SM_OK;
    writer->packers = sm_alloc_array(&job->budget, job->plan.threads, sizeof *writer->packers);
    if (!writer->packers)
        return sm_fail_memory(error);
    for (size_t i = 0; i < job->plan.threads; i++) {
        writer->packers[i] = sm_alloc(&job->budget, sizeof **writer->packers);
        if (!writer->packers[i] || !start_packer(writer->packers[i], &job->budget, is_zstd))
            return sm_fail_memory(error);
    }
    return SM_OK;
}

static sm_status pack(struct sm_packer *packer, sm_span text, sm_buffer *into, sm_error *error)
{
    into->size = 0;
    if (packer->gzip)
        return sm_deflate_gzip(packer->gzip, text, into, error);
    size_t room = ZSTD_compressBound(text.size);
    uint8_t *to = sm_buffer_reserve(into, room);
    size_t size = to ? ZSTD_compress2(packer->zstd, to, room, text.data, text.size) : 0;
    if (!to || ZSTD_isError(size))
        return sm_fail_memory(error);
    into->size = size;
    return SM_OK;
}

static sm_status fill_slice(text_slice *slice, size_t thread, sm_error *error)
{
    const sm_text_writer *writer = slice->writer;
    SM_TRY(writer->style.format_rows(&writer->base, slice->batch, slice->first, slice->count, &slice->text,
                                     &slice->scratch, error));
    SM_TRY(sm_buffer_status(&slice->text, error));
    SM_TRY(sm_buffer_status(&slice->scratch, error));
    return writer->packers
               ? pack(writer->packers[thread], sm_buffer_span(&slice->text), &slice->scratch, error)
               : SM_OK;
}

static void run_slice(sm_task *task, size_t thread)
{
    text_slice *slice = (text_slice *)task;
    slice->status = fill_slice(slice, thread, &slice->error);
}

/* Only while no slice is in flight. */
static sm_status write_text(sm_text_writer *writer, sm_span text, sm_error *error)
{
    if (!writer->packers)
        return sm_output_write(writer->output, text, error);
    sm_buffer *packed = &((text_slice *)sm_task_queue_at(&writer->slices, 0))->scratch;
    SM_TRY(pack(writer->packers[0], text, packed, error));
    return sm_output_write(writer->output, sm_buffer_span(packed), error);
}

static sm_status restore(sm_text_writer *writer, sm_journal_entry *entry, sm_error *error)
{
    sm_writer *base = &writer->base;
    for (bool adopted;;) {
        journal_entry point;
        SM_TRY(
            sm_adopt_next_entry(writer->output, base->request.journal, entry, sizeof point, &adopted, error));
        if (!adopted)
            return SM_OK;
        memcpy(&point, entry->payload.data, sizeof point);
        base->resume = point.next;
        base->resumed = base->resumable = true;
        writer->checksummed = point.checksum.end;
        SM_TRY(sm_job_progress(base->job, "resuming", point.next.before.rows_out, -1, error));
    }
}

static sm_status follow_tables(sm_text_writer *writer, sm_error *error)
{
    const sm_file *file = sm_output_file(writer->output);
    uint64_t size = writer->base.request.bytes_before;
    if (file->is_stream)
        return SM_OK;
    if (file->size < size)
        return sm_fail(error, SM_AFRESH, NULL, "the partial file has lost some of its tables");
    sm_output_keep(writer->output, size);
    return SM_OK;
}

sm_status sm_text_writer_open(sm_writer *base, const sm_text_style *style, sm_error *error)
{
    sm_text_writer *writer = (sm_text_writer *)base;
    sm_budget *budget = &base->job->budget;
    writer->style = *style;
    SM_TRY(sm_task_queue_open(&writer->slices, budget, base->job->workers, base->job->plan.pieces_ahead,
                              sizeof(text_slice), (sm_task){ .run = run_slice }, error));
    for (size_t i = 0; i < writer->slices.capacity; i++) {
        text_slice *slice = sm_task_queue_at(&writer->slices, i);
        slice->writer = writer;
        slice->text = slice->scratch = sm_buffer_on(budget);
    }
    SM_TRY(start_packers(writer, error));
    SM_TRY(sm_output_open(budget, base->request.path, &writer->output, error));
    if (base->request.tables_before)
        SM_TRY(follow_tables(writer, error));

    sm_journal_entry entry = { .payload = sm_buffer_on(budget) };
    sm_status status = restore(writer, &entry, error);
    sm_buffer_free(&entry.payload);
    /* Even an empty header is packed, as a file of no bytes is not gzip. */
    return status != SM_OK || base->resumed ? status : write_text(writer, style->header, error);
}

/* How many of `count` rows make one slice. Names and punctuation are guessed from the number of columns. */
static size_t slice_rows(const sm_text_writer *writer, const sm_batch *batch, size_t first, size_t count)
{
    size_t limit = writer->base.job->plan.piece_bytes / 4, per_row = 16 * (batch->schema->count + 4);
    count = SM_MIN(count, limit / per_row + 1);
    while (count > 1 && sm_batch_bytes(batch, first, count) > limit)
        count = count * 3 / 4;
    return count;
}

static sm_status drain_slice(sm_text_writer *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    text_slice *slice = sm_task_queue_await(&writer->slices);
    sm_task_queue_pop(&writer->slices);
    if (slice->status != SM_OK) {
        *error = slice->error;
        return slice->status;
    }
    SM_TRY(sm_output_write(writer->output, sm_buffer_span(writer->packers ? &slice->scratch : &slice->text),
                           error));
    sm_buffer_reset(&slice->text, 2 * job->plan.piece_bytes);
    sm_buffer_reset(&slice->scratch, 2 * job->plan.piece_bytes);
    return SM_OK;
}

static sm_status write_slices(sm_text_writer *writer, const sm_batch *batch, size_t first, size_t end,
                              sm_error *error)
{
    while (first < end || writer->slices.count) {
        if (first == end || sm_task_queue_is_full(&writer->slices)) {
            SM_TRY(drain_slice(writer, error));
            continue;
        }
        text_slice *slice = sm_task_queue_at(&writer->slices, writer->slices.count);
        slice->batch = batch;
        slice->first = first;
        slice->count = slice_rows(writer, batch, first, end - first);
        slice->scratch.size = 0;
        first += slice->count;
        sm_task_queue_push(&writer->slices, true);
    }
    return SM_OK;
}

sm_status sm_text_writer_write(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                               sm_error *error)
{
    sm_text_writer *writer = (sm_text_writer *)base;
    sm_status status = write_slices(writer, batch, first, first + count, error);
    sm_task_queue_cancel(&writer->slices); /* The batch is only borrowed. */
    if (status != SM_OK || !base->request.journal ||
        sm_output_position(writer->output) - writer->checksummed < CHECKPOINT_BYTES)
        return status;

    journal_entry point = { .next = batch->checkpoint };
    point.next.row += first + count;
    SM_TRY(sm_output_checksum(writer->output, &point.checksum, error));
    SM_TRY(sm_journal_append(base->request.journal, SM_ENTRY_WRITER,
                             (sm_span){ (const uint8_t *)&point, sizeof point }, error));
    writer->checksummed = point.checksum.end;
    base->resumable = true;
    return SM_OK;
}

sm_status sm_text_writer_finish(sm_writer *base, sm_error *error)
{
    sm_text_writer *writer = (sm_text_writer *)base;
    if (writer->style.footer.size)
        SM_TRY(write_text(writer, writer->style.footer, error));
    SM_TRY(sm_output_finish(writer->output, error));
    writer->finished = true;
    base->bytes_out = sm_output_position(writer->output);
    if (sm_output_file(writer->output)->is_stream)
        base->bytes_out += base->request.bytes_before;
    base->files_out = 1;
    return SM_OK;
}

sm_status sm_text_writer_size(sm_writer *base, uint64_t *size, sm_error *error)
{
    (void)error;
    *size = sm_output_position(((sm_text_writer *)base)->output);
    return SM_OK;
}

void sm_text_writer_close(sm_writer *base)
{
    sm_text_writer *writer = (sm_text_writer *)base;
    sm_budget *budget = &base->job->budget;
    sm_error ignored;
    if (writer->output && !writer->finished && sm_output_file(writer->output)->is_stream &&
        sm_output_write(writer->output, sm_span_of(writer->style.broken_end), &ignored) == SM_OK)
        sm_output_finish(writer->output, &ignored);
    sm_output_close(writer->output);
    for (size_t i = 0; i < writer->slices.capacity; i++) {
        text_slice *slice = sm_task_queue_at(&writer->slices, i);
        sm_buffer_free(&slice->text);
        sm_buffer_free(&slice->scratch);
    }
    sm_task_queue_close(&writer->slices, budget);
    for (size_t i = 0; writer->packers && i < base->job->plan.threads && writer->packers[i]; i++) {
        sm_zstd_encoder_free(budget, writer->packers[i]->zstd, ZSTD_ESTIMATE);
        sm_deflater_free(writer->packers[i]->gzip);
        sm_free(budget, writer->packers[i]);
    }
    sm_free(budget, writer->packers);
}
