#include "model/manifest.h"

#include <inttypes.h>

#include "base/number.h"
#include "io/path.h"
#include "model/dataset.h"

#define LONGEST_LINE (8 * SM_KIB) /* No path can be so long. */

#define TITLE "shapemill dataset "

void sm_manifest_append_title(const sm_schema *schema, const char *partition_by, sm_buffer *text)
{
    sm_buffer_text(text, TITLE "2");
    for (sm_span name; sm_list_next(&partition_by, &name);) {
        const sm_field *field = sm_schema_lookup(schema, name);
        field = field ? field : sm_schema_lookup(schema, sm_span_trim(name));
        sm_buffer_byte(text, ' ');
        sm_field_format_type(field ? field : &(sm_field){ .type = SM_TYPE_TEXT }, text);
    }
    sm_buffer_byte(text, '\n');
}

/* Leaves the types, each after a blank. */
static bool take_title(sm_span *line)
{
    sm_span title;
    return sm_span_take(line, strlen(TITLE "1"), 1, &title) &&
           (sm_span_is(title, TITLE "1") || sm_span_is(title, TITLE "2"));
}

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

static void apply_types(sm_span types, sm_schema *keys)
{
    for (size_t key = keys->count, end = types.size, start = end; key && start--;) {
        sm_field type = { 0 };
        if (types.data[start] != ' ')
            continue;
        key--;
        if (sm_field_parse_type((sm_span){ types.data + start + 1, end - start - 1 }, &type) &&
            sm_type_width(type.type))
            sm_field_copy_type(&type, &keys->fields[key]);
        end = start;
    }
}

/* With no `visit`, it stops after the title, and `context` is the keys. */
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
                   : !take_title(&line.path))
            return fail_damaged(file, error);
        if (!visit) {
            apply_types(line.path, context);
            break;
        }
        if (offset)
            SM_TRY(visit(context, &line, error));
        offset += size;
    }
    return SM_OK;
}

static sm_status inspect(sm_job *job, const char *path, sm_member_facts *facts, sm_error *error)
{
    const sm_container *root = sm_job_root_of(job, path);
    return root->ops->inspect(root, path, facts, error);
}

sm_status sm_manifest_read(sm_job *job, const char *folder, sm_manifest_visitor *visit, void *context,
                           sm_error *error)
{
    char *path = sm_path_join(&job->budget, folder, SM_MANIFEST_NAME);
    if (!path)
        return sm_fail_memory(error);
    sm_file file = { 0 };
    sm_member_facts facts;
    sm_status status = inspect(job, path, &facts, error);
    if (status == SM_OK && facts.exists)
        status = sm_container_open_file(sm_job_root_of(job, path), path, sm_job_workspace(job), &file, error);
    if (status == SM_OK)
        status = read_lines(&file, visit, context, error);
    sm_file_close(&file);
    sm_free(&job->budget, path);
    return status;
}

sm_status sm_manifest_read_types(sm_job *job, const char *folder, sm_schema *keys, bool *is_found,
                                 sm_error *error)
{
    SM_TRY(sm_manifest_exists(job, folder, is_found, error));
    return *is_found ? sm_manifest_read(job, folder, NULL, keys, error) : SM_OK;
}

sm_status sm_manifest_exists(sm_job *job, const char *folder, bool *exists, sm_error *error)
{
    char *path = sm_path_join(&job->budget, folder, SM_MANIFEST_NAME);
    sm_member_facts facts = { 0 };
    sm_status status = path ? inspect(job, path, &facts, error) : sm_fail_memory(error);
    *exists = facts.exists;
    sm_free(&job->budget, path);
    return status;
}

typedef struct {
    sm_job *job;
    const char *folder;
    uint64_t files, rows;
    bool is_input;
} listing;

static sm_status check_listed_file(void *context, const sm_manifest_line *line, sm_error *error)
{
    listing *listed = context;
    listed->files++;
    listed->rows += line->rows;
    const char *slash = sm_name_ends_in(sm_span_of(listed->folder), "/") ? "" : "/";
    char *path = sm_path_format(&listed->job->budget, "%s%s%.*s", listed->folder, slash, (int)line->path.size,
                                (const char *)line->path.data);
    if (!path)
        return sm_fail_memory(error);
    sm_member_facts facts;
    sm_status status = inspect(listed->job, path, &facts, error);
    bool is_missing = status == SM_OK && !facts.exists;
    if (is_missing && listed->is_input)
        status = sm_fail(
            error, SM_ERROR_DATA, path,
            "this file of the dataset is missing; to read the rest without it, remove %s/" SM_MANIFEST_NAME,
            listed->folder);
    else if (is_missing)
        status = sm_fail(error, SM_ERROR_MISMATCH, path, "this file of the dataset is missing");
    else if (status == SM_OK && facts.size != line->bytes && !listed->is_input)
        status = sm_fail(error, SM_ERROR_MISMATCH, path,
                         "it has %" PRIu64 " bytes, but was written with %" PRIu64, facts.size, line->bytes);
    sm_free(&listed->job->budget, path);
    return status;
}

sm_status sm_manifest_check_whole(sm_job *job, const char *folder, sm_error *error)
{
    return sm_manifest_read(job, folder, check_listed_file,
                            &(listing){ .job = job, .folder = folder, .is_input = true }, error);
}

sm_status sm_manifest_check_totals(sm_job *job, const char *folder, uint64_t files, uint64_t rows,
                                   sm_error *error)
{
    listing listed = { .job = job, .folder = folder };
    SM_TRY(sm_manifest_read(job, folder, check_listed_file, &listed, error));
    if (!listed.files || (listed.files == files && listed.rows == rows))
        return SM_OK;
    return sm_fail(error, SM_ERROR_MISMATCH, folder,
                   "it holds %" PRIu64 " rows in %" PRIu64 " files, but was written with %" PRIu64
                   " in %" PRIu64,
                   rows, files, listed.rows, listed.files);
}
