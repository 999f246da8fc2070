/* JSON without a tree: a value is the span of its text. */
#ifndef SM_BASE_JSON_H
#define SM_BASE_JSON_H

#include "base/buffer.h"

#define SM_JSON_MAX_DEPTH 128

/* Appends `text` as a quoted string. Bytes that are not UTF-8 become U+FFFD. */
void sm_json_append_string(sm_buffer *buffer, sm_span text);

/* Checks the syntax of the value at the front of `text`, after any blanks, and splits it off. */
bool sm_json_take(sm_span *text, sm_span *value);

/* Steps through an array or an object. `rest` starts as the whole container. `key` receives an object
 * member's quoted name, and may be NULL. False at the end, and for anything that is not a container. */
bool sm_json_next(sm_span *rest, sm_span *key, sm_span *value);

/* Finds the member called `key`. */
bool sm_json_member(sm_span object, const char *key, sm_span *value);

/* Appends what a quoted string means. False if `value` is not a string. */
bool sm_json_unquote(sm_span value, sm_buffer *into);

/* Whether `value` is a string that means exactly `text`. */
bool sm_json_is(sm_span value, const char *text);

bool sm_json_number(sm_span value, double *number);

#endif
