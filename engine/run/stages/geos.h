/* GEOS, loaded on demand, to repair geometries. It sees only x and y. */
#ifndef SM_RUN_STAGES_GEOS_H
#define SM_RUN_STAGES_GEOS_H

#include "model/wkb.h"

/* For one thread at a time. */
typedef struct sm_geos sm_geos;

/* Close `geos` whatever the result; NULL may be closed. */
sm_status sm_geos_open(sm_budget *budget, sm_geos **geos, sm_error *error);
void sm_geos_close(sm_geos *geos);

/* Appends what becomes of `wkb`, which may be nothing. A polygon stays polygonal, but may become a
 * multipolygon. A valid geometry keeps its bytes. If GEOS can do nothing with it, this gives SM_ERROR_DATA.
 */
sm_status sm_geos_make_valid(sm_geos *geos, sm_span wkb, sm_buffer *into, bool *is_repaired, sm_error *error);

#endif
