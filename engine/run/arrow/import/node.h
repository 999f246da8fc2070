/* A stream's schema as a tree of nodes, which say how each array is laid out and what its values become. */
#ifndef SM_RUN_ARROW_IMPORT_NODE_H
#define SM_RUN_ARROW_IMPORT_NODE_H

#include "run/arrow/abi.h"
#include "run/arrow/metadata.h"

/* Each comment says what the node's `width` is. */
typedef enum {
    SM_ARROW_NULLS,
    SM_ARROW_BITS,
    SM_ARROW_FIXED,      /* The bytes of a value. */
    SM_ARROW_BYTES,      /* The bytes of an offset. */
    SM_ARROW_VIEWS,      /* The bytes of a view. */
    SM_ARROW_LIST,       /* The bytes of an offset. A map is a list of structs. */
    SM_ARROW_LIST_VIEW,  /* The bytes of an offset, and of a size. */
    SM_ARROW_FIXED_LIST, /* The items of a list. */
    SM_ARROW_STRUCT,
    SM_ARROW_DICTIONARY, /* The bytes of an index. The only child has the values. */
    SM_ARROW_RUNS        /* The children have the runs' ends and their values. */
} sm_arrow_layout;

/* What turns a value of fixed width into one of the node's type. */
typedef enum {
    SM_ARROW_AS_STORED,
    SM_ARROW_RESIZE, /* An integer or a decimal of another width. */
    SM_ARROW_MULTIPLY,
    SM_ARROW_TO_DAYS,
    SM_ARROW_FROM_HALF,
    SM_ARROW_FROM_BYTE,
    SM_ARROW_FROM_UUID
} sm_arrow_conversion;

typedef struct sm_arrow_node sm_arrow_node;
struct sm_arrow_node {
    const struct ArrowSchema *schema;
    const char *name;
    sm_arrow_node *parent, *children;
    size_t child_count;

    sm_arrow_layout layout;
    size_t width;
    bool is_unsigned;
    sm_arrow_conversion conversion;
    int64_t factor; /* For SM_ARROW_MULTIPLY. */

    sm_field field;       /* Its type and role, with no members. */
    const char *zone;     /* For a timestamp. */
    const char *obstacle; /* Why we cannot carry it, or NULL. */
    uint32_t wkb_code;    /* For a geometry in a native layout, the type of every value; else 0. */
    bool is_left_out;     /* Of its struct, or of the table. */
};

/* Fills a zeroed `root`, which borrows from `schema` and must be freed whatever the result. */
sm_status sm_arrow_tree_build(sm_budget *budget, const struct ArrowSchema *schema, sm_arrow_node *root,
                              sm_error *error);
void sm_arrow_tree_free(sm_budget *budget, sm_arrow_node *root);

/* The node that has the values: not a dictionary's indexes, nor runs. */
static inline const sm_arrow_node *sm_arrow_values(const sm_arrow_node *node)
{
    while (node->layout == SM_ARROW_DICTIONARY || node->layout == SM_ARROW_RUNS)
        node = &node->children[node->child_count - 1];
    return node;
}

/* Splits off the next pair of a schema's metadata, which may be NULL. Start `pairs` by sm_arrow_pairs_of. */
typedef struct {
    const uint8_t *at;
    int32_t left;
} sm_arrow_pairs;
sm_arrow_pairs sm_arrow_pairs_of(const struct ArrowSchema *schema);
bool sm_arrow_next_pair(sm_arrow_pairs *pairs, sm_span *key, sm_span *value);

/* The value of one key of it, or an empty span. */
sm_span sm_arrow_metadata(const struct ArrowSchema *schema, const char *key);

#endif
