/* One range of an object: its request, and the room that its bytes arrive in. */
#ifndef SM_IO_REMOTE_FETCH_H
#define SM_IO_REMOTE_FETCH_H

#include "io/remote/cache.h"

typedef enum { SM_FETCH_MISSED, SM_FETCH_ANNOUNCED, SM_FETCH_KEPT } sm_fetch_kind;

/* It covers `start` up to the request's end, and has arrived up to the request's position. */
struct sm_fetch {
    sm_request request;
    sm_cached_object *object;
    sm_fetch *next;
    sm_fetch_kind kind;
    uint64_t start;
    bool has_room;   /* It waits its turn until then. */
    uint8_t *memory; /* Or else it lies at `spill_offset`. */
    size_t capacity;
    uint64_t spill_offset;
    uint64_t consumed; /* Bytes before this may be overwritten. */
    uint64_t last_read;
};

static inline uint64_t sm_fetch_size(const sm_fetch *fetch)
{
    return fetch->request.end - fetch->start;
}

static inline bool sm_fetch_is_circular(const sm_fetch *fetch)
{
    return fetch->memory && fetch->capacity < sm_fetch_size(fetch);
}

/* For the first request of an object, whose reply gives its facts. */
extern const sm_request_ops sm_probe_ops;

/* It comes last among the cache's fetches, and has no room yet. */
sm_status sm_fetch_add(sm_cached_object *object, sm_fetch_kind kind, uint64_t start, uint64_t end,
                       sm_fetch **added, sm_error *error);
void sm_fetch_drop(sm_fetch *fetch);

/* Finds it room, for which others that were only missed may be dropped. */
sm_status sm_fetch_place(sm_fetch *fetch, sm_error *error);
sm_status sm_fetch_place_on_disk(sm_fetch *fetch, sm_error *error);
bool sm_cache_has_memory_for(const sm_cache *cache, uint64_t announced);

/* As in sm_request_ops. */
sm_status sm_fetch_take(sm_request *request, sm_span bytes, sm_error *error);

#endif
