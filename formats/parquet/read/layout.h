/* How a file's tree of leaves becomes our columns. */
#ifndef SM_PARQUET_READ_LAYOUT_H
#define SM_PARQUET_READ_LAYOUT_H

#include "model/schema.h"
#include "parquet/read/footer.h"

/* What turns a stored value into one of the leaf's `type`. */
typedef enum {
    SM_PQR_AS_STORED,
    SM_PQR_SIGN_EXTEND,
    SM_PQR_ZERO_EXTEND,
    SM_PQR_FROM_MILLISECONDS,
    SM_PQR_FROM_BIG_ENDIAN,
    SM_PQR_FROM_INT96, /* In the field's unit. */
    SM_PQR_FROM_FLOAT16,
    SM_PQR_FROM_UUID
} sm_pqr_conversion;

typedef struct {
    char *name; /* Its path, with dots. */
    const sm_pqr_element *element;
    size_t width; /* Of a stored value; 0 for byte arrays. */
    uint8_t max_definition, max_repetition;
    uint8_t list_levels[3]; /* The definition level at which each list around it has an entry. */
    sm_field field;         /* Without a name. */
    sm_pqr_conversion conversion;
    const char *obstacle; /* Why we cannot carry it, or NULL. */
} sm_pqr_leaf;

/* A value's place in the schema, with the ways of spelling a list or a map undone. Its members follow it. */
typedef struct {
    const char *name;
    sm_type type;
    size_t size; /* The nodes that it takes, with those of its members. */
    size_t first_leaf, leaf_count;
    uint8_t present; /* The definition level from which it is not null. */
    uint8_t filled,
        repetition; /* For a list or map: that from which it has entries, and their repetition level. */
    bool is_required;
    bool is_left_out; /* Of its struct. */
    bool is_variant;  /* Its members are stored as a struct's, but it is carried as JSON text. */
} sm_pqr_node;

static inline bool sm_pqr_is_leaf(const sm_pqr_node *node)
{
    return !sm_type_is_nested(node->type) && !node->is_variant;
}

/* A node that is in no list or map, so that it can be a column. A struct comes before its members. */
typedef struct {
    char *name; /* Its path, with dots. */
    sm_pqr_node *node;
    size_t first_leaf, leaf_count;
    bool is_member;
    const char *obstacle;
} sm_pqr_column;

typedef struct {
    sm_pqr_leaf *leaves;
    sm_pqr_node *nodes;
    sm_pqr_column *columns;
    size_t leaf_count, node_count, column_count;
} sm_pqr_layout;

/* Fills a zeroed layout, which borrows from `footer` and must be freed whatever the result. */
sm_status sm_pqr_layout_build(const sm_file *file, const sm_pqr_footer *footer, sm_pqr_layout *layout,
                              sm_error *error);
void sm_pqr_layout_free(sm_budget *budget, sm_pqr_layout *layout);

/* The column called `name`, or else `name`.`member` if that is given; or NULL. It is never a struct. */
const sm_pqr_column *sm_pqr_layout_find(const sm_pqr_layout *layout, const char *name, const char *member);

#endif
