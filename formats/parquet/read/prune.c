#include "parquet/read/prune.h"

static double bound_of(const sm_pqr_layout *layout, const sm_pqr_group *group, size_t leaf, bool upper)
{
    const sm_pqr_statistics *statistics = &group->chunks[leaf].statistics;
    sm_pqr_bound bound = upper ? statistics->max : statistics->min;
    if (!bound.known || bound.size != layout->leaves[leaf].width)
        return NAN;
    const uint8_t *at = group->bounds.data + bound.start;
    return bound.size == 4 ? sm_load_f32(at) : sm_load_f64(at);
}

bool sm_pqr_group_box(const sm_pqr_geo *geo, const sm_pqr_layout *layout, const sm_pqr_group *group,
                      sm_box *box)
{
    if (!geo->leaf_count || geo->is_spherical) /* Writers differ on whether a box holds the arcs. */
        return false;
    const sm_pqr_chunk *chunk = &group->chunks[geo->first_leaf];
    if (chunk->has_box && chunk->box.xmin <= chunk->box.xmax) {
        *box = chunk->box;
        return true;
    }
    if (!geo->box_is_declared && !geo->coordinates_code)
        return false;
    double sides[4];
    for (size_t i = 0; i < 4; i++)
        sides[i] = bound_of(layout, group,
                            geo->box_is_declared ? geo->box[i]->first_leaf : geo->first_leaf + i % 2, i >= 2);
    *box = (sm_box){ sides[0], sides[1], sides[2], sides[3] };
    return box->xmin <= box->xmax && box->ymin <= box->ymax;
}

static sm_value_range range_of(const sm_pqr_layout *layout, const sm_pqr_group *group,
                               const sm_pqr_column *column)
{
    const sm_pqr_leaf *leaf = &layout->leaves[column->first_leaf];
    const sm_pqr_statistics *known = &group->chunks[column->first_leaf].statistics;
    if (column->obstacle || !sm_pqr_is_leaf(column->node))
        return (sm_value_range){ 0 };
    sm_value_range range = { .has_no_nulls = known->has_nulls && !known->nulls,
                             .has_only_nulls = known->has_nulls && known->nulls == group->rows };
    size_t width = sm_type_width(leaf->field.type);
    range.has_bounds =
        known->min.known && known->max.known && group->bounds.data && leaf->conversion == SM_PQR_AS_STORED &&
        (width ? known->min.size == width && known->max.size == width : leaf->field.type == SM_TYPE_TEXT);
    if (range.has_bounds) {
        range.least = (sm_span){ group->bounds.data + known->min.start, known->min.size };
        range.most = (sm_span){ group->bounds.data + known->max.start, known->max.size };
    }
    return range;
}

static bool has_only_points(const sm_reader *reader)
{
    const uint64_t points = 0x01010101u << SM_WKB_POINT; /* With and without Z and M. */
    return reader->declared_extent.types && !(reader->declared_extent.types & ~points);
}

/* A box goes round the back of the world only if that is the shorter way, so its row's own vertices lie
 * further apart than 360 degrees less the gap between its xmax and its xmin. */
static bool has_room_to_cross(const sm_reader *reader, double last_west, double first_east)
{
    const sm_box *extent = &reader->declared_extent.box;
    bool may_be_degrees = last_west <= 360 && first_east >= -360;
    double width = reader->declares_extent ? extent->xmax - extent->xmin : 360;
    return may_be_degrees && width > 360 - (last_west - first_east);
}

/* The boxes of points have the same values at opposite sides, and so the same statistics and sizes. */
static bool has_boxes_of_points(const sm_pqr_geo *geo, const sm_pqr_layout *layout, const sm_pqr_group *group)
{
    for (size_t axis = 0; axis < 2; axis++) {
        size_t low = geo->box[axis]->first_leaf, high = geo->box[axis + 2]->first_leaf;
        if (group->chunks[low].size != group->chunks[high].size ||
            bound_of(layout, group, low, false) != bound_of(layout, group, high, false) ||
            bound_of(layout, group, low, true) != bound_of(layout, group, high, true))
            return false;
    }
    return true;
}

bool sm_pqr_group_may_cross(const sm_reader *reader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                            const sm_pqr_group *group)
{
    if (!geo->box_is_declared || reader->recorded || has_only_points(reader)) /* Ours never cross. */
        return false;
    const sm_pqr_chunk *chunk = &group->chunks[geo->first_leaf];
    if (chunk->has_box)
        return chunk->box.xmin > chunk->box.xmax;
    size_t west = geo->box[0]->first_leaf, east = geo->box[2]->first_leaf;
    double last_west = bound_of(layout, group, west, true), first_east = bound_of(layout, group, east, false);
    if (last_west <= first_east)
        return false;
    bool spans_both_hemispheres = !(last_west <= 0) && !(first_east >= 0);
    bool is_evident = !(last_west <= bound_of(layout, group, east, true)) ||
                      !(first_east >= bound_of(layout, group, west, false));
    if (spans_both_hemispheres || is_evident)
        return true;
    return has_room_to_cross(reader, last_west, first_east) && !has_boxes_of_points(geo, layout, group);
}

static bool may_meet_region(const sm_reader *reader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                            const sm_pqr_group *group, bool crosses)
{
    sm_box box;
    if (!reader->region || !sm_pqr_group_box(geo, layout, group, &box))
        return true;
    if (crosses) {
        box.xmin = -INFINITY;
        box.xmax = INFINITY;
    }
    return sm_region_intersects(reader->region, &box);
}

bool sm_pqr_group_may_match(const sm_reader *reader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                            const sm_pqr_group *group, bool crosses, sm_value_range *ranges)
{
    const sm_filter *filter = &reader->filter;
    if (!may_meet_region(reader, geo, layout, group, crosses))
        return false;
    for (size_t i = 0; i < sm_condition_column_count(filter->condition); i++) {
        if (filter->positions[i] == SM_NO_COLUMN)
            continue;
        const sm_field *field = &reader->wanted->fields[filter->positions[i]];
        ranges[i] = range_of(layout, group, &layout->columns[field->origin]);
        if (reader->job->options.null_text && field->type == SM_TYPE_TEXT)
            ranges[i].has_no_nulls = false;
    }
    return !filter->condition || sm_condition_may_match(filter->condition, ranges);
}
