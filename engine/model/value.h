/* Single attribute values to and from text. */
#ifndef SM_MODEL_VALUE_H
#define SM_MODEL_VALUE_H

#include "model/batch.h"

/* Appends the plain text of a value that is not null, as sm_column_get gives it: shortest exact numbers,
 * true and false, ISO 8601 dates and times, hex for binary, JSON for a nested value. */
void sm_value_format(const sm_field *field, sm_span value, sm_buffer *into);

/* The same for a value that goes among those of other types. There a duration needs its unit, as in "PT1.5S",
 * and a decimal is as short as any other number. */
void sm_value_format_mixed(const sm_field *field, sm_span value, sm_buffer *into);

static inline bool sm_value_is_finite(const sm_field *field, sm_span value)
{
    return field->type == SM_TYPE_FLOAT ? isfinite(sm_load_f32(value.data))
                                        : field->type != SM_TYPE_DOUBLE || isfinite(sm_load_f64(value.data));
}

/* Whether a value of text is JSON itself, going by its field's role. If so, `json` is it with no blanks
 * around. */
bool sm_value_is_json(const sm_field *field, sm_span text, sm_span *json);

/* A value as JSON, where a NULL `data` is null. A real that is not finite is a string, such as "NaN". */
void sm_value_format_json(const sm_field *field, sm_span value, sm_buffer *into);

/* The reverse, for a type of fixed width: false unless all of `text` is a value of that type. It also takes
 * yes, no, 1 and 0, and dates with slashes. A timestamp must name a zone if and only if the field is in UTC.
 */
bool sm_value_parse(const sm_field *field, sm_span text, uint8_t *value);

/* Fills `into` with `values` as another type. One that does not fit is reported by sm_batch_misfit. */
sm_status sm_column_cast(sm_batch *batch, const sm_field *from, const sm_column *values, const sm_field *to,
                         sm_column *into, sm_error *error);

/* Appends the entries of a JSON object of strings and nulls. On false, `map` may have grown. */
bool sm_value_parse_map(sm_span text, sm_buffer *map);

#endif
