#include "io/remote/remote.h"

#include <errno.h>
#include <stdio.h>

#include "io/path.h"
#include "io/remote/listing.h"
#include "io/remote/s3.h"

#define NAME_MARGIN 32 /* For a number, a slash and a NUL. */

typedef struct {
    const char *name, *url;
} admitted;

typedef struct {
    sm_container base;
    sm_budget *budget;
    sm_budget unlimited; /* For the cache, which limits itself. */
    sm_traffic *traffic;
    sm_objects objects;
    sm_buffer urls;             /* Of `admitted`. */
    sm_buffer blocks;           /* Of pointers. */
    const char *standard_input; /* Its name, once it is admitted. */
    uint8_t peeked[SM_PEEKED_BYTES];
    size_t peeked_size;
} remote;

/* To a reader the container is constant, and what it has fetched so far is no part of that. */
static remote *remote_of(const sm_container *self)
{
    return (remote *)self;
}

void *sm_remote_alloc(sm_container *self, size_t size)
{
    remote *r = remote_of(self);
    void *block = sm_buffer_reserve(&r->blocks, sizeof block) ? sm_alloc(r->budget, size) : NULL;
    if (block)
        sm_buffer_append(&r->blocks, (const void *)&block, sizeof block);
    return block;
}

static const admitted *url_at(const remote *r, size_t index)
{
    return index < r->urls.size / sizeof(admitted) ? (const admitted *)(void *)r->urls.data + index : NULL;
}

/* ---- The container ---- */

static sm_status list(const sm_container *self, sm_budget *budget, const char *folder,
                      sm_entry_visitor *visit, void *context, sm_error *error)
{
    if (!sm_is_s3_url(folder))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, folder,
                       "a web server's folders cannot be listed; give the URL of each file, or of a zip that "
                       "holds them");
    char *prefix = sm_path_join(budget, folder, "");
    sm_status status =
        prefix ? sm_listing_visit(&remote_of(self)->objects, budget, prefix, visit, context, error)
               : sm_fail_memory(error);
    sm_free(budget, prefix);
    return status;
}

static sm_status inspect(const sm_container *self, const char *name, sm_member_facts *facts, sm_error *error)
{
    return sm_objects_inspect(&remote_of(self)->objects, name, facts, error);
}

/* The URL that was given for the dataset with this stem. NULL if a listing has shown all its files. */
static const admitted *owner_of(const remote *r, sm_span stem)
{
    const admitted *owner = NULL, *each;
    for (size_t i = 0; (each = url_at(r, i)); i++)
        if (strncmp(each->name, (const char *)stem.data, stem.size) == 0 &&
            (each->name[stem.size] == '.' || !each->name[stem.size]) &&
            (!owner || strlen(each->name) < strlen(owner->name)))
            owner = each;
    return owner;
}

static void spell_sidecar(sm_sidecar_query query, bool is_upper, sm_buffer *name)
{
    name->size = 0;
    sm_buffer_append(name, query.stem.data, query.stem.size);
    for (const char *at = query.extension; *at; at++)
        sm_buffer_format(name, "%c", is_upper && *at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
}

/* Each spelling costs a request, so only two are tried, and that of the dataset's own extension first. */
static sm_status find(const sm_container *self, sm_sidecar_query query, sm_buffer *found, sm_error *error)
{
    remote *r = remote_of(self);
    const admitted *owner = query.is_part_of_set ? owner_of(r, query.stem) : NULL;
    bool is_upper = owner && owner->name[query.stem.size] && owner->name[query.stem.size + 1] < 'a';
    for (int tries = 0; tries < 2; tries++, is_upper = !is_upper) {
        sm_member_facts facts;
        spell_sidecar(query, is_upper, found);
        SM_TRY(sm_buffer_status(found, error));
        const char *name = (const char *)found->data;
        if (owner && sm_catalog_find(&r->objects.catalog, name) == SM_NOT_CATALOGUED)
            SM_TRY(sm_catalog_put(&r->objects.catalog, name,
                                  &(sm_object_facts){ .is_sidecar = true, .given = owner->url }, error));
        SM_TRY(inspect(self, name, &facts, error));
        if (facts.exists)
            return SM_OK;
    }
    found->size = 0;
    return SM_OK;
}

static sm_status open_member(const sm_container *self, const char *name, sm_member *member, sm_error *error)
{
    remote *r = remote_of(self);
    if (strcmp(name, "-") != 0)
        return sm_objects_open(&r->objects, name, member, error);
    memcpy(member->peeked, r->peeked, sizeof r->peeked);
    member->peeked_size = r->peeked_size;
    r->peeked_size = 0;
    return sm_file_open(&member->file, member->space.budget, name, SM_FILE_READ, error);
}

static void close_container(sm_container *self)
{
    remote *r = remote_of(self);
    void **blocks = (void **)(void *)r->blocks.data;
    sm_objects_end(&r->objects);
    for (size_t i = 0; i < r->blocks.size / sizeof *blocks; i++)
        sm_free(r->budget, blocks[i]);
    sm_buffer_free(&r->blocks);
    sm_buffer_free(&r->urls);
    sm_free(r->budget, r);
}

static const sm_container_ops ops = {
    .list = list, .inspect = inspect, .find = find, .open = open_member, .close = close_container
};

sm_status sm_remote_open(sm_workspace space, size_t memory, sm_traffic *traffic, sm_container **opened,
                         sm_error *error)
{
    remote *r = sm_alloc(space.budget, sizeof *r);
    *opened = r ? &r->base : NULL;
    if (!r)
        return sm_fail_memory(error);
    *r = (remote){ .base.ops = &ops,
                   .budget = space.budget,
                   .unlimited = sm_budget_unlimited(space.budget),
                   .traffic = traffic,
                   .urls = sm_buffer_on(space.budget),
                   .blocks = sm_buffer_on(space.budget) };
    space.budget = &r->unlimited;
    sm_objects_begin(&r->objects, space, r->budget);
    r->objects.cache.memory = memory;
    return SM_OK;
}

/* ---- Admitting ---- */

static sm_status load_client(remote *r, const char *name, sm_error *error)
{
    sm_cache *cache = &r->objects.cache;
    sm_status status =
        cache->http ? SM_OK : sm_http_open(&r->unlimited, r->traffic, name, &cache->http, error);
    if (status != SM_OK) {
        sm_http_close(cache->http);
        cache->http = NULL;
    }
    return status;
}

/* URLs that differ only in their secrets may hold different rows, so the later ones get "host (2)". */
static void make_name(const remote *r, const sm_url *url, char *name, size_t room)
{
    char number[NAME_MARGIN / 2] = "";
    for (unsigned next = 2;; next++) {
        (void)snprintf(name, room, "%.*s%.*s%s%.*s", (int)url->scheme.size, (const char *)url->scheme.data,
                       (int)url->host.size, (const char *)url->host.data, number, (int)url->path.size,
                       (const char *)url->path.data);
        if (url->is_s3 || sm_catalog_find(&r->objects.catalog, name) == SM_NOT_CATALOGUED)
            return;
        (void)snprintf(number, sizeof number, " (%u)", next);
    }
}

/* Adds a slash to a name that stands for no object, but for the keys under it. Any fault of the object is
 * left for its turn. */
static sm_status tell_prefix(remote *r, char *name, sm_error *error)
{
    sm_member_facts facts;
    sm_status status = inspect(&r->base, name, &facts, error);
    bool is_missing = status == SM_ERROR_IO && (error->os_errno == ENOENT || error->os_errno == EACCES);
    bool has_keys = false;
    size_t size = strlen(name);
    if (is_missing || (status == SM_OK && !facts.size)) {
        name[size] = '/';
        status = sm_listing_has_keys(&r->objects, r->budget, name, &has_keys, error);
        name[size] = has_keys ? '/' : '\0';
    }
    return status == SM_CANCELLED || status == SM_ERROR_MEMORY ? status : SM_OK;
}

sm_status sm_remote_admit_url(sm_container *self, const char *given, const char **admitted_name,
                              sm_error *error)
{
    remote *r = remote_of(self);
    const admitted *earlier;
    for (size_t i = 0; (earlier = url_at(r, i)); i++) {
        if (strcmp(earlier->url, given) == 0) {
            *admitted_name = earlier->name;
            return SM_OK;
        }
    }
    sm_url parts;
    size_t room = strlen(given) + NAME_MARGIN;
    char *name = sm_remote_alloc(self, 2 * room);
    if (!name)
        return sm_fail_memory(error);
    admitted added = { .name = name, .url = memcpy(name + room, given, strlen(given) + 1) };
    sm_url_parse(given, &parts);
    make_name(r, &parts, name, room);
    *admitted_name = name;
    SM_TRY(load_client(r, name, error));
    if (parts.is_s3) {
        sm_s3_settings settings = sm_s3_settings_from_environment();
        SM_TRY(sm_s3_check(&settings, &parts, name, error));
        if (!parts.path.size)
            name[strlen(name)] = '/';
    }
    sm_buffer_append(&r->urls, &added, sizeof added);
    SM_TRY(sm_buffer_status(&r->urls, error));
    if (sm_is_s3_prefix(name) || sm_catalog_find(&r->objects.catalog, name) != SM_NOT_CATALOGUED)
        return SM_OK;
    SM_TRY(sm_catalog_put(&r->objects.catalog, name, &(sm_object_facts){ .given = added.url }, error));
    return parts.is_s3 ? tell_prefix(r, name, error) : SM_OK;
}

static sm_status peek_and_spool(remote *r, const sm_file *stream, bool must_seek, sm_error *error)
{
    SM_TRY(sm_file_read(stream, r->peeked, sizeof r->peeked, &r->peeked_size, error));
    sm_span start = { r->peeked, r->peeked_size };
    r->standard_input = "-";
    if (!must_seek && !sm_span_equal(start, sm_span_of(SM_ZIP_MAGIC)))
        return SM_OK;
    r->standard_input = SM_SPOOLED_INPUT;
    return sm_objects_spool(&r->objects, SM_SPOOLED_INPUT, start, stream, error);
}

sm_status sm_remote_admit_standard_input(sm_container *self, bool must_seek, const char **name,
                                         sm_error *error)
{
    remote *r = remote_of(self);
    sm_file stream = { 0 };
    sm_status status = SM_OK;
    if (!r->standard_input && (status = sm_file_open(&stream, r->budget, "-", SM_FILE_READ, error)) == SM_OK)
        status = peek_and_spool(r, &stream, must_seek, error);
    sm_file_close(&stream);
    *name = r->standard_input ? r->standard_input : "-";
    return status;
}
