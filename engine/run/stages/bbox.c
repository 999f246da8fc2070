/* --bbox: keeps the rows whose box meets it. */
#include "run/stages/stage.h"

/* In degrees the halves are a turn apart, which suits longitudes from 0 to 360 too. */
static sm_status split_at_antimeridian(const sm_box *box, const sm_crs *crs, sm_region *region,
                                       sm_error *error)
{
    bool is_in_degrees = (crs->is_geographic || !crs->projjson) && box->xmin - box->xmax <= 360;
    /* A map of the world has its two edges on either side of 0. */
    if (!is_in_degrees && !(box->xmin > 0 && box->xmax < 0))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--bbox is west,south,east,north, and west is past east only in a box that crosses "
                       "the antimeridian; if the box is in degrees, add --bbox-crs EPSG:4326");
    double turn = is_in_degrees ? 360 : INFINITY;
    region->first = (sm_box){ box->xmin, box->ymin, box->xmax + turn, box->ymax };
    region->second = (sm_box){ box->xmin - turn, box->ymin, box->xmax, box->ymax };
    return SM_OK;
}

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path;
    const double *sides = stage->job->options.bbox;
    sm_box box = { sides[0], sides[1], sides[2], sides[3] };
    *stage->region = (sm_region){ box, SM_EMPTY_BOX };
    return box.xmin > box.xmax ? split_at_antimeridian(&box, &schema->crs, stage->region, error) : SM_OK;
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread, (void)error;
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (batch->fates[row] == SM_ROW_KEPT &&
            (sm_box_is_empty(box) || !sm_region_intersects(stage->region, box)))
            batch->fates[row] = SM_ROW_FILTERED;
    }
    return SM_OK;
}

const sm_stage_ops sm_bbox_stage = {
    .option = "bbox", .needs_geometry = true, .needs_boxes = true, .bind = bind, .apply = apply
};
