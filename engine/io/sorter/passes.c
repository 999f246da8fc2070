#include "io/sorter/passes.h"

#include "io/sorter/merge.h"

/* A task stops after writing this much, so that the job can report progress or be cancelled. */
#define STEP_BYTES (16 * SM_MIB)
#define LEAST_LANE_MEMORY SM_MIB

/* One merge of several that run side by side. */
typedef struct {
    sm_task task;
    sm_merge merge;
    sm_run merged;
    sm_run_writer writer;
    sm_run *inputs;
    size_t input_count;
    sm_status status;
    sm_error error;
} merge_lane;

static sm_status merge_step(merge_lane *lane)
{
    uint64_t stop = lane->writer.written + STEP_BYTES;
    while (lane->merge.records_left && lane->writer.written < stop)
        SM_TRY(sm_merge_copy(&lane->merge, &lane->writer, &lane->error));
    return lane->merge.records_left ? SM_OK : sm_run_flush(&lane->writer, &lane->error);
}

static void run_lane(sm_task *task, size_t thread)
{
    (void)thread;
    merge_lane *lane = (merge_lane *)task;
    lane->status = merge_step(lane);
}

static sm_status start_lane(sm_spill *spill, merge_lane *lane, const sm_run *runs, size_t count,
                            size_t memory, sm_error *error)
{
    sm_budget *budget = spill->request->budget;
    lane->task.run = run_lane;
    lane->merged = (sm_run){ .first = runs[0].first, .sorted = 1 };
    for (size_t i = 0; i < count; i++) {
        lane->merged.size += runs[i].size;
        lane->merged.count += runs[i].count;
        lane->merged.longest_key = SM_MAX(lane->merged.longest_key, runs[i].longest_key);
    }
    lane->writer =
        (sm_run_writer){ spill, &lane->merged, sm_alloc(budget, SM_RUN_BLOCK), SM_RUN_BLOCK, 0, 0 };
    lane->inputs = sm_alloc_array(budget, count, sizeof *runs);
    if (!lane->writer.block || !lane->inputs)
        return sm_fail_memory(error);
    memcpy(lane->inputs, runs, count * sizeof *runs);
    lane->input_count = count;
    SM_TRY(sm_spill_reserve(spill, &lane->merged, lane->merged.size, error));
    SM_TRY(sm_merge_open(&lane->merge, spill, runs, count, memory, NULL, error));
    sm_workers_submit(spill->request->workers, &lane->task);
    return SM_OK;
}

static void clear_lane(const sm_spill *spill, merge_lane *lane)
{
    sm_workers_withdraw(spill->request->workers, &lane->task);
    sm_merge_close(&lane->merge);
    sm_free(spill->request->budget, lane->writer.block);
    sm_free(spill->request->budget, lane->inputs);
    memset(lane, 0, sizeof *lane);
}

/* Waits for the lane's step, and starts its next or commits its run. */
static sm_status tend_lane(sm_spill *spill, merge_lane *lane, sm_error *error)
{
    sm_workers_wait(spill->request->workers, &lane->task);
    if (lane->status != SM_OK) {
        *error = lane->error;
        return lane->status;
    }
    uint64_t reached = lane->merged.first + lane->merged.count - lane->merge.records_left;
    if (lane->merge.records_left) {
        sm_workers_submit(spill->request->workers, &lane->task);
    } else {
        SM_TRY(sm_spill_commit(spill, &lane->merged, NULL, error));
        for (size_t i = 0; i < lane->input_count; i++)
            sm_spill_release(spill, &lane->inputs[i]);
        clear_lane(spill, lane);
    }
    return sm_spill_progress(spill, reached, error);
}

static sm_status finish_lanes(sm_spill *spill, merge_lane *lanes, size_t count, sm_error *error)
{
    for (bool busy = true; busy;) {
        busy = false;
        for (size_t i = 0; i < count; i++) {
            if (lanes[i].inputs)
                SM_TRY(tend_lane(spill, &lanes[i], error));
            busy |= lanes[i].inputs != NULL;
        }
    }
    return SM_OK;
}

/* Where a pass goes on: at the `width` neighbours that hold the fewest bytes. */
static size_t smallest_group(const sm_spill *spill, size_t width)
{
    const sm_run *runs = sm_spill_runs(spill);
    size_t best = 0;
    uint64_t size = 0, least = UINT64_MAX;
    for (size_t i = 0; i < sm_spill_count(spill); i++) {
        size += runs[i].size;
        size -= i >= width ? runs[i - width].size : 0;
        if (i + 1 >= width &&
            size < least - least / 4) { /* Near ties go to the first, which leaves no gaps. */
            least = size;
            best = i + 1 - width;
        }
    }
    return best;
}

/* Merges no more runs than it must, so a pass that is barely needed is short. */
static sm_status merge_until(sm_spill *spill, size_t target, merge_lane *lanes, size_t lane_count,
                             size_t memory, sm_error *error)
{
    size_t widest = sm_merge_width(spill, memory);
    while (sm_spill_count(spill) > target) {
        size_t count = sm_spill_count(spill), excess = count - target;
        size_t used = SM_MIN(SM_MIN(lane_count, excess), count / 2);
        size_t width = SM_MIN(SM_MIN((excess + used - 1) / used + 1, widest), count / used);
        const sm_run *runs = sm_spill_runs(spill) + smallest_group(spill, used * width);
        for (size_t i = 0; i < used; i++)
            SM_TRY(start_lane(spill, &lanes[i], runs + i * width, width, memory, error));
        SM_TRY(finish_lanes(spill, lanes, used, error));
    }
    return SM_OK;
}

sm_status sm_merge_passes(sm_spill *spill, size_t target, size_t memory, sm_error *error)
{
    const sm_sorter_request *request = spill->request;
    size_t lane_count = SM_MAX(SM_MIN(request->threads, memory / LEAST_LANE_MEMORY), 1);
    while (lane_count > 1 && sm_merge_width(spill, memory / lane_count) == 2) /* The keys are huge. */
        lane_count--;
    size_t share = memory / lane_count;
    merge_lane *lanes = sm_alloc_array(request->budget, lane_count, sizeof *lanes);
    if (!lanes)
        return sm_fail_memory(error);
    share -= SM_MIN(share, SM_RUN_BLOCK + sizeof *lanes + share / 256);
    sm_status status = merge_until(spill, target, lanes, lane_count, share, error);
    for (size_t i = 0; i < lane_count; i++)
        clear_lane(spill, &lanes[i]);
    sm_free(request->budget, lanes);
    return status;
}
