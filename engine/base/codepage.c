#include "base/codepage.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define ICONV_HEAP (40 * SM_KIB) /* What glibc allocates for a handle. */
#define MAX_GROWTH 4             /* Bytes of UTF-8 for each byte of a code page. */

/* Labels in capitals without punctuation, and Windows code page numbers, that iconv spells otherwise.
 * The East Asian names go to Microsoft's supersets, which is what files so labelled hold. */
static const struct {
    const char *label, *name;
} aliases[] = {
    { "UTF8", "UTF-8" },
    { "UTF8BOM", "UTF-8" },
    { "UTF8SIG", "UTF-8" },
    { "65001", "UTF-8" },
    { "ASCII", "UTF-8" },
    { "USASCII", "UTF-8" },
    { "20127", "UTF-8" },
    { "SJIS", "CP932" },
    { "SHIFTJIS", "CP932" },
    { "MSKANJI", "CP932" },
    { "31J", "CP932" },
    { "936", "GBK" },
    { "GB2312", "GBK" },
    { "EUCCN", "GBK" },
    { "54936", "GB18030" },
    { "GB18030", "GB18030" },
    { "BIG5", "CP950" },
    { "BIG5HKSCS", "BIG5-HKSCS" },
    { "EUCKR", "CP949" },
    { "51949", "CP949" },
    { "KSC5601", "CP949" },
    { "KSC56011987", "CP949" },
    { "EUC", "EUC-JP" },
    { "EUCJP", "EUC-JP" },
    { "20932", "EUC-JP" },
    { "51932", "EUC-JP" },
    { "KOI8R", "KOI8-R" },
    { "20866", "KOI8-R" },
    { "KOI8U", "KOI8-U" },
    { "21866", "KOI8-U" },
    { "TIS620", "CP874" },
    { "MACROMAN", "MACINTOSH" },
    { "10000", "MACINTOSH" },
    { "10007", "MAC-CYRILLIC" },
    { "10029", "MAC-CENTRALEUROPE" },
    { "LATIN1", "ISO-8859-1" },
    { "LATIN2", "ISO-8859-2" },
    { "LATIN5", "ISO-8859-9" },
    { "LATIN9", "ISO-8859-15" },
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *without_vendor(const char *key)
{
    static const char *const vendors[] = { "ANSI", "OEM", "WINDOWS", "WIN", "CODEPAGE",
                                           "CP",   "IBM", "DOS",     "MS",  "ISO" };
    for (size_t i = 0; i < SM_COUNT(vendors); i++)
        if (starts_with(key, vendors[i]) && !starts_with(key, "MSKANJI"))
            key += strlen(vendors[i]);
    return key;
}

bool sm_codepage_name(sm_span label, char name[SM_CODEPAGE_NAME_MAX])
{
    char capitals[SM_CODEPAGE_NAME_MAX] = { 0 };
    size_t size = 0, name_size = 0;
    for (size_t i = 0; i < label.size && name_size + 1 < SM_CODEPAGE_NAME_MAX; i++) {
        unsigned byte = label.data[i];
        bool is_letter = (byte | 0x20) - 'a' < 26;
        if ((byte == '\r' || byte == '\n') && size)
            break;
        if (is_letter || byte - '0' < 10)
            name[name_size++] = capitals[size++] = (char)(is_letter ? byte & ~0x20u : byte);
        else if (byte == '-' || byte == '_') /* No slash: iconv would take what follows as an option. */
            name[name_size++] = (char)byte;
    }
    name[name_size] = 0;

    const char *key = without_vendor(capitals);
    if (!*key || !strcmp(key, "0") || !strcmp(key, "SYSTEM") || !strcmp(key, "DEFAULT"))
        return false;
    for (size_t i = 0; i < SM_COUNT(aliases); i++)
        if (!strcmp(key, aliases[i].label))
            return snprintf(name, SM_CODEPAGE_NAME_MAX, "%s", aliases[i].name) > 0;
    if (key[strspn(key, "0123456789")] || strlen(key) > 6)
        return true;
    long number = strtol(key, NULL, 10);
    if (starts_with(key, "8859"))
        return snprintf(name, SM_CODEPAGE_NAME_MAX, "ISO-8859-%.2s", key + 4) > 0;
    if (number > 28590 && number <= 28606)
        return snprintf(name, SM_CODEPAGE_NAME_MAX, "ISO-8859-%ld", number - 28590) > 0;
    return snprintf(name, SM_CODEPAGE_NAME_MAX, "CP%ld", number) > 0;
}

/* Returns 0 or iconv's errno. `text` and `room` become what is left of it and of `to`. */
static int convert(iconv_t handle, sm_span *text, bool is_last, char *to, size_t *room)
{
    char *from = (char *)text->data;
    int fault = iconv(handle, &from, &text->size, &to, room) == (size_t)-1 ? errno : 0;
    text->data = (const uint8_t *)from;
    if (is_last) /* Hebrew and Vietnamese hold a letter back, awaiting its accent. */
        iconv(handle, NULL, NULL, &to, room);
    return fault;
}

static bool keeps_ascii(iconv_t handle)
{
    static const char sample[] = "+Az 09.-";
    char result[sizeof sample] = { 0 };
    size_t room = sizeof sample - 1;
    sm_span text = sm_span_of(sample);
    return convert(handle, &text, true, result, &room) == 0 && !strcmp(sample, result);
}

static bool tabulate(sm_codepage *codepage)
{
    for (unsigned i = 0; i < SM_COUNT(codepage->utf8); i++) {
        uint8_t byte = (uint8_t)i;
        char result[4] = { (char)byte };
        size_t room = 3;
        int fault = i < 0x80 ? 0 : convert(codepage->handle, &(sm_span){ &byte, 1 }, true, result, &room);
        if (fault && fault != EILSEQ)
            return false;
        result[3] = (char)(i < 0x80 ? 1 : 3 - room);
        codepage->utf8[i] = sm_load_u32(result);
    }
    return true;
}

/* Returns how many bytes it wrote, or 0 if any byte of `text` has no character. */
static size_t look_up(const uint32_t *utf8, sm_span text, uint8_t *to)
{
    size_t size = 0;
    bool is_sound = true;
    for (size_t i = 0; i < text.size; i++) {
        uint32_t entry = utf8[text.data[i]];
        sm_store_u32(to + size, entry);
        size += entry >> 24;
        is_sound &= entry >> 24 != 0;
    }
    return is_sound ? size : 0;
}

sm_status sm_codepage_open_stream(sm_codepage *codepage, sm_budget *budget, const char *name, sm_error *error)
{
    if (!sm_budget_take(budget, ICONV_HEAP))
        return sm_fail_memory(error);
    iconv_t handle = iconv_open("UTF-8", name);
    if ((intptr_t)handle == -1) {
        sm_budget_give(budget, ICONV_HEAP);
        if (errno == ENOMEM)
            return sm_fail_memory(error);
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "this build knows no encoding called %s; name another with --encoding", name);
    }
    *codepage = (sm_codepage){ .budget = budget, .handle = handle };
    return SM_OK;
}

sm_status sm_codepage_open(sm_codepage *codepage, sm_budget *budget, const char *name, sm_error *error)
{
    SM_TRY(sm_codepage_open_stream(codepage, budget, name, error));
    codepage->is_single_byte = tabulate(codepage);
    if (keeps_ascii(codepage->handle))
        return SM_OK;
    sm_codepage_close(codepage);
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "the encoding %s is not a superset of ASCII; name another with --encoding", name);
}

void sm_codepage_close(sm_codepage *codepage)
{
    if (!codepage->budget)
        return;
    iconv_close(codepage->handle);
    sm_budget_give(codepage->budget, ICONV_HEAP);
    codepage->budget = NULL;
}

sm_decoded sm_codepage_continue(sm_codepage *codepage, sm_span *text, bool is_last, sm_buffer *into)
{
    size_t most = text->size < SIZE_MAX / MAX_GROWTH ? (text->size + 1) * MAX_GROWTH : SIZE_MAX, room = most;
    uint8_t *to = sm_buffer_reserve(into, most);
    if (!to)
        return SM_DECODED_WHOLE; /* The buffer remembers its failure. */
    size_t size = codepage->is_single_byte ? look_up(codepage->utf8, *text, to) : 0;
    into->size += size;
    if (size) {
        *text = (sm_span){ text->data + text->size, 0 };
        return SM_DECODED_WHOLE;
    }
    int fault = convert(codepage->handle, text, is_last, (char *)to, &room);
    into->size += most - room;
    if (fault == 0)
        return SM_DECODED_WHOLE;
    return fault == EINVAL ? SM_DECODED_CUT : SM_DECODED_INVALID;
}

sm_decoded sm_codepage_decode(sm_codepage *codepage, sm_span text, sm_buffer *into)
{
    return sm_codepage_continue(codepage, &text, true, into);
}

sm_status sm_fail_looks_like_utf8(const char *path, const char *authority, const char *name, sm_error *error)
{
    return sm_fail(
        error, SM_ERROR_DATA, path,
        "its text looks like UTF-8, but %s says %s; pass --encoding UTF-8, or --encoding %s if that "
        "is right",
        authority, name, name);
}
