/* --force-2d and --drop-m. */
#include "run/stages/stage.h"

extern const sm_stage_ops sm_drop_m_stage;

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path, (void)error;
    uint32_t types = (schema->geometry_types | schema->geometry_types >> 16) & ~SM_WKB_ANY_M;
    schema->geometry_types = stage->ops == &sm_drop_m_stage ? types : (types | types >> 8) & ~SM_WKB_ANY_Z;
    return SM_OK;
}

/* A geometry only shrinks here, and keeps its box. So this works in place, where sm_rewrite_geometries would
 * need a copy of it. */
static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread, (void)error;
    sm_column *geometry = &batch->geometry;
    uint8_t *bytes = geometry->bytes.data;
    uint32_t start = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span wkb = { bytes + start, geometry->offsets[row + 1] - start };
        start = geometry->offsets[row + 1];
        size_t size = sm_wkb_flatten(wkb, stage->ops == &sm_drop_m_stage, bytes + geometry->offsets[row]);
        geometry->offsets[row + 1] = geometry->offsets[row] + (uint32_t)size;
    }
    geometry->bytes.size = geometry->offsets[batch->rows];
    return SM_OK;
}

const sm_stage_ops sm_force_2d_stage = {
    .option = "force-2d", .needs_geometry = true, .bind = bind, .apply = apply
};
const sm_stage_ops sm_drop_m_stage = {
    .option = "drop-m", .needs_geometry = true, .bind = bind, .apply = apply
};
