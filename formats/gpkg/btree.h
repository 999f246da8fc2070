/* Writes a table's B-tree from records in the order of their keys, with no page written twice. */
#ifndef SM_GPKG_BTREE_H
#define SM_GPKG_BTREE_H

#include "io/spool.h"

#define SM_GPKG_PAGE_BYTES ((size_t)16384)

/* Several trees may share an output. A zeroed tree may be closed. For one thread at a time. */
typedef struct {
    sm_output *output;
    uint8_t *page;      /* The open leaf. */
    size_t cells, room; /* Its cells start at `room`. */
    int64_t last_key;
    sm_spool level; /* The number and last key of each page that has no parent yet. */
} sm_btree;

/* `output` must be at the end of a page. `folder` is for a spool. */
sm_status sm_btree_open(sm_btree *tree, sm_budget *budget, const char *folder, sm_output *output,
                        sm_error *error);
void sm_btree_close(sm_btree *tree);

sm_status sm_btree_add(sm_btree *tree, int64_t key, sm_span record, sm_error *error);

/* The same for a last record, whose key is below all the others. */
sm_status sm_btree_add_first(sm_btree *tree, int64_t key, sm_span record, sm_error *error);

/* Writes the open leaf, if it has any record, so that the output holds them all. */
sm_status sm_btree_flush(sm_btree *tree, sm_error *error);

/* Lists a page that is in the output already, such as a leaf that an earlier run wrote. */
sm_status sm_btree_list_page(sm_btree *tree, uint32_t page, int64_t last_key, sm_error *error);

/* Writes the interior pages, and gives the number of the top one. */
sm_status sm_btree_finish(sm_btree *tree, uint32_t *root, sm_error *error);

#endif
