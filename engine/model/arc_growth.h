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

/* Both take any bytes. Faults are left for decoding to report. */
size_t sm_arc_growth_of_wkb(sm_arc_growth *growth, sm_span wkb);
size_t sm_arc_growth_of_text(sm_arc_growth *growth, sm_span text); /* WKT or hex WKB. */

#endif
