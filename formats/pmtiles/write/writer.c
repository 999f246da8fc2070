/* Rows only go into the store. The tiles are made at the end of the last layer, when all are known. */
#include <inttypes.h>

#include "base/json.h"
#include "base/utf8.h"
#include "io/path.h"
#include "io/sorter.h"
#include "pmtiles/pmtiles.h"
#include "pmtiles/write/archive.h"
#include "pmtiles/write/page.h"
#include "pmtiles/write/zooms.h"

#define SLICES 4
#define SLICE_ROWS 128 /* At least, to be worth a task. */

typedef struct {
    sm_tile_row_encoder encoder;
    sm_status status;
    sm_error error;
} slice;

typedef struct {
    sm_writer base;
    sm_file file;
    sm_tile_store store;
    bool is_stored; /* An earlier run finished this layer. */
    bool is_finished;
    uint64_t position; /* Of the next row to come, which an earlier run may have stored. */
    sm_tile_statistics statistics;

    const sm_batch *batch;
    size_t first, count, slice_count;
    slice slices[SLICES];
    sm_buffer payload;
} tiles_writer;

/* ---- Opening ---- */

static sm_status check_request(sm_writer *writer, sm_error *error)
{
    const sm_options *options = &writer->job->options;
    const sm_write_request *request = &writer->request;
    if (options->min_zoom && options->max_zoom && *options->min_zoom > *options->max_zoom)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--min-zoom must not be more than --max-zoom");
    sm_span name = sm_span_of(options->output_layer ? options->output_layer : "layer");
    if (!name.size || sm_utf8_prefix(name) != name.size)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--output-layer must be UTF-8, and must not be empty");
    if (!request->schema->has_geometry && !request->table)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "tiles need a geometry, and these rows have none; name it with --geometry-column, or "
                       "--x-column and --y-column");
    if (request->tables_before > UINT16_MAX)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "an archive cannot take more than 65,536 layers");
    return options->page ? sm_page_check(writer->job, error) : SM_OK;
}

static sm_status start_afresh(tiles_writer *writer, sm_error *error)
{
    sm_stored_stamp stamp = { .tag = SM_STORED_STAMP, .stamp = writer->file.modified };
    SM_TRY(sm_journal_cut(writer->store.journal, 0, error));
    SM_TRY(sm_file_truncate(&writer->file, 0, error));
    SM_TRY(sm_file_write_at(&writer->file, 0, (sm_span){ (const uint8_t *)&stamp, sizeof stamp }, error));
    return sm_tile_store_append(&writer->store, &stamp, sizeof stamp, error);
}

/* Keeps the layers before this one, and as much of this one as can be continued. */
static sm_status adopt_store(tiles_writer *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    sm_tile_store *store = &writer->store;
    size_t before = base->request.tables_before;
    sm_stored_stamp stamp = { 0 };
    if (writer->file.size >= sizeof stamp && (base->request.journal || before)) {
        SM_TRY(sm_file_read_at(&writer->file, 0, &stamp, sizeof stamp, error));
        SM_TRY(sm_tile_store_load(store, error));
    }
    bool is_ours = stamp.tag == SM_STORED_STAMP && store->stamp_end && stamp.stamp == store->stamp;
    if (before && (!is_ours || store->layer_count < before || store->layer_count > before + 1))
        return sm_fail(error, SM_AFRESH, NULL, "the layers that it had read are gone");
    if (!is_ours)
        return start_afresh(writer, error);
    writer->is_stored = store->layer_count > before;
    if (writer->is_stored)
        writer->statistics = sm_tile_store_layer(store, before)->statistics;
    if (!base->request.journal || !store->last_rows.tag)
        return writer->is_stored ? SM_OK : sm_journal_cut(store->journal, store->layers_end, error);
    base->resumed = base->resumable = true;
    base->resume = store->last_rows.checkpoint;
    writer->position = store->last_rows.checkpoint_rows;
    writer->statistics = store->last_rows.statistics;
    return SM_OK;
}

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    tiles_writer *writer = (tiles_writer *)base;
    sm_budget *budget = &base->job->budget;
    writer->store.budget = budget;
    writer->payload = sm_buffer_on(budget);
    writer->statistics = SM_NO_TILE_STATISTICS;
    for (size_t i = 0; i < SLICES; i++)
        writer->slices[i].encoder = sm_tile_row_encoder_on(budget, base->request.schema);
    SM_TRY(check_request(base, error));
    SM_TRY(sm_file_open(&writer->file, budget, base->request.path, SM_FILE_UPDATE, error));
    char *path = sm_sorter_spill_path(budget, base->request.path, base->job->temp_dir);
    sm_status status =
        path ? sm_journal_open(budget, path, &writer->store.journal, error) : sm_fail_memory(error);
    sm_free(budget, path);
    return status == SM_OK ? adopt_store(writer, error) : status;
}

/* ---- Rows ---- */

static void encode_slice(void *context, size_t index, size_t thread)
{
    (void)thread;
    tiles_writer *writer = context;
    slice *one = &writer->slices[index];
    size_t start = writer->count * index / writer->slice_count;
    size_t end = writer->count * (index + 1) / writer->slice_count;
    one->status = sm_tile_rows_encode(&one->encoder, writer->batch, writer->first + start, end - start,
                                      writer->statistics.rows + start, &one->error);
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    tiles_writer *writer = (tiles_writer *)base;
    sm_stored_rows head = { .tag = SM_STORED_ROWS,
                            .layer = base->request.tables_before,
                            .checkpoint = batch->checkpoint,
                            .checkpoint_rows = writer->position - first,
                            .statistics = writer->statistics };
    size_t stored = (size_t)SM_MIN(writer->statistics.rows - writer->position, count);
    writer->position += count;
    if (stored == count || writer->is_stored)
        return SM_OK;
    writer->batch = batch;
    writer->first = first + stored;
    writer->count = count - stored;
    writer->slice_count = SM_MIN(writer->count / SLICE_ROWS + 1, SLICES);
    sm_workers_for_each(base->job->workers, writer->slice_count, encode_slice, writer);

    size_t size = sizeof head, most = 2 * base->job->plan.piece_bytes;
    for (const slice *one = writer->slices; one < writer->slices + writer->slice_count; one++) {
        if (one->status != SM_OK) {
            *error = one->error;
            return one->status;
        }
        sm_tile_statistics_add(&head.statistics, &one->encoder.statistics);
        size += one->encoder.rows.size;
    }
    if (size > SM_MAX_VALUE_BYTES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a row of 2 GB or more cannot be tiled");
    if (!sm_buffer_reserve(&writer->payload, size))
        return sm_fail_memory(error);
    sm_buffer_append(&writer->payload, &head, sizeof head);
    for (slice *one = writer->slices; one < writer->slices + writer->slice_count; one++) {
        sm_buffer_append(&writer->payload, one->encoder.rows.data, one->encoder.rows.size);
        if (one->encoder.rows.size > most)
            sm_tile_row_encoder_free(&one->encoder);
    }
    writer->statistics = head.statistics;
    SM_TRY(sm_tile_store_append(&writer->store, writer->payload.data, size, error));
    sm_buffer_reset(&writer->payload, 2 * most);
    base->resumable = base->request.journal != NULL;
    return SM_OK;
}

/* ---- The end ---- */

static sm_span layer_name(const sm_writer *writer)
{
    if (writer->request.table)
        return sm_span_of(writer->request.table);
    if (writer->job->options.output_layer)
        return sm_span_of(writer->job->options.output_layer);
    return sm_span_of(writer->request.layer);
}

static void put_text(sm_buffer *into, const char *text)
{
    sm_buffer_append(into, text, strlen(text) + 1);
}

/* An earlier run may have stored some of the rows, so they are read back. */
static sm_status find_text(tiles_writer *writer, bool *has_text, sm_error *error)
{
    sm_tile_store *store = &writer->store;
    SM_TRY(sm_tile_store_load(store, error));
    sm_journal_entry entry = { .end = store->layers_end, .payload = sm_buffer_on(store->budget) };
    sm_span rows;
    sm_status status;
    while ((status = sm_tile_store_next(store, SM_STORED_ROWS, &entry, &rows, error)) == SM_OK && rows.data)
        sm_tile_rows_find_text(rows, has_text);
    sm_buffer_free(&entry.payload);
    return status;
}

static sm_status store_layer(tiles_writer *writer, sm_error *error)
{
    bool has_text[SM_MAX_FIELDS] = { false };
    if (writer->statistics.numbers_as_text)
        SM_TRY(find_text(writer, has_text, error));
    const sm_schema *schema = writer->base.request.schema;
    sm_buffer *payload = &writer->payload;
    sm_stored_layer head = { .tag = SM_STORED_LAYER,
                             .statistics = writer->statistics,
                             .field_count = schema->count };
    sm_span name = layer_name(&writer->base);
    sm_buffer_append(payload, &head, sizeof head);
    sm_buffer_append(payload, name.data, name.size = sm_utf8_prefix(name));
    put_text(payload, name.size ? "" : "layer");
    /* A table with no geometry has no `fields`, and is no layer of the archive. */
    sm_buffer_text(payload, schema->has_geometry ? "{" : "");
    for (size_t i = 0; schema->has_geometry && i < schema->count; i++) {
        sm_buffer_text(payload, i ? "," : "");
        sm_json_append_string(payload, sm_span_of(schema->fields[i].name));
        sm_buffer_format(payload, ":\"%s\"", sm_tile_field_type(&schema->fields[i], has_text[i]));
    }
    put_text(payload, schema->has_geometry ? "}" : "");
    put_text(payload, writer->base.request.recorded);
    for (size_t i = 0; i < schema->count; i++)
        put_text(payload, schema->fields[i].name);
    SM_TRY(sm_buffer_status(payload, error));
    return sm_tile_store_append(&writer->store, payload->data, payload->size, error);
}

static void warn_of_skipped_rows(tiles_writer *writer)
{
    sm_job *job = writer->base.job;
    const sm_tile_statistics *found = &writer->statistics;
    const char *name = SM_EXCERPT(layer_name(&writer->base));
    if (found->rows_without_geometry)
        sm_job_warn(job, "%s: rows with no geometry cannot be in tiles, and are skipped (%" PRIu64 ")", name,
                    found->rows_without_geometry);
    if (found->rows_beyond_limit)
        sm_job_warn(
            job, "%s: rows past 85.05 degrees north or south, where web maps end, are skipped (%" PRIu64 ")",
            name, found->rows_beyond_limit);
}

static void free_rows(tiles_writer *writer)
{
    for (size_t i = 0; i < SLICES; i++)
        sm_tile_row_encoder_free(&writer->slices[i].encoder);
    sm_buffer_free(&writer->payload);
}

static sm_status write_archive(tiles_writer *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    sm_tile_store *store = &writer->store;
    SM_TRY(sm_tile_store_load(store, error));
    bool is_empty = true;
    for (size_t i = 0; i < store->layer_count; i++)
        is_empty &= sm_box_is_empty(&sm_tile_store_layer(store, i)->statistics.box);
    if (is_empty)
        return sm_fail(error, SM_ERROR_DATA, base->request.final_path,
                       "no row has a geometry that a web map can show, and an archive must have a tile");
    SM_TRY(sm_write_zooms(base->job, store, &writer->file, error));
    if (base->job->options.page)
        SM_TRY(sm_page_write(base->job, base->request.final_path, error));
    SM_TRY(sm_pmtiles_complete(base, store, &writer->file, error));
    for (; base->zoom_count < store->zoom_count; base->zoom_count++)
        base->zooms[base->zoom_count] = store->zooms[base->zoom_count].summary;
    base->files_out = 1;
    writer->is_finished = true;
    return SM_OK;
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    tiles_writer *writer = (tiles_writer *)base;
    if (!writer->is_stored)
        SM_TRY(store_layer(writer, error));
    free_rows(writer);
    warn_of_skipped_rows(writer);
    sm_writer_skip_rows(base,
                        writer->statistics.rows_without_geometry + writer->statistics.rows_beyond_limit);
    return base->request.is_followed ? SM_OK : write_archive(writer, error);
}

static void close_writer(sm_writer *base)
{
    tiles_writer *writer = (tiles_writer *)base;
    /* The job removes a store that it does not mean to resume. */
    bool may_be_needed = base->resumable || base->request.table;
    sm_tile_store_close(&writer->store, writer->is_finished || !may_be_needed);
    sm_file_close(&writer->file);
    free_rows(writer);
}

const sm_writer_ops sm_pmtiles_writer = {
    .writer_size = sizeof(tiles_writer),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .close = close_writer,
};
