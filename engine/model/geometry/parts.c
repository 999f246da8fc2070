#include "model/geometry/parts.h"

/* Splits off a point, a line or a polygon, or just the header and count of anything else. */
static sm_span take_head(sm_span *rest)
{
    uint32_t code = sm_wkb_code(*rest), kind = sm_wkb_kind(code);
    size_t stride = sm_wkb_stride(code), size = SM_WKB_HEADER + stride;
    if (kind != SM_WKB_POINT) {
        size_t count = sm_load_u32(rest->data + SM_WKB_HEADER);
        size = SM_WKB_MULTI_HEADER + (kind == SM_WKB_LINESTRING ? count * stride : 0);
        for (size_t ring = 0; kind == SM_WKB_POLYGON && ring < count; ring++)
            size += 4 + sm_load_u32(rest->data + size) * stride;
    }
    sm_span head = { rest->data, size };
    *rest = (sm_span){ rest->data + size, rest->size - size };
    return head;
}

bool sm_wkb_next_part(sm_span *rest, sm_span *part)
{
    while (rest->size) {
        *part = take_head(rest);
        if (sm_wkb_kind(sm_wkb_code(*part)) <= SM_WKB_POLYGON)
            return true;
    }
    return false;
}

sm_span sm_wkb_take(sm_span *rest)
{
    const uint8_t *start = rest->data;
    for (size_t left = 1; left; left--) {
        sm_span head = take_head(rest);
        if (sm_wkb_kind(sm_wkb_code(head)) > SM_WKB_POLYGON)
            left += sm_load_u32(head.data + SM_WKB_HEADER);
    }
    return (sm_span){ start, (size_t)(rest->data - start) };
}

size_t sm_wkb_begin(sm_buffer *into, uint32_t code)
{
    size_t start = into->size;
    uint8_t header[SM_WKB_MULTI_HEADER] = { 0 };
    sm_wkb_put_header(header, code);
    sm_buffer_append(into, header, sizeof header);
    return start;
}

void sm_wkb_set_count(sm_buffer *into, size_t start, uint32_t count)
{
    if (!into->failed)
        sm_store_u32(into->data + start + SM_WKB_HEADER, count);
}

/* NOLINTNEXTLINE(misc-no-recursion): it is at most SM_WKB_MAX_DEPTH deep. */
sm_status sm_wkb_change_members(sm_span wkb, sm_wkb_change *change, void *context, sm_buffer *into,
                                sm_error *error)
{
    if (sm_wkb_kind(sm_wkb_code(wkb)) != SM_WKB_COLLECTION)
        return change(context, wkb, into, error);
    size_t start = sm_wkb_begin(into, sm_wkb_code(take_head(&wkb)));
    bool had_members = wkb.size > 0;
    uint32_t count = 0;
    while (wkb.size) {
        size_t before = into->size;
        SM_TRY(sm_wkb_change_members(sm_wkb_take(&wkb), change, context, into, error));
        count += into->size > before;
    }
    sm_wkb_set_count(into, start, count);
    if (had_members && !count)
        into->size = start;
    return SM_OK;
}
