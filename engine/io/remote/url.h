/* The parts of a URL, and the keeping of its secrets. */
#ifndef SM_IO_REMOTE_URL_H
#define SM_IO_REMOTE_URL_H

#include "base/buffer.h"

typedef struct {
    sm_span scheme; /* With its "://". */
    sm_span login;  /* USER:PASSWORD, without its "@". */
    sm_span host;   /* With any port. In S3, the bucket. */
    sm_span path;   /* With its first slash. In S3 it is not escaped, and runs to the end. */
    sm_span query;  /* With its "?". */
    bool is_s3;
} sm_url;

/* False unless the scheme is http, https or s3. */
bool sm_url_parse(const char *text, sm_url *url);

static inline bool sm_is_url(const char *text)
{
    sm_url url;
    return text && sm_url_parse(text, &url);
}

/* Also true of the URLs that cannot be read, such as ftp://. */
bool sm_has_scheme(const char *text);

static inline bool sm_is_s3_url(const char *text)
{
    sm_url url;
    return sm_url_parse(text, &url) && url.is_s3;
}

static inline bool sm_is_s3_prefix(const char *text)
{
    return sm_is_s3_url(text) && text[strlen(text) - 1] == '/';
}

/* Gives SM_ERROR_USAGE with `why`, at the URL without its secrets. */
sm_status sm_refuse_url(const char *url, const char *why, sm_error *error);

/* Percent-encodes all but letters, digits, "-._~" and the characters of `also_plain`. */
void sm_url_encode(sm_span text, const char *also_plain, sm_buffer *into);

void sm_url_decode(sm_span text, bool plus_is_blank, sm_buffer *into);

/* Overwrites with asterisks each word of `secret` that `text` repeats, so that it is hidden however the
 * punctuation between them is escaped. */
void sm_mask_secret(char *text, sm_span secret);

/* The same for the login and the query's values of a URL. It also masks whatever looks like a query, or like
 * an Authorization header. If memory runs out, it empties the text. */
void sm_mask_url_secrets(char *text, const char *url, sm_budget *budget);

#endif
