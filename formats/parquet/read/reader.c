/* The pages of different columns do not line up, so `claim` cuts the same rows out of each into plain
 * vectors. That is little more than a copy: the workers unpack the pages before it, and check and convert
 * the values after it. */
#include "parquet/read/reader.h"

#include <xxhash.h>

#include "base/utf8.h"
#include "model/hive.h"
#include "model/map.h"
#include "model/value.h"
#include "parquet/read/columns.h"
#include "parquet/read/cursor.h"
#include "parquet/read/describe.h"

#define UNREAD SIZE_MAX
#define MAX_GEOMETRY_PAGES 8
#define SCRATCH_PER_THREAD (SM_MIB + 192 * SM_KIB) /* A stored page, and zstd's state. */

typedef struct {
    sm_reader base;
    bool checking;
    sm_file file;
    sm_thrift_in in;
    sm_pqr_footer footer;
    sm_pqr_layout layout;
    sm_pqr_geo geo;
    sm_buffer levels; /* The NAME=VALUE folders around the file, as a map. */

    sm_pqr_loader loader;
    size_t *slots; /* By leaf: its place among the cursors, and among a piece's vectors; or UNREAD. */
    sm_pqr_cursor *cursors;
    size_t cursor_count, row_cost;
    sm_pqr_group group;
    uint64_t rows_left; /* In the group. */
} parquet_reader;

typedef struct {
    sm_piece base;
    sm_pqr_vector *vectors;
    size_t vector_count, rows;
    uint64_t first_row;
    sm_pqr_chunk geometry_chunk;
} parquet_piece;

/* Arrow's writers give a column the null type if it has no value to tell its real one by. */
static bool holds_only_nulls(const parquet_reader *reader, const sm_pqr_column *column)
{
    return !column->obstacle && !column->is_map &&
           reader->layout.leaves[column->first_leaf].element->logical == SM_PQ_LOGICAL_UNKNOWN;
}

static sm_status list_fields(parquet_reader *reader, sm_error *error)
{
    sm_schema *schema = &reader->base.schema;
    for (size_t i = 0; i < reader->layout.column_count; i++) {
        const sm_pqr_column *column = &reader->layout.columns[i];
        if (sm_pqr_geo_owns(&reader->geo, column))
            continue;
        sm_field model = reader->layout.leaves[column->first_leaf].field;
        if (column->is_map || column->obstacle || holds_only_nulls(reader, column))
            model = (sm_field){ .type = column->is_map ? SM_TYPE_MAP : SM_TYPE_UNKNOWN };
        SM_TRY(sm_schema_add(schema, sm_span_of(column->name), model.type, error));
        sm_field *field = &schema->fields[schema->count - 1];
        field->origin = (int32_t)i;
        field->retypable = holds_only_nulls(reader, column);
        sm_field_copy_type(&model, field);
    }
    return SM_OK;
}

/* The origin of such a field is the count of the file's columns, plus its entry's offset in `levels`. */
static sm_status list_folder_fields(parquet_reader *reader, const char *output, sm_error *error)
{
    sm_reader *base = &reader->base;
    reader->levels = sm_buffer_on(&base->job->budget);
    sm_hive_read_new_levels(base->path, output, &reader->levels);
    SM_TRY(sm_buffer_status(&reader->levels, error));
    base->stamp ^= XXH3_64bits(reader->levels.data, reader->levels.size);
    sm_span rest = sm_buffer_span(&reader->levels), name, value;
    for (size_t at = 0; sm_map_next(&rest, &name, &value); at = reader->levels.size - rest.size) {
        if (sm_schema_lookup(&base->schema, name))
            continue;
        if (sm_utf8_prefix(name) != name.size || (value.size && sm_utf8_prefix(value) != value.size))
            return sm_fail(error, SM_ERROR_DATA, base->path, "a NAME=VALUE folder is not UTF-8; rename it");
        SM_TRY(sm_schema_add(&base->schema, name, SM_TYPE_TEXT, error));
        sm_field *field = &base->schema.fields[base->schema.count - 1];
        field->origin = (int32_t)(reader->layout.column_count + at);
        field->retypable = true;
    }
    return SM_OK;
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    parquet_reader *reader = (parquet_reader *)base;
    reader->checking = request->checking;
    SM_TRY(sm_file_open(&reader->file, &base->job->budget, request->path, SM_FILE_READ, error));
    if (reader->file.is_stream)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, request->path,
            "Parquet cannot be read from a pipe, as its index comes last; save it to a file first");
    reader->in = sm_thrift_in_on(&reader->file, SM_PQR_FOOTER_REACH);
    SM_TRY(sm_pqr_footer_read(&reader->in, &reader->footer, error));
    SM_TRY(sm_pqr_layout_build(&reader->file, &reader->footer, &reader->layout, error));
    SM_TRY(sm_pqr_geo_read(base, &reader->in, &reader->footer, &reader->layout, reader->checking,
                           &reader->geo, error));
    base->stamp = sm_file_stamp(&reader->file, 0);
    base->declares_rows = true;
    base->declared_rows = reader->footer.rows;
    base->recorded = reader->footer.recorded;
    reader->footer.recorded = NULL;
    SM_TRY(list_fields(reader, error));
    return reader->checking ? SM_OK : list_folder_fields(reader, request->output, error);
}

/* Whether the current row group can have a row inside --bbox. */
static bool is_wanted(const parquet_reader *reader)
{
    const double *wanted = reader->base.job->options.bbox;
    sm_box box;
    if (!wanted || !sm_pqr_geo_group_box(&reader->geo, &reader->layout, &reader->group, &box))
        return true;
    return sm_box_intersects(&box, &(sm_box){ wanted[0], wanted[1], wanted[2], wanted[3] });
}

static sm_status count_skipped_rows(parquet_reader *reader, sm_error *error)
{
    while (reader->group.number < reader->footer.group_count) {
        SM_TRY(sm_pqr_group_next(&reader->in, &reader->footer, &reader->group, error));
        reader->base.counts.rows_filtered += is_wanted(reader) ? 0 : reader->group.rows;
    }
    sm_pqr_group_rewind(&reader->group);
    return SM_OK;
}

static const sm_pqr_column *column_of(const parquet_reader *reader, const sm_field *field)
{
    bool is_stored = field->origin >= 0 && (size_t)field->origin < reader->layout.column_count;
    return is_stored ? &reader->layout.columns[field->origin] : NULL;
}

static void choose_leaves(parquet_reader *reader)
{
    const sm_schema *schema = &reader->base.schema;
    for (size_t i = 0; i < reader->layout.leaf_count; i++)
        reader->slots[i] =
            reader->checking || i - reader->geo.first_leaf < reader->geo.leaf_count ? 0 : UNREAD;
    for (size_t i = 0; i < schema->count; i++) {
        const sm_pqr_column *column = column_of(reader, &schema->fields[i]);
        for (size_t leaf = 0; column && leaf < column->leaf_count; leaf++)
            reader->slots[column->first_leaf + leaf] = 0;
    }
    /* Without a column to read, nothing would vouch for the footer's count of rows. */
    size_t count = 0;
    for (size_t i = 0; i < reader->layout.leaf_count; i++)
        if (reader->slots[i] != UNREAD || (!count && i + 1 == reader->layout.leaf_count))
            reader->slots[i] = count++;
    reader->cursor_count = count;
}

static sm_status start(sm_reader *base, sm_error *error)
{
    parquet_reader *reader = (parquet_reader *)base;
    sm_job *job = base->job;
    const sm_plan *plan = &job->plan;
    size_t leaves = reader->layout.leaf_count;
    reader->group = (sm_pqr_group){ .chunk_count = leaves, .bounds = sm_buffer_on(&job->budget) };
    reader->group.chunks = sm_alloc_array(&job->budget, leaves + 1, sizeof *reader->group.chunks);
    reader->slots = sm_alloc_array(&job->budget, leaves + 1, sizeof *reader->slots);
    if (!reader->group.chunks || !reader->slots)
        return sm_fail_memory(error);
    choose_leaves(reader);
    if (!(reader->cursors = sm_alloc_array(&job->budget, reader->cursor_count + 1, sizeof *reader->cursors)))
        return sm_fail_memory(error);
    reader->row_cost = sm_batch_row_cost(&base->schema) + reader->levels.size;

    SM_TRY(sm_pqr_loader_init(&reader->loader, job, &reader->file, error));
    uint64_t share = plan->source_memory + (reader->checking ? plan->writer_memory / 2 : 0);
    uint64_t spoken_for = plan->pieces_ahead * plan->piece_bytes * 5 / 2 + plan->threads * SCRATCH_PER_THREAD;
    reader->loader.allowance = share > spoken_for ? share - spoken_for : 0;
    for (size_t i = 0; i < leaves; i++) {
        bool is_geometry = reader->geo.leaf_count && i == reader->geo.first_leaf;
        size_t depth = plan->threads == 1 ? 1
                       : is_geometry      ? SM_MIN(plan->threads + 1, MAX_GEOMETRY_PAGES)
                                          : 2;
        if (reader->slots[i] != UNREAD)
            SM_TRY(sm_pqr_cursor_init(&reader->cursors[reader->slots[i]], &reader->loader,
                                      &reader->layout.leaves[i], depth, reader->checking, error));
    }
    return job->options.bbox ? count_skipped_rows(reader, error) : SM_OK;
}

/* Comes with the first row and not in `start`, so that `info` can describe what `convert` refuses. */
static sm_status admit_columns(parquet_reader *reader, sm_error *error)
{
    sm_job *job = reader->base.job;
    const sm_schema *schema = &reader->base.schema;
    const char *path = reader->base.path;
    for (size_t i = 0; i < schema->count; i++) {
        const sm_pqr_column *column = column_of(reader, &schema->fields[i]);
        if (column && column->obstacle)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, path,
                           "column %s is %s, which we cannot carry; name the columns to keep with --columns",
                           SM_EXCERPT(sm_span_of(column->name)), column->obstacle);
    }
    const sm_pqr_column *unmarked = sm_pqr_layout_find(&reader->layout, "geometry", NULL);
    if (!schema->has_geometry && unmarked &&
        reader->layout.leaves[unmarked->first_leaf].field.type == SM_TYPE_BINARY)
        sm_job_warn(
            job,
            "%s: there is no geo key, so column geometry is copied as plain bytes; if it is WKB, pass "
            "--geometry-column geometry and --crs",
            path);
    if (reader->geo.box[0] && !reader->geo.box_is_declared)
        sm_job_warn(job,
                    "%s: column %s and its fellows are taken to be the geometry's box, and are not copied",
                    path, SM_EXCERPT(sm_span_of(reader->geo.box[0]->name)));
    if (reader->geo.is_spherical)
        sm_job_warn(job, "%s: edges follow the globe here, but the output will declare them straight", path);
    return SM_OK;
}

/* Leaves `rows_left` at 0 if there is no further row group to read. */
static sm_status enter_group(parquet_reader *reader, sm_error *error)
{
    sm_pqr_group *group = &reader->group;
    if (!group->number && !reader->checking)
        SM_TRY(admit_columns(reader, error));
    do {
        if (group->number == reader->footer.group_count)
            return SM_OK;
        SM_TRY(sm_pqr_group_next(&reader->in, &reader->footer, group, error));
    } while (!group->rows || !is_wanted(reader));
    reader->rows_left = group->rows;
    for (size_t i = 0; i < group->chunk_count; i++)
        if (reader->slots[i] != UNREAD)
            SM_TRY(sm_pqr_cursor_start(&reader->cursors[reader->slots[i]], group, &group->chunks[i], error));
    return SM_OK;
}

static sm_status empty_piece(parquet_reader *reader, parquet_piece *piece, sm_error *error)
{
    sm_job *job = reader->base.job;
    if (!piece->vectors) {
        if (!(piece->vectors =
                  sm_alloc_array(&job->budget, reader->cursor_count + 1, sizeof *piece->vectors)))
            return sm_fail_memory(error);
        piece->vector_count = reader->cursor_count;
        for (size_t i = 0; i < piece->vector_count; i++)
            piece->vectors[i] = sm_pqr_vector_on(&job->budget);
    }
    for (size_t i = 0; i < piece->vector_count; i++) { /* Columns take turns at being large. */
        size_t used = SM_MIN(sm_pqr_vector_bytes(&piece->vectors[i]), job->plan.piece_bytes);
        sm_pqr_vector_reset(&piece->vectors[i], 2 * used + job->plan.piece_bytes / 8);
    }
    piece->rows = 0;
    piece->base.bytes = 0;
    return SM_OK;
}

/* Adds as many rows as should fill the piece, going by the pages in hand, and at least one. */
static sm_status add_rows(parquet_reader *reader, parquet_piece *piece, bool *is_full, sm_error *error)
{
    uint64_t target = reader->base.job->plan.piece_bytes, cost = reader->row_cost + 1,
             rows = reader->rows_left;
    for (size_t i = 0; i < reader->cursor_count; i++)
        SM_TRY(sm_pqr_cursor_forecast(&reader->cursors[i], &cost, &rows, error));
    rows = SM_MIN(rows, SM_MAX((target - piece->base.bytes) / cost, 1));
    piece->rows += (size_t)rows;
    piece->base.bytes = (uint64_t)piece->rows * (reader->row_cost + 1);
    for (size_t i = 0; i < reader->cursor_count; i++) {
        SM_TRY(sm_pqr_cursor_read(&reader->cursors[i], (size_t)rows, &piece->vectors[i], error));
        piece->base.bytes += sm_pqr_vector_bytes(&piece->vectors[i]);
    }
    reader->rows_left -= rows;
    *is_full = !reader->rows_left || piece->base.bytes > target - target / 4;
    return SM_OK;
}

static sm_status cut_piece(parquet_reader *reader, parquet_piece *piece, sm_error *error)
{
    sm_reader *base = &reader->base;
    sm_piece *base_piece = &piece->base;
    if (!reader->rows_left)
        SM_TRY(enter_group(reader, error));
    base_piece->at_end = !reader->rows_left;
    if (base_piece->at_end)
        return sm_file_check_unchanged(&reader->file, error);
    SM_TRY(empty_piece(reader, piece, error));
    piece->first_row = reader->group.first_row + reader->group.rows - reader->rows_left;
    piece->geometry_chunk = reader->group.chunks[reader->geo.first_leaf];
    for (bool is_full = false; !is_full;) {
        base_piece->record = piece->first_row + piece->rows + 1; /* A huge feature ends its piece. */
        SM_TRY(add_rows(reader, piece, &is_full, error));
    }
    if (base_piece->bytes <= 2 * (uint64_t)base->job->plan.piece_bytes)
        base_piece->record = piece->first_row + 1;
    base_piece->fraction = (double)(piece->first_row + piece->rows) / (double)reader->footer.rows;
    for (size_t i = 0; i < reader->cursor_count && !reader->rows_left; i++)
        SM_TRY(sm_pqr_cursor_finish(&reader->cursors[i], error));
    return SM_OK;
}

static sm_status claim(sm_reader *base, sm_piece *piece, sm_error *error)
{
    parquet_reader *reader = (parquet_reader *)base;
    sm_budget *budget = &base->job->budget;
    sm_status status = cut_piece(reader, (parquet_piece *)piece, error);
    if (status != SM_ERROR_MEMORY || !budget->refused)
        return status;
    /* The advice on --memory goes by the last refusal, so ask for the pages of all columns together. */
    uint64_t need = budget->refused;
    for (size_t i = 0; i < reader->group.chunk_count; i++)
        if (reader->slots[i] != UNREAD)
            need += sm_pqr_pages_need(&reader->cursors[reader->slots[i]].pages, &reader->group.chunks[i]);
    need = SM_MIN(need, SIZE_MAX / 2);
    if (sm_budget_take(budget, (size_t)need))
        sm_budget_give(budget, (size_t)need);
    return status;
}

static sm_status check_geometry(const parquet_reader *reader, const parquet_piece *piece, sm_batch *batch,
                                sm_error *error)
{
    const sm_pqr_geo *geo = &reader->geo;
    sm_pqr_promises promises = { .chunk = &piece->geometry_chunk,
                                 .is_counterclockwise = geo->is_counterclockwise && !geo->is_spherical };
    for (size_t side = 0; side < 4 && geo->box_is_declared; side++) {
        promises.box_leaves[side] = &reader->layout.leaves[geo->box[side]->first_leaf];
        promises.box_vectors[side] = &piece->vectors[reader->slots[geo->box[side]->first_leaf]];
    }
    return sm_pqr_check_geometry(&promises, batch, error);
}

static sm_status fill_from_folder(const parquet_reader *reader, const sm_field *field, size_t rows,
                                  sm_column *column, sm_error *error)
{
    size_t at = (size_t)field->origin - reader->layout.column_count;
    sm_span entry = { reader->levels.data + at, reader->levels.size - at }, name, value = { 0 };
    sm_map_next(&entry, &name, &value);
    uint8_t typed[sizeof(int64_t)]; /* The widest that --column-type can ask for. */
    if (value.data && field->type != SM_TYPE_TEXT) {
        if (!sm_value_parse(field, value, typed))
            return sm_fail(error, SM_ERROR_DATA, reader->base.path,
                           "column \"%s\" is %s by --column-type, but its folder says \"%s\"",
                           SM_EXCERPT(name), sm_type_name(field->type), SM_EXCERPT(value));
        value = (sm_span){ typed, column->width };
    }
    for (size_t row = 0; row < rows; row++) {
        if (value.data)
            sm_column_set(column, row, value);
        else
            sm_column_set_null(column, row);
    }
    return SM_OK;
}

static sm_status decode(const sm_reader *base, sm_piece *base_piece, sm_batch *batch, sm_error *error)
{
    const parquet_reader *reader = (const parquet_reader *)base;
    const parquet_piece *piece = (const parquet_piece *)base_piece;
    const sm_pqr_leaf *leaves = reader->layout.leaves;
    SM_TRY(sm_batch_resize(batch, piece->rows, error));
    for (size_t row = 0; row < piece->rows; row++)
        batch->records[row] = piece->first_row + row + 1;
    for (size_t i = 0; i < base->schema.count; i++) {
        const sm_pqr_column *column = column_of(reader, &base->schema.fields[i]);
        if (!column && base->schema.fields[i].origin >= 0)
            SM_TRY(fill_from_folder(reader, &base->schema.fields[i], piece->rows, &batch->columns[i], error));
        if (!column)
            continue;
        const sm_pqr_vector *vectors = &piece->vectors[reader->slots[column->first_leaf]];
        /* Only verify gets this far with an obstacle, and has checked its pages. */
        if (column->obstacle || holds_only_nulls(reader, column)) {
            for (size_t row = 0; row < piece->rows; row++)
                sm_column_set_null(&batch->columns[i], row);
        } else {
            SM_TRY((column->is_map ? sm_pqr_fill_map : sm_pqr_fill_flat)(&leaves[column->first_leaf], vectors,
                                                                         batch, i, error));
        }
    }
    if (reader->geo.leaf_count) {
        size_t first = reader->geo.first_leaf;
        SM_TRY(sm_pqr_fill_geometry(&reader->geo, &leaves[first], &piece->vectors[reader->slots[first]],
                                    batch, error));
        if (reader->checking)
            SM_TRY(check_geometry(reader, piece, batch, error));
    }
    return sm_batch_status(batch, error);
}

static sm_status describe(sm_reader *base, bool as_json, sm_buffer *into, sm_error *error)
{
    parquet_reader *reader = (parquet_reader *)base;
    return sm_pqr_describe(&reader->file, &reader->footer, &reader->layout, &reader->geo, as_json, into,
                           error);
}

static void free_piece(sm_reader *base, sm_piece *base_piece)
{
    parquet_piece *piece = (parquet_piece *)base_piece;
    for (size_t i = 0; i < piece->vector_count; i++)
        sm_pqr_vector_free(&piece->vectors[i]);
    sm_free(&base->job->budget, piece->vectors);
}

static void close_reader(sm_reader *base)
{
    parquet_reader *reader = (parquet_reader *)base;
    sm_budget *budget = &base->job->budget;
    for (size_t i = 0; reader->cursors && i < reader->cursor_count; i++)
        sm_pqr_cursor_free(&reader->cursors[i]);
    sm_free(budget, reader->cursors);
    sm_free(budget, reader->slots);
    sm_free(budget, reader->group.chunks);
    sm_buffer_free(&reader->group.bounds);
    sm_buffer_free(&reader->levels);
    sm_pqr_loader_free(&reader->loader);
    sm_pqr_layout_free(budget, &reader->layout);
    sm_pqr_footer_free(budget, &reader->footer);
    sm_thrift_in_free(&reader->in);
    sm_file_close(&reader->file);
}

const sm_reader_ops sm_parquet_reader = {
    .reader_size = sizeof(parquet_reader),
    .piece_size = sizeof(parquet_piece),
    .open = open_reader,
    .start = start,
    .claim = claim,
    .decode = decode,
    .describe = describe,
    .free_piece = free_piece,
    .close = close_reader,
};
