#ifdef SM_HAVE_SQLITE

#include "gpkg/promotion.h"

#include "gpkg/blob.h"
#include "gpkg/partial.h"

/* Up to here, promoting rows in place is quicker than reading the input again. */
#define EARLY_BYTES (16 * SM_MIB)
#define SLICE_ROWS 8192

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

/* An SQL function over blobs that we wrote ourselves. */
static void promote_blob(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    sm_gpkg_blob blob;
    const uint8_t *bytes = sqlite3_value_blob(values[0]);
    if (!bytes || sm_gpkg_blob_parse((sm_span){ bytes, (size_t)sqlite3_value_bytes(values[0]) }, &blob))
        return;
    uint8_t *promoted = sqlite3_malloc64(blob.wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!promoted) {
        sqlite3_result_error_nomem(context);
        return;
    }
    sm_box box = sm_wkb_box(blob.wkb);
    size_t size = sm_gpkg_blob_write(blob.wkb, &box, blob.srs_id, true, promoted);
    sqlite3_result_blob64(context, promoted, size, sqlite3_free);
}

static sm_status promote_in_place(sm_gpkg_output *writer, sm_error *error)
{
    sm_db *db = &writer->db;
    const char *table = writer->catalog.table, *key = writer->catalog.key, *column = writer->catalog.geometry;
    SM_TRY(sm_gpkg_loader_wait(&writer->loader, &writer->table, error));
    SM_TRY(sm_db_status(
        db, sqlite3_create_function(db->handle, "promote", 1, SQLITE_UTF8, NULL, promote_blob, NULL, NULL),
        error));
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
        SM_TRY(sm_db_run(
            db, error,
            "UPDATE OR ROLLBACK \"%w\" SET \"%w\" = promote(\"%w\") WHERE \"%w\" BETWEEN %lld AND %lld",
            table, column, column, key, (long long)first, (long long)last));
        first = last + (last < INT64_MAX);
    }
    return sm_gpkg_partial_rehash(writer, error);
}

sm_status sm_gpkg_admit_types(sm_gpkg_output *writer, uint64_t types, bool *promote, sm_error *error)
{
    const sm_write_request *request = &writer->base.request;
    uint64_t stored = writer->held.extent.types, before = stored | request->schema->geometry_types;
    *promote = needs_promotion(before | types);
    if (!stored || *promote == needs_promotion(before))
        return SM_OK;
    bool can_redo = (request->journal || request->table) && !request->schema->geometry_types;
    if (*promote && (!can_redo || writer->held.bytes <= EARLY_BYTES))
        return promote_in_place(writer, error);
    if (can_redo)
        return sm_fail(error, SM_REDO, NULL, "a late geometry changes the type of the GeoPackage's layer");
    sm_job_warn(writer->base.job,
                "single geometries were promoted to multi before other types turned up; they "
                "stay so, in a layer declared GEOMETRY");
    return SM_OK;
}

#endif
