/* The options that shape an archive's tiles, and not its rows. */
#ifndef SM_PMTILES_OPTIONS_H
#define SM_PMTILES_OPTIONS_H

#include "base/buffer.h"

#define SM_TILE_OPTIONS_KEY "shapemill_tiling" /* In the metadata. */

uint64_t sm_tile_size(const sm_options *options);

/* Appends a JSON object, which is the same for options that mean the same. */
void sm_tile_options_write(const sm_options *options, sm_buffer *json);

#endif
