/* Which ways and relations are areas, and which relations are routes. docs/osm.md lists the rules. */
#ifndef SM_OSM_AREAS_H
#define SM_OSM_AREAS_H

#include "osm/block.h"

bool sm_osm_is_area(sm_osm_block *block, const sm_osm_object *object);

/* False for a route of nothing but stops, or of other routes, as it has no line. */
bool sm_osm_is_route(sm_osm_block *block, const sm_osm_object *relation);

#endif
