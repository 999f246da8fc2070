#include "model/map.h"
#include "model/value.h"
#include "run/shape.h"

static void gather_rest(const sm_shape *shape, sm_batch *batch)
{
    const sm_schema *schema = batch->schema;
    sm_column *rest = &batch->columns[shape->rest_column];
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = shape->visible; i < schema->count; i++) {
            if (!batch->columns[i].valid[row])
                continue;
            sm_map_append(&rest->bytes, sm_span_of(schema->fields[i].name), &(sm_span){ NULL, 0 });
            size_t start = rest->bytes.size;
            sm_value_format(&schema->fields[i], sm_column_get(&batch->columns[i], row), &rest->bytes);
            if (!rest->bytes.failed)
                sm_store_u32(rest->bytes.data + start - 4, (uint32_t)(rest->bytes.size - start));
        }
        sm_column_end_value(rest, row);
    }
}

static void number_rows(sm_column *ids, const sm_batch *batch)
{
    memset(ids->valid, 1, batch->rows);
    for (size_t row = 0; row < batch->rows; row++)
        sm_store_u64(ids->values + 8 * row, batch->records_are_lines ? row : batch->records[row] - 1);
}

static void flatten(sm_column *geometry, size_t rows, bool keep_z)
{
    uint8_t *bytes = geometry->bytes.data;
    uint32_t start = 0;
    for (size_t row = 0; row < rows; row++) {
        sm_span wkb = { bytes + start, geometry->offsets[row + 1] - start };
        start = geometry->offsets[row + 1];
        geometry->offsets[row + 1] =
            geometry->offsets[row] + (uint32_t)sm_wkb_flatten(wkb, keep_z, bytes + geometry->offsets[row]);
    }
    geometry->bytes.size = geometry->offsets[rows];
}

static void filter(sm_batch *batch, const double *sides)
{
    sm_box wanted = { sides[0], sides[1], sides[2], sides[3] };
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (batch->fates[row] == SM_ROW_KEPT && (sm_box_is_empty(box) || !sm_box_intersects(box, &wanted)))
            batch->fates[row] = SM_ROW_FILTERED;
    }
}

sm_status sm_shape_rows(const sm_shape *shape, size_t thread, sm_batch *batch, sm_error *error)
{
    const sm_options *options = shape->options;
    bool has_geometry = batch->schema->has_geometry;
    SM_TRY(sm_batch_status(batch, error));
    if (shape->fills_rest)
        gather_rest(shape, batch);
    if (options->row_id)
        number_rows(&batch->columns[shape->row_id_column], batch);
    if (has_geometry && options->flags & (SM_FORCE_2D | SM_DROP_M))
        flatten(&batch->geometry, batch->rows, !(options->flags & SM_FORCE_2D));
    sm_batch_measure(batch);
    if (options->bbox)
        filter(batch, options->bbox);
    if (has_geometry && shape->validator) {
        SM_TRY(sm_validator_repair(shape->validator, thread, batch, error));
        SM_TRY(sm_batch_status(batch, error));
        sm_batch_measure(batch);
    }
    SM_TRY(sm_batch_status(batch, error));
    sm_batch_compact(batch);
    if (has_geometry && options->flags & SM_ORIENT_CCW)
        sm_wkb_orient(batch->geometry.bytes.data, batch->geometry.bytes.size);
    batch->counts.rows_out = batch->rows;
    return SM_OK;
}
