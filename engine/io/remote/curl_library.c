#include "io/remote/curl_library.h"

#include "base/system.h"
#include "io/remote/url.h"

sm_status sm_curl_fail_missing(const char *name, const char *reason, sm_error *error)
{
    sm_url url;
    sm_url_parse(name, &url);
    return sm_fail(error, SM_ERROR_UNSUPPORTED, name,
                   "reading a URL needs libcurl, %s; pipe the file in, as with %s | shapemill convert - "
                   "OUTPUT --from FORMAT",
                   reason, url.is_s3 ? "aws s3 cp URL -" : "curl -fL URL");
}

#ifdef SM_HAVE_CURL

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_REDIRECTS 10L
#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define PLAIN_IN_URL "%/:?@!$&'()*+,;=[]" /* Only what cannot stand in a URL is escaped for the user. */

sm_status sm_curl_load(sm_curl *curl, const char *name, sm_error *error)
{
    static const char *const names[] = { "libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib" };
    for (size_t i = 0; i < SM_COUNT(names) && !curl->library; i++)
        curl->library = sm_library_open(names[i]);
    bool found = true;
#define FIND(function) found = found && sm_library_find(curl->library, #function, (void *)&curl->function);
    EACH_CURL_FUNCTION(FIND)
#undef FIND
    /* It is never cleaned up, as the rest of the process may be using it. */
    if (!found || curl->curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return sm_curl_fail_missing(name, "and libcurl.so.4 cannot be loaded; install it, or else", error);
    return SM_OK;
}

/* A failure is remembered, so that a run of options needs one check at its end. */
typedef struct {
    const sm_curl *curl;
    sm_curl_handle *handle;
    sm_buffer text;
    CURLcode result;
} setup;

static void note(setup *s, CURLcode result)
{
    s->result = s->result == CURLE_OK ? result : s->result;
}

static void set_number(setup *s, CURLoption option, long value)
{
    note(s, s->curl->curl_easy_setopt(s->handle->easy, option, value));
}

static void set_text(setup *s, CURLoption option, const char *value)
{
    note(s, s->curl->curl_easy_setopt(s->handle->easy, option, value));
}

/* Gives what has been put in `text`, and empties that. */
static const char *take_text(setup *s)
{
    sm_buffer_byte(&s->text, 0);
    s->text.size = 0;
    return s->text.failed ? "" : (const char *)s->text.data;
}

static void add_header(setup *s, const char *name, const char *value)
{
    sm_buffer_format(&s->text, "%s: %s", name, value);
    struct curl_slist *longer = s->curl->curl_slist_append(s->handle->headers, take_text(s));
    if (longer)
        s->handle->headers = longer;
    else
        note(s, CURLE_OUT_OF_MEMORY);
}

/* With a folder of certificates, libcurl would load the whole bundle again for each connection. */
static void choose_certificates(setup *s)
{
    const char *bundle = getenv("SSL_CERT_FILE");
    if (bundle && *bundle)
        set_text(s, CURLOPT_CAINFO, bundle);
    else
        bundle = NULL;
#if CURL_AT_LEAST_VERSION(7, 84, 0)
    if (!bundle)
        s->curl->curl_easy_getinfo(s->handle->easy, CURLINFO_CAINFO, &bundle);
#endif
    if (bundle) /* Some builds know no folder, and so refuse the option. */
        s->curl->curl_easy_setopt(s->handle->easy, CURLOPT_CAPATH, NULL);
}

static void aim_at_web(setup *s, const sm_request *request, const sm_url *name)
{
    sm_url given;
    sm_url_parse(request->given, &given);
    sm_buffer_append(&s->text, given.scheme.data, given.scheme.size);
    sm_buffer_append(&s->text, given.host.data, given.host.size);
    sm_url_encode(name->path, PLAIN_IN_URL, &s->text);
    sm_url_encode(given.query, PLAIN_IN_URL, &s->text);
    set_text(s, CURLOPT_URL, take_text(s));
    set_number(s, CURLOPT_FOLLOWLOCATION, 1);
    if (given.login.size) { /* libcurl sends it to no other host or port. */
        sm_url_decode(given.login, false, &s->text);
        set_text(s, CURLOPT_USERPWD, take_text(s));
    }
}

static void aim_at_s3(setup *s, const sm_request *request, sm_url name, const sm_s3_settings *s3,
                      const char *region)
{
    name.path.size = request->listing ? 0 : name.path.size;
    sm_s3_put_address(s3->endpoint, region, &name, &s->text);
    sm_buffer_text(&s->text, request->listing ? request->listing : "");
    set_text(s, CURLOPT_URL, take_text(s));
    /* Only a key with such a part needs it, and a recent libcurl will not sign a request that has it. */
    set_number(s, CURLOPT_PATH_AS_IS,
               sm_memmem(name.path.data, name.path.size, "/./", 3) ||
                   sm_memmem(name.path.data, name.path.size, "/../", 4));
    /* libcurl would take the session's token along to any host. */
    set_number(s, CURLOPT_FOLLOWLOCATION, s3->key == NULL);
    if (!s3->key)
        return;
    sm_buffer_format(&s->text, "aws:amz:%s:s3", region);
    set_text(s, CURLOPT_AWS_SIGV4, take_text(s));
    set_text(s, CURLOPT_USERNAME, s3->key);
    set_text(s, CURLOPT_PASSWORD, s3->secret);
    add_header(s, "x-amz-content-sha256", SHA256_OF_NOTHING);
    if (s3->token)
        add_header(s, "x-amz-security-token", s3->token);
    note(s, s->curl->curl_easy_setopt(s->handle->easy, CURLOPT_HTTPHEADER, s->handle->headers));
}

static void set_rules(setup *s)
{
    set_number(s, CURLOPT_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS);
    set_number(s, CURLOPT_REDIR_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS);
    set_number(s, CURLOPT_MAXREDIRS, MOST_REDIRECTS);
    /* A paused HTTP/2 stream goes on filling megabytes of memory. */
    set_number(s, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    set_number(s, CURLOPT_BUFFERSIZE, (long)SM_LARGEST_DELIVERY);
    set_number(s, CURLOPT_NOSIGNAL, 1);
    set_number(s, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1);
    set_text(s, CURLOPT_USERAGENT, "shapemill/" SM_VERSION);
    choose_certificates(s);
}

sm_status sm_curl_open(const sm_curl *curl, const sm_request *request, const sm_s3_settings *s3,
                       const char *region, sm_curl_handle *handle, sm_error *error)
{
    setup s = { .curl = curl, .handle = handle, .text = sm_buffer_on(curl->budget) };
    sm_url name;
    if (!(handle->easy = curl->curl_easy_init()))
        return sm_fail_memory(error);
    set_rules(&s);
    sm_url_parse(request->name, &name);
    if (name.is_s3)
        aim_at_s3(&s, request, name, s3, region);
    else
        aim_at_web(&s, request, &name);
    if (!request->is_whole) {
        sm_buffer_format(&s.text, "%" PRIu64 "-%" PRIu64, request->position, request->end - 1);
        set_text(&s, CURLOPT_RANGE, take_text(&s));
    }
    bool lacks_memory = s.text.failed || s.result == CURLE_OUT_OF_MEMORY;
    sm_buffer_free(&s.text);
    if (lacks_memory)
        return sm_fail_memory(error);
    return s.result == CURLE_OK ? SM_OK
                                : sm_curl_fail_missing(request->name, "and this one is too old", error);
}

void sm_curl_close(const sm_curl *curl, sm_curl_handle *handle)
{
    curl->curl_easy_cleanup(handle->easy);
    curl->curl_slist_free_all(handle->headers);
    *handle = (sm_curl_handle){ 0 };
}

#endif
