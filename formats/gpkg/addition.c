#ifdef SM_HAVE_SQLITE

#include "gpkg/addition.h"

#include "gpkg/append.h"
#include "gpkg/contents.h"
#include "gpkg/dataset.h"
#include "gpkg/functions.h"
#include "gpkg/srs.h"
#include "gpkg/types.h"

/* Each takes time in the number of the file's tables, so later layers are checked only as they are added. */
#define EARLY_CHECKS 8

/* A layer, with the rest of what its file says of it. A zeroed one may be freed. */
typedef struct {
    sm_gpkg_layer layer;
    sm_reader reader;
} description;

static sm_status describe(description *found, sm_db *db, const char *table, sm_error *error)
{
    sm_job *job = db->job;
    found->reader = (sm_reader){ .job = job, .path = db->path, .schema.budget = &job->budget };
    bool was_quiet = job->is_quiet; /* The warnings are about inputs. */
    job->is_quiet = true;
    sm_status status =
        sm_gpkg_layer_load(&found->layer, db, &found->reader,
                           &(sm_read_request){ .layer = table, .wants_primary_key = true }, error);
    job->is_quiet = was_quiet;
    return status;
}

static void free_description(description *found, sm_budget *budget)
{
    sm_gpkg_layer_free(&found->layer, budget);
    sm_schema_free(&found->reader.schema);
    sm_free(budget, found->reader.recorded);
}

static sm_status open_existing(sm_db *db, sm_job *job, const char *path, sm_error *error)
{
    SM_TRY(sm_db_open(db, job, path, SM_DB_UPDATE, error));
    SM_TRY(sm_gpkg_check_is_geopackage(db, error));
    return sm_db_count_schema(db, error);
}

static sm_status find_table(sm_db *db, const char *table, bool *found, sm_error *error)
{
    int64_t is_taken, is_raster;
    SM_TRY(sm_db_has_table(db, table, found, error));
    SM_TRY(sm_db_integer(
        db, &is_raster, error,
        "SELECT 1 FROM gpkg_contents WHERE table_name = %Q COLLATE NOCASE AND NOT " SM_GPKG_IS_VECTOR,
        table));
    SM_TRY(sm_db_integer(db, &is_taken, error,
                         "SELECT 1 FROM sqlite_master WHERE name = %Q COLLATE NOCASE AND type != 'trigger'"
                         " AND (type != 'table' OR NOT rootpage OR name LIKE 'rtree\\_%%' ESCAPE '\\')",
                         table));
    if (is_taken || is_raster)
        return sm_fail(
            error, SM_ERROR_DATA, db->path,
            "\"%s\" is a view, a raster or an index; give the layer another name with --output-layer",
            SM_EXCERPT(sm_span_of(table)));
    return SM_OK;
}

static sm_status find_requested(sm_db *db, const char *table, bool *found, sm_error *error)
{
    char *name = NULL;
    SM_TRY(sm_gpkg_name_table(db->job, db->path, table, &name, error));
    sm_status status = find_table(db, name, found, error);
    sm_free(&db->job->budget, name);
    return status;
}

sm_status sm_gpkg_has_table(sm_job *job, const char *path, const char *table, bool *found, sm_error *error)
{
    sm_db db = { 0 };
    sm_status status = open_existing(&db, job, path, error);
    if (status == SM_OK && !table)
        status = find_requested(&db, NULL, found, error);
    for (; status == SM_OK && table && *table; table += strlen(table) + 1)
        status = find_requested(&db, table, found++, error);
    sm_db_close(&db);
    return status;
}

static sm_status check_against(const sm_gpkg_catalog *catalog, sm_db *db, description *existing,
                               sm_error *error)
{
    bool found;
    SM_TRY(open_existing(db, catalog->job, catalog->request->final_path, error));
    SM_TRY(find_table(db, catalog->table, &found, error));
    if (!found)
        return SM_OK;
    SM_TRY(sm_gpkg_index_notes(db, error));
    SM_TRY(describe(existing, db, catalog->table, error));
    return sm_gpkg_check_append(db, catalog->request->schema, &existing->layer, &existing->reader.schema,
                                error);
}

sm_status sm_gpkg_check_addition(const sm_gpkg_catalog *catalog, sm_error *error)
{
    if (catalog->job->options.if_exists != SM_IF_EXISTS_APPEND ||
        catalog->request->tables_before >= EARLY_CHECKS)
        return SM_OK;
    sm_db db = { 0 };
    description existing = { 0 };
    sm_status status = check_against(catalog, &db, &existing, error);
    free_description(&existing, &catalog->job->budget);
    sm_db_close(&db);
    return status;
}

static sm_status delete_mentions(sm_db *db, const char *list, const char *table, sm_error *error)
{
    bool found;
    SM_TRY(sm_db_has_table(db, list, &found, error));
    return found ? sm_db_run(db, error, "DELETE FROM %s WHERE table_name = %Q COLLATE NOCASE", list, table)
                 : SM_OK;
}

/* The layer's title, description, styles and metadata stay for its successor. What was said of its columns
 * and rows goes, and so do our own notes. */
static sm_status drop_layer(sm_db *db, const sm_gpkg_layer *layer, sm_error *error)
{
    static const char *const lists[] = { "gpkg_geometry_columns", "gpkg_ogr_contents", "gpkg_extensions",
                                         "gpkg_data_columns" };
    if (layer->index)
        SM_TRY(sm_db_run(db, error, "DROP TABLE \"%w\"", layer->index));
    SM_TRY(sm_db_run(db, error, "DROP TABLE \"%w\"", layer->table));
    for (size_t i = 0; i < SM_COUNT(lists); i++)
        SM_TRY(delete_mentions(db, lists[i], layer->table, error));
    bool has_metadata;
    SM_TRY(sm_db_has_table(db, "gpkg_metadata_reference", &has_metadata, error));
    if (!has_metadata)
        return SM_OK;
    return sm_db_run(db, error,
                     "DELETE FROM gpkg_metadata WHERE md_standard_uri IN (%Q, %Q) AND id IN"
                     " (SELECT md_file_id FROM gpkg_metadata_reference WHERE table_name = %Q);"
                     "DELETE FROM gpkg_metadata_reference WHERE table_name = %Q AND (column_name NOT NULL"
                     " OR row_id_value NOT NULL OR md_file_id NOT IN (SELECT id FROM gpkg_metadata))",
                     SM_GPKG_RECORDED_URI, SM_GPKG_TYPE_URI, layer->table, layer->table);
}

static sm_status fill_new_table(sm_gpkg_copy *copy, sm_gpkg_catalog *catalog, sm_error *error)
{
    const sm_gpkg_layer *from = copy->from;
    sm_gpkg_summary summary = {
        .rows = copy->total_rows, .box = from->box, .kind = from->kind, .z = (int)from->z, .m = (int)from->m
    };
    SM_TRY(sm_gpkg_srs_avoid_others(copy->db, catalog->request->schema, &catalog->srs_id, error));
    SM_TRY(sm_gpkg_create_table(catalog, copy->db, from->kind, error));
    copy->table = catalog->table;
    copy->key = catalog->key;
    copy->geometry = from->geometry ? catalog->geometry : NULL;
    copy->index = from->geometry ? catalog->index : NULL;
    copy->srs_id = catalog->srs_id;
    copy->types = UINT32_MAX;
    for (size_t i = 1; i < from->fields.count; i++)
        sm_gpkg_copy_column(copy, (sm_gpkg_column){ .from = &from->fields.fields[i] },
                            from->fields.fields[i].name);
    SM_TRY(sm_gpkg_copy_rows(copy, error));
    return sm_gpkg_describe_table(catalog, copy->db, &summary, error);
}

static sm_status add_new_table(sm_gpkg_copy *copy, const description *added, const char *name,
                               sm_error *error)
{
    sm_write_request request = { .final_path = copy->db->path,
                                 .schema = &added->reader.schema,
                                 .recorded = added->reader.recorded,
                                 .table = name };
    sm_gpkg_catalog catalog = { 0 };
    sm_status status = sm_gpkg_catalog_init(&catalog, copy->db->job, &request, error);
    if (status == SM_OK)
        status = fill_new_table(copy, &catalog, error);
    sm_gpkg_catalog_free(&catalog);
    return status;
}

typedef struct {
    sm_db from, to;
    sm_file from_file, to_file;
    description added, existing;
} addition;

static sm_status copy_layer(addition *work, sm_gpkg_copy *copy, const char *name, sm_error *error)
{
    const sm_gpkg_layer *existing = &work->existing.layer;
    int64_t root, is_one_to_n;
    bool found;
    SM_TRY(describe(&work->added, &work->from, name, error));
    SM_TRY(sm_db_integer(&work->from, &root, error,
                         "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = %Q", name));
    copy->root = (uint32_t)root;
    copy->total_rows = work->added.reader.declared_rows;
    SM_TRY(sm_db_integer(&work->from, &is_one_to_n, error,
                         "SELECT coalesce((SELECT min(\"%w\") FROM \"%w\") = 1 AND (SELECT max(\"%w\") FROM "
                         "\"%w\") = %lld, 1)",
                         copy->from->key, name, copy->from->key, name, (long long)copy->total_rows));
    copy->is_one_to_n = is_one_to_n;
    SM_TRY(find_table(&work->to, name, &found, error));
    if (!found)
        return add_new_table(copy, &work->added, name, error);
    SM_TRY(describe(&work->existing, &work->to, name, error));
    if (work->to.job->options.if_exists == SM_IF_EXISTS_REPLACE_LAYER) {
        SM_TRY(drop_layer(&work->to, existing, error));
        return add_new_table(copy, &work->added, existing->table, error);
    }
    SM_TRY(sm_gpkg_check_append(&work->to, &work->added.reader.schema, existing,
                                &work->existing.reader.schema, error));
    return sm_gpkg_append(copy, existing, error);
}

static sm_status add_layer(void *context, sm_span name, sm_error *error)
{
    addition *work = context;
    sm_budget *budget = &work->to.job->budget;
    sm_gpkg_copy copy = { .from_file = &work->from_file,
                          .from = &work->added.layer,
                          .db = &work->to,
                          .file = &work->to_file,
                          .columns = sm_buffer_on(budget),
                          .names = sm_buffer_on(budget) };
    sm_status status = copy_layer(work, &copy, (const char *)name.data, error);
    sm_buffer_free(&copy.columns);
    sm_buffer_free(&copy.names);
    free_description(&work->added, budget);
    free_description(&work->existing, budget);
    work->added = work->existing = (description){ 0 };
    return status;
}

static sm_status add_layers(addition *work, sm_job *job, const char *from, const char *to, sm_error *error)
{
    SM_TRY(sm_file_open(&work->from_file, &job->budget, from, SM_FILE_READ, error));
    SM_TRY(sm_file_open(&work->to_file, &job->budget, to, SM_FILE_READ, error));
    SM_TRY(sm_db_open(&work->from, job, from, SM_DB_READ_ONLY, error));
    SM_TRY(open_existing(&work->to, job, to, error));
    SM_TRY(sm_gpkg_add_functions(&work->to, error));
    SM_TRY(sm_db_run(&work->to, error, "PRAGMA secure_delete = OFF; BEGIN IMMEDIATE"));
    SM_TRY(sm_gpkg_index_notes(&work->from, error));
    SM_TRY(sm_gpkg_index_notes(&work->to, error));
    SM_TRY(sm_db_visit_names(&work->from, "SELECT table_name FROM gpkg_contents ORDER BY rowid", add_layer,
                             work, error));
    return sm_db_run(&work->to, error, "COMMIT");
}

sm_status sm_gpkg_add_tables(sm_job *job, const char *from, const char *to, sm_error *error)
{
    addition work = { 0 };
    sm_status status = add_layers(&work, job, from, to, error);
    /* After a failed write, SQLite plays its journal back only when the file is next read. */
    if (status != SM_OK && work.to.handle) {
        sqlite3_exec(work.to.handle, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_exec(work.to.handle, "PRAGMA schema_version", NULL, NULL, NULL);
    }
    sm_db_close(&work.from);
    sm_db_close(&work.to);
    sm_file_close(&work.from_file);
    sm_file_close(&work.to_file); /* Last: closing any descriptor of a file drops SQLite's locks on it. */
    return status;
}

#endif
