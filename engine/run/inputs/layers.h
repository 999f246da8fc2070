/* From a file to the layers in it. The file is an input whose format is set, unless it is an archive. */
#ifndef SM_RUN_INPUTS_LAYERS_H
#define SM_RUN_INPUTS_LAYERS_H

#include "run/inputs/archive.h"

typedef sm_status sm_input_visitor(void *context, const sm_input *input, sm_rank rank, sm_error *error);

typedef struct {
    sm_job *job;
    const sm_format *from; /* The only format to take, or NULL. */
    bool takes_doubtful;   /* Also files that are probably not data, since they may be asked for by name. */
    sm_input_visitor *visit;
    void *context;
    sm_unreadable_visitor *pass_over;
    void *pass_over_context;
} sm_layer_walk;

static inline bool sm_input_holds_layers(const sm_input *file)
{
    return !file->format || (file->format->reader && file->format->reader->list_layers);
}

/* Visits every layer. What is damaged is visited too, as an input with a `failure`. */
sm_status sm_layers_visit_all(const sm_layer_walk *walk, const sm_input *file, sm_error *error);

/* Visits the one layer that `wanted` means. If that is NULL, it is the only one of the first rank. */
sm_status sm_layers_visit_one(const sm_layer_walk *walk, const sm_input *file, const char *wanted,
                              sm_error *error);

/* Returns `status`, unless it is a fault of this one input. Then that is visited with its `failure`. */
sm_status sm_layers_visit_failure(const sm_layer_walk *walk, const sm_input *input, sm_status status,
                                  sm_error *error);

#endif
