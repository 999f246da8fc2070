/* --geometry-type: keeps the single and multi geometries of one family. */
#include "run/stages/stage.h"

static uint32_t family_types(const sm_stage *stage)
{
    _Static_assert((int)SM_GEOMETRY_POLYGON == (int)SM_WKB_POLYGON,
                   "a family has the number of its single kind");
    uint32_t single = (uint32_t)stage->job->options.geometry_type,
             multi = single + SM_WKB_MULTIPOINT - SM_WKB_POINT;
    return SM_WKB_EVERY_DIMENSION << single | SM_WKB_EVERY_DIMENSION << multi;
}

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path, (void)error;
    schema->geometry_types &= family_types(stage);
    return SM_OK;
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread, (void)error;
    uint32_t wanted = family_types(stage);
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span wkb = sm_column_get(&batch->geometry, row);
        if (batch->fates[row] == SM_ROW_KEPT &&
            !(wkb.size && wanted & sm_wkb_type_bit(sm_load_u32(wkb.data + 1))))
            batch->fates[row] = SM_ROW_FILTERED;
    }
    return SM_OK;
}

const sm_stage_ops sm_geometry_type_stage = {
    .option = "geometry-type", .needs_geometry = true, .bind = bind, .apply = apply
};
