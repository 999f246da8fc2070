/* Which nodes are the reader's columns. As from a Parquet file, a struct becomes a column for each member,
 * unless it is to be kept whole. */
#ifndef SM_RUN_ARROW_IMPORT_FIELDS_H
#define SM_RUN_ARROW_IMPORT_FIELDS_H

#include "model/reader.h"
#include "run/arrow/import/node.h"

typedef struct {
    const sm_arrow_node *node;
    const char *obstacle; /* Why we cannot carry it or something in it; or NULL. */
} sm_arrow_column;

/* Fills the reader's schema, and appends an sm_arrow_column to `columns` for each field. */
sm_status sm_arrow_list_fields(sm_reader *reader, const sm_read_request *request, sm_arrow_node *root,
                               sm_buffer *columns, sm_error *error);

#endif
