/* Which closed ways are areas. docs/osm.md has the same table. */
#ifndef SM_OSM_AREAS_H
#define SM_OSM_AREAS_H

#include "osm/block.h"

bool sm_osm_is_tagged_as_area(sm_osm_block *block, const sm_osm_object *way);

#endif
