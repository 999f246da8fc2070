/* A map value is its entries back to back: a u32 size and the key, then a u32 size and the value. */
#ifndef SM_MODEL_MAP_H
#define SM_MODEL_MAP_H

#include "base/buffer.h"

#define SM_MAP_NULL UINT32_MAX /* As a value's size. */

/* `value` is NULL for a null. */
static inline void sm_map_append(sm_buffer *map, sm_span key, const sm_span *value)
{
    sm_buffer_u32(map, (uint32_t)key.size);
    sm_buffer_append(map, key.data, key.size);
    sm_buffer_u32(map, value ? (uint32_t)value->size : SM_MAP_NULL);
    if (value)
        sm_buffer_append(map, value->data, value->size);
}

/* Splits off the next entry. A null value has a NULL `data`. */
static inline bool sm_map_next(sm_span *map, sm_span *key, sm_span *value)
{
    sm_span size;
    if (!sm_span_take(map, 1, 4, &size) || !sm_span_take(map, sm_load_u32(size.data), 1, key) ||
        !sm_span_take(map, 1, 4, &size))
        return false;
    *value = (sm_span){ NULL, 0 };
    return sm_load_u32(size.data) == SM_MAP_NULL || sm_span_take(map, sm_load_u32(size.data), 1, value);
}

#endif
