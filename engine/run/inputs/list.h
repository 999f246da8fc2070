/* The files and layers that a job's paths stand for, in order. A long list is kept on disk. */
#ifndef SM_RUN_INPUTS_LIST_H
#define SM_RUN_INPUTS_LIST_H

#include "io/spool.h"
#include "model/format.h"

typedef struct {
    const char *path;
    const char *layer; /* NULL leaves the choice to --layer and the reader. */
    const char *label; /* For --source-column. NULL stands for the file's or the layer's own name. */
    size_t below;      /* Where the part of `path` starts that lies below the folder that was named. */
    uint64_t bytes;
} sm_input;

/* A zeroed list may be freed. */
typedef struct {
    sm_job *job;
    size_t count;
    sm_spool offsets, entries;
    uint64_t bytes;
    char formats[64]; /* The names of those that occur, with commas between. */
    bool is_heavy, all_shard, has_pipe;
    bool has_layers;       /* Several layers were asked for. */
    uint8_t *label_styles; /* See names.h. NULL until they are settled. */
} sm_input_list;

/* Keeps files in the order given, and replaces each folder by the readable files under it, by name, and a
 * container by the layers that the options select. Leaves out the sidecars of listed shapefiles.
 * `output`, which may be NULL, is never taken from a folder, and nor are files of `output_format` under it.
 */
sm_status sm_input_list_find(sm_input_list *list, sm_job *job, const char *const *paths, size_t count,
                             const char *output, const sm_format *output_format, sm_error *error);

void sm_input_list_begin(sm_input_list *list, sm_job *job);
sm_status sm_input_list_add(sm_input_list *list, const sm_input *input, sm_error *error);

/* The strings of `input` lie in `storage`. */
sm_status sm_input_list_get(const sm_input_list *list, size_t index, sm_buffer *storage, sm_input *input,
                            sm_error *error);

/* The inputs from `first` up to `end` are the share that --shard gives this job, by bytes. */
sm_status sm_input_list_shard(const sm_input_list *list, const sm_options *options, size_t *first,
                              size_t *end, sm_error *error);

/* The size of a file and of its .dbf, if any. `stamp`, which may be NULL, differs once they have changed. */
uint64_t sm_input_measure(sm_budget *budget, const char *path, uint64_t *stamp);

/* Calls the job's `on_outcome`, for the inputs of `list` or, if that is NULL, for `input`. */
void sm_outcome_deliver(sm_job *job, sm_outcome outcome, const sm_input_list *list, const sm_input *input);

void sm_input_list_free(sm_input_list *list);

#endif
