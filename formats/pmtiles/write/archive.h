/* What surrounds an archive's tiles: its metadata, its directories and its header. */
#ifndef SM_PMTILES_WRITE_ARCHIVE_H
#define SM_PMTILES_WRITE_ARCHIVE_H

#include "model/writer.h"
#include "pmtiles/write/store.h"

/* The store has all its zooms, whose tiles are in the file. Sets the writer's `bytes_out`. */
sm_status sm_pmtiles_complete(sm_writer *writer, const sm_tile_store *store, const sm_file *file,
                              sm_error *error);

#endif
