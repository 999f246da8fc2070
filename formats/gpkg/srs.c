#ifdef SM_HAVE_SQLITE

#include "gpkg/srs.h"

#include "base/number.h"
#include "gpkg/standard.h"

#define SRS_UNKNOWN (-1)
#define SRS_WGS84 4326
#define SRS_PRIVATE 100000

typedef struct {
    const char *organization;
    int32_t number; /* Positive, or 0 if the CRS has no code that a GeoPackage can hold. */
} srs_code;

static srs_code code_of(const sm_crs *crs)
{
    if (strcmp(crs->authority, "OGC") == 0 && strcmp(crs->code, "CRS84") == 0)
        return (srs_code){ "EPSG", SRS_WGS84 }; /* A GeoPackage has longitude first in any case. */
    int64_t number = 0;
    sm_span text = sm_span_of(crs->code);
    bool fits = sm_parse_int64(text, &number) == text.size && number > 0 && number <= INT32_MAX;
    return fits ? (srs_code){ crs->authority, (int32_t)number } : (srs_code){ "NONE", 0 };
}

int32_t sm_gpkg_srs_id(const sm_schema *schema)
{
    if (!sm_crs_has_definition(&schema->crs))
        return SRS_UNKNOWN;
    srs_code code = code_of(&schema->crs);
    bool is_taken = code.number == SRS_WGS84 && strcmp(code.organization, "EPSG") != 0;
    return code.number && !is_taken && schema->epoch == 0 ? code.number : SRS_PRIVATE;
}

sm_status sm_gpkg_srs_avoid_others(sm_db *db, const sm_schema *schema, int32_t *id, sm_error *error)
{
    srs_code code = code_of(&schema->crs);
    int64_t clashes = 0, last;
    if (*id != SRS_UNKNOWN)
        SM_TRY(sm_db_integer(db, &clashes, error,
                             "SELECT 1 FROM gpkg_spatial_ref_sys WHERE srs_id = %d AND NOT"
                             " (%d AND organization = %Q AND organization_coordsys_id = srs_id)",
                             *id, *id == code.number, code.organization));
    if (!clashes)
        return SM_OK;
    SM_TRY(sm_db_integer(db, &last, error,
                         "SELECT min(srs_id) FROM gpkg_spatial_ref_sys WHERE srs_id >= %d"
                         " AND srs_id + 1 NOT IN (SELECT srs_id FROM gpkg_spatial_ref_sys)",
                         SRS_PRIVATE));
    *id = last ? (int32_t)(last + 1) : SRS_PRIVATE;
    return SM_OK;
}

static sm_status has_column(sm_db *db, const char *name, int64_t *found, sm_error *error)
{
    return sm_db_integer(db, found, error,
                         "SELECT 1 FROM pragma_table_info('gpkg_spatial_ref_sys') WHERE name = %Q", name);
}

static sm_status add_row(sm_db *db, const sm_schema *schema, int32_t id, const char *wkt, const char *wkt2,
                         sm_error *error)
{
    const sm_crs *crs = &schema->crs;
    srs_code code = code_of(crs);
    int64_t is_listed, is_extended, has_epoch;
    SM_TRY(sm_db_integer(db, &is_listed, error, "SELECT 1 FROM gpkg_spatial_ref_sys WHERE srs_id = %d", id));
    if (is_listed)
        return SM_OK;
    SM_TRY(has_column(db, "definition_12_063", &is_extended, error));
    if (!is_extended && (schema->epoch != 0 || (wkt2 && !wkt))) {
        SM_TRY(sm_db_run(db, error, "%s", sm_gpkg_wkt2_sql));
        is_extended = true;
    }
    SM_TRY(has_column(db, "epoch", &has_epoch, error));
    if (!has_epoch && schema->epoch != 0)
        SM_TRY(sm_db_run(db, error, "%s", sm_gpkg_epoch_sql));
    const char *definition = wkt || wkt2 ? wkt : crs->wkt;
    if (!definition && !wkt2 && !code.number)
        sm_job_warn(db->job, "the CRS has no code and no form in WKT, so other programs will see no CRS "
                             "in the GeoPackage: pass --crs with a code or a file of WKT");
    /* The description keeps the PROJJSON, which says more than WKT 1 can. */
    SM_TRY(sm_db_run(
        db, error,
        "INSERT INTO gpkg_spatial_ref_sys (srs_name, srs_id, organization, organization_coordsys_id,"
        " definition, description%s) VALUES (%Q, %d, %Q, %d, %Q, %Q%s)",
        is_extended ? ", definition_12_063" : "", crs->name ? crs->name : "Unknown", id, code.organization,
        code.number ? code.number : id, definition ? definition : "undefined",
        code.number && wkt ? NULL : crs->projjson, is_extended ? ", 'undefined'" : ""));
    if (is_extended && wkt2)
        SM_TRY(sm_db_run(
            db, error, "UPDATE gpkg_spatial_ref_sys SET definition_12_063 = %Q WHERE srs_id = %d", wkt2, id));
    if (schema->epoch == 0)
        return SM_OK;
    uint8_t epoch[SM_NUMBER_MAX + 1] = { 0 };
    sm_print_double(schema->epoch, epoch);
    return sm_db_run(db, error, "UPDATE gpkg_spatial_ref_sys SET epoch = %s WHERE srs_id = %d", epoch, id);
}

sm_status sm_gpkg_srs_add(sm_db *db, const sm_schema *schema, int32_t id, sm_error *error)
{
    if (id == SRS_UNKNOWN || id == SRS_WGS84)
        return SM_OK;
    char *wkt = NULL, *wkt2 = NULL;
    sm_status status = schema->crs.projjson ? sm_crs_to_wkt(db->job, &schema->crs, &wkt, error) : SM_OK;
    if (status == SM_OK && schema->crs.projjson)
        status = sm_crs_to_wkt2(db->job, &schema->crs, &wkt2, error);
    if (status == SM_OK)
        status = add_row(db, schema, id, wkt, wkt2, error);
    sm_free(&db->job->budget, wkt);
    sm_free(&db->job->budget, wkt2);
    return status;
}

#endif
