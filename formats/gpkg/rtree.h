/* SQLite's R-tree as it lies in its own tables: packing one from sorted boxes, in flat memory. */
#ifndef SM_GPKG_RTREE_H
#define SM_GPKG_RTREE_H

#include "gpkg/cell.h"
#include "io/sorter.h"
#include "model/hilbert.h"
#include "model/job.h"

/* A node is a u16 depth (in the root), a u16 count and its cells, all big-endian. A cell is an i64 row or
 * child, then f32 xmin, xmax, ymin and ymax. */
#define SM_RTREE_NODE_HEADER 4
#define SM_RTREE_CELL 24
#define SM_RTREE_NODE_CELLS 51 /* SQLite's own choice, at any page size from 2 KiB up. */
#define SM_RTREE_ROOT 1

/* Each has a key and one value: a node's bytes, a node's parent, and a row's leaf. */
typedef enum { SM_RTREE_NODES, SM_RTREE_PARENTS, SM_RTREE_ROWIDS, SM_RTREE_TABLES } sm_rtree_table;

/* Gets one table after another, each in the order of its keys, except that the root is the last node. */
typedef sm_status sm_rtree_visitor(void *context, sm_rtree_table table, int64_t key, const sm_cell *value,
                                   sm_error *error);

/* Gathers the rows' boxes while they are written. A zeroed packer may be closed. */
typedef struct {
    sm_job *job;
    size_t memory;
    sm_sorter *boxes;
    uint64_t count;
    int64_t least_key, greatest_key;
    sm_hilbert_sample sample;
    sm_hilbert curve;
} sm_rtree_packer;

/* The packer must be zeroed, and must not move. */
sm_status sm_rtree_open(sm_rtree_packer *packer, sm_job *job, size_t memory, sm_error *error);

/* Empty boxes are left out. */
sm_status sm_rtree_add(sm_rtree_packer *packer, const int64_t *keys, const sm_box *boxes, size_t count,
                       sm_error *error);

/* Packs the tree, and visits the rows of its tables. */
sm_status sm_rtree_pack(sm_rtree_packer *packer, sm_rtree_visitor *visit, void *context, sm_error *error);

void sm_rtree_close(sm_rtree_packer *packer);

#endif
