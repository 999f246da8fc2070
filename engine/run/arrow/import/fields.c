#include "run/arrow/import/fields.h"

#include "model/nested.h"
#include "run/arrow/import/geometry.h"

typedef struct {
    sm_reader *reader;
    const sm_read_request *request;
    sm_buffer *columns;
    sm_buffer path; /* Of the node in hand, with dots. */
} listing;

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static const char *find_obstacle(const sm_arrow_node *node)
{
    const char *obstacle = node->obstacle;
    for (size_t i = 0; !obstacle && i < node->child_count; i++)
        obstacle = node->children[i].is_left_out ? NULL : find_obstacle(&node->children[i]);
    return obstacle;
}

static const char *member_name(const sm_arrow_node *node, const sm_arrow_node *member, size_t position)
{
    if (node->field.type == SM_TYPE_MAP)
        return position ? "value" : "key";
    return node->field.type == SM_TYPE_LIST ? "element" : member->name;
}

/* Gives the schema's last field the node's type, and notes in the members' nodes which may not be null. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_status set_type(const sm_arrow_node *node, sm_schema *schema, sm_error *error)
{
    sm_field *field = sm_schema_last(schema);
    node = sm_arrow_values(node);
    sm_field_copy_type(&node->field, field);
    if (field->role == SM_ROLE_PLAIN)
        field->role = node->field.role;
    if (node->zone)
        return sm_field_set_zone(schema->budget, field, sm_span_of(node->zone), error);
    if (!sm_type_is_nested(field->type))
        return SM_OK;
    sm_schema *members = sm_field_begin_members(schema->budget, field);
    if (!members)
        return sm_fail_memory(error);
    bool is_map = field->type == SM_TYPE_MAP;
    const sm_arrow_node *holder = is_map ? node->children : node;
    for (size_t i = 0; i < holder->child_count; i++) {
        sm_arrow_node *member = &holder->children[i];
        if (member->is_left_out)
            continue;
        bool is_nullable =
            member->schema->flags & ARROW_FLAG_NULLABLE || sm_arrow_values(member)->layout == SM_ARROW_NULLS;
        member->field.is_required = (is_map && i == 0) || !is_nullable;
        SM_TRY(sm_schema_add(members, sm_span_of(member_name(node, member, i)), SM_TYPE_UNKNOWN, error));
        sm_schema_last(members)->is_required = member->field.is_required;
        SM_TRY(set_type(member, members, error));
    }
    sm_field_end_members(field);
    return SM_OK;
}

static bool is_struct(const sm_arrow_node *node)
{
    return node->layout == SM_ARROW_STRUCT && !node->wkb_code;
}

static bool is_member(const sm_arrow_node *node)
{
    return node->parent->parent != NULL;
}

static sm_status add_field(listing *list, const sm_arrow_node *node, sm_error *error)
{
    sm_reader *reader = list->reader;
    sm_span name = sm_buffer_span(&list->path);
    sm_arrow_column column = { .node = node, .obstacle = find_obstacle(node) };
    sm_buffer_append(list->columns, &column, sizeof column);
    SM_TRY(sm_buffer_status(list->columns, error));
    SM_TRY(sm_schema_add(&reader->schema, name, SM_TYPE_UNKNOWN, error));
    sm_field *field = sm_schema_last(&reader->schema);
    if (node->field.role == SM_ROLE_GEOMETRY) {
        field->type = SM_TYPE_BINARY;
        field->role = SM_ROLE_GEOMETRY;
        return sm_arrow_describe_other_geometry(reader, node, field, error);
    }
    if (is_member(node) && sm_job_has(reader->job, SM_KEEP_STRUCTS)) {
        field->role = SM_ROLE_MEMBER;
        field->is_peeked = !sm_list_has(reader->job->options.partition_by, name);
    }
    return column.obstacle ? SM_OK : set_type(node, &reader->schema, error);
}

typedef sm_status node_visitor(listing *list, sm_arrow_node *node, sm_error *error);

/* Visits the members of a struct, with the path of each. */
static sm_status visit_members(listing *list, sm_arrow_node *node, node_visitor *visit, sm_error *error)
{
    size_t own_path = list->path.size;
    for (size_t i = 0; i < node->child_count; i++) {
        sm_buffer_format(&list->path, "%s%s", node->parent ? "." : "", node->children[i].name);
        SM_TRY(sm_buffer_status(&list->path, error));
        SM_TRY(visit(list, &node->children[i], error));
        list->path.size = own_path;
    }
    return SM_OK;
}

/* For structs that are kept whole. One is left out when all its members are. */
static sm_status leave_out_excluded(listing *list, sm_arrow_node *node, sm_error *error)
{
    if (is_struct(node) && !node->is_left_out) {
        SM_TRY(visit_members(list, node, leave_out_excluded, error));
        node->is_left_out = true;
        for (size_t i = 0; i < node->child_count; i++)
            node->is_left_out &= node->children[i].is_left_out;
    }
    node->is_left_out |=
        is_member(node) && sm_list_has(list->reader->job->options.exclude, sm_buffer_span(&list->path));
    return SM_OK;
}

static sm_status add_flattened(listing *list, sm_arrow_node *node, sm_error *error)
{
    if (node->is_left_out)
        return SM_OK;
    return is_struct(node) ? visit_members(list, node, add_flattened, error) : add_field(list, node, error);
}

/* A member is there besides its struct if an option names it. */
static sm_status add_whole(listing *list, sm_arrow_node *node, sm_error *error)
{
    if (is_member(node) ? sm_request_names(list->request, (const char *)list->path.data) : !node->is_left_out)
        SM_TRY(add_field(list, node, error));
    return is_struct(node) ? visit_members(list, node, add_whole, error) : SM_OK;
}

sm_status sm_arrow_list_fields(sm_reader *reader, const sm_read_request *request, sm_arrow_node *root,
                               sm_buffer *columns, sm_error *error)
{
    listing list = {
        .reader = reader, .request = request, .columns = columns, .path = sm_buffer_on(&reader->job->budget)
    };
    bool keeps_structs = sm_job_has(reader->job, SM_KEEP_STRUCTS);
    sm_status status = keeps_structs ? visit_members(&list, root, leave_out_excluded, error) : SM_OK;
    if (status == SM_OK)
        status = visit_members(&list, root, keeps_structs ? add_whole : add_flattened, error);
    sm_buffer_free(&list.path);
    return status;
}
