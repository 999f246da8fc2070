/* S3's addresses and listings, as text. */
#ifndef SM_IO_REMOTE_S3_H
#define SM_IO_REMOTE_S3_H

#include "io/remote/reply.h"
#include "io/remote/url.h"

/* Each is NULL if it is not set. */
typedef struct {
    const char *key, *secret, *token, *region, *endpoint;
} sm_s3_settings;

sm_s3_settings sm_s3_settings_from_environment(void);

/* These become part of a host's name or of a header, so they must not hold just anything. */
bool sm_s3_is_region(const char *text);
sm_status sm_s3_check(const sm_s3_settings *settings, const sm_url *url, const char *name, sm_error *error);

/* Appends the HTTP address of a key, or with an empty path that of the bucket. The path is escaped as a
 * signature needs it, since libcurl before 8.14 signs it as it is. `endpoint` may be NULL. */
void sm_s3_put_address(const char *endpoint, const char *region, const sm_url *url, sm_buffer *into);

/* Appends the query for a page of keys, sorted and escaped likewise, with a NUL after it. */
void sm_s3_put_listing_query(sm_span prefix, sm_span token, bool wants_one_key, sm_buffer *into);

typedef struct {
    const char *key;
    uint64_t size, etag;
    uint64_t listed_time; /* A hash. */
} sm_s3_object;

typedef sm_status sm_s3_visitor(void *context, const sm_s3_object *object, sm_error *error);

/* Visits the objects of a page. Replaces `token` by that of the next page, or empties it after the last. */
sm_status sm_s3_read_page(sm_span page, sm_s3_visitor *visit, void *context, sm_buffer *token,
                          sm_error *error);

#endif
