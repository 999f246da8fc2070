/* One of PROJ's operations, run on arrays. */
#ifndef SM_RUN_TRANSFORM_PROJ_STEP_H
#define SM_RUN_TRANSFORM_PROJ_STEP_H

#include "run/transform/proj_library.h"

#ifdef SM_HAVE_PROJ

typedef enum {
    SM_STEP_UNSTARTED,
    SM_STEP_BROKEN, /* It could not start. */
    SM_STEP_NULL,   /* It moves nothing. */
    SM_STEP_PIPELINE,
    SM_STEP_FROM_DEGREES, /* In these two, `ready` is a lone projection, which works in radians. */
    SM_STEP_TO_DEGREES
} sm_step_form;

/* It starts with only `listed` set, which it owns. */
typedef struct {
    PJ *listed;
    PJ *ready; /* With easting first. */
    sm_step_form form;
} sm_proj_step;

/* Starts it if need be. */
sm_step_form sm_proj_step_form(const sm_proj *proj, sm_proj_step *step);

void sm_proj_step_run(const sm_proj *proj, sm_proj_step *step, PJ_DIRECTION direction, double epoch,
                      sm_vertices vertices);
void sm_proj_step_free(const sm_proj *proj, sm_proj_step *step);

#endif
#endif
