#include "run/stages/reproject_route.h"

#ifdef SM_HAVE_PROJ

#include <math.h>
#include <stdio.h>

sm_status sm_proj_load(sm_proj *proj, sm_error *error)
{
    static const char *const names[] = { "libproj.so.25", "libproj.so.22", "libproj.so" }; /* PROJ 9 and 8. */
    for (size_t i = 0; i < SM_COUNT(names) && !proj->library; i++)
        proj->library = sm_library_open(names[i]);
    bool found = true;
#define FIND(name) found = found && sm_library_find(proj->library, #name, (void *)&proj->name);
    EACH_PROJ_FUNCTION(FIND)
#undef FIND
    return found ? SM_OK
                 : sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                           "--to-crs needs the PROJ library (%s), 8 or later: install it", names[0]);
}

PJ_CONTEXT *sm_proj_context(const sm_proj *proj)
{
    PJ_CONTEXT *context = proj->proj_context_create();
    if (context) {
        proj->proj_log_level(context, PJ_LOG_NONE);
        proj->proj_context_set_enable_network(context, 0);
    }
    return context;
}

static PJ *create_crs(const sm_proj *proj, PJ_CONTEXT *context, const char *text)
{
    PJ *object = text ? proj->proj_create(context, text) : NULL;
    return object && !proj->proj_is_crs(object) ? proj->proj_destroy(object) : object;
}

sm_status sm_proj_read_crs(const sm_proj *proj, PJ_CONTEXT *context, sm_job *job, const char *text,
                           sm_crs *crs, sm_error *error)
{
    static const char *const on_one_line[] = { "MULTILINE=NO", NULL };
    sm_buffer full = sm_buffer_on(&job->budget);
    sm_buffer_format(&full, "%s%s", text, strstr(text, "proj=") || strstr(text, "init=") ? " +type=crs" : "");
    sm_status status = sm_buffer_status(&full, error);
    PJ *object = status == SM_OK ? create_crs(proj, context, (const char *)full.data) : NULL;
    const char *json = object ? proj->proj_as_projjson(context, object, on_one_line) : NULL;
    if (json)
        status = sm_crs_from_projjson(job, sm_span_of(json), crs, error);
    proj->proj_destroy(object);
    sm_buffer_free(&full);
    return status;
}

/* By its code where it has one, as that is how PROJ's database lists operations. */
static PJ *create(const sm_route *route, const sm_crs *crs)
{
    char code[sizeof crs->authority + sizeof crs->code];
    (void)snprintf(code, sizeof code, "%s:%s", crs->authority, crs->code);
    bool is_bound = crs->projjson && strstr(crs->projjson, "\"BoundCRS\"");
    PJ *object = create_crs(route->proj, route->context, crs->code[0] && !is_bound ? code : NULL);
    return object ? object
                  : create_crs(route->proj, route->context, crs->projjson ? crs->projjson : crs->wkt);
}

static void replace(const sm_proj *proj, PJ **object, PJ *by)
{
    if (by) {
        proj->proj_destroy(*object);
        *object = by;
    }
}

/* Heights are converted if both sides have them. A geocentric CRS cannot do without. */
static void settle_heights(sm_route *route)
{
    const sm_proj *proj = route->proj;
    PJ **sides[] = { &route->source, &route->target };
    bool both_have = true, is_geocentric = false;
    for (size_t i = 0; i < 2; i++) {
        PJ *flat = proj->proj_crs_demote_to_2D(route->context, NULL, *sides[i]);
        both_have &= flat && !proj->proj_is_equivalent_to(flat, *sides[i], PJ_COMP_EQUIVALENT);
        is_geocentric |= proj->proj_get_type(*sides[i]) == PJ_TYPE_GEOCENTRIC_CRS;
        proj->proj_destroy(flat);
    }
    route->converts_z = both_have || is_geocentric;
    for (size_t i = 0; i < 2 && !both_have; i++)
        replace(proj, sides[i],
                (is_geocentric ? proj->proj_crs_promote_to_3D
                               : proj->proj_crs_demote_to_2D)(route->context, NULL, *sides[i]));
}

static PJ_OBJ_LIST *list_operations(const sm_route *route, PROJ_GRID_AVAILABILITY_USE grids)
{
    const sm_proj *proj = route->proj;
    PJ_OPERATION_FACTORY_CONTEXT *rules = proj->proj_create_operation_factory_context(route->context, NULL);
    if (!rules)
        return NULL;
    proj->proj_operation_factory_context_set_spatial_criterion(route->context, rules,
                                                               PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
    proj->proj_operation_factory_context_set_grid_availability_use(route->context, rules, grids);
    PJ_OBJ_LIST *list = proj->proj_create_operations(route->context, route->source, route->target, rules);
    proj->proj_operation_factory_context_destroy(rules);
    return list;
}

static const char *name_of(const sm_crs *crs)
{
    return crs->name ? crs->name : "the input's CRS";
}

sm_status sm_route_open(sm_route *route, sm_budget *budget, const sm_crs *source, const sm_crs *target,
                        sm_error *error)
{
    const sm_proj *proj = route->proj;
    if (!proj->proj_context_get_database_path(route->context))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "PROJ cannot open its database, proj.db: install it, or correct PROJ_DATA");
    route->source = create(route, source);
    route->target = create(route, target);
    if (!route->source || !route->target)
        return sm_fail(error, SM_ERROR_DATA, NULL, "PROJ cannot use %s%s",
                       SM_EXCERPT(sm_span_of(name_of(route->source ? target : source))),
                       route->source ? "" : "; name it with --crs");
    settle_heights(route);
    PJ *easting_first = proj->proj_normalize_for_visualization(route->context, route->source);
    route->is_northing_first =
        easting_first && !proj->proj_is_equivalent_to(easting_first, route->source, PJ_COMP_EQUIVALENT);
    proj->proj_destroy(easting_first);

    route->list = list_operations(route, PROJ_GRID_AVAILABILITY_DISCARD_OPERATION_IF_MISSING_GRID);
    int count = route->list ? proj->proj_list_get_count(route->list) : 0;
    if (count <= 0)
        return sm_fail(error, SM_ERROR_DATA, NULL, "PROJ knows no way from %s to %s",
                       SM_EXCERPT(sm_span_of(name_of(source))), SM_EXCERPT(sm_span_of(name_of(target))));
    if (!(route->operations = sm_alloc_array(budget, (size_t)count, sizeof *route->operations)))
        return sm_fail_memory(error);
    for (; route->count < (size_t)count; route->count++) {
        PJ *listed = proj->proj_list_get(route->context, route->list, (int)route->count);
        if (!listed)
            return sm_fail_memory(error);
        bool is_exact =
            proj->proj_get_type(listed) == PJ_TYPE_CONVERSION; /* PROJ gives such a one no figure. */
        route->operations[route->count] = (sm_operation){
            .listed = listed,
            .accuracy = is_exact ? 0 : proj->proj_coordoperation_get_accuracy(route->context, listed),
            .is_ballpark = proj->proj_coordoperation_has_ballpark_transformation(route->context, listed)
        };
    }
    return SM_OK;
}

void sm_route_close(sm_route *route, sm_budget *budget)
{
    if (!route->proj)
        return;
    for (size_t i = 0; i < route->count; i++) {
        route->proj->proj_destroy(route->operations[i].listed);
        route->proj->proj_destroy(route->operations[i].ready);
    }
    sm_free(budget, route->operations);
    route->proj->proj_list_destroy(route->list);
    route->proj->proj_destroy(route->source);
    route->proj->proj_destroy(route->target);
    *route = (sm_route){ 0 };
}

/* -1 if the place lies outside the areas of them all. */
static int suggest(const sm_route *route, PJ_OBJ_LIST *list, double x, double y)
{
    PJ_COORD place = { .v = { route->is_northing_first ? y : x, route->is_northing_first ? x : y, 0,
                              HUGE_VAL } };
    return route->proj->proj_get_suggested_operation(route->context, list, PJ_FWD, place);
}

sm_operation *sm_route_choose(const sm_route *route, double x, double y)
{
    int index = route->count > 1 ? suggest(route, route->list, x, y) : 0;
    if (index >= 0 && (size_t)index < route->count)
        return &route->operations[index];
    for (size_t i = 0; i < route->count; i++) /* As PROJ itself does then: a grid would not reach here. */
        if (!route->proj->proj_coordoperation_get_grid_used_count(route->context,
                                                                  route->operations[i].listed))
            return &route->operations[i];
    return route->operations;
}

/* The commonest pipeline is one projection and a change between degrees and radians. PROJ spends about as
 * long handing each point from step to step as in projecting it, so that projection is run on its own. */
static void take_lone_projection(const sm_route *route, sm_operation *operation)
{
    static const char *const ends[][2] = {
        [SM_FROM_DEGREES] = { "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad +step ", "" },
        [SM_TO_DEGREES] = { "+proj=pipeline +step +inv ", " +step +proj=unitconvert +xy_in=rad +xy_out=deg" },
    };
    const char *text = route->proj->proj_as_proj_string(route->context, operation->ready, PJ_PROJ_5, NULL);
    for (unsigned form = SM_FROM_DEGREES; text && form <= SM_TO_DEGREES; form++) {
        char step[512];
        size_t size = strlen(text), head = strlen(ends[form][0]), tail = strlen(ends[form][1]);
        if (size <= head + tail || size >= sizeof step || strncmp(text, ends[form][0], head) != 0 ||
            strcmp(text + size - tail, ends[form][1]) != 0)
            continue;
        (void)snprintf(step, sizeof step, "%.*s", (int)(size - head - tail), text + head);
        /* Anything but a plain projection stays in its pipeline. */
        bool is_alone = !strstr(step, "+step") && !strstr(step, "+inv") && !strstr(step, "+pm=") &&
                        !strstr(step, "+axis=");
        PJ *lone = is_alone ? route->proj->proj_create(route->context, step) : NULL;
        operation->form = lone ? form : SM_WHOLE_PIPELINE;
        replace(route->proj, &operation->ready, lone);
        return;
    }
}

static void scale(PJ_COORD *places, size_t count, double factor)
{
    for (size_t i = 0; i < count; i++) {
        places[i].v[0] *= factor;
        places[i].v[1] *= factor;
    }
}

void sm_route_transform(const sm_route *route, sm_operation *operation, PJ_COORD *places, size_t count)
{
    const sm_proj *proj = route->proj;
    size_t step = sizeof *places;
    if (!operation->ready &&
        (operation->ready = proj->proj_normalize_for_visualization(route->context, operation->listed)))
        take_lone_projection(route, operation);
    if (!operation->ready) {
        places->v[0] = HUGE_VAL;
        return;
    }
    if (operation->form == SM_FROM_DEGREES)
        scale(places, count, M_PI / 180);
    proj->proj_trans_generic(operation->ready, operation->form == SM_TO_DEGREES ? PJ_INV : PJ_FWD,
                             &places->v[0], step, count, &places->v[1], step, count, &places->v[2], step,
                             count, &places->v[3], step, count);
    proj->proj_errno_reset(operation->ready);
    if (operation->form == SM_TO_DEGREES)
        scale(places, count, 1 / (M_PI / 180));
}

void sm_route_name_missing_grid(const sm_route *route, const sm_operation *operation, const double *place,
                                char *name, size_t size)
{
    const sm_proj *proj = route->proj;
    name[0] = 0;
    PJ_OBJ_LIST *all =
        operation->accuracy == 0 ? NULL : list_operations(route, PROJ_GRID_AVAILABILITY_IGNORED);
    if (!all)
        return;
    int index = place ? suggest(route, all, place[0], place[1]) : 0;
    PJ *best = index >= 0 && index < proj->proj_list_get_count(all)
                   ? proj->proj_list_get(route->context, all, index)
                   : NULL;
    double accuracy = best ? proj->proj_coordoperation_get_accuracy(route->context, best) : -1;
    bool is_better = best && (operation->is_ballpark ||
                              (accuracy >= 0 && (operation->accuracy < 0 || accuracy < operation->accuracy)));
    for (int i = 0;
         is_better && !name[0] && i < proj->proj_coordoperation_get_grid_used_count(route->context, best);
         i++) {
        const char *grid = NULL;
        int is_available = 1;
        proj->proj_coordoperation_get_grid_used(route->context, best, i, &grid, NULL, NULL, NULL, NULL, NULL,
                                                &is_available);
        if (grid && !is_available)
            (void)snprintf(name, size, "%s", grid);
    }
    proj->proj_destroy(best);
    proj->proj_list_destroy(all);
}

#endif
