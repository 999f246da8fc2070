/* One record of a .shp, checked and split into views of its arrays. */
#ifndef SM_SHAPEFILE_SHAPE_H
#define SM_SHAPEFILE_SHAPE_H

#include "model/shape.h"

#define SM_SHP_FILE_CODE 9994
#define SM_SHP_HEADER 100      /* Of a .shp or a .shx. */
#define SM_SHP_EXTENT_AT 36    /* In that header. */
#define SM_SHP_RECORD_HEADER 8 /* A record's number and length. */
#define SM_SHP_ENTRY 8         /* In a .shx: an offset and a length, in 16-bit words. */

/* Each of the four plain types has a variant with Z at +10, and one with M at +20. */
enum {
    SM_SHP_NULL = 0,
    SM_SHP_POINT = 1,
    SM_SHP_LINE = 3,
    SM_SHP_POLYGON = 5,
    SM_SHP_MULTIPOINT = 8,
    SM_SHP_MULTIPATCH = 31
};

/* "PolygonZ", or NULL if there is no such type. */
const char *sm_shp_type_name(uint32_t type);

static inline bool sm_shp_is_type(uint32_t type)
{
    const uint32_t plain =
        1 << SM_SHP_POINT | 1 << SM_SHP_LINE | 1 << SM_SHP_POLYGON | 1 << SM_SHP_MULTIPOINT;
    const uint32_t all = 1 << SM_SHP_NULL | plain | plain << 10 | plain << 20 | 1u << SM_SHP_MULTIPATCH;
    return type <= SM_SHP_MULTIPATCH && all >> type & 1;
}

static inline uint32_t sm_shp_plain_type(uint32_t type)
{
    return type == SM_SHP_MULTIPATCH ? type : type % 10;
}

static inline bool sm_shp_type_has_z(uint32_t type)
{
    return type / 10 & 1;
}

static inline bool sm_shp_type_allows_m(uint32_t type)
{
    return type > 10;
}

typedef struct {
    uint32_t type;
    sm_shape arrays; /* Each is NULL where the record has none. Parsing does not set their `kind`. */
} sm_shp_shape;

/* `record` includes its header. On SM_ERROR_DATA, the error has neither a path nor a record. */
sm_status sm_shp_shape_parse(sm_span record, sm_shp_shape *shape, sm_error *error);

#define SM_SHP_NO_BOX ((sm_box){ NAN, NAN, NAN, NAN })

/* The box that a record states, or that of its one point. Returns false if it is null, too short or of an
 * unknown type. `record` includes its header, and may stop after the box. */
static inline bool sm_shp_stored_box(sm_span record, sm_box *box)
{
    enum { BOX_AT = SM_SHP_RECORD_HEADER + 4 };
    uint32_t type =
        record.size >= BOX_AT + 16 ? sm_load_u32(record.data + SM_SHP_RECORD_HEADER) : SM_SHP_NULL;
    size_t far_corner = sm_shp_plain_type(type) == SM_SHP_POINT ? 0 : 16;
    if (type == SM_SHP_NULL || !sm_shp_is_type(type) || record.size < BOX_AT + far_corner + 16)
        return false;
    const uint8_t *low = record.data + BOX_AT, *high = low + far_corner;
    *box = (sm_box){ sm_load_f64(low), sm_load_f64(low + 8), sm_load_f64(high), sm_load_f64(high + 8) };
    return true;
}

bool sm_shp_shape_has_measure(const sm_shp_shape *shape);

#endif
