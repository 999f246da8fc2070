#include "run/verify/dataset.h"

#include <inttypes.h>

#include "base/number.h"
#include "io/file.h"
#include "io/path.h"
#include "model/map.h"
#include "run/partition/folder.h"

#define MAX_DEPTH 32
#define MAX_LINE (8 * SM_KIB)
#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

typedef struct {
    const sm_dataset_walk *walk;
    const char *folder;
    sm_buffer *partition;
    unsigned depth;
} level;

static int hex_digit(uint8_t byte)
{
    unsigned digit = byte - (unsigned)'0', letter = (byte | 0x20u) - 'a';
    return digit < 10 ? (int)digit : letter < 6 ? (int)letter + 10 : -1;
}

/* Appends a size and then the text, with its %XX escapes decoded. */
static void append_decoded(sm_buffer *map, sm_span text)
{
    sm_buffer_u32(map, 0);
    size_t start = map->size;
    for (size_t i = 0; i < text.size; i++) {
        int high = text.data[i] == '%' && i + 2 < text.size ? hex_digit(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit(text.data[i + 2]);
        sm_buffer_byte(map, low < 0 ? text.data[i] : (uint8_t)(high << 4 | low));
        i += low < 0 ? 0 : 2;
    }
    if (!map->failed)
        sm_store_u32(map->data + start - 4, (uint32_t)(map->size - start));
}

static sm_status visit_entry(void *context, const char *name, sm_error *error);

static sm_status enter_folder(const level *above, const char *path, const char *name, sm_error *error)
{
    sm_buffer *partition = above->partition;
    const char *equals = strchr(name, '=');
    size_t size_above = partition->size;
    if (above->depth == MAX_DEPTH)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, path, "folders nest more than %d deep", MAX_DEPTH);
    if (equals) {
        append_decoded(partition, (sm_span){ (const uint8_t *)name, (size_t)(equals - name) });
        if (strcmp(equals + 1, HIVE_NULL) == 0)
            sm_buffer_u32(partition, SM_MAP_NULL);
        else
            append_decoded(partition, sm_span_of(equals + 1));
        SM_TRY(sm_buffer_status(partition, error));
    }
    SM_TRY(
        sm_path_list(path, visit_entry, &(level){ above->walk, path, partition, above->depth + 1 }, error));
    partition->size = size_above;
    return SM_OK;
}

static bool is_member(const sm_dataset_walk *walk, const char *name)
{
    const sm_format *format;
    sm_error ignored;
    if (walk->format)
        return sm_format_of(name, NULL) && strcmp(sm_format_of(name, NULL), walk->format->name) == 0;
    return sm_format_for_output(name, NULL, &format, &ignored) == SM_OK;
}

static sm_status visit_entry(void *context, const char *name, sm_error *error)
{
    const level *here = context;
    const sm_dataset_walk *walk = here->walk;
    if (*walk->stop || ((name[0] == '.' || name[0] == '_') && !strchr(name, '=')))
        return SM_OK;
    bool has_slash = here->folder[strlen(here->folder) - 1] == '/';
    char *path = sm_path_format(walk->budget, "%s%s%s", here->folder, has_slash ? "" : "/", name);
    if (!path)
        return sm_fail_memory(error);
    sm_status status = SM_OK;
    if (sm_path_inspect(path, NULL) == SM_PATH_FOLDER)
        status = enter_folder(here, path, name, error);
    else if (is_member(walk, name))
        status = walk->visit(walk->context, path, sm_buffer_span(here->partition), error);
    sm_free(walk->budget, path);
    return status;
}

sm_status sm_dataset_walk_files(const sm_dataset_walk *walk, sm_error *error)
{
    sm_buffer partition = sm_buffer_on(walk->budget);
    sm_status status =
        sm_path_list(walk->folder, visit_entry, &(level){ walk, walk->folder, &partition, 0 }, error);
    sm_buffer_free(&partition);
    return status;
}

static sm_status fail_manifest(const sm_file *manifest, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, manifest->path,
                   "the manifest is damaged; convert the dataset again");
}

static bool take_count(sm_span *line, uint64_t *count)
{
    int64_t value;
    size_t digits = sm_parse_int64(*line, &value);
    sm_span taken;
    *count = digits ? (uint64_t)value : 0;
    return digits && sm_span_take(line, digits + 1, 1, &taken);
}

static sm_status check_listed_file(const sm_file *manifest, const char *folder, sm_span line, uint64_t *rows,
                                   sm_error *error)
{
    uint64_t listed_size, size = 0;
    if (!take_count(&line, &listed_size) || !take_count(&line, rows))
        return fail_manifest(manifest, error);
    char *path = sm_path_format(manifest->budget, "%s/%.*s", folder, (int)line.size, (const char *)line.data);
    if (!path)
        return sm_fail_memory(error);
    sm_status status = SM_OK;
    if (sm_path_inspect(path, &size) != SM_PATH_FILE)
        status = sm_fail(error, SM_ERROR_MISMATCH, path, "this file of the dataset is missing");
    else if (size != listed_size)
        status = sm_fail(error, SM_ERROR_MISMATCH, path,
                         "it has %" PRIu64 " bytes, but was written with %" PRIu64, size, listed_size);
    sm_free(manifest->budget, path);
    return status;
}

static sm_status check_lines(const sm_file *manifest, const char *folder, uint64_t files, uint64_t rows,
                             sm_error *error)
{
    uint64_t listed_files = 0, listed_rows = 0;
    for (uint64_t offset = 0; offset < manifest->size;) {
        uint8_t text[MAX_LINE];
        size_t size = (size_t)SM_MIN(manifest->size - offset, sizeof text);
        SM_TRY(sm_file_read_at(manifest, offset, text, size, error));
        const uint8_t *end = memchr(text, '\n', size);
        if (!end)
            return fail_manifest(manifest, error);
        sm_span line = { text, (size_t)(end - text) };
        uint64_t file_rows = 0;
        if (offset)
            SM_TRY(check_listed_file(manifest, folder, line, &file_rows, error));
        else if (!sm_span_equal((sm_span){ text, line.size + 1 }, sm_span_of(SM_MANIFEST_TITLE)))
            return fail_manifest(manifest, error);
        listed_files += offset != 0;
        listed_rows += file_rows;
        offset += line.size + 1;
    }
    if (listed_files == files && listed_rows == rows)
        return SM_OK;
    return sm_fail(error, SM_ERROR_MISMATCH, folder,
                   "it holds %" PRIu64 " rows in %" PRIu64 " files, but was written with %" PRIu64
                   " in %" PRIu64,
                   rows, files, listed_rows, listed_files);
}

sm_status sm_dataset_check_manifest(sm_budget *budget, const char *folder, uint64_t files, uint64_t rows,
                                    sm_error *error)
{
    char *path = sm_path_format(budget, "%s/" SM_MANIFEST_NAME, folder);
    if (!path)
        return sm_fail_memory(error);
    sm_file manifest = { 0 };
    sm_status status = SM_OK;
    if (sm_path_inspect(path, NULL) == SM_PATH_FILE) {
        status = sm_file_open(&manifest, budget, path, SM_FILE_READ, error);
        if (status == SM_OK)
            status = check_lines(&manifest, folder, files, rows, error);
    }
    sm_file_close(&manifest);
    sm_free(budget, path);
    return status;
}
