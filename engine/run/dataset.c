#include "run/dataset.h"

#include <inttypes.h>

#include "io/path.h"
#include "run/partition/manifest.h"

#define MAX_DEPTH 32

typedef struct {
    const sm_dataset_walk *walk;
    const char *folder;
    unsigned depth;
} level;

bool sm_dataset_is_at(const char *path, const char *format_name)
{
    const sm_format *format;
    sm_error ignored;
    return sm_path_inspect(path, NULL) == SM_PATH_FOLDER &&
           (!format_name || sm_format_for_output(path, format_name, &format, &ignored) == SM_OK);
}

static bool is_member(const sm_dataset_walk *walk, const char *name)
{
    const sm_format *format;
    sm_error ignored;
    if (walk->format)
        return !sm_name_ends_in(sm_span_of(name), ".dbf") && sm_format_of(name, NULL) &&
               strcmp(sm_format_of(name, NULL), walk->format->name) == 0;
    return sm_format_for_output(name, NULL, &format, &ignored) == SM_OK && !format->losses.is_dbase;
}

static sm_status visit_entry(void *context, const char *name, sm_error *error)
{
    const level *here = context;
    const sm_dataset_walk *walk = here->walk;
    if ((walk->stop && *walk->stop) || ((name[0] == '.' || name[0] == '_') && !strchr(name, '=')))
        return SM_OK;
    bool has_slash = here->folder[strlen(here->folder) - 1] == '/';
    char *path = sm_path_format(walk->budget, "%s%s%s", here->folder, has_slash ? "" : "/", name);
    if (!path)
        return sm_fail_memory(error);
    sm_status status;
    if (sm_path_inspect(path, NULL) != SM_PATH_FOLDER)
        status = is_member(walk, name) ? walk->visit(walk->context, path, error) : SM_OK;
    else if (here->depth == MAX_DEPTH)
        status = sm_fail(error, SM_ERROR_UNSUPPORTED, path, "folders nest more than %d deep", MAX_DEPTH);
    else
        status = sm_path_list(path, visit_entry, &(level){ walk, path, here->depth + 1 }, error);
    sm_free(walk->budget, path);
    return status;
}

sm_status sm_dataset_walk_files(const sm_dataset_walk *walk, sm_error *error)
{
    return sm_path_list(walk->folder, visit_entry, &(level){ walk, walk->folder, 0 }, error);
}

typedef struct {
    sm_budget *budget;
    char **path;
    bool is_found;
} first_file;

static sm_status keep_path(void *context, const char *path, sm_error *error)
{
    first_file *first = context;
    first->is_found = true;
    *first->path = sm_copy_text(first->budget, sm_span_of(path));
    return *first->path ? SM_OK : sm_fail_memory(error);
}

sm_status sm_dataset_find_file(sm_budget *budget, const char *folder, const char *format_name,
                               const sm_format **format, char **path, sm_error *error)
{
    *path = NULL;
    first_file first = { budget, path, false };
    sm_dataset_walk walk = { budget, folder, NULL, keep_path, &first, &first.is_found };
    SM_TRY(sm_format_for_input(folder, format_name ? format_name : "parquet", &walk.format, error));
    SM_TRY(sm_dataset_walk_files(&walk, error));
    walk.format = NULL;
    if (!*path && !format_name)
        SM_TRY(sm_dataset_walk_files(&walk, error));
    if (!*path && !format_name) { /* Last, as they often lie beside what was made of them. */
        SM_TRY(sm_format_for_input(folder, "shp", &walk.format, error));
        SM_TRY(sm_dataset_walk_files(&walk, error));
    }
    if (!*path)
        return sm_fail(error, SM_ERROR_DATA, folder, "the folder holds no %s file",
                       format_name ? format_name : "Parquet, GeoPackage, FlatGeobuf, CSV, GeoJSON or .shp");
    return sm_format_for_input(*path, format_name, format, error);
}

typedef struct {
    sm_budget *budget;
    const char *folder;
    uint64_t files, rows;
    bool is_input;
} listing;

static sm_status check_listed_file(void *context, const sm_manifest_line *line, sm_error *error)
{
    listing *listed = context;
    listed->files++;
    listed->rows += line->rows;
    char *path = sm_path_format(listed->budget, "%s/%.*s", listed->folder, (int)line->path.size,
                                (const char *)line->path.data);
    if (!path)
        return sm_fail_memory(error);
    uint64_t size = 0;
    sm_status status = SM_OK;
    bool is_missing = sm_path_inspect(path, &size) != SM_PATH_FILE;
    if (is_missing && listed->is_input)
        status = sm_fail(
            error, SM_ERROR_DATA, path,
            "this file of the dataset is missing; to read the rest without it, remove %s/" SM_MANIFEST_NAME,
            listed->folder);
    else if (is_missing)
        status = sm_fail(error, SM_ERROR_MISMATCH, path, "this file of the dataset is missing");
    else if (size != line->bytes && !listed->is_input)
        status = sm_fail(error, SM_ERROR_MISMATCH, path,
                         "it has %" PRIu64 " bytes, but was written with %" PRIu64, size, line->bytes);
    sm_free(listed->budget, path);
    return status;
}

sm_status sm_dataset_check_whole(sm_budget *budget, const char *folder, sm_error *error)
{
    return sm_manifest_read(budget, folder, check_listed_file, &(listing){ budget, folder, 0, 0, true },
                            error);
}

sm_status sm_dataset_check_manifest(sm_budget *budget, const char *folder, uint64_t files, uint64_t rows,
                                    sm_error *error)
{
    listing listed = { budget, folder, 0, 0, false };
    SM_TRY(sm_manifest_read(budget, folder, check_listed_file, &listed, error));
    if (!listed.files || (listed.files == files && listed.rows == rows))
        return SM_OK;
    return sm_fail(error, SM_ERROR_MISMATCH, folder,
                   "it holds %" PRIu64 " rows in %" PRIu64 " files, but was written with %" PRIu64
                   " in %" PRIu64,
                   rows, files, listed.rows, listed.files);
}
