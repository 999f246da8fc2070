/* The leaf columns of a file, and the sizes at which its pages and dictionaries are cut.
 * All of it follows from the schema and from explicit options, never from the thread count. */
#ifndef SM_PARQUET_WRITE_LAYOUT_H
#define SM_PARQUET_WRITE_LAYOUT_H

#include "model/schema.h"
#include "parquet/parquet.h"

#define SM_PQ_GEOMETRY_NAME "geometry"
#define SM_PQ_COVERING_NAME "bbox"

typedef enum {
    SM_LEAF_GEOMETRY,
    SM_LEAF_FIELD,
    SM_LEAF_MAP_KEY,
    SM_LEAF_MAP_VALUE,
    SM_LEAF_BOX
} sm_leaf_role;

typedef struct {
    sm_leaf_role role;
    size_t index; /* Of the field, or of the box's side. */
    const char *path[3];
    sm_pq_type type;
    size_t width; /* Of a value in a batch; 0 for a byte array. */
    bool tries_dictionary, has_bounds;
    size_t page_entries, page_bytes, dictionary_bytes; /* The most of each. */
    size_t headroom; /* If not 0, a page is gathered as PLAIN has it, after so many bytes for its levels. */
} sm_leaf;

typedef struct {
    sm_job *job;
    const sm_schema *schema;
    sm_leaf *leaves;
    size_t leaf_count;
    bool has_covering, is_version_2, has_page_index;
    bool is_portable; /* Only the encodings that Spark and fastparquet read right. */
    sm_pq_codec codec;
    size_t page_bytes;    /* Of the largest ordinary page. */
    size_t held_bytes;    /* Memory for finished pages that wait for their row group to end. */
    size_t catalog_bytes; /* Memory for footer entries. */
    size_t group_pages; /* A row group ends once it has so many, as what is known of each stays in memory. */
} sm_layout;

sm_status sm_layout_plan(sm_layout *layout, sm_job *job, const sm_schema *schema, bool to_pipe,
                         sm_error *error);

static inline bool sm_leaf_is_repeated(const sm_leaf *leaf)
{
    return leaf->role == SM_LEAF_MAP_KEY || leaf->role == SM_LEAF_MAP_VALUE;
}

#endif
