/* Any text as a server's headers, error and listing, and as a URL. No connection is opened. */
#include <stdlib.h>

#include "io/remote/s3.h"

static sm_status check_object(void *context, const sm_s3_object *object, sm_error *error)
{
    (void)context, (void)error;
    if (!*object->key || object->size == SM_UNKNOWN_SIZE)
        abort();
    return SM_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_budget budget = { 0 };
    sm_span all = { data, size }, line;
    sm_buffer text = sm_buffer_on(&budget), token = text;
    sm_reply reply = { .total = SM_UNKNOWN_SIZE };
    sm_error error;
    for (sm_span rest = all; rest.size;) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        sm_span_take(&rest, end ? (size_t)(end - rest.data) + 1 : rest.size, 1, &line);
        sm_reply_read_header(&reply, line);
        if (reply.first > reply.end)
            abort();
    }
    char *url = sm_copy_text(&budget, all);
    sm_reply_is_web_page(&reply, all);
    sm_reply_read_error(&reply, all);
    sm_mask_url_secrets(reply.body, url, &budget);
    sm_reply_explain(&reply, &text);
    sm_hide_secrets(url);
    sm_s3_read_page(all, check_object, NULL, &token, &error);
    sm_free(&budget, url);
    sm_buffer_free(&text);
    sm_buffer_free(&token);
    return 0;
}
