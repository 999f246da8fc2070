/* A dataset is what one reader opens: a file with its sidecars, or a folder. It has one layer or several. */
#ifndef SM_MODEL_DATASET_H
#define SM_MODEL_DATASET_H

#include "io/container.h"
#include "model/job.h"

typedef struct {
    const sm_container *container;
    const char *member; /* Its main file, or its folder. */
    const char *path;   /* What to call it in messages. */

    /* What the format keeps open from one of its layers to the next, or NULL. That may outlive the job that
     * opened it, so its memory comes from this budget. */
    void *shared;
    sm_budget *budget;
} sm_dataset;

/* If no layer is named, the dataset of the first rank in an archive is read. The later ranks are as likely to
 * describe the data as to be it. */
typedef enum {
    SM_RANK_FILE_SET,       /* Several files, which is why they were packed. */
    SM_RANK_FILE_SET_TABLE, /* The same with no geometry. */
    SM_RANK_SPATIAL,
    SM_RANK_TABLE,   /* It may have no geometry. */
    SM_RANK_GENERIC, /* Other kinds of file have its extension too. */
    SM_RANK_ARCHIVE,
    SM_RANK_DOUBTFUL /* It is probably not data, so it is a layer only if it is named or there is no other. */
} sm_rank;

/* What a member with one of a format's extensions turns out to be. */
typedef struct {
    bool is_format_given; /* Set by the caller: by --from, so the content need not be looked at. */
    bool is_sidecar;      /* It belongs to a dataset that another member stands for. */
    sm_rank rank;
    size_t member_size;       /* Shorten it to make the dataset the folder that holds this member. */
    const char *other_format; /* The name of the one that its content is in, or NULL. */
} sm_identity;

typedef enum {
    SM_FILE_OF_ROWS,
    SM_FILE_SIDECAR,
    SM_FILE_BORROWED /* It is read, but belongs to another dataset, and may be replaced with that. */
} sm_file_role;

typedef sm_status sm_file_visitor(void *context, const char *member, sm_file_role role, sm_error *error);
typedef sm_status sm_layer_visitor(void *context, sm_span name, sm_error *error);

/* Unpacking goes to the job's temporary folder, and shows in its progress. */
sm_workspace sm_job_workspace(sm_job *job);

/* Where a path that is not inside an archive lies: in the file system, or in the job's remote container. */
const sm_container *sm_job_root_of(sm_job *job, const char *path);

/* Opens the main file so that it can be read by position, unless it is a pipe. */
sm_status sm_dataset_open_file(const sm_dataset *dataset, sm_job *job, sm_file *file, sm_error *error);

#endif
