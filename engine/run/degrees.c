#include "run/degrees.h"

#include <inttypes.h>

/* Longitudes may go round once more, and reprojection leaves some vertices a hair past a pole. */
static const sm_box globe = { .xmin = -360.001, .ymin = -90.001, .xmax = 360.001, .ymax = 90.001 };

/* Beyond this lie only marks for no position, such as ArcGIS's -DBL_MAX. */
static const sm_box positions = { .xmin = -1e30, .ymin = -1e30, .xmax = 1e30, .ymax = 1e30 };

sm_stray_row sm_find_row_beyond_degrees(const sm_reader *reader, sm_batch *batch)
{
    const sm_box *extent = &reader->declared_extent.box;
    /* Some writers leave the extent at 0. */
    bool is_vouched_for =
        reader->declares_extent && extent->xmin < extent->xmax && sm_box_holds(&globe, extent);
    if (!batch->schema->has_geometry || !reader->schema.crs.is_geographic || is_vouched_for)
        return (sm_stray_row){ 0 };
    sm_batch_compute_bounds(batch);
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (!sm_box_holds(&globe, box) && sm_box_holds(&positions, box) && batch->fates[row] == SM_ROW_KEPT)
            return (sm_stray_row){ .record = batch->records[row], .box = *box };
    }
    return (sm_stray_row){ 0 };
}

void sm_warn_of_row_beyond_degrees(const sm_reader *reader, const sm_stray_row *row)
{
    const char *path = sm_input_label(reader->path), *unit = reader->records_are_lines ? "line" : "record";
    const sm_box *box = &row->box;
    sm_box swapped = { .xmin = box->ymin, .ymin = box->xmin, .xmax = box->ymax, .ymax = box->xmax };
    if (sm_box_holds(&globe, &swapped))
        sm_job_warn(reader->job,
                    "%s: the latitude of %s %" PRIu64 " is past 90, so x and y may be swapped, or the CRS "
                    "wrong; see %s--crs",
                    path, unit, row->record,
                    reader->has_geometry_from_cells ? "--x-column, --y-column and " : "");
    else
        sm_job_warn(reader->job,
                    "%s: the coordinates of %s %" PRIu64 " are not longitude and latitude, though %s is in "
                    "degrees; name the true CRS with --crs",
                    path, unit, row->record, sm_crs_name(&reader->schema.crs));
}
