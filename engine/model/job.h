/* What every part of one call shares: its options, budget, threads and the split of its memory. */
#ifndef SM_MODEL_JOB_H
#define SM_MODEL_JOB_H

#include "base/plan.h"
#include "base/workers.h"
#include "io/remote/traffic.h"
#include "model/options.h"

#define SM_WARNING_KINDS 24
#define SM_WARNING_EXAMPLES 5

/* Warnings that share a format. The first few are given, and the rest only counted. */
typedef struct {
    const char *format;
    uint64_t
        examples[SM_WARNING_EXAMPLES]; /* Hashes, so that a pass that is redone does not repeat itself. */
    uint64_t count;
    char last[160];
} sm_warning_kind;

/* A CRS's description that was translated, which takes over a millisecond. A delivery has thousands, in a few
 * zones. */
#define SM_KEPT_TRANSLATIONS 16
typedef struct {
    char *wkt, *projjson;
} sm_translation;

typedef struct sm_job sm_job;
struct sm_job {
    sm_options options; /* Checked, with the row-group defaults filled in, and never changed after that. */
    sm_budget budget;
    sm_plan plan;
    sm_workers *workers;
    char *temp_dir; /* Where spill files go. */

    bool heavy;
    /* These and the next are for advice on --memory. */
    uint64_t largest_feature, largest_record, most_columns, boundary_bytes;
    bool handles_text, handles_lists;
    const char *file;        /* What progress is reported for. */
    bool has_several_inputs; /* The options are for more than the input that is open. */
    bool is_quiet;           /* While set, warnings are dropped. */
    sm_translation translations[SM_KEPT_TRANSLATIONS];
    size_t translation_count;
    sm_warning_kind warnings[SM_WARNING_KINDS];
    uint8_t counted[8 * SM_KIB]; /* A Bloom filter of the warnings that were only counted. */
    sm_job *parent;              /* If set, the job that this runs inside, which keeps the translations. */
    sm_job *warns_for;           /* If set, the job whose warnings these count as. */

    /* Only the outermost job has these. */
    struct sm_container *remote; /* Holds its URLs and standard input. NULL if it has none. */
    sm_traffic traffic;
    uint64_t reported_bytes, reported_requests; /* The traffic of the outcomes so far. */
};

static inline sm_job *sm_job_outermost(sm_job *job)
{
    while (job->parent)
        job = job->parent;
    return job;
}

/* Checks the options and starts the threads. Spill files go beside `near`, which may be NULL or "-".
 * `heavy` is for a sort or a GeoPackage, which need 16 MiB. Call sm_job_end whatever the result. */
sm_status sm_job_begin(sm_job *job, const sm_options *options, const char *near, bool heavy, sm_error *error);

/* The same from options that are already taken, and with no `workers`, so that a small program links less. */
sm_status sm_job_begin_bare(sm_job *job, const sm_options *taken, const char *near, bool heavy,
                            sm_error *error);

/* As sm_job_begin with no threads, for a job that leaves the rows to its children. */
sm_status sm_job_begin_parent(sm_job *job, const sm_options *options, const char *near, bool heavy,
                              sm_error *error);

/* The same for a job that runs inside another, whose memory it counts as spent. */
sm_status sm_job_begin_child(sm_job *child, sm_job *parent, const sm_options *options, const char *near,
                             bool heavy, sm_error *error);

/* Returns `status`, after completing a memory error with the record and the ceiling that would do. */
sm_status sm_job_end(sm_job *job, sm_status status, sm_error *error);

static inline bool sm_job_has(const sm_job *job, uint32_t flag)
{
    return (job->options.flags & flag) != 0;
}

/* The rest are for the calling thread only. */

/* `format` must be a literal: it is what tells one kind of warning from another. */
void sm_job_warn(sm_job *job, const char *format, ...) SM_PRINTF(2);
void sm_job_sum_up_warnings(sm_job *job); /* Gives the counts of those that were held back. */

/* Gives SM_CANCELLED if the caller wants to stop. Call it every few milliseconds in any long loop. */
sm_status sm_job_progress(sm_job *job, const char *phase, uint64_t rows, double fraction, sm_error *error);

/* Says that a feature or a page of `size` bytes is about to be loaded, for the sake of a memory error. */
void sm_job_note_feature(sm_job *job, uint64_t size, uint64_t record);

#endif
