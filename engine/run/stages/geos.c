#include "run/stages/geos.h"

#ifdef SM_HAVE_GEOS

#include <stdio.h>

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include "base/library.h"
#include "model/geometry/parts.h"
#include "run/stages/make_valid_plane.h"

#define GEOS_LIBRARY "libgeos_c.so.1"
#define KEPT_BYTES (64 * SM_KIB) /* Of scratch memory, from one geometry to the next. */

/* A cut takes time in proportion to the boundary's size. So the boundary is itself cut along a grid, into
 * cells that overlap, and a row that fits in a cell is cut to that alone. */
#define GRID 16
#define WHOLE ((size_t)GRID * GRID)
#define FEW_BYTES (4 * SM_KIB) /* Such a boundary needs no grid. */

/* clang-format off */
#define EACH_GEOS_FUNCTION(X)                 \
    X(GEOS_init_r)                            \
    X(GEOS_finish_r)                          \
    X(GEOSContext_setErrorMessageHandler_r)   \
    X(GEOSFree_r)                             \
    X(GEOSGeom_createRectangle_r)             \
    X(GEOSGeom_destroy_r)                     \
    X(GEOSGeomFromWKB_buf_r)                  \
    X(GEOSGeomToWKB_buf_r)                    \
    X(GEOSIntersection_r)                     \
    X(GEOSisEmpty_r)                          \
    X(GEOSisValid_r)                          \
    X(GEOSMakeValidParams_create_r)           \
    X(GEOSMakeValidParams_destroy_r)          \
    X(GEOSMakeValidParams_setKeepCollapsed_r) \
    X(GEOSMakeValidParams_setMethod_r)        \
    X(GEOSMakeValidWithParams_r)              \
    X(GEOSPrepare_r)                          \
    X(GEOSPreparedCovers_r)                   \
    X(GEOSPreparedGeom_destroy_r)             \
    X(GEOSUnaryUnion_r)
/* clang-format on */

typedef struct {
    GEOSGeometry *shape; /* NULL until a row needs it. */
    const GEOSPreparedGeometry *prepared;
} boundary_cell;

struct sm_geos {
    EACH_GEOS_FUNCTION(SM_DECLARE_FUNCTION)
    void *library;
    GEOSContextHandle_t context;
    GEOSMakeValidParams *method;
    char complaint[160];
    sm_buffer flat, result;
    uint64_t boundary_version;
    boundary_cell cells[WHOLE + 1];
};

static void keep_complaint(const char *message, void *context)
{
    sm_geos *geos = context;
    (void)snprintf(geos->complaint, sizeof geos->complaint, "%s", message);
}

sm_status sm_geos_open(sm_budget *budget, const char *user, sm_geos **opened, sm_error *error)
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
                       "%s needs the GEOS library (" GEOS_LIBRARY "), 3.10 or later: install it", user);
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

static void forget_boundary(sm_geos *geos)
{
    for (size_t i = 0; i < SM_COUNT(geos->cells); i++) {
        if (geos->cells[i].prepared)
            geos->GEOSPreparedGeom_destroy_r(geos->context, geos->cells[i].prepared);
        destroy(geos, geos->cells[i].shape);
        geos->cells[i] = (boundary_cell){ 0 };
    }
}

void sm_geos_close(sm_geos *geos)
{
    if (!geos)
        return;
    forget_boundary(geos);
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

/* Copies the polygons in `wkb` to `flat`, as a geometry of type `code`, and returns how many there are. */
static uint32_t gather_polygons(sm_geos *geos, sm_span wkb, uint32_t code)
{
    uint32_t count = 0;
    geos->flat.size = 0;
    sm_wkb_begin(&geos->flat, code);
    for (sm_span part; sm_wkb_next_part(&wkb, &part);) {
        if (sm_wkb_code(part) == SM_WKB_POLYGON && !sm_wkb_is_empty(part)) {
            sm_plane_lower(part, &geos->flat);
            count++;
        }
    }
    sm_wkb_set_count(&geos->flat, 0, count);
    return count;
}

static sm_status fail(const sm_geos *geos, sm_status status, const char *action, sm_error *error)
{
    if (geos->flat.failed || geos->result.failed)
        return sm_fail_memory(error);
    return sm_fail(error, status, NULL, "GEOS cannot %s: %s", action,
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
        return fail(geos, SM_ERROR_DATA, "repair the geometry", error);
    sm_status status =
        geos->result.size ? sm_plane_lift(sm_buffer_span(&geos->result), wkb, into, error) : SM_OK;
    sm_buffer_reset(&geos->result, KEPT_BYTES);
    return status;
}

static GEOSGeometry *unite(sm_geos *geos, sm_span polygons)
{
    gather_polygons(geos, polygons, SM_WKB_COLLECTION);
    GEOSGeometry *given = load_flat(geos);
    GEOSGeometry *valid = given;
    if (given && geos->GEOSisValid_r(geos->context, given) != 1) {
        valid = geos->GEOSMakeValidWithParams_r(geos->context, given, geos->method);
        destroy(geos, given);
    }
    GEOSGeometry *united = valid ? geos->GEOSUnaryUnion_r(geos->context, valid) : NULL;
    destroy(geos, valid);
    return united;
}

static GEOSGeometry *cut_cell(sm_geos *geos, const sm_box *box)
{
    GEOSGeometry *frame =
        geos->GEOSGeom_createRectangle_r(geos->context, box->xmin, box->ymin, box->xmax, box->ymax);
    bool is_cut =
        frame && save(geos, geos->GEOSIntersection_r(geos->context, geos->cells[WHOLE].shape, frame));
    destroy(geos, frame);
    gather_polygons(geos, sm_buffer_span(&geos->result), SM_WKB_MULTIPOLYGON);
    return is_cut ? load_flat(geos) : NULL;
}

/* The column or the line of the grid in which `value` lies, and the range of its cells. */
static size_t find_band(double value, double least, double most, double *from, double *to)
{
    double step = (most - least) / GRID, share = (value - least) / step;
    size_t band = share > 0 ? (size_t)SM_MIN(share, GRID - 1) : 0;
    *from = least + ((double)band - 0.25) * step;
    *to = least + ((double)band + 1.25) * step;
    return band;
}

/* NULL if GEOS fails. */
static const boundary_cell *find_cell(sm_geos *geos, const sm_geos_boundary *boundary, const sm_box *reach)
{
    if (geos->boundary_version != boundary->version)
        forget_boundary(geos);
    geos->boundary_version = boundary->version;
    boundary_cell *cell = &geos->cells[WHOLE];
    if (!cell->shape && !(cell->shape = unite(geos, boundary->polygons)))
        return NULL;
    const sm_box *all = &boundary->bounds;
    sm_box box;
    size_t column = find_band((reach->xmin + reach->xmax) / 2, all->xmin, all->xmax, &box.xmin, &box.xmax);
    size_t line = find_band((reach->ymin + reach->ymax) / 2, all->ymin, all->ymax, &box.ymin, &box.ymax);
    if (boundary->polygons.size > FEW_BYTES && sm_box_holds(&box, reach))
        cell = &geos->cells[line * GRID + column];
    if (!cell->shape)
        cell->shape = cut_cell(geos, &box);
    if (cell->shape && !cell->prepared)
        cell->prepared = geos->GEOSPrepare_r(geos->context, cell->shape);
    return cell->prepared ? cell : NULL;
}

/* Appends the polygons in `result`, with the dimensions and the winding of `original`. */
static sm_status append_polygons(sm_geos *geos, sm_span original, sm_buffer *into, sm_error *error)
{
    uint32_t count = gather_polygons(geos, sm_buffer_span(&geos->result), SM_WKB_MULTIPOLYGON);
    sm_buffer_reset(&geos->result, KEPT_BYTES);
    if (geos->flat.failed || !count)
        return sm_buffer_status(&geos->flat, error);
    sm_wkb_runs shell = sm_wkb_walk(original);
    if (sm_wkb_next_run(&shell) && sm_ring_area(shell.vertices, shell.count, shell.stride) > 0)
        sm_wkb_orient(geos->flat.data, geos->flat.size); /* GEOS winds its shells clockwise. */
    size_t skipped = count == 1 ? SM_WKB_MULTI_HEADER : 0;
    return sm_plane_lift((sm_span){ geos->flat.data + skipped, geos->flat.size - skipped }, original, into,
                         error);
}

sm_status sm_geos_clip(sm_geos *geos, const sm_geos_boundary *boundary, sm_span wkb, sm_box reach,
                       sm_buffer *into, sm_error *error)
{
    const boundary_cell *cell = find_cell(geos, boundary, &reach);
    if (!cell) /* No row is to blame. */
        return fail(geos, SM_ERROR_UNSUPPORTED, "join the polygons of --clip", error);
    geos->flat.size = 0;
    bool was_mended = sm_plane_lower(wkb, &geos->flat);
    GEOSGeometry *shape = load_flat(geos);
    if (!shape)
        return fail(geos, SM_ERROR_DATA, "cut the polygon", error);
    sm_status status = SM_OK;
    if (geos->GEOSPreparedCovers_r(geos->context, cell->prepared, shape) == 1)
        sm_buffer_append(into, wkb.data, wkb.size);
    else if (was_mended || geos->GEOSisValid_r(geos->context, shape) != 1)
        status = sm_fail(error, SM_ERROR_DATA, NULL,
                         "the polygon is invalid, so --clip cannot cut it; --make-valid repairs it first");
    else if (save(geos, geos->GEOSIntersection_r(geos->context, shape, cell->shape)))
        status = append_polygons(geos, wkb, into, error);
    else
        status = fail(geos, SM_ERROR_DATA, "cut the polygon", error);
    destroy(geos, shape);
    return status;
}

#else

sm_status sm_geos_open(sm_budget *budget, const char *user, sm_geos **geos, sm_error *error)
{
    (void)budget;
    *geos = NULL;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "%s needs GEOS, which this build lacks: build again with GEOS installed", user);
}

void sm_geos_close(sm_geos *geos)
{
    (void)geos;
}

/* With no sm_geos to pass, nothing can call these. */

sm_status sm_geos_make_valid(sm_geos *geos, sm_span wkb, sm_buffer *into, bool *is_repaired, sm_error *error)
{
    (void)wkb;
    *is_repaired = false;
    return sm_geos_open(into->budget, "--make-valid", &geos, error);
}

sm_status sm_geos_clip(sm_geos *geos, const sm_geos_boundary *boundary, sm_span wkb, sm_box reach,
                       sm_buffer *into, sm_error *error)
{
    (void)boundary, (void)wkb, (void)reach;
    return sm_geos_open(into->budget, "--clip", &geos, error);
}

#endif
