/* Loads the rows into a bare table, in transactions that the journal vouches for. The last transaction adds
 * the R-tree and everything else that makes the database a GeoPackage. */
#ifdef SM_HAVE_SQLITE

#include <inttypes.h>
#include <xxhash.h>

#include "gpkg/blob.h"
#include "gpkg/catalog.h"
#include "gpkg/gpkg.h"
#include "gpkg/rtree.h"
#include "gpkg/types.h"
#include "io/file.h"
#include "io/path.h"

#define PAGE_BYTES 16384
#define MAX_ROW_BYTES (950 * SM_MIB) /* A stock SQLite stops at 10^9. */
#define INDEX_BYTES_PER_ROW 38
#define CATALOG_PAGES 20
#define WRITEBACK_BYTES (4 * SM_MIB)

/* A commit waits for the disk, so commits grow apart as the file grows. */
#define LEAST_COMMIT_BYTES (4 * SM_MIB)
#define MOST_COMMIT_BYTES (256 * SM_MIB)
#define COMMIT_SHARE 8

/* Up to here, promoting rows in place is quicker than reading the input again. */
#define EARLY_BYTES (16 * SM_MIB)

/* What the table holds. Stored in journals. */
typedef struct {
    uint64_t rows, bytes;
    uint64_t hash; /* The sum of the rows' hashes. */
    uint64_t nans;
    sm_extent extent; /* Its types are the input's, before any promotion. */
    sm_mark next;
} tally;

typedef struct {
    sm_writer base;
    sm_gpkg_catalog catalog;
    sm_db db;
    sm_file file; /* The same file, to start its writeback. */
    sm_gpkg_loader loader;
    sm_gpkg_target table;
    sm_rtree_packer index;
    tally held;
    uint64_t committed_bytes, written_back;
} gpkg_writer;

/* The kind to declare for a set of types, or 0 for GEOMETRY. */
static uint32_t common_kind(uint64_t types, bool *promote)
{
    uint32_t kinds = (uint32_t)(types | types >> 8 | types >> 16 | types >> 24) & 0xFF;
    *promote = false;
    for (uint32_t kind = SM_WKB_POINT; kind <= SM_WKB_COLLECTION; kind++) {
        uint32_t multi = kind + SM_WKB_MULTIPOINT - SM_WKB_POINT;
        if (kinds == 1u << kind)
            return kind;
        *promote = kind <= SM_WKB_POLYGON && kinds == (1u << kind | 1u << multi);
        if (*promote)
            return multi;
    }
    return 0;
}

static bool needs_promotion(uint64_t types)
{
    bool promote;
    common_kind(types, &promote);
    return promote;
}

static uint64_t hash_row(const sm_buffer *cells, size_t start, uint64_t key)
{
    return cells->size > start ? XXH3_64bits(cells->data + start, cells->size - start) * (2 * key + 1) : 0;
}

static sm_status index_stored_row(gpkg_writer *writer, sm_buffer *scratch, int64_t key, sm_error *error)
{
    const uint8_t *at = scratch->data;
    sm_cell cell = sm_cell_next(&at);
    sm_gpkg_blob blob;
    if (cell.tag != SM_CELL_BLOB || sm_gpkg_blob_parse(cell.bytes, &blob) || blob.is_empty)
        return SM_OK;
    if (!blob.has_envelope && blob.wkb.size >= SM_WKB_HEADER + 16) {
        blob.envelope = SM_EMPTY_BOX;
        sm_box_add_points(&blob.envelope, blob.wkb.data + SM_WKB_HEADER, 1, 16);
    }
    return sm_rtree_add(&writer->index, key, &blob.envelope, error);
}

/* Reads the table back for its hash, and if asked for the boxes that the R-tree needs. */
static sm_status scan_table(gpkg_writer *writer, bool for_index, uint64_t *hash, sm_error *error)
{
    sm_job *job = writer->base.job;
    sqlite3_stmt *scan;
    SM_TRY(sm_db_prepare(&writer->db, &scan, error, "SELECT * FROM \"%w\"", writer->catalog.table));
    sm_buffer row = sm_buffer_on(&job->budget);
    sm_status status;
    bool has_row;
    *hash = 0;
    for (uint64_t done = 0; (status = sm_db_step(&writer->db, scan, &has_row, error)) == SM_OK && has_row;
         done++) {
        int64_t key = sqlite3_column_int64(scan, 0);
        row.size = 0;
        sm_db_pack_row(scan, 1, &row);
        *hash += hash_row(&row, 0, (uint64_t)key);
        status = sm_buffer_status(&row, error);
        if (status == SM_OK && for_index)
            status = index_stored_row(writer, &row, key, error);
        if (status == SM_OK && for_index && done % 4096 == 0)
            status = sm_job_progress(job, "resuming", done, (double)done / (double)writer->held.rows, error);
        if (status != SM_OK)
            break;
    }
    sm_buffer_free(&row);
    sqlite3_finalize(scan);
    return status;
}

static sm_status connect(gpkg_writer *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    const char *path = writer->base.request.path;
    size_t fixed = SM_DB_MEMORY + 5 * SM_GPKG_LOAD_MEMORY + sizeof *writer;
    size_t for_sorting = SM_MAX(job->plan.writer_memory, fixed + 512 * SM_KIB) - fixed;
    SM_TRY(sm_file_open(&writer->file, &job->budget, path, SM_FILE_UPDATE, error));
    SM_TRY(sm_db_open(&writer->db, job, path, SM_DB_WRITE, error));
    writer->loader.db = &writer->db;
    if (writer->base.request.schema->has_geometry)
        SM_TRY(sm_rtree_open(&writer->index, job, for_sorting, error));
    return sm_db_run(&writer->db, error,
                     "PRAGMA page_size = %d; PRAGMA auto_vacuum = NONE; PRAGMA secure_delete = OFF;"
                     "PRAGMA journal_mode = DELETE; PRAGMA synchronous = NORMAL; BEGIN",
                     PAGE_BYTES);
}

static void disconnect(gpkg_writer *writer)
{
    sm_gpkg_loader_stop(&writer->loader);
    sm_gpkg_target_close(&writer->table);
    sm_rtree_close(&writer->index);
    sm_db_close(&writer->db);
    sm_file_close(&writer->file);
}

/* Whether the database has the rows that `held` stands for. Any that follow them are deleted. */
static sm_status adopt_table(gpkg_writer *writer, sm_error *error)
{
    sm_db *db = &writer->db;
    int64_t objects;
    uint64_t hash;
    SM_TRY(connect(writer, error));
    SM_TRY(sm_db_integer(db, &objects, error, "SELECT count(*) FROM sqlite_master"));
    sm_db_watch(db, "resuming");
    SM_TRY(sm_db_check_pages(db, error));
    sm_db_watch(db, NULL);
    SM_TRY(sm_db_run(db, error, "DELETE FROM \"%w\" WHERE \"%w\" > %lld", writer->catalog.table,
                     writer->catalog.key, (long long)writer->held.rows));
    SM_TRY(scan_table(writer, writer->base.request.schema->has_geometry, &hash, error));
    if (objects != 1 || hash != writer->held.hash)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is not as the last run left it");
    return SM_OK;
}

static sm_status try_resuming(gpkg_writer *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    sm_journal_entry entry = { .payload = sm_buffer_on(&base->job->budget) };
    sm_status status;
    bool found;
    while ((status = sm_journal_next(base->request.journal, SM_ENTRY_WRITER, &entry, &found, error)) ==
               SM_OK &&
           found && entry.payload.size == sizeof writer->held)
        memcpy(&writer->held, entry.payload.data, sizeof writer->held);
    sm_buffer_free(&entry.payload);
    if (status != SM_OK || !writer->held.rows)
        return status;

    base->resumable = true;
    status = adopt_table(writer, error);
    if (status == SM_OK) {
        base->resumed = true;
        base->resume = writer->held.next;
        writer->committed_bytes = writer->held.bytes;
    }
    if (status != SM_ERROR_DATA)
        return status;
    sm_job_warn(base->job, "starting afresh, as the partial GeoPackage cannot be used: %s", error->cause);
    disconnect(writer);
    memset(&writer->index, 0, sizeof writer->index);
    writer->held = (tally){ 0 };
    base->resumable = false;
    return SM_OK;
}

static sm_status forget_journal_entries(sm_writer *base, sm_error *error)
{
    sm_journal_entry entry = { .payload = sm_buffer_on(&base->job->budget) };
    bool found;
    sm_status status = sm_journal_next(base->request.journal, SM_ENTRY_WRITER, &entry, &found, error);
    sm_buffer_free(&entry.payload);
    return status == SM_OK && found ? sm_journal_cut(base->request.journal, entry.start, error) : status;
}

static sm_status remove_side_files(const sm_writer *base, sm_error *error)
{
    static const char *const suffixes[] = { "-journal", "-wal", "-shm" };
    for (size_t i = 0; i < SM_COUNT(suffixes); i++) {
        char *path = sm_path_format(&base->job->budget, "%s%s", base->request.path, suffixes[i]);
        if (!path)
            return sm_fail_memory(error);
        sm_status status = sm_path_remove(path) ? SM_OK : sm_fail_errno(error, path, "remove");
        sm_free(&base->job->budget, path);
        SM_TRY(status);
    }
    return SM_OK;
}

static sm_status start_afresh(gpkg_writer *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    SM_TRY(forget_journal_entries(base, error));
    SM_TRY(remove_side_files(base, error));
    SM_TRY(sm_file_open(&writer->file, &base->job->budget, base->request.path, SM_FILE_CREATE, error));
    sm_file_close(&writer->file);
    writer->held.extent = SM_EMPTY_EXTENT;
    SM_TRY(connect(writer, error));
    return sm_gpkg_create_table(&writer->catalog, &writer->db, error);
}

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    gpkg_writer *writer = (gpkg_writer *)base;
    SM_TRY(sm_gpkg_catalog_init(&writer->catalog, base->job, &base->request, error));
    SM_TRY(try_resuming(writer, error));
    if (!base->resumed)
        SM_TRY(start_afresh(writer, error));
    return sm_gpkg_target_open(&writer->table, &writer->db, writer->catalog.table, true, error);
}

/* An SQL function over blobs that we wrote ourselves. */
static void promote_blob(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    sm_gpkg_blob blob;
    const uint8_t *bytes = sqlite3_value_blob(values[0]);
    if (!bytes || sm_gpkg_blob_parse((sm_span){ bytes, (size_t)sqlite3_value_bytes(values[0]) }, &blob))
        return;
    uint8_t *promoted = sqlite3_malloc64(blob.wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!promoted) {
        sqlite3_result_error_nomem(context);
        return;
    }
    sm_box box = sm_gpkg_box_of(blob.wkb);
    size_t size = sm_gpkg_blob_write(blob.wkb, &box, blob.srs_id, true, promoted);
    sqlite3_result_blob64(context, promoted, size, sqlite3_free);
}

static sm_status promote_in_place(gpkg_writer *writer, sm_error *error)
{
    sm_db *db = &writer->db;
    const char *column = writer->catalog.geometry;
    SM_TRY(sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    SM_TRY(sm_db_status(
        db, sqlite3_create_function(db->handle, "promote", 1, SQLITE_UTF8, NULL, promote_blob, NULL, NULL),
        error));
    /* In slices, since SQLite may list all the rows of an UPDATE in memory before it starts. */
    for (uint64_t done = 0, slice = 8192; done < writer->held.rows; done += slice) {
        SM_TRY(sm_job_progress(db->job, "promoting", done, (double)done / (double)writer->held.rows, error));
        SM_TRY(sm_db_run(
            db, error,
            "UPDATE OR ROLLBACK \"%w\" SET \"%w\" = promote(\"%w\") WHERE \"%w\" BETWEEN %lld AND %lld",
            writer->catalog.table, column, column, writer->catalog.key, (long long)done + 1,
            (long long)(done + slice)));
    }
    return writer->base.request.journal ? scan_table(writer, false, &writer->held.hash, error) : SM_OK;
}

/* Singles are promoted for as long as they are mixed only with their own multis. When new rows start or
 * end that state, the earlier ones are wrong. */
static sm_status admit_types(gpkg_writer *writer, uint64_t types, bool *promote, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    uint64_t stored = writer->held.extent.types, before = stored | request->schema->geometry_types;
    *promote = needs_promotion(before | types);
    if (!stored || *promote == needs_promotion(before))
        return SM_OK;
    bool can_redo = request->journal && !request->schema->geometry_types;
    if (*promote && (!can_redo || writer->held.bytes <= EARLY_BYTES))
        return promote_in_place(writer, error);
    if (can_redo)
        return sm_fail(error, SM_REDO, NULL, "a late geometry changes the type of the GeoPackage's layer");
    sm_job_warn(writer->base.job,
                "single geometries were promoted to multi before other types turned up; they "
                "stay so, in a layer declared GEOMETRY");
    return SM_OK;
}

static void pack_geometry(gpkg_writer *writer, const sm_batch *batch, size_t row, bool promote)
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

static sm_status write_row(gpkg_writer *writer, const sm_batch *batch, size_t row, bool promote,
                           sm_error *error)
{
    const sm_schema *schema = writer->base.request.schema;
    sm_buffer *cells = &writer->table.rows;
    size_t start = cells->size;
    uint64_t key = ++writer->held.rows;
    if (schema->has_geometry) {
        pack_geometry(writer, batch, row, promote);
        SM_TRY(sm_rtree_add(&writer->index, (int64_t)key, &batch->boxes[row], error));
    }
    for (size_t i = 0; i < schema->count; i++) {
        const sm_column *column = &batch->columns[i];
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
        writer->held.hash += hash_row(cells, start, key);
    return sm_gpkg_loader_end_row(&writer->loader, &writer->table, error);
}

static sm_status commit(gpkg_writer *writer, sm_error *error)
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
    gpkg_writer *writer = (gpkg_writer *)base;
    bool promote = false;
    if (base->request.schema->has_geometry) {
        sm_extent extent = SM_EMPTY_EXTENT;
        sm_batch_extend(batch, first, count, &extent);
        SM_TRY(admit_types(writer, extent.types, &promote, error));
        sm_extent_merge(&writer->held.extent, &extent);
    }
    for (size_t row = first; row < first + count; row++)
        SM_TRY(write_row(writer, batch, row, promote, error));
    writer->held.next = batch->mark;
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

static sm_status count_bytes(gpkg_writer *writer, uint64_t *size, sm_error *error)
{
    int64_t pages;
    SM_TRY(sm_db_integer(&writer->db, &pages, error, "PRAGMA page_count"));
    *size = (uint64_t)pages * PAGE_BYTES;
    return SM_OK;
}

static sm_status measure(sm_writer *base, uint64_t *size, sm_error *error)
{
    gpkg_writer *writer = (gpkg_writer *)base;
    SM_TRY(sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    SM_TRY(count_bytes(writer, size, error));
    *size += writer->index.count * INDEX_BYTES_PER_ROW + CATALOG_PAGES * PAGE_BYTES;
    return SM_OK;
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    gpkg_writer *writer = (gpkg_writer *)base;
    const sm_schema *schema = base->request.schema;
    /* Indexing many rows takes a while, and stopping it should not cost rows. */
    SM_TRY(base->resumable ? commit(writer, error)
                           : sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    sm_gpkg_target_close(&writer->table);
    if (schema->has_geometry)
        SM_TRY(sm_rtree_write(&writer->index, &writer->loader, writer->catalog.index, error));

    bool promoted;
    sm_extent extent = writer->held.extent;
    uint32_t kind = common_kind(extent.types | schema->geometry_types, &promoted);
    extent.types = extent.types ? extent.types : schema->geometry_types;
    SM_TRY(sm_gpkg_describe_table(&writer->catalog, &writer->db, writer->held.rows, &extent, kind, error));
    SM_TRY(count_bytes(writer, &base->bytes_out, error));
    SM_TRY(sm_db_run(&writer->db, error, "COMMIT"));
    disconnect(writer);
    base->files_out = 1;
    if (writer->held.nans)
        sm_job_warn(base->job, "%" PRIu64 " NaN values were written as null, since SQLite has no NaN",
                    writer->held.nans);
    return SM_OK;
}

static void close_writer(sm_writer *base)
{
    gpkg_writer *writer = (gpkg_writer *)base;
    sm_error unused;
    disconnect(writer);
    if (!base->resumable) /* After a failed write, SQLite leaves its journal for the next run to play back. */
        (void)remove_side_files(base, &unused);
    sm_gpkg_catalog_free(&writer->catalog);
}

const sm_writer_ops sm_gpkg_writer = {
    .writer_size = sizeof(gpkg_writer),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .measure = measure,
    .close = close_writer,
};

#endif
