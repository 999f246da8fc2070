/* The files and layers that a job's paths stand for, in order. A long list is kept on disk. */
#ifndef SM_RUN_INPUTS_LIST_H
#define SM_RUN_INPUTS_LIST_H

#include "io/spool.h"
#include "run/inputs/input.h"

/* A zeroed list may be freed. */
typedef struct {
    sm_job *job;
    size_t count;
    sm_spool offsets, entries;
    uint64_t bytes;
    sm_opener *opener;
    const sm_format *formats[SM_MAX_FORMATS]; /* Those that occur. */
    size_t format_count;
    bool is_heavy, all_shard, has_pipe;
    bool has_layers;       /* Several layers were asked for. */
    uint8_t *label_styles; /* See names.h. NULL until they are settled. */
} sm_input_list;

sm_status sm_input_list_begin(sm_input_list *list, sm_job *job, sm_error *error);
sm_status sm_input_list_add(sm_input_list *list, const sm_input *input, sm_error *error);

/* What `input` points to lies in `storage`. */
sm_status sm_input_list_get(const sm_input_list *list, size_t index, sm_buffer *storage, sm_input *input,
                            sm_error *error);

/* The inputs from `first` up to `end` are the share that --shard gives this job, by bytes. */
sm_status sm_input_list_shard(const sm_input_list *list, const sm_options *options, size_t *first,
                              size_t *end, sm_error *error);

/* Calls the job's `on_outcome`, for the inputs of `list` or, if that is NULL, for `input`. */
void sm_outcome_deliver(sm_job *job, sm_outcome outcome, const sm_input_list *list, const sm_input *input);

void sm_input_list_free(sm_input_list *list);

#endif
