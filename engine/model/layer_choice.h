/* Choosing the one layer of a container that --layer means, or that is read when none is named. */
#ifndef SM_MODEL_LAYER_CHOICE_H
#define SM_MODEL_LAYER_CHOICE_H

#include "model/dataset.h"

/* Whether `typed` is the whole of `name`, which may be a path, or its last part. */
bool sm_layer_is_called(sm_span name, sm_span typed);

/* Appends a name to a list for a message, unless that is long already. */
void sm_layer_list_name(sm_buffer *listed, sm_span name);

/* Start with `wanted`, which may be NULL, and the budget of `listed` set. */
typedef struct {
    const char *wanted;
    sm_buffer listed;
    size_t layers, matches;
    unsigned best_score;
} sm_layer_choice;

/* Returns whether this layer is the best so far. The name of its `file` selects it too. */
bool sm_layer_choice_offer(sm_layer_choice *choice, sm_span layer, sm_span file, sm_rank rank);

/* Returns `status`, unless that is SM_OK and there is not exactly one best layer in `path`. */
sm_status sm_layer_choice_end(sm_layer_choice *choice, const char *path, sm_status status, sm_error *error);

#endif
