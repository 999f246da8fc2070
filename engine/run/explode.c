#include "run/explode.h"

#include "model/batch_split.h"
#include "model/geometry/parts.h"

/* Splits off the next part. A geometry with none stands for itself. */
static sm_span take_part(sm_span *rest)
{
    sm_span whole = *rest, part;
    if (!sm_wkb_next_part(rest, &part))
        return whole;
    sm_span ahead = *rest, unused;
    if (!sm_wkb_next_part(&ahead, &unused)) /* Only empty multis are left. */
        rest->size = 0;
    return part;
}

uint64_t sm_count_added_rows(const sm_batch *batch, uint32_t *types)
{
    uint64_t added = 0;
    for (size_t row = 0; batch->schema->has_geometry && row < batch->rows; row++) {
        for (sm_span rest = sm_column_get(&batch->geometry, row); rest.size; added += rest.size > 0)
            *types |= sm_wkb_type_bit(sm_wkb_code(take_part(&rest)));
    }
    return added;
}

/* Gives the next row's geometry. Its values are those of the row before `row`. */
static sm_span advance(sm_exploder *exploder)
{
    if (!exploder->rest.size)
        exploder->rest = sm_column_get(&exploder->from->geometry, exploder->row++);
    exploder->position++;
    exploder->rows_left--;
    return take_part(&exploder->rest);
}

void sm_exploder_start(sm_exploder *exploder, const sm_batch *from)
{
    *exploder = (sm_exploder){ .batch = exploder->batch, .from = from, .rows_left = from->counts.rows_out };
    while (exploder->rows_left && exploder->position < from->checkpoint.row)
        advance(exploder);
}

sm_status sm_exploder_next(sm_exploder *exploder, sm_error *error)
{
    const sm_batch *from = exploder->from;
    sm_batch *batch = &exploder->batch;
    SM_TRY(sm_batch_begin_like(from, batch, error));
    batch->checkpoint = from->checkpoint;
    batch->checkpoint.row = exploder->position;
    size_t room = from->job->plan.piece_bytes / 2, rows = 0;
    size_t most = room / sm_batch_row_cost(from->schema) + 1;
    SM_TRY(sm_batch_resize(batch, (size_t)SM_MIN(most, exploder->rows_left), error));
    for (size_t bytes = 0; rows < batch->rows && bytes < room; rows++) {
        sm_span part = advance(exploder);
        if (part.size)
            sm_column_set(&batch->geometry, rows, part);
        else
            sm_column_set_null(&batch->geometry, rows);
        bytes += part.size + sm_batch_copy_values(from, exploder->row - 1, batch, rows);
    }
    batch->rows = rows;
    SM_TRY(sm_batch_status(batch, error));
    sm_batch_compute_bounds(batch);
    return SM_OK;
}
