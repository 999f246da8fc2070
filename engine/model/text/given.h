/* Text as the type that --column-type gives its column, in the spellings of portals and spreadsheets. */
#ifndef SM_MODEL_TEXT_GIVEN_H
#define SM_MODEL_TEXT_GIVEN_H

#include "model/batch.h"

/* All text here is trimmed and not empty. */

#define SM_WHICH_MARK "say which with --column-type, as fraction or as int64"
#define SM_AMBIGUOUS_MARK "can be a fraction or thousands; " SM_WHICH_MARK

/* Reads a date, time or timestamp. `order` is SM_SHOWS_DAY_FIRST or SM_SHOWS_MONTH_FIRST; or 0, for text that
 * needs neither. A timestamp must name a zone if and only if the field is in UTC. */
bool sm_moment_parse(const sm_field *field, unsigned order, sm_span text, uint8_t *value);

/* What --date-order says, as one of those. */
unsigned sm_given_date_order(const sm_options *options);

/* The SM_SHOWS_ bits for the order or the decimal mark, if the text can be read in only one way. */
unsigned sm_text_shows(sm_span text);

/* Appends a value of the `declared` type in that type's one spelling, or as it is if it does not parse. It
 * may be empty or untrimmed. */
void sm_text_respell(const sm_field *declared, sm_span text, sm_buffer *into);

/* Sets the row of a pinned column of fixed width, or rejects the row. If that depends on what the column's
 * other values show, and the field does not say, it is a misfit. */
sm_status sm_batch_parse_given(sm_batch *batch, size_t row, const sm_field *field, sm_span text,
                               sm_column *into, sm_error *error);

#endif
