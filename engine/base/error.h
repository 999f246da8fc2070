/* Filling in an sm_error. A function that returns a status other than SM_OK has filled its error. */
#ifndef SM_BASE_ERROR_H
#define SM_BASE_ERROR_H

#include "base/span.h"
#include "shapemill.h"

#define SM_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define SM_TRY(call)                                                                                         \
    do {                                                                                                     \
        sm_status tried_ = (call);                                                                           \
        if (tried_ != SM_OK)                                                                                 \
            return tried_;                                                                                   \
    } while (0)

/* Internal: the job must scan its input and start again with a wider schema. No caller ever sees it. */
#define SM_REDO ((sm_status)15)

/* Internal, likewise: an earlier run cannot be continued after all, for the reason that the error gives. */
#define SM_AFRESH ((sm_status)14)

/* Resets `error` to this cause. `path` may be NULL: a caller that knows it adds it by sm_error_locate. */
void sm_error_set(sm_error *error, sm_status status, const char *path, const char *format, ...) SM_PRINTF(4);

/* The same, and gives `status`. A macro, so that the compiler and the analyser see the result. */
#define sm_fail(error, status, ...) (sm_error_set(error, status, __VA_ARGS__), (sm_status)(status))

/* Reports errno as "cannot ACTION: reason". */
void sm_error_set_errno(sm_error *error, const char *path, const char *action);
#define sm_fail_errno(error, path, action) (sm_error_set_errno(error, path, action), (sm_status)SM_ERROR_IO)

/* Adds the path and the record (0 for none), each only if the error does not have one yet. */
void sm_error_locate(sm_error *error, const char *path, uint64_t record);

/* Users' text made safe for a terminal: control characters and bytes that are not UTF-8 become \xNN,
 * and text too long for `size` (at least 8) ends in "...". Returns `into`. */
const char *sm_printable(sm_span text, char *into, size_t size);

/* A short printable excerpt for a "%s" in a message. It lives until the end of the enclosing block. */
#define SM_EXCERPT(span) sm_printable(span, (char[80]){ 0 }, 80)

#endif
