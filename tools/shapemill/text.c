#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

_Noreturn static void out_of_memory(void)
{
    fputs("shapemill: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static char *format_text(const char *format, va_list values)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream || vfprintf(stream, format, values) < 0 || fclose(stream) != 0)
        out_of_memory();
    return text;
}

static void print_complaint(const char *format, va_list values)
{
    char *text = format_text(format, values);
    fputs("shapemill: ", stderr);
    print_escaped(stderr, text);
    fputc('\n', stderr);
    free(text);
}

void complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_complaint(format, values);
    va_end(values);
}

void quit(int status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_complaint(format, values);
    va_end(values);
    if (status == EXIT_USAGE)
        fputs("Run 'shapemill --help' for the options and some examples.\n", stderr);
    _Exit(status); /* The callers' memory is still in use, which is no leak. */
}

bool flush_output(void)
{
    static bool has_failed;
    if (!has_failed && (fflush(stdout) != 0 || ferror(stdout))) {
        has_failed = true;
        if (errno != EPIPE)
            complain("cannot write to standard output: %s", strerror(errno));
    }
    return !has_failed;
}

char *new_text(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_text(format, values);
    va_end(values);
    return text;
}

void *resize(void *items, size_t count, size_t width)
{
    items = count > SIZE_MAX / width ? NULL : realloc(items, count * width);
    if (!items)
        out_of_memory();
    return items;
}

void text_list_add(text_list *list, char *owned)
{
    bool full = (list->count & (list->count - 1)) == 0; /* The capacity is a power of two. */
    if (full)
        list->items = resize(list->items, list->count ? 2 * list->count : 1, sizeof *list->items);
    list->items[list->count++] = owned;
}

void text_list_free(text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (text_list){ 0 };
}

/* The size of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xC0 || *code > 0xF4)
        return 0;
    size_t size = 4;
    if (*code < 0xE0)
        size = 2;
    else if (*code < 0xF0)
        size = 3;
    *code &= 0x7Fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3Fu);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < least[size] || *code > 0x10FFFF || surrogate ? 0 : size;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0);
}

int print_escaped(FILE *stream, const char *text)
{
    int width = 0;
    while (*text) {
        uint32_t code;
        size_t size = decode(text, &code);
        bool plain = size > 0 && !is_control(code);
        if (stream && plain)
            fwrite(text, 1, size, stream);
        else if (stream)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        text += plain ? size : 1;
        width += plain ? 1 : 4;
    }
    return width;
}

void print_json_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    while (*text) {
        uint32_t code;
        size_t size = decode(text, &code);
        if (size == 0)
            fputs("\\ufffd", stream);
        else if (is_control(code))
            fprintf(stream, "\\u%04" PRIx32, code);
        else if (code == '"' || code == '\\')
            fprintf(stream, "\\%c", *text);
        else
            fwrite(text, 1, size, stream);
        text += size ? size : 1;
    }
    fputc('"', stream);
}

figure count_figure(uint64_t count)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    figure result = { { 0 } };
    for (int from = 0, to = 0; from < size; from++) {
        if (from > 0 && (size - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits[from];
    }
    return result;
}

figure size_figure(uint64_t bytes)
{
    static const char *const units[] = { "bytes", "kB", "MB", "GB", "TB" };
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.95 && unit < 4; unit++)
        size /= 1000;
    figure result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, size, units[unit]);
    return result;
}

figure duration_figure(double seconds)
{
    figure result;
    unsigned whole = seconds < 1e9 ? (unsigned)seconds : 1000000000;
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%.*f s", whole < 10 ? 2 : 1, seconds);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%u min %02u s", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%u h %02u min", whole / 3600, whole / 60 % 60);
    return result;
}
