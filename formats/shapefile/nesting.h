/* Which of a polygon's rings are shells, and whose holes the others are. The file does not say. */
#ifndef SM_SHAPEFILE_NESTING_H
#define SM_SHAPEFILE_NESTING_H

#include "shapefile/ring.h"
#include "shapefile/shape.h"

/* Scratch that is reused from one polygon to the next. */
typedef struct {
    sm_buffer order, tree, chains;
} sm_shp_nesting;

/* Takes rings with `first`, `count` and `is_open` set, and fills in the rest. Gives SM_ERROR_DATA for
 * rings so tangled that the work would grow with the square of their number. */
sm_status sm_shp_nest_rings(sm_shp_nesting *scratch, const sm_shp_shape *shape, sm_shp_ring *rings,
                            uint32_t count, sm_error *error);

#endif
