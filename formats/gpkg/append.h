/* Adding rows to a table that exists. */
#ifndef SM_GPKG_APPEND_H
#define SM_GPKG_APPEND_H

#include "gpkg/copy.h"

/* Refuses rows of the schema `added` that do not lie in the layer's CRS, which `existing` has. */
sm_status sm_gpkg_check_append(const sm_db *db, const sm_schema *added, const sm_gpkg_layer *layer,
                               const sm_schema *existing, sm_error *error);

/* Gets a copy that knows only where its rows come from. Adds them to the layer by column name, with new keys,
 * and keeps its index, extent and count true. */
sm_status sm_gpkg_append(sm_gpkg_copy *copy, const sm_gpkg_layer *layer, sm_error *error);

#endif
