#include "osm/record.h"

#include "model/nested.h"

const char *sm_osm_kind_name(unsigned kind)
{
    if (kind == SM_OSM_NODE)
        return "node";
    return kind == SM_OSM_WAY ? "way" : "relation";
}

static bool is_tag_called(const sm_field *field, sm_span key)
{
    const char *name = sm_field_source_name(field);
    return field->origin == SM_NO_ORIGIN && field->role != SM_ROLE_REST && key.size &&
           name[0] == (char)key.data[0] && sm_span_equal(sm_span_of(name), key);
}

bool sm_osm_takes_tag(const sm_field *field, sm_span key)
{
    return field->type == SM_TYPE_MAP || is_tag_called(field, key);
}

/* The map of the rest lacks the tags that are columns. Either map lacks those that are excluded. */
static bool belongs_in(const sm_batch *batch, const sm_field *map, sm_span key)
{
    const sm_schema *wanted = batch->schema;
    for (const sm_field *field = wanted->fields; field < wanted->fields + wanted->count; field++)
        if (!field->is_peeked && is_tag_called(field, key) &&
            (map->role == SM_ROLE_REST || sm_list_has(batch->job->options.exclude, key)))
            return false;
    return true;
}

static void fill_map(const sm_batch *batch, const sm_field *map, sm_span tags, sm_buffer *into)
{
    if (map->role != SM_ROLE_REST && !batch->job->options.exclude) {
        sm_buffer_append(into, tags.data, tags.size);
        return;
    }
    for (sm_span key, value; sm_map_next(&tags, &key, &value);)
        if (belongs_in(batch, map, key))
            sm_map_append(into, key, &value);
}

static sm_span find_tag(const sm_field *field, sm_span tags)
{
    for (sm_span key, value; sm_map_next(&tags, &key, &value);)
        if (is_tag_called(field, key))
            return value;
    return (sm_span){ NULL, 0 };
}

void sm_osm_fill_column(sm_batch *batch, size_t column, size_t row, const sm_osm_record_view *view)
{
    const sm_field *field = &batch->schema->fields[column];
    sm_column *into = &batch->columns[column];
    const sm_osm_record *record = &view->record;
    sm_span tags = view->tags, value = { NULL, 0 };
    if (field->type == SM_TYPE_MAP) {
        fill_map(batch, field, tags, &into->bytes);
        sm_column_end_value(into, row);
        return;
    }
    if (field->origin == SM_NO_ORIGIN)
        value = find_tag(field, tags);
    else if (field->origin == SM_OSM_TYPE)
        value = sm_span_of(sm_osm_kind_name(record->kind));
    else if (field->origin == SM_OSM_ID)
        value.data = (const uint8_t *)&record->id;
    else if (field->origin == SM_OSM_VERSION && record->version > 0)
        value.data = (const uint8_t *)&record->version;
    else if (field->origin == SM_OSM_TIMESTAMP && record->milliseconds)
        value.data = (const uint8_t *)&record->milliseconds;
    if (value.data)
        sm_column_set(into, row, value);
    else
        sm_column_set_null(into, row);
}
