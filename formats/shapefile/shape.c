#include "shapefile/shape.h"

#include <inttypes.h>

#define BOX_END 36    /* The type and the box come before the counts. */
#define RANGE_SIZE 16 /* The least and the greatest value come before the Z or M array. */

const char *sm_shp_type_name(uint32_t type)
{
    static const char *const names[] = {
        [0] = "Null",         [1] = "Point",       [3] = "PolyLine",   [5] = "Polygon",
        [8] = "MultiPoint",   [11] = "PointZ",     [13] = "PolyLineZ", [15] = "PolygonZ",
        [18] = "MultiPointZ", [21] = "PointM",     [23] = "PolyLineM", [25] = "PolygonM",
        [28] = "MultiPointM", [31] = "MultiPatch",
    };
    return type < SM_COUNT(names) ? names[type] : NULL;
}

static sm_status check_parts(const sm_shape *shape, sm_error *error)
{
    /* A lone part is all the points, whatever its start says: some writers count from 1. */
    for (uint32_t part = 0, before = 0; part < shape->part_count && shape->part_count > 1; part++) {
        uint32_t start = sm_load_u32(shape->part_starts + 4 * (size_t)part);
        if (start < before || start > (part ? shape->point_count : 0))
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "part %" PRIu32 " starts at point %" PRIu32 " of %" PRIu32
                           ", which is out of order",
                           part + 1, start, shape->point_count);
        before = start;
    }
    if (!shape->part_count && shape->point_count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the shape has %" PRIu32 " points but no part",
                       shape->point_count);
    return SM_OK;
}

sm_status sm_shp_shape_parse(sm_span record, sm_shp_shape *shape, sm_error *error)
{
    *shape = (sm_shp_shape){ 0 };
    if (record.size < SM_SHP_RECORD_HEADER + 4)
        return SM_OK; /* Some writers give a null shape no content at all. */
    const uint8_t *content = record.data + SM_SHP_RECORD_HEADER;
    size_t size = record.size - SM_SHP_RECORD_HEADER;
    uint64_t own_size = 2 * (uint64_t)sm_load_u32_big(record.data + 4);
    if (own_size + SM_SHP_RECORD_HEADER == size)
        size -= SM_SHP_RECORD_HEADER; /* This .shx counts the record's header in its length. */

    uint32_t type = sm_load_u32(content), plain = sm_shp_plain_type(type);
    if (type == SM_SHP_NULL && size > 4 && (own_size < 4 || own_size > size)) /* Any four zeros look null. */
        return sm_fail(
            error, SM_ERROR_DATA, NULL,
            "the .shx points at no record, so the .shp or its .shx is damaged; move the .shx away to "
            "read the .shp in order");
    if (type == SM_SHP_NULL)
        return SM_OK;
    if (!sm_shp_type_name(type))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "there is no shape type %" PRIu32 ", so the .shp or its .shx is damaged", type);

    bool is_point = plain == SM_SHP_POINT, has_parts = !is_point && plain != SM_SHP_MULTIPOINT;
    size_t head = is_point ? 4 : BOX_END + (has_parts ? 8 : 4);
    if (size < head)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the shape is truncated: %zu bytes cannot hold a %s", size,
                       sm_shp_type_name(type));
    uint32_t parts = has_parts ? sm_load_u32(content + BOX_END) : 0;
    uint32_t points = is_point ? 1 : sm_load_u32(content + head - 4);
    uint64_t range = is_point ? 0 : RANGE_SIZE, block = points ? range + 8 * (uint64_t)points : 0;
    uint64_t xy = head + (type == SM_SHP_MULTIPATCH ? 8 : 4) * (uint64_t)parts,
             z = xy + 16 * (uint64_t)points;
    uint64_t m = z + (sm_shp_type_has_z(type) ? block : 0);
    if (m > size)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the shape is truncated: %" PRIu32 " parts and %" PRIu32 " points need %" PRIu64
                       " bytes, but it has %zu",
                       parts, points, m, size);

    shape->type = type;
    shape->arrays = (sm_shape){
        .part_count = parts,
        .point_count = points,
        .part_starts = has_parts ? content + head : NULL,
        .part_types = type == SM_SHP_MULTIPATCH ? content + head + 4 * (size_t)parts : NULL,
        .xy = content + xy,
        .z = m > z ? content + z + range : NULL,
        .m = sm_shp_type_allows_m(type) && points && m + block <= size ? content + m + range : NULL,
    };
    return has_parts && parts != 1 ? check_parts(&shape->arrays, error) : SM_OK;
}

bool sm_shp_shape_has_measure(const sm_shp_shape *shape)
{
    const sm_shape *arrays = &shape->arrays;
    for (size_t i = 0; arrays->m && i < arrays->point_count; i++)
        if (sm_is_measure(sm_load_f64(arrays->m + 8 * i)))
            return true;
    return false;
}
