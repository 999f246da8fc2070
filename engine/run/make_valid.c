#include "run/make_valid.h"

#ifdef SM_HAVE_GEOS

#include <dlfcn.h>
#include <stdio.h>

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include "run/make_valid_plane.h"

/* Loaded on demand: linked in, GEOS and the C++ library would cost every job megabytes. */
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
#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): it is a declarator. */
    EACH_GEOS_FUNCTION(DECLARE)
#undef DECLARE
} geos_api;

/* One thread's own. */
typedef struct {
    GEOSContextHandle_t context;
    GEOSMakeValidParams *method;
    char complaint[160];
    sm_buffer flat, repaired, column;
} workbench;

struct sm_validator {
    sm_job *job;
    void *library;
    geos_api geos;
    workbench benches[];
};

static void keep_complaint(const char *message, void *context)
{
    workbench *bench = context;
    (void)snprintf(bench->complaint, sizeof bench->complaint, "%s", message);
}

static bool find_function(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

static sm_status start_geos(sm_validator *validator, sm_error *error)
{
    geos_api *geos = &validator->geos;
    validator->library = dlopen(GEOS_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    bool found = validator->library != NULL;
#define FIND(name) found = found && find_function(validator->library, #name, (void *)&geos->name);
    EACH_GEOS_FUNCTION(FIND)
#undef FIND
    if (!found)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "--make-valid needs the GEOS library (" GEOS_LIBRARY "), 3.10 or later: install it");

    for (size_t i = 0; i < validator->job->plan.threads; i++) {
        workbench *bench = &validator->benches[i];
        bench->flat = bench->repaired = bench->column = sm_buffer_on(&validator->job->budget);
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

sm_status sm_validator_open(sm_job *job, sm_validator **validator, sm_error *error)
{
    *validator = sm_alloc(&job->budget, sizeof **validator + job->plan.threads * sizeof(workbench));
    if (!*validator)
        return sm_fail_memory(error);
    (*validator)->job = job;
    sm_status status = start_geos(*validator, error);
    if (status != SM_OK) {
        sm_validator_close(*validator);
        *validator = NULL;
    }
    return status;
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
        bool loaded = wkb && sm_wkb_import((sm_span){ wkb, size }, &bench->repaired, &unused) == SM_OK;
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

sm_status sm_validator_repair(sm_validator *validator, size_t thread, sm_batch *batch, sm_error *error)
{
    if (!batch->schema->has_geometry || !batch->rows || !batch->geometry.bytes.size)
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

    size_t keep = 2 * validator->job->plan.piece_bytes;
    sm_buffer_reset(&bench->column, keep);
    sm_buffer_reset(&bench->flat, keep / 8);
    sm_buffer_reset(&bench->repaired, keep / 8);
    return status;
}

void sm_validator_close(sm_validator *validator)
{
    if (!validator)
        return;
    for (size_t i = 0; i < validator->job->plan.threads; i++) {
        workbench *bench = &validator->benches[i];
        if (bench->method)
            validator->geos.GEOSMakeValidParams_destroy_r(bench->context, bench->method);
        if (bench->context)
            validator->geos.GEOS_finish_r(bench->context);
        sm_buffer_free(&bench->flat);
        sm_buffer_free(&bench->repaired);
        sm_buffer_free(&bench->column);
    }
    if (validator->library)
        dlclose(validator->library);
    sm_free(&validator->job->budget, validator);
}

#else

static sm_status fail_without_geos(sm_error *error)
{
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "--make-valid needs GEOS, which this build lacks: build again with GEOS installed");
}

sm_status sm_validator_open(sm_job *job, sm_validator **validator, sm_error *error)
{
    (void)job;
    *validator = NULL;
    return fail_without_geos(error);
}

sm_status sm_validator_repair(sm_validator *validator, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)validator, (void)thread, (void)batch;
    return fail_without_geos(error);
}

void sm_validator_close(sm_validator *validator)
{
    (void)validator;
}

#endif
