#include "io/remote/http.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "io/remote/curl_library.h"

double sm_steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#ifdef SM_HAVE_CURL

#define STALL_SECONDS 30.0
#define FIRST_WAIT_SECONDS 0.25
#define ALL_WAITS_SECONDS 20.0
#define MOST_RETRIES 6 /* Their doubling waits then come to 16 to 20 seconds. */
#define STEP_MILLISECONDS 50
#define IDLE_CONNECTIONS 24L
#define DEFAULT_REGION "us-east-1"

struct sm_http {
    sm_curl curl;
    CURLM *multi;
    sm_traffic *traffic;
    sm_transfer *transfers;
    bool has_had_reply;
    /* The last bucket that turned out to be in another region than the settings say. */
    char moved_bucket[256], moved_region[SM_REGION_SIZE];
};

/* What is known of the current try. */
typedef struct {
    sm_curl_handle handle;
    sm_reply reply;
    char region[SM_REGION_SIZE];
    char detail[CURL_ERROR_SIZE];
    uint64_t offset; /* Of the next byte to arrive, in the object. */
    double idle_seconds;
    bool is_accepted;
    const char *fault; /* Why we hung up, if another try may do better. */
    sm_error error;    /* Why we hung up for good. SM_REDO if it is only to ask differently. */
} attempt;

struct sm_transfer {
    sm_http *http;
    sm_request *request;
    sm_transfer *next;
    attempt now;
    double retry_at; /* While there is no handle. */
    uint64_t furthest;
    unsigned retries; /* These two count since anything new arrived. */
    double waited;
    bool has_changed_region;
};

sm_status sm_http_open(sm_budget *budget, sm_traffic *traffic, const char *name, sm_http **opened,
                       sm_error *error)
{
    sm_http *http = *opened = sm_alloc(budget, sizeof *http);
    if (!http)
        return sm_fail_memory(error);
    http->curl.budget = budget;
    http->traffic = traffic;
    SM_TRY(sm_curl_load(&http->curl, name, error));
    if (!(http->multi = http->curl.curl_multi_init()))
        return sm_fail_memory(error);
    http->curl.curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS);
    return SM_OK;
}

void sm_http_close(sm_http *http)
{
    if (!http)
        return;
    assert(!http->transfers);
    if (http->multi)
        http->curl.curl_multi_cleanup(http->multi);
    sm_library_close(http->curl.library);
    sm_free(http->curl.budget, http);
}

/* ---- What arrives ---- */

/* Where the redirects have led so far, or NULL. */
static const char *current_url(const sm_transfer *t)
{
    char *url = NULL;
    t->http->curl.curl_easy_getinfo(t->now.handle.easy, CURLINFO_EFFECTIVE_URL, &url);
    return url;
}

static bool is_secure(const char *url)
{
    sm_url parts;
    return url && sm_url_parse(url, &parts) && sm_span_is(parts.scheme, "https://");
}

static size_t on_header(char *line, size_t one, size_t size, void *context)
{
    (void)one;
    sm_transfer *t = context;
    attempt *now = &t->now;
    now->idle_seconds = 0;
    t->http->has_had_reply = true;
    if (now->is_accepted) /* It is a trailer. */
        return size;
    sm_reply_read_header(&now->reply, (sm_span){ (const uint8_t *)line, size });
    if (now->reply.status / 100 != 3 || !now->reply.leads_to_plain_http || !is_secure(current_url(t)))
        return size;
    sm_error_set(&now->error, SM_ERROR_IO, t->request->name,
                 "the server redirects from https to http, which is not safe; ask its owner for another URL");
    return 0;
}

static bool has_data(const sm_reply *reply)
{
    return reply->status == 200 || reply->status == 206;
}

/* Whether the bytes that follow can be used. `start` is the first of them. */
static bool accept_reply(sm_transfer *t, sm_span start)
{
    attempt *now = &t->now;
    sm_reply *reply = &now->reply;
    sm_request *request = t->request;
    now->is_accepted = true;
    if (reply->status == 200) {
        reply->first = 0;
        reply->end = reply->total = reply->length;
    }
    bool has_stated_length = reply->length == SM_UNKNOWN_SIZE || reply->length == reply->end - reply->first;
    if (!reply->first && sm_reply_is_web_page(reply, start))
        sm_error_set(&now->error, SM_ERROR_DATA, request->name,
                     "the server sent a web page (HTML) in place of the data; it may want a sign-in, or the "
                     "URL may be that of a page about the file");
    else if (reply->status == 206 && (!reply->end || !has_stated_length))
        now->fault = "the server sent a range of another length than it stated";
    else if (request->ops->accept(request, reply, &now->error) == SM_OK && reply->first > request->position)
        now->fault = "the server sent another range than was asked for";
    now->offset = reply->first;
    return !now->fault && now->error.status == SM_OK;
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    sm_transfer *t = context;
    attempt *now = &t->now;
    sm_request *request = t->request;
    sm_span bytes = { (const uint8_t *)data, size }, passed;
    now->idle_seconds = 0;
    if (!has_data(&now->reply)) {
        sm_reply_read_error(&now->reply, bytes);
        return strlen(now->reply.body) + 1 < sizeof now->reply.body ? size : 0;
    }
    if (now->fault || now->error.status != SM_OK || (!now->is_accepted && !accept_reply(t, bytes)))
        return 0;
    /* The reply may start before the wanted range, and end after it. */
    sm_span_take(&bytes, (size_t)SM_MIN(size, request->position - now->offset), 1, &passed);
    uint64_t end = SM_MIN(request->end, now->reply.end);
    bytes.size = (size_t)SM_MIN(bytes.size, end - SM_MIN(end, request->position));
    if (bytes.size && request->ops->take(request, bytes, &now->error) != SM_OK)
        return 0;
    if (request->is_paused)
        return CURL_WRITEFUNC_PAUSE;
    t->http->traffic->bytes += size;
    request->position += bytes.size;
    now->offset += size;
    return now->offset <= end ? size : 0;
}

/* ---- Tries ---- */

static void hang_up(sm_transfer *t)
{
    const sm_curl *curl = &t->http->curl;
    long redirects = 0;
    t->request->is_paused = false;
    if (!t->now.handle.easy)
        return;
    curl->curl_easy_getinfo(t->now.handle.easy, CURLINFO_REDIRECT_COUNT, &redirects);
    t->http->traffic->requests += (uint64_t)redirects;
    t->now.fault = "it was cancelled"; /* A paused handle may still deliver what it holds. */
    curl->curl_multi_remove_handle(t->http->multi, t->now.handle.easy);
    sm_curl_close(curl, &t->now.handle);
}

void sm_http_cancel(sm_request *request)
{
    sm_transfer *t = request->transfer;
    if (!t)
        return;
    hang_up(t);
    sm_transfer **link = &t->http->transfers;
    while (*link != t)
        link = &(*link)->next;
    *link = t->next;
    request->transfer = NULL;
    sm_free(t->http->curl.budget, t);
}

static void give_up(sm_request *request, const sm_error *error)
{
    if (request->failure->status == SM_OK)
        *request->failure = *error;
    sm_http_cancel(request);
}

static const char *region_of(const sm_http *http, const sm_s3_settings *s3, const char *name)
{
    sm_url url;
    sm_url_parse(name, &url);
    if (*http->moved_region && sm_span_equal(url.host, sm_span_of(http->moved_bucket)))
        return http->moved_region;
    return s3->region ? s3->region : DEFAULT_REGION;
}

static sm_status begin_attempt(sm_transfer *t, sm_error *error)
{
    const sm_curl *curl = &t->http->curl;
    sm_s3_settings s3 = sm_s3_settings_from_environment();
    attempt *now = &t->now;
    *now = (attempt){ 0 };
    if (t->request->is_whole)
        t->request->position = 0;
    (void)snprintf(now->region, sizeof now->region, "%s", region_of(t->http, &s3, t->request->name));
    SM_TRY(sm_curl_open(curl, t->request, &s3, now->region, &now->handle, error));
    CURL *easy = now->handle.easy;
    curl->curl_easy_setopt(easy, CURLOPT_PRIVATE, t);
    curl->curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, now->detail);
    curl->curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl->curl_easy_setopt(easy, CURLOPT_HEADERDATA, t);
    curl->curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl->curl_easy_setopt(easy, CURLOPT_WRITEDATA, t);
    t->http->traffic->requests++;
    return curl->curl_multi_add_handle(t->http->multi, easy) == CURLM_OK ? SM_OK : sm_fail_memory(error);
}

static void try_now(sm_transfer *t)
{
    sm_error error;
    hang_up(t);
    if (begin_attempt(t, &error) != SM_OK)
        give_up(t->request, &error);
}

void sm_http_start(sm_http *http, sm_request *request)
{
    assert(!request->transfer && request->position < request->end);
    sm_transfer *t = request->transfer = sm_alloc(http->curl.budget, sizeof *t);
    if (!t) {
        sm_error error;
        (void)sm_fail_memory(&error);
        give_up(request, &error);
        return;
    }
    *t = (sm_transfer){
        .http = http, .request = request, .next = http->transfers, .furthest = request->position
    };
    http->transfers = t;
    try_now(t);
}

/* ---- Their ends ---- */

static void mask(const sm_transfer *t, char *text)
{
    sm_s3_settings s3 = sm_s3_settings_from_environment();
    const char *const keys[] = { s3.key, s3.secret, s3.token };
    for (size_t i = 0; i < SM_COUNT(keys); i++)
        if (keys[i])
            sm_mask_secret(text, sm_span_of(keys[i]));
    sm_mask_url_secrets(text, t->request->given, t->http->curl.budget);
    if (!t->request->listing)
        sm_mask_url_secrets(text, current_url(t), t->http->curl.budget);
}

static const char *advice_on(const sm_request *request, int status)
{
    if (status == 403 && !request->listing)
        return "; check the credentials, and that the file exists, as S3 answers so for a missing one when "
               "it "
               "may not list the bucket";
    if (status == 401 || status == 403)
        return "; check the credentials";
    if (status / 100 == 3)
        return "; a signed request is not redirected, so check AWS_REGION and AWS_ENDPOINT_URL";
    return status == 404 ? "; check the URL" : "";
}

static void explain_status(sm_transfer *t, sm_error *error)
{
    sm_reply *reply = &t->now.reply;
    sm_buffer reason = sm_buffer_on(t->http->curl.budget);
    mask(t, reply->phrase);
    mask(t, reply->body);
    sm_reply_explain(reply, &reason);
    if (sm_buffer_status(&reason, error) == SM_OK) {
        sm_error_set(error, SM_ERROR_IO, t->request->name, "the server answered %s%s",
                     (const char *)reason.data, advice_on(t->request, reply->status));
        if (reply->status == 404 || reply->status == 410)
            error->os_errno = ENOENT;
        else if (reply->status == 401 || reply->status == 403)
            error->os_errno = EACCES;
    }
    sm_buffer_free(&reason);
}

static void explain_result(sm_transfer *t, CURLcode result, sm_error *error)
{
    attempt *now = &t->now;
    char safe[sizeof now->detail];
    const char *reason = now->fault;
    mask(t, now->detail);
    if (!reason && result == CURLE_OK)
        reason = "the server sent less than was asked for";
    else if (!reason && result == CURLE_UNSUPPORTED_PROTOCOL && now->reply.status / 100 == 3)
        reason = "the server redirects to something other than HTTP or HTTPS";
    else if (!reason)
        reason = *now->detail ? sm_printable(sm_span_of(now->detail), safe, sizeof safe)
                              : t->http->curl.curl_easy_strerror(result);
    sm_error_set(error, SM_ERROR_IO, t->request->name, "cannot fetch it: %s%s", reason,
                 result == CURLE_PEER_FAILED_VERIFICATION
                     ? "; to trust a private authority, name its certificate in SSL_CERT_FILE"
                     : "");
}

static bool may_pass(const sm_transfer *t, CURLcode result)
{
    int status = t->now.reply.status;
    if (status >= 400)
        return status == 408 || status == 429 || status >= 500;
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
        return t->http->has_had_reply; /* Otherwise it is more likely a slip in the URL. */
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return true;
    default:
        return has_data(&t->now.reply);
    }
}

/* False if we have waited long enough. Waits vary a little, so that throttled requests do not all return at
 * once. */
static bool plan_retry(sm_transfer *t)
{
    double now = sm_steady_seconds(), jitter = (double)((uint64_t)(now * 1e6) % 100) / 400;
    double wait = FIRST_WAIT_SECONDS * (double)(1u << t->retries) * (1 + jitter);
    if (t->retries == MOST_RETRIES || t->waited >= ALL_WAITS_SECONDS)
        return false;
    wait = SM_MIN(SM_MAX(wait, (double)t->now.reply.retry_after), ALL_WAITS_SECONDS - t->waited);
    t->retries++;
    t->waited += wait;
    t->retry_at = now + wait;
    hang_up(t);
    return true;
}

/* S3 names a bucket's region when it is asked, or signed for, in another. */
static bool learn_region(sm_transfer *t)
{
    const sm_reply *reply = &t->now.reply;
    sm_http *http = t->http;
    sm_url url;
    sm_url_parse(t->request->name, &url);
    if (!url.is_s3 || reply->status < 300 || t->has_changed_region || !sm_s3_is_region(reply->region) ||
        strcmp(reply->region, t->now.region) == 0)
        return false;
    (void)snprintf(http->moved_bucket, sizeof http->moved_bucket, "%.*s", (int)url.host.size,
                   (const char *)url.host.data);
    memcpy(http->moved_region, reply->region, sizeof http->moved_region);
    t->has_changed_region = true;
    return true;
}

static void end_attempt(sm_transfer *t, CURLcode result)
{
    attempt *now = &t->now;
    sm_request *request = t->request;
    if (!now->is_accepted && result == CURLE_OK && (has_data(&now->reply) || now->reply.status == 416))
        accept_reply(t, (sm_span){ 0 });
    bool is_sound = now->is_accepted && !now->fault && now->error.status == SM_OK;
    if (is_sound && result == CURLE_OK && request->end == SM_UNKNOWN_SIZE)
        request->end = request->position;
    bool has_advanced = request->position > t->furthest;
    if (has_advanced) {
        t->furthest = request->position;
        t->waited = t->retries = 0;
    }
    if (is_sound && request->position >= request->end) {
        sm_http_cancel(request);
    } else if (now->error.status == (int32_t)SM_REDO || learn_region(t) ||
               (is_sound && result == CURLE_OK && has_advanced)) { /* Some servers limit a range's size. */
        try_now(t);
    } else if (now->error.status != SM_OK) {
        give_up(request, &now->error);
    } else if (!may_pass(t, result) || !plan_retry(t)) {
        if (now->reply.status >= 400 || (result == CURLE_OK && !has_data(&now->reply)))
            explain_status(t, &now->error);
        else
            explain_result(t, result, &now->error);
        give_up(request, &now->error);
    }
}

void sm_http_resume(sm_request *request)
{
    sm_transfer *t = request->transfer;
    if (!request->is_paused)
        return;
    request->is_paused = false;
    CURLcode result = t->http->curl.curl_easy_pause(t->now.handle.easy, CURLPAUSE_CONT);
    if (result != CURLE_OK)
        end_attempt(t, result);
}

/* Only the time that we spent waiting counts towards a stall. */
static void watch(sm_transfer *t, double now, double waited)
{
    if (!t->now.handle.easy) {
        if (now >= t->retry_at)
            try_now(t);
    } else if (!t->request->is_paused && (t->now.idle_seconds += waited) > STALL_SECONDS) {
        t->now.fault = "nothing arrived for 30 seconds";
        end_attempt(t, CURLE_OPERATION_TIMEDOUT);
    }
}

void sm_http_step(sm_http *http, bool waits)
{
    const sm_curl *curl = &http->curl;
    double began = sm_steady_seconds();
    int count;
    if (waits)
        curl->curl_multi_poll(http->multi, NULL, 0, STEP_MILLISECONDS, NULL);
    double now = sm_steady_seconds();
    curl->curl_multi_perform(http->multi, &count);
    for (const CURLMsg *message; (message = curl->curl_multi_info_read(http->multi, &count));) {
        void *transfer;
        curl->curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        end_attempt(transfer, message->data.result);
    }
    for (sm_transfer *t = http->transfers, *next; t; t = next) {
        next = t->next;
        watch(t, now, SM_MIN(now - began, 1.0)); /* It is longer only if the process was suspended. */
    }
}

#else

sm_status sm_http_open(sm_budget *budget, sm_traffic *traffic, const char *name, sm_http **http,
                       sm_error *error)
{
    (void)budget, (void)traffic;
    *http = NULL;
    return sm_curl_fail_missing(name, "which this build lacks", error);
}

/* As no client can be opened, no request ever runs. */

void sm_http_close(sm_http *http)
{
    (void)http;
}

void sm_http_start(sm_http *http, sm_request *request)
{
    (void)http, (void)request;
}

void sm_http_resume(sm_request *request)
{
    (void)request;
}

void sm_http_cancel(sm_request *request)
{
    (void)request;
}

void sm_http_step(sm_http *http, bool waits)
{
    (void)http, (void)waits;
}

#endif
