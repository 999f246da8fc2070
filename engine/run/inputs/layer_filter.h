/* Which of many layers the names given to --layer select. */
#ifndef SM_RUN_INPUTS_LAYER_FILTER_H
#define SM_RUN_INPUTS_LAYER_FILTER_H

#include "run/inputs/input.h"

typedef struct {
    const char *names; /* With newlines between. NULL selects every layer. */
    sm_buffer met;     /* A byte for each name. */
    sm_buffer others;  /* The layers that were not selected, for a message. */
    sm_buffer full_name;
} sm_layer_filter;

/* End it whatever the result. */
sm_status sm_layer_filter_begin(sm_layer_filter *filter, sm_budget *budget, const char *names,
                                sm_error *error);

/* A layer answers to its own name, to that of its file, and to either with the folders before it. */
sm_status sm_layer_filter_test(sm_layer_filter *filter, const sm_input *input, bool *is_selected,
                               sm_error *error);

/* Says that some layers could not be listed, or were left to a reader, so no name can be called wrong. */
void sm_layer_filter_excuse(sm_layer_filter *filter);

/* Returns `status`, unless that is SM_OK and a name selected nothing. */
sm_status sm_layer_filter_end(sm_layer_filter *filter, sm_status status, sm_error *error);

#endif
