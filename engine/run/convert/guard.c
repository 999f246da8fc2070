/* The files that giving an output its name would replace or remove. */
#include "io/path.h"
#include "run/convert/conversion.h"

typedef struct {
    sm_conversion *run;
    bool may_replace;
    sm_buffer storage;
} guard;

/* A folder of partitions is replaced as a whole, with all that lies in it. */
static sm_status lies_in_output(const guard *g, const sm_input *input, bool *does, sm_error *error)
{
    sm_budget *budget = &g->run->job.budget;
    char *file = sm_path_resolve(budget, input->path), *folder = sm_path_resolve(budget, g->run->output);
    sm_status status = file && folder ? SM_OK : sm_fail_memory(error);
    *does = status == SM_OK && strncmp(file, folder, strlen(folder)) == 0 && file[strlen(folder)] == '/';
    sm_free(budget, file);
    sm_free(budget, folder);
    return status;
}

static sm_status spare_inputs(guard *g, const char *path, sm_error *error)
{
    const sm_input_list *list = g->run->reading.list;
    sm_input input = g->run->reading.input;
    size_t count = list ? list->count : !g->run->reading.rows;
    for (size_t i = 0; i < count; i++) {
        bool is_touched;
        if (list)
            SM_TRY(sm_input_list_get(list, i, &g->storage, &input, error));
        SM_TRY(g->run->partitioned ? lies_in_output(g, &input, &is_touched, error)
                                   : sm_input_owns_file(&input, &g->run->job, path, &is_touched, error));
        if (is_touched)
            return sm_fail(error, SM_ERROR_USAGE, g->run->partitioned ? input.path : path,
                           "is both read and written; give the output another name, or another folder");
    }
    return SM_OK;
}

static sm_status check_sidecar(void *context, const char *path, sm_file_role role, sm_error *error)
{
    (void)role;
    guard *g = context;
    SM_TRY(spare_inputs(g, path, error));
    return g->may_replace ? SM_OK
                          : sm_fail(error, SM_ERROR_EXISTS, path,
                                    "already exists; pass --if-exists overwrite to replace it");
}

sm_status sm_conversion_guard_files(sm_conversion *run, const char *journal_path, sm_error *error)
{
    const sm_writer_ops *writer = run->reading.target->writer;
    bool exists = sm_path_inspect(run->output, NULL) != SM_PATH_MISSING;
    /* A run that was killed while its files took their names has left some of them, and its journal. */
    bool is_resumed = sm_path_inspect(journal_path, NULL) != SM_PATH_MISSING;
    guard g = { .run = run,
                .may_replace = exists || is_resumed || run->options.if_exists == SM_IF_EXISTS_OVERWRITE,
                .storage = sm_buffer_on(&run->job.budget) };
    sm_status status = exists ? spare_inputs(&g, run->output, error) : SM_OK;
    if (status == SM_OK && writer->list_files && !run->partitioned)
        status = writer->list_files(&run->job.budget, run->output, check_sidecar, &g, error);
    sm_buffer_free(&g.storage);
    return status;
}
