#ifdef SM_HAVE_SQLITE

#include "gpkg/append.h"

#include "gpkg/blob.h"
#include "gpkg/catalog.h"
#include "gpkg/standard.h"
#include "gpkg/types.h"

/* Inserting a box into an R-tree takes about as long as packing this many again. */
#define REPACK_RATIO 16

/* GDAL gives the table of a GeoJSON file with heights the 3D form of WGS 84. */
static bool is_wgs84_with_heights(const sm_crs *table, const sm_crs *input)
{
    return strcmp(table->code, "4979") == 0 && sm_list_has("4326,crs84", sm_span_of(input->code)) &&
           sm_crs_equal_in_plane(table, input);
}

sm_status sm_gpkg_check_append(const sm_db *db, const sm_schema *added, const sm_gpkg_layer *layer,
                               const sm_schema *existing, sm_error *error)
{
    const char *table = SM_EXCERPT(sm_span_of(layer->table));
    const sm_crs *theirs = &existing->crs, *ours = &added->crs;
    if (!layer->key)
        return sm_fail(error, SM_ERROR_DATA, db->path,
                       "table \"%s\" has no integer key, so rows cannot be added; " SM_GPKG_USE_ANOTHER_LAYER,
                       table);
    if (!added->has_geometry)
        return SM_OK;
    if (!existing->has_geometry)
        return sm_fail(error, SM_ERROR_DATA, db->path,
                       "table \"%s\" has no geometry, and the input has; pass --no-geometry, "
                       "or " SM_GPKG_USE_ANOTHER_LAYER,
                       table);
    if (!theirs->projjson && !ours->projjson && !theirs->wkt == !ours->wkt &&
        (!ours->wkt || strcmp(theirs->wkt, ours->wkt) == 0))
        return SM_OK;
    if (!theirs->projjson)
        return sm_fail(
            error, SM_ERROR_DATA, db->path,
            "the CRS of table \"%s\" is unknown, so it may not be the input's; " SM_GPKG_USE_ANOTHER_LAYER,
            table);
    const char *name = SM_EXCERPT(sm_span_of(sm_crs_name(theirs)));
    if (!ours->projjson)
        return sm_fail(error, SM_ERROR_DATA, db->path,
                       "table \"%s\" is in %s, and the input's CRS is unknown; give it with %s", table, name,
                       ours->is_unrecognized ? "--crs" : sm_crs_option_to_advise(db->job));
    bool is_same = sm_crs_equal(theirs, ours) || is_wgs84_with_heights(theirs, ours);
    if (!is_same && !*theirs->code)
        return sm_fail(error, SM_ERROR_DATA, db->path,
                       "table \"%s\" has a CRS of its own, and the input is in %s; save the table's WKT from "
                       "gpkg_spatial_ref_sys in a file, and name that with --to-crs",
                       table, SM_EXCERPT(sm_span_of(sm_crs_name(ours))));
    if (!is_same)
        return sm_fail(error, SM_ERROR_DATA, db->path,
                       "table \"%s\" is in %s, and the input in %s; reproject it with --to-crs %s:%s", table,
                       name, SM_EXCERPT(sm_span_of(sm_crs_name(ours))), theirs->authority, theirs->code);
    if (existing->epoch != added->epoch)
        return sm_fail(error, SM_ERROR_DATA, db->path,
                       "the coordinates of table \"%s\" are of another epoch than the "
                       "input's; " SM_GPKG_USE_ANOTHER_LAYER,
                       table);
    return SM_OK;
}

static const sm_field *find_field(const sm_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (sm_span_is(sm_span_of(schema->fields[i].name), name))
            return &schema->fields[i];
    return NULL;
}

static bool is_key_or_geometry(const sm_gpkg_layer *layer, const char *name)
{
    return sm_span_is(sm_span_of(name), layer->key) ||
           (layer->geometry && sm_span_is(sm_span_of(name), layer->geometry));
}

static sm_status add_column(sm_gpkg_copy *copy, const sm_field *field, const char *name, sm_error *error)
{
    sm_field named = *field;
    named.name = (char *)name;
    sm_gpkg_copy_column(copy, (sm_gpkg_column){ .from = field }, name);
    SM_TRY(sm_db_run(copy->db, error, "ALTER TABLE \"%w\" ADD COLUMN \"%w\" %s", copy->table, name,
                     sm_gpkg_declared_type(field)));
    return sm_gpkg_describe_column(copy->db, copy->table, &named, error);
}

static sm_status fill_column(sm_gpkg_copy *copy, const sm_field *field, const sm_field *existing,
                             sm_error *error)
{
    sm_gpkg_column column = { .from = field, .to = *existing };
    const char *declared = NULL;
    SM_TRY(sm_db_status(copy->db,
                        sqlite3_table_column_metadata(copy->db->handle, "main", copy->table, existing->name,
                                                      &declared, NULL, NULL, NULL, NULL),
                        error));
    column.limit = sm_gpkg_limit_declared_as(declared ? declared : "");
    /* Only its values say whether another program's column is in UTC. */
    if (field->type == SM_TYPE_TIMESTAMP && existing->type == SM_TYPE_TIMESTAMP) {
        int64_t has_values = 1;
        if (field->is_utc != existing->is_utc)
            SM_TRY(sm_db_integer(copy->db, &has_values, error, "SELECT 1 FROM \"%w\" WHERE \"%w\" != ''",
                                 copy->table, existing->name));
        column.to.is_utc = has_values ? existing->is_utc : field->is_utc;
    }
    column.converts = existing->type != SM_TYPE_UNKNOWN && !sm_field_same_type(field, &column.to);
    sm_gpkg_copy_column(copy, column, existing->name);
    return SM_OK;
}

/* `others` are the fields that are being added, and `name` is scratch. */
static sm_status match_column(sm_gpkg_copy *copy, const sm_gpkg_layer *layer, const sm_schema *others,
                              const sm_field *field, sm_buffer *name, sm_error *error)
{
    const char *chosen = field->name;
    for (unsigned number = 1;
         is_key_or_geometry(layer, chosen) || (chosen != field->name && find_field(others, chosen));
         number++) {
        name->size = 0;
        sm_buffer_format(name, "%s_%u", field->name, number);
        SM_TRY(sm_buffer_status(name, error));
        chosen = (const char *)name->data;
    }
    if (chosen != field->name)
        sm_job_warn(copy->db->job,
                    "%s: column \"%s\" is stored as \"%s\", as the table's key or geometry has its name",
                    copy->db->path, SM_EXCERPT(sm_span_of(field->name)), SM_EXCERPT(sm_span_of(chosen)));
    const sm_field *existing = find_field(&layer->fields, chosen);
    return existing ? fill_column(copy, field, existing, error) : add_column(copy, field, chosen, error);
}

static sm_status match_columns(sm_gpkg_copy *copy, const sm_gpkg_layer *layer, sm_error *error)
{
    const char *key = copy->from->key;
    sm_schema added = copy->from->fields;
    /* The old key, which comes first, is a column unless it only counts the rows. */
    if (copy->is_one_to_n &&
        (sqlite3_strlike("fid", key, 0) == 0 || sqlite3_strglob("fid_[0-9]*", key) == 0 ||
         sm_span_is(sm_span_of(key), layer->key))) {
        added.fields++;
        added.count--;
    }
    sm_buffer name = sm_buffer_on(&copy->db->job->budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < added.count; i++)
        status = match_column(copy, layer, &added, &added.fields[i], &name, error);
    sm_buffer_free(&name);
    return status;
}

/* The kinds that are only read hold the plain kind that they come down to. */
static sm_status match_geometry(sm_gpkg_copy *copy, const sm_gpkg_layer *layer, sm_error *error)
{
    static const struct {
        const char *name;
        uint32_t kind;
    } supertypes[] = { { "CURVE", SM_WKB_LINESTRING },
                       { "SURFACE", SM_WKB_POLYGON },
                       { "CURVEPOLYGON", SM_WKB_POLYGON },
                       { "MULTICURVE", SM_WKB_MULTILINESTRING },
                       { "MULTISURFACE", SM_WKB_MULTIPOLYGON } };
    const char *declared = NULL;
    SM_TRY(sm_db_status(copy->db,
                        sqlite3_table_column_metadata(copy->db->handle, "main", layer->table, layer->geometry,
                                                      &declared, NULL, NULL, NULL, NULL),
                        error));
    sm_span name = sm_span_of(declared ? declared : "");
    sm_gpkg_layer plain = *layer;
    for (size_t i = 0; !plain.kind && i < SM_COUNT(supertypes); i++)
        plain.kind = sm_span_is(name, supertypes[i].name) ? supertypes[i].kind : 0;
    bool holds_only_curves = sm_span_is(name, "CIRCULARSTRING") || sm_span_is(name, "COMPOUNDCURVE");
    copy->geometry = layer->geometry;
    copy->srs_id = (int32_t)layer->srs_id;
    copy->types = holds_only_curves ? 0 : sm_gpkg_layer_types(&plain);
    copy->promote = plain.kind >= SM_WKB_MULTIPOINT;
    return SM_OK;
}

/* Drops a trigger if the file has it, and appends the SQL that creates it again. */
static sm_status suspend_trigger(sm_db *db, const char *prefix, const char *suffix, sm_buffer *restore,
                                 sm_error *error)
{
    sm_buffer row = sm_buffer_on(&db->job->budget);
    sm_status status = sm_db_first_row(
        db, &row, error,
        "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND name = '%q%q' COLLATE NOCASE", prefix,
        suffix);
    const uint8_t *at = row.data;
    sm_span sql = status == SM_OK ? sm_cell_next(&at).bytes : (sm_span){ 0 };
    if (sql.size) {
        sm_buffer_format(restore, "%.*s;", (int)sql.size, sql.data);
        status = sm_db_run(db, error, "DROP TRIGGER \"%w%w\"", prefix, suffix);
    }
    sm_buffer_free(&row);
    return status == SM_OK ? sm_buffer_status(restore, error) : status;
}

/* The index is packed again, unless its trigger is quicker, or a user's own trigger might move a geometry. */
static sm_status should_repack(const sm_gpkg_copy *copy, const sm_gpkg_layer *layer, bool *answer,
                               sm_error *error)
{
    int64_t has_trigger, has_other, nodes;
    SM_TRY(sm_db_integer(
        copy->db, &has_trigger, error,
        "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND name = '%q_insert' COLLATE NOCASE",
        layer->index));
    SM_TRY(sm_db_integer(copy->db, &has_other, error,
                         "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %Q COLLATE NOCASE"
                         " AND name NOT LIKE 'rtree%%' AND name NOT LIKE 'trigger%%feature_count%%'",
                         layer->table));
    SM_TRY(sm_db_integer(copy->db, &nodes, error, "SELECT max(nodeno) FROM \"%w_node\"", layer->index));
    *answer = !has_trigger ||
              (!has_other && copy->total_rows * REPACK_RATIO / SM_RTREE_NODE_CELLS >= (uint64_t)nodes);
    return SM_OK;
}

static sm_status find_last_key(sm_gpkg_copy *copy, bool *is_empty, sm_error *error)
{
    int64_t has_row, used = 0;
    bool has_sequence;
    SM_TRY(sm_db_integer(copy->db, &has_row, error, "SELECT 1 FROM \"%w\"", copy->table));
    SM_TRY(sm_db_integer(copy->db, &copy->last_key, error, "SELECT max(\"%w\") FROM \"%w\"", copy->key,
                         copy->table));
    SM_TRY(sm_db_has_table(copy->db, "sqlite_sequence", &has_sequence, error));
    if (has_sequence) /* The key of a deleted row is not used again. */
        SM_TRY(sm_db_integer(copy->db, &used, error,
                             "SELECT seq FROM sqlite_sequence WHERE name = %Q COLLATE NOCASE", copy->table));
    *is_empty = !has_row;
    copy->last_key = SM_MAX(SM_MAX(copy->last_key, used), 0);
    if (copy->total_rows > (uint64_t)(INT64_MAX - copy->last_key))
        return sm_fail(error, SM_ERROR_DATA, copy->db->path,
                       "table \"%s\" has run out of keys; " SM_GPKG_USE_ANOTHER_LAYER,
                       SM_EXCERPT(sm_span_of(copy->table)));
    return SM_OK;
}

static sm_status update_contents(const sm_gpkg_copy *copy, const sm_gpkg_layer *layer, bool was_empty,
                                 sm_error *error)
{
    bool has_counts;
    SM_TRY(sm_db_has_table(copy->db, "gpkg_ogr_contents", &has_counts, error));
    if (has_counts)
        SM_TRY(sm_db_run(copy->db, error,
                         "UPDATE gpkg_ogr_contents SET feature_count = feature_count + %lld"
                         " WHERE table_name = %Q COLLATE NOCASE",
                         (long long)copy->total_rows, layer->table));
    SM_TRY(sm_db_run(copy->db, error, "UPDATE gpkg_contents SET last_change = %s WHERE table_name = %Q",
                     SM_GPKG_NOW, layer->table));
    if (!copy->geometry || sm_box_is_empty(&copy->from->box))
        return SM_OK;
    sm_box box = copy->from->box;
    if (!was_empty && sm_box_is_empty(&layer->box)) /* An extent that is not known stays so. */
        return SM_OK;
    if (!was_empty)
        sm_box_extend(&box, &layer->box);
    return sm_gpkg_set_extent(copy->db, layer->table, &box, error);
}

static sm_status append_rows(sm_gpkg_copy *copy, const sm_gpkg_layer *layer, sm_buffer *restore,
                             sm_error *error)
{
    bool was_empty, repacks = false;
    SM_TRY(find_last_key(copy, &was_empty, error));
    SM_TRY(match_columns(copy, layer, error));
    if (copy->from->geometry)
        SM_TRY(match_geometry(copy, layer, error));
    if (copy->geometry && layer->index)
        SM_TRY(should_repack(copy, layer, &repacks, error));
    if (repacks) {
        copy->index = layer->index;
        SM_TRY(suspend_trigger(copy->db, layer->index, "_insert", restore, error));
    }
    SM_TRY(suspend_trigger(copy->db, "trigger_insert_feature_count_", layer->table, restore, error));
    SM_TRY(sm_gpkg_copy_rows(copy, error));
    if (restore->size)
        SM_TRY(sm_db_run(copy->db, error, "%s", restore->data));
    return update_contents(copy, layer, was_empty, error);
}

sm_status sm_gpkg_append(sm_gpkg_copy *copy, const sm_gpkg_layer *layer, sm_error *error)
{
    sm_buffer restore = sm_buffer_on(&copy->db->job->budget);
    copy->table = layer->table;
    copy->key = layer->key;
    copy->renumbers = true;
    sm_status status = append_rows(copy, layer, &restore, error);
    sm_buffer_free(&restore);
    return status;
}

#endif
