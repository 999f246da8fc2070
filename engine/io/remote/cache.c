#include "io/remote/cache.h"

#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

#include "io/remote/fetch.h"

#define HEAD_BYTES (16 * SM_KIB)
#define LEAST_FETCH (80 * SM_KIB)   /* A stream's first read, and a zip member's header. */
#define GROWTH 8                    /* Each request costs a round trip, while a paused one wastes little. */
#define LARGEST_JOINED (4 * SM_MIB) /* So that a large range comes over several connections. */
#define LARGEST_GAP (256 * SM_KIB)
#define MOST_AHEAD 16 /* Requests in flight for announced ranges. */
#define STEP_SECONDS 0.001
#define QUIET_SECONDS 0.5 /* A shorter wait is part of whatever the job is doing. */

static sm_status failure_of(const sm_cached_object *object, sm_error *error)
{
    if (object->failure.status != SM_OK)
        *error = object->failure;
    return (sm_status)object->failure.status;
}

static sm_status record(sm_cached_object *object, sm_status status, const sm_error *error)
{
    if (status != SM_OK && object->failure.status == SM_OK)
        object->failure = *error;
    return status;
}

/* ---- Fetching ---- */

static sm_status start(sm_fetch *fetch, sm_error *error)
{
    SM_TRY(record(fetch->object, sm_fetch_place(fetch, error), error));
    sm_http_start(fetch->object->cache->http, &fetch->request);
    return failure_of(fetch->object, error);
}

static void start_announced(sm_cache *cache)
{
    size_t running = 0;
    sm_error recorded;
    for (const sm_fetch *fetch = cache->fetches; fetch; fetch = fetch->next)
        running += fetch->kind != SM_FETCH_MISSED && fetch->request.transfer;
    for (sm_fetch *fetch = cache->fetches; fetch && running < MOST_AHEAD; fetch = fetch->next)
        if (!fetch->has_room && fetch->object->failure.status == SM_OK)
            running += start(fetch, &recorded) == SM_OK;
}

sm_status sm_cache_report(const sm_cache *cache, double fraction, sm_error *error)
{
    bool is_caller = pthread_equal(pthread_self(), cache->caller);
    return is_caller ? cache->space.progress(cache->space.context, fraction, error) : SM_OK;
}

static sm_status wait_a_moment(sm_cache *cache, const sm_request *request, uint64_t start, double began,
                               sm_error *error)
{
    sm_http_step(cache->http, true);
    cache->stepped_at = sm_steady_seconds();
    if (cache->stepped_at - began < QUIET_SECONDS)
        return SM_OK;
    bool has_size = request->end != SM_UNKNOWN_SIZE && request->end > start;
    return sm_cache_report(
        cache, has_size ? (double)(request->position - start) / (double)(request->end - start) : -1, error);
}

sm_status sm_cache_run(sm_cache *cache, sm_request *request, sm_error *error)
{
    double began = sm_steady_seconds();
    sm_status status = SM_OK;
    sm_http_start(cache->http, request);
    while (status == SM_OK && request->transfer)
        status = wait_a_moment(cache, request, 0, began, error);
    sm_http_cancel(request);
    if (status == SM_OK && (status = (sm_status)request->failure->status) != SM_OK)
        *error = *request->failure;
    return status;
}

/* Waits for the bytes before `end`. */
static sm_status await(sm_fetch *fetch, uint64_t end, sm_error *error)
{
    sm_cache *cache = fetch->object->cache;
    double began = sm_steady_seconds();
    if (!fetch->has_room)
        SM_TRY(start(fetch, error));
    while (fetch->request.position < end) {
        sm_http_resume(&fetch->request);
        SM_TRY(failure_of(fetch->object, error));
        if (fetch->request.position >= end)
            break;
        assert(fetch->request.transfer);
        start_announced(cache);
        SM_TRY(wait_a_moment(cache, &fetch->request, fetch->start, began, error));
    }
    return SM_OK;
}

sm_status sm_cache_probe(sm_cached_object *object, sm_error *error)
{
    sm_object_facts *facts = &object->facts;
    sm_fetch *fetch;
    SM_TRY(failure_of(object, error));
    SM_TRY(record(object, sm_fetch_add(object, SM_FETCH_MISSED, 0, HEAD_BYTES, &fetch, error), error));
    fetch->request.ops = &sm_probe_ops;
    sm_status status = sm_fetch_place(fetch, error);
    if (status == SM_OK)
        status = sm_cache_run(object->cache, &fetch->request, error);
    if (status != SM_OK) {
        sm_fetch_drop(fetch);
        return record(object, status, error);
    }
    facts->state = SM_OBJECT_PRESENT;
    facts->size = fetch->request.is_whole ? fetch->request.end : facts->size;
    facts->fingerprint = facts->validators.etag;
    if (!facts->fingerprint && facts->validators.modified) /* Another query may give other rows. */
        facts->fingerprint =
            XXH3_64bits_withSeed(facts->given, strlen(facts->given), facts->validators.modified);
    if (!facts->fingerprint) /* Nothing shows that a later run gets the same, so none may resume this one. */
        facts->fingerprint = (uint64_t)time(NULL) << 32 ^ (uint64_t)(sm_steady_seconds() * 1e9);
    facts->fingerprint += facts->size;
    return SM_OK;
}

static sm_status fill(sm_fetch *fetch, sm_span start, const sm_file *stream, uint8_t *block, sm_error *error)
{
    sm_object_facts *facts = &fetch->object->facts;
    SM_TRY(sm_fetch_place_on_disk(fetch, error));
    for (sm_span bytes = start; bytes.size;) {
        SM_TRY(sm_fetch_take(&fetch->request, bytes, error));
        fetch->request.position += bytes.size;
        facts->fingerprint = XXH3_64bits_withSeed(bytes.data, bytes.size, facts->fingerprint);
        SM_TRY(sm_cache_report(fetch->object->cache, -1, error));
        bytes.data = block;
        SM_TRY(sm_file_read(stream, block, SM_LARGEST_DELIVERY, &bytes.size, error));
    }
    facts->size = fetch->request.end = fetch->request.position;
    facts->state = SM_OBJECT_PRESENT;
    return SM_OK;
}

sm_status sm_cache_fill(sm_cached_object *object, sm_span start, const sm_file *stream, sm_error *error)
{
    sm_budget *budget = object->cache->space.budget;
    sm_fetch *fetch;
    uint8_t *block = sm_alloc(budget, SM_LARGEST_DELIVERY);
    sm_status status = block ? sm_fetch_add(object, SM_FETCH_KEPT, 0, SM_UNKNOWN_SIZE, &fetch, error)
                             : sm_fail_memory(error);
    if (status == SM_OK)
        status = fill(fetch, start, stream, block, error);
    sm_free(budget, block);
    return record(object, status, error);
}

/* ---- Reading ---- */

/* Whether the byte is there, or on its way. A long jump ahead in a stream is quicker by a new request. */
static bool offers(const sm_fetch *fetch, uint64_t offset)
{
    uint64_t position = fetch->request.position;
    if (offset < fetch->start || offset >= fetch->request.end)
        return false;
    return !sm_fetch_is_circular(fetch) ||
           (offset + fetch->capacity >= position && offset <= position + LARGEST_GAP);
}

/* With `least`, it passes over those that may go sooner. */
static sm_fetch *find(const sm_cached_object *object, uint64_t offset, sm_fetch_kind least)
{
    sm_fetch *best = NULL;
    for (sm_fetch *fetch = object->cache->fetches; fetch; fetch = fetch->next)
        if (fetch->object == object && fetch->kind >= least && offers(fetch, offset) &&
            (!best || fetch->kind > best->kind))
            best = fetch;
    return best;
}

static uint64_t end_of_fetch(const sm_cached_object *object, uint64_t offset, size_t size)
{
    uint64_t length = LEAST_FETCH, end = object->facts.size;
    for (size_t i = 0; i < SM_REMEMBERED_STOPS; i++)
        if (object->stops[i] > offset)
            end = SM_MIN(end, SM_MAX(object->stops[i], offset + LEAST_FETCH));
    for (const sm_fetch *fetch = object->cache->fetches; fetch; fetch = fetch->next) {
        if (fetch->object == object && fetch->kind == SM_FETCH_MISSED && fetch->request.end == offset)
            length = SM_MAX(length, GROWTH * sm_fetch_size(fetch));
        if (fetch->object == object && fetch->kind != SM_FETCH_MISSED && fetch->start > offset)
            end = SM_MIN(end, fetch->start);
    }
    return SM_MIN(end, offset + SM_MAX(length, size));
}

static sm_status fetch_missed(sm_cached_object *object, uint64_t offset, size_t size, sm_fetch **fetch,
                              sm_error *error)
{
    if (object->is_read_by_ranges)
        return sm_fetch_add(object, SM_FETCH_MISSED, offset, end_of_fetch(object, offset, size), fetch,
                            error);
    if (offset + size <= HEAD_BYTES) /* That is enough to tell what a file is. */
        return sm_fetch_add(object, SM_FETCH_MISSED, 0, SM_MIN(HEAD_BYTES, object->facts.size), fetch, error);
    SM_TRY(sm_fetch_add(object, SM_FETCH_KEPT, 0, object->facts.size, fetch, error));
    SM_TRY(sm_cache_report(object->cache, 0, error));
    return await(*fetch, object->facts.size, error);
}

static sm_status read_some(sm_cached_object *object, uint64_t offset, uint8_t *into, size_t *size,
                           sm_error *error)
{
    sm_cache *cache = object->cache;
    sm_fetch *fetch = find(object, offset, SM_FETCH_MISSED);
    if (!fetch)
        SM_TRY(fetch_missed(object, offset, *size, &fetch, error));
    fetch->last_read = ++cache->reads;
    fetch->consumed = offset;
    SM_TRY(await(fetch, offset + 1, error));
    *size = (size_t)SM_MIN(*size, fetch->request.position - offset);
    if (!fetch->memory)
        return sm_file_read_at(&cache->spill, fetch->spill_offset + (offset - fetch->start), into, *size,
                               error);
    size_t at = (size_t)((offset - fetch->start) % fetch->capacity);
    *size = SM_MIN(*size, fetch->capacity - at);
    memcpy(into, fetch->memory + at, *size);
    return SM_OK;
}

sm_status sm_cache_read(sm_cached_object *object, uint64_t offset, void *into, size_t size, sm_error *error)
{
    sm_cache *cache = object->cache;
    SM_TRY(failure_of(object, error));
    if (offset > object->facts.size || size > object->facts.size - offset)
        return sm_fail(error, SM_ERROR_DATA, object->name,
                       "truncated: the file ends before the %zu bytes at byte %" PRIu64, size, offset);
    for (size_t done = 0, got; done < size; done += got) {
        got = size - done;
        SM_TRY(record(object, read_some(object, offset + done, (uint8_t *)into + done, &got, error), error));
    }
    /* No thread of its own runs the requests, so the reads keep them going. */
    if (cache->http && sm_steady_seconds() - cache->stepped_at > STEP_SECONDS) {
        start_announced(cache);
        sm_http_step(cache->http, false);
        cache->stepped_at = sm_steady_seconds();
    }
    return SM_OK;
}

/* ---- Advice ---- */

/* Joins the range to the last one announced, if the bytes between them are few beside theirs. */
static bool join(const sm_cached_object *object, uint64_t start, uint64_t end)
{
    sm_fetch *last = object->cache->fetches;
    while (last && last->next)
        last = last->next;
    if (!last || last->object != object || last->kind != SM_FETCH_ANNOUNCED || last->has_room ||
        start < last->request.end || end - last->start > LARGEST_JOINED)
        return false;
    uint64_t gap = start - last->request.end;
    if (gap > SM_MIN((end - start) / 4, LARGEST_GAP))
        return false;
    last->request.end = end;
    return true;
}

static sm_status announce(sm_cached_object *object, sm_fetch_kind kind, uint64_t start, uint64_t end,
                          sm_error *error)
{
    for (sm_fetch *fetch; start < end && (fetch = find(object, end - 1, kind));)
        end = fetch->start;
    while (start < end) {
        sm_fetch *fetch = find(object, start, kind);
        uint64_t stop = kind == SM_FETCH_KEPT ? end : SM_MIN(end, start + LARGEST_JOINED);
        if (fetch)
            stop = fetch->request.end;
        else if (kind == SM_FETCH_KEPT || !join(object, start, stop))
            SM_TRY(sm_fetch_add(object, kind, start, stop, &fetch, error));
        start = stop;
    }
    return SM_OK;
}

/* A small object has come whole with its facts. */
static void keep_if_complete(sm_cached_object *object)
{
    sm_fetch *fetch = find(object, 0, SM_FETCH_MISSED);
    if (!fetch || fetch->kind != SM_FETCH_MISSED || sm_fetch_is_circular(fetch) ||
        fetch->request.position != object->facts.size ||
        !sm_cache_has_memory_for(object->cache, fetch->capacity))
        return;
    fetch->kind = SM_FETCH_KEPT;
    object->cache->memory_announced += fetch->capacity;
}

static void drop_announced(const sm_cached_object *object, uint64_t start, uint64_t end)
{
    for (sm_fetch *fetch = object->cache->fetches, *next; fetch; fetch = next) {
        next = fetch->next;
        if (fetch->object == object && fetch->kind == SM_FETCH_ANNOUNCED && fetch->start >= start &&
            fetch->request.end <= end)
            sm_fetch_drop(fetch);
    }
}

void sm_cache_advise(sm_cached_object *object, sm_file_advice advice, uint64_t offset, uint64_t size)
{
    sm_error error;
    object->is_read_by_ranges = true;
    if (advice == SM_READS_AGAIN) {
        object->facts.has_footer = true;
        keep_if_complete(object);
    }
    if (advice == SM_READS_IN_ORDER)
        object->stops[object->stop_count++ % SM_REMEMBERED_STOPS] = offset + size;
    else if (advice == SM_READS_NO_MORE)
        drop_announced(object, offset, offset + size);
    else
        record(object,
               announce(object, advice == SM_READS_SOON ? SM_FETCH_ANNOUNCED : SM_FETCH_KEPT, offset,
                        offset + size, &error),
               &error);
}

/* ---- Objects that go out of use ---- */

void sm_cache_rest(sm_cached_object *object)
{
    for (sm_fetch *fetch = object->cache->fetches, *next; fetch; fetch = next) {
        next = fetch->next;
        if (fetch->object == object && (fetch->kind == SM_FETCH_ANNOUNCED || sm_fetch_is_circular(fetch)))
            sm_fetch_drop(fetch);
    }
}

static sm_status keep(sm_fetch *fetch, sm_kept_range *range, sm_error *error)
{
    if (fetch->memory) {
        SM_TRY(sm_fetch_place_on_disk(fetch, error));
        SM_TRY(sm_file_write_at(&fetch->object->cache->spill, fetch->spill_offset,
                                (sm_span){ fetch->memory, (size_t)sm_fetch_size(fetch) }, error));
    }
    *range = (sm_kept_range){ .start = fetch->start,
                              .end = fetch->request.end,
                              .spill_offset = fetch->spill_offset };
    fetch->has_room = false; /* The room on the disk is no longer the fetch's to give back. */
    return SM_OK;
}

sm_status sm_cache_release(sm_cached_object *object, bool keeps, sm_error *error)
{
    sm_status status = SM_OK;
    size_t kept = 0;
    for (sm_fetch *fetch = object->cache->fetches, *next; fetch; fetch = next) {
        next = fetch->next;
        if (fetch->object != object)
            continue;
        if (keeps && status == SM_OK && fetch->kind == SM_FETCH_KEPT &&
            fetch->request.position == fetch->request.end && kept < SM_MOST_KEPT_RANGES)
            status = keep(fetch, &object->facts.kept[kept++], error);
        sm_fetch_drop(fetch);
    }
    return status;
}

sm_status sm_cache_restore(sm_cached_object *object, sm_error *error)
{
    for (size_t i = 0; i < SM_MOST_KEPT_RANGES; i++) {
        sm_kept_range range = object->facts.kept[i];
        sm_fetch *fetch;
        if (range.start == range.end)
            continue;
        SM_TRY(record(object, sm_fetch_add(object, SM_FETCH_KEPT, range.start, range.end, &fetch, error),
                      error));
        fetch->request.position = range.end;
        fetch->spill_offset = range.spill_offset;
        fetch->has_room = true;
        object->facts.kept[i] = (sm_kept_range){ 0 };
    }
    return SM_OK;
}
