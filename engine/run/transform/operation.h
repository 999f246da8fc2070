/* One way from a CRS to another, and the choice among several. */
#ifndef SM_RUN_TRANSFORM_OPERATION_H
#define SM_RUN_TRANSFORM_OPERATION_H

#include "base/bounds.h"

#define SM_EVERYWHERE ((sm_box){ -INFINITY, -INFINITY, INFINITY, INFINITY })

/* Where an operation holds. */
typedef struct {
    sm_box box;  /* In the source CRS, or in degrees if that is geocentric. */
    double size; /* On the globe, in any unit. */
} sm_area;

typedef struct {
    const char *name; /* NULL if there is nothing to report. */
    double accuracy;  /* In metres; negative if it is not known. */
    sm_area areas[2]; /* One that crosses the antimeridian is in two parts. */
    size_t area_count;
    bool is_offshore, has_unnamed_area, needs_grid;
    bool is_ballpark; /* It ignores a difference between datums. */
    bool is_extended; /* It is a null shift, which is used outside its area. */
    void *handle;     /* For the backend. */

    /* The route keeps the rest. */
    bool is_excluded, is_reviewed, is_used;
    double used_at[2]; /* The first such place, as the areas have it. */
    uint64_t used_by;  /* Its record. */
} sm_operation;

/* The operation that PROJ would take at a place, of those that are not excluded: the most accurate that holds
 * there, then the smallest, passing over offshore ones. Where none holds it is the first that needs no grid,
 * or NULL. The choice is the same everywhere strictly inside `cell`. */
sm_operation *sm_choose_operation(sm_operation *operations, size_t count, double x, double y, sm_box *cell);

/* The first that needs no grid and is not excluded, or NULL. */
sm_operation *sm_fallback_operation(sm_operation *operations, size_t count);

#endif
