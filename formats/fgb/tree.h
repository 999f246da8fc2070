/* The packed R-tree: its levels from the root down, each an array of nodes. A leaf holds its feature's offset
 * among the features, and any other node the number of its first child. */
#ifndef SM_FGB_TREE_H
#define SM_FGB_TREE_H

#include "base/bounds.h"
#include "io/output.h"

#define SM_FGB_MOST_FEATURES ((uint64_t)1 << 40)
#define SM_FGB_MOST_LEVELS 42 /* For that many, in nodes of two. */

typedef struct {
    sm_box box;
    uint64_t offset;
} sm_fgb_node;

typedef struct {
    uint64_t first, end; /* The numbers of its nodes. */
    uint64_t next, stop; /* When searching, those that are yet to be tried; when building, the next to add. */
    uint64_t held_from;
    size_t held;
    sm_fgb_node *nodes; /* A run of them, on its way to or from the file. */
    sm_fgb_node parent;
} sm_fgb_level;

/* A zeroed tree may be closed. */
typedef struct {
    const sm_file *file;
    uint64_t offset, size, fanout;
    sm_fgb_level levels[SM_FGB_MOST_LEVELS]; /* The leaves first. */
    size_t level_count, depth;
    size_t most_leaves; /* That are held before they are written. */
} sm_fgb_tree;

/* Only its shape, for at least one feature and a fanout of at least two. It is at `offset` in `file`. */
void sm_fgb_tree_begin(sm_fgb_tree *tree, const sm_file *file, uint64_t offset, uint64_t features,
                       uint64_t fanout);
void sm_fgb_tree_close(sm_fgb_tree *tree);

/* Takes the leaves in order. `output` is its file, and has skipped its bytes. With the last leaf, all is
 * written. */
sm_status sm_fgb_tree_add(sm_fgb_tree *tree, sm_output *output, sm_fgb_node leaf, sm_error *error);

/* Gives the next leaf that meets `region`, and its number from 0; or the number of features at the end. If
 * that is NULL it gives every leaf, and fails with SM_ERROR_MISMATCH where a node does not hold its children.
 */
sm_status sm_fgb_tree_search(sm_fgb_tree *tree, const sm_region *region, sm_fgb_node *leaf, uint64_t *number,
                             sm_error *error);

#endif
