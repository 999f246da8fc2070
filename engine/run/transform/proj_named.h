/* --transformation: the steps by which one named shift leads from a CRS to another. */
#ifndef SM_RUN_TRANSFORM_PROJ_NAMED_H
#define SM_RUN_TRANSFORM_PROJ_NAMED_H

#include "run/transform/proj_step.h"

#ifdef SM_HAVE_PROJ

enum { SM_BEFORE_SHIFT, SM_SHIFT, SM_AFTER_SHIFT, SM_NAMED_STEPS };

/* Fills zeroed `steps`, to be freed whatever the result. They stay empty if the CRSs share a datum. */
sm_status sm_proj_find_named(const sm_proj *proj, const char *code, const PJ *source, const PJ *target,
                             sm_proj_step steps[SM_NAMED_STEPS], sm_error *error);

#endif
#endif
