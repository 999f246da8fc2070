#include "run/transform/proj_library.h"

#ifdef SM_HAVE_PROJ

#include <stdio.h>

#include "base/buffer.h"
#include "run/transform/areas.h"

static sm_status start(sm_proj *proj, sm_error *error)
{
    static const char *const names[] = { "libproj.so.25", "libproj.so.22", "libproj.so" }; /* PROJ 9 and 8. */
    for (size_t i = 0; i < SM_COUNT(names) && !proj->library; i++)
        proj->library = sm_library_open(names[i]);
    bool found = true;
#define FIND(name) found = found && sm_library_find(proj->library, #name, (void *)&proj->name);
    EACH_PROJ_FUNCTION(FIND)
#undef FIND
    if (!found)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "it needs the PROJ library (%s), 8 or later: install it", names[0]);
    if (!(proj->context = proj->proj_context_create()))
        return sm_fail_memory(error);
    proj->proj_log_level(proj->context, PJ_LOG_NONE);
    proj->proj_context_set_enable_network(proj->context, 0);
    return SM_OK;
}

sm_status sm_proj_load(sm_router *router, sm_error *error)
{
    if (router->proj)
        return SM_OK;
    if (!(router->proj = sm_alloc(&router->job->budget, sizeof *router->proj)))
        return sm_fail_memory(error);
    sm_status status = start(router->proj, error);
    if (status != SM_OK)
        sm_proj_unload(router);
    return status;
}

void sm_proj_unload(sm_router *router)
{
    sm_proj *proj = router->proj;
    if (!proj)
        return;
    if (proj->context)
        proj->proj_context_destroy(proj->context);
    sm_library_close(proj->library);
    sm_free(&router->job->budget, proj);
    router->proj = NULL;
}

bool sm_proj_may_have_grid(const sm_router *router, const char *grid)
{
    const sm_proj *proj = router->proj;
    int is_available = 0;
    return !proj->proj_grid_get_info_from_database(proj->context, grid, NULL, NULL, NULL, NULL, NULL,
                                                   &is_available) ||
           is_available;
}

static PJ *create_crs(const sm_proj *proj, const char *text)
{
    PJ *object = text ? proj->proj_create(proj->context, text) : NULL;
    return object && !proj->proj_is_crs(object) ? proj->proj_destroy(object) : object;
}

sm_status sm_proj_read_crs(sm_router *router, const char *text, sm_crs *crs, sm_error *error)
{
    static const char *const on_one_line[] = { "MULTILINE=NO", NULL };
    SM_TRY(sm_proj_load(router, error));
    const sm_proj *proj = router->proj;
    sm_buffer full = sm_buffer_on(&router->job->budget);
    sm_buffer_format(&full, "%s%s", text, strstr(text, "proj=") || strstr(text, "init=") ? " +type=crs" : "");
    sm_status status = sm_buffer_status(&full, error);
    PJ *object = status == SM_OK ? create_crs(proj, (const char *)full.data) : NULL;
    const char *json = object ? proj->proj_as_projjson(proj->context, object, on_one_line) : NULL;
    if (json)
        status = sm_crs_from_projjson(router->job, sm_span_of(json), crs, error);
    proj->proj_destroy(object);
    sm_buffer_free(&full);
    return status;
}

/* By its code where it has one, as that is how PROJ's database lists operations. */
PJ *sm_proj_create_crs(const sm_proj *proj, const sm_crs *crs)
{
    char code[sizeof crs->authority + sizeof crs->code];
    (void)snprintf(code, sizeof code, "%s:%s", crs->authority, crs->code);
    bool is_bound = crs->projjson && strstr(crs->projjson, "\"BoundCRS\"");
    PJ *object = create_crs(proj, crs->code[0] && !is_bound ? code : NULL);
    return object ? object : create_crs(proj, crs->projjson ? crs->projjson : crs->wkt);
}

PJ *sm_proj_unbound(const sm_proj *proj, const PJ *crs)
{
    return proj->proj_get_type(crs) == PJ_TYPE_BOUND_CRS ? proj->proj_get_source_crs(proj->context, crs)
                                                         : proj->proj_clone(proj->context, crs);
}

PJ_OBJ_LIST *sm_proj_list_operations(const sm_proj *proj, const PJ *source, const PJ *target,
                                     bool with_missing_grids)
{
    PJ_OPERATION_FACTORY_CONTEXT *rules =
        source && target ? proj->proj_create_operation_factory_context(proj->context, NULL) : NULL;
    if (!rules)
        return NULL;
    proj->proj_operation_factory_context_set_spatial_criterion(proj->context, rules,
                                                               PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
    proj->proj_operation_factory_context_set_grid_availability_use(
        proj->context, rules,
        with_missing_grids ? PROJ_GRID_AVAILABILITY_IGNORED
                           : PROJ_GRID_AVAILABILITY_DISCARD_OPERATION_IF_MISSING_GRID);
    PJ_OBJ_LIST *list = proj->proj_create_operations(proj->context, source, target, rules);
    proj->proj_operation_factory_context_destroy(rules);
    return list;
}

PJ *sm_proj_first_operation(const sm_proj *proj, const PJ *source, const PJ *target)
{
    PJ_OBJ_LIST *list = sm_proj_list_operations(proj, source, target, false);
    PJ *first = list && proj->proj_list_get_count(list) ? proj->proj_list_get(proj->context, list, 0) : NULL;
    proj->proj_list_destroy(list);
    return first;
}

const char *sm_proj_missing_grid(const sm_proj *proj, const PJ *operation)
{
    for (int i = 0; i < proj->proj_coordoperation_get_grid_used_count(proj->context, operation); i++) {
        const char *grid = NULL;
        int is_available = 1;
        proj->proj_coordoperation_get_grid_used(proj->context, operation, i, &grid, NULL, NULL, NULL, NULL,
                                                NULL, &is_available);
        if (grid && !is_available)
            return grid;
    }
    return NULL;
}

double sm_proj_accuracy(const sm_proj *proj, const PJ *operation)
{
    bool is_exact = proj->proj_get_type(operation) == PJ_TYPE_CONVERSION; /* PROJ gives these no figure. */
    return is_exact ? 0 : proj->proj_coordoperation_get_accuracy(proj->context, operation);
}

sm_box sm_proj_area(const sm_proj *proj, const PJ *object, const char **name)
{
    sm_box box;
    bool is_known =
        proj->proj_get_area_of_use(proj->context, object, &box.xmin, &box.ymin, &box.xmax, &box.ymax, name) &&
        box.xmin >= -180;
    return is_known ? box : SM_WHOLE_WORLD;
}

void sm_proj_replace(const sm_proj *proj, PJ **object, PJ *by)
{
    if (by) {
        proj->proj_destroy(*object);
        *object = by;
    }
}

#else

sm_status sm_proj_load(sm_router *router, sm_error *error)
{
    (void)router;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "it needs PROJ, which this build lacks: use a build that is not static, made "
                   "with PROJ installed");
}

void sm_proj_unload(sm_router *router)
{
    (void)router;
}

bool sm_proj_may_have_grid(const sm_router *router, const char *grid)
{
    (void)router, (void)grid;
    return false;
}

sm_status sm_proj_read_crs(sm_router *router, const char *text, sm_crs *crs, sm_error *error)
{
    (void)text, (void)crs;
    return sm_proj_load(router, error);
}

#endif
