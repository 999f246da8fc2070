#include "io/remote/objects.h"

#include <errno.h>

#include "io/path.h"

#define MOST_HELD 64
#define FOOTERS_AHEAD 24
#define COPY_STEP (128 * SM_KIB)

struct sm_held_object {
    sm_file_source source;
    sm_objects *objects;
    sm_held_object *next;
    size_t number, open_files;
    uint64_t footer_size; /* How much of its end its reader wants kept. */
    sm_buffer name;
    sm_cached_object cached;
};

static sm_status unlock(sm_objects *objects, sm_status status)
{
    pthread_mutex_unlock(&objects->lock);
    return status;
}

/* ---- Holding ---- */

static sm_status let_go(sm_held_object **link, bool is_saved, sm_error *error)
{
    sm_held_object *object = *link;
    sm_objects *objects = object->objects;
    sm_status status = sm_cache_release(&object->cached, is_saved, error);
    if (status == SM_OK && is_saved)
        status = sm_catalog_put(&objects->catalog, object->cached.name, &object->cached.facts, error);
    *link = object->next;
    sm_buffer_free(&object->name);
    sm_free(objects->cache.space.budget, object);
    return status;
}

static sm_status make_room(sm_objects *objects, sm_error *error)
{
    sm_held_object **oldest = NULL;
    size_t idle = 0;
    for (sm_held_object **link = &objects->held; *link; link = &(*link)->next) {
        oldest = (*link)->open_files ? oldest : link;
        idle += !(*link)->open_files;
    }
    return idle < MOST_HELD ? SM_OK : let_go(oldest, true, error);
}

static sm_status load(sm_objects *objects, size_t number, sm_error *error)
{
    sm_budget *budget = objects->cache.space.budget;
    SM_TRY(make_room(objects, error));
    sm_held_object *object = sm_alloc(budget, sizeof *object);
    if (!object)
        return sm_fail_memory(error);
    *object = (sm_held_object){ .objects = objects,
                                .next = objects->held,
                                .number = number,
                                .name = sm_buffer_on(budget),
                                .cached.cache = &objects->cache };
    objects->held = object;
    sm_status status = sm_catalog_get(&objects->catalog, number, &object->name, &object->cached.facts, error);
    object->cached.name = (const char *)object->name.data;
    if (status == SM_OK)
        return sm_cache_restore(&object->cached, error);
    let_go(&objects->held, false, error);
    return status;
}

/* Puts the object first among those that are held. */
static sm_status hold(sm_objects *objects, size_t number, sm_error *error)
{
    sm_held_object **link = &objects->held;
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    sm_held_object *object = *link;
    if (!object)
        return load(objects, number, error);
    *link = object->next;
    object->next = objects->held;
    objects->held = object;
    return SM_OK;
}

/* Leaves `found` NULL if it does not exist. */
static sm_status look_up(sm_objects *objects, const char *name, sm_held_object **found, sm_error *error)
{
    size_t number = sm_catalog_find(&objects->catalog, name);
    *found = NULL;
    if (number == SM_NOT_CATALOGUED)
        return SM_OK;
    SM_TRY(hold(objects, number, error));
    sm_object_facts *facts = &objects->held->cached.facts;
    sm_status status =
        facts->state == SM_OBJECT_UNASKED ? sm_cache_probe(&objects->held->cached, error) : SM_OK;
    if (status == SM_ERROR_IO && error->os_errno == ENOENT && facts->is_sidecar)
        facts->state = SM_OBJECT_ABSENT;
    if (facts->state == SM_OBJECT_PRESENT)
        *found = objects->held;
    return facts->state == SM_OBJECT_ABSENT ? SM_OK : status;
}

/* ---- As a file's source ---- */

static sm_held_object *lock_source(sm_file_source *source)
{
    sm_held_object *object = (sm_held_object *)source;
    pthread_mutex_lock(&object->objects->lock);
    return object;
}

static sm_status read_source(sm_file_source *source, uint64_t offset, void *into, size_t size,
                             sm_error *error)
{
    sm_held_object *object = lock_source(source);
    return unlock(object->objects, sm_cache_read(&object->cached, offset, into, size, error));
}

static sm_status check_source(sm_file_source *source, sm_error *error)
{
    return read_source(source, 0, NULL, 0, error);
}

static void advise_source(sm_file_source *source, sm_file_advice advice, uint64_t offset, uint64_t size)
{
    sm_held_object *object = lock_source(source);
    sm_cache_advise(&object->cached, advice, offset, size);
    if (advice == SM_READS_AGAIN)
        object->footer_size = SM_MAX(object->footer_size, object->cached.facts.size - offset);
    unlock(object->objects, SM_OK);
}

static sm_status write_copy(sm_cached_object *object, const sm_file *copy, uint8_t *block, sm_error *error)
{
    uint64_t total = object->facts.size;
    sm_cache_advise(object, SM_READS_IN_ORDER, 0, total);
    for (uint64_t at = 0; at < total; at += COPY_STEP) {
        size_t size = (size_t)SM_MIN(COPY_STEP, total - at);
        SM_TRY(sm_cache_report(object->cache, (double)at / (double)total, error));
        SM_TRY(sm_cache_read(object, at, block, size, error));
        SM_TRY(sm_file_write_at(copy, at, (sm_span){ block, size }, error));
    }
    return SM_OK;
}

static sm_status make_copy(sm_held_object *object, sm_error *error)
{
    sm_objects *objects = object->objects;
    const sm_workspace *space = &objects->cache.space;
    sm_file copy;
    SM_TRY(sm_file_open_named_temporary(&copy, space->budget, space->temp_dir, error));
    char *path = sm_copy_text(space->budget, sm_span_of(copy.path));
    uint8_t *block = sm_alloc(space->budget, COPY_STEP);
    sm_status status = path && block && sm_buffer_reserve(&objects->copies, sizeof path)
                           ? write_copy(&object->cached, &copy, block, error)
                           : sm_fail_memory(error);
    if (status == SM_OK) {
        sm_buffer_append(&objects->copies, (const void *)&path, sizeof path);
        object->cached.facts.copy = path;
        status = sm_cache_release(&object->cached, false, error);
    } else {
        sm_path_remove(copy.path);
        sm_free(space->budget, path);
    }
    sm_free(space->budget, block);
    sm_file_close(&copy);
    return status;
}

static sm_status copy_source(sm_file_source *source, const char **path, sm_error *error)
{
    sm_held_object *object = lock_source(source);
    sm_status status = object->cached.facts.copy ? SM_OK : make_copy(object, error);
    *path = object->cached.facts.copy;
    return unlock(object->objects, status);
}

/* The next objects with the same extension are likely to be opened next, and to have footers of about the
 * same size. A failure here only leaves them to be fetched in their turn. */
static void fetch_next_footers(const sm_held_object *object)
{
    sm_objects *objects = object->objects;
    const char *extension = strrchr(sm_path_name(object->cached.name), '.');
    uint64_t likely_size = object->footer_size + object->footer_size / 4;
    size_t end = SM_MIN(objects->catalog.count, object->number + 1 + FOOTERS_AHEAD);
    sm_error ignored;
    if (!extension || !likely_size)
        return;
    for (size_t number = object->number + 1; number < end && hold(objects, number, &ignored) == SM_OK;
         number++) {
        sm_cached_object *next = &objects->held->cached;
        uint64_t size = SM_MIN(likely_size, next->facts.size);
        if (size && !next->facts.has_footer && sm_name_ends_in(sm_span_of(next->name), extension))
            sm_cache_advise(next, SM_READS_AGAIN, next->facts.size - size, size);
    }
}

static void close_source(sm_file_source *source)
{
    sm_held_object *object = lock_source(source);
    fetch_next_footers(object);
    if (!--object->open_files)
        sm_cache_rest(&object->cached);
    unlock(object->objects, SM_OK);
}

static const sm_file_source_ops source_ops = { .read = read_source,
                                               .advise = advise_source,
                                               .check = check_source,
                                               .copy = copy_source,
                                               .close = close_source };

/* ---- By name ---- */

sm_status sm_objects_inspect(sm_objects *objects, const char *name, sm_member_facts *facts, sm_error *error)
{
    sm_held_object *object;
    pthread_mutex_lock(&objects->lock);
    sm_status status = look_up(objects, name, &object, error);
    *facts = (sm_member_facts){ .exists = object != NULL };
    if (object) {
        facts->size = object->cached.facts.size;
        facts->fingerprint = object->cached.facts.fingerprint;
    }
    return unlock(objects, status);
}

static sm_status open_object(sm_objects *objects, const char *name, sm_member *member, sm_error *error)
{
    sm_budget *budget = member->space.budget;
    sm_held_object *object;
    SM_TRY(look_up(objects, name, &object, error));
    if (!object) {
        errno = ENOENT;
        return sm_fail_errno(error, name, "open");
    }
    const sm_object_facts *facts = &object->cached.facts;
    member->size = facts->size;
    if (facts->copy)
        return sm_file_open(&member->file, budget, facts->copy, SM_FILE_READ, error);
    char *path = sm_copy_text(budget, sm_span_of(name));
    if (!path)
        return sm_fail_memory(error);
    object->source.ops = &source_ops;
    object->open_files++;
    member->file =
        (sm_file){ .budget = budget, .path = path, .fd = -1, .size = facts->size, .source = &object->source };
    return SM_OK;
}

sm_status sm_objects_open(sm_objects *objects, const char *name, sm_member *member, sm_error *error)
{
    pthread_mutex_lock(&objects->lock);
    return unlock(objects, open_object(objects, name, member, error));
}

sm_status sm_objects_spool(sm_objects *objects, const char *name, sm_span start, const sm_file *stream,
                           sm_error *error)
{
    SM_TRY(sm_catalog_put(&objects->catalog, name, &(sm_object_facts){ 0 }, error));
    pthread_mutex_lock(&objects->lock);
    sm_status status = hold(objects, sm_catalog_find(&objects->catalog, name), error);
    if (status == SM_OK)
        status = sm_cache_fill(&objects->held->cached, start, stream, error);
    return unlock(objects, status);
}

sm_status sm_objects_run(sm_objects *objects, sm_request *request, sm_error *error)
{
    pthread_mutex_lock(&objects->lock);
    return unlock(objects, sm_cache_run(&objects->cache, request, error));
}

void sm_objects_begin(sm_objects *objects, sm_workspace space, sm_budget *budget)
{
    *objects = (sm_objects){ .lock = PTHREAD_MUTEX_INITIALIZER,
                             .cache = { .space = space, .caller = pthread_self() },
                             .catalog = sm_catalog_on(budget, space.temp_dir),
                             .copies = sm_buffer_on(space.budget) };
}

void sm_objects_end(sm_objects *objects)
{
    sm_error none;
    while (objects->held) {
        assert(!objects->held->open_files);
        let_go(&objects->held, false, &none);
    }
    char **copies = (char **)(void *)objects->copies.data;
    for (size_t i = 0; i < objects->copies.size / sizeof *copies; i++) {
        sm_path_remove(copies[i]);
        sm_free(objects->copies.budget, copies[i]);
    }
    sm_buffer_free(&objects->copies);
    sm_http_close(objects->cache.http);
    sm_file_close(&objects->cache.spill);
    sm_catalog_free(&objects->catalog);
    pthread_mutex_destroy(&objects->lock);
}
