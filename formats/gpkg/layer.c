#ifdef SM_HAVE_SQLITE

#include "gpkg/layer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/utf8.h"
#include "gpkg/blob.h"
#include "gpkg/contents.h"
#include "gpkg/dataset.h"
#include "gpkg/types.h"
#include "io/path.h"
#include "model/value.h"

#define MOST_ROWS_COUNTED 65536

/* Takes the table's name twice. Only the exact one can use an index, so it comes first. */
#define OF_TABLE(select)                                                                                     \
    select " WHERE table_name = %Q UNION ALL " select " WHERE table_name = %Q COLLATE NOCASE"

typedef struct {
    sm_gpkg_layer *layer;
    sm_db *db;
    sm_reader *reader;
    const sm_read_request *request;
    sm_budget *budget;
    sm_buffer row; /* The last query's result. */
} survey;

static sm_cell column_of(const survey *file, size_t index)
{
    const uint8_t *at = file->row.data;
    while (index--)
        sm_cell_next(&at);
    return sm_cell_next(&at);
}

/* Leaves `text` NULL unless the column holds text. */
static sm_status copy_column(const survey *file, size_t index, char **text, sm_error *error)
{
    sm_cell cell = column_of(file, index);
    if (cell.tag != SM_CELL_TEXT)
        return SM_OK;
    *text = sm_copy_text(file->budget, cell.bytes);
    return *text ? SM_OK : sm_fail_memory(error);
}

static sm_status pick_table(survey *file, sm_error *error)
{
    SM_TRY(sm_gpkg_find_layer(file->db, file->request->layer, &file->row, error));
    sm_cell west = column_of(file, 1), south = column_of(file, 2), east = column_of(file, 3),
            north = column_of(file, 4);
    bool has_box = west.tag == SM_CELL_REAL && south.tag == SM_CELL_REAL && east.tag == SM_CELL_REAL &&
                   north.tag == SM_CELL_REAL;
    file->layer->box = has_box ? (sm_box){ west.real, south.real, east.real, north.real } : SM_EMPTY_BOX;
    return copy_column(file, 0, &file->layer->table, error);
}

/* A layer of any type may have curves, and then lists their types as extensions. */
static sm_status find_curves(survey *file, sm_error *error)
{
    int64_t has_curves =
        sm_list_has("CIRCULARSTRING,COMPOUNDCURVE,CURVEPOLYGON,MULTICURVE,MULTISURFACE,CURVE,SURFACE",
                    column_of(file, 1).bytes);
    bool has_extensions;
    SM_TRY(sm_db_has_table(file->db, "gpkg_extensions", &has_extensions, error));
    if (has_extensions && !has_curves)
        SM_TRY(sm_db_integer(
            file->db, &has_curves, error,
            "SELECT 1 FROM gpkg_extensions WHERE table_name = %Q AND extension_name LIKE 'gpkg_geom_%%'",
            file->layer->table));
    file->reader->has_curves = has_curves;
    return SM_OK;
}

static sm_status find_geometry(survey *file, sm_error *error)
{
    sm_gpkg_layer *layer = file->layer;
    bool found;
    SM_TRY(sm_db_has_table(file->db, "gpkg_geometry_columns", &found, error));
    if (!found)
        return SM_OK;
    SM_TRY(sm_db_first_row(
        file->db, &file->row, error,
        OF_TABLE("SELECT column_name, geometry_type_name, srs_id, z, m FROM gpkg_geometry_columns"),
        layer->table, layer->table));
    SM_TRY(copy_column(file, 0, &layer->geometry, error));
    if (!layer->geometry)
        return SM_OK;
    for (uint32_t kind = SM_WKB_POINT; kind <= SM_WKB_COLLECTION; kind++)
        if (sm_span_is(column_of(file, 1).bytes, sm_gpkg_kind_name(kind)))
            layer->kind = kind;
    layer->srs_id = column_of(file, 2).integer;
    layer->z = column_of(file, 3).integer;
    layer->m = column_of(file, 4).integer;
    SM_TRY(find_curves(file, error));

    layer->index = sm_path_format(file->budget, "rtree_%s_%s", layer->table, layer->geometry);
    if (!layer->index)
        return sm_fail_memory(error);
    SM_TRY(sm_db_has_table(file->db, layer->index, &found, error));
    if (!found) {
        sm_free(file->budget, layer->index);
        layer->index = NULL;
    }
    return SM_OK;
}

static bool is_definition(sm_span text)
{
    return text.size && !sm_span_is(text, "undefined");
}

static sm_status has_column(survey *file, const char *table, const char *name, bool *found, sm_error *error)
{
    int result = sqlite3_table_column_metadata(file->db->handle, file->db->schema, table, name, NULL, NULL,
                                               NULL, NULL, NULL);
    *found = result == SQLITE_OK;
    return result == SQLITE_ERROR ? SM_OK : sm_db_status(file->db, result, error);
}

static sm_status load_crs(void *context, sm_error *error)
{
    survey *file = context;
    sm_job *job = file->reader->job;
    sm_crs *crs = &file->reader->schema.crs;
    bool has_wkt2, has_epoch;
    SM_TRY(has_column(file, "gpkg_spatial_ref_sys", "definition_12_063", &has_wkt2, error));
    SM_TRY(has_column(file, "gpkg_spatial_ref_sys", "epoch", &has_epoch, error));
    SM_TRY(sm_db_first_row(file->db, &file->row, error,
                           "SELECT upper(organization) || ':' || organization_coordsys_id, definition, %s,"
                           " description, %s FROM gpkg_spatial_ref_sys WHERE srs_id = %lld",
                           has_wkt2 ? "definition_12_063" : "NULL", has_epoch ? "epoch" : "NULL",
                           (long long)file->layer->srs_id));
    sm_span code = column_of(file, 0).bytes, wkt = column_of(file, 1).bytes, wkt2 = column_of(file, 2).bytes;
    sm_span description = column_of(file, 3).bytes, object, type;
    if (file->layer->srs_id == 0 || file->layer->srs_id == -1 || sm_span_is(code, "GDAL:99999"))
        return SM_OK; /* The three ways of saying that it is unknown. */
    if (column_of(file, 4).tag == SM_CELL_REAL && isfinite(column_of(file, 4).real))
        file->reader->schema.epoch = column_of(file, 4).real;
    if (description.size && sm_json_take(&description, &object) && sm_json_member(object, "type", &type))
        return sm_crs_from_projjson(job, object, crs, error);

    char name[40];
    if (code.size && code.size < sizeof name && memcmp(code.data, "NONE:", SM_MIN(code.size, 5)) != 0) {
        (void)snprintf(name, sizeof name, "%.*s", (int)code.size, code.data);
        sm_status status = sm_crs_from_code(job, name, crs, error);
        if (status == SM_OK || status == SM_ERROR_MEMORY)
            return status;
        sm_crs_free(file->budget, crs);
        *crs = (sm_crs){ 0 };
    }
    if (is_definition(wkt) || is_definition(wkt2))
        return sm_crs_from_wkt(job, is_definition(wkt2) ? wkt2 : wkt, file->db->path, crs, error);
    crs->is_unrecognized = true;
    sm_job_warn(job, "%s: its CRS (srs_id %" PRId64 ") has no definition, so it is unknown: pass --crs",
                SM_EXCERPT(sm_span_of(file->db->path)), file->layer->srs_id);
    return SM_OK;
}

/* The standard gives a table's CRS in three places, and programs differ on which they read. */
static sm_status warn_of_second_crs(survey *file, sm_error *error)
{
    const sm_gpkg_layer *layer = file->layer;
    bool is_listed;
    int64_t listed = 0;
    SM_TRY(has_column(file, "gpkg_contents", "srs_id", &is_listed, error));
    if (is_listed)
        SM_TRY(sm_db_integer(file->db, &listed, error,
                             "SELECT srs_id FROM gpkg_contents WHERE table_name = %Q", layer->table));
    /* SQLite would load all of a huge geometry to give its header. */
    SM_TRY(sm_db_first_row(
        file->db, &file->row, error,
        "SELECT CASE WHEN length(\"%w\") < 100000 THEN substr(\"%w\", 1, 72) END FROM \"%w\" LIMIT 1",
        layer->geometry, layer->geometry, layer->table));
    sm_gpkg_blob first;
    if (sm_gpkg_blob_parse(column_of(file, 0).bytes, &first))
        first.srs_id = 0;
    bool is_listed_apart = listed > 0 && listed != layer->srs_id;
    int64_t other = is_listed_apart ? listed : first.srs_id;
    if (other > 0 && other != layer->srs_id && !file->reader->job->options.crs)
        sm_job_warn(file->reader->job,
                    "%s: table \"%s\" has two CRSs, srs_id %" PRId64 " in gpkg_geometry_columns and %" PRId64
                    " in %s; the first is taken, so if that is wrong, pass --crs",
                    file->reader->path, SM_EXCERPT(sm_span_of(layer->table)), layer->srs_id, other,
                    is_listed_apart ? "gpkg_contents" : "its geometries");
    return SM_OK;
}

/* The text of one of our own notes about the layer or a column, or NULL. */
static sm_status load_note(survey *file, const char *uri, const char *column, char **text, sm_error *error)
{
    bool has_notes;
    SM_TRY(sm_db_has_table(file->db, "gpkg_metadata", &has_notes, error));
    if (!has_notes)
        return SM_OK;
    SM_TRY(sm_db_first_row(file->db, &file->row, error,
                           "SELECT metadata FROM " SM_GPKG_NOTES
                           " AS n CROSS JOIN gpkg_metadata ON id = note_id"
                           " WHERE n.kind = %Q AND n.table_name = %Q AND n.column_name IS %Q",
                           uri, file->layer->table, column));
    return copy_column(file, 0, text, error);
}

static sm_status mark_json(survey *file, sm_field *field, sm_error *error)
{
    int64_t is_json = 0;
    SM_TRY(sm_db_integer(file->db, &is_json, error,
                         "SELECT 1 FROM " SM_GPKG_NOTES " WHERE table_name = lower(%Q)"
                         " AND column_name = %Q AND kind = 'application/json'",
                         file->layer->table, field->name));
    if (is_json)
        field->role = SM_ROLE_JSON;
    return SM_OK;
}

static sm_status refine_type(survey *file, sm_field *field, sm_error *error)
{
    char *note = NULL;
    SM_TRY(load_note(file, SM_GPKG_TYPE_URI, field->name, &note, error));
    if (note)
        sm_gpkg_apply_type_note(field, note);
    sm_free(file->budget, note);
    if (field->type == SM_TYPE_TEXT && field->role == SM_ROLE_PLAIN)
        return mark_json(file, field, error);
    if (field->type != SM_TYPE_TIMESTAMP || field->scale)
        return SM_OK;
    /* The standard asks for UTC, but GDAL also writes local times. The first value tells which these are. */
    uint8_t value[8];
    field->scale = 6;
    SM_TRY(sm_db_first_row(file->db, &file->row, error,
                           "SELECT substr(\"%w\", 1, 64) FROM \"%w\" WHERE \"%w\" != ''", field->name,
                           file->layer->table, field->name));
    field->is_utc = !sm_value_parse(field, column_of(file, 0).bytes, value);
    return SM_OK;
}

/* A key called fid, or by our writer's stand-in for that, may only count the rows. Any other is data. */
static bool may_count_rows(const survey *file, const char *key)
{
    return (sm_span_is(sm_span_of(key), "fid") ||
            (file->reader->recorded && sqlite3_strglob("fid_*", key) == 0)) &&
           !sm_request_names(file->request, key);
}

static sm_status add_column(survey *file, sqlite3_stmt *column, bool *has_geometry, sm_error *error)
{
    sm_gpkg_layer *layer = file->layer;
    const char *name = sm_db_text(column, 0), *declared = sm_db_text(column, 1);
    if (sm_utf8_prefix(sm_span_of(name)) != strlen(name))
        return sm_fail(error, SM_ERROR_DATA, file->db->path, "the column name \"%s\" is not UTF-8",
                       SM_EXCERPT(sm_span_of(name)));
    if (layer->geometry && sm_span_is(sm_span_of(name), layer->geometry)) {
        *has_geometry = true;
        return SM_OK;
    }
    bool is_key = sqlite3_column_int(column, 2) && sm_span_is(sm_span_of(declared), "INTEGER");
    if (is_key) {
        layer->key = sm_copy_text(file->budget, sm_span_of(name));
        if (!layer->key)
            return sm_fail_memory(error);
    }
    SM_TRY(sm_schema_add(&layer->fields, sm_span_of(name), sm_gpkg_type_declared_as(declared), error));
    if (is_key)
        sm_schema_last(&layer->fields)->role = SM_ROLE_PRIMARY_KEY;
    return refine_type(file, sm_schema_last(&layer->fields), error);
}

static sm_status load_columns(survey *file, sm_error *error)
{
    const sm_gpkg_layer *layer = file->layer;
    sqlite3_stmt *columns;
    sm_status status;
    bool has_row, has_geometry = false, has_any = false;
    SM_TRY(sm_db_prepare(file->db, &columns, error,
                         "SELECT name, type, pk = 1 AND (SELECT max(pk) FROM pragma_table_info(%Q)) = 1"
                         " FROM pragma_table_xinfo(%Q) WHERE hidden != 1",
                         layer->table, layer->table));
    while ((status = sm_db_step(file->db, columns, &has_row, error)) == SM_OK && has_row &&
           (status = add_column(file, columns, &has_geometry, error)) == SM_OK)
        has_any = true;
    sqlite3_finalize(columns);
    if (status == SM_OK && (!has_any || (layer->geometry && !has_geometry)))
        return sm_fail(error, SM_ERROR_DATA, file->db->path, "the %s of layer \"%s\" is listed but missing",
                       has_any ? "geometry column" : "table", SM_EXCERPT(sm_span_of(layer->table)));
    return status;
}

static sm_status load_row_count(survey *file, sm_error *error)
{
    bool found;
    SM_TRY(sm_db_has_table(file->db, "gpkg_ogr_contents", &found, error));
    if (!found)
        return SM_OK;
    SM_TRY(sm_db_first_row(file->db, &file->row, error,
                           OF_TABLE("SELECT feature_count FROM gpkg_ogr_contents"), file->layer->table,
                           file->layer->table));
    sm_cell count = column_of(file, 0);
    file->reader->declares_rows = count.tag == SM_CELL_INTEGER && count.integer >= 0;
    file->reader->declared_rows = file->reader->declares_rows ? (uint64_t)count.integer : 0;
    return SM_OK;
}

/* Counting reads the whole table, so a long one is taken at its word, and the reader checks each key. */
static sm_status is_one_to_n(survey *file, bool *answer, sm_error *error)
{
    const sm_gpkg_layer *layer = file->layer;
    int64_t first = 1, last = 0, rows = (int64_t)file->reader->declared_rows;
    SM_TRY(sm_db_integer(file->db, &first, error, "SELECT coalesce(min(\"%w\"), 1) FROM \"%w\"", layer->key,
                         layer->table));
    SM_TRY(sm_db_integer(file->db, &last, error, "SELECT coalesce(max(\"%w\"), 0) FROM \"%w\"", layer->key,
                         layer->table));
    if (first == 1 && (!file->reader->declares_rows || last <= MOST_ROWS_COUNTED))
        SM_TRY(sm_db_integer(file->db, &rows, error, "SELECT count(*) FROM \"%w\"", layer->table));
    *answer = first == 1 && last == rows;
    return SM_OK;
}

static sm_status hide_key_that_counts_rows(survey *file, sm_error *error)
{
    sm_field *key = sm_schema_primary_key(&file->layer->fields);
    if (key && !file->request->wants_primary_key && may_count_rows(file, key->name))
        SM_TRY(is_one_to_n(file, &key->is_peeked, error));
    return SM_OK;
}

static sm_status load(survey *file, sm_error *error)
{
    sm_reader *reader = file->reader;
    sm_gpkg_layer *layer = file->layer;
    SM_TRY(pick_table(file, error));
    SM_TRY(find_geometry(file, error));
    SM_TRY(load_note(file, SM_GPKG_RECORDED_URI, NULL, &reader->recorded, error));
    SM_TRY(load_columns(file, error));
    SM_TRY(load_row_count(file, error));
    SM_TRY(hide_key_that_counts_rows(file, error));
    layer->fields.has_geometry = layer->geometry != NULL;
    SM_TRY(sm_schema_copy(&layer->fields, layer->fields.count, &reader->schema, error));
    if (!layer->geometry)
        return SM_OK;
    SM_TRY(warn_of_second_crs(file, error));
    return sm_reader_load_crs(reader, load_crs, file, error);
}

sm_status sm_gpkg_layer_load(sm_gpkg_layer *layer, sm_db *db, sm_reader *reader,
                             const sm_read_request *request, sm_error *error)
{
    sm_budget *budget = &reader->job->budget;
    survey file = { .layer = layer,
                    .db = db,
                    .reader = reader,
                    .request = request,
                    .budget = budget,
                    .row = sm_buffer_on(budget) };
    layer->fields.budget = budget;
    sm_status status = load(&file, error);
    sm_buffer_free(&file.row);
    return status;
}

void sm_gpkg_layer_free(sm_gpkg_layer *layer, sm_budget *budget)
{
    sm_free(budget, layer->table);
    sm_free(budget, layer->key);
    sm_free(budget, layer->geometry);
    sm_free(budget, layer->index);
    sm_schema_free(&layer->fields);
}

uint32_t sm_gpkg_layer_types(const sm_gpkg_layer *layer)
{
    uint32_t types = 0;
    for (unsigned bit = 0; bit < 32; bit++) {
        uint32_t code = sm_wkb_code_of_bit(bit), kind = sm_wkb_kind(code);
        bool is_subtype = !layer->kind || kind == layer->kind ||
                          (layer->kind == SM_WKB_COLLECTION && kind >= SM_WKB_MULTIPOINT);
        if (kind && is_subtype && layer->z != !sm_wkb_has_z(code) && layer->m != !sm_wkb_has_m(code))
            types |= sm_wkb_type_bit(code);
    }
    return types;
}

#endif
