#include "run/look/picture.h"

#include <float.h>

#include "io/path.h"

#define MOST_REGIONS 100000

sm_status sm_picture_begin_file(sm_picture *picture, const sm_description *info, uint64_t declared_rows,
                                sm_error *error)
{
    if (!info->schema.has_geometry)
        return sm_fail(
            error, SM_ERROR_DATA, sm_input_label(info->input.path),
            "there is no geometry to draw; name it with --geometry-column, or --x-column and --y-column");
    if (!info->files) { /* A late type may have made the scan begin again. */
        sm_budget *budget = picture->regions.budget;
        sm_picture_free(picture);
        *picture = sm_picture_on(budget);
    }
    picture->is_dataset = info->files;
    picture->sample.expected = picture->sample.offered + declared_rows;
    return SM_OK;
}

static sm_status add_region(sm_picture *picture, sm_picture_region region, sm_error *error)
{
    if (sm_picture_region_count(picture) == MOST_REGIONS)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "--picture draws at most %d row groups or files",
                       MOST_REGIONS);
    sm_buffer_append(&picture->regions, &region, sizeof region);
    return sm_buffer_status(&picture->regions, error);
}

sm_status sm_picture_add_group(sm_picture *picture, const sm_row_group *group, sm_error *error)
{
    if (picture->is_dataset) {
        sm_picture_region region = { .box = group->box, .bytes = group->bytes, .is_declared = true };
        /* Past the limit, files count as wholes. */
        if (picture->closed_groups / sizeof region + group->count <= MOST_REGIONS)
            sm_buffer_append(&picture->groups, &region, sizeof region);
        return sm_buffer_status(&picture->groups, error);
    }
    size_t count = sm_picture_region_count(picture);
    uint64_t before = count ? sm_picture_regions(picture)[count - 1].last_record : 0;
    return add_region(
        picture,
        (sm_picture_region){ group->box, group->bytes, before + group->rows, !sm_box_is_empty(&group->box) },
        error);
}

sm_status sm_picture_add_file(sm_picture *picture, uint64_t bytes, const sm_box *box, sm_error *error)
{
    sm_picture_region region = { .box = *box, .bytes = bytes, .is_declared = true };
    picture->region++;
    if (picture->groups.size == picture->closed_groups)
        sm_buffer_append(&picture->groups, &region, sizeof region);
    SM_TRY(sm_buffer_status(&picture->groups, error));
    for (; picture->closed_groups < picture->groups.size; picture->closed_groups += sizeof region) {
        sm_picture_region *group = (void *)(picture->groups.data + picture->closed_groups);
        if (sm_box_is_empty(&group->box))
            group->box = *box;
    }
    return add_region(picture, region, error);
}

sm_status sm_picture_add_rows(sm_picture *picture, const sm_batch *batch, sm_error *error)
{
    const sm_box drawable = { -FLT_MAX, -FLT_MAX, FLT_MAX, FLT_MAX }; /* ArcGIS's empty point lies beyond. */
    sm_picture_region *regions = sm_picture_regions(picture);
    size_t count = sm_picture_region_count(picture);
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (sm_box_is_empty(box) || !sm_box_holds(&drawable, box))
            continue;
        while (picture->region < count && batch->records[row] > regions[picture->region].last_record)
            picture->region++;
        if (picture->region < count && !regions[picture->region].is_declared)
            sm_box_extend(&regions[picture->region].box, box);
        sm_box_extend(&picture->extent, box);
        sm_sample_offer(&picture->sample, sm_column_get(&batch->geometry, row));
    }
    return sm_buffer_status(&picture->sample.strokes, error);
}

void sm_picture_free(sm_picture *picture)
{
    sm_buffer_free(&picture->sample.strokes);
    sm_buffer_free(&picture->regions);
    sm_buffer_free(&picture->groups);
}
