/* Rows in the text format of COPY. */
#ifndef SM_POSTGIS_ROWS_H
#define SM_POSTGIS_ROWS_H

#include "postgis/table.h"

/* Appends the row's line. It holds no line break, and never starts as the end of the data does. */
void sm_postgis_put_row(const sm_postgis_table *table, const sm_batch *batch, size_t row, sm_buffer *into,
                        sm_buffer *scratch);

/* Rejects the rows with text that the server cannot store. */
sm_status sm_postgis_reject_rows(sm_batch *batch, sm_error *error);

#endif
