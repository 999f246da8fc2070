#ifdef SM_HAVE_SQLITE

#include "gpkg/dataset.h"

#include <errno.h>
#include <stdio.h>

#include "gpkg/types.h"
#include "io/file_source.h"
#include "io/path.h"

#define READ_VERSION_AT 19 /* In SQLite's header. */
#define WAL_VERSION 2

static bool is_local(const sm_dataset *dataset)
{
    return dataset->container == &sm_file_system;
}

/* SQLite's sidecars show that a program has the database open, or was killed while it had. They lie beside
 * the file itself, and not beside a link to it. */
static sm_status visit_sidecars(sm_budget *budget, const sm_dataset *dataset, sm_file_visitor *visit,
                                void *context, sm_error *error)
{
    static const char *const endings[] = { "-wal", "-journal" };
    const sm_container *container = dataset->container;
    char *real = is_local(dataset) ? sm_path_resolve(budget, dataset->member)
                                   : sm_copy_text(budget, sm_span_of(dataset->member));
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < SM_COUNT(endings); i++) {
        char *name = real ? sm_path_format(budget, "%s%s", real, endings[i]) : NULL;
        sm_member_facts facts = { 0 };
        if (!name)
            status = sm_fail_memory(error);
        else if (!is_local(dataset))
            status = container->ops->inspect(container, name, &facts, error);
        else
            facts.exists = sm_path_inspect(name, NULL) == SM_PATH_FILE;
        if (status == SM_OK && facts.exists)
            status = visit(context, name, SM_FILE_SIDECAR, error);
        sm_free(budget, name);
    }
    sm_free(budget, real);
    return status;
}

/* A server is asked for a -wal only if the header says that there may be one. It is then found by its name.
 */
static sm_status look_for_wal(const sm_dataset *dataset, const sm_file *file, bool *is_in_wal_mode,
                              sm_error *error)
{
    uint8_t version = 0;
    sm_file_advise(file, SM_READS_SOON, READ_VERSION_AT, 1);
    if (file->size > READ_VERSION_AT)
        SM_TRY(sm_file_read_at(file, READ_VERSION_AT, &version, 1, error));
    *is_in_wal_mode = version == WAL_VERSION;
    if (!*is_in_wal_mode)
        return SM_OK;
    sm_buffer found = sm_buffer_on(dataset->budget);
    sm_sidecar_query query = { .stem = sm_span_of(dataset->member),
                               .extension = "-wal",
                               .is_part_of_set = true };
    sm_status status = dataset->container->ops->find(dataset->container, query, &found, error);
    sm_buffer_free(&found);
    if (status == SM_ERROR_IO && error->os_errno == EACCES) {
        sm_error_set(error, status, dataset->path,
                     "it is in WAL mode, so rows may lie in a -wal file, which the server refuses; download "
                     "it with any such file, and read the copy");
        error->os_errno = EACCES;
    }
    return status;
}

sm_status sm_gpkg_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                             sm_error *error)
{
    SM_TRY(visit(context, dataset->member, SM_FILE_OF_ROWS, error));
    if (!is_local(dataset) && !dataset->container->is_archive) {
        sm_file file = { 0 };
        bool is_in_wal_mode;
        sm_status status = sm_dataset_open_file(dataset, job, &file, error);
        if (status == SM_OK)
            status = look_for_wal(dataset, &file, &is_in_wal_mode, error);
        sm_file_close(&file);
        SM_TRY(status);
    }
    return visit_sidecars(&job->budget, dataset, visit, context, error);
}

static sm_status note_other_user(void *mode, const char *name, sm_file_role role, sm_error *error)
{
    (void)name, (void)role, (void)error;
    *(sm_db_mode *)mode = SM_DB_READ;
    return SM_OK;
}

typedef struct {
    const sm_container *container;
    sm_member *database;
    bool takes_wal;
} copied_database;

/* Some builds of SQLite take a name that starts with "file:" for a URI, which an absolute path never does. */
static sm_status open_copy(sm_db *db, const char *path, sm_budget *budget, sm_error *error)
{
    char *absolute = sm_path_resolve(budget, path);
    int result =
        absolute ? sqlite3_open_v2(absolute, &db->handle, SQLITE_OPEN_READWRITE, NULL) : SQLITE_NOMEM;
    sm_free(budget, absolute);
    return sm_db_status(db, result, error);
}

/* The database is our own copy, so SQLite may move the edits into it. An exclusive lock spares it a -shm. */
static sm_status apply_wal(sm_member *database, sm_member *wal, sm_error *error)
{
    sm_budget *budget = database->space.budget;
    SM_TRY(sm_member_unpack_named(wal, error));
    char *name = sm_path_format(budget, "%s-wal", database->file.path);
    if (!name)
        return sm_fail_memory(error);
    sm_db db = { .path = wal->path };
    sm_status status = rename(wal->file.path, name) ? sm_fail_errno(error, name, "create") : SM_OK;
    if (status == SM_OK)
        status = open_copy(&db, database->file.path, budget, error);
    if (status == SM_OK)
        status =
            sm_db_run(&db, error,
                      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF");
    sqlite3_close(db.handle);
    sm_path_remove(name);
    sm_free(budget, name);
    return status == SM_OK ? sm_file_inspect_again(&database->file, error) : status;
}

/* A journal is never replayed, since it can tell SQLite to delete any file. One that starts with 0 is spent.
 */
static sm_status check_journal(sm_member *journal, sm_error *error)
{
    uint8_t first;
    SM_TRY(sm_member_read(journal, 0, &first, 1, error));
    return !first
               ? SM_OK
               : sm_fail(error, SM_ERROR_DATA, journal->path,
                         "the GeoPackage was copied in the middle of an edit; close the program that edits "
                         "it, and copy it again");
}

static sm_status take_copied_sidecar(void *context, const char *name, sm_file_role role, sm_error *error)
{
    (void)role;
    const copied_database *copy = context;
    bool is_wal = strcmp(strrchr(name, '-'), "-wal") == 0;
    if (is_wal && !copy->takes_wal)
        return SM_OK;
    sm_member sidecar = { 0 };
    sm_status status = sm_container_open(copy->container, name, copy->database->space, &sidecar, error);
    if (status == SM_OK && sidecar.size)
        status = is_wal ? apply_wal(copy->database, &sidecar, error) : check_journal(&sidecar, error);
    sm_member_close(&sidecar);
    return status;
}

/* A download is shared by the whole job. It leaves WAL mode when its -wal is applied, so that happens once.
 */
static sm_status take_copied_sidecars(const sm_dataset *dataset, sm_member *database, sm_error *error)
{
    copied_database copy = { .container = dataset->container, .database = database };
    SM_TRY(look_for_wal(dataset, &database->file, &copy.takes_wal, error));
    return visit_sidecars(dataset->budget, dataset, take_copied_sidecar, &copy, error);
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
    if (!is_local(dataset))
        return take_copied_sidecars(dataset, &file->member, error);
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

static sm_status connect(sm_gpkg_dataset *file, sm_job *job, bool with_rtree_module, sm_db *db,
                         sm_error *error)
{
    SM_TRY(sm_db_open_as(db, job, file->member.file.path, file->member.path, file->mode, with_rtree_module,
                         error));
    int64_t views;
    SM_TRY(sm_db_integer(db, &views, error,
                         "SELECT 1 FROM sqlite_master WHERE type = 'view'"
                         " OR (type = 'table' AND NOT rootpage AND name NOT LIKE 'rtree%%')"));
    file->has_views = views;
    return sm_db_count_schema(db, error);
}

/* The standard's tables of metadata have no index by table, so each column of each layer would scan them. */
sm_status sm_gpkg_index_notes(sm_db *db, sm_error *error)
{
    bool has_notes, has_references, has_types;
    SM_TRY(sm_db_has_table(db, "gpkg_metadata", &has_notes, error));
    SM_TRY(sm_db_has_table(db, "gpkg_metadata_reference", &has_references, error));
    SM_TRY(sm_db_has_table(db, "gpkg_data_columns", &has_types, error));
    SM_TRY(sm_db_run(db, error,
                     "CREATE TEMP TABLE " SM_GPKG_NOTES " (table_name, column_name, kind, note_id);"
                     "CREATE INDEX temp.gpkg_notes_index ON " SM_GPKG_NOTES " (table_name, column_name)"));
    if (has_notes && has_references)
        SM_TRY(sm_db_run(db, error,
                         "INSERT INTO " SM_GPKG_NOTES " SELECT table_name, column_name, md_standard_uri, id"
                         " FROM gpkg_metadata_reference CROSS JOIN gpkg_metadata ON id = md_file_id"
                         " WHERE md_standard_uri IN (%Q, %Q)",
                         SM_GPKG_RECORDED_URI, SM_GPKG_TYPE_URI));
    if (has_types)
        SM_TRY(sm_db_run(db, error,
                         "INSERT INTO " SM_GPKG_NOTES
                         " SELECT lower(table_name), column_name, mime_type, NULL"
                         " FROM gpkg_data_columns WHERE mime_type = 'application/json'"));
    return SM_OK;
}

static sm_status index_roots(sm_db *db, sm_error *error)
{
    return sm_db_run(db, error,
                     "CREATE TEMP TABLE " SM_GPKG_ROOTS " (name TEXT COLLATE NOCASE PRIMARY KEY, rootpage);"
                     "INSERT OR IGNORE INTO " SM_GPKG_ROOTS
                     " SELECT name, rootpage FROM main.sqlite_master WHERE type = 'table'");
}

static sm_status index_triggers(sm_db *db, sm_error *error)
{
    return sm_db_run(db, error,
                     "CREATE TEMP TABLE " SM_GPKG_TRIGGERS " (tbl_name TEXT COLLATE NOCASE, name TEXT,"
                     " PRIMARY KEY (tbl_name, name)) WITHOUT ROWID;"
                     "INSERT OR IGNORE INTO " SM_GPKG_TRIGGERS
                     " SELECT tbl_name, name FROM main.sqlite_master WHERE type = 'trigger'");
}

/* Only a search or a view can need the R-tree module. */
static sm_status connect_for_layers(sm_gpkg_dataset *file, sm_job *job, sm_db *db, sm_error *error)
{
    file->has_rtree_module = file->has_views || sm_options_have_effect(&job->options, SM_SELECTS_BY_PLACE);
    SM_TRY(connect(file, job, file->has_rtree_module, db, error));
    if (file->has_views && !file->has_rtree_module) {
        sm_db_close(db);
        file->has_rtree_module = true;
        SM_TRY(connect(file, job, true, db, error));
    }
    SM_TRY(sm_gpkg_index_notes(db, error));
    SM_TRY(index_roots(db, error));
    return file->has_rtree_module ? index_triggers(db, error) : SM_OK;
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
    sm_status status = connect_for_layers(file, job, db, error);
    if (status != SM_OK)
        sm_db_close(db);
    return status;
}

void sm_gpkg_give_back(sm_dataset *dataset, sm_db *db)
{
    sm_gpkg_dataset *file = dataset->shared;
    if (file && db->handle && sm_db_suspend(db)) {
        assert(!file->idle.handle);
        /* It stays in memory while other files are read. */
        if (!file->schema_memory && sm_budget_take(dataset->budget, db->schema_memory)) {
            file->schema_memory = db->schema_memory;
            db->schema_memory = 0;
        }
        file->idle = *db;
        *db = (sm_db){ 0 };
    } else if (file && db->handle) {
        sm_budget_give(dataset->budget, file->schema_memory);
        file->schema_memory = 0;
    }
    sm_db_close(db);
}

/* From SQLite 3.44 its R-tree module would repeat rtree_check.c, with a look-up for each row. So if the
 * shared connection has that module, another is made. */
sm_status sm_gpkg_check_pages(sm_dataset *dataset, sm_job *job, sm_error *error)
{
    SM_TRY(share(dataset, job, error));
    sm_gpkg_dataset *file = dataset->shared;
    if (file->has_checked_pages)
        return SM_OK;
    sm_db shared = { 0 }, own = { 0 }, *db = &shared;
    sm_status status = sm_gpkg_borrow(dataset, job, &shared, error);
    if (status == SM_OK && file->has_rtree_module) {
        sm_gpkg_give_back(dataset, &shared);
        db = &own;
        status = connect(file, job, false, db, error);
    }
    if (status == SM_OK) {
        sm_db_watch(db, "opening");
        status = sm_db_check_pages(db, error);
    }
    sm_db_close(&own);
    sm_gpkg_give_back(dataset, &shared);
    file->has_checked_pages = status == SM_OK;
    return status;
}

void sm_gpkg_close_dataset(sm_dataset *dataset)
{
    sm_gpkg_dataset *file = dataset->shared;
    sm_db_close(&file->idle);
    sm_budget_give(dataset->budget, file->schema_memory);
    sm_member_close(&file->member); /* Last: closing any descriptor of a file drops SQLite's locks on it. */
    sm_free(dataset->budget, file);
    dataset->shared = NULL;
}

#endif
