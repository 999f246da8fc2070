/* From the paths that were given to the list of inputs. The files are sorted twice: first by the shapefile
 * that they would belong to, which shows the sidecars, and then into their final order. */
#include "io/path.h"
#include "run/dataset.h"
#include "run/inputs/layers.h"
#include "run/inputs/names.h"
#include "run/inputs/ordering.h"
#include "run/partition/manifest.h"

typedef struct {
    sm_job *job;
    const char *output;
    const sm_format *output_format, *from;
    sm_sorter *by_owner, *by_place;
    sm_buffer key, payload, owner;

    /* Of the path that is being walked. */
    uint64_t argument;
    size_t below, found;
    bool is_in_output;
} finder;

/* The path follows, with a NUL. */
typedef struct {
    uint64_t argument, below, is_from_folder;
} found_file;

typedef struct {
    finder *find;
    const char *folder;
} level;

static bool ends_with(const char *text, const char *end)
{
    return sm_name_ends_in(sm_span_of(text), end) > 0;
}

/* Writes the .shp that the file would belong to, if any: roads.dbf and roads.shp.xml, but not roads.csv. */
static void put_owner(const char *path, sm_buffer *into)
{
    const char *dot = strrchr(sm_path_name(path), '.');
    into->size = 0;
    if (!dot || (sm_format_of(path, NULL) && !ends_with(path, ".dbf") && !ends_with(path, ".shp")))
        return;
    sm_buffer_lower(into, (sm_span){ (const uint8_t *)path, (size_t)(dot - path) });
    sm_buffer_text(into, ends_with(path, ".shp.xml") ? "" : ".shp");
}

static sm_status add_file(finder *find, const char *path, bool is_from_folder, sm_error *error)
{
    found_file head = { find->argument, is_from_folder ? find->below : (size_t)(sm_path_name(path) - path),
                        is_from_folder };
    put_owner(path, &find->key);
    sm_buffer_byte(&find->key, 0);
    sm_buffer_byte(&find->key, !ends_with(path, ".shp"));
    find->payload.size = 0;
    sm_buffer_append(&find->payload, &head, sizeof head);
    sm_buffer_append(&find->payload, path, strlen(path) + 1);
    find->found++;
    if (find->key.failed || find->payload.failed)
        return sm_fail_memory(error);
    return sm_sorter_add(find->by_owner, sm_buffer_span(&find->key), sm_buffer_span(&find->payload), error);
}

static bool is_wanted(const finder *find, const char *name)
{
    const char *format = sm_format_of(name, NULL);
    return format && (!find->from || strcmp(format, find->from->name) == 0) &&
           !(find->is_in_output && find->output_format && strcmp(format, find->output_format->name) == 0);
}

static sm_status visit_entry(void *context, const char *name, sm_error *error);

static sm_status visit_path(finder *find, const char *path, const char *name, sm_error *error)
{
    if (find->output && sm_path_same_file(path, find->output))
        return SM_OK; /* An earlier run's result. */
    if (!sm_format_of(name, NULL) && sm_name_ends_in(sm_span_of(name), SM_FOREIGN_EXTENSIONS)) {
        sm_job_warn(find->job, SM_PASSED_OVER, path);
        return SM_OK;
    }
    if (sm_path_inspect(path, NULL) != SM_PATH_FOLDER)
        return is_wanted(find, name) ? add_file(find, path, true, error) : SM_OK;
    if (!sm_path_is_link(path))
        return sm_path_list(path, visit_entry, &(level){ find, path }, error);
    sm_job_warn(find->job, "%s is a link to a folder, and is passed over; name it to read it", path);
    return SM_OK;
}

static sm_status visit_entry(void *context, const char *name, sm_error *error)
{
    const level *here = context;
    sm_job *job = here->find->job;
    if (strcmp(name, SM_MANIFEST_NAME) == 0)
        return sm_dataset_check_whole(&job->budget, here->folder, error);
    if (name[0] == '.' || strcmp(name, "__MACOSX") == 0 ||
        (ends_with(name, ".partial") && !strchr(name, '=')))
        return SM_OK;
    SM_TRY(sm_job_progress(job, "listing", here->find->found, -1, error));
    char *path = sm_path_join(&job->budget, here->folder, name);
    sm_status status = path ? visit_path(here->find, path, name, error) : sm_fail_memory(error);
    sm_free(&job->budget, path);
    return status;
}

static sm_status add_folder(finder *find, const char *folder, sm_error *error)
{
    const char *from = find->job->options.from;
    size_t before = find->found;
    if (from)
        SM_TRY(sm_format_for_input(folder, from, &find->from, error));
    find->below = strlen(folder) + !ends_with(folder, "/");
    find->is_in_output = find->output && sm_path_same_file(folder, find->output);
    SM_TRY(sm_path_list(folder, visit_entry, &(level){ find, folder }, error));
    if (find->found > before)
        return SM_OK;
    return sm_fail(error, SM_ERROR_DATA, folder, "the folder holds no %s file",
                   from ? from : "shapefile, zip, CSV, GeoJSON, Parquet or GeoPackage");
}

static sm_status drop_sidecars(finder *find, sm_error *error)
{
    SM_TRY(sm_sorter_finish(find->by_owner, SM_ORDERING_MEMORY, NULL, error));
    for (found_file head;;) {
        SM_TRY(sm_sorter_take_next(find->by_owner, &find->payload, error));
        if (!find->payload.size)
            return SM_OK;
        memcpy(&head, find->payload.data, sizeof head);
        const char *path = (const char *)find->payload.data + sizeof head;
        put_owner(path, &find->key);
        if (ends_with(path, ".shp"))
            put_owner(path, &find->owner);
        else if (find->key.size && sm_span_equal(sm_buffer_span(&find->key), sm_buffer_span(&find->owner)))
            continue;
        uint64_t argument = __builtin_bswap64(head.argument);
        find->key.size = 0;
        sm_buffer_append(&find->key, &argument, sizeof argument);
        for (const char *at = path; *at; at++) /* So that each folder is in the order of its own names. */
            sm_buffer_byte(&find->key, *at == '/' ? 0 : (uint8_t)*at);
        if (find->key.failed || find->owner.failed)
            return sm_fail_memory(error);
        SM_TRY(
            sm_sorter_add(find->by_place, sm_buffer_span(&find->key), sm_buffer_span(&find->payload), error));
    }
}

static sm_status find_all(finder *find, const char *const *paths, size_t count, sm_layer_picker *picker,
                          sm_error *error)
{
    SM_TRY(sm_ordering_open(find->job, &find->by_owner, error));
    SM_TRY(sm_ordering_open(find->job, &find->by_place, error));
    for (size_t i = 0; i < count; i++) {
        bool is_folder = strcmp(paths[i], "-") != 0 && sm_path_inspect(paths[i], NULL) == SM_PATH_FOLDER;
        find->argument = i;
        SM_TRY(is_folder ? add_folder(find, paths[i], error) : add_file(find, paths[i], false, error));
    }
    SM_TRY(drop_sidecars(find, error));
    SM_TRY(sm_sorter_finish(find->by_place, SM_ORDERING_MEMORY, NULL, error));
    for (found_file head;;) {
        SM_TRY(sm_sorter_take_next(find->by_place, &find->payload, error));
        if (!find->payload.size)
            return SM_OK;
        memcpy(&head, find->payload.data, sizeof head);
        sm_input input = { .path = (const char *)find->payload.data + sizeof head,
                           .below = (size_t)head.below };
        input.bytes = sm_input_measure(&find->job->budget, input.path, NULL);
        SM_TRY(sm_layer_picker_add(picker, input, head.is_from_folder, error));
    }
}

sm_status sm_input_list_find(sm_input_list *list, sm_job *job, const char *const *paths, size_t count,
                             const char *output, const sm_format *output_format, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    finder find = { job, output, output_format, .key = empty, .payload = empty, .owner = empty };
    sm_input_list_begin(list, job);
    sm_layer_picker picker = sm_layer_picker_for(list);
    sm_status status;
    if (count == 1 && sm_path_inspect(paths[0], NULL) != SM_PATH_FOLDER)
        status = sm_layer_picker_add(
            &picker, (sm_input){ .path = paths[0], .below = (size_t)(sm_path_name(paths[0]) - paths[0]) },
            false, error);
    else
        status = find_all(&find, paths, count, &picker, error);
    sm_sorter_close(find.by_owner, false);
    sm_sorter_close(find.by_place, false);
    sm_buffer_free(&find.key);
    sm_buffer_free(&find.payload);
    sm_buffer_free(&find.owner);
    SM_TRY(sm_layer_picker_end(&picker, status, error));
    return job->options.source_column ? sm_names_settle(list, false, &list->label_styles, error) : SM_OK;
}
