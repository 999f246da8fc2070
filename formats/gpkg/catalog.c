#ifdef SM_HAVE_SQLITE

#include "gpkg/catalog.h"

#include <stdio.h>

#include "base/utf8.h"
#include "gpkg/blob.h"
#include "gpkg/srs.h"
#include "gpkg/standard.h"
#include "gpkg/types.h"
#include "io/path.h"

#define APPLICATION_ID_1_0 0x47503130 /* "GP10" */
#define APPLICATION_ID 0x47504B47     /* "GPKG" */
#define MAX_COLUMNS 2000              /* What a stock SQLite can open. */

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

sm_status sm_gpkg_name_table(sm_job *job, const char *path, const char *table, char **named, sm_error *error)
{
    const char *given = table ? NULL : job->options.output_layer, *name = table ? table : given;
    const char *dot = name ? NULL : strrchr(name = sm_path_name(path), '.');
    sm_span stem = { (const uint8_t *)name, dot ? (size_t)(dot - name) : strlen(name) };
    size_t sound = sm_utf8_prefix(stem);
    bool is_usable = sound && sound == stem.size && !is_reserved(name);
    if (given && !is_usable)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--output-layer \"%s\": a layer's name must be UTF-8, must not be empty, and must not "
                       "start with gpkg or sqlite_",
                       SM_EXCERPT(stem));
    const char *prefix = sound ? "layer_" : "layer";
    *named = sm_path_format(&job->budget, "%s%.*s", is_usable ? "" : prefix, (int)sound, name);
    return *named ? SM_OK : sm_fail_memory(error);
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
    SM_TRY(sm_gpkg_name_table(job, request->final_path, request->table, &catalog->table, error));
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

/* These give a string for sqlite3_free, or NULL when out of memory. */

/* The columns are the key, the geometry if there is one, then the other fields. */
static char *table_sql(const sm_gpkg_catalog *catalog, uint32_t kind)
{
    const sm_schema *schema = catalog->request->schema;
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "CREATE TABLE \"%w\" (\"%w\" INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL",
                        catalog->table, catalog->key);
    if (schema->has_geometry)
        sqlite3_str_appendf(sql, ", \"%w\" %s", catalog->geometry, sm_gpkg_kind_name(kind));
    for (size_t i = 0; i < schema->count; i++) {
        const sm_field *field = &schema->fields[i];
        if (field != catalog->key_field)
            sqlite3_str_appendf(sql, ", \"%w\" %s", field->name, sm_gpkg_declared_type(field));
    }
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

/* Fills in one of the templates in standard.h, with `format` for each name. */
static char *expand(const sm_gpkg_catalog *catalog, const char *template, const char *format)
{
    static const char letters[] = "tTicr";
    const char *names[] = { catalog->table, catalog->table, catalog->key, catalog->geometry, catalog->index };
    sqlite3_str *sql = sqlite3_str_new(NULL);
    for (const char *at = template; *at; at++) {
        if (*at != '$') {
            sqlite3_str_appendchar(sql, 1, *at);
            continue;
        }
        at++;
        sqlite3_str_appendf(sql, *at == 'T' ? "%Q" : format, names[strchr(letters, *at) - letters]);
    }
    return sqlite3_str_finish(sql);
}

/* Frees the SQL. */
static sm_status run(sm_db *db, char *sql, sm_error *error)
{
    sm_status status = sql ? sm_db_run(db, error, "%s", sql) : sm_fail_memory(error);
    sqlite3_free(sql);
    return status;
}

/* SQLite goes through all of sqlite_master when it connects. So that many tables take time in their number
 * and not its square, they wait in a list of their own until the last is finished. */
static bool sets_tables_aside(const sm_write_request *request)
{
    return request->tables_before || request->is_followed;
}

/* Lists a table, or with `is_trigger` a trigger, as CREATE would have done. Frees the strings. */
static sm_status list(const sm_gpkg_catalog *catalog, sm_db *db, bool is_trigger, char *name, uint32_t root,
                      char *sql, sm_error *error)
{
    char *insert = NULL;
    if (name && sql)
        insert = sqlite3_mprintf("INSERT INTO %s VALUES (%Q, %Q, %Q, %u, %Q)",
                                 sets_tables_aside(catalog->request) ? "gpkg_aside" : "sqlite_master",
                                 is_trigger ? "trigger" : "table", name, is_trigger ? catalog->table : name,
                                 root, sql);
    sqlite3_free(name);
    sqlite3_free(sql);
    return run(db, insert, error);
}

static sm_status add_triggers(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_trigger *triggers,
                              sm_error *error)
{
    int64_t version;
    SM_TRY(sm_db_integer(db, &version, error, "PRAGMA user_version"));
    for (const sm_gpkg_trigger *each = triggers; each->name; each++) {
        if (each->versions == (version < SM_GPKG_VERSION ? SM_GPKG_SINCE_1_4 : SM_GPKG_BEFORE_1_4))
            continue;
        char *sql = expand(catalog, each->sql, "%w");
        SM_TRY(db->mode == SM_DB_UPDATE
                   ? run(db, sql, error)
                   : list(catalog, db, true, expand(catalog, each->name, "%s"), 0, sql, error));
    }
    return SM_OK;
}

sm_status sm_gpkg_set_extent(sm_db *db, const char *table, const sm_box *box, sm_error *error)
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

static sm_status add_contents(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_summary *summary,
                              sm_error *error)
{
    const char *table = catalog->table;
    bool has_geometry = catalog->request->schema->has_geometry;
    if (has_geometry)
        SM_TRY(sm_gpkg_srs_add(db, catalog->request->schema, catalog->srs_id, error));
    /* A layer that replaces another keeps its title and description. No two may have the same title. */
    SM_TRY(sm_db_run(
        db, error,
        "INSERT OR REPLACE INTO gpkg_contents"
        " (table_name, data_type, identifier, description, last_change, srs_id)"
        " SELECT %Q, %Q, coalesce(old.identifier, CASE WHEN namesake.table_name ISNULL THEN %Q END),"
        " coalesce(old.description, ''), %s, CASE WHEN %d THEN %d END FROM (SELECT 1)"
        " LEFT JOIN gpkg_contents AS old ON old.table_name = %Q"
        " LEFT JOIN gpkg_contents AS namesake ON namesake.identifier = %Q;"
        "INSERT OR REPLACE INTO gpkg_ogr_contents VALUES (%Q, %lld)",
        table, has_geometry ? "features" : "attributes", table, SM_GPKG_NOW, has_geometry, catalog->srs_id,
        table, table, table, (long long)summary->rows));
    if (!has_geometry)
        return SM_OK;
    SM_TRY(sm_db_run(db, error, "INSERT INTO gpkg_geometry_columns VALUES (%Q, %Q, %Q, %d, %d, %d)", table,
                     catalog->geometry, sm_gpkg_kind_name(summary->kind), catalog->srs_id, summary->z,
                     summary->m));
    return sm_box_is_empty(&summary->box) ? SM_OK : sm_gpkg_set_extent(db, table, &summary->box, error);
}

/* About the whole table, or about one column. A file has one time of change for each table. */
static sm_status add_metadata(sm_db *db, const char *table, const char *column, const char *text,
                              sm_error *error)
{
    return sm_db_run(
        db, error,
        "INSERT INTO gpkg_metadata (md_scope, md_standard_uri, mime_type, metadata) VALUES (%Q, %Q, %Q, %Q);"
        "INSERT INTO gpkg_metadata_reference (reference_scope, table_name, column_name, timestamp, "
        "md_file_id)"
        " SELECT %Q, table_name, %Q, last_change, last_insert_rowid() FROM gpkg_contents WHERE table_name = "
        "%Q",
        column ? "attributeType" : "dataset", column ? SM_GPKG_TYPE_URI : SM_GPKG_RECORDED_URI,
        column ? "text/plain" : "application/json", text, column ? "column" : "table", column, table);
}

sm_status sm_gpkg_describe_column(sm_db *db, const char *table, const sm_field *field, sm_error *error)
{
    char note[SM_GPKG_NOTE_SIZE];
    bool has_note = sm_gpkg_write_type_note(field, note);
    bool is_json = sm_type_is_nested(field->type) || sm_field_is_json(field);
    if (has_note || is_json)
        SM_TRY(sm_db_run(db, error, "%s", sm_gpkg_tables_sql));
    if (has_note)
        SM_TRY(add_metadata(db, table, field->name, note, error));
    if (!is_json)
        return SM_OK;
    int64_t application;
    SM_TRY(sm_db_integer(db, &application, error, "PRAGMA application_id"));
    if (application == APPLICATION_ID_1_0)
        SM_TRY(sm_db_run(db, error, "%s", sm_gpkg_constraints_1_0_sql));
    return sm_db_run(db, error,
                     "%s INSERT OR REPLACE INTO gpkg_data_columns (table_name, column_name, mime_type)"
                     " VALUES (%Q, %Q, 'application/json')",
                     sm_gpkg_schema_sql, table, field->name);
}

static sm_status describe_layer(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_summary *summary,
                                bool has_index, sm_error *error)
{
    const sm_write_request *request = catalog->request;
    SM_TRY(sm_db_run(db, error, "%s", sm_gpkg_tables_sql));
    SM_TRY(add_contents(catalog, db, summary, error));
    if (request->recorded)
        SM_TRY(add_metadata(db, catalog->table, NULL, request->recorded, error));
    for (size_t i = 0; i < request->schema->count; i++)
        SM_TRY(sm_gpkg_describe_column(db, catalog->table, &request->schema->fields[i], error));
    return has_index ? run(db, expand(catalog, sm_gpkg_rtree_extension_sql, "%w"), error) : SM_OK;
}

sm_status sm_gpkg_create_table(const sm_gpkg_catalog *catalog, sm_db *db, uint32_t kind, sm_error *error)
{
    SM_TRY(run(db, table_sql(catalog, kind), error));
    return catalog->request->schema->has_geometry ? run(db, expand(catalog, sm_gpkg_rtree_sql, "%w"), error)
                                                  : SM_OK;
}

sm_status sm_gpkg_describe_table(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_summary *summary,
                                 sm_error *error)
{
    bool has_index = catalog->request->schema->has_geometry;
    SM_TRY(describe_layer(catalog, db, summary, has_index, error));
    SM_TRY(add_triggers(catalog, db, sm_gpkg_counting_triggers, error));
    return has_index ? add_triggers(catalog, db, sm_gpkg_rtree_triggers, error) : SM_OK;
}

static sm_status list_index(const sm_gpkg_catalog *catalog, sm_db *db, const uint32_t *roots, sm_error *error)
{
    SM_TRY(list(catalog, db, false, expand(catalog, "$r", "%s"), 0, expand(catalog, sm_gpkg_rtree_sql, "%w"),
                error));
    for (size_t i = 0; i < SM_RTREE_TABLES; i++) {
        const char *suffix = sm_gpkg_rtree_suffixes[i];
        SM_TRY(list(
            catalog, db, false, sqlite3_mprintf("%s%s", catalog->index, suffix), roots[i],
            sqlite3_mprintf("CREATE TABLE \"%w%s\"(%s)", catalog->index, suffix, sm_gpkg_rtree_columns[i]),
            error));
    }
    return add_triggers(catalog, db, sm_gpkg_rtree_triggers, error);
}

sm_status sm_gpkg_adopt_table(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_summary *summary,
                              const sm_gpkg_roots *roots, sm_error *error)
{
    const sm_write_request *request = catalog->request;
    bool has_index = roots->index[SM_RTREE_NODES] != 0;
    SM_TRY(sm_db_run(db, error, "PRAGMA application_id = %d; PRAGMA user_version = %d; %s", APPLICATION_ID,
                     SM_GPKG_VERSION, request->tables_before ? "" : sm_gpkg_first_tables_sql));
    SM_TRY(describe_layer(catalog, db, summary, has_index, error));
    if (!request->tables_before && request->is_followed)
        SM_TRY(sm_db_run(db, error,
                         "CREATE TABLE gpkg_aside (type, name COLLATE NOCASE, tbl_name, rootpage, sql,"
                         " UNIQUE (type, name))"));
    SM_TRY(sm_db_run(db, error, "INSERT INTO sqlite_sequence VALUES (%Q, %lld); PRAGMA writable_schema = ON",
                     catalog->table, (long long)SM_MAX(summary->last_key, 0)));
    SM_TRY(list(catalog, db, false, expand(catalog, "$t", "%s"), roots->table,
                table_sql(catalog, summary->kind), error));
    SM_TRY(add_triggers(catalog, db, sm_gpkg_counting_triggers, error));
    if (has_index)
        SM_TRY(list_index(catalog, db, roots->index, error));
    if (!request->tables_before || request->is_followed)
        return SM_OK;
    return sm_db_run(db, error, "INSERT INTO sqlite_master SELECT * FROM gpkg_aside; DROP TABLE gpkg_aside");
}

#endif
