/* Leaves out the vertices that a line or a polygon can do without, by Douglas and Peucker's method. */
#ifndef SM_MODEL_GEOMETRY_SIMPLIFY_H
#define SM_MODEL_GEOMETRY_SIMPLIFY_H

#include "model/geometry/validity.h"

/* Fills `is_kept` with a 1 or a 0 for each of `count` vertices, which start with x and y as doubles and lie
 * `stride` bytes apart. What is kept includes both ends, and is nowhere further than `distance` from the run.
 * It has at least `least` vertices, from 2 to 4, unless the rest add nothing: pass 4 for a closed ring. */
void sm_simplify_run(const uint8_t *vertices, size_t count, size_t stride, double distance, size_t least,
                     uint8_t *is_kept);

/* Scratch memory that is reused from one geometry to the next, by one thread. */
typedef struct {
    sm_validator validator;
    sm_buffer is_kept, is_suspect;
    double distance;
} sm_simplifier;

sm_simplifier sm_simplifier_on(sm_budget *budget, double distance);
void sm_simplifier_free(sm_simplifier *simplifier); /* It stays usable. A zeroed one may be freed. */

/* Appends any geometry, simplified. It keeps its type and every part and ring, and valid polygons stay valid.
 */
sm_status sm_simplify(sm_simplifier *simplifier, sm_span wkb, sm_buffer *into, sm_error *error);

#endif
