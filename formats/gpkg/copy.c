#ifdef SM_HAVE_SQLITE

#include "gpkg/copy.h"

#include "gpkg/blob.h"
#include "gpkg/loader.h"
#include "gpkg/record.h"
#include "gpkg/standard.h"
#include "gpkg/types.h"
#include "gpkg/walk.h"

/* SQLite writes its pages anywhere, so after this much the whole file is sent, which keeps the commit short.
 */
#define WRITEBACK_BYTES (4 * SM_MIB)
#define ROWS_BETWEEN_REPORTS 4096
#define FIXED_MEMORY (2 * SM_DB_MEMORY + 3 * SM_GPKG_LOAD_MEMORY + SM_MIB) /* The last is the walk's. */

typedef struct {
    const sm_gpkg_copy *plan;
    sm_walk walk;
    sm_buffer record, text;
    sm_cell *cells; /* Of the record: its key, its geometry if it has one, and the other fields. */
    size_t cell_count;
    sm_gpkg_loader loader;
    sm_gpkg_target target;
    sm_rtree_table index_table; /* Which `target` is, once the rows are in. */
    int64_t last_key;           /* In `target`, or 0 before its first row. */
    sm_rtree_packer index;
} copying;

void sm_gpkg_copy_column(sm_gpkg_copy *copy, sm_gpkg_column column, const char *name)
{
    sm_buffer_append(&copy->columns, &column, sizeof column);
    sm_buffer_byte(&copy->names, ',');
    sm_sql_append_name(&copy->names, name);
}

/* For a null, SQLite takes the next key, and appends the row without a search. */
static void add_key(copying *work, int64_t key)
{
    if (work->last_key > 0 && key - 1 == work->last_key)
        sm_cell_add_null(&work->target.rows);
    else
        sm_cell_add_integer(&work->target.rows, key);
    work->last_key = key;
}

static sm_status refuse_geometry(const sm_gpkg_copy *plan, uint32_t code, sm_error *error)
{
    uint32_t flat = sm_wkb_kind(code) + (plan->promote && sm_wkb_kind(code) <= SM_WKB_POLYGON ? 3 : 0);
    const char *remedy = "";
    if (!(plan->types & SM_WKB_EVERY_DIMENSION << flat))
        remedy = "choose the rows that fit with --geometry-type, or ";
    else if (plan->types & sm_wkb_type_bit(flat))
        remedy = "pass --force-2d, or ";
    else if (sm_wkb_has_z(code) && plan->types & sm_wkb_type_bit(flat + SM_WKB_Z))
        remedy = "pass --drop-m, or ";
    if (flat >= SM_WKB_MULTIPOINT && flat < SM_WKB_COLLECTION &&
        plan->types & SM_WKB_EVERY_DIMENSION << (flat - 3))
        remedy = "split it with --explode, or ";
    return sm_fail(error, SM_ERROR_DATA, plan->db->path,
                   "table \"%s\" cannot hold a %s%s; %s" SM_GPKG_USE_ANOTHER_LAYER,
                   SM_EXCERPT(sm_span_of(plan->table)), sm_wkb_kind_name(code), sm_wkb_suffix(code), remedy);
}

#define EMPTY_BYTES (SM_WKB_HEADER + 4 * sizeof(double))

/* A shapefile's lines and polygons are all read as multis, and most have one part. Gives that part, or an
 * empty one in `empty` if there is none. Any other geometry is given back. */
static sm_span only_part(sm_span wkb, uint8_t empty[EMPTY_BYTES])
{
    uint32_t code = sm_load_u32(wkb.data + 1), kind = sm_wkb_kind(code);
    if (kind < SM_WKB_MULTIPOINT || kind > SM_WKB_MULTIPOLYGON)
        return wkb;
    uint32_t parts = sm_load_u32(wkb.data + SM_WKB_HEADER);
    if (parts == 1)
        return (sm_span){ wkb.data + SM_WKB_HEADER + 4, wkb.size - SM_WKB_HEADER - 4 };
    if (parts)
        return wkb;
    static const double no_point[] = { NAN, NAN, NAN, NAN };
    uint8_t *body = sm_wkb_put_header(empty, code - (SM_WKB_MULTIPOINT - SM_WKB_POINT));
    sm_store_u32(body, 0);
    if (kind == SM_WKB_MULTIPOINT)
        memcpy(body, no_point, sizeof no_point);
    return (sm_span){ empty, SM_WKB_HEADER + (kind == SM_WKB_MULTIPOINT ? sm_wkb_stride(code) : 4) };
}

static sm_status copy_geometry(copying *work, int64_t key, sm_error *error)
{
    const sm_gpkg_copy *plan = work->plan;
    sm_buffer *row = &work->target.rows;
    sm_gpkg_blob blob;
    if (sm_gpkg_blob_parse(work->cells[1].bytes, &blob)) {
        sm_cell_add_null(row);
        return SM_OK;
    }
    sm_box box = sm_gpkg_blob_box(&blob);
    uint8_t empty[EMPTY_BYTES];
    if (!plan->promote && !(plan->types & sm_wkb_type_bit(sm_load_u32(blob.wkb.data + 1))))
        blob.wkb = only_part(blob.wkb, empty);
    uint32_t code = sm_load_u32(blob.wkb.data + 1), stored = code;
    if (plan->promote && sm_wkb_kind(code) <= SM_WKB_POLYGON)
        stored += SM_WKB_MULTIPOINT - SM_WKB_POINT;
    if (!(plan->types & sm_wkb_type_bit(stored)))
        return refuse_geometry(plan, code, error);
    size_t start = sm_cell_begin(row, SM_CELL_BLOB, blob.wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!row->failed)
        row->size += sm_gpkg_blob_write(blob.wkb, &box, plan->srs_id, plan->promote, row->data + start);
    sm_cell_end(row, start);
    return plan->index ? sm_rtree_add(&work->index, &key, &box, 1, error) : SM_OK;
}

static sm_status refuse_value(copying *work, const sm_gpkg_column *column, sm_cell cell, sm_error *error)
{
    const char *declared = NULL, *name = SM_EXCERPT(sm_span_of(column->from->name));
    SM_TRY(sm_gpkg_loader_wait(&work->loader, &(sm_gpkg_target){ 0 }, error));
    sqlite3_table_column_metadata(work->plan->db->handle, "main", work->plan->table, column->to.name,
                                  &declared, NULL, NULL, NULL, NULL);
    sm_gpkg_convert_cell(column->from, &(sm_field){ .type = SM_TYPE_TEXT }, &cell, &work->text);
    return sm_fail(error, SM_ERROR_DATA, work->plan->db->path,
                   "the %s column \"%s\" cannot hold \"%s\"; make a new column with --rename %s=NAME, or "
                   "pass --exclude %s",
                   SM_EXCERPT(sm_span_of(declared ? declared : "")), SM_EXCERPT(sm_span_of(column->to.name)),
                   SM_EXCERPT(cell.bytes), name, name);
}

static sm_status copy_value(copying *work, const sm_gpkg_column *column, sm_error *error)
{
    const sm_gpkg_layer *from = work->plan->from;
    size_t field = (size_t)(column->from - from->fields.fields);
    const sm_cell *stored = &work->cells[field && from->geometry ? field + 1 : field];
    sm_cell cell = *stored;
    bool fits = (!column->converts || sm_gpkg_convert_cell(column->from, &column->to, &cell, &work->text)) &&
                (!column->limit || sm_gpkg_is_within(&cell, column->limit));
    SM_TRY(sm_buffer_status(&work->text, error));
    if (!fits)
        return refuse_value(work, column, *stored, error);
    sm_cell_add(&work->target.rows, &cell);
    return SM_OK;
}

static sm_status copy_row(copying *work, int64_t key, sm_error *error)
{
    const sm_gpkg_copy *plan = work->plan;
    const sm_gpkg_column *columns = (const void *)plan->columns.data;
    SM_TRY(sm_walk_read(&work->walk, &work->record, error));
    if (!sm_db_record_read(sm_buffer_span(&work->record), work->cells, work->cell_count))
        return sm_fail(error, SM_ERROR_DATA, plan->from_file->path, "it was changed while in use");
    work->cells[0] = (sm_cell){ .tag = SM_CELL_INTEGER, .integer = work->walk.key };
    /* All at once, since a buffer that grows holds a huge row twice. */
    sm_buffer_reserve(&work->target.rows, work->record.size + SM_GPKG_BLOB_EXTRA + 16 * work->cell_count);
    add_key(work, key);
    if (plan->geometry)
        SM_TRY(copy_geometry(work, key, error));
    for (size_t i = 0; i < plan->columns.size / sizeof *columns; i++)
        SM_TRY(copy_value(work, &columns[i], error));
    sm_buffer_reset(&work->record, SM_GPKG_LOAD_MEMORY);
    return sm_gpkg_loader_end_row(&work->loader, &work->target, error);
}

static sm_status copy_rows(void *context, sm_error *error)
{
    copying *work = context;
    const sm_gpkg_copy *plan = work->plan;
    sm_job *job = plan->db->job;
    SM_TRY(
        sm_walk_open(&work->walk, &job->budget, plan->from_file, plan->from_file->path, plan->root, error));
    for (uint64_t rows = 0, unwritten = 0;; rows++) {
        bool has_row;
        SM_TRY(sm_walk_next(&work->walk, &has_row, error));
        if (!has_row)
            return sm_gpkg_loader_wait(&work->loader, &work->target, error);
        SM_TRY(copy_row(work, plan->renumbers ? plan->last_key + 1 + (int64_t)rows : work->walk.key, error));
        if ((unwritten += work->walk.size) >= WRITEBACK_BYTES) {
            sm_file_start_writeback(plan->file, 0, 0);
            unwritten = 0;
        }
        if (!unwritten || rows % ROWS_BETWEEN_REPORTS == 0)
            SM_TRY(sm_job_progress(job, "adding", rows, (double)rows / (double)plan->total_rows, error));
    }
}

static sm_status open_target(copying *work, sm_error *error)
{
    const sm_gpkg_copy *plan = work->plan;
    sm_buffer *names = &work->text;
    SM_TRY(sm_buffer_status(&plan->columns, error));
    SM_TRY(sm_buffer_status(&plan->names, error));
    sm_buffer_byte(names, '(');
    sm_sql_append_name(names, plan->key);
    if (plan->geometry) {
        sm_buffer_byte(names, ',');
        sm_sql_append_name(names, plan->geometry);
    }
    sm_buffer_append(names, plan->names.data, plan->names.size);
    sm_buffer_format(names, ")");
    SM_TRY(sm_buffer_status(names, error));
    size_t count = (plan->geometry ? 2 : 1) + plan->columns.size / sizeof(sm_gpkg_column);
    return sm_gpkg_target_open(&work->target, plan->db, plan->table, (const char *)names->data, count, error);
}

static sm_status take_old_box(copying *work, sqlite3_stmt *entry, sm_error *error)
{
    int64_t key = sqlite3_column_int64(entry, 0);
    sm_box box = { .xmin = sqlite3_column_double(entry, 1),
                   .xmax = sqlite3_column_double(entry, 2),
                   .ymin = sqlite3_column_double(entry, 3),
                   .ymax = sqlite3_column_double(entry, 4) };
    if (work->index.count % ROWS_BETWEEN_REPORTS == 0)
        SM_TRY(sm_job_progress(work->index.job, "indexing", work->index.count, -1, error));
    return sm_rtree_add(&work->index, &key, &box, 1, error);
}

static sm_status take_old_boxes(copying *work, sm_error *error)
{
    sm_db *db = work->plan->db;
    sqlite3_stmt *entries;
    sm_status status;
    bool has_row;
    SM_TRY(sm_db_prepare(db, &entries, error, "SELECT * FROM \"%w\"", work->plan->index));
    while ((status = sm_db_step(db, entries, &has_row, error)) == SM_OK && has_row &&
           (status = take_old_box(work, entries, error)) == SM_OK)
        continue;
    sqlite3_finalize(entries);
    return status;
}

static sm_status switch_table(copying *work, sm_rtree_table table, sm_error *error)
{
    sm_buffer *name = &work->text;
    SM_TRY(sm_gpkg_loader_wait(&work->loader, &work->target, error));
    sm_gpkg_target_close(&work->target);
    work->index_table = table;
    work->last_key = 0;
    name->size = 0;
    sm_buffer_format(name, "%s%s", work->plan->index, sm_gpkg_rtree_suffixes[table]);
    SM_TRY(sm_buffer_status(name, error));
    return sm_gpkg_target_open(&work->target, work->plan->db, (const char *)name->data, "", 2, error);
}

static sm_status add_index_row(void *context, sm_rtree_table table, int64_t key, const sm_cell *value,
                               sm_error *error)
{
    copying *work = context;
    if (table != work->index_table)
        SM_TRY(switch_table(work, table, error));
    add_key(work, key);
    sm_cell_add(&work->target.rows, value);
    return sm_gpkg_loader_end_row(&work->loader, &work->target, error);
}

static sm_status repack_index(copying *work, sm_error *error)
{
    SM_TRY(take_old_boxes(work, error));
    for (size_t i = 0; i < SM_RTREE_TABLES; i++)
        SM_TRY(sm_db_run(work->plan->db, error, "DELETE FROM \"%w%s\"", work->plan->index,
                         sm_gpkg_rtree_suffixes[i]));
    work->index_table = SM_RTREE_TABLES;
    SM_TRY(sm_rtree_pack(&work->index, add_index_row, work, error));
    return sm_gpkg_loader_wait(&work->loader, &work->target, error);
}

static sm_status run_copy(copying *work, sm_error *error)
{
    const sm_gpkg_copy *plan = work->plan;
    sm_job *job = plan->db->job;
    work->cell_count = plan->from->fields.count + (plan->from->geometry != NULL);
    if (!(work->cells = sm_alloc_array(&job->budget, work->cell_count, sizeof *work->cells)))
        return sm_fail_memory(error);
    size_t memory = job->plan.source_memory + job->plan.writer_memory; /* The source has been closed. */
    if (plan->index)
        SM_TRY(sm_rtree_open(&work->index, job, SM_MAX(memory * 3 / 4, FIXED_MEMORY + SM_MIB) - FIXED_MEMORY,
                             error));
    SM_TRY(open_target(work, error));
    SM_TRY(sm_window_guard(copy_rows, work, error));
    return plan->index ? repack_index(work, error) : SM_OK;
}

sm_status sm_gpkg_copy_rows(const sm_gpkg_copy *copy, sm_error *error)
{
    sm_budget *budget = &copy->db->job->budget;
    copying work = {
        .plan = copy, .record = sm_buffer_on(budget), .text = sm_buffer_on(budget), .loader.db = copy->db
    };
    sm_status status = run_copy(&work, error);
    sm_gpkg_loader_stop(&work.loader);
    sm_gpkg_target_close(&work.target);
    sm_rtree_close(&work.index);
    sm_walk_close(&work.walk);
    sm_free(budget, work.cells);
    sm_buffer_free(&work.record);
    sm_buffer_free(&work.text);
    return status;
}

#endif
