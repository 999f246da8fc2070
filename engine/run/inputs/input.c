#include "run/inputs/input.h"

#include <errno.h>
#include <xxhash.h>

#include "io/path.h"

bool sm_is_fault_of_input(sm_status status, const sm_error *error)
{
    bool is_out_of_reach = status == SM_ERROR_IO && (error->os_errno == ENOENT || error->os_errno == EACCES);
    return is_out_of_reach || status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED ||
           status == SM_ERROR_USAGE;
}

void sm_input_put_location(const sm_input *input, sm_buffer *into)
{
    sm_buffer_format(into, "%s%s%s", input->path, input->member ? "/" : "",
                     input->member ? input->member : "");
}

void sm_input_put_full_name(const sm_input *input, sm_buffer *into)
{
    const char *file = input->path + input->below;
    if (input->layer)
        sm_buffer_format(into, "%s/%s", file, input->layer);
    else
        sm_buffer_format(into, "%s%s", strchr(file, '/') ? "" : "./", file);
}

/* ---- Opening ---- */

static void close_dataset(sm_opener *opener)
{
    if (opener->dataset.shared)
        opener->format->reader->close_dataset(&opener->dataset);
    sm_free(opener->budget, (char *)opener->dataset.path);
    opener->dataset = (sm_dataset){ 0 };
    opener->format = NULL;
}

void sm_opener_close(sm_opener *opener)
{
    close_dataset(opener);
    while (opener->depth)
        sm_container_close(opener->archives[--opener->depth]);
}

static const sm_container *innermost(const sm_opener *opener)
{
    return opener->depth ? opener->archives[opener->depth - 1] : opener->root;
}

static const char *name_within(const sm_container *container, const char *location)
{
    return container->path ? location + strlen(container->path) + 1 : location;
}

static bool lies_in(const sm_container *archive, const char *location)
{
    size_t size = strlen(archive->path);
    return strncmp(location, archive->path, size) == 0 && location[size] == '/';
}

static sm_status push_archive(sm_opener *opener, sm_job *job, const char *location, sm_error *error)
{
    const sm_container *parent = innermost(opener);
    sm_workspace space = sm_job_workspace(job);
    space.budget = opener->budget;
    if (opener->depth == SM_MAX_NESTED_ARCHIVES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, location,
                       "archives nest more than %d deep; unpack the outer ones first",
                       SM_MAX_NESTED_ARCHIVES);
    SM_TRY(sm_zip_container_open(parent, name_within(parent, location), space,
                                 &opener->archives[opener->depth], error));
    opener->depth++;
    return SM_OK;
}

/* What lies before a slash in an archive is either a folder, or a member that is an archive too. */
static sm_status push_if_archive(sm_opener *opener, sm_job *job, const char *location, sm_error *error)
{
    const sm_container *parent = innermost(opener);
    sm_member_facts facts = { .exists = !parent->is_archive };
    if (parent->is_archive && sm_name_ends_in(sm_span_of(location), SM_ZIP_EXTENSIONS))
        SM_TRY(parent->ops->inspect(parent, name_within(parent, location), &facts, error));
    return facts.exists ? push_archive(opener, job, location, error) : SM_OK;
}

/* Leaves open just the archives that `location` lies in. It starts with `path`, which is the outermost. */
static sm_status enter(sm_opener *opener, sm_job *job, char *location, const char *path, sm_error *error)
{
    close_dataset(opener);
    opener->root = sm_job_root_of(job, path);
    while (opener->depth && !lies_in(innermost(opener), location))
        sm_container_close(opener->archives[--opener->depth]);
    char *slash = location + (opener->depth ? strlen(innermost(opener)->path) + 1 : strlen(path));
    for (; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        sm_status status = push_if_archive(opener, job, location, error);
        *slash = '/';
        SM_TRY(status);
    }
    return SM_OK;
}

sm_status sm_input_open_archive(const sm_input *input, sm_job *job, const sm_container **archive,
                                sm_error *error)
{
    sm_buffer location = sm_buffer_on(&job->budget);
    sm_input_put_location(input, &location);
    sm_buffer_format(&location, "/");
    sm_status status = sm_buffer_status(&location, error);
    if (status == SM_OK)
        status = enter(input->opener, job, (char *)location.data, input->path, error);
    sm_buffer_free(&location);
    *archive = innermost(input->opener);
    return status;
}

static sm_status open_dataset(const sm_input *input, sm_job *job, char *location, sm_error *error)
{
    sm_opener *opener = input->opener;
    if (opener->format == input->format && strcmp(opener->dataset.path, location) == 0)
        return SM_OK;
    SM_TRY(enter(opener, job, location, input->path, error));
    const char *path = sm_copy_text(opener->budget, sm_span_of(location));
    if (!path)
        return sm_fail_memory(error);
    opener->dataset = (sm_dataset){ .container = innermost(opener),
                                    .member = name_within(innermost(opener), path),
                                    .path = path,
                                    .budget = opener->budget };
    opener->format = input->format;
    return SM_OK;
}

sm_status sm_input_open_dataset(const sm_input *input, sm_job *job, sm_dataset **dataset, sm_error *error)
{
    if (input->failure) {
        *error = *input->failure;
        return (sm_status)error->status;
    }
    assert(input->opener && input->format);
    sm_buffer location = sm_buffer_on(&job->budget);
    sm_input_put_location(input, &location);
    sm_status status = sm_buffer_status(&location, error);
    if (status == SM_OK)
        status = open_dataset(input, job, (char *)location.data, error);
    sm_buffer_free(&location);
    *dataset = &input->opener->dataset;
    return status;
}

/* ---- Its files ---- */

static sm_status list_files(const sm_input *input, sm_job *job, sm_file_visitor *visit, void *context,
                            sm_error *error)
{
    sm_dataset *dataset;
    SM_TRY(sm_input_open_dataset(input, job, &dataset, error));
    if (input->format->reader->list_layer_files)
        return input->format->reader->list_layer_files(job, dataset, input->table, visit, context, error);
    if (input->format->reader->list_files)
        return input->format->reader->list_files(job, dataset, visit, context, error);
    return visit(context, dataset->member, SM_FILE_OF_ROWS, error);
}

static sm_status inspect_file(void *context, const char *member, sm_file_role role, sm_error *error)
{
    sm_input *input = context;
    const sm_container *container = input->opener->dataset.container;
    sm_member_facts facts;
    SM_TRY(container->ops->inspect(container, member, &facts, error));
    input->bytes += role == SM_FILE_OF_ROWS ? facts.size : 0;
    input->fingerprint =
        XXH3_64bits_withSeed(&facts.fingerprint, sizeof facts.fingerprint, input->fingerprint);
    return SM_OK;
}

sm_status sm_input_inspect(sm_input *input, sm_job *job, sm_error *error)
{
    input->bytes = input->fingerprint = 0;
    if (!input->failure)
        SM_TRY(list_files(input, job, inspect_file, input, error));
    /* Each layer of a file counts as all of it, so that shards of a list stay the same between releases. */
    const sm_container *root = sm_job_root_of(job, input->path);
    sm_member_facts facts;
    sm_error known; /* Only an input with a failure can fail here, and it keeps that. */
    if ((input->failure || input->member) && root->ops->inspect(root, input->path, &facts, &known) == SM_OK)
        input->bytes = facts.size;
    return SM_OK;
}

typedef struct {
    const char *path;
    bool is_found;
} file_search;

static sm_status compare_file(void *context, const char *member, sm_file_role role, sm_error *error)
{
    (void)error;
    file_search *search = context;
    search->is_found |= role != SM_FILE_BORROWED && sm_path_same_file(member, search->path);
    return SM_OK;
}

sm_status sm_input_owns_file(const sm_input *input, sm_job *job, const char *path, bool *owns,
                             sm_error *error)
{
    file_search search = { .path = path, .is_found = sm_path_same_file(input->path, path) };
    if (!input->failure && !input->member)
        SM_TRY(list_files(input, job, compare_file, &search, error));
    *owns = search.is_found;
    return SM_OK;
}
