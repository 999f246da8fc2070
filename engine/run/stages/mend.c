/* For an output that cannot hold degenerate shapes: closes open rings, and drops rings and lines that are too
 * short. The readers of text and of shapefiles have done so already, but WKB is carried as it comes. */
#include "model/rewrite.h"
#include "run/stages/stage.h"

static bool is_sound(sm_span wkb)
{
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        uint32_t kind = sm_wkb_kind(run.code);
        if (kind == SM_WKB_LINESTRING && run.count == 1)
            return false;
        if (kind == SM_WKB_POLYGON && (run.count < 4 || memcmp(run.vertices, run.at - run.stride, 16) != 0))
            return false;
    }
    return true;
}

/* Each of these appends what is at `*at`, and moves past it. On false nothing of it is left, or appended. */

static bool mend_run(const uint8_t **at, uint32_t code, sm_buffer *into, uint64_t *repairs)
{
    bool is_ring = sm_wkb_kind(code) == SM_WKB_POLYGON;
    size_t count = sm_load_u32(*at), stride = sm_wkb_stride(code), start = into->size;
    sm_buffer_append(into, *at, 4 + count * stride);
    *at += 4 + count * stride;
    bool was_open = is_ring && count && !into->failed && sm_ring_close(into, start + 4, stride);
    count += was_open;
    if (is_ring ? count < 4 : count == 1) {
        repairs[is_ring ? SM_REPAIR_RING_DROPPED : SM_REPAIR_LINE_DROPPED]++;
        into->size = start;
        return false;
    }
    repairs[SM_REPAIR_RING_CLOSED] += was_open;
    if (!into->failed)
        sm_store_u32(into->data + start, (uint32_t)count);
    return true;
}

static bool mend(const uint8_t **at, sm_buffer *into, uint64_t *repairs)
{
    uint32_t code = sm_load_u32(*at + 1), kind = sm_wkb_kind(code), kept = 0;
    size_t start = into->size, head = SM_WKB_HEADER;
    if (kind == SM_WKB_POINT)
        head += sm_wkb_stride(code);
    else if (kind != SM_WKB_LINESTRING)
        head += 4;
    sm_buffer_append(into, *at, head);
    *at += head;
    bool is_left = kind != SM_WKB_LINESTRING || mend_run(at, code, into, repairs);
    uint32_t parts = kind >= SM_WKB_POLYGON ? sm_load_u32(*at - 4) : 0;
    for (uint32_t i = 0; i < parts; i++) {
        kept += kind == SM_WKB_POLYGON ? mend_run(at, code, into, repairs) : mend(at, into, repairs);
        is_left &= kind != SM_WKB_POLYGON || kept; /* Holes go with their shell. */
    }
    is_left &= kept || !parts;
    if (!is_left)
        into->size = start;
    else if (parts && !into->failed)
        sm_store_u32(into->data + start + SM_WKB_HEADER, kept);
    return is_left;
}

static sm_status mend_row(void *context, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                          sm_error *error)
{
    (void)context, (void)row, (void)error;
    mend(&wkb.data, into, batch->counts.repairs);
    return SM_OK;
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)stage, (void)thread;
    sm_span all = sm_buffer_span(&batch->geometry.bytes);
    return !all.size || is_sound(all) ? SM_OK : sm_rewrite_geometries(batch, mend_row, NULL, error);
}

static bool is_needed(const sm_stage *stage)
{
    return stage->target && stage->target->needs_whole_rings;
}

const sm_stage_ops sm_mend_stage = { .is_needed = is_needed, .needs_geometry = true, .apply = apply };
