/* Decides where row groups end, and feeds their rows to the columns. */
#include "parquet/write/writer.h"

#include "parquet/write/columns.h"
#include "parquet/write/footer.h"

/* Before compression. Trying every way on the last pages of a larger file would gain it little. */
#define SMALL_FILE_BYTES (16 * SM_MIB)

typedef struct {
    sm_writer base;
    sm_output *output;
    sm_layout layout;
    sm_groups groups;
    sm_page_queue queue;
    sm_columns columns;

    /* The open row group. */
    sm_group_end group;
    uint64_t bytes;
    uint64_t room; /* On a pipe: bytes of held columns that are sure to fit in memory. */
    bool is_full, is_first;

    const sm_field *together; /* --keep-together. */
    sm_buffer last_value;     /* Its validity byte and value in the last row written. */
} parquet_writer;

static void begin_group(parquet_writer *writer)
{
    writer->group = (sm_group_end){ .extent = SM_EMPTY_EXTENT };
    writer->bytes = 0;
    writer->room = writer->layout.has_page_index ? UINT64_MAX : writer->layout.held_bytes / 4 * 3;
    writer->is_full = false;
}

static void warn_of_narrow_readers(const sm_layout *layout)
{
    for (size_t i = 0; layout->is_portable && i < layout->leaf_count; i++) {
        const sm_field *field = layout->leaves[i].element->field;
        if (!field)
            continue;
        sm_span name = sm_span_of(layout->schema->fields[layout->leaves[i].index].name);
        if (field->type == SM_TYPE_TIME || sm_field_has_nanoseconds(field))
            sm_job_warn(layout->job,
                        "\"%s\" holds %s, which Spark cannot read; for Spark, make it text with "
                        "--column-type, or --exclude it",
                        SM_EXCERPT(name), field->type == SM_TYPE_TIME ? "times of day" : "nanoseconds");
        if (field->is_duration)
            sm_job_warn(layout->job,
                        "\"%s\" holds durations, which GDAL passes over, and DuckDB and Spark read as bare "
                        "numbers of %s",
                        SM_EXCERPT(name), sm_field_unit(field));
    }
}

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    parquet_writer *writer = (parquet_writer *)base;
    sm_job *job = base->job;
    const sm_schema *schema = base->request.schema;
    const char *together = job->options.keep_together;
    writer->last_value = sm_buffer_on(&job->budget);
    if (together && !(writer->together = sm_schema_lookup(schema, sm_span_of(together))))
        return sm_schema_fail_lookup(schema, sm_span_of(together), "--keep-together", error);

    SM_TRY(sm_output_open(&job->budget, base->request.path, &writer->output, error));
    const sm_file *file = sm_output_file(writer->output);
    if (sm_file_is_terminal(file))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "Parquet is binary, so it is not written to a terminal; redirect it");
    SM_TRY(sm_layout_plan(&writer->layout, job, schema, file->is_stream, error));
    warn_of_narrow_readers(&writer->layout);
    SM_TRY(sm_groups_open(&writer->groups, &writer->layout, writer->output, base->request.journal, error));
    SM_TRY(sm_queue_open(&writer->queue, &writer->groups, error));
    SM_TRY(sm_columns_open(&writer->columns, &writer->queue, error));
    base->resumed = base->resumable = writer->groups.is_resumable;
    base->resume = writer->groups.resume;
    writer->is_first = !base->resumed;
    begin_group(writer);
    return SM_OK;
}

static sm_status end_group(parquet_writer *writer, sm_error *error)
{
    SM_TRY(sm_columns_end_chunks(&writer->columns, error));
    SM_TRY(sm_queue_group_end(&writer->queue, &writer->group, error));
    writer->is_first = false;
    begin_group(writer);
    return SM_OK;
}

static uint64_t all_bytes(const parquet_writer *writer, const sm_batch *batch, size_t first, size_t count)
{
    (void)writer;
    return sm_batch_bytes(batch, first, count);
}

/* At most what the rows can add to the chunks that wait in memory: a length and a level for every leaf. */
static uint64_t held_bytes(const parquet_writer *writer, const sm_batch *batch, size_t first, size_t count)
{
    const uint32_t *offsets = batch->geometry.offsets;
    uint64_t geometry = writer->layout.schema->has_geometry ? offsets[first + count] - offsets[first] : 0;
    return sm_batch_bytes(batch, first, count) - geometry + (uint64_t)count * 5 * writer->layout.leaf_count;
}

/* The fewest of `count` rows that reach `limit` by `size`, or all of them. */
static size_t rows_reaching(const parquet_writer *writer, const sm_batch *batch, size_t first, size_t count,
                            uint64_t (*size)(const parquet_writer *, const sm_batch *, size_t, size_t),
                            uint64_t limit)
{
    if (size(writer, batch, first, count) < limit)
        return count;
    for (size_t too_few = 0; count - too_few > 1;) {
        size_t middle = too_few + (count - too_few) / 2;
        *(size(writer, batch, first, middle) < limit ? &too_few : &count) = middle;
    }
    return count;
}

/* The worst case is used up: see how well the pages really compressed, and whether more will fit. */
static sm_status find_room(parquet_writer *writer, sm_error *error)
{
    SM_TRY(sm_queue_collect(&writer->queue, true, error));
    uint64_t usable = writer->layout.held_bytes / 16 * 15;
    uint64_t used =
        writer->groups.held.size + sm_columns_pending(&writer->columns, writer->layout.schema->has_geometry);
    writer->room = usable - SM_MIN(used, usable);
    writer->is_full = writer->room < usable / 8;
    return SM_OK;
}

/* The number of rows from `first` on that have the same --keep-together value as the last one written. */
static size_t rows_alike(const parquet_writer *writer, const sm_batch *batch, size_t first, size_t count)
{
    const sm_column *column = &batch->columns[writer->together - writer->layout.schema->fields];
    const sm_buffer *last = &writer->last_value;
    size_t row = first;
    while (row < first + count && column->valid[row] == last->data[0] &&
           (!column->valid[row] ||
            sm_span_equal(sm_column_get(column, row), (sm_span){ last->data + 1, last->size - 1 })))
        row++;
    return row - first;
}

static sm_status add_rows(parquet_writer *writer, const sm_batch *batch, size_t first, size_t count,
                          sm_error *error)
{
    SM_TRY(sm_columns_add(&writer->columns, batch, first, count, error));
    sm_batch_extend(batch, first, count, &writer->group.extent);
    writer->group.rows += count;
    if (!writer->together)
        return SM_OK;
    const sm_column *column = &batch->columns[writer->together - writer->layout.schema->fields];
    sm_span value = sm_column_get(column, first + count - 1);
    writer->last_value.size = 0;
    sm_buffer_byte(&writer->last_value, column->valid[first + count - 1]);
    sm_buffer_append(&writer->last_value, value.data, value.size);
    return sm_buffer_status(&writer->last_value, error);
}

/* Adds as many of `count` rows as belong in the open row group, and lowers `count` to that. */
static sm_status fill_group(parquet_writer *writer, const sm_batch *batch, size_t first, size_t *count,
                            sm_error *error)
{
    const sm_options *options = &writer->base.job->options;
    if (writer->is_full) {
        *count = writer->together ? rows_alike(writer, batch, first, *count) : 0;
        return *count ? add_rows(writer, batch, first, *count, error) : SM_OK;
    }
    *count = (size_t)SM_MIN(*count, options->row_group_rows - writer->group.rows);
    *count = rows_reaching(writer, batch, first, *count, all_bytes, options->row_group_bytes - writer->bytes);
    *count = rows_reaching(writer, batch, first, *count, held_bytes, writer->room);
    SM_TRY(add_rows(writer, batch, first, *count, error));
    writer->bytes += all_bytes(writer, batch, first, *count);
    writer->room -= SM_MIN(held_bytes(writer, batch, first, *count), writer->room);
    writer->is_full = writer->group.rows == options->row_group_rows ||
                      writer->bytes >= options->row_group_bytes ||
                      writer->queue.group_pages >= writer->layout.group_pages;
    return writer->is_full || writer->room ? SM_OK : find_room(writer, error);
}

static sm_status write_all(parquet_writer *writer, const sm_batch *batch, size_t first, size_t end,
                           sm_error *error)
{
    while (first < end) {
        size_t count = end - first;
        SM_TRY(fill_group(writer, batch, first, &count, error));
        first += count;
        if (count)
            continue;
        writer->group.next = batch->checkpoint;
        writer->group.next.row += first;
        SM_TRY(end_group(writer, error));
    }

    /* A huge feature is seen off before the next one can be loaded. */
    bool is_huge = sm_batch_bytes(batch, 0, batch->rows) > 4 * writer->layout.page_bytes;
    return sm_queue_collect(&writer->queue, is_huge, error);
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    parquet_writer *writer = (parquet_writer *)base;
    sm_status status = write_all(writer, batch, first, first + count, error);
    base->resumable = writer->queue.is_resumable;
    return status;
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    parquet_writer *writer = (parquet_writer *)base;
    writer->queue.is_thorough = writer->is_first && writer->bytes < SMALL_FILE_BYTES;
    writer->group.is_last = true;
    sm_status status = writer->group.rows ? end_group(writer, error) : SM_OK;
    if (status == SM_OK)
        status = sm_queue_collect(&writer->queue, true, error);
    base->resumable = writer->queue.is_resumable;
    SM_TRY(status);
    SM_TRY(sm_write_footer(&writer->groups, &base->request, error));
    base->bytes_out = sm_output_position(writer->output);
    base->files_out = 1;
    return sm_output_finish(writer->output, error);
}

static sm_status predict_size(sm_writer *base, uint64_t *size, sm_error *error)
{
    parquet_writer *writer = (parquet_writer *)base;
    const sm_groups *groups = &writer->groups;
    SM_TRY(sm_queue_collect(&writer->queue, true, error));
    uint64_t pending = sm_columns_pending(&writer->columns, 0);
    if (writer->layout.codec != SM_CODEC_NONE) /* Going by the pages so far, or else by a usual ratio. */
        pending = groups->full_bytes ? pending * groups->stored_bytes / groups->full_bytes : pending / 2;
    *size = sm_output_position(writer->output) + groups->held.size + groups->catalog.size + pending;
    return SM_OK;
}

static void close_writer(sm_writer *base)
{
    parquet_writer *writer = (parquet_writer *)base;
    sm_queue_close(&writer->queue);
    sm_columns_close(&writer->columns);
    sm_groups_close(&writer->groups);
    sm_layout_free(&writer->layout);
    sm_buffer_free(&writer->last_value);
    sm_output_close(writer->output);
}

const sm_writer_ops sm_parquet_writer = {
    .writer_size = sizeof(parquet_writer),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .predict_size = predict_size,
    .close = close_writer,
};
