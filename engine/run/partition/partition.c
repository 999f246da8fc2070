#include "run/partition/partition.h"

#include <inttypes.h>

#include "io/file.h"
#include "io/path.h"
#include "model/manifest.h"
#include "run/partition/folder.h"
#include "run/sort/key.h"

/* A finished file, which its writer has synced. Stored in journals, followed by its path. */
typedef struct {
    sm_checkpoint next; /* The row that follows its last. */
    uint64_t bytes, rows;
} file_entry;

typedef struct {
    sm_writer writer;
    const sm_format *format;
    char *open_path, *open_manifest_path;
    sm_file manifest;

    /* Set up at the first row. */
    sm_sort_key partitions;
    const sm_field *kept_together;
    sm_schema file_schema; /* Borrows from the request's, and lacks the partition columns. */
    sm_column *file_columns;

    /* The open file. */
    sm_writer *file;
    file_entry entry;
    sm_buffer name;           /* Within the dataset. It stays until the next file begins. */
    sm_buffer key;            /* That all of its rows have. */
    uint64_t raw_bytes;       /* Of its rows, uncompressed. */
    uint64_t predict_size_at; /* The `raw_bytes` at which to look at its size again. */
    bool is_full;

    sm_buffer scratch;
} dataset_writer;

bool sm_partition_wanted(const sm_options *options)
{
    return options->partition_by || options->partition_size;
}

sm_status sm_partition_format(const sm_options *options, const char *output, const sm_format **format,
                              sm_error *error)
{
    const char *name = options->to ? options->to : sm_format_of(output, NULL);
    return sm_format_for_output(output, name ? name : SM_DEFAULT_FORMAT, format, error);
}

/* The path of `size` bytes of `name` within the partial dataset, valid until `scratch` is next used. */
static const char *inside(dataset_writer *dataset, const void *name, size_t size)
{
    dataset->scratch.size = 0;
    sm_buffer_format(&dataset->scratch, "%s/%.*s", dataset->writer.request.path, (int)size,
                     (const char *)name);
    return dataset->scratch.failed ? NULL : (const char *)dataset->scratch.data;
}

static sm_status rename_to(dataset_writer *dataset, const char *from, sm_span name, sm_error *error)
{
    const char *path = inside(dataset, name.data, name.size);
    return path ? sm_path_rename(from, path, error) : sm_fail_memory(error);
}

/* Counts `entry`, which is called `name`, and puts it in the manifest. */
static sm_status list_file(dataset_writer *dataset, sm_error *error)
{
    dataset->writer.files_out++;
    dataset->writer.bytes_out += dataset->entry.bytes;
    dataset->writer.resumable = dataset->writer.request.journal != NULL;
    dataset->scratch.size = 0;
    sm_manifest_line line = { dataset->entry.bytes, dataset->entry.rows, sm_buffer_span(&dataset->name) };
    sm_manifest_append(&line, &dataset->scratch);
    SM_TRY(sm_buffer_status(&dataset->scratch, error));
    return sm_file_write(&dataset->manifest, sm_buffer_span(&dataset->scratch), error);
}

/* ---- Opening ---- */

/* Walks the journal for as long as the files are there. Lists them if the manifest is open. */
static sm_status adopt_files(dataset_writer *dataset, sm_journal_entry *entry, uint64_t *count,
                             sm_error *error)
{
    sm_journal *journal = dataset->writer.request.journal;
    entry->start = entry->end = *count = 0;
    for (bool found;; ++*count) {
        SM_TRY(sm_journal_next(journal, SM_ENTRY_DATASET, entry, &found, error));
        if (!found)
            return SM_OK;
        sm_span name = sm_buffer_span(&entry->payload), fixed;
        if (!sm_span_take(&name, 1, sizeof dataset->entry, &fixed))
            break;
        memcpy(&dataset->entry, fixed.data, fixed.size);
        const char *path = inside(dataset, name.data, name.size);
        uint64_t size;
        if (!path)
            return sm_fail_memory(error);
        if (sm_path_inspect(path, &size) != SM_PATH_FILE || size != dataset->entry.bytes)
            break;
        dataset->name.size = 0;
        sm_buffer_append(&dataset->name, name.data, name.size);
        SM_TRY(sm_buffer_status(&dataset->name, error));
        dataset->writer.resumed = true;
        dataset->writer.resume = dataset->entry.next;
        if (dataset->manifest.path)
            SM_TRY(list_file(dataset, error));
    }
    return sm_journal_cut(journal, entry->start, error);
}

static sm_status restore(dataset_writer *dataset, sm_journal_entry *entry, sm_error *error)
{
    sm_budget *budget = &dataset->writer.job->budget;
    uint64_t count;
    SM_TRY(adopt_files(dataset, entry, &count, error));
    SM_TRY(sm_dataset_sweep(budget, dataset->writer.request.path, count, error));
    SM_TRY(sm_file_open(&dataset->manifest, budget, dataset->open_manifest_path, SM_FILE_CREATE, error));
    dataset->scratch.size = 0;
    sm_manifest_append_title(dataset->writer.request.schema, dataset->writer.job->options.partition_by,
                             &dataset->scratch);
    SM_TRY(sm_buffer_status(&dataset->scratch, error));
    SM_TRY(sm_file_write(&dataset->manifest, sm_buffer_span(&dataset->scratch), error));
    return adopt_files(dataset, entry, &count, error);
}

static sm_status open_dataset(sm_writer *writer, sm_error *error)
{
    dataset_writer *dataset = (dataset_writer *)writer;
    sm_budget *budget = &writer->job->budget;
    const sm_write_request *request = &writer->request;
    const char *name = sm_path_name(request->final_path);
    dataset->name = dataset->key = dataset->scratch = sm_buffer_on(budget);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return sm_fail(error, SM_ERROR_USAGE, request->final_path,
                       "a dataset is a folder of its own: give it a name, such as %s/parts",
                       request->final_path);
    SM_TRY(sm_partition_format(&writer->job->options, request->final_path, &dataset->format, error));
    dataset->open_path = sm_path_format(budget, "%s/" SM_OPEN_FILE_NAME, request->path);
    dataset->open_manifest_path = sm_path_format(budget, "%s/" SM_OPEN_MANIFEST_NAME, request->path);
    if (!dataset->open_path || !dataset->open_manifest_path)
        return sm_fail_memory(error);
    SM_TRY(sm_path_make_folder(request->path, error));

    sm_journal_entry entry = { .payload = sm_buffer_on(budget) };
    sm_status status = restore(dataset, &entry, error);
    sm_buffer_free(&entry.payload);
    return status;
}

static bool is_partition(const dataset_writer *dataset, size_t field)
{
    for (size_t i = 0; i < dataset->partitions.count; i++)
        if (dataset->partitions.fields[i] == field)
            return true;
    return false;
}

/* Not before the first row, since the sort may still be waiting for a column to turn up. */
static sm_status choose_columns(dataset_writer *dataset, sm_error *error)
{
    sm_job *job = dataset->writer.job;
    const sm_schema *schema = dataset->writer.request.schema;
    sm_options by = { .partition_by = job->options.partition_by };
    SM_TRY(sm_sort_key_init(&dataset->partitions, &by, schema, error));
    if (dataset->partitions.count == schema->count && !schema->has_geometry)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, NULL,
            "--partition-by moves its columns into the folders' names, which would leave the files none");
    if (job->options.keep_together)
        dataset->kept_together = sm_schema_lookup(schema, sm_span_of(job->options.keep_together));
    if (dataset->kept_together && is_partition(dataset, (size_t)(dataset->kept_together - schema->fields)))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "--keep-together cannot name a column of --partition-by, which is not in the files");

    sm_schema *kept = &dataset->file_schema;
    *kept = *schema;
    kept->count = 0;
    kept->fields = sm_alloc_array(&job->budget, schema->count, sizeof *kept->fields);
    dataset->file_columns = sm_alloc_array(&job->budget, schema->count, sizeof *dataset->file_columns);
    if (!kept->fields || !dataset->file_columns)
        return sm_fail_memory(error);
    for (size_t i = 0; i < schema->count; i++)
        if (!is_partition(dataset, i))
            kept->fields[kept->count++] = schema->fields[i];
    return SM_OK;
}

/* ---- One file ---- */

/* Makes the folders in `name` that the file before did not have. */
static sm_status make_levels(dataset_writer *dataset, sm_span name, sm_error *error)
{
    for (size_t size = 1; size <= name.size; size++) {
        if (name.data[size - 1] != '/' ||
            (size <= dataset->name.size && memcmp(name.data, dataset->name.data, size) == 0))
            continue;
        const char *path = inside(dataset, name.data, size);
        if (!path)
            return sm_fail_memory(error);
        if (sm_path_inspect(path, NULL) != SM_PATH_MISSING)
            return sm_fail(
                error, SM_ERROR_UNSUPPORTED, path,
                "is already another value's folder; if this file system ignores letter case, write "
                "the dataset to one that does not");
        SM_TRY(sm_path_make_folder(path, error));
    }
    return SM_OK;
}

/* As it was asked for, since a writer goes by that spelling too: tsv is not csv. */
static void append_extension(const dataset_writer *dataset, sm_buffer *name)
{
    const char *to = dataset->writer.job->options.to, *folder = dataset->writer.request.final_path;
    size_t stem_size;
    if (!to && sm_format_of(folder, &stem_size))
        sm_buffer_text(name, folder + stem_size);
    else
        sm_format_put_extension(dataset->format, to, name);
}

static sm_status name_file(dataset_writer *dataset, const sm_batch *batch, size_t row, sm_buffer *name,
                           sm_error *error)
{
    if (dataset->writer.files_out == SM_MAX_PARTITION_FILES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, dataset->writer.request.final_path,
                       "a dataset holds at most %d files: choose coarser partitions", SM_MAX_PARTITION_FILES);
    for (size_t i = 0; i < dataset->partitions.count; i++)
        SM_TRY(sm_dataset_append_level(batch, dataset->partitions.fields[i], row, name, error));
    sm_buffer_format(name, SM_PARTITION_FILE_PREFIX "%05" PRIu64, dataset->writer.files_out);
    append_extension(dataset, name);
    SM_TRY(sm_buffer_status(name, error));
    return make_levels(dataset, sm_buffer_span(name), error);
}

/* `batch` is NULL for the only file of a dataset that has no rows, which keeps all the columns. */
static sm_status begin_file(dataset_writer *dataset, const sm_batch *batch, size_t row, sm_error *error)
{
    sm_job *job = dataset->writer.job;
    sm_buffer name = sm_buffer_on(&job->budget);
    sm_status status = name_file(dataset, batch, row, &name, error);
    sm_buffer_free(&dataset->name);
    dataset->name = name;
    SM_TRY(status);

    dataset->entry.rows = dataset->raw_bytes = 0;
    dataset->predict_size_at = job->options.partition_size / 8;
    dataset->is_full = false;
    sm_write_request request = dataset->writer.request;
    request.path = dataset->open_path;
    request.schema = batch ? &dataset->file_schema : request.schema;
    request.journal = NULL;
    return sm_writer_open(job, dataset->format->writer, &request, &dataset->file, error);
}

static sm_status end_file(dataset_writer *dataset, sm_error *error)
{
    SM_TRY(dataset->file->ops->finish(dataset->file, error));
    sm_counts_add(&dataset->writer.counts, &dataset->file->counts);
    uint64_t all_bytes = dataset->file->bytes_out;
    sm_writer_close(dataset->file);
    dataset->file = NULL;
    sm_path_inspect(dataset->open_path, &dataset->entry.bytes);
    const sm_writer_ops *ops = dataset->format->writer;
    if (ops->publish_sidecars) {
        const char *path = inside(dataset, dataset->name.data, dataset->name.size);
        SM_TRY(path ? ops->publish_sidecars(&dataset->writer.job->budget, dataset->open_path, path, error)
                    : sm_fail_memory(error));
        dataset->writer.bytes_out += all_bytes - dataset->entry.bytes;
    }
    SM_TRY(rename_to(dataset, dataset->open_path, sm_buffer_span(&dataset->name), error));

    sm_buffer *entry = &dataset->scratch;
    entry->size = 0;
    sm_buffer_append(entry, &dataset->entry, sizeof dataset->entry);
    sm_buffer_append(entry, dataset->name.data, dataset->name.size);
    SM_TRY(sm_buffer_status(entry, error));
    SM_TRY(
        sm_journal_append(dataset->writer.request.journal, SM_ENTRY_DATASET, sm_buffer_span(entry), error));
    return list_file(dataset, error);
}

/* ---- Cutting ---- */

/* A full file still takes the rows that --keep-together ties to its last. */
static void make_key(const dataset_writer *dataset, const sm_batch *batch, size_t row, sm_buffer *key)
{
    key->size = 0;
    sm_sort_key_append(&dataset->partitions, batch, row, key);
    if (dataset->is_full && dataset->kept_together) {
        size_t field = (size_t)(dataset->kept_together - dataset->writer.request.schema->fields);
        sm_sort_key_append(&(sm_sort_key){ .fields = { field }, .count = 1 }, batch, row, key);
    }
}

static bool belongs(dataset_writer *dataset, const sm_batch *batch, size_t row)
{
    if (dataset->is_full && !dataset->kept_together)
        return false;
    make_key(dataset, batch, row, &dataset->scratch);
    return sm_span_equal(sm_buffer_span(&dataset->scratch), sm_buffer_span(&dataset->key));
}

/* How many rows from `first`, which belongs to the open file, go into it before the next decision. */
static size_t stretch(dataset_writer *dataset, const sm_batch *batch, size_t first, size_t end)
{
    size_t stop = first + 1;
    if (!dataset->is_full && belongs(dataset, batch, end - 1))
        stop = end;
    while (stop < end && belongs(dataset, batch, stop))
        stop++;
    if (!dataset->writer.job->options.partition_size || dataset->is_full)
        return stop - first;

    /* A byte for each row, so that rows of nulls count too. */
    uint64_t bytes = sm_batch_bytes(batch, first, stop - first) + (stop - first);
    if (dataset->raw_bytes + bytes < dataset->predict_size_at) {
        dataset->raw_bytes += bytes;
        return stop - first;
    }
    size_t row = first;
    do
        dataset->raw_bytes += sm_batch_bytes(batch, row++, 1) + 1;
    while (dataset->raw_bytes < dataset->predict_size_at);
    return row - first;
}

/* Asking the size is slow, so each answer decides when to ask next. That depends only on the rows. */
static sm_status check_file_size(dataset_writer *dataset, sm_error *error)
{
    uint64_t target = dataset->writer.job->options.partition_size, raw = dataset->raw_bytes, size = raw;
    if (!target || dataset->is_full || raw < dataset->predict_size_at)
        return SM_OK;
    if (dataset->file->ops->predict_size)
        SM_TRY(dataset->file->ops->predict_size(dataset->file, &size, error));
    dataset->is_full = size >= target - target / 32;
    if (!dataset->is_full) {
        double growth = (double)(target - size) / (double)SM_MAX(size, 1);
        dataset->predict_size_at = raw + 1 + (uint64_t)((double)raw * SM_MIN(growth * 0.875, 2));
    }
    return SM_OK;
}

static sm_status write_rows(sm_writer *writer, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    dataset_writer *dataset = (dataset_writer *)writer;
    if (!dataset->file_columns)
        SM_TRY(choose_columns(dataset, error));
    sm_batch view = *batch;
    view.schema = &dataset->file_schema;
    view.columns = dataset->file_columns;
    for (size_t i = 0, kept = 0; i < writer->request.schema->count; i++)
        if (!is_partition(dataset, i))
            view.columns[kept++] = batch->columns[i];

    for (size_t row = first, end = first + count; row < end;) {
        bool ends = dataset->file && !belongs(dataset, batch, row);
        SM_TRY(sm_buffer_status(&dataset->scratch, error));
        if (ends) {
            SM_TRY(end_file(dataset, error));
            SM_TRY(sm_job_progress(writer->job, "converting", batch->checkpoint.row + row, -1, error));
        }
        if (!dataset->file) {
            SM_TRY(begin_file(dataset, batch, row, error));
            make_key(dataset, batch, row, &dataset->key);
        }
        size_t rows = stretch(dataset, batch, row, end);
        sm_status status = dataset->file->ops->write(dataset->file, &view, row, rows, error);
        if (status != SM_OK && dataset->file->is_full && dataset->entry.rows) {
            SM_TRY(end_file(dataset, error));
            continue;
        }
        SM_TRY(status);
        row += rows;
        dataset->entry.rows += rows;
        dataset->entry.next = batch->checkpoint;
        dataset->entry.next.row += row;
        SM_TRY(check_file_size(dataset, error));
        make_key(dataset, batch, row - 1, &dataset->key);
        SM_TRY(sm_buffer_status(&dataset->key, error));
    }
    return SM_OK;
}

static sm_status finish_dataset(sm_writer *writer, sm_error *error)
{
    dataset_writer *dataset = (dataset_writer *)writer;
    if (!dataset->file && !writer->files_out)
        SM_TRY(begin_file(dataset, NULL, 0, error));
    if (dataset->file)
        SM_TRY(end_file(dataset, error));
    SM_TRY(sm_file_sync(&dataset->manifest, error));
    SM_TRY(rename_to(dataset, dataset->open_manifest_path, sm_span_of(SM_MANIFEST_NAME), error));
    return sm_dataset_sync_folders(&writer->job->budget, writer->request.path, error);
}

static void close_dataset(sm_writer *writer)
{
    dataset_writer *dataset = (dataset_writer *)writer;
    sm_budget *budget = &writer->job->budget;
    sm_writer_close(dataset->file);
    sm_file_close(&dataset->manifest);
    sm_free(budget, dataset->open_path);
    sm_free(budget, dataset->open_manifest_path);
    sm_free(budget, dataset->file_schema.fields);
    sm_free(budget, dataset->file_columns);
    sm_buffer_free(&dataset->name);
    sm_buffer_free(&dataset->key);
    sm_buffer_free(&dataset->scratch);
}

const sm_writer_ops sm_partition_writer = {
    .writer_size = sizeof(dataset_writer),
    .open = open_dataset,
    .write = write_rows,
    .finish = finish_dataset,
    .close = close_dataset,
};
