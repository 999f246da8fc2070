#include "run/partition/folder.h"

#include <xxhash.h>

#include "base/number.h"
#include "io/path.h"
#include "model/format.h"
#include "model/hive.h"
#include "model/manifest.h"
#include "model/value.h"
#include "run/partition/partition.h"
#include "run/sort/key.h"

#define LONGEST_NAME 255

/* ---- Names ---- */

sm_status sm_dataset_append_level(const sm_batch *batch, size_t field, size_t row, sm_buffer *path,
                                  sm_error *error)
{
    const sm_field *about = &batch->schema->fields[field];
    sm_buffer text = sm_buffer_on(path->budget);
    size_t start = path->size;
    bool is_valid = batch->columns[field].valid[row];
    if (is_valid)
        sm_value_format(about, sm_column_get(&batch->columns[field], row), &text);
    sm_span value = { text.data, SM_MIN(text.size, LONGEST_NAME) }; /* With its name, that is too long. */
    sm_hive_append_level(about->name, is_valid ? &value : NULL, path);

    sm_status status = text.failed ? sm_fail_memory(error) : sm_buffer_status(path, error);
    if (status == SM_OK && path->size - start > LONGEST_NAME + 1) {
        status = sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                         "the value \"%s\" of \"%s\" is too long for a folder's name, which holds %d bytes: "
                         "partition by a column of shorter values",
                         SM_EXCERPT(value), SM_EXCERPT(sm_span_of(about->name)), LONGEST_NAME);
        *(batch->records_are_lines ? &error->line : &error->record) = batch->records[row];
    }
    sm_buffer_free(&text);
    return status;
}

static bool parse_file_name(const char *name, uint64_t *number)
{
    size_t prefix = strlen(SM_PARTITION_FILE_PREFIX);
    if (strncmp(name, SM_PARTITION_FILE_PREFIX, prefix) != 0)
        return false;
    int64_t parsed = 0;
    size_t digits = sm_parse_int64(sm_span_of(name + prefix), &parsed);
    *number = (uint64_t)parsed;
    return digits >= 5 && parsed >= 0 && name[prefix + digits] == '.';
}

/* ---- Walking ---- */

typedef struct dataset_walk dataset_walk;
struct dataset_walk {
    /* Gets each file, and each NAME=VALUE folder after its contents. `size` is that of a file. */
    sm_status (*visit)(const dataset_walk *walk, const char *path, bool is_level, uint64_t size,
                       sm_error *error);
    sm_budget *budget;
    const char *root, *folder;
    size_t depth;
    uint64_t files;         /* To keep, or in `listed`. */
    const uint32_t *listed; /* By number, a hash of each part's path and size. */
};

static sm_status walk_name(void *context, const char *name, sm_error *error)
{
    const dataset_walk *walk = context;
    char *path = sm_path_format(walk->budget, "%s/%s", walk->folder, name);
    if (!path)
        return sm_fail_memory(error);
    uint64_t size = 0;
    bool is_level = sm_path_inspect(path, &size) == SM_PATH_FOLDER && strchr(name, '=') &&
                    walk->depth < SM_MAX_KEY_COLUMNS;
    dataset_walk inner = *walk;
    inner.folder = path;
    inner.depth++;
    sm_status status = is_level ? sm_path_list(path, walk_name, &inner, error) : SM_OK;
    if (status == SM_OK)
        status = walk->visit(walk, path, is_level, size, error);
    sm_free(walk->budget, path);
    return status;
}

static bool is_bookkeeping(const dataset_walk *walk, const char *name)
{
    return !walk->depth && (strcmp(name, SM_MANIFEST_NAME) == 0 || strcmp(name, SM_OPEN_MANIFEST_NAME) == 0 ||
                            strncmp(name, SM_OPEN_FILE_NAME, strlen(SM_OPEN_FILE_NAME)) == 0);
}

static sm_status sweep_one(const dataset_walk *walk, const char *path, bool is_level, uint64_t size,
                           sm_error *error)
{
    (void)size;
    const char *name = sm_path_name(path);
    uint64_t number;
    if (is_level && sm_path_is_empty(path))
        sm_path_remove(path);
    bool unwanted = is_bookkeeping(walk, name) || (parse_file_name(name, &number) && number >= walk->files);
    return !is_level && unwanted && !sm_path_remove(path) ? sm_fail_errno(error, path, "remove") : SM_OK;
}

sm_status sm_dataset_sweep(sm_budget *budget, const char *folder, uint64_t keep, sm_error *error)
{
    dataset_walk walk = {
        .visit = sweep_one, .budget = budget, .root = folder, .folder = folder, .files = keep
    };
    return sm_path_list(folder, walk_name, &walk, error);
}

static sm_status sync_one(const dataset_walk *walk, const char *path, bool is_level, uint64_t size,
                          sm_error *error)
{
    (void)walk, (void)size, (void)error;
    if (is_level)
        sm_path_sync_folder(path);
    return SM_OK;
}

sm_status sm_dataset_sync_folders(sm_budget *budget, const char *folder, sm_error *error)
{
    dataset_walk walk = { .visit = sync_one, .budget = budget, .root = folder, .folder = folder };
    sm_path_sync_folder(folder);
    return sm_path_list(folder, walk_name, &walk, error);
}

void sm_partition_discard(sm_job *job, const char *partial)
{
    sm_error ignored;
    if (sm_dataset_sweep(&job->budget, partial, 0, &ignored) == SM_OK)
        sm_path_remove(partial);
}

/* ---- Replacing ---- */

static uint32_t hash_file(sm_span path, uint64_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(path.data, path.size, size);
}

static sm_status hash_line(void *listed, const sm_manifest_line *line, sm_error *error)
{
    sm_buffer_u32(listed, hash_file(line->path, line->bytes));
    return sm_buffer_status(listed, error);
}

static sm_status check_one(const dataset_walk *walk, const char *path, bool is_level, uint64_t size,
                           sm_error *error)
{
    sm_span inside = sm_span_of(path + strlen(walk->root) + 1);
    uint64_t number;
    if (walk->files && (is_level || is_bookkeeping(walk, sm_path_name(path))))
        return SM_OK;
    if (parse_file_name(sm_path_name(path), &number) && number < walk->files &&
        (walk->listed[number] == hash_file(inside, size) || sm_format_has_sidecar(inside)))
        return SM_OK;
    return sm_fail(
        error, SM_ERROR_EXISTS, walk->root,
        "is not replaced, because it holds \"%s\", which shapemill did not write or which has changed "
        "since: move that away, or choose another folder",
        SM_EXCERPT(inside));
}

sm_status sm_partition_check_replaceable(sm_job *job, const char *final_path, sm_error *error)
{
    sm_path_kind kind = sm_path_inspect(final_path, NULL);
    if (kind == SM_PATH_MISSING)
        return SM_OK;
    if (kind != SM_PATH_FOLDER)
        return sm_fail(error, SM_ERROR_EXISTS, final_path,
                       "is a file, and partitions go into a folder; choose another name");
    sm_buffer listed = sm_buffer_on(&job->budget);
    sm_status status = sm_manifest_read(job, final_path, hash_line, &listed, error);
    if (status == SM_ERROR_DATA) /* The files from the damage on count as someone else's. */
        status = SM_OK;
    dataset_walk walk = { .visit = check_one,
                          .budget = &job->budget,
                          .root = final_path,
                          .folder = final_path,
                          .files = listed.size / sizeof(uint32_t),
                          .listed = (const uint32_t *)(void *)listed.data };
    if (status == SM_OK)
        status = sm_path_list(final_path, walk_name, &walk, error);
    sm_buffer_free(&listed);
    return status;
}

/* The old dataset steps aside in one piece, so that no reader sees a mix or a part of either. */
static sm_status swap_in(sm_job *job, const char *partial, const char *final_path, const char *aside,
                         sm_error *error)
{
    SM_TRY(sm_partition_check_replaceable(job, final_path, error));
    SM_TRY(sm_path_publish(&job->budget, final_path, aside, false, error));
    sm_status status = sm_path_publish(&job->budget, partial, final_path, false, error);
    sm_error ignored;
    if (status != SM_OK)
        (void)sm_path_publish(&job->budget, aside, final_path, false, &ignored);
    else
        sm_partition_discard(job, aside);
    return status;
}

sm_status sm_partition_publish(sm_job *job, const char *partial, const char *final_path, bool replace,
                               sm_error *error)
{
    char *aside = sm_path_format(&job->budget, "%s.old.partial", final_path);
    if (!aside)
        return sm_fail_memory(error);
    sm_partition_discard(job, aside); /* From a run that was killed while it replaced. */
    sm_path_kind kind = sm_path_inspect(final_path, NULL);
    bool is_empty = kind == SM_PATH_FOLDER && sm_path_is_empty(final_path);
    sm_status status = replace && kind != SM_PATH_MISSING && !is_empty
                           ? swap_in(job, partial, final_path, aside, error)
                           : sm_path_publish(&job->budget, partial, final_path, is_empty, error);
    sm_free(&job->budget, aside);
    return status;
}
