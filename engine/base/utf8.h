/* UTF-8 as Parquet readers demand it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#ifndef SM_BASE_UTF8_H
#define SM_BASE_UTF8_H

#include "base/span.h"

/* The length of the character that starts `text`, or 0 if it is invalid or cut short. */
size_t sm_utf8_character(sm_span text);

/* Whether one character is a letter of any script, a mark that belongs to one, or a digit. */
bool sm_utf8_is_alphanumeric(sm_span character);

/* The length of the longest valid prefix. */
size_t sm_utf8_prefix(sm_span text);

/* Writes a code point that is no surrogate. */
sm_span sm_utf8_encode(uint32_t code, uint8_t into[4]);

/* Valid text, cut between two characters to at most `most` bytes. */
static inline sm_span sm_utf8_cut(sm_span text, size_t most)
{
    while (most < text.size && most && (text.data[most] & 0xC0) == 0x80)
        most--;
    return (sm_span){ text.data, SM_MIN(text.size, most) };
}

#endif
