#include "io/remote/fetch.h"

#define BUFFERS 8 /* Circular ones that the memory would hold. */
#define DISK_BLOCK (4 * SM_KIB)

/* ---- Room ---- */

static void free_memory(sm_fetch *fetch)
{
    sm_cache *cache = fetch->object->cache;
    cache->memory_used -= fetch->capacity;
    cache->memory_announced -= fetch->kind == SM_FETCH_MISSED ? 0 : fetch->capacity;
    sm_free(cache->space.budget, fetch->memory);
    fetch->memory = NULL;
    fetch->capacity = 0;
}

void sm_fetch_drop(sm_fetch *fetch)
{
    sm_cache *cache = fetch->object->cache;
    sm_http_cancel(&fetch->request);
    if (fetch->has_room && !fetch->memory && fetch->request.position > fetch->start)
        sm_system_discard(cache->spill.fd, fetch->spill_offset, fetch->request.position - fetch->start);
    free_memory(fetch);
    sm_fetch **link = &cache->fetches;
    while (*link != fetch)
        link = &(*link)->next;
    *link = fetch->next;
    sm_free(cache->space.budget, fetch);
}

static bool drop_least_used(sm_cache *cache)
{
    sm_fetch *oldest = NULL;
    for (sm_fetch *fetch = cache->fetches; fetch; fetch = fetch->next)
        if (fetch->kind == SM_FETCH_MISSED && fetch->memory &&
            (!oldest || fetch->last_read < oldest->last_read))
            oldest = fetch;
    if (oldest)
        sm_fetch_drop(oldest);
    return oldest != NULL;
}

static sm_status place_in_memory(sm_fetch *fetch, size_t capacity, sm_error *error)
{
    sm_cache *cache = fetch->object->cache;
    while (cache->memory_used + capacity > cache->memory && drop_least_used(cache))
        continue;
    if (!(fetch->memory = sm_alloc(cache->space.budget, SM_MAX(capacity, 1))))
        return sm_fail_memory(error);
    fetch->capacity = capacity;
    fetch->has_room = true;
    cache->memory_used += capacity;
    cache->memory_announced += fetch->kind == SM_FETCH_MISSED ? 0 : capacity;
    return SM_OK;
}

/* A fetch of unknown size can grow only while no other is placed after it. */
sm_status sm_fetch_place_on_disk(sm_fetch *fetch, sm_error *error)
{
    sm_cache *cache = fetch->object->cache;
    if (!cache->spill.path)
        SM_TRY(sm_file_open_temporary(&cache->spill, cache->space.budget, cache->space.temp_dir, error));
    fetch->spill_offset = (cache->spill_end + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
    fetch->has_room = true;
    cache->spill_end =
        fetch->spill_offset + (fetch->request.end == SM_UNKNOWN_SIZE ? 0 : sm_fetch_size(fetch));
    return SM_OK;
}

/* Half of the memory is left for the reads that miss, so the fetch that is being read is never dropped. */
bool sm_cache_has_memory_for(const sm_cache *cache, uint64_t announced)
{
    return announced <= cache->memory / 2 - cache->memory_announced;
}

sm_status sm_fetch_place(sm_fetch *fetch, sm_error *error)
{
    const sm_cache *cache = fetch->object->cache;
    if (fetch->kind == SM_FETCH_MISSED)
        return place_in_memory(fetch, (size_t)SM_MIN(sm_fetch_size(fetch), cache->memory / BUFFERS), error);
    return sm_cache_has_memory_for(cache, sm_fetch_size(fetch))
               ? place_in_memory(fetch, (size_t)sm_fetch_size(fetch), error)
               : sm_fetch_place_on_disk(fetch, error);
}

/* ---- What arrives ---- */

sm_status sm_fetch_take(sm_request *request, sm_span bytes, sm_error *error)
{
    sm_fetch *fetch = (sm_fetch *)request;
    sm_cache *cache = fetch->object->cache;
    uint64_t offset = request->position - fetch->start;
    if (!fetch->memory) {
        cache->spill_end = SM_MAX(cache->spill_end, fetch->spill_offset + offset + bytes.size);
        return sm_file_write_at(&cache->spill, fetch->spill_offset + offset, bytes, error);
    }
    assert(bytes.size <= fetch->capacity);
    request->is_paused = request->position + bytes.size > fetch->consumed + fetch->capacity;
    if (request->is_paused)
        return SM_OK;
    size_t at = (size_t)(offset % fetch->capacity), first = SM_MIN(bytes.size, fetch->capacity - at);
    memcpy(fetch->memory + at, bytes.data, first);
    memcpy(fetch->memory, bytes.data + first, bytes.size - first);
    return SM_OK;
}

static bool is_other_version(const sm_object_facts *facts, const sm_reply *reply)
{
    sm_validators known = facts->validators, met = reply->validators;
    if (reply->status == 416 || (reply->total != SM_UNKNOWN_SIZE && reply->total != facts->size))
        return true;
    if (known.etag && met.etag)
        return known.etag != met.etag;
    if (known.modified && met.modified)
        return known.modified != met.modified;
    return reply->total == SM_UNKNOWN_SIZE; /* Then nothing shows that it is the same object. */
}

static sm_status accept_same_version(sm_request *request, const sm_reply *reply, sm_error *error)
{
    sm_object_facts *facts = &((sm_fetch *)request)->object->facts;
    if (is_other_version(facts, reply))
        return sm_fail(error, SM_ERROR_DATA, request->name,
                       "it changed on the server while it was being read; run again once nothing is writing "
                       "to it");
    if (!facts->validators.etag && !facts->validators.modified) /* The listing gave none. */
        facts->validators = reply->validators;
    return SM_OK;
}

static sm_status accept_whole(sm_fetch *fetch, uint64_t size, sm_error *error)
{
    bool was_on_disk = !fetch->memory;
    free_memory(fetch);
    fetch->kind = SM_FETCH_KEPT;
    fetch->request.is_whole = true;
    fetch->request.position = 0;
    fetch->request.end = size;
    if (was_on_disk) /* It is still the last there, so a retry can have the same room. */
        fetch->object->cache->spill_end = fetch->spill_offset;
    return sm_fetch_place(fetch, error);
}

/* Nothing has been read yet, so a retry may bring any version. */
static sm_status accept_probe(sm_request *request, const sm_reply *reply, sm_error *error)
{
    sm_fetch *fetch = (sm_fetch *)request;
    sm_object_facts *facts = &fetch->object->facts;
    if (request->position && !request->is_whole && reply->status != 200)
        return accept_same_version(request, reply, error);
    facts->validators = reply->validators;
    facts->size = reply->status == 416 ? 0 : reply->total;
    if (reply->status != 206 || request->is_whole)
        return accept_whole(fetch, facts->size, error);
    /* Without a validator, only a single reply is sure to be of one version. */
    if (reply->total == SM_UNKNOWN_SIZE || (!reply->validators.etag && !reply->validators.modified)) {
        request->is_whole = true;
        if (reply->first || reply->end != reply->total)
            return sm_fail(error, SM_REDO, NULL, "it must be fetched whole");
        return accept_whole(fetch, facts->size, error);
    }
    request->end = SM_MIN(request->end, facts->size);
    return SM_OK;
}

static const sm_request_ops range_ops = { .accept = accept_same_version, .take = sm_fetch_take };
const sm_request_ops sm_probe_ops = { .accept = accept_probe, .take = sm_fetch_take };

sm_status sm_fetch_add(sm_cached_object *object, sm_fetch_kind kind, uint64_t start, uint64_t end,
                       sm_fetch **added, sm_error *error)
{
    sm_cache *cache = object->cache;
    if (!(*added = sm_alloc(cache->space.budget, sizeof **added)))
        return sm_fail_memory(error);
    **added = (sm_fetch){ .request = { .ops = &range_ops,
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
    sm_fetch **link = &cache->fetches;
    while (*link)
        link = &(*link)->next;
    *link = *added;
    return SM_OK;
}
