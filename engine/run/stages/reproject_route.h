/* PROJ, and the ways that it knows from one CRS to another. */
#ifndef SM_RUN_STAGES_REPROJECT_ROUTE_H
#define SM_RUN_STAGES_REPROJECT_ROUTE_H

#ifdef SM_HAVE_PROJ

#include <proj.h>
#include <proj_experimental.h>

#include "base/buffer.h"
#include "base/library.h"
#include "model/crs.h"

/* clang-format off */
#define EACH_PROJ_FUNCTION(X)                                   \
    X(proj_as_proj_string)                                      \
    X(proj_as_projjson)                                         \
    X(proj_context_create)                                      \
    X(proj_context_destroy)                                     \
    X(proj_context_get_database_path)                           \
    X(proj_context_set_enable_network)                          \
    X(proj_coordoperation_get_accuracy)                         \
    X(proj_coordoperation_get_grid_used)                        \
    X(proj_coordoperation_get_grid_used_count)                  \
    X(proj_coordoperation_has_ballpark_transformation)          \
    X(proj_create)                                              \
    X(proj_create_operation_factory_context)                    \
    X(proj_create_operations)                                   \
    X(proj_crs_demote_to_2D)                                    \
    X(proj_crs_promote_to_3D)                                   \
    X(proj_destroy)                                             \
    X(proj_errno_reset)                                         \
    X(proj_get_name)                                            \
    X(proj_get_suggested_operation)                             \
    X(proj_get_type)                                            \
    X(proj_is_crs)                                              \
    X(proj_is_equivalent_to)                                    \
    X(proj_list_destroy)                                        \
    X(proj_list_get)                                            \
    X(proj_list_get_count)                                      \
    X(proj_log_level)                                           \
    X(proj_normalize_for_visualization)                         \
    X(proj_operation_factory_context_destroy)                   \
    X(proj_operation_factory_context_set_grid_availability_use) \
    X(proj_operation_factory_context_set_spatial_criterion)     \
    X(proj_trans_generic)
/* clang-format on */

typedef struct {
    void *library;
    EACH_PROJ_FUNCTION(SM_DECLARE_FUNCTION)
} sm_proj;

sm_status sm_proj_load(sm_proj *proj, sm_error *error);

/* Silent, and with no network. NULL when out of memory. */
PJ_CONTEXT *sm_proj_context(const sm_proj *proj);

/* Fills a zeroed `crs` from any text that PROJ takes for one, and else leaves it unknown. */
sm_status sm_proj_read_crs(const sm_proj *proj, PJ_CONTEXT *context, sm_job *job, const char *text,
                           sm_crs *crs, sm_error *error);

typedef struct {
    PJ *listed;
    PJ *ready; /* With easting first; made when it is first needed. */
    enum {
        SM_WHOLE_PIPELINE,
        SM_FROM_DEGREES,
        SM_TO_DEGREES
    } form;          /* In the last two, `ready` works in radians. */
    double accuracy; /* In metres; negative if it is not known. */
    bool is_ballpark;
    bool is_used;
    double used_at[2]; /* The first such place. */
} sm_operation;

/* For one thread at a time. The operations are those that can run here, the best first. */
typedef struct {
    const sm_proj *proj;
    PJ_CONTEXT *context;
    PJ *source, *target;
    PJ_OBJ_LIST *list;
    sm_operation *operations;
    size_t count;
    bool is_northing_first; /* As the source CRS has its axes. */
    bool converts_z;
} sm_route;

/* `route` has only `proj` and `context` set. Close it whatever the result; a zeroed one may be closed. */
sm_status sm_route_open(sm_route *route, sm_budget *budget, const sm_crs *source, const sm_crs *target,
                        sm_error *error);
void sm_route_close(sm_route *route, sm_budget *budget);

/* The best operation for a place. */
sm_operation *sm_route_choose(const sm_route *route, double x, double y);

/* Gives HUGE_VAL for the places that it cannot transform. */
void sm_route_transform(const sm_route *route, sm_operation *operation, PJ_COORD *places, size_t count);

/* The name of a grid that is not installed, and would do better than `operation` at `place`; or an empty one.
 * `place` may be NULL for anywhere. */
void sm_route_name_missing_grid(const sm_route *route, const sm_operation *operation, const double *place,
                                char *name, size_t size);

#endif
#endif
