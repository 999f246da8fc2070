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

/* A column has no `parent`. */
static sm_element *begin_element(sm_layout *layout, sm_element *parent, const char *name,
                                 sm_pq_repetition repetition)
{
    sm_element *element = &layout->elements[layout->element_count++];
    *element = (sm_element){
        .name = name, .parent = parent, .repetition = repetition, .first_leaf = layout->leaf_count
    };
    element->definition_level =
        (uint8_t)((parent ? parent->definition_level : 0) + (repetition != SM_PQ_REQUIRED));
    element->repetition_level =
        (uint8_t)((parent ? parent->repetition_level : 0) + (repetition == SM_PQ_REPEATED));
    ++*(parent ? &parent->children : &layout->column_count);
    return element;
}

static void end_element(const sm_layout *layout, sm_element *element)
{
    element->size = (size_t)(layout->elements + layout->element_count - element);
    element->leaf_count = layout->leaf_count - element->first_leaf;
}

static void add_leaf(sm_layout *layout, sm_element *element, sm_leaf leaf)
{
    leaf.element = element;
    layout->leaves[layout->leaf_count++] = leaf;
    end_element(layout, element);
}

/* Lists and maps get the three levels that the format prescribes. */
static void add_field(sm_layout *layout, sm_element *parent, const sm_field *field, size_t index)
{
    sm_type type = field->type;
    sm_element *element = begin_element(layout, parent, field->name,
                                        parent && field->is_required ? SM_PQ_REQUIRED : SM_PQ_OPTIONAL);
    element->field = field;
    if (!sm_type_is_nested(type)) {
        add_leaf(layout, element,
                 (sm_leaf){ .role = parent ? SM_LEAF_NESTED : SM_LEAF_FIELD,
                            .index = index,
                            .type = physical_type(type),
                            .width = sm_type_width(type),
                            .tries_dictionary = type != SM_TYPE_BOOL && type != SM_TYPE_DECIMAL,
                            .has_bounds = type != SM_TYPE_BINARY && !element->repetition_level });
        return;
    }
    const sm_schema *members = sm_field_members(field);
    sm_element *holder =
        type == SM_TYPE_STRUCT
            ? element
            : begin_element(layout, element, type == SM_TYPE_LIST ? "list" : "key_value", SM_PQ_REPEATED);
    for (size_t i = 0; i < members->count; i++)
        add_field(layout, holder, &members->fields[i], index);
    end_element(layout, holder);
    end_element(layout, element);
}

static void add_covering(sm_layout *layout)
{
    static const char *const sides[] = { "xmin", "ymin", "xmax", "ymax" };
    sm_element *box = begin_element(layout, NULL, SM_PQ_COVERING_NAME, SM_PQ_OPTIONAL);
    for (size_t i = 0; i < SM_COUNT(sides); i++)
        add_leaf(layout, begin_element(layout, box, sides[i], SM_PQ_REQUIRED),
                 (sm_leaf){ .role = SM_LEAF_BOX,
                            .index = i,
                            .type = SM_PQ_FLOAT,
                            .width = sizeof(float),
                            .has_bounds = true });
    end_element(layout, box);
}

/* At least the elements that its fields take. */
static size_t count_elements(const sm_schema *schema)
{
    size_t count = schema->count;
    for (size_t i = 0; i < schema->count; i++)
        if (sm_type_is_nested(schema->fields[i].type))
            count += 1 + count_elements(sm_field_members(&schema->fields[i]));
    return count;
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
        bool is_always_plain = leaf->role == SM_LEAF_GEOMETRY || leaf->role == SM_LEAF_BOX;
        if (is_always_plain && layout->is_portable && layout->codec != SM_CODEC_NONE)
            leaf->headroom = leaf->page_entries / 4 + 64;
    }
}

sm_status sm_layout_plan(sm_layout *layout, sm_job *job, const sm_schema *schema, bool to_pipe,
                         sm_error *error)
{
    size_t spare = job->plan.layout_memory - 5 * SM_MIB;
    *layout = (sm_layout){ .job = job,
                           .schema = schema,
                           .has_covering = schema->has_geometry && !sm_job_has(job, SM_NO_BBOX),
                           .is_version_2 = sm_job_has(job, SM_GEOPARQUET_2),
                           .has_page_index = !to_pipe,
                           .is_portable = !sm_job_has(job, SM_COMPACT_ENCODINGS),
                           .codec = sm_job_has(job, SM_NO_COMPRESSION) ? SM_CODEC_NONE : SM_CODEC_ZSTD,
                           .page_bytes = SM_MIN(job->plan.layout_memory / 64, spare / 40),
                           .held_bytes = spare / (to_pipe ? 7 : 14),
                           .group_pages = spare / 10 / BYTES_PER_PAGE,
                           .catalog_bytes = to_pipe ? spare / 9 : 64 * SM_KIB };
    size_t most = count_elements(schema) + 6; /* With the geometry, and the covering's five. */
    if (!(layout->leaves = sm_alloc_array(&job->budget, most, sizeof *layout->leaves)) ||
        !(layout->elements = sm_alloc_array(&job->budget, most, sizeof *layout->elements)))
        return sm_fail_memory(error);

    /* The geometry is most of a row group. Being first, it goes straight to the file and is never held. */
    if (schema->has_geometry)
        add_leaf(layout, begin_element(layout, NULL, SM_PQ_GEOMETRY_NAME, SM_PQ_OPTIONAL),
                 (sm_leaf){ .role = SM_LEAF_GEOMETRY, .type = SM_PQ_BYTE_ARRAY });
    for (size_t i = 0; i < schema->count; i++)
        add_field(layout, NULL, &schema->fields[i], i);
    if (layout->has_covering)
        add_covering(layout);
    if (!layout->leaf_count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "there is no column to write");
    share_out(layout, spare / (to_pipe ? 9 : 5));
    return SM_OK;
}

void sm_layout_free(sm_layout *layout)
{
    if (!layout->job)
        return;
    sm_free(&layout->job->budget, layout->leaves);
    sm_free(&layout->job->budget, layout->elements);
}
