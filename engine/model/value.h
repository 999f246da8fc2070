/* Single attribute values as text. */
#ifndef SM_MODEL_VALUE_H
#define SM_MODEL_VALUE_H

#include "model/batch.h"

/* Appends the plain text of a value that is not null, as sm_column_get gives it: shortest exact numbers,
 * true and false, ISO 8601 dates and times, hex for binary, a JSON object for a map. */
void sm_value_format(const sm_field *field, sm_span value, sm_buffer *into);

#endif
