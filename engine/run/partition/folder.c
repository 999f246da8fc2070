#include "run/partition/folder.h"

#include <xxhash.h>

#include "base/number.h"
#include "io/file.h"
#include "io/path.h"
#include "model/value.h"
#include "run/partition/partition.h"
#include "run/sort/key.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"
#define LONGEST_NAME 255
#define LONGEST_LINE ((SM_MAX_KEY_COLUMNS + 2) * (LONGEST_NAME + 1))

/* ---- Names ---- */

static bool is_plain(uint8_t byte)
{
    unsigned letter = (byte | 0x20u) - 'a', digit = (unsigned)byte - '0';
    return letter < 26 || digit < 10 || byte >= 0x80 || byte == '-' || byte == '_' || byte == '.';
}

/* `disguise` escapes the first byte too, where the plain text would mean something else to a reader. */
static void append_escaped(sm_span text, bool disguise, sm_buffer *path)
{
    for (size_t i = 0; i < text.size && i <= LONGEST_NAME; i++) {
        bool last_dot = i + 1 == text.size && text.data[i] == '.'; /* Some file systems drop it. */
        if (is_plain(text.data[i]) && !(disguise && i == 0) && !last_dot)
            sm_buffer_byte(path, text.data[i]);
        else
            sm_buffer_format(path, "%%%02X", text.data[i]);
    }
}

sm_status sm_dataset_append_level(const sm_batch *batch, size_t field, size_t row, sm_buffer *path,
                                  sm_error *error)
{
    const sm_field *about = &batch->schema->fields[field];
    sm_buffer text = sm_buffer_on(path->budget);
    size_t start = path->size;
    append_escaped(sm_span_of(about->name), about->name[0] == '_' || about->name[0] == '.', path);
    sm_buffer_byte(path, '=');
    if (batch->columns[field].valid[row])
        sm_value_format(about, sm_column_get(&batch->columns[field], row), &text);
    else
        sm_buffer_text(path, NULL_VALUE);
    sm_span value = sm_buffer_span(&text);
    append_escaped(value, sm_span_is(value, NULL_VALUE) || sm_span_is(value, "null"), path);
    sm_buffer_byte(path, '/');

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

static bool parse_part_name(const char *name, uint64_t *number)
{
    size_t prefix = strlen(SM_PART_PREFIX);
    if (strncmp(name, SM_PART_PREFIX, prefix) != 0)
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
    uint64_t parts;         /* To keep, or in `listed`. */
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
                            strcmp(name, SM_OPEN_FILE_NAME) == 0);
}

static sm_status sweep_one(const dataset_walk *walk, const char *path, bool is_level, uint64_t size,
                           sm_error *error)
{
    (void)size;
    const char *name = sm_path_name(path);
    uint64_t number;
    if (is_level && sm_path_is_empty(path))
        sm_path_remove(path);
    bool unwanted = is_bookkeeping(walk, name) || (parse_part_name(name, &number) && number >= walk->parts);
    return !is_level && unwanted && !sm_path_remove(path) ? sm_fail_errno(error, path, "remove") : SM_OK;
}

sm_status sm_dataset_sweep(sm_budget *budget, const char *folder, uint64_t keep, sm_error *error)
{
    dataset_walk walk = {
        .visit = sweep_one, .budget = budget, .root = folder, .folder = folder, .parts = keep
    };
    return sm_path_list(folder, walk_name, &walk, error);
}

void sm_partition_discard(sm_job *job, const char *partial)
{
    sm_error ignored;
    if (sm_dataset_sweep(&job->budget, partial, 0, &ignored) == SM_OK)
        sm_path_remove(partial);
}

/* ---- Replacing ---- */

static uint32_t hash_part(sm_span path, uint64_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(path.data, path.size, size);
}

static bool take_number(sm_span *line, int64_t *number)
{
    sm_span digits;
    size_t size = sm_parse_int64(*line, number);
    return size && sm_span_take(line, size + 1, 1, &digits) && digits.data[size] == ' ';
}

/* Stops at the first line that is not sound, which leaves the files from there on someone else's. */
static sm_status hash_manifest(const sm_file *file, sm_buffer *listed, sm_error *error)
{
    uint8_t text[LONGEST_LINE];
    for (uint64_t at = 0; at < file->size && listed->size < SM_MAX_PARTS * sizeof(uint32_t);) {
        size_t size = (size_t)SM_MIN(file->size - at, sizeof text);
        SM_TRY(sm_file_read_at(file, at, text, size, error));
        const uint8_t *end = memchr(text, '\n', size);
        if (!end)
            break;
        sm_span line = { text, (size_t)(end - text) };
        bool is_title = at == 0;
        at += line.size + 1;
        int64_t bytes, rows;
        if (is_title && sm_span_equal((sm_span){ text, line.size + 1 }, sm_span_of(SM_MANIFEST_TITLE)))
            continue;
        if (is_title || !take_number(&line, &bytes) || !take_number(&line, &rows))
            break;
        sm_buffer_u32(listed, hash_part(line, (uint64_t)bytes));
    }
    return sm_buffer_status(listed, error);
}

static sm_status read_manifest(const char *folder, sm_buffer *listed, sm_error *error)
{
    char *path = sm_path_format(listed->budget, "%s/" SM_MANIFEST_NAME, folder);
    if (!path)
        return sm_fail_memory(error);
    sm_file file = { 0 };
    sm_status status = SM_OK;
    if (sm_path_inspect(path, NULL) == SM_PATH_FILE)
        status = sm_file_open(&file, listed->budget, path, SM_FILE_READ, error);
    if (status == SM_OK)
        status = hash_manifest(&file, listed, error);
    sm_file_close(&file);
    sm_free(listed->budget, path);
    return status;
}

static sm_status check_one(const dataset_walk *walk, const char *path, bool is_level, uint64_t size,
                           sm_error *error)
{
    sm_span inside = sm_span_of(path + strlen(walk->root) + 1);
    uint64_t number;
    if (walk->parts && (is_level || is_bookkeeping(walk, sm_path_name(path))))
        return SM_OK;
    if (parse_part_name(sm_path_name(path), &number) && number < walk->parts &&
        walk->listed[number] == hash_part(inside, size))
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
                       "is a file, and partitions go into a folder: remove it, or choose another name");
    sm_buffer listed = sm_buffer_on(&job->budget);
    sm_status status = read_manifest(final_path, &listed, error);
    dataset_walk walk = { .visit = check_one,
                          .budget = &job->budget,
                          .root = final_path,
                          .folder = final_path,
                          .parts = listed.size / sizeof(uint32_t),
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
