/* What a footer's entries say of columns, beyond their Parquet types. */
#ifndef SM_PARQUET_READ_ANNOTATIONS_H
#define SM_PARQUET_READ_ANNOTATIONS_H

#include "parquet/read/layout.h"

/* Gives leaves the units of durations, the names of zones, and the roles of JSON text. An entry that is
 * damaged, or is about other columns, is passed over. */
sm_status sm_pqr_annotate(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer, sm_pqr_layout *layout,
                          sm_error *error);

#endif
