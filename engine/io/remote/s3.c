#include "io/remote/s3.h"

#include <stdlib.h>
#include <xxhash.h>

#define IN_HOST_NAME "abcdefghijklmnopqrstuvwxyz0123456789-"
#define IN_ANY_NAME IN_HOST_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

sm_s3_settings sm_s3_settings_from_environment(void)
{
    return (sm_s3_settings){ .key = setting("AWS_ACCESS_KEY_ID"),
                             .secret = setting("AWS_SECRET_ACCESS_KEY"),
                             .token = setting("AWS_SESSION_TOKEN"),
                             .region = setting("AWS_REGION"),
                             .endpoint = setting("AWS_ENDPOINT_URL") };
}

static bool consists_of(sm_span text, const char *allowed)
{
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(allowed, text.data[i]))
            return false;
    return text.size > 0;
}

bool sm_s3_is_region(const char *text)
{
    return strlen(text) < SM_REGION_SIZE && consists_of(sm_span_of(text), IN_ANY_NAME);
}

static bool has_line_break(const char *text)
{
    return text && strpbrk(text, "\r\n");
}

static const char *fault_of(const sm_s3_settings *settings, const sm_url *url)
{
    sm_url endpoint;
    if (url->login.size)
        return "keys do not go in the URL; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
    if (!consists_of(url->host, IN_ANY_NAME "."))
        return "a bucket's name has only letters, digits, dots, dashes and underscores; write "
               "s3://BUCKET/KEY";
    if (settings->key && !settings->secret)
        return "AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not; set both or neither";
    if (has_line_break(settings->key) || has_line_break(settings->token))
        return "AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN holds a line break; set it without one";
    if (settings->region && !sm_s3_is_region(settings->region))
        return "AWS_REGION is not the name of a region; set it to one such as eu-north-1";
    if (settings->endpoint && (!sm_url_parse(settings->endpoint, &endpoint) || endpoint.is_s3))
        return "AWS_ENDPOINT_URL must start with https:// or http://";
    return NULL;
}

sm_status sm_s3_check(const sm_s3_settings *settings, const sm_url *url, const char *name, sm_error *error)
{
    const char *fault = fault_of(settings, url);
    return fault ? sm_fail(error, SM_ERROR_USAGE, name, "%s", fault) : SM_OK;
}

void sm_s3_put_address(const char *endpoint, const char *region, const sm_url *url, sm_buffer *into)
{
    int bucket_size = (int)url->host.size;
    const char *bucket = (const char *)url->host.data;
    const char *domain = strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
    if (endpoint) {
        size_t size = strlen(endpoint);
        while (endpoint[size - 1] == '/')
            size--;
        sm_buffer_format(into, "%.*s/%.*s", (int)size, endpoint, bucket_size, bucket);
    } else if (consists_of(url->host, IN_HOST_NAME)) {
        sm_buffer_format(into, "https://%.*s.s3.%s.%s%s", bucket_size, bucket, region, domain,
                         url->path.size ? "" : "/");
    } else { /* Amazon's certificate does not cover a name with dots. */
        sm_buffer_format(into, "https://s3.%s.%s/%.*s", region, domain, bucket_size, bucket);
    }
    sm_url_encode(url->path, "/", into);
}

void sm_s3_put_listing_query(sm_span prefix, sm_span token, bool wants_one_key, sm_buffer *into)
{
    sm_buffer_text(into, token.size ? "?continuation-token=" : "?");
    sm_url_encode(token, "", into);
    sm_buffer_format(into, "%sencoding-type=url&list-type=2%s%s", token.size ? "&" : "",
                     wants_one_key ? "&max-keys=1" : "", prefix.size ? "&prefix=" : "");
    sm_url_encode(prefix, "", into);
    sm_buffer_format(into, "%s", "");
}

/* ---- Listings ---- */

/* The character that "&name;" stands for, or -1. Servers escape none but those of ASCII. */
static int entity_value(sm_span name)
{
    static const char *const names[] = { "amp", "lt", "gt", "quot", "apos" };
    for (size_t i = 0; i < SM_COUNT(names); i++)
        if (sm_span_is(name, names[i]))
            return "&<>\"'"[i];
    if (name.size < 2 || name.data[0] != '#')
        return -1;
    int base = name.data[1] == 'x' ? 16 : 10, value = 0;
    for (size_t i = base == 16 ? 2 : 1; i < name.size; i++) {
        int digit = sm_hex_digit(name.data[i]);
        if (digit < 0 || (value = value * base + digit) > 0x7F)
            return -1;
    }
    return value;
}

/* Replaces `into` by the text of an element, which is empty if that is absent. */
static void read_element(sm_span parent, const char *name, sm_buffer *into)
{
    sm_span text = { 0 };
    sm_xml_take(&parent, name, &text);
    into->size = 0;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t *at = text.data + i;
        const uint8_t *end = *at == '&' ? memchr(at, ';', SM_MIN(text.size - i, sizeof "&#x0000;")) : NULL;
        int value = end ? entity_value((sm_span){ at + 1, (size_t)(end - at) - 1 }) : -1;
        sm_buffer_byte(into, value < 0 ? *at : (uint8_t)value);
        i += value < 0 ? 0 : (size_t)(end - at);
    }
}

static bool says(sm_span page, const char *name, const char *value)
{
    sm_span text;
    return sm_xml_take(&page, name, &text) && sm_span_is(text, value);
}

static sm_status fail_damaged(sm_error *error)
{
    return sm_fail(error, SM_ERROR_IO, NULL,
                   "the server's answer is not a whole S3 listing; check the bucket and AWS_ENDPOINT_URL");
}

typedef struct {
    bool has_escaped_keys;
    sm_buffer text, key;
} page_reader;

static sm_status read_object(page_reader *reader, sm_span entry, sm_s3_object *object, sm_error *error)
{
    sm_buffer *text = &reader->text, *key = &reader->key;
    read_element(entry, "ETag", text);
    object->etag = sm_hash_etag(sm_buffer_span(text));
    read_element(entry, "LastModified", text);
    object->listed_time = XXH3_64bits(text->data, text->size);
    read_element(entry, "Size", text);
    object->size = sm_take_size(&(sm_span){ text->data, text->size });
    read_element(entry, "Key", reader->has_escaped_keys ? text : key);
    if (reader->has_escaped_keys) {
        key->size = 0;
        sm_url_decode(sm_buffer_span(text), true, key);
    }
    sm_buffer_format(key, "%s", "");
    if (text->failed || key->failed)
        return sm_fail_memory(error);
    object->key = (const char *)key->data;
    bool is_whole = key->size && strlen(object->key) == key->size && object->size != SM_UNKNOWN_SIZE;
    return is_whole ? SM_OK : fail_damaged(error);
}

static sm_status read_token(sm_span page, sm_buffer *token, sm_error *error)
{
    uint64_t before = XXH3_64bits(token->data, token->size);
    token->size = 0;
    if (!says(page, "IsTruncated", "true"))
        return SM_OK;
    read_element(page, "NextContinuationToken", token);
    SM_TRY(sm_buffer_status(token, error));
    return token->size && XXH3_64bits(token->data, token->size) != before ? SM_OK : fail_damaged(error);
}

sm_status sm_s3_read_page(sm_span page, sm_s3_visitor *visit, void *context, sm_buffer *token,
                          sm_error *error)
{
    static const char end_tag[] = "</ListBucketResult>";
    if (!page.size || !sm_memmem(page.data, page.size, end_tag, strlen(end_tag)))
        return fail_damaged(error);
    page_reader reader = { .has_escaped_keys = says(page, "EncodingType", "url"),
                           .text = sm_buffer_on(token->budget),
                           .key = sm_buffer_on(token->budget) };
    sm_status status = read_token(page, token, error);
    for (sm_span entry; status == SM_OK && sm_xml_take(&page, "Contents", &entry);) {
        sm_s3_object object;
        if ((status = read_object(&reader, entry, &object, error)) == SM_OK)
            status = visit(context, &object, error);
    }
    sm_buffer_free(&reader.text);
    sm_buffer_free(&reader.key);
    return status;
}
