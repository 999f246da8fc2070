#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

/* What follows the first "://", unless that is S3's, whose keys may hold any character; or NULL. */
static const char *find_url(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://")); at += 3)
        if (at - text < 2 || (at[-2] | 0x20) != 's' || at[-1] != '3')
            return at + 3;
    return NULL;
}

/* Inputs get names without secrets. This is for a URL where none is read, or of a kind that is not. */
static void mask_urls(char *text)
{
    for (char *url; (url = (char *)find_url(text)); text = url) {
        size_t login = strcspn(url, "/?# ");
        while (login && url[login] != '@')
            login--;
        memset(url, '*', login);
        char *query = url + strcspn(url, "? ");
        if (*query == '?')
            memset(query + 1, '*', strcspn(query + 1, " \""));
    }
}

void sm_error_set(sm_error *error, sm_status status, const char *path, const char *format, ...)
{
    /* Built aside, because the arguments may point into `error`. */
    sm_error fresh = { .status = (int32_t)status, .offset = SM_NO_OFFSET };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.cause, sizeof fresh.cause, format, arguments);
    va_end(arguments);
    mask_urls(fresh.cause);
    sm_error_locate(&fresh, path, 0);
    *error = fresh;
}

void sm_error_set_errno(sm_error *error, const char *path, const char *action)
{
    int number = errno;
    char reason[128];
    bool is_known = strerror_r(number, reason, sizeof reason) == 0;
    sm_error_set(error, SM_ERROR_IO, path, "cannot %s: %s", action, is_known ? reason : "system error");
    error->os_errno = number;
}

void sm_error_locate(sm_error *error, const char *path, uint64_t record)
{
    if (!error->record && !error->line)
        error->record = record;
    if (!path || error->path[0])
        return;
    const char *url = find_url(path);
    size_t size = url ? (size_t)(url - path) + strcspn(url, "?") : strlen(path);
    size_t kept = SM_MIN(size, sizeof error->path - 1);
    memcpy(error->path, path + size - kept, kept);
    error->path[kept] = '\0';
    if (kept < size)
        memset(error->path, '.', 3);
    mask_urls(error->path);
}

/* U+2028 to U+202E and U+2066 to U+2069 break a line, or turn the rest of it round. */
static bool steers_text(const uint8_t *three)
{
    return three[0] == 0xE2 && ((three[1] == 0x80 && three[2] >= 0xA8 && three[2] <= 0xAE) ||
                                (three[1] == 0x81 && three[2] >= 0xA6 && three[2] <= 0xA9));
}

const char *sm_printable(sm_span text, char *into, size_t size)
{
    size_t used = 0;
    while (text.size) {
        size_t length = sm_utf8_character(text);
        uint8_t lead = text.data[0];
        bool is_c1_control = length == 2 && lead == 0xC2 && text.data[1] < 0xA0;
        bool escape = !length || lead < 0x20 || lead == 0x7F || is_c1_control ||
                      (length == 3 && steers_text(text.data));
        if (used + (escape ? 4 : length) + sizeof "..." > size) {
            memcpy(into + used, "...", sizeof "...");
            return into;
        }
        if (escape) {
            length = 1;
            used += (size_t)snprintf(into + used, size - used, "\\x%02X", lead);
        } else {
            memcpy(into + used, text.data, length);
            used += length;
        }
        text = (sm_span){ text.data + length, text.size - length };
    }
    into[used] = '\0';
    return into;
}

const char *sm_error_message(const sm_error *error, char *text, size_t size)
{
    char where[96] = "", whole[sizeof error->path + sizeof where + sizeof error->cause + 4];
    int used = 0;
    if (error->line || error->record)
        used = snprintf(where, sizeof where, "%s %" PRIu64, error->line ? "line" : "record",
                        error->line ? error->line : error->record);
    if (error->offset != SM_NO_OFFSET)
        used += snprintf(where + used, sizeof where - (size_t)used, "%sbyte %" PRIu64, used ? ", " : "",
                         error->offset);
    snprintf(whole, sizeof whole, "%s%s%s%s%s", error->path, error->path[0] ? ": " : "", where,
             used ? ": " : "", error->cause);
    if (size >= 8)
        return sm_printable(sm_span_of(whole), text, size);
    if (size)
        text[0] = '\0';
    return text;
}
