#include "io/remote/listing.h"

#include "io/remote/s3.h"

#define LARGEST_PAGE (8 * SM_MIB) /* A thousand of the longest keys, with every byte escaped, take half. */

typedef struct {
    sm_request request;
    sm_objects *objects;
    const char *prefix;
    size_t key_at; /* In a name. */
    sm_buffer page, query, token, name;
    sm_buffer numbers; /* In the catalog, of the objects so far. */
} listing;

static sm_status accept_page(sm_request *request, const sm_reply *reply, sm_error *error)
{
    (void)error;
    ((listing *)request)->page.size = 0;
    request->end = reply->total;
    return SM_OK;
}

static sm_status take_page(sm_request *request, sm_span bytes, sm_error *error)
{
    sm_buffer *page = &((listing *)request)->page;
    if (page->size > LARGEST_PAGE)
        return sm_fail(error, SM_ERROR_IO, request->name,
                       "the server's answer is too long for a page of an S3 listing; check AWS_ENDPOINT_URL");
    sm_buffer_append(page, bytes.data, bytes.size);
    return sm_buffer_status(page, error);
}

static const sm_request_ops page_ops = { .accept = accept_page, .take = take_page };

static listing listing_of(sm_objects *objects, sm_budget *budget, const char *prefix)
{
    sm_url url;
    sm_buffer empty = sm_buffer_on(budget);
    sm_url_parse(prefix, &url);
    return (listing){ .objects = objects,
                      .prefix = prefix,
                      .key_at = url.scheme.size + url.host.size + 1,
                      .page = empty,
                      .query = empty,
                      .token = empty,
                      .name = empty,
                      .numbers = empty };
}

static sm_status end_listing(listing *all, sm_status status, sm_error *error)
{
    sm_buffer *buffers[] = { &all->page, &all->query, &all->token, &all->name, &all->numbers };
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        sm_buffer_free(buffers[i]);
    if (status != SM_OK && status != SM_CANCELLED)
        sm_error_locate(error, all->prefix, 0);
    return status;
}

static sm_status fetch_page(listing *all, bool wants_one_key, sm_error *error)
{
    sm_error failure = { 0 };
    all->query.size = 0;
    sm_s3_put_listing_query(sm_span_of(all->prefix + all->key_at), sm_buffer_span(&all->token), wants_one_key,
                            &all->query);
    SM_TRY(sm_buffer_status(&all->query, error));
    all->request = (sm_request){ .ops = &page_ops,
                                 .name = all->prefix,
                                 .listing = (const char *)all->query.data,
                                 .end = SM_UNKNOWN_SIZE,
                                 .is_whole = true,
                                 .failure = &failure };
    sm_status status = sm_objects_run(all->objects, &all->request, error);
    all->request.failure = NULL;
    return status;
}

/* An object that is known already keeps its facts, so that a job sees one version of it. */
static sm_status add_object(void *context, const sm_s3_object *object, sm_error *error)
{
    listing *all = context;
    sm_catalog *catalog = &all->objects->catalog;
    all->name.size = 0;
    sm_buffer_format(&all->name, "%.*s%s", (int)all->key_at, all->prefix, object->key);
    SM_TRY(sm_buffer_status(&all->name, error));
    const char *name = (const char *)all->name.data;
    if (strncmp(name, all->prefix, strlen(all->prefix)) != 0)
        return sm_fail(error, SM_ERROR_IO, NULL,
                       "the server lists keys from outside the prefix; check AWS_ENDPOINT_URL");
    if (name[all->name.size - 1] == '/') /* It only marks a folder. */
        return SM_OK;
    sm_object_facts facts = { .state = SM_OBJECT_PRESENT,
                              .size = object->size,
                              .fingerprint =
                                  (object->etag ? object->etag : object->listed_time) + object->size,
                              .validators.etag = object->etag };
    if (sm_catalog_find(catalog, name) == SM_NOT_CATALOGUED)
        SM_TRY(sm_catalog_put(catalog, name, &facts, error));
    sm_buffer_u32(&all->numbers, (uint32_t)sm_catalog_find(catalog, name));
    return sm_buffer_status(&all->numbers, error);
}

static sm_status list_all_pages(listing *all, sm_error *error)
{
    do {
        SM_TRY(fetch_page(all, false, error));
        SM_TRY(sm_s3_read_page(sm_buffer_span(&all->page), add_object, all, &all->token, error));
        SM_TRY(sm_cache_report(&all->objects->cache, -1, error));
    } while (all->token.size);
    sm_buffer_free(&all->page);
    return SM_OK;
}

typedef struct {
    sm_entry_visitor *visit;
    void *context;
    sm_buffer folder; /* The last that was visited, with its slash. */
    bool is_skipped;
} walk;

/* Visits the folders on the way to `name` that the last key did not lie in too, and then the file. */
static sm_status visit_key(walk *w, char *name, size_t prefix_size, sm_error *error)
{
    size_t shared = 0;
    while (shared < w->folder.size && (uint8_t)name[shared] == w->folder.data[shared])
        shared++;
    if (w->is_skipped && shared == w->folder.size)
        return SM_OK;
    for (char *slash = name + SM_MAX(shared, prefix_size); (slash = strchr(slash, '/')); slash++) {
        sm_container_entry entry = { .name = name, .kind = SM_LISTED_FOLDER };
        w->folder.size = 0;
        sm_buffer_append(&w->folder, name, (size_t)(slash - name) + 1);
        SM_TRY(sm_buffer_status(&w->folder, error));
        *slash = '\0';
        SM_TRY(w->visit(w->context, &entry, error));
        *slash = '/';
        w->is_skipped = entry.is_skipped;
        if (w->is_skipped)
            return SM_OK;
    }
    return w->visit(w->context, &(sm_container_entry){ .name = name }, error);
}

sm_status sm_listing_visit(sm_objects *objects, sm_budget *budget, const char *prefix,
                           sm_entry_visitor *visit, void *context, sm_error *error)
{
    listing all = listing_of(objects, budget, prefix);
    walk w = { .visit = visit, .context = context, .folder = sm_buffer_on(budget) };
    sm_status status = list_all_pages(&all, error);
    for (size_t at = 0; status == SM_OK && at < all.numbers.size; at += sizeof(uint32_t)) {
        sm_object_facts facts;
        status =
            sm_catalog_get(&objects->catalog, sm_load_u32(all.numbers.data + at), &all.name, &facts, error);
        if (status == SM_OK)
            status = visit_key(&w, (char *)all.name.data, strlen(prefix), error);
    }
    sm_buffer_free(&w.folder);
    return end_listing(&all, status, error);
}

static sm_status note_key(void *has_keys, const sm_s3_object *object, sm_error *error)
{
    (void)object, (void)error;
    *(bool *)has_keys = true;
    return SM_OK;
}

sm_status sm_listing_has_keys(sm_objects *objects, sm_budget *budget, const char *prefix, bool *has_keys,
                              sm_error *error)
{
    listing all = listing_of(objects, budget, prefix);
    *has_keys = false;
    sm_status status = fetch_page(&all, true, error);
    if (status == SM_OK)
        status = sm_s3_read_page(sm_buffer_span(&all.page), note_key, has_keys, &all.token, error);
    *has_keys |= all.token.size > 0;
    return end_listing(&all, status, error);
}
