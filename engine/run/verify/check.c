#include "run/verify/check.h"

#include <stdio.h>

#include "model/manifest.h"

static sm_status add_to_sums(sm_verify_pass *pass, const sm_batch *batch, const uint64_t *hashes,
                             sm_error *error)
{
    sm_verification *check = pass->check;
    int64_t sign = pass->side == SM_SIDE_SOURCE ? 1 : -1;
    size_t cells = check->digest.count + 1;
    if (!check->column_sums &&
        !(check->column_sums = sm_alloc_array(&check->job->budget, cells, sizeof(uint64_t))))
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
    sm_free(&check->job->budget, check->column_sums);
    check->column_sums = NULL;
    memset(check->buckets, 0, SM_VERIFY_BUCKETS * sizeof *check->buckets);
    SM_TRY(sm_verify_run_pass(
        &(sm_verify_pass){ .visit = add_to_sums, .check = check, .side = SM_SIDE_SOURCE }, error));
    return sm_verify_run_pass(
        &(sm_verify_pass){ .visit = add_to_sums, .check = check, .side = SM_SIDE_OUTPUT }, error);
}

static sm_status compare(sm_verification *check, sm_error *error)
{
    sm_status status;
    do
        status = check->has_source
                     ? add_up_both_sides(check, error)
                     : sm_verify_run_pass(&(sm_verify_pass){ .check = check, .side = SM_SIDE_OUTPUT }, error);
    while (status == SM_REDO);
    SM_TRY(status);
    if (check->is_dataset)
        SM_TRY(sm_manifest_check_totals(check->job, check->path, check->files,
                                        check->counts[SM_SIDE_OUTPUT].rows_out, error));
    for (size_t i = 0; check->has_source && i < SM_VERIFY_BUCKETS; i++)
        if (check->buckets[i].sum || check->buckets[i].surplus)
            return sm_verify_explain(check, error);
    return SM_OK;
}

/* The source is read by today's rules, so a difference may lie in those. */
static void note_older_rules(const sm_verification *check, sm_error *error)
{
    if (!check->has_source || !check->recorded.version || check->recorded.version == SM_RECORDED_VERSION)
        return;
    size_t used = strlen(error->cause);
    snprintf(error->cause + used, sizeof error->cause - used,
             "; an earlier version wrote it, so see CHANGELOG.md for the defaults that have changed");
}

sm_status sm_verify_check(sm_verification *check, sm_error *error)
{
    if (check->format->inspector)
        return sm_verify_inspect(check, error);
    if (check->has_source &&
        !(check->buckets = sm_alloc_array(&check->job->budget, SM_VERIFY_BUCKETS, sizeof *check->buckets)))
        return sm_fail_memory(error);
    sm_status status = compare(check, error);
    if (status == SM_ERROR_MISMATCH)
        note_older_rules(check, error);
    return status;
}

void sm_verify_free(sm_verification *check)
{
    sm_budget *budget = &check->job->budget;
    for (size_t side = 0; side < 2; side++) {
        sm_schema_free(&check->widenings[side].fields);
        sm_schema_free(&check->schemas[side]);
    }
    sm_free(budget, check->digest.fields);
    sm_free(budget, check->buckets);
    sm_free(budget, check->column_sums);
    sm_recorded_free(&check->recorded);
    sm_input_list_free(&check->files_in_folder);
}
