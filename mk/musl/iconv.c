/* Adds code pages to musl's iconv, from the tables that code_pages.py writes at build time.
 * The static build sends iconv's three calls here, with the linker's --wrap. */
#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

iconv_t __real_iconv_open(const char *to, const char *from);
size_t __real_iconv(iconv_t handle, char **from, size_t *from_left, char **to, size_t *to_left);
int __real_iconv_close(iconv_t handle);

/* A row maps a byte to its character, to NO_CHARACTER, or to LEAD_BYTE plus the row for the next byte. */
#define LEAD_BYTE 0xD800
#define LEAD_BYTE_END 0xE000
#define NO_CHARACTER 0xFFFF

typedef struct {
    const char *name;
    size_t first_row;
} code_page;

#include "code_pages.inc"

static bool is_ours(iconv_t handle)
{
    return (uintptr_t)handle - (uintptr_t)code_pages < sizeof code_pages;
}

iconv_t __wrap_iconv_open(const char *to, const char *from)
{
    for (size_t i = 0; i < sizeof code_pages / sizeof *code_pages; i++)
        if (!strcmp(to, "UTF-8") && !strcmp(from, code_pages[i].name))
            return (iconv_t)&code_pages[i];
    return __real_iconv_open(to, from);
}

int __wrap_iconv_close(iconv_t handle)
{
    return is_ours(handle) ? 0 : __real_iconv_close(handle);
}

static size_t fail(int cause)
{
    errno = cause;
    return (size_t)-1;
}

static void put_utf8(unsigned character, size_t size, char *to)
{
    static const unsigned first_marks[] = { [1] = 0, [2] = 0xC0, [3] = 0xE0 };
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        to[i] = (char)(0x80 | (character & 0x3F));
    to[0] = (char)(first_marks[size] | character);
}

size_t __wrap_iconv(iconv_t handle, char **from, size_t *from_left, char **to, size_t *to_left)
{
    if (!is_ours(handle))
        return __real_iconv(handle, from, from_left, to, to_left);
    const code_page *page = handle;
    while (from && *from_left) {
        const uint8_t *bytes = (const uint8_t *)*from;
        size_t used = 0;
        unsigned character = rows[page->first_row][bytes[used++]];
        if (character >= LEAD_BYTE && character < LEAD_BYTE_END) {
            if (*from_left == used)
                return fail(EINVAL);
            character = rows[character - LEAD_BYTE][bytes[used++]];
        }
        if (character == NO_CHARACTER)
            return fail(EILSEQ);
        size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : 3;
        if (size > *to_left)
            return fail(E2BIG);
        put_utf8(character, size, *to);
        *from += used;
        *from_left -= used;
        *to += size;
        *to_left -= size;
    }
    return 0;
}
