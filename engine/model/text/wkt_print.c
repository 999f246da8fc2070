#include "base/number.h"
#include "model/text/wkt.h"

/* Each of these returns where the WKB goes on. */

static const uint8_t *put_vertices(const uint8_t *at, size_t count, size_t stride, sm_buffer *into)
{
    sm_buffer_text(into, count ? "(" : "EMPTY");
    for (size_t i = 0; i < count; i++, at += stride) {
        uint8_t *to = sm_buffer_reserve(into, 4 * (SM_NUMBER_MAX + (size_t)1));
        if (!to)
            continue;
        for (size_t offset = 0; offset < stride; offset += 8) {
            to += sm_print_double(sm_load_f64(at + offset), to);
            *to++ = ' ';
        }
        to[-1] = i + 1 < count ? ',' : ')';
        into->size = (size_t)(to - into->data);
    }
    return at;
}

void sm_wkt_print_type(uint32_t code, sm_buffer *into)
{
    for (const char *letter = sm_wkb_kind_name(code); *letter; letter++)
        sm_buffer_byte(into, (uint8_t)(*letter & ~0x20));
    sm_buffer_text(into, sm_wkb_suffix(code));
    sm_buffer_byte(into, ' ');
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth of WKB in a batch is capped. */
static const uint8_t *put_geometry(const uint8_t *at, bool with_name, sm_buffer *into)
{
    uint32_t code = sm_load_u32(at + 1), kind = sm_wkb_kind(code);
    size_t stride = sm_wkb_stride(code);
    at += SM_WKB_HEADER;
    if (with_name)
        sm_wkt_print_type(code, into);
    if (kind == SM_WKB_POINT) {
        put_vertices(at, !isnan(sm_load_f64(at)) || !isnan(sm_load_f64(at + 8)), stride, into);
        return at + stride;
    }
    uint32_t count = sm_load_u32(at);
    at += 4;
    if (kind == SM_WKB_LINESTRING)
        return put_vertices(at, count, stride, into);
    sm_buffer_text(into, count ? "(" : "EMPTY");
    for (uint32_t i = 0; i < count; i++) {
        at = kind == SM_WKB_POLYGON ? put_vertices(at + 4, sm_load_u32(at), stride, into)
                                    : put_geometry(at, kind == SM_WKB_COLLECTION, into);
        sm_buffer_byte(into, i + 1 < count ? ',' : ')');
    }
    return at;
}

void sm_wkt_print(sm_span wkb, sm_buffer *into)
{
    put_geometry(wkb.data, true, into);
}
