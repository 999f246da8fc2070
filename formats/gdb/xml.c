#include "gdb/xml.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

#define LONGEST_REFERENCE 12 /* As in &#x10FFFF; */

static void drop_until(sm_span *text, const uint8_t *at)
{
    *text = (sm_span){ at, text->size - (size_t)(at - text->data) };
}

/* Moves `rest` past the next tag that starts with `opening`, and gives that tag. */
static bool take_tag(sm_span *rest, const char *opening, sm_span *tag)
{
    size_t size = strlen(opening);
    for (const uint8_t *at; rest->size && (at = sm_memmem(rest->data, rest->size, opening, size));) {
        drop_until(rest, at + size);
        if (!rest->size || !strchr("/> \t\r\n", rest->data[0]))
            continue;
        const uint8_t *end = memchr(rest->data, '>', rest->size);
        if (!end)
            return false;
        drop_until(rest, end + 1);
        *tag = (sm_span){ at, (size_t)(end + 1 - at) };
        return true;
    }
    return false;
}

bool sm_xml_next(sm_span *rest, const char *name, sm_span *content)
{
    char opening[48];
    sm_span tag;
    snprintf(opening, sizeof opening, "<%s", name);
    if (!take_tag(rest, opening, &tag))
        return false;
    *content = (sm_span){ rest->data, 0 };
    if (tag.data[tag.size - 2] == '/')
        return true;
    snprintf(opening, sizeof opening, "</%s", name);
    if (!take_tag(rest, opening, &tag))
        return false;
    content->size = (size_t)(tag.data - content->data);
    return true;
}

sm_span sm_xml_get(sm_span xml, const char *name)
{
    sm_span content;
    return sm_xml_next(&xml, name, &content) ? content : sm_span_of("");
}

/* `name` lies between the & and the semicolon. False if it stands for no character. */
static bool add_reference(sm_span name, sm_buffer *into)
{
    static const char *const names[] = { "amp", "lt", "gt", "quot", "apos" };
    for (size_t i = 0; i < SM_COUNT(names); i++) {
        if (sm_span_is(name, names[i])) {
            sm_buffer_byte(into, (uint8_t) "&<>\"'"[i]);
            return true;
        }
    }
    char digits[LONGEST_REFERENCE] = { 0 }, *end;
    memcpy(digits, name.data, name.size);
    bool is_hex = digits[1] == 'x';
    unsigned long code = strtoul(digits + 1 + is_hex, &end, is_hex ? 16 : 10);
    if (digits[0] != '#' || *end || !code || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return false;
    sm_span character = sm_utf8_encode((uint32_t)code, (uint8_t[4]){ 0 });
    sm_buffer_append(into, character.data, character.size);
    return true;
}

size_t sm_xml_add_text(sm_span content, sm_buffer *into)
{
    size_t start = into->size;
    while (content.size) {
        const uint8_t *at = content.data;
        const uint8_t *end = *at == '&' ? memchr(at, ';', SM_MIN(content.size, LONGEST_REFERENCE)) : NULL;
        if (!end || !add_reference((sm_span){ at + 1, (size_t)(end - at) - 1 }, into)) {
            sm_buffer_byte(into, *at);
            end = at;
        }
        drop_until(&content, end + 1);
    }
    sm_buffer_byte(into, 0);
    return start;
}
