#include "io/remote/cache.h"

#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

#define HEAD_BYTES (16 * SM_KIB)
#define LEAST_FETCH (80 * SM_KIB)   /* A stream's first read, and a zip member's header. */
#define GROWTH 8                    /* Each request costs a round trip, while a paused one wastes little. */
#define LARGEST_JOINED (4 * SM_MIB) /* So that a large range comes over several connections. */
#define LARGEST_GAP (256 * SM_KIB)
#define MOST_AHEAD 16 /* Requests in flight for announced ranges. */
#define BUFFERS 8     /* Circular ones that the memory would hold. */
#define DISK_BLOCK (4 * SM_KIB)
#define STEP_SECONDS 0.001
#define QUIET_SECONDS 0.5 /* A shorter wait is part of whatever the job is doing. */

typedef enum { MISSED, ANNOUNCED, KEPT } extent_kind;

/* It covers `start` up to the request's end, and has arrived up to the request's position. */
struct sm_cached_extent {
    sm_request request;
    sm_cached_object *object;
    sm_cached_extent *next;
    extent_kind kind;
    uint64_t start;
    bool has_room;   /* It waits its turn until then. */
    uint8_t *memory; /* Or else it lies at `spill_offset`. */
    size_t capacity;
    uint64_t spill_offset;
    uint64_t consumed; /* Bytes before this may be overwritten. */
    uint64_t last_read;
};

typedef sm_cached_extent extent;

static uint64_t size_of(const extent *e)
{
    return e->request.end - e->start;
}

static bool is_circular(const extent *e)
{
    return e->memory && e->capacity < size_of(e);
}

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

/* ---- Room ---- */

static void free_memory(extent *e)
{
    sm_cache *cache = e->object->cache;
    cache->memory_used -= e->capacity;
    cache->memory_announced -= e->kind == MISSED ? 0 : e->capacity;
    sm_free(cache->space.budget, e->memory);
    e->memory = NULL;
    e->capacity = 0;
}

static void drop(extent *e)
{
    sm_cache *cache = e->object->cache;
    sm_http_cancel(&e->request);
    if (e->has_room && !e->memory && e->request.position > e->start)
        sm_system_discard(cache->spill.fd, e->spill_offset, e->request.position - e->start);
    free_memory(e);
    extent **link = &cache->extents;
    while (*link != e)
        link = &(*link)->next;
    *link = e->next;
    sm_free(cache->space.budget, e);
}

static bool drop_least_used(sm_cache *cache)
{
    extent *oldest = NULL;
    for (extent *e = cache->extents; e; e = e->next)
        if (e->kind == MISSED && e->memory && (!oldest || e->last_read < oldest->last_read))
            oldest = e;
    if (oldest)
        drop(oldest);
    return oldest != NULL;
}

static sm_status place_in_memory(extent *e, size_t capacity, sm_error *error)
{
    sm_cache *cache = e->object->cache;
    while (cache->memory_used + capacity > cache->memory && drop_least_used(cache))
        continue;
    if (!(e->memory = sm_alloc(cache->space.budget, SM_MAX(capacity, 1))))
        return sm_fail_memory(error);
    e->capacity = capacity;
    e->has_room = true;
    cache->memory_used += capacity;
    cache->memory_announced += e->kind == MISSED ? 0 : capacity;
    return SM_OK;
}

/* An extent of unknown size can grow only while no other is placed after it. */
static sm_status place_on_disk(extent *e, sm_error *error)
{
    sm_cache *cache = e->object->cache;
    if (!cache->spill.path)
        SM_TRY(sm_file_open_temporary(&cache->spill, cache->space.budget, cache->space.temp_dir, error));
    e->spill_offset = (cache->spill_end + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
    e->has_room = true;
    cache->spill_end = e->spill_offset + (e->request.end == SM_UNKNOWN_SIZE ? 0 : size_of(e));
    return SM_OK;
}

/* Half of the memory is left for the reads that miss, so the extent that is being read is never dropped. */
static bool fits_in_memory(const sm_cache *cache, uint64_t announced)
{
    return announced <= cache->memory / 2 - cache->memory_announced;
}

static sm_status place(extent *e, sm_error *error)
{
    const sm_cache *cache = e->object->cache;
    if (e->kind == MISSED)
        return place_in_memory(e, (size_t)SM_MIN(size_of(e), cache->memory / BUFFERS), error);
    return fits_in_memory(cache, size_of(e)) ? place_in_memory(e, (size_t)size_of(e), error)
                                             : place_on_disk(e, error);
}

/* ---- What arrives ---- */

static sm_status take(sm_request *request, sm_span bytes, sm_error *error)
{
    extent *e = (extent *)request;
    sm_cache *cache = e->object->cache;
    uint64_t offset = request->position - e->start;
    if (!e->memory) {
        cache->spill_end = SM_MAX(cache->spill_end, e->spill_offset + offset + bytes.size);
        return sm_file_write_at(&cache->spill, e->spill_offset + offset, bytes, error);
    }
    assert(bytes.size <= e->capacity);
    request->is_paused = request->position + bytes.size > e->consumed + e->capacity;
    if (request->is_paused)
        return SM_OK;
    size_t at = (size_t)(offset % e->capacity), first = SM_MIN(bytes.size, e->capacity - at);
    memcpy(e->memory + at, bytes.data, first);
    memcpy(e->memory, bytes.data + first, bytes.size - first);
    return SM_OK;
}

static bool is_other_version(const sm_object_facts *facts, const sm_reply *reply)
{
    sm_validators known = facts->validators, met = reply->validators;
    if (reply->status == 416 || (reply->total != SM_UNKNOWN_SIZE && reply->total != facts->size))
        return true;
    if (known.etag && met.etag)
        return known.etag != met.etag;
    return known.modified && met.modified && known.modified != met.modified;
}

static sm_status accept_same_version(sm_request *request, const sm_reply *reply, sm_error *error)
{
    sm_object_facts *facts = &((extent *)request)->object->facts;
    if (is_other_version(facts, reply))
        return sm_fail(error, SM_ERROR_DATA, request->name,
                       "it changed on the server while it was being read; run again once nothing is writing "
                       "to it");
    if (!facts->validators.etag && !facts->validators.modified) /* The listing gave none. */
        facts->validators = reply->validators;
    return SM_OK;
}

static sm_status accept_whole(extent *e, uint64_t size, sm_error *error)
{
    bool was_on_disk = !e->memory;
    free_memory(e);
    e->kind = KEPT;
    e->request.is_whole = true;
    e->request.position = 0;
    e->request.end = size;
    if (was_on_disk) /* It is still the last there, so a retry can have the same room. */
        e->object->cache->spill_end = e->spill_offset;
    return place(e, error);
}

/* Nothing has been read yet, so a retry may bring any version. */
static sm_status accept_probe(sm_request *request, const sm_reply *reply, sm_error *error)
{
    extent *e = (extent *)request;
    sm_object_facts *facts = &e->object->facts;
    if (request->position && !request->is_whole && reply->status != 200)
        return accept_same_version(request, reply, error);
    facts->validators = reply->validators;
    facts->size = reply->status == 416 ? 0 : reply->total;
    if (reply->status != 206 || request->is_whole)
        return accept_whole(e, facts->size, error);
    /* Without a validator, only a single reply is sure to be of one version. */
    if (reply->total == SM_UNKNOWN_SIZE || (!reply->validators.etag && !reply->validators.modified)) {
        request->is_whole = true;
        if (reply->first || reply->end != reply->total)
            return sm_fail(error, SM_REDO, NULL, "it must be fetched whole");
        return accept_whole(e, facts->size, error);
    }
    request->end = SM_MIN(request->end, facts->size);
    return SM_OK;
}

static const sm_request_ops range_ops = { .accept = accept_same_version, .take = take };
static const sm_request_ops probe_ops = { .accept = accept_probe, .take = take };

/* ---- Fetching ---- */

static sm_status add(sm_cached_object *object, extent_kind kind, uint64_t start, uint64_t end, extent **added,
                     sm_error *error)
{
    sm_cache *cache = object->cache;
    if (!(*added = sm_alloc(cache->space.budget, sizeof **added)))
        return sm_fail_memory(error);
    **added = (extent){ .request = { .ops = &range_ops,
                                     .name = object->name,
                                     .given = object->facts.given,
                                     .position = start,
                                     .end = end,
                                     .failure = &object->failure },
                        .object = object,
                        .kind = kind,
                        .start = start,
                        .consumed = start,
                        .last_read = ++cache->reads };
    extent **link = &cache->extents;
    while (*link)
        link = &(*link)->next;
    *link = *added;
    return SM_OK;
}

static sm_status start(extent *e, sm_error *error)
{
    SM_TRY(record(e->object, place(e, error), error));
    sm_http_start(e->object->cache->http, &e->request);
    return failure_of(e->object, error);
}

static void start_announced(sm_cache *cache)
{
    size_t running = 0;
    sm_error recorded;
    for (const extent *e = cache->extents; e; e = e->next)
        running += e->kind != MISSED && e->request.transfer;
    for (extent *e = cache->extents; e && running < MOST_AHEAD; e = e->next)
        if (!e->has_room && e->object->failure.status == SM_OK)
            running += start(e, &recorded) == SM_OK;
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
static sm_status await(extent *e, uint64_t end, sm_error *error)
{
    sm_cache *cache = e->object->cache;
    double began = sm_steady_seconds();
    if (!e->has_room)
        SM_TRY(start(e, error));
    while (e->request.position < end) {
        sm_http_resume(&e->request);
        SM_TRY(failure_of(e->object, error));
        if (e->request.position >= end)
            break;
        assert(e->request.transfer);
        start_announced(cache);
        SM_TRY(wait_a_moment(cache, &e->request, e->start, began, error));
    }
    return SM_OK;
}

sm_status sm_cache_probe(sm_cached_object *object, sm_error *error)
{
    sm_object_facts *facts = &object->facts;
    extent *e;
    SM_TRY(failure_of(object, error));
    SM_TRY(record(object, add(object, MISSED, 0, HEAD_BYTES, &e, error), error));
    e->request.ops = &probe_ops;
    sm_status status = place(e, error);
    if (status == SM_OK)
        status = sm_cache_run(object->cache, &e->request, error);
    if (status != SM_OK) {
        drop(e);
        return record(object, status, error);
    }
    facts->state = SM_OBJECT_PRESENT;
    facts->size = e->request.is_whole ? e->request.end : facts->size;
    facts->fingerprint = facts->validators.etag;
    if (!facts->fingerprint && facts->validators.modified) /* Another query may give other rows. */
        facts->fingerprint =
            XXH3_64bits_withSeed(facts->given, strlen(facts->given), facts->validators.modified);
    if (!facts->fingerprint) /* Nothing shows that a later run gets the same, so none may resume this one. */
        facts->fingerprint = (uint64_t)time(NULL) << 32 ^ (uint64_t)(sm_steady_seconds() * 1e9);
    facts->fingerprint += facts->size;
    return SM_OK;
}

static sm_status fill(extent *e, sm_span start, const sm_file *stream, uint8_t *block, sm_error *error)
{
    sm_object_facts *facts = &e->object->facts;
    SM_TRY(place_on_disk(e, error));
    for (sm_span bytes = start; bytes.size;) {
        SM_TRY(take(&e->request, bytes, error));
        e->request.position += bytes.size;
        facts->fingerprint = XXH3_64bits_withSeed(bytes.data, bytes.size, facts->fingerprint);
        SM_TRY(sm_cache_report(e->object->cache, -1, error));
        bytes.data = block;
        SM_TRY(sm_file_read(stream, block, SM_LARGEST_DELIVERY, &bytes.size, error));
    }
    facts->size = e->request.end = e->request.position;
    facts->state = SM_OBJECT_PRESENT;
    return SM_OK;
}

sm_status sm_cache_fill(sm_cached_object *object, sm_span start, const sm_file *stream, sm_error *error)
{
    sm_budget *budget = object->cache->space.budget;
    extent *e;
    uint8_t *block = sm_alloc(budget, SM_LARGEST_DELIVERY);
    sm_status status = block ? add(object, KEPT, 0, SM_UNKNOWN_SIZE, &e, error) : sm_fail_memory(error);
    if (status == SM_OK)
        status = fill(e, start, stream, block, error);
    sm_free(budget, block);
    return record(object, status, error);
}

/* ---- Reading ---- */

/* Whether the byte is there, or on its way. A long jump ahead in a stream is quicker by a new request. */
static bool offers(const extent *e, uint64_t offset)
{
    uint64_t position = e->request.position;
    if (offset < e->start || offset >= e->request.end)
        return false;
    return !is_circular(e) || (offset + e->capacity >= position && offset <= position + LARGEST_GAP);
}

/* With `least`, it passes over those that may go sooner. */
static extent *find(const sm_cached_object *object, uint64_t offset, extent_kind least)
{
    extent *best = NULL;
    for (extent *e = object->cache->extents; e; e = e->next)
        if (e->object == object && e->kind >= least && offers(e, offset) && (!best || e->kind > best->kind))
            best = e;
    return best;
}

static uint64_t end_of_fetch(const sm_cached_object *object, uint64_t offset, size_t size)
{
    uint64_t length = LEAST_FETCH, end = object->facts.size;
    for (size_t i = 0; i < SM_REMEMBERED_STOPS; i++)
        if (object->stops[i] > offset)
            end = SM_MIN(end, SM_MAX(object->stops[i], offset + LEAST_FETCH));
    for (const extent *e = object->cache->extents; e; e = e->next) {
        if (e->object == object && e->kind == MISSED && e->request.end == offset)
            length = SM_MAX(length, GROWTH * size_of(e));
        if (e->object == object && e->kind != MISSED && e->start > offset)
            end = SM_MIN(end, e->start);
    }
    return SM_MIN(end, offset + SM_MAX(length, size));
}

static sm_status fetch_missed(sm_cached_object *object, uint64_t offset, size_t size, extent **e,
                              sm_error *error)
{
    if (object->is_read_by_ranges)
        return add(object, MISSED, offset, end_of_fetch(object, offset, size), e, error);
    if (offset + size <= HEAD_BYTES) /* That is enough to tell what a file is. */
        return add(object, MISSED, 0, SM_MIN(HEAD_BYTES, object->facts.size), e, error);
    SM_TRY(add(object, KEPT, 0, object->facts.size, e, error));
    SM_TRY(sm_cache_report(object->cache, 0, error));
    return await(*e, object->facts.size, error);
}

static sm_status read_some(sm_cached_object *object, uint64_t offset, uint8_t *into, size_t *size,
                           sm_error *error)
{
    sm_cache *cache = object->cache;
    extent *e = find(object, offset, MISSED);
    if (!e)
        SM_TRY(fetch_missed(object, offset, *size, &e, error));
    e->last_read = ++cache->reads;
    e->consumed = offset;
    SM_TRY(await(e, offset + 1, error));
    *size = (size_t)SM_MIN(*size, e->request.position - offset);
    if (!e->memory)
        return sm_file_read_at(&cache->spill, e->spill_offset + (offset - e->start), into, *size, error);
    size_t at = (size_t)((offset - e->start) % e->capacity);
    *size = SM_MIN(*size, e->capacity - at);
    memcpy(into, e->memory + at, *size);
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
    extent *last = object->cache->extents;
    while (last && last->next)
        last = last->next;
    if (!last || last->object != object || last->kind != ANNOUNCED || last->has_room ||
        start < last->request.end || end - last->start > LARGEST_JOINED)
        return false;
    uint64_t gap = start - last->request.end;
    if (gap > SM_MIN((end - start) / 4, LARGEST_GAP))
        return false;
    last->request.end = end;
    return true;
}

static sm_status announce(sm_cached_object *object, extent_kind kind, uint64_t start, uint64_t end,
                          sm_error *error)
{
    for (extent *e; start < end && (e = find(object, end - 1, kind));)
        end = e->start;
    while (start < end) {
        extent *e = find(object, start, kind);
        uint64_t stop = kind == KEPT ? end : SM_MIN(end, start + LARGEST_JOINED);
        if (e)
            stop = e->request.end;
        else if (kind == KEPT || !join(object, start, stop))
            SM_TRY(add(object, kind, start, stop, &e, error));
        start = stop;
    }
    return SM_OK;
}

/* A small object has come whole with its facts. */
static void keep_if_complete(sm_cached_object *object)
{
    extent *e = find(object, 0, MISSED);
    if (!e || e->kind != MISSED || is_circular(e) || e->request.position != object->facts.size ||
        !fits_in_memory(object->cache, e->capacity))
        return;
    e->kind = KEPT;
    object->cache->memory_announced += e->capacity;
}

static void drop_announced(const sm_cached_object *object, uint64_t start, uint64_t end)
{
    for (extent *e = object->cache->extents, *next; e; e = next) {
        next = e->next;
        if (e->object == object && e->kind == ANNOUNCED && e->start >= start && e->request.end <= end)
            drop(e);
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
               announce(object, advice == SM_READS_SOON ? ANNOUNCED : KEPT, offset, offset + size, &error),
               &error);
}

/* ---- Objects that go out of use ---- */

void sm_cache_rest(sm_cached_object *object)
{
    for (extent *e = object->cache->extents, *next; e; e = next) {
        next = e->next;
        if (e->object == object && (e->kind == ANNOUNCED || is_circular(e)))
            drop(e);
    }
}

static sm_status keep(extent *e, sm_kept_range *range, sm_error *error)
{
    if (e->memory) {
        SM_TRY(place_on_disk(e, error));
        SM_TRY(sm_file_write_at(&e->object->cache->spill, e->spill_offset,
                                (sm_span){ e->memory, (size_t)size_of(e) }, error));
    }
    *range = (sm_kept_range){ .start = e->start, .end = e->request.end, .spill_offset = e->spill_offset };
    e->has_room = false; /* The room on the disk is no longer the extent's to give back. */
    return SM_OK;
}

sm_status sm_cache_release(sm_cached_object *object, bool keeps, sm_error *error)
{
    sm_status status = SM_OK;
    size_t kept = 0;
    for (extent *e = object->cache->extents, *next; e; e = next) {
        next = e->next;
        if (e->object != object)
            continue;
        if (keeps && status == SM_OK && e->kind == KEPT && e->request.position == e->request.end &&
            kept < SM_MOST_KEPT_RANGES)
            status = keep(e, &object->facts.kept[kept++], error);
        drop(e);
    }
    return status;
}

sm_status sm_cache_restore(sm_cached_object *object, sm_error *error)
{
    for (size_t i = 0; i < SM_MOST_KEPT_RANGES; i++) {
        sm_kept_range range = object->facts.kept[i];
        extent *e;
        if (range.start == range.end)
            continue;
        SM_TRY(record(object, add(object, KEPT, range.start, range.end, &e, error), error));
        e->request.position = range.end;
        e->spill_offset = range.spill_offset;
        e->has_room = true;
        object->facts.kept[i] = (sm_kept_range){ 0 };
    }
    return SM_OK;
}
