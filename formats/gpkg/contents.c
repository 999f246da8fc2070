#ifdef SM_HAVE_SQLITE

#include "gpkg/contents.h"

#include "model/layer_choice.h"

/* clang-format off */
#define NAME_AND_EXTENT "SELECT table_name, min_x, min_y, max_x, max_y"

/* QGIS keeps a layer's styles and its projects in tables that nobody thinks of as layers. */
#define QGIS_TABLES "'layer_styles', 'qgis_projects'"
#define LISTED_LAYERS "FROM gpkg_contents WHERE " SM_GPKG_IS_VECTOR " AND table_name NOT IN (" QGIS_TABLES ")"

/* All but the tables that the standard, SQLite and other programs keep for themselves. */
#define UNLISTED_TABLES \
    "FROM sqlite_master AS t WHERE type = 'table' AND rootpage > 0" \
    " AND substr(lower(name), 1, instr(name, '_')) NOT IN" \
    " ('gpkg_', 'gpkgext_', 'rtree_', 'sqlite_', 'nga_', 'gdb_', 'spatialite_')" \
    " AND lower(name) NOT IN (" QGIS_TABLES ", 'ogr_empty_table', 'android_metadata', 'spatial_ref_sys'," \
    " 'geometry_columns', 'st_spatial_reference_systems', 'st_geometry_columns')" \
    " AND lower(name) NOT IN (SELECT lower(table_name) FROM gpkg_contents WHERE table_name NOT NULL)" \
    " AND NOT EXISTS (SELECT 1 FROM sqlite_master AS v WHERE v.type = 'table' AND v.rootpage = 0" \
    " AND instr(t.name, v.name || '_') = 1)"

#define ALL_LAYERS "SELECT table_name " LISTED_LAYERS " UNION ALL SELECT name " UNLISTED_TABLES " ORDER BY 1"
/* clang-format on */

sm_status sm_gpkg_check_is_geopackage(sm_db *db, sm_error *error)
{
    bool found;
    SM_TRY(sm_db_has_table(db, "gpkg_contents", &found, error));
    return found ? SM_OK
                 : sm_fail(error, SM_ERROR_DATA, db->path, "not a GeoPackage: it has no table gpkg_contents");
}

static sm_status warn_of_raster(void *context, sm_span name, sm_error *error)
{
    (void)error;
    const sm_db *db = context;
    sm_job_warn(db->job, "%s: %s is passed over, as it is not a vector layer", db->path, SM_EXCERPT(name));
    return SM_OK;
}

static sm_status warn_of_unlisted(void *context, sm_span name, sm_error *error)
{
    (void)error;
    const sm_db *db = context;
    sm_job_warn(db->job, "%s: the table %s is passed over; name it with --layer, or pass --all-layers",
                db->path, SM_EXCERPT(name));
    return SM_OK;
}

sm_status sm_gpkg_visit_layers(sm_db *db, sm_layer_visitor *visit, void *context, sm_error *error)
{
    SM_TRY(sm_gpkg_check_is_geopackage(db, error));
    SM_TRY(sm_db_visit_names(db, "SELECT table_name FROM gpkg_contents WHERE NOT " SM_GPKG_IS_VECTOR,
                             warn_of_raster, db, error));
    return sm_db_visit_names(db, ALL_LAYERS, visit, context, error);
}

typedef struct {
    sm_buffer names;
    size_t count;
} name_list;

static sm_status add_name(void *context, sm_span name, sm_error *error)
{
    name_list *list = context;
    list->count++;
    sm_layer_list_name(&list->names, name);
    return sm_buffer_status(&list->names, error);
}

static sm_status fail_to_find(sm_db *db, const char *wanted, sm_error *error)
{
    name_list list = { .names = sm_buffer_on(&db->job->budget) };
    sm_status status = sm_db_visit_names(db, ALL_LAYERS, add_name, &list, error);
    if (status == SM_OK && !list.count)
        status = sm_fail(error, SM_ERROR_UNSUPPORTED, db->path,
                         "it has no vector layer, and rasters cannot be read");
    else if (status == SM_OK && wanted)
        status =
            sm_fail(error, SM_ERROR_DATA, db->path, "it has no layer \"%s\": pass --layer with one of: %s",
                    SM_EXCERPT(sm_span_of(wanted)), list.names.data);
    else if (status == SM_OK)
        status = sm_fail(error, SM_ERROR_DATA, db->path,
                         "it has %zu layers: pass --all-layers, or --layer with one of: %s", list.count,
                         list.names.data);
    sm_buffer_free(&list.names);
    return status;
}

sm_status sm_gpkg_find_layer(sm_db *db, const char *wanted, sm_buffer *cells, sm_error *error)
{
    SM_TRY(sm_gpkg_check_is_geopackage(db, error));
    /* Only the first row is read, so the exact name spares the scans that follow it. */
    if (wanted)
        SM_TRY(sm_db_first_row(
            db, cells, error,
            NAME_AND_EXTENT
            " FROM gpkg_contents WHERE " SM_GPKG_IS_VECTOR " AND table_name = %Q UNION ALL " NAME_AND_EXTENT
            " FROM gpkg_contents WHERE " SM_GPKG_IS_VECTOR " AND table_name = %Q COLLATE NOCASE UNION ALL"
            " SELECT name, NULL, NULL, NULL, NULL " UNLISTED_TABLES " AND name = %Q COLLATE NOCASE",
            wanted, wanted, wanted));
    else
        SM_TRY(sm_db_first_row(db, cells, error,
                               NAME_AND_EXTENT " " LISTED_LAYERS " AND (SELECT count(*) " LISTED_LAYERS
                                               ") = 1"));
    const uint8_t *first = cells->data;
    if (sm_cell_next(&first).tag != SM_CELL_TEXT)
        return fail_to_find(db, wanted, error);
    return wanted ? SM_OK
                  : sm_db_visit_names(db, "SELECT name " UNLISTED_TABLES, warn_of_unlisted, db, error);
}

#endif
