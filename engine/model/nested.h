/* Lists, structs and maps. Such a value is its items back to back, and an item is a u32 size and that many
 * bytes: a plain value as sm_column_get gives it, or another nested value. A list has an item for each
 * element, a struct one for each member, and a map two for each entry. So a nested column is laid out as
 * binary is, and only those who look inside need to know more. */
#ifndef SM_MODEL_NESTED_H
#define SM_MODEL_NESTED_H

#include "model/schema.h"

#define SM_NULL_ITEM UINT32_MAX /* As an item's size. */
#define SM_MAX_NESTING 30

/* Once a nested field has all its members: a map of text to text is spelled with none. */
static inline void sm_field_end_members(sm_field *field)
{
    const sm_field *members = field->members->fields;
    if (field->type == SM_TYPE_MAP && members[0].type == SM_TYPE_TEXT && members[1].type == SM_TYPE_TEXT &&
        !sm_field_is_json(&members[1]) && !members[1].is_required)
        field->members = NULL;
}

/* `value` is NULL for a null. */
static inline void sm_item_append(sm_buffer *into, const sm_span *value)
{
    sm_buffer_u32(into, value ? (uint32_t)value->size : SM_NULL_ITEM);
    if (value)
        sm_buffer_append(into, value->data, value->size);
}

/* For an item of unknown size: append its bytes, then pass the result to sm_item_end. */
static inline size_t sm_item_begin(sm_buffer *into)
{
    sm_buffer_u32(into, 0);
    return into->size;
}

static inline void sm_item_end(sm_buffer *into, size_t start)
{
    if (!into->failed)
        sm_store_u32(into->data + start - 4, (uint32_t)(into->size - start));
}

/* Splits off the next item, which must be there. A null has a NULL `data`. */
static inline sm_span sm_item_next(sm_span *items)
{
    uint32_t size = sm_load_u32(items->data);
    sm_span item = size == SM_NULL_ITEM ? (sm_span){ NULL, 0 } : (sm_span){ items->data + 4, size };
    *items = (sm_span){ items->data + 4 + item.size, items->size - 4 - item.size };
    return item;
}

static inline void sm_map_append(sm_buffer *map, sm_span key, const sm_span *value)
{
    sm_item_append(map, &key);
    sm_item_append(map, value);
}

/* Splits off the next entry. A null value has a NULL `data`. */
static inline bool sm_map_next(sm_span *map, sm_span *key, sm_span *value)
{
    sm_span size;
    if (!sm_span_take(map, 1, 4, &size) || !sm_span_take(map, sm_load_u32(size.data), 1, key) ||
        !sm_span_take(map, 1, 4, &size))
        return false;
    *value = (sm_span){ NULL, 0 };
    return sm_load_u32(size.data) == SM_NULL_ITEM || sm_span_take(map, sm_load_u32(size.data), 1, value);
}

#endif
