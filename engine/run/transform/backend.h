/* What it takes to move vertices from one CRS to another. A backend lists operations and runs them on arrays.
 * Choosing among them, cutting shapes and warning are the same for every backend, and are done above it. */
#ifndef SM_RUN_TRANSFORM_BACKEND_H
#define SM_RUN_TRANSFORM_BACKEND_H

#include "model/crs.h"
#include "run/transform/operation.h"

/* x is easting or longitude. A vertex that cannot be transformed gets an x that is not finite. */
typedef struct {
    double *x, *y, *z;
    size_t count;
} sm_vertices;

typedef enum { SM_SOURCE_CRS, SM_TARGET_CRS } sm_route_end;

typedef struct sm_route sm_route;

typedef struct {
    /* Fills in the route's findings. It leaves `count` at 0 if the job is not for this backend. */
    sm_status (*open)(sm_route *route, sm_error *error);
    void (*run)(sm_route *route, sm_operation *operation, sm_vertices vertices);
    /* Between one of the two CRSs and degrees from Greenwich on its own datum. */
    void (*to_degrees)(sm_route *route, sm_route_end end, sm_vertices vertices);
    void (*from_degrees)(sm_route *route, sm_route_end end, sm_vertices vertices);
    /* A grid that is not installed, and would do better where `operation` was used; or NULL. */
    const char *(*find_missing_grid)(sm_route *route, const sm_operation *operation);
    void (*close)(sm_route *route); /* Whatever `open` gave. */

    /* Optional. Makes a ballpark operation an extended one, if the datums are taken as equal over their main
     * area. */
    void (*review_ballpark)(sm_route *route, sm_operation *operation);
} sm_backend;

/* What one thread's routes share. It starts with only `job` set. */
typedef struct {
    sm_job *job;
    struct sm_proj *proj; /* Loaded when a route first needs it. */
} sm_router;

/* The operations between two CRSs, for one thread at a time. */
struct sm_route {
    /* The request. The CRSs must outlive the route. */
    sm_router *router;
    const sm_crs *source, *target;
    const char *transformation; /* The one shift to use, as --transformation names it; or NULL. */
    double epoch;               /* As a decimal year; 0 if there is none. It may change between calls. */
    bool allows_ballpark;
    const sm_route *twin; /* An open route with the same request, whose state this may borrow; or NULL. */

    /* The backend's findings. */
    const sm_backend *backend;
    void *state;
    sm_operation *operations; /* The best first. */
    size_t count;
    sm_box target_area; /* In degrees, with xmin above xmax across the antimeridian. */
    bool changes_nothing, converts_z, is_source_geocentric;
    bool needs_no_shift; /* So `transformation` has no effect. */
    bool lacks_proj;     /* It was wanted, but is not to be had. */
    const char *caveat;  /* Another reason that a shift may be missing, to end a message with; or NULL. */

    /* For the choice of an operation. */
    bool is_source_in_degrees;
    sm_operation *last_choice;
    sm_box last_cell;
};

#endif
