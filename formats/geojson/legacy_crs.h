/* The "crs" member of GeoJSON before RFC 7946, which GDAL and PostGIS still write. */
#ifndef SM_GEOJSON_LEGACY_CRS_H
#define SM_GEOJSON_LEGACY_CRS_H

#include "base/error.h"

#define SM_GEOJSON_WGS84 "EPSG:4326"

typedef struct {
    char text[32];
} sm_geojson_code;

/* Spells a member's value as "EPSG:3857". An empty span and null mean WGS 84. */
sm_status sm_geojson_crs_code(sm_span member, sm_geojson_code *code, sm_error *error);

/* Fails unless the member means `expected`. */
sm_status sm_geojson_crs_check(sm_span member, const sm_geojson_code *expected, sm_error *error);

#endif
