/* The pages of different columns do not line up, so `claim` cuts the same rows out of each into plain
 * vectors. That is little more than a copy: the workers unpack the pages before it, and check and convert
 * the values after it. */
#include "parquet/read/reader.h"

#include "model/arc_growth.h"
#include "parquet/read/annotations.h"
#include "parquet/read/covering.h"
#include "parquet/read/cursor.h"
#include "parquet/read/describe.h"
#include "parquet/read/fields.h"
#include "parquet/read/int96.h"
#include "parquet/read/prefetch.h"
#include "parquet/read/prune.h"

#define UNREAD SIZE_MAX
#define MAX_GEOMETRY_PAGES 8
#define UNSHELVED_BYTES (8 * SM_MIB) /* Without --memory: enough that a narrow table never spills. */
#define SHELF_BYTES SM_MIB           /* To unpack a page onto the shelf, and to read it there. */
#define FEW_ROWS 8
#define SCRATCH_PER_THREAD (SM_MIB + 192 * SM_KIB) /* A stored page, and zstd's state. */

typedef struct {
    sm_reader base;
    bool is_verifying;
    bool doubts_covering; /* It is only guessed to be one, so it is read and compared. */
    sm_file file;
    sm_thrift_in in;
    sm_pqr_footer footer;
    sm_pqr_layout layout;
    sm_pqr_geo geo;

    sm_pqr_loader loader;
    size_t *slots; /* By leaf: its place among the cursors, and among a piece's vectors; or UNREAD. */
    sm_pqr_cursor *cursors;
    size_t cursor_count;
    sm_value_range *ranges; /* Scratch, for each of the condition's columns. */
    bool *crosses;          /* By a row group's number: a row of it crosses the antimeridian. May be NULL. */
    sm_pqr_group group;
    sm_pqr_prefetch prefetch;
    uint64_t rows_left; /* In the group. */
    sm_arc_growth growth;
    size_t curved_slot; /* That of the geometries, if they may have curves; or UNREAD. */
} parquet_reader;

typedef struct {
    sm_piece base;
    sm_pqr_vector *vectors;
    size_t vector_count, rows;
    uint64_t growth; /* About how many bytes its curves add as they become lines. */
    uint64_t first_row;
    sm_pqr_chunk geometry_chunk;
} parquet_piece;

static bool names_box(const sm_read_request *request, const sm_pqr_geo *geo)
{
    sm_span name = sm_span_of(geo->box[0]->name);
    name.size -= strlen(".xmin");
    bool is_named = false;
    for (size_t i = 0; i < request->name_count; i++)
        is_named |= sm_span_equal_any_case(sm_span_trim(request->names[i]), name);
    for (size_t side = 0; side < 4; side++)
        is_named |= sm_request_names(request, geo->box[side]->name);
    return is_named;
}

/* A guessed covering is data if an option names it, or if its first values are no geometry's box. */
static sm_status judge_covering(parquet_reader *reader, const sm_read_request *request, sm_error *error)
{
    sm_pqr_geo *geo = &reader->geo;
    if (!sm_pqr_covering_is_guessed(geo))
        return SM_OK;
    if (names_box(request, geo))
        sm_pqr_geo_forget_box(geo);
    else
        SM_TRY(sm_pqr_sample_covering(reader->base.job, &reader->in, &reader->footer, &reader->layout, geo,
                                      error));
    reader->doubts_covering = sm_pqr_covering_is_guessed(geo) && !reader->is_verifying;
    return SM_OK;
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    parquet_reader *reader = (parquet_reader *)base;
    reader->is_verifying = request->is_verifying;
    SM_TRY(sm_dataset_open_file(request->dataset, base->job, &reader->file, error));
    if (reader->file.is_stream)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, base->path,
            "Parquet cannot be read from a pipe, as its index comes last; save it to a file first");
    reader->in = sm_thrift_in_on(&reader->file, SM_PQR_FOOTER_REACH);
    SM_TRY(sm_pqr_footer_read(&reader->in, &reader->footer, error));
    const sm_options *options = &base->job->options;
    if (reader->footer.is_encrypted && !options->columns &&
        !options->exclude) /* Some columns may be plain. */
        return sm_fail(error, SM_ERROR_UNSUPPORTED, base->path, "the file is encrypted; decrypt it first");
    SM_TRY(sm_pqr_layout_build(&reader->file, &reader->footer, &reader->layout, error));
    SM_TRY(sm_pqr_annotate(base->job, &reader->in, &reader->footer, &reader->layout, error));
    SM_TRY(sm_pqr_geo_read(base, &reader->in, &reader->footer, &reader->layout, reader->is_verifying,
                           &reader->geo, error));
    base->declares_rows = true;
    base->declared_rows = reader->footer.rows;
    base->recorded = reader->footer.recorded;
    reader->footer.recorded = NULL;
    SM_TRY(sm_pqr_footer_publisher_keys(&reader->in, &reader->footer, base->job, &base->metadata, error));
    SM_TRY(sm_pqr_choose_int96_units(base->job, &reader->in, &reader->footer, &reader->layout, error));
    SM_TRY(judge_covering(reader, request, error));
    SM_TRY(sm_pqr_list_fields(base, request, &reader->layout, &reader->geo, error));
    return sm_pqr_mark_other_geometries(base, &reader->footer, &reader->layout, error);
}

/* Whether --bbox and --where can keep a row of the group. */
static bool may_match(const parquet_reader *reader, const sm_pqr_group *group, bool crosses)
{
    return sm_pqr_group_may_match(&reader->base, &reader->geo, &reader->layout, group, crosses,
                                  reader->ranges);
}

static bool wants_group(void *context, const sm_pqr_group *group)
{
    const parquet_reader *reader = context;
    return may_match(reader, group, reader->crosses && reader->crosses[group->number]);
}

static bool wants_leaf(void *reader, size_t leaf)
{
    return ((const parquet_reader *)reader)->slots[leaf] != UNREAD;
}

/* Looks only if the group would otherwise be skipped, and the statistics cannot tell. */
static sm_status look_for_crossing(parquet_reader *reader, sm_error *error)
{
    const sm_pqr_group *group = &reader->group;
    if (!group->rows || !sm_pqr_group_may_cross(&reader->base, &reader->geo, &reader->layout, group) ||
        may_match(reader, group, false) || !may_match(reader, group, true))
        return SM_OK;
    if (!reader->crosses)
        reader->crosses = sm_alloc(&reader->base.job->budget, (size_t)reader->footer.group_count + 1);
    if (!reader->crosses)
        return sm_fail_memory(error);
    return sm_pqr_find_crossing(&reader->loader, &reader->geo, &reader->layout, group,
                                &reader->crosses[group->number], error);
}

static sm_status count_skipped_rows(parquet_reader *reader, sm_error *error)
{
    while (reader->group.number < reader->footer.group_count) {
        SM_TRY(sm_pqr_group_next(&reader->in, &reader->footer, &reader->group, error));
        SM_TRY(look_for_crossing(reader, error));
        reader->base.counts.rows_filtered += wants_group(reader, &reader->group) ? 0 : reader->group.rows;
    }
    sm_pqr_group_rewind(&reader->group);
    return SM_OK;
}

static const sm_pqr_column *column_of(const parquet_reader *reader, const sm_field *field)
{
    return &reader->layout.columns[field->origin];
}

static void choose_leaves(parquet_reader *reader)
{
    const sm_schema *schema = reader->base.wanted;
    for (size_t i = 0; i < reader->layout.leaf_count; i++)
        reader->slots[i] =
            reader->is_verifying || i - reader->geo.first_leaf < reader->geo.leaf_count ? 0 : UNREAD;
    for (size_t i = 0; i < schema->count; i++) {
        const sm_pqr_column *column = column_of(reader, &schema->fields[i]);
        for (size_t leaf = 0; leaf < column->leaf_count; leaf++)
            reader->slots[column->first_leaf + leaf] = 0;
    }
    for (size_t side = 0; reader->doubts_covering && side < 4; side++)
        reader->slots[reader->geo.box[side]->first_leaf] = 0;
    /* Without a column to read, nothing would vouch for the footer's count of rows. */
    size_t count = 0;
    for (size_t i = 0; i < reader->layout.leaf_count; i++)
        if (reader->slots[i] != UNREAD || (!count && i + 1 == reader->layout.leaf_count))
            reader->slots[i] = count++;
    reader->cursor_count = count;
}

/* No list of types that we accept has a curve, but a collection may hide one. So may a plain column that is
 * to become the geometry. */
static size_t find_curved_slot(const parquet_reader *reader)
{
    const sm_schema *wanted = reader->base.wanted, *schema = &reader->base.schema;
    for (size_t i = 0; i < wanted->count; i++) {
        const sm_pqr_column *column = column_of(reader, &wanted->fields[i]);
        if (!wanted->fields[i].is_consumed || !sm_pqr_is_leaf(column->node))
            continue;
        size_t leaf = column->first_leaf, slot = reader->slots[leaf];
        bool holds_bytes = slot != UNREAD && !reader->cursors[slot].values.width;
        return holds_bytes && !reader->layout.leaves[leaf].max_repetition ? slot : UNREAD;
    }
    bool may_be_curved = !schema->geometry_types || schema->geometry_types & SM_WKB_EVERY_DIMENSION
                                                                                 << SM_WKB_COLLECTION;
    bool is_wkb = schema->has_geometry && reader->geo.leaf_count && !reader->geo.coordinates_code;
    return is_wkb && may_be_curved ? reader->slots[reader->geo.first_leaf] : UNREAD;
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
    reader->ranges = sm_alloc_array(&job->budget, sm_condition_column_count(base->filter.condition),
                                    sizeof *reader->ranges);
    if (!reader->group.chunks || !reader->slots || !reader->ranges)
        return sm_fail_memory(error);
    choose_leaves(reader);
    reader->prefetch = (sm_pqr_prefetch){ .in = &reader->in,
                                          .footer = &reader->footer,
                                          .wants_group = wants_group,
                                          .wants_leaf = wants_leaf,
                                          .context = reader };
    if (!(reader->cursors = sm_alloc_array(&job->budget, reader->cursor_count + 1, sizeof *reader->cursors)))
        return sm_fail_memory(error);

    SM_TRY(sm_pqr_loader_init(&reader->loader, job, &reader->file, error));
    uint64_t share = plan->source_memory + (reader->is_verifying ? plan->writer_memory / 2 : 0);
    uint64_t spoken_for = plan->pieces_ahead * sm_pqr_piece_bytes(job) * 5 / 2 +
                          plan->threads * SCRATCH_PER_THREAD + SHELF_BYTES;
    reader->loader.allowance = share > spoken_for ? share - spoken_for : 0;
    uint64_t unplanned = plan->total_memory - plan->source_memory - plan->writer_memory;
    reader->loader.most = job->budget.limit ? reader->loader.allowance + unplanned / 4
                                            : SM_MAX(reader->loader.allowance, UNSHELVED_BYTES);
    for (size_t i = 0; i < leaves; i++) {
        bool is_geometry = reader->geo.leaf_count && i == reader->geo.first_leaf;
        size_t depth = 2;
        if (plan->threads == 1)
            depth = 1;
        else if (is_geometry)
            depth = SM_MIN(plan->threads + 1, MAX_GEOMETRY_PAGES);
        job->handles_lists |= reader->slots[i] != UNREAD && reader->layout.leaves[i].max_repetition;
        if (reader->slots[i] != UNREAD)
            SM_TRY(sm_pqr_cursor_init(&reader->cursors[reader->slots[i]], &reader->loader,
                                      &reader->layout.leaves[i], depth, reader->is_verifying, error));
    }
    reader->curved_slot = find_curved_slot(reader);
    reader->growth = sm_arc_growth_begin(base);
    return base->region || base->filter.condition ? count_skipped_rows(reader, error) : SM_OK;
}

/* Comes with the first row and not in `start`, so that `info` can describe what `convert` refuses. */
static sm_status admit_columns(parquet_reader *reader, sm_error *error)
{
    sm_job *job = reader->base.job;
    const sm_schema *schema = reader->base.wanted;
    const char *path = reader->base.path;
    bool is_said = sm_job_has(job, SM_KEEP_STRUCTS);
    for (size_t i = 0; i < schema->count; i++) {
        const sm_pqr_column *column = column_of(reader, &schema->fields[i]);
        if (column->is_member && !is_said && !schema->fields[i].is_peeked) {
            sm_job_warn(job, SM_STRUCTS_ARE_FLATTENED, SM_EXCERPT(sm_span_of(column->name)));
            is_said = true;
        }
        if (column->obstacle)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, path, SM_CANNOT_CARRY,
                           SM_EXCERPT(sm_span_of(column->name)),
                           sm_pqr_is_leaf(column->node) ? "is" : "holds", column->obstacle);
    }
    const sm_pqr_column *unmarked = sm_pqr_layout_find(&reader->layout, "geometry", NULL);
    if (!schema->has_geometry && !reader->base.is_geometry_replaced && unmarked &&
        reader->layout.leaves[unmarked->first_leaf].field.type == SM_TYPE_BINARY)
        sm_job_warn(
            job,
            "%s: there is no geo key, so column geometry is copied as plain bytes; if it is WKB, pass "
            "--geometry-column geometry and --crs",
            path);
    if (sm_pqr_covering_is_guessed(&reader->geo))
        sm_job_warn(
            job,
            "%s: column %s and the rest of its struct are taken to be the geometry's box, and are not copied",
            path, SM_EXCERPT(sm_span_of(reader->geo.box[0]->name)));
    return SM_OK;
}

/* Leaves `rows_left` at 0 if there is no further row group to read. */
static sm_status enter_group(parquet_reader *reader, sm_error *error)
{
    sm_pqr_group *group = &reader->group;
    if (!group->number && !reader->is_verifying)
        SM_TRY(admit_columns(reader, error));
    do {
        if (group->number == reader->footer.group_count)
            return SM_OK;
        SM_TRY(sm_pqr_group_next(&reader->in, &reader->footer, group, error));
    } while (!group->rows || !wants_group(reader, &reader->group));
    reader->rows_left = group->rows;
    SM_TRY(sm_pqr_prefetch_from(&reader->prefetch, group, !reader->base.job->options.limit, error));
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
    piece->base.bytes = piece->growth = 0;
    return SM_OK;
}

/* Rows cannot be put back, so geometries that may have curves are read a few at a time. Lowers `rows` to
 * those whose growth fits in `room`, but for the last few. */
static sm_status add_curved_rows(parquet_reader *reader, parquet_piece *piece, uint64_t room, uint64_t *rows,
                                 sm_error *error)
{
    sm_pqr_vector *geometries = &piece->vectors[reader->curved_slot];
    uint64_t taken = 0, before = piece->growth;
    while (taken < *rows && piece->growth - before < room) {
        size_t first = geometries->count, step = piece->growth ? 1 : (size_t)SM_MIN(*rows - taken, FEW_ROWS);
        SM_TRY(sm_pqr_cursor_read(&reader->cursors[reader->curved_slot], step, geometries, error));
        for (size_t i = first; i < geometries->count; i++)
            piece->growth += sm_arc_growth_of(&reader->growth, sm_pqr_vector_get(geometries, 0, i));
        taken += step;
    }
    *rows = taken;
    return SM_OK;
}

/* Adds as many rows as should fill the piece, going by the pages in hand, and at least one. */
static sm_status add_rows(parquet_reader *reader, parquet_piece *piece, bool *is_full, sm_error *error)
{
    uint64_t target = sm_pqr_piece_bytes(reader->base.job), cost = reader->base.row_cost + 1,
             rows = reader->rows_left;
    for (size_t i = 0; i < reader->cursor_count; i++)
        SM_TRY(sm_pqr_cursor_forecast(&reader->cursors[i], &cost, &rows, error));
    rows = SM_MIN(rows, SM_MAX((target - piece->base.bytes) / cost, 1));
    if (reader->curved_slot != UNREAD)
        SM_TRY(add_curved_rows(reader, piece, target - piece->base.bytes, &rows, error));
    piece->rows += (size_t)rows;
    piece->base.bytes = (uint64_t)piece->rows * (reader->base.row_cost + 1);
    for (size_t i = 0; i < reader->cursor_count; i++) {
        if (i != reader->curved_slot)
            SM_TRY(sm_pqr_cursor_read(&reader->cursors[i], (size_t)rows, &piece->vectors[i], error));
        piece->base.bytes += sm_pqr_vector_bytes(&piece->vectors[i]);
    }
    piece->base.bytes += piece->growth;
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

/* For the advice on --memory, after a row has not fitted. Only its pages bound the size of a list. */
static void note_unread_feature(parquet_reader *reader, const parquet_piece *piece)
{
    uint64_t size = 0;
    for (size_t i = 0; i < reader->group.chunk_count; i++) {
        if (reader->slots[i] == UNREAD)
            continue;
        sm_pqr_cursor *cursor = &reader->cursors[reader->slots[i]];
        bool is_long_list =
            cursor->leaf->max_repetition && piece->vectors &&
            sm_pqr_vector_bytes(&piece->vectors[reader->slots[i]]) > reader->base.job->plan.piece_bytes;
        size += is_long_list ? sm_pqr_pages_largest(&cursor->pages, &reader->group.chunks[i])
                             : cursor->values.cost;
    }
    sm_job_note_feature(reader->base.job, size, piece->base.record);
}

static sm_status claim(sm_reader *base, sm_piece *piece, sm_error *error)
{
    parquet_reader *reader = (parquet_reader *)base;
    sm_status status = cut_piece(reader, (parquet_piece *)piece, error);
    if (status == SM_ERROR_MEMORY && base->job->budget.refused)
        note_unread_feature(reader, (parquet_piece *)piece);
    return status;
}

static void find_box(const parquet_reader *reader, const parquet_piece *piece, const sm_pqr_leaf *leaves[4],
                     const sm_pqr_vector *vectors[4])
{
    for (size_t side = 0; side < 4; side++) {
        size_t leaf = reader->geo.box[side]->first_leaf;
        leaves[side] = &reader->layout.leaves[leaf];
        vectors[side] = &piece->vectors[reader->slots[leaf]];
    }
}

static sm_status check_geometry(const parquet_reader *reader, const parquet_piece *piece, sm_batch *batch,
                                sm_error *error)
{
    const sm_pqr_geo *geo = &reader->geo;
    sm_pqr_promises promises = { .chunk = &piece->geometry_chunk,
                                 .is_counterclockwise = geo->is_counterclockwise && !geo->is_spherical };
    if (geo->box_is_declared)
        find_box(reader, piece, promises.box_leaves, promises.box_vectors);
    return sm_pqr_check_geometry(&promises, batch, error);
}

static sm_status confirm_covering(const parquet_reader *reader, const parquet_piece *piece, sm_batch *batch,
                                  sm_error *error)
{
    const sm_pqr_leaf *leaves[4];
    const sm_pqr_vector *vectors[4];
    SM_TRY(sm_batch_status(batch, error));
    find_box(reader, piece, leaves, vectors);
    size_t row = sm_pqr_find_other_box(leaves, vectors, batch);
    if (row == batch->rows)
        return SM_OK;
    sm_span side = sm_span_of(reader->geo.box[0]->name), name = { side.data, side.size - strlen(".xmin") };
    sm_error_set(error, SM_ERROR_DATA, NULL,
                 "column %s was the geometry's box in the first rows, but is not here; pass --column-type "
                 "%s=double to keep it, or --exclude %s",
                 SM_EXCERPT(name), SM_EXCERPT(side), SM_EXCERPT(name));
    error->record = batch->records[row];
    return SM_ERROR_DATA;
}

static sm_status decode(const sm_reader *base, sm_piece *base_piece, sm_batch *batch, sm_error *error)
{
    const parquet_reader *reader = (const parquet_reader *)base;
    const parquet_piece *piece = (const parquet_piece *)base_piece;
    const sm_pqr_leaf *leaves = reader->layout.leaves;
    SM_TRY(sm_batch_resize(batch, piece->rows, error));
    for (size_t row = 0; row < piece->rows; row++)
        batch->records[row] = piece->first_row + row + 1;
    for (size_t i = 0; i < base->wanted->count; i++) {
        const sm_pqr_column *column = column_of(reader, &base->wanted->fields[i]);
        const sm_pqr_vector *vectors = &piece->vectors[reader->slots[column->first_leaf]];
        /* Only verify gets this far with an obstacle, and has checked its pages. */
        if (column->obstacle || sm_pqr_holds_only_nulls(&reader->layout, column->node))
            sm_column_set_nulls(&batch->columns[i], 0, piece->rows);
        else if (!sm_pqr_is_leaf(column->node))
            SM_TRY(sm_pqr_fill_nested(column->node, leaves, vectors, batch, i, error));
        else
            SM_TRY(sm_pqr_fill_flat(&leaves[column->first_leaf], vectors, batch, i, error));
    }
    if (reader->geo.leaf_count) {
        size_t first = reader->geo.first_leaf;
        SM_TRY(sm_pqr_fill_geometry(&reader->geo, &leaves[first], &piece->vectors[reader->slots[first]],
                                    batch, error));
        if (reader->is_verifying)
            SM_TRY(check_geometry(reader, piece, batch, error));
        if (reader->doubts_covering)
            SM_TRY(confirm_covering(reader, piece, batch, error));
    }
    return sm_batch_status(batch, error);
}

static sm_pqr_opened opened_by(const sm_reader *base)
{
    const parquet_reader *reader = (const parquet_reader *)base;
    return (sm_pqr_opened){ &reader->file, &reader->footer, &reader->layout, &reader->geo };
}

static sm_status describe(sm_reader *base, bool as_json, sm_buffer *into, sm_error *error)
{
    return sm_pqr_describe(opened_by(base), as_json, into, error);
}

static sm_status list_row_groups(sm_reader *base, sm_row_group_visitor *visit, void *context, sm_error *error)
{
    return sm_pqr_list_row_groups(opened_by(base), visit, context, error);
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
    sm_free(budget, reader->ranges);
    sm_free(budget, reader->crosses);
    sm_arc_growth_free(&reader->growth);
    sm_pqr_prefetch_free(&reader->prefetch);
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
    .list_row_groups = list_row_groups,
    .free_piece = free_piece,
    .close = close_reader,
};
