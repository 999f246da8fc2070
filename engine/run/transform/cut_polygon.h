/* Cuts one polygon along the seam. */
#ifndef SM_RUN_TRANSFORM_CUT_POLYGON_H
#define SM_RUN_TRANSFORM_CUT_POLYGON_H

#include "run/transform/path.h"

/* Appends the pieces as WKB polygons of type `code`, and returns how many there are. The first of `rings` is
 * the shell, which must meet the seam. If memory runs out, `into` is marked as failed. */
uint32_t sm_cut_polygon(sm_path_reader *reader, const sm_path *rings, size_t count, uint32_t code,
                        sm_buffer *into);

#endif
