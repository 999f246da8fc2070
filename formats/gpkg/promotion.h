/* Keeps a layer to one geometry type where single and multi geometries are mixed. */
#ifndef SM_GPKG_PROMOTION_H
#define SM_GPKG_PROMOTION_H

#include "gpkg/output.h"

/* The kind to declare for a set of types, or 0 for GEOMETRY. */
uint32_t sm_gpkg_common_kind(uint64_t types, bool *promote);

/* Singles are promoted for as long as they are mixed only with their own multis. When new rows start or
 * end that state, the earlier ones are wrong: this mends them, or asks for a second pass. */
sm_status sm_gpkg_admit_types(sm_gpkg_output *writer, uint64_t types, bool *promote, sm_error *error);

/* Call it for each row, once `last_key` is that row's. */
sm_status sm_gpkg_note_row(sm_gpkg_output *writer, const sm_batch *batch, size_t row, sm_error *error);

#endif
