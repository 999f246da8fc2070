/* Whether a polygon or a multipolygon is valid by the OGC's rules, with no library. */
#ifndef SM_MODEL_GEOMETRY_VALIDITY_H
#define SM_MODEL_GEOMETRY_VALIDITY_H

#include "model/geometry/edge_index.h"

/* Scratch memory that is reused from one polygon to the next, by one thread. */
typedef struct {
    sm_edge_index index;
    sm_buffer touches, groups;
} sm_validator;

sm_validator sm_validator_on(sm_budget *budget);
void sm_validator_free(sm_validator *validator); /* It stays usable. A zeroed one may be freed. */

sm_status sm_polygon_check(sm_validator *validator, sm_span wkb, bool *is_valid, sm_error *error);

/* The same for the polygon that is already in the validator's index. Unless `is_suspect` is NULL, it gets a 1
 * at the number of each edge that breaks a rule, or that passes within `margin` of a misplaced ring. */
sm_status sm_validator_find_faults(sm_validator *validator, uint8_t *is_suspect, double margin,
                                   bool *is_valid, sm_error *error);

#endif
