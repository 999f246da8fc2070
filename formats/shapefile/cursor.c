/* The public cursor: records by index, as views into the mapped files. */
#include <inttypes.h>

#include "io/window.h"
#include "shapefile/columns.h"
#include "shapefile/layer.h"

#define STREAK 16 /* After this many moves in order, the windows reach ahead. */

struct sm_cursor {
    sm_budget owner; /* Of this struct, which holds the job's own budget. */
    sm_job job;
    sm_schema schema;
    sm_shp_layer layer;
    sm_window shapes, rows;
    uint64_t index, streak;
    bool is_placed; /* The last move succeeded. */
    sm_span row;
    sm_record record;

    size_t field; /* Its text is decoded into the one row of `batch`. */
    sm_batch batch;
    sm_dbf_memo memo;
    sm_dbf_columns columns;
};

static sm_status open_cursor(sm_cursor *cursor, const char *path, const sm_options *options, sm_error *error)
{
    sm_job *job = &cursor->job;
    sm_shp_layer *layer = &cursor->layer;
    sm_shp_part *parts = layer->set.parts;
    SM_TRY(sm_job_begin(job, options, NULL, false, error));
    cursor->schema.budget = &job->budget;
    SM_TRY(sm_shp_layer_open(layer, job, path, options->layer, &cursor->schema, &(sm_counts){ 0 }, error));
    for (size_t role = SM_SHP; role <= SM_DBF; role++)
        SM_TRY(sm_shp_part_unpack(&parts[role], error));
    SM_TRY(sm_dbf_memo_open(&cursor->memo, &parts[SM_DBT], &parts[SM_FPT], layer->table.version, error));

    for (size_t i = 0; i < cursor->schema.count; i++)
        cursor->schema.fields[i].type = SM_TYPE_TEXT;
    sm_dbf_columns_bind(&cursor->columns, &layer->table, &cursor->memo, &job->budget);
    SM_TRY(sm_batch_init(&cursor->batch, job, &cursor->schema, error));
    return sm_batch_resize(&cursor->batch, 1, error);
}

sm_status sm_cursor_open(const char *path, const sm_options *options, sm_cursor **cursor, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    *cursor = NULL;
    sm_options taken;
    SM_TRY(sm_options_take(&taken, options, error));
    taken.threads = 1;
    taken.flags &= ~(uint32_t)SM_SKIP_BAD_ROWS;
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

const char *sm_cursor_field(const sm_cursor *cursor, size_t field)
{
    return field < cursor->schema.count ? cursor->schema.fields[field].name : NULL;
}

static sm_status view_shape(sm_cursor *cursor, size_t reach, sm_shp_shape *shape, sm_error *error)
{
    const sm_shp_part *shp = &cursor->layer.set.parts[SM_SHP];
    sm_span entries, bytes;
    SM_TRY(sm_shp_index_view(&cursor->layer.index, cursor->index, &entries, error));
    sm_shp_place place = sm_shp_place_of(entries.data, shp->size);
    const char *fault = sm_shp_place_fault(place.size);
    if (place.size < SM_SHP_RECORD_HEADER)
        return fault ? sm_fail(error, SM_ERROR_DATA, NULL, "%s", fault) : SM_OK;
    SM_TRY(sm_window_view(&cursor->shapes, &shp->file, place.offset, place.size, reach, &bytes, error));
    return sm_shp_shape_parse(bytes, shape, error);
}

static sm_status view_record(void *context, sm_error *error)
{
    sm_cursor *cursor = context;
    const sm_shp_layer *layer = &cursor->layer;
    size_t reach = cursor->streak >= STREAK ? cursor->job.plan.piece_bytes : 0;
    sm_shp_shape shape = { 0 };
    if (layer->has_shapes)
        SM_TRY(view_shape(cursor, reach, &shape, error));
    if (layer->has_rows)
        SM_TRY(sm_window_view(&cursor->rows, &layer->set.parts[SM_DBF].file,
                              layer->table.header_size + cursor->index * layer->table.row_size,
                              layer->table.row_size, reach, &cursor->row, error));
    cursor->record = (sm_record){ .shape_type = shape.type,
                                  .deleted = layer->has_rows && cursor->row.data[0] == SM_DBF_DELETED,
                                  .part_count = shape.part_count,
                                  .point_count = shape.point_count,
                                  .part_starts = shape.part_starts,
                                  .part_types = shape.part_types,
                                  .xy = shape.xy,
                                  .z = shape.z,
                                  .m = shape.m };
    return SM_OK;
}

sm_status sm_cursor_read(sm_cursor *cursor, uint64_t index, const sm_record **record, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    *record = NULL;
    const char *path = cursor->layer.set.parts[cursor->layer.has_shapes ? SM_SHP : SM_DBF].path;
    cursor->is_placed = false;
    if (index >= cursor->layer.count)
        return sm_fail(error, SM_ERROR_USAGE, path, "index %" PRIu64 " is past its %" PRIu64 " records",
                       index, cursor->layer.count);
    cursor->streak = index == cursor->index + 1 ? cursor->streak + 1 : 0;
    cursor->index = index;
    sm_status status = sm_window_guard(view_record, cursor, error);
    cursor->is_placed = status == SM_OK;
    if (cursor->is_placed)
        *record = &cursor->record;
    else
        sm_error_locate(error, path, index + 1);
    return status;
}

static sm_status decode_field(void *context, sm_error *error)
{
    sm_cursor *cursor = context;
    cursor->batch.records[0] = cursor->index + 1;
    return sm_dbf_decode_cell(&cursor->columns, cursor->row.data, &cursor->batch, cursor->field, 0, error);
}

sm_status sm_cursor_text(sm_cursor *cursor, size_t field, const char **text, size_t *size, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    *text = NULL;
    *size = 0;
    if (!cursor->is_placed || field >= cursor->schema.count)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s",
                       cursor->is_placed ? "there is no such field" : "no record has been read");
    cursor->field = field;
    sm_status status = sm_window_guard(decode_field, cursor, error);
    const sm_column *column = &cursor->batch.columns[field];
    if (status != SM_OK) {
        sm_error_locate(error, cursor->layer.set.parts[SM_DBF].path, cursor->index + 1);
    } else if (column->valid[0]) {
        *text = (const char *)column->bytes.data;
        *size = column->bytes.size;
    }
    return status;
}

void sm_cursor_close(sm_cursor *cursor)
{
    if (!cursor)
        return;
    sm_dbf_columns_free(&cursor->columns);
    sm_batch_free(&cursor->batch);
    sm_window_close(&cursor->shapes);
    sm_window_close(&cursor->rows);
    sm_shp_layer_close(&cursor->layer, &cursor->job.budget);
    sm_schema_free(&cursor->schema);
    sm_job_end(&cursor->job, SM_OK, &(sm_error){ 0 });
    sm_budget owner;
    memcpy(&owner, &cursor->owner, sizeof owner);
    sm_free(&owner, cursor);
}
