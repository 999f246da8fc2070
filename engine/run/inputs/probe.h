/* Which of the inputs that disagree on a column's type have any value in it. */
#ifndef SM_RUN_INPUTS_PROBE_H
#define SM_RUN_INPUTS_PROBE_H

#include "run/inputs/inputs.h"

typedef sm_status sm_input_opener(sm_inputs *inputs, size_t index, sm_error *error);

/* After the survey: narrows each such column to the type that its values need, and notes which input that is
 * owed to. `reopen` leaves an input open and not started. */
sm_status sm_probe_columns(sm_inputs *inputs, sm_input_opener *reopen, sm_error *error);

#endif
