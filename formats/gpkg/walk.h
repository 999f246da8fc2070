/* Reads a table's records straight from the mapped pages of an SQLite file. */
#ifndef SM_GPKG_WALK_H
#define SM_GPKG_WALK_H

#include "base/buffer.h"
#include "io/window.h"

#define SM_WALK_MAX_DEPTH 20 /* SQLite's own limit. */

typedef struct {
    uint32_t page;
    size_t next_child;
} sm_walk_level;

/* A zeroed walk may be closed. */
typedef struct {
    const sm_file *file;
    const char *path; /* For messages. */
    size_t page_size, usable_bytes;
    uint64_t page_count, pages_left; /* No page is visited more than twice, unless damage has made a loop. */
    sm_window leaves, overflow;
    sm_walk_level levels[SM_WALK_MAX_DEPTH];
    size_t depth;
    sm_buffer interior; /* A copy of the page at the last level. */

    const uint8_t *leaf;
    size_t cells, next_cell;
    bool has_begun;

    /* Of the current row. */
    int64_t key;
    uint64_t size;
    sm_span local; /* What its leaf holds of the record. */
} sm_walk;

/* `file` and `path` must outlive the walk. Close it whatever the result. It starts at the page `root`, or if
 * that is 0 has no rows but those of sm_walk_enter_leaf. */
sm_status sm_walk_open(sm_walk *walk, sm_budget *budget, const sm_file *file, const char *path, uint32_t root,
                       sm_error *error);
void sm_walk_close(sm_walk *walk);

/* For a table that has no interior pages yet: makes the page's rows the next ones, if it is a leaf. */
sm_status sm_walk_enter_leaf(sm_walk *walk, uint32_t page, bool *is_leaf, sm_error *error);

/* Moves to the next row, and sets `key` and `size`. */
sm_status sm_walk_next(sm_walk *walk, bool *has_row, sm_error *error);

/* Appends the current row's record. */
sm_status sm_walk_read(sm_walk *walk, sm_buffer *into, sm_error *error);

#endif
