/* The column is rewritten in place. When the new geometries would run into those still to be read, the rest
 * is moved up. */
#include "model/rewrite.h"

typedef struct {
    sm_buffer *bytes;
    size_t written, read;
} column_rewriter;

static sm_status put(column_rewriter *column, sm_span wkb, sm_error *error)
{
    sm_buffer *bytes = column->bytes;
    if (wkb.size > SM_MAX_VALUE_BYTES - column->written)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a changed geometry is over %zu MiB",
                       SM_MAX_VALUE_BYTES / SM_MIB);
    if (column->written + wkb.size > column->read) {
        size_t unread = bytes->size - column->read,
               gap = column->written + wkb.size - column->read + unread / 8;
        if (!sm_buffer_reserve(bytes, gap))
            return sm_fail_memory(error);
        memmove(bytes->data + column->read + gap, bytes->data + column->read, unread);
        column->read += gap;
        bytes->size += gap;
    }
    memcpy(bytes->data + column->written, wkb.data, wkb.size);
    column->written += wkb.size;
    return SM_OK;
}

static sm_status reject(sm_batch *batch, size_t row, sm_error *error)
{
    sm_error fault = *error;
    return sm_batch_reject(batch, row, error, "%s", fault.cause);
}

static sm_status rewrite_rows(sm_batch *batch, sm_rewrite_row *rewrite, void *context, sm_buffer *changed,
                              sm_error *error)
{
    sm_column *geometry = &batch->geometry;
    column_rewriter column = { .bytes = &geometry->bytes };
    uint32_t start = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span wkb = { geometry->bytes.data + column.read, geometry->offsets[row + 1] - start };
        start = geometry->offsets[row + 1];
        column.read += wkb.size;
        changed->size = 0;
        if (wkb.size && batch->fates[row] == SM_ROW_KEPT) {
            sm_status status = rewrite(context, batch, row, wkb, changed, error);
            SM_TRY(status == SM_ERROR_DATA ? reject(batch, row, error) : status);
            SM_TRY(sm_buffer_status(changed, error));
        }
        bool is_kept = batch->fates[row] == SM_ROW_KEPT;
        batch->counts.repairs[SM_REPAIR_GEOMETRY_NULLED] += is_kept && wkb.size && !changed->size;
        geometry->valid[row] = is_kept && changed->size;
        if (geometry->valid[row])
            SM_TRY(put(&column, sm_buffer_span(changed), error));
        geometry->offsets[row + 1] = (uint32_t)column.written;
    }
    geometry->bytes.size = column.written;
    return SM_OK;
}

sm_status sm_rewrite_geometries(sm_batch *batch, sm_rewrite_row *rewrite, void *context, sm_error *error)
{
    sm_buffer changed = sm_buffer_on(&batch->job->budget);
    sm_status status = rewrite_rows(batch, rewrite, context, &changed, error);
    sm_buffer_free(&changed);
    batch->has_bounds = false;
    return status;
}
