#include "shapefile/shapefile.h"

#include "base/json.h"
#include "shapefile/columns.h"
#include "shapefile/cut.h"
#include "shapefile/geometry.h"

/* How much of the .shp is searched for a real measure at first. A later one makes the job start again. */
#define MEASURE_PROBE (4 * SM_MIB)

typedef struct {
    sm_reader base;
    sm_shp_layer layer;
    sm_shp_form form;
    sm_shp_cutter cutter;
    sm_dbf_memo memo;
    unsigned text_kinds; /* Gathered from the pieces. */
} shp_reader;

typedef struct {
    sm_piece base;
    sm_shp_cut cut;
    sm_dbf_columns columns;
    sm_shape_scratch scratch;
} shp_piece;

typedef struct {
    shp_reader *reader;
    bool is_shard;
    sm_shp_cut cut;
} measure_search;

static sm_status search_measures(void *context, sm_error *error)
{
    measure_search *search = context;
    shp_reader *reader = search->reader;
    sm_job *job = reader->base.job;
    /* Shards must agree with no word between them, so each looks until it finds one. */
    uint64_t limit = search->is_shard ? UINT64_MAX : MEASURE_PROBE;
    sm_shp_cutter cutter = { .end = reader->layer.count, .row_cost = 32, .with_shapes = true };
    while (cutter.next < cutter.end && cutter.shape_bytes < limit && !reader->form.has_m) {
        sm_span records, record;
        SM_TRY(sm_shp_cut_next(&reader->layer, &cutter, job, &search->cut, error));
        SM_TRY(sm_shp_bytes_view(&search->cut.shapes, &records, error));
        for (size_t i = 0; i < search->cut.count && !reader->form.has_m; i++) {
            uint32_t size = sm_load_u32(search->cut.sizes.data + 4 * i);
            sm_shp_shape shape;
            sm_error ignored; /* A bad record is reported when it is converted. */
            reader->form.has_m = size >= SM_SHP_RECORD_HEADER && sm_span_take(&records, size, 1, &record) &&
                                 sm_shp_shape_parse(record, &shape, &ignored) == SM_OK &&
                                 sm_shp_shape_has_measure(&shape);
        }
        if (cutter.shape_bytes > MEASURE_PROBE)
            SM_TRY(sm_job_progress(job, "looking for measures", cutter.next,
                                   (double)cutter.next / (double)cutter.end, error));
    }
    return SM_OK;
}

static sm_status settle_form(shp_reader *reader, const sm_read_request *request, sm_error *error)
{
    reader->form.shape_type = reader->layer.shape_type;
    if (!sm_shp_type_allows_m(reader->form.shape_type) ||
        sm_job_has(reader->base.job, SM_DROP_M | SM_FORCE_2D))
        return SM_OK;
    reader->form.has_m = request->has_measures;
    measure_search search = { .reader = reader, .is_shard = request->shard_count > 1 };
    sm_status status = sm_window_guard(search_measures, &search, error);
    sm_shp_cut_free(&search.cut);
    sm_member_rewind(&reader->layer.set.files[SM_SHP]);
    reader->form.watches_m = !reader->form.has_m;
    return status;
}

static sm_status read_crs(void *context, sm_error *error)
{
    shp_reader *reader = context;
    sm_job *job = reader->base.job;
    sm_buffer text = sm_buffer_on(&job->budget);
    sm_status status = sm_shp_set_read_text(&reader->layer.set, SM_PRJ, &text, error);
    if (status == SM_OK && text.size)
        status = sm_crs_from_wkt(job, sm_buffer_span(&text), reader->layer.set.files[SM_PRJ].path,
                                 &reader->base.schema.crs, error);
    sm_buffer_free(&text);
    return status;
}

static sm_status open_geometry(shp_reader *reader, const sm_read_request *request, sm_error *error)
{
    sm_reader *base = &reader->base;
    SM_TRY(settle_form(reader, request, error));
    uint32_t code = sm_shp_form_code(reader->form);
    base->schema.geometry_types = code ? sm_wkb_type_bit(code) : 0;

    const uint8_t *box = reader->layer.header + SM_SHP_EXTENT_AT;
    base->declared_extent = SM_EMPTY_EXTENT;
    base->declared_extent.types = base->schema.geometry_types;
    base->declared_extent.box =
        (sm_box){ sm_load_f64(box), sm_load_f64(box + 8), sm_load_f64(box + 16), sm_load_f64(box + 24) };
    const sm_box *stated = &base->declared_extent.box;
    base->declares_extent =
        code && reader->layer.count && isfinite(stated->xmin + stated->ymin + stated->xmax + stated->ymax);
    return sm_reader_load_crs(base, read_crs, reader, error);
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    shp_reader *reader = (shp_reader *)base;
    sm_shp_layer *layer = &reader->layer;
    SM_TRY(
        sm_shp_layer_open_dataset(layer, base->job, request->dataset, &base->schema, &base->counts, error));
    if (layer->has_shapes)
        SM_TRY(open_geometry(reader, request, error));

    /* Counts and shard numbers have 32 bits, so the products fit. */
    uint64_t shards = request->shard_count, shard = request->shard_index;
    base->first_record = reader->cutter.next = layer->count * shard / shards;
    reader->cutter.end = layer->count * (shard + 1) / shards;
    base->typing = SM_TYPES_DECLARED;
    base->declares_rows = true;
    base->declared_rows = layer->count;
    return SM_OK;
}

static sm_status start_reader(sm_reader *base, sm_error *error)
{
    shp_reader *reader = (shp_reader *)base;
    sm_shp_layer *layer = &reader->layer;
    bool reads_memos = false;
    for (size_t i = 0; i < base->wanted->count; i++) {
        const sm_field *field = &base->wanted->fields[i];
        const sm_dbf_field *stored = &layer->table.fields[field->origin];
        SM_TRY(sm_dbf_check_type(stored, field, error));
        reads_memos |= stored->storage == SM_DBF_MEMO || stored->storage == SM_DBF_BINARY_MEMO;
    }
    if (reads_memos)
        SM_TRY(sm_dbf_memo_open(&reader->memo, &layer->set.files[SM_DBT], &layer->set.files[SM_FPT],
                                layer->table.version, error));
    uint64_t memo_cost = reader->memo.file ? reader->memo.file->size / (layer->count + 1) : 0;
    reader->cutter.row_cost = sizeof(uint32_t) + base->row_cost + layer->table.row_size + memo_cost;
    reader->cutter.with_rows = layer->has_rows;
    reader->cutter.furthest = SM_SHP_HEADER;
    return SM_OK;
}

/* A late measure is all that shapes can add to the types. */
static bool reads_shapes(const shp_reader *reader, const sm_piece *piece)
{
    return reader->layer.has_shapes && (!piece->types_only || reader->form.watches_m);
}

static sm_status claim_piece(sm_reader *base, sm_piece *base_piece, sm_error *error)
{
    shp_reader *reader = (shp_reader *)base;
    shp_piece *piece = (shp_piece *)base_piece;
    sm_shp_cutter *cutter = &reader->cutter;
    base_piece->at_end = cutter->next == cutter->end;
    if (base_piece->at_end)
        return base_piece->types_only ? SM_OK : sm_shp_layer_finish(&reader->layer, cutter->furthest, error);
    cutter->with_shapes = reads_shapes(reader, base_piece);
    SM_TRY(sm_shp_cut_next(&reader->layer, cutter, base->job, &piece->cut, error));
    base_piece->bytes = piece->cut.cost;
    base_piece->record = piece->cut.first + 1;
    base_piece->fraction =
        (double)(cutter->next - base->first_record) / (double)(cutter->end - base->first_record);
    return SM_OK;
}

static sm_status decode_rows(const shp_reader *reader, shp_piece *piece, sm_batch *batch, sm_error *error)
{
    sm_dbf_columns *columns = &piece->columns;
    sm_dbf_columns_bind(columns, &reader->layer.table, &reader->memo, &batch->job->budget);
    /* Text cannot widen, unless it is given a type. A row that is skipped for its text must not widen
     * anything either. */
    columns->skips_text = piece->base.types_only && !sm_job_has(batch->job, SM_SKIP_BAD_ROWS) &&
                          !batch->job->options.column_types;
    sm_span rows;
    SM_TRY(sm_shp_bytes_view(&piece->cut.rows, &rows, error));
    SM_TRY(sm_dbf_decode_columns(columns, rows, batch, error));
    for (size_t row = rows.size / columns->table->row_size; row < batch->rows; row++)
        SM_TRY(sm_batch_reject(batch, row, error, "the .dbf is truncated: this record lies past its end"));
    return SM_OK;
}

static sm_status decode_shapes(const shp_reader *reader, shp_piece *piece, sm_batch *batch, sm_error *error)
{
    if (!reads_shapes(reader, &piece->base)) {
        sm_column_set_nulls(&batch->geometry, 0, batch->rows);
        batch->widenings.geometry_types = batch->schema->geometry_types;
        return SM_OK;
    }
    sm_span records;
    SM_TRY(sm_shp_bytes_view(&piece->cut.shapes, &records, error));
    return sm_shp_decode_geometry(reader->form, records, (const void *)piece->cut.sizes.data, &piece->scratch,
                                  batch, error);
}

static sm_status decode_piece(const sm_reader *base, sm_piece *base_piece, sm_batch *batch, sm_error *error)
{
    const shp_reader *reader = (const shp_reader *)base;
    shp_piece *piece = (shp_piece *)base_piece;
    sm_shp_cut *cut = &piece->cut;
    size_t keep = base->job->plan.piece_bytes;
    SM_TRY(sm_batch_resize(batch, cut->count, error));
    for (size_t row = 0, count = cut->count; row < count; row++)
        batch->records[row] = cut->first + row + 1;

    if (base->region && reads_shapes(reader, base_piece)) {
        sm_span records;
        SM_TRY(sm_shp_bytes_view(&cut->shapes, &records, error));
        sm_shp_filter_by_box(base->region, records, (const void *)cut->sizes.data, batch);
    }
    if (reader->layer.has_rows) { /* Before the shapes, because it tells which records are deleted. */
        sm_status status = decode_rows(reader, piece, batch, error);
        sm_shp_bytes_drop(&cut->rows, 2 * keep);
        sm_buffer_reset(&piece->columns.text, keep);
        if (status != SM_OK) {
            sm_error_locate(error, reader->layer.set.files[SM_DBF].path, 0);
            return status;
        }
    }
    if (!base->schema.has_geometry)
        return sm_batch_status(batch, error);
    sm_shape_scratch_reset(&piece->scratch, &base->job->budget, keep);
    sm_status status = decode_shapes(reader, piece, batch, error);
    sm_shp_bytes_drop(&cut->shapes, 2 * keep);
    sm_shape_scratch_reset(&piece->scratch, &base->job->budget, keep / 8);
    if (status != SM_OK)
        sm_error_locate(error, reader->layer.set.files[SM_SHP].path, 0);
    return status == SM_OK ? sm_batch_status(batch, error) : status;
}

static void describe_fact(sm_buffer *into, bool as_json, const char *key, const char *label,
                          const char *value)
{
    sm_buffer_format(into, as_json ? ",\"%s\":" : "%s: ", as_json ? key : label);
    if (as_json)
        sm_json_append_string(into, sm_span_of(value));
    else
        sm_buffer_format(into, "%s\n", value);
}

static sm_status describe_reader(sm_reader *base, bool as_json, sm_buffer *into, sm_error *error)
{
    const sm_shp_layer *layer = &((shp_reader *)base)->layer;
    if (layer->has_shapes)
        describe_fact(into, as_json, "shape_type", "Shape type", sm_shp_type_name(layer->shape_type));
    if (layer->set.files[SM_DBF].path) {
        const sm_dbf_encoding *encoding = &layer->table.encoding;
        describe_fact(into, as_json, "encoding", "Encoding", encoding->name);
        describe_fact(into, as_json, "encoding_from", "Encoding from",
                      sm_dbf_authority_name(encoding->authority));
    }
    return sm_buffer_status(into, error);
}

static void free_piece(sm_reader *base, sm_piece *base_piece)
{
    shp_piece *piece = (shp_piece *)base_piece;
    ((shp_reader *)base)->text_kinds |= piece->columns.decoder.text_kinds;
    sm_shp_cut_free(&piece->cut);
    sm_dbf_columns_free(&piece->columns);
    sm_shape_scratch_reset(&piece->scratch, &base->job->budget, 0);
}

static sm_status check_encoding(sm_reader *base, sm_error *error)
{
    const shp_reader *reader = (const shp_reader *)base;
    const sm_dbf_table *table = &reader->layer.table;
    return sm_dbf_check_encoding(&table->encoding, table->name_kinds, reader->text_kinds,
                                 reader->layer.set.files[SM_DBF].path, error);
}

static void close_reader(sm_reader *base)
{
    sm_shp_layer_close(&((shp_reader *)base)->layer, &base->job->budget);
}

const sm_reader_ops sm_shapefile_reader = {
    .identify = sm_shp_identify,
    .list_files = sm_shp_list_files,
    .reader_size = sizeof(shp_reader),
    .piece_size = sizeof(shp_piece),
    .open = open_reader,
    .start = start_reader,
    .claim = claim_piece,
    .decode = decode_piece,
    .describe = describe_reader,
    .finish = check_encoding,
    .free_piece = free_piece,
    .close = close_reader,
};
