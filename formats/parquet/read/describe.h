/* What `info` says of a Parquet file, beyond what it says of any format. */
#ifndef SM_PARQUET_READ_DESCRIBE_H
#define SM_PARQUET_READ_DESCRIBE_H

#include "parquet/read/geo.h"

typedef struct {
    const sm_file *file;
    const sm_pqr_footer *footer;
    const sm_pqr_layout *layout;
    const sm_pqr_geo *geo;
} sm_pqr_opened;

sm_status sm_pqr_describe(sm_pqr_opened opened, bool as_json, sm_buffer *into, sm_error *error);
sm_status sm_pqr_list_row_groups(sm_pqr_opened opened, sm_row_group_visitor *visit, void *context,
                                 sm_error *error);

#endif
