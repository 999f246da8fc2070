/* Remote objects as open files. The last few that were used are held in memory, with their fetches, and the
 * others rest in the catalog. Open files may be read on any thread; all else is for the calling one. */
#ifndef SM_IO_REMOTE_OBJECTS_H
#define SM_IO_REMOTE_OBJECTS_H

#include "io/container.h"
#include "io/remote/cache.h"

typedef struct sm_held_object sm_held_object;

typedef struct {
    pthread_mutex_t lock; /* For the cache. */
    sm_cache cache;
    sm_catalog catalog;
    sm_held_object *held; /* The last used first. */
    sm_buffer copies;     /* Of pointers to the paths of named copies. */
} sm_objects;

/* The catalog's memory comes from `budget`, and all else from that of `space`. They must not move. */
void sm_objects_begin(sm_objects *objects, sm_workspace space, sm_budget *budget);
void sm_objects_end(sm_objects *objects);

/* These two ask the server if nothing is known yet. An object that is not in the catalog does not exist, and
 * nor does a sidecar that the server cannot find. For any other, that is an error. */
sm_status sm_objects_inspect(sm_objects *objects, const char *name, sm_member_facts *facts, sm_error *error);
sm_status sm_objects_open(sm_objects *objects, const char *name, sm_member *member, sm_error *error);

/* Adds an object with `start` and all that is left in the stream. */
sm_status sm_objects_spool(sm_objects *objects, const char *name, sm_span start, const sm_file *stream,
                           sm_error *error);

/* As sm_cache_run. */
sm_status sm_objects_run(sm_objects *objects, sm_request *request, sm_error *error);

#endif
