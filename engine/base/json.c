#include "base/json.h"

#include "base/number.h"
#include "base/utf8.h"

#define REPLACEMENT 0xFFFDu

/* The letters that may follow a backslash, and what each stands for. */
static const char ESCAPE_LETTERS[] = "\"\\/bfnrt", ESCAPE_MEANINGS[] = "\"\\/\b\f\n\r\t";

static const char *find_in(const char *letters, uint8_t byte)
{
    return byte ? strchr(letters, byte) : NULL;
}

static const uint8_t *skip_blanks(const uint8_t *at, const uint8_t *end)
{
    while (at < end && sm_json_is_blank(*at))
        at++;
    return at;
}

static bool accept(const uint8_t **at, const uint8_t *end, uint8_t byte)
{
    if (*at == end || **at != byte)
        return false;
    ++*at;
    return true;
}

static bool accept_digits(const uint8_t **at, const uint8_t *end)
{
    const uint8_t *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

static bool accept_number(const uint8_t **at, const uint8_t *end)
{
    accept(at, end, '-');
    if (!accept(at, end, '0') && !accept_digits(at, end))
        return false;
    if (accept(at, end, '.') && !accept_digits(at, end))
        return false;
    if (!accept(at, end, 'e') && !accept(at, end, 'E'))
        return true;
    if (!accept(at, end, '+'))
        accept(at, end, '-');
    return accept_digits(at, end);
}

static bool accept_word(const uint8_t **at, const uint8_t *end, const char *word)
{
    while (*word && accept(at, end, (uint8_t)*word))
        word++;
    return !*word;
}

/* Reads \uXXXX. On false, nothing changes. */
static bool accept_code_unit(const uint8_t **at, const uint8_t *end, uint32_t *unit)
{
    if (end - *at < 6 || (*at)[0] != '\\' || (*at)[1] != 'u')
        return false;
    uint32_t value = 0;
    for (size_t i = 2; i < 6; i++) {
        uint32_t digit = (uint32_t)(*at)[i] - '0', letter = ((uint32_t)(*at)[i] | 0x20) - 'a';
        if (digit > 9 && letter > 5)
            return false;
        value = value * 16 + (digit <= 9 ? digit : letter + 10);
    }
    *unit = value;
    *at += 6;
    return true;
}

static sm_json_fault skip_string(const uint8_t **at, const uint8_t *end)
{
    if (!accept(at, end, '"'))
        return SM_JSON_SYNTAX;
    while ((*at = sm_json_skip_plain(*at, end)) < end) {
        uint32_t unit;
        if (accept(at, end, '"'))
            return SM_JSON_SOUND;
        if (**at >= 0x80) {
            size_t size = sm_utf8_character((sm_span){ *at, (size_t)(end - *at) });
            if (!size)
                return SM_JSON_NOT_UTF8;
            *at += size;
        } else if (**at == '\\' && end - *at > 1 && find_in(ESCAPE_LETTERS, (*at)[1])) {
            *at += 2;
        } else if (!accept_code_unit(at, end, &unit)) {
            break;
        }
    }
    return SM_JSON_SYNTAX;
}

static sm_json_fault skip_value(const uint8_t **at, const uint8_t *end, int depth);

static sm_json_fault skip_container(const uint8_t **at, const uint8_t *end, int depth)
{
    if (depth == SM_JSON_MAX_DEPTH)
        return SM_JSON_TOO_DEEP;
    uint8_t closer = **at == '{' ? '}' : ']';
    *at = skip_blanks(*at + 1, end);
    if (accept(at, end, closer))
        return SM_JSON_SOUND;
    do {
        sm_json_fault fault;
        if (closer == '}') {
            *at = skip_blanks(*at, end);
            if ((fault = skip_string(at, end)) != SM_JSON_SOUND)
                return fault;
            *at = skip_blanks(*at, end);
            if (!accept(at, end, ':'))
                return SM_JSON_SYNTAX;
        }
        if ((fault = skip_value(at, end, depth + 1)) != SM_JSON_SOUND)
            return fault;
        *at = skip_blanks(*at, end);
    } while (accept(at, end, ','));
    return accept(at, end, closer) ? SM_JSON_SOUND : SM_JSON_SYNTAX;
}

static sm_json_fault skip_value(const uint8_t **at, const uint8_t *end, int depth)
{
    *at = skip_blanks(*at, end);
    uint8_t first = *at < end ? **at : 0;
    if (first == '"')
        return skip_string(at, end);
    if (first == '{' || first == '[')
        return skip_container(at, end, depth);
    const char *word = NULL;
    if (first == 't')
        word = "true";
    else if (first == 'f')
        word = "false";
    else if (first == 'n')
        word = "null";
    return (word ? accept_word(at, end, word) : accept_number(at, end)) ? SM_JSON_SOUND : SM_JSON_SYNTAX;
}

sm_json_fault sm_json_skip(const uint8_t **at, const uint8_t *end)
{
    return skip_value(at, end, 0);
}

bool sm_json_take(sm_span *text, sm_span *value)
{
    if (!text->size)
        return false;
    const uint8_t *end = text->data + text->size, *start = skip_blanks(text->data, end), *at = start;
    if (sm_json_skip(&at, end) != SM_JSON_SOUND)
        return false;
    *value = (sm_span){ start, (size_t)(at - start) };
    *text = (sm_span){ at, (size_t)(end - at) };
    return true;
}

/* Splits off one of `marks`, after any blanks. */
static bool take_mark(sm_span *text, const char *marks)
{
    size_t i = 0;
    while (i < text->size && sm_json_is_blank(text->data[i]))
        i++;
    sm_span taken;
    return i < text->size && find_in(marks, text->data[i]) && sm_span_take(text, i + 1, 1, &taken);
}

bool sm_json_next(sm_span *rest, sm_span *key, sm_span *value)
{
    sm_span text = *rest, name = { 0 }, item;
    if (!take_mark(&text, "[{,") || !sm_json_take(&text, &item))
        return false;
    if (item.data[0] == '"' && take_mark(&text, ":")) {
        name = item;
        if (!sm_json_take(&text, &item))
            return false;
    }
    if (key)
        *key = name;
    *value = item;
    *rest = text;
    return true;
}

bool sm_json_member(sm_span object, const char *key, sm_span *value)
{
    sm_span name, item;
    while (sm_json_next(&object, &name, &item)) {
        if (sm_json_is(name, key)) {
            *value = item;
            return true;
        }
    }
    return false;
}

/* Reads the sound escape at `*at` as a code point. Half a pair stays a surrogate. */
static uint32_t read_escape(const uint8_t **at, const uint8_t *end)
{
    uint32_t high, low;
    if (!accept_code_unit(at, end, &high)) {
        const char *letter = find_in(ESCAPE_LETTERS, (*at)[1]);
        *at += 2;
        return letter ? (uint8_t)ESCAPE_MEANINGS[letter - ESCAPE_LETTERS] : REPLACEMENT;
    }
    const uint8_t *after = *at;
    if (high >> 10 != 0xD800 >> 10 || !accept_code_unit(&after, end, &low) || low >> 10 != 0xDC00 >> 10)
        return high;
    *at = after;
    return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

static bool is_surrogate(uint32_t code)
{
    return code >= 0xD800 && code <= 0xDFFF;
}

static sm_span encode_utf8(uint32_t code, uint8_t into[4])
{
    return sm_utf8_encode(is_surrogate(code) ? REPLACEMENT : code, into);
}

size_t sm_json_unescape(sm_span inside, sm_buffer *into)
{
    size_t halves = 0;
    const uint8_t *at = inside.data, *end = at + inside.size, *escape;
    while ((escape = memchr(at, '\\', (size_t)(end - at)))) {
        sm_buffer_append(into, at, (size_t)(escape - at));
        at = escape;
        uint32_t code = read_escape(&at, end);
        halves += is_surrogate(code);
        sm_span character = encode_utf8(code, (uint8_t[4]){ 0 });
        sm_buffer_append(into, character.data, character.size);
    }
    sm_buffer_append(into, at, (size_t)(end - at));
    return halves;
}

static bool inside_of(sm_span value, sm_span *inside)
{
    sm_span string;
    if (!sm_json_take(&value, &string) || string.data[0] != '"')
        return false;
    *inside = (sm_span){ string.data + 1, string.size - 2 };
    return true;
}

bool sm_json_unquote(sm_span value, sm_buffer *into)
{
    sm_span inside;
    if (!inside_of(value, &inside))
        return false;
    sm_json_unescape(inside, into);
    return true;
}

bool sm_json_is(sm_span value, const char *text)
{
    sm_span inside, wanted = sm_span_of(text), taken;
    if (!inside_of(value, &inside))
        return false;
    for (const uint8_t *at = inside.data, *end = at + inside.size; at < end;) {
        uint8_t bytes[4];
        sm_span next = *at == '\\' ? encode_utf8(read_escape(&at, end), bytes) : (sm_span){ at++, 1 };
        if (!sm_span_take(&wanted, next.size, 1, &taken) || !sm_span_equal(taken, next))
            return false;
    }
    return wanted.size == 0;
}

bool sm_json_number(sm_span value, double *number)
{
    sm_span text;
    return sm_json_take(&value, &text) && sm_parse_double(text, '.', number) == text.size;
}

void sm_json_append_member(sm_buffer *buffer, const char *key, const char *text)
{
    if (!text)
        return;
    sm_buffer_format(buffer, ",\"%s\":", key);
    sm_json_append_string(buffer, sm_span_of(text));
}

void sm_json_append_compact(sm_buffer *buffer, sm_span value)
{
    for (const uint8_t *at = value.data, *end = at + value.size; (at = skip_blanks(at, end)) < end;) {
        const uint8_t *start = at;
        while (at < end && !sm_json_is_blank(*at)) {
            if (*at == '"')
                skip_string(&at, end);
            else
                at++;
        }
        sm_buffer_append(buffer, start, (size_t)(at - start));
    }
}

/* Appends the character at the front of `text`, which is not plain, and returns its size. */
static size_t append_special(sm_buffer *buffer, sm_span text)
{
    if (text.data[0] >= 0x80) {
        size_t size = sm_utf8_character(text);
        sm_buffer_append(buffer, size ? text.data : (const uint8_t *)"\xEF\xBF\xBD", size ? size : 3);
        return SM_MAX(size, 1);
    }
    const char *meaning = find_in(ESCAPE_MEANINGS, text.data[0]);
    if (meaning)
        sm_buffer_append(buffer, (char[]){ '\\', ESCAPE_LETTERS[meaning - ESCAPE_MEANINGS] }, 2);
    else
        sm_buffer_format(buffer, "\\u%04x", text.data[0]);
    return 1;
}

void sm_json_append_string(sm_buffer *buffer, sm_span text)
{
    sm_buffer_byte(buffer, '"');
    for (size_t done = 0; done < text.size;) {
        const uint8_t *start = text.data + done;
        size_t plain = (size_t)(sm_json_skip_plain(start, text.data + text.size) - start);
        sm_buffer_append(buffer, start, plain);
        done += plain;
        if (done < text.size)
            done += append_special(buffer, (sm_span){ start + plain, text.size - done });
    }
    sm_buffer_byte(buffer, '"');
}
