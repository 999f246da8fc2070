/* The loop that gives each row's geometry another size. */
#ifndef SM_MODEL_REWRITE_H
#define SM_MODEL_REWRITE_H

#include "model/batch.h"

/* Appends what becomes of the row's geometry to `into`, which is empty. It may drop the row instead, and
 * SM_ERROR_DATA makes it a bad row. It must not look at the batch's geometry column. A failed append needs no
 * check. */
typedef sm_status sm_rewrite_row(void *context, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                                 sm_error *error);

/* Calls `rewrite` for each kept row that has a geometry. One that is left with none is counted as a repair.
 */
sm_status sm_rewrite_geometries(sm_batch *batch, sm_rewrite_row *rewrite, void *context, sm_error *error);

#endif
