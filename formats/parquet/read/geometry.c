/* The geometry column: WKB, or GeoArrow's lists of coordinates. */
#include <float.h>

#include "model/geo_metadata.h"
#include "model/text/cells.h"
#include "parquet/read/columns.h"

static sm_status fill_from_wkb(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, sm_batch *batch,
                               sm_error *error)
{
    sm_column *column = &batch->geometry;
    if (!sm_buffer_reserve(&column->bytes, vector->values.size))
        return sm_fail_memory(error);
    for (size_t row = 0, index = 0; row < batch->rows; row++) {
        if (sm_pqr_definition(vector, row) != leaf->max_definition) {
            sm_column_set_null(column, row);
            continue;
        }
        SM_TRY(sm_batch_import_geometry(batch, row, sm_pqr_vector_get(vector, 0, index++), error));
    }
    return SM_OK;
}

typedef struct {
    const sm_pqr_leaf *leaf; /* X, whose levels stand for all the axes. */
    const sm_pqr_vector *axes;
    size_t axis_count, entry, vertex;
    sm_buffer *wkb;
    bool has_null;
} coordinates;

static void put_header(sm_buffer *wkb, uint32_t code)
{
    sm_buffer_byte(wkb, 1);
    sm_buffer_u32(wkb, code);
}

/* Appends the list at `depth` that starts at the current entry, or the vertex if no lists are left.
 * `member_code` is the type that each member of the list announces, or 0. */
static void put_list(coordinates *from, uint8_t depth, uint32_t member_code)
{
    uint8_t level = sm_pqr_definition(from->axes, from->entry);
    if (depth == from->leaf->max_repetition) {
        bool is_present = level == from->leaf->max_definition;
        for (size_t axis = 0; is_present && axis < from->axis_count; axis++)
            sm_buffer_append(from->wkb, from->axes[axis].values.data + 8 * from->vertex, 8);
        from->has_null |= !is_present;
        from->vertex += is_present;
        from->entry++;
        return;
    }
    size_t count_at = from->wkb->size;
    uint32_t count = 0;
    sm_buffer_u32(from->wkb, 0);
    if (level < from->leaf->list_levels[depth]) {
        from->has_null |= level + 1 < from->leaf->list_levels[depth];
        from->entry++;
        return;
    }
    do {
        if (member_code)
            put_header(from->wkb, member_code);
        put_list(from, (uint8_t)(depth + 1), 0);
        count++;
    } while (sm_pqr_repetition(from->axes, from->entry) == depth + 1);
    if (!from->wkb->failed)
        sm_store_u32(from->wkb->data + count_at, count);
}

static sm_status fail_coordinates(sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "the geometry's lists of coordinates are damaged; get a fresh copy of the file");
}

static sm_status fill_from_coordinates(const sm_pqr_geo *geo, const sm_pqr_leaf *leaves,
                                       const sm_pqr_vector *vectors, sm_batch *batch, sm_error *error)
{
    sm_column *column = &batch->geometry;
    coordinates from = {
        .leaf = leaves, .axes = vectors, .axis_count = geo->leaf_count, .wkb = &column->bytes
    };
    uint32_t code = geo->coordinates_code, member_code = sm_geoarrow_member_code(code);
    for (size_t axis = 1; axis < geo->leaf_count; axis++)
        if (vectors[axis].count != vectors[0].count)
            return fail_coordinates(error);
    for (size_t row = 0; row < batch->rows; row++) {
        uint8_t level = sm_pqr_definition(vectors, from.entry);
        bool is_null =
            leaves->max_repetition ? level + 1 < leaves->list_levels[0] : level < leaves->max_definition;
        from.has_null = false;
        put_header(&column->bytes, code);
        put_list(&from, 0, member_code);
        SM_TRY(sm_buffer_status(&column->bytes, error));
        if (sm_pqr_repetition(vectors, from.entry) || column->bytes.size > SM_MAX_VALUE_BYTES)
            return fail_coordinates(error);
        if (from.has_null)
            sm_column_set_null(column, row);
        else
            sm_column_end_value(column, row);
        if (from.has_null && !is_null)
            SM_TRY(sm_batch_reject(batch, row, error, SM_GEOARROW_NULL_PART));
    }
    return SM_OK;
}

sm_status sm_pqr_fill_geometry(const sm_pqr_geo *geo, const sm_pqr_leaf *leaves, const sm_pqr_vector *vectors,
                               sm_batch *batch, sm_error *error)
{
    return geo->coordinates_code ? fill_from_coordinates(geo, leaves, vectors, batch, error)
                                 : fill_from_wkb(leaves, vectors, batch, error);
}

static sm_status fail_promise(const sm_batch *batch, size_t row, const char *fault, sm_error *error)
{
    sm_error_set(error, SM_ERROR_MISMATCH, NULL, "%s", fault);
    error->record = batch->records[row];
    return SM_ERROR_MISMATCH;
}

/* ArcGIS stores an empty point at -DBL_MAX, where no covering need follow it. */
static bool is_somewhere(const sm_box *box)
{
    return box->xmax >= -FLT_MAX && box->ymax >= -FLT_MAX;
}

/* Side 0 to 3 is xmin, ymin, xmax, ymax. */
static inline double side_of(const sm_box *box, size_t side)
{
    return sm_load_f64((const uint8_t *)box + side * sizeof(double));
}

/* The usual case, without branches: a float for every row, and all of them right. */
static bool covers_quickly(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, size_t side,
                           const sm_batch *batch)
{
    if (leaf->width != sizeof(float) || vector->count != batch->rows)
        return false;
    const double outward = side < 2 ? -1 : 1;
    bool covers = true;
    for (size_t row = 0; row < batch->rows; row++)
        covers &=
            outward * (sm_load_f32(vector->values.data + 4 * row) - side_of(&batch->boxes[row], side)) >= 0;
    return covers;
}

/* One whose xmin is above its xmax crosses the antimeridian, and leaves out only what lies between them. */
static bool declared_box_holds(const sm_box *outer, const sm_box *box)
{
    bool wraps = outer->xmin > outer->xmax && !(box->xmin > outer->xmax && box->xmin < outer->xmin) &&
                 !(box->xmax > outer->xmax && box->xmax < outer->xmin);
    return sm_box_is_empty(box) || (box->ymin >= outer->ymin && box->ymax <= outer->ymax &&
                                    (wraps || (box->xmin >= outer->xmin && box->xmax <= outer->xmax)));
}

static sm_status check_covering(const sm_pqr_promises *promises, const sm_batch *batch, sm_error *error)
{
    const uint8_t *values[4];
    bool is_known_to_cover = true;
    for (size_t side = 0; side < 4; side++) {
        values[side] = promises->box_vectors[side]->values.data;
        is_known_to_cover &=
            covers_quickly(promises->box_leaves[side], promises->box_vectors[side], side, batch);
    }
    for (size_t row = 0; !is_known_to_cover && row < batch->rows; row++) {
        double sides[4] = { NAN, NAN, NAN, NAN };
        for (size_t side = 0; side < 4; side++) {
            const sm_pqr_leaf *leaf = promises->box_leaves[side];
            if (sm_pqr_definition(promises->box_vectors[side], row) == leaf->max_definition) {
                sides[side] = leaf->width == 4 ? sm_load_f32(values[side]) : sm_load_f64(values[side]);
                values[side] += leaf->width;
            }
        }
        sm_box declared = { .xmin = sides[0], .ymin = sides[1], .xmax = sides[2], .ymax = sides[3] };
        if (is_somewhere(&batch->boxes[row]) && !declared_box_holds(&declared, &batch->boxes[row]))
            return fail_promise(
                batch, row, "the bbox covering does not contain the geometry, so queries can miss the row",
                error);
    }
    return SM_OK;
}

static bool is_counterclockwise(sm_span wkb)
{
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
        double area = sm_wkb_kind(runs.code) == SM_WKB_POLYGON
                          ? sm_ring_area(runs.vertices, runs.count, runs.stride)
                          : 0;
        if (runs.ring ? area > 0 : area < 0)
            return false;
    }
    return true;
}

sm_status sm_pqr_check_geometry(const sm_pqr_promises *promises, sm_batch *batch, sm_error *error)
{
    const sm_pqr_chunk *chunk = promises->chunk;
    if (promises->box_leaves[0] || chunk->has_box)
        sm_batch_compute_bounds(batch);
    if (promises->box_leaves[0])
        SM_TRY(check_covering(promises, batch, error));
    if (!chunk->has_box && !chunk->geometry_types && !promises->is_counterclockwise)
        return SM_OK;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!batch->geometry.valid[row])
            continue;
        sm_span wkb = sm_column_get(&batch->geometry, row);
        if (chunk->has_box && !declared_box_holds(&chunk->box, &batch->boxes[row]))
            return fail_promise(
                batch, row, "the geometry lies outside its row group's box, so queries can miss it", error);
        if (chunk->geometry_types && !(chunk->geometry_types & sm_wkb_type_bit(sm_load_u32(wkb.data + 1))))
            return fail_promise(batch, row, "the geometry's type is not among those that its row group lists",
                                error);
        if (promises->is_counterclockwise && !is_counterclockwise(wkb))
            return fail_promise(
                batch, row, "a ring runs the wrong way for the orientation that the geo key declares", error);
    }
    return SM_OK;
}
