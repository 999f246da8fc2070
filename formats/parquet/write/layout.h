/* The leaf columns of a file, and the sizes at which its pages and dictionaries are cut.
 * All of it follows from the schema and from explicit options, never from the thread count. */
#ifndef SM_PARQUET_WRITE_LAYOUT_H
#define SM_PARQUET_WRITE_LAYOUT_H

#include "base/decompress.h"
#include "model/schema.h"
#include "parquet/parquet.h"

#define SM_PQ_GEOMETRY_NAME "geometry"
#define SM_PQ_COVERING_NAME "bbox"

typedef enum { SM_LEAF_GEOMETRY, SM_LEAF_FIELD, SM_LEAF_NESTED, SM_LEAF_BOX } sm_leaf_role;

/* An element of the file's schema. Its children follow it. */
typedef struct sm_element sm_element;
struct sm_element {
    const char *name;
    const sm_element *parent; /* NULL for a column. */
    const sm_field *field; /* NULL for the geometry, the covering, and the repeated group in a list or map. */
    sm_pq_repetition repetition;
    size_t children, size; /* The second counts it and all below it. */
    size_t first_leaf, leaf_count;
    uint8_t definition_level, repetition_level; /* Where it is present. */
};

typedef struct {
    sm_leaf_role role;
    size_t index; /* Of the field, or of the box's side. */
    const sm_element *element;
    sm_pq_type type;
    size_t width; /* Of a value in a batch; 0 for a byte array. */
    bool tries_dictionary, has_bounds;
    size_t page_entries, page_bytes, dictionary_bytes; /* The most of each. */
    size_t headroom; /* If not 0, a page is gathered as PLAIN has it, after so many bytes for its levels. */
} sm_leaf;

typedef struct {
    sm_job *job;
    const sm_schema *schema;
    sm_element *elements;
    sm_leaf *leaves;
    size_t element_count, leaf_count, column_count;
    bool has_covering, is_version_2, has_page_index;
    bool is_portable; /* Only the encodings that Spark and fastparquet read right. */
    sm_codec codec;
    size_t page_bytes;    /* Of the largest ordinary page. */
    size_t held_bytes;    /* Memory for finished pages that wait for their row group to end. */
    size_t catalog_bytes; /* Memory for footer entries. */
    size_t group_pages; /* A row group ends once it has so many, as what is known of each stays in memory. */
} sm_layout;

sm_status sm_layout_plan(sm_layout *layout, sm_job *job, const sm_schema *schema, bool to_pipe,
                         sm_error *error);

void sm_layout_free(sm_layout *layout); /* A zeroed one may be freed. */

#endif
