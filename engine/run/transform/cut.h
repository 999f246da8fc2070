/* Cuts a geometry that reprojection has brought across the seam of the map. */
#ifndef SM_RUN_TRANSFORM_CUT_H
#define SM_RUN_TRANSFORM_CUT_H

#include "run/transform/path.h"

/* Appends `wkb` with its lines and polygons cut, where `reader` has its crossings. A line or a polygon that
 * falls in pieces becomes a multi one. A part that only reaches a little past the seam is kept whole, on its
 * own side. Returns whether anything was cut. If memory runs out, `into` is marked as failed. */
bool sm_cut(sm_path_reader *reader, sm_span wkb, sm_buffer *into);

#endif
