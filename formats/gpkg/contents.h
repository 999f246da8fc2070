/* Which tables of an existing GeoPackage are layers. */
#ifndef SM_GPKG_CONTENTS_H
#define SM_GPKG_CONTENTS_H

#include "gpkg/database.h"
#include "model/dataset.h"

/* A condition on a row of gpkg_contents. */
#define SM_GPKG_IS_VECTOR "lower(data_type) IN ('features', 'attributes', 'aspatial')"

sm_status sm_gpkg_check_is_geopackage(sm_db *db, sm_error *error);

/* Visits the vector layers, and the users' tables that gpkg_contents fails to list, by name. Warns of
 * rasters. */
sm_status sm_gpkg_visit_layers(sm_db *db, sm_layer_visitor *visit, void *context, sm_error *error);

/* Finds the layer called `wanted`, or if that is NULL the only one that is listed. Packs its name into
 * `cells`, and then the four sides of its declared extent. */
sm_status sm_gpkg_find_layer(sm_db *db, const char *wanted, sm_buffer *cells, sm_error *error);

#endif
