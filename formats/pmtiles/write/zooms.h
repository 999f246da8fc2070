/* Writes the tiles of each zoom in turn, from the lowest. */
#ifndef SM_PMTILES_WRITE_ZOOMS_H
#define SM_PMTILES_WRITE_ZOOMS_H

#include "io/file.h"
#include "model/job.h"
#include "pmtiles/write/store.h"

/* The store is loaded, with all its layers. Zooms that an earlier run finished are kept if their tiles are
 * sound. Afterwards the store's `zooms` end with the highest. */
sm_status sm_write_zooms(sm_job *job, sm_tile_store *store, const sm_file *file, sm_error *error);

#endif
