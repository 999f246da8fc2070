/* GEOS, loaded on demand, for the stages that repair and cut. It sees only x and y. */
#ifndef SM_RUN_STAGES_GEOS_H
#define SM_RUN_STAGES_GEOS_H

#include "model/wkb.h"

/* For one thread at a time. */
typedef struct sm_geos sm_geos;

/* `user` says in a message what needs the library. Close `geos` whatever the result; NULL may be closed. */
sm_status sm_geos_open(sm_budget *budget, const char *user, sm_geos **geos, sm_error *error);
void sm_geos_close(sm_geos *geos);

/* Each of these two appends what becomes of `wkb`, which may be nothing. If GEOS can do nothing with it, they
 * give SM_ERROR_DATA with the cause. */

/* A polygon stays polygonal, but may become a multipolygon. A valid geometry keeps its bytes. */
sm_status sm_geos_make_valid(sm_geos *geos, sm_span wkb, sm_buffer *into, bool *is_repaired, sm_error *error);

typedef struct {
    sm_span polygons; /* Back to back. */
    sm_box bounds;
    uint64_t version; /* From 1. It differs whenever the polygons do. */
} sm_geos_boundary;

/* Cuts a polygon or a multipolygon to the union of the boundary's polygons. One that lies wholly inside keeps
 * its bytes. `reach` holds it, and all the boundary's edges that come into its box. */
sm_status sm_geos_clip(sm_geos *geos, const sm_geos_boundary *boundary, sm_span wkb, sm_box reach,
                       sm_buffer *into, sm_error *error);

#endif
