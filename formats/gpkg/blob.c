#include "gpkg/blob.h"

enum {
    HEADER_BYTES = 8,
    FLAG_LITTLE_ENDIAN = 1 << 0,
    FLAG_XY_ENVELOPE = 1 << 1,
    FLAG_EMPTY = 1 << 4,
    FLAG_EXTENDED = 1 << 5
};

static double load_double(const uint8_t *at, bool is_little_endian)
{
    uint64_t bits = is_little_endian ? sm_load_u64(at) : __builtin_bswap64(sm_load_u64(at));
    return sm_load_f64(&bits);
}

const char *sm_gpkg_blob_parse(sm_span bytes, sm_gpkg_blob *blob)
{
    static const uint8_t envelope_doubles[] = { 0, 4, 6, 6, 8 };
    sm_span header, envelope;
    if (!sm_span_take(&bytes, HEADER_BYTES, 1, &header) || memcmp(header.data, "GP", 2) != 0)
        return "the geometry does not start with a GeoPackage header";
    uint8_t flags = header.data[3];
    size_t envelope_code = flags >> 1 & 7;
    if (header.data[2] != 0)
        return "the geometry's header has an unknown version";
    if (flags & FLAG_EXTENDED)
        return "the geometry is of a vendor's own type";
    if (envelope_code >= SM_COUNT(envelope_doubles))
        return "the geometry's header names an unknown kind of envelope";
    if (!sm_span_take(&bytes, envelope_doubles[envelope_code], sizeof(double), &envelope))
        return "the geometry ends inside its envelope";

    bool little = flags & FLAG_LITTLE_ENDIAN;
    *blob = (sm_gpkg_blob){
        .srs_id = (int32_t)(little ? sm_load_u32(header.data + 4) : sm_load_u32_big(header.data + 4)),
        .is_empty = flags & FLAG_EMPTY,
        .has_envelope = envelope_code != 0,
        .wkb = bytes,
    };
    if (blob->has_envelope)
        blob->envelope = (sm_box){ .xmin = load_double(envelope.data, little),
                                   .xmax = load_double(envelope.data + 8, little),
                                   .ymin = load_double(envelope.data + 16, little),
                                   .ymax = load_double(envelope.data + 24, little) };
    return NULL;
}

sm_box sm_gpkg_blob_box(const sm_gpkg_blob *blob)
{
    if (blob->has_envelope)
        return blob->envelope;
    sm_box box = SM_EMPTY_BOX;
    if (!blob->is_empty && blob->wkb.size >= SM_WKB_HEADER + 2 * sizeof(double))
        sm_box_add_points(&box, blob->wkb.data + SM_WKB_HEADER, 1, 2 * sizeof(double));
    return box;
}

static bool has_no_vertex(sm_span wkb)
{
    const uint8_t *body = wkb.data + SM_WKB_HEADER;
    if (sm_wkb_kind(sm_load_u32(wkb.data + 1)) == SM_WKB_POINT)
        return isnan(sm_load_f64(body)) && isnan(sm_load_f64(body + 8));
    return sm_load_u32(body) == 0;
}

size_t sm_gpkg_blob_write(sm_span wkb, const sm_box *box, int32_t srs_id, bool promote, uint8_t *to)
{
    uint32_t code = sm_load_u32(wkb.data + 1), kind = sm_wkb_kind(code);
    bool is_empty = sm_box_is_empty(box), has_envelope = !is_empty && (promote || kind != SM_WKB_POINT);
    uint8_t *at = to + HEADER_BYTES;
    to[0] = 'G';
    to[1] = 'P';
    to[2] = 0;
    to[3] = FLAG_LITTLE_ENDIAN | (is_empty ? FLAG_EMPTY : 0) | (has_envelope ? FLAG_XY_ENVELOPE : 0);
    sm_store_i32(to + 4, srs_id);
    if (has_envelope) {
        double envelope[] = { box->xmin, box->xmax, box->ymin, box->ymax };
        memcpy(at, envelope, sizeof envelope);
        at += sizeof envelope;
    }
    if (promote && kind <= SM_WKB_POLYGON) {
        if (is_empty && has_no_vertex(wkb))
            wkb.size = 0;
        at = sm_wkb_put_header(at, code + SM_WKB_MULTIPOINT - SM_WKB_POINT);
        sm_store_u32(at, wkb.size ? 1 : 0);
        at += 4;
    }
    memcpy(at, wkb.data, wkb.size);
    return (size_t)(at - to) + wkb.size;
}

const char *sm_gpkg_kind_name(uint32_t kind)
{
    static const char *const names[] = {
        "GEOMETRY",   "POINT",           "LINESTRING",   "POLYGON",
        "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"
    };
    return names[kind];
}
