#include "run/partition/manifest.h"

#include <inttypes.h>

#include "base/number.h"
#include "io/file.h"
#include "io/path.h"

#define LONGEST_LINE (8 * SM_KIB) /* No path can be so long. */

void sm_manifest_append(const sm_manifest_line *line, sm_buffer *text)
{
    sm_buffer_format(text, "%" PRIu64 " %" PRIu64 " %.*s\n", line->bytes, line->rows, (int)line->path.size,
                     (const char *)line->path.data);
}

static bool take_count(sm_span *text, uint64_t *count)
{
    int64_t value = 0;
    size_t digits = sm_parse_int64(*text, &value);
    sm_span taken;
    *count = (uint64_t)value;
    return digits && sm_span_take(text, digits + 1, 1, &taken) && taken.data[digits] == ' ';
}

static sm_status fail_damaged(const sm_file *file, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, file->path, "the manifest is damaged; convert the dataset again");
}

static sm_status read_lines(const sm_file *file, sm_manifest_visitor *visit, void *context, sm_error *error)
{
    for (uint64_t offset = 0; offset < file->size;) {
        uint8_t text[LONGEST_LINE];
        size_t size = (size_t)SM_MIN(file->size - offset, sizeof text);
        SM_TRY(sm_file_read_at(file, offset, text, size, error));
        const uint8_t *end = memchr(text, '\n', size);
        if (!end)
            return fail_damaged(file, error);
        size = (size_t)(end - text) + 1;
        sm_manifest_line line = { .path = { text, size - 1 } };
        if (offset ? !take_count(&line.path, &line.bytes) || !take_count(&line.path, &line.rows)
                   : !sm_span_equal((sm_span){ text, size }, sm_span_of(SM_MANIFEST_TITLE)))
            return fail_damaged(file, error);
        if (offset)
            SM_TRY(visit(context, &line, error));
        offset += size;
    }
    return SM_OK;
}

sm_status sm_manifest_read(sm_budget *budget, const char *folder, sm_manifest_visitor *visit, void *context,
                           sm_error *error)
{
    char *path = sm_path_format(budget, "%s/" SM_MANIFEST_NAME, folder);
    if (!path)
        return sm_fail_memory(error);
    sm_file file = { 0 };
    sm_status status = SM_OK;
    if (sm_path_inspect(path, NULL) == SM_PATH_FILE)
        status = sm_file_open(&file, budget, path, SM_FILE_READ, error);
    if (status == SM_OK)
        status = read_lines(&file, visit, context, error);
    sm_file_close(&file);
    sm_free(budget, path);
    return status;
}
