/* An output in a folder for each input. It goes on past a failure, and returns the first. */
#include <xxhash.h>

#include "io/path.h"
#include "run/convert/conversion.h"
#include "run/convert/folder_journal.h"
#include "run/inputs/names.h"

typedef struct {
    sm_conversion *all;
    sm_job *job;
    sm_outputs outputs;
    sm_folder_journal journal;
    sm_schema model, column_names;
    uint64_t columns_hash; /* Of the first output. */
    bool has_warned, has_ended, is_worth_resuming;
    sm_error first_failure;
} folder_job;

/* An output that replaces or extends another is told from that by its own fingerprint, and so is noted once
 * it is finished. Any other is noted before it is begun, which leaves no moment at which it exists unnoted.
 */
static bool replaces(const folder_job *work)
{
    return work->all->options.if_exists == SM_IF_EXISTS_OVERWRITE ||
           sm_options_add_to_output(&work->all->options);
}

static uint64_t hash_output(const folder_job *work)
{
    const char *output = work->outputs.output;
    uint64_t size, fingerprints[2] = { work->outputs.input.fingerprint };
    if (replaces(work))
        sm_path_fingerprint(output, &size, &fingerprints[1]);
    return XXH3_64bits_withSeed(fingerprints, sizeof fingerprints, XXH3_64bits(output, strlen(output)));
}

static sm_status convert_one(folder_job *work, sm_conversion *run, sm_error *error)
{
    bool exists = sm_path_inspect(work->outputs.output, NULL) != SM_PATH_MISSING;
    /* An addition that is done cannot be taken back. */
    bool restarts = run->options.flags & SM_RESTART && !sm_options_add_to_output(&run->options);
    if (exists && sm_folder_journal_has(&work->journal, hash_output(work)))
        run->options.if_exists = restarts ? SM_IF_EXISTS_OVERWRITE : SM_IF_EXISTS_SKIP;
    if (!exists && !replaces(work))
        SM_TRY(sm_folder_journal_add(&work->journal, hash_output(work), error));
    SM_TRY(sm_path_make_parents((char *)work->outputs.path.data, error));
    SM_TRY(sm_conversion_run(run, work->job, error));
    return replaces(work) && !run->report.kept_existing
               ? sm_folder_journal_add(&work->journal, hash_output(work), error)
               : SM_OK;
}

/* Layers are expected to differ, and text formats have no types to differ in. */
static void compare_columns(folder_job *work, const sm_conversion *run)
{
    if (!run->columns_hash || work->has_warned || work->outputs.list->has_layers ||
        run->reading.target->losses.loses_types)
        return;
    work->has_warned = work->columns_hash && work->columns_hash != run->columns_hash;
    work->columns_hash = run->columns_hash;
    if (work->has_warned)
        sm_job_warn(work->job,
                    "%s has other columns or types than the outputs before it, so a program that reads them "
                    "as one table "
                    "may lose values; --one-schema gives them all the same",
                    work->outputs.output);
}

static sm_status take_turn(folder_job *work, size_t index, sm_error *error)
{
    sm_conversion *all = work->all, run = { .options = all->options, .reading = all->reading };
    SM_TRY(sm_job_progress(work->job, "converting", 0, -1, error));
    SM_TRY(sm_outputs_move(&work->outputs, index, &all->options, error));
    run.options.rejects = work->outputs.rejects;
    run.shared_columns = &work->column_names;
    run.reading.list = NULL;
    run.reading.input = work->outputs.input;
    run.reading.output = work->outputs.output;
    run.reading.is_one_of_many = work->outputs.list->count > 1;
    sm_status status = convert_one(work, &run, error);
    compare_columns(work, &run);
    if (status == SM_OK && !run.report.kept_existing) {
        sm_counts_add(&all->counts, &run.counts);
        all->report.bytes_out += run.report.bytes_out;
        all->report.files_out += run.report.files_out;
    }
    if (work->first_failure.status == SM_OK)
        work->first_failure = *error;
    bool has_bad_options =
        status == SM_ERROR_USAGE && (!*error->path || strcmp(error->path, run.reading.output) == 0);
    work->has_ended = has_bad_options || status == SM_CANCELLED;
    work->is_worth_resuming |= status == SM_CANCELLED || status == SM_ERROR_IO || status == SM_ERROR_MEMORY;
    sm_report report = sm_conversion_report(&run);
    sm_outcome outcome = { .file = run.reading.output,
                           .report = &report,
                           .error = error,
                           .in_batch = true,
                           .ends_batch = has_bad_options };
    sm_outcome_deliver(work->job, outcome, NULL, &run.reading.input);
    return SM_OK;
}

static sm_status fill(folder_job *work, uint64_t identity, sm_error *error)
{
    sm_conversion *all = work->all;
    const sm_input_list *list = all->reading.list;
    const char *folder = all->reading.output;
    size_t first = 0, end = list->count;
    if (list->has_pipe)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "standard input has no name to give its output; make OUTPUT a file");
    SM_TRY(sm_conversion_compare_crss(all, work->job, error));
    /* Inputs that cannot each be cut into shards are shared out. */
    if (all->options.shard_count && !list->all_shard && list->count > 1) {
        SM_TRY(sm_input_list_shard(list, &all->options, &first, &end, error));
        all->options.shard_index = all->options.shard_count = 0;
        all->options.flags |= SM_ONE_SCHEMA;
    }
    if (all->options.flags & SM_ONE_SCHEMA) {
        SM_TRY(sm_conversion_unite_columns(all, work->job, &work->model, error));
        all->reading.model = &work->model;
    }
    if (all->reading.target->losses.loses_names && list->count > 1 && !all->reading.model)
        SM_TRY(sm_conversion_list_columns(all, work->job, &work->column_names, error));
    SM_TRY(sm_outputs_open(&work->outputs, list, folder, error));
    if (list->count > 1 && (all->options.if_exists == SM_IF_EXISTS_FAIL || replaces(work)))
        SM_TRY(sm_folder_journal_open(&work->journal, &work->job->budget, folder, identity, error));
    for (size_t i = first; i < end && !work->has_ended; i++)
        SM_TRY(take_turn(work, i, error));
    return SM_OK;
}

sm_status sm_conversion_fill_folder(sm_conversion *run, sm_job *parent, uint64_t identity, sm_error *error)
{
    folder_job work = {
        .all = run, .job = parent, .model.budget = &parent->budget, .column_names.budget = &parent->budget
    };
    sm_status status = fill(&work, identity, error);
    sm_folder_journal_close(&work.journal, work.is_worth_resuming || status == SM_CANCELLED);
    sm_outputs_close(&work.outputs);
    sm_schema_free(&work.model);
    sm_schema_free(&work.column_names);
    run->reading.model = NULL;
    if (status == SM_OK)
        *error = work.first_failure;
    return status == SM_OK ? (sm_status)error->status : status;
}
