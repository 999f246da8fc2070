/* Makes tiles of the sorted features of one zoom. */
#ifndef SM_PMTILES_WRITE_BUILDER_H
#define SM_PMTILES_WRITE_BUILDER_H

#include "io/sorter.h"
#include "pmtiles/write/cutter.h"
#include "pmtiles/write/packer.h"

/* Drains a finished sorter into the packer. `features` counts those of every tile. */
sm_status sm_build_tiles(const sm_tile_store *store, const sm_thinning *rules, sm_sorter *sorter,
                         sm_packer *packer, uint64_t *features, sm_error *error);

#endif
