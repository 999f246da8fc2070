#ifndef SM_IO_REMOTE_TRAFFIC_H
#define SM_IO_REMOTE_TRAFFIC_H

#include <stdatomic.h>
#include <stdint.h>

/* What a call has fetched from URLs so far. Retries and redirects count as requests. */
typedef struct {
    _Atomic uint64_t bytes, requests;
} sm_traffic;

#endif
