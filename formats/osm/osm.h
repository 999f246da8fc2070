/* OpenStreetMap's PBF, as an input. docs/osm.md says what becomes of its objects. */
#ifndef SM_OSM_OSM_H
#define SM_OSM_OSM_H

#include "model/reader.h"

#define SM_OSM_NOT_PBF                                                                                       \
    "OpenStreetMap is read only as PBF, not as XML or text; make that with osmium cat FILE -o FILE.osm.pbf"

extern const sm_reader_ops sm_osm_reader;

#endif
