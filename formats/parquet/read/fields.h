/* Which of a file's columns the job is offered, and with what types. */
#ifndef SM_PARQUET_READ_FIELDS_H
#define SM_PARQUET_READ_FIELDS_H

#include "parquet/read/geo.h"

/* Adds to the reader's schema, where each `origin` is a column, and sets those columns' obstacles. */
sm_status sm_pqr_list_fields(sm_reader *reader, const sm_read_request *request, sm_pqr_layout *layout,
                             const sm_pqr_geo *geo, sm_error *error);

/* Arrow's writers give a column the null type if it has no value to tell its real one by. */
static inline bool sm_pqr_holds_only_nulls(const sm_pqr_layout *layout, const sm_pqr_node *node)
{
    return sm_pqr_is_leaf(node) && layout->leaves[node->first_leaf].element->logical == SM_PQ_LOGICAL_UNKNOWN;
}

#endif
