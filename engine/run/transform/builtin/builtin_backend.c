#include "run/transform/builtin/builtin_backend.h"

#include <stdio.h>

#include "base/json.h"
#include "model/crs/table.h"
#include "model/crs/units.h"
#include "run/transform/areas.h"
#include "run/transform/builtin/projection.h"
#include "run/transform/builtin/shift_list.h"
#include "run/transform/proj_backend.h"

/* Nothing changes it once it is made, so a route's twins on other threads share it. */
typedef struct {
    const sm_kernels *kernels;
    sm_projection projections[2]; /* By sm_route_end. */
    sm_shift_list list;
    sm_box target_area;
    bool converts_z, lacks_proj;
    double z_factor;
} builtin_route;

/* One of the two CRSs, while the route is being found. */
typedef struct {
    const sm_crs *crs;
    sm_buffer stored; /* The table's PROJJSON. A file's may be from another version of EPSG. */
    sm_crs_definition definition;
    sm_box area;
} route_end;

typedef struct {
    route_end ends[2];
    char lack[256]; /* What the job needs that is not built in; or empty. */
} search;

static const char *name_of(const sm_crs *crs, char text[80])
{
    return sm_printable(sm_span_of(crs->name ? crs->name : "the input's CRS"), text, 80);
}

#define NAME_OF(crs) name_of(crs, (char[80]){ 0 })
#define NOTE_LACK(found, ...) (void)snprintf((found)->lack, sizeof((found)->lack), __VA_ARGS__)

static sm_status find_area(sm_budget *budget, route_end *end, sm_error *error)
{
    sm_crs_id id = end->definition.horizontal.id;
    char code[2 * SM_CRS_KEY_SIZE];
    sm_buffer json = sm_buffer_on(budget);
    (void)snprintf(code, sizeof code, "%s%s", SM_CRS_KEY(id.authority), SM_CRS_KEY(id.code));
    if (id.code.size)
        sm_crs_table_find("area:", sm_span_of(code), &json);
    end->area = sm_read_area(sm_buffer_span(&json));
    sm_status status = sm_buffer_status(&json, error);
    sm_buffer_free(&json);
    return status;
}

static sm_status read_end(search *found, route_end *end, sm_projection *projection, sm_error *error)
{
    const sm_crs *crs = end->crs;
    const sm_crs_component *horizontal = &end->definition.horizontal;
    char code[sizeof crs->authority + sizeof crs->code];
    bool is_bound = crs->projjson && strstr(crs->projjson, "\"BoundCRS\"");
    (void)snprintf(code, sizeof code, "%s:%s", crs->authority, crs->code);
    if (crs->code[0] && !is_bound)
        sm_crs_table_projjson(sm_span_of(code), &end->stored);
    SM_TRY(sm_buffer_status(&end->stored, error));
    sm_span json =
        end->stored.size ? sm_buffer_span(&end->stored) : sm_span_of(crs->projjson ? crs->projjson : "");
    if (!sm_crs_read_projjson(json, &end->definition) || horizontal->kind == SM_CRS_VERTICAL)
        NOTE_LACK(found, "a CRS such as %s, which is neither geographic nor projected,", NAME_OF(crs));
    else if (is_bound && !horizontal->datum.has_shift)
        NOTE_LACK(found, "the transformation that %s carries", NAME_OF(crs));
    else if (strstr(crs->projjson, "PROJ CRS string")) /* This remark holds what PROJJSON cannot say. */
        NOTE_LACK(found, "the PROJ string of %s", NAME_OF(crs));
    else if (sm_projection_prepare(horizontal, projection))
        return find_area(end->stored.budget, end, error);
    else if (horizontal->kind == SM_CRS_PROJECTED)
        NOTE_LACK(found, "the projection %s, of %s,", SM_EXCERPT(horizontal->method), NAME_OF(crs));
    else
        NOTE_LACK(found, "the direction of the axes of %s", NAME_OF(crs));
    return SM_OK;
}

static bool moves_nothing(const sm_shift_list *list)
{
    for (size_t i = 0; i < sm_shift_list_count(list); i++) {
        const sm_shift *shift = &sm_shift_list_begin(list)[i];
        if (sm_shift_can_run(shift) && shift->step_count && sm_shift_may_be_chosen(list, shift))
            return false;
    }
    return true;
}

static bool has_heights(const sm_crs_definition *definition)
{
    return definition->vertical.kind == SM_CRS_VERTICAL || definition->horizontal.has_ellipsoidal_heights;
}

/* Heights are converted if both sides have them, and of that only a change of unit is built in. */
static void settle_heights(builtin_route *state, search *found)
{
    const route_end *source = &found->ends[SM_SOURCE_CRS], *target = &found->ends[SM_TARGET_CRS];
    const sm_crs_component *from = &source->definition.vertical, *to = &target->definition.vertical;
    state->converts_z = has_heights(&source->definition) && has_heights(&target->definition);
    state->z_factor =
        state->converts_z ? sm_crs_metres_per_z(source->crs) / sm_crs_metres_per_z(target->crs) : 1;
    bool have_one_surface = from->kind == SM_CRS_VERTICAL ? sm_crs_same_datum(&from->datum, &to->datum)
                                                          : moves_nothing(&state->list);
    if (state->converts_z && !(from->kind == to->kind && have_one_surface))
        NOTE_LACK(found, "the change of heights from %s to %s", NAME_OF(source->crs), NAME_OF(target->crs));
}

static void note_lacking_shift(const sm_shift_list *list, search *found)
{
    if (!list->shifts.size)
        NOTE_LACK(found, "--transformation %s, as a shift from %s to %s,",
                  SM_EXCERPT(sm_span_of(list->transformation)), SM_EXCERPT(list->source->base_name),
                  SM_EXCERPT(list->target->base_name));
    for (size_t i = 0; i < sm_shift_list_count(list) && !found->lack[0]; i++) {
        const sm_shift *shift = &sm_shift_list_begin(list)[i];
        if (shift->grid[0] && list->transformation)
            NOTE_LACK(found, "the grid %s, of %.120s,", shift->grid, shift->name);
        else if (shift->is_lacking && sm_shift_may_be_chosen(list, shift))
            NOTE_LACK(found, "the shift %.120s, which depends on the epoch,", shift->name);
    }
}

static void name_conversion(const route_end *end, const char *prefix, sm_buffer *name)
{
    if (end->definition.horizontal.kind != SM_CRS_PROJECTED)
        return;
    sm_buffer_format(name, "%s%s", name->size ? " + " : "", prefix);
    sm_json_unescape(end->definition.horizontal.conversion, name);
}

/* Each shift takes the name of its whole operation, as PROJ spells that. */
static sm_status name_operations(sm_shift_list *list, const search *found, sm_error *error)
{
    sm_buffer name = sm_buffer_on(list->shifts.budget);
    for (size_t i = 0; i < sm_shift_list_count(list); i++) {
        sm_shift *shift = &sm_shift_list_begin(list)[i];
        name.size = 0;
        name_conversion(&found->ends[SM_SOURCE_CRS], "Inverse of ", &name);
        sm_buffer_format(&name, "%s%s", name.size && shift->name[0] ? " + " : "", shift->name);
        name_conversion(&found->ends[SM_TARGET_CRS], "", &name);
        sm_printable(sm_buffer_span(&name), shift->name, sizeof shift->name);
    }
    sm_status status = sm_buffer_status(&name, error);
    sm_buffer_free(&name);
    return status;
}

static sm_status find_route(const sm_route *route, builtin_route *state, search *found, sm_error *error)
{
    for (size_t i = 0; i < 2 && !found->lack[0]; i++)
        SM_TRY(read_end(found, &found->ends[i], &state->projections[i], error));
    if (found->lack[0])
        return SM_OK;
    const route_end *source = &found->ends[SM_SOURCE_CRS], *target = &found->ends[SM_TARGET_CRS];
    state->kernels = sm_fastest_kernels();
    state->target_area = target->area;
    state->list = (sm_shift_list){
        /* PROJ too looks only at the smaller area. */
        .area = sm_area_size(source->area) < sm_area_size(target->area) ? source->area : target->area,
        .source = &source->definition.horizontal,
        .target = &target->definition.horizontal,
        .transformation = route->transformation,
        .shifts = sm_buffer_on(&route->router->job->budget)
    };
    SM_TRY(sm_shift_list_find(&state->list, error));
    note_lacking_shift(&state->list, found);
    settle_heights(state, found);
    return name_operations(&state->list, found, error);
}

/* Whether PROJ may know a better way. Until it is loaded, it may have any grid. */
static bool is_for_proj(const sm_route *route, const sm_shift_list *list, bool is_loaded)
{
    if (route->transformation || !moves_nothing(list))
        return true;
    for (size_t i = 0; i < sm_shift_list_count(list); i++) {
        const sm_shift *shift = &sm_shift_list_begin(list)[i];
        if (shift->is_indirect || shift->is_ballpark)
            return true;
        if (shift->grid[0] && sm_shift_may_be_chosen(list, shift) &&
            (!is_loaded || sm_proj_may_have_grid(route->router, shift->grid)))
            return true;
    }
    return false;
}

/* Leaves `is_ours` false if the job is for PROJ, which is then loaded. */
static sm_status claim_job(sm_route *route, builtin_route *state, const char *lack, bool *is_ours,
                           sm_error *error)
{
    *is_ours = !lack[0] && !is_for_proj(route, &state->list, false);
    sm_status status = *is_ours ? SM_OK : sm_proj_load(route->router, error);
    if (status == SM_ERROR_UNSUPPORTED && lack[0]) {
        const sm_error loading = *error;
        return sm_fail(error, status, NULL, "%s is not built in, so %.200s", lack, loading.cause);
    }
    state->lacks_proj = status == SM_ERROR_UNSUPPORTED;
    *is_ours = !lack[0] && (state->lacks_proj || !is_for_proj(route, &state->list, true));
    return state->lacks_proj ? SM_OK : status;
}

static sm_status list_operations(sm_route *route, sm_error *error)
{
    const builtin_route *state = route->state;
    size_t total = sm_shift_list_count(&state->list);
    if (!(route->operations = sm_alloc_array(&route->router->job->budget, total, sizeof *route->operations)))
        return sm_fail_memory(error);
    route->changes_nothing = state->z_factor == 1 &&
                             state->projections[SM_SOURCE_CRS].kind == SM_PLAIN_DEGREES &&
                             state->projections[SM_TARGET_CRS].kind == SM_PLAIN_DEGREES;
    for (size_t i = 0; i < total; i++) {
        sm_shift *shift = &sm_shift_list_begin(&state->list)[i];
        if (!sm_shift_may_be_chosen(&state->list, shift))
            continue;
        route->changes_nothing &= i == 0 && sm_shift_is_null(shift);
        if (!sm_shift_can_run(shift))
            continue;
        sm_operation *operation = &route->operations[route->count++];
        *operation = (sm_operation){ .name = shift->name[0] ? shift->name : NULL,
                                     .accuracy = shift->accuracy,
                                     .is_offshore = shift->is_offshore,
                                     .has_unnamed_area = shift->has_unnamed_area,
                                     .is_ballpark = shift->is_ballpark,
                                     .is_extended = shift->is_extended,
                                     .handle = shift };
        sm_area_assign(route, operation, shift->area);
    }
    route->target_area = state->target_area;
    route->converts_z = state->converts_z;
    route->lacks_proj = state->lacks_proj;
    route->needs_no_shift = route->transformation && state->list.is_one_datum;
    return SM_OK;
}

static void close_route(sm_route *route)
{
    if (route->state && !route->twin) {
        sm_buffer_free(&((builtin_route *)route->state)->list.shifts);
        sm_free(&route->router->job->budget, route->state);
    }
    route->state = NULL;
}

static sm_status open_route(sm_route *route, sm_error *error)
{
    if (route->twin) {
        route->state = route->twin->backend == route->backend ? route->twin->state : NULL;
        return route->state ? list_operations(route, error) : SM_OK;
    }
    sm_budget *budget = &route->router->job->budget;
    builtin_route *state = route->state = sm_alloc(budget, sizeof *state);
    if (!state)
        return sm_fail_memory(error);
    search found = { .ends = { [SM_SOURCE_CRS] = { .crs = route->source, .stored = sm_buffer_on(budget) },
                               [SM_TARGET_CRS] = { .crs = route->target, .stored = sm_buffer_on(budget) } } };
    sm_status status = find_route(route, state, &found, error);
    for (size_t i = 0; i < 2; i++)
        sm_buffer_free(&found.ends[i].stored);
    state->list.source = state->list.target = NULL;
    SM_TRY(status);
    bool is_ours;
    SM_TRY(claim_job(route, state, found.lack, &is_ours, error));
    if (is_ours)
        return list_operations(route, error);
    close_route(route);
    return SM_OK;
}

static void to_degrees(sm_route *route, sm_route_end end, sm_vertices vertices)
{
    const builtin_route *state = route->state;
    state->kernels->unproject(&state->projections[end], vertices);
}

static void from_degrees(sm_route *route, sm_route_end end, sm_vertices vertices)
{
    const builtin_route *state = route->state;
    state->kernels->project(&state->projections[end], vertices);
}

static void run(sm_route *route, sm_operation *operation, sm_vertices vertices)
{
    const builtin_route *state = route->state;
    const sm_shift *shift = operation->handle;
    to_degrees(route, SM_SOURCE_CRS, vertices);
    for (size_t i = 0; i < shift->step_count; i++)
        state->kernels->shift(&shift->steps[i], vertices);
    from_degrees(route, SM_TARGET_CRS, vertices);
    for (size_t i = 0; state->z_factor != 1 && i < vertices.count; i++)
        vertices.z[i] *= state->z_factor;
}

/* The most accurate where the operation was first used, or anywhere if it has not been. */
static const char *find_missing_grid(sm_route *route, const sm_operation *operation)
{
    const sm_shift_list *list = &((const builtin_route *)route->state)->list;
    const sm_shift *best = NULL;
    double x = operation->used_at[0], y = operation->used_at[1];
    to_degrees(route, SM_SOURCE_CRS, (sm_vertices){ .x = &x, .y = &y, .count = 1 });
    sm_box place = { .xmin = x, .ymin = y, .xmax = x, .ymax = y };
    for (size_t i = 0; i < sm_shift_list_count(list); i++) {
        const sm_shift *shift = &sm_shift_list_begin(list)[i];
        double to_beat = best ? best->accuracy : operation->accuracy;
        bool is_better = shift->accuracy >= 0 && (to_beat < 0 || shift->accuracy < to_beat);
        if (shift->grid[0] && is_better && (!operation->is_used || sm_area_holds(shift->area, place)))
            best = shift;
    }
    return best ? best->grid : NULL;
}

const sm_backend sm_builtin_backend = { .open = open_route,
                                        .run = run,
                                        .to_degrees = to_degrees,
                                        .from_degrees = from_degrees,
                                        .find_missing_grid = find_missing_grid,
                                        .close = close_route };

sm_status sm_crs_passes_for_wgs84(sm_job *job, const sm_crs *crs, bool *passes, sm_error *error)
{
    const sm_crs_component wgs84 = {
        .base_name = sm_span_of("WGS 84"),
        .datum = { .name = sm_span_of("WGS 84"), .semi_major = 6378137, .inverse_flattening = 298.257223563 }
    };
    sm_crs_definition definition;
    sm_projection projection;
    *passes = crs->is_geographic && sm_crs_read_projjson(sm_span_of(crs->projjson), &definition) &&
              sm_projection_prepare(&definition.horizontal, &projection) &&
              projection.kind == SM_PLAIN_DEGREES;
    if (!*passes)
        return SM_OK;
    sm_shift_list list = { .source = &definition.horizontal,
                           .target = &wgs84,
                           .area = SM_WHOLE_WORLD,
                           .shifts = sm_buffer_on(&job->budget) };
    sm_status status = sm_shift_list_find(&list, error);
    *passes = list.is_one_datum || sm_shift_list_takes_datums_as_equal(&list);
    sm_buffer_free(&list.shifts);
    return status;
}
