#include <stdio.h>

#include "base/json.h"
#include "model/geo_metadata.h"
#include "run/arrow/export.h"
#include "run/arrow/metadata.h"

#define FORMAT_SIZE 16

static void release(struct ArrowSchema *node)
{
    for (int64_t i = 0; i < node->n_children; i++) {
        if (node->children[i]->release)
            node->children[i]->release(node->children[i]);
    }
    sm_arrow_block *block = node->private_data;
    node->release = NULL; /* First, as the node may lie in the block. */
    sm_arrow_block_drop(block);
}

/* `format` and `name` must last as long as the block. */
static void fill(sm_arrow_block *block, struct ArrowSchema *node, const char *format, const char *name,
                 int64_t flags, size_t children)
{
    *node = (struct ArrowSchema){ .format = format,
                                  .name = name,
                                  .flags = flags,
                                  .n_children = (int64_t)children,
                                  .children = sm_arrow_block_take(block, children * sizeof(void *)),
                                  .release = release,
                                  .private_data = sm_arrow_block_hold(block) };
    for (size_t i = 0; i < children; i++)
        node->children[i] = sm_arrow_block_take(block, sizeof *node);
}

static size_t format_room(const sm_field *field)
{
    return FORMAT_SIZE + (field->zone ? strlen(field->zone) : 0);
}

/* `spelled` has format_room bytes. */
static const char *format_of(const sm_field *field, char *spelled)
{
    const char *zone = field->zone ? field->zone : "UTC";
    switch (field->type) {
    case SM_TYPE_BOOL:
        return "b";
    case SM_TYPE_INT32:
        return "i";
    case SM_TYPE_INT64:
        snprintf(spelled, FORMAT_SIZE, "tD%c", *sm_field_unit(field));
        return field->is_duration ? spelled : "l";
    case SM_TYPE_FLOAT:
        return "f";
    case SM_TYPE_DOUBLE:
        return "g";
    case SM_TYPE_DATE:
        return "tdD";
    case SM_TYPE_TIME:
        return field->scale == 9 ? "ttn" : "ttu";
    case SM_TYPE_TIMESTAMP:
        snprintf(spelled, format_room(field), "ts%c:%s", *sm_field_unit(field), field->is_utc ? zone : "");
        return spelled;
    case SM_TYPE_DECIMAL:
        snprintf(spelled, FORMAT_SIZE, "d:%d,%d", field->precision, field->scale);
        return spelled;
    case SM_TYPE_BINARY:
        return "z";
    case SM_TYPE_MAP:
        return "+m";
    case SM_TYPE_LIST:
        return "+l";
    case SM_TYPE_STRUCT:
        return "+s";
    case SM_TYPE_UNKNOWN:
    case SM_TYPE_TEXT:
        break;
    }
    return "u";
}

static size_t role_room(const sm_field *field)
{
    const char *name = sm_arrow_role_name(field->role);
    return name ? 3 * sizeof(uint32_t) + strlen(SM_ARROW_ROLE_KEY) + strlen(name) + 1 : 0;
}

static const char *describe_role(sm_arrow_block *block, const sm_field *field)
{
    const char *const pair[] = { SM_ARROW_ROLE_KEY, sm_arrow_role_name(field->role) };
    if (!pair[1])
        return NULL;
    char *metadata = sm_arrow_block_take(block, role_room(field)), *at = metadata + sizeof(uint32_t);
    sm_store_u32(metadata, 1);
    for (size_t i = 0; i < SM_COUNT(pair); i++) {
        sm_store_u32(at, (uint32_t)strlen(pair[i]));
        at = stpcpy(at + sizeof(uint32_t), pair[i]);
    }
    return metadata;
}

static void fill_field(sm_arrow_block *block, struct ArrowSchema *node, const sm_field *field)
{
    const sm_schema *members = sm_field_members(field);
    bool is_map = field->type == SM_TYPE_MAP;
    const char *format = format_of(field, sm_arrow_block_take(block, format_room(field)));
    const char *name = sm_arrow_block_copy(block, field->name, strlen(field->name) + 1);
    fill(block, node, format, name, field->is_required ? 0 : ARROW_FLAG_NULLABLE,
         is_map ? 1 : members->count);
    node->metadata = describe_role(block, field);
    if (is_map)
        fill(block, node = node->children[0], "+s", "entries", 0, members->count);
    for (size_t i = 0; i < members->count; i++)
        fill_field(block, node->children[i], &members->fields[i]);
}

#define NODE_ROOM (sm_arrow_room(sizeof(struct ArrowSchema)) + sm_arrow_room(sizeof(void *)))

static size_t room_for(const sm_schema *schema)
{
    size_t size = 0;
    for (size_t i = 0; i < schema->count; i++) {
        const sm_field *field = &schema->fields[i];
        size += NODE_ROOM * (field->type == SM_TYPE_MAP ? 2 : 1) + sm_arrow_room(format_room(field)) +
                sm_arrow_room(strlen(field->name) + 1) + sm_arrow_room(role_room(field)) +
                room_for(sm_field_members(field));
    }
    return size;
}

static void put_sized(sm_buffer *metadata, sm_span text)
{
    sm_buffer_u32(metadata, (uint32_t)text.size);
    sm_buffer_append(metadata, text.data, text.size);
}

/* Appends the size of a column's metadata, and then that. In GeoArrow, unlike GeoParquet, it is the lack of
 * a "crs" that means unknown. */
static void describe_geometry(const sm_schema *geometry, sm_buffer *all)
{
    const sm_crs *crs = &geometry->crs;
    sm_buffer members = sm_buffer_on(all->budget), metadata = members;
    if (crs->projjson)
        sm_buffer_format(&members, ",\"crs_type\":\"projjson\",\"crs\":%s", crs->projjson);
    sm_geo_put_edges_and_epoch(geometry, &members);
    sm_buffer_text(&members, members.size ? "}" : ",}");
    if (!members.failed)
        members.data[0] = '{'; /* In place of the first comma. */

    bool is_untranslated = !crs->projjson && crs->wkt;
    sm_buffer_u32(&metadata, is_untranslated ? 3 : 2);
    put_sized(&metadata, sm_span_of(SM_ARROW_EXTENSION_NAME));
    put_sized(&metadata, sm_span_of("geoarrow.wkb"));
    put_sized(&metadata, sm_span_of(SM_ARROW_EXTENSION_METADATA));
    put_sized(&metadata, sm_buffer_span(&members));
    if (is_untranslated) {
        put_sized(&metadata, sm_span_of(SM_ARROW_PRJ_KEY));
        put_sized(&metadata, sm_span_of(crs->wkt));
    }
    put_sized(all, sm_buffer_span(&metadata));
    all->failed |= members.failed || metadata.failed;
    sm_buffer_free(&members);
    sm_buffer_free(&metadata);
}

static sm_status describe_second_geometry(sm_job *job, const sm_field *field, sm_buffer *all, sm_error *error)
{
    sm_buffer entry = sm_buffer_on(&job->budget);
    sm_schema geometry = { .budget = &job->budget };
    sm_span crs;
    sm_buffer_format(&entry, "{\"encoding\":\"WKB\"%s}", field->detail);
    sm_status status = sm_buffer_status(&entry, error);
    if (status == SM_OK) {
        sm_geo_read_edges_and_epoch(sm_buffer_span(&entry), &geometry);
        status = sm_json_member(sm_buffer_span(&entry), "crs", &crs)
                     ? sm_geo_crs_from_json(job, crs, field->name, &geometry.crs, error)
                     : sm_crs_from_code(job, "OGC:CRS84", &geometry.crs, error);
    }
    describe_geometry(&geometry, all);
    sm_schema_free(&geometry);
    sm_buffer_free(&entry);
    return status == SM_ERROR_MEMORY ? status : SM_OK; /* A code that we lack leaves the CRS unknown. */
}

/* Copies the first of what describe_geometry appended, and moves past it. */
static const char *take_metadata(sm_arrow_block *block, const uint8_t **next)
{
    size_t size = sm_load_u32(*next);
    const char *copy = sm_arrow_block_copy(block, *next + 4, size);
    *next += 4 + size;
    return copy;
}

sm_status sm_arrow_export_schema(sm_job *job, const sm_schema *schema, struct ArrowSchema *into,
                                 sm_error *error)
{
    sm_buffer metadata = sm_buffer_on(&job->budget);
    size_t size = NODE_ROOM + room_for(schema) + (schema->count + 1) * sm_arrow_room(1);
    if (schema->has_geometry)
        describe_geometry(schema, &metadata);
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].role == SM_ROLE_GEOMETRY)
            metadata.failed |= describe_second_geometry(job, &schema->fields[i], &metadata, error) != SM_OK;
    sm_arrow_block *block =
        metadata.failed ? NULL : sm_arrow_block_new(&job->budget, size + sm_arrow_room(metadata.size));
    if (block) {
        const uint8_t *next = metadata.data;
        fill(block, into, "+s", "", 0, schema->count + schema->has_geometry);
        struct ArrowSchema **column = into->children;
        if (schema->has_geometry) {
            fill(block, *column, "z", SM_ARROW_GEOMETRY, ARROW_FLAG_NULLABLE, 0);
            (*column++)->metadata = take_metadata(block, &next);
        }
        for (size_t i = 0; i < schema->count; i++) {
            fill_field(block, column[i], &schema->fields[i]);
            if (schema->fields[i].role == SM_ROLE_GEOMETRY)
                column[i]->metadata = take_metadata(block, &next);
        }
    }
    sm_arrow_block_drop(block);
    sm_buffer_free(&metadata);
    return block ? SM_OK : sm_fail_memory(error);
}
