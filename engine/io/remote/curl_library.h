/* libcurl, which is loaded when a job first meets a URL, and how it is set up for a request. */
#ifndef SM_IO_REMOTE_CURL_LIBRARY_H
#define SM_IO_REMOTE_CURL_LIBRARY_H

#include "base/error.h"

/* Says that `name` cannot be read for this reason, and how to pipe it in. */
sm_status sm_curl_fail_missing(const char *name, const char *reason, sm_error *error);

#ifdef SM_HAVE_CURL

/* The library that is loaded may be older than these headers, so the older options are the ones to use. */
#define CURL_DISABLE_DEPRECATION
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/library.h"
#include "io/remote/http.h"
#include "io/remote/s3.h"

#define EACH_CURL_FUNCTION(X)                                                                                \
    X(curl_global_init)                                                                                      \
    X(curl_easy_init)                                                                                        \
    X(curl_easy_setopt)                                                                                      \
    X(curl_easy_getinfo)                                                                                     \
    X(curl_easy_pause)                                                                                       \
    X(curl_easy_strerror)                                                                                    \
    X(curl_easy_cleanup)                                                                                     \
    X(curl_slist_append)                                                                                     \
    X(curl_slist_free_all)                                                                                   \
    X(curl_multi_init)                                                                                       \
    X(curl_multi_setopt)                                                                                     \
    X(curl_multi_add_handle)                                                                                 \
    X(curl_multi_remove_handle)                                                                              \
    X(curl_multi_perform)                                                                                    \
    X(curl_multi_poll)                                                                                       \
    X(curl_multi_info_read)                                                                                  \
    X(curl_multi_cleanup)

typedef struct {
    void *library;
    sm_budget *budget;
    EACH_CURL_FUNCTION(SM_DECLARE_FUNCTION)
} sm_curl;

/* One try at a request. */
typedef struct {
    CURL *easy;
    struct curl_slist *headers;
} sm_curl_handle;

sm_status sm_curl_load(sm_curl *curl, const char *name, sm_error *error);

/* Makes a handle with the request's address, range, credentials and rules. `region` matters only for S3.
 * Close it whatever the result. */
sm_status sm_curl_open(const sm_curl *curl, const sm_request *request, const sm_s3_settings *s3,
                       const char *region, sm_curl_handle *handle, sm_error *error);
void sm_curl_close(const sm_curl *curl, sm_curl_handle *handle);

#endif
#endif
