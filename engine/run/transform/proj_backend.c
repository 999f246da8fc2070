#include "run/transform/proj_backend.h"

#ifdef SM_HAVE_PROJ

#include <stdio.h>
#include <stdlib.h>

#include "run/transform/areas.h"
#include "run/transform/proj_named.h"

typedef struct {
    const sm_proj *proj;
    PJ *crss[2];                 /* By sm_route_end, like the next. */
    sm_proj_step projections[2]; /* From degrees; made when they are first needed. */
    sm_proj_step named[SM_NAMED_STEPS];
    sm_operation *ideal; /* What there would be with every grid installed; listed when first needed. */
    size_t ideal_count;
    bool has_heights_at_both_ends;
    char extended_name[192];
} proj_route;

/* From degrees on the CRS's own ellipsoid. */
static PJ *create_projection(const sm_proj *proj, const PJ *crs)
{
    PJ_CONTEXT *context = proj->context;
    double major = 0, inverse_flattening = 0;
    PJ *flat = sm_proj_unbound(proj, crs);
    if (flat && proj->proj_get_type(flat) != PJ_TYPE_GEOCENTRIC_CRS)
        sm_proj_replace(proj, &flat, proj->proj_crs_demote_to_2D(context, NULL, flat));
    PJ *ellipsoid = flat ? proj->proj_get_ellipsoid(context, flat) : NULL;
    PJ *axes = proj->proj_create_ellipsoidal_2D_cs(context, PJ_ELLPS2D_LONGITUDE_LATITUDE, NULL, 0);
    PJ *degrees = NULL;
    if (axes && ellipsoid &&
        proj->proj_ellipsoid_get_parameters(context, ellipsoid, &major, NULL, NULL, &inverse_flattening))
        degrees = proj->proj_create_geographic_crs(context, "Degrees", "Any datum", "Its ellipsoid", major,
                                                   inverse_flattening, "Greenwich", 0, NULL, 0, axes);
    PJ *projection = sm_proj_first_operation(proj, degrees, flat);
    proj->proj_destroy(degrees);
    proj->proj_destroy(axes);
    proj->proj_destroy(ellipsoid);
    proj->proj_destroy(flat);
    return projection;
}

static void project(sm_route *route, sm_route_end end, PJ_DIRECTION direction, sm_vertices vertices)
{
    proj_route *state = route->state;
    sm_proj_step *step = &state->projections[end];
    if (step->form == SM_STEP_UNSTARTED)
        step->listed = create_projection(state->proj, state->crss[end]);
    sm_proj_step_run(state->proj, step, direction, 0, vertices);
}

static void to_degrees(sm_route *route, sm_route_end end, sm_vertices vertices)
{
    project(route, end, PJ_INV, vertices);
}

static void from_degrees(sm_route *route, sm_route_end end, sm_vertices vertices)
{
    project(route, end, PJ_FWD, vertices);
}

static void find_areas(sm_route *route, const PJ *listed, sm_operation *operation)
{
    const char *name = NULL;
    sm_area_assign(route, operation, sm_proj_area(route->router->proj, listed, &name));
    operation->is_offshore = name && strstr(name, "- offshore");
    operation->has_unnamed_area = !name || !*name || strcmp(name, "unknown") == 0;
}

static sm_operation describe(const sm_proj *proj, const PJ *listed)
{
    return (sm_operation){ .name = proj->proj_get_name(listed),
                           .accuracy = sm_proj_accuracy(proj, listed),
                           .needs_grid =
                               proj->proj_coordoperation_get_grid_used_count(proj->context, listed) > 0,
                           .is_ballpark =
                               proj->proj_coordoperation_has_ballpark_transformation(proj->context, listed) };
}

/* False if memory runs out. Each operation's handle is an sm_proj_step. */
static bool list_operations(sm_route *route, bool with_missing_grids, sm_operation **operations,
                            size_t *count)
{
    const proj_route *state = route->state;
    const sm_proj *proj = state->proj;
    sm_budget *budget = &route->router->job->budget;
    PJ_OBJ_LIST *list = sm_proj_list_operations(proj, state->crss[SM_SOURCE_CRS], state->crss[SM_TARGET_CRS],
                                                with_missing_grids);
    size_t total = list ? (size_t)proj->proj_list_get_count(list) : 0;
    *operations = total ? sm_alloc_array(budget, total, sizeof **operations) : NULL;
    for (; *operations && *count < total; (*count)++) {
        sm_proj_step *step = sm_alloc(budget, sizeof *step);
        if (!step || !(step->listed = proj->proj_list_get(proj->context, list, (int)*count))) {
            sm_free(budget, step);
            break;
        }
        sm_operation *operation = &(*operations)[*count];
        *operation = describe(proj, step->listed);
        operation->handle = step;
        if (total > 1)
            find_areas(route, step->listed, operation);
    }
    proj->proj_list_destroy(list);
    return *count == total;
}

/* Heights are converted if both sides have them. A geocentric CRS cannot do without. */
static void settle_heights(sm_route *route)
{
    proj_route *state = route->state;
    const sm_proj *proj = state->proj;
    bool both_have = true, is_geocentric = false;
    for (PJ **crs = state->crss; crs < state->crss + 2; crs++) {
        PJ *flat = proj->proj_crs_demote_to_2D(proj->context, NULL, *crs);
        both_have &= flat && !proj->proj_is_equivalent_to(flat, *crs, PJ_COMP_EQUIVALENT);
        is_geocentric |= proj->proj_get_type(*crs) == PJ_TYPE_GEOCENTRIC_CRS;
        proj->proj_destroy(flat);
    }
    state->has_heights_at_both_ends = both_have;
    route->converts_z = both_have || is_geocentric;
    route->is_source_geocentric = proj->proj_get_type(state->crss[SM_SOURCE_CRS]) == PJ_TYPE_GEOCENTRIC_CRS;
    for (PJ **crs = state->crss; crs < state->crss + 2 && !both_have; crs++)
        sm_proj_replace(proj, crs,
                        is_geocentric ? proj->proj_crs_promote_to_3D(proj->context, NULL, *crs)
                                      : proj->proj_crs_demote_to_2D(proj->context, NULL, *crs));
}

static sm_status take_named(sm_route *route, sm_error *error)
{
    proj_route *state = route->state;
    if (state->has_heights_at_both_ends)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "--transformation cannot convert heights; give --to-crs a CRS without them, or leave "
                       "it out");
    SM_TRY(sm_proj_find_named(state->proj, route->transformation, state->crss[SM_SOURCE_CRS],
                              state->crss[SM_TARGET_CRS], state->named, error));
    route->needs_no_shift = !state->named[SM_SHIFT].listed;
    if (route->needs_no_shift)
        return SM_OK;
    if (!(route->operations = sm_alloc(&route->router->job->budget, sizeof *route->operations)))
        return sm_fail_memory(error);
    *route->operations = describe(state->proj, state->named[SM_SHIFT].listed);
    route->count = 1;
    return SM_OK;
}

static sm_span name_of(const sm_crs *crs)
{
    return sm_span_of(crs->name ? crs->name : "the input's CRS");
}

/* With the database of another release, PROJ fails as though it did not know the CRSs. */
static const char *advise(const char *otherwise)
{
    if (getenv("PROJ_DATA"))
        return "; if PROJ_DATA names the database of another PROJ, unset it";
    return getenv("PROJ_LIB") ? "; if PROJ_LIB names the database of another PROJ, unset it" : otherwise;
}

static sm_status open_route(sm_route *route, sm_error *error)
{
    SM_TRY(sm_proj_load(route->router, error));
    const sm_proj *proj = route->router->proj;
    if (!proj->proj_context_get_database_path(proj->context))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "PROJ cannot open its database, proj.db%s",
                       advise(": install it, or name its folder in PROJ_DATA"));
    proj_route *state = route->state = sm_alloc(&route->router->job->budget, sizeof *state);
    if (!state)
        return sm_fail_memory(error);
    state->proj = proj;
    if (!(state->crss[SM_SOURCE_CRS] = sm_proj_create_crs(proj, route->source)))
        return sm_fail(error, SM_ERROR_DATA, NULL, "PROJ cannot use %s%s", SM_EXCERPT(name_of(route->source)),
                       advise("; name it with --crs"));
    if (!(state->crss[SM_TARGET_CRS] = sm_proj_create_crs(proj, route->target)))
        return sm_fail(error, SM_ERROR_DATA, NULL, "PROJ cannot use %s%s", SM_EXCERPT(name_of(route->target)),
                       advise(""));
    route->target_area = sm_proj_area(proj, state->crss[SM_TARGET_CRS], NULL);
    route->caveat = advise(NULL);
    settle_heights(route);
    if (route->transformation)
        SM_TRY(take_named(route, error));
    if (!route->count && !list_operations(route, false, &route->operations, &route->count))
        return sm_fail_memory(error);
    if (!route->count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "PROJ knows no way from %s to %s%s",
                       SM_EXCERPT(name_of(route->source)), SM_EXCERPT(name_of(route->target)), advise(""));
    return SM_OK;
}

static void run(sm_route *route, sm_operation *operation, sm_vertices vertices)
{
    proj_route *state = route->state;
    if (operation->handle)
        sm_proj_step_run(state->proj, operation->handle, PJ_FWD, route->epoch, vertices);
    for (size_t i = 0; !operation->handle && i < SM_NAMED_STEPS; i++)
        sm_proj_step_run(state->proj, &state->named[i], PJ_FWD, route->epoch, vertices);
}

static PJ *geographic_base(const sm_proj *proj, const PJ *crs)
{
    PJ *base = proj->proj_crs_get_geodetic_crs(proj->context, crs);
    if (base)
        sm_proj_replace(proj, &base, proj->proj_crs_demote_to_2D(proj->context, NULL, base));
    return base;
}

/* The shift between the datums that has the largest area, whatever the areas of the CRSs; or NULL. */
static PJ *find_main_shift(const proj_route *state)
{
    const sm_proj *proj = state->proj;
    PJ *source = geographic_base(proj, state->crss[SM_SOURCE_CRS]);
    PJ *target = geographic_base(proj, state->crss[SM_TARGET_CRS]), *widest = NULL;
    PJ_OBJ_LIST *list = sm_proj_list_operations(proj, source, target, true);
    double most = 0;
    for (int i = 0; list && i < proj->proj_list_get_count(list); i++) {
        PJ *shift = proj->proj_list_get(proj->context, list, i);
        bool is_real = shift && !proj->proj_coordoperation_has_ballpark_transformation(proj->context, shift);
        double size = is_real ? sm_area_size(sm_proj_area(proj, shift, NULL)) : 0;
        if (size > most) {
            most = size;
            sm_proj_replace(proj, &widest, shift);
        } else {
            proj->proj_destroy(shift);
        }
    }
    proj->proj_list_destroy(list);
    proj->proj_destroy(source);
    proj->proj_destroy(target);
    return widest;
}

/* A ballpark shift keeps longitude and latitude as they are, which is just what a null shift does. */
static void review_ballpark(sm_route *route, sm_operation *operation)
{
    proj_route *state = route->state;
    if (strstr(operation->name, "ballpark vertical"))
        return;
    sm_proj_step shift = { .listed = find_main_shift(state) };
    if (sm_proj_step_form(state->proj, &shift) == SM_STEP_NULL) {
        (void)snprintf(state->extended_name, sizeof state->extended_name, "%.160s, outside its area",
                       state->proj->proj_get_name(shift.listed));
        operation->name = state->extended_name;
        operation->is_ballpark = false;
        operation->is_extended = true;
    }
    sm_proj_step_free(state->proj, &shift);
}

static const char *find_missing_grid(sm_route *route, const sm_operation *operation)
{
    proj_route *state = route->state;
    if (operation->accuracy == 0 || route->transformation)
        return NULL;
    if (!state->ideal)
        (void)list_operations(route, true, &state->ideal, &state->ideal_count); /* It is only for advice. */
    const sm_operation *best = state->ideal_count ? state->ideal : NULL;
    sm_box cell;
    if (operation->is_used && state->ideal_count > 1)
        best = sm_choose_operation(state->ideal, state->ideal_count, operation->used_at[0],
                                   operation->used_at[1], &cell);
    bool is_better = best && (operation->is_ballpark || (best->accuracy >= 0 && operation->accuracy < 0) ||
                              (best->accuracy >= 0 && best->accuracy < operation->accuracy));
    return is_better ? sm_proj_missing_grid(state->proj, ((const sm_proj_step *)best->handle)->listed) : NULL;
}

static void free_handles(sm_route *route, sm_operation *operations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (operations[i].handle)
            sm_proj_step_free(route->router->proj, operations[i].handle);
        sm_free(&route->router->job->budget, operations[i].handle);
    }
}

static void close_route(sm_route *route)
{
    proj_route *state = route->state;
    if (!state)
        return;
    free_handles(route, route->operations, route->count);
    free_handles(route, state->ideal, state->ideal_count);
    for (size_t i = 0; i < SM_NAMED_STEPS; i++)
        sm_proj_step_free(state->proj, &state->named[i]);
    for (size_t end = 0; end < 2; end++) {
        sm_proj_step_free(state->proj, &state->projections[end]);
        state->proj->proj_destroy(state->crss[end]);
    }
    sm_free(&route->router->job->budget, state->ideal);
    sm_free(&route->router->job->budget, state);
}

const sm_backend sm_proj_backend = { .open = open_route,
                                     .run = run,
                                     .to_degrees = to_degrees,
                                     .from_degrees = from_degrees,
                                     .review_ballpark = review_ballpark,
                                     .find_missing_grid = find_missing_grid,
                                     .close = close_route };

#endif
