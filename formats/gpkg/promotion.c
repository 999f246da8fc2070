#ifdef SM_HAVE_SQLITE

#include "gpkg/promotion.h"

#include "gpkg/blob.h"
#include "gpkg/partial.h"

/* Up to here, promoting rows in place is quicker than reading the input again. */
#define EARLY_BYTES (16 * SM_MIB)
#define SLICE_ROWS 8192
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

/* An SQL function over blobs that we wrote ourselves. Its second argument is 1 to promote, or 0 to undo that.
 */
static void set_multi(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    sm_gpkg_blob blob;
    const uint8_t *bytes = sqlite3_value_blob(values[0]);
    if (!bytes || sm_gpkg_blob_parse((sm_span){ bytes, (size_t)sqlite3_value_bytes(values[0]) }, &blob))
        return;
    bool promote = sqlite3_value_int(values[1]);
    uint8_t room[EMPTY_ROOM];
    sm_span wkb = promote ? blob.wkb : single_of(blob.wkb, room);
    uint8_t *changed = sqlite3_malloc64(wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!changed) {
        sqlite3_result_error_nomem(context);
        return;
    }
    sm_box box = sm_wkb_box(wkb);
    size_t size = sm_gpkg_blob_write(wkb, &box, blob.srs_id, promote, changed);
    sqlite3_result_blob64(context, changed, size, sqlite3_free);
}

static sm_status begin_changes(sm_gpkg_output *writer, sm_error *error)
{
    sm_db *db = &writer->db;
    SM_TRY(sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    return sm_db_status(
        db, sqlite3_create_function(db->handle, "set_multi", 2, SQLITE_UTF8, NULL, set_multi, NULL, NULL),
        error);
}

static sm_status change_rows(sm_gpkg_output *writer, int64_t first, int64_t last, bool promote,
                             sm_error *error)
{
    const sm_gpkg_catalog *names = &writer->catalog;
    return sm_db_run(
        &writer->db, error,
        "UPDATE OR ROLLBACK \"%w\" SET \"%w\" = set_multi(\"%w\", %d) WHERE \"%w\" BETWEEN %lld AND %lld",
        names->table, names->geometry, names->geometry, promote, names->key, (long long)first,
        (long long)last);
}

static sm_status promote_in_place(sm_gpkg_output *writer, sm_error *error)
{
    sm_db *db = &writer->db;
    const char *table = writer->catalog.table, *key = writer->catalog.key;
    SM_TRY(begin_changes(writer, error));
    /* In slices, since SQLite may list all the rows of an UPDATE in memory before it starts. */
    int64_t first;
    SM_TRY(sm_db_integer(db, &first, error, "SELECT min(\"%w\") FROM \"%w\"", key, table));
    for (uint64_t done = 0; done < writer->held.rows; done += SLICE_ROWS) {
        int64_t last = writer->held.last_key;
        if (writer->held.rows - done > SLICE_ROWS)
            SM_TRY(
                sm_db_integer(db, &last, error,
                              "SELECT \"%w\" FROM \"%w\" WHERE \"%w\" >= %lld ORDER BY 1 LIMIT 1 OFFSET %d",
                              key, table, key, (long long)first, SLICE_ROWS - 1));
        SM_TRY(sm_job_progress(db->job, "promoting", done, (double)done / (double)writer->held.rows, error));
        SM_TRY(change_rows(writer, first, last, true, error));
        first = last + (last < INT64_MAX);
    }
    return sm_gpkg_partial_rehash(writer, error);
}

/* If not, the writer has to mend its own rows when a late geometry changes the layer's type. */
static bool can_redo(const sm_write_request *request)
{
    return (request->journal || request->table) && !request->schema->geometry_types;
}

static sm_status close_range(sm_gpkg_output *writer, sm_error *error)
{
    sm_gpkg_range range = writer->open_range;
    writer->open_range.rows = 0;
    return range.rows
               ? sm_spool_append(&writer->singles, (sm_span){ (const uint8_t *)&range, sizeof range }, error)
               : SM_OK;
}

sm_status sm_gpkg_note_row(sm_gpkg_output *writer, const sm_batch *batch, size_t row, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    if (can_redo(request) || request->schema->geometry_types || !batch->geometry.valid[row])
        return SM_OK;
    if (sm_wkb_kind(sm_load_u32(sm_column_get(&batch->geometry, row).data + 1)) > SM_WKB_POLYGON)
        return close_range(writer, error);
    sm_gpkg_range *range = &writer->open_range;
    range->last = writer->held.last_key;
    if (!range->rows++)
        range->first = range->last;
    return range->rows == SLICE_ROWS ? close_range(writer, error) : SM_OK;
}

static sm_status undo_promotion(sm_gpkg_output *writer, sm_error *error)
{
    const sm_spool *singles = &writer->singles;
    SM_TRY(close_range(writer, error));
    SM_TRY(begin_changes(writer, error));
    sm_gpkg_range range;
    for (uint64_t at = 0, done = 0; at < singles->size; at += sizeof range, done += range.rows) {
        SM_TRY(
            sm_job_progress(writer->base.job, "promoting", done, (double)at / (double)singles->size, error));
        SM_TRY(sm_spool_read(singles, at, &range, sizeof range, error));
        SM_TRY(change_rows(writer, range.first, range.last, false, error));
    }
    return SM_OK;
}

sm_status sm_gpkg_admit_types(sm_gpkg_output *writer, uint64_t types, bool *promote, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    uint64_t stored = writer->held.extent.types, before = stored | request->schema->geometry_types;
    *promote = needs_promotion(before | types);
    if (!stored || *promote == needs_promotion(before))
        return SM_OK;
    if (*promote && (!can_redo(request) || writer->held.bytes <= EARLY_BYTES))
        return promote_in_place(writer, error);
    if (can_redo(request))
        return sm_fail(error, SM_REDO, NULL, "a late geometry changes the type of the GeoPackage's layer");
    if (!request->schema->geometry_types) /* Types that are known can be belied only by a damaged input. */
        return undo_promotion(writer, error);
    sm_job_warn(writer->base.job,
                "single geometries were promoted to multi before other types turned up; they "
                "stay so, in a layer declared GEOMETRY");
    return SM_OK;
}

#endif
