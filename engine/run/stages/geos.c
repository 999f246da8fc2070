#include "run/stages/geos.h"

#ifdef SM_HAVE_GEOS

#include <stdio.h>

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include "base/library.h"
#include "run/stages/make_valid_plane.h"

#define GEOS_LIBRARY "libgeos_c.so.1"
#define KEPT_BYTES (64 * SM_KIB) /* Of scratch memory, from one geometry to the next. */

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

struct sm_geos {
    EACH_GEOS_FUNCTION(SM_DECLARE_FUNCTION)
    void *library;
    GEOSContextHandle_t context;
    GEOSMakeValidParams *method;
    char complaint[160];
    sm_buffer flat, result;
};

static void keep_complaint(const char *message, void *context)
{
    sm_geos *geos = context;
    (void)snprintf(geos->complaint, sizeof geos->complaint, "%s", message);
}

sm_status sm_geos_open(sm_budget *budget, sm_geos **opened, sm_error *error)
{
    sm_geos *geos = *opened = sm_alloc(budget, sizeof *geos);
    if (!geos)
        return sm_fail_memory(error);
    geos->flat = geos->result = sm_buffer_on(budget);
    geos->library = sm_library_open(GEOS_LIBRARY);
    bool found = true;
#define FIND(name) found = found && sm_library_find(geos->library, #name, (void *)&geos->name);
    EACH_GEOS_FUNCTION(FIND)
#undef FIND
    if (!found)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "--make-valid needs the GEOS library (" GEOS_LIBRARY "), 3.10 or later: install it");
    geos->context = geos->GEOS_init_r();
    geos->method = geos->context ? geos->GEOSMakeValidParams_create_r(geos->context) : NULL;
    if (!geos->method)
        return sm_fail_memory(error);
    geos->GEOSContext_setErrorMessageHandler_r(geos->context, keep_complaint, geos);
    /* Together these keep polygons polygonal, and lines linear. */
    geos->GEOSMakeValidParams_setMethod_r(geos->context, geos->method, GEOS_MAKE_VALID_STRUCTURE);
    geos->GEOSMakeValidParams_setKeepCollapsed_r(geos->context, geos->method, 0);
    return SM_OK;
}

static void destroy(const sm_geos *geos, GEOSGeometry *shape)
{
    if (shape)
        geos->GEOSGeom_destroy_r(geos->context, shape);
}

void sm_geos_close(sm_geos *geos)
{
    if (!geos)
        return;
    if (geos->method)
        geos->GEOSMakeValidParams_destroy_r(geos->context, geos->method);
    if (geos->context)
        geos->GEOS_finish_r(geos->context);
    sm_library_close(geos->library);
    sm_buffer_free(&geos->flat);
    sm_buffer_free(&geos->result);
    sm_free(geos->flat.budget, geos);
}

/* Reads the WKB in `flat`. */
static GEOSGeometry *load_flat(sm_geos *geos)
{
    GEOSGeometry *shape = geos->flat.failed
                              ? NULL
                              : geos->GEOSGeomFromWKB_buf_r(geos->context, geos->flat.data, geos->flat.size);
    sm_buffer_reset(&geos->flat, KEPT_BYTES);
    return shape;
}

/* Destroys `shape`, which may be NULL, and leaves its WKB in `result`, or nothing if it is empty. */
static bool save(sm_geos *geos, GEOSGeometry *shape)
{
    geos->result.size = 0;
    bool is_saved = shape && geos->GEOSisEmpty_r(geos->context, shape) == 1;
    size_t size = 0;
    unsigned char *wkb = shape && !is_saved ? geos->GEOSGeomToWKB_buf_r(geos->context, shape, &size) : NULL;
    if (wkb) {
        is_saved = sm_wkb_import((sm_span){ wkb, size }, &geos->result, NULL, &(sm_error){ 0 }) == SM_OK;
        if (is_saved)
            geos->result.size = sm_wkb_flatten(sm_buffer_span(&geos->result), false, geos->result.data);
        geos->GEOSFree_r(geos->context, wkb);
    }
    destroy(geos, shape);
    return is_saved;
}

static sm_status fail(const sm_geos *geos, sm_error *error)
{
    if (geos->flat.failed || geos->result.failed)
        return sm_fail_memory(error);
    return sm_fail(error, SM_ERROR_DATA, NULL, "GEOS cannot repair the geometry: %s",
                   SM_EXCERPT(sm_span_of(geos->complaint)));
}

sm_status sm_geos_make_valid(sm_geos *geos, sm_span wkb, sm_buffer *into, bool *is_repaired, sm_error *error)
{
    geos->flat.size = 0;
    bool was_mended = sm_plane_lower(wkb, &geos->flat);
    GEOSGeometry *shape = load_flat(geos);
    *is_repaired = !shape || was_mended || geos->GEOSisValid_r(geos->context, shape) != 1;
    bool has_result = shape && *is_repaired &&
                      save(geos, geos->GEOSMakeValidWithParams_r(geos->context, shape, geos->method));
    destroy(geos, shape);
    if (!*is_repaired) {
        sm_buffer_append(into, wkb.data, wkb.size);
        return SM_OK;
    }
    if (!has_result)
        return fail(geos, error);
    sm_status status =
        geos->result.size ? sm_plane_lift(sm_buffer_span(&geos->result), wkb, into, error) : SM_OK;
    sm_buffer_reset(&geos->result, KEPT_BYTES);
    return status;
}

#else

sm_status sm_geos_open(sm_budget *budget, sm_geos **geos, sm_error *error)
{
    (void)budget;
    *geos = NULL;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "--make-valid needs GEOS, which this build lacks: build again with GEOS installed");
}

void sm_geos_close(sm_geos *geos)
{
    (void)geos;
}

/* With no sm_geos to pass, nothing can call this. */
sm_status sm_geos_make_valid(sm_geos *geos, sm_span wkb, sm_buffer *into, bool *is_repaired, sm_error *error)
{
    (void)wkb;
    *is_repaired = false;
    return sm_geos_open(into->budget, &geos, error);
}

#endif
