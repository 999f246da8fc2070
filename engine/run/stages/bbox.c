/* --bbox: keeps the rows whose box meets it. */
#include "run/stages/stage.h"

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread, (void)error;
    const double *sides = stage->job->options.bbox;
    sm_box wanted = { sides[0], sides[1], sides[2], sides[3] };
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (batch->fates[row] == SM_ROW_KEPT && (sm_box_is_empty(box) || !sm_box_intersects(box, &wanted)))
            batch->fates[row] = SM_ROW_FILTERED;
    }
    return SM_OK;
}

const sm_stage_ops sm_bbox_stage = {
    .option = "bbox", .needs_geometry = true, .needs_boxes = true, .apply = apply
};
