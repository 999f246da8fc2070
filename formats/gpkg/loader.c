#ifdef SM_HAVE_SQLITE

#include "gpkg/loader.h"

/* Starting a statement costs more than inserting a row, so each one takes about this many values. */
#define VALUES_AT_ONCE 256
#define FULL_LOAD (SM_GPKG_LOAD_MEMORY / 8 * 7) /* Leaves room for the row that fills it. */

static sm_status prepare_insert(sm_db *db, const char *table, const char *names, size_t columns, size_t rows,
                                sqlite3_stmt **insert, sm_error *error)
{
    sm_buffer values = sm_buffer_on(&db->job->budget);
    for (size_t i = 1; i < rows * columns; i++)
        sm_buffer_text(&values, i % columns ? "?," : "?),(");
    sm_buffer_format(&values, "?");
    /* OR ROLLBACK spares SQLite a journal for each statement. */
    sm_status status = values.failed
                           ? sm_fail_memory(error)
                           : sm_db_prepare(db, insert, error, "INSERT OR ROLLBACK INTO \"%w\" %s VALUES (%s)",
                                           table, names, values.data);
    sm_buffer_free(&values);
    return status;
}

sm_status sm_gpkg_target_open(sm_gpkg_target *target, sm_db *db, const char *table, const char *names,
                              size_t columns, sm_error *error)
{
    *target = (sm_gpkg_target){ .rows = sm_buffer_on(&db->job->budget),
                                .columns = columns,
                                .rows_at_once = SM_MAX(VALUES_AT_ONCE / columns, 1) };
    SM_TRY(prepare_insert(db, table, names, columns, 1, &target->insert_one, error));
    return prepare_insert(db, table, names, columns, target->rows_at_once, &target->insert_many, error);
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
