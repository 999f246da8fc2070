/* Searching a .qix. Each search checks the nodes that it visits, so opening one costs next to nothing. */
#ifndef SM_SHAPEFILE_QIX_READER_H
#define SM_SHAPEFILE_QIX_READER_H

#include "io/read_ahead.h"
#include "shapefile/layer.h"

/* A zeroed one is closed. */
typedef struct {
    sm_job *job;
    sm_file file; /* Closed if there is no index that can be used. */
    sm_read_ahead bytes;
    bool is_big_endian;
    uint64_t record_count;

    /* What the last search found: the records that may meet its region, in rising order. */
    uint32_t *found;
    size_t found_count, capacity;
} sm_qix;

/* Opens the index beside the layer's .shp, if there is one. One that is stale or damaged is set aside with a
 * warning. `qix` must not move. */
sm_status sm_qix_open(sm_qix *qix, sm_job *job, const sm_shp_layer *layer, sm_error *error);

/* Returns whether `found` has the answer. It does not if there is no index, if the index proves damaged and
 * is set aside, or if so many records are found that a scan is as quick. */
bool sm_qix_search(sm_qix *qix, const sm_region *region);

void sm_qix_close(sm_qix *qix);

/* The path of a .shp with another extension, which has no dot. A new string, or NULL when out of memory. */
char *sm_qix_path(sm_budget *budget, const char *shp, const char *extension);

#endif
