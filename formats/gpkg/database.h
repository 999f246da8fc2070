/* One SQLite connection, with our errors and our budget. For one thread at a time. */
#ifndef SM_GPKG_DATABASE_H
#define SM_GPKG_DATABASE_H

#include <sqlite3.h>

#include "gpkg/cell.h"
#include "model/job.h"

/* What a connection is counted as: its page cache, its statements and the library's code. */
#define SM_DB_MEMORY (2 * SM_MIB)

typedef enum {
    SM_DB_WRITE,    /* With no locks: the job already has the output to itself. */
    SM_DB_UPDATE,   /* A file that exists, beside its other users. */
    SM_DB_READ,     /* Beside other users of the file. */
    SM_DB_READ_ONLY /* With no locks and no sidecars, for a file that nobody is writing. */
} sm_db_mode;

/* A zeroed database is closed. */
typedef struct {
    sqlite3 *handle;
    sm_job *job;
    const char *file; /* What SQLite opens. */
    const char *path; /* For messages. */
    const char *phase;
    const char *schema;   /* What SQL calls the file. */
    size_t schema_memory; /* Counted besides SM_DB_MEMORY. */
    sm_db_mode mode;
    bool is_output, cancelled;
} sm_db;

/* `path` must outlive the connection. Close it whatever the result. */
sm_status sm_db_open(sm_db *db, sm_job *job, const char *path, sm_db_mode mode, sm_error *error);

/* The same for a temporary copy, `file`, of what messages call `path`. With its R-tree module, SQLite goes
 * through all the tables for each spatial index as it connects. */
sm_status sm_db_open_as(sm_db *db, sm_job *job, const char *file, const char *path, sm_db_mode mode,
                        bool with_rtree_module, sm_error *error);

/* SQLite holds the parsed definition of every table and trigger. This counts those of a file with many
 * layers. Call it once, after the first statement. */
sm_status sm_db_count_schema(sm_db *db, sm_error *error);

/* Ends any transaction, frees the cache, and leaves the job, so that a later job can resume the connection.
 * Returns false if it is only fit to be closed. No statement may be open. */
bool sm_db_suspend(sm_db *db);
sm_status sm_db_resume(sm_db *db, sm_job *job, sm_error *error);

/* Opens an input again, so that a view which sorts takes little memory. No statement may be open. */
sm_status sm_db_reopen_for_view(sm_db *db, sm_error *error);

/* Rolls back what is not committed. Every statement must have been finalized. */
void sm_db_close(sm_db *db);

/* Lets the caller cancel long statements, which must then run on the job's own thread. NULL ends that. */
void sm_db_watch(sm_db *db, const char *phase);

/* Turns a result of SQLite's into a status. SQLITE_ROW and SQLITE_DONE are SM_OK. */
sm_status sm_db_status(const sm_db *db, int result, sm_error *error);

/* These take sqlite3_mprintf's formats: "%w" inside double quotes for a name, and %Q for a string. */
sm_status sm_db_run(sm_db *db, sm_error *error, const char *format, ...);
sm_status sm_db_prepare(sm_db *db, sqlite3_stmt **statement, sm_error *error, const char *format, ...);

/* Runs a query, and packs its first row into `cells`. With no row, every cell is null. */
sm_status sm_db_first_row(sm_db *db, sm_buffer *cells, sm_error *error, const char *format, ...);

/* The same for one integer, which is 0 for anything else. */
sm_status sm_db_integer(sm_db *db, int64_t *value, sm_error *error, const char *format, ...);

/* Visits the first column of each row as text, which has a NUL after it. */
sm_status sm_db_visit_names(sm_db *db, const char *query,
                            sm_status (*visit)(void *context, sm_span name, sm_error *error), void *context,
                            sm_error *error);

sm_status sm_db_step(sm_db *db, sqlite3_stmt *statement, bool *has_row, sm_error *error);
sm_status sm_db_has_table(sm_db *db, const char *name, bool *found, sm_error *error);

/* Fails with SM_ERROR_DATA if the file's pages or trees are damaged. Reads all of it. */
sm_status sm_db_check_pages(sm_db *db, sm_error *error);

/* Appends the current row's columns from `first` on. */
void sm_db_pack_row(sqlite3_stmt *statement, int first, sm_buffer *cells);

/* A column of the current row as text, which is empty for a null. */
const char *sm_db_text(sqlite3_stmt *statement, int column);

/* Appends `name` in double quotes, and leaves a NUL after it. */
void sm_sql_append_name(sm_buffer *sql, const char *name);

#endif
