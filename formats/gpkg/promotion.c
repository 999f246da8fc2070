#ifdef SM_HAVE_SQLITE

#include "gpkg/promotion.h"

#include "gpkg/blob.h"
#include "gpkg/partial.h"
#include "gpkg/record.h"

/* Up to here, writing the rows again is quicker than reading the input again. */
#define EARLY_BYTES (16 * SM_MIB)
#define BLOCK_BYTES (128 * SM_KIB)
#define EMPTY_ROOM (SM_WKB_HEADER + 4 * sizeof(double))

uint32_t sm_gpkg_common_kind(uint64_t types, bool *promote)
{
    uint32_t kinds = (uint32_t)(types | types >> 8 | types >> 16 | types >> 24) & 0xFF;
    *promote = false;
    for (uint32_t kind = SM_WKB_POINT; kind <= SM_WKB_COLLECTION; kind++) {
        uint32_t multi = kind + SM_WKB_MULTIPOINT - SM_WKB_POINT;
        if (kinds == 1u << kind)
            return kind;
        *promote = kind <= SM_WKB_POLYGON && kinds == (1u << kind | 1u << multi);
        if (*promote)
            return multi;
    }
    return 0;
}

static bool needs_promotion(uint64_t types)
{
    bool promote;
    sm_gpkg_common_kind(types, &promote);
    return promote;
}

/* The single geometry that a promoted one was made from. It may lie in `room`. */
static sm_span single_of(sm_span multi, uint8_t room[EMPTY_ROOM])
{
    const size_t start = SM_WKB_HEADER + sizeof(uint32_t);
    if (multi.size > start)
        return (sm_span){ multi.data + start, multi.size - start };
    uint32_t code = sm_load_u32(multi.data + 1) - (SM_WKB_MULTIPOINT - SM_WKB_POINT);
    uint8_t *body = sm_wkb_put_header(room, code);
    sm_store_u32(body, 0);
    if (sm_wkb_kind(code) != SM_WKB_POINT)
        return (sm_span){ room, start };
    for (size_t at = 0; at < sm_wkb_stride(code); at += sizeof(double))
        sm_store_f64(body + at, NAN);
    return (sm_span){ room, SM_WKB_HEADER + sm_wkb_stride(code) };
}

/* The rows wait in a spool while the table is emptied. They go in blocks, each after its size. */
typedef struct {
    sm_gpkg_output *writer;
    bool promote; /* Or undo that. */
    sm_gpkg_range singles;
    uint64_t singles_read;
    sm_cell *cells;
    size_t cell_count;
    sm_buffer blob, block;
    sm_spool rows;
} rewriting;

/* Each row of a block starts with this. */
typedef struct {
    int64_t key;
    size_t start, end; /* Of its record, in the block. */
} spooled_row;

static sm_status was_single(rewriting *work, int64_t key, bool *answer, sm_error *error)
{
    const sm_spool *singles = &work->writer->singles;
    if ((!work->singles_read || key > work->singles.last) && work->singles_read < singles->size) {
        SM_TRY(sm_spool_read(singles, work->singles_read, &work->singles, sizeof work->singles, error));
        work->singles_read += sizeof work->singles;
    }
    *answer = work->singles_read && key >= work->singles.first && key <= work->singles.last;
    return SM_OK;
}

static sm_status change_geometry(rewriting *work, int64_t key, sm_cell *cell, sm_error *error)
{
    bool changes = true;
    if (!work->promote)
        SM_TRY(was_single(work, key, &changes, error));
    sm_gpkg_blob blob;
    if (!changes || sm_gpkg_blob_parse(cell->bytes, &blob))
        return SM_OK;
    uint8_t room[EMPTY_ROOM];
    sm_box box = sm_gpkg_blob_box(&blob);
    sm_span wkb = work->promote ? blob.wkb : single_of(blob.wkb, room);
    uint8_t *to = sm_buffer_reserve(&work->blob, wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!to)
        return sm_fail_memory(error);
    cell->bytes = (sm_span){ to, sm_gpkg_blob_write(wkb, &box, blob.srs_id, work->promote, to) };
    return SM_OK;
}

static sm_status end_block(rewriting *work, sm_error *error)
{
    size_t size = work->block.size;
    work->block.size = 0;
    SM_TRY(sm_spool_append(&work->rows, (sm_span){ (const uint8_t *)&size, sizeof size }, error));
    return sm_spool_append(&work->rows, (sm_span){ work->block.data, size }, error);
}

static sm_status spool_row(void *context, int64_t key, sm_span stored, sm_error *error)
{
    rewriting *work = context;
    sm_buffer *block = &work->block;
    if (!sm_db_record_read(stored, work->cells, work->cell_count))
        return sm_fail(error, SM_ERROR_IO, work->writer->base.request.path, "it was changed while in use");
    SM_TRY(change_geometry(work, key, &work->cells[1], error));
    spooled_row row = { .key = key };
    size_t at = block->size;
    sm_db_record_writer record;
    sm_buffer_append(block, &row, sizeof row);
    if (!sm_db_record_begin(&record, block,
                            SM_DB_RECORD_SIZE_ROOM + work->cell_count * SM_DB_RECORD_TYPE_ROOM))
        return sm_fail_memory(error);
    for (size_t i = 0; i < work->cell_count; i++)
        sm_db_record_add_cell(&record, &work->cells[i]);
    SM_TRY(sm_buffer_status(block, error));
    row.start = sm_db_record_end(&record);
    row.end = block->size;
    memcpy(block->data + at, &row, sizeof row);
    return block->size >= BLOCK_BYTES ? end_block(work, error) : SM_OK;
}

static sm_status write_block(rewriting *work, uint64_t offset, size_t size, sm_error *error)
{
    uint8_t *block = sm_buffer_reserve(&work->block, size);
    if (!block)
        return sm_fail_memory(error);
    SM_TRY(sm_spool_read(&work->rows, offset, block, size, error));
    for (spooled_row row = { 0 }; row.end < size;) {
        memcpy(&row, block + row.end, sizeof row);
        SM_TRY(sm_btree_add(&work->writer->table, row.key,
                            (sm_span){ block + row.start, row.end - row.start }, error));
    }
    return SM_OK;
}

static sm_status rewrite_rows(rewriting *work, sm_error *error)
{
    sm_gpkg_output *writer = work->writer;
    SM_TRY(sm_gpkg_partial_scan(writer, "promoting", spool_row, work, error));
    SM_TRY(end_block(work, error));
    SM_TRY(sm_gpkg_partial_rewind(writer, error));
    size_t size;
    for (uint64_t at = 0; at < work->rows.size; at += sizeof size + size) {
        SM_TRY(sm_job_progress(writer->base.job, "promoting", writer->held.rows,
                               (double)at / (double)work->rows.size, error));
        SM_TRY(sm_spool_read(&work->rows, at, &size, sizeof size, error));
        SM_TRY(write_block(work, at + sizeof size, size, error));
    }
    return SM_OK;
}

static sm_status rewrite(sm_gpkg_output *writer, bool promote, sm_error *error)
{
    sm_job *job = writer->base.job;
    rewriting work = { .writer = writer,
                       .promote = promote,
                       .cell_count =
                           2 + writer->base.request.schema->count - (writer->catalog.key_field != NULL),
                       .blob = sm_buffer_on(&job->budget),
                       .block = sm_buffer_on(&job->budget),
                       .rows = sm_spool_on(&job->budget, 2 * BLOCK_BYTES, job->temp_dir) };
    work.cells = sm_alloc_array(&job->budget, work.cell_count, sizeof *work.cells);
    sm_status status = work.cells ? rewrite_rows(&work, error) : sm_fail_memory(error);
    sm_free(&job->budget, work.cells);
    sm_buffer_free(&work.blob);
    sm_buffer_free(&work.block);
    sm_spool_close(&work.rows);
    return status;
}

/* If not, the writer has to mend its own rows when a late geometry changes the layer's type. */
static bool can_redo(const sm_write_request *request)
{
    return (request->journal || request->table) && !request->schema->geometry_types;
}

static sm_status close_range(sm_gpkg_output *writer, sm_error *error)
{
    if (!writer->has_open_range)
        return SM_OK;
    writer->has_open_range = false;
    return sm_spool_append(&writer->singles,
                           (sm_span){ (const uint8_t *)&writer->open_range, sizeof writer->open_range },
                           error);
}

static sm_status note_singles(sm_gpkg_output *writer, const sm_gpkg_rows *rows, sm_error *error)
{
    const sm_column *geometry = &rows->batch->geometry;
    for (size_t i = 0, row = rows->first; i < rows->count; i++, row++) {
        if (!geometry->valid[row])
            continue;
        if (sm_wkb_kind(sm_load_u32(sm_column_get(geometry, row).data + 1)) > SM_WKB_POLYGON) {
            SM_TRY(close_range(writer, error));
            continue;
        }
        if (!writer->has_open_range)
            writer->open_range.first = rows->keys[i];
        writer->open_range.last = rows->keys[i];
        writer->has_open_range = true;
    }
    return SM_OK;
}

/* For when the rows so far should have been promoted, or should not. */
static sm_status mend_rows(sm_gpkg_output *writer, bool promote, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    if (promote && (!can_redo(request) || writer->held.bytes <= EARLY_BYTES))
        return rewrite(writer, true, error);
    if (can_redo(request))
        return sm_fail(error, SM_REDO, NULL, "a late geometry changes the type of the GeoPackage's layer");
    if (!request->schema->geometry_types) { /* Types that are known can be belied only by a damaged input. */
        SM_TRY(close_range(writer, error));
        return rewrite(writer, false, error);
    }
    sm_job_warn(writer->base.job,
                "single geometries were promoted to multi before other types turned up; they "
                "stay so, in a layer declared GEOMETRY");
    return SM_OK;
}

sm_status sm_gpkg_admit_geometries(sm_gpkg_output *writer, sm_gpkg_rows *rows, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    uint64_t stored = writer->held.extent.types, known = request->schema->geometry_types;
    sm_batch_extend(rows->batch, rows->first, rows->count, &writer->held.extent);
    rows->promote = needs_promotion(writer->held.extent.types | known);
    if (stored && rows->promote != needs_promotion(stored | known))
        SM_TRY(mend_rows(writer, rows->promote, error));
    return can_redo(request) || known ? SM_OK : note_singles(writer, rows, error);
}

#endif
