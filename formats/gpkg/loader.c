#ifdef SM_HAVE_SQLITE

#include "gpkg/loader.h"

/* Starting a statement costs more than inserting a row, so each one takes about this many values. */
#define VALUES_AT_ONCE 256
#define FULL_LOAD (SM_GPKG_LOAD_MEMORY / 8 * 7) /* Leaves room for the row that fills it. */

static void append_values(sm_buffer *sql, size_t columns)
{
    for (size_t column = 0; column < columns; column++)
        sm_buffer_text(sql, column ? ",?" : "(?");
    sm_buffer_format(sql, "%s)", columns ? "" : "(NULL");
}

static sm_status prepare_inserts(sm_gpkg_target *target, sm_db *db, const char *table, sm_buffer *sql,
                                 sm_error *error)
{
    /* OR ROLLBACK spares SQLite a journal for each statement. */
    static const char format[] = "INSERT OR ROLLBACK INTO \"%w\" (%s";
    sm_buffer_text(sql, ") VALUES ");
    append_values(sql, target->columns);
    SM_TRY(sm_buffer_status(sql, error));
    SM_TRY(sm_db_prepare(db, &target->insert_one, error, format, table, sql->data));
    for (size_t row = 1; row < target->rows_at_once; row++) {
        sm_buffer_byte(sql, ',');
        append_values(sql, target->columns);
    }
    SM_TRY(sm_buffer_status(sql, error));
    return sm_db_prepare(db, &target->insert_many, error, format, table, sql->data);
}

sm_status sm_gpkg_target_open(sm_gpkg_target *target, sm_db *db, const char *table, bool numbered,
                              sm_error *error)
{
    sqlite3_stmt *all;
    SM_TRY(sm_db_prepare(db, &all, error, "SELECT * FROM \"%w\"", table));
    int count = sqlite3_column_count(all), first = numbered && count > 1;
    sm_buffer sql = sm_buffer_on(&db->job->budget);
    for (int i = first; i < count; i++) {
        const char *name = sqlite3_column_name(all, i);
        sql.failed |= !name;
        sm_buffer_text(&sql, i > first ? "," : "");
        sm_sql_append_name(&sql, name ? name : "");
    }
    sqlite3_finalize(all);
    *target = (sm_gpkg_target){ .rows = sm_buffer_on(&db->job->budget),
                                .columns = (size_t)count - numbered,
                                .rows_at_once = (size_t)SM_MAX(VALUES_AT_ONCE / count, 1) };
    sm_status status = prepare_inserts(target, db, table, &sql, error);
    sm_buffer_free(&sql);
    return status;
}

void sm_gpkg_target_close(sm_gpkg_target *target)
{
    sqlite3_finalize(target->insert_many);
    sqlite3_finalize(target->insert_one);
    sm_buffer_free(&target->rows);
    *target = (sm_gpkg_target){ 0 };
}

static int bind(sqlite3_stmt *statement, int position, sm_cell cell)
{
    switch (cell.tag) {
    case SM_CELL_INTEGER:
        return sqlite3_bind_int64(statement, position, cell.integer);
    case SM_CELL_REAL:
        return sqlite3_bind_double(statement, position, cell.real);
    case SM_CELL_TEXT:
        return sqlite3_bind_text(statement, position, (const char *)cell.bytes.data, (int)cell.bytes.size,
                                 SQLITE_STATIC);
    case SM_CELL_BLOB:
        return sqlite3_bind_blob(statement, position, cell.bytes.data, (int)cell.bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static sm_status insert_rows(sm_gpkg_loader *loader, sm_error *error)
{
    const sm_gpkg_target *target = loader->target;
    const uint8_t *at = loader->rows.data;
    for (size_t left = loader->count, rows; left; left -= rows) {
        rows = left >= target->rows_at_once ? target->rows_at_once : 1;
        sqlite3_stmt *statement = rows > 1 ? target->insert_many : target->insert_one;
        int result = SQLITE_OK;
        for (size_t position = 1; position <= rows * target->columns && result == SQLITE_OK; position++)
            result = bind(statement, (int)position, sm_cell_next(&at));
        SM_TRY(sm_db_status(loader->db, result == SQLITE_OK ? sqlite3_step(statement) : result, error));
        sqlite3_reset(statement);
    }
    return SM_OK;
}

static void run_load(sm_task *task, size_t thread)
{
    (void)thread;
    sm_gpkg_loader *loader = (sm_gpkg_loader *)task;
    loader->status = insert_rows(loader, &loader->error);
}

static sm_status await_load(sm_gpkg_loader *loader, sm_error *error)
{
    sm_workers_wait(loader->db->job->workers, &loader->task);
    if (loader->status != SM_OK)
        *error = loader->error;
    sm_buffer_reset(&loader->rows, 2 * SM_GPKG_LOAD_MEMORY);
    return loader->status;
}

static sm_status start_load(sm_gpkg_loader *loader, sm_gpkg_target *target, sm_error *error)
{
    sm_job *job = loader->db->job;
    SM_TRY(sm_buffer_status(&target->rows, error));
    SM_TRY(await_load(loader, error));
    /* SQLite makes its own copy of each row, which matters only for a huge one. */
    size_t copy = target->rows.size > 2 * SM_GPKG_LOAD_MEMORY ? target->rows.size : 0;
    if (!sm_budget_take(&job->budget, copy))
        return sm_fail_memory(error);

    sm_buffer spare = loader->rows.budget ? loader->rows : sm_buffer_on(&job->budget);
    loader->task.run = run_load;
    loader->task.is_ordered = true;
    loader->target = target;
    loader->rows = target->rows;
    loader->count = target->count;
    target->rows = spare;
    target->count = 0;
    sm_workers_submit(job->workers, &loader->task);
    sm_status status = copy ? await_load(loader, error) : SM_OK;
    sm_budget_give(&job->budget, copy);
    return status;
}

sm_status sm_gpkg_loader_end_row(sm_gpkg_loader *loader, sm_gpkg_target *target, sm_error *error)
{
    target->count++;
    return target->rows.size >= FULL_LOAD || target->rows.failed ? start_load(loader, target, error) : SM_OK;
}

sm_status sm_gpkg_loader_wait(sm_gpkg_loader *loader, sm_gpkg_target *target, sm_error *error)
{
    if (target->count)
        SM_TRY(start_load(loader, target, error));
    return await_load(loader, error);
}

void sm_gpkg_loader_stop(sm_gpkg_loader *loader)
{
    if (!sm_task_done(&loader->task))
        sm_workers_withdraw(loader->db->job->workers, &loader->task);
    sm_buffer_free(&loader->rows);
}

#endif
