/* What the parts of sm_convert share. A conversion makes one output, in a job of its own. */
#ifndef SM_RUN_CONVERT_CONVERSION_H
#define SM_RUN_CONVERT_CONVERSION_H

#include "io/journal.h"
#include "run/inputs/inputs.h"

typedef struct {
    /* Set by the caller. */
    sm_options options;
    sm_source_request reading; /* With `output` and `target`. */
    bool partitioned;
    bool is_addition; /* The output exists, and the partial one is added to it. */
    bool has_tables;  /* Each input becomes a table of its own. */
    const char *table;
    size_t tables_before;
    uint64_t bytes_before; /* Of those tables, as is the next. */
    sm_counts counts_before;
    bool is_followed;                /* By another table. */
    const sm_schema *shared_columns; /* As in sm_write_request. */

    sm_job job;
    char *output, *partial; /* The second stays NULL for a pipe. */
    sm_journal *journal;    /* NULL unless the run can be resumed. */
    bool holds_progress;    /* There is something on disk that the next run could continue. */
    bool has_begun;         /* The inputs could be opened. */

    sm_report report;
    sm_counts counts;
    uint64_t columns_hash; /* Of the output's names and types; 0 if nothing was written. */
} sm_conversion;

static inline bool sm_options_add_to_output(const sm_options *options)
{
    return options->if_exists == SM_IF_EXISTS_APPEND || options->if_exists == SM_IF_EXISTS_REPLACE_LAYER;
}

/* For a fingerprint: a script begins with what it does to an existing table, so a resume cannot change that.
 */
static inline uint64_t sm_conversion_script_mode(const sm_conversion *run)
{
    return run->reading.target->is_script && sm_options_add_to_output(&run->options) ? run->options.if_exists
                                                                                     : 0;
}

/* output.c: the whole of it, from the check for an existing output to the new one's name. */
sm_status sm_conversion_run(sm_conversion *run, sm_job *parent, sm_error *error);

/* guard.c: fails if the output would replace a file of its inputs, or one that --if-exists does not cover. */
sm_status sm_conversion_guard_files(sm_conversion *run, const char *journal_path, sm_error *error);

/* passes.c: writes the partial output, reading the inputs as often as their types need. */
sm_status sm_conversion_write(sm_conversion *run, sm_error *error);
void sm_conversion_discard(sm_conversion *run);

/* Warns that an earlier run's work cannot be used. */
void sm_conversion_warn_afresh(sm_conversion *run, const char *reason);

/* Only a fault in the data is sure to come back; room, memory and patience can be found. */
static inline bool sm_is_worth_resuming(sm_status status)
{
    return status != SM_OK && status != SM_REDO && status != SM_AFRESH && status != SM_ERROR_DATA &&
           status != SM_ERROR_UNSUPPORTED;
}

/* tables.c: the same as sm_conversion_write, for `has_tables`. */
sm_status sm_conversion_write_tables(sm_conversion *run, sm_error *error);

/* folder.c: makes an output like `run` for each of its inputs, and adds up their results in it. `identity`
 * tells the command from others that write to that folder. */
sm_status sm_conversion_fill_folder(sm_conversion *run, sm_job *parent, uint64_t identity, sm_error *error);

/* same_crs.c: fails if --crs or --bbox cannot be meant for all the inputs. */
sm_status sm_conversion_compare_crss(const sm_conversion *run, sm_job *parent, sm_error *error);

/* one_schema.c: fills an empty `model` with the columns of all the inputs. */
sm_status sm_conversion_unite_columns(const sm_conversion *run, sm_job *parent, sm_schema *model,
                                      sm_error *error);

/* shared_columns.c: fills an empty `names` with those of the columns that each input's output would have. */
sm_status sm_conversion_list_columns(const sm_conversion *run, sm_job *parent, sm_schema *names,
                                     sm_error *error);

static inline sm_report sm_conversion_report(const sm_conversion *run)
{
    sm_report report = SM_REPORT_INIT;
    sm_report_deliver(&report, run->report, &run->counts);
    return report;
}

#endif
