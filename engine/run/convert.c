/* One conversion from start to end: the passes over the input, and the output's way to its name. */
#include <errno.h>

#include "io/path.h"
#include "run/partition/partition.h"
#include "run/recorded.h"
#include "run/resume.h"
#include "run/sort/sort.h"
#include "run/source.h"

typedef struct {
    sm_job job;
    sm_source_request reading;
    sm_widenings widenings;
    const sm_format *format;
    char *output, *partial, *journal_path; /* The last two stay NULL for a pipe. */
    bool partitioned;
    sm_journal *journal;
    bool holds_progress; /* There is something on disk that the next run could continue. */

    /* The stages of one pass. */
    sm_source *source;
    sm_feed *sorted;
    sm_writer *writer;
    sm_buffer recorded;

    sm_report report;
    sm_counts counts;
} conversion;

static void discard_partial(conversion *run)
{
    if (!run->journal) /* Without its lock, the files may be another run's. */
        return;
    if (sm_path_inspect(run->partial, NULL) == SM_PATH_FOLDER)
        sm_partition_discard(&run->job, run->partial);
    else
        sm_path_remove(run->partial);
    sm_sort_discard(&run->job, run->output);
    run->holds_progress = false;
}

/* Only a fault in the data is sure to come back; room, memory and patience can be found. */
static bool is_worth_resuming(sm_status status)
{
    return status != SM_OK && status != SM_REDO && status != SM_ERROR_DATA && status != SM_ERROR_UNSUPPORTED;
}

static void close_stages(conversion *run, sm_status status)
{
    run->holds_progress |=
        (run->writer && run->writer->resumable) || (run->sorted && sm_sort_resumable(run->sorted));
    sm_writer_close(run->writer);
    sm_source_close(run->source); /* Before the sort, whose state its tasks use. */
    if (run->sorted)
        sm_sort_close(run->sorted, run->holds_progress && is_worth_resuming(status));
    run->writer = NULL;
    run->source = NULL;
    run->sorted = NULL;
}

/* Opens the source, and makes the journal vouch only for what this very job wrote. */
static sm_status open_source(conversion *run, bool is_first_pass, sm_error *error)
{
    sm_job *job = &run->job;
    sm_earlier_run earlier = { 0 };
    if (is_first_pass)
        SM_TRY(sm_resume_load(job, run->journal, &earlier, &run->widenings, error));
    run->holds_progress = earlier.found;
    sm_status status = sm_source_open(job, &run->reading, &run->source, error);
    if (status != SM_OK) /* A slip in the command must not cost an earlier run's hours. */
        return status;
    bool from_pipe = sm_source_reader(run->source)->is_stream;
    if (earlier.found && !earlier.objection) {
        if (earlier.stamp == sm_source_stamp(run->source) && !from_pipe)
            return SM_OK;
        earlier.objection = from_pipe ? "a pipe cannot be resumed" : "the input has changed";
        if (!from_pipe) {
            close_stages(run, SM_OK);
            sm_schema_free(&run->widenings.fields);
            run->widenings = (sm_widenings){ .fields = run->widenings.fields };
            SM_TRY(sm_source_open(job, &run->reading, &run->source, error));
        }
    }
    if (earlier.found)
        sm_job_warn(job, "%s: starting afresh instead of resuming, because %s", run->output,
                    earlier.objection);
    discard_partial(run);
    if (from_pipe)
        return sm_journal_cut(run->journal, 0, error);
    return sm_resume_begin(job, run->journal, sm_source_stamp(run->source), &run->widenings, error);
}

static sm_status pump(conversion *run, sm_feed *feed, sm_error *error)
{
    sm_writer *writer = run->writer;
    if (writer->resumed)
        SM_TRY(feed->seek(feed, &writer->resume, error));
    for (const sm_batch *batch;;) {
        SM_TRY(feed->next(feed, &batch, error));
        if (!batch)
            break;
        if (batch->rows)
            SM_TRY(writer->ops->write(writer, batch, 0, batch->rows, error));
        SM_TRY(sm_job_progress(&run->job, "converting", feed->counts.rows_out, feed->fraction, error));
    }
    SM_TRY(writer->ops->finish(writer, error));
    run->counts = feed->counts;
    run->report.resumed_from = feed->resumed_rows;
    run->report.bytes_out = writer->bytes_out;
    run->report.files_out = writer->files_out;
    return SM_OK;
}

static sm_status write_output(conversion *run, sm_error *error)
{
    sm_job *job = &run->job;
    sm_journal *journal = sm_source_reader(run->source)->is_stream ? NULL : run->journal;
    sm_feed *feed = sm_source_feed(run->source);
    if (sm_sort_wanted(&job->options)) {
        SM_TRY(sm_sort_open(job, run->source, journal, run->output, &run->sorted, error));
        feed = run->sorted;
    }
    run->recorded.size = 0;
    sm_recorded_write(&job->options, &run->widenings, &run->recorded);
    SM_TRY(sm_buffer_status(&run->recorded, error));
    sm_write_request request = { .path = run->partial ? run->partial : run->output,
                                 .final_path = run->output,
                                 .schema = feed->schema,
                                 .recorded = (const char *)run->recorded.data,
                                 .journal = journal };
    const sm_writer_ops *ops = run->partitioned ? &sm_partition_writer : run->format->writer;
    SM_TRY(sm_writer_open(job, ops, &request, &run->writer, error));
    sm_status status = pump(run, feed, error);
    /* A writer that refuses a row knows its number, but not its file. */
    if (status != SM_OK && (error->line || error->record) && run->reading.input_count == 1)
        sm_error_locate(error, sm_input_label(run->reading.inputs[0]), 0);
    return status;
}

static sm_status run_passes(conversion *run, sm_error *error)
{
    for (bool is_first_pass = true;; is_first_pass = false) {
        SM_TRY(open_source(run, is_first_pass, error));
        if (!run->partial) /* What has gone down a pipe cannot be taken back. */
            SM_TRY(sm_source_settle_types(&run->source, &run->reading, &run->widenings, error));
        sm_status status = write_output(run, error);
        if (status != SM_REDO || !run->partial)
            return status;
        sm_writer_close(run->writer);
        run->writer = NULL;
        SM_TRY(sm_source_scan(run->source, &run->widenings, error));
        close_stages(run, SM_REDO);
    }
}

static sm_status publish(conversion *run, sm_error *error)
{
    bool replace = run->job.options.if_exists == SM_IF_EXISTS_OVERWRITE ||
                   run->job.options.if_exists == SM_IF_EXISTS_VERIFY;
    if (run->partitioned)
        return sm_partition_publish(&run->job, run->partial, run->output, replace, error);
    return sm_path_publish(&run->job.budget, run->partial, run->output, replace, error);
}

static sm_status lock_output(conversion *run, sm_error *error)
{
    sm_status status = sm_journal_open(&run->job.budget, run->journal_path, &run->journal, error);
    if (status == SM_ERROR_IO && error->os_errno == ENOENT)
        return sm_fail(error, SM_ERROR_IO, run->output, "its folder does not exist; make that first");
    return status;
}

static sm_status convert(conversion *run, sm_error *error)
{
    if (run->partial)
        SM_TRY(lock_output(run, error));
    sm_status status = run_passes(run, error);
    bool never_began = !run->source;
    close_stages(run, status);
    if (status == SM_OK && run->partial)
        status = publish(run, error);
    bool keep = status != SM_OK && run->holds_progress && (never_began || is_worth_resuming(status));
    if (!keep)
        discard_partial(run);
    if (keep && !never_began && status != SM_ERROR_EXISTS) {
        size_t used = strlen(error->cause);
        strncat(error->cause, "; the same command will resume from here", sizeof error->cause - used - 1);
    }
    sm_journal_close(run->journal, !keep);
    return status;
}

/* A kill just after an output took its name leaves the journal behind. */
static void remove_spent_journal(conversion *run)
{
    sm_error ignored;
    sm_journal *journal;
    if (sm_path_inspect(run->journal_path, NULL) == SM_PATH_FILE &&
        sm_journal_open(&run->job.budget, run->journal_path, &journal, &ignored) == SM_OK)
        sm_journal_close(journal, sm_path_inspect(run->partial, NULL) == SM_PATH_MISSING);
}

static sm_status verify_existing(conversion *run, sm_error *error)
{
    const sm_source_request *reading = &run->reading;
    if (sm_path_is_pipe(reading->inputs[0]))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--if-exists verify cannot read a pipe twice");
    sm_options options = run->job.options;
    options.rejects = NULL;
    sm_report verified = SM_REPORT_INIT;
    sm_status status =
        sm_verify(run->output, reading->inputs, reading->input_count, &options, &verified, error);
    if (status == SM_ERROR_MISMATCH || status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED) {
        char reason[768];
        sm_job_warn(&run->job, "redoing %s, which fails verification: %s", run->output,
                    sm_error_message(error, reason, sizeof reason));
        return SM_OK;
    }
    run->report.kept_existing = status == SM_OK;
    run->counts = (sm_counts){ verified.rows_out,      verified.rows_skipped,    verified.rows_deleted,
                               verified.rows_filtered, verified.rows_incomplete, { 0 } };
    return status;
}

/* Sets `kept_existing` if there is nothing to do. */
static sm_status face_existing(conversion *run, sm_error *error)
{
    uint32_t policy = run->job.options.if_exists;
    sm_path_kind kind = run->partial ? sm_path_inspect(run->output, &run->report.bytes_out) : SM_PATH_MISSING;
    if (kind == SM_PATH_MISSING ||
        (kind == SM_PATH_FOLDER && run->partitioned && sm_path_is_empty(run->output)))
        return SM_OK;
    if (kind == SM_PATH_FOLDER && !run->partitioned)
        return sm_fail(error, SM_ERROR_EXISTS, run->output, "is a folder, not a file");
    remove_spent_journal(run);
    if (policy == SM_IF_EXISTS_FAIL)
        return sm_fail(error, SM_ERROR_EXISTS, run->output,
                       "already exists; pass --if-exists overwrite to replace it");
    run->report.kept_existing = policy == SM_IF_EXISTS_SKIP;
    if (policy == SM_IF_EXISTS_VERIFY)
        SM_TRY(verify_existing(run, error));
    if (run->partitioned && !run->report.kept_existing)
        return sm_partition_check_replaceable(&run->job, run->output, error);
    return SM_OK;
}

static sm_status name_files(conversion *run, const char *output, sm_error *error)
{
    sm_budget *budget = &run->job.budget;
    const char *rejects = run->job.options.rejects;
    for (size_t i = 0; i < run->reading.input_count; i++) {
        const char *input = run->reading.inputs[i];
        if (!sm_path_is_pipe(input) && sm_path_same_file(input, output))
            return sm_fail(error, SM_ERROR_USAGE, input, "is both read and written; choose another name");
    }
    if (rejects && strcmp(rejects, output) == 0)
        return sm_fail(error, SM_ERROR_USAGE, output,
                       "is both the output and --rejects; choose another name");
    if (run->partitioned && sm_path_is_pipe(output))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "partitions need a folder to go into, not a pipe");

    sm_span name = sm_span_of(output);
    while (run->partitioned && name.size > 1 && name.data[name.size - 1] == '/')
        name.size--;
    run->output = sm_copy_text(budget, name);
    if (run->output && sm_path_is_pipe(output))
        return SM_OK;
    run->partial = run->output ? sm_path_format(budget, "%s.partial", run->output) : NULL;
    run->journal_path = run->partial ? sm_path_format(budget, "%s.journal", run->output) : NULL;
    return run->journal_path ? SM_OK : sm_fail_memory(error);
}

static sm_status plan(conversion *run, const char *output, const sm_options *given, sm_error *error)
{
    sm_job *job = &run->job;
    sm_options options;
    SM_TRY(sm_options_take(&options, given, error));
    if (!run->reading.input_count || !output || !*output)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "a conversion needs an input and an output");
    run->partitioned = sm_partition_wanted(&options);
    SM_TRY(run->partitioned ? sm_partition_format(&options, output, &run->format, error)
                            : sm_format_for_output(output, options.to, &run->format, error));
    bool heavy = run->format->heavy || sm_sort_wanted(&options);
    for (size_t i = 0; i < run->reading.input_count; i++) {
        const sm_format *format;
        SM_TRY(sm_format_for_input(run->reading.inputs[i], options.from, &format, error));
        heavy |= format->heavy;
    }
    SM_TRY(sm_job_begin(job, &options, sm_path_is_pipe(output) ? NULL : output, heavy, error));
    run->widenings.fields.budget = &job->budget;
    run->recorded = sm_buffer_on(&job->budget);
    run->reading.from = options.from;
    run->reading.output = output;
    run->reading.target = run->format;
    run->reading.widenings = &run->widenings;
    return name_files(run, output, error);
}

sm_status sm_convert(const char *const *inputs, size_t input_count, const char *output,
                     const sm_options *options, sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    conversion run = { .reading = { .inputs = inputs, .input_count = input_count } };
    SM_TRY(sm_report_check(report, error));
    sm_status status = plan(&run, output, options, error);
    if (status == SM_OK)
        status = face_existing(&run, error);
    if (status == SM_OK && !run.report.kept_existing)
        status = convert(&run, error);
    if (status == SM_ERROR_MEMORY && input_count == 1) /* The message names a record, so say whose. */
        sm_error_locate(error, sm_input_label(inputs[0]), 0);
    sm_report_deliver(report, run.report, &run.counts);

    sm_budget *budget = &run.job.budget;
    sm_buffer_free(&run.recorded);
    sm_schema_free(&run.widenings.fields);
    sm_free(budget, run.output);
    sm_free(budget, run.partial);
    sm_free(budget, run.journal_path);
    return sm_job_end(&run.job, status, error);
}
