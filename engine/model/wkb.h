/* Geometry as WKB. All WKB inside a batch is well-formed, little-endian and ISO, with the same dimensions
 * throughout one geometry, so code that reads a batch checks no lengths. */
#ifndef SM_MODEL_WKB_H
#define SM_MODEL_WKB_H

#include "base/bounds.h"
#include "base/buffer.h"

#define SM_WKB_MAX_DEPTH 32
#define SM_WKB_HEADER 5 /* The byte order and the type code. */

/* A type code is a kind, plus SM_WKB_Z or SM_WKB_M or both. */
enum {
    SM_WKB_POINT = 1,
    SM_WKB_LINESTRING,
    SM_WKB_POLYGON,
    SM_WKB_MULTIPOINT,
    SM_WKB_MULTILINESTRING,
    SM_WKB_MULTIPOLYGON,
    SM_WKB_COLLECTION,
    /* These are only read. */
    SM_WKB_CIRCULAR_STRING,
    SM_WKB_COMPOUND_CURVE,
    SM_WKB_CURVE_POLYGON,
    SM_WKB_MULTICURVE,
    SM_WKB_MULTISURFACE,
    SM_WKB_POLYHEDRAL_SURFACE = 15,
    SM_WKB_TIN,
    SM_WKB_TRIANGLE,
    SM_WKB_Z = 1000,
    SM_WKB_M = 2000
};

static inline uint32_t sm_wkb_kind(uint32_t code)
{
    return code % 1000;
}

static inline bool sm_wkb_has_z(uint32_t code)
{
    return code / 1000 & 1;
}

static inline bool sm_wkb_has_m(uint32_t code)
{
    return code >= SM_WKB_M;
}

/* Bytes per vertex. */
static inline size_t sm_wkb_stride(uint32_t code)
{
    return 16 + 8 * (size_t)sm_wkb_has_z(code) + 8 * (size_t)sm_wkb_has_m(code);
}

/* Sets of type codes are bit masks, with a byte each for XY, Z, M and ZM. */
static inline uint32_t sm_wkb_type_bit(uint32_t code)
{
    return (uint32_t)1 << (code / 1000 * 8 + code % 1000);
}

static inline uint32_t sm_wkb_code_of_bit(unsigned bit)
{
    return bit / 8 * 1000 + bit % 8;
}

#define SM_WKB_EVERY_DIMENSION 0x01010101u /* Shifted by a kind. */
#define SM_WKB_ANY_Z 0xFF00FF00u
#define SM_WKB_ANY_M 0xFFFF0000u

/* "MultiPolygon", and " Z", " M", " ZM" or "". */
const char *sm_wkb_kind_name(uint32_t code);
const char *sm_wkb_suffix(uint32_t code);

static inline uint8_t *sm_wkb_put_header(uint8_t *at, uint32_t code)
{
    at[0] = 1;
    sm_store_u32(at + 1, code);
    return at + SM_WKB_HEADER;
}

/* A walk over a geometry's runs of vertices: each point, line and ring. Start it by sm_wkb_walk. */
typedef struct {
    const uint8_t *at, *end;
    uint32_t rings_left;
    uint32_t code; /* Of the point, line or polygon that the run belongs to. */
    uint32_t ring; /* 0 for a shell. */
    const uint8_t *vertices;
    size_t count, stride;
} sm_wkb_runs;

static inline sm_wkb_runs sm_wkb_walk(sm_span wkb)
{
    return (sm_wkb_runs){ .at = wkb.data, .end = wkb.data + wkb.size };
}

static inline bool sm_wkb_next_run(sm_wkb_runs *runs)
{
    bool is_point = false;
    runs->ring++;
    while (!runs->rings_left) { /* Every nested geometry has its own header, so no stack is needed. */
        if (runs->at == runs->end)
            return false;
        runs->code = sm_load_u32(runs->at + 1);
        runs->at += SM_WKB_HEADER;
        uint32_t kind = runs->code;
        runs->stride = 16;
        if (__builtin_expect(kind >= SM_WKB_Z, 0)) { /* Spares flat geometry the divisions. */
            kind = sm_wkb_kind(runs->code);
            runs->stride = sm_wkb_stride(runs->code);
        }
        is_point = kind == SM_WKB_POINT;
        runs->rings_left = kind == SM_WKB_POLYGON ? sm_load_u32(runs->at) : kind < SM_WKB_POLYGON;
        runs->at += kind >= SM_WKB_POLYGON ? 4 : 0;
        runs->ring = 0;
    }
    runs->rings_left--;
    runs->count = is_point ? 1 : sm_load_u32(runs->at);
    runs->vertices = runs->at + (is_point ? 0 : 4);
    runs->at = runs->vertices + runs->count * runs->stride;
    return true;
}

/* Whether it has no vertex that is a place. */
static inline bool sm_wkb_is_empty(sm_span wkb)
{
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        if (runs.count > 1 || (runs.count && !isnan(sm_load_f64(runs.vertices))))
            return false;
    return true;
}

/* The box of its vertices. `wkb` may be empty, for a null. */
static inline sm_box sm_wkb_box(sm_span wkb)
{
    sm_box box = SM_EMPTY_BOX;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        sm_box_add_points(&box, runs.vertices, runs.count, runs.stride);
    return box;
}

typedef struct sm_curves sm_curves; /* See curves.h. */

/* Checks WKB from outside (either byte order, ISO or extended) and appends it in our form, with lines for its
 * arcs. SM_ERROR_DATA names the fault. On failure `into` keeps its size. `curves` may be NULL. */
sm_status sm_wkb_import(sm_span foreign, sm_buffer *into, sm_curves *curves, sm_error *error);

/* The kind that a curve or a surface becomes. A plain kind stays itself, and an unknown one gives 0. */
uint32_t sm_wkb_plain_kind(uint32_t kind);

/* For a ring that runs from byte `first` to the buffer's end: repeats its first vertex if it is open, and
 * returns whether it was. */
bool sm_ring_close(sm_buffer *wkb, size_t first, size_t stride);

/* Twice a ring's signed area: positive if it runs counter-clockwise. The ring need not be closed. */
double sm_ring_area(const uint8_t *vertices, size_t count, size_t stride);

/* In place: makes shells run counter-clockwise, and holes clockwise. */
void sm_wkb_orient(uint8_t *wkb, size_t size);

/* Writes `wkb` without M, and without Z unless `keep_z`. `to` may be at or before `wkb`. Returns the size. */
size_t sm_wkb_flatten(sm_span wkb, bool keep_z, uint8_t *to);

/* Extends the box of a geometry's vertices, in degrees, to hold its edges as arcs over the globe. */
void sm_wkb_add_arcs(sm_span wkb, sm_box *box);

/* What a set of geometries holds. Stored in journals. */
typedef struct {
    sm_box box;
    double zmin, zmax, mmin, mmax; /* Infinite and crossed while there is no such value. */
    uint64_t types;                /* Of sm_wkb_type_bit. */
} sm_extent;

#define SM_EMPTY_EXTENT                                                                                      \
    ((sm_extent){ { INFINITY, INFINITY, -INFINITY, -INFINITY }, INFINITY, -INFINITY, INFINITY, -INFINITY, 0 })

void sm_extent_merge(sm_extent *extent, const sm_extent *other);

#endif
