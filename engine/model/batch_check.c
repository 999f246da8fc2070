/* What every reader and stage must leave true of a batch. Test builds assert it. */
#include "base/utf8.h"
#include "model/batch.h"

static bool column_is_sound(const sm_column *column, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        if (column->valid[row] > 1)
            return false;
        if (column->width)
            continue;
        uint32_t start = column->offsets[row], end = column->offsets[row + 1];
        if (start > end || end > column->bytes.size || (!column->valid[row] && start != end))
            return false;
    }
    return true;
}

static bool value_is_sound(sm_type type, sm_span value)
{
    if (type == SM_TYPE_BOOL)
        return value.data[0] <= 1;
    return type != SM_TYPE_TEXT || sm_utf8_prefix(value) == value.size;
}

/* The walk checks no length, so a sanitizer reports any that is wrong. */
static bool wkb_is_sound(sm_span wkb)
{
    if (wkb.size < SM_WKB_HEADER + 4 || wkb.data[0] != 1)
        return false;
    uint32_t code = sm_load_u32(wkb.data + 1);
    if (sm_wkb_kind(code) < SM_WKB_POINT || sm_wkb_kind(code) > SM_WKB_COLLECTION || code / 1000 > 3)
        return false;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        if (runs.at > runs.end || runs.stride != sm_wkb_stride(code))
            return false;
    return true;
}

static bool has_value(const sm_batch *batch, const sm_column *column, size_t row)
{
    return batch->fates[row] == SM_ROW_KEPT && column->valid[row];
}

bool sm_batch_is_sound(const sm_batch *batch)
{
    bool is_sound = batch->rows <= batch->capacity;
    for (size_t i = 0; is_sound && i < batch->schema->count; i++) {
        const sm_column *column = &batch->columns[i];
        sm_type type = batch->schema->fields[i].type;
        is_sound = column->width == sm_type_width(type) && column_is_sound(column, batch->rows);
        for (size_t row = 0; is_sound && row < batch->rows; row++)
            is_sound = !has_value(batch, column, row) || value_is_sound(type, sm_column_get(column, row));
    }
    if (!is_sound || !batch->schema->has_geometry)
        return is_sound;
    is_sound = column_is_sound(&batch->geometry, batch->rows);
    for (size_t row = 0; is_sound && row < batch->rows; row++)
        is_sound =
            !has_value(batch, &batch->geometry, row) || wkb_is_sound(sm_column_get(&batch->geometry, row));
    return is_sound;
}
