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
    sm_file *file;
    uint64_t offset;
} sm_shelved;

/* Empties `item`, and finds it a place for at most `size` bytes. Append those, and then map them. */
sm_status sm_shelf_begin(sm_shelf *shelf, size_t size, sm_shelved *item, sm_error *error);
sm_status sm_shelved_append(sm_shelved *item, sm_span bytes, sm_error *error);
sm_status sm_shelved_map(sm_shelved *item, sm_error *error); /* `data` has a buffer's slack after it. */

/* Copies bytes that have been appended, which unlike reading `data` takes up no memory. */
sm_status sm_shelved_read(const sm_shelved *item, size_t start, void *into, size_t size, sm_error *error);

void sm_shelved_rest(const sm_shelved *item); /* `data` stays valid. */
void sm_shelved_drop(sm_shelved *item);

#endif
