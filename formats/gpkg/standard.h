/* The SQL that GeoPackage 1.4 prescribes. In the templates, $t, $i, $c and $r stand for the names of the
 * table, its key, its geometry column and its R-tree, and $T for the table's name as a string. */
#ifndef SM_GPKG_STANDARD_H
#define SM_GPKG_STANDARD_H

/* Marks the file, and creates the standard's tables with the rows that every file has. */
extern const char sm_gpkg_tables_sql[];

/* Gives gpkg_spatial_ref_sys the columns for WKT 2 and for an epoch. */
extern const char sm_gpkg_wkt2_sql[];

/* Adds the tables that say more about columns, such as a media type, unless they are there. */
extern const char sm_gpkg_schema_sql[];

/* A template: registers the R-tree, and creates the triggers that keep it true through later edits. */
extern const char sm_gpkg_rtree_sql[];

/* A template: the triggers that keep GDAL's row count true. */
extern const char sm_gpkg_counting_sql[];

#endif
