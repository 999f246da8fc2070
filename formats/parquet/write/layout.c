#include "parquet/write/layout.h"

/* Small enough for the page index to be of use, large enough for zstd's tables to pay for themselves. */
#define MAX_PAGE_ENTRIES 32768
#define BYTES_PER_PAGE 256 /* Its facts, and its part of the page index. */

static sm_pq_type physical_type(sm_type type)
{
    switch (type) {
    case SM_TYPE_BOOL:
        return SM_PQ_BOOLEAN;
    case SM_TYPE_INT32:
    case SM_TYPE_DATE:
        return SM_PQ_INT32;
    case SM_TYPE_INT64:
    case SM_TYPE_TIME:
    case SM_TYPE_TIMESTAMP:
        return SM_PQ_INT64;
    case SM_TYPE_FLOAT:
        return SM_PQ_FLOAT;
    case SM_TYPE_DOUBLE:
        return SM_PQ_DOUBLE;
    case SM_TYPE_DECIMAL:
        return SM_PQ_FIXED_LEN_BYTE_ARRAY;
    default:
        return SM_PQ_BYTE_ARRAY;
    }
}

static void add_field(sm_layout *layout, size_t index)
{
    const sm_field *field = &layout->schema->fields[index];
    sm_type type = field->type;
    sm_leaf leaf = { .role = SM_LEAF_FIELD,
                     .index = index,
                     .path = { field->name },
                     .type = physical_type(type),
                     .width = sm_type_width(type),
                     .tries_dictionary = type != SM_TYPE_BOOL && type != SM_TYPE_DECIMAL,
                     .has_bounds = type != SM_TYPE_BINARY && type != SM_TYPE_MAP };
    if (type == SM_TYPE_MAP) {
        leaf.role = SM_LEAF_MAP_KEY;
        leaf.path[1] = "key_value";
        leaf.path[2] = "key";
        layout->leaves[layout->leaf_count++] = leaf;
        leaf.role = SM_LEAF_MAP_VALUE;
        leaf.path[2] = "value";
    }
    layout->leaves[layout->leaf_count++] = leaf;
}

/* Splits `memory` among the pages and dictionaries of all but the geometry, which has its own. */
static void share_out(sm_layout *layout, size_t memory)
{
    size_t weights = 0;
    for (size_t i = 0; i < layout->leaf_count; i++)
        weights += layout->leaves[i].tries_dictionary ? 2 : 1;
    size_t share = SM_MIN(SM_MAX(memory / weights, 256), layout->page_bytes);
    for (size_t i = 0; i < layout->leaf_count; i++) {
        sm_leaf *leaf = &layout->leaves[i];
        size_t room = leaf->role == SM_LEAF_GEOMETRY ? layout->page_bytes : share;
        leaf->dictionary_bytes = room;
        leaf->page_bytes = leaf->width || leaf->role == SM_LEAF_GEOMETRY ? room : room / 4 * 3;
        leaf->page_entries = SM_MIN(room / (leaf->width ? leaf->width + 1 : 16), MAX_PAGE_ENTRIES);
        /* That spares the bulk of the file a copy. At worst, levels take two bytes for eight rows. */
        if (leaf->role == SM_LEAF_GEOMETRY && layout->is_portable && layout->codec != SM_PQ_UNCOMPRESSED)
            leaf->headroom = leaf->page_entries / 4 + 64;
    }
}

sm_status sm_layout_plan(sm_layout *layout, sm_job *job, const sm_schema *schema, bool to_pipe,
                         sm_error *error)
{
    static const char *const sides[] = { "xmin", "ymin", "xmax", "ymax" };
    size_t spare = job->plan.layout_memory - 5 * SM_MIB;
    *layout = (sm_layout){ .job = job,
                           .schema = schema,
                           .has_covering = schema->has_geometry && !sm_job_has(job, SM_NO_BBOX),
                           .is_version_2 = sm_job_has(job, SM_GEOPARQUET_2),
                           .has_page_index = !to_pipe,
                           .is_portable = !sm_job_has(job, SM_COMPACT_ENCODINGS),
                           .codec = sm_job_has(job, SM_NO_COMPRESSION) ? SM_PQ_UNCOMPRESSED : SM_PQ_ZSTD,
                           .page_bytes = job->plan.layout_memory / 64,
                           .held_bytes = spare / (to_pipe ? 7 : 14),
                           .group_pages = spare / 10 / BYTES_PER_PAGE,
                           .catalog_bytes = to_pipe ? spare / 9 : 64 * SM_KIB };
    layout->leaves = sm_alloc_array(&job->budget, 1 + 2 * schema->count + SM_COUNT(sides), sizeof(sm_leaf));
    if (!layout->leaves)
        return sm_fail_memory(error);

    /* The geometry is most of a row group. Being first, it goes straight to the file and is never held. */
    if (schema->has_geometry)
        layout->leaves[layout->leaf_count++] =
            (sm_leaf){ .role = SM_LEAF_GEOMETRY, .path = { SM_PQ_GEOMETRY_NAME }, .type = SM_PQ_BYTE_ARRAY };
    for (size_t i = 0; i < schema->count; i++)
        add_field(layout, i);
    for (size_t i = 0; layout->has_covering && i < SM_COUNT(sides); i++)
        layout->leaves[layout->leaf_count++] = (sm_leaf){ .role = SM_LEAF_BOX,
                                                          .index = i,
                                                          .path = { SM_PQ_COVERING_NAME, sides[i] },
                                                          .type = SM_PQ_FLOAT,
                                                          .width = sizeof(float),
                                                          .has_bounds = true };
    if (!layout->leaf_count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "there is no column to write");
    share_out(layout, spare / (to_pipe ? 9 : 5));
    return SM_OK;
}
