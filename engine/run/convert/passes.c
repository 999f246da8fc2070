/* The passes over the input. One is enough unless a late value widens a type. */
#include <inttypes.h>
#include <xxhash.h>

#include "io/path.h"
#include "run/convert/conversion.h"
#include "run/convert/resume.h"
#include "run/inputs/agreement.h"
#include "run/partition/partition.h"
#include "run/recorded.h"
#include "run/sort/sort.h"
#include "run/source/source.h"

typedef struct {
    sm_conversion *run;
    sm_source_request reading;
    sm_widenings widenings;
    sm_source *source;
    sm_iterator *sorted;
    sm_writer *writer;
    sm_buffer recorded, layer;
} pass;

void sm_conversion_discard(sm_conversion *run)
{
    if (!run->journal) /* Without its lock, the files may be another run's. */
        return;
    if (sm_path_inspect(run->partial, NULL) == SM_PATH_FOLDER)
        sm_partition_discard(&run->job, run->partial);
    else if (sm_path_remove(run->partial))
        (void)sm_path_remove_sidecars(&run->job.budget, run->partial, run->reading.target->sidecars,
                                      &(sm_error){ 0 });
    sm_sort_discard(&run->job, run->output);
    sm_sort_discard(&run->job, run->partial); /* A writer's own spill file takes this name. */
    run->holds_progress = false;
}

void sm_conversion_warn_afresh(sm_conversion *run, const char *reason)
{
    sm_job_warn(&run->job, "%s: starting afresh instead of resuming, because %s", run->output, reason);
}

static void close_pass(pass *now, sm_status status)
{
    sm_conversion *run = now->run;
    run->holds_progress |= (now->writer && now->writer->resumable) || sm_sort_resumable(now->sorted);
    sm_writer_close(now->writer);
    sm_source_close(now->source); /* Before the sort, whose state its tasks use. */
    sm_sort_close(now->sorted, run->holds_progress && sm_is_worth_resuming(status));
    now->writer = NULL;
    now->source = NULL;
    now->sorted = NULL;
}

static void forget_widenings(pass *now)
{
    sm_schema_free(&now->widenings.fields);
    now->widenings = (sm_widenings){ .fields = now->widenings.fields };
}

/* Rows that are to be added to a table may have other columns than those of a new one. */
static uint64_t fingerprint_of(const pass *now)
{
    return sm_source_inputs(now->source)->fingerprint + now->reading.gets_new_keys +
           sm_conversion_script_mode(now->run);
}

/* Opens the source, and makes the journal vouch only for what this very job wrote. */
static sm_status open_source(pass *now, bool is_first_pass, sm_error *error)
{
    sm_conversion *run = now->run;
    sm_job *job = &run->job;
    sm_earlier_run earlier = { 0 };
    if (is_first_pass)
        SM_TRY(sm_resume_load(job, run->journal, &earlier, &now->widenings, error));
    run->holds_progress = earlier.found; /* A slip in the command must not cost an earlier run's hours. */
    SM_TRY(sm_source_open(job, &now->reading, &now->source, error));
    run->has_begun = true;
    bool from_pipe = sm_source_reader(now->source)->is_stream;
    if (earlier.found && !earlier.objection) {
        bool is_same = earlier.fingerprint == fingerprint_of(now) && !from_pipe;
        if (is_same && run->reading.target->cannot_resume && !run->partitioned)
            sm_job_warn(job, "%s: writing begins again, as %s cannot be resumed part of the way", run->output,
                        run->reading.target->name);
        if (is_same)
            return SM_OK;
        earlier.objection = from_pipe ? "a pipe cannot be resumed" : "the input has changed";
        if (!from_pipe) {
            close_pass(now, SM_OK);
            forget_widenings(now);
            SM_TRY(sm_source_open(job, &now->reading, &now->source, error));
        }
    }
    if (earlier.found)
        sm_conversion_warn_afresh(run, earlier.objection);
    sm_conversion_discard(run);
    if (from_pipe)
        return sm_journal_cut(run->journal, 0, error);
    return sm_resume_begin(job, run->journal, fingerprint_of(now), &now->widenings, error);
}

static uint64_t hash_columns(const sm_schema *schema)
{
    uint64_t sum = 1;
    for (size_t i = 0; i < schema->count; i++) {
        const sm_field *field = &schema->fields[i];
        uint64_t type = (uint64_t)field->type << 16 | (uint64_t)field->scale << 8 | field->is_utc;
        sum += XXH3_64bits_withSeed(field->name, strlen(field->name), type);
    }
    return sum;
}

static sm_status pump(pass *now, sm_iterator *iterator, sm_error *error)
{
    sm_conversion *run = now->run;
    sm_writer *writer = now->writer;
    if (writer->resumed)
        SM_TRY(iterator->seek(iterator, &writer->resume, error));
    for (const sm_batch *batch;;) {
        SM_TRY(iterator->next(iterator, &batch, error));
        if (!batch)
            break;
        if (batch->rows)
            SM_TRY(writer->ops->write(writer, batch, 0, batch->rows, error));
        SM_TRY(
            sm_job_progress(&run->job, "converting", iterator->counts.rows_out, iterator->fraction, error));
    }
    sm_causes_report(sm_source_causes(now->source), &run->report);
    if (!run->is_followed) { /* Before the end is written, as a pipe cannot take that back. */
        sm_counts total = run->counts = iterator->counts;
        sm_counts_add(&total, &run->counts_before);
        SM_TRY(sm_check_some_row_was_good(&total, &run->report, error));
    }
    SM_TRY(writer->ops->finish(writer, error));
    sm_stages_report(sm_source_inputs(now->source)->stages);
    run->counts = iterator->counts;
    sm_counts_add(&run->counts, &writer->counts);
    for (size_t i = 0; i < SM_REPAIR_KINDS; i++)
        if (run->counts.repairs[i] && sm_repair_is_warned_of(i))
            sm_job_warn(&run->job, "%s: %" PRIu64 " %s", run->output, run->counts.repairs[i],
                        sm_repair_phrase(i));
    run->columns_hash = hash_columns(iterator->schema);
    run->report.resumed_from = iterator->resumed_rows;
    run->report.bytes_out = writer->bytes_out;
    run->report.files_out = writer->files_out;
    run->report.zoom_count = writer->zoom_count;
    memcpy(run->report.zooms, writer->zooms, sizeof writer->zooms);
    return SM_OK;
}

/* One input lends its layer's or its file's name. Failing that, the output does. */
static sm_status name_layer(pass *now, const sm_inputs *inputs, sm_error *error)
{
    const sm_reader *reader = inputs->reader;
    bool has_own_name = inputs->count == 1 && !inputs->request.rows && !sm_path_is_pipe(inputs->input.path);
    const char *name = now->run->partial ? sm_path_name(now->run->output) : "";
    if (has_own_name)
        name = reader->layer ? reader->layer : sm_path_name(reader->path);
    size_t size = strlen(name);
    if (name != reader->layer)
        sm_format_by_extension(name, &size);
    now->layer.size = 0;
    sm_buffer_format(&now->layer, "%.*s", (int)size, name);
    return sm_buffer_status(&now->layer, error);
}

static sm_status write_output(pass *now, sm_error *error)
{
    sm_conversion *run = now->run;
    sm_job *job = &run->job;
    const sm_inputs *inputs = sm_source_inputs(now->source);
    sm_journal *journal = inputs->reader->is_stream ? NULL : run->journal;
    sm_iterator *iterator = sm_source_iterator(now->source);
    if (sm_sort_wanted(&job->options)) {
        SM_TRY(sm_sort_open(job, now->source, journal, run->output, &now->sorted, error));
        iterator = now->sorted;
    }
    sm_warn_of_losses(job, iterator->schema, run->reading.target);
    now->recorded.size = 0;
    sm_recorded_write(&job->options, &now->reading, sm_buffer_span(&inputs->notes), &now->recorded);
    SM_TRY(sm_buffer_status(&now->recorded, error));
    SM_TRY(name_layer(now, inputs, error));
    sm_write_request request = { .path = run->partial ? run->partial : run->output,
                                 .final_path = run->output,
                                 .schema = iterator->schema,
                                 .shared_columns = run->shared_columns,
                                 .recorded = (const char *)now->recorded.data,
                                 .metadata = sm_buffer_span(&inputs->metadata),
                                 .journal = journal,
                                 .table = run->table,
                                 .tables_before = run->tables_before,
                                 .bytes_before = run->bytes_before,
                                 .layer = (const char *)now->layer.data,
                                 .is_followed = run->is_followed,
                                 .is_addition = run->is_addition };
    const sm_writer_ops *ops = run->partitioned ? &sm_partition_writer : run->reading.target->writer;
    SM_TRY(sm_writer_open(job, ops, &request, &now->writer, error));
    sm_status status = pump(now, iterator, error);
    /* A writer that refuses a row knows its number, but not its file. */
    if (status != SM_OK && (error->line || error->record) && (inputs->count == 1 || !now->sorted))
        sm_error_locate(error, sm_input_label(inputs->input.path), 0);
    return status;
}

static sm_status run_passes(pass *now, sm_error *error)
{
    sm_conversion *run = now->run;
    if (run->is_addition && !run->table) { /* Several tables have been looked for together. */
        bool has_table;
        SM_TRY(run->reading.target->writer->has_table(&run->job, run->output, NULL, &has_table, error));
        now->reading.gets_new_keys = has_table && run->options.if_exists == SM_IF_EXISTS_APPEND;
    }
    for (bool is_first_pass = true;; is_first_pass = false) {
        SM_TRY(open_source(now, is_first_pass, error));
        /* What has gone down a pipe cannot be taken back. */
        if (!run->partial || sm_source_lacks_geometry_types(now->source))
            SM_TRY(sm_source_settle_types(&now->source, &now->reading, &now->widenings, error));
        sm_status status = write_output(now, error);
        if (status == SM_AFRESH && run->journal) {
            sm_conversion_warn_afresh(run, error->cause);
        } else if (status == SM_REDO && run->partial) {
            sm_writer_close(now->writer);
            now->writer = NULL;
            SM_TRY(sm_source_scan(now->source, &now->widenings, error));
        } else {
            return status;
        }
        close_pass(now, status);
    }
}

sm_status sm_conversion_write(sm_conversion *run, sm_error *error)
{
    sm_budget *budget = &run->job.budget;
    pass now = { .run = run,
                 .reading = run->reading,
                 .widenings.fields.budget = budget,
                 .recorded = sm_buffer_on(budget),
                 .layer = sm_buffer_on(budget) };
    now.reading.widenings = &now.widenings;
    sm_status status = run_passes(&now, error);
    close_pass(&now, status);
    sm_buffer_free(&now.recorded);
    sm_buffer_free(&now.layer);
    sm_schema_free(&now.widenings.fields);
    return status;
}
