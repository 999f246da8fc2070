/* PROJ's functions, and small helpers over them. Only the files called proj_* include this. */
#ifndef SM_RUN_TRANSFORM_PROJ_LIBRARY_H
#define SM_RUN_TRANSFORM_PROJ_LIBRARY_H

#include "run/transform/proj_backend.h"

#ifdef SM_HAVE_PROJ

#include <proj.h>
#include <proj_experimental.h>

#include "base/library.h"

/* clang-format off */
#define EACH_PROJ_FUNCTION(X)                                   \
    X(proj_as_proj_string)                                      \
    X(proj_as_projjson)                                         \
    X(proj_clone)                                               \
    X(proj_context_create)                                      \
    X(proj_context_destroy)                                     \
    X(proj_context_get_database_path)                           \
    X(proj_context_set_enable_network)                          \
    X(proj_coordoperation_create_inverse)                       \
    X(proj_coordoperation_get_accuracy)                         \
    X(proj_coordoperation_get_grid_used)                        \
    X(proj_coordoperation_get_grid_used_count)                  \
    X(proj_coordoperation_has_ballpark_transformation)          \
    X(proj_create)                                              \
    X(proj_create_ellipsoidal_2D_cs)                            \
    X(proj_create_geographic_crs)                               \
    X(proj_create_operation_factory_context)                    \
    X(proj_create_operations)                                   \
    X(proj_crs_demote_to_2D)                                    \
    X(proj_crs_get_geodetic_crs)                                \
    X(proj_crs_promote_to_3D)                                   \
    X(proj_destroy)                                             \
    X(proj_ellipsoid_get_parameters)                            \
    X(proj_errno_reset)                                         \
    X(proj_get_area_of_use)                                     \
    X(proj_get_ellipsoid)                                       \
    X(proj_get_name)                                            \
    X(proj_get_source_crs)                                      \
    X(proj_get_target_crs)                                      \
    X(proj_get_type)                                            \
    X(proj_grid_get_info_from_database)                         \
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

/* For one thread at a time. */
typedef struct sm_proj {
    void *library;
    PJ_CONTEXT *context; /* Silent, and with no network. */
    EACH_PROJ_FUNCTION(SM_DECLARE_FUNCTION)
} sm_proj;

/* Each of these gives NULL if PROJ cannot do it. */

PJ *sm_proj_create_crs(const sm_proj *proj, const sm_crs *crs);
PJ *sm_proj_unbound(const sm_proj *proj, const PJ *crs); /* A copy without any TOWGS84. */

/* The operations between two CRSs, the best first. Either may be NULL. */
PJ_OBJ_LIST *sm_proj_list_operations(const sm_proj *proj, const PJ *source, const PJ *target,
                                     bool with_missing_grids);
PJ *sm_proj_first_operation(const sm_proj *proj, const PJ *source, const PJ *target);

/* The name of a grid that the operation needs, and that is not installed. It lives as long as `operation`. */
const char *sm_proj_missing_grid(const sm_proj *proj, const PJ *operation);

/* In metres; negative if it is not known. */
double sm_proj_accuracy(const sm_proj *proj, const PJ *operation);

/* In degrees; the whole world if it has none. `name` may be NULL. */
sm_box sm_proj_area(const sm_proj *proj, const PJ *object, const char **name);

/* Destroys `*object` and puts `by` in its place, unless that is NULL. */
void sm_proj_replace(const sm_proj *proj, PJ **object, PJ *by);

#endif
#endif
