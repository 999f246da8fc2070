/* A GeoJSON geometry object, straight to WKB. */
#ifndef SM_MODEL_TEXT_GEOJSON_GEOMETRY_H
#define SM_MODEL_TEXT_GEOJSON_GEOMETRY_H

#include "model/text/geojson_parser.h"
#include "model/text/notes.h"

/* The WKB kind that a "type" names, or 0. */
uint32_t sm_geojson_kind(sm_span name);

/* Appends the geometry at the cursor, or nothing if it is nulled. */
bool sm_geojson_read_geometry(sm_geojson_parser *parser, sm_buffer *wkb, sm_geometry_notes *notes);

#endif
