/* JSON without a tree: a value is the span of its text. */
#ifndef SM_BASE_JSON_H
#define SM_BASE_JSON_H

#include "base/buffer.h"

#define SM_JSON_MAX_DEPTH 128

/* Appends `text` as a quoted string. Bytes that are not UTF-8 become U+FFFD. */
void sm_json_append_string(sm_buffer *buffer, sm_span text);

/* Appends a comma and a member whose value is a string, or nothing if `text` is NULL. `key` needs no escapes.
 */
void sm_json_append_member(sm_buffer *buffer, const char *key, const char *text);

static inline bool sm_json_is_blank(uint8_t byte)
{
    return byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}

/* The first byte from `at` on that is a quote, a backslash, a control character or not ASCII; or `end`. */
static inline const uint8_t *sm_json_skip_plain(const uint8_t *at, const uint8_t *end)
{
    const uint64_t ones = 0x0101010101010101u;
    for (; end - at >= 8; at += 8) {
        uint64_t word = sm_load_u64(at); /* A borrow can only flag bytes after the first true one. */
        uint64_t flags = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        flags = (flags | word) & ones * 0x80;
        if (flags)
            return at + __builtin_ctzll(flags) / 8;
    }
    while (at < end && *at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\')
        at++;
    return at;
}

typedef enum { SM_JSON_SOUND, SM_JSON_SYNTAX, SM_JSON_NOT_UTF8, SM_JSON_TOO_DEEP } sm_json_fault;

/* Moves `*at` past the value that starts there, after any blanks, or else to the byte that is at fault. */
sm_json_fault sm_json_skip(const uint8_t **at, const uint8_t *end);

/* Checks the value at the front of `text`, after any blanks, and splits it off. On false, nothing changes. */
bool sm_json_take(sm_span *text, sm_span *value);

/* Steps through an array or an object. `rest` starts as the whole container. `key` receives an object
 * member's quoted name, and may be NULL. False at the end, and for anything that is not a container. */
bool sm_json_next(sm_span *rest, sm_span *key, sm_span *value);

/* Finds the member called `key`. */
bool sm_json_member(sm_span object, const char *key, sm_span *value);

/* The same, with an empty span if there is none. */
static inline sm_span sm_json_get(sm_span object, const char *key)
{
    sm_span value;
    return sm_json_member(object, key, &value) ? value : (sm_span){ NULL, 0 };
}

/* Appends what a quoted string means. False if `value` is not a string. */
bool sm_json_unquote(sm_span value, sm_buffer *into);

/* The same for the inside of a string that is known to be sound. Half a surrogate pair becomes U+FFFD;
 * returns how many there were. */
size_t sm_json_unescape(sm_span inside, sm_buffer *into);

/* Appends a sound value without the blanks between its tokens. */
void sm_json_append_compact(sm_buffer *buffer, sm_span value);

/* Whether `value` is a string that means exactly `text`. */
bool sm_json_is(sm_span value, const char *text);

bool sm_json_number(sm_span value, double *number);

#endif
