/* A job's list of inputs: opens each with its schema shaped, and sees that they all agree. */
#ifndef SM_RUN_INPUTS_H
#define SM_RUN_INPUTS_H

#include "run/shape.h"
#include "run/source.h"

typedef struct {
    sm_job *job;
    sm_source_request request;
    sm_options plain_options;
    sm_widenings widenings; /* The request's, widened so that every input gets the same types. */
    sm_schema merged;
    sm_shape shape;
    sm_schema schema; /* Of the rows that come out. */
    uint64_t stamp;
    sm_reader *reader; /* Started, on input number `index`. */
    size_t index;
    bool is_resting;
    bool may_widen; /* The values of some input decide its types. */
} sm_inputs;

/* Leaves the first input open. Close them whatever the result. */
sm_status sm_inputs_open(sm_inputs *inputs, sm_job *job, const sm_source_request *request, sm_error *error);

/* Closes the reader, whose pieces and batches must be gone, and opens another. */
sm_status sm_inputs_switch(sm_inputs *inputs, size_t index, sm_error *error);

/* Has the reader let go of its files and memory. What sm_reader says of the input stays. */
void sm_inputs_rest(sm_inputs *inputs);

void sm_inputs_close(sm_inputs *inputs);

#endif
