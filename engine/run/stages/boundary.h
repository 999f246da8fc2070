/* The polygons of --intersects or --clip. */
#ifndef SM_RUN_STAGES_BOUNDARY_H
#define SM_RUN_STAGES_BOUNDARY_H

#include "model/crs.h"

#include "base/buffer.h"

typedef struct {
    sm_buffer polygons; /* Single ones in XY, back to back. */
    sm_crs crs;
    bool is_typed_box; /* It has no CRS, and is meant in that of each input. */
} sm_boundary;

typedef struct {
    sm_boundary intersects, clip; /* Each is empty unless its option is set. */
    uint64_t fingerprint;         /* Of both; 0 if neither is. */
} sm_boundaries;

/* Appends the boundary's polygons in another CRS, back to back. `option` is for messages. */
sm_status sm_boundary_transform(sm_job *job, const char *option, const sm_boundary *boundary,
                                const sm_crs *crs, sm_buffer *into, sm_error *error);

#endif
