/* The SQL that GeoPackage 1.4 prescribes. In the templates, $t, $i, $c and $r stand for the names of the
 * table, its key, its geometry column and its R-tree, and $T for the table's name as a string. */
#ifndef SM_GPKG_STANDARD_H
#define SM_GPKG_STANDARD_H

#define SM_GPKG_VERSION 10400
#define SM_GPKG_NOW "(strftime('%Y-%m-%dT%H:%M:%fZ','now'))"

/* Creates the two tables that every GeoPackage has, with their rows. */
extern const char sm_gpkg_first_tables_sql[];

/* Adds the other tables that describe a layer, unless they are there. */
extern const char sm_gpkg_tables_sql[];

/* Gives gpkg_spatial_ref_sys the columns for WKT 2 and for an epoch. */
extern const char sm_gpkg_wkt2_sql[];

/* Gives it the column for an epoch, where it has only the one for WKT 2. */
extern const char sm_gpkg_epoch_sql[];

/* Adds the tables that say more about columns, such as a media type, unless they are there. */
extern const char sm_gpkg_schema_sql[];
extern const char sm_gpkg_constraints_1_0_sql[]; /* Before that, in a file of version 1.0. */

/* Templates that register the R-tree, and that create it. */
extern const char sm_gpkg_rtree_extension_sql[], sm_gpkg_rtree_sql[];

/* By sm_rtree_table: how the name of each of the R-tree's own tables ends, and its columns. */
extern const char *const sm_gpkg_rtree_suffixes[], *const sm_gpkg_rtree_columns[];

typedef struct {
    const char *name, *sql; /* Templates. */
    enum { SM_GPKG_ALWAYS, SM_GPKG_SINCE_1_4, SM_GPKG_BEFORE_1_4 } versions;
} sm_gpkg_trigger;

/* These keep the R-tree, and GDAL's count of rows, true through later edits. Each list ends with no name. */
extern const sm_gpkg_trigger sm_gpkg_rtree_triggers[], sm_gpkg_counting_triggers[];

#endif
