/* SQLite's R-tree as it lies in its own tables: packing one from sorted boxes, in flat memory. */
#ifndef SM_GPKG_RTREE_H
#define SM_GPKG_RTREE_H

#include "gpkg/loader.h"
#include "io/sorter.h"
#include "model/hilbert.h"

/* A node is a u16 depth (in the root), a u16 count and its cells, all big-endian. A cell is an i64 row or
 * child, then f32 xmin, xmax, ymin and ymax. */
#define SM_RTREE_NODE_HEADER 4
#define SM_RTREE_CELL 24
#define SM_RTREE_ROOT 1

/* Gathers the rows' boxes while they are loaded. A zeroed packer may be closed. */
typedef struct {
    sm_job *job;
    size_t memory;
    sm_sorter *boxes;
    uint64_t count;
    bool has_gaps; /* The rows so far are not just 1 to `count`. */
    sm_hilbert_sample sample;
    sm_hilbert curve;
} sm_rtree_packer;

sm_status sm_rtree_open(sm_rtree_packer *packer, sm_job *job, size_t memory, sm_error *error);

/* An empty box is left out. */
sm_status sm_rtree_add(sm_rtree_packer *packer, int64_t row, const sm_box *box, sm_error *error);

/* Creates the R-tree called `name`, and fills it. */
sm_status sm_rtree_write(sm_rtree_packer *packer, sm_gpkg_loader *loader, const char *name, sm_error *error);

void sm_rtree_close(sm_rtree_packer *packer);

#endif
