/* The public cursor: opening it, and moving to a record by its index. */
#include "shapefile/cursor/cursor.h"

#include <inttypes.h>

#define ROWS_AHEAD 16 /* How far on a scan asks the processor for the mark of a deleted row. */

static sm_status open_shapes(sm_cursor *cursor, sm_error *error)
{
    sm_shp_layer *layer = &cursor->layer;
    for (size_t i = 0; i < SM_COUNT(cursor->extent); i++)
        cursor->extent[i] =
            layer->has_shapes ? sm_load_f64(layer->header + SM_SHP_EXTENT_AT + 8 * i) : (double)NAN;
    cursor->prj.budget = &cursor->job.budget;
    SM_TRY(sm_shp_set_read_text(&layer->set, SM_PRJ, &cursor->prj, error));
    if (cursor->prj.size)
        sm_buffer_byte(&cursor->prj, 0);
    SM_TRY(sm_buffer_status(&cursor->prj, error));
    SM_TRY(sm_shp_index_cache_open(&layer->index.cache, &cursor->job.budget, layer->index.count, error));
    return layer->has_shapes ? sm_shp_records_open(&cursor->shapes, layer, error) : SM_OK;
}

static sm_status open_rows(sm_cursor *cursor, sm_error *error)
{
    sm_job *job = &cursor->job;
    sm_dbf_table *table = &cursor->layer.table;
    sm_member *files = cursor->layer.set.files;
    SM_TRY(sm_member_unpack(&files[SM_DBF], error));
    cursor->rows.file = &files[SM_DBF].file;
    cursor->row_copy = sm_alloc(&job->budget, table->row_size);
    if (!cursor->row_copy)
        return sm_fail_memory(error);
    SM_TRY(sm_dbf_memo_open(&cursor->memo, &files[SM_DBT], &files[SM_FPT], table->version, error));

    for (size_t i = 0; i < cursor->schema.count; i++)
        cursor->schema.fields[i].type = SM_TYPE_TEXT;
    sm_dbf_columns_bind(&cursor->columns, table, &cursor->memo, &job->budget);
    SM_TRY(sm_batch_init(&cursor->batch, job, &cursor->schema, error));
    return sm_batch_resize(&cursor->batch, 1, error);
}

static sm_status open_cursor(sm_cursor *cursor, const char *path, const sm_options *options, sm_error *error)
{
    sm_job *job = &cursor->job;
    SM_TRY(sm_job_begin_bare(job, options, NULL, false, error));
    cursor->schema.budget = &job->budget;
    SM_TRY(sm_shp_layer_open(&cursor->layer, job, path, options->layer, &cursor->schema, &(sm_counts){ 0 },
                             error));
    SM_TRY(open_shapes(cursor, error));
    return open_rows(cursor, error);
}

sm_status sm_cursor_open(const char *path, const sm_options *options, sm_cursor **cursor, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    *cursor = NULL;
    sm_options taken;
    SM_TRY(sm_options_take_members(&taken, options, error));
    taken.threads = 1;
    taken.flags = 0;
    sm_budget owner = sm_options_allocator(&taken);
    sm_cursor *opened = *cursor = sm_alloc(&owner, sizeof *opened);
    if (!opened)
        return sm_fail_memory(error);
    memcpy(&opened->owner, &owner, sizeof owner);
    sm_status status = open_cursor(opened, path, &taken, error);
    if (status != SM_OK) {
        sm_error_locate(error, path, 0);
        sm_cursor_close(opened);
        *cursor = NULL;
    }
    return status;
}

uint64_t sm_cursor_count(const sm_cursor *cursor)
{
    return cursor->layer.count;
}

const double *sm_cursor_extent(const sm_cursor *cursor)
{
    return cursor->extent;
}

const char *sm_cursor_prj(const sm_cursor *cursor)
{
    return cursor->prj.size ? (const char *)cursor->prj.data : NULL;
}

sm_status sm_cursor_load_row(sm_cursor *cursor, sm_error *error)
{
    const sm_dbf_table *table = &cursor->layer.table;
    cursor->is_row_copied = false;
    if (!cursor->layer.has_rows)
        return SM_OK;
    SM_TRY(sm_read_ahead_view(&cursor->rows, table->header_size + cursor->index * table->row_size,
                              table->row_size, &cursor->row, error));
    __builtin_prefetch((const void *)((uintptr_t)cursor->row.data + ROWS_AHEAD * cursor->row.size));
    cursor->record.deleted = cursor->row.data[0] == SM_DBF_DELETED;
    return SM_OK;
}

sm_status sm_cursor_load_shape(sm_cursor *cursor, sm_error *error)
{
    sm_shp_shape shape = { 0 };
    sm_box box = SM_SHP_NO_BOX;
    if (cursor->layer.has_shapes)
        SM_TRY(sm_shp_records_read(&cursor->shapes, cursor->index, &shape, &box, error));
    cursor->record = (sm_record){ .shape_type = shape.type,
                                  .deleted = cursor->record.deleted,
                                  .part_count = shape.arrays.part_count,
                                  .point_count = shape.arrays.point_count,
                                  .part_starts = shape.arrays.part_starts,
                                  .part_types = shape.arrays.part_types,
                                  .xy = shape.arrays.xy,
                                  .z = shape.arrays.z,
                                  .m = shape.arrays.m,
                                  .box = { box.xmin, box.ymin, box.xmax, box.ymax } };
    return SM_OK;
}

static const char *path_of(const sm_cursor *cursor)
{
    return cursor->layer.set.files[cursor->layer.has_shapes ? SM_SHP : SM_DBF].path;
}

void sm_cursor_locate_error(const sm_cursor *cursor, sm_error *error)
{
    sm_error_locate(error, path_of(cursor), cursor->index + 1);
}

static sm_status load_record(void *context, sm_error *error)
{
    SM_TRY(sm_cursor_load_row(context, error));
    return sm_cursor_load_shape(context, error);
}

sm_status sm_cursor_read(sm_cursor *cursor, uint64_t index, const sm_record **record, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    *record = NULL;
    cursor->is_placed = false;
    if (index >= cursor->layer.count)
        return sm_fail(error, SM_ERROR_USAGE, path_of(cursor),
                       "index %" PRIu64 " is past its %" PRIu64 " records", index, cursor->layer.count);
    cursor->index = index;
    sm_status status = sm_window_guard(load_record, cursor, error);
    cursor->is_placed = status == SM_OK;
    if (cursor->is_placed)
        *record = &cursor->record;
    else
        sm_cursor_locate_error(cursor, error);
    return status;
}

void sm_cursor_close(sm_cursor *cursor)
{
    if (!cursor)
        return;
    sm_qix_close(&cursor->qix);
    sm_dbf_columns_free(&cursor->columns);
    sm_batch_free(&cursor->batch);
    sm_buffer_free(&cursor->prj);
    sm_free(&cursor->job.budget, cursor->row_copy);
    sm_read_ahead_close(&cursor->shapes.bytes);
    sm_read_ahead_close(&cursor->rows);
    sm_shp_layer_close(&cursor->layer, &cursor->job.budget);
    sm_schema_free(&cursor->schema);
    sm_job_end(&cursor->job, SM_OK, &(sm_error){ 0 });
    sm_budget owner;
    memcpy(&owner, &cursor->owner, sizeof owner);
    sm_free(&owner, cursor);
}
