#include "run/inputs/keys.h"

#include "base/utf8.h"
#include "io/path.h"
#include "model/hive.h"
#include "model/manifest.h"
#include "model/nested.h"

static bool is_text(sm_span text)
{
    return !text.size || (sm_utf8_prefix(text) == text.size && !memchr(text.data, 0, text.size));
}

static sm_status add_keys(sm_span levels, sm_schema *keys, sm_error *error)
{
    for (sm_span name, value; sm_map_next(&levels, &name, &value);) {
        if (!is_text(name) || !is_text(value))
            return sm_fail(error, SM_ERROR_DATA, NULL, "a NAME=VALUE folder is not UTF-8; rename it");
        SM_TRY(sm_schema_add(keys, name, SM_TYPE_TEXT, error));
        sm_field *key = sm_schema_last(keys);
        key->role = SM_ROLE_KEY;
        if (value.data && !(key->detail = sm_copy_text(keys->budget, value)))
            return sm_fail_memory(error);
    }
    return SM_OK;
}

/* The manifest lies above the last of the keys that it lists. */
static sm_status read_types(sm_job *job, const char *path, sm_schema *keys, sm_error *error)
{
    char *folder = sm_path_folder(keys->budget, path);
    sm_status status = SM_OK;
    bool is_found = false;
    while (status == SM_OK && !is_found && folder && strchr(sm_path_name(folder), '=')) {
        char *above = sm_path_folder(keys->budget, folder);
        sm_free(keys->budget, folder);
        if ((folder = above))
            status = sm_manifest_read_types(job, folder, keys, &is_found, error);
    }
    sm_free(keys->budget, folder);
    return folder ? status : sm_fail_memory(error);
}

sm_status sm_keys_read(sm_job *job, const char *path, const char *output, bool is_typed, sm_schema *keys,
                       sm_error *error)
{
    sm_buffer levels = sm_buffer_on(keys->budget);
    sm_hive_read_new_levels(path, output, &levels);
    sm_status status = levels.failed ? sm_fail_memory(error) : add_keys(sm_buffer_span(&levels), keys, error);
    sm_buffer_free(&levels);
    return status == SM_OK && keys->count && is_typed ? read_types(job, path, keys, error) : status;
}
