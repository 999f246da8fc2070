/* Adding to an existing GeoPackage. The rows are first written as a GeoPackage of their own, so that the job
 * can resume or start again as for any output. SQLite then copies them over in one transaction. */
#ifndef SM_GPKG_ADDITION_H
#define SM_GPKG_ADDITION_H

#include "gpkg/catalog.h"

/* As sm_writer_ops has them. */
sm_status sm_gpkg_add_tables(sm_job *job, const char *from, const char *to, sm_error *error);
sm_status sm_gpkg_has_table(sm_job *job, const char *path, const char *table, bool *found, sm_error *error);

/* Refuses, before any row is read, what the schema alone shows that sm_gpkg_add_tables would. */
sm_status sm_gpkg_check_addition(const sm_gpkg_catalog *catalog, sm_error *error);

#endif
