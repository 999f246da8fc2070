/* Bytes that are kept in a spill file, yet can be read through a pointer. They take up memory only from when
 * they are read until they are next put to rest. */
#ifndef SM_IO_SHELF_H
#define SM_IO_SHELF_H

#include "io/file.h"

/* Start it zeroed, but for the first two. */
typedef struct {
    sm_budget *budget;
    const char *folder;
    sm_file file;
    uint64_t end;
} sm_shelf;

/* Start it zeroed. It keeps its place on the shelf for whatever it holds next. */
typedef struct {
    uint8_t *data; /* NULL while it holds nothing. */
    size_t size, room;
    int fd;
    uint64_t offset;
} sm_shelved;

sm_status sm_shelf_put(sm_shelf *shelf, sm_span bytes, sm_shelved *item, sm_error *error);
void sm_shelved_rest(const sm_shelved *item); /* `data` stays valid. */
void sm_shelved_drop(sm_shelved *item);

#endif
