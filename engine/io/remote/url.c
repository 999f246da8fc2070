#include "io/remote/url.h"

#include <stdio.h>

#define LEAST_TELLING 4 /* A shorter word may be part of a longer one by chance. */
#define LEAST_FRAGMENT 8

static sm_span between(const char *start, const char *end)
{
    return (sm_span){ (const uint8_t *)start, (size_t)(end - start) };
}

/* Whether the text cannot be a host, as what follows its colon is no port. */
static bool starts_as_login(const char *text)
{
    const char *colon = text + strcspn(text, ":/?#[");
    return *colon == ':' && !strchr("/?# ", colon[1 + strspn(colon + 1, "0123456789")]);
}

/* People paste passwords without escaping them, so one may hold a slash or an "@". */
static const char *find_host(const char *authority)
{
    const char *host = authority, *at = strchr(authority, '@');
    if (at && starts_as_login(authority))
        host = at + 1;
    for (size_t size; host[size = strcspn(host, "@/?#")] == '@';)
        host += size + 1;
    return host;
}

static bool parse_any_scheme(const char *text, sm_url *url)
{
    const char *colon = text + strcspn(text, ":/");
    if (strncmp(colon, "://", 3) != 0)
        return false;
    const char *authority = colon + 3, *host = find_host(authority);
    url->is_s3 = sm_span_is(between(text, colon), "s3");
    const char *path = host + strcspn(host, url->is_s3 ? "/" : "/?#");
    const char *query = path + strcspn(path, url->is_s3 ? "" : "?#");
    url->scheme = between(text, authority);
    url->login = between(authority, host > authority ? host - 1 : host);
    url->host = between(host, path);
    url->path = between(path, query);
    url->query = between(query, query + strcspn(query, "#"));
    return true;
}

bool sm_has_scheme(const char *text)
{
    sm_url url;
    return text && parse_any_scheme(text, &url);
}

bool sm_url_parse(const char *text, sm_url *url)
{
    *url = (sm_url){ 0 };
    return sm_list_has("http,https,s3", between(text, text + strcspn(text, ":/"))) &&
           parse_any_scheme(text, url);
}

void sm_hide_secrets(char *path)
{
    sm_url url;
    if (!path || !parse_any_scheme(path, &url))
        return;
    size_t size = url.host.size + url.path.size;
    memmove(path + url.scheme.size, url.host.data, size);
    path[url.scheme.size + size] = '\0';
}

sm_status sm_refuse_url(const char *url, const char *why, sm_error *error)
{
    char name[4 * sizeof error->path];
    sm_url parts = { 0 };
    parse_any_scheme(url, &parts);
    (void)snprintf(name, sizeof name, "%.*s%.*s", (int)parts.scheme.size, url,
                   (int)(parts.host.size + parts.path.size), (const char *)parts.host.data);
    return sm_fail(error, SM_ERROR_USAGE, name, "%s", why);
}

static bool is_letter_or_digit(uint8_t byte)
{
    return (byte | 0x20u) - 'a' < 26 || byte - (unsigned)'0' < 10;
}

void sm_url_encode(sm_span text, const char *also_plain, sm_buffer *into)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (is_letter_or_digit(byte) || (byte && (strchr("-._~", byte) || strchr(also_plain, byte))))
            sm_buffer_byte(into, byte);
        else
            sm_buffer_format(into, "%%%02X", byte);
    }
}

void sm_url_decode(sm_span text, bool plus_is_blank, sm_buffer *into)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        int high = byte == '%' && i + 2 < text.size ? sm_hex_digit(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : sm_hex_digit(text.data[i + 2]);
        if (low >= 0) {
            byte = (uint8_t)(high << 4 | low);
            i += 2;
        } else if (byte == '+' && plus_is_blank) {
            byte = ' ';
        }
        sm_buffer_byte(into, byte);
    }
}

/* ---- Masking ---- */

static bool is_in_word(uint8_t byte)
{
    return is_letter_or_digit(byte) || byte >= 0x80;
}

static bool take_word(sm_span *text, sm_span *word)
{
    size_t start = 0;
    while (start < text->size && !is_in_word(text->data[start]))
        start++;
    size_t end = start;
    while (end < text->size && is_in_word(text->data[end]))
        end++;
    sm_span_take(text, start, 1, word);
    sm_span_take(text, end - start, 1, word);
    return word->size > 0;
}

/* The server may have run a secret into other letters, or cut it short. */
static bool betrays(sm_span word, sm_span secret)
{
    for (sm_span part; take_word(&secret, &part);)
        if (sm_span_equal(word, part) ||
            (part.size >= LEAST_TELLING && sm_memmem(word.data, word.size, part.data, part.size)) ||
            (word.size >= LEAST_FRAGMENT && sm_memmem(part.data, part.size, word.data, word.size)))
            return true;
    return false;
}

void sm_mask_secret(char *text, sm_span secret)
{
    for (sm_span rest = sm_span_of(text), word; take_word(&rest, &word);)
        if (betrays(word, secret))
            memset(text + ((const char *)word.data - text), '*', word.size);
}

static void mask_words_after(char *text, const char *lead)
{
    while ((text = strstr(text, lead))) {
        text += strlen(lead);
        memset(text, '*', strcspn(text, " \r\n\"<"));
    }
}

/* The names in a query are common words, which a server's reason may need. */
static void append_values(sm_span query, sm_buffer *into)
{
    size_t start = into->size;
    bool is_in_value = false;
    for (size_t i = 0; i < query.size; i++) {
        if (query.data[i] == '&') {
            start = into->size;
            is_in_value = false;
        } else if (query.data[i] == '=' && !is_in_value) {
            into->size = start;
            is_in_value = true;
        }
        sm_buffer_byte(into, query.data[i]);
    }
}

void sm_mask_url_secrets(char *text, const char *url, sm_budget *budget)
{
    sm_url parts;
    sm_buffer secrets = sm_buffer_on(budget), decoded = secrets;
    mask_words_after(text, "?");
    mask_words_after(text, "Basic ");
    if (!url || !sm_url_parse(url, &parts))
        return;
    sm_buffer_append(&secrets, parts.login.data, parts.login.size);
    append_values(parts.query, &secrets);
    sm_url_decode(sm_buffer_span(&secrets), false, &decoded);
    sm_mask_secret(text, sm_buffer_span(&secrets));
    sm_mask_secret(text, sm_buffer_span(&decoded));
    if (secrets.failed || decoded.failed)
        *text = '\0';
    sm_buffer_free(&secrets);
    sm_buffer_free(&decoded);
}
