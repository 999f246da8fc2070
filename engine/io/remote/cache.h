/* The fetched ranges of remote objects, in a little memory and a spill file. For one thread at a time.
 *
 * A fetch is the range of one request. One that a reader has announced starts early, and is held in full.
 * Any other starts when a read misses, and is longer each time that the reads run on. A long one passes
 * through a circular buffer, and its request pauses while that is full, so a stream needs no disk. */
#ifndef SM_IO_REMOTE_CACHE_H
#define SM_IO_REMOTE_CACHE_H

#include <pthread.h>

#include "io/file_source.h"
#include "io/member.h"
#include "io/remote/catalog.h"
#include "io/remote/http.h"

#define SM_REMEMBERED_STOPS 8

typedef struct sm_fetch sm_fetch;

typedef struct {
    sm_workspace space; /* Its progress is that of downloading. */
    pthread_t caller;   /* The only thread that may report progress. */
    sm_http *http;      /* NULL until there is a URL. */
    size_t memory, memory_used, memory_announced;
    sm_fetch *fetches; /* The oldest first. */
    uint64_t reads;
    double stepped_at;
    sm_file spill;
    uint64_t spill_end;
} sm_cache;

/* An object while it is in use. */
typedef struct {
    sm_cache *cache;
    const char *name;
    sm_object_facts facts;
    sm_error failure; /* The first, which ends all reading of it. */
    bool is_read_by_ranges;
    uint64_t stops[SM_REMEMBERED_STOPS]; /* Where the latest reads in order will end. */
    size_t stop_count;
} sm_cached_object;

/* Those of these that give a status record a failure in the object too. */

/* Fetches the start of an object, which gives its facts. If the server ignores ranges, it fetches it all. */
sm_status sm_cache_probe(sm_cached_object *object, sm_error *error);

/* Gives an object all that is left in a stream, after `start`. */
sm_status sm_cache_fill(sm_cached_object *object, sm_span start, const sm_file *stream, sm_error *error);

sm_status sm_cache_read(sm_cached_object *object, uint64_t offset, void *into, size_t size, sm_error *error);
void sm_cache_advise(sm_cached_object *object, sm_file_advice advice, uint64_t offset, uint64_t size);

/* Stops the fetches that only an open file has a use for. */
void sm_cache_rest(sm_cached_object *object);

/* Drops all the object's fetches. With `keeps`, those that will be read again move into its facts. */
sm_status sm_cache_release(sm_cached_object *object, bool keeps, sm_error *error);

/* Takes them out of the facts again. */
sm_status sm_cache_restore(sm_cached_object *object, sm_error *error);

/* Runs a request of the caller's own to its end. */
sm_status sm_cache_run(sm_cache *cache, sm_request *request, sm_error *error);

/* Gives SM_CANCELLED if the caller wants to stop. */
sm_status sm_cache_report(const sm_cache *cache, double fraction, sm_error *error);

#endif
