/* Loads the rows into a bare table, in transactions that the journal vouches for. The last transaction adds
 * the R-tree and everything else that makes the database a GeoPackage. */
#ifdef SM_HAVE_SQLITE

#include <inttypes.h>

#include "gpkg/blob.h"
#include "gpkg/gpkg.h"
#include "gpkg/partial.h"
#include "gpkg/promotion.h"
#include "gpkg/types.h"

#define MAX_ROW_BYTES (950 * SM_MIB) /* A stock SQLite stops at 10^9. */
#define INDEX_BYTES_PER_ROW 38
#define SINGLES_MEMORY (64 * SM_KIB)
#define CATALOG_PAGES 20             /* About what the standard's own tables take. */
#define WRITEBACK_BYTES (4 * SM_MIB) /* Keeps the disk busy, so that a commit is short. */

/* A commit waits for the disk, so commits grow apart as the file grows. */
#define LEAST_COMMIT_BYTES (4 * SM_MIB)
#define MOST_COMMIT_BYTES (256 * SM_MIB)
#define COMMIT_SHARE 8

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    writer->singles = sm_spool_on(&base->job->budget, SINGLES_MEMORY, base->job->temp_dir);
    SM_TRY(sm_gpkg_catalog_init(&writer->catalog, base->job, &base->request, error));
    SM_TRY(sm_gpkg_partial_open(writer, error));
    return sm_gpkg_target_open(&writer->table, &writer->db, writer->catalog.table, !writer->catalog.key_field,
                               error);
}

static void pack_geometry(sm_gpkg_output *writer, const sm_batch *batch, size_t row, bool promote)
{
    sm_buffer *cells = &writer->table.rows;
    if (!batch->geometry.valid[row]) {
        sm_cell_add_null(cells);
        return;
    }
    sm_span wkb = sm_column_get(&batch->geometry, row);
    size_t start = sm_cell_begin(cells, SM_CELL_BLOB, wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!cells->failed)
        cells->size +=
            sm_gpkg_blob_write(wkb, &batch->boxes[row], writer->catalog.srs_id, promote, cells->data + start);
    sm_cell_end(cells, start);
}

/* Moves `last_key` on to this row's, and packs it if it is a field. */
static sm_status take_key(sm_gpkg_output *writer, const sm_batch *batch, size_t row, sm_error *error)
{
    const sm_field *field = writer->catalog.key_field;
    if (!field) {
        writer->held.last_key++;
        return SM_OK;
    }
    const sm_column *column = &batch->columns[field - writer->base.request.schema->fields];
    int64_t key = column->valid[row] ? sm_load_i64(sm_column_get(column, row).data) : 0;
    if (!column->valid[row] || (writer->held.rows && key <= writer->held.last_key))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the key of record %" PRIu64
                       " is null or out of order; keep it as a column with --column-type %s=text",
                       batch->records[row], SM_EXCERPT(sm_span_of(sm_field_source_name(field))));
    writer->held.last_key = key;
    sm_cell_add_integer(&writer->table.rows, key);
    return SM_OK;
}

static sm_status write_row(sm_gpkg_output *writer, const sm_batch *batch, size_t row, bool promote,
                           sm_error *error)
{
    const sm_schema *schema = writer->base.request.schema;
    sm_buffer *cells = &writer->table.rows;
    SM_TRY(take_key(writer, batch, row, error));
    size_t start = cells->size;
    int64_t key = writer->held.last_key;
    writer->held.rows++;
    if (schema->has_geometry) {
        pack_geometry(writer, batch, row, promote);
        SM_TRY(sm_gpkg_note_row(writer, batch, row, error));
        SM_TRY(sm_rtree_add(&writer->index, key, &batch->boxes[row], error));
    }
    for (size_t i = 0; i < schema->count; i++) {
        const sm_column *column = &batch->columns[i];
        if (&schema->fields[i] == writer->catalog.key_field)
            continue;
        if (!column->valid[row]) {
            sm_cell_add_null(cells);
            continue;
        }
        sm_gpkg_outcome outcome = sm_gpkg_pack_value(&schema->fields[i], sm_column_get(column, row), cells);
        writer->held.nans += outcome == SM_GPKG_NAN_AS_NULL;
        if (outcome == SM_GPKG_PAST_PRECISION)
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "record %" PRIu64 " has more digits in column \"%s\" than its type declares",
                           batch->records[row], SM_EXCERPT(sm_span_of(schema->fields[i].name)));
    }
    if (cells->size - start > MAX_ROW_BYTES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "record %" PRIu64
                       " is over 950 MiB, which is too large for SQLite: write Parquet instead",
                       batch->records[row]);
    writer->held.bytes += cells->size - start;
    if (writer->base.request.journal)
        writer->held.hash += sm_gpkg_hash_row(cells, start, (uint64_t)key);
    return sm_gpkg_loader_end_row(&writer->loader, &writer->table, error);
}

static sm_status commit(sm_gpkg_output *writer, sm_error *error)
{
    SM_TRY(sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    if (!writer->base.request.journal || writer->committed_bytes == writer->held.bytes)
        return SM_OK;
    SM_TRY(sm_db_run(&writer->db, error, "COMMIT; BEGIN"));
    SM_TRY(sm_journal_append(writer->base.request.journal, SM_ENTRY_WRITER,
                             (sm_span){ (const uint8_t *)&writer->held, sizeof writer->held }, error));
    writer->committed_bytes = writer->held.bytes;
    writer->base.resumable = true;
    return SM_OK;
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    bool promote = false;
    if (base->request.schema->has_geometry) {
        sm_extent extent = SM_EMPTY_EXTENT;
        sm_batch_extend(batch, first, count, &extent);
        SM_TRY(sm_gpkg_admit_types(writer, extent.types, &promote, error));
        sm_extent_merge(&writer->held.extent, &extent);
    }
    for (size_t row = first; row < first + count; row++)
        SM_TRY(write_row(writer, batch, row, promote, error));
    writer->held.next = batch->checkpoint;
    writer->held.next.row += first + count;

    uint64_t bytes = writer->held.bytes;
    if (bytes - writer->written_back >= WRITEBACK_BYTES) {
        sm_file_start_writeback(&writer->file, 0, 0);
        writer->written_back = bytes;
    }
    uint64_t spacing = SM_MIN(SM_MAX(bytes / COMMIT_SHARE, LEAST_COMMIT_BYTES), MOST_COMMIT_BYTES);
    return base->request.journal && bytes - writer->committed_bytes >= spacing ? commit(writer, error)
                                                                               : SM_OK;
}

static sm_status count_bytes(sm_gpkg_output *writer, uint64_t *size, sm_error *error)
{
    int64_t pages;
    SM_TRY(sm_db_integer(&writer->db, &pages, error, "PRAGMA page_count"));
    *size = (uint64_t)pages * SM_GPKG_PAGE_BYTES;
    return SM_OK;
}

static sm_status predict_size(sm_writer *base, uint64_t *size, sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    SM_TRY(sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    SM_TRY(count_bytes(writer, size, error));
    *size += writer->index.count * INDEX_BYTES_PER_ROW + CATALOG_PAGES * SM_GPKG_PAGE_BYTES;
    return SM_OK;
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    const sm_schema *schema = base->request.schema;
    /* Indexing many rows takes a while, and stopping it should not cost rows. */
    SM_TRY(base->resumable ? commit(writer, error)
                           : sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    sm_gpkg_target_close(&writer->table);
    if (schema->has_geometry)
        SM_TRY(sm_rtree_write(&writer->index, &writer->loader, writer->catalog.index, error));

    bool promoted;
    sm_extent extent = writer->held.extent;
    uint32_t kind = sm_gpkg_common_kind(extent.types | schema->geometry_types, &promoted);
    extent.types = extent.types ? extent.types : schema->geometry_types;
    SM_TRY(sm_gpkg_describe_table(&writer->catalog, &writer->db, writer->held.rows, writer->held.last_key,
                                  &extent, kind, error));
    SM_TRY(count_bytes(writer, &base->bytes_out, error));
    SM_TRY(sm_db_run(&writer->db, error, "COMMIT"));
    sm_gpkg_partial_close(writer);
    base->files_out = 1;
    if (writer->held.nans)
        sm_job_warn(base->job, "%" PRIu64 " NaN values were written as null, since SQLite has no NaN",
                    writer->held.nans);
    return SM_OK;
}

static void close_writer(sm_writer *base)
{
    sm_gpkg_output *writer = (sm_gpkg_output *)base;
    sm_gpkg_partial_close(writer);
    sm_gpkg_catalog_free(&writer->catalog);
    sm_spool_close(&writer->singles);
}

const sm_writer_ops sm_gpkg_writer = {
    .writer_size = sizeof(sm_gpkg_output),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .predict_size = predict_size,
    .close = close_writer,
};

#endif
