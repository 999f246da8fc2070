/* Several layers into one file, a table at a time. A stopped run resumes after the last finished table. */
#include <xxhash.h>

#include "run/boundaries.h"
#include "run/convert/conversion.h"
#include "run/convert/resume.h"
#include "run/inputs/names.h"

/* Each finished table has an entry, with the totals so far. */
typedef struct {
    sm_counts counts;
    uint64_t bytes;
} table_entry;

static sm_status hash_inputs(sm_conversion *run, sm_outputs *tables, uint64_t *fingerprint, sm_error *error)
{
    for (size_t i = 0; i < tables->list->count; i++) {
        SM_TRY(sm_outputs_move(tables, i, &run->options, error));
        *fingerprint =
            XXH3_64bits_withSeed(&tables->input.fingerprint, sizeof tables->input.fingerprint, *fingerprint);
        *fingerprint = XXH3_64bits_withSeed(tables->output, strlen(tables->output), *fingerprint);
    }
    return sm_boundaries_add_fingerprint(&run->job, fingerprint, error);
}

static sm_status count_finished(sm_conversion *run, sm_error *error)
{
    sm_journal_entry entry = { .payload = sm_buffer_on(&run->job.budget) };
    table_entry last = { .bytes = 0 };
    sm_status status;
    for (bool found;
         (status = sm_journal_next(run->journal, SM_ENTRY_OUTPUT, &entry, &found, error)) == SM_OK && found &&
         entry.payload.size == sizeof last;
         run->tables_before++)
        memcpy(&last, entry.payload.data, sizeof last);
    run->counts = last.counts;
    run->bytes_before = last.bytes;
    sm_buffer_free(&entry.payload);
    run->report.resumed_from = run->counts.rows_out + run->counts.rows_skipped;
    return status;
}

/* Opening a file takes time in the number of its tables, so it is asked once for all. */
static sm_status find_existing(sm_conversion *run, sm_outputs *tables, bool *exists, sm_error *error)
{
    sm_buffer names = sm_buffer_on(&run->job.budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < tables->list->count; i++)
        if ((status = sm_outputs_move(tables, i, &run->options, error)) == SM_OK)
            sm_buffer_append(&names, tables->output, strlen(tables->output) + 1);
    sm_buffer_byte(&names, 0);
    if (status == SM_OK)
        status = sm_buffer_status(&names, error);
    if (status == SM_OK)
        status = run->reading.target->writer->has_table(&run->job, run->output, (const char *)names.data,
                                                        exists, error);
    sm_buffer_free(&names);
    return status;
}

static sm_status write_table(sm_conversion *run, const sm_outputs *tables, bool exists, sm_error *error)
{
    sm_conversion child = { .options = run->options,
                            .reading = run->reading,
                            .table = tables->output,
                            .tables_before = run->tables_before,
                            .bytes_before = run->bytes_before,
                            .counts_before = run->counts,
                            .is_followed = run->tables_before + 1 < tables->list->count,
                            .is_addition = run->is_addition,
                            .output = run->output,
                            .partial = run->partial };
    child.options.rejects = tables->rejects;
    child.report = run->report;
    child.reading.list = NULL;
    child.reading.input = tables->input;
    child.reading.is_one_of_many = true;
    child.reading.gets_new_keys = exists && run->options.if_exists == SM_IF_EXISTS_APPEND;
    sm_status status = sm_job_begin_child(&child.job, &run->job, &child.options,
                                          run->partial ? run->output : NULL, run->job.heavy, error);
    child.job.warns_for = &run->job;
    if (status == SM_OK)
        status = sm_conversion_write(&child, error);
    sm_counts_add(&run->counts, &child.counts);
    child.report.resumed_from = run->report.resumed_from;
    run->report = child.report;
    run->bytes_before = child.report.bytes_out;
    return sm_job_end(&child.job, status, error);
}

static sm_status write_each(sm_conversion *run, sm_outputs *tables, bool *exists, sm_error *error)
{
    run->holds_progress = run->tables_before > 0;
    if (run->is_addition)
        SM_TRY(find_existing(run, tables, exists, error));
    for (; run->tables_before < tables->list->count; run->tables_before++) {
        run->holds_progress = run->tables_before > 0;
        SM_TRY(sm_outputs_move(tables, run->tables_before, &run->options, error));
        SM_TRY(write_table(run, tables, exists[run->tables_before], error));
        table_entry entry = { .counts = run->counts, .bytes = run->bytes_before };
        /* The last gets none, so that a resumed run always has a table to write. */
        if (run->tables_before + 1 < tables->list->count)
            SM_TRY(sm_journal_append(run->journal, SM_ENTRY_OUTPUT,
                                     (sm_span){ (const uint8_t *)&entry, sizeof entry }, error));
    }
    run->report.files_out = 1;
    return SM_OK;
}

static sm_status write_remaining(sm_conversion *run, sm_outputs *tables, sm_error *error)
{
    bool *exists = sm_alloc(&run->job.budget, tables->list->count * sizeof *exists);
    sm_status status = exists ? write_each(run, tables, exists, error) : sm_fail_memory(error);
    sm_free(&run->job.budget, exists);
    return status;
}

static sm_status write_tables(sm_conversion *run, sm_outputs *tables, sm_widenings *none, sm_error *error)
{
    sm_earlier_run earlier;
    uint64_t fingerprint = run->is_addition + sm_conversion_script_mode(run);
    SM_TRY(sm_outputs_open_tables(tables, run->reading.list, run->reading.target, error));
    SM_TRY(hash_inputs(run, tables, &fingerprint, error));
    SM_TRY(sm_resume_load(&run->job, run->journal, &earlier, none, error));
    run->holds_progress = earlier.found;
    SM_TRY(sm_conversion_compare_crss(run, &run->job, error));
    run->has_begun = true;
    if (earlier.found && !earlier.objection && earlier.fingerprint == fingerprint) {
        SM_TRY(count_finished(run, error));
        sm_status status = write_remaining(run, tables, error);
        if (status != SM_AFRESH)
            return status;
        earlier.objection = error->cause;
    }
    if (earlier.found)
        sm_conversion_warn_afresh(run, earlier.objection ? earlier.objection : "the input has changed");
    sm_conversion_discard(run);
    run->tables_before = 0;
    run->bytes_before = 0;
    run->counts = (sm_counts){ 0 };
    run->report.resumed_from = 0;
    SM_TRY(sm_resume_begin(&run->job, run->journal, fingerprint, none, error));
    return write_remaining(run, tables, error);
}

sm_status sm_conversion_write_tables(sm_conversion *run, sm_error *error)
{
    sm_outputs tables = { 0 };
    sm_widenings none = { .fields.budget = &run->job.budget };
    /* Each table opens the output anew. A named pipe must not seem to end between two. */
    sm_file pipe = { 0 };
    sm_status status =
        run->partial ? SM_OK : sm_file_open(&pipe, &run->job.budget, run->output, SM_FILE_UPDATE, error);
    if (status == SM_OK)
        status = write_tables(run, &tables, &none, error);
    sm_file_close(&pipe);
    sm_outputs_close(&tables);
    sm_schema_free(&none.fields);
    return status;
}
