/* Checks an R-tree in flat memory. SQLite's own check looks up every row at random, and never compares the
 * boxes with the geometries. */
#ifndef SM_GPKG_RTREE_CHECK_H
#define SM_GPKG_RTREE_CHECK_H

#include "base/bounds.h"
#include "gpkg/database.h"
#include "io/sorter.h"

typedef struct {
    int64_t row, leaf;
    sm_box box;
} sm_rtree_entry;

/* A zeroed check may be closed. */
typedef struct {
    sm_db *db;
    sm_sorter *entries;       /* What the leaves hold, by row. */
    sqlite3_stmt *placements; /* What the table of rows says, likewise. */
    sm_rtree_entry next;
    bool has_next;
} sm_rtree_check;

/* Walks the tree called `name`, and fails with SM_ERROR_DATA if it is not sound. */
sm_status sm_rtree_check_open(sm_rtree_check *check, sm_db *db, const char *name, sm_error *error);

/* For each row in turn: gives its box in the tree, or an empty one. */
sm_status sm_rtree_check_row(sm_rtree_check *check, int64_t row, sm_box *box, sm_error *error);

/* After the last row: fails if the tree has more. */
sm_status sm_rtree_check_end(const sm_rtree_check *check, sm_error *error);

void sm_rtree_check_close(sm_rtree_check *check);

#endif
