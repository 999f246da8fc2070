#include "run/inputs/folder.h"

#include "io/path.h"
#include "model/manifest.h"
#include "run/inputs/candidate.h"
#include "run/inputs/ordering.h"

typedef struct {
    const sm_folder_walk *walk;
    const sm_format *unwanted; /* That of an earlier run's results, which lie among the inputs; or NULL. */
    sm_sorter *sorter;
    sm_buffer key;
    uint64_t found;
} listing;

/* Readers of partitions pass over names that start with an underscore, but a key may start with anything. */
static bool is_hidden(const listing *all, const char *name)
{
    if (all->walk->holds_outputs)
        return (name[0] == '.' || name[0] == '_') && !strchr(name, '=');
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0 ||
           (sm_name_ends_in(sm_span_of(name), ".partial") && !strchr(name, '='));
}

static bool is_wanted(const listing *all, const char *name)
{
    const sm_folder_walk *walk = all->walk;
    sm_candidate candidate;
    size_t stem_size;
    const sm_format *format = sm_format_by_extension(name, &stem_size);
    if (!sm_candidate_by_name(name, walk->from, &candidate) || format == all->unwanted)
        return false;
    return !walk->holds_outputs || (walk->from ? format == walk->from : format->writer != NULL);
}

static sm_status add_file(listing *all, const char *path, sm_error *error)
{
    all->key.size = 0;
    for (const char *at = path; *at; at++) /* So that each folder is in the order of its own names. */
        sm_buffer_byte(&all->key, *at == '/' ? 0 : (uint8_t)*at);
    SM_TRY(sm_buffer_status(&all->key, error));
    all->found++;
    return sm_sorter_add(all->sorter, sm_buffer_span(&all->key),
                         (sm_span){ (const uint8_t *)path, strlen(path) + 1 }, error);
}

static sm_status check_manifest(sm_job *job, const char *path, sm_error *error)
{
    sm_budget *budget = &job->budget;
    char *folder = sm_path_folder(budget, path);
    sm_status status = folder ? sm_manifest_check_whole(job, folder, error) : sm_fail_memory(error);
    sm_free(budget, folder);
    return status;
}

static sm_status visit_entry(void *context, sm_container_entry *entry, sm_error *error)
{
    listing *all = context;
    const sm_folder_walk *walk = all->walk;
    const char *path = entry->name, *name = sm_path_name(path);
    if (strcmp(name, SM_MANIFEST_NAME) == 0 && !walk->holds_outputs)
        return check_manifest(walk->job, path, error);
    entry->is_skipped = is_hidden(all, name) || (walk->output && sm_path_same_file(path, walk->output));
    if (entry->is_skipped)
        return SM_OK;
    SM_TRY(sm_job_progress(walk->job, "listing", all->found, -1, error));
    const sm_foreign_format *foreign = sm_foreign_format_of(sm_span_of(name));
    if (foreign && !walk->holds_outputs && !strchr(name, '=')) {
        sm_error reason;
        entry->is_skipped = true;
        sm_foreign_format_refuse(foreign, path, &reason);
        return walk->pass_over(walk->context, &reason, error);
    }
    if (entry->kind == SM_LISTED_LINKED_FOLDER)
        sm_job_warn(walk->job, "%s is a link to a folder, and is passed over; name it to read it", path);
    return entry->kind == SM_LISTED_FILE && is_wanted(all, name) ? add_file(all, path, error) : SM_OK;
}

static sm_status list_and_visit(listing *all, sm_buffer *path, sm_error *error)
{
    const sm_folder_walk *walk = all->walk;
    const sm_container *container = sm_job_root_of(walk->job, walk->folder);
    SM_TRY(sm_ordering_open(walk->job, &all->sorter, error));
    SM_TRY(container->ops->list(container, &walk->job->budget, walk->folder, visit_entry, all, error));
    SM_TRY(sm_sorter_finish(all->sorter, SM_ORDERING_MEMORY, NULL, error));
    for (uint64_t done = 0; done < all->found; done++) {
        SM_TRY(sm_job_progress(walk->job, "listing", done, (double)done / (double)all->found, error));
        SM_TRY(sm_sorter_take_next(all->sorter, path, error));
        SM_TRY(walk->visit(walk->context, (const char *)path->data, error));
    }
    return SM_OK;
}

sm_status sm_folder_visit_files(const sm_folder_walk *walk, sm_error *error)
{
    sm_buffer path = sm_buffer_on(&walk->job->budget);
    bool is_output = walk->output && sm_path_same_file(walk->folder, walk->output);
    listing all = { .walk = walk, .unwanted = is_output ? walk->output_format : NULL, .key = path };
    sm_status status = list_and_visit(&all, &path, error);
    sm_sorter_close(all.sorter, false);
    sm_buffer_free(&all.key);
    sm_buffer_free(&path);
    return status;
}
