/* Requests that run side by side, and are retried from the byte reached. They advance only during calls to
 * this interface, which is for one thread at a time. */
#ifndef SM_IO_REMOTE_HTTP_H
#define SM_IO_REMOTE_HTTP_H

#include "io/remote/reply.h"
#include "io/remote/traffic.h"

typedef struct sm_http sm_http;
typedef struct sm_transfer sm_transfer;
typedef struct sm_request sm_request;

/* The most that `take` gets at once. */
#define SM_LARGEST_DELIVERY (64 * SM_KIB)

typedef struct {
    /* Gets the head of each reply that has data, or says that the range is past the end. It may change the
     * request's range. SM_REDO asks again at once. */
    sm_status (*accept)(sm_request *self, const sm_reply *reply, sm_error *error);
    /* Gets the bytes at `position`. If it sets `is_paused`, they come again after sm_http_resume. */
    sm_status (*take)(sm_request *self, sm_span bytes, sm_error *error);
} sm_request_ops;

/* The caller's own struct starts with this. */
struct sm_request {
    const sm_request_ops *ops;
    const char *name;       /* The URL without its secrets. */
    const char *given;      /* The URL that the user gave, whose host, login and query are used; or NULL. */
    const char *listing;    /* For S3: a query to put to the bucket instead, or NULL. */
    uint64_t position, end; /* What is still wanted. */
    bool is_whole;          /* No range is asked for, so a retry starts over, and `end` may be unknown. */
    bool is_paused;
    sm_error *failure;     /* Gets the error if it fails, unless that holds one already. */
    sm_transfer *transfer; /* NULL unless it is running. */
};

/* Loads libcurl. `name` is the URL that needs it. Close it whatever the result. */
sm_status sm_http_open(sm_budget *budget, sm_traffic *traffic, const char *name, sm_http **http,
                       sm_error *error);
void sm_http_close(sm_http *http); /* `http` may be NULL. No request may be running. */

/* The request must not move while it runs. */
void sm_http_start(sm_http *http, sm_request *request);
void sm_http_resume(sm_request *request);
void sm_http_cancel(sm_request *request);

/* Takes whatever has arrived. If `waits`, it first waits a moment for something to. */
void sm_http_step(sm_http *http, bool waits);

double sm_steady_seconds(void);

#endif
