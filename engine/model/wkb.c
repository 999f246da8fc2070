#include "model/wkb.h"

const char *sm_wkb_kind_name(uint32_t code)
{
    static const char *const names[] = {
        "Geometry",   "Point",           "LineString",   "Polygon",
        "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"
    };
    return names[sm_wkb_kind(code) < SM_COUNT(names) ? sm_wkb_kind(code) : 0];
}

const char *sm_wkb_suffix(uint32_t code)
{
    static const char *const suffixes[] = { "", " Z", " M", " ZM" };
    return suffixes[code / 1000 & 3];
}

bool sm_ring_close(sm_buffer *wkb, size_t first, size_t stride)
{
    const uint8_t *next = sm_buffer_reserve(wkb, stride);
    if (!next || wkb->failed)
        return false;
    const uint8_t *start = wkb->data + first, *last = next - stride;
    if (memcmp(start, last, 16) == 0 || /* Also true of NaNs, as the comparison below is of 0 and -0. */
        (sm_load_f64(start) == sm_load_f64(last) && sm_load_f64(start + 8) == sm_load_f64(last + 8)))
        return false;
    sm_buffer_append(wkb, start, stride);
    return true;
}

double sm_ring_area(const uint8_t *vertices, size_t count, size_t stride)
{
    if (count < 3)
        return 0;
    /* Measured from the first vertex: a small ring far from the origin would drown in rounding. */
    double x0 = sm_load_f64(vertices), y0 = sm_load_f64(vertices + 8), last_x = 0, last_y = 0, area = 0;
    for (size_t i = 1; i < count; i++) {
        double x = sm_load_f64(vertices + i * stride) - x0, y = sm_load_f64(vertices + i * stride + 8) - y0;
        area += last_x * y - x * last_y;
        last_x = x;
        last_y = y;
    }
    return area;
}

void sm_wkb_orient(uint8_t *wkb, size_t size)
{
    for (sm_wkb_runs runs = sm_wkb_walk((sm_span){ wkb, size }); sm_wkb_next_run(&runs);) {
        if (sm_wkb_kind(runs.code) != SM_WKB_POLYGON)
            continue;
        double area = sm_ring_area(runs.vertices, runs.count, runs.stride);
        if (runs.ring ? !(area > 0) : !(area < 0))
            continue;
        uint8_t *front = wkb + (runs.vertices - wkb), *back = front + (runs.count - 1) * runs.stride;
        for (uint8_t held[32]; front < back; front += runs.stride, back -= runs.stride) {
            memcpy(held, front, runs.stride);
            memcpy(front, back, runs.stride);
            memcpy(back, held, runs.stride);
        }
    }
}

static uint32_t copy_count(const uint8_t **from, uint8_t **to)
{
    uint32_t count = sm_load_u32(*from);
    sm_store_u32(*to, count);
    *from += 4;
    *to += 4;
    return count;
}

size_t sm_wkb_flatten(sm_span wkb, bool keep_z, uint8_t *to)
{
    uint8_t *start = to;
    for (const uint8_t *from = wkb.data; from < wkb.data + wkb.size;) {
        uint32_t code = sm_load_u32(from + 1), kind = sm_wkb_kind(code);
        uint32_t flat = kind + (keep_z && sm_wkb_has_z(code) ? SM_WKB_Z : 0);
        from += SM_WKB_HEADER;
        to = sm_wkb_put_header(to, flat);
        uint32_t runs = kind >= SM_WKB_POLYGON ? copy_count(&from, &to) : 1;
        for (; kind <= SM_WKB_POLYGON && runs; runs--) {
            for (uint32_t count = kind == SM_WKB_POINT ? 1 : copy_count(&from, &to); count; count--) {
                memmove(to, from, sm_wkb_stride(flat));
                from += sm_wkb_stride(code);
                to += sm_wkb_stride(flat);
            }
        }
    }
    return (size_t)(to - start);
}

void sm_extent_merge(sm_extent *extent, const sm_extent *other)
{
    sm_box_extend(&extent->box, &other->box);
    extent->zmin = SM_MIN(other->zmin, extent->zmin);
    extent->zmax = SM_MAX(other->zmax, extent->zmax);
    extent->mmin = SM_MIN(other->mmin, extent->mmin);
    extent->mmax = SM_MAX(other->mmax, extent->mmax);
    extent->types |= other->types;
}
