/* From the vectors of a piece to the columns of a batch, whose `rows` and `records` are set. Pure, and so
 * safe on any thread. A value that cannot be carried rejects its row. */
#ifndef SM_PARQUET_READ_COLUMNS_H
#define SM_PARQUET_READ_COLUMNS_H

#include "model/batch.h"
#include "parquet/read/geo.h"
#include "parquet/read/values.h"

static inline uint8_t sm_pqr_definition(const sm_pqr_vector *vector, size_t entry)
{
    return vector->definitions.size ? vector->definitions.data[entry] : 0;
}

static inline uint8_t sm_pqr_repetition(const sm_pqr_vector *vector, size_t entry)
{
    return entry < vector->repetitions.size ? vector->repetitions.data[entry] : 0;
}

sm_status sm_pqr_fill_flat(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, sm_batch *batch,
                           size_t field, sm_error *error);

/* `leaves` and `vectors` are the key's, then the value's. */
sm_status sm_pqr_fill_map(const sm_pqr_leaf *leaves, const sm_pqr_vector *vectors, sm_batch *batch,
                          size_t field, sm_error *error);

/* `leaves` and `vectors` start at the geometry's first leaf. */
sm_status sm_pqr_fill_geometry(const sm_pqr_geo *geo, const sm_pqr_leaf *leaves, const sm_pqr_vector *vectors,
                               sm_batch *batch, sm_error *error);

/* What a file promises about the geometries of a piece. */
typedef struct {
    const sm_pqr_leaf *box_leaves[4]; /* NULL without a covering. */
    const sm_pqr_vector *box_vectors[4];
    const sm_pqr_chunk *chunk;
    bool is_counterclockwise;
} sm_pqr_promises;

/* For verify. Measures the batch. */
sm_status sm_pqr_check_geometry(const sm_pqr_promises *promises, sm_batch *batch, sm_error *error);

#endif
