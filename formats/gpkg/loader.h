/* Inserts packed rows on a worker, while the job's thread packs the next ones. */
#ifndef SM_GPKG_LOADER_H
#define SM_GPKG_LOADER_H

#include "gpkg/database.h"

/* A table being filled. Append a row's cells to `rows`, then call sm_gpkg_loader_end_row. */
typedef struct {
    sm_buffer rows;
    size_t count, columns;
    size_t rows_at_once;
    sqlite3_stmt *insert_many, *insert_one;
} sm_gpkg_target;

/* Between a row's end and the next sm_gpkg_loader_wait, the connection belongs to the loader. */
typedef struct {
    sm_task task;
    sm_db *db;
    const sm_gpkg_target *target;
    sm_buffer rows;
    size_t count;
    sm_status status;
    sm_error error;
} sm_gpkg_loader;

/* What a loader and each target hold, unless one row is larger. */
#define SM_GPKG_LOAD_MEMORY (256 * SM_KIB)

/* `names` is SQL's list of the `columns` that each row gives a cell for, or empty if it is all of them. */
sm_status sm_gpkg_target_open(sm_gpkg_target *target, sm_db *db, const char *table, const char *names,
                              size_t columns, sm_error *error);
void sm_gpkg_target_close(sm_gpkg_target *target); /* A zeroed target may be closed. */

sm_status sm_gpkg_loader_end_row(sm_gpkg_loader *loader, sm_gpkg_target *target, sm_error *error);

/* Returns once all of the target's rows are in the table, and the connection is free. */
sm_status sm_gpkg_loader_wait(sm_gpkg_loader *loader, sm_gpkg_target *target, sm_error *error);

/* Must come before any target is closed after a failure. A zeroed loader may be stopped. */
void sm_gpkg_loader_stop(sm_gpkg_loader *loader);

#endif
