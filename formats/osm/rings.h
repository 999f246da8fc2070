/* Joins a relation's ways into polygons, whatever their order, direction and roles. */
#ifndef SM_OSM_RINGS_H
#define SM_OSM_RINGS_H

#include "model/nesting.h"

/* Reused from one relation to the next. Start with sm_osm_rings_reset. */
typedef struct {
    sm_buffer graph, junction, points, rings;
    sm_nesting nesting;
} sm_osm_rings;

/* Bytes of that, with the input and the result, for each vertex. */
#define SM_OSM_RING_COST 96

/* `xy` has the vertices of all the ways, and `counts` a u32 for each way. Appends a MultiPolygon, or gives
 * SM_ERROR_DATA with the cause. */
sm_status sm_osm_join_rings(sm_osm_rings *scratch, sm_span xy, sm_span counts, sm_buffer *wkb,
                            sm_error *error);

/* Readies zeroed scratch, or frees the buffers of used scratch that have grown past `keep` bytes. */
void sm_osm_rings_reset(sm_osm_rings *scratch, sm_budget *budget, size_t keep);

#endif
