/* An infinite vertex makes a bad row: it would spoil every box and index that it went into. */
#include "run/stages/stage.h"

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)stage, (void)thread;
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (SM_MAX(box->xmax, box->ymax) == INFINITY || SM_MIN(box->xmin, box->ymin) == -INFINITY)
            SM_TRY(sm_batch_reject(batch, row, error,
                                   "a coordinate is infinite; --make-valid drops such vertices"));
    }
    return SM_OK;
}

static bool is_needed(const sm_stage *stage)
{
    (void)stage;
    return true;
}

const sm_stage_ops sm_finite_stage = {
    .is_needed = is_needed, .needs_geometry = true, .needs_boxes = true, .apply = apply
};
