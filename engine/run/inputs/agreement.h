/* Where inputs disagree with each other, or with the options. */
#ifndef SM_RUN_INPUTS_AGREEMENT_H
#define SM_RUN_INPUTS_AGREEMENT_H

#include "run/bind/bind.h"
#include "run/inputs/list.h"

/* Adds an input's geometry types to those of the inputs before it, if the two can be in one table. `layer` is
 * the input's, or NULL. */
sm_status sm_join_geometry(const sm_input_list *list, const char *layer, const sm_schema *input,
                           sm_schema *merged, sm_error *error);

/* Says which inputs lack which of the columns that are written. */
sm_status sm_warn_of_lacks(sm_job *job, const sm_input_list *list, const sm_merge *merge, sm_error *error);

/* Names each of the options, as they were given, that suits neither the inputs nor the output's format. */
void sm_warn_of_idle_options(const sm_input_list *list, const sm_options *given, const sm_format *target);

/* Of what `schema` says about its geometry that `target` has no place for. */
void sm_warn_of_losses(sm_job *job, const sm_schema *schema, const sm_format *target);

/* Adds one input's metadata to that of those before it. A key whose values differ becomes null, with a
 * warning. */
sm_status sm_join_metadata(sm_job *job, sm_span own, sm_buffer *all, sm_error *error);

#endif
