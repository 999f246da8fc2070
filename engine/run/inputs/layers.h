/* Adds files to a list of inputs, each as those of its layers that --layer and --all-layers select. */
#ifndef SM_RUN_INPUTS_LAYERS_H
#define SM_RUN_INPUTS_LAYERS_H

#include "run/inputs/list.h"

typedef struct {
    sm_input_list *list;
    sm_buffer met;    /* A byte for each --layer. */
    sm_buffer others; /* Names that were not selected, for a message. */
    sm_input file;
    size_t layers; /* That the file has. */
} sm_layer_picker;

sm_layer_picker sm_layer_picker_for(sm_input_list *list);
sm_status sm_layer_picker_add(sm_layer_picker *picker, sm_input file, bool is_from_folder, sm_error *error);

/* Returns `status`, unless that is SM_OK and a --layer selected nothing. */
sm_status sm_layer_picker_end(sm_layer_picker *picker, sm_status status, sm_error *error);

#endif
