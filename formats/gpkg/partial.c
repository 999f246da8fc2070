#ifdef SM_HAVE_SQLITE

#include "gpkg/partial.h"

#include "gpkg/blob.h"
#include "gpkg/gpkg.h"
#include "gpkg/srs.h"
#include "io/path.h"

static sm_status index_stored_row(sm_gpkg_output *writer, sm_buffer *scratch, int64_t key, sm_error *error)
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
static sm_status scan_table(sm_gpkg_output *writer, bool for_index, uint64_t *hash, sm_error *error)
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
        *hash += sm_gpkg_hash_row(&row, 0, (uint64_t)key);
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

static sm_status connect(sm_gpkg_output *writer, sm_error *error)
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
                     SM_GPKG_PAGE_BYTES);
}

static void disconnect(sm_gpkg_output *writer)
{
    sm_gpkg_loader_stop(&writer->loader);
    sm_gpkg_target_close(&writer->table);
    sm_rtree_close(&writer->index);
    sm_db_close(&writer->db);
    sm_file_close(&writer->file);
}

/* Whether the database has the rows that `held` stands for. Any that follow them are deleted. */
static sm_status adopt_table(sm_gpkg_output *writer, sm_error *error)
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
                     writer->catalog.key, (long long)writer->held.last_key));
    SM_TRY(scan_table(writer, writer->base.request.schema->has_geometry, &hash, error));
    if (objects != 1 || hash != writer->held.hash)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is not as the last run left it");
    return SM_OK;
}

static sm_status try_resuming(sm_gpkg_output *writer, sm_error *error)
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
    writer->held = (sm_gpkg_tally){ 0 };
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

static sm_status remove_sidecars(const sm_writer *base, sm_error *error)
{
    return sm_path_remove_sidecars(&base->job->budget, base->request.path, SM_GPKG_SIDECARS, error);
}

static sm_status start_afresh(sm_gpkg_output *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    SM_TRY(forget_journal_entries(base, error));
    SM_TRY(remove_sidecars(base, error));
    SM_TRY(sm_file_open(&writer->file, &base->job->budget, base->request.path, SM_FILE_CREATE, error));
    sm_file_close(&writer->file);
    writer->held.extent = SM_EMPTY_EXTENT;
    SM_TRY(connect(writer, error));
    return sm_gpkg_create_table(&writer->catalog, &writer->db, error);
}

static sm_status add_to_finished(sm_gpkg_output *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    int64_t tables = 0;
    base->resumable = true;
    writer->held.extent = SM_EMPTY_EXTENT;
    sm_status status =
        sm_path_inspect(base->request.path, NULL) == SM_PATH_FILE ? connect(writer, error) : SM_ERROR_DATA;
    if (status == SM_OK)
        status = sm_db_integer(&writer->db, &tables, error, "SELECT count(*) FROM gpkg_contents");
    if (status == SM_ERROR_DATA || (status == SM_OK && (uint64_t)tables != base->request.tables_before))
        return sm_fail(error, SM_AFRESH, NULL, "the partial GeoPackage is not as the last run left it");
    SM_TRY(status);
    SM_TRY(sm_gpkg_srs_avoid_others(&writer->db, base->request.schema, &writer->catalog.srs_id, error));
    return sm_gpkg_create_table(&writer->catalog, &writer->db, error);
}

sm_status sm_gpkg_partial_open(sm_gpkg_output *writer, sm_error *error)
{
    if (writer->base.request.tables_before)
        return add_to_finished(writer, error);
    SM_TRY(try_resuming(writer, error));
    return writer->base.resumed ? SM_OK : start_afresh(writer, error);
}

void sm_gpkg_partial_close(sm_gpkg_output *writer)
{
    sm_error unused;
    disconnect(writer);
    /* After a failed write, SQLite leaves its journal for the next run to play back. */
    if (!writer->base.resumable)
        (void)remove_sidecars(&writer->base, &unused);
}

sm_status sm_gpkg_partial_rehash(sm_gpkg_output *writer, sm_error *error)
{
    return writer->base.request.journal ? scan_table(writer, false, &writer->held.hash, error) : SM_OK;
}

#endif
