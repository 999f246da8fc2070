/* A geometry from the columns that the options name, for a reader that does not see to that itself. */
#ifndef SM_RUN_BIND_DERIVE_H
#define SM_RUN_BIND_DERIVE_H

#include "model/reader.h"

typedef struct {
    size_t count;        /* 3 for x, y and z, 2 for x and y, 1 for a column of geometries, or 0. */
    size_t positions[3]; /* In the reader's schema, or in a binding among the stored fields. */
} sm_derivation;

/* Also makes the reader's schema say what is then known of the geometry, apart from that there is one. */
sm_status sm_derivation_find(sm_derivation *derivation, sm_reader *reader, sm_error *error);

/* Sets the geometry of a batch of stored fields. */
sm_status sm_derivation_apply(const sm_derivation *derivation, sm_batch *batch, sm_error *error);

#endif
