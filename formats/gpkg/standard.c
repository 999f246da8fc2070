#include "gpkg/standard.h"

/* clang-format off */
#define SPECIFICATION "http://www.geopackage.org/spec140/"

#define CREATE_SRS_TABLE \
    "CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY," \
    " organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL," \
    " description TEXT"

const char sm_gpkg_first_tables_sql[] =
    CREATE_SRS_TABLE ");"
    "INSERT INTO gpkg_spatial_ref_sys VALUES"
    " ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),"
    " ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),"
    " ('WGS 84', 4326, 'EPSG', 4326, 'GEOGCS[\"WGS 84\",DATUM[\"WGS_1984\",SPHEROID[\"WGS 84\",6378137,"
    "298.257223563,AUTHORITY[\"EPSG\",\"7030\"]],AUTHORITY[\"EPSG\",\"6326\"]],PRIMEM[\"Greenwich\",0,"
    "AUTHORITY[\"EPSG\",\"8901\"]],UNIT[\"degree\",0.0174532925199433,AUTHORITY[\"EPSG\",\"9122\"]],"
    "AXIS[\"Latitude\",NORTH],AXIS[\"Longitude\",EAST],AUTHORITY[\"EPSG\",\"4326\"]]', NULL);"

    "CREATE TABLE gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL,"
    " identifier TEXT UNIQUE, description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT " SM_GPKG_NOW ","
    " min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER,"
    " FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys(srs_id))";

const char sm_gpkg_tables_sql[] =
    "CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (table_name TEXT NOT NULL, column_name TEXT NOT NULL,"
    " geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL, z TINYINT NOT NULL, m TINYINT NOT NULL,"
    " PRIMARY KEY (table_name, column_name), UNIQUE (table_name),"
    " FOREIGN KEY (table_name) REFERENCES gpkg_contents(table_name),"
    " FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys(srs_id));"

    "CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL,"
    " definition TEXT NOT NULL, scope TEXT NOT NULL, UNIQUE (table_name, column_name, extension_name));"

    "CREATE TABLE IF NOT EXISTS gpkg_metadata (id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,"
    " md_scope TEXT NOT NULL DEFAULT 'dataset', md_standard_uri TEXT NOT NULL,"
    " mime_type TEXT NOT NULL DEFAULT 'text/xml', metadata TEXT NOT NULL DEFAULT '');"
    "CREATE TABLE IF NOT EXISTS gpkg_metadata_reference (reference_scope TEXT NOT NULL, table_name TEXT,"
    " column_name TEXT, row_id_value INTEGER, timestamp DATETIME NOT NULL DEFAULT " SM_GPKG_NOW ", md_file_id INTEGER NOT NULL,"
    " md_parent_id INTEGER, FOREIGN KEY (md_file_id) REFERENCES gpkg_metadata(id),"
    " FOREIGN KEY (md_parent_id) REFERENCES gpkg_metadata(id));"
    "INSERT INTO gpkg_extensions SELECT column1, NULL, 'gpkg_metadata', '" SPECIFICATION "#extension_metadata',"
    " 'read-write' FROM (VALUES ('gpkg_metadata'), ('gpkg_metadata_reference'))"
    " WHERE NOT EXISTS (SELECT 1 FROM gpkg_extensions WHERE table_name = column1);"

    /* Not in the standard: with it, GDAL and QGIS open a large layer without counting its rows. */
    "CREATE TABLE IF NOT EXISTS gpkg_ogr_contents"
    " (table_name TEXT NOT NULL PRIMARY KEY, feature_count INTEGER DEFAULT NULL)";

/* ALTER TABLE could add a NOT NULL column only with a default, which the standard does not have. */
const char sm_gpkg_wkt2_sql[] =
    "CREATE TABLE gpkg_old_srs AS SELECT * FROM gpkg_spatial_ref_sys;"
    "DROP TABLE gpkg_spatial_ref_sys;"
    CREATE_SRS_TABLE ", definition_12_063 TEXT NOT NULL, epoch DOUBLE);"
    "INSERT INTO gpkg_spatial_ref_sys SELECT *, 'undefined', NULL FROM gpkg_old_srs;"
    "DROP TABLE gpkg_old_srs;"
    "UPDATE gpkg_spatial_ref_sys SET definition_12_063 = 'GEODCRS[\"WGS 84\",DATUM[\"World Geodetic System 1984\","
    "ELLIPSOID[\"WGS 84\",6378137,298.257223563]],CS[ellipsoidal,2],AXIS[\"latitude\",north],"
    "AXIS[\"longitude\",east],ANGLEUNIT[\"degree\",0.0174532925199433],ID[\"EPSG\",4326]]' WHERE srs_id = 4326;"
    "INSERT INTO gpkg_extensions VALUES"
    " ('gpkg_spatial_ref_sys', 'definition_12_063', 'gpkg_crs_wkt_1_1', '" SPECIFICATION "#extension_crs_wkt', 'read-write'),"
    " ('gpkg_spatial_ref_sys', 'epoch', 'gpkg_crs_wkt_1_1', '" SPECIFICATION "#extension_crs_wkt', 'read-write')";

const char sm_gpkg_epoch_sql[] =
    "ALTER TABLE gpkg_spatial_ref_sys ADD COLUMN epoch DOUBLE;"
    "UPDATE gpkg_extensions SET extension_name = 'gpkg_crs_wkt_1_1' WHERE extension_name = 'gpkg_crs_wkt';"
    "INSERT INTO gpkg_extensions VALUES"
    " ('gpkg_spatial_ref_sys', 'epoch', 'gpkg_crs_wkt_1_1', '" SPECIFICATION "#extension_crs_wkt', 'read-write')";

#define HAS(row) "(" row ".\"$c\" NOTNULL AND NOT ST_IsEmpty(" row ".\"$c\"))"
#define LACKS(row) "(" row ".\"$c\" ISNULL OR ST_IsEmpty(" row ".\"$c\"))"
#define SAME_KEY "OLD.\"$i\" = NEW.\"$i\""
#define OTHER_KEY "OLD.\"$i\" != NEW.\"$i\""
#define NEW_BOX "INTO \"$r\" VALUES (NEW.\"$i\", ST_MinX(NEW.\"$c\"), ST_MaxX(NEW.\"$c\")," \
                " ST_MinY(NEW.\"$c\"), ST_MaxY(NEW.\"$c\"))"
#define DELETE_OLD "DELETE FROM \"$r\" WHERE id = OLD.\"$i\""
#define TRIGGER(versions, suffix, event, condition, action) \
    { "$r_" suffix, \
      "CREATE TRIGGER \"$r_" suffix "\" AFTER " event " ON \"$t\" WHEN " condition " BEGIN " action "; END", \
      SM_GPKG_##versions }

const char sm_gpkg_constraints_1_0_sql[] =
    "CREATE TABLE IF NOT EXISTS gpkg_data_column_constraints (constraint_name TEXT NOT NULL,"
    " constraint_type TEXT NOT NULL, value TEXT, min NUMERIC, minIsInclusive BOOLEAN, max NUMERIC,"
    " maxIsInclusive BOOLEAN, description TEXT,"
    " CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));";

const char sm_gpkg_schema_sql[] =
    "CREATE TABLE IF NOT EXISTS gpkg_data_columns (table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT,"
    " title TEXT, description TEXT, mime_type TEXT, constraint_name TEXT,"
    " CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name), CONSTRAINT gdc_tn UNIQUE (table_name, name));"
    "CREATE TABLE IF NOT EXISTS gpkg_data_column_constraints (constraint_name TEXT NOT NULL,"
    " constraint_type TEXT NOT NULL, value TEXT, min NUMERIC, min_is_inclusive BOOLEAN, max NUMERIC,"
    " max_is_inclusive BOOLEAN, description TEXT,"
    " CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));"
    "DELETE FROM gpkg_extensions WHERE extension_name = 'gpkg_schema';"
    "INSERT INTO gpkg_extensions VALUES"
    " ('gpkg_data_columns', NULL, 'gpkg_schema', '" SPECIFICATION "#extension_schema', 'read-write'),"
    " ('gpkg_data_column_constraints', NULL, 'gpkg_schema', '" SPECIFICATION "#extension_schema', 'read-write');";

const char sm_gpkg_rtree_extension_sql[] =
    "INSERT INTO gpkg_extensions VALUES"
    " ($T, '$c', 'gpkg_rtree_index', '" SPECIFICATION "#extension_rtree', 'write-only')";

const char sm_gpkg_rtree_sql[] = "CREATE VIRTUAL TABLE \"$r\" USING rtree(id, minx, maxx, miny, maxy)";

const char *const sm_gpkg_rtree_suffixes[] = { "_node", "_parent", "_rowid" };
const char *const sm_gpkg_rtree_columns[] = {
    "nodeno INTEGER PRIMARY KEY,data", "nodeno INTEGER PRIMARY KEY,parentnode", "rowid INTEGER PRIMARY KEY,nodeno"
};

const sm_gpkg_trigger sm_gpkg_rtree_triggers[] = {
    TRIGGER(ALWAYS, "insert", "INSERT", "(NEW.\"$c\" NOT NULL AND NOT ST_IsEmpty(NEW.\"$c\"))",
            "INSERT OR REPLACE " NEW_BOX),
    TRIGGER(BEFORE_1_4, "update1", "UPDATE OF \"$c\"", SAME_KEY " AND " HAS("NEW"), "INSERT OR REPLACE " NEW_BOX),
    TRIGGER(SINCE_1_4, "update6", "UPDATE OF \"$c\"", SAME_KEY " AND " HAS("NEW") " AND " HAS("OLD"),
            "UPDATE \"$r\" SET minx = ST_MinX(NEW.\"$c\"), maxx = ST_MaxX(NEW.\"$c\"),"
            " miny = ST_MinY(NEW.\"$c\"), maxy = ST_MaxY(NEW.\"$c\") WHERE id = NEW.\"$i\""),
    TRIGGER(SINCE_1_4, "update7", "UPDATE OF \"$c\"", SAME_KEY " AND " HAS("NEW") " AND " LACKS("OLD"),
            "INSERT " NEW_BOX),
    TRIGGER(ALWAYS, "update2", "UPDATE OF \"$c\"", SAME_KEY " AND " LACKS("NEW"), DELETE_OLD),
    TRIGGER(BEFORE_1_4, "update3", "UPDATE", OTHER_KEY " AND " HAS("NEW"), DELETE_OLD "; INSERT OR REPLACE " NEW_BOX),
    TRIGGER(SINCE_1_4, "update5", "UPDATE", OTHER_KEY " AND " HAS("NEW"), DELETE_OLD "; INSERT OR REPLACE " NEW_BOX),
    TRIGGER(ALWAYS, "update4", "UPDATE", OTHER_KEY " AND " LACKS("NEW"),
            "DELETE FROM \"$r\" WHERE id IN (OLD.\"$i\", NEW.\"$i\")"),
    TRIGGER(ALWAYS, "delete", "DELETE", "OLD.\"$c\" NOT NULL", DELETE_OLD),
    { 0 },
};

/* GDAL finds these by name, to suspend them during its own bulk inserts. */
#define COUNTING_TRIGGER(name, event, step) \
    { "trigger_" name "_feature_count_$t", \
      "CREATE TRIGGER \"trigger_" name "_feature_count_$t\" AFTER " event " ON \"$t\" BEGIN" \
      " UPDATE gpkg_ogr_contents SET feature_count = feature_count " step " WHERE lower(table_name) = lower($T);" \
      " END", \
      SM_GPKG_ALWAYS }

const sm_gpkg_trigger sm_gpkg_counting_triggers[] = {
    COUNTING_TRIGGER("insert", "INSERT", "+ 1"),
    COUNTING_TRIGGER("delete", "DELETE", "- 1"),
    { 0 },
};
/* clang-format on */
