#include "run/verify/verify.h"

#include "io/path.h"
#include "run/dataset.h"

static sm_status add_to_sums(sm_verify_pass *pass, const sm_batch *batch, const uint64_t *hashes,
                             sm_error *error)
{
    sm_verification *check = pass->check;
    int64_t sign = pass->side == SM_SIDE_SOURCE ? 1 : -1;
    size_t cells = check->digest.count + 1;
    if (!check->column_sums &&
        !(check->column_sums = sm_alloc_array(&check->job.budget, cells, sizeof(uint64_t))))
        return sm_fail_memory(error);
    for (size_t row = 0; row < batch->rows; row++) {
        sm_verify_bucket *bucket = &check->buckets[sm_verify_bucket_of(hashes[row])];
        bucket->sum += (uint64_t)sign * hashes[row];
        bucket->surplus += sign;
    }
    for (size_t cell = 0; cell < cells; cell++)
        check->column_sums[cell] += (uint64_t)sign * hashes[batch->rows + cell];
    return SM_OK;
}

static sm_status add_up_both_sides(sm_verification *check, sm_error *error)
{
    sm_free(&check->job.budget, check->column_sums);
    check->column_sums = NULL;
    memset(check->buckets, 0, SM_VERIFY_BUCKETS * sizeof *check->buckets);
    SM_TRY(sm_verify_run_pass(
        &(sm_verify_pass){ .visit = add_to_sums, .check = check, .side = SM_SIDE_SOURCE }, error));
    return sm_verify_run_pass(
        &(sm_verify_pass){ .visit = add_to_sums, .check = check, .side = SM_SIDE_OUTPUT }, error);
}

static sm_status verify(sm_verification *check, sm_error *error)
{
    sm_budget *budget = &check->job.budget;
    SM_TRY(sm_verify_prepare(check, error));
    if (check->source_count &&
        !(check->buckets = sm_alloc_array(budget, SM_VERIFY_BUCKETS, sizeof *check->buckets)))
        return sm_fail_memory(error);
    sm_status status;
    do
        status = check->source_count
                     ? add_up_both_sides(check, error)
                     : sm_verify_run_pass(&(sm_verify_pass){ .check = check, .side = SM_SIDE_OUTPUT }, error);
    while (status == SM_REDO);
    SM_TRY(status);
    if (check->is_dataset)
        SM_TRY(sm_dataset_check_manifest(budget, check->path, check->files,
                                         check->counts[SM_SIDE_OUTPUT].rows_out, error));
    for (size_t i = 0; check->source_count && i < SM_VERIFY_BUCKETS; i++)
        if (check->buckets[i].sum || check->buckets[i].surplus)
            return sm_verify_explain(check, error);
    return SM_OK;
}

sm_status sm_verify(const char *path, const char *const *sources, size_t source_count,
                    const sm_options *options, sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    SM_TRY(sm_report_check(report, error));
    sm_verification check = { .path = path, .sources = sources, .source_count = source_count };
    sm_budget *budget = &check.job.budget;
    sm_status status = sm_job_begin(&check.job, options, path, false, error);
    check.widenings[SM_SIDE_SOURCE].fields.budget = check.widenings[SM_SIDE_OUTPUT].fields.budget = budget;
    if (status == SM_OK && (!path || (source_count && !sources)))
        status = sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to verify");
    if (status == SM_OK)
        status = verify(&check, error);
    sm_report_deliver(report, (sm_report){ .bytes_out = check.bytes, .files_out = check.files },
                      &check.counts[source_count ? SM_SIDE_SOURCE : SM_SIDE_OUTPUT]);
    for (size_t side = 0; side < 2; side++) {
        sm_schema_free(&check.widenings[side].fields);
        sm_schema_free(&check.schemas[side]);
    }
    sm_free(budget, check.digest.fields);
    sm_free(budget, check.buckets);
    sm_free(budget, check.column_sums);
    sm_recorded_free(&check.recorded);
    return sm_job_end(&check.job, status, error);
}
