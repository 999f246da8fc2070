/* How a file's tree of leaves becomes our flat columns. */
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
    SM_PQR_FROM_INT96,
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

/* A leaf outside any list, or a whole list or map. A struct is only a prefix to its members' names. */
typedef struct {
    char *name;
    size_t first_leaf, leaf_count;
    bool is_map;
    const char *obstacle;
} sm_pqr_column;

typedef struct {
    sm_pqr_leaf *leaves;
    sm_pqr_column *columns;
    size_t leaf_count, column_count;
} sm_pqr_layout;

/* Fills a zeroed layout, which borrows from `footer` and must be freed whatever the result. */
sm_status sm_pqr_layout_build(const sm_file *file, const sm_pqr_footer *footer, sm_pqr_layout *layout,
                              sm_error *error);
void sm_pqr_layout_free(sm_budget *budget, sm_pqr_layout *layout);

/* The column called `name`, or else `name`.`member` if that is given; or NULL. */
const sm_pqr_column *sm_pqr_layout_find(const sm_pqr_layout *layout, const char *name, const char *member);

#endif
