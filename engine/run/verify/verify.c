/* sm_verify: works out which tables a path holds, and which of the sources each one is to equal. */
#include "run/verify/verify.h"

#include <inttypes.h>
#include <stdio.h>

#include "io/path.h"
#include "run/dataset.h"
#include "run/inputs/names.h"
#include "run/partition/manifest.h"
#include "run/verify/check.h"

typedef struct {
    sm_job *job;
    const sm_options *given;
    const char *path;
    sm_verified *totals;
} audit;

/* `source` and `table` may be NULL. */
static sm_verification check_of(const audit *all, const char *path, const char *table,
                                const sm_source_request *source)
{
    return (sm_verification){ .job = all->job,
                              .given = *all->given,
                              .path = path,
                              .table = table,
                              .has_checked_file = table && all->totals->files,
                              .has_source = source != NULL,
                              .source = source ? *source : (sm_source_request){ 0 } };
}

static sm_status run_check(const audit *all, sm_verification *check, sm_error *error)
{
    sm_status status = sm_verify_check(check, error);
    sm_counts_add(&all->totals->counts, &check->counts[check->has_source ? SM_SIDE_SOURCE : SM_SIDE_OUTPUT]);
    all->totals->files += check->has_checked_file ? 0 : check->files;
    all->totals->bytes += check->has_checked_file ? 0 : check->bytes;
    return status;
}

static sm_status verify_table(const audit *all, const char *path, const char *table,
                              const sm_source_request *source, sm_error *error)
{
    sm_verification check = check_of(all, path, table, source);
    sm_status status = sm_verify_prepare(&check, error);
    if (status == SM_OK)
        status = run_check(all, &check, error);
    sm_verify_free(&check);
    if (status != SM_OK && table) {
        sm_error alone = *error;
        (void)snprintf(error->cause, sizeof error->cause, "layer %s: %.400s", SM_EXCERPT(sm_span_of(table)),
                       alone.cause);
    }
    return status;
}

/* ---- The tables of one file ---- */

static sm_status note_table(void *names, sm_span name, sm_error *error)
{
    sm_buffer_append(names, name.data, name.size);
    sm_buffer_byte(names, 0);
    return sm_buffer_status(names, error);
}

/* Fills `names` with those of the file's tables, each with a NUL, if its format holds several. */
static sm_status list_tables(const audit *all, const char *format_name, sm_buffer *names, sm_error *error)
{
    const sm_format *format;
    if (sm_path_inspect(all->path, NULL) != SM_PATH_FILE)
        return SM_OK;
    SM_TRY(sm_format_for_input(all->path, format_name, &format, error));
    return format->reader->list_layers
               ? format->reader->list_layers(all->job, all->path, note_table, names, error)
               : SM_OK;
}

/* Gives the first if `table` is NULL, and NULL after the last. */
static const char *next_table(const sm_buffer *names, const char *table)
{
    size_t at = table ? (size_t)(table - (const char *)names->data) + strlen(table) + 1 : 0;
    return at < names->size ? (const char *)names->data + at : NULL;
}

static sm_status match_tables(const audit *all, const sm_buffer *names, sm_source_request source,
                              sm_outputs *tables, sm_error *error)
{
    const sm_input_list *list = source.list;
    size_t count = 0;
    for (const char *table = NULL; (table = next_table(names, table));)
        count++;
    SM_TRY(sm_outputs_open(tables, list, NULL, error));
    for (size_t i = 0; i < list->count; i++) {
        const char *table = NULL;
        SM_TRY(sm_outputs_move(tables, i, all->given, error));
        while ((table = next_table(names, table)) && !sm_span_is(sm_span_of(table), tables->output))
            continue;
        if (!table)
            return sm_fail(error, SM_ERROR_MISMATCH, all->path, "it lacks the source's layer %s",
                           tables->output);
        source.list = NULL;
        source.input = tables->input;
        source.is_one_of_many = true;
        SM_TRY(verify_table(all, all->path, table, &source, error));
    }
    if (count > list->count && !(all->given->layer && all->given->if_exists != SM_IF_EXISTS_VERIFY))
        return sm_fail(error, SM_ERROR_MISMATCH, all->path, "it has %zu layers, but the source has %zu",
                       count, list->count);
    return SM_OK;
}

sm_status sm_verify_against(sm_job *job, const sm_options *options, const char *path,
                            const sm_source_request *source, bool has_tables, sm_verified *verified,
                            sm_error *error)
{
    const audit all = { job, options, path, verified };
    if (!has_tables)
        return verify_table(&all, path, NULL, source, error);
    sm_buffer names = sm_buffer_on(&job->budget);
    sm_outputs tables = { 0 };
    sm_status status = list_tables(&all, options->to, &names, error);
    if (status == SM_OK)
        status = match_tables(&all, &names, *source, &tables, error);
    sm_outputs_close(&tables);
    sm_buffer_free(&names);
    return status;
}

/* ---- The outputs of a batch ---- */

static sm_status count_file(void *count, const char *path, sm_error *error)
{
    (void)path, (void)error;
    ++*(uint64_t *)count;
    return SM_OK;
}

/* Leaves `is_batch` false, and checks nothing, unless some file in the folder is named after an input. */
static sm_status match_outputs(const audit *all, const sm_verification *first, sm_outputs *outputs,
                               bool *is_batch, sm_error *error)
{
    const sm_input_list *list = first->source.list;
    sm_options naming = { .to = all->given->to ? all->given->to : first->format->name };
    SM_TRY(sm_outputs_open(outputs, list, all->path, error));
    for (size_t i = 0; i < list->count && !*is_batch; i++) {
        SM_TRY(sm_outputs_move(outputs, i, &naming, error));
        *is_batch = sm_path_inspect(outputs->output, NULL) == SM_PATH_FILE;
    }
    if (!*is_batch)
        return SM_OK;
    for (size_t i = 0; i < list->count; i++) {
        SM_TRY(sm_outputs_move(outputs, i, &naming, error));
        if (sm_path_inspect(outputs->output, NULL) != SM_PATH_FILE)
            return sm_fail(error, SM_ERROR_MISMATCH, outputs->output, "this output of %s is missing",
                           outputs->input.path);
        SM_TRY(verify_table(all, outputs->output, NULL,
                            &(sm_source_request){ .input = outputs->input, .is_one_of_many = true }, error));
    }
    uint64_t files = 0;
    SM_TRY(sm_dataset_walk_files(
        &(sm_dataset_walk){ &all->job->budget, all->path, first->format, count_file, &files, NULL }, error));
    if (files > list->count)
        return sm_fail(error, SM_ERROR_MISMATCH, all->path,
                       "it holds %" PRIu64 " %s files, but the sources account for %zu", files,
                       first->format->name, list->count);
    return SM_OK;
}

/* ---- With sources ---- */

/* `first` is prepared, and has the list of sources. */
static sm_status compare(const audit *all, sm_verification *first, sm_error *error)
{
    sm_source_request *source = &first->source;
    if (first->table)
        return sm_verify_against(all->job, all->given, all->path,
                                 &(sm_source_request){ .list = source->list }, true, all->totals, error);
    bool has_manifest = true, is_batch = false;
    if (first->is_dataset)
        SM_TRY(sm_manifest_exists(&all->job->budget, all->path, &has_manifest, error));
    sm_outputs outputs = { 0 };
    sm_buffer storage = sm_buffer_on(&all->job->budget);
    sm_status status = has_manifest ? SM_OK : match_outputs(all, first, &outputs, &is_batch, error);
    if (status == SM_OK && first->recorded.source_name && !first->is_dataset && source->list->count == 1) {
        status = sm_input_list_get(source->list, 0, &storage, &source->input, error);
        source->input.label = first->recorded.source_name;
        source->list = NULL;
    }
    if (status == SM_OK && !is_batch)
        status = run_check(all, first, error);
    sm_outputs_close(&outputs);
    sm_buffer_free(&storage);
    return status;
}

typedef struct {
    const char *const *paths;
    size_t count;
    sm_verification first; /* Of the first table, whose recorded options say how to list the sources. */
    sm_job job;
    sm_input_list list;
} sources;

static sm_status list_and_compare(const audit *all, sources *given, const char *first_table, sm_error *error)
{
    sm_verification *first = &given->first;
    *first = check_of(all, all->path, first_table, &(sm_source_request){ .list = &given->list });
    SM_TRY(sm_verify_prepare(first, error));
    sm_options *options = &first->options[SM_SIDE_SOURCE];
    if (first->table && !(options->layer && strchr(options->layer, '\n')))
        options->flags |= SM_ALL_LAYERS;
    if (first->recorded.source_layer && !first->table && !first->is_dataset && !all->given->layer) {
        options->layer = first->recorded.source_layer; /* It is one output of several. */
        options->flags &= ~(uint32_t)SM_ALL_LAYERS;
    }
    SM_TRY(sm_job_begin_whole(&given->job, options, all->job->file, false, error));
    SM_TRY(sm_input_list_find(&given->list, &given->job, given->paths, given->count, all->path, first->format,
                              error));
    SM_TRY(compare(all, first, error));
    /* The report counts the other rows that are left out, but these are never read. */
    if (options->limit && all->totals->counts.rows_out >= options->limit)
        sm_job_warn(all->job,
                    "%s was made with --limit %" PRIu64 ", so any later rows of the source are left out",
                    all->path, options->limit);
    if (options->shard_count > 1)
        sm_job_warn(all->job, "%s is shard %" PRIu32 "/%" PRIu32 ", so the other shards' rows are left out",
                    all->path, options->shard_index, options->shard_count);
    return SM_OK;
}

static sm_status verify(const audit *all, sources *given, sm_buffer *tables, sm_error *error)
{
    const sm_options *options = all->given;
    if (!all->path || (given->count && !given->paths))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to verify");
    bool names_one =
        given->count ? options->output_layer != NULL : options->layer && !strchr(options->layer, '\n');
    if (!names_one)
        SM_TRY(list_tables(all, given->count || options->to ? options->to : options->from, tables, error));
    const char *table = next_table(tables, NULL);
    table = table && next_table(tables, table) ? table : NULL;
    if (given->count)
        return list_and_compare(all, given, table, error);
    do
        SM_TRY(verify_table(all, all->path, table, NULL, error));
    while (table && (table = next_table(tables, table)));
    return SM_OK;
}

sm_status sm_verify(const char *path, const char *const *source_paths, size_t source_count,
                    const sm_options *options, sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_options taken;
    SM_TRY(sm_report_check(report, error));
    SM_TRY(sm_options_take(&taken, options, error));
    sm_job job;
    sm_verified totals = { 0 };
    sources given = { .paths = source_paths, .count = source_count, .first.job = &job };
    sm_buffer tables = sm_buffer_on(&job.budget);
    sm_status status = sm_job_begin_whole(&job, &taken, path, false, error);
    if (status == SM_OK)
        status = verify(&(audit){ &job, &taken, path, &totals }, &given, &tables, error);
    if (status == SM_OK)
        *error = (sm_error){ .offset = SM_NO_OFFSET };
    sm_report whole = SM_REPORT_INIT;
    sm_report_deliver(&whole, (sm_report){ .bytes_out = totals.bytes, .files_out = totals.files },
                      &totals.counts);
    sm_report_deliver(report, whole, &totals.counts);
    if (given.list.count || (path && !source_count))
        sm_outcome_deliver(&job, (sm_outcome){ .file = path, .report = &whole, .error = error }, &given.list,
                           NULL);
    sm_input_list_free(&given.list);
    status = sm_job_end(&given.job, status, error);
    sm_verify_free(&given.first);
    sm_buffer_free(&tables);
    return sm_job_end(&job, status, error);
}
