/* A new layer's row in gpkg_spatial_ref_sys. */
#ifndef SM_GPKG_SRS_H
#define SM_GPKG_SRS_H

#include "gpkg/database.h"
#include "model/schema.h"

/* The id that it takes in a file of its own. */
int32_t sm_gpkg_srs_id(const sm_schema *schema);

/* Changes `id` if one of the file's other layers has it for another CRS. */
sm_status sm_gpkg_srs_avoid_others(sm_db *db, const sm_schema *schema, int32_t *id, sm_error *error);

/* Adds the row, unless it is there. */
sm_status sm_gpkg_srs_add(sm_db *db, const sm_schema *schema, int32_t id, sm_error *error);

#endif
