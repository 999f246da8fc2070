/* Code pages: their many spellings, and their text as UTF-8, through iconv. */
#ifndef SM_BASE_CODEPAGE_H
#define SM_BASE_CODEPAGE_H

#include <iconv.h>

#include "base/buffer.h"

#define SM_CODEPAGE_NAME_MAX 40

/* Turns a label such as "ANSI 1251", "88591" or "utf8" into iconv's name for it: always "UTF-8" for
 * UTF-8. False for a label that names no one code page, such as "", "OEM" or "System". */
bool sm_codepage_name(sm_span label, char name[SM_CODEPAGE_NAME_MAX]);

/* Text in another encoding is hardly ever valid UTF-8 throughout. This is the error for text that is, though
 * `authority`, such as "the .cpg", says that it is in `name`. */
sm_status sm_fail_looks_like_utf8(const char *path, const char *authority, const char *name, sm_error *error);

/* For one thread at a time. A zeroed one is closed. */
typedef struct {
    sm_budget *budget; /* NULL while closed. */
    iconv_t handle;
    bool is_single_byte;
    uint32_t utf8[256]; /* If so, what iconv makes of each byte: up to three bytes, then their count. */
} sm_codepage;

/* SM_ERROR_UNSUPPORTED if this build lacks the code page, or if it is not a superset of ASCII. */
sm_status sm_codepage_open(sm_codepage *codepage, sm_budget *budget, const char *name, sm_error *error);
void sm_codepage_close(sm_codepage *codepage);

typedef enum { SM_DECODED_WHOLE, SM_DECODED_CUT, SM_DECODED_INVALID } sm_decoded;

/* Appends `text` as UTF-8, up to any character that is invalid or that the end of the text cuts short. */
sm_decoded sm_codepage_decode(sm_codepage *codepage, sm_span text, sm_buffer *into);

/* For one text that comes in parts. Its encoding need not be a superset of ASCII. */
sm_status sm_codepage_open_stream(sm_codepage *codepage, sm_budget *budget, const char *name,
                                  sm_error *error);

/* As sm_codepage_decode, but leaves in `text` what it did not take. */
sm_decoded sm_codepage_continue(sm_codepage *codepage, sm_span *text, bool is_last, sm_buffer *into);

#endif
