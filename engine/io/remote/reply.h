/* What a server says besides the data: its headers, and the text of an error. */
#ifndef SM_IO_REMOTE_REPLY_H
#define SM_IO_REMOTE_REPLY_H

#include "base/buffer.h"

#define SM_UNKNOWN_SIZE UINT64_MAX
#define SM_REGION_SIZE 32

/* Hashes of the headers that tell one version of an object from another. 0 for one that is absent. */
typedef struct {
    uint64_t etag, modified;
} sm_validators;

typedef struct {
    int status;                 /* 0 until its line has come. */
    uint64_t length;            /* Content-Length, or SM_UNKNOWN_SIZE. */
    uint64_t first, end, total; /* Content-Range. `end` is 0 without one, and `total` may be unknown. */
    uint64_t retry_after;       /* In seconds, or 0. */
    sm_validators validators;
    char region[SM_REGION_SIZE]; /* Where S3 says that the bucket is, or empty. */
    bool is_labelled_html;
    bool leads_to_plain_http; /* By its Location. */
    char phrase[512];
    char body[2048]; /* The start of an error's. */
} sm_reply;

/* Takes a line of the head. A status line starts the reply afresh. */
void sm_reply_read_header(sm_reply *reply, sm_span line);

void sm_reply_read_error(sm_reply *reply, sm_span bytes);

/* Whether a body that starts so is HTML. The label alone does not tell, as scripts put it on anything. */
bool sm_reply_is_web_page(const sm_reply *reply, sm_span start);

/* Appends the status and the server's reasons in one printable line, with a NUL after it. */
void sm_reply_explain(const sm_reply *reply, sm_buffer *into);

uint64_t sm_hash_etag(sm_span etag);

/* Takes the digits at the front. SM_UNKNOWN_SIZE if there are none, or too many. */
uint64_t sm_take_size(sm_span *text);

/* Finds the first <name> in `text`, and leaves that after its end tag. False if there is none. */
bool sm_xml_take(sm_span *text, const char *name, sm_span *content);

#endif
