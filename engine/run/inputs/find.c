#include "run/inputs/find.h"

#include <errno.h>
#include <stdlib.h>

#include "io/path.h"
#include "model/layer_choice.h"
#include "run/inputs/admission.h"
#include "run/inputs/candidate.h"
#include "run/inputs/folder.h"
#include "run/inputs/layer_filter.h"
#include "run/inputs/layers.h"
#include "run/inputs/names.h"

typedef struct {
    sm_job *job;
    const sm_input_query *query;
    sm_input_list *list;
    bool holds_outputs; /* As in sm_folder_walk. */
    sm_layer_walk walk;
    sm_layer_filter filter;
    sm_buffer owners; /* The stems of the sets of files that were given, as sorted spans. */
    size_t below;     /* Of the folder that is being walked. */
    size_t layers;    /* Those met so far, selected or not. */
} finder;

sm_input_query sm_input_query_of(const sm_job *job, const char *const *paths, size_t count)
{
    return (sm_input_query){ .paths = paths,
                             .count = count,
                             .from = job->options.from,
                             .layer = job->options.layer,
                             .all_layers = sm_job_has(job, SM_ALL_LAYERS) };
}

/* ---- Layers ---- */

static sm_status pass_over(void *context, const sm_error *reason, sm_error *error)
{
    const finder *find = context;
    if (find->query->visit_unreadable)
        return find->query->visit_unreadable(find->query->context, reason, error);
    sm_job_warn(find->job, "%s is passed over, as %s", reason->path, reason->cause);
    return SM_OK;
}

static sm_status inspect_and_add(const finder *find, sm_input input, sm_error *error)
{
    SM_TRY(sm_input_inspect(&input, find->job, error));
    return sm_input_list_add(find->list, &input, error);
}

/* For a layer that was chosen already, or a damaged file, which may hold any. */
static sm_status add_input(void *context, const sm_input *input, sm_rank rank, sm_error *error)
{
    (void)rank;
    finder *find = context;
    find->layers++;
    sm_layer_filter_excuse(&find->filter);
    if (input->failure && find->query->visit_unreadable)
        return pass_over(find, input->failure, error);
    return inspect_and_add(find, *input, error);
}

/* Under --on-error skip, a layer that its format knows it cannot read does not stop the others. */
static sm_status check_layer(const finder *find, const sm_input *input, sm_error *error)
{
    const sm_reader_ops *reader = input->format->reader;
    sm_dataset *dataset;
    if (!find->list->has_layers || !sm_job_has(find->job, SM_SKIP_BAD_ROWS) || !reader->check_layer)
        return SM_OK;
    SM_TRY(sm_input_open_dataset(input, find->job, &dataset, error));
    return reader->check_layer(find->job, dataset, input->table, error);
}

static sm_status add_if_selected(void *context, const sm_input *input, sm_rank rank, sm_error *error)
{
    finder *find = context;
    bool is_selected;
    if (input->failure)
        return add_input(find, input, rank, error);
    SM_TRY(sm_layer_filter_test(&find->filter, input, &is_selected, error));
    sm_status status = is_selected ? check_layer(find, input, error) : SM_OK;
    if (status == SM_ERROR_UNSUPPORTED) {
        sm_error reason = *error;
        return pass_over(find, &reason, error);
    }
    SM_TRY(status);
    find->layers++;
    return is_selected ? inspect_and_add(find, *input, error) : SM_OK;
}

static sm_status add_selected_layers(finder *find, const sm_input *file, sm_error *error)
{
    size_t layers = find->layers, count = find->list->count;
    sm_layer_walk walk = find->walk;
    walk.visit = add_if_selected;
    SM_TRY(sm_layers_visit_all(&walk, file, error));
    if (sm_input_holds_layers(file) && find->query->layer && find->layers > layers &&
        find->list->count == count)
        sm_job_warn(find->job, "%s is passed over, as it has no layer that --layer names", file->path);
    return SM_OK;
}

/* ---- Folders ---- */

static sm_status add_found_file(void *context, const char *path, sm_error *error)
{
    finder *find = context;
    sm_input file = { .path = path, .below = find->below, .opener = find->list->opener };
    sm_candidate found;
    sm_candidate_by_name(path, find->walk.from, &found);
    found.identity.is_format_given |= find->holds_outputs;
    sm_status status = sm_candidate_identify(&found, find->job, sm_job_root_of(find->job, path), path, error);
    if (status != SM_OK)
        return sm_layers_visit_failure(&find->walk, &file, status, error);
    if (found.identity.is_sidecar || (find->holds_outputs && found.identity.rank == SM_RANK_FILE_SET_TABLE))
        return SM_OK;
    /* In a merge it may be a download that failed, so there it is left for its reader to refuse. */
    if (found.identity.rank == SM_RANK_DOUBTFUL && find->list->has_layers) {
        sm_error reason;
        sm_error_set(&reason, SM_ERROR_DATA, path, "it does not look like data; name it alone to read it");
        return pass_over(find, &reason, error);
    }
    char *own_path =
        sm_copy_text(&find->job->budget, (sm_span){ (const uint8_t *)path, found.identity.member_size });
    if (!own_path)
        return sm_fail_memory(error);
    file.path = own_path;
    file.below = SM_MIN(file.below, (size_t)(sm_path_name(own_path) - own_path));
    file.format = found.format;
    /* A folder that is itself the dataset is read as a file that was named would be. */
    bool was_named = found.identity.member_size < find->below;
    status = find->list->has_layers || (find->query->layer && !was_named)
                 ? add_selected_layers(find, &file, error)
                 : sm_layers_visit_one(&find->walk, &file, find->query->layer, error);
    sm_free(&find->job->budget, own_path);
    return status;
}

static sm_status fail_empty(const finder *find, const char *path, sm_error *error)
{
    sm_span name = sm_span_of(path);
    name.size -= sm_name_ends_in(name, "/");
    const sm_foreign_format *foreign = sm_foreign_format_of(name);
    if (foreign && !find->walk.from)
        return sm_foreign_format_refuse(foreign, path, error);
    char names[SM_FORMAT_NAMES_SIZE];
    return sm_fail(error, SM_ERROR_DATA, path, "%s holds no %s file",
                   sm_is_folder(path) ? "the folder" : "it",
                   find->walk.from ? find->walk.from->name : sm_format_names(sm_format_is_read, names));
}

static sm_status add_folder(finder *find, const char *folder, sm_error *error)
{
    sm_folder_walk walk = { .job = find->job,
                            .folder = folder,
                            .from = find->walk.from,
                            .output = find->query->output,
                            .output_format = find->query->output_format,
                            .holds_outputs = find->holds_outputs,
                            .visit = add_found_file,
                            .pass_over = pass_over,
                            .context = find };
    size_t layers = find->layers;
    find->below = strlen(folder) + !sm_name_ends_in(sm_span_of(folder), "/");
    SM_TRY(sm_folder_visit_files(&walk, error));
    return find->layers > layers ? SM_OK : fail_empty(find, folder, error);
}

/* ---- Files that were given ---- */

static int compare_names(const void *a, const void *b)
{
    return sm_name_compare(*(const sm_span *)a, *(const sm_span *)b);
}

static sm_status find_owners(finder *find, sm_error *error)
{
    for (size_t i = 0; i < find->query->count; i++) {
        const char *path = find->query->paths[i];
        sm_candidate found;
        if (!sm_candidate_by_name(path, find->walk.from, &found) || !found.format)
            continue;
        found.identity.is_format_given = true; /* Its content does not matter here. */
        SM_TRY(sm_candidate_identify(&found, find->job, sm_job_root_of(find->job, path), path, error));
        sm_span stem = { (const uint8_t *)path, found.stem_size };
        if (found.identity.rank == SM_RANK_FILE_SET)
            sm_buffer_append(&find->owners, &stem, sizeof stem);
    }
    if (find->owners.size)
        qsort(find->owners.data, find->owners.size / sizeof(sm_span), sizeof(sm_span), compare_names);
    return sm_buffer_status(&find->owners, error);
}

/* Whether a set of files was given too, whose stem is `path` without one extension or more. */
static bool has_owner(const finder *find, const char *path)
{
    for (const char *dot = sm_path_name(path); find->owners.size && (dot = strchr(dot, '.')); dot++) {
        sm_span stem = { (const uint8_t *)path, (size_t)(dot - path) };
        if (bsearch(&stem, find->owners.data, find->owners.size / sizeof stem, sizeof stem, compare_names))
            return true;
    }
    return false;
}

/* A shell's * brings each dataset's sidecars along, and whatever else other programs keep beside it. */
static sm_status is_spare(const finder *find, const char *path, bool *spare, sm_error *error)
{
    sm_candidate found;
    *spare = false;
    if (!has_owner(find, path) || sm_foreign_format_of(sm_span_of(path)))
        return SM_OK;
    if (!sm_candidate_by_name(path, NULL, &found)) {
        *spare = true;
        return SM_OK;
    }
    found.identity.is_format_given = true;
    SM_TRY(sm_candidate_identify(&found, find->job, sm_job_root_of(find->job, path), path, error));
    *spare = found.identity.is_sidecar;
    return SM_OK;
}

/* Leaves the format NULL for an archive. */
static sm_status identify_given(const finder *find, sm_input *file, sm_error *error)
{
    const char *from = find->query->from;
    sm_candidate found;
    const sm_container *root = sm_job_root_of(find->job, file->path);
    sm_member_facts facts;
    bool is_zip = false;
    SM_TRY(root->ops->inspect(root, file->path, &facts, error)); /* A server's refusal explains the most. */
    if (!facts.exists && !from && !sm_path_is_pipe(file->path) && !strchr(sm_path_name(file->path), '.')) {
        errno = ENOENT; /* It may be a folder's name, mistyped, so advice about formats would mislead. */
        return sm_fail_errno(error, file->path, "open");
    }
    SM_TRY(sm_format_for_input(file->path, from, &file->format, error));
    if (sm_candidate_by_name(file->path, NULL, &found) && (!from || !found.format)) {
        SM_TRY(sm_candidate_identify(&found, find->job, root, file->path, error));
        file->format = found.format;
    }
    if (file->format && (from || !file->format->is_text) && !sm_foreign_format_of(sm_span_of(file->path)))
        SM_TRY(sm_file_is_zip(root, file->path, sm_job_workspace(find->job), &is_zip, error));
    file->format = is_zip ? NULL : file->format;
    return SM_OK;
}

static sm_status add_given_file(finder *find, const char *path, sm_error *error)
{
    const char *wanted = find->query->layer;
    sm_input file = { .path = path,
                      .below = (size_t)(sm_path_name(path) - path),
                      .opener = find->list->opener };
    size_t layers = find->layers;
    sm_status status = identify_given(find, &file, error);
    if (status != SM_OK)
        return sm_layers_visit_failure(&find->walk, &file, status, error);
    sm_span stem = sm_span_of(path);
    sm_format_of(path, &stem.size);
    if (wanted && !find->list->has_layers && !sm_input_holds_layers(&file) &&
        !sm_layer_is_called(stem, sm_span_of(wanted)))
        sm_job_warn(find->job, "--layer has no effect on %s, which has no layers", sm_input_label(path));
    SM_TRY(find->list->has_layers ? add_selected_layers(find, &file, error)
                                  : sm_layers_visit_one(&find->walk, &file, wanted, error));
    if (find->layers > layers)
        return SM_OK;
    return sm_layers_visit_failure(&find->walk, &file, fail_empty(find, path, error), error);
}

static sm_status add_paths(finder *find, sm_error *error)
{
    const sm_input_query *query = find->query;
    SM_TRY(sm_layer_filter_begin(&find->filter, &find->job->budget, query->layer, error));
    if (query->from)
        SM_TRY(sm_format_for_input(NULL, query->from, &find->walk.from, error));
    if (query->count > 1)
        SM_TRY(find_owners(find, error));
    for (size_t i = 0; i < query->count; i++) {
        const char *path = query->paths[i];
        bool spare;
        if (sm_is_folder(path)) {
            SM_TRY(add_folder(find, path, error));
            continue;
        }
        SM_TRY(is_spare(find, path, &spare, error));
        if (!spare)
            SM_TRY(add_given_file(find, path, error));
    }
    return SM_OK;
}

static sm_status find_inputs(sm_input_list *list, sm_job *job, const sm_input_query *query,
                             bool holds_outputs, sm_error *error)
{
    finder find = { .job = job,
                    .query = query,
                    .list = list,
                    .holds_outputs = holds_outputs,
                    .walk = { .job = job,
                              .takes_doubtful = query->layer != NULL,
                              .visit = add_input,
                              .context = &find,
                              .pass_over = pass_over,
                              .pass_over_context = &find },
                    .owners = sm_buffer_on(&job->budget) };
    SM_TRY(sm_input_list_begin(list, job, error));
    list->has_layers = query->all_layers || (query->layer && strchr(query->layer, '\n'));
    sm_status status = add_paths(&find, error);
    sm_buffer_free(&find.owners);
    return sm_layer_filter_end(&find.filter, status, error);
}

sm_status sm_input_list_find(sm_input_list *list, sm_job *job, const sm_input_query *query, sm_error *error)
{
    SM_TRY(find_inputs(list, job, query, false, error));
    return job->options.source_column ? sm_names_settle(list, false, &list->label_styles, error) : SM_OK;
}

/* Sets of files come last, as they often lie beside what was made of them. */
static const char *likeliest_output(const sm_input_list *list)
{
    const sm_format *best = NULL;
    for (size_t i = 0; i < list->format_count; i++) {
        const sm_format *format = list->formats[i];
        if (!best || best->writer->list_files || strcmp(format->name, SM_DEFAULT_FORMAT) == 0)
            best = format;
    }
    return best ? best->name : SM_DEFAULT_FORMAT;
}

sm_status sm_input_list_find_outputs(sm_input_list *list, sm_job *job, const char *folder, const char *name,
                                     const sm_format **format, sm_error *error)
{
    sm_input_query query = { .paths = &folder, .count = 1, .from = name };
    SM_TRY(find_inputs(list, job, &query, true, error));
    query.from = name ? name : likeliest_output(list);
    if (list->format_count > 1) {
        sm_input_list_free(list);
        SM_TRY(find_inputs(list, job, &query, true, error));
    }
    return sm_format_for_input(folder, query.from, format, error);
}
