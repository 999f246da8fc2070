/* Names compared without their letter case and punctuation: "WGS 84" is "WGS_84". */
#ifndef SM_MODEL_CRS_NAME_H
#define SM_MODEL_CRS_NAME_H

#include "base/span.h"

#define SM_CRS_KEY_SIZE 160

/* The name's ASCII letters and digits, in lower case. Returns `key`. */
const char *sm_crs_name_key(sm_span name, char key[SM_CRS_KEY_SIZE]);

/* The same, living until the end of the enclosing block. */
#define SM_CRS_KEY(name) sm_crs_name_key(name, (char[SM_CRS_KEY_SIZE]){ 0 })

bool sm_crs_name_is(sm_span name, const char *key);
bool sm_crs_name_holds(sm_span name, const char *key);
bool sm_crs_names_agree(sm_span a, sm_span b);

/* The one piece of punctuation that matters: CH1903 and CH1903+ are two datums. */
bool sm_crs_name_ends_in_plus(sm_span name);

/* The inside of a quoted string, with its escapes as they are. Any other value is returned whole. */
sm_span sm_crs_unquoted(sm_span value);

#endif
