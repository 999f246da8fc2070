/* What a job knows of each remote object, by name. A long catalog is kept on disk, but for its index. */
#ifndef SM_IO_REMOTE_CATALOG_H
#define SM_IO_REMOTE_CATALOG_H

#include "io/remote/reply.h"
#include "io/spool.h"

#define SM_MOST_KEPT_RANGES 3
#define SM_NOT_CATALOGUED SIZE_MAX

typedef enum { SM_OBJECT_UNASKED, SM_OBJECT_PRESENT, SM_OBJECT_ABSENT } sm_object_state;

/* Bytes of an object that lie in the spill file. */
typedef struct {
    uint64_t start, end, spill_offset;
} sm_kept_range;

typedef struct {
    sm_object_state state;
    bool is_sidecar;   /* The user did not name it, so it may well be absent. */
    bool has_footer;   /* Its end has been asked for, to be kept. */
    const char *given; /* As in sm_request. */
    const char *copy;  /* The path of a whole copy in the file system, or NULL. */
    uint64_t size, fingerprint;
    sm_validators validators;
    sm_kept_range kept[SM_MOST_KEPT_RANGES]; /* Those not in use are empty. */
} sm_object_facts;

typedef struct {
    sm_spool records;
    sm_buffer entries;
    uint32_t *slots; /* A hash table of numbers, counted from 1. */
    size_t slot_count, count;
} sm_catalog;

sm_catalog sm_catalog_on(sm_budget *budget, const char *temp_dir);
void sm_catalog_free(sm_catalog *catalog);

/* Objects are numbered in the order in which they were added. */
size_t sm_catalog_find(const sm_catalog *catalog, const char *name);

/* Adds the object, or replaces what is known of it. */
sm_status sm_catalog_put(sm_catalog *catalog, const char *name, const sm_object_facts *facts,
                         sm_error *error);

/* Leaves a NUL after the name. */
sm_status sm_catalog_get(const sm_catalog *catalog, size_t number, sm_buffer *name, sm_object_facts *facts,
                         sm_error *error);

#endif
