/* --make-valid: tests each geometry with GEOS, and repairs only those that are invalid. A polygon stays
 * polygonal, but may become a multipolygon. A geometry of which nothing is left becomes null. */
#include "run/stages/stage.h"

#ifdef SM_HAVE_GEOS

#include <stdio.h>

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include "base/library.h"
#include "run/stages/make_valid_plane.h"

#define GEOS_LIBRARY "libgeos_c.so.1"

/* clang-format off */
#define EACH_GEOS_FUNCTION(X)                 \
    X(GEOS_init_r)                            \
    X(GEOS_finish_r)                          \
    X(GEOSContext_setErrorMessageHandler_r)   \
    X(GEOSFree_r)                             \
    X(GEOSGeom_destroy_r)                     \
    X(GEOSGeomFromWKB_buf_r)                  \
    X(GEOSGeomToWKB_buf_r)                    \
    X(GEOSisEmpty_r)                          \
    X(GEOSisValid_r)                          \
    X(GEOSMakeValidParams_create_r)           \
    X(GEOSMakeValidParams_destroy_r)          \
    X(GEOSMakeValidParams_setKeepCollapsed_r) \
    X(GEOSMakeValidParams_setMethod_r)        \
    X(GEOSMakeValidWithParams_r)
/* clang-format on */

typedef struct {
    EACH_GEOS_FUNCTION(SM_DECLARE_FUNCTION)
} geos_api;

/* One thread's own. */
typedef struct {
    GEOSContextHandle_t context;
    GEOSMakeValidParams *method;
    char complaint[160];
    sm_buffer flat, repaired, column;
} workbench;

typedef struct {
    sm_stage base;
    void *library;
    geos_api geos;
    workbench *benches;
} repair_stage;

static void keep_complaint(const char *message, void *context)
{
    workbench *bench = context;
    (void)snprintf(bench->complaint, sizeof bench->complaint, "%s", message);
}

static sm_status start_geos(repair_stage *validator, sm_error *error)
{
    geos_api *geos = &validator->geos;
    validator->library = sm_library_open(GEOS_LIBRARY);
    bool found = true;
#define FIND(name) found = found && sm_library_find(validator->library, #name, (void *)&geos->name);
    EACH_GEOS_FUNCTION(FIND)
#undef FIND
    if (!found)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "--make-valid needs the GEOS library (" GEOS_LIBRARY "), 3.10 or later: install it");

    sm_job *job = validator->base.job;
    if (!(validator->benches = sm_alloc_array(&job->budget, job->plan.threads, sizeof(workbench))))
        return sm_fail_memory(error);
    for (size_t i = 0; i < validator->base.job->plan.threads; i++) {
        workbench *bench = &validator->benches[i];
        bench->flat = bench->repaired = bench->column = sm_buffer_on(&validator->base.job->budget);
        bench->context = geos->GEOS_init_r();
        bench->method = bench->context ? geos->GEOSMakeValidParams_create_r(bench->context) : NULL;
        if (!bench->method)
            return sm_fail_memory(error);
        geos->GEOSContext_setErrorMessageHandler_r(bench->context, keep_complaint, bench);
        /* Together these keep polygons polygonal, and lines linear. */
        geos->GEOSMakeValidParams_setMethod_r(bench->context, bench->method, GEOS_MAKE_VALID_STRUCTURE);
        geos->GEOSMakeValidParams_setKeepCollapsed_r(bench->context, bench->method, 0);
    }
    return SM_OK;
}

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path;
    repair_stage *validator = (repair_stage *)stage;
    if (schema->geometry_types &
        (SM_WKB_EVERY_DIMENSION << SM_WKB_POLYGON | SM_WKB_EVERY_DIMENSION << SM_WKB_LINESTRING))
        schema->geometry_types = 0; /* A repair may split one in parts. */
    return validator->library ? SM_OK : start_geos(validator, error);
}

typedef enum { VALID, REPAIRED, NOTHING_LEFT, BEYOND_REPAIR } verdict;

/* Leaves the XY result in `bench->repaired`. */
static verdict repair_shape(const geos_api *geos, workbench *bench, const GEOSGeometry *shape)
{
    GEOSGeometry *fixed = geos->GEOSMakeValidWithParams_r(bench->context, shape, bench->method);
    if (!fixed)
        return BEYOND_REPAIR;
    verdict result = NOTHING_LEFT;
    if (geos->GEOSisEmpty_r(bench->context, fixed) != 1) {
        sm_error unused;
        size_t size = 0;
        unsigned char *wkb = geos->GEOSGeomToWKB_buf_r(bench->context, fixed, &size);
        bench->repaired.size = 0;
        bool loaded = wkb && sm_wkb_import((sm_span){ wkb, size }, &bench->repaired, NULL, &unused) == SM_OK;
        if (loaded)
            bench->repaired.size =
                sm_wkb_flatten(sm_buffer_span(&bench->repaired), false, bench->repaired.data);
        result = loaded ? REPAIRED : BEYOND_REPAIR;
        geos->GEOSFree_r(bench->context, wkb);
    }
    geos->GEOSGeom_destroy_r(bench->context, fixed);
    return result;
}

static verdict examine(const geos_api *geos, workbench *bench, sm_span wkb)
{
    if (sm_wkb_kind(sm_load_u32(wkb.data + 1)) == SM_WKB_POINT &&
        isfinite(sm_load_f64(wkb.data + SM_WKB_HEADER) + sm_load_f64(wkb.data + SM_WKB_HEADER + 8)))
        return VALID;
    bench->flat.size = 0;
    bool mended = sm_plane_lower(wkb, &bench->flat);
    if (bench->flat.failed)
        return BEYOND_REPAIR;
    GEOSGeometry *shape = geos->GEOSGeomFromWKB_buf_r(bench->context, bench->flat.data, bench->flat.size);
    if (!shape)
        return BEYOND_REPAIR;
    bool is_valid = !mended && geos->GEOSisValid_r(bench->context, shape) == 1;
    verdict result = is_valid ? VALID : repair_shape(geos, bench, shape);
    geos->GEOSGeom_destroy_r(bench->context, shape);
    return result;
}

/* Appends the row's geometry, repaired if need be, to `bench->column`. */
static sm_status repair_row(const geos_api *geos, workbench *bench, sm_batch *batch, size_t row, sm_span wkb,
                            sm_error *error)
{
    bool is_present = batch->geometry.valid[row] && batch->fates[row] == SM_ROW_KEPT;
    verdict result = is_present ? examine(geos, bench, wkb) : VALID;
    if (bench->flat.failed || bench->repaired.failed)
        return sm_fail_memory(error);
    if (result == REPAIRED || result == NOTHING_LEFT)
        batch->counts.repairs[SM_REPAIR_MADE_VALID]++;
    if (result == REPAIRED)
        return sm_plane_lift(sm_buffer_span(&bench->repaired), wkb, &bench->column, error);
    if (result == NOTHING_LEFT) {
        batch->counts.repairs[SM_REPAIR_GEOMETRY_NULLED]++;
        batch->geometry.valid[row] = 0;
        return SM_OK;
    }
    sm_buffer_append(&bench->column, wkb.data, wkb.size);
    if (result == BEYOND_REPAIR)
        return sm_batch_reject(batch, row, error, "GEOS cannot repair the geometry: %s",
                               SM_EXCERPT(sm_span_of(bench->complaint)));
    return SM_OK;
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    repair_stage *validator = (repair_stage *)stage;
    if (!batch->rows || !batch->geometry.bytes.size)
        return SM_OK;
    workbench *bench = &validator->benches[thread];
    sm_column *geometry = &batch->geometry;
    sm_status status = SM_OK;
    uint32_t start = 0;
    for (size_t row = 0; row < batch->rows && status == SM_OK; row++) {
        sm_span wkb = { geometry->bytes.data + start, geometry->offsets[row + 1] - start };
        start = geometry->offsets[row + 1];
        status = repair_row(&validator->geos, bench, batch, row, wkb, error);
        geometry->offsets[row + 1] = (uint32_t)bench->column.size;
    }
    if (status == SM_OK)
        status = sm_buffer_status(&bench->column, error);
    if (status == SM_OK && bench->column.size > SM_MAX_VALUE_BYTES)
        status = sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a repaired geometry is over 2000 MiB");
    sm_buffer before = geometry->bytes;
    geometry->bytes = bench->column;
    bench->column = before;

    size_t keep = 2 * validator->base.job->plan.piece_bytes;
    sm_buffer_reset(&bench->column, keep);
    sm_buffer_reset(&bench->flat, keep / 8);
    sm_buffer_reset(&bench->repaired, keep / 8);
    return status;
}

static void close_stage(sm_stage *stage)
{
    repair_stage *validator = (repair_stage *)stage;
    for (size_t i = 0; validator->benches && i < stage->job->plan.threads; i++) {
        workbench *bench = &validator->benches[i];
        if (bench->method)
            validator->geos.GEOSMakeValidParams_destroy_r(bench->context, bench->method);
        if (bench->context)
            validator->geos.GEOS_finish_r(bench->context);
        sm_buffer_free(&bench->flat);
        sm_buffer_free(&bench->repaired);
        sm_buffer_free(&bench->column);
    }
    sm_library_close(validator->library);
    sm_free(&stage->job->budget, validator->benches);
}

const sm_stage_ops sm_make_valid_stage = { .option = "make-valid",
                                           .stage_size = sizeof(repair_stage),
                                           .needs_geometry = true,
                                           .moves_vertices = true,
                                           .bind = bind,
                                           .apply = apply,
                                           .close = close_stage };

#else

static sm_status refuse(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)stage, (void)schema, (void)path;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "--make-valid needs GEOS, which this build lacks: build again with GEOS installed");
}

const sm_stage_ops sm_make_valid_stage = { .option = "make-valid", .bind = refuse };

#endif
