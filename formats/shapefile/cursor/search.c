/* Finding the cursor's records by place: by their boxes, and by whether they hold a point. */
#include "shapefile/cursor/cursor.h"

#include "model/ring.h"

static sm_region region_of(const double box[4])
{
    if (box[0] > box[2]) /* It crosses the antimeridian. */
        return (sm_region){ .first = { box[0], box[1], INFINITY, box[3] },
                            .second = { -INFINITY, box[1], box[2], box[3] } };
    return (sm_region){ .first = { box[0], box[1], box[2], box[3] }, .second = SM_EMPTY_BOX };
}

sm_status sm_cursor_search(sm_cursor *cursor, const double box[4], sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_cursor_query *query = &cursor->query;
    *query = (sm_cursor_query){ .region = region_of(box) };
    if (isunordered(box[0], box[2]) || !(box[1] <= box[3]))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "a box is west, south, east and north, with south <= north");
    if (cursor->layer.has_shapes) {
        if (!cursor->has_sought_index)
            SM_TRY(sm_qix_open(&cursor->qix, &cursor->job, &cursor->layer, error));
        cursor->has_sought_index = true;
        query->uses_index = sm_qix_search(&cursor->qix, &query->region);
        query->end = query->uses_index ? cursor->qix.found_count : cursor->layer.count;
    }
    query->has_begun = true;
    return SM_OK;
}

static sm_status load_next_hit(void *context, sm_error *error)
{
    sm_cursor *cursor = context;
    sm_cursor_query *query = &cursor->query;
    while (query->next < query->end && !cursor->is_placed) {
        sm_box box;
        cursor->index = query->uses_index ? cursor->qix.found[query->next] : query->next;
        query->next++;
        sm_status status = sm_shp_records_box(&cursor->shapes, cursor->index, &box, error);
        if (status == SM_OK && !sm_region_intersects(&query->region, &box))
            continue;
        SM_TRY(sm_cursor_load_row(cursor, error));
        if (cursor->record.deleted) /* Its shape does not matter, even if it is damaged. */
            continue;
        SM_TRY(status);
        SM_TRY(sm_cursor_load_shape(cursor, error));
        cursor->is_placed = cursor->record.point_count > 0;
    }
    return SM_OK;
}

sm_status sm_cursor_next(sm_cursor *cursor, uint64_t *index, const sm_record **record, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    *record = NULL;
    cursor->is_placed = false;
    if (!cursor->query.has_begun)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "no search has been made");
    sm_status status = sm_window_guard(load_next_hit, cursor, error);
    if (index)
        *index = cursor->index;
    if (status != SM_OK)
        sm_cursor_locate_error(cursor, error);
    else if (cursor->is_placed)
        *record = &cursor->record;
    return status;
}

typedef struct {
    const sm_record *record;
    double x, y;
    bool is_inside;
} point_test;

/* A point is inside if an odd number of rings hold it, which needs no trust in how they are wound. */
static sm_status test_rings(void *context, sm_error *error)
{
    (void)error;
    point_test *test = context;
    const sm_record *record = test->record;
    const sm_shape shape = { .part_count = record->part_count,
                             .point_count = record->point_count,
                             .part_starts = record->part_starts,
                             .xy = record->xy };
    for (size_t part = 0; part < shape.part_count; part++) {
        size_t first = sm_shape_part_start(&shape, part),
               count = sm_shape_part_start(&shape, part + 1) - first;
        sm_ring_side side = sm_ring_locate_once(shape.xy + 16 * first, count, test->x, test->y);
        if (side == SM_RING_BORDER) {
            test->is_inside = true;
            break;
        }
        test->is_inside ^= side == SM_RING_INSIDE;
    }
    return SM_OK;
}

bool sm_record_contains(const sm_record *record, double x, double y)
{
    if (sm_shp_plain_type(record->shape_type) != SM_SHP_POLYGON || !isfinite(x) || !isfinite(y))
        return false;
    point_test test = { .record = record, .x = x, .y = y };
    sm_error unread;
    return sm_window_guard(test_rings, &test, &unread) == SM_OK && test.is_inside;
}
