/* A batch: an output in a folder for each input. It goes on past a failure, and returns the first. */
#include <xxhash.h>

#include "io/path.h"
#include "run/convert/conversion.h"
#include "run/convert/ledger.h"
#include "run/inputs/names.h"

typedef struct {
    sm_conversion *all;
    sm_job *job;
    sm_outputs outputs;
    sm_ledger ledger;
    sm_schema model, column_names;
    uint64_t columns_hash; /* Of the first output. */
    bool has_warned, has_ended, is_worth_resuming;
    sm_error first_failure;
} folder_job;

/* An output that replaces another is told from that by its own stamp, and so is noted once it is finished.
 * Any other is noted before it is begun, which leaves no moment at which it exists unnoted. */
static bool replaces(const folder_job *batch)
{
    return batch->all->options.if_exists == SM_IF_EXISTS_OVERWRITE;
}

static uint64_t hash_output(const folder_job *batch)
{
    const char *output = batch->outputs.output;
    uint64_t hash = XXH3_64bits(output, strlen(output));
    sm_input_measure(&batch->job->budget, batch->outputs.input.path, &hash);
    if (replaces(batch))
        sm_input_measure(&batch->job->budget, output, &hash);
    return hash;
}

static sm_status convert_one(folder_job *batch, sm_conversion *run, sm_error *error)
{
    bool exists = sm_path_inspect(batch->outputs.output, NULL) != SM_PATH_MISSING;
    if (exists && sm_ledger_has(&batch->ledger, hash_output(batch)))
        run->options.if_exists = run->options.flags & SM_RESTART ? SM_IF_EXISTS_OVERWRITE : SM_IF_EXISTS_SKIP;
    if (!exists && !replaces(batch))
        SM_TRY(sm_ledger_add(&batch->ledger, hash_output(batch), error));
    SM_TRY(sm_path_make_parents((char *)batch->outputs.path.data, error));
    SM_TRY(sm_conversion_run(run, batch->job, error));
    return replaces(batch) && !run->report.kept_existing
               ? sm_ledger_add(&batch->ledger, hash_output(batch), error)
               : SM_OK;
}

/* Layers are expected to differ, and text formats have no types to differ in. */
static void compare_columns(folder_job *batch, const sm_conversion *run)
{
    if (!run->columns_hash || batch->has_warned || batch->outputs.list->has_layers ||
        run->reading.target->losses.loses_types)
        return;
    batch->has_warned = batch->columns_hash && batch->columns_hash != run->columns_hash;
    batch->columns_hash = run->columns_hash;
    if (batch->has_warned)
        sm_job_warn(batch->job,
                    "%s has other columns or types than the outputs before it, so a program that reads them "
                    "as one table "
                    "may lose values; --one-schema gives them all the same",
                    batch->outputs.output);
}

static sm_status take_turn(folder_job *batch, size_t index, sm_error *error)
{
    sm_conversion *all = batch->all, run = { .options = all->options, .reading = all->reading };
    SM_TRY(sm_job_progress(batch->job, "converting", 0, -1, error));
    SM_TRY(sm_outputs_move(&batch->outputs, index, &all->options, error));
    run.options.rejects = batch->outputs.rejects;
    run.batch_columns = &batch->column_names;
    run.reading.list = NULL;
    run.reading.input = batch->outputs.input;
    run.reading.output = batch->outputs.output;
    run.reading.is_one_of_many = batch->outputs.list->count > 1;
    sm_status status = convert_one(batch, &run, error);
    compare_columns(batch, &run);
    if (status == SM_OK && !run.report.kept_existing) {
        sm_counts_add(&all->counts, &run.counts);
        all->report.bytes_out += run.report.bytes_out;
        all->report.files_out += run.report.files_out;
    }
    if (batch->first_failure.status == SM_OK)
        batch->first_failure = *error;
    bool has_bad_options =
        status == SM_ERROR_USAGE && (!*error->path || strcmp(error->path, run.reading.output) == 0);
    batch->has_ended = has_bad_options || status == SM_CANCELLED;
    batch->is_worth_resuming |= status == SM_CANCELLED || status == SM_ERROR_IO || status == SM_ERROR_MEMORY;
    sm_report report = sm_conversion_report(&run);
    sm_outcome_deliver(batch->job,
                       (sm_outcome){ run.reading.output, 1, &report, error, true, has_bad_options, NULL },
                       NULL, &run.reading.input);
    return SM_OK;
}

static sm_status fill(folder_job *batch, uint64_t identity, sm_error *error)
{
    sm_conversion *all = batch->all;
    const sm_input_list *list = all->reading.list;
    const char *folder = all->reading.output;
    size_t first = 0, end = list->count;
    if (list->has_pipe)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "standard input has no name to give its output; make OUTPUT a file");
    SM_TRY(sm_conversion_compare_crss(all, batch->job, error));
    /* Shapefiles are each cut into shards. Other inputs cannot be, so they are shared out. */
    if (all->options.shard_count && !list->all_shard && list->count > 1) {
        SM_TRY(sm_input_list_shard(list, &all->options, &first, &end, error));
        all->options.shard_index = all->options.shard_count = 0;
        all->options.flags |= SM_ONE_SCHEMA;
    }
    if (all->options.flags & SM_ONE_SCHEMA) {
        SM_TRY(sm_conversion_unite_columns(all, batch->job, &batch->model, error));
        all->reading.model = &batch->model;
    }
    if (all->reading.target->losses.is_dbase && list->count > 1 && !all->reading.model)
        SM_TRY(sm_conversion_list_columns(all, batch->job, &batch->column_names, error));
    SM_TRY(sm_outputs_open(&batch->outputs, list, folder, error));
    if (list->count > 1 && (all->options.if_exists == SM_IF_EXISTS_FAIL || replaces(batch)))
        SM_TRY(sm_ledger_open(&batch->ledger, &batch->job->budget, folder, identity, error));
    for (size_t i = first; i < end && !batch->has_ended; i++)
        SM_TRY(take_turn(batch, i, error));
    return SM_OK;
}

sm_status sm_conversion_fill_folder(sm_conversion *run, sm_job *whole, uint64_t identity, sm_error *error)
{
    folder_job batch = {
        .all = run, .job = whole, .model.budget = &whole->budget, .column_names.budget = &whole->budget
    };
    sm_status status = fill(&batch, identity, error);
    sm_ledger_close(&batch.ledger, batch.is_worth_resuming || status == SM_CANCELLED);
    sm_outputs_close(&batch.outputs);
    sm_schema_free(&batch.model);
    sm_schema_free(&batch.column_names);
    run->reading.model = NULL;
    if (status == SM_OK)
        *error = batch.first_failure;
    return status == SM_OK ? (sm_status)error->status : status;
}
