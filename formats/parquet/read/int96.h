/* INT96 timestamps count nanoseconds, but 64 bits of those reach only from 1678 to 2261, and such columns
 * often hold 0001-01-01 or 9999-12-31. They have no statistics, so only their values can tell. */
#ifndef SM_PARQUET_READ_INT96_H
#define SM_PARQUET_READ_INT96_H

#include "parquet/read/layout.h"

/* Reads each INT96 leaf, and makes it microseconds if a value needs that. */
sm_status sm_pqr_choose_int96_units(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer,
                                    sm_pqr_layout *layout, sm_error *error);

#endif
