/* Geometry as Esri's formats hold it: arrays of points that are cut into parts, where nothing says which
 * rings are holes. It becomes WKB, always of a multi type but for a point, and repaired where readers would
 * refuse it.
 */
#ifndef SM_MODEL_SHAPE_H
#define SM_MODEL_SHAPE_H

#include "model/batch.h"
#include "model/nesting.h"

typedef enum {
    SM_SHAPE_POINT,
    SM_SHAPE_MULTIPOINT,
    SM_SHAPE_LINES,
    SM_SHAPE_RINGS,
    SM_SHAPE_PATCHES /* A surface, of triangles and of rings whose roles are stated. */
} sm_shape_kind;

/* The arrays are little-endian and need no alignment. Parts must start in order, and within the points. */
typedef struct {
    sm_shape_kind kind;
    uint32_t part_count, point_count;
    const uint8_t *part_starts, *part_types; /* Of uint32. The types matter only for patches. */
    const uint8_t *xy, *z, *m;               /* `z` is set just if the WKB is to have it. `m` may be NULL. */
} sm_shape;

/* Where a part's points start. `part` may be `part_count`, for the end of the last one. */
static inline uint32_t sm_shape_part_start(const sm_shape *shape, size_t part)
{
    if (part == 0)
        return 0;
    return part == shape->part_count ? shape->point_count : sm_load_u32(shape->part_starts + 4 * part);
}

static inline bool sm_is_measure(double m)
{
    return m >= -1e38; /* Anything lower, and NaN, mean "no data". */
}

/* The WKB type code of such shapes. */
uint32_t sm_shape_code(sm_shape_kind kind, bool has_z, bool has_m);

typedef struct {
    sm_buffer rings;
    sm_nesting nesting;
} sm_shape_scratch;

/* Readies zeroed scratch, or frees the buffers of used scratch that have grown past `keep` bytes. */
void sm_shape_scratch_reset(sm_shape_scratch *scratch, sm_budget *budget, size_t keep);

/* Appends WKB of type `code`, or nothing if no part is left. SM_ERROR_DATA means a bad row. */
sm_status sm_shape_append(const sm_shape *shape, uint32_t code, sm_shape_scratch *scratch, sm_buffer *into,
                          sm_counts *counts, sm_error *error);

#define SM_SHAPE_SIMPLE_HEAD (2 * SM_WKB_HEADER + 12) /* The most that the next one writes. */

/* Most shapes are one flat line or ring. This writes what comes before its `count` vertices. */
static inline uint8_t *sm_shape_put_simple_head(uint8_t *at, bool is_ring, uint32_t count)
{
    at = sm_wkb_put_header(at, is_ring ? SM_WKB_MULTIPOLYGON : SM_WKB_MULTILINESTRING);
    sm_store_u32(at, 1);
    at = sm_wkb_put_header(at + 4, is_ring ? SM_WKB_POLYGON : SM_WKB_LINESTRING);
    if (is_ring) {
        sm_store_u32(at, 1);
        at += 4;
    }
    sm_store_u32(at, count);
    return at + 4;
}

#endif
