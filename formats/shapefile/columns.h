/* The rows of a .dbf as a batch's columns. */
#ifndef SM_SHAPEFILE_COLUMNS_H
#define SM_SHAPEFILE_COLUMNS_H

#include "model/batch.h"
#include "shapefile/memo.h"
#include "shapefile/table.h"

/* For one thread at a time, and reused from piece to piece. */
typedef struct {
    const sm_dbf_table *table;
    const sm_dbf_memo *memo;
    sm_dbf_decoder decoder;
    sm_buffer text, printed;
    bool skips_text; /* Text columns are left null. */
} sm_dbf_columns;

/* Readies zeroed or used `columns`. A zeroed one may be freed. */
void sm_dbf_columns_bind(sm_dbf_columns *columns, const sm_dbf_table *table, const sm_dbf_memo *memo,
                         sm_budget *budget);
void sm_dbf_columns_free(sm_dbf_columns *columns);

/* Fails if the field has been given a type that its cells cannot take. */
sm_status sm_dbf_check_type(const sm_dbf_field *stored, const sm_field *field, sm_error *error);

/* Marks the deleted ones among `rows`, which are the batch's first, and fills the columns from them all.
 * Any further rows of the batch become null. */
sm_status sm_dbf_decode_columns(sm_dbf_columns *columns, sm_span rows, sm_batch *batch, sm_error *error);

/* The thorough way, for one cell of any kind: `bytes` is the whole row. */
sm_status sm_dbf_decode_cell(sm_dbf_columns *columns, const uint8_t *bytes, sm_batch *batch, size_t field,
                             size_t row, sm_error *error);

/* Makes trimmed `text` from a cell of `width` bytes the row's value, as UTF-8. */
sm_status sm_dbf_store_text(sm_dbf_columns *columns, sm_span text, size_t width, sm_batch *batch,
                            size_t field, size_t row, sm_error *error);

#endif
