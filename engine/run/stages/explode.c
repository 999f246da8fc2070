/* The half of --explode that adds no rows: a geometry of one part becomes that part. The source then splits
 * the others, with run/explode.h. */
#include "model/geometry/parts.h"
#include "model/rewrite.h"
#include "run/stages/stage.h"

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)stage, (void)path, (void)error;
    uint32_t types = schema->geometry_types;
    uint32_t singles =
        SM_WKB_EVERY_DIMENSION * (1 << SM_WKB_POINT | 1 << SM_WKB_LINESTRING | 1 << SM_WKB_POLYGON);
    bool has_collections = types & SM_WKB_EVERY_DIMENSION << SM_WKB_COLLECTION;
    schema->geometry_types = has_collections ? 0 : (types | types >> SM_WKB_TO_MULTI) & singles;
    return SM_OK;
}

static void append_empty_single(uint32_t code, sm_buffer *into)
{
    if (sm_wkb_kind(code) != SM_WKB_POINT) {
        sm_wkb_begin(into, code);
        return;
    }
    const double nowhere[] = { NAN, NAN, NAN, NAN };
    sm_buffer_byte(into, 1);
    sm_buffer_u32(into, code);
    sm_buffer_append(into, nowhere, sm_wkb_stride(code));
}

static sm_status unwrap_row(void *context, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                            sm_error *error)
{
    (void)context, (void)batch, (void)row, (void)error;
    sm_span rest = wkb, part, second;
    bool has_part = sm_wkb_next_part(&rest, &part);
    if (has_part && !sm_wkb_next_part(&rest, &second))
        sm_buffer_append(into, part.data, part.size);
    else if (!has_part && sm_wkb_kind(sm_wkb_code(wkb)) != SM_WKB_COLLECTION)
        append_empty_single(sm_wkb_code(wkb) - SM_WKB_TO_MULTI, into);
    else
        sm_buffer_append(into, wkb.data, wkb.size);
    return SM_OK;
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)stage, (void)thread;
    return sm_rewrite_geometries(batch, unwrap_row, NULL, error);
}

const sm_stage_ops sm_explode_stage = {
    .option = "explode", .needs_geometry = true, .bind = bind, .apply = apply
};
