/* Checks WKB from outside and rewrites it as little-endian ISO WKB, which is never longer. */
#include <inttypes.h>

#include "model/wkb.h"

/* PostGIS's extended WKB flags its dimensions and an embedded SRID in the type's top bits. */
#define EXTENDED_Z 0x80000000u
#define EXTENDED_M 0x40000000u
#define EXTENDED_SRID 0x20000000u

typedef struct {
    sm_span from;
    uint8_t *to;
    bool big_endian;
    sm_error *error;
} importer;

static sm_status take(importer *in, size_t count, size_t width, sm_span *taken)
{
    if (sm_span_take(&in->from, count, width, taken))
        return SM_OK;
    return sm_fail(in->error, SM_ERROR_DATA, NULL,
                   "the WKB is cut short: it needs %" PRIu64 " more bytes but has %zu",
                   (uint64_t)count * width, in->from.size);
}

static sm_status read_u32(importer *in, uint32_t *value)
{
    sm_span bytes;
    SM_TRY(take(in, 1, 4, &bytes));
    *value = in->big_endian ? sm_load_u32_big(bytes.data) : sm_load_u32(bytes.data);
    return SM_OK;
}

static sm_status copy_count(importer *in, uint32_t *count)
{
    SM_TRY(read_u32(in, count));
    sm_store_u32(in->to, *count);
    in->to += 4;
    return SM_OK;
}

static sm_status copy_vertices(importer *in, uint32_t count, uint32_t code)
{
    sm_span bytes;
    SM_TRY(take(in, count, sm_wkb_stride(code), &bytes));
    memcpy(in->to, bytes.data, bytes.size);
    for (size_t at = 0; in->big_endian && at < bytes.size; at += 8)
        sm_store_u64(in->to + at, __builtin_bswap64(sm_load_u64(in->to + at)));
    in->to += bytes.size;
    return SM_OK;
}

static sm_status read_header(importer *in, uint32_t *code)
{
    static const char *const beyond[] = { "CircularString", "CompoundCurve",     "CurvePolygon",
                                          "MultiCurve",     "MultiSurface",      "Curve",
                                          "Surface",        "PolyhedralSurface", "TIN",
                                          "Triangle" };
    sm_span order;
    uint32_t stored, srid;
    SM_TRY(take(in, 1, 1, &order));
    if (order.data[0] > 1)
        return sm_fail(in->error, SM_ERROR_DATA, NULL, "not WKB: its byte-order mark is %u", order.data[0]);
    in->big_endian = !order.data[0];
    SM_TRY(read_u32(in, &stored));
    if (stored & EXTENDED_SRID)
        SM_TRY(read_u32(in, &srid));
    *code = (stored & ~(EXTENDED_Z | EXTENDED_M | EXTENDED_SRID)) + (stored & EXTENDED_Z ? SM_WKB_Z : 0u) +
            (stored & EXTENDED_M ? SM_WKB_M : 0u);
    uint32_t kind = sm_wkb_kind(*code);
    if (*code >= 4000 || !kind || kind > SM_WKB_COLLECTION + SM_COUNT(beyond))
        return sm_fail(in->error, SM_ERROR_DATA, NULL, "not WKB: there is no type %" PRIu32, stored);
    if (kind > SM_WKB_COLLECTION)
        return sm_fail(in->error, SM_ERROR_DATA, NULL,
                       "a %s is not supported: only points, lines, polygons and their collections are",
                       beyond[kind - SM_WKB_COLLECTION - 1]);
    return SM_OK;
}

static bool can_hold(uint32_t parent, uint32_t child)
{
    return sm_wkb_kind(parent) == SM_WKB_COLLECTION ? parent / 1000 == child / 1000
                                                    : parent == child + (SM_WKB_MULTIPOINT - SM_WKB_POINT);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_status copy_geometry(importer *in, uint32_t parent, int depth)
{
    uint32_t code, parts = 1, count;
    if (depth > SM_WKB_MAX_DEPTH)
        return sm_fail(in->error, SM_ERROR_DATA, NULL, "the WKB nests more than %d deep", SM_WKB_MAX_DEPTH);
    SM_TRY(read_header(in, &code));
    if (parent && !can_hold(parent, code))
        return sm_fail(in->error, SM_ERROR_DATA, NULL, "the WKB has a %s%s inside a %s%s",
                       sm_wkb_kind_name(code), sm_wkb_suffix(code), sm_wkb_kind_name(parent),
                       sm_wkb_suffix(parent));
    in->to = sm_wkb_put_header(in->to, code);
    uint32_t kind = sm_wkb_kind(code);
    if (kind == SM_WKB_POINT)
        return copy_vertices(in, 1, code);
    if (kind != SM_WKB_LINESTRING)
        SM_TRY(copy_count(in, &parts));
    for (; parts; parts--) {
        if (kind > SM_WKB_POLYGON) {
            SM_TRY(copy_geometry(in, code, depth + 1));
        } else {
            SM_TRY(copy_count(in, &count));
            SM_TRY(copy_vertices(in, count, code));
        }
    }
    return SM_OK;
}

sm_status sm_wkb_import(sm_span foreign, sm_buffer *into, sm_error *error)
{
    importer in = { .from = foreign, .to = sm_buffer_reserve(into, foreign.size), .error = error };
    if (!in.to)
        return sm_fail_memory(error);
    SM_TRY(copy_geometry(&in, 0, 1));
    if (in.from.size)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the WKB is followed by %zu stray bytes", in.from.size);
    into->size = (size_t)(in.to - into->data);
    return SM_OK;
}
