/* Reads a tile one feature at a time, and holds it to the grammar of MVT. */
#ifndef SM_PMTILES_CHECK_TILE_H
#define SM_PMTILES_CHECK_TILE_H

#include "base/bounds.h"
#include "base/protobuf.h"
#include "pmtiles/check/archive.h"

typedef struct {
    uint64_t id, kind;
    sm_span tags;
    sm_box box; /* In the tile's units. */
} sm_mvt_feature;

/* Is given each field of each layer in the file's order, and for a feature also what that holds. */
typedef sm_status sm_mvt_visitor(void *context, const sm_message_field *field, const sm_mvt_feature *feature,
                                 sm_error *error);

/* An error names the tile. */
sm_status sm_mvt_read(sm_pmtiles *archive, const sm_pmtiles_entry *entry, sm_mvt_visitor *visit,
                      void *context, sm_error *error);

#endif
