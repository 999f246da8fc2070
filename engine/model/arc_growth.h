/* About how many bytes a geometry gains when its arcs become lines, so that a reader can end a piece in time.
 */
#ifndef SM_MODEL_ARC_GROWTH_H
#define SM_MODEL_ARC_GROWTH_H

#include "model/reader.h"

/* A zeroed one may be freed. */
typedef struct {
    double tolerance;
    sm_buffer plain, scratch;
} sm_arc_growth;

/* Once the reader has its `wanted`. */
sm_arc_growth sm_arc_growth_begin(const sm_reader *reader);
void sm_arc_growth_free(sm_arc_growth *growth);

static inline bool sm_kind_may_hold_arcs(uint32_t kind)
{
    return kind >= SM_WKB_COLLECTION && kind <= SM_WKB_MULTISURFACE;
}

/* These take WKB, hex WKB, WKT or any other bytes. Faults are left for decoding to report. */

bool sm_geometry_may_hold_arcs(sm_span geometry); /* Its type tells, so its start will do. */
size_t sm_arc_growth_of(sm_arc_growth *growth, sm_span geometry);

#endif
