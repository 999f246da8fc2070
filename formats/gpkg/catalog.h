/* The SQL of a new layer: its table, and all the tables and triggers that describe it. */
#ifndef SM_GPKG_CATALOG_H
#define SM_GPKG_CATALOG_H

#include "gpkg/database.h"
#include "gpkg/rtree.h"
#include "model/writer.h"

/* A zeroed catalog may be freed. */
typedef struct {
    sm_job *job;
    const sm_write_request *request;
    char *table, *index;
    const sm_field *key_field; /* The field that is the table's key; or NULL, and the rows are numbered. */
    char *key, *geometry; /* The key field's name or "fid", and "geom", unless other fields have those. */
    int32_t srs_id;
} sm_gpkg_catalog;

typedef struct {
    uint64_t rows;
    int64_t last_key;
    sm_box box;
    uint32_t kind; /* Of geometry, or 0 for any. */
    int z, m;      /* 0: forbidden, 1: required, 2: optional. */
} sm_gpkg_summary;

/* The top pages of the B-trees that we wrote. Those of the R-tree are 0 if there is none. */
typedef struct {
    uint32_t table, index[SM_RTREE_TABLES];
} sm_gpkg_roots;

/* A new string: `table` if that is given, else --output-layer or the stem of `path`, made fit to use. */
sm_status sm_gpkg_name_table(sm_job *job, const char *path, const char *table, char **named, sm_error *error);

/* Picks the names, and refuses what a GeoPackage cannot hold. */
sm_status sm_gpkg_catalog_init(sm_gpkg_catalog *catalog, sm_job *job, const sm_write_request *request,
                               sm_error *error);
void sm_gpkg_catalog_free(sm_gpkg_catalog *catalog);

/* In a file of our own: makes a layer of pages that are already there. Nothing but COMMIT may follow. */
sm_status sm_gpkg_adopt_table(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_summary *summary,
                              const sm_gpkg_roots *roots, sm_error *error);

/* In any other file: creates an empty table and R-tree, and once they are filled adds all the rest. */
sm_status sm_gpkg_create_table(const sm_gpkg_catalog *catalog, sm_db *db, uint32_t kind, sm_error *error);
sm_status sm_gpkg_describe_table(const sm_gpkg_catalog *catalog, sm_db *db, const sm_gpkg_summary *summary,
                                 sm_error *error);

/* Notes what the column's declared type cannot say. */
sm_status sm_gpkg_describe_column(sm_db *db, const char *table, const sm_field *field, sm_error *error);

sm_status sm_gpkg_set_extent(sm_db *db, const char *table, const sm_box *box, sm_error *error);

#endif
