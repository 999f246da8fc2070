/* Takes a geometry down to the plane for GEOS, and lifts the repaired one back. GEOS drops M and Z in ways
 * that vary with its version, so it never sees either. */
#ifndef SM_RUN_STAGES_MAKE_VALID_PLANE_H
#define SM_RUN_STAGES_MAKE_VALID_PLANE_H

#include "model/wkb.h"

/* Appends `wkb` in XY, in a form that GEOS can load: vertices that are not finite are left out, rings are
 * closed, short rings and lines are padded, and shells come first. Returns whether any of that was needed. */
bool sm_plane_lower(sm_span wkb, sm_buffer *into);

/* Appends the XY geometry `repaired` with the dimensions of `original`, and as a multi if that is one.
 * A vertex takes Z and M from the same vertex of `original`, or else from the nearest point on its edges. */
sm_status sm_plane_lift(sm_span repaired, sm_span original, sm_buffer *into, sm_error *error);

#endif
