/* From arrays to the columns of a batch, whose `rows` and `records` are set. Pure, and so safe on any thread.
 * A value that cannot be carried rejects its row. */
#ifndef SM_RUN_ARROW_IMPORT_COLUMNS_H
#define SM_RUN_ARROW_IMPORT_COLUMNS_H

#include "model/batch.h"
#include "run/arrow/import/cell.h"

/* `rows` is the root's cell for the batch's first row, and `node` lies in no list. */
sm_status sm_arrow_fill_column(sm_arrow_cell rows, const sm_arrow_node *node, sm_batch *batch, size_t field,
                               sm_error *error);

/* The same for the geometry, which is WKB, WKT or a native layout. */
sm_status sm_arrow_fill_geometry(sm_arrow_cell rows, const sm_arrow_node *node, sm_batch *batch,
                                 sm_error *error);

#endif
