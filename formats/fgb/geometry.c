/* A feature's geometry, as WKB. */
#include "fgb/input.h"

static const double no_place[] = { NAN, NAN };

typedef struct {
    sm_buffer *into;
    uint32_t dimensions;
    size_t limit; /* Parts can share their bytes, and so could come to far more than the feature holds. */
    bool is_plain;
} builder;

typedef struct {
    sm_span xy, extras[2]; /* An extra that is missing is NaN. */
    size_t count;
} vertices;

static void put_header(const builder *b, uint32_t kind)
{
    sm_buffer_byte(b->into, 1);
    sm_buffer_u32(b->into, kind + b->dimensions);
}

static void put_vertices(const builder *b, const vertices *v, size_t first, size_t end)
{
    if (!b->dimensions && first < end)
        sm_buffer_append(b->into, v->xy.data + 16 * first, 16 * (end - first));
    for (size_t i = first; b->dimensions && i < end; i++) {
        sm_buffer_append(b->into, v->xy.data + 16 * i, 16);
        for (size_t k = 0; k < sm_wkb_stride(b->dimensions) / 8 - 2; k++)
            sm_buffer_append(
                b->into, v->extras[k].size ? (const void *)(v->extras[k].data + 8 * i) : &(double){ NAN }, 8);
    }
}

/* The rings of a polygon, or the members of a MultiLineString or a TIN. */
static const char *put_runs(const builder *b, uint32_t kind, const vertices *v, sm_span ends)
{
    size_t count = ends.size ? ends.size / 4 : v->count > 0, start = 0;
    sm_buffer_u32(b->into, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        size_t end = ends.size ? sm_load_u32(ends.data + 4 * i) : v->count;
        if (end < start || end > v->count || (i + 1 == count && end != v->count))
            return "the ends of the geometry's parts do not fit its vertices";
        if (kind == SM_WKB_MULTILINESTRING || kind == SM_WKB_TIN)
            put_header(b, kind == SM_WKB_TIN ? SM_WKB_TRIANGLE : SM_WKB_LINESTRING);
        if (kind == SM_WKB_TIN)
            sm_buffer_u32(b->into, 1);
        sm_buffer_u32(b->into, (uint32_t)(end - start));
        put_vertices(b, v, start, end);
        start = end;
    }
    return NULL;
}

static const char *put_simple(const builder *b, uint32_t kind, const sm_flat_table *geometry)
{
    vertices v = { .xy = sm_flat_vector(geometry, SM_SHAPE_XY, 8) };
    size_t extras = 0;
    v.count = v.xy.size / 16;
    if (sm_wkb_has_z(b->dimensions))
        v.extras[extras++] = sm_flat_vector(geometry, SM_SHAPE_Z, 8);
    if (sm_wkb_has_m(b->dimensions))
        v.extras[extras++] = sm_flat_vector(geometry, SM_SHAPE_M, 8);
    while (extras--)
        if (v.extras[extras].size && v.extras[extras].size != 8 * v.count)
            return "the geometry's Z or M does not have a value for each vertex";
    if (v.xy.size % 16 || (kind == SM_WKB_POINT && v.count > 1))
        return "the geometry has the wrong number of coordinates";
    if (kind != SM_WKB_POINT && sm_wkb_plain_kind(kind) != SM_WKB_LINESTRING && kind != SM_WKB_MULTIPOINT)
        return put_runs(b, kind, &v, sm_flat_vector(geometry, SM_SHAPE_ENDS, 4));
    if (kind != SM_WKB_POINT)
        sm_buffer_u32(b->into, (uint32_t)v.count);
    else if (!v.count)
        v = (vertices){ .xy = { (const uint8_t *)no_place, sizeof no_place }, .count = 1 };
    if (kind != SM_WKB_MULTIPOINT)
        put_vertices(b, &v, 0, v.count);
    for (size_t i = 0; kind == SM_WKB_MULTIPOINT && i < v.count; i++) {
        put_header(b, SM_WKB_POINT);
        put_vertices(b, &v, i, i + 1);
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static const char *put_geometry(builder *b, uint32_t kind, const sm_flat_table *geometry, int depth)
{
    kind = kind ? kind : (uint32_t)sm_flat_number(geometry, SM_SHAPE_TYPE, 1, 0);
    if (!sm_wkb_plain_kind(kind))
        return "the geometry has no known type";
    if (depth > SM_WKB_MAX_DEPTH || b->into->size > b->limit || b->into->failed)
        return "the geometry's parts nest too deep, or repeat each other";
    b->is_plain &= kind <= SM_WKB_COLLECTION;
    put_header(b, kind);
    if (kind < SM_WKB_MULTIPOLYGON || kind == SM_WKB_CIRCULAR_STRING || kind >= SM_WKB_TIN)
        return put_simple(b, kind, geometry);
    sm_span parts = sm_flat_vector(geometry, SM_SHAPE_PARTS, 4);
    uint32_t member = kind == SM_WKB_MULTIPOLYGON || kind == SM_WKB_POLYHEDRAL_SURFACE ? SM_WKB_POLYGON : 0;
    bool is_its_own_part = member && !parts.size && sm_flat_vector(geometry, SM_SHAPE_XY, 8).size;
    sm_buffer_u32(b->into, (uint32_t)(parts.size / 4) + is_its_own_part);
    const char *fault = is_its_own_part ? put_geometry(b, member, geometry, depth + 1) : NULL;
    for (size_t i = 0; !fault && i < parts.size / 4; i++) {
        sm_flat_table part = sm_flat_item(geometry->flat, parts, i);
        fault = put_geometry(b, member, &part, depth + 1);
    }
    return fault;
}

const char *sm_fgb_read_geometry(const sm_flat_table *geometry, uint32_t code, sm_buffer *into,
                                 bool *is_plain)
{
    builder b = { into, code - sm_wkb_kind(code),
                  into->size + SM_MIN(geometry->flat->bytes.size, SIZE_MAX / 8) * 4, true };
    const char *fault = put_geometry(&b, sm_wkb_kind(code), geometry, 1);
    *is_plain = b.is_plain;
    return fault;
}
