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

/* `leaves` are all the file's, and `vectors` start at the node's first leaf. */
sm_status sm_pqr_fill_nested(const sm_pqr_node *node, const sm_pqr_leaf *leaves, const sm_pqr_vector *vectors,
                             sm_batch *batch, size_t field, sm_error *error);

/* For those two. Whether the values are what the batch holds as they are, and so sound. */
bool sm_pqr_is_as_stored(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector);

/* Replaces a stored value, using `room`. Returns what is wrong with it, or NULL. */
#define SM_PQR_VALUE_ROOM 36 /* A UUID's text. */
const char *sm_pqr_convert(const sm_pqr_leaf *leaf, sm_span *value, uint8_t room[SM_PQR_VALUE_ROOM]);
sm_status sm_pqr_reject(sm_batch *batch, size_t row, size_t field, const char *fault, sm_error *error);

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

/* For verify. Computes the batch's boxes. */
sm_status sm_pqr_check_geometry(const sm_pqr_promises *promises, sm_batch *batch, sm_error *error);

#endif
