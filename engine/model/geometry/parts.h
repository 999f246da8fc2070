/* The parts of multi geometries and collections, in a batch's WKB. */
#ifndef SM_MODEL_GEOMETRY_PARTS_H
#define SM_MODEL_GEOMETRY_PARTS_H

#include "model/wkb.h"

#define SM_WKB_TO_MULTI (SM_WKB_MULTIPOINT - SM_WKB_POINT) /* Added to a single type's code. */
#define SM_WKB_MULTI_HEADER (SM_WKB_HEADER + 4)            /* With the count of parts. */

static inline uint32_t sm_wkb_code(sm_span wkb)
{
    return sm_load_u32(wkb.data + 1);
}

static inline bool sm_wkb_is_polygonal(uint32_t code)
{
    return sm_wkb_kind(code) == SM_WKB_POLYGON || sm_wkb_kind(code) == SM_WKB_MULTIPOLYGON;
}

/* Splits the next point, line or polygon, at any depth, off the front of `rest`. False if none is left. */
bool sm_wkb_next_part(sm_span *rest, sm_span *part);

/* Splits the whole first geometry off `rest`, which has at least one. */
sm_span sm_wkb_take(sm_span *rest);

/* Appends a header and a count of 0, and returns where they start. */
size_t sm_wkb_begin(sm_buffer *into, uint32_t code);
void sm_wkb_set_count(sm_buffer *into, size_t start, uint32_t count);

/* Appends what becomes of a geometry that is no collection, or nothing. */
typedef sm_status sm_wkb_change(void *context, sm_span wkb, sm_buffer *into, sm_error *error);

/* Applies `change` to a geometry, or to each member of a collection. A collection that loses all its members
 * is left out. */
sm_status sm_wkb_change_members(sm_span wkb, sm_wkb_change *change, void *context, sm_buffer *into,
                                sm_error *error);

#endif
