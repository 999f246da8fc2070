/* The SQL of a new GeoPackage: the layer's table, and all the tables and triggers that describe it. */
#ifndef SM_GPKG_CATALOG_H
#define SM_GPKG_CATALOG_H

#include "gpkg/database.h"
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

/* Picks the names, and refuses what a GeoPackage cannot hold. */
sm_status sm_gpkg_catalog_init(sm_gpkg_catalog *catalog, sm_job *job, const sm_write_request *request,
                               sm_error *error);
void sm_gpkg_catalog_free(sm_gpkg_catalog *catalog);

/* Creates the layer's table alone: the key, the geometry if there is one, then the other fields. */
sm_status sm_gpkg_create_table(const sm_gpkg_catalog *catalog, sm_db *db, sm_error *error);

/* After the rows and the R-tree: adds all the rest. `kind` is the geometry kind to declare, or 0 for any.
 * Nothing but COMMIT may follow. */
sm_status sm_gpkg_describe_table(const sm_gpkg_catalog *catalog, sm_db *db, uint64_t rows, int64_t last_key,
                                 const sm_extent *extent, uint32_t kind, sm_error *error);

#endif
