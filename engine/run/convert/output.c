/* An output's way to its name: what is there already, the lock, and what a failure leaves behind. */
#include <errno.h>

#include "io/path.h"
#include "run/convert/conversion.h"
#include "run/inputs/find.h"
#include "run/partition/partition.h"
#include "run/sort/sort.h"
#include "run/verify/verify.h"

static sm_status add_to_output(sm_conversion *run, sm_error *error)
{
    SM_TRY(run->reading.target->writer->add_tables(&run->job, run->partial, run->output, error));
    sm_conversion_discard(run);
    sm_path_inspect(run->output, &run->report.bytes_out);
    return SM_OK;
}

static sm_status publish(sm_conversion *run, sm_error *error)
{
    sm_budget *budget = &run->job.budget;
    bool replace =
        run->options.if_exists == SM_IF_EXISTS_OVERWRITE || run->options.if_exists == SM_IF_EXISTS_VERIFY;
    if (run->partitioned)
        return sm_partition_publish(&run->job, run->partial, run->output, replace, error);
    const sm_format *format = run->reading.target;
    if (replace || sm_path_inspect(run->output, NULL) == SM_PATH_MISSING)
        SM_TRY(format->writer->publish_sidecars
                   ? format->writer->publish_sidecars(budget, run->partial, run->output, error)
                   : sm_path_remove_sidecars(budget, run->output, format->sidecars, error));
    return sm_path_publish(budget, run->partial, run->output, replace, error);
}

static sm_status lock_output(sm_conversion *run, const char *journal_path, sm_error *error)
{
    sm_status status = sm_journal_open(&run->job.budget, journal_path, &run->journal, error);
    if (status == SM_ERROR_IO && error->os_errno == ENOENT)
        return sm_fail(error, SM_ERROR_IO, run->output, "its folder does not exist; make that first");
    return status;
}

static sm_status write_output(sm_conversion *run, sm_error *error)
{
    return run->has_tables ? sm_conversion_write_tables(run, error) : sm_conversion_write(run, error);
}

static sm_status make_file(sm_conversion *run, const char *journal_path, sm_error *error)
{
    SM_TRY(lock_output(run, journal_path, error));
    sm_status status = write_output(run, error);
    if (status == SM_OK)
        status = run->is_addition ? add_to_output(run, error) : publish(run, error);
    bool keep = status != SM_OK && run->holds_progress && (!run->has_begun || sm_is_worth_resuming(status));
    if (!keep)
        sm_conversion_discard(run);
    if (keep && run->has_begun && status != SM_ERROR_EXISTS) {
        size_t used = strlen(error->cause);
        strncat(error->cause, "; the same command will resume from here", sizeof error->cause - used - 1);
    }
    sm_journal_close(run->journal, !keep);
    return status;
}

/* A kill just after an output took its name leaves the journal behind. */
static void remove_spent_journal(sm_conversion *run, const char *journal_path)
{
    sm_error ignored;
    sm_journal *journal;
    if (sm_path_inspect(journal_path, NULL) == SM_PATH_FILE &&
        sm_journal_open(&run->job.budget, journal_path, &journal, &ignored) == SM_OK)
        sm_journal_close(journal, sm_path_inspect(run->partial, NULL) == SM_PATH_MISSING);
}

static bool can_add(const sm_conversion *run)
{
    return run->reading.target->writer->add_tables && !run->partitioned;
}

/* Redoing a file would lose the layers that were added to it. One that cannot be listed has none to lose. */
static sm_status guard_other_layers(sm_conversion *run, sm_error *error)
{
    if (!can_add(run))
        return SM_OK;
    const char *path = run->output;
    sm_input_query query = {
        .paths = &path, .count = 1, .from = run->reading.target->name, .all_layers = true
    };
    sm_input_list layers = { 0 };
    sm_status status = sm_input_list_find(&layers, &run->job, &query, error);
    size_t count = layers.count;
    sm_input_list_free(&layers);
    if (status != SM_OK)
        return status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED ? SM_OK : status;
    if (count <= (run->has_tables ? run->reading.list->count : 1))
        return SM_OK;
    return sm_fail(
        error, SM_ERROR_EXISTS, path,
        "does not match its source, and has other layers that redoing it would lose; pass --if-exists "
        "replace-layer to keep them, or overwrite to replace them all");
}

static sm_status verify_existing(sm_conversion *run, sm_error *error)
{
    if (run->reading.rows) {
        SM_TRY(guard_other_layers(run, error));
        sm_job_warn(&run->job, "redoing %s, as a stream cannot be read both to verify it and to write it",
                    run->output);
        return SM_OK;
    }
    if (run->reading.list && run->reading.list->has_pipe)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--if-exists verify cannot read a pipe twice");
    sm_verified verified = { 0 };
    sm_status status = sm_verify_against(&run->job, &run->options, run->output, &run->reading,
                                         run->has_tables, &verified, error);
    if (status == SM_ERROR_MISMATCH || status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED) {
        char reason[768];
        sm_error_message(error, reason, sizeof reason);
        SM_TRY(guard_other_layers(run, error));
        sm_job_warn(&run->job, "redoing %s, which fails verification: %s", run->output, reason);
        return SM_OK;
    }
    run->report.kept_existing = status == SM_OK;
    run->counts = verified.counts;
    memset(run->counts.repairs, 0, sizeof run->counts.repairs);
    return status;
}

/* If the user has swapped the names, the input is missing, and advice to overwrite would aim at their data.
 */
static sm_status check_lone_input(sm_conversion *run, sm_error *error)
{
    const sm_input_list *list = run->reading.list;
    if (!list || list->count != 1)
        return SM_OK;
    sm_input input;
    sm_buffer storage = sm_buffer_on(&run->job.budget);
    sm_status status = sm_input_list_get(list, 0, &storage, &input, error);
    if (status == SM_OK && !list->has_pipe && sm_job_root_of(list->job, input.path) == &sm_file_system &&
        sm_path_inspect(input.path, NULL) == SM_PATH_MISSING)
        status = sm_fail(error, SM_ERROR_IO, input.path,
                         "cannot be found, though the output exists; the input comes before the output");
    sm_buffer_free(&storage);
    return status;
}

/* Sets `kept_existing` if there is nothing to do. */
static sm_status face_existing(sm_conversion *run, const char *journal_path, sm_error *error)
{
    uint32_t policy = run->options.if_exists;
    sm_path_kind kind = sm_path_inspect(run->output, &run->report.bytes_out);
    if (kind == SM_PATH_MISSING ||
        (kind == SM_PATH_FOLDER && run->partitioned && sm_path_is_empty(run->output)))
        return SM_OK;
    if (kind == SM_PATH_FOLDER && !run->partitioned)
        return sm_fail(error, SM_ERROR_EXISTS, run->output, "is a folder, not a file; choose another name");
    remove_spent_journal(run, journal_path);
    if (policy == SM_IF_EXISTS_FAIL)
        SM_TRY(check_lone_input(run, error));
    if (policy == SM_IF_EXISTS_FAIL && can_add(run))
        return sm_fail(
            error, SM_ERROR_EXISTS, run->output,
            "already exists; pass --if-exists append to add a layer or rows, replace-layer to replace one "
            "layer, or overwrite to replace the file with all its layers");
    if (policy == SM_IF_EXISTS_FAIL)
        return sm_fail(error, SM_ERROR_EXISTS, run->output,
                       "already exists; pass --if-exists overwrite to replace it");
    run->is_addition = sm_options_add_to_output(&run->options);
    if (run->is_addition && !can_add(run))
        return sm_fail(error, SM_ERROR_EXISTS, run->output,
                       "already exists, and append and replace-layer apply to the table, not to the script; "
                       "move the old script away, or choose another name");
    run->report.kept_existing = policy == SM_IF_EXISTS_SKIP;
    if (policy == SM_IF_EXISTS_VERIFY)
        SM_TRY(verify_existing(run, error));
    if (run->partitioned && !run->report.kept_existing)
        return sm_partition_check_replaceable(&run->job, run->output, error);
    return SM_OK;
}

static sm_status check_names(sm_conversion *run, sm_error *error)
{
    const char *rejects = run->options.rejects, *input = run->reading.input.path;
    const char *const read[] = { input, run->options.intersects, run->options.clip };
    for (size_t i = 0; i < SM_COUNT(read); i++)
        if (read[i] && sm_path_same_file(read[i], run->output))
            return sm_fail(error, SM_ERROR_USAGE, read[i], "is both read and written; choose another name");
    if (rejects && (sm_path_same_target(&run->job.budget, rejects, run->output) ||
                    (run->partial && sm_path_same_target(&run->job.budget, rejects, run->partial))))
        return sm_fail(error, SM_ERROR_USAGE, run->output,
                       "is both the output and --rejects; choose another name");
    bool is_script = run->reading.target->is_script;
    if (is_script && run->partitioned)
        return sm_fail(
            error, SM_ERROR_USAGE, NULL,
            "a script for %s cannot be split into partitions; leave out --partition-by and --partition-size",
            run->reading.target->name);
    if (sm_options_add_to_output(&run->options) && !can_add(run) && !is_script)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--if-exists append and replace-layer are for PostGIS, or a GeoPackage that is not "
                       "split into partitions; "
                       "for other outputs, give all the inputs at once to merge them");
    if (run->partitioned && !run->partial)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "partitions need a folder to go into, not a pipe");
    return SM_OK;
}

static sm_status make_output(sm_conversion *run, sm_error *error)
{
    sm_budget *budget = &run->job.budget;
    sm_span name = sm_span_of(run->reading.output);
    while (run->partitioned && name.size > 1 && name.data[name.size - 1] == '/')
        name.size--;
    if (!(run->output = sm_copy_text(budget, name)) ||
        (!sm_path_is_pipe(run->output) &&
         !(run->partial = sm_path_format(budget, "%s.partial", run->output))))
        return sm_fail_memory(error);
    SM_TRY(check_names(run, error));
    if (!run->partial)
        return write_output(run, error);
    char *journal_path = sm_path_format(budget, "%s.journal", run->output);
    sm_status status = journal_path ? face_existing(run, journal_path, error) : sm_fail_memory(error);
    if (status == SM_OK && !run->report.kept_existing)
        status = sm_conversion_guard_files(run, journal_path, error);
    if (status == SM_OK && !run->report.kept_existing)
        status = make_file(run, journal_path, error);
    sm_free(budget, journal_path);
    return status;
}

sm_status sm_conversion_run(sm_conversion *run, sm_job *parent, sm_error *error)
{
    const char *output = run->reading.output;
    sm_status status = sm_job_begin_child(&run->job, parent, &run->options,
                                          sm_path_is_pipe(output) ? NULL : output, parent->heavy, error);
    if (status == SM_OK) {
        if (sm_job_has(&run->job, SM_TIME_TASKS))
            sm_workers_start_timing(run->job.workers);
        status = make_output(run, error);
        sm_cpu_times times = sm_workers_times(run->job.workers);
        run->report.cpu_nanoseconds = times.total;
        run->report.chain_nanoseconds = times.chain;
    }
    sm_free(&run->job.budget, run->output);
    sm_free(&run->job.budget, run->partial);
    return sm_job_end(&run->job, status, error);
}
