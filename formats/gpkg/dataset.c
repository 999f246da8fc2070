#ifdef SM_HAVE_SQLITE

#include "gpkg/dataset.h"

#include "io/path.h"

/* SQLite's sidecars show that a program has the database open, or was killed while it had. They lie beside
 * the file itself, and not beside a link to it. */
static sm_status visit_sidecars(sm_budget *budget, const sm_dataset *dataset, sm_file_visitor *visit,
                                void *context, sm_error *error)
{
    static const char *const endings[] = { "-wal", "-journal" };
    if (dataset->container->is_archive)
        return SM_OK;
    char *real = sm_path_resolve(budget, dataset->member);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < SM_COUNT(endings); i++) {
        char *name = real ? sm_path_format(budget, "%s%s", real, endings[i]) : NULL;
        if (!name)
            status = sm_fail_memory(error);
        else if (sm_path_inspect(name, NULL) == SM_PATH_FILE)
            status = visit(context, name, SM_FILE_SIDECAR, error);
        sm_free(budget, name);
    }
    sm_free(budget, real);
    return status;
}

sm_status sm_gpkg_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                             sm_error *error)
{
    SM_TRY(visit(context, dataset->member, SM_FILE_OF_ROWS, error));
    return visit_sidecars(&job->budget, dataset, visit, context, error);
}

static sm_status note_other_user(void *mode, const char *name, sm_file_role role, sm_error *error)
{
    (void)name, (void)role, (void)error;
    *(sm_db_mode *)mode = SM_DB_READ;
    return SM_OK;
}

static sm_status open_file(sm_gpkg_dataset *file, const sm_dataset *dataset, sm_job *job, sm_error *error)
{
    sm_workspace space = sm_job_workspace(job);
    space.budget = dataset->budget;
    SM_TRY(sm_container_open(dataset->container, dataset->member, space, &file->member, error));
    if (file->member.file.is_stream)
        return sm_fail(error, SM_ERROR_USAGE, dataset->path,
                       "a GeoPackage cannot be read from a pipe: save it first");
    SM_TRY(sm_member_unpack_named(&file->member, error));
    file->mode = SM_DB_READ_ONLY;
    return visit_sidecars(&job->budget, dataset, note_other_user, &file->mode, error);
}

static sm_status share(sm_dataset *dataset, sm_job *job, sm_error *error)
{
    if (dataset->shared)
        return SM_OK;
    if (!(dataset->shared = sm_alloc(dataset->budget, sizeof(sm_gpkg_dataset))))
        return sm_fail_memory(error);
    sm_status status = open_file(dataset->shared, dataset, job, error);
    if (status != SM_OK)
        sm_gpkg_close_dataset(dataset);
    return status;
}

static sm_status connect(const sm_gpkg_dataset *file, sm_job *job, sm_db *db, sm_error *error)
{
    return sm_db_open_as(db, job, file->member.file.path, file->member.path, file->mode, error);
}

sm_status sm_gpkg_borrow(sm_dataset *dataset, sm_job *job, sm_db *db, sm_error *error)
{
    SM_TRY(share(dataset, job, error));
    sm_gpkg_dataset *file = dataset->shared;
    if (file->idle.handle) {
        *db = file->idle;
        file->idle = (sm_db){ 0 };
        return sm_db_resume(db, job, error);
    }
    int64_t views = 0;
    sm_status status = connect(file, job, db, error);
    if (status == SM_OK)
        status = sm_db_integer(db, &views, error, "SELECT 1 FROM sqlite_master WHERE type = 'view'");
    file->has_views = views;
    if (status != SM_OK)
        sm_db_close(db);
    return status;
}

void sm_gpkg_give_back(sm_dataset *dataset, sm_db *db)
{
    sm_gpkg_dataset *file = dataset->shared;
    if (file && db->handle && sm_db_suspend(db)) {
        assert(!file->idle.handle);
        file->idle = *db;
        *db = (sm_db){ 0 };
    }
    sm_db_close(db);
}

/* From SQLite 3.44 its R-tree module would repeat rtree_check.c, with a look-up for each row. A view may need
 * that module, so it is dropped from a connection of its own. */
sm_status sm_gpkg_check_pages(sm_dataset *dataset, sm_job *job, sm_error *error)
{
    SM_TRY(share(dataset, job, error));
    sm_gpkg_dataset *file = dataset->shared;
    if (file->has_checked_pages)
        return SM_OK;
    sm_db db = { 0 };
    sm_status status = connect(file, job, &db, error);
    if (status == SM_OK) {
        sqlite3_create_module(db.handle, "rtree", NULL, NULL);
        sm_db_watch(&db, "opening");
        status = sm_db_check_pages(&db, error);
    }
    sm_db_close(&db);
    file->has_checked_pages = status == SM_OK;
    return status;
}

void sm_gpkg_close_dataset(sm_dataset *dataset)
{
    sm_gpkg_dataset *file = dataset->shared;
    sm_db_close(&file->idle);
    sm_member_close(&file->member); /* Last: closing any descriptor of a file drops SQLite's locks on it. */
    sm_free(dataset->budget, file);
    dataset->shared = NULL;
}

#endif
