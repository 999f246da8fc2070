#include "run/look/order.h"

#include "run/source/source.h"

/* These keep `info` quick on a file of any size. */
#define MOST_PROBED_BYTES (64 * SM_MIB)
#define LONGEST_RUN 16384
#define BYTES_TO_OPEN_A_FILE SM_MIB

void sm_box_sample_add(sm_box_sample *sample, const sm_box *box)
{
    if (sample->count < SM_SAMPLED_BOXES && !sm_box_is_empty(box))
        sample->boxes[sample->count++] = *box;
}

/* Counts how often one box holds another's centre: nearly always in no order, and under a tenth of the time
 * after our sort. Unlike the share that a query reads, that is not fooled by a stray point at 0,0. */
bool sm_box_sample_is_scattered(const sm_box_sample *sample)
{
    size_t held = 0, count = sample->count;
    for (const sm_box *box = sample->boxes; box < sample->boxes + count; box++) {
        double x = box->xmin / 2 + box->xmax / 2, y = box->ymin / 2 + box->ymax / 2;
        for (const sm_box *other = sample->boxes; other < sample->boxes + count; other++)
            held += other != box && (other->xmin < other->xmax || other->ymin < other->ymax) &&
                    sm_box_holds(other, &(sm_box){ x, y, x, y });
    }
    /* GDAL's sort leaves up to a half among 20 boxes, and a quarter among 40. */
    double most = count < SM_SAMPLED_BOXES / 2 ? 0.6 : 0.3;
    return count > 1 && (double)held > most * (double)(count * (count - 1));
}

typedef struct {
    uint64_t run_rows, rows, bytes;
    sm_box run, all;
    sm_box_sample runs;
} probe;

static sm_status read_runs(probe *seen, sm_job *job, sm_iterator *iterator, sm_error *error)
{
    while (seen->rows < SM_TELLING_RUNS * seen->run_rows && seen->bytes < MOST_PROBED_BYTES) {
        const sm_batch *batch;
        SM_TRY(iterator->next(iterator, &batch, error));
        if (!batch)
            break;
        for (size_t row = 0; row < batch->rows; row++) {
            sm_box_extend(&seen->run, &batch->boxes[row]);
            seen->bytes += sm_column_get(&batch->geometry, row).size;
            /* Large geometries make for shorter runs. */
            if (++seen->rows % seen->run_rows &&
                seen->bytes < (seen->runs.count + 1) * (MOST_PROBED_BYTES / SM_TELLING_RUNS))
                continue;
            sm_box_sample_add(&seen->runs, &seen->run);
            sm_box_extend(&seen->all, &seen->run);
            seen->run = SM_EMPTY_BOX;
        }
        SM_TRY(sm_job_progress(job, "scanning", seen->rows, -1, error));
    }
    return SM_OK;
}

sm_status sm_probe_order(sm_job *job, const sm_source_request *geometry, uint64_t rows, const sm_box *extent,
                         uint64_t *probed_bytes, bool *is_scattered, sm_error *error)
{
    probe seen = { .run_rows = SM_MIN(rows / SM_TELLING_RUNS, LONGEST_RUN),
                   .run = SM_EMPTY_BOX,
                   .all = SM_EMPTY_BOX };
    if (*probed_bytes >= MOST_PROBED_BYTES || seen.run_rows < SM_TELLING_RUNS)
        return SM_OK;
    sm_source *source;
    job->is_quiet = true; /* Its warnings would be about a conversion. */
    sm_status status = sm_source_open(job, geometry, &source, error);
    if (status == SM_OK)
        status = read_runs(&seen, job, sm_source_iterator(source), error);
    sm_source_close(source);
    job->is_quiet = false;
    *probed_bytes += seen.bytes + BYTES_TO_OPEN_A_FILE;
    if (status != SM_OK) /* `info` also describes files whose rows we cannot read. */
        return status == SM_CANCELLED || status == SM_ERROR_IO ? status : SM_OK;
    /* The front of a file that goes county by county is scattered too, but only over one county. */
    bool is_typical = seen.rows >= rows / 2 || sm_query_chance(&seen.all, extent) > 0.5;
    *is_scattered |= is_typical && sm_box_sample_is_scattered(&seen.runs);
    return SM_OK;
}
