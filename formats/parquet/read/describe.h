/* What `info` says of a Parquet file, beyond what it says of any format. */
#ifndef SM_PARQUET_READ_DESCRIBE_H
#define SM_PARQUET_READ_DESCRIBE_H

#include "parquet/read/geo.h"

sm_status sm_pqr_describe(const sm_file *file, const sm_pqr_footer *footer, const sm_pqr_layout *layout,
                          const sm_pqr_geo *geo, bool as_json, sm_buffer *into, sm_error *error);

#endif
