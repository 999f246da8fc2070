/* The job's thread steps through the table and packs its rows: as records where it walks the pages itself,
 * and as cells where SQLite does. Workers turn those into columns. */
#ifdef SM_HAVE_SQLITE

#include <inttypes.h>

#include "base/json.h"
#include "gpkg/blob.h"
#include "gpkg/contents.h"
#include "gpkg/dataset.h"
#include "gpkg/direct.h"
#include "gpkg/gpkg.h"
#include "gpkg/layer.h"
#include "gpkg/rtree_check.h"
#include "gpkg/search.h"
#include "gpkg/types.h"
#include "model/arc_growth.h"
#include "model/curves.h"
#include "model/text/cells.h"

typedef struct {
    sm_reader base;
    sm_dataset *dataset;
    sm_db db;
    sm_gpkg_layer layer;
    sqlite3_stmt *rows; /* The key, the geometry if there is one, then the fields that are wanted. */
    uint64_t claimed;   /* Rows so far, with those that a search passed over. */
    bool at_end, hides_key, is_verifying;
    uint32_t allowed_types;
    sm_arc_growth growth;
    sm_rtree_check index;
    sm_gpkg_search search;
    sm_gpkg_direct direct; /* While that is open, there is no statement. */
} gpkg_reader;

typedef struct {
    sm_piece base;
    uint64_t first_record;
    size_t rows;
    uint64_t passed; /* Rows that a search passed over. */
    size_t growth;   /* About how many bytes its curves add as they become lines. */
    /* In a search, each row starts with its record. If the index is being checked, with its sm_box from
     * there. */
    sm_buffer cells;
    sm_buffer unpacked; /* The sm_cells of the row that is being decoded. */
} gpkg_piece;

static sm_status list_layers(sm_job *job, sm_dataset *dataset, sm_layer_visitor *visit, void *context,
                             sm_error *error)
{
    sm_db db = { 0 };
    sm_status status = sm_gpkg_borrow(dataset, job, &db, error);
    if (status == SM_OK)
        status = sm_gpkg_visit_layers(&db, visit, context, error);
    sm_gpkg_give_back(dataset, &db);
    return status;
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    gpkg_reader *reader = (gpkg_reader *)base;
    const sm_gpkg_layer *layer = &reader->layer;
    reader->dataset = request->dataset;
    reader->is_verifying = request->is_verifying;
    if (reader->is_verifying && !request->skips_file_check)
        SM_TRY(sm_gpkg_check_pages(reader->dataset, base->job, error));
    SM_TRY(sm_gpkg_borrow(reader->dataset, base->job, &reader->db, error));
    sm_db_watch(&reader->db, "opening");
    SM_TRY(sm_db_run(&reader->db, error, "BEGIN"));
    SM_TRY(sm_gpkg_layer_load(&reader->layer, &reader->db, base, request, error));

    base->layer = layer->table;
    base->typing = SM_TYPES_DECLARED;
    reader->allowed_types = sm_gpkg_layer_types(layer);
    /* The declared extent may be loose after edits, so `verify` leaves it to check_geometry. */
    base->declares_extent = !reader->is_verifying && layer->geometry && !sm_box_is_empty(&layer->box);
    base->declared_extent = SM_EMPTY_EXTENT;
    base->declared_extent.box = layer->box;
    base->declared_extent.types = layer->kind ? reader->allowed_types : 0;
    return SM_OK;
}

static sm_status prepare_rows(gpkg_reader *reader, sm_error *error)
{
    const sm_reader *base = &reader->base;
    const sm_gpkg_layer *layer = &reader->layer;
    sm_buffer sql = sm_buffer_on(&base->job->budget);
    if (layer->key)
        sm_sql_append_name(&sql, layer->key);
    else
        sm_buffer_format(&sql, "NULL");
    if (base->schema.has_geometry) {
        sm_buffer_byte(&sql, ',');
        sm_sql_append_name(&sql, layer->geometry);
    }
    for (size_t i = 0; i < base->wanted->count; i++) {
        sm_buffer_byte(&sql, ',');
        sm_sql_append_name(&sql, layer->fields.fields[base->wanted->fields[i].origin].name);
    }
    sm_status status = sm_buffer_status(&sql, error);
    if (status == SM_OK && reader->search.keys)
        status = sm_db_prepare(&reader->db, &reader->rows, error, "SELECT %s FROM \"%w\" WHERE \"%w\" = ?",
                               sql.data, layer->table, layer->key);
    else if (status == SM_OK)
        status = sm_db_prepare(&reader->db, &reader->rows, error, "SELECT %s FROM \"%w\"%s", sql.data,
                               layer->table, layer->key ? " ORDER BY 1" : "");
    sm_buffer_free(&sql);
    SM_TRY(status);
    if (reader->is_verifying && base->schema.has_geometry && layer->index && layer->key)
        SM_TRY(sm_rtree_check_open(&reader->index, &reader->db, layer->index, error));
    /* A table gives a row every few steps. A view can take any time over one. */
    sm_db_watch(&reader->db, layer->key ? NULL : "converting");
    return SM_OK;
}

static sm_status start(sm_reader *base, sm_error *error)
{
    gpkg_reader *reader = (gpkg_reader *)base;
    const sm_gpkg_layer *layer = &reader->layer;
    const sm_field *key = sm_schema_primary_key(&layer->fields);
    reader->hides_key =
        key && key->is_peeked && !sm_schema_primary_key(base->wanted) && !base->job->options.columns;
    reader->growth = sm_arc_growth_begin(base);
    sm_gpkg_dataset *file = reader->dataset->shared;
    bool is_table;
    SM_TRY(sm_db_has_table(&reader->db, layer->table, &is_table, error));
    if (!is_table)
        SM_TRY(sm_db_reopen_for_view(&reader->db, error));
    if (!file->has_views && !reader->is_verifying) /* No other connection will be made. */
        sm_member_drop_name(&file->member);
    /* --row-id needs each row's exact place, so there the file's own count of rows is not enough. */
    if (base->region && base->schema.has_geometry && !reader->is_verifying && file->has_rtree_module)
        SM_TRY(sm_gpkg_search_open(&reader->search, &reader->db, layer, base->region,
                                   key && key->is_peeked && !base->job->options.row_id, error));
    /* `verify` leaves it to SQLite, whose reading is a check of our writing. */
    if (is_table && file->mode == SM_DB_READ_ONLY && !reader->search.keys && !reader->is_verifying)
        SM_TRY(sm_gpkg_direct_open(&reader->direct, &reader->db, &file->member.file, layer, base, error));
    return reader->direct.positions ? SM_OK : prepare_rows(reader, error);
}

/* SQLite loads a row on its own heap. Under --memory, it must refuse one that the budget could not hold. */
static void limit_row_size(gpkg_reader *reader)
{
    const sm_budget *budget = &reader->base.job->budget;
    if (budget->limit)
        sqlite3_limit(reader->db.handle, SQLITE_LIMIT_LENGTH, (int)SM_MIN(budget->limit / 3, INT32_MAX));
}

/* Measures the next row without loading it, so that the job can say what --memory would do. */
static sm_status fail_large_row(gpkg_reader *reader, sm_error *error)
{
    const sm_gpkg_layer *layer = &reader->layer;
    int64_t key = 0;
    uint64_t size = 0;
    if (layer->key)
        SM_TRY(sm_db_integer(&reader->db, &key, error,
                             "SELECT \"%w\" FROM \"%w\" ORDER BY 1 LIMIT 1 OFFSET %lld", layer->key,
                             layer->table, (long long)reader->claimed));
    for (int i = 1; layer->key && i < sqlite3_column_count(reader->rows); i++) {
        sqlite3_blob *value = NULL;
        const char *column = sqlite3_column_name(reader->rows, i);
        if (column &&
            sqlite3_blob_open(reader->db.handle, "main", layer->table, column, key, 0, &value) == SQLITE_OK)
            size += (uint64_t)sqlite3_blob_bytes(value);
        sqlite3_blob_close(value);
    }
    sm_job *job = reader->base.job;
    sm_job_note_feature(job, size, reader->claimed + 1);
    if (job->budget.limit) /* SQLite may have refused the row on the budget's behalf. */
        job->budget.refused = SM_MAX(size, job->budget.limit);
    return sm_fail_memory(error);
}

static sm_status check_key(const gpkg_reader *reader, int64_t key, sm_error *error)
{
    if (reader->hides_key && (uint64_t)key != reader->claimed + 1)
        return sm_fail(error, SM_ERROR_DATA, reader->base.path,
                       "its keys have gaps, though its count of rows says otherwise; keep them with "
                       "--column-type %s=int64, or --exclude them",
                       SM_EXCERPT(sm_span_of(reader->layer.key)));
    return SM_OK;
}

/* `size` is that of the row that is next to be claimed. */
static void note_size(const gpkg_reader *reader, gpkg_piece *piece, uint64_t size)
{
    if (size > reader->base.job->plan.piece_bytes) {
        piece->base.record = reader->claimed + 1;
        sm_job_note_feature(reader->base.job, size, piece->base.record);
    }
}

static bool reads_curves(const gpkg_reader *reader)
{
    return reader->base.has_curves && reader->base.schema.has_geometry;
}

/* A row's cost allows only for a small curve. */
static void add_growth(gpkg_reader *reader, gpkg_piece *piece, const sm_cell *geometry)
{
    sm_gpkg_blob blob;
    if (geometry->tag == SM_CELL_BLOB && !sm_gpkg_blob_parse(geometry->bytes, &blob))
        piece->growth += sm_arc_growth_of(&reader->growth, blob.wkb);
}

static sm_status pack_row(gpkg_reader *reader, gpkg_piece *piece, sm_error *error)
{
    int64_t key = sqlite3_column_int64(reader->rows, 0);
    SM_TRY(check_key(reader, key, error));
    if (reader->index.db) {
        sm_box box;
        SM_TRY(sm_rtree_check_row(&reader->index, key, &box, error));
        sm_buffer_append(&piece->cells, &box, sizeof box);
    }
    if (reader->search.keys)
        sm_buffer_append(&piece->cells, &(uint64_t){ reader->claimed + 1 }, sizeof(uint64_t));
    size_t start = piece->cells.size;
    sm_db_pack_row(reader->rows, 1, &piece->cells);
    if (piece->cells.failed)
        return fail_large_row(reader, error);
    note_size(reader, piece, piece->cells.size - start);
    if (reads_curves(reader)) {
        const uint8_t *at = piece->cells.data + start;
        sm_cell geometry = sm_cell_next(&at);
        add_growth(reader, piece, &geometry);
    }
    reader->claimed++;
    piece->rows++;
    return SM_OK;
}

static sm_status take_next_record(gpkg_reader *reader, gpkg_piece *piece, sm_error *error)
{
    sm_walk *walk = &reader->direct.walk;
    bool has_row;
    SM_TRY(sm_walk_next(walk, &has_row, error));
    reader->at_end = !has_row;
    if (!has_row)
        return SM_OK;
    SM_TRY(check_key(reader, walk->key, error));
    note_size(reader, piece, walk->size);
    reader->claimed++;
    piece->rows++;
    size_t start = piece->cells.size;
    SM_TRY(sm_gpkg_direct_pack(&reader->direct, &piece->cells, error));
    if (!reads_curves(reader))
        return SM_OK;
    const uint8_t *at = piece->cells.data + start;
    sm_cell *cells = (void *)sm_buffer_reserve(&piece->unpacked, reader->direct.count * sizeof *cells);
    if (!cells)
        return sm_fail_memory(error);
    if (sm_gpkg_direct_unpack(&reader->direct, &at, cells)) /* Decoding reports a damaged record. */
        add_growth(reader, piece, &cells[reader->direct.positions[0]]);
    return SM_OK;
}

static sm_status step(gpkg_reader *reader, bool *has_row, sm_error *error)
{
    int result = sqlite3_step(reader->rows);
    if (result == SQLITE_TOOBIG && reader->base.job->budget.limit)
        return fail_large_row(reader, error);
    *has_row = result == SQLITE_ROW;
    return sm_db_status(&reader->db, result, error);
}

static sm_status take_next_row(gpkg_reader *reader, gpkg_piece *piece, sm_error *error)
{
    bool has_row;
    SM_TRY(step(reader, &has_row, error));
    reader->at_end = !has_row;
    return has_row ? pack_row(reader, piece, error) : SM_OK;
}

static sm_status take_found_row(gpkg_reader *reader, gpkg_piece *piece, sm_error *error)
{
    int64_t key;
    uint64_t passed;
    SM_TRY(sm_gpkg_search_next(&reader->search, &key, &passed, error));
    reader->claimed += passed;
    piece->passed += passed;
    reader->at_end = reader->search.at_end;
    if (reader->at_end)
        return SM_OK;
    bool has_row;
    sqlite3_reset(reader->rows);
    sqlite3_bind_int64(reader->rows, 1, key);
    SM_TRY(step(reader, &has_row, error));
    return has_row ? pack_row(reader, piece, error) : SM_OK;
}

static sm_status claim(sm_reader *base, sm_piece *base_piece, sm_error *error)
{
    gpkg_reader *reader = (gpkg_reader *)base;
    gpkg_piece *piece = (gpkg_piece *)base_piece;
    size_t wanted = base->job->plan.piece_bytes, row_cost = base->row_cost;
    piece->cells.budget = piece->unpacked.budget = &base->job->budget;
    sm_buffer_reset(&piece->cells, 2 * wanted);
    piece->rows = piece->growth = 0;
    piece->passed = 0;
    piece->first_record = base_piece->record = reader->claimed + 1;
    limit_row_size(reader);
    while (!reader->at_end && piece->cells.size + piece->growth + piece->rows * row_cost < wanted) {
        if (reader->direct.positions)
            SM_TRY(take_next_record(reader, piece, error));
        else
            SM_TRY(reader->search.keys ? take_found_row(reader, piece, error)
                                       : take_next_row(reader, piece, error));
    }
    base_piece->bytes = piece->cells.size;
    base_piece->fraction =
        base->declared_rows ? SM_MIN((double)reader->claimed / (double)base->declared_rows, 1.0) : -1;
    base_piece->at_end = !piece->rows && !piece->passed;
    if (!base_piece->at_end)
        return SM_OK;
    SM_TRY(sm_rtree_check_end(&reader->index, error));
    return sm_member_finish(&((sm_gpkg_dataset *)reader->dataset->shared)->member, error);
}

static sm_box widened_to_floats(const sm_box *box)
{
    return (sm_box){ nextafterf((float)box->xmin, -INFINITY), nextafterf((float)box->ymin, -INFINITY),
                     nextafterf((float)box->xmax, INFINITY), nextafterf((float)box->ymax, INFINITY) };
}

/* Returns how the file belies a geometry, or NULL. `blob` is NULL for a null. */
static const char *check_geometry(const gpkg_reader *reader, const sm_gpkg_blob *blob, sm_span wkb,
                                  const sm_box *indexed)
{
    const sm_gpkg_layer *layer = &reader->layer;
    sm_box box = blob ? sm_wkb_box(wkb) : SM_EMPTY_BOX, extent = widened_to_floats(&layer->box);
    bool is_empty = sm_box_is_empty(&box);
    if (reader->base.has_curves)
        box = sm_curves_inner_box(box);
    if (indexed && (is_empty ? !sm_box_is_empty(indexed) : !sm_box_holds(indexed, &box)))
        return "the spatial index does not match the geometry";
    if (!blob)
        return NULL;
    if (!(reader->allowed_types & sm_wkb_type_bit(sm_load_u32(wkb.data + 1))))
        return "the geometry is not of the type that the layer declares";
    if (blob->srs_id != layer->srs_id)
        return "the geometry's srs_id is not the layer's";
    if (blob->is_empty != is_empty)
        return "the geometry's header is wrong about its being empty";
    if (!is_empty && blob->has_envelope && !sm_box_holds(&blob->envelope, &box))
        return "the geometry's envelope does not hold it";
    if (!is_empty && !sm_box_is_empty(&layer->box) && !sm_box_holds(&extent, &box))
        return "the geometry lies outside the layer's declared extent";
    return NULL;
}

static sm_status decode_geometry(const gpkg_reader *reader, const sm_cell *cell, const sm_box *indexed,
                                 sm_batch *batch, size_t row, sm_error *error)
{
    sm_column *column = &batch->geometry;
    sm_gpkg_blob blob;
    const char *fault = NULL;
    sm_column_set_null(column, row);
    if (cell->tag != SM_CELL_NULL) {
        if ((fault = sm_gpkg_blob_parse(cell->bytes, &blob)))
            return sm_batch_reject(batch, row, error, "%s", fault);
        SM_TRY(sm_batch_import_geometry(batch, row, blob.wkb, error));
        if (!column->valid[row])
            return SM_OK;
    }
    if (reader->is_verifying)
        fault = column->valid[row] ? check_geometry(reader, &blob, sm_column_get(column, row), indexed)
                                   : check_geometry(reader, NULL, (sm_span){ 0 }, indexed);
    if (!fault)
        return SM_OK;
    sm_error_set(error, SM_ERROR_MISMATCH, NULL, "%s", fault);
    sm_error_locate(error, reader->base.path, batch->records[row]);
    return SM_ERROR_MISMATCH;
}

/* The cells are in the order of a record if the pages are walked, and else in that of the statement. */
static sm_status decode_row(const gpkg_reader *reader, const sm_cell *cells, const sm_box *indexed,
                            sm_batch *batch, size_t row, sm_error *error)
{
    const sm_schema *schema = batch->schema;
    const size_t *positions = reader->direct.positions;
    if (schema->has_geometry)
        SM_TRY(decode_geometry(reader, &cells[positions ? positions[0] : 0], indexed, batch, row, error));
    for (size_t i = 0, next = schema->has_geometry; i < schema->count; i++, next++) {
        const sm_cell *cell = &cells[positions ? positions[next] : next];
        if (!sm_gpkg_unpack_plain(cell, schema->fields[i].type, &batch->columns[i], row))
            SM_TRY(sm_gpkg_unpack_value(*cell, batch, i, row, error));
    }
    return SM_OK;
}

static sm_status decode(const sm_reader *base, sm_piece *base_piece, sm_batch *batch, sm_error *error)
{
    const gpkg_reader *reader = (const gpkg_reader *)base;
    gpkg_piece *piece = (gpkg_piece *)base_piece;
    const sm_schema *schema = batch->schema;
    const uint8_t *at = piece->cells.data;
    size_t count = schema->count + schema->has_geometry;
    sm_cell *cells =
        (void *)sm_buffer_reserve(&piece->unpacked, SM_MAX(count, reader->direct.count) * sizeof *cells);
    if (!cells)
        return sm_fail_memory(error);
    SM_TRY(sm_batch_resize(batch, piece->rows, error));
    batch->counts.rows_filtered += piece->passed;
    for (size_t row = 0; row < piece->rows; row++) {
        sm_box indexed;
        batch->records[row] = piece->first_record + row;
        if (reader->search.keys) {
            batch->records[row] = sm_load_u64(at);
            at += sizeof(uint64_t);
        }
        if (reader->index.db) {
            memcpy(&indexed, at, sizeof indexed);
            at += sizeof indexed;
        }
        for (size_t i = 0; !reader->direct.positions && i < count; i++)
            cells[i] = sm_cell_next(&at);
        if (reader->direct.positions && !sm_gpkg_direct_unpack(&reader->direct, &at, cells))
            return sm_fail(error, SM_ERROR_DATA, base->path,
                           "the database is damaged: record %" PRIu64 " does not match its header",
                           batch->records[row]);
        SM_TRY(decode_row(reader, cells, reader->index.db ? &indexed : NULL, batch, row, error));
    }
    return sm_batch_status(batch, error);
}

static sm_status describe(sm_reader *base, bool as_json, sm_buffer *into, sm_error *error)
{
    gpkg_reader *reader = (gpkg_reader *)base;
    const sm_gpkg_layer *layer = &reader->layer;
    int64_t version;
    SM_TRY(sm_db_integer(&reader->db, &version, error, "PRAGMA %s.user_version", reader->db.schema));
    int major = version >= 10000 ? (int)(version / 10000) : 1,
        minor = version >= 10000 ? (int)(version / 100 % 100) : 0;
    if (as_json) {
        sm_buffer_format(into, ",\"geopackage_version\":\"%d.%d\",\"spatial_index\":%s,\"layer\":", major,
                         minor, layer->index ? "true" : "false");
        sm_json_append_string(into, sm_span_of(layer->table));
    } else {
        sm_buffer_format(into, "GeoPackage version: %d.%d\nspatial index: %s\nlayer: %s\n", major, minor,
                         layer->index ? "yes" : "no", SM_EXCERPT(sm_span_of(layer->table)));
    }
    return sm_buffer_status(into, error);
}

static void free_piece(sm_reader *base, sm_piece *piece)
{
    (void)base;
    sm_buffer_free(&((gpkg_piece *)piece)->cells);
    sm_buffer_free(&((gpkg_piece *)piece)->unpacked);
}

static void close_reader(sm_reader *base)
{
    gpkg_reader *reader = (gpkg_reader *)base;
    sm_rtree_check_close(&reader->index);
    sm_gpkg_search_close(&reader->search);
    sm_gpkg_direct_close(&reader->direct, &base->job->budget);
    sqlite3_finalize(reader->rows);
    sm_arc_growth_free(&reader->growth);
    sm_gpkg_give_back(reader->dataset, &reader->db);
    sm_gpkg_layer_free(&reader->layer, &base->job->budget);
}

const sm_reader_ops sm_gpkg_reader = {
    .list_files = sm_gpkg_list_files,
    .list_layers = list_layers,
    .close_dataset = sm_gpkg_close_dataset,
    .reader_size = sizeof(gpkg_reader),
    .piece_size = sizeof(gpkg_piece),
    .open = open_reader,
    .start = start,
    .claim = claim,
    .decode = decode,
    .describe = describe,
    .free_piece = free_piece,
    .close = close_reader,
};

#endif
