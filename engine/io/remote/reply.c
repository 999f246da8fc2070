#include "io/remote/reply.h"

#include <stdio.h>
#include <xxhash.h>

#define LONGEST_REASON 160
#define MOST_DIGITS 18

static bool take_prefix(sm_span *text, const char *prefix)
{
    sm_span rest = *text, front;
    if (!sm_span_take(&rest, strlen(prefix), 1, &front) || !sm_span_is(front, prefix))
        return false;
    *text = rest;
    return true;
}

static sm_span trim(sm_span text)
{
    while (text.size && text.data[text.size - 1] <= ' ')
        text.size--;
    while (text.size && text.data[0] <= ' ')
        text = (sm_span){ text.data + 1, text.size - 1 };
    return text;
}

static void append_text(sm_span text, char *into, size_t size)
{
    size_t used = strlen(into);
    (void)snprintf(into + used, size - used, "%.*s", (int)SM_MIN(text.size, size), (const char *)text.data);
}

uint64_t sm_take_size(sm_span *text)
{
    uint64_t size = 0;
    size_t digits = 0;
    for (; digits < text->size && text->data[digits] - (unsigned)'0' < 10; digits++)
        size = size * 10 + (text->data[digits] - (unsigned)'0');
    sm_span taken;
    sm_span_take(text, digits, 1, &taken);
    return digits && digits <= MOST_DIGITS ? size : SM_UNKNOWN_SIZE;
}

/* A listing and a header may differ in their quotes, and a proxy may make a tag weak. */
uint64_t sm_hash_etag(sm_span etag)
{
    take_prefix(&etag, "W/");
    if (take_prefix(&etag, "\"") && etag.size)
        etag.size--;
    return etag.size ? XXH3_64bits(etag.data, etag.size) : 0;
}

static void read_status(sm_reply *reply, sm_span line)
{
    *reply = (sm_reply){ .length = SM_UNKNOWN_SIZE, .total = SM_UNKNOWN_SIZE };
    while (line.size && !take_prefix(&line, " "))
        line = (sm_span){ line.data + 1, line.size - 1 };
    uint64_t status = sm_take_size(&line);
    reply->status = (int)SM_MIN(status, 999);
    append_text(trim(line), reply->phrase, sizeof reply->phrase);
}

static void read_range(sm_reply *reply, sm_span value)
{
    take_prefix(&value, "bytes ");
    uint64_t first = sm_take_size(&value),
             last = take_prefix(&value, "-") ? sm_take_size(&value) : UINT64_MAX;
    take_prefix(&value, "*");
    reply->total = take_prefix(&value, "/") ? sm_take_size(&value) : SM_UNKNOWN_SIZE;
    if (first <= last && last < reply->total) {
        reply->first = first;
        reply->end = last + 1;
    }
}

void sm_reply_read_header(sm_reply *reply, sm_span line)
{
    const uint8_t *colon = line.size ? memchr(line.data, ':', line.size) : NULL;
    if (take_prefix(&line, "HTTP/")) {
        read_status(reply, line);
        return;
    }
    if (!colon)
        return;
    sm_span name = { line.data, (size_t)(colon - line.data) };
    sm_span value = trim((sm_span){ colon + 1, line.size - name.size - 1 });
    if (sm_span_is(name, "Content-Length"))
        reply->length = sm_take_size(&value);
    else if (sm_span_is(name, "Content-Range"))
        read_range(reply, value);
    else if (sm_span_is(name, "Content-Type"))
        reply->is_labelled_html = take_prefix(&value, "text/html");
    else if (sm_span_is(name, "ETag"))
        reply->validators.etag = sm_hash_etag(value);
    else if (sm_span_is(name, "Last-Modified"))
        reply->validators.modified = XXH3_64bits(value.data, value.size);
    else if (sm_span_is(name, "Location"))
        reply->leads_to_plain_http = take_prefix(&value, "http:");
    else if (sm_span_is(name, "Retry-After") && value.size && value.data[0] <= '9') /* And not a date. */
        reply->retry_after = sm_take_size(&value);
    else if (sm_span_is(name, "x-amz-bucket-region"))
        append_text(value, reply->region, sizeof reply->region);
}

void sm_reply_read_error(sm_reply *reply, sm_span bytes)
{
    append_text(bytes, reply->body, sizeof reply->body);
}

bool sm_reply_is_web_page(const sm_reply *reply, sm_span start)
{
    take_prefix(&start, "\xEF\xBB\xBF");
    start = trim(start);
    return take_prefix(&start, "<!DOCTYPE html") || take_prefix(&start, "<html") ||
           (reply->is_labelled_html && take_prefix(&start, "<") && !take_prefix(&start, "?xml"));
}

bool sm_xml_take(sm_span *text, const char *name, sm_span *content)
{
    char end_tag[40], tag[40];
    size_t size = (size_t)snprintf(tag, sizeof tag, "<%s>", name);
    (void)snprintf(end_tag, sizeof end_tag, "</%s>", name);
    const uint8_t *start = text->size ? sm_memmem(text->data, text->size, tag, size) : NULL;
    if (!start)
        return false;
    const uint8_t *limit = text->data + text->size;
    const uint8_t *end = sm_memmem(start, (size_t)(limit - start), end_tag, size + 1);
    if (!end)
        return false;
    *content = (sm_span){ start + size, (size_t)(end - start) - size };
    *text = (sm_span){ end + size + 1, (size_t)(limit - end) - size - 1 };
    return true;
}

static void append_reason(const char *lead, sm_span reason, sm_buffer *into)
{
    char safe[LONGEST_REASON];
    reason = trim(reason);
    if (reason.size)
        sm_buffer_format(into, "%s%s", lead, sm_printable(reason, safe, sizeof safe));
}

void sm_reply_explain(const sm_reply *reply, sm_buffer *into)
{
    static const char *const elements[] = { "Code", "Message", "title" };
    sm_span phrase = sm_span_of(reply->phrase), body = trim(sm_span_of(reply->body)), reason;
    sm_buffer_format(into, "%d", reply->status);
    append_reason(" ", phrase, into);
    if (body.size && body.data[0] != '<' && !sm_span_equal(body, phrase))
        append_reason(": ", body, into);
    for (size_t i = 0; body.size && body.data[0] == '<' && i < SM_COUNT(elements); i++)
        if (sm_xml_take(&(sm_span){ body.data, body.size }, elements[i], &reason))
            append_reason(": ", reason, into);
}
