#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

void sm_error_set(sm_error *error, sm_status status, const char *path, const char *format, ...)
{
    /* Built aside, because the arguments may point into `error`. */
    sm_error fresh = { .status = (int32_t)status, .offset = SM_NO_OFFSET };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.cause, sizeof fresh.cause, format, arguments);
    va_end(arguments);
    sm_error_locate(&fresh, path, 0);
    *error = fresh;
}

void sm_error_set_errno(sm_error *error, const char *path, const char *action)
{
    int number = errno;
    /* strerror is not thread-safe, and strerror_r has two signatures. */
    locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    sm_error_set(error, SM_ERROR_IO, path, "cannot %s: %s", action,
                 locale ? strerror_l(number, locale) : "system error");
    if (locale)
        freelocale(locale);
    error->os_errno = number;
}

void sm_error_locate(sm_error *error, const char *path, uint64_t record)
{
    if (!error->record && !error->line)
        error->record = record;
    if (!path || error->path[0])
        return;
    size_t size = strlen(path), room = sizeof error->path - 1;
    if (size <= room) {
        memcpy(error->path, path, size + 1);
    } else {
        memcpy(error->path, path + size - room, room + 1);
        memset(error->path, '.', 3);
    }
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
