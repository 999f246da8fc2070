#ifdef SM_HAVE_SQLITE

#include "gpkg/database.h"

#include <errno.h>
#include <stdarg.h>

#define CACHE_KIB 512 /* Rows are read and written in order, so a larger cache would not be hit. */
#define SMALL_SCHEMA (256 * SM_KIB) /* SM_DB_MEMORY allows for this much. */
#define BUSY_MILLISECONDS 5000      /* How long to wait for another program that is using the file. */
#define STEPS_BETWEEN_CHECKS 100000 /* A few milliseconds of SQLite's work. */

/* Some builds of SQLite take any name that starts with "file:" for a URI, so every name is made one. */
static void append_uri(sm_buffer *uri, const char *path, const char *parameters)
{
    sm_buffer_text(uri, path[0] == '/' ? "file://" : "file:./");
    for (; *path; path++)
        sm_buffer_format(uri, strchr("%?#", *path) ? "%%%02X" : "%c", *path);
    sm_buffer_format(uri, "%s", parameters);
}

static sm_status attach(sm_db *db, const char *uri, sm_error *error)
{
    db->schema = "input";
    return sm_db_run(db, error,
                     "ATTACH %Q AS input; PRAGMA input.cache_size = -%d; PRAGMA input.mmap_size = 0", uri,
                     CACHE_KIB);
}

static sm_status configure(sm_db *db, sm_error *error)
{
    /* The writer fills the R-tree's own tables. An input's views and triggers are a stranger's SQL, but in
     * some versions of SQLite only a trusted trigger may change an R-tree. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, !db->is_output, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, db->mode == SM_DB_UPDATE, NULL);
    if (db->mode == SM_DB_UPDATE)
        sqlite3_busy_timeout(db->handle, BUSY_MILLISECONDS);
    /* Else a quoted name that matches no column would be read as a string. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return sm_db_run(db, error, "PRAGMA cache_size = -%d; PRAGMA mmap_size = 0", CACHE_KIB);
}

static sm_status connect(sm_db *db, bool attaches, bool with_rtree_module, sm_error *error)
{
    sm_buffer uri = sm_buffer_on(&db->job->budget);
    static const char *const parameters[] = { [SM_DB_WRITE] = "?nolock=1",
                                              [SM_DB_UPDATE] = "",
                                              [SM_DB_READ] = "",
                                              [SM_DB_READ_ONLY] = "?immutable=1" };
    append_uri(&uri, db->file, parameters[db->mode]);
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE |
                (db->is_output ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    int result = uri.failed
                     ? SQLITE_NOMEM
                     : sqlite3_open_v2(attaches ? ":memory:" : (char *)uri.data, &db->handle, flags, NULL);
    sm_status status = sm_db_status(db, result, error);
    if (status == SM_OK && !with_rtree_module)
        sqlite3_create_module(db->handle, "rtree", NULL, NULL);
    if (status == SM_OK)
        status = configure(db, error);
    if (status == SM_OK && attaches)
        status = attach(db, (char *)uri.data, error);
    sm_buffer_free(&uri);
    return status;
}

sm_status sm_db_open(sm_db *db, sm_job *job, const char *path, sm_db_mode mode, sm_error *error)
{
    return sm_db_open_as(db, job, path, path, mode, true, error);
}

sm_status sm_db_open_as(sm_db *db, sm_job *job, const char *file, const char *path, sm_db_mode mode,
                        bool with_rtree_module, sm_error *error)
{
    *db = (sm_db){ .file = file,
                   .path = path,
                   .schema = "main",
                   .mode = mode,
                   .is_output = mode == SM_DB_WRITE || mode == SM_DB_UPDATE };
    SM_TRY(sm_db_resume(db, job, error));
    return connect(db, false, with_rtree_module, error);
}

sm_status sm_db_count_schema(sm_db *db, sm_error *error)
{
    int used = 0, unused;
    sqlite3_db_status(db->handle, SQLITE_DBSTATUS_SCHEMA_USED, &used, &unused, 0);
    size_t size = (size_t)used + (size_t)used / 2; /* With the headers and holes in the heap. */
    size -= SM_MIN(size, SMALL_SCHEMA);
    if (!sm_budget_take(&db->job->budget, size))
        return sm_fail_memory(error);
    db->schema_memory += size;
    return SM_OK;
}

bool sm_db_suspend(sm_db *db)
{
    if (!db->job || strcmp(db->schema, "main") != 0)
        return false;
    sm_db_watch(db, NULL);
    if (!sqlite3_get_autocommit(db->handle) &&
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        return false;
    sqlite3_db_release_memory(db->handle);
    sm_budget_give(&db->job->budget, SM_DB_MEMORY + db->schema_memory);
    db->job = NULL;
    db->cancelled = false;
    return true;
}

sm_status sm_db_resume(sm_db *db, sm_job *job, sm_error *error)
{
    if (!sm_budget_take(&job->budget, SM_DB_MEMORY + db->schema_memory))
        return sm_fail_memory(error);
    db->job = job;
    return SM_OK;
}

/* SQLite's sorter holds at least 250 pages of the main database, which may be 16 MiB, and only a process-wide
 * setting changes that. So the main database becomes an empty one with small pages. */
sm_status sm_db_reopen_for_view(sm_db *db, sm_error *error)
{
    sqlite3_close(db->handle);
    db->handle = NULL;
    SM_TRY(connect(db, true, true, error));
    return sm_db_run(db, error, "BEGIN");
}

void sm_db_close(sm_db *db)
{
    if (db->handle)
        sm_db_watch(db, NULL);
    sqlite3_close(db->handle);
    if (db->job)
        sm_budget_give(&db->job->budget, SM_DB_MEMORY + db->schema_memory);
    *db = (sm_db){ 0 };
}

static int ask_to_go_on(void *context)
{
    sm_db *db = context;
    sm_error unused;
    db->cancelled = db->cancelled || sm_job_progress(db->job, db->phase, 0, -1, &unused) != SM_OK;
    return db->cancelled;
}

void sm_db_watch(sm_db *db, const char *phase)
{
    db->phase = phase;
    sqlite3_progress_handler(db->handle, STEPS_BETWEEN_CHECKS, phase ? ask_to_go_on : NULL, db);
}

sm_status sm_db_status(const sm_db *db, int result, sm_error *error)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return SM_OK;
    if (result == SQLITE_NOMEM)
        return sm_fail_memory(error);
    if (db->cancelled)
        return sm_fail(error, SM_CANCELLED, NULL, "cancelled");
    char said[256];
    sm_printable(sm_span_of(sqlite3_errmsg(db->handle)), said, sizeof said);
    int system_error = result == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(db->handle);
    switch (result) {
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY: /* What SQLite settles for when it cannot open a file to write. */
        errno = system_error ? system_error : EIO;
        return sm_fail_errno(error, db->path, db->is_output ? "write" : "read");
    case SQLITE_BUSY:
        return sm_fail(error, SM_ERROR_IO, db->path, "another program is %s it: close that, and try again",
                       db->is_output ? "using" : "writing");
    case SQLITE_CONSTRAINT:
        return sm_fail(
            error, SM_ERROR_DATA, db->path,
            "a row breaks a rule of its table (%s); correct it, or write another layer with --output-layer",
            said);
    case SQLITE_NOTADB:
        return sm_fail(error, SM_ERROR_DATA, db->path, "not a GeoPackage: it is no SQLite database");
    case SQLITE_CORRUPT: /* Also SQLite's word for a read that the disk failed. */
        if (errno == EIO)
            return sm_fail_errno(error, db->path, "read");
        return sm_fail(error, SM_ERROR_DATA, db->path, "the database is damaged or truncated: %s", said);
    case SQLITE_TOOBIG:
        return sm_fail(error, SM_ERROR_UNSUPPORTED, db->path, "a row is past SQLite's limit of size");
    default:
        return sm_fail(error, SM_ERROR_DATA, db->path, "SQLite says: %s", said);
    }
}

sm_status sm_db_run(sm_db *db, sm_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int result = sql ? sqlite3_exec(db->handle, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return sm_db_status(db, result, error);
}

static sm_status prepare(sm_db *db, sqlite3_stmt **statement, sm_error *error, const char *format,
                         va_list arguments)
{
    char *sql = sqlite3_vmprintf(format, arguments);
    *statement = NULL;
    int result = sql ? sqlite3_prepare_v2(db->handle, sql, -1, statement, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return sm_db_status(db, result, error);
}

sm_status sm_db_prepare(sm_db *db, sqlite3_stmt **statement, sm_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sm_status status = prepare(db, statement, error, format, arguments);
    va_end(arguments);
    return status;
}

sm_status sm_db_step(sm_db *db, sqlite3_stmt *statement, bool *has_row, sm_error *error)
{
    int result = sqlite3_step(statement);
    *has_row = result == SQLITE_ROW;
    return sm_db_status(db, result, error);
}

sm_status sm_db_visit_names(sm_db *db, const char *query,
                            sm_status (*visit)(void *context, sm_span name, sm_error *error), void *context,
                            sm_error *error)
{
    sqlite3_stmt *list;
    sm_status status;
    bool has_row;
    SM_TRY(sm_db_prepare(db, &list, error, "%s", query));
    while ((status = sm_db_step(db, list, &has_row, error)) == SM_OK && has_row &&
           (status = visit(context, sm_span_of(sm_db_text(list, 0)), error)) == SM_OK)
        continue;
    sqlite3_finalize(list);
    return status;
}

static sm_status first_row(sm_db *db, sm_buffer *cells, sm_error *error, const char *format,
                           va_list arguments)
{
    sqlite3_stmt *query;
    bool has_row;
    SM_TRY(prepare(db, &query, error, format, arguments));
    sm_status status = sm_db_step(db, query, &has_row, error);
    cells->size = 0;
    if (has_row)
        sm_db_pack_row(query, 0, cells);
    for (int i = 0; !has_row && i < sqlite3_column_count(query); i++)
        sm_cell_add_null(cells);
    sqlite3_finalize(query);
    return status == SM_OK ? sm_buffer_status(cells, error) : status;
}

sm_status sm_db_first_row(sm_db *db, sm_buffer *cells, sm_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sm_status status = first_row(db, cells, error, format, arguments);
    va_end(arguments);
    return status;
}

sm_status sm_db_integer(sm_db *db, int64_t *value, sm_error *error, const char *format, ...)
{
    sm_buffer cells = sm_buffer_on(&db->job->budget);
    va_list arguments;
    va_start(arguments, format);
    sm_status status = first_row(db, &cells, error, format, arguments);
    va_end(arguments);
    const uint8_t *at = cells.data;
    *value = status == SM_OK && *at == SM_CELL_INTEGER ? sm_cell_next(&at).integer : 0;
    sm_buffer_free(&cells);
    return status;
}

/* A query of sqlite_master would take time in the number of tables. */
sm_status sm_db_has_table(sm_db *db, const char *name, bool *found, sm_error *error)
{
    int result =
        sqlite3_table_column_metadata(db->handle, db->schema, name, NULL, NULL, NULL, NULL, NULL, NULL);
    *found = result == SQLITE_OK;
    return result == SQLITE_ERROR ? SM_OK : sm_db_status(db, result, error);
}

sm_status sm_db_check_pages(sm_db *db, sm_error *error)
{
    sqlite3_stmt *check;
    bool has_row;
    SM_TRY(sm_db_prepare(db, &check, error, "PRAGMA quick_check(1)"));
    sm_status status = sm_db_step(db, check, &has_row, error);
    const char *verdict = has_row ? sm_db_text(check, 0) : "ok", *last_line = strrchr(verdict, '\n');
    if (strcmp(verdict, "ok") != 0)
        status = sm_fail(error, SM_ERROR_DATA, db->path, "the database is damaged: %s",
                         SM_EXCERPT(sm_span_of(last_line ? last_line + 1 : verdict)));
    sqlite3_finalize(check);
    return status;
}

void sm_db_pack_row(sqlite3_stmt *statement, int first, sm_buffer *cells)
{
    for (int column = first, count = sqlite3_column_count(statement); column < count; column++) {
        /* Safe without a mutex, as no other thread uses the connection meanwhile. */
        sqlite3_value *value = sqlite3_column_value(statement, column);
        int type = sqlite3_value_type(value);
        if (type == SQLITE_NULL) {
            sm_cell_add_null(cells);
        } else if (type == SQLITE_INTEGER) {
            sm_cell_add_integer(cells, sqlite3_value_int64(value));
        } else if (type == SQLITE_FLOAT) {
            sm_cell_add_real(cells, sqlite3_value_double(value));
        } else {
            const uint8_t *data = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
            sm_span bytes = { data, (size_t)sqlite3_value_bytes(value) };
            if (data || !bytes.size)
                sm_cell_add_bytes(cells, type == SQLITE_TEXT ? SM_CELL_TEXT : SM_CELL_BLOB, bytes);
            else
                cells->failed = true;
        }
    }
}

const char *sm_db_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

void sm_sql_append_name(sm_buffer *sql, const char *name)
{
    sm_buffer_byte(sql, '"');
    for (; *name; name++) {
        if (*name == '"')
            sm_buffer_byte(sql, '"');
        sm_buffer_byte(sql, (uint8_t)*name);
    }
    sm_buffer_format(sql, "\"");
}

#endif
