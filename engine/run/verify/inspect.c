/* The check of a file that has an inspector in place of a reader. The sources' rows go to its comparer. */
#include "io/path.h"
#include "run/inputs/names.h"
#include "run/sort/sort.h"
#include "run/verify/check.h"

typedef struct {
    sm_verification *check;
    sm_job job;
    sm_source_request request;
    const char *table;
    sm_source *source;
    sm_iterator *sorted;
    sm_writer *comparer;
} comparison;

static sm_status compare_rows(comparison *one, sm_error *error)
{
    sm_verification *check = one->check;
    SM_TRY(sm_source_open(&one->job, &one->request, &one->source, error));
    SM_TRY(sm_source_settle_types(&one->source, &one->request, &check->widenings[SM_SIDE_SOURCE], error));
    sm_iterator *iterator = sm_source_iterator(one->source);
    if (one->job.options.sort) {
        SM_TRY(sm_sort_open(&one->job, one->source, NULL, check->path, &one->sorted, error));
        iterator = one->sorted;
    }
    sm_write_request request = { .path = check->path, .schema = iterator->schema, .table = one->table };
    SM_TRY(sm_writer_open(&one->job, check->format->inspector->comparer, &request, &one->comparer, error));
    for (const sm_batch *batch;;) {
        sm_status status = iterator->next(iterator, &batch, error);
        if (status == SM_REDO)
            SM_TRY(sm_source_scan(one->source, &check->widenings[SM_SIDE_SOURCE], error));
        SM_TRY(status);
        if (!batch)
            break;
        SM_TRY(one->comparer->ops->write(one->comparer, batch, 0, batch->rows, error));
        SM_TRY(sm_job_progress(&one->job, "reading the source", iterator->counts.rows_out, iterator->fraction,
                               error));
    }
    SM_TRY(one->comparer->ops->finish(one->comparer, error));
    sm_counts_add(&check->counts[SM_SIDE_SOURCE], &iterator->counts);
    sm_counts_add(&check->counts[SM_SIDE_SOURCE], &one->comparer->counts);
    return SM_OK;
}

static sm_status compare_table(sm_verification *check, sm_source_request request, const char *table,
                               sm_error *error)
{
    request.output = check->path;
    request.target = check->format;
    request.widenings = &check->widenings[SM_SIDE_SOURCE];
    for (;;) {
        comparison one = { .check = check, .request = request, .table = table };
        sm_status status = sm_job_begin_child(&one.job, check->job, &check->options[SM_SIDE_SOURCE],
                                              check->path, true, error);
        one.job.warns_for = check->job;
        if (status == SM_OK)
            status = compare_rows(&one, error);
        sm_writer_close(one.comparer);
        sm_source_close(one.source);
        sm_sort_close(one.sorted, false);
        sm_status ended = sm_job_end(&one.job, status, error);
        if (status != SM_REDO)
            return ended;
    }
}

static sm_status compare_tables(sm_verification *check, sm_outputs *tables, sm_error *error)
{
    const sm_input_list *list = check->source.list;
    sm_widenings *widenings = &check->widenings[SM_SIDE_SOURCE];
    size_t count = list ? list->count : 1;
    if (count != check->tables)
        return sm_fail(error, SM_ERROR_MISMATCH, check->path,
                       "it was made from %zu layers, but the source has %zu", check->tables, count);
    SM_TRY(sm_outputs_open_tables(tables, list, check->format, error));
    for (size_t i = 0; i < count; i++) {
        SM_TRY(sm_outputs_move(tables, i, &check->given, error));
        sm_source_request request = check->source;
        request.list = NULL;
        request.input = tables->input;
        request.is_one_of_many = true;
        sm_schema_free(&widenings->fields); /* Each layer has its own. */
        *widenings = (sm_widenings){ .fields = widenings->fields };
        SM_TRY(compare_table(check, request, tables->output, error));
    }
    return SM_OK;
}

sm_status sm_verify_inspect(sm_verification *check, sm_error *error)
{
    check->files = 1;
    sm_path_inspect(check->path, &check->bytes);
    SM_TRY(check->format->inspector->check(check->job, check->path, &check->counts[SM_SIDE_OUTPUT].rows_out,
                                           error));
    if (!check->has_source)
        return SM_OK;
    if (!check->recorded.version)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, check->path,
                       "it is sound, but another program wrote it, so its features cannot be matched with a "
                       "source's rows; leave out --source");
    if (check->tables <= 1)
        return compare_table(check, check->source, NULL, error);
    sm_outputs tables = { 0 };
    sm_status status = compare_tables(check, &tables, error);
    sm_outputs_close(&tables);
    return status;
}
