/* The rows that a layer's R-tree finds in a region, in the order of their keys. */
#ifndef SM_GPKG_SEARCH_H
#define SM_GPKG_SEARCH_H

#include "gpkg/layer.h"
#include "io/sorter.h"

/* A zeroed search is closed. */
typedef struct {
    sm_db *db;
    sm_sorter *keys;       /* NULL if the table has to be read in full. */
    sqlite3_stmt *counter; /* Counts the rows in a range of keys. NULL if no key is missing. */
    int64_t next_key;      /* The rows before it have been given or passed over. */
    int64_t last_key;
    bool at_end;
} sm_gpkg_search;

/* Leaves `keys` NULL unless the layer has an R-tree that can be trusted, and that spares most of the table.
 * `has_no_gaps` says that the keys are known to count from 1. Close the search whatever the result. */
sm_status sm_gpkg_search_open(sm_gpkg_search *search, sm_db *db, const sm_gpkg_layer *layer,
                              const sm_region *region, bool has_no_gaps, sm_error *error);

/* Gives the next key, or sets `at_end`. Either way, `passed` is how many rows were passed over to get there.
 */
sm_status sm_gpkg_search_next(sm_gpkg_search *search, int64_t *key, uint64_t *passed, sm_error *error);

void sm_gpkg_search_close(sm_gpkg_search *search);

#endif
