#include "model/shape.h"

#include <inttypes.h>

#define COUNTED_HEADER (SM_WKB_HEADER + 4)

enum {
    PATCH_STRIP,
    PATCH_FAN,
    PATCH_OUTER_RING,
    PATCH_INNER_RING,
    PATCH_FIRST_RING,
    PATCH_RING,
    PATCH_TRIANGLES
};

/* Writes one shape at `at`, where there is room for it. */
typedef struct {
    sm_shape shape;
    uint32_t dimensions; /* SM_WKB_Z and SM_WKB_M. */
    size_t stride;
    uint8_t *at;
    uint32_t members; /* Of the multi geometry, so far. */
    uint64_t *repairs;
    sm_shape_scratch *scratch;
} writer;

uint32_t sm_shape_code(sm_shape_kind kind, bool has_z, bool has_m)
{
    static const uint8_t kinds[] = { [SM_SHAPE_POINT] = SM_WKB_POINT,
                                     [SM_SHAPE_MULTIPOINT] = SM_WKB_MULTIPOINT,
                                     [SM_SHAPE_LINES] = SM_WKB_MULTILINESTRING,
                                     [SM_SHAPE_RINGS] = SM_WKB_MULTIPOLYGON,
                                     [SM_SHAPE_PATCHES] = SM_WKB_MULTIPOLYGON };
    return kinds[kind] + (has_z ? SM_WKB_Z : 0u) + (has_m ? SM_WKB_M : 0u);
}

static inline void put_count(writer *w, uint32_t count)
{
    sm_store_u32(w->at, count);
    w->at += 4;
}

static inline void put_member(writer *w, uint32_t kind)
{
    w->at = sm_wkb_put_header(w->at, kind + w->dimensions);
    w->members++;
}

static inline void put_points(writer *w, size_t first, size_t count)
{
    const sm_shape shape = w->shape;
    uint8_t *at = w->at;
    w->at += count * w->stride;
    if (!w->dimensions) {
        memcpy(at, shape.xy + 16 * first, 16 * count);
        return;
    }
    bool has_m = sm_wkb_has_m(w->dimensions);
    for (size_t i = first, stride = w->stride; i < first + count; i++, at += stride) {
        memcpy(at, shape.xy + 16 * i, 16);
        if (shape.z)
            memcpy(at + 16, shape.z + 8 * i, 8);
        if (has_m) {
            double m = shape.m ? sm_load_f64(shape.m + 8 * i) : NAN;
            sm_store_f64(at + stride - 8, sm_is_measure(m) ? m : NAN);
        }
    }
}

static void put_multipoint(writer *w)
{
    for (size_t i = 0; i < w->shape.point_count; i++) {
        put_member(w, SM_WKB_POINT);
        put_points(w, i, 1);
    }
}

static void put_lines(writer *w)
{
    for (size_t part = 0; part < w->shape.part_count; part++) {
        uint32_t first = sm_shape_part_start(&w->shape, part),
                 count = sm_shape_part_start(&w->shape, part + 1) - first;
        if (count < 2) {
            w->repairs[SM_REPAIR_LINE_DROPPED]++;
            continue;
        }
        put_member(w, SM_WKB_LINESTRING);
        put_count(w, count);
        put_points(w, first, count);
    }
}

/* Sets the ring's points. Its `count` is 0 if it is too short to keep. */
static inline sm_status take_ring(writer *w, size_t part, sm_ring *ring, sm_error *error)
{
    const sm_shape *shape = &w->shape;
    size_t first = ring->first = sm_shape_part_start(shape, part);
    size_t count = ring->count = sm_shape_part_start(shape, part + 1) - ring->first;
    ring->is_open = false;
    if (count >= 3) {
        const uint8_t *start = shape->xy + 16 * first, *end = start + 16 * (count - 1);
        ring->is_open =
            sm_load_f64(start) != sm_load_f64(end) || sm_load_f64(start + 8) != sm_load_f64(end + 8);
        if (ring->is_open && (isnan(sm_load_f64(start)) || isnan(sm_load_f64(start + 8))))
            return sm_fail(error, SM_ERROR_DATA, NULL, "ring %zu starts at a coordinate that is not a number",
                           part + 1);
        if (shape->kind == SM_SHAPE_PATCHES) /* The ends of a wall may differ in height alone. */
            ring->is_open |= islessgreater(sm_load_f64(shape->z + 8 * first),
                                           sm_load_f64(shape->z + 8 * (first + count - 1)));
    }
    if (count + ring->is_open < 4) {
        w->repairs[SM_REPAIR_RING_DROPPED]++;
        ring->count = 0;
    }
    return SM_OK;
}

static inline void put_ring(writer *w, const sm_ring *ring)
{
    put_count(w, ring->count + ring->is_open);
    put_points(w, ring->first, ring->count);
    if (ring->is_open) {
        put_points(w, ring->first, 1);
        w->repairs[SM_REPAIR_RING_CLOSED]++;
    }
}

/* Returns where the polygon's count of rings lies, for put_hole. */
static inline uint8_t *put_shell(writer *w, const sm_ring *ring)
{
    put_member(w, SM_WKB_POLYGON);
    uint8_t *polygon = w->at;
    put_count(w, 1);
    put_ring(w, ring);
    return polygon;
}

static void put_hole(writer *w, uint8_t *polygon, const sm_ring *ring)
{
    sm_store_u32(polygon, sm_load_u32(polygon) + 1);
    put_ring(w, ring);
}

static sm_status put_polygons(writer *w, sm_error *error)
{
    sm_ring ring;
    if (w->shape.part_count == 1) { /* A lone ring is a shell, however it is wound. */
        SM_TRY(take_ring(w, 0, &ring, error));
        if (ring.count)
            put_shell(w, &ring);
        return SM_OK;
    }
    size_t most = SM_MIN(w->shape.part_count, w->shape.point_count / 3);
    sm_ring *rings =
        (void *)sm_buffer_reserve(&w->scratch->rings, SM_MIN(most, SIZE_MAX / sizeof ring) * sizeof ring);
    if (!rings)
        return sm_fail_memory(error);
    uint32_t count = 0;
    for (size_t part = 0; part < w->shape.part_count; part++) {
        SM_TRY(take_ring(w, part, &ring, error));
        if (ring.count)
            rings[count++] = ring;
    }
    sm_ring_points points = { w->shape.xy, w->shape.z, w->shape.point_count };
    SM_TRY(sm_nest_rings(&w->scratch->nesting, &points, rings, count, error));
    for (uint32_t i = 0; i < count; i++) {
        bool is_hole = rings[i].shell != SM_NO_RING;
        w->repairs[SM_REPAIR_RING_ROLE] +=
            count > 1 && rings[i].area > 0 && is_hole != rings[i].runs_like_hole;
        if (is_hole)
            continue;
        uint8_t *polygon = put_shell(w, &rings[i]);
        for (uint32_t hole = rings[i].next_hole; hole != SM_NO_RING; hole = rings[hole].next_hole)
            put_hole(w, polygon, &rings[hole]);
    }
    return SM_OK;
}

static void put_triangles(writer *w, size_t part, uint32_t type)
{
    size_t first = sm_shape_part_start(&w->shape, part), end = sm_shape_part_start(&w->shape, part + 1);
    bool is_fan = type == PATCH_FAN, are_separate = type == PATCH_TRIANGLES;
    w->repairs[SM_REPAIR_RING_DROPPED] += end - first < 3 || (are_separate && (end - first) % 3);
    for (size_t i = first; i + 2 < end; i += are_separate ? 3 : 1) {
        put_member(w, SM_WKB_POLYGON);
        put_count(w, 1);
        put_count(w, 4);
        put_points(w, is_fan ? first : i, 1);
        put_points(w, i + 1, 2);
        put_points(w, is_fan ? first : i, 1);
    }
}

static sm_status put_patches(writer *w, sm_error *error)
{
    uint8_t *polygon = NULL; /* The one that can still take holes. */
    uint32_t opened_by = PATCH_STRIP;
    for (size_t part = 0; part < w->shape.part_count; part++) {
        uint32_t type = sm_load_u32(w->shape.part_types + 4 * part);
        if (type > PATCH_TRIANGLES)
            return sm_fail(error, SM_ERROR_DATA, NULL, "part %zu has the unknown patch type %" PRIu32,
                           part + 1, type);
        bool is_hole =
            polygon && (type == PATCH_INNER_RING || (type == PATCH_RING && opened_by == PATCH_FIRST_RING));
        if (!is_hole) {
            polygon = NULL;
            opened_by = type;
        }
        if (type <= PATCH_FAN || type == PATCH_TRIANGLES) {
            put_triangles(w, part, type);
            continue;
        }
        sm_ring ring;
        SM_TRY(take_ring(w, part, &ring, error));
        if (ring.count && is_hole)
            put_hole(w, polygon, &ring);
        else if (ring.count)
            polygon = put_shell(w, &ring);
    }
    return SM_OK;
}

/* An upper bound on the size of the shape's WKB. */
static uint64_t room_for(const writer *w)
{
    uint64_t per_part = COUNTED_HEADER + 4 + w->stride, per_point = w->stride;
    if (w->shape.kind == SM_SHAPE_MULTIPOINT)
        per_point += SM_WKB_HEADER;
    else if (w->shape.kind == SM_SHAPE_PATCHES)
        per_point = COUNTED_HEADER + 4 + 4 * w->stride;
    return COUNTED_HEADER + SM_MIN(w->shape.part_count, w->shape.point_count) * per_part +
           w->shape.point_count * per_point;
}

sm_status sm_shape_append(const sm_shape *shape, uint32_t code, sm_shape_scratch *scratch, sm_buffer *into,
                          sm_counts *counts, sm_error *error)
{
    writer w = { .shape = *shape,
                 .dimensions = code - sm_wkb_kind(code),
                 .stride = sm_wkb_stride(code),
                 .repairs = counts->repairs,
                 .scratch = scratch };
    uint64_t room = room_for(&w);
    if (room + into->size > SM_MAX_VALUE_BYTES)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the shape would take more than 2,000 MiB");
    uint8_t *start = sm_buffer_reserve(into, (size_t)room);
    if (!start)
        return sm_fail_memory(error);
    w.at = sm_wkb_put_header(start, code) + (shape->kind == SM_SHAPE_POINT ? 0 : 4);
    if (shape->kind == SM_SHAPE_POINT)
        put_points(&w, 0, 1);
    else if (shape->kind == SM_SHAPE_RINGS)
        SM_TRY(put_polygons(&w, error));
    else if (shape->kind == SM_SHAPE_LINES)
        put_lines(&w);
    else if (shape->kind == SM_SHAPE_MULTIPOINT)
        put_multipoint(&w);
    else
        SM_TRY(put_patches(&w, error));

    if (shape->kind != SM_SHAPE_POINT) {
        if (!w.members) {
            w.repairs[SM_REPAIR_GEOMETRY_NULLED] += shape->part_count > 0;
            return SM_OK;
        }
        sm_store_u32(start + SM_WKB_HEADER, w.members);
    }
    into->size += (size_t)(w.at - start);
    return SM_OK;
}

void sm_shape_scratch_reset(sm_shape_scratch *scratch, sm_budget *budget, size_t keep)
{
    scratch->rings.budget = budget;
    sm_buffer_reset(&scratch->rings, keep);
    sm_nesting_reset(&scratch->nesting, budget, keep);
}
