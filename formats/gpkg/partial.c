/* A table's pages go after all that the file has. SQLite sees none of them until the header counts them, and
 * then writes only to the first page and to new ones. So the journal's checksums leave out the first page. */
#ifdef SM_HAVE_SQLITE

#include "gpkg/partial.h"

#include "gpkg/blob.h"
#include "gpkg/gpkg.h"
#include "gpkg/page.h"
#include "gpkg/record.h"
#include "gpkg/srs.h"
#include "gpkg/walk.h"
#include "io/adopt.h"
#include "io/path.h"

#define PAGE SM_GPKG_PAGE_BYTES

/* Offsets in the file's header. */
enum {
    PAGE_SIZE_AT = 16,
    VERSIONS_AT = 18,
    PAGE_COUNT_AT = 28,
    SCHEMA_FORMAT_AT = 44,
    ENCODING_AT = 56,
    USER_VERSION_AT = 60,
    APPLICATION_AT = 68
};

/* The first page of a database that has no table. */
static void make_first_page(uint8_t *page)
{
    static const uint8_t versions_and_fractions[] = { 1, 1, 0, 64, 32, 32 };
    memcpy(page, "SQLite format 3", PAGE_SIZE_AT);
    sm_page_store_u16(page + PAGE_SIZE_AT, PAGE);
    memcpy(page + VERSIONS_AT, versions_and_fractions, sizeof versions_and_fractions);
    sm_page_store_u32(page + SCHEMA_FORMAT_AT, 4);
    sm_page_store_u32(page + ENCODING_AT, SQLITE_UTF8);
    page[SM_SQLITE_HEADER] = SM_PAGE_LEAF;
    sm_page_store_u16(page + SM_SQLITE_HEADER + SM_PAGE_CELLS_START, PAGE);
}

/* Until SQLite has committed the table, there is no application id, and the user version is the number of
 * pages to go back to. */
static sm_status write_first_page(const sm_gpkg_output *writer, const sm_file *file, uint8_t *page,
                                  uint32_t page_count, sm_error *error)
{
    if (writer->base.request.tables_before)
        SM_TRY(sm_file_read_at(file, 0, page, PAGE, error));
    else
        make_first_page(page);
    sm_page_store_u32(page + PAGE_COUNT_AT, page_count);
    sm_page_store_u32(page + USER_VERSION_AT, writer->pages_before);
    sm_page_store_u32(page + APPLICATION_AT, 0);
    return sm_file_write_at(file, 0, (sm_span){ page, PAGE }, error);
}

static sm_status set_page_count(const sm_gpkg_output *writer, uint32_t page_count, sm_error *error)
{
    sm_budget *budget = &writer->base.job->budget;
    sm_file file = { 0 };
    uint8_t *page = sm_alloc(budget, PAGE);
    sm_status status = page ? sm_file_open(&file, budget, writer->base.request.path, SM_FILE_UPDATE, error)
                            : sm_fail_memory(error);
    if (status == SM_OK)
        status = write_first_page(writer, &file, page, page_count, error);
    sm_file_close(&file);
    sm_free(budget, page);
    return status;
}

static sm_status survey_finished(sm_gpkg_output *writer, sm_db *db, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    int64_t tables, is_committed, pages;
    if (sm_path_inspect(request->path, NULL) != SM_PATH_FILE)
        return SM_ERROR_DATA;
    SM_TRY(sm_db_open(db, writer->base.job, request->path, SM_DB_WRITE, error));
    SM_TRY(sm_db_integer(db, &tables, error, "SELECT count(*) FROM gpkg_contents"));
    SM_TRY(sm_db_integer(db, &is_committed, error, "PRAGMA application_id"));
    SM_TRY(sm_db_integer(db, &pages, error, "PRAGMA %s", is_committed ? "page_count" : "user_version"));
    uint64_t size = 0;
    sm_path_inspect(request->path, &size);
    if ((uint64_t)tables != request->tables_before || pages < 1 || (uint64_t)pages > size / PAGE)
        return SM_ERROR_DATA;
    writer->pages_before = (uint32_t)pages;
    return sm_gpkg_srs_avoid_others(db, request->schema, &writer->catalog.srs_id, error);
}

static sm_status find_start(sm_gpkg_output *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    writer->pages_before = 1;
    if (!base->request.tables_before)
        return sm_path_remove_sidecars(&base->job->budget, base->request.path, SM_GPKG_SIDECARS, error);
    sm_db db = { 0 };
    base->resumable = true;
    sm_status status = survey_finished(writer, &db, error);
    sm_db_close(&db);
    if (status == SM_ERROR_DATA)
        return sm_fail(error, SM_AFRESH, NULL, "the partial GeoPackage is not as the last run left it");
    return status;
}

/* An addition's only table needs no sync, as checksums vouch for it. Finished tables are taken on trust. */
static bool is_temporary(const sm_write_request *request)
{
    return request->is_addition && !request->table;
}

static sm_status open_table(sm_gpkg_output *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    SM_TRY(sm_output_open(&job->budget, writer->base.request.path, &writer->output, error));
    sm_output_keep(writer->output, (uint64_t)writer->pages_before * PAGE);
    if (is_temporary(&writer->base.request))
        sm_output_mark_temporary(writer->output);
    return sm_btree_open(&writer->table, &job->budget, job->temp_dir, writer->output, error);
}

void sm_gpkg_partial_close(sm_gpkg_output *writer)
{
    sm_btree_close(&writer->table);
    sm_output_close(writer->output);
    writer->output = NULL;
}

typedef struct {
    sm_gpkg_output *writer;
    const char *phase;
    sm_gpkg_record_visitor *visit;
    void *context;
    bool lists_leaves;
    sm_file file;
    sm_walk walk;
    sm_buffer record;
    uint64_t rows;
} scan;

static sm_status scan_leaf(scan *now, sm_error *error)
{
    for (bool has_row;; now->rows++) {
        SM_TRY(sm_walk_next(&now->walk, &has_row, error));
        if (!has_row)
            return SM_OK;
        if (!now->visit)
            continue;
        now->record.size = 0;
        SM_TRY(sm_walk_read(&now->walk, &now->record, error));
        SM_TRY(now->visit(now->context, now->walk.key, sm_buffer_span(&now->record), error));
    }
}

static sm_status scan_pages(void *context, sm_error *error)
{
    scan *now = context;
    sm_gpkg_output *writer = now->writer;
    sm_job *job = writer->base.job;
    uint64_t last = sm_output_position(writer->output) / PAGE;
    SM_TRY(sm_file_open(&now->file, &job->budget, writer->base.request.path, SM_FILE_READ, error));
    SM_TRY(sm_walk_open(&now->walk, &job->budget, &now->file, now->file.path, 0, error));
    for (uint32_t page = writer->pages_before + 1; page <= last; page++) {
        bool is_leaf;
        SM_TRY(sm_walk_enter_leaf(&now->walk, page, &is_leaf, error));
        SM_TRY(scan_leaf(now, error));
        if (is_leaf && now->lists_leaves)
            SM_TRY(sm_btree_list_page(&writer->table, page, now->walk.key, error));
        SM_TRY(sm_job_progress(job, now->phase, now->rows, (double)page / (double)last, error));
    }
    return SM_OK;
}

static sm_status run_scan(scan now, sm_error *error)
{
    now.record = sm_buffer_on(&now.writer->base.job->budget);
    sm_status status = sm_window_guard(scan_pages, &now, error);
    sm_buffer_free(&now.record);
    sm_walk_close(&now.walk);
    sm_file_close(&now.file);
    return status;
}

static sm_status write_out(sm_gpkg_output *writer, sm_error *error)
{
    SM_TRY(sm_gpkg_encoder_wait(&writer->encoder, error));
    SM_TRY(sm_btree_flush(&writer->table, error));
    return sm_output_checksum(writer->output, &writer->held.checksum, error);
}

sm_status sm_gpkg_partial_scan(sm_gpkg_output *writer, const char *phase, sm_gpkg_record_visitor *visit,
                               void *context, sm_error *error)
{
    SM_TRY(write_out(writer, error));
    SM_TRY(sm_output_flush(writer->output, error));
    return run_scan((scan){ .writer = writer, .phase = phase, .visit = visit, .context = context }, error);
}

static sm_status index_record(void *index, int64_t key, sm_span record, sm_error *error)
{
    sm_cell cells[2];
    sm_gpkg_blob blob;
    sm_box box = SM_EMPTY_BOX;
    if (sm_db_record_read(record, cells, SM_COUNT(cells)) && !sm_gpkg_blob_parse(cells[1].bytes, &blob))
        box = sm_gpkg_blob_box(&blob);
    return sm_rtree_add(index, &key, &box, 1, error);
}

/* Moves past the pages that the journal vouches for, and forgets its other entries. */
static sm_status adopt_pages(sm_gpkg_output *writer, sm_journal_entry *entry, sm_error *error)
{
    sm_writer *base = &writer->base;
    for (bool adopted;;) {
        SM_TRY(sm_adopt_next_entry(writer->output, base->request.journal, entry, sizeof writer->held,
                                   &adopted, error));
        if (!adopted)
            return SM_OK;
        memcpy(&writer->held, entry->payload.data, sizeof writer->held);
        base->resumed = base->resumable = true;
        SM_TRY(sm_job_progress(base->job, "resuming", writer->held.rows, -1, error));
    }
}

sm_status sm_gpkg_partial_open(sm_gpkg_output *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    SM_TRY(find_start(writer, error));
    SM_TRY(set_page_count(writer, writer->pages_before, error));
    SM_TRY(open_table(writer, error));
    sm_journal_entry entry = { .payload = sm_buffer_on(&base->job->budget) };
    sm_status status = adopt_pages(writer, &entry, error);
    sm_buffer_free(&entry.payload);
    if (status != SM_OK || !base->resumed)
        return status;
    base->resume = writer->held.next;
    writer->journaled_bytes = writer->held.bytes;
    return run_scan((scan){ .writer = writer,
                            .phase = "resuming",
                            .visit = writer->index.boxes ? index_record : NULL,
                            .context = &writer->index,
                            .lists_leaves = true },
                    error);
}

sm_status sm_gpkg_partial_checkpoint(sm_gpkg_output *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    SM_TRY(write_out(writer, error));
    SM_TRY(sm_journal_append(base->request.journal, SM_ENTRY_WRITER,
                             (sm_span){ (const uint8_t *)&writer->held, sizeof writer->held }, error));
    writer->journaled_bytes = writer->held.bytes;
    base->resumable |= base->request.journal != NULL;
    return SM_OK;
}

sm_status sm_gpkg_partial_rewind(sm_gpkg_output *writer, sm_error *error)
{
    sm_writer *base = &writer->base;
    sm_journal_entry entry = { .payload = sm_buffer_on(&base->job->budget) };
    bool found;
    sm_status status = sm_journal_next(base->request.journal, SM_ENTRY_WRITER, &entry, &found, error);
    sm_buffer_free(&entry.payload);
    SM_TRY(status);
    if (found)
        SM_TRY(sm_journal_cut(base->request.journal, entry.start, error));
    writer->journaled_bytes = 0;
    sm_gpkg_partial_close(writer);
    return open_table(writer, error);
}

static sm_status commit_table(sm_gpkg_output *writer, sm_db *db, const sm_gpkg_summary *summary,
                              const sm_gpkg_roots *roots, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    int64_t pages;
    SM_TRY(sm_db_open(db, writer->base.job, request->path, SM_DB_WRITE, error));
    /* With no earlier table, a stopped run leaves nothing to roll back to. */
    SM_TRY(sm_db_run(db, error,
                     "PRAGMA journal_mode = %s; PRAGMA secure_delete = OFF; PRAGMA synchronous = %s; BEGIN",
                     request->tables_before ? "DELETE" : "OFF", is_temporary(request) ? "OFF" : "NORMAL"));
    SM_TRY(sm_gpkg_adopt_table(&writer->catalog, db, summary, roots, error));
    SM_TRY(sm_db_integer(db, &pages, error, "PRAGMA page_count"));
    writer->base.bytes_out = (uint64_t)pages * PAGE;
    return sm_db_run(db, error, "COMMIT");
}

sm_status sm_gpkg_partial_finish(sm_gpkg_output *writer, const sm_gpkg_summary *summary,
                                 const sm_gpkg_roots *roots, sm_error *error)
{
    SM_TRY(is_temporary(&writer->base.request) ? sm_output_flush(writer->output, error)
                                               : sm_output_finish(writer->output, error));
    uint32_t pages = (uint32_t)(sm_output_position(writer->output) / PAGE);
    sm_gpkg_partial_close(writer);
    SM_TRY(set_page_count(writer, pages, error));
    sm_db db = { 0 };
    sm_status status = commit_table(writer, &db, summary, roots, error);
    sm_db_close(&db);
    return status;
}

#endif
