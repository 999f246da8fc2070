/* A GeoJSON geometry object, straight to WKB. */
#ifndef SM_GEOJSON_GEOMETRY_H
#define SM_GEOJSON_GEOMETRY_H

#include "geojson/parser.h"
#include "model/counts.h"

/* What was found beside the coordinates. */
typedef struct {
    sm_span crs; /* The value of a "crs" member. */
    uint32_t rings_closed, rings_dropped, lines_dropped;
    bool nulled; /* Every part was dropped. */
} sm_geojson_notes;

/* The WKB kind that a "type" names, or 0. */
uint32_t sm_geojson_kind(sm_span name);

/* Appends the geometry at the cursor, or nothing if it is nulled. */
bool sm_geojson_read_geometry(sm_geojson_parser *parser, sm_buffer *wkb, sm_geojson_notes *notes);

#endif
