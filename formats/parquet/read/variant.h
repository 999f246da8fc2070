/* Parquet's VARIANT, as JSON text. */
#ifndef SM_PARQUET_READ_VARIANT_H
#define SM_PARQUET_READ_VARIANT_H

#include "parquet/read/layout.h"

/* `items` are the node's members, packed as a struct's. `leaves` are all the file's. False if it is damaged.
 */
bool sm_pqr_variant_to_json(const sm_pqr_node *node, const sm_pqr_leaf *leaves, sm_span items,
                            sm_buffer *into);

#endif
