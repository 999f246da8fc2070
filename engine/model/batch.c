#include "model/batch.h"

#include <inttypes.h>
#include <stdio.h>

sm_status sm_batch_init(sm_batch *batch, sm_job *job, const sm_schema *schema, sm_error *error)
{
    sm_budget *budget = &job->budget;
    *batch = (sm_batch){
        .job = job, .schema = schema, .column_count = schema->count, .widenings.fields.budget = budget
    };
    batch->geometry.bytes = batch->rejects = batch->arena = sm_buffer_on(budget);
    batch->columns = sm_alloc_array(budget, schema->count, sizeof *batch->columns);
    if (!batch->columns)
        return sm_fail_memory(error);
    for (size_t i = 0; i < schema->count; i++)
        batch->columns[i] =
            (sm_column){ .width = sm_type_width(schema->fields[i].type), .bytes = sm_buffer_on(budget) };
    return sm_batch_resize(batch, 0, error);
}

void sm_batch_free(sm_batch *batch)
{
    if (!batch->job)
        return;
    for (size_t i = 0; batch->columns && i < batch->column_count; i++)
        sm_buffer_free(&batch->columns[i].bytes);
    sm_free(&batch->job->budget, batch->columns);
    sm_buffer_free(&batch->geometry.bytes);
    sm_buffer_free(&batch->rejects);
    sm_buffer_free(&batch->arena);
    sm_schema_free(&batch->widenings.fields);
    *batch = (sm_batch){ 0 };
}

/* The attribute columns, and then the geometry. */
static size_t column_count(const sm_batch *batch)
{
    return batch->column_count + batch->schema->has_geometry;
}

#define COLUMN_AT(batch, i) ((i) < (batch)->column_count ? &(batch)->columns[i] : &(batch)->geometry)

void sm_batch_clear(sm_batch *batch)
{
    size_t held = 0, keep = 3 * batch->job->plan.piece_bytes;
    for (size_t i = 0; i < column_count(batch); i++)
        held += COLUMN_AT(batch, i)->bytes.capacity;
    for (size_t i = 0; i < column_count(batch); i++)
        sm_buffer_reset(&COLUMN_AT(batch, i)->bytes, held > keep ? 0 : keep);
    sm_buffer_reset(&batch->rejects, keep);
    sm_schema_truncate(&batch->widenings.fields, 0);
    batch->widenings.measures = false;
    batch->widenings.geometry_types = 0;
    batch->misfit.status = batch->fault.status = batch->notice.status = SM_OK;
    batch->has_bounds = false;
    batch->counts = (sm_counts){ 0 };
    batch->rows = 0;
}

/* A record, a fate, a box, and the geometry's validity and offset. */
#define FIXED_ROW_COST (sizeof(uint64_t) + 1 + sizeof(sm_box) + 1 + sizeof(uint32_t))

static size_t cost_of(size_t width)
{
    return 1 + (width ? width : sizeof(uint32_t));
}

size_t sm_batch_row_cost(const sm_schema *schema)
{
    size_t cost = FIXED_ROW_COST;
    for (size_t i = 0; i < schema->count; i++)
        cost += cost_of(sm_type_width(schema->fields[i].type));
    return cost;
}

/* Gives an array its place in a new arena, and brings along what it held. */
static void *move_array(uint8_t **arena, const void *old, size_t used, size_t capacity, size_t width)
{
    uint8_t *place = *arena;
    if (old)
        memcpy(place, old, used * width);
    *arena += capacity * width;
    return place;
}

static void move_column(uint8_t **arena, sm_column *column, size_t rows, size_t capacity)
{
    column->valid = move_array(arena, column->valid, rows, capacity, 1);
    if (column->width)
        column->values = move_array(arena, column->values, rows, capacity, column->width);
    else
        column->offsets = move_array(arena, column->offsets, rows + 1, capacity, sizeof(uint32_t));
}

static sm_status grow(sm_batch *batch, size_t rows, sm_error *error)
{
    size_t cost = FIXED_ROW_COST, used = batch->rows;
    for (size_t i = 0; i < batch->column_count; i++)
        cost += cost_of(batch->columns[i].width);
    if (rows > SIZE_MAX / 4 / cost)
        return sm_fail_memory(error);
    /* A multiple of 16 keeps each array aligned, and there is one more offset than there are rows. */
    size_t capacity = (SM_MAX(rows + rows / 8, used + used / 2) / 16 + 1) * 16;
    sm_buffer arena = sm_buffer_on(&batch->job->budget);
    uint8_t *at = sm_buffer_reserve(&arena, capacity * cost);
    if (!at)
        return sm_fail_memory(error);
    batch->records = move_array(&at, batch->records, used, capacity, sizeof(uint64_t));
    batch->fates = move_array(&at, batch->fates, used, capacity, 1);
    batch->boxes = move_array(&at, batch->boxes, used, capacity, sizeof(sm_box));
    move_column(&at, &batch->geometry, used, capacity);
    for (size_t i = 0; i < batch->column_count; i++)
        move_column(&at, &batch->columns[i], used, capacity);
    sm_buffer_free(&batch->arena);
    batch->arena = arena;
    batch->capacity = capacity - 1;
    return SM_OK;
}

sm_status sm_batch_resize(sm_batch *batch, size_t rows, sm_error *error)
{
    if (rows > batch->capacity || !batch->arena.data)
        SM_TRY(grow(batch, rows, error));
    if (rows > batch->rows)
        memset(batch->fates + batch->rows, SM_ROW_KEPT, rows - batch->rows);

    /* So that no value, even an empty one, is a NULL pointer. */
    for (size_t i = 0; !batch->rows && i < column_count(batch); i++) {
        sm_column *column = COLUMN_AT(batch, i);
        if (!column->width && !sm_buffer_reserve(&column->bytes, 0))
            return sm_fail_memory(error);
    }
    batch->rows = rows;
    return SM_OK;
}

sm_status sm_batch_status(const sm_batch *batch, sm_error *error)
{
    for (size_t i = 0; i < column_count(batch); i++) {
        const sm_buffer *bytes = &COLUMN_AT(batch, i)->bytes;
        SM_TRY(sm_buffer_status(bytes, error));
        if (bytes->size > SM_MAX_VALUE_BYTES) {
            sm_error_set(error, SM_ERROR_UNSUPPORTED, NULL, "a value is over the limit of %zu MiB",
                         SM_MAX_VALUE_BYTES / SM_MIB);
            error->record = batch->rows ? batch->records[batch->rows - 1] : 0;
            return SM_ERROR_UNSUPPORTED;
        }
    }
    return sm_buffer_status(&batch->rejects, error);
}

/* Moves whole runs of kept rows. */
static void compact_column(sm_column *column, const uint8_t *fates, size_t rows)
{
    size_t kept = 0, width = column->width;
    for (size_t first = 0, end; first < rows; first = end + 1) {
        for (end = first; end < rows && fates[end] == SM_ROW_KEPT;)
            end++;
        size_t count = end - first;
        if (count && first != kept) {
            memmove(column->valid + kept, column->valid + first, count);
            uint32_t *offsets = column->offsets, gap = width ? 0 : offsets[first] - offsets[kept];
            if (width)
                memmove(column->values + kept * width, column->values + first * width, count * width);
            else
                memmove(column->bytes.data + offsets[kept], column->bytes.data + offsets[first],
                        offsets[end] - offsets[first]);
            for (size_t i = 1; !width && i <= count; i++)
                offsets[kept + i] = offsets[first + i] - gap;
        }
        kept += count;
    }
    if (!width)
        column->bytes.size = column->offsets[kept];
}

void sm_batch_compact(sm_batch *batch)
{
    uint8_t dropped = 0;
    for (size_t row = 0; row < batch->rows; row++)
        dropped |= batch->fates[row];
    if (!dropped)
        return;
    for (size_t i = 0; i < batch->schema->count; i++)
        compact_column(&batch->columns[i], batch->fates, batch->rows);
    if (batch->schema->has_geometry)
        compact_column(&batch->geometry, batch->fates, batch->rows);
    size_t kept = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        sm_row_fate fate = batch->fates[row];
        batch->counts.rows_deleted += fate == SM_ROW_DELETED;
        batch->counts.rows_filtered += fate == SM_ROW_FILTERED;
        batch->counts.rows_skipped += fate == SM_ROW_REJECTED;
        batch->counts.rows_incomplete += fate == SM_ROW_INCOMPLETE;
        batch->records[kept] = batch->records[row];
        batch->boxes[kept] = batch->boxes[row];
        kept += fate == SM_ROW_KEPT;
    }
    memset(batch->fates, SM_ROW_KEPT, kept);
    batch->rows = kept;
}

void sm_batch_compute_bounds(sm_batch *batch)
{
    if (batch->has_bounds)
        return;
    batch->has_bounds = true;
    for (size_t row = 0; row < batch->rows; row++) {
        sm_box *box = &batch->boxes[row];
        *box = SM_EMPTY_BOX;
        if (!batch->schema->has_geometry)
            continue;
        sm_span wkb = sm_column_get(&batch->geometry, row);
        if (wkb.size == SM_WKB_HEADER + 16 && wkb.data[1] == SM_WKB_POINT) {
            double x = sm_load_f64(wkb.data + SM_WKB_HEADER), y = sm_load_f64(wkb.data + SM_WKB_HEADER + 8);
            sm_box_extend(box, &(sm_box){ x, y, x, y });
            continue;
        }
        *box = sm_wkb_box(wkb);
        if (batch->schema->edges[0])
            sm_wkb_add_arcs(wkb, box);
    }
}

static void extend_range(const sm_wkb_runs *runs, size_t offset, double *least, double *most)
{
    for (size_t i = 0; i < runs->count; i++) {
        double value = sm_load_f64(runs->vertices + i * runs->stride + offset);
        *least = SM_MIN(value, *least);
        *most = SM_MAX(value, *most);
    }
}

void sm_batch_extend(const sm_batch *batch, size_t first, size_t count, sm_extent *extent)
{
    const sm_column *geometry = &batch->geometry;
    sm_box box = extent->box;
    uint32_t last_code = 0;
    for (size_t row = first; batch->schema->has_geometry && row < first + count; row++) {
        if (!geometry->valid[row])
            continue;
        sm_box_extend(&box, &batch->boxes[row]);
        uint32_t code = sm_load_u32(geometry->bytes.data + geometry->offsets[row] + 1);
        if (code != last_code)
            extent->types |= sm_wkb_type_bit(last_code = code);
        if (code < SM_WKB_Z)
            continue;
        for (sm_wkb_runs runs = sm_wkb_walk(sm_column_get(geometry, row)); sm_wkb_next_run(&runs);) {
            if (sm_wkb_has_z(code))
                extend_range(&runs, 16, &extent->zmin, &extent->zmax);
            if (sm_wkb_has_m(code))
                extend_range(&runs, runs.stride - 8, &extent->mmin, &extent->mmax);
        }
    }
    extent->box = box;
}

uint64_t sm_batch_bytes(const sm_batch *batch, size_t first, size_t count)
{
    const uint32_t *shapes = batch->geometry.offsets;
    uint64_t bytes = batch->schema->has_geometry ? shapes[first + count] - shapes[first] : 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const sm_column *column = &batch->columns[i];
        bytes +=
            column->width ? count * column->width : column->offsets[first + count] - column->offsets[first];
    }
    return bytes;
}

void sm_column_null_text(sm_column *column, size_t rows, sm_span text)
{
    uint32_t start = column->offsets[0], kept = start;
    for (size_t row = 0; row < rows; row++) {
        sm_span value = { column->bytes.data + start, column->offsets[row + 1] - start };
        start = column->offsets[row + 1];
        if (sm_span_equal(value, text)) {
            column->valid[row] = 0;
        } else if (value.size) {
            memmove(column->bytes.data + kept, value.data, value.size);
            kept += (uint32_t)value.size;
        }
        column->offsets[row + 1] = kept;
    }
    column->bytes.size = kept;
}
