/* Checks WKB from outside and rewrites it as little-endian ISO WKB, which only arcs can make longer. */
#include <inttypes.h>

#include "model/curves.h"

/* PostGIS's extended WKB flags its dimensions and an embedded SRID in the type's top bits. */
#define EXTENDED_Z 0x80000000u
#define EXTENDED_M 0x40000000u
#define EXTENDED_SRID 0x20000000u

typedef struct {
    sm_span from;
    sm_buffer *into;
    uint8_t *to; /* In `into`, where there is room for all that is left of `from`. */
    bool big_endian;
    sm_curves *curves;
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
    if (*code >= 4000 || !sm_wkb_plain_kind(kind))
        return sm_fail(in->error, SM_ERROR_DATA, NULL, "not WKB: there is no type %" PRIu32, stored);
    in->curves->is_straightened |= kind > SM_WKB_COLLECTION;
    return SM_OK;
}

uint32_t sm_wkb_plain_kind(uint32_t kind)
{
    static const uint8_t plain[] = {
        [SM_WKB_CIRCULAR_STRING] = SM_WKB_LINESTRING, [SM_WKB_COMPOUND_CURVE] = SM_WKB_LINESTRING,
        [SM_WKB_CURVE_POLYGON] = SM_WKB_POLYGON,      [SM_WKB_MULTICURVE] = SM_WKB_MULTILINESTRING,
        [SM_WKB_MULTISURFACE] = SM_WKB_MULTIPOLYGON,  [SM_WKB_POLYHEDRAL_SURFACE] = SM_WKB_MULTIPOLYGON,
        [SM_WKB_TIN] = SM_WKB_MULTIPOLYGON,           [SM_WKB_TRIANGLE] = SM_WKB_POLYGON
    };
    if (kind <= SM_WKB_COLLECTION)
        return kind;
    return kind < SM_COUNT(plain) ? plain[kind] : 0;
}

static uint32_t plain_code(uint32_t code)
{
    return code - sm_wkb_kind(code) + sm_wkb_plain_kind(sm_wkb_kind(code));
}

static sm_status fail_misplaced(const importer *in, uint32_t child, uint32_t parent)
{
    return sm_fail(in->error, SM_ERROR_DATA, NULL, "the WKB has a %s%s inside a %s%s",
                   sm_wkb_kind_name(child), sm_wkb_suffix(child), sm_wkb_kind_name(parent),
                   sm_wkb_suffix(parent));
}

static sm_status copy_run(importer *in, uint32_t code)
{
    uint32_t count;
    SM_TRY(copy_count(in, &count));
    return copy_vertices(in, count, code);
}

static size_t written(const importer *in)
{
    return (size_t)(in->to - in->into->data);
}

/* Copies a circular string's vertices after its first. This may move the buffer. */
static sm_status copy_arcs(importer *in, uint32_t count, uint32_t line)
{
    if (!count || count % 2)
        return sm_fail(in->error, SM_ERROR_DATA, NULL, SM_ARC_LACKS_VERTEX);
    for (; count; count -= 2) {
        SM_TRY(copy_vertices(in, 2, line));
        in->into->size = written(in);
        SM_TRY(sm_curves_replace_arc(in->curves, sm_wkb_stride(line), in->into, in->error));
        if (!(in->to = sm_buffer_reserve(in->into, in->from.size)))
            return sm_fail_memory(in->error);
    }
    return SM_OK;
}

/* Adds a line or a circular string to the run whose vertices start at byte `first`. A vertex that it shares
 * with the one before stands once. */
static sm_status add_segment(importer *in, uint32_t code, size_t first)
{
    uint32_t line = plain_code(code), count;
    size_t stride = sm_wkb_stride(line);
    SM_TRY(read_u32(in, &count));
    if (!count)
        return SM_OK;
    SM_TRY(copy_vertices(in, 1, line));
    if (written(in) - first > stride && memcmp(in->to - 2 * stride, in->to - stride, sizeof(sm_xy)) == 0)
        in->to -= stride;
    return code == line ? copy_vertices(in, count - 1, line) : copy_arcs(in, count - 1, line);
}

static sm_status add_segments(importer *in, uint32_t line, size_t first)
{
    uint32_t parts, code;
    SM_TRY(read_u32(in, &parts));
    for (; parts; parts--) {
        SM_TRY(read_header(in, &code));
        if (plain_code(code) != line || sm_wkb_kind(code) == SM_WKB_COMPOUND_CURVE)
            return fail_misplaced(in, plain_code(code), line);
        SM_TRY(add_segment(in, code, first));
    }
    return SM_OK;
}

/* Writes a line, a circular string or a compound curve as one run. */
static sm_status copy_curve(importer *in, uint32_t code)
{
    uint32_t line = plain_code(code);
    if (code == line)
        return copy_run(in, line);
    size_t first = written(in) + 4;
    if (in->from.size >= 4) /* Else there is no room for a count, and reading one fails. */
        in->to += 4;
    SM_TRY(sm_wkb_kind(code) == SM_WKB_COMPOUND_CURVE ? add_segments(in, line, first)
                                                      : add_segment(in, code, first));
    sm_store_u32(in->into->data + first - 4, (uint32_t)((written(in) - first) / sm_wkb_stride(line)));
    return SM_OK;
}

/* A curve polygon's ring is a geometry of its own. */
static sm_status copy_curved_ring(importer *in, uint32_t polygon)
{
    uint32_t line = polygon - SM_WKB_POLYGON + SM_WKB_LINESTRING, code;
    SM_TRY(read_header(in, &code));
    if (plain_code(code) != line)
        return fail_misplaced(in, plain_code(code), polygon);
    return copy_curve(in, code);
}

static bool can_hold(uint32_t parent, uint32_t child)
{
    return sm_wkb_kind(parent) == SM_WKB_COLLECTION ? parent / 1000 == child / 1000
                                                    : parent == child + (SM_WKB_MULTIPOINT - SM_WKB_POINT);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_status copy_geometry(importer *in, uint32_t parent, int depth)
{
    uint32_t code, parts;
    if (depth > SM_WKB_MAX_DEPTH)
        return sm_fail(in->error, SM_ERROR_DATA, NULL, "the WKB nests more than %d deep", SM_WKB_MAX_DEPTH);
    SM_TRY(read_header(in, &code));
    uint32_t stored_kind = sm_wkb_kind(code), kind = sm_wkb_plain_kind(stored_kind);
    code += kind - stored_kind;
    if (parent && !can_hold(parent, code))
        return fail_misplaced(in, code, parent);
    in->to = sm_wkb_put_header(in->to, code);
    if (kind == SM_WKB_POINT)
        return copy_vertices(in, 1, code);
    if (kind == SM_WKB_LINESTRING)
        return kind == stored_kind ? copy_run(in, code) : copy_curve(in, code - kind + stored_kind);
    SM_TRY(copy_count(in, &parts));
    for (; parts; parts--) {
        if (kind > SM_WKB_POLYGON)
            SM_TRY(copy_geometry(in, code, depth + 1));
        else
            SM_TRY(stored_kind == SM_WKB_CURVE_POLYGON ? copy_curved_ring(in, code) : copy_run(in, code));
    }
    return SM_OK;
}

sm_status sm_wkb_import(sm_span foreign, sm_buffer *into, sm_curves *curves, sm_error *error)
{
    sm_curves unwanted = { 0 };
    size_t start = into->size;
    importer in = { .from = foreign,
                    .into = into,
                    .to = sm_buffer_reserve(into, foreign.size),
                    .curves = curves ? curves : &unwanted,
                    .error = error };
    if (!in.to)
        return sm_fail_memory(error);
    sm_status status = copy_geometry(&in, 0, 1);
    if (status == SM_OK && in.from.size)
        status = sm_fail(error, SM_ERROR_DATA, NULL, "the WKB is followed by %zu stray bytes", in.from.size);
    into->size = status == SM_OK ? written(&in) : start;
    return status;
}
