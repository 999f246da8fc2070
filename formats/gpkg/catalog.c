#ifdef SM_HAVE_SQLITE

#include "gpkg/catalog.h"

#include <stdio.h>

#include "base/utf8.h"
#include "gpkg/blob.h"
#include "gpkg/srs.h"
#include "gpkg/standard.h"
#include "gpkg/types.h"
#include "io/path.h"

#define MAX_COLUMNS 2000 /* What a stock SQLite can open. */

static bool has_field(const sm_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (sm_span_is(sm_span_of(schema->fields[i].name), name))
            return true;
    return false;
}

static char *pick_free_name(sm_budget *budget, const sm_schema *schema, const char *wanted)
{
    char name[16];
    (void)snprintf(name, sizeof name, "%s", wanted);
    for (uint16_t number = 1; has_field(schema, name); number++)
        (void)snprintf(name, sizeof name, "%s_%d", wanted, number);
    return sm_copy_text(budget, sm_span_of(name));
}

static bool is_reserved(const char *name)
{
    return sqlite3_strnicmp(name, "gpkg", 4) == 0 || sqlite3_strnicmp(name, "sqlite_", 7) == 0;
}

static sm_status pick_table_name(sm_gpkg_catalog *catalog, sm_error *error)
{
    const char *table = catalog->request->table, *given = table ? NULL : catalog->job->options.output_layer;
    const char *name = table ? table : given ? given : sm_path_name(catalog->request->final_path);
    const char *dot = table || given ? NULL : strrchr(name, '.');
    sm_span stem = { (const uint8_t *)name, dot ? (size_t)(dot - name) : strlen(name) };
    size_t sound = sm_utf8_prefix(stem);
    bool is_usable = sound && sound == stem.size && !is_reserved(name);
    if (given && !is_usable)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--output-layer \"%s\": a layer's name must be UTF-8, must not be empty, and must not "
                       "start with gpkg or sqlite_",
                       SM_EXCERPT(stem));
    const char *prefix = is_usable ? "" : sound ? "layer_" : "layer";
    catalog->table = sm_path_format(&catalog->job->budget, "%s%.*s", prefix, (int)sound, name);
    return catalog->table ? SM_OK : sm_fail_memory(error);
}

sm_status sm_gpkg_catalog_init(sm_gpkg_catalog *catalog, sm_job *job, const sm_write_request *request,
                               sm_error *error)
{
    const sm_schema *schema = request->schema;
    *catalog = (sm_gpkg_catalog){ .job = job, .request = request, .srs_id = sm_gpkg_srs_id(schema) };
    const sm_field *key = catalog->key_field = sm_schema_primary_key(schema);
    size_t most = MAX_COLUMNS - (size_t)!key - (size_t)schema->has_geometry;
    if (schema->count > most)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, request->final_path,
            "a GeoPackage holds at most %zu fields, and the input has %zu: choose some with --columns", most,
            schema->count);
    catalog->key =
        key ? sm_copy_text(&job->budget, sm_span_of(key->name)) : pick_free_name(&job->budget, schema, "fid");
    catalog->geometry = pick_free_name(&job->budget, schema, "geom");
    if (!catalog->key || !catalog->geometry)
        return sm_fail_memory(error);
    SM_TRY(pick_table_name(catalog, error));
    catalog->index = sm_path_format(&job->budget, "rtree_%s_%s", catalog->table, catalog->geometry);
    return catalog->index ? SM_OK : sm_fail_memory(error);
}

void sm_gpkg_catalog_free(sm_gpkg_catalog *catalog)
{
    if (!catalog->job)
        return;
    sm_free(&catalog->job->budget, catalog->table);
    sm_free(&catalog->job->budget, catalog->index);
    sm_free(&catalog->job->budget, catalog->key);
    sm_free(&catalog->job->budget, catalog->geometry);
}

/* The geometry's type is known only after the last row, and AUTOINCREMENT would slow the loading. Neither
 * changes how rows are stored, so the finished table's definition is edited in place, as SQLite allows. */
static sm_status define_table(const sm_gpkg_catalog *catalog, sm_db *db, bool is_final, uint32_t kind,
                              sm_error *error)
{
    const sm_schema *schema = catalog->request->schema;
    sm_buffer sql = sm_buffer_on(&catalog->job->budget);
    sm_buffer_text(&sql, "CREATE TABLE ");
    sm_sql_append_name(&sql, catalog->table);
    sm_buffer_text(&sql, " (");
    sm_sql_append_name(&sql, catalog->key);
    sm_buffer_format(&sql, " INTEGER PRIMARY KEY%s", is_final ? " AUTOINCREMENT NOT NULL" : "");
    if (schema->has_geometry)
        sm_buffer_format(&sql, ", \"%s\" %s", catalog->geometry, sm_gpkg_kind_name(kind));
    for (size_t i = 0; i < schema->count; i++) {
        if (&schema->fields[i] == catalog->key_field)
            continue;
        sm_buffer_text(&sql, ", ");
        sm_sql_append_name(&sql, schema->fields[i].name);
        sm_buffer_format(&sql, " %s", sm_gpkg_declared_type(&schema->fields[i]));
    }
    sm_buffer_format(&sql, ")");
    sm_status status = sm_buffer_status(&sql, error);
    if (status == SM_OK && !is_final)
        status = sm_db_run(db, error, "%s", sql.data);
    else if (status == SM_OK)
        status = sm_db_run(db, error,
                           "PRAGMA writable_schema = ON;"
                           "UPDATE sqlite_master SET sql = %Q WHERE type = 'table' AND name = %Q",
                           sql.data, catalog->table);
    sm_buffer_free(&sql);
    return status;
}

sm_status sm_gpkg_create_table(const sm_gpkg_catalog *catalog, sm_db *db, sm_error *error)
{
    return define_table(catalog, db, false, 0, error);
}

/* Runs one of the templates in standard.h. */
static sm_status run_template(const sm_gpkg_catalog *catalog, sm_db *db, const char *template,
                              sm_error *error)
{
    sqlite3_str *sql = sqlite3_str_new(db->handle);
    for (const char *at = template; *at; at++) {
        if (*at != '$') {
            sqlite3_str_appendchar(sql, 1, *at);
            continue;
        }
        at++;
        sqlite3_str_appendf(sql, *at == 'T' ? "%Q" : "%w",
                            *at == 'i'   ? catalog->key
                            : *at == 'c' ? catalog->geometry
                            : *at == 'r' ? catalog->index
                                         : catalog->table);
    }
    char *text = sqlite3_str_finish(sql);
    sm_status status = text ? sm_db_run(db, error, "%s", text) : sm_fail_memory(error);
    sqlite3_free(text);
    return status;
}

static sm_status set_extent(sm_db *db, const char *table, const sm_box *box, sm_error *error)
{
    const double sides[] = { box->xmin, box->ymin, box->xmax, box->ymax };
    sqlite3_stmt *update;
    SM_TRY(sm_db_prepare(
        db, &update, error,
        "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ? WHERE table_name = %Q", table));
    for (int i = 0; i < 4; i++)
        sqlite3_bind_double(update, i + 1, sides[i]);
    sm_status status = sm_db_status(db, sqlite3_step(update), error);
    sqlite3_finalize(update);
    return status;
}

/* 0 if no geometry has the dimension, 1 if all have, and else 2. */
static int presence(uint64_t types, uint32_t with_dimension)
{
    return !(types & with_dimension) ? 0 : types & ~(uint64_t)with_dimension ? 2 : 1;
}

static sm_status describe_geometry(const sm_gpkg_catalog *catalog, sm_db *db, const sm_extent *extent,
                                   uint32_t kind, sm_error *error)
{
    SM_TRY(sm_gpkg_srs_add(db, catalog->request->schema, catalog->srs_id, error));
    SM_TRY(sm_db_run(db, error,
                     "UPDATE gpkg_contents SET data_type = 'features', srs_id = %d WHERE table_name = %Q;"
                     "INSERT INTO gpkg_geometry_columns VALUES (%Q, %Q, %Q, %d, %d, %d)",
                     catalog->srs_id, catalog->table, catalog->table, catalog->geometry,
                     sm_gpkg_kind_name(kind), catalog->srs_id, presence(extent->types, SM_WKB_ANY_Z),
                     presence(extent->types, SM_WKB_ANY_M)));
    if (!sm_box_is_empty(&extent->box))
        SM_TRY(set_extent(db, catalog->table, &extent->box, error));
    return run_template(catalog, db, sm_gpkg_rtree_sql, error);
}

/* About the whole table, or about one column. */
static sm_status add_metadata(const sm_gpkg_catalog *catalog, sm_db *db, const char *column, const char *text,
                              sm_error *error)
{
    return sm_db_run(
        db, error,
        "INSERT INTO gpkg_metadata VALUES (NULL, %Q, %Q, %Q, %Q);"
        "INSERT INTO gpkg_metadata_reference (reference_scope, table_name, column_name, md_file_id)"
        " VALUES (%Q, %Q, %Q, last_insert_rowid())",
        column ? "attributeType" : "dataset", column ? SM_GPKG_TYPE_URI : SM_GPKG_RECORDED_URI,
        column ? "text/plain" : "application/json", text, column ? "column" : "table", catalog->table,
        column);
}

/* SQLite goes through all of sqlite_master when it connects, and for each thing that it creates. So that many
 * tables take time in their number and not its square, those that are finished are kept out of there until
 * the last one is. Their pages stay as they are. No layer's name starts as those that are spared do. */
static sm_status set_finished_tables_aside(const sm_write_request *request, sm_db *db, sm_error *error)
{
#define OF_LAYERS "FROM sqlite_master WHERE tbl_name NOT LIKE 'gpkg%%' AND tbl_name NOT GLOB 'sqlite_*'"
    if (request->tables_before || request->is_followed)
        SM_TRY(sm_db_run(db, error, "INSERT INTO gpkg_aside SELECT * " OF_LAYERS "; DELETE " OF_LAYERS));
    if (request->tables_before && !request->is_followed)
        SM_TRY(sm_db_run(db, error,
                         "INSERT INTO sqlite_master SELECT * FROM gpkg_aside; DROP TABLE gpkg_aside"));
    return SM_OK;
}

sm_status sm_gpkg_describe_table(const sm_gpkg_catalog *catalog, sm_db *db, uint64_t rows, int64_t last_key,
                                 const sm_extent *extent, uint32_t kind, sm_error *error)
{
    const sm_schema *schema = catalog->request->schema;
    if (!catalog->request->tables_before)
        SM_TRY(sm_db_run(db, error, "%s", sm_gpkg_tables_sql));
    SM_TRY(sm_db_run(
        db, error,
        "INSERT INTO gpkg_contents (table_name, data_type, identifier) VALUES (%Q, 'attributes', %Q);"
        "INSERT INTO gpkg_ogr_contents VALUES (%Q, %lld);"
        "INSERT INTO sqlite_sequence VALUES (%Q, %lld)",
        catalog->table, catalog->table, catalog->table, (long long)rows, catalog->table,
        (long long)SM_MAX(last_key, 0)));
    SM_TRY(run_template(catalog, db, sm_gpkg_counting_sql, error));
    if (schema->has_geometry)
        SM_TRY(describe_geometry(catalog, db, extent, kind, error));
    if (catalog->request->recorded)
        SM_TRY(add_metadata(catalog, db, NULL, catalog->request->recorded, error));
    for (size_t i = 0; i < schema->count; i++) {
        char note[SM_GPKG_NOTE_SIZE];
        if (sm_gpkg_write_type_note(&schema->fields[i], note))
            SM_TRY(add_metadata(catalog, db, schema->fields[i].name, note, error));
        if (sm_type_is_nested(schema->fields[i].type) || sm_field_is_json(&schema->fields[i]))
            SM_TRY(sm_db_run(db, error,
                             "%s INSERT INTO gpkg_data_columns (table_name, column_name, mime_type)"
                             " VALUES (%Q, %Q, 'application/json')",
                             sm_gpkg_schema_sql, catalog->table, schema->fields[i].name));
    }
    if (!catalog->request->tables_before && catalog->request->is_followed)
        SM_TRY(sm_db_run(db, error,
                         "CREATE TABLE gpkg_aside (type, name COLLATE NOCASE, tbl_name, rootpage, sql,"
                         " UNIQUE (type, name))"));
    SM_TRY(define_table(catalog, db, true, kind, error));
    return set_finished_tables_aside(catalog->request, db, error);
}

#endif
