#include "model/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/container.h"
#include "io/path.h"

#define MAX_THREADS 256

/* A huge feature is held as input, in a batch, as a page and compressed. As text it takes as much again, and
 * as a list, whose items have sizes and levels, twice as much again. */
#define FEATURE_COPIES 4
#define SNAPPING_COPIES                                                                                      \
    14 /* The graph that --precision builds of a polygon, if rounding makes that invalid. */
#define CLIPPING_COPIES 3 /* A polygon's index, and what is left of it as rings and as polygons. */
#define BOUNDARY_COPIES                                                                                      \
    10 /* It is held in two CRSs and indexed, and one row may be given all its vertices. */
#define COLUMN_BYTES (4 * SM_KIB) /* Its least pages, and its part of each batch in flight. */

const char *sm_version(void)
{
    return SM_VERSION;
}

static const char *options_fault(const sm_options *options, bool heavy)
{
    const double *box = options->bbox;
    if (options->memory && options->memory < (heavy ? 16 : 8) * SM_MIB)
        return heavy ? "--memory must be at least 16M for this job's sort, partitions or format"
                     : "--memory must be at least 8M";
    if (options->threads > MAX_THREADS)
        return "--threads must be at most 256";
    if (options->compression_level < -7 || options->compression_level > 22)
        return "--compression-level must be from -7 to 22";
    if (options->compression_level && options->flags & SM_NO_COMPRESSION)
        return "--compression-level makes no sense with --compression none";
    if (options->row_group_rows > INT32_MAX)
        return "--row-group-size must be at most 2147483647";
    if (box && (isunordered(box[0], box[2]) || !(box[1] <= box[3])))
        return "--bbox is west,south,east,north, with south <= north";
    if (options->shard_index >= SM_MAX(options->shard_count, 1))
        return "--shard K/N needs K from 0 to N - 1";
    return NULL;
}

sm_status sm_job_begin_bare(sm_job *job, const sm_options *taken, const char *near, bool heavy,
                            sm_error *error)
{
    *job = (sm_job){ .options = *taken, .heavy = heavy, .file = near };
    sm_options *options = &job->options;
    const char *fault = options_fault(options, heavy);
    if (fault)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s", fault);
    if (options->temp_dir && sm_path_inspect(options->temp_dir, NULL) != SM_PATH_FOLDER)
        return sm_fail(error, SM_ERROR_USAGE, options->temp_dir, "--temp-dir is not a folder");
    if (!options->row_group_rows)
        options->row_group_rows = 65536;
    if (!options->row_group_bytes)
        options->row_group_bytes = 128 * SM_MIB;

    job->plan = sm_plan_make(options->memory, options->threads);
    job->budget = sm_options_allocator(options);
    job->budget.limit = options->memory ? job->plan.limit : 0;

    if (options->temp_dir)
        job->temp_dir = sm_copy_text(&job->budget, sm_span_of(options->temp_dir));
    else if (near && strcmp(near, "-") != 0)
        job->temp_dir = sm_path_folder(&job->budget, near);
    else
        job->temp_dir = sm_path_temporary_folder(&job->budget);
    return job->temp_dir ? SM_OK : sm_fail_memory(error);
}

sm_status sm_job_begin(sm_job *job, const sm_options *given, const char *near, bool heavy, sm_error *error)
{
    *job = (sm_job){ 0 };
    sm_options taken;
    SM_TRY(sm_options_take(&taken, given, error));
    SM_TRY(sm_job_begin_bare(job, &taken, near, heavy, error));
    return sm_workers_start(&job->budget, job->plan.threads, &job->workers, error);
}

static void explain_ceiling(const sm_job *job, sm_error *error)
{
    uint64_t given = job->options.memory;
    uint64_t copies = FEATURE_COPIES * (1u + job->handles_text + 2u * job->handles_lists);
    if (job->options.precision)
        copies += SNAPPING_COPIES;
    if (job->options.clip)
        copies += CLIPPING_COPIES;
    uint64_t extra =
        SM_MAX(copies * job->largest_feature, 2 * job->budget.refused) + job->most_columns * COLUMN_BYTES;
    extra += BOUNDARY_COPIES * job->boundary_bytes;
    if (job->options.sort || job->options.partition_by ||
        job->options.partition_size) /* A sort takes a quarter of whatever is added. */
        extra += extra / 3;
    uint64_t enough =
        SM_MAX(sm_plan_default_ceiling(job->options.threads) + extra, given + given / 2) / SM_MIB + 1;
    sm_error before = *error;
    if (job->largest_feature > 2 * job->plan.piece_bytes) {
        sm_error_set(error, SM_ERROR_MEMORY, before.path,
                     "a feature of %" PRIu64 " bytes does not fit in --memory %" PRIu64 "M; --memory %" PRIu64
                     "M would do",
                     job->largest_feature, given / SM_MIB, enough);
        error->record = job->largest_record;
    } else {
        sm_error_set(error, SM_ERROR_MEMORY, before.path,
                     "this job does not fit in --memory %" PRIu64 "M; try --memory %" PRIu64 "M",
                     given / SM_MIB, enough);
    }
}

sm_status sm_job_end(sm_job *job, sm_status status, sm_error *error)
{
    sm_job_sum_up_warnings(job);
    sm_workers_stop(job->workers);
    sm_container_close(job->remote);
    job->remote = NULL;
    sm_free(&job->budget, job->temp_dir);
    for (size_t i = 0; i < SM_KEPT_TRANSLATIONS; i++) {
        sm_free(&job->budget, job->translations[i].wkt);
        sm_free(&job->budget, job->translations[i].projjson);
        job->translations[i] = (sm_translation){ 0 };
    }
    job->workers = NULL;
    job->temp_dir = NULL;
    if (status == SM_ERROR_MEMORY && job->budget.refused)
        explain_ceiling(job, error);
    if (status == SM_REDO)
        status = SM_ERROR_DATA;
    if (status == SM_OK)
        *error = (sm_error){ .offset = SM_NO_OFFSET };
    error->status = (int32_t)status;
    return status;
}

sm_status sm_job_begin_parent(sm_job *job, const sm_options *options, const char *near, bool heavy,
                              sm_error *error)
{
    sm_options alone = *options;
    alone.threads = options->threads > MAX_THREADS ? options->threads : 1;
    return sm_job_begin(job, &alone, near, heavy, error);
}

sm_status sm_job_begin_child(sm_job *child, sm_job *parent, const sm_options *options, const char *near,
                             bool heavy, sm_error *error)
{
    SM_TRY(sm_job_begin(child, options, near, heavy, error));
    child->parent = parent;
    return sm_budget_take(&child->budget, (size_t)parent->budget.used) ? SM_OK : sm_fail_memory(error);
}

sm_status sm_job_progress(sm_job *job, const char *phase, uint64_t rows, double fraction, sm_error *error)
{
    sm_progress progress = { phase, rows, fraction, job->file };
    if (job->options.on_progress && !job->options.on_progress(job->options.context, &progress))
        return sm_fail(error, SM_CANCELLED, NULL, "interrupted");
    return SM_OK;
}

void sm_job_note_feature(sm_job *job, uint64_t size, uint64_t record)
{
    if (size > job->largest_feature) {
        job->largest_feature = size;
        job->largest_record = record;
    }
}
