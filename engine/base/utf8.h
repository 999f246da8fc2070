/* UTF-8 as Parquet readers demand it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#ifndef SM_BASE_UTF8_H
#define SM_BASE_UTF8_H

#include "base/span.h"

/* The length of the character that starts `text`, or 0 if it is invalid or cut short. */
size_t sm_utf8_character(sm_span text);

/* The length of the longest valid prefix. */
size_t sm_utf8_prefix(sm_span text);

#endif
