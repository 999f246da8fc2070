/* Our columns as Parquet's tree of schema elements. */
#include "base/json.h"
#include "model/geo_metadata.h"
#include "parquet/write/footer.h"

typedef struct {
    const char *name;
    const sm_leaf *leaf; /* NULL for a group. */
    size_t children;
    sm_pq_repetition repetition;
    sm_pq_logical logical;
    const sm_field *field; /* For the parameters of a logical type. */
    sm_span crs;           /* Empty for the default, WGS 84. */
    uint32_t algorithm;    /* Of GEOGRAPHY's edges. */
} schema_element;

static sm_pq_logical logical_type(sm_type type)
{
    switch (type) {
    case SM_TYPE_UNKNOWN:
    case SM_TYPE_TEXT:
        return SM_PQ_LOGICAL_STRING;
    case SM_TYPE_MAP:
        return SM_PQ_LOGICAL_MAP;
    case SM_TYPE_LIST:
        return SM_PQ_LOGICAL_LIST;
    case SM_TYPE_DATE:
        return SM_PQ_LOGICAL_DATE;
    case SM_TYPE_TIME:
        return SM_PQ_LOGICAL_TIME;
    case SM_TYPE_TIMESTAMP:
        return SM_PQ_LOGICAL_TIMESTAMP;
    case SM_TYPE_DECIMAL:
        return SM_PQ_LOGICAL_DECIMAL;
    default:
        return SM_PQ_LOGICAL_NONE;
    }
}

/* The older name of the same type, for older readers. Those for times mean UTC. */
static sm_pq_converted converted_type(const schema_element *element)
{
    const sm_field *field = element->field;
    switch (element->logical) {
    case SM_PQ_LOGICAL_STRING:
        return SM_PQ_CONVERTED_UTF8;
    case SM_PQ_LOGICAL_MAP:
        return SM_PQ_CONVERTED_MAP;
    case SM_PQ_LOGICAL_LIST:
        return SM_PQ_CONVERTED_LIST;
    case SM_PQ_LOGICAL_DATE:
        return SM_PQ_CONVERTED_DATE;
    case SM_PQ_LOGICAL_DECIMAL:
        return SM_PQ_CONVERTED_DECIMAL;
    case SM_PQ_LOGICAL_TIMESTAMP:
        if (field->is_utc && field->scale != 9)
            return field->scale == 3 ? SM_PQ_CONVERTED_TIMESTAMP_MILLIS : SM_PQ_CONVERTED_TIMESTAMP_MICROS;
        return SM_PQ_CONVERTED_NONE;
    default:
        return SM_PQ_CONVERTED_NONE;
    }
}

static void put_logical_type(sm_struct *in, const schema_element *element)
{
    sm_struct choice = sm_thrift_struct(in, 10);
    sm_struct parameters = sm_thrift_struct(&choice, (int)element->logical);
    if (element->logical == SM_PQ_LOGICAL_DECIMAL) {
        sm_thrift_i32(&parameters, 1, element->field->scale);
        sm_thrift_i32(&parameters, 2, element->field->precision);
    } else if (element->logical == SM_PQ_LOGICAL_TIME || element->logical == SM_PQ_LOGICAL_TIMESTAMP) {
        sm_thrift_bool(&parameters, 1, element->field->is_utc);
        sm_struct unit = sm_thrift_struct(&parameters, 2);
        sm_thrift_empty_struct(&unit, element->field->scale / 3);
        sm_thrift_end(&unit);
    } else if (element->crs.size) {
        sm_thrift_binary(&parameters, 1, element->crs);
    }
    if (element->algorithm)
        sm_thrift_i32(&parameters, 2, element->algorithm);
    sm_thrift_end(&parameters);
    sm_thrift_end(&choice);
}

static void put_element(sm_buffer *out, schema_element element)
{
    sm_struct in = { out, 0 };
    if (element.leaf)
        sm_thrift_i32(&in, 1, element.leaf->type);
    if (element.leaf && element.leaf->type == SM_PQ_FIXED_LEN_BYTE_ARRAY)
        sm_thrift_i32(&in, 2, (int64_t)element.leaf->width);
    sm_thrift_i32(&in, 3, element.repetition);
    sm_thrift_binary(&in, 4, sm_span_of(element.name));
    if (!element.leaf)
        sm_thrift_i32(&in, 5, (int64_t)element.children);
    if (converted_type(&element) != SM_PQ_CONVERTED_NONE)
        sm_thrift_i32(&in, 6, converted_type(&element));
    if (element.logical == SM_PQ_LOGICAL_DECIMAL) {
        sm_thrift_i32(&in, 7, element.field->scale);
        sm_thrift_i32(&in, 8, element.field->precision);
    }
    if (element.logical)
        put_logical_type(&in, &element);
    sm_thrift_end(&in);
}

#define UNKNOWN_CRS "srid:0" /* No CRS at all would claim WGS 84. */

static void describe_geometry(const sm_schema *schema, schema_element *element)
{
    element->logical = schema->edges[0] ? SM_PQ_LOGICAL_GEOGRAPHY : SM_PQ_LOGICAL_GEOMETRY;
    element->crs = sm_span_of(schema->crs.projjson ? schema->crs.projjson : UNKNOWN_CRS);
    for (uint32_t i = 0; sm_geo_edges_name(i); i++)
        element->algorithm = strcmp(schema->edges, sm_geo_edges_name(i)) == 0 ? i : element->algorithm;
}

static void describe_other_geometry(schema_element *element)
{
    sm_span crs = sm_other_geometry_member(element->field, "crs"),
            edges = sm_other_geometry_member(element->field, "edges");
    bool is_curved = edges.size && edges.data[0] == '"' && !sm_json_is(edges, "planar");
    element->logical = is_curved ? SM_PQ_LOGICAL_GEOGRAPHY : SM_PQ_LOGICAL_GEOMETRY;
    element->crs = crs;
    if (crs.size && crs.data[0] != '{') /* Some writers give a code. */
        element->crs = crs.data[0] == '"' ? (sm_span){ crs.data + 1, crs.size - 2 } : sm_span_of(UNKNOWN_CRS);
    for (uint32_t i = 0; sm_geo_edges_name(i); i++)
        element->algorithm = sm_json_is(edges, sm_geo_edges_name(i)) ? i : element->algorithm;
}

void sm_put_schema(const sm_layout *layout, sm_struct *file)
{
    sm_thrift_list(file, 2, SM_THRIFT_STRUCT, 1 + layout->element_count);
    put_element(file->out, (schema_element){ .name = "schema", .children = layout->column_count });
    for (const sm_element *element = layout->elements; element < layout->elements + layout->element_count;
         element++) {
        schema_element own = { .name = element->name,
                               .leaf = element->children ? NULL : &layout->leaves[element->first_leaf],
                               .children = element->children,
                               .repetition = element->repetition,
                               .logical =
                                   element->field ? logical_type(element->field->type) : SM_PQ_LOGICAL_NONE,
                               .field = element->field };
        if (own.leaf && own.leaf->role == SM_LEAF_GEOMETRY && layout->is_version_2)
            describe_geometry(layout->schema, &own);
        else if (own.field && own.field->role == SM_ROLE_GEOMETRY && !element->parent && layout->is_version_2)
            describe_other_geometry(&own);
        put_element(file->out, own);
    }
}
