/* Writes the pages of the table and of its R-tree. SQLite then adds the small tables that make the file a
 * GeoPackage. */
#ifdef SM_HAVE_SQLITE

#include <inttypes.h>

#include "gpkg/addition.h"
#include "gpkg/gpkg.h"
#include "gpkg/partial.h"
#include "gpkg/promotion.h"
#include "gpkg/record.h"

#define INDEX_BYTES_PER_ROW 38
#define SINGLES_MEMORY (64 * SM_KIB)
#define CATALOG_PAGES 20 /* About what the standard's own tables take. */

/* For SQLite's code, the output, the spools, and the windows that read rows back. */
#define FIXED_MEMORY (2 * SM_MIB)

/* A checkpoint ends a leaf early, so checkpoints grow apart as the file grows. */
#define LEAST_CHECKPOINT_BYTES (4 * SM_MIB)
#define MOST_CHECKPOINT_BYTES (32 * SM_MIB)
#define CHECKPOINT_SHARE 8

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    sm_job *job = base->job;
    size_t fixed = FIXED_MEMORY + 4 * job->plan.piece_bytes + sizeof *writer;
    writer->singles = sm_spool_on(&job->budget, SINGLES_MEMORY, job->temp_dir);
    writer->keys = sm_buffer_on(&job->budget);
    writer->held.extent = SM_EMPTY_EXTENT;
    sm_gpkg_encoder_open(&writer->encoder, job, &writer->table);
    SM_TRY(sm_gpkg_catalog_init(&writer->catalog, job, &base->request, error));
    if (base->request.is_addition)
        SM_TRY(sm_gpkg_check_addition(&writer->catalog, error));
    else if (base->request.schema->has_geometry)
        SM_TRY(sm_rtree_open(&writer->index, job, SM_MAX(job->plan.writer_memory, fixed + SM_MIB) - fixed,
                             error));
    return sm_gpkg_partial_open(writer, error);
}

static sm_status take_keys(sm_gpkg_output *writer, sm_gpkg_rows *rows, sm_error *error)
{
    const sm_field *field = rows->key_field;
    const sm_column *column = field ? &rows->batch->columns[field - rows->schema->fields] : NULL;
    sm_gpkg_tally *held = &writer->held;
    int64_t *keys = (void *)sm_buffer_reserve(&writer->keys, rows->count * sizeof *keys);
    if (!(rows->keys = keys))
        return sm_fail_memory(error);
    for (size_t i = 0, row = rows->first; i < rows->count; i++, row++) {
        keys[i] = column ? sm_load_i64(sm_column_get(column, row).data) : held->last_key + 1;
        if (column && (!column->valid[row] || (held->rows && keys[i] <= held->last_key)))
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "the key of record %" PRIu64
                           " is null or out of order; keep it as a column with --column-type %s=text",
                           rows->batch->records[row], SM_EXCERPT(sm_span_of(sm_field_source_name(field))));
        held->last_key = keys[i];
        held->rows++;
    }
    return SM_OK;
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    sm_gpkg_tally *held = &writer->held;
    sm_gpkg_rows rows = { .batch = batch,
                          .first = first,
                          .count = count,
                          .key_field = writer->catalog.key_field,
                          .schema = base->request.schema,
                          .srs_id = writer->catalog.srs_id };
    SM_TRY(take_keys(writer, &rows, error));
    if (rows.schema->has_geometry)
        SM_TRY(sm_gpkg_admit_geometries(writer, &rows, error));
    SM_TRY(sm_gpkg_encode(&writer->encoder, &rows, &held->bytes, &held->nans, error));
    if (writer->index.boxes)
        SM_TRY(sm_rtree_add(&writer->index, rows.keys, batch->boxes + first, count, error));
    held->next = batch->checkpoint;
    held->next.row += first + count;

    uint64_t spacing =
        SM_MIN(SM_MAX(held->bytes / CHECKPOINT_SHARE, LEAST_CHECKPOINT_BYTES), MOST_CHECKPOINT_BYTES);
    return held->bytes - writer->journaled_bytes >= spacing ? sm_gpkg_partial_checkpoint(writer, error)
                                                            : SM_OK;
}

static sm_status predict_size(sm_writer *base, uint64_t *size, sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    SM_TRY(sm_gpkg_encoder_wait(&writer->encoder, error));
    *size = sm_output_position(writer->output) + writer->index.count * INDEX_BYTES_PER_ROW +
            CATALOG_PAGES * SM_GPKG_PAGE_BYTES;
    return SM_OK;
}

typedef struct {
    sm_btree tables[SM_RTREE_TABLES];
    sm_buffer record;
} index_pages;

static sm_status add_index_row(void *context, sm_rtree_table table, int64_t key, const sm_cell *value,
                               sm_error *error)
{
    index_pages *pages = context;
    sm_buffer *bytes = &pages->record;
    sm_db_record_writer record;
    bytes->size = 0;
    if (!sm_db_record_begin(&record, bytes, SM_DB_RECORD_SIZE_ROOM + 1 + SM_DB_RECORD_TYPE_ROOM))
        return sm_fail_memory(error);
    sm_db_record_add_type(&record, SM_SERIAL_NULL);
    sm_db_record_add_cell(&record, value);
    SM_TRY(sm_buffer_status(bytes, error));
    size_t start = sm_db_record_end(&record);
    sm_span span = { bytes->data + start, bytes->size - start };
    return table == SM_RTREE_NODES && key == SM_RTREE_ROOT
               ? sm_btree_add_first(&pages->tables[table], key, span, error)
               : sm_btree_add(&pages->tables[table], key, span, error);
}

static sm_status fill_index(sm_gpkg_output *writer, index_pages *pages, uint32_t *roots, sm_error *error)
{
    sm_job *job = writer->base.job;
    for (size_t i = 0; i < SM_RTREE_TABLES; i++)
        SM_TRY(sm_btree_open(&pages->tables[i], &job->budget, job->temp_dir, writer->output, error));
    SM_TRY(sm_rtree_pack(&writer->index, add_index_row, pages, error));
    for (size_t i = 0; i < SM_RTREE_TABLES; i++)
        SM_TRY(sm_btree_finish(&pages->tables[i], &roots[i], error));
    return SM_OK;
}

static sm_status write_index(sm_gpkg_output *writer, uint32_t *roots, sm_error *error)
{
    index_pages pages = { .record = sm_buffer_on(&writer->base.job->budget) };
    sm_status status = fill_index(writer, &pages, roots, error);
    for (size_t i = 0; i < SM_RTREE_TABLES; i++)
        sm_btree_close(&pages.tables[i]);
    sm_buffer_free(&pages.record);
    return status;
}

/* 0 if no geometry has the dimension, 1 if all must have it, and 2 if they may. A layer of no one kind never
 * requires it, since GeoPandas could not open that layer. */
static int presence(uint32_t kind, uint64_t types, uint32_t with_dimension)
{
    if (!(types & with_dimension))
        return 0;
    return !kind || types & ~(uint64_t)with_dimension ? 2 : 1;
}

static sm_gpkg_summary sum_up(const sm_gpkg_output *writer)
{
    const sm_gpkg_tally *held = &writer->held;
    uint64_t possible = held->extent.types | writer->base.request.schema->geometry_types;
    uint64_t types = held->extent.types ? held->extent.types : possible;
    uint32_t kind = sm_gpkg_common_kind(possible, &(bool){ false });
    return (sm_gpkg_summary){ .rows = held->rows,
                              .last_key = held->last_key,
                              .box = held->extent.box,
                              .kind = kind,
                              .z = presence(kind, types, SM_WKB_ANY_Z),
                              .m = presence(kind, types, SM_WKB_ANY_M) };
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    sm_gpkg_roots roots = { 0 };
    SM_TRY(sm_gpkg_encoder_wait(&writer->encoder, error));
    /* Indexing many rows takes a while, and stopping it should not cost rows. */
    if (writer->journaled_bytes && writer->journaled_bytes < writer->held.bytes)
        SM_TRY(sm_gpkg_partial_checkpoint(writer, error));
    sm_gpkg_encoder_close(&writer->encoder);
    SM_TRY(sm_btree_finish(&writer->table, &roots.table, error));
    if (writer->index.boxes)
        SM_TRY(write_index(writer, roots.index, error));
    sm_gpkg_summary summary = sum_up(writer);
    SM_TRY(sm_gpkg_partial_finish(writer, &summary, &roots, error));
    base->files_out = 1;
    if (writer->held.nans)
        sm_job_warn(base->job, "%" PRIu64 " NaN values were written as null, since SQLite has no NaN",
                    writer->held.nans);
    return SM_OK;
}

static void close_writer(sm_writer *base)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    sm_gpkg_encoder_close(&writer->encoder);
    sm_rtree_close(&writer->index);
    sm_gpkg_partial_close(writer);
    sm_gpkg_catalog_free(&writer->catalog);
    sm_buffer_free(&writer->keys);
    sm_spool_close(&writer->singles);
}

const sm_writer_ops sm_gpkg_writer = {
    .writer_size = sizeof(sm_gpkg_output),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .predict_size = predict_size,
    .close = close_writer,
    .add_tables = sm_gpkg_add_tables,
    .has_table = sm_gpkg_has_table,
};

#endif
