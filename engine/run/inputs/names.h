/* What inputs are called: in --source-column, and as outputs in a folder.
 *
 * All the inputs that would share a name get longer ones, made from their own paths. So no input takes over
 * another's output when a later run lists them in another order. */
#ifndef SM_RUN_INPUTS_NAMES_H
#define SM_RUN_INPUTS_NAMES_H

#include "run/inputs/list.h"

/* Gives a new array with a style for each input, such that no two names differ only in letter case. */
sm_status sm_names_settle(const sm_input_list *list, bool with_subfolders, uint8_t **styles, sm_error *error);

/* Replaces the content of `into`, and leaves a NUL after it. With no `styles`, it is the shortest name. */
void sm_names_put(const sm_input *input, size_t index, const uint8_t *styles, bool with_subfolders,
                  sm_buffer *into);

/* Likewise, a name by which --layer selects just this input. `styles` is NULL unless it is from a folder. */
void sm_names_put_layer(const sm_input *input, size_t index, const uint8_t *styles, sm_buffer *into);

/* Steps through the inputs of a job that makes an output for each. A zeroed one may be closed. */
typedef struct {
    const sm_input_list *list;
    const char *folder;            /* NULL if the outputs are the tables of one file. */
    const char *reserved_prefixes; /* Of that file's format. */
    uint8_t *styles;
    sm_buffer storage, label, name, path, rejects_path;

    /* Set by sm_outputs_move. */
    sm_input input;
    const char *output;  /* A path in the folder, or the name of a table. */
    const char *rejects; /* Each has its own list: for roads, bad.csv becomes bad.roads.csv. */
} sm_outputs;

sm_status sm_outputs_open(sm_outputs *outputs, const sm_input_list *list, const char *folder,
                          sm_error *error);
/* For the tables of one file. `format` is NULL if that is not known. */
sm_status sm_outputs_open_tables(sm_outputs *outputs, const sm_input_list *list, const sm_format *format,
                                 sm_error *error);
sm_status sm_outputs_move(sm_outputs *outputs, size_t index, const sm_options *options, sm_error *error);
void sm_outputs_close(sm_outputs *outputs);

#endif
