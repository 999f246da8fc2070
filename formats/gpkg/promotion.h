/* Keeps a layer to one geometry type where single and multi geometries are mixed. */
#ifndef SM_GPKG_PROMOTION_H
#define SM_GPKG_PROMOTION_H

#include "gpkg/output.h"

/* The kind to declare for a set of types, or 0 for GEOMETRY. */
uint32_t sm_gpkg_common_kind(uint64_t types, bool *promote);

/* Singles are promoted for as long as they are mixed only with their own multis. When new rows start or
 * end that state, the earlier ones are wrong: this mends them, or asks for a second pass. It sets `promote`,
 * and extends the tally's extent. */
sm_status sm_gpkg_admit_geometries(sm_gpkg_output *writer, sm_gpkg_rows *rows, sm_error *error);

#endif
