#include "parquet/read/fields.h"

#include "model/nested.h"

_Static_assert(SM_MAX_NESTING == 30, "the obstacle names the limit");

/* Why a value cannot be carried, or NULL. */
static const char *find_obstacle(const sm_pqr_layout *layout, const sm_pqr_node *node, unsigned depth)
{
    if (sm_pqr_is_leaf(node))
        return layout->leaves[node->first_leaf].obstacle;
    const char *obstacle = depth == SM_MAX_NESTING ? "values nested more than 30 deep" : NULL;
    for (const sm_pqr_node *member = node + 1; !obstacle && member < node + node->size;
         member += member->size)
        obstacle = member->is_left_out ? NULL : find_obstacle(layout, member, depth + 1);
    return obstacle;
}

/* Gives the schema's last field the node's type. */
static sm_status set_type(const sm_pqr_layout *layout, const sm_pqr_node *node, sm_schema *schema,
                          sm_error *error)
{
    sm_field *field = sm_schema_last(schema);
    if (sm_pqr_holds_only_nulls(layout, node))
        return SM_OK;
    if (!sm_type_is_nested(node->type)) {
        const sm_field variant = { .type = SM_TYPE_TEXT, .role = SM_ROLE_STRICT_JSON };
        const sm_field *carried = node->is_variant ? &variant : &layout->leaves[node->first_leaf].field;
        sm_field_copy_type(carried, field);
        if (field->role == SM_ROLE_PLAIN)
            field->role = carried->role;
        return sm_field_set_zone(schema->budget, field, sm_span_of(carried->zone ? carried->zone : ""),
                                 error);
    }
    field->type = node->type;
    sm_schema *members = sm_field_begin_members(schema->budget, field);
    if (!members)
        return sm_fail_memory(error);
    for (const sm_pqr_node *member = node + 1; member < node + node->size; member += member->size) {
        if (member->is_left_out)
            continue;
        bool is_key = node->type == SM_TYPE_MAP && !members->count;
        const char *name = "value";
        if (node->type == SM_TYPE_STRUCT)
            name = member->name;
        else if (node->type == SM_TYPE_LIST)
            name = "element";
        else if (is_key)
            name = "key";
        SM_TRY(sm_schema_add(members, sm_span_of(name), SM_TYPE_UNKNOWN, error));
        sm_schema_last(members)->is_required =
            is_key || (member->is_required && !sm_pqr_holds_only_nulls(layout, member));
        SM_TRY(set_type(layout, member, members, error));
    }
    sm_field_end_members(field);
    return SM_OK;
}

/* From the last, so that a struct is left out when all its members are. */
static void leave_out(const sm_options *options, sm_pqr_layout *layout, const sm_pqr_geo *geo)
{
    for (size_t i = layout->column_count; i--;) {
        const sm_pqr_column *column = &layout->columns[i];
        sm_pqr_node *node = column->node;
        node->is_left_out = node->type == SM_TYPE_STRUCT || sm_pqr_geo_owns(geo, column);
        for (const sm_pqr_node *member = node + 1; node->type == SM_TYPE_STRUCT && member < node + node->size;
             member += member->size)
            node->is_left_out &= member->is_left_out;
        node->is_left_out |= column->is_member && sm_list_has(options->exclude, sm_span_of(column->name));
    }
}

static bool is_offered(const sm_reader *reader, const sm_read_request *request, const sm_pqr_column *column,
                       const sm_pqr_geo *geo)
{
    bool is_struct = column->node->type == SM_TYPE_STRUCT;
    if (!sm_job_has(reader->job, SM_KEEP_STRUCTS))
        return !is_struct && !sm_pqr_geo_owns(geo, column);
    if (column->is_member)
        return sm_request_names(request, column->name) && !sm_pqr_geo_owns(geo, column);
    return !column->node->is_left_out;
}

sm_status sm_pqr_list_fields(sm_reader *reader, const sm_read_request *request, sm_pqr_layout *layout,
                             const sm_pqr_geo *geo, sm_error *error)
{
    const sm_options *options = &reader->job->options;
    sm_schema *schema = &reader->schema;
    leave_out(options, layout, geo);
    for (size_t i = 0; i < layout->column_count; i++) {
        sm_pqr_column *column = &layout->columns[i];
        if (!is_offered(reader, request, column, geo))
            continue;
        SM_TRY(sm_schema_add(schema, sm_span_of(column->name), SM_TYPE_UNKNOWN, error));
        sm_field *field = sm_schema_last(schema);
        field->origin = (int32_t)i;
        if (column->is_member && sm_job_has(reader->job, SM_KEEP_STRUCTS)) {
            field->role = SM_ROLE_MEMBER;
            field->is_peeked = !sm_list_has(options->partition_by, sm_span_of(column->name));
        }
        column->obstacle = find_obstacle(layout, column->node, 0);
        if (!column->obstacle)
            SM_TRY(set_type(layout, column->node, schema, error));
    }
    return SM_OK;
}
